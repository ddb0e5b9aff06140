"""Numeric feature selection: more strong negative Spearman correlations than chance gives."""

import numba
import numpy as np
import pandas as pd
from scipy import special

from stratabench.cohort import as_table, categorical_columns
from stratabench.errors import InputError, some_of
from stratabench.numerics.features import filled
from stratabench.numerics.random import stream
from stratabench.numerics.ranks import unit_ranks
from stratabench.settings import Positive, Seed, checked

FEW_FEATURES = 20
_BLOCK = 512  # A block of correlations stays in the cache while it is counted.
_RANKED_AT_ONCE = 128
_PERMUTED_FEATURES = 1000
# A correlation of exactly 0, common between features with ties, must not turn negative by rounding.
_ROUNDING = 1e-6


@checked
def select_numeric_features(
    table: pd.DataFrame, *, deviations: Positive = 3, seed: Seed | None = 0
) -> pd.DataFrame:
    """Find the features that run against many others, as markers of different groups must.

    Time grows as patients x features squared. Correlations are counted block by block and never stored.

    Parameters
    ----------
    table
        Patients in rows. Missing cells take the feature's median.
    deviations
        A correlation is strong when it lies this many deviations of permuted data below 0.

    Returns
    -------
    DataFrame
        By feature: `selected`, `reason`, the `score` (its strong negative correlations), the `threshold` that
        this had to pass, and `chance`, the probability that an unrelated feature would pass.
    """
    table = as_table(table)
    if (categorical := categorical_columns(table)).any():
        raise InputError(
            f"The columns {some_of(table.columns[categorical])} hold no numbers. "
            "Use select_categorical_features, which takes both kinds."
        )
    return numeric_selection(table, varying_features(table), deviations, seed)


def numeric_selection(
    table: pd.DataFrame, varying: np.ndarray, deviations: float, seed: int | None
) -> pd.DataFrame:
    """The same for a table that has been checked, with its `varying_features`."""
    found = pd.DataFrame(
        {"selected": varying, "reason": np.where(varying, "too few features to select among", "constant")},
        index=table.columns.rename("feature"),
    ).assign(score=np.nan, threshold=np.nan, chance=np.nan)
    if varying.sum() <= FEW_FEATURES:
        return found

    ranks = _feature_ranks(table, np.flatnonzero(varying))
    cutoff = min(0.98, deviations * _null_deviation(ranks, stream(seed, "anticorrelation")))
    negative, strong = _count_negative(ranks, cutoff)
    rate = special.ndtr(-deviations)
    threshold = np.clip(np.log(len(table)) / np.log(3.5), 2, 10) * rate * negative
    kept = strong > threshold
    found.loc[varying, "selected"] = kept
    found.loc[varying, "reason"] = np.where(
        kept, "runs against more features than expected", "too few strong negative correlations"
    )
    found.loc[varying, "score"] = strong
    found.loc[varying, "threshold"] = threshold
    found.loc[varying, "chance"] = special.bdtrc(np.floor(threshold), len(ranks) - 1, rate)
    return found


def varying_features(table: pd.DataFrame) -> np.ndarray:
    values = table.to_numpy(dtype=float)
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def _feature_ranks(table: pd.DataFrame, features: np.ndarray) -> np.ndarray:
    ranks = np.empty((len(features), len(table)), dtype=np.float32)
    values = table.to_numpy(dtype=float).T
    for start in range(0, len(features), _RANKED_AT_ONCE):
        rows = values[features[start : start + _RANKED_AT_ONCE]]
        if np.isnan(rows).any():
            rows = filled(pd.DataFrame(rows.T)).T
        ranks[start : start + _RANKED_AT_ONCE] = unit_ranks(rows)
    return ranks


def _null_deviation(ranks: np.ndarray, rng: np.random.Generator) -> float:
    """The root mean square of the negative correlations between permuted features."""
    permuted = rng.permuted(ranks[rng.choice(len(ranks), _PERMUTED_FEATURES)], axis=1)
    correlations = permuted @ permuted.T
    return float(np.sqrt(np.mean(correlations[correlations < -_ROUNDING] ** 2)))


def _count_negative(ranks: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray]:
    negative, strong = np.zeros((2, len(ranks)), dtype=np.int32)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(ranks), _BLOCK)]
    space = np.empty(_BLOCK**2, np.float32)
    for index, rows in enumerate(blocks):
        for columns in blocks[index:]:
            first, second = ranks[rows], ranks[columns]
            correlations = space[: len(first) * len(second)].reshape(len(first), -1)
            np.matmul(first, second.T, out=correlations)
            for counts, limit in ((negative, _ROUNDING), (strong, cutoff)):
                # A block on the diagonal holds each pair twice, so its columns are not counted.
                mirrored = counts[columns] if columns is not rows else counts[columns].copy()
                _count_below(correlations, np.float32(-limit), counts[rows], mirrored)
    return negative, strong


@numba.njit(cache=True, nogil=True)
def _count_below(block: np.ndarray, limit: np.float32, by_row: np.ndarray, by_column: np.ndarray) -> None:
    for i in range(len(block)):
        row, total = block[i], np.int32(0)
        for j in range(len(row)):
            below = np.int32(row[j] < limit)
            total += below
            by_column[j] += below
        by_row[i] += total
