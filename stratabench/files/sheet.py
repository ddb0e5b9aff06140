"""Rows of cells before any layout is assumed, from any source, and the tables that a reader makes of them."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stratabench.cohort.columns.ids import only_numbers_rows
from stratabench.cohort.columns.names import names_patients
from stratabench.cohort.columns.raw import (
    RawTable,
    as_typed,
    cell_texts,
    encode,
    interpret,
    numeric_codes,
    raw_sparse_table,
    raw_table,
)
from stratabench.cohort.large import is_sparse, sparse_matrix
from stratabench.cohort.reading.settings import NO_IDS, FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files import limits
from stratabench.files.grid import Row, extent, filled_rows, ragged, table_from_rows

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_NO_LETTER = re.compile(r"[\W_]")
_MOST_REMARKS = 1000
_HEAD_ROWS = 7

Reader = Callable[[str, FileSettings], RawTable]


@dataclass(frozen=True)
class Part:
    """One of a file's tables, which is read once its settings are known.

    Attributes
    ----------
    format
        The named format that it is in, if any.
    stated
        The settings that the format implies. The user's own override them.
    unused
        Why the table is passed over unless it is given a role; empty for one that is used.
    is_table
        If not, no role can read it.
    """

    read: Reader
    format: str = ""
    stated: Mapping[str, Any] = field(default_factory=dict)
    unused: str = ""
    is_table: bool = True


Parts = dict[str, Part]


class RawSheet:
    """A workbook's sheet. Text files and typed frames are subclasses.

    Attributes
    ----------
    path, settings
        Those of a text file, which the files beside it may describe.
    """

    path: Path | None = None
    settings = FileSettings()

    def __init__(self, name: str, source: str, cells: Sequence[Row] = ()) -> None:
        self.name, self.source, self._cells = name, source, cells

    def rows(self, literal: bool = False) -> Iterator[Row]:
        """Every row. With `literal`, a quote inside tab-separated text protects nothing."""
        return iter(self._cells)

    def table(self, source: str, settings: FileSettings) -> RawTable:
        """What the general reader makes of the sheet."""
        return table_from_rows(self.rows(), source, settings)

    @property
    def height(self) -> int:
        """The number of rows, or a few more."""
        return len(self._cells)

    @cached_property
    def text(self) -> str:
        """All the lines, with tabs between the cells unless a text file has its own separator."""
        return "\n".join(map("\t".join, self.rows()))

    @cached_property
    def head(self) -> list[Row]:
        """The remarks, and the first rows after them."""
        rows, head = (row for _, row in filled_rows(self.rows(literal=True))), []
        for row in itertools.islice(rows, _MOST_REMARKS):
            head.append(row)
            if not row[0].startswith("#"):
                break
        return head + list(itertools.islice(rows, _HEAD_ROWS))

    @cached_property
    def _header_position(self) -> int:
        """Among the rows that hold anything. A title, or a row of headings, fills few of the columns."""
        filled = [0 if row[0].startswith("#") else len(row) - row.count("") for row in self.head]
        return next((at for at, cells in enumerate(filled) if 2 * cells > max(filled)), 0)

    @cached_property
    def header(self) -> Row:
        row = self.head[self._header_position] if self.head else []
        return [cell.strip() for cell in row[: extent(row)]]

    @cached_property
    def _by_words(self) -> dict[str, str]:
        outer = self.header if len(self.header) < 600 else self.header[:300] + self.header[-300:]
        return {_NO_LETTER.sub("", name.lower()): name for name in reversed(outer)}

    def column(self, *spellings: str) -> str | None:
        """The header's name for the first of these, which are written in lower case without separators."""
        return next((self._by_words[word] for word in spellings if word in self._by_words), None)

    def columns(self, *spellings: str) -> list[str]:
        """The header's names for all of these; none if any is absent. `a|b` takes either spelling."""
        found = [name for words in spellings if (name := self.column(*words.split("|")))]
        return found if len(found) == len(spellings) else []

    def records(self, columns: Sequence[str] | None = None, literal: bool = False) -> pd.DataFrame:
        """The rows under the header as text, in these columns or in all."""
        header, width = self.header, len(self.header)
        columns = list(dict.fromkeys(filter(None, header) if columns is None else columns))
        positions = list(map(header.index, columns))
        records = []
        for line, row in itertools.islice(filled_rows(self.rows(literal)), self._header_position + 1, None):
            if row[0].startswith("#") and extent(row) == 1:
                continue
            if len(row) < width - _optional_cells(literal, width) or (
                len(row) > width and extent(row) > width
            ):
                raise ragged(self.source, line, len(row), width)
            records.append([row[at].strip() if at < len(row) else "" for at in positions])
            limits.require_readable_shape(len(records), len(columns), self.source)
        if not records:
            raise InputError(f"{self.source} has a header and no values. Add them, or remove the file.")
        return pd.DataFrame(records, columns=columns, dtype=object)


def _optional_cells(literal: bool, width: int) -> int:
    """Tools that write plain tabs often trim the empty cells at the end of a row."""
    return width - 2 if literal else 0


class FrameSheet(RawSheet):
    """A frame whose IDs are its index or, where that only numbers the rows, a column."""

    def __init__(self, name: str, source: str, frame: pd.DataFrame) -> None:
        super().__init__(name, source)
        self._indexed = not only_numbers_rows(frame)
        unnamed = [level or "" for level in frame.index.names]
        self._frame = frame.reset_index(names=unnamed, allow_duplicates=True) if self._indexed else frame

    def rows(self, literal: bool = False) -> Iterator[Row]:
        yield cell_texts(self._frame.columns)

    @property
    def height(self) -> int:
        return len(self._frame) + 1

    def records(self, columns: Sequence[str] | None = None, literal: bool = False) -> pd.DataFrame:
        wanted = self.header if columns is None else columns
        return pd.DataFrame(
            {name: cell_texts(self._frame.iloc[:, self.header.index(name)]) for name in wanted}
        )

    def table(self, source: str, settings: FileSettings) -> RawTable:
        frame, header = self._frame, cell_texts(self._frame.columns)
        if settings.id == NO_IDS and NO_IDS not in header:
            numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
            return table_from_frame(numbered, source, settings.model_copy(update={"id": None}))
        named = [name for name in header[:50] if not self._indexed and names_patients(name)]
        ids = settings.id or next(iter([*named, *header]), None)
        if ids not in header:
            raise InputError(f"{source} has no column {ids!r} for its IDs. It has {some_of(frame, 10)}.")
        column = frame.iloc[:, header.index(ids)]
        if self._indexed or named or settings.id or column.dtype.kind != "f":
            frame = frame.iloc[:, np.arange(len(header)) != header.index(ids)].set_axis(pd.Index(column))
        return table_from_frame(frame, source, settings.model_copy(update={"id": None}))


def table_from_frame(frame: pd.DataFrame, source: str, settings: FileSettings, *notes: str) -> RawTable:
    """The frame's index gives the IDs, unless the settings name a column."""
    if frame.empty:
        raise InputError(f"{source} has no values. Add them, or remove the file.")
    if is_sparse(frame) and settings.id is None:
        return table_from_sparse(sparse_matrix(frame), frame.index, frame.columns, source, settings)
    limits.require_readable_shape(len(frame), len(frame.columns), source)
    if settings.id not in (None, frame.index.name):
        return replace(FrameSheet("", source, frame).table(source, settings), notes=notes)
    return replace(raw_table(frame, source, settings.missing, settings.decimal), notes=notes)


def table_of_records(header: Row, records: Iterable[Row], source: str, settings: FileSettings) -> RawTable:
    """The table of rows whose layout is known: each is an ID, and a cell for every further heading."""
    ids: list[str] = []

    def cells() -> Iterator[Row]:
        for first, *rest in records:
            ids.append(as_typed(first))
            limits.require_readable_shape(len(ids), len(rest), source)
            yield rest

    if not (batches := encode(itertools.chain.from_iterable(cells()))):
        raise InputError(f"{source} has a header and no values. Add them, or remove the file.")
    numbers, codes, words = interpret(batches, settings.missing, settings.decimal, semicolons=False)
    rows, columns = pd.Index(ids, dtype=object), pd.Index(list(map(as_typed, header[1:])), dtype=object)
    return RawTable(
        source, header[0], rows, columns, numbers.reshape(len(ids), -1), codes.reshape(len(ids), -1), words
    )


def table_from_sparse(
    matrix: "csc_array", rows: pd.Index, columns: pd.Index, source: str, settings: FileSettings
) -> RawTable:
    if 0 in numeric_codes(settings.missing):  # Then it is held dense.
        limits.require_readable_shape(len(rows), len(columns), source)
    return raw_sparse_table(matrix, rows, columns, source, settings.missing)


def frame_part(frame: pd.DataFrame, format: str = "", *notes: str, **stated: Any) -> Part:
    return Part(lambda source, settings: table_from_frame(frame, source, settings, *notes), format, stated)


def typed(part: Part, types: Mapping[str, Any]) -> Part:
    """The part with the types that its file declares, so that a cage's number is no measurement."""

    def read(source: str, settings: FileSettings) -> RawTable:
        table = part.read(source, settings)
        for name in table.columns[~table.text_columns].intersection(list(types)):
            settings.types.setdefault(settings.rename.get(name, name), types[name])
        return table

    return replace(part, read=read) if types else part


def noted(part: Part, note: str) -> Part:
    def read(source: str, settings: FileSettings) -> RawTable:
        table = part.read(source, settings)
        return replace(table, notes=(*table.notes, note))

    return replace(part, read=read)
