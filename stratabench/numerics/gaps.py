"""Whether patients thin out between clusters, along the discriminant of each pair."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist
from scipy.special import ndtr, xlogy

from stratabench.numerics.compiled import careful_kernel
from stratabench.numerics.embedding import Embedding

PATIENTS_PER_AXIS = 8
SMALLEST_CLUSTER = 4
LEAST_Z = 1.2  # A gap this weak counts only beside others.
_NEIGHBOURS = 4
_CLEARANCE = 2  # In deviations.


class SharedCovariance(NamedTuple):
    """Clusters with one covariance: the matrix that whitens it, and their whitened centres and sizes."""

    whitening: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, labels: np.ndarray, steps: np.ndarray) -> "SharedCovariance":
        """`labels` count from 0. The covariance is shrunk by one imaginary patient for each axis."""
        n, width = points.shape
        sizes = np.bincount(labels).astype(float)
        centres, residuals = _about_centres(np.ascontiguousarray(points, float), labels.astype(int), sizes)
        within = residuals.T @ residuals
        variances = (within.diagonal() + sizes @ (centres - sizes @ centres / n) ** 2) / n + 1e-12
        within += np.diag(variances) * width * within.trace() / n / variances.sum()
        # Discrete features put patients on a lattice, whose points are no clusters.
        within = within / (n - len(sizes) + width) + steps.T @ steps / 80 + 1e-6 * np.eye(width)
        whitening = dtrtri(np.linalg.cholesky(within).T)[0]
        return cls(whitening, centres @ whitening, sizes)

    def among(self, clusters: np.ndarray) -> "SharedCovariance":
        return self._replace(centres=self.centres[clusters], sizes=self.sizes[clusters])

    def log_odds(self, points: np.ndarray) -> np.ndarray:
        """Each patient's log posterior of each cluster, up to a constant."""
        offsets = np.log(self.sizes) - (self.centres**2).sum(axis=1) / 2
        return points @ (self.whitening @ self.centres.T) + offsets

    @property
    def separations(self) -> np.ndarray:
        """Squared Mahalanobis distances between the centres, infinite on the diagonal."""
        squares = cdist(self.centres, self.centres, "sqeuclidean")
        return squares + np.diag(np.full(len(squares), np.inf))


@careful_kernel
def _about_centres(
    points: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The clusters' means, and each point less its own."""
    n, width = points.shape
    centres, residuals = np.zeros((len(sizes), width)), np.empty((n, width))
    for i in range(n):
        centre = centres[labels[i]]
        for j in range(width):
            centre[j] += points[i, j]
    for c in range(len(sizes)):
        for j in range(width):
            centres[c, j] /= sizes[c]
    for i in range(n):
        centre = centres[labels[i]]
        for j in range(width):
            residuals[i, j] = points[i, j] - centre[j]
    return centres, residuals


def leading_axes(embedding: Embedding, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points and steps on as many axes as the patients can bear: with more, any split has a gap."""
    width = max(len(rows) // PATIENTS_PER_AXIS, 3)
    return embedding.points[rows, :width], embedding.steps[:, :width]


def weakest_gap(
    points: np.ndarray, labels: np.ndarray, steps: np.ndarray, *, past_tails: bool = False
) -> tuple[float, np.ndarray]:
    """The z of the weakest gap between neighbouring clusters, and the labels with those two joined.

    Patients are counted in three windows on a pair's discriminant: at each centre and between them. Under
    one peak, however skewed or flat, the middle is at least as dense as the thinner end. z is the signed
    root of the likelihood ratio. Positions are blurred by half the widest step of any discrete feature.

    With `past_tails` the middle window moves away from the denser cluster, whose tail would fill it. A test
    of given clusters needs that to see a small one beside a large one. A search would split off outliers.
    """
    model = SharedCovariance.fit(points, labels, steps)
    k = len(model.sizes)
    near = np.zeros((k, k), bool)
    np.put_along_axis(near, np.argsort(model.separations)[:, : min(_NEIGHBOURS, k - 1)], True, axis=1)
    pairs = np.argwhere(np.triu(near | near.T))
    axes = model.centres[pairs[:, 1]] - model.centres[pairs[:, 0]]
    white = points @ model.whitening
    # An `end` is one cluster of one pair. Each patient is placed as if left out of its own centre.
    end, patient = np.nonzero(pairs.reshape(-1, 1) == labels)
    pull = ((white - model.centres[labels]) ** 2).sum(axis=1) / np.maximum(model.sizes[labels] - 1, 1)
    along = (white @ axes.T)[patient, end // 2] + (1 - 2 * (end % 2)) * pull[patient]
    sizes = np.bincount(end)
    medians = along[np.lexsort((along, end))][np.cumsum(sizes) - (sizes + 1) // 2]
    first, second = medians.reshape(-1, 2).T
    span = np.maximum(second - first, 1e-9)
    blur = np.hypot(np.abs(steps @ model.whitening @ axes.T).max(axis=0, initial=0) / 2, span / 25)
    spread = np.hypot((1.25 * np.bincount(end, np.abs(along - medians[end])) / sizes).reshape(-1, 2).T, blur)
    if past_tails:
        peaks = sizes.reshape(-1, 2).T / spread
        clearance = spread * (_CLEARANCE + np.log(peaks / peaks.min(axis=0)))
        clearance *= np.minimum(2 / 3 * span / clearance.sum(axis=0), 1)
        middle, width = (first + second + clearance[0] - clearance[1]) / 2, span - clearance.sum(axis=0)
    else:
        middle = first + span * np.clip(spread[0] / spread.sum(axis=0), 0.3, 0.7)
        width = np.maximum(span / 3, span - 2.3 * spread.sum(axis=0))
    reach = np.vstack([np.minimum(spread, span / 4), width / 2])
    offsets, own = np.vstack([first, second, middle])[:, end // 2] - along, reach[:, end // 2]
    inside = ndtr((offsets + own) / blur[end // 2]) - ndtr((offsets - own) / blur[end // 2])
    counts = np.array([np.bincount(end // 2, window) for window in inside]) + 1e-9
    total = counts[:2] + counts[2]
    expected = total * reach[:2] / (reach[:2] + reach[2])
    deviance = xlogy(counts[:2], counts[:2] / expected) + xlogy(counts[2], counts[2] / (total - expected))
    z = (np.sign(counts[:2] - expected) * np.sqrt(2 * np.abs(deviance))).min(axis=0)
    z[second <= first] = -np.inf
    return float(z.min()), joined(labels, *pairs[z.argmin()])


def joined(labels: np.ndarray, first: int, second: int) -> np.ndarray:
    """The labels with two clusters made one, still counting from 0."""
    return renumbered(np.where(labels == second, first, labels))


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Non-negative labels in the same order, counting from 0 without a skip."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
