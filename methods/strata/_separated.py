"""Clusters with gaps between them, of any number, size and spacing."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from stratabench.numerics.centroids import explained_share
from stratabench.numerics.embedding import Embedding
from stratabench.numerics.gaps import (
    LEAST_Z,
    SMALLEST_CLUSTER,
    SharedCovariance,
    joined,
    leading_axes,
    renumbered,
    weakest_gap,
)

_MOST_PIECES = 80
_SMALLEST_SHARE = 0.005
_KEPT = 2 / 3
_CLEAR_Z, _LARGEST, _EXPLAINED = 2.0, 0.8, 0.5


def separated_clusters(embedding: Embedding, always: bool = False) -> tuple[np.ndarray, np.ndarray] | None:
    """Each patient's label and the axes that were used; None if gaps do not account for the data.

    They do if the clusters keep most of the best mixture's gain in likelihood, and either explain half of
    the variance or are clearly apart and not just outliers. With `always`, any such clusters count.
    """
    points, steps = leading_axes(embedding, embedding.searched)
    n = len(points)
    pieces = fcluster(linkage(points, "ward"), np.clip(n // 6, 3, _MOST_PIECES), "maxclust")
    labels, fits = renumbered(pieces), []
    while True:
        labels, model = _reassigned(points, labels, steps)
        fits.append((_likelihood(model), labels, model))
        if not labels.any():
            break
        labels = joined(labels, *_cheapest_pair(model))
    best, labels, model = max(fits, key=lambda fit: fit[0])
    while labels.any() and (weakest := weakest_gap(points, labels, steps))[0] < LEAST_Z:
        labels, model = _reassigned(points, weakest[1], steps)
    if not labels.any():
        return None
    accounts = _likelihood(model) > _KEPT * best + (1 - _KEPT) * fits[-1][0]
    clear = weakest[0] > _CLEAR_Z and model.sizes.max() < _LARGEST * n
    if not (always or (accounts and (clear or explained_share(points, labels) > _EXPLAINED))):
        return None
    everyone = embedding.points[:, : points.shape[1]]
    return renumbered(model.log_odds(everyone).argmax(axis=1)), everyone


def _likelihood(model: SharedCovariance) -> float:
    """The classification log-likelihood, less Akaike's penalty. Halving a flat trait gains nothing."""
    n, (k, width) = model.sizes.sum(), model.centres.shape
    fit = n * np.log(model.whitening.diagonal()).sum() + model.sizes @ np.log(model.sizes / n)
    return float(fit - k * (width + 1))


def _cheapest_pair(model: SharedCovariance) -> tuple[int, int]:
    """The two clusters whose union loses least of that likelihood."""
    sizes, n = model.sizes, model.sizes.sum()
    both, entropies = sizes[:, None] + sizes, sizes * np.log(sizes)
    costs = n / 2 * np.log1p(np.outer(sizes, sizes) / both * model.separations / n)
    costs -= both * np.log(both) - entropies - entropies[:, None]
    return divmod(int(costs.argmin()), len(sizes))


def _reassigned(
    points: np.ndarray, labels: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, SharedCovariance]:
    """Each patient in the likeliest cluster that is large enough to be one, and the model of those."""
    model = SharedCovariance.fit(points, labels, steps)
    for _ in range(2):
        large = model.sizes >= min(max(SMALLEST_CLUSTER, _SMALLEST_SHARE * len(points)), model.sizes.max())
        likeliest = renumbered(model.log_odds(points)[:, large].argmax(axis=1))
        if np.array_equal(likeliest, labels):
            break
        labels, model = likeliest, SharedCovariance.fit(points, likeliest, steps)
    return labels, model
