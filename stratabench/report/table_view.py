"""What the page shows of a table: its first rows, every row for the filter, and panels for print."""

from collections import ChainMap
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pandas.api.types import is_float_dtype, is_numeric_dtype

from stratabench.report.blocks import Table
from stratabench.report.wording import SMALLEST_P, cell_text

TEMPLATES = Path(__file__).parent / "templates"
MOST_ROWS = 200
MOST_COLUMNS = 60
MOST_SEARCHED_ROWS = 100_000
_LONG_TEXT = 28
_MOST_PICKERS = 3
_MOST_PICKED_VALUES = 100
_PRINTED_ROWS = {True: 6, False: 40}  # By whether the table is folded.
_PRINTED_CHARACTERS = 112  # Across an upright page.


def table_view(table: Table, folded: bool) -> dict[str, Any]:
    frame = table.frame if table.shown is None else table.shown
    shown = frame.iloc[:MOST_SEARCHED_ROWS, :MOST_COLUMNS]
    names, texts = list(map(str, shown.columns)), [column_texts(column) for _, column in shown.items()]
    rows = list(zip(*texts, strict=True))
    lengths = [max(map(len, cells[:MOST_ROWS]), default=0) for cells in texts]
    styles = [
        "number" if is_numeric_dtype(dtype) else "prose" if length > _LONG_TEXT else ""
        for dtype, length in zip(shown.dtypes, lengths, strict=True)
    ]
    first = rows if table.for_paper else rows[:MOST_ROWS]
    printed = len(first) if table.for_paper or table.row_colours else _PRINTED_ROWS[folded]
    panels = [] if table.row_colours else _panels(names, [cells[:printed] for cells in texts])
    own = (terms for end, terms in _glossary().items() if end == "any table" or table.name.endswith(end))
    definitions = ChainMap(dict(table.columns), *own)
    return {
        "names": names,
        "styles": styles,
        "rows": first,
        "more": rows[len(first) :],
        "shape": frame.shape,
        "folded": folded,
        "colours": table.row_colours,
        "for_paper": table.for_paper,
        "two_labels": table.for_paper or _needs_two_labels(styles, texts),
        "pickers": [] if table.row_colours or table.for_paper else _pickers(shown, texts),
        "definitions": [(name, definitions[name]) for name in names if name in definitions],
        "printed": printed,
        "panels": panels if folded or len(panels) > 1 or len(rows) > printed else [],
    }


def _needs_two_labels(styles: list[str], texts: list[list[str]]) -> bool:
    """Whether only the first two columns together tell the rows apart, as a cohort and a method do."""
    return len(styles) > 2 and styles[:2] == ["", ""] and len(set(texts[0])) < len(texts[0])


@cache
def _glossary() -> dict[str, dict[str, str]]:
    return yaml.safe_load((TEMPLATES / "glossary.yaml").read_bytes())


def _pickers(frame: pd.DataFrame, texts: list[list[str]]) -> list[tuple[int, list[str]]]:
    """The columns that sort the rows into a few kinds, such as the cluster and the view, with the kinds."""
    pickers = []
    for place, (dtype, cells) in enumerate(zip(frame.dtypes, texts, strict=True)):
        kinds = set() if is_numeric_dtype(dtype) else set(cells)
        if 1 < len(kinds) <= min(_MOST_PICKED_VALUES, len(cells) / 2) and "" not in kinds:
            by_number = sorted(kinds, key=lambda kind: (kind.rstrip("0123456789"), len(kind), kind))
            pickers.append((place, by_number))
    return pickers[:_MOST_PICKERS]


def _panels(names: list[str], texts: list[list[str]]) -> list[list[int]]:
    """Runs of columns that fit across a page. Each repeats the two columns that name the rows."""
    # Text with spaces may take two lines, and a long word is broken.
    widths = [
        2
        + min(
            max([*map(len, " ".join([name, *cells]).split()), *(len(cell) // 2 for cell in cells), 1]),
            _LONG_TEXT,
        )
        for name, cells in zip(names, texts, strict=True)
    ]
    keys = list(range(min(len(names), 2)))
    panels = [keys.copy()]
    for place in range(len(keys), len(names)):
        if sum(widths[column] for column in [*panels[-1], place]) > _PRINTED_CHARACTERS:
            panels.append(keys.copy())
        panels[-1].append(place)
    return panels


def column_texts(column: pd.Series) -> list[str]:
    if is_float_dtype(column) and column.name in ("p", "q"):
        return [
            f"<{SMALLEST_P}" if value < SMALLEST_P else cell_text(value)
            for value in column.to_numpy(dtype=float, na_value=np.nan).tolist()
        ]
    return [value if type(value) is str else cell_text(value) for value in column.tolist()]
