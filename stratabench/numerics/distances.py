"""Distances between the rows of a table, and between the patients of several views."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from stratabench.cohort import TABLES, PreparedViews, Views, categorical_columns
from stratabench.errors import Declined, InputError, some_of
from stratabench.numerics.features import (
    EVERY_ROW,
    Rows,
    are_shares,
    mostly_absent,
    principal_scores,
    squared_distances,
    standardise,
)
from stratabench.numerics.memory import require_square_matrices

PresenceMetric = Literal["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
Metric = Literal[
    "auto",
    "euclidean",
    "seuclidean",
    "sqeuclidean",
    "mahalanobis",
    "minkowski",
    "cityblock",
    "chebyshev",
    "canberra",
    "cosine",
    "correlation",
    "spearman",
    "abs_spearman",
    "braycurtis",
    "relative_braycurtis",
    "jensenshannon",
    "hamming",
    "gower",
    PresenceMetric,
]
METRICS: tuple[str, ...] = get_args(Metric)
ABUNDANCE_METRICS = ("braycurtis", "relative_braycurtis", "jensenshannon")
_MANY_FEATURES = 100
_FEW_FEATURES = 16  # Up to here, exact differences cost no more than a matrix product.


def pairwise_distances(values: np.ndarray, metric: str = "euclidean", to: Rows = EVERY_ROW) -> np.ndarray:
    """The square matrix of distances between rows: symmetric, with a zero diagonal. Or its columns `to`.

    A missing cell takes its feature's median, except that `abs_spearman` omits it pair by pair.
    Where a distance is not defined, as for the correlation of a constant row, it is NaN.
    """
    if metric not in METRICS or metric == "auto":
        raise InputError(f"Unknown distance {metric!r}. Choose from: {', '.join(METRICS[1:])}.")
    values = np.asarray(values, dtype=float)
    require_square_matrices(2, len(values))
    with np.errstate(invalid="ignore", divide="ignore"):
        if metric == "gower":
            distances = _gower(pd.DataFrame(values))[:, to]
        elif metric == "abs_spearman" and np.isnan(values).any():
            distances = 1 - pd.DataFrame(values.T).corr("spearman").abs().to_numpy()[:, to]
        else:
            distances = _between_complete_rows(_without_gaps(values), metric, to)
    distances[_to_themselves(distances, to)] = 0
    return np.maximum(distances, 0, out=distances)


def _to_themselves(distances: np.ndarray, to: Rows) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(distances))[to], np.arange(distances.shape[1])


def _between_complete_rows(values: np.ndarray, metric: str, to: Rows) -> np.ndarray:
    """Distances that follow from one matrix product cost only the columns that are asked for."""
    match metric:
        case "euclidean" if values.shape[1] > _FEW_FEATURES:
            squares = squared_distances(values, to)
            return np.sqrt(squares, out=squares)
        case "sqeuclidean" if values.shape[1] > _FEW_FEATURES:
            return squared_distances(values, to)
        case "seuclidean":
            return _between_complete_rows(standardise(values), "euclidean", to)
        case "mahalanobis":
            scores = principal_scores(standardise(values))
            if scores.shape[1] >= len(values) - 1:
                raise Declined("The distance mahalanobis needs more patients than features.")
            return _between_complete_rows(scores, "seuclidean", to)
        case "cosine":
            unit = values / np.linalg.norm(values, axis=1, keepdims=True)
            products = unit @ unit[to].T
            return np.subtract(1, products, out=products)
        case "correlation":
            return _between_complete_rows(standardise(values.T).T, "cosine", to)
        case "spearman":
            return _between_complete_rows(pd.DataFrame(values).rank(axis=1).to_numpy(), "correlation", to)
        case "abs_spearman":
            signed = _between_complete_rows(values, "spearman", to)
            return np.subtract(2, signed, out=signed, where=signed > 1)
    return _between_all_pairs(values, metric)[:, to]


def _between_all_pairs(values: np.ndarray, metric: str) -> np.ndarray:
    if metric in ABUNDANCE_METRICS and (values < 0).any():
        raise Declined(f"The distance {metric} needs abundances, and some values are negative.")
    match metric:
        case "braycurtis":
            from stratabench.numerics._bray_curtis import bray_curtis

            return bray_curtis(values)
        case "relative_braycurtis":
            totals = values.sum(axis=1, keepdims=True)
            return _between_all_pairs(values / np.where(totals > 0, totals, 1), "braycurtis")
        case "jensenshannon":
            from stratabench.numerics._jensen_shannon import jensen_shannon

            return jensen_shannon(values / values.sum(axis=1, keepdims=True))
        case "jaccard":
            present = (values != 0).astype(np.float32)
            both = (present @ present.T).astype(float)
            sizes = both.diagonal().copy()
            for row, own in zip(both, sizes, strict=True):
                either = own + sizes - row
                row[:] = (either - row) / np.maximum(either, 1)
            return both
    return squareform(pdist(values != 0 if metric in get_args(PresenceMetric) else values, metric))


def _without_gaps(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    if not missing.any():
        return values
    seen = ~missing.all(axis=0)
    return np.where(missing[:, seen], np.nanmedian(values[:, seen], axis=0), values[:, seen])


def _gower(table: pd.DataFrame) -> np.ndarray:
    from stratabench.numerics.gower import gower_distances

    return gower_distances(table)


def default_metric(table: pd.DataFrame, *, counts: bool = False) -> str:
    """The distance that suits a table, judged by its values. With `counts`, it holds their logs."""
    if categorical_columns(table).any():
        return "gower"
    values = table.to_numpy(dtype=float)
    wide = values.shape[1] >= _MANY_FEATURES
    if counts:
        if mostly_absent(values):
            return "relative_braycurtis"
        return "correlation" if wide else "euclidean"
    if values.size and ((values == 0) | (values == 1) | np.isnan(values)).all():
        return "jaccard"
    if are_shares(values):
        return "braycurtis"
    if not wide:
        deviations = table.std()[table.max() > table.min()]
        if deviations.max() > 10 * deviations.min():
            return "seuclidean"  # A few measurements in unlike units.
    return "euclidean"


def table_metrics(views: Views, metric: str = "auto") -> dict[str, str]:
    """Each table's distance: `metric`, else the cohort's choice for it, else the one that suits it."""
    chosen = {}
    for name, table in views.tables.items():
        if categorical_columns(table).any():
            chosen[name] = "gower"
        elif (asked := views.metrics.get(name, "auto") if metric == "auto" else metric) != "auto":
            chosen[name] = asked
        else:
            are_counts = isinstance(views, PreparedViews) and name in views.raw_counts
            chosen[name] = default_metric(table, counts=are_counts)
    return chosen


def describe_distances(views: Views, metric: str = "auto") -> str:
    """A sentence on what `item_distances` measures."""
    if views.distance is not None:
        return "Distances are those of the given matrix."
    metrics = table_metrics(views, metric)
    listed = ", ".join(f"{chosen} for {name}" for name, chosen in metrics.items())
    return f"Distances: {listed}{'; each view weighs the same' if len(metrics) > 1 else ''}."


def item_distances(views: Views, metric: str = "auto", to: pd.Index | None = None) -> pd.DataFrame:
    """Distances between all patients, or from all `to` some: the given matrix, or else those of the tables.

    Several tables are each scaled to a mean square of 1, and a pair's squares are averaged over the
    tables that hold both. A pair that shares no table is at the typical distance, 1.
    """
    if views.distance is not None:
        return views.distance if to is None else views.distance[to]
    views = views.of_kinds(TABLES)
    patients, metrics = views.patients, table_metrics(views, metric)
    targets = patients if to is None else to
    if len(metrics) == 1:
        return pd.DataFrame(_table_distances(views, *metrics.popitem(), to), patients, targets, copy=False)

    require_square_matrices(3.5, len(patients))
    squares = np.zeros((len(patients), len(targets)))
    shared = np.zeros(squares.shape, dtype=np.uint16)
    for name, chosen in metrics.items():
        held = views[name].index
        held_targets = held if to is None else to[to.isin(held)]
        own = _table_distances(views, name, chosen, None if to is None else held_targets)
        np.square(own, out=own)
        if total := own.sum():
            own *= (own.size - len(held_targets)) / total
            rows, columns = patients.get_indexer(held), targets.get_indexer(held_targets)
            block = np.s_[:, :] if held.equals(patients) else np.ix_(rows, columns)
            squares[block] += own
            shared[block] += 1
    squares[shared == 0] = 1
    squares /= np.maximum(shared, 1)
    squares[_to_themselves(squares, patients.get_indexer(targets))] = 0
    return pd.DataFrame(np.sqrt(squares, out=squares), patients, targets, copy=False)


def _table_distances(views: Views, name: str, metric: str, to: pd.Index | None) -> np.ndarray:
    table = views[name]
    counts = views.counted(name) if metric in ABUNDANCE_METRICS and isinstance(views, PreparedViews) else None
    if counts is not None:
        table, metric = counts, "relative_braycurtis" if metric == "braycurtis" else metric
    columns = EVERY_ROW if to is None else table.index.get_indexer(to)
    if metric == "gower":
        distances = _gower(table)[:, columns]
    else:
        distances = pairwise_distances(table.to_numpy(dtype=float), metric, columns)
    if not np.isfinite(distances.sum()):
        undefined = (~np.isfinite(distances)).sum(axis=1)
        raise Declined(
            f"The distance {metric} is not defined for {some_of(table.index[undefined == undefined.max()])} "
            f"in {name!r}: such rows are constant or nearly empty. Remove them, or choose another distance."
        )
    return distances
