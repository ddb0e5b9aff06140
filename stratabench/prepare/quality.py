"""Failed samples, wild cells and near-identical samples: what would decide a partition without meaning to."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from stratabench.cohort import Views, categorical_columns
from stratabench.numerics.features import filled, mostly_absent, squared_distances, standardise

_FEWEST_PATIENTS = 12
_FEWEST_FEATURES = 10
PROBE_FEATURES = 256
_FAILED_RATIO = 20
_SHALLOWEST = 0.02  # Of the median library.
_WILD_RANGES = 10
_WIDE = 50
MOST_COMPARED = 5000
_COPY_RATIO = 0.25
_MOST_COPIES = 25


def failed_samples(table: pd.DataFrame, *, counts: bool) -> pd.Series:
    """The reason for each sample whose values, taken together, are on no scale that the others are."""
    reasons = pd.Series("", table.index, object)
    if len(table) < 4 or table.shape[1] < _FEWEST_FEATURES or categorical_columns(table).any():
        return reasons[:0]
    values = table.to_numpy(dtype=float)
    if counts:
        totals = values.sum(axis=1, where=~np.isnan(values))
        reasons[totals < _SHALLOWEST * np.quantile(totals, 0.25)] = "has hardly any counts"
        reasons[totals == 0] = "holds only zeros"
        return reasons[reasons != ""]
    sizes = np.abs(values)
    sizes[missing := np.isnan(values)] = 0
    if mostly_absent(values):
        levels = sizes.sum(axis=1)
    else:  # Roots keep one large feature, or one wild cell, from setting a sample's level.
        np.sqrt(sizes, out=sizes)
        known = values.shape[1] - missing.sum(axis=1)
        levels = ((sizes.sum(axis=1) - sizes.max(axis=1)) / np.maximum(known - 1, 1)) ** 2
    ordered, edge = np.sort(levels), max(len(levels) // 10, 1)
    low, high = ordered[edge], ordered[-1 - edge]
    # Zeros are normal among mutations, copy numbers and symptoms, which take few values.
    if len(np.unique(values[[levels.argmax(), np.argsort(levels)[len(levels) // 2]]])) >= _FEWEST_FEATURES:
        if low > 0:
            reasons[levels > _FAILED_RATIO * high] = f"is over {_FAILED_RATIO} times the other samples"
        if np.fmin.reduce(values, axis=None) >= 0 and high < 4 * low:
            reasons[levels * _FAILED_RATIO < low] = f"is under 1/{_FAILED_RATIO} of the other samples"
        if np.median(levels) > 0 and (np.fmin.reduce(values, axis=None) >= 0 or high < 4 * low):
            reasons[~sizes.any(axis=1)] = "holds only zeros"
    return reasons[reasons != ""]


def wild_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Each cell that lies over ten ranges beyond the rest of its column, and the nearest value of the rest.

    In a wide table the range is at least that of most features, since a rare one may be large in one patient.
    """
    categorical = categorical_columns(table)
    numbers = table.loc[:, ~categorical] if categorical.any() else table
    values = numbers.to_numpy(dtype=float)
    found: list[tuple[object, object, float, float]] = []
    if len(values) >= _FEWEST_PATIENTS and values.size:
        ranges = np.nan_to_num(np.fmax.reduce(values, axis=0) - np.fmin.reduce(values, axis=0))
        least = np.quantile(ranges, 0.9) / 2 if len(ranges) >= _WIDE else 0
        for column in np.flatnonzero(ranges > _WILD_RANGES * least):
            own = values[:, column]
            known = np.sort(own[~np.isnan(own)])
            spare = int(np.clip(len(known) // 30, 1, 3))
            if len(known) < _FEWEST_PATIENTS or known[len(known) // 4] == known[-1 - len(known) // 4]:
                continue
            low, high = known[spare], known[-1 - spare]
            reach = _WILD_RANGES * max(high - low, least)
            wild = (own > high + reach) | (own < low - reach)
            tame = np.clip(own[wild], np.nanmin(own[~wild]), np.nanmax(own[~wild]))
            found += zip(
                numbers.index[wild], [numbers.columns[column]] * len(tame), own[wild], tame, strict=True
            )
    return pd.DataFrame(found, columns=["sample_id", "column", "value", "read_as"])


def near_copies(views: Views) -> pd.Series:
    """For each sample that all but repeats an earlier one, that sample. `views` are in the order to use.

    Two samples repeat each other if, in every wide view of measurements that holds both, they are four times
    as close as samples usually are to their fifth neighbour, and as either is to any unrelated sample.
    """
    patients = views.patients
    close: np.ndarray | None = None
    if _FEWEST_PATIENTS <= len(patients) <= MOST_COMPARED:
        apart = np.zeros((len(patients), len(patients)), bool)
        for name, table in views.tables.items():
            if views.kinds[name] == "numeric" and (near := _near_pairs(table)) is not None:
                rows = patients.get_indexer(table.index)
                close = np.zeros_like(apart) if close is None else close
                close[np.ix_(rows, rows)] |= near
                apart[np.ix_(rows, rows)] |= ~near
        close = None if close is None else close & ~apart
    if close is None or not close.any():
        return pd.Series(index=patients[:0], dtype=object)
    _, groups = connected_components(close, directed=False)
    # The sample with the most views stands for its group.
    order = np.argsort(-views.presence.sum(axis=1).to_numpy(), kind="stable")
    first = order[np.unique(groups[order], return_index=True)[1]][groups]
    # Many alike are a tight cluster.
    few = np.bincount(groups)[groups] <= np.clip(len(patients) // 5, 5, _MOST_COPIES)
    repeats = few & (first != np.arange(len(patients)))
    return pd.Series(patients[first[repeats]], patients[repeats], object)


def _near_pairs(table: pd.DataFrame) -> np.ndarray | None:
    if len(table) < _FEWEST_PATIENTS or table.shape[1] < 2 * _FEWEST_FEATURES:
        return None
    values = filled(table.iloc[:, :PROBE_FEATURES])
    # Features that pile up on one value, as zeros do, make unrelated samples equal.
    values = values[:, (values == np.median(values, axis=0)).mean(axis=0) < 0.3]
    if values.shape[1] < 2 * _FEWEST_FEATURES:
        return None
    squares = squared_distances(standardise(values).astype(np.float32))
    rank = int(np.clip(len(values) // 10, 2, 5))
    near, far = np.median(np.partition(squares, (rank, 2 * rank), axis=1)[:, [rank, 2 * rank]], axis=0)
    if not far > 0:
        return None
    # Points that fill few dimensions come close by chance: among n, at a ratio of about n^(-1 / dimensions).
    by_chance = (near / far) ** np.log2(1000 * rank * len(values))
    spread = values.std(axis=1)
    varied = spread > np.median(spread) / 3  # Flat profiles, as of genomes without changes, are all alike.
    pairs = (squares < near * np.clip(by_chance, 1e-4, _COPY_RATIO**2)) & varied & varied[:, None]
    # Copies stand apart from everyone else. Samples in a crowded region are only similar.
    alike = np.flatnonzero(pairs.sum(axis=1) > 1)
    nearest_other = np.where(pairs[alike], np.inf, squares[alike]).min(axis=1, keepdims=True)
    pairs[alike] &= squares[alike] < _COPY_RATIO**2 * nearest_other
    np.fill_diagonal(pairs, False)
    return pairs & pairs.T
