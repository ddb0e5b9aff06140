"""Categorical feature selection: mutual information against permutations."""

from typing import Annotated, Literal

import numba
import numpy as np
import pandas as pd
from pydantic import Field
from scipy import special

from stratabench.cohort import as_table
from stratabench.errors import Declined
from stratabench.methods._categories import MISSING, category_codes, informative
from stratabench.numerics.random import stream
from stratabench.settings import NonNegative, Seed, checked

PermutationCount = Annotated[int, Field(ge=5, le=1000)]
Cutoff = Literal["auto"] | NonNegative

MOST_FEATURES = 5000
# The largest of many chance links follows Gumbel's law, whose 99th percentile lies this many deviations up.
_GUMBEL_DEVIATIONS = 3.137


@checked
def select_categorical_features(
    table: pd.DataFrame, *, cutoff: Cutoff = "auto", shuffles: PermutationCount = 10, seed: Seed | None = 0
) -> pd.DataFrame:
    """Find the features that share information with another one. Numeric columns are binned first.

    Time grows as patients x features squared x permutations, and memory only as the table x permutations.

    Parameters
    ----------
    table
        Patients in rows. Each pair of features is compared on the patients who have both.
    cutoff
        A number keeps features whose `information` exceeds it; the release's is 0.15. `auto` keeps those
        whose strongest link stands clear of the strongest that permuted tables show between any two features.

    Returns
    -------
    DataFrame
        By feature: `selected`, `reason`, the `score` and the `threshold` that it had to pass, its best
        `partner`, and `information`, the paper's maximum of minimum differences in nats.
    """
    table = as_table(table)
    return categorical_selection(table.columns, category_codes(table), cutoff, shuffles, seed)


def categorical_selection(
    features: pd.Index, codes: np.ndarray, cutoff: Cutoff, shuffles: int, seed: int | None
) -> pd.DataFrame:
    """The same from a table's `category_codes`."""
    usable = informative(codes)
    if usable.sum() > MOST_FEATURES:
        raise Declined(
            f"Selection compares all pairs of categorical features, and takes at most {MOST_FEATURES:,}; "
            f"there are {usable.sum():,}. Keep fewer, or set select_features=false."
        )
    found = pd.DataFrame(
        {"selected": usable, "reason": "the only usable feature", "score": np.nan, "threshold": np.nan},
        index=features.rename("feature"),
    ).assign(partner=None, information=np.nan)
    found.loc[~usable, "reason"] = "constant, or different for every patient"
    if usable.sum() < 2:
        return found

    information, links, partners, by_chance = _compare(
        codes[:, usable], shuffles, stream(seed, "information")
    )
    if cutoff == "auto":
        score, threshold = links, by_chance.mean() + _GUMBEL_DEVIATIONS * by_chance.std(ddof=1)
    else:
        score, threshold = information, cutoff
    kept = score > threshold
    found.loc[usable, "selected"] = kept
    found.loc[usable, "reason"] = np.where(
        kept, "shares information with its partner", "shares too little information with any feature"
    )
    found.loc[usable, "score"] = score
    found.loc[usable, "threshold"] = threshold
    found.loc[usable, "partner"] = features[usable][partners]
    found.loc[usable, "information"] = information
    return found


def _compare(codes: np.ndarray, permutations: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    levels = codes.max(axis=0).astype(np.int64) + 1
    columns = np.where(codes == MISSING, levels, codes).T.astype(np.uint32)
    versions = np.stack([columns] + [rng.permuted(columns, axis=1) for _ in range(permutations)], axis=1)
    counts = np.arange(len(codes) + 1)
    information, links = np.full((2, len(levels)), -np.inf)
    found = information, links, np.zeros(len(levels), np.int64), np.zeros(permutations)
    scratch = np.zeros((levels.max() + 1) ** 2, np.int64), np.zeros(permutations + 1)
    _strongest_links(np.ascontiguousarray(versions), levels, special.xlogy(counts, counts), *found, *scratch)
    return found


@numba.njit(cache=True, nogil=True)
def _strongest_links(
    versions: np.ndarray,
    levels: np.ndarray,
    x_log_x: np.ndarray,
    information: np.ndarray,
    links: np.ndarray,
    partners: np.ndarray,
    by_chance: np.ndarray,
    cells: np.ndarray,
    g: np.ndarray,
) -> None:
    """Compare all pairs of `versions` (feature, permutation, patient), where permutation 0 is the real table.

    A link is a pair's G statistic less its mean in the other permutations, in standard deviations, so that
    pairs with different numbers of levels and of patients can be compared.
    """
    n_features, n_versions, _ = versions.shape
    permutations = n_versions - 1
    for first in range(n_features):
        for second in range(first):
            real = most = total = 0.0
            for t in range(n_versions):
                g[t], shared = _g_statistic(
                    versions[first, t], versions[second, t], levels[first], levels[second], cells, x_log_x
                )
                nats = g[t] / (2 * max(shared, 1))
                if t == 0:
                    real = nats
                else:
                    most, total = max(most, nats), total + g[t]
            deviation = np.sqrt(2.0 * (levels[first] - 1) * (levels[second] - 1))
            link = (g[0] - total / permutations) / deviation
            for t in range(permutations):
                chance = (g[t + 1] - (total - g[t + 1]) / (permutations - 1)) / deviation
                by_chance[t] = max(by_chance[t], chance)
            for own, other in ((first, second), (second, first)):
                information[own] = max(information[own], real - most)
                if link > links[own]:
                    links[own], partners[own] = link, other


@numba.njit(cache=True, nogil=True)
def _g_statistic(
    first: np.ndarray, second: np.ndarray, rows: int, columns: int, cells: np.ndarray, x_log_x: np.ndarray
) -> tuple[float, int]:
    """2 N times the mutual information, and N. The last row and column of the table take missing cells."""
    width = columns + 1
    for cell in range((rows + 1) * width):
        cells[cell] = 0
    for patient in range(len(first)):
        cells[np.uint64(first[patient] * width + second[patient])] += 1
    total, shared = 0.0, 0
    for row in range(rows):
        margin = 0
        for column in range(columns):
            margin += cells[row * width + column]
            total += x_log_x[cells[row * width + column]]
        total -= x_log_x[margin]
        shared += margin
    for column in range(columns):
        margin = 0
        for row in range(rows):
            margin += cells[row * width + column]
        total -= x_log_x[margin]
    return 2 * (total + x_log_x[shared]), shared
