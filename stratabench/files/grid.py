"""From rows of cells, as a text file or a spreadsheet gives them, to a table: its header, IDs and values."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import names_patients, plain
from stratabench.cohort.columns.raw import (
    MISSING,
    NUMBER,
    RawTable,
    as_typed,
    encode,
    has_points_of_two_kinds,
    interpret,
)
from stratabench.cohort.reading.patients import NUMBERED_ROWS
from stratabench.cohort.reading.settings import NO_IDS, FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files import limits, names

REMARKS = ("#", "!")
_HEAD_ROWS = 20
Row = list[str]


class Header(NamedTuple):
    position: int
    corner: str
    columns: pd.Index
    notes: tuple[str, ...]


def extent(row: Row) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip().replace(",", ".")))


def _heads_a_column(cell: str) -> bool:
    return not cell.strip() or names_patients(cell) or names.names_features(cell)


def filled_rows(rows: Iterable[Row]) -> Iterator[tuple[int, Row]]:
    """The rows that hold anything, each with its number among all, from 1."""
    return ((line, row) for line, row in enumerate(rows, 1) if any(map(str.strip, row)))


def first_rows(numbered: Iterator[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """Take enough rows to find the header in, however many remarks come first."""
    head = []
    for line, row in itertools.islice(numbered, 1000):
        head.append((line, row))
        if not row[0].startswith(REMARKS):
            break
    return head + list(itertools.islice(numbered, _HEAD_ROWS - 1))


def find_header(head: Sequence[Row], source: str) -> Header:
    """Find the header among a table's first rows, past any remarks or title."""
    # cBioPortal and GEO mark what precedes the header, but QIIME marks the header itself.
    remarks = next((at for at, row in enumerate(head) if not row[0].startswith(REMARKS)), 0)
    start = remarks if remarks and head[remarks][0] and _heads_a_column(head[remarks][0]) else 0
    position, cells = _header_cells(head[start:], source)
    title = " ".join(cell for row in head[: start + position] for cell in row if cell)
    notes = (f"what stands above the header was passed over: {title[:80]!r}.",) if title else ()
    return Header(start + position, cells[0], pd.Index(cells[1:], dtype=object), notes)


def no_table(source: str) -> Question:
    """One column may be a list of classes or values, in the order of another file's patients."""
    bare = Answer("there are no IDs and no header", {"id": NO_IDS, "header": False})
    text = f"{source} is no table: it needs a header, then rows with an ID and at least one value."
    return Question(text, source, [NUMBERED_ROWS, bare])


def _header_cells(head: Sequence[Row], source: str) -> tuple[int, Row]:
    extents = [extent(row) for row in head]
    usual = Counter(sorted(extents[len(head) // 3 :], reverse=True)).most_common(1)[0][0] if head else 0
    wide = [at for at, cells in enumerate(extents[:-1]) if cells >= max(usual - 1, 1)]
    if not wide or max(extents) < 2:
        raise no_table(source)
    labelled = (at for at in wide[:8] if extents[at] > 1 and _heads_a_column(head[at][0]))
    position = next(labelled, wide[0])
    if position != wide[0] and not head[position][0].strip() and _is_number(head[position][1]):
        position = position if extents[wide[0]] < extents[position] - 1 else wide[0]  # A row without its ID.
    following = head[position + 1]
    if (
        position + 2 < len(head)
        and not head[position][0].strip()
        and names_patients(following[0])
        and not any(map(_is_number, following[1:50]))
    ):
        position += 1  # Headings over groups of columns.
    if position + 2 < len(head) and _only_numbers_columns(*head[position : position + 3]):
        position += 1
    while position + 2 < len(head) and _is_title(head[position], head[position + 1], head[position + 2 :]):
        position += 1
    cells = [as_typed(cell) for cell in head[position][: extents[position]]]
    below = extents[position + 1 :]
    lengths = [len(row) for row in head[position + 1 :] if len(row) > 1]
    if max(below) == len(cells) + 1 and 2 * sum(length > len(cells) for length in lengths) > len(lengths):
        if len(head[position]) == len(cells) or not _heads_a_column(cells[0]):
            cells.insert(0, "")  # R writes no cell above the row names.
        else:
            cells.append("")
    _require_names(cells, head[position + 1 :], source)
    return position, cells


def _only_numbers_columns(row: Row, following: Row, values: Row) -> bool:
    """Whether pandas or R has written 0, 1, 2 or V1, V2, V3 above the real header."""
    steps = np.diff([int(match[1]) for cell in row[:50] if (match := re.fullmatch(r"[VX]?(\d{1,6})", cell))])
    names = {cell for cell in following[:50] if cell.strip() and not _is_number(cell)}
    width = min(len(row), 50)
    is_serial = len(steps) >= max(width - 3, 3) and (steps == 1).all()
    return bool(is_serial and len(names) >= width - 2 and 2 * sum(map(_is_number, values[:50])) > width)


def _is_title(row: Row, following: Row, rest: Sequence[Row]) -> bool:
    """Whether `row` is a remark, and not R's header, which is also shorter than the row that follows."""
    if extent(row) >= extent(following) or (extent(row) > 1 and _heads_a_column(row[0])):
        return False
    if extent(row) == 1 and (len(row) > 1 or extent(following) > 2):
        return True
    cells = [cell.strip() for cell in following[1 : min(extent(following), 50)]]
    are_names = len(set(cells)) == len(cells) and all(
        re.match(r"[^\W\d]", cell) and cell not in MISSING for cell in cells
    )
    return are_names and any(
        all(len(below) > at and _is_number(below[at]) for below in rest[:3])
        for at in range(1, len(cells) + 1)
    )


def _require_names(header: Row, below: Sequence[Row], source: str) -> None:
    if _heads_a_column(header[0]):
        return
    cells = header[1:50]
    numbers = [float(cell.replace(",", ".")) for cell in cells if _is_number(cell)]
    if len(numbers) >= 10 and (np.diff(numbers[1:]) * np.diff(numbers[:-1]) > 0).all():
        return  # The masses or shifts of a spectrum.
    measured = [cell for cell in cells if _is_number(cell) and not cell.isdigit()]
    # Whole numbers may be IDs, unless several of them repeat.
    counted = len(numbers) == len(cells) and len(set(numbers)) < 0.9 * len(numbers) - 1
    counted |= len(numbers) == len(cells) and _is_number(header[0]) and not "".join(header[:50]).isdigit()
    recurs = (any(row[at : at + 1] == [cell] for row in below) for at, cell in enumerate(cells, 1))
    if counted or 2 * len(measured) > len(cells) or (len(cells) > 0 and all(recurs)):
        raise Question(
            f"{source} seems to have no header: its first row is {some_of(header)}.",
            source,
            [Answer("the first row holds values", {"header": False})],
        )


def id_position(header: Header, head: Sequence[Row], settings: FileSettings, source: str) -> int:
    """Which column holds the IDs: the first, unless it cannot and another's name says that it does."""
    every = [header.corner, *header.columns]
    if settings.id is not None:
        if every.count(settings.id) != 1:
            raise InputError(
                f"{source} needs one column {settings.id!r} for its IDs. It has {some_of(every, 10)}."
            )
        return every.index(settings.id)
    body = [row for row in head[header.position + 1 :] if len(row) > 1]
    first = [row[0].strip() for row in body]
    outermost = sorted({*range(1, min(len(every), 50)), len(every) - 1})
    if _numbers_rows(header.corner):
        # R and pandas write row numbers, and joining on those would be joining by position.
        named = [at for at in outermost if every[at] and _heads_a_column(every[at])]
        named = [at for at in named if not _is_flag(every[at], body, at)]
        if len(every) > 2 and _holds_ids(every[1], [row[1].strip() for row in body]):
            named.append(1)
        return named[0] if named and all(map(str.isdigit, first)) else 0
    is_variable = len(set(first)) < len(first) or all(re.fullmatch(r"[\d.,/:eE+ -]*", cell) for cell in first)
    if _heads_a_column(header.corner) or not is_variable:
        return 0
    features = (at for at in outermost if names.names_features(every[at]) and _holds_names(body, at))
    return next((at for at in outermost if names_patients(every[at])), next(features, 0))


def _is_flag(name: str, body: Sequence[Row], at: int) -> bool:
    """`case` and `patient` may tell patients from controls."""
    return "id" not in name.lower() and {cell for row in body for cell in row[at : at + 1]} <= {"0", "1"}


def _holds_names(body: Sequence[Row], at: int) -> bool:
    return len({row[at] for row in body if len(row) > at and not _is_number(row[at])}) == len(body)


def _holds_ids(name: str, cells: Row) -> bool:
    are_codes = len(cells) > 5 and all(re.fullmatch(r"[^\W\d]\S*\d\S*", cell) for cell in cells)
    return len(set(cells)) == len(cells) and (are_codes or plain(name).endswith(" id"))


def _numbers_rows(corner: str) -> bool:
    return plain(corner) in ("", "x", "unnamed 0", "index", "row", "no")


def table_from_rows(
    rows: Iterable[Row], source: str, settings: FileSettings, semicolons: bool = False
) -> RawTable:
    numbered = filled_rows(itertools.islice(rows, settings.last_row))
    head = first_rows(numbered)
    margin = min((next(at for at, cell in enumerate(row) if cell.strip()) for _, row in head), default=0)
    if settings.header and settings.id == NO_IDS and {extent(row) for _, row in head} == {1}:
        if _is_number(head[0][1][0]):
            raise no_table(source)
        header = Header(0, as_typed(head[0][1][0]), pd.Index([], dtype=object), ())
    elif settings.header:
        header = find_header([row[margin:] for _, row in _upper(head)], source)
    else:
        places = [
            f"column {at}" for at in range(1, max((extent(row) for _, row in head), default=1) - margin + 1)
        ]
        head.insert(0, (0, [""] * margin + places))
        header = Header(0, places[0], pd.Index(places[1:], dtype=object), ())
    if is_numbered := settings.id == NO_IDS and NO_IDS not in (header.corner, *header.columns):
        header = header._replace(corner="row", columns=header.columns.insert(0, header.corner))
    id_at = 0 if is_numbered else id_position(header, [row[margin:] for _, row in head], settings, source)
    width, header_row = len(header.columns) + 1, head[header.position][1]
    ids: list[str] = []
    short: list[tuple[int, int]] = []
    footnotes: list[str] = []

    def cells() -> Iterator[Row]:
        body = itertools.chain(head[header.position + 1 :], numbered)
        for line, whole in _until_other_text(body, header_row, source, footnotes):
            row = [str(len(ids) + 1), *whole[margin:]] if is_numbered else whole[margin:]
            if len(row) > width and extent(row) > width:
                raise ragged(source, line, extent(row), width)
            if (
                whole == header_row
                or row[0] == "#q2:types"
                or (row[0].startswith(REMARKS) and extent(row) == 1)
            ):
                continue
            if 1 < len(row) < width:
                short.append((line, len(row)))
            row = row[:width] + [""] * (width - len(row))
            ids.append(as_typed(row.pop(id_at)))
            limits.require_readable_shape(len(ids), width - 1, source)
            yield row

    batches = encode(itertools.chain.from_iterable(cells()))
    is_triangle = len({length for _, length in short}) == len(short) >= max(width - 4, 2)
    if short and not is_triangle:
        raise ragged(source, *short[0], width)
    if not ids or width < 2:
        raise InputError(f"{source} has a header and no values. Add them, or remove the file.")
    numbers, codes, words = interpret(batches, settings.missing, settings.decimal, semicolons)
    every = header.columns.insert(0, header.corner)
    numbers, codes = numbers.reshape(len(ids), -1), codes.reshape(len(ids), -1)
    notes = (*header.notes, f"the IDs are those in column {every[id_at]!r}.") if id_at else header.notes
    notes += tuple(f"what stands under the table was passed over: {text[:80]!r}." for text in footnotes[:1])
    table = RawTable(
        source, every[id_at], pd.Index(ids, dtype=object), every.delete(id_at), numbers, codes, words, notes
    )
    if not settings.decimal:
        _require_clear_points(table)
    elif settings.decimal == "," and has_points_of_two_kinds(words):
        _require_one_kind_of_point(table)
    return table.take_columns(np.arange(1, width - 1)) if id_at and _numbers_rows(header.corner) else table


def _upper(head: list[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """The first rows, up to an empty one that ends a short table."""
    lines = [line for line, _ in head]
    gaps = (
        at
        for at in range(6, len(head))
        if lines[at] - lines[at - 1] > 1 and lines[at - 1] - lines[at - 6] == 5
    )
    return head[
        : next(
            (at for at in gaps if extent(head[at - 1][1]) > 2 and not head[at - 1][1][0].startswith(REMARKS)),
            None,
        )
    ]


def _until_other_text(
    rows: Iterator[tuple[int, Row]], header: Row, source: str, footnotes: list[str]
) -> Iterator[tuple[int, Row]]:
    """A table's rows. After an empty one, lone sentences are `footnotes`, and a new header is a question."""
    last, above, waiting = 0, list[str](), list[tuple[int, Row]]()
    for line, row in rows:
        if above and (waiting or line > last + 1):
            cells = [cell.strip() for cell in row if cell.strip()]
            if len(cells) == 1 and " " in cells[0] and not _is_number(cells[0]):
                waiting.append((line, row))
                continue
            numeric = [at for at, cell in enumerate(above[: len(row)]) if at and _is_number(cell)]
            words = [row[at] for at in numeric if row[at].strip() not in MISSING]
            if row != header and len(words) >= min(2, len(numeric)) > 0 and not any(map(_is_number, words)):
                raise Question(
                    f"{source} has a second table after row {last:,}, under the header "
                    f"{some_of(cells)}. To use it too, save it by itself.",
                    source,
                    [Answer("the upper table is meant", {"last_row": last})],
                )
            yield from waiting
            waiting.clear()
        last, above = line, row
        yield line, row
    footnotes += ["".join(row).strip() for _, row in waiting]


def _require_clear_points(table: RawTable) -> None:
    """Refuse a column such as 980, 1.250, 2.031, in which the point may well group thousands."""
    for at in range(min(len(table.columns), 50)):
        values = table.numbers[:, at]
        whole = values == values.round()
        if (
            whole.any()
            and np.median(values[whole]) >= 100
            and 1 <= np.fmin.reduce(values[~whole], initial=100) < 10
        ):
            pointed = table.text(at).dropna().loc[lambda text: text.str.contains(".", regex=False)]
            if len(pointed) and pointed.str.fullmatch(r"[1-9]\d?\.\d{3}").all():
                raise Question(
                    f"{table.source}: in column {table.columns[at]!r}, {pointed.iloc[0]!r} stands among much "
                    "larger whole numbers.",
                    table.source,
                    [
                        Answer("the point groups thousands", {"decimal": ","}),
                        Answer("the point is the decimal mark", {"decimal": "."}),
                    ],
                )


def _require_one_kind_of_point(table: RawTable) -> None:
    for at, name in enumerate(table.columns):
        if has_points_of_two_kinds(pa.array(table.coded(at)[1], pa.large_string())):
            raise InputError(
                f"{table.source}: column {name!r} has decimal points, and the setting `decimal: ','` would "
                "make thousands of those with three digits. Remove it, and write the file with one mark."
            )


def ragged(source: str, line: int, length: int, width: int) -> InputError:
    return InputError(
        f"{source}: row {line:,} has {length:,} cells, and the header has {width:,}. Look for a stray or "
        "missing separator or quote there, or for a file that was cut short."
    )
