"""Sections as one offline page, with each table and figure also saved as a file."""

import base64
import gzip
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from stratabench.report.blocks import Picture, Section, Table, Verbatim
from stratabench.report.figure_files import JOURNAL_FORMATS, save_for_journal, save_svg, with_fonts
from stratabench.report.paper_tables import PAPER_FORMATS, save_for_paper
from stratabench.report.style import LOOK
from stratabench.report.table_view import TEMPLATES, table_view
from stratabench.storage.folders import PAGE
from stratabench.storage.tables import safe_name, write_table
from stratabench.system.workers import ordered_map

_MOST_OPEN_ROWS = 20
_CELLS_AS_SLOW_AS_A_FIGURE = 100_000
_PIXELS_PER_INCH = 125  # On screen, where a figure's text must match the page's.
_MOST_CARRIED_BYTES = 10_000_000  # Of one file, compressed. Mail takes little more.
_ONE_COLUMN = "_one_column"
_Saved = tuple[dict[str, Any], dict[str, Path]]  # What the page shows, and the files by their links' names.


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_page(title: str, sections: Sequence[Section], folder: Path, *, journal: bool = False) -> Path:
    """Write `report.html`, `tables/` and `figures/` into a new or empty folder, and return the page's path.

    Figures are SVG. With `journal` they are also PDF and PNG, at the width of one column or two.
    """
    folder.mkdir(parents=True, exist_ok=True)
    script = (TEMPLATES / "tables.js").read_text(encoding="utf-8")
    sections = [section for section in sections if section.blocks]
    with matplotlib.rc_context(LOOK):
        views = _saved(sections, folder, journal)
        shown = [
            (
                each.title,
                [
                    {"verbatim" if isinstance(block, Verbatim) else "text": block}
                    if isinstance(block, str)
                    else views[block]
                    for block in each.blocks
                ],
            )
            for each in sections
        ]
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = templates().get_template("page.html")
        text = page.render(title=title, sections=shown, script=script, script_digest=digest)
        (folder / PAGE).write_text(text, encoding="utf-8", newline="\n")
    return folder / PAGE


def opening_html(opening: Section, contents: Mapping[str, Sequence[str]]) -> str:
    """The answer as a notebook shows it, above the names of what else the result holds."""
    return templates().get_template("notebook.html").render(blocks=opening.blocks, contents=contents)


def _saved(sections: Sequence[Section], folder: Path, journal: bool) -> dict[Table | Picture, dict[str, Any]]:
    """Save each table's and figure's own files, and return what the template shows of it."""
    blocks = [block for section in sections for block in section.blocks if not isinstance(block, str)]
    firsts = [next((block for block in each.blocks if isinstance(block, Table)), None) for each in sections]
    paths = _paths(blocks, folder)

    def save(block: Table | Picture) -> dict[str, Any]:
        path = paths[block]
        if isinstance(block, Table):
            shown, files = _table(block, path, block in firsts)
        else:
            shown, files = _picture(block, path, journal)
        return shown | {
            "caption": block.caption,
            "links": {name: _link(file) for name, file in files.items()},
        }

    blocks.sort(key=_cells, reverse=True)  # The slowest first, so that the workers finish together.
    with ordered_map(save, blocks) as views:
        return dict(zip(blocks, views, strict=True))


def _cells(block: Table | Picture) -> int:
    """The cells of a plain table that takes as long to save."""
    return _CELLS_AS_SLOW_AS_A_FIGURE if isinstance(block, Picture) or block.for_paper else block.frame.size


def _link(file: Path) -> dict[str, Any]:
    """The page carries a copy of each file, so that it can be sent alone. An SVG's is the image itself."""
    link: dict[str, Any] = {"path": f"{file.parent.name}/{file.name}", "packed": ""}
    if file.suffix != ".svg":
        packed = gzip.compress(file.read_bytes(), 1, mtime=0)
        link["packed"] = base64.b64encode(packed).decode() if len(packed) <= _MOST_CARRIED_BYTES else None
    return link


def _named(path: Path, formats: Sequence[str]) -> dict[str, Path]:
    return {each.upper(): path.with_suffix(f".{each}") for each in (path.suffix[1:], *formats)}


def _table(table: Table, path: Path, first: bool) -> _Saved:
    write_table(table.frame.reset_index(drop=True), path)
    if table.for_paper:
        save_for_paper(table.frame, table.caption, path)
    for_look_up = len(table.frame) > _MOST_OPEN_ROWS and (not first or "sample_id" in table.frame)
    view = table_view(table, for_look_up if table.folded is None else table.folded)
    return view, _named(path, PAPER_FORMATS if table.for_paper else ())


def _picture(picture: Picture, path: Path, journal: bool) -> _Saved:
    (save_for_journal if journal else save_svg)(picture.figure, path)
    shown = {"image": _image(path), "width": round(_PIXELS_PER_INCH * picture.figure.get_figwidth())}
    files = _named(path, JOURNAL_FORMATS if journal else ())
    if picture.narrow:
        narrow = path.with_stem(f"{path.stem}{_ONE_COLUMN}")
        with matplotlib.rc_context(LOOK):
            (partial(save_for_journal, png=False) if journal else save_svg)(picture.narrow(), narrow)
        shown["narrow"] = _image(narrow)
        files |= {f"One-column {name}": file for name, file in _named(narrow, ["pdf"] * journal).items()}
    return shown, files


def _image(svg: Path) -> str:
    return base64.b64encode(with_fonts(svg.read_bytes())).decode()


def _paths(blocks: Sequence[Table | Picture], folder: Path) -> dict[Table | Picture, Path]:
    paths, used = {}, set()
    for block in blocks:
        kind, suffix = ("tables", "tsv") if isinstance(block, Table) else ("figures", "svg")
        name = safe_name(block.name)
        stems = chain([name], (f"{name}_{number}" for number in count(2)))
        stem = next(stem for stem in stems if (kind, stem.casefold()) not in used)
        used |= {
            (kind, f"{stem}{end}".casefold()) for end in ("", _ONE_COLUMN)
        }  # Some file systems ignore case.
        (folder / kind).mkdir(exist_ok=True)
        paths[block] = folder / kind / f"{stem}.{suffix}"
    return paths
