"""Tests of many contingency tables at once, which keep their level where counts are small."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from stratabench.evaluation._p_values import FEWEST_EXPECTED
from stratabench.evaluation._within_strata import multinomial_spread, quadratic_forms
from stratabench.numerics.compiled import careful_kernel


class Independence(NamedTuple):
    chi2: np.ndarray
    df: np.ndarray
    p: np.ndarray
    sparse: np.ndarray


def independence(counts: np.ndarray) -> Independence:
    """Pearson's test of each table in `counts` (table, row, column). Empty rows and columns do not count.

    Where a cell expects fewer than 5, Pearson's tail is far too thin. A 2 x 2 table then gets the exact test,
    and a larger one the larger of Pearson's and the G test's p-values, which err in opposite ranges.
    """
    rows, columns, total = counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2))
    expected = rows[:, :, None] * (columns / np.maximum(total, 1)[:, None])[:, None, :]
    divisor = np.where(expected > 0, expected, np.inf)
    chi2 = ((counts - expected) ** 2 / divisor).sum(axis=(1, 2))
    df = np.maximum((rows > 0).sum(axis=1) - 1, 0) * np.maximum((columns > 0).sum(axis=1) - 1, 0)
    p = chi2_tail(chi2, df)
    sparse = (divisor.min(axis=(1, 2), initial=np.inf) < FEWEST_EXPECTED) & (df > 0)
    if not sparse.any():
        return Independence(chi2, df, p, sparse)
    if counts.shape[1:] == (2, 2):
        p[sparse] = exact_p(counts[sparse, 0, 0], rows[sparse, 0], columns[sparse, 0], total[sparse])
    else:
        g = 2 * special.xlogy(counts[sparse], counts[sparse] / divisor[sparse]).sum(axis=(1, 2))
        p[sparse] = chi2_tail(np.minimum(chi2[sparse], np.maximum(g, 0)), df[sparse])
    return Independence(chi2, df, p, sparse)


def independence_within(counts: np.ndarray) -> Independence:
    """The same for `counts` (table, stratum, row, column), by the test of Cochran, Mantel and Haenszel.

    A table is sparse where a cell's expected total is within 5 of the least or the most that the strata's
    margins allow (Mantel & Fleiss 1980, Am J Epidemiol 112:129). One stratum gets Pearson's test.
    """
    tables, strata, height, width = counts.shape
    if strata == 1:
        return independence(counts[:, 0])
    rows, columns = counts.sum(axis=3), counts.sum(axis=2)
    is_telling = (np.count_nonzero(rows, axis=2) > 1) & (np.count_nonzero(columns, axis=2) > 1)
    rows, columns = rows * is_telling[..., None], columns * is_telling[..., None]
    total = np.maximum(rows.sum(axis=2, keepdims=True), 2)
    observed = np.einsum("ts,tsrc->trc", is_telling, counts)
    expected = (rows / total).mT @ columns
    # The last row and column follow from the others.
    spreads = (multinomial_spread(own)[..., :-1, :-1] for own in (rows, columns))
    free = (height - 1) * (width - 1)
    covariance = np.einsum("ts,tsab,tscd->tacbd", 1 / (total[..., 0] - 1), *spreads).reshape(
        tables, free, free
    )
    chi2, df = quadratic_forms((observed - expected)[:, :-1, :-1].reshape(tables, free), covariance)
    p = chi2_tail(chi2, df)
    least = np.maximum(rows[..., None] + (columns - total)[..., None, :], 0).sum(axis=1)
    most = np.minimum(rows[..., None], columns[..., None, :]).sum(axis=1)
    room = np.where(expected > 0, np.minimum(expected - least, most - expected), np.inf)
    sparse = (room.min(axis=(1, 2), initial=np.inf) < FEWEST_EXPECTED) & (df > 0)
    if not sparse.any():
        return Independence(chi2, df, p, sparse)
    if (height, width) == (2, 2):
        margins = (own[sparse, :, 0].astype(np.int64) for own in (rows, columns, total))
        log_factorials = special.gammaln(np.arange(int(total.max()) + 1) + 1.0)
        p[sparse] = _exact_p_within(observed[sparse, 0, 0].astype(np.int64), *margins, log_factorials)
    else:
        ratios = observed[sparse] / np.where(expected[sparse] > 0, expected[sparse], np.inf)
        g = 2 * special.xlogy(observed[sparse], ratios).sum(axis=(1, 2))
        p[sparse] = chi2_tail(np.minimum(chi2[sparse], np.maximum(g, 0)), df[sparse])
    return Independence(chi2, df, p, sparse)


@careful_kernel
def _exact_p_within(
    both: np.ndarray, first: np.ndarray, second: np.ndarray, total: np.ndarray, log_factorials: np.ndarray
) -> np.ndarray:
    """Twice the smaller tail of a sum of hypergeometric counts. The margins are by table and stratum."""
    p = np.empty(len(both))
    for table in range(len(both)):
        chances, place = np.ones(1), both[table]
        for stratum in range(first.shape[1]):
            a, b, n = first[table, stratum], second[table, stratum], total[table, stratum]
            least, most = max(a + b - n, 0), min(a, b)
            margins = log_factorials[a] + log_factorials[n - a] + log_factorials[b] + log_factorials[n - b]
            summed = np.zeros(len(chances) + most - least)
            for x in range(least, most + 1):
                cells = log_factorials[x] + log_factorials[a - x] + log_factorials[b - x]
                chance = np.exp(margins - cells - log_factorials[n - a - b + x] - log_factorials[n])
                for earlier in range(len(chances)):
                    summed[earlier + x - least] += chance * chances[earlier]
            chances, place = summed, place - least
        p[table] = min(2 * min(chances[: place + 1].sum(), chances[place:].sum()), 1.0)
    return p


def exact_p(both: np.ndarray, first: np.ndarray, second: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Twice the smaller hypergeometric tail: `both` of `total` patients lie in two groups of these sizes."""
    cases, which = np.unique(np.column_stack([both, total, first, second]), axis=0, return_inverse=True)
    count, *margins = cases.T
    tail = np.minimum(stats.hypergeom.cdf(count, *margins), stats.hypergeom.sf(count - 1, *margins))
    return np.minimum(2 * tail, 1)[which.ravel()]


def chi2_tail(statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to test."""
    if np.max(df, initial=0) == 1:  # Twenty times as fast, for the tests of each group against the rest.
        return special.erfc(np.sqrt(np.where(df > 0, statistic, np.nan) / 2))
    return special.chdtrc(np.where(df > 0, df, np.nan), statistic)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment over the tests that were made."""
    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    if tested.any():
        q[tested] = stats.false_discovery_control(p[tested])
    return q
