"""Feature matrices, with patients in rows: filling, scaling and reducing them."""

import numpy as np
import pandas as pd
from scipy import linalg

Rows = np.ndarray | slice
EVERY_ROW = slice(None)


def filled(table: pd.DataFrame) -> np.ndarray:
    """A numeric table's varying features, with each missing cell set to the feature's median."""
    values = table.to_numpy(dtype=float)
    varying = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    values = np.compress(varying, values, axis=1)
    gaps = np.flatnonzero(np.isnan(values).any(axis=0))
    if len(gaps):
        with_gaps = values[:, gaps]
        values[:, gaps] = np.where(np.isnan(with_gaps), np.nanmedian(with_gaps, axis=0), with_gaps)
    return values


def mostly_absent(values: np.ndarray) -> bool:
    """As many zeros as a table of taxa has. One of all genes has up to half zeros without being sparse."""
    n_features = values.shape[1]
    return bool(n_features >= 10 and (values == 0).mean() >= (0.2 if n_features < 5000 else 0.7))


def are_shares(values: np.ndarray) -> bool:
    """Whether each row holds parts of 1 or of 100, of which a few may have been filtered out."""
    if not values.size or not np.fmin.reduce(values, axis=None) >= 0:
        return False
    totals = np.nansum(values, axis=1)
    return any(np.median(totals) > 0.9 * whole and totals.max() < 1.02 * whole for whole in (1, 100))


def standardise(values: np.ndarray) -> np.ndarray:
    """Centre each feature and divide by its n - 1 deviation. A constant feature becomes 0."""
    centred = values - values.mean(axis=0)
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(len(values) - 1, 1))
    centred /= np.where(np.ptp(values, axis=0) > 0, deviation, np.inf)
    return centred


def most_variable(values: np.ndarray, count: int) -> np.ndarray:
    """The `count` features of highest variance, ties included, in their own order."""
    if values.shape[1] <= count:
        return values
    variance = values.var(axis=0)
    return values[:, variance >= np.partition(variance, -count)[-count]]


def squared_distances(values: np.ndarray, to: Rows = EVERY_ROW) -> np.ndarray:
    """Squared Euclidean distances from all rows `to` some, by one matrix product."""
    centred = values - values.mean(axis=0)
    squares = centred @ centred[to].T
    half_norms = (squares.diagonal() if to is EVERY_ROW else np.einsum("ij,ij->i", centred, centred)) / 2
    squares -= half_norms[:, None] + half_norms[to]
    squares *= -2
    return np.maximum(squares, 0, out=squares)


def inner_products(distances: np.ndarray) -> np.ndarray:
    """Those of centred points that lie at these distances from each other (Gower's double centring)."""
    squares = distances**2
    squares -= squares.mean(axis=0)
    return (squares.mean(axis=1)[:, None] - squares) / 2


def principal_scores(values: np.ndarray, count: int | None = None) -> np.ndarray:
    """The rows' scores on the leading centred principal components, without those of zero variance."""
    centred = values - values.mean(axis=0)
    wide = centred.shape[1] >= len(centred)
    product = centred @ centred.T if wide else centred.T @ centred
    variances, vectors = leading_eigenpairs(product, len(product) if count is None else count)
    real = variances > variances[0] * 1e-12
    variances, vectors = variances[real], vectors[:, real]
    return vectors * np.sqrt(variances) if wide else centred @ vectors


def leading_eigenpairs(symmetric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues, in falling order, with their vectors in columns."""
    n = len(symmetric)
    count = min(count, n)
    if count < n / 8:
        values, vectors = linalg.eigh(symmetric, subset_by_index=(n - count, n - 1), check_finite=False)
    else:
        values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def evenly_spaced(n: int, most: int) -> np.ndarray:
    """At most `most` of `n` rows, spread over them all."""
    return np.arange(min(n, most)) * n // min(n, most)
