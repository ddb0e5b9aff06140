"""The k at which k-means reproduces on halves of the patients, and the partition that the halves agree on.

Every quantity here is a mean over many halves. The best fit to all patients would not do: it jumps between
optima when one patient leaves, and takes the choice of k with it.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from stratabench.numerics.centroids import explained_share, extended, growing_kmeans, lloyd, memberships
from stratabench.numerics.compiled import kernel
from stratabench.numerics.gaps import PATIENTS_PER_AXIS, renumbered
from stratabench.numerics.random import stream

_MOST_HALVES, _PATIENTS_IN_ALL = 256, 128_000
_MOST_CLUSTERS = 10  # Two labels must fit in one byte.
_SEARCHED_AXES = 12
_PREFERENCE = 6
_PARTNERS, _STARTS = 6, 8
_CLOSE, _CLOSE_PATIENTS = 0.02, 3  # One patient seldom moves the support by more than this share, or 3 / n.
_SAME = 0.9


class Replicates(NamedTuple):
    """k-means on halves of the patients at `rows` of `points`.

    `labels` runs over k from 2, the halves, and all of those patients. `support` is each k's expected
    agreement with the truth, if a k is likelier the more compact its clusters and the better they reproduce.
    """

    points: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    support: dict[int, float]

    @classmethod
    def of(cls, points: np.ndarray, rows: np.ndarray, most_halves: int | None = None) -> Self:
        points = points[:, :_SEARCHED_AXES]
        searched, n = points[rows].astype(np.float32), len(rows)
        # The draws are always the same, and go by rank, so the result depends on the data alone.
        draws = (
            stream(0, "halves")
            .random((min(most_halves or _MOST_HALVES, _PATIENTS_IN_ALL // n) // 2, n))
            .argsort()
        )
        shuffled, size = searched[:, 0].argsort()[draws], (n + 1) // 2
        halves = np.stack([shuffled[:, :size], shuffled[:, -size:]], axis=1).reshape(-1, size)
        most = min(max(n // PATIENTS_PER_AXIS, 2), _MOST_CLUSTERS)
        fits = [extended(searched, halves, own) for own in growing_kmeans(searched[halves], most)]
        labels, silhouettes = map(np.array, zip(*fits, strict=True))
        agreement = mean_agreement(labels)
        weights = np.maximum(agreement.diagonal() * silhouettes.mean(axis=1), 1e-6) ** _PREFERENCE
        return cls(points, rows, labels, dict(enumerate((weights @ agreement / weights.sum()).tolist(), 2)))

    def best_partitions(self) -> list[np.ndarray]:
        """The consensus of the k with most support, and then that of a close k that differs from it."""
        first, *others = sorted(self.support, key=self.support.__getitem__, reverse=True)
        least = self.support[first] * (1 - max(_CLOSE, _CLOSE_PATIENTS / len(self.rows)))
        best = self.consensus(first)
        for rival in (self.consensus(k) for k in others if self.support[k] >= least):
            if 0 < rival.max() != best.max() and adjusted_rand_score(best, rival) < _SAME:
                return [best, rival]
        return [best]

    def consensus(self, k: int) -> np.ndarray:
        """Everyone's cluster: k-means on the halves' memberships, and then the nearest centre of those."""
        votes = memberships(self.labels[k - 2]).reshape(-1, len(self.rows)).T
        refined = lloyd(votes, self.labels[k - 2, :_STARTS])
        best, searched = refined[explained_share(votes, refined).argmax()], self.points[self.rows]
        centres = np.array([searched[best == cluster].mean(axis=0) for cluster in np.unique(best)])
        return renumbered(cdist(self.points, centres).argmin(axis=1))


def mean_agreement(labels: np.ndarray) -> np.ndarray:
    """The adjusted Rand index between each two k, from the mean counts of pairs over the halves.

    A half is compared with others that are not its complement: with several at its own k, whose agreement
    weighs most, and with one at each other k.
    """
    ks, halves, n = labels.shape
    counts, lags = np.zeros(16 * 16, np.int32), np.arange(2, min(halves, 2 * _PARTNERS + 1), 2)

    def pairs(k: int, m: int, lags: np.ndarray) -> float:
        return _pairs_together(labels[k], labels[m], lags, counts)

    together = np.array([[pairs(k, m, lags if k == m else lags[:1]) for m in range(ks)] for k in range(ks)])
    within = np.array([pairs(k, k, np.array([0])) for k in range(ks)])
    chance = np.outer(within, within) / (n * (n - 1))
    return ((together + together.T) / 2 - chance) / np.maximum((within[:, None] + within) / 2 - chance, 1e-9)


@kernel
def _pairs_together(first: np.ndarray, second: np.ndarray, lags: np.ndarray, counts: np.ndarray) -> float:
    """The mean number of ordered pairs that a row of `first` and a later one of `second` both join."""
    (halves, n), total = first.shape, 0
    for lag in lags:
        for half in range(halves):
            ours, theirs = first[half], second[(half + lag) % halves]
            for i in range(n):
                counts[np.uint8(16 * ours[i] + theirs[i])] += 1
            for cell in range(16 * _MOST_CLUSTERS):
                total += counts[cell] * counts[cell]
                counts[cell] = 0
    return float(total / (halves * len(lags)) - n)
