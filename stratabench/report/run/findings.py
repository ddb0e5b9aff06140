"""An experiment's findings as TSV, PNG and a README, and from those files as blocks again."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread
from PIL import Image

from stratabench.errors import InputError
from stratabench.report.blocks import Block, Picture, Saved, Table
from stratabench.report.figure_files import PRINT_DPI
from stratabench.report.style import new_figure
from stratabench.report.wording import cell_text, counted, listed
from stratabench.storage.tables import safe_name, write_table

PICTURE_DPI = 130
_MOST_ROWS_IN_README = 50

Verdict = Literal[
    "reproduced",
    "partly",
    "not reproduced",
    "not seen on substitute views",
    "not tested",
    "data not public",
    "met",
    "missed",
    "measured",
]
_IN_A_TALLY = {
    "partly": "partly reproduced",
    "data not public": "untested because the data are not public",
    "measured": "measured without a verdict",
}


@dataclass(frozen=True)
class Claim:
    """A paper's claim, or a target of our own, beside what was measured.

    `ours` and `verdict` are computed from the results, never typed. `picture` names one of the blocks.
    """

    source: Literal["MANAclust", "omeClust", "slopes", "stratabench"]
    claim: str
    theirs: str
    ours: str
    verdict: Verdict
    picture: str = ""


class Procedure(str):
    """A paragraph of the findings that also belongs in a paper's methods."""


class Answer(str):
    """A paragraph of the findings that the command also prints. Those that come first open the page."""


class Heading(str):
    """The title of the findings that follow it."""


Published = list[Block | Claim]


def write_findings(
    name: str,
    summary: str,
    command: str,
    published: Published,
    folder: Path,
    *,
    pdf: bool = False,
    caution: str = "",
) -> list[dict[str, Any]]:
    """Write the files into an empty folder, and describe the blocks for JSON. `pdf` adds vector figures."""
    blocks = _arranged(published)
    if caution:
        blocks.insert(0, Answer(caution))
    described: list[dict[str, Any]] = []
    readme: list[str] = []
    for block in blocks:
        if isinstance(block, str):
            described.append({"text": str(block), "procedure": isinstance(block, Procedure)})
            described[-1] |= {"answer": isinstance(block, Answer), "heading": isinstance(block, Heading)}
            readme.append("## " * isinstance(block, Heading) + escaped(block))
            continue
        file = f"{safe_name(block.name)}.{'png' if isinstance(block, Picture) else 'tsv'}"
        if any(file == other.get("file") for other in described):
            raise InputError(f"The experiment {name} returns two blocks called {block.name!r}. Rename one.")
        described.append({"name": block.name, "caption": block.caption, "file": file})
        if isinstance(block, Picture):
            _save_small_png(block.figure, folder / file)
            if pdf:
                save_pdf(block, folder)
            readme += [f"![{escaped(block.name)}]({file})", escaped(block.caption)]
        else:
            write_table(block.frame.reset_index(drop=True), folder / file, float_format="%.6g")
            described[-1] |= {"columns": list(map(str, block.frame)), "rows": _rows(block.frame)}
            described[-1]["for_paper"] = block.for_paper
            readme += [f"{escaped(block.caption)} ([{file}]({file}))", _markdown(block.frame)]
    opening = len(list(takewhile(lambda block: isinstance(block, Answer), blocks)))
    readme[:opening] = [f"# {escaped(name)}", *readme[:opening], escaped(summary), f"```\n{command}\n```"]
    (folder / "README.md").write_text("\n\n".join(filter(None, readme)) + "\n", encoding="utf-8")
    return described


def _arranged(published: Published) -> list[str | Table | Picture]:
    """The claims as one table. They open a page that has no answer of its own, and close any other."""
    blocks = [item for item in published if not isinstance(item, Claim | Saved)]
    if not (claims := [asdict(item) for item in published if isinstance(item, Claim)]):
        return blocks
    frame = pd.DataFrame(claims, columns=[field.name for field in fields(Claim)])
    table = Table("claims", "Each claim beside what was measured.", frame)
    if any(isinstance(block, Answer) for block in blocks):
        return [*blocks, Heading("Claims"), table]
    if blocks and not isinstance(blocks[0], Heading):
        blocks.insert(0, Heading("Measurements"))
    tallies = (tally(str(source), own["verdict"]) for source, own in frame.groupby("source", sort=False))
    return [Answer(" ".join(tallies)), Heading("Claims"), table, *blocks]


def tally(source: str, verdicts: pd.Series) -> str:
    """A sentence that counts the verdicts on one paper, or on our own targets."""
    whose = (
        counted(len(verdicts), "target") + " of our own"
        if source == "stratabench"
        else f"{counted(len(verdicts), 'claim')} of the {source} paper"
    )
    parts = (
        f"{count} {'is' if count == 1 else 'are'} {_IN_A_TALLY.get(str(verdict), verdict)}"
        for verdict, count in verdicts.value_counts().items()
    )
    return f"Of {whose}, {listed(parts, len(verdicts))}."


def read_findings(described: Sequence[dict[str, Any]], folder: Path) -> list[Block]:
    """The blocks that `write_findings` described, with their pictures in `folder`."""

    def block(item: dict[str, Any]) -> Block:
        if "text" in item:
            kind = Heading if item.get("heading") else Procedure if item.get("procedure") else str
            return kind(item["text"])
        if "rows" in item:
            frame = pd.DataFrame(item["rows"], columns=item["columns"])
            return Table(item["name"], item["caption"], frame, for_paper=item.get("for_paper", False))
        return Picture(item["name"], item["caption"], _figure_of(folder / item["file"]))

    return list(map(block, described))


def vector_figures(described: Sequence[dict[str, Any]], folder: Path) -> list[Path]:
    """The PDF files that `write_findings` wrote beside these blocks' pictures."""
    files = ((folder / item["file"]).with_suffix(".pdf") for item in described if "file" in item)
    return [file for file in files if file.is_file()]


def _figure_of(png: Path) -> Figure:
    pixels = imread(png)
    figure = new_figure(pixels.shape[1] / PICTURE_DPI, pixels.shape[0] / PICTURE_DPI)
    axes = figure.add_axes((0, 0, 1, 1), in_layout=False)
    figure.set_layout_engine("none")
    axes.imshow(pixels, interpolation="lanczos", aspect="auto")
    axes.set_axis_off()
    return figure


def save_pdf(picture: Picture, folder: Path) -> None:
    path = folder / f"{safe_name(picture.name)}.pdf"
    picture.figure.savefig(path, dpi=PRINT_DPI, metadata={"CreationDate": None})


def _save_small_png(figure: Figure, path: Path) -> None:
    """256 colours are plenty for a chart, at a third of the size."""
    figure.savefig(path, dpi=PICTURE_DPI, format="png", facecolor="white")
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(path, "png", optimize=True)


def _rows(frame: pd.DataFrame) -> list[list[Any]]:
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def escaped(text: str) -> str:
    """Plain text as Markdown that shows the same characters."""
    return re.sub(r"[\\`*\[\]|]|<(?=[A-Za-z/!?])|(?<!\w)_|_(?!\w)|^#", r"\\\g<0>", " ".join(text.split()))


def _markdown(frame: pd.DataFrame) -> str:
    if frame.empty or len(frame) > _MOST_ROWS_IN_README:
        return ""
    header, *rows = [[escaped(cell_text(value)) for value in row] for row in [frame.columns, *_rows(frame)]]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
