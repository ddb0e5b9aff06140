"""Tables from DataFrames, whether a user, a binary format or a named reader made them."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stratabench.cohort.column_names import names_patients
from stratabench.cohort.large import is_sparse, sparse_matrix
from stratabench.errors import InputError, some_of
from stratabench.files import limits
from stratabench.files.cells import as_typed, encode, interpret, numeric_codes
from stratabench.files.config import FileSettings
from stratabench.files.frame_ids import only_numbers_rows
from stratabench.files.header import Row
from stratabench.files.sheet import Part, RawSheet
from stratabench.files.table import RawTable, dense_if_small

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    if isinstance(cell, datetime.timedelta):
        return cell_text(cell / datetime.timedelta(days=1))
    return str(cell)


def _text(cells: pd.Index | pd.Series) -> list[str]:
    return ["" if absent else cell_text(cell) for cell, absent in zip(cells, pd.isna(cells), strict=True)]


def as_names(axis: pd.Index) -> pd.Index:
    """The IDs or the column names of a DataFrame, as a file would spell them."""
    if pd.api.types.is_integer_dtype(axis) and not axis.hasnans:
        return axis.astype(str).rename(None)
    return pd.Index([as_typed(name) for name in _text(axis.to_flat_index())], dtype=object)


class FrameSheet(RawSheet):
    """A frame whose IDs are its index or, where that only numbers the rows, a column."""

    def __init__(self, name: str, source: str, frame: pd.DataFrame) -> None:
        super().__init__(name, source)
        self._indexed = not only_numbers_rows(frame)
        unnamed = [level or "" for level in frame.index.names]
        self._frame = frame.reset_index(names=unnamed, allow_duplicates=True) if self._indexed else frame

    def rows(self, literal: bool = False) -> Iterator[Row]:
        yield _text(self._frame.columns)

    def records(self, columns: Sequence[str] | None = None, literal: bool = False) -> pd.DataFrame:
        wanted = self.header if columns is None else columns
        return pd.DataFrame({name: _text(self._frame.iloc[:, self.header.index(name)]) for name in wanted})

    def table(self, source: str, settings: FileSettings) -> RawTable:
        frame, header = self._frame, _text(self._frame.columns)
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
    corner = str(frame.index.name or "")
    rows, columns = as_names(frame.index), as_names(frame.columns)
    if all(dtype.kind in "fiub" for dtype in set(frame.dtypes)):
        numbers = frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
        if codes_of_missing := numeric_codes(settings.missing):
            numbers[np.isin(numbers, codes_of_missing)] = np.nan
        return RawTable(source, corner, rows, columns, numbers, notes=notes)
    cells = encode(iter(_text(pd.Series(frame.to_numpy(object).ravel(), dtype=object))))
    numbers, codes, words = interpret(cells, settings.missing, settings.decimal, semicolons=False)
    return RawTable(
        source, corner, rows, columns, numbers.reshape(frame.shape), codes.reshape(frame.shape), words, notes
    )


def table_from_sparse(
    matrix: "csc_array", rows: pd.Index, columns: pd.Index, source: str, settings: FileSettings
) -> RawTable:
    """A large matrix of floats stays sparse, unless 0 is the code of a missing value. It is overwritten."""
    codes = numeric_codes(settings.missing)
    if 0 in codes:
        limits.require_readable_shape(len(rows), len(columns), source)
    numbers = matrix.toarray() if 0 in codes else dense_if_small(matrix)
    table = RawTable(source, str(rows.name or ""), as_names(rows), as_names(columns), numbers)
    for code in codes:
        table.stored_numbers[table.stored_numbers == code] = np.nan
    return table


def frame_part(frame: pd.DataFrame, format: str = "", *notes: str, **stated: Any) -> Part:
    return Part(lambda source, settings: table_from_frame(frame, source, settings, *notes), format, stated)
