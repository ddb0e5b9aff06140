"""Whether groups differ in a variable among patients of one stratum, such as one study."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.evaluation._p_values import FEWEST_EXPECTED, asymptotic_p

_HITS, _BATCH, _MOST_PERMUTATIONS = 40, 250, 4000


class Association(NamedTuple):
    """`p` is the chi-square tail or, where counts are small, the larger of that and the permutations'."""

    chi2: float
    df: int
    p: float
    p_is_bound: bool = False


def association_within(
    groups: np.ndarray, values: np.ndarray, strata: np.ndarray, rng: np.random.Generator, *, ranked: bool
) -> Association:
    """The generalised Cochran-Mantel-Haenszel test (Landis et al. 1978, Int Stat Rev 46:237).

    `values` are categories or, if `ranked`, numbers, which get van Elteren's scores. In one stratum it is
    then the Kruskal-Wallis test.
    """
    order = np.lexsort((groups, values, strata))
    groups, values, strata = (
        np.unique(own[order], return_inverse=True)[1] for own in (groups, values, strata)
    )
    members, sizes = np.eye(groups.max() + 1)[groups], np.bincount(strata)
    if ranked:
        scores = (pd.Series(values).groupby(strata).rank().to_numpy() / (sizes[strata] + 1))[:, None]
    else:
        scores = np.eye(values.max() + 1)[values]
    shares, means = (pd.DataFrame(own).groupby(strata).mean().to_numpy() for own in (members, scores))
    scores = scores - means[strata]
    covariance = np.zeros((members.shape[1] * scores.shape[1],) * 2)
    for stratum in np.flatnonzero(sizes > 1):
        own, n = scores[strata == stratum], sizes[stratum]
        covariance += np.kron(multinomial_spread(n * shares[stratum]), own.T @ own) / (n - 1)
    whitening, rank = _whitening(covariance)
    df = int(rank)

    def statistics(labelings: np.ndarray) -> np.ndarray:
        totals = np.hstack([(labelings == group) @ scores for group in range(members.shape[1])])
        return np.sum((totals @ whitening) ** 2, axis=1)

    chi2 = float(statistics(groups[None])[0])
    p = asymptotic_p(chi2, df)
    if ranked:  # A number that is mostly one value is as sparse as a rare category.
        commonest = pd.Series(values).groupby(strata).value_counts().groupby(level=0).max().to_numpy()
        means = np.maximum(commonest / sizes, 0.5)[:, None]
    # Only what varies within a stratum counts: a group that is nearly all of one rests on the few others.
    expected = (np.minimum(shares, 1 - shares).T * sizes) @ np.minimum(means, 1 - means)
    if not df or expected[expected > 0].min() >= FEWEST_EXPECTED:
        return Association(chi2, df, p)
    hits = drawn = 0
    while hits < _HITS and drawn < _MOST_PERMUTATIONS:
        permuted = groups[np.argsort(strata + rng.random((_BATCH, len(groups))), axis=1)]
        hits, drawn = hits + int(np.sum(statistics(permuted) >= chi2 * (1 - 1e-9))), drawn + _BATCH
    counted = (hits + 1) / (drawn + 1)
    return Association(chi2, df, max(p, counted), not hits and counted > p)


def van_elteren(sizes: np.ndarray, ranks: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same chi-square and its degrees of freedom for many numbers at once.

    `sizes` and the sums of centred `ranks` are by feature, stratum and group, and the sums of their
    `squares` by feature and stratum.
    """
    n = sizes.sum(axis=2)
    totals = np.einsum("fs,fsg->fg", 1 / (n + 1), ranks)
    variances = squares / (n + 1) ** 2 / np.maximum(n - 1, 1)
    covariance = -np.einsum("fs,fsg->fgs", variances / np.maximum(n, 1), sizes) @ sizes
    np.einsum("fgg->fg", covariance)[:] += np.einsum("fs,fsg->fg", variances, sizes)
    return quadratic_forms(totals[:, :-1], covariance[:, :-1, :-1])  # The last group follows from the others.


def cliffs_delta(inside: np.ndarray, known: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The mean over the strata (axis 1), with van Elteren's weights; NaN where no two patients compare.

    Of the `known` patients some are `inside` a group, and `ranks` is the sum of their centred ranks.
    """
    if ranks.shape[1] == 1:
        pairs, excess = (inside * (known - inside))[:, 0], ranks[:, 0]
    else:
        pairs, excess = (np.sum(own / (known + 1), axis=1) for own in (inside * (known - inside), ranks))
    return 2 * excess / np.where(pairs > 0, pairs, np.nan)


def multinomial_spread(counts: np.ndarray) -> np.ndarray:
    """The sums of squares and products of the indicators of categories with these counts (the last axis)."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return counts[..., None] * (np.eye(counts.shape[-1]) - shares[..., None, :])


def quadratic_forms(totals: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's chi-square under its covariance, and the rank of that."""
    whitening, df = _whitening(covariances)
    return np.sum((totals[:, None] @ whitening) ** 2, axis=(1, 2)), df


def _whitening(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    strengths, directions = np.linalg.eigh(covariances)
    free = strengths > 1e-9 * strengths.max(axis=-1, keepdims=True, initial=1)
    return directions / np.sqrt(np.where(free, strengths, np.inf))[..., None, :], free.sum(axis=-1)
