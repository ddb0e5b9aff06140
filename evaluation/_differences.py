"""Features that differ between groups of patients, for any method's labels."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort import as_table, categorical_columns
from stratabench.errors import InputError
from stratabench.evaluation._contingency import chi2_tail, independence_within, q_values
from stratabench.evaluation._labels import grouped_rows, strata_of
from stratabench.evaluation._within_strata import cliffs_delta, van_elteren
from stratabench.numerics.ranks import rank_rows
from stratabench.prepare.counts import for_rank_tests

ALPHA = 0.05
_CELLS_AT_ONCE = 2**21


class Differences(NamedTuple):
    """What `feature_differences` found. Each table has its own Benjamini-Hochberg `q`.

    Attributes
    ----------
    features : pandas.DataFrame
        One row per feature, the most significant first: `feature`, `test`, `statistic`, `df`, `p`, `effect`
        and `q`. The effect, from 0 to 1, is epsilon squared for numbers and Cramér's V squared for
        categories.
    markers : pandas.DataFrame
        Each group against the rest, where `q` is below alpha, the largest effects first: `group`, `feature`,
        `level`, `mean`, `mean_of_rest`, `effect`, `p`, `q`. The effect, from -1 to 1, is Cliff's delta. For a
        level, which is listed only where it is more common, the means are shares and the effect is their
        difference.
    """

    features: pd.DataFrame
    markers: pd.DataFrame


def feature_differences(
    labels: pd.Series,
    table: pd.DataFrame,
    alpha: float = ALPHA,
    *,
    counts: bool | None = None,
    studies: pd.Series | None = None,
) -> Differences:
    """Test every feature: numbers by Kruskal-Wallis, categories by chi-square, on their observed cells.

    On features that made the clusters the p-values are circular, and only describe them.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Noise (-1) is left out.
    table : pandas.DataFrame
        Numeric and categorical features, with patients in rows.
    alpha : float, default 0.05
        The false discovery rate up to which markers are listed.
    counts : bool, optional
        Whether the table holds counts, which are first brought to one library size. By default its values
        tell.
    studies : pandas.Series, optional
        Each patient's study. Only patients of one study are then compared, by van Elteren's test or that of
        Cochran, Mantel and Haenszel, and the effects are those within studies. Means stay those of all.

    Returns
    -------
    Differences
        A test of each feature, and each cluster's markers.

    References
    ----------
    Kruskal & Wallis 1952, JASA 47:583.

    Benjamini & Hochberg 1995, Journal of the Royal Statistical Society B 57:289.
    """
    table = for_rank_tests(as_table(table), counts)
    rows, groups, names = _compared_rows(labels, table)
    features, markers, strata = [], [], strata_of(table.index[rows], studies)
    for positions, sums in _Features(table).sums(rows, groups, strata, len(names)):
        columns = table.columns[positions].to_numpy()
        features.append(
            pd.DataFrame({"feature": columns, "test": _name(sums, len(names)), **sums.test()._asdict()})
        )
        markers.append(_markers(sums, columns, names))
    by_feature, by_group = _with_q(features), _with_q(markers)
    by_group = by_group[(by_group["q"] < alpha) & (by_group["level"].isna() | (by_group["effect"] > 0))]
    return Differences(
        by_feature.sort_values(["p", "effect"], ascending=[True, False], ignore_index=True),
        by_group.sort_values("effect", key=abs, ascending=False, kind="stable", ignore_index=True),
    )


def post_hoc_tests(
    labels: pd.Series, table: pd.DataFrame, *, counts: bool | None = None, studies: pd.Series | None = None
) -> pd.DataFrame:
    """Compare each pair of groups on each feature: numbers by Mann-Whitney, categories by chi-square.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Noise (-1) is left out.
    table : pandas.DataFrame
        Patients in rows. Pass only the features that differ overall, by `feature_differences`.
    counts : bool, optional
        Whether the table holds counts, which are first brought to one library size. By default its values
        tell.
    studies : pandas.Series, optional
        Each patient's study, as for `feature_differences`.

    Returns
    -------
    pandas.DataFrame
        `feature`, `group_a`, `group_b`, each group's mean or mode, `test`, `statistic`, `df`, `p`, `effect`,
        and Benjamini and Hochberg's `q` over all rows.

    References
    ----------
    Mann & Whitney 1947, Annals of Mathematical Statistics 18:50.
    """
    table = for_rank_tests(as_table(table), counts)
    rows, groups, names = _compared_rows(labels, table)
    features, parts, strata = _Features(table), [], strata_of(table.index[rows], studies)
    for first, second in combinations(range(len(names)), 2):
        pair = (groups == first) | (groups == second)
        for positions, sums in features.sums(
            rows[pair], (groups[pair] == second).astype(int), strata[pair], 2
        ):
            count = len(positions)
            means = sums.means() if isinstance(sums, _RankSums) else np.full((count, 2), np.nan)
            modes = sums.modes() if isinstance(sums, _LevelCounts) else np.full((count, 2), None)
            which = (np.full(count, first), np.full(count, second))
            parts.append(
                (positions, *which, *means.T, *modes.T, np.full(count, _name(sums, 2)), *sums.test())
            )
    heads = ["feature", "group_a", "group_b", "mean_a", "mean_b", "mode_a", "mode_b", "test", *_Test._fields]
    tests = pd.DataFrame(dict(zip(heads, map(np.concatenate, zip(*parts, strict=True)), strict=True)))
    tests = tests.sort_values("feature", kind="stable")
    tests["feature"] = table.columns[tests["feature"]].to_numpy()
    tests["group_a"], tests["group_b"] = names[tests["group_a"]], names[tests["group_b"]]
    return _with_q([tests])


def _compared_rows(labels: pd.Series, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    rows, groups, names = grouped_rows(labels, table.index)
    if len(names) < 2:
        raise InputError(f"A comparison needs two groups, and the table's patients fall in {len(names)}.")
    return rows, groups, names


class _Test(NamedTuple):
    statistic: np.ndarray
    df: np.ndarray
    p: np.ndarray
    effect: np.ndarray


class _RankSums(NamedTuple):
    """Of numeric features, ranked within each stratum. All are by feature and stratum, and four by group."""

    sizes: np.ndarray
    totals: np.ndarray
    ranks: np.ndarray  # Sums of centred ranks.
    at_mode: np.ndarray  # How many take the feature's most frequent value.
    squares: np.ndarray  # Sums of squared centred ranks.
    is_mode_high: np.ndarray

    def test(self) -> _Test:
        """Kruskal and Wallis's test, or in several strata van Elteren's. The effect is epsilon squared."""
        n = self.sizes.sum(axis=2)
        free = np.maximum(n - 1, 0).sum(axis=1)
        if n.shape[1] > 1:
            chi2, df = van_elteren(self.sizes, self.ranks, self.squares)
            chi2[df == 0] = np.nan
            effect = np.minimum(chi2 / np.maximum(free, 1), 1)
        else:
            sizes, squares = self.sizes[:, 0], self.squares[:, 0]
            between = (self.ranks[:, 0] ** 2 / np.maximum(sizes, 1)).sum(axis=1)
            effect = between / np.where(squares > 0, squares, np.nan)
            chi2, df = free * effect, np.where(squares > 0, (sizes > 0).sum(axis=1) - 1, 0)
        p = chi2_tail(chi2, df)
        # A feature that is mostly one value behaves as a table of counts, which may be sparse.
        compares = np.count_nonzero(self.sizes, axis=2) > 1
        tied = np.flatnonzero(np.sum(2 * self.at_mode.sum(axis=2) - n, axis=1, where=compares) >= 0)
        sizes, at_mode = self.sizes[tied], self.at_mode[tied]
        high = np.where(self.is_mode_high[tied, :, None], at_mode, sizes - at_mode)
        counted = independence_within(np.stack([high, sizes - high], axis=3))
        p[tied] = np.where(counted.sparse, np.maximum(p[tied], counted.p), p[tied])
        return _Test(chi2, df, p, effect)

    def means(self) -> np.ndarray:
        sizes = self.sizes.sum(axis=1)
        return self.totals.sum(axis=1) / np.where(sizes > 0, sizes, np.nan)

    def against_rest(self) -> "_RankSums":
        """One two-group comparison for each feature and group, in that order."""
        _, strata, k = self.sizes.shape
        pairs = (
            np.stack([sums.mT, sums.sum(axis=2)[:, None] - sums.mT], axis=3).reshape(-1, strata, 2)
            for sums in self[:4]
        )
        return _RankSums._make([*pairs, *(np.repeat(own, k, axis=0) for own in self[4:])])


class _LevelCounts(NamedTuple):
    """Of categorical features with the same number of levels."""

    counts: np.ndarray  # (feature, stratum, group, level)
    levels: np.ndarray  # (feature, level)

    def test(self) -> _Test:
        """The test of independence. The effect is Cramér's V squared."""
        chi2, df, p, _ = independence_within(self.counts)
        pooled = self.counts.sum(axis=1)
        smaller = np.minimum(*((pooled.sum(axis=axis) > 0).sum(axis=1) for axis in (1, 2)))
        return _Test(chi2, df, p, chi2 / np.where(df > 0, pooled.sum(axis=(1, 2)) * (smaller - 1), np.nan))

    def modes(self) -> np.ndarray:
        pooled = self.counts.sum(axis=1)
        modes = np.take_along_axis(self.levels, pooled.argmax(axis=2), axis=1)
        modes[~pooled.any(axis=2)] = None
        return modes

    def indicators(self) -> _RankSums:
        """Each level of each feature as a 0/1 feature."""
        ones = self.counts.transpose(0, 3, 1, 2).reshape(-1, *self.counts.shape[1:3])
        sizes = np.repeat(self.counts.sum(axis=3), self.counts.shape[3], axis=0)
        n, total = sizes.sum(axis=2, keepdims=True), ones.sum(axis=2, keepdims=True)
        at_mode, squares = np.where(2 * total > n, ones, sizes - ones), n * total * (n - total) / 4
        ranks = (n * ones - sizes * total) / 2
        return _RankSums(sizes, ones, ranks, at_mode, squares[..., 0], (2 * total > n)[..., 0])


class _Features:
    """A table, unpacked once so that it can be summed over any patients."""

    def __init__(self, table: pd.DataFrame) -> None:
        categorical = categorical_columns(table)
        self._numeric = np.flatnonzero(~categorical)
        self._numbers = (table.iloc[:, self._numeric] if categorical.any() else table).to_numpy(dtype=float)
        columns = {
            position: table.iloc[:, position].array for position in np.flatnonzero(categorical).tolist()
        }
        by_width: dict[int, list[int]] = {}
        for position, column in columns.items():
            by_width.setdefault(len(column.categories), []).append(position)
        self._categories = [
            (
                np.array(positions),
                np.column_stack([columns[position].codes for position in positions]),
                np.array([columns[position].categories.tolist() for position in positions], dtype="O"),
            )
            for width, positions in by_width.items()
            if width
        ]

    def sums(
        self, rows: np.ndarray, groups: np.ndarray, strata: np.ndarray, k: int
    ) -> Iterator[tuple[np.ndarray, _RankSums | _LevelCounts]]:
        """Blocks of features with their positions in the table. `groups` numbers the rows' from 0."""
        members = (groups[:, None] == np.arange(k)).astype(float)
        strata = np.unique(strata, return_inverse=True)[1]
        each = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]

        def blocks(count: int, width: int) -> Iterator[slice]:
            """With strata, each feature also has a covariance of its cells."""
            step = max(1, _CELLS_AT_ONCE // max(len(rows), (k * width) ** 2 * (len(each) > 1)))
            return (np.s_[start : start + step] for start in range(0, count, step))

        for block in blocks(len(self._numeric), 1):
            values = np.ascontiguousarray(self._numbers[:, block].T)  # Else `take` copies it each time.
            parts = [_rank_sums(np.take(values, rows[own], axis=1), members[own]) for own in each]
            yield self._numeric[block], _RankSums._make(np.stack(own, 1) for own in zip(*parts, strict=True))
        for positions, codes, levels in self._categories:
            for block in blocks(*levels.shape):
                counts = _level_counts(
                    codes[rows, block], strata * k + groups, len(each) * k, levels.shape[1]
                )
                yield (
                    positions[block],
                    _LevelCounts(counts.reshape(len(counts), len(each), k, -1), levels[block]),
                )


def _rank_sums(values: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """The fields of `_RankSums` in one stratum."""
    ranks, modes = rank_rows(values)
    observed, at_mode = ~np.isnan(values), values == modes[:, None]
    sums = [part @ members for part in (observed, np.where(observed, values, 0), ranks, at_mode)]
    return [*sums, np.einsum("ij,ij->i", ranks, ranks), ranks.sum(axis=1, where=at_mode) > 0]


def _level_counts(codes: np.ndarray, groups: np.ndarray, k: int, width: int) -> np.ndarray:
    n_features = codes.shape[1]
    cells = (np.arange(n_features) * k + groups[:, None]) * width + codes
    return np.bincount(cells[codes >= 0], minlength=n_features * k * width).reshape(n_features, k, width)


def _name(sums: _RankSums | _LevelCounts, k: int) -> str:
    is_stratified = sums[0].shape[1] > 1
    if isinstance(sums, _LevelCounts):
        return "Cochran-Mantel-Haenszel" if is_stratified else "chi-square"
    return "van Elteren" if is_stratified else "Kruskal-Wallis" if k > 2 else "Mann-Whitney"


def _markers(sums: _RankSums | _LevelCounts, features: np.ndarray, names: pd.Index) -> pd.DataFrame:
    levels = np.full((len(features), 1), None)
    if isinstance(sums, _LevelCounts):
        levels, sums = sums.levels, sums.indicators()
    pairs, k = sums.against_rest(), len(names)
    means = pairs.means()
    return pd.DataFrame(
        {
            "group": np.tile(names, levels.size),
            "feature": np.repeat(features, levels.shape[1] * k),
            "level": np.repeat(levels, k),
            "mean": means[:, 0],
            "mean_of_rest": means[:, 1],
            "effect": cliffs_delta(pairs.sizes[..., 0], pairs.sizes.sum(axis=2), pairs.ranks[..., 0]),
            "p": pairs.test().p,
        }
    )


def _with_q(parts: list[pd.DataFrame]) -> pd.DataFrame:
    tests = pd.concat(parts, ignore_index=True)
    return tests.assign(q=q_values(tests["p"].to_numpy()))
