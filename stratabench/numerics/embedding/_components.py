"""Tables, reduced to the components that stand above their noise."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.numerics.embedding._features import NARROW, FeatureTable
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs

MOST_COMPONENTS = 30
_FITTED_ROWS = 4000
_FEWEST_COUNTED = 8
_EXACT_UP_TO = 600
_FAINT = 2.0
_FEW_FEATURES = 100


class Components(NamedTuple):
    """A table, the projection onto its components, and each component's weight."""

    table: FeatureTable
    projection: np.ndarray
    weights: np.ndarray


class Spectrum(NamedTuple):
    """A table's leading principal components, and how far noise would reach."""

    table: FeatureTable
    rows: np.ndarray  # The values that were decomposed.
    variances: np.ndarray
    axes: np.ndarray
    edge: float  # The largest variance that independent features would give.

    @property
    def excess(self) -> float:
        ratios = self.variances / self.edge
        return float(ratios[0] + np.maximum(ratios[1:] - 1, 0).sum())

    @property
    def discrete(self) -> bool:
        return bool(self.table.features["discrete"].all())

    @property
    def whole(self) -> bool:
        """Whether all components count: a few features can hold clusters without being correlated."""
        few = len(self.axes) <= NARROW and not self.discrete
        return few or self.table.views == {"distance"}


def spectra_of(
    tables: Iterable[FeatureTable], counted: np.ndarray, pool: bool
) -> tuple[list[Spectrum], bool]:
    """The spectra that hold signal, and True; or if there is none, every table's, and False."""
    spectra: list[Spectrum] = []
    for spectrum in (_spectrum(table, counted) for table in tables):
        if not any(_is_copy(spectrum, other) for other in spectra):
            spectra.append(spectrum)
    if len(discrete := [spectrum for spectrum in spectra if spectrum.discrete]) > 1 and pool:
        # Lesions exclude and accompany each other across views, as mutations and karyotypes do.
        spectra = [*(s for s in spectra if not s.discrete), _spectrum(_joined(discrete), counted)]
    spectra.sort(key=lambda spectrum: -spectrum.excess)
    is_faint = [s.variances[0] < _FAINT * s.edge and not s.whole and pool for s in spectra]
    used = [spectrum for spectrum, faint in zip(spectra, is_faint, strict=True) if not faint]
    if faint := [spectrum for spectrum, faint in zip(spectra, is_faint, strict=True) if faint]:
        pools = [
            faint[0],
            *(_spectrum(_joined(faint[:count]), counted) for count in range(2, len(faint) + 1)),
        ]
        best = int(np.argmax([pool.excess for pool in pools]))
        used += [pools[best], *faint[best + 1 :]]
    telling = [spectrum for spectrum in used if spectrum.whole or spectrum.variances[0] > spectrum.edge]
    return telling or spectra, bool(telling)


def _is_copy(first: Spectrum, second: Spectrum) -> bool:
    """Whether two tables are the same but for their order and units."""
    if first.rows.shape != second.rows.shape or first.axes.shape != second.axes.shape:
        return False
    own, other = (np.sort(np.linalg.norm(spectrum.rows, axis=1)) for spectrum in (first, second))
    return np.allclose(own, other, 1e-3) and np.allclose(first.variances, second.variances, 1e-3)


def _joined(spectra: list[Spectrum]) -> FeatureTable:
    values, rows, features = zip(*(spectrum.table for spectrum in spectra), strict=True)
    everyone = np.unique(np.concatenate(rows))
    wide = np.hstack([pd.DataFrame(*part).reindex(everyone) for part in zip(values, rows, strict=True)])
    return FeatureTable(wide, everyone, pd.concat(features))


def counted_rows(counted: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the marked rows, or of all if too few are marked to learn from."""
    rows = np.flatnonzero(counted | (counted.sum() < _FEWEST_COUNTED))
    return rows[evenly_spaced(len(rows), most)]


def _spectrum(table: FeatureTable, counted: np.ndarray) -> Spectrum:
    rows = np.nan_to_num(table.values[counted_rows(counted[table.rows], _FITTED_ROWS)], copy=False)
    n, p = rows.shape
    if p > NARROW:  # Long rows are shortened, so that noisy patients make no component.
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        short = max(np.quantile(lengths, 0.25), 1e-6) * (1 + 2 / p**0.5)
        rows *= short / np.maximum(lengths, short)
    rows -= rows.mean(axis=0)
    variances, axes = _principal_axes(rows, min(MOST_COMPONENTS, n - 1, p))
    total = np.einsum("ij,ij->j", rows, rows, dtype=float) / n + 1e-12
    # Among few features, one that varies far more than most is not noise. Among many it may mark sex.
    usual = (
        np.minimum(total, 2 * np.median(total))
        if p <= _FEW_FEATURES and not table.features["discrete"].any()
        else total
    )
    edge = _noise_edge(usual, n)
    if 0 < (rank := int((variances > edge).sum())) < min(p, n - 1):
        noise = (total - axes[:, :rank] ** 2 @ variances[:rank]) * p / (p - rank) * n / (n - rank - 1)
        edge = min(edge, _noise_edge(np.clip(noise, usual / 10, usual), n))
    return Spectrum(table, rows, variances, axes, edge)


def _principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    n, p = rows.shape
    if p <= min(n, _EXACT_UP_TO):
        squares, axes = leading_eigenpairs(
            (rows.T @ rows).astype(float if p <= _FEW_FEATURES else np.float32), count
        )
    else:
        if n <= _EXACT_UP_TO:
            basis = leading_eigenpairs(rows @ rows.T, count)[1]
        else:
            basis = rows @ rows[evenly_spaced(n, 2 * count)].T
            for _ in range(5):
                basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
        loadings = (rows.T @ basis).astype(float)
        squares, rotation = leading_eigenpairs(loadings.T @ loadings, count)
        axes = loadings @ rotation / np.sqrt(np.maximum(squares, 1e-12))
    real = squares >= squares[0] * 1e-5
    return squares[real].astype(float) / n, axes[:, real].astype(float)


def _noise_edge(noise: np.ndarray, n: int) -> float:
    """The largest eigenvalue that independent features with these variances reach in 99% of samples."""
    counts, bounds = np.histogram(noise, 30, (0, noise.max()))
    levels = np.histogram(noise, bounds, weights=noise)[0] / np.maximum(counts, 1)
    trials = np.linspace(0.005, 0.995, 200)[:, None] / noise.max()
    edge = (1 / trials[:, 0] + (counts * levels / (1 - levels * trials)).sum(axis=1) / n).min()
    root_n, root_p = np.sqrt(n), noise.sum() / np.linalg.norm(noise)
    return float(edge * (1 + 2 * (1 / root_n + 1 / root_p) ** (1 / 3) / (root_n + root_p)))


def components(spectrum: Spectrum, floor: float, without: Collection[str]) -> Components:
    """The components above `floor` times the noise edge; or the first five of a table that is only noise."""
    table, rows, variances, axes, edge = spectrum
    weights = variances if "tempering" in without else np.sqrt(variances)
    if spectrum.whole:
        return Components(table, axes, weights / weights.sum())
    if not (signal := np.maximum(variances - edge, 0).sum()):
        return Components(table, axes[:, :5], variances[:5] / edge)
    kept = variances > floor * edge
    axes, weights = axes[:, kept], weights[kept] * (1 - floor * edge / variances[kept])
    if "selection" not in without:
        chance = (len(weights) + np.sqrt(2 * len(weights))) * rows.var(axis=0)
        for _ in range(3 if floor == 1 else 1):
            loadings = rows.T @ np.linalg.qr(rows @ axes.astype(np.float32))[0]
            relevance = np.maximum(1 - chance / np.maximum((loadings**2).sum(axis=1), 1e-12), 1e-3)[:, None]
            axes = relevance * np.linalg.svd(relevance * loadings, full_matrices=False)[0]
    return Components(table, axes, weights / weights.sum() * len(table.views) * signal / (signal + edge))
