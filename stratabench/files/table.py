"""A table as it stands in its file, before any column has a type."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from stratabench.cohort.validate import require_finite
from stratabench.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import sparray

Selection = np.ndarray | Sequence[int]
MOST_DENSE_CELLS = 2 * 10**7


@dataclass(frozen=True, eq=False)
class RawTable:
    """Cells as numbers and, where any is text, also as typed.

    Attributes
    ----------
    source
        How messages name the table.
    corner
        The header's first cell.
    numbers
        Each cell's value; NaN where it is missing or text. Only a table of over `MOST_DENSE_CELLS` may be a
        SciPy sparse array, and any smaller part of it is dense.
    codes, words
        Each cell's position in `words`, or -1 where it is missing. None if the file holds only numbers.
        A word may be listed several times. A null word stands for the cell's number, however it was typed.
    notes
        What the user should know about how the header was read.
    """

    source: str
    corner: str
    rows: pd.Index
    columns: pd.Index
    numbers: np.ndarray
    codes: np.ndarray | None = None
    words: pa.Array | None = None
    notes: tuple[str, ...] = ()

    def turned(self) -> Self:
        codes = None if self.codes is None else self.codes.T
        return replace(self, rows=self.columns, columns=self.rows, numbers=self.numbers.T, codes=codes)

    def take_rows(self, chosen: Selection) -> Self:
        """Keep rows by mask or position. Keeping all, or most of a large table in one run, copies nothing."""
        positions = np.arange(len(self.rows))[chosen]
        if np.array_equal(positions, np.arange(len(self.rows))):
            return self

        def taken(cells: np.ndarray) -> np.ndarray:
            if not isinstance(cells, np.ndarray):
                return dense_if_small(cells[positions])
            if (
                cells.size > MOST_DENSE_CELLS
                and 2 * len(positions) > len(cells)
                and (np.diff(positions) == 1).all()
            ):
                return cells[positions[0] : positions[-1] + 1]
            return cells.T.take(positions, axis=1).T if cells.flags.f_contiguous else cells[positions]

        codes = None if self.codes is None else taken(self.codes)
        return replace(self, rows=self.rows[positions], numbers=taken(self.numbers), codes=codes)

    def take_columns(self, chosen: Selection) -> Self:
        return self.turned().take_rows(chosen).turned()

    def only(self, names: Collection[str | None]) -> Self:
        return self.take_columns(self.columns.isin(names))

    def without(self, names: Collection[str]) -> Self:
        return self.take_columns(~self.columns.isin(names)) if len(names) else self

    def with_values(self, columns: Mapping[str, np.ndarray]) -> Self:
        """The table with these columns of numbers, each in place of its namesake or else at the end."""
        if not columns:
            return self
        names = self.columns.append(
            pd.Index([name for name in columns if name not in self.columns], dtype=object)
        )
        added, at = ((0, 0), (0, len(names) - len(self.columns))), names.get_indexer_for(list(columns))
        numbers = np.pad(self.dense_numbers, added)
        numbers[:, at] = np.column_stack(list(columns.values()))
        if self.codes is None or self.words is None:
            return replace(self, columns=names, numbers=numbers)
        positions, values = pd.factorize(numbers[:, at].ravel())
        codes = np.pad(self.codes, added)
        codes[:, at] = np.where(positions < 0, -1, positions + len(self.words)).reshape(len(codes), -1)
        words = pa.array([repr(value).removesuffix(".0") for value in values.tolist()], self.words.type)
        return replace(
            self, columns=names, numbers=numbers, codes=codes, words=pa.concat_arrays([self.words, words])
        )

    @property
    def dense_numbers(self) -> np.ndarray:
        return self.numbers if isinstance(self.numbers, np.ndarray) else self.numbers.toarray()

    @property
    def stored_numbers(self) -> np.ndarray:
        """Every number, in any shape, except the zeros that a sparse table omits."""
        return self.numbers if isinstance(self.numbers, np.ndarray) else self.numbers.data

    @property
    def missing(self) -> np.ndarray:
        if self.codes is not None:
            return self.codes < 0
        return np.isnan(self.numbers) if isinstance(self.numbers, np.ndarray) else _gaps(self.numbers)

    @property
    def is_text(self) -> np.ndarray:
        if self.codes is None:
            return np.zeros(self.numbers.shape, dtype=bool)
        return np.isnan(self.numbers) & (self.codes >= 0)

    @property
    def text_columns(self) -> np.ndarray:
        return (
            np.zeros(len(self.columns), dtype=bool)
            if self.codes is None
            else np.asarray(self.is_text.any(axis=0))
        )

    @property
    def is_mostly_numbers(self) -> bool:
        return bool(10 * self.text_columns.sum() < len(self.columns))

    def values(self, column: str | int) -> np.ndarray:
        values = self.numbers[:, self.columns.get_loc(column) if isinstance(column, str) else column]
        return values if isinstance(values, np.ndarray) else values.toarray()

    def coded(self, column: str | int) -> tuple[np.ndarray, list[str]]:
        """A column's distinct cells as text, and each cell's position among them, or -1 where missing."""
        position = self.columns.get_loc(column) if isinstance(column, str) else column
        if self.codes is None or self.words is None:
            codes, numbers = pd.factorize(self.values(position))
            return codes, [repr(number).removesuffix(".0") for number in numbers.tolist()]
        own = self.codes[:, position]
        codes, used = pd.factorize(np.where(own < 0, np.nan, own))
        typed = self.words.take(used.astype(int))
        if typed.null_count:
            as_numbers = replace(self.take_columns([position]), codes=None).text(0)
            as_typed = np.array([*typed.to_pylist(), None], dtype=object)[codes]
            codes, words = pd.factorize(np.where(pd.isna(as_typed), as_numbers, as_typed))
            return codes, words.tolist()
        merged, words = pd.factorize(typed.to_numpy(zero_copy_only=False))
        return np.append(merged, -1)[codes], words.tolist()

    def text(self, column: str | int) -> pd.Series:
        """A column's cells as text, NaN where missing. `column` is a name or a position."""
        codes, words = self.coded(column)
        return pd.Series(np.array([*words, np.nan], dtype=object)[codes], index=self.rows)


def dense_if_small(matrix: "sparray") -> np.ndarray:
    return matrix.toarray() if math.prod(matrix.shape) <= MOST_DENSE_CELLS else matrix


def _gaps(matrix: "sparray") -> np.ndarray:
    cells, gaps = matrix.tocoo(copy=False), np.zeros(matrix.shape, dtype=bool)
    gaps[cells.row[np.isnan(cells.data)], cells.col[np.isnan(cells.data)]] = True
    return gaps


def require_numbers(table: RawTable, remedy: str = "", finite: bool = True) -> None:
    """Refuse text and infinities, naming the first such cell."""
    if table.codes is not None and (text := table.is_text).any():
        row, column = np.argwhere(text)[0]
        cell = table.text(int(column)).iloc[row]
        if re.fullmatch(r"[+-]?\d[\d.]*,[\d.,]+", cell):
            remedy = (
                ' If it is a number, give the decimal mark in cohort.yaml: `decimal: ","` or `decimal: "."`.'
            )
        elif re.match(r"[<>≤≥]|(?i:nd|b?l?lo[dq])$", cell):
            remedy = (
                " If it is beyond a detection limit, give `below_limit: half` "
                "(or `limit`, `zero`, `missing`) in cohort.yaml."
            )
        raise InputError(
            f"{table.source}: column {table.columns[column]!r} should hold numbers, but has {cell[:60]!r} "
            f"for {table.rows[row]!r} (text cells in all: {text.sum():,}). Replace it with a number, or "
            f"declare it missing with --missing.{remedy}"
        )
    if finite and np.isinf(table.stored_numbers).any():
        own = table.take_columns(np.flatnonzero((abs(table.numbers) == np.inf).sum(axis=0)))
        require_finite(own.dense_numbers, own.rows, own.columns, own.source)
