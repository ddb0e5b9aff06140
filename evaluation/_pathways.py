"""Gene sets that are higher or lower in one cluster than in the others."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse, special

from stratabench.evaluation._contingency import q_values
from stratabench.evaluation._labels import grouped_rows, strata_of
from stratabench.evaluation._p_values import SMALLEST_P
from stratabench.evaluation._within_strata import cliffs_delta
from stratabench.numerics.ranks import rank_rows

FEWEST_GENES, MOST_GENES = 10, 500
_CORRELATION = 0.01  # limma's default, which ranks sets well but by itself is far too liberal.
_CELLS_AT_ONCE = 2**21
_COLUMNS = ["cluster", "pathway", "genes", "effect", "shift", "p_genes", "p_patients", "p", "q"]


def pathway_tests(
    labels: pd.Series,
    table: pd.DataFrame,
    gene_sets: Mapping[str, Collection[str]],
    *,
    studies: pd.Series | None = None,
) -> pd.DataFrame:
    """Test each gene set in each cluster against all other patients.

    A set must pass two tests in the same direction, so its p is the larger of theirs. The first asks whether
    its genes differ more than the other measured genes do: CAMERA on each gene's Cliff's delta. The second
    gives each patient a score, the mean rank of the set's genes less that of all genes, and compares the
    patients by Mann-Whitney. Its units are patients, so it holds its level however the genes are correlated.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Patients labelled -1 are left out. Give one sample a person.
    table : pandas.DataFrame
        Patients by genes, normalised for depth. The genes that vary are the universe.
    gene_sets : mapping of str to collection of str
        Each set's genes, named as the table's columns. Sets with 10 to 500 measured genes are tested.
    studies : pandas.Series, optional
        Each patient's study. Genes and scores are then ranked within studies, as in van Elteren's test.

    Returns
    -------
    pandas.DataFrame
        One row per cluster and set, the most significant first. ``genes`` counts the measured genes.
        ``effect`` is Cliff's delta of the patients' scores, and ``shift`` the mean delta of the set's genes
        less that of the others. ``q`` adjusts ``p`` over all rows, by Benjamini and Hochberg's rule.

    References
    ----------
    Wu & Smyth (2012). Camera: a competitive gene set test accounting for inter-gene correlation.
    Nucleic Acids Res 40:e133.
    """
    rows, groups, names = grouped_rows(labels, table.index)
    table = table.loc[:, (table.iloc[rows].max() > table.iloc[rows].min()).to_numpy()]
    pathways, members = _membership(gene_sets, table.columns)
    if len(np.unique(groups)) < 2 or not pathways:
        return pd.DataFrame(columns=_COLUMNS)
    inside = (groups[:, None] == np.arange(len(names))).astype(float)
    strata, values = strata_of(table.index[rows], studies), table.to_numpy(dtype=float)
    each = [strata == stratum for stratum in range(strata.max() + 1)]
    genes, scores = zip(
        *(_sums_and_scores(values, rows[own], inside[own], members) for own in each), strict=True
    )
    shift, p_genes = _camera(np.nan_to_num(cliffs_delta(*np.stack(genes, axis=2))), members)
    effect, p_patients = _mann_whitney(scores, [inside[own] for own in each])
    p = np.where(shift * effect > 0, np.maximum(p_genes, p_patients), 1.0).clip(SMALLEST_P).ravel()
    about = (
        np.tile(names, len(pathways)),
        *(np.repeat(each, len(names)) for each in (pathways, members.sum(1))),
    )
    columns = (*about, *(each.ravel() for each in (effect, shift, p_genes, p_patients)), p, q_values(p))
    tests = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).astype({"genes": int})
    return tests.sort_values("p", kind="stable", ignore_index=True)


def _membership(
    gene_sets: Mapping[str, Collection[str]], genes: pd.Index
) -> tuple[list[str], sparse.csc_array]:
    """The sets that can be tested, and which genes (columns) each has. The rest must be as large as a set."""
    place = {gene: number for number, gene in enumerate(genes)}
    found = {name: sorted(map(place.__getitem__, place.keys() & each)) for name, each in gene_sets.items()}
    most = min(MOST_GENES, len(genes) // 2)
    kept = {name: places for name, places in found.items() if FEWEST_GENES <= len(places) <= most}
    starts = np.cumsum([0, *map(len, kept.values())])
    columns = np.array([column for places in kept.values() for column in places], dtype=int)
    return list(kept), sparse.csr_array(
        (np.ones(len(columns)), columns, starts), (len(kept), len(genes))
    ).tocsc()


def _sums_and_scores(
    values: np.ndarray, rows: np.ndarray, inside: np.ndarray, members: sparse.csc_array
) -> tuple[np.ndarray, np.ndarray]:
    """What `cliffs_delta` takes, by gene and cluster; and scores by set and patient.

    A missing cell ranks midway.
    """
    genes, sums, overall = [], np.zeros((members.shape[0], len(rows))), np.zeros(len(rows))
    step = max(1, _CELLS_AT_ONCE // len(rows))
    for start in range(0, values.shape[1], step):
        block = values[rows, start : start + step].T
        ranks, sizes = rank_rows(block).centred, ~np.isnan(block) @ inside
        observed = sizes.sum(axis=1, keepdims=True)
        genes.append(np.broadcast_arrays(sizes, observed, ranks @ inside))
        ranks /= np.maximum(observed, 1)
        sums += members[:, start : start + step] @ ranks
        overall += ranks.sum(axis=0)
    return np.concatenate(genes, axis=1), sums / members.sum(axis=1)[:, None] - overall / values.shape[1]


def _camera(statistics: np.ndarray, members: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
    """The two-sample t-test of each set's genes against the rest, with the set's variance inflated."""
    total, size = len(statistics), members.sum(axis=1)[:, None]
    rest = total - size
    shift = (members @ statistics / size - statistics.mean(axis=0)) * total / rest
    pooled = (total * statistics.var(axis=0) - shift**2 * size * rest / total) / (total - 2)
    variance = pooled * ((1 + (size - 1) * _CORRELATION) / size + 1 / rest)
    return shift, 2 * special.stdtr(total - 2, -np.abs(shift) / np.sqrt(np.maximum(variance, 1e-300)))


def _mann_whitney(
    scores: Sequence[np.ndarray], inside: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Cliff's delta of each cluster against the rest, and its normal p. Both arguments are by stratum."""
    ranks = [rank_rows(own.round(12)).centred for own in scores]
    sums = np.stack([own @ members for own, members in zip(ranks, inside, strict=True)], axis=1)
    squares = np.stack([np.einsum("ij,ij->i", own, own) for own in ranks], axis=1)
    sizes, n = np.array([[own.sum(axis=0) for own in inside]]), np.array([[len(own)] for own in inside])
    variance = squares @ (sizes[0] * (n - sizes[0]) / np.maximum(n * (n - 1), 1) / (n + 1) ** 2)
    z = np.abs(np.sum(sums / (n + 1), axis=1)) / np.sqrt(np.maximum(variance, 1e-300))
    return np.nan_to_num(cliffs_delta(sizes, n, sums)), 2 * special.ndtr(-z)
