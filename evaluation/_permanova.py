"""PERMANOVA (Anderson 2001): the share of the squared distances that one variable explains."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.evaluation._labels import strata_of
from stratabench.numerics.compiled import kernel
from stratabench.numerics.random import stream


class Permanova(NamedTuple):
    """The test of one variable. Where there is nothing to test, the statistics are NaN."""

    patients: int
    df: int
    r2: float
    pseudo_f: float
    p: float


def permanova(
    distances: pd.DataFrame,
    variable: pd.Series,
    *,
    studies: pd.Series | None = None,
    permutations: int = 999,
    seed: int = 0,
) -> Permanova:
    """Test how much of the squared distances between patients one variable explains (PERMANOVA).

    Patients must be independent: pass one sample of each. Groups that differ only in their spread can also
    give a small p.

    Parameters
    ----------
    distances : pandas.DataFrame
        A square matrix, with the same patient IDs on both axes.
    variable : pandas.Series
        Indexed by patient ID. A number is a linear trend, and anything else a grouping. Patients without a
        value are left out.
    studies : pandas.Series, optional
        Each patient's study. Values are then permuted within studies, as with vegan's `strata`, and a
        variable that is constant within each has no p. `r2` and `pseudo_f` stay those of all patients.
    permutations : int, default 999
        The smallest possible p is 1 / (permutations + 1).
    seed : int, default 0
        Seeds the permutations.

    Returns
    -------
    named tuple
        `patients`, `df`, the explained share `r2`, `pseudo_f` and its permutation `p`. The last three are NaN
        if nothing can be tested.

    References
    ----------
    Anderson 2001, Austral Ecology 26:32.
    """
    variable = variable.reindex(distances.index).dropna().sort_index()
    rows = distances.index.get_indexer(variable.index)
    squares = distances.to_numpy(dtype=float)[np.ix_(rows, rows)]
    squares *= squares
    n, trend = len(rows), pd.api.types.is_numeric_dtype(variable)
    df = min(variable.nunique() - 1, 1 if trend else n)
    if not 0 < df < n - 1 or not squares.any():
        return Permanova(n, max(df, 0), np.nan, np.nan, np.nan)

    total = squares.sum() / (2 * n)
    orders = np.tile(np.arange(n, dtype=np.int32), (permutations + 1, 1))
    rng, strata = stream(seed, "permanova"), strata_of(variable.index, studies)
    for stratum in range(strata.max() + 1):
        orders[1:, strata == stratum] = rng.permuted(orders[1:, strata == stratum], axis=1)
    if trend:
        centred = variable.to_numpy(dtype=float) - variable.mean()
        permuted = centred[orders] / np.linalg.norm(centred)
        explained = -np.einsum("pi,pi->p", permuted @ squares, permuted) / 2
    else:
        groups = pd.factorize(variable)[0].astype(np.int32)
        groupings, within = np.ascontiguousarray(groups[orders.T]), np.zeros((n, len(orders)))
        for patient, row in enumerate(squares):
            _add_earlier_in_group(row[:patient], groupings, within[patient])
        explained = total - (within / np.bincount(groups)[groupings]).sum(axis=0)
    with np.errstate(divide="ignore"):
        pseudo_f = (explained[0] / df) / (max(total - explained[0], np.float64(0)) / (n - 1 - df))
    varies = variable.groupby(strata).nunique().max() > 1
    p = np.mean(explained >= explained[0] - 1e-10 * total) if varies else np.nan
    return Permanova(n, df, float(explained[0] / total), float(pseudo_f), float(p))


@kernel
def _add_earlier_in_group(squares: np.ndarray, groupings: np.ndarray, totals: np.ndarray) -> None:
    """`squares` lead from one patient to all earlier ones. `groupings` has a column for each total."""
    own = groupings[len(squares)]
    for earlier in range(len(squares)):
        square, other = squares[earlier], groupings[earlier]
        for permutation in range(len(totals)):
            totals[permutation] += square if own[permutation] == other[permutation] else 0.0
