"""Sections as one offline page, with each table and figure also saved as a file."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Any

import jinja2

from stratabench.report.block_files import ONE_COLUMN_ENDING, block_files
from stratabench.report.blocks import Block, Saved, Section, Verbatim
from stratabench.report.table_view import TEMPLATES
from stratabench.storage.folders import PAGE
from stratabench.storage.tables import safe_name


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
    used: set[tuple[str, str]] = set()
    with block_files(folder, journal=journal) as files:
        saved = files.saved([section for section in sections if section.blocks])
        shown = [(each.title, [_placed(block, folder, used) for block in each.blocks]) for each in saved]
    script = (TEMPLATES / "tables.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates().get_template("page.html")
    text = page.render(title=title, sections=shown, script=script, script_digest=digest)
    (folder / PAGE).write_text(text, encoding="utf-8", newline="\n")
    return folder / PAGE


def opening_html(opening: Section, contents: Mapping[str, Sequence[str]]) -> str:
    """The answer as a notebook shows it, above the names of what else the result holds."""
    return templates().get_template("notebook.html").render(blocks=opening.blocks, contents=contents)


def _placed(block: Block, folder: Path, used: set[tuple[str, str]]) -> dict[str, Any]:
    """Move a block's files to a name that is not yet `used`, and return what the template shows of it."""
    if not isinstance(block, Saved):
        return {"verbatim" if isinstance(block, Verbatim) else "text": block}
    name, kind = safe_name(block.name), block.subfolder
    stems = chain([name], (f"{name}_{number}" for number in count(2)))
    stem = next(stem for stem in stems if (kind, stem.casefold()) not in used)
    # Some file systems ignore case.
    used |= {(kind, f"{stem}{end}".casefold()) for end in ("", ONE_COLUMN_ENDING)}
    (folder / kind).mkdir(exist_ok=True)
    links = {}
    for link, file in block.files.items():
        links[link] = {"path": f"{kind}/{stem}{file.ending}", "packed": file.packed}
        file.path.rename(folder / kind / f"{stem}{file.ending}")
    return block.shown | {"links": links}
