"""Maps of the patients, at a cost that is bounded whatever their number.

A map is made of a subsample of *anchors*, and every other patient is placed by its distances to them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse.linalg import eigsh

from stratabench.cohort import Views
from stratabench.numerics.distances import item_distances, table_metrics
from stratabench.numerics.features import leading_eigenpairs
from stratabench.numerics.random import stream

EXACT_PATIENTS = 2500
ANCHORS = 1000
_FEWEST_ANCHORS = 250
_MOST_DISTANCES = 10_000_000
_BATCH, _BATCHES_AT_ONCE = 1000, 10
_AXES = 3


@dataclass(frozen=True, eq=False)
class Ordination:
    """Maps in up to three dimensions, each an array with a row for each of `patients`.

    Attributes
    ----------
    anchors
        Positions in `patients`.
    distances
        From every patient (row) to every anchor (column).
    """

    patients: pd.Index
    anchors: np.ndarray
    distances: np.ndarray
    seed: int = 0

    @classmethod
    def of(cls, views: Views, metric: str = "auto", *, seed: int = 0) -> Self:
        """Up to 2,500 patients are all anchors; of more, 1,000 are, which falls to 250 at 40,000."""
        patients = views.patients if views.distance is None else views.distance.index
        if len(patients) <= EXACT_PATIENTS:
            return cls(patients, np.arange(len(patients)), item_distances(views, metric).to_numpy(), seed)
        anchors = _sample(
            len(patients), seed, min(max(_MOST_DISTANCES // len(patients), _FEWEST_ANCHORS), ANCHORS)
        )
        if views.distance is not None:
            return cls(patients, anchors, views.distance.to_numpy()[:, anchors], seed)
        views = replace(views, metrics=table_metrics(views, metric))
        distances, fixed = np.empty((len(patients), len(anchors))), patients[anchors]
        for start in range(0, len(patients), _BATCH):
            if start % (_BATCH * _BATCHES_AT_ONCE) == 0:  # Else every batch would search the whole cohort.
                near = views.restrict(patients[start : start + _BATCH * _BATCHES_AT_ONCE].append(fixed))
            batch = patients[start : start + _BATCH]
            distances[start : start + _BATCH] = item_distances(
                near.restrict(batch.append(fixed)), to=fixed
            ).loc[batch]
        return cls(patients, anchors, distances, seed)

    @cached_property
    def pcoa(self) -> tuple[np.ndarray, np.ndarray]:
        """Principal coordinates (Gower 1966, 1968), and each axis's share of the positive eigenvalues.

        A distance that is not Euclidean has negative eigenvalues too. Their sum with the positive ones, the
        trace, can be less than that of the first two, whose shares of it would then add up to over 100%.
        """
        products = np.square(self.distances)
        products -= products[self.anchors].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        products *= -0.5
        among_anchors = products[self.anchors]
        values, vectors = _leading_axes(among_anchors)
        scale = np.divide(1, np.sqrt(values), out=np.zeros(_AXES), where=values > 0)
        return products @ (vectors * scale), values / (_sum_of_positive_eigenvalues(among_anchors) or 1)

    def pca(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The principal components of a matrix with a row for each patient, and their shares of variance."""
        centred = values - values[self.anchors].mean(axis=0)
        sample = centred[self.anchors]
        variances, vectors = _leading_axes(sample @ sample.T)
        scale = np.divide(1, np.sqrt(variances), out=np.zeros(_AXES), where=variances > 0)
        return centred @ (sample.T @ (vectors * scale)), variances / (np.square(sample).sum() or 1)

    def mds(self, dimensions: int) -> np.ndarray:
        """Metric scaling: least squares between the map's distances and the true ones, from the PCoA."""
        from sklearn.manifold import smacof

        rows, square, start = self._few(dimensions)
        return self._placed(smacof(square, init=start, n_init=1, max_iter=40, eps=1e-5)[0], rows)

    def tsne(self, dimensions: int) -> np.ndarray:
        from sklearn.manifold import TSNE

        rows, square, start = self._few(dimensions)
        # The jitter gives an axis that the PCoA lacks something to grow from.
        start = start / start[:, 0].std() + stream(self.seed, "t-SNE").normal(0, 0.01, start.shape)
        method = TSNE(
            dimensions,
            perplexity=min(30, (len(rows) - 1) / 3),
            early_exaggeration=4,  # The usual 12 shrinks a small cohort without clusters to a point.
            learning_rate=max(len(rows) / 8, 8),
            max_iter=400,
            metric="precomputed",
            init=1e-4 * start,
            angle=0.8,
        )
        return self._placed(method.fit_transform(square).astype(float), rows)

    def _few(self, dimensions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the slow maps, at most 1,000 anchors: their columns, their distances and their PCoA."""
        columns = _sample(len(self.anchors), self.seed, ANCHORS)
        rows = self.anchors[columns]
        return columns, self.distances[np.ix_(rows, columns)], self.pcoa[0][rows, :dimensions]

    def _placed(self, points: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Put each patient who is not among `points` at the median of its three nearest that are."""
        placed = np.median(points[np.argpartition(self.distances[:, columns], 2, axis=1)[:, :3]], axis=1)
        placed[self.anchors[columns]] = points
        return placed


def _sample(n: int, seed: int, size: int) -> np.ndarray:
    return np.sort(stream(seed, "anchors").permutation(n)[:size])


def _sum_of_positive_eigenvalues(products: np.ndarray) -> float:
    """It is the trace if none is negative, which Cholesky's method shows in a tenth of the time."""
    trace = float(products.trace())
    try:
        np.linalg.cholesky(products + np.diag(np.full(len(products), 1e-12 * trace)))
    except np.linalg.LinAlgError:
        spectrum = np.linalg.eigvalsh(products)
        return float(spectrum[spectrum > 0].sum())
    return trace


def _leading_axes(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Three eigenpairs, with 0 for an axis that does not exist, and signs that no solver decides."""
    if len(products) > 500 and products.any():
        values, vectors = eigsh(products, _AXES, which="LA", v0=stream(0, "axes").normal(size=len(products)))
        values, vectors = values[::-1], vectors[:, ::-1]
    else:
        values, vectors = leading_eigenpairs(products, _AXES)
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(_AXES)])
    return np.where(values > 1e-10 * abs(values[0]), values, 0), vectors * signs
