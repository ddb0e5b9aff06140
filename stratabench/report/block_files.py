"""The files of each table and figure. Workers write them apart, and the page then gives them their names."""

import base64
import gzip
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib

from stratabench.report.blocks import Picture, Saved, SavedFile, Section, Table
from stratabench.report.figure_files import JOURNAL_FORMATS, save_for_journal, save_svg, with_fonts
from stratabench.report.paper_tables import PAPER_FORMATS, save_for_paper
from stratabench.report.style import LOOK
from stratabench.report.table_view import table_view
from stratabench.storage.tables import write_table
from stratabench.system.workers import ordered_map

ONE_COLUMN_ENDING = "_one_column"
_STEM = "block"
_MOST_OPEN_ROWS = 20
_CELLS_AS_SLOW_AS_A_FIGURE = 100_000
_PIXELS_PER_INCH = 125  # On screen, where a figure's text must match the page's.
_MOST_CARRIED_BYTES = 10_000_000  # Of one file, compressed. Mail takes little more.
_Written = tuple[dict[str, Any], dict[str, Path]]  # What the page shows, and the files by their links' names.


@dataclass(frozen=True)
class BlockFiles:
    """Figures are SVG. With `journal` they are also PDF and PNG, at the width of one column or two."""

    scratch: Path
    journal: bool

    def saved(self, sections: Sequence[Section]) -> list[Section]:
        """The same sections, with each table and picture as `Saved`."""
        blocks = [block for each in sections for block in each.blocks if isinstance(block, Table | Picture)]
        firsts = [next((own for own in each.blocks if isinstance(own, Table)), None) for each in sections]
        blocks.sort(key=_cells, reverse=True)  # The slowest first, so that the workers finish together.

        def save(block: Table | Picture) -> Saved:
            return self._save(block, block in firsts)

        is_worth_workers = sum(map(_cells, blocks)) > 2 * _CELLS_AS_SLOW_AS_A_FIGURE
        with ordered_map(save, blocks) if is_worth_workers else nullcontext(map(save, blocks)) as done:
            saved: dict[object, Saved] = dict(zip(blocks, done, strict=True))
        return [replace(each, blocks=[saved.get(own, own) for own in each.blocks]) for each in sections]

    def _save(self, block: Table | Picture, first: bool) -> Saved:
        path = Path(tempfile.mkdtemp(dir=self.scratch), _STEM)
        with matplotlib.rc_context(LOOK):
            if isinstance(block, Table):
                subfolder, (shown, files) = "tables", _table(block, path.with_suffix(".tsv"), first)
            else:
                subfolder, (shown, files) = "figures", _picture(block, path.with_suffix(".svg"), self.journal)
        own = {
            link: SavedFile(file, file.name.removeprefix(_STEM), _packed(file))
            for link, file in files.items()
        }
        return Saved(block.name, subfolder, shown | {"caption": block.caption}, own)


@contextmanager
def block_files(folder: Path, *, journal: bool) -> Iterator[BlockFiles]:
    """For the page in `folder`. Files that it has not taken by the end are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield BlockFiles(Path(scratch), journal)


def _cells(block: Table | Picture) -> int:
    """The cells of a plain table that takes as long to save."""
    return _CELLS_AS_SLOW_AS_A_FIGURE if isinstance(block, Picture) or block.for_paper else block.frame.size


def _packed(file: Path) -> str | None:
    """The page carries a copy of each file, so that it can be sent alone. An SVG's is the image itself."""
    if file.suffix == ".svg":
        return ""
    packed = gzip.compress(file.read_bytes(), 1, mtime=0)
    return base64.b64encode(packed).decode() if len(packed) <= _MOST_CARRIED_BYTES else None


def _named(path: Path, formats: Sequence[str]) -> dict[str, Path]:
    return {each.upper(): path.with_suffix(f".{each}") for each in (path.suffix[1:], *formats)}


def _table(table: Table, path: Path, first: bool) -> _Written:
    write_table(table.frame.reset_index(drop=True), path)
    if table.for_paper:
        save_for_paper(table.frame, table.caption, path)
    for_look_up = len(table.frame) > _MOST_OPEN_ROWS and (not first or "sample_id" in table.frame)
    view = table_view(table, for_look_up if table.folded is None else table.folded)
    return view, _named(path, PAPER_FORMATS if table.for_paper else ())


def _picture(picture: Picture, path: Path, journal: bool) -> _Written:
    (save_for_journal if journal else save_svg)(picture.figure, path)
    shown = {"image": _image(path), "width": round(_PIXELS_PER_INCH * picture.figure.get_figwidth())}
    files = _named(path, JOURNAL_FORMATS if journal else ())
    if picture.narrow:
        narrow = path.with_stem(f"{path.stem}{ONE_COLUMN_ENDING}")
        (partial(save_for_journal, png=False) if journal else save_svg)(picture.narrow(), narrow)
        shown["narrow"] = _image(narrow)
        files |= {f"One-column {name}": file for name, file in _named(narrow, ["pdf"] * journal).items()}
    return shown, files


def _image(svg: Path) -> str:
    return base64.b64encode(with_fonts(svg.read_bytes())).decode()
