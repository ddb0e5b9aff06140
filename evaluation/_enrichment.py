"""Which clinical variables differ between clusters, by permutation."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from stratabench.evaluation._cell_sums import Cells, PermutedCells
from stratabench.evaluation._labels import as_names, group_codes, matched, strata_of
from stratabench.evaluation._p_values import asymptotic_p
from stratabench.evaluation._within_strata import association_within
from stratabench.evaluation.survival.statistic import rounding
from stratabench.evaluation.survival.tail import tail
from stratabench.numerics.random import stream

LEVEL = 0.05
_AMPLE = 500  # With this many patients behind every cell, the chi-square tail is that of permutations.
_FEWEST_PERMUTATIONS = 2000
_MOST_COUNTED_TESTS = 50  # With more, counting down to the threshold would cost their number squared.
_SPLITTING_EFFORT = 4e5
_COLUMNS = (
    *("variable", "test", "n", "statistic", "p", "p_is_bound", "p_bonferroni", "p_asymptotic"),
    *("effect", "effect_size", "enriched", "untested"),
)
_NOT_ASSESSED = re.compile(r"\s*(y?[cp]?[TNMG]|stage )X\s*", re.IGNORECASE)
_ID_NAME = re.compile(
    r"((^|[\W_])(id|mrn|barcode)|(?-i:[a-z]I[Dd])"
    r"|(patient|participant|subject|subj|sample|case|record|study)[\W_]?(id|no|nr|num|number))\W*$",
    re.IGNORECASE,
)


def enrichment(
    labels: pd.Series,
    metadata: pd.DataFrame,
    *,
    used: Collection[str] = (),
    variables: Collection[str] | None = None,
    studies: pd.Series | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test each variable against the clusters: Kruskal-Wallis for numbers, Pearson's chi-square otherwise.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Noise (-1) is one further group.
    metadata : pandas.DataFrame
        The clinical variables, indexed by patient ID.
    used : collection of str, optional
        Variables that the method saw. They are listed, but not tested, since the test would be circular.
    variables : collection of str, optional
        Test only these, as far as the metadata have them. Fewer tests need a smaller correction.
    studies : pandas.Series, optional
        Each patient's study. Only patients of one study are then compared, by van Elteren's test or that of
        Cochran, Mantel and Haenszel, and a variable need not be known in every study.
    seed : int, default 0
        Seeds the permutations.

    Returns
    -------
    pandas.DataFrame
        One row per variable. `p` is that of permutations, and `p_is_bound` says that it is an upper bound.
        `enriched` holds where `p_bonferroni` is at most 0.05; `untested` says why a variable has no test.

    References
    ----------
    Rappoport & Shamir 2018, Nucleic Acids Research 46:10546.

    Examples
    --------
    >>> from stratabench.simulators import multiomics
    >>> cohort = multiomics(n=120, features=10, clinical_effect=3)
    >>> table = enrichment(cohort.labels["truth"], cohort.metadata)
    >>> sorted(table.loc[table["enriched"], "variable"])
    ['age', 'stage']
    """
    labels, metadata = matched(labels, metadata)
    groups, used = group_codes(labels), as_names(used)
    strata = strata_of(labels.index, studies)
    chosen = set(metadata.columns if variables is None else as_names(variables))
    wanted = {name: metadata[name] for name in metadata if name in chosen}
    values = {name: _values(column) for name, column in wanted.items()}
    reasons = {
        name: "the method saw it" if name in used else _why_untested(column, values[name], groups, strata)
        for name, column in wanted.items()
    }
    tested = sum(not reason for reason in reasons.values())
    rows = []
    for name, column in wanted.items():
        known = ~np.isnan(values[name])
        row = {"variable": name, "test": "", "n": known.sum(), "effect": "", "untested": reasons[name]}
        row |= {"p_is_bound": False, "enriched": False}
        if not reasons[name]:
            rng = stream(seed, f"enrichment of {name}")
            own = group_codes(groups[known]), values[name][known], _is_numeric(column), tested, rng
            row |= _test(*own) if studies is None else _test_within(strata[known], *own)
        rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS)


def assessed(column: pd.Series) -> pd.Series:
    """The column, with the staging codes for "cannot be assessed" (TX, NX, MX, GX) as missing."""
    if _is_numeric(column):
        return column
    codes = [level for level in column.unique() if _NOT_ASSESSED.fullmatch(str(level))]
    return column.mask(column.isin(codes)) if codes else column


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column.dtype)


def _values(column: pd.Series) -> np.ndarray:
    """Numbers as they are, and categories as codes; NaN where missing."""
    if _is_numeric(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes = pd.factorize(assessed(column))[0]
    return np.where(codes < 0, np.nan, codes)


def _why_untested(column: pd.Series, values: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> str:
    known = ~np.isnan(values)
    distinct = len(np.unique(values[known]))
    if not known.any() or 2 * known.sum() < np.isin(strata, strata[known]).sum():
        return "over half missing"
    if distinct < 2:
        return "constant"
    if pd.Series(values).groupby(strata).nunique().max() < 2:
        return "constant within each study"
    if _is_numeric(column):
        if distinct == known.sum() and _ID_NAME.search(str(column.name)):
            return "identifier"
    elif distinct == known.sum() or distinct > max(20, known.sum() / 2):
        return "identifier"
    return "" if np.ptp(groups[known]) else "known in one cluster only"


def _test(
    groups: np.ndarray, values: np.ndarray, numeric: bool, tested: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Both statistics are sums of squared cell totals, each divided by its margins."""
    n, sizes = len(groups), np.bincount(groups)
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    if numeric:
        weights = (np.cumsum(counts) - (counts + n) / 2)[levels]  # Centred midranks.
        levels, scales = np.zeros(n, int), np.outer((n - 1) / (weights @ weights), 1 / sizes)
        offset, df, largest = 0, len(sizes) - 1, n - 1
        spread = np.mean(weights**2) ** 2 / np.mean(weights**4)  # Near the share that is off a common value.
    else:
        weights, scales = np.ones(n), n / np.outer(counts, sizes)
        offset, df, largest = n, (len(sizes) - 1) * (len(counts) - 1), n * (min(scales.shape) - 1)
        spread = counts.min() / n
    cells = Cells((levels * len(sizes)).astype(np.uint32), weights, scales.ravel(), float(offset))
    statistic = max(float(cells.statistic(cells.totals(groups))), 0.0)
    if sizes.min() * spread >= _AMPLE:
        p, is_bound = asymptotic_p(statistic, df), False
    else:
        p, is_bound = _permutation_p(PermutedCells(groups, cells), statistic, tested, rng)
    name = "Kruskal-Wallis" if numeric else "chi-square"
    return _row(name, statistic, df, p, is_bound, numeric, tested, statistic / largest)


def _test_within(
    strata: np.ndarray,
    groups: np.ndarray,
    values: np.ndarray,
    numeric: bool,
    tested: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    chi2, df, p, is_bound = association_within(groups, values, strata, rng, ranked=numeric)
    free = len(groups) - len(np.unique(strata))
    share = min(chi2 / free / (1 if numeric else min(groups.max(), len(np.unique(values)) - 1)), 1.0)
    name = "van Elteren" if numeric else "Cochran-Mantel-Haenszel"
    return _row(name, chi2, df, p, is_bound, numeric, tested, share)


def _row(
    test: str, statistic: float, df: int, p: float, is_bound: bool, numeric: bool, tested: int, share: float
) -> dict[str, Any]:
    """`share` is the statistic over the largest that it could be."""
    return {
        "test": test,
        "statistic": statistic,
        "p": p,
        "p_is_bound": is_bound,
        "p_bonferroni": min(p * tested, 1.0),
        "p_asymptotic": asymptotic_p(statistic, df),
        "effect": "epsilon squared" if numeric else "Cramér's V",
        "effect_size": share if numeric else np.sqrt(share),
        "enriched": p * tested <= LEVEL,
    }


def _permutation_p(
    null: PermutedCells, statistic: float, tested: int, rng: np.random.Generator
) -> tuple[float, bool]:
    """The p, and whether it is only an upper bound."""
    hits = permutations = 0
    while not _decided(hits, permutations, LEVEL / tested):
        if tested > _MOST_COUNTED_TESTS and permutations >= _FEWEST_PERMUTATIONS:
            bound = LEVEL / tested / 100
            found = tail(
                null, statistic, rng, deepest=-np.log10(bound), effort=_SPLITTING_EFFORT, most_draws=0
            )
            return max(found.p, bound), found.p < bound
        batch = max(256, permutations // 2)
        hits += int(np.count_nonzero(null.sample(batch, rng) >= statistic - rounding(statistic)))
        permutations += batch
    return (hits + 1) / (permutations + 1), hits == 0


def _decided(hits: int, permutations: int, threshold: float) -> bool:
    """Whether p is worth printing, and lies 3.3 errors from the threshold or is known to 2% of it."""
    expected = permutations * threshold
    clear = abs(hits - expected) > 3.3 * np.sqrt(max(hits, expected))
    return bool((clear and (hits >= 100 or permutations >= _FEWEST_PERMUTATIONS)) or expected >= 2500)
