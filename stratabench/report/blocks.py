"""What a report is made of. All text here is plain, and is escaped when the page is rendered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd
from matplotlib.figure import Figure

from stratabench.report.style import ONE_COLUMN, TWO_COLUMNS


class Verbatim(str):
    """Lines that are shown as they are, in a font of fixed width."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Shown in the page and saved whole as `<name>.tsv`. The frame's index is not shown.

    Attributes
    ----------
    columns
        Definitions of columns, beyond those in `templates/glossary.yaml`.
    folded
        Whether it is for looking up, and so starts closed. By default a long table is, unless it is the
        first of its section.
    shown
        What the page shows in place of `frame`.
    for_paper
        Whether it is also saved as .docx and .xlsx, and printed whole. Its first two columns name the rows,
        rows that share the first stay together, and the first line of its caption is its title.
    row_colours
        For a table with one row for each subtype, their colours. On a narrow screen its rows become cards.
    """

    name: str
    caption: str
    frame: pd.DataFrame
    columns: Mapping[str, str] = field(default_factory=dict)
    folded: bool | None = None
    shown: pd.DataFrame | None = None
    for_paper: bool = False
    row_colours: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Picture:
    """Shown in the page and saved as a vector file called `name`.

    `narrow` draws the same figure at one column's width, for journals and for phones.
    """

    name: str
    caption: str
    figure: Figure
    narrow: Callable[[], Figure] | None = None

    @classmethod
    def at_both_widths(
        cls, name: str, caption: str, draw: Callable[..., Figure], wide: float = TWO_COLUMNS
    ) -> Self:
        """`draw` takes `width`, in inches."""
        return cls(name, caption, draw(width=wide), partial(draw, width=ONE_COLUMN))


class SavedFile(NamedTuple):
    """`ending` follows the block's name. `packed` is the copy that the page carries; None if too large."""

    path: Path
    ending: str
    packed: str | None


@dataclass(frozen=True, eq=False)
class Saved:
    """A table or picture whose files are written, and await their names in `subfolder`.

    `shown` is what the page's template needs, and `files` are by the names of their links.
    """

    name: str
    subfolder: str
    shown: dict[str, Any]
    files: dict[str, SavedFile]


Block = str | Table | Picture | Saved


@dataclass(frozen=True, eq=False)
class Section:
    """A heading with its blocks, and what it adds to the opening and the methods of a cluster report.

    Attributes
    ----------
    headline
        A short sentence for the bottom line. Only what changes the answer belongs there.
    summary
        Sentences that follow the table of subtypes, in the page and in the terminal.
    portraits
        For a column of the table of subtypes, the text of each cluster.
    methods
        Statements for the methods paragraph, with their references. One that several sections make is
        printed once.
    """

    title: str
    blocks: Sequence[Block]
    headline: str = ""
    summary: Sequence[str] = ()
    portraits: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    methods: tuple[str, ...] = ()
