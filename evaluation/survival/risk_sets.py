"""Counts at each time of event, and the log-rank test for patients who enter after time 0."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stratabench.evaluation._p_values import FEWEST_EXPECTED, asymptotic_p

_HITS = 40
_MOST_PERMUTATIONS = 4000


class Contrast(NamedTuple):
    """Each group's observed and expected events, and the covariance of their differences."""

    observed: np.ndarray
    expected: np.ndarray
    covariance: np.ndarray

    def _axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The variances of the independent contrasts, and those as columns."""
        variances, directions = np.linalg.eigh(self.covariance)
        free = variances > 1e-9 * max(variances.max(), 1)
        return variances[free], directions[:, free]

    def chi_square(self) -> tuple[float, int]:
        """The statistic and its degrees of freedom."""
        variances, directions = self._axes()
        along = (self.observed - self.expected) @ directions
        return float((along**2 / variances).sum()), len(variances)

    def fewest_events(self) -> float:
        """The expected events behind the weakest contrast.

        A group may expect many, and yet have nearly all of them in a stratum of its own, where they are
        compared with nothing. The variance shows that: among groups of one size it is each one's events.
        """
        return float(self._axes()[0].min(initial=self.expected.min()))


def tally(groups: np.ndarray, rows: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The patients of each group (column) in each of `count` rows."""
    k = int(groups.max()) + 1
    return np.bincount(rows * k + groups, weights, count * k).reshape(count, k).astype(float)


def reaching(groups: np.ndarray, time: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """How many of each group (column) have a time of at least each moment (row)."""
    last = tally(groups, np.searchsorted(moments, time, side="right"), len(moments) + 1)
    return np.cumsum(last[:0:-1], axis=0)[::-1]


def ending(groups: np.ndarray, time: np.ndarray, ended: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """How many of each group (column) ended at each moment (row). Every such time must be a moment."""
    return tally(groups, np.searchsorted(moments, time), len(moments) + 1, ended)[:-1]


def truncated_contrast(
    groups: np.ndarray, time: np.ndarray, event: np.ndarray, entry: np.ndarray | None
) -> Contrast:
    """The log-rank sums, with each patient at risk after `entry` and up to `time`."""
    moments = np.unique(time[event])
    at_risk = reaching(groups, time, moments) - (0 if entry is None else reaching(groups, entry, moments))
    deaths = ending(groups, time, event, moments)
    everyone, died = at_risk.sum(axis=1), deaths.sum(axis=1)
    shares = at_risk / everyone[:, None]
    spread = died * (everyone - died) / np.maximum(everyone - 1, 1)
    return Contrast(
        deaths.sum(axis=0), died @ shares, np.diag(spread @ shares) - (shares.T * spread) @ shares
    )


def permuted_within(groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    permuted = np.empty_like(groups)
    permuted[np.argsort(strata, kind="stable")] = groups[np.lexsort((rng.random(len(groups)), strata))]
    return permuted


def tested(
    contrast_of: Callable[[np.ndarray], Contrast],
    groups: np.ndarray,
    rng: np.random.Generator,
    strata: np.ndarray,
) -> tuple[float, int, float]:
    """The chi-square, its degrees of freedom and p.

    The chi-square tail is too thin where a contrast rests on under five events. The p is then the larger of
    that tail and the share of labels, permuted within `strata`, that reach the statistic (Besag & Clifford
    1991).
    """
    contrast = contrast_of(groups)
    chi2, df = contrast.chi_square()
    p = asymptotic_p(chi2, df)
    if not df or contrast.fewest_events() >= FEWEST_EXPECTED:
        return chi2, df, p
    hits = 0
    for drawn in range(1, _MOST_PERMUTATIONS + 1):
        hits += contrast_of(permuted_within(groups, strata, rng)).chi_square()[0] >= chi2 * (1 - 1e-9)
        if hits == _HITS:
            return chi2, df, max(p, hits / drawn)
    return chi2, df, max(p, (hits + 1) / (_MOST_PERMUTATIONS + 1))
