"""The partition that reproduces best, and the nested family around a partition."""

import numpy as np
from scipy.linalg import hadamard
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from stratabench.numerics.centroids import explained_share, growing_kmeans, lloyd, memberships
from stratabench.numerics.features import evenly_spaced
from stratabench.numerics.gaps import PATIENTS_PER_AXIS, joined, renumbered

_REPLICATES = 32
_MOST_CLUSTERS = 10
_SEARCHED_AXES = 12
_SILHOUETTE_ROWS = 600
_PREFERENCE = 3


def reproducible_partition(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The k-means partition that agrees best with the replicates of every k, the steady and compact k first.

    Each replicate takes half of the patients. The halves are the rows of a Hadamard matrix (balanced
    repeated replication), so nothing is left to chance. The patients at `rows` are searched, and then all
    are assigned.
    """
    everyone = points[:, :_SEARCHED_AXES]
    searched, signs = everyone[rows].astype(np.float32), hadamard(_REPLICATES)[:, 1:]
    halves = np.ascontiguousarray(
        signs[:, searched[:, 0].argsort().argsort() % signs.shape[1]] > 0, np.float32
    )
    most = min(max(len(rows) // PATIENTS_PER_AXIS, 2), _MOST_CLUSTERS)
    replicates = list(growing_kmeans(np.tile(searched, (_REPLICATES, 1, 1)), most, halves))
    refined = [lloyd(searched, labels) for labels in replicates]
    candidates = np.array([labels[explained_share(searched, labels).argmax()] for labels in refined])
    agreement = np.array([_rand_indices(candidates, labels).mean(axis=1) for labels in replicates])
    merits = agreement.diagonal() * _silhouettes(searched, candidates)
    best = candidates[(merits**_PREFERENCE @ agreement).argmax()]
    centres = np.array([searched[best == cluster].mean(axis=0) for cluster in np.unique(best)])
    return renumbered(cdist(everyone, centres).argmin(axis=1))


def _silhouettes(points: np.ndarray, partitions: np.ndarray) -> list[float]:
    some = evenly_spaced(len(points), _SILHOUETTE_ROWS)
    distances = cdist(points[some], points[some])
    return [
        silhouette_score(distances, labels, metric="precomputed") if np.ptp(labels) else 0
        for labels in partitions[:, some]
    ]


def _rand_indices(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The adjusted Rand index of every row of `first` with every row of `second`."""

    def pairs(counts: np.ndarray) -> np.ndarray:
        return counts * (counts - 1.0)

    ours, theirs = memberships(first), memberships(second)
    together = pairs(np.tensordot(ours, theirs, (2, 2))).sum(axis=(1, 3))
    rows, columns = pairs(ours.sum(axis=2)).sum(axis=1)[:, None], pairs(theirs.sum(axis=2)).sum(axis=1)
    chance = rows * columns / pairs(np.array(first.shape[1]))
    return (together - chance) / np.maximum((rows + columns) / 2 - chance, 1e-9)


def nested_family(points: np.ndarray, labels: np.ndarray, most: int) -> dict[int, np.ndarray]:
    """Partitions by k: `labels`, its clusters joined by Ward's rule, and halved up to `most`."""
    family = {labels.max() + 1: labels}
    while (k := min(family)) > 1:
        members = memberships(family[k])
        sizes = members.sum(axis=1)
        centres = members @ points / sizes[:, None]
        costs = ((centres[:, None] - centres) ** 2).sum(axis=2) / (1 / sizes[:, None] + 1 / sizes)
        family[k - 1] = joined(family[k], *divmod(int((costs + np.diag(np.full(k, np.inf))).argmin()), k))
    halved = range(max(family) if max(family) < most else 0)
    splits = [_halved(points, np.flatnonzero(labels == cluster)) for cluster in halved]
    while (k := max(family)) < most and max(gains := [gain for gain, _ in splits]) > 1e-9:
        cluster, labels = int(np.argmax(gains)), labels.copy()
        labels[splits[cluster][1]] = k
        splits[cluster], new = (_halved(points, np.flatnonzero(labels == own)) for own in (cluster, k))
        family[k + 1], splits = labels, [*splits, new]
    return {int(k): family[k] for k in sorted(family)}


def _halved(points: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The fall in squares when 2-means halves these patients, and the rows of one half."""
    own = points[rows] - points[rows].mean(axis=0)
    starts = (own @ np.linalg.eigh(own.T @ own)[1][:, -3:] > 0).T.astype(int)
    halves = lloyd(own, starts)
    shares = explained_share(own, halves)
    return float(shares.max() * (own**2).sum()), rows[halves[shares.argmax()] == 1]
