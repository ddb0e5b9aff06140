"""What a method may see of a cohort."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench.cohort.large import column_blocks, rearranged
from stratabench.errors import Declined, InputError, some_of

Kind = Literal["numeric", "binary", "categorical", "mixed", "distance", "visits"]
NUMBERS: tuple[Kind, ...] = ("numeric", "binary")
TABLES: tuple[Kind, ...] = (*NUMBERS, "categorical", "mixed")
NO_LEVEL = "(none of these)"  # The level of a patient whose indicator columns are all 0.
Scale = Literal["counts", "as_is"]


class Order(NamedTuple):
    """The order in which methods receive the views, the patients, and each view's columns."""

    views: tuple[str, ...]
    patients: pd.Index
    columns: Mapping[str, pd.Index]


def categorical_columns(table: pd.DataFrame) -> np.ndarray:
    """Mark the columns that hold categories; all others hold floats."""
    return np.array([type(dtype) is pd.CategoricalDtype for dtype in table.dtypes.to_numpy()], dtype=bool)


def _only_zeros_and_ones(table: pd.DataFrame) -> bool:
    # The first row of a block mostly settles it.
    blocks = (part for _, values in column_blocks(table) for part in (values[:1], values))
    return all(((values == 0) | (values == 1) | np.isnan(values)).all() for values in blocks)


def _kind(table: pd.DataFrame) -> Kind:
    categorical = categorical_columns(table)
    if not categorical.any():
        return "binary" if _only_zeros_and_ones(table) else "numeric"
    return "categorical" if _only_zeros_and_ones(table.loc[:, ~categorical]) else "mixed"


@dataclass(frozen=True, eq=False, repr=False)
class Views:
    """Measurements of patients as they were read, with no path to survival, metadata or known classes.

    Attributes
    ----------
    tables : dict of DataFrame
        One table per view, indexed by unique patient ID. A column is float64 (NaN where missing) or
        categorical. A patient who lacks a view has no row in it. A large matrix that was stored sparse has
        sparse columns until it is prepared.
    distance : pandas.DataFrame or None
        A symmetric matrix with the same patient IDs, in the same order, on both axes.
    visits : pandas.DataFrame or None
        One row per visit, indexed by patient ID: `time`, then one column per variable.
    metrics : dict of str
        The distance that the user chose for a table, by view name.
    schedule : tuple of float or None
        The planned times of the visits, where the user gave them.
    scales : dict of {"counts", "as_is"}
        Whether a table holds counts, where the user or its format says so.
    subjects : pandas.Series or None
        The person from whom each sample comes, where some people gave several.
    baseline : pandas.DataFrame or None
        The covariates that a method's settings name, by patient. `prepare.with_baseline` fills it in, and
        refuses outcomes.
    studies : pandas.Series or None
        The study of each sample, where several cohorts were joined. It is categorical, in their given order.
    offsets, units : dict of DataFrame
        For each view that was aligned, by study and feature: a value x of a study became (x - offset) / unit.
    """

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    distance: pd.DataFrame | None = None
    visits: pd.DataFrame | None = None
    metrics: Mapping[str, str] = field(default_factory=dict)
    schedule: tuple[float, ...] | None = None
    scales: Mapping[str, Scale] = field(default_factory=dict)
    subjects: pd.Series | None = None
    baseline: pd.DataFrame | None = None
    studies: pd.Series | None = None
    offsets: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    units: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        """Every view by name, `distance` and `visits` included."""
        named = {**self.tables, "distance": self.distance, "visits": self.visits}
        return {name: frame for name, frame in named.items() if frame is not None}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        special: dict[str, Kind] = {"distance": "distance", "visits": "visits"}
        return {name: special.get(name) or _kind(frame) for name, frame in self.frames.items()}

    @cached_property
    def patients(self) -> pd.Index:
        """Everyone with at least one view, in order of first appearance."""
        first, *rest = [frame.index for frame in self.frames.values()] or [pd.Index([], dtype=object)]
        return first.append([own for own in rest if not own.equals(first)]).unique().rename("sample_id")

    @cached_property
    def presence(self) -> pd.DataFrame:
        """Which patient (row) has which view (column)."""
        has = {name: self.patients.isin(frame.index) for name, frame in self.frames.items()}
        return pd.DataFrame(has, index=self.patients)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.frames[name]

    def __repr__(self) -> str:
        shapes = (f"{name}: {self.kinds[name]} {f.shape[0]}x{f.shape[1]}" for name, f in self.frames.items())
        return f"{type(self).__name__}({', '.join(shapes)})"

    def counts(self) -> str:
        """Each view's number of patients, for a message."""
        return ", ".join(f"{name} {count}" for name, count in self.presence.sum().items())

    def unaligned(self, name: str) -> pd.DataFrame:
        """A table of joined cohorts with each study on its own scale, logged if it held amounts."""
        table = self.tables[name]
        if self.studies is None or name not in self.offsets:
            return table
        values, studies = table.to_numpy(dtype=float, copy=True), self.studies[table.index].to_numpy()
        offsets, units = (own[name][table.columns] for own in (self.offsets, self.units))
        for study in offsets.index:
            rows = studies == study
            values[rows] = values[rows] * units.loc[study].to_numpy() + offsets.loc[study].to_numpy()
        return pd.DataFrame(values, table.index, table.columns, copy=False)

    def select(self, names: Collection[str]) -> Self:
        """Keep the named views."""
        if unknown := [name for name in names if name not in self.frames]:
            raise InputError(f"No view named {some_of(unknown)}. Choose from: {', '.join(self.frames)}.")
        if len(set(names)) == len(self.frames):
            return self
        return replace(
            self,
            tables={name: table for name, table in self.tables.items() if name in names},
            distance=self.distance if "distance" in names else None,
            visits=self.visits if "visits" in names else None,
        )

    def of_kinds(self, kinds: Collection[str]) -> Self:
        """Keep the views of these kinds. A distance matrix, where it is wanted, stands alone."""
        if "distance" in kinds and self.distance is not None:
            return self.select(["distance"])
        names = [name for name, kind in self.kinds.items() if kind in kinds]
        if not names:
            found = ", ".join(dict.fromkeys(self.kinds.values())) or "none"
            raise Declined(f"It needs a {' or '.join(kinds)} view. The kinds at hand are: {found}.")
        return self.select(names)

    def restrict(self, patients: pd.Index) -> Self:
        """Keep these patients, and the views that any of them has."""
        return self._take(lambda index: np.flatnonzero(index.isin(patients)))

    def complete(self) -> Self:
        """Keep the patients who have every view."""
        has_all = self.presence.all(axis=1)
        if has_all.all():
            return self
        if has_all.sum() < 2:
            raise Declined(f"Only {has_all.sum()} patients have every view ({self.counts()}).")
        return self.restrict(self.patients[has_all])

    def sorted(self) -> Self:
        """Put the patients in the order of their IDs."""
        return self._take(lambda index: np.argsort(index.to_numpy(), kind="stable"))

    def _take(self, rows_of: Callable[[pd.Index], np.ndarray]) -> Self:
        taken, last = {}, None
        for name, frame in self.frames.items():
            if not frame.index.equals(last):  # Views often have the same patients.
                last, rows = frame.index, rows_of(frame.index)
            if np.array_equal(rows, np.arange(len(frame))):
                taken[name] = frame
            elif len(rows):
                taken[name] = frame.iloc[rows, rows] if name == "distance" else frame.iloc[rows]
        return self._with(taken)

    def _with(self, frames: dict[str, pd.DataFrame]) -> Self:
        distance, visits = frames.pop("distance", None), frames.pop("visits", None)
        return replace(self, tables=frames, distance=distance, visits=visits)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PreparedViews(Views):
    """Views as methods and tests receive them; `stratabench.prepare` makes them.

    Attributes
    ----------
    order : Order
        The order of views, patients and columns that follows from the values alone.
    raw_counts : dict of DataFrame
        The counts behind each table that now holds their logarithms at one library size.
    kinds_as_read : dict of str
        The kind of each table of numbers in which indicator columns became categories.
    copies : pandas.Series
        For each sample that all but repeats another, that other one.
    drawn_from : PreparedViews or None
        The real cohort, if these are a null cohort's views.
    """

    order: Order
    raw_counts: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    kinds_as_read: Mapping[str, Kind] = field(default_factory=dict)
    copies: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    drawn_from: "PreparedViews | None" = None

    @classmethod
    def of(cls, views: Views, order: Order) -> Self:
        """These views with their values as they are."""
        return cls(**{part.name: getattr(views, part.name) for part in fields(Views)}, order=order)

    def of_kinds(self, kinds: Collection[str]) -> Self:
        """Categories that were read as indicator columns are those again, if only numbers are wanted."""
        spelled = {
            name: pd.get_dummies(table, prefix="", prefix_sep="", dtype=float).drop(
                columns=NO_LEVEL, errors="ignore"
            )
            for name, table in self.tables.items()
            if self.kinds[name] not in kinds and self.kinds_as_read.get(name) in kinds
        }
        if spelled:
            return replace(self, tables={**self.tables, **spelled}, kinds_as_read={}).of_kinds(kinds)
        return super().of_kinds(kinds)

    def sorted(self) -> Self:
        """Put the views, patients and columns in their `order`."""
        order = self.order

        def ranks(known: pd.Index, names: pd.Index) -> np.ndarray:
            return np.argsort(known.get_indexer(names) % (len(known) + 1), kind="stable")  # Others go last.

        def arranged(name: str, table: pd.DataFrame) -> pd.DataFrame:
            rows = ranks(order.patients, table.index)
            columns = (
                rows if name == "distance" else ranks(order.columns.get(name, pd.Index([])), table.columns)
            )
            if (np.diff(rows) == 1).all() and (np.diff(columns) == 1).all():
                return table
            if set(table.dtypes) != {np.dtype(float)}:
                return table.iloc[rows, columns]
            values = rearranged(table.to_numpy(), rows, columns)
            return pd.DataFrame(values, table.index[rows], table.columns[columns], copy=False)

        names = pd.Index(self.frames)
        frames = {name: arranged(name, self[name]) for name in names[ranks(pd.Index(order.views), names)]}
        return self._with(frames)

    def counted(self, name: str) -> pd.DataFrame | None:
        """The raw counts behind a table, with its rows and columns; None if it holds no counts."""
        raw, table = self.raw_counts.get(name), self.tables.get(name)
        if raw is None or table is None:
            return None
        if raw.index.equals(table.index) and raw.columns.equals(table.columns):
            return raw
        rows, columns = raw.index.get_indexer(table.index), raw.columns.get_indexer(table.columns)
        return pd.DataFrame(rearranged(raw.to_numpy(), rows, columns), table.index, table.columns, copy=False)


def require_unique(ids: pd.Index, source: str) -> None:
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].unique()
        raise InputError(f"{source} repeats the IDs {some_of(repeated)}. Keep one row per patient.")


def require_finite(values: np.ndarray, ids: pd.Index, columns: pd.Index, source: str) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"{source}: column {str(columns[column])!r} holds the infinite value {values[row, column]} for "
            f"{str(ids[row])!r} ({infinite.sum():,} such cells in all). Replace them, or leave them empty."
        )
