"""Affinity propagation (Frey & Dueck 2007, Science 315:972), and the rescue of its singlets."""

from typing import NamedTuple

import numba
import numpy as np

from stratabench.methods.manaclust._affinity import median_between

# Damping, the most iterations, and the unchanged ones that mean convergence. Damped messages move slowly, so
# they must hold still for longer.
SCHEDULE = ((0.5, 200, 15), (0.7, 400, 25), (0.9, 1000, 75), (0.97, 2000, 250))
_TIE_BREAK = 1e-6
_AS_GOOD = 1.02  # An oscillation among partitions whose costs are within this factor has its answer.
_WORST = 1.5  # No true fixed point costs this many times as much as a single cluster.


class NotConverged(RuntimeError):
    """Affinity propagation kept oscillating between unlike partitions, so it has no result."""


class Propagation(NamedTuple):
    exemplars: np.ndarray  # For each patient, the position of the patient who represents the cluster.
    damping: float
    settled: bool = True


def propagate(affinity: np.ndarray, rng: np.random.Generator) -> Propagation:
    """Cluster with each patient's lowest affinity as the preference, damping more until it converges."""
    if not affinity.any():
        return Propagation(np.zeros(len(affinity), dtype=int), SCHEDULE[0][0])
    preferences = affinity.min(axis=1)
    similarity = rng.random(affinity.shape)
    similarity *= _TIE_BREAK
    similarity += affinity
    similarity[np.diag_indices(len(affinity))] += preferences
    worst = _WORST * (affinity.sum(axis=0) + preferences).max()

    def net(exemplars: np.ndarray) -> float:
        return affinity[np.arange(len(affinity)), exemplars].sum() + preferences[np.unique(exemplars)].sum()

    for damping, iterations, patience in SCHEDULE:
        settled, states = _pass_messages(similarity, damping, iterations, patience)
        if (settled or damping == SCHEDULE[-1][0]) and all(states):
            partitions = [_assign(affinity, preferences, np.array(chosen)) for chosen in sorted(states)]
            nets = np.array([net(exemplars) for exemplars in partitions])
            # A slow oscillation can hold still for a while with whole groups as their own exemplars.
            if nets.min() >= worst and (settled or nets.min() >= _AS_GOOD * nets.max()):
                return Propagation(partitions[nets.argmax()], damping, settled)
    raise NotConverged(
        f"Affinity propagation did not converge, even at damping {SCHEDULE[-1][0]}. "
        "Give the number of clusters instead."
    )


def _assign(affinity: np.ndarray, preferences: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Join the nearest exemplar, move each exemplar to the centre of its cluster, and join again."""
    nearest = affinity[:, chosen].argmax(axis=1)
    centres = []
    for cluster in np.unique(nearest):
        members = np.flatnonzero(nearest == cluster)
        centres.append(
            members[(affinity[np.ix_(members, members)].sum(axis=0) + preferences[members]).argmax()]
        )
    exemplars = np.array(centres)
    return exemplars[affinity[:, exemplars].argmax(axis=1)]


def _pass_messages(
    similarity: np.ndarray, damping: float, iterations: int, patience: int
) -> tuple[bool, set[tuple[int, ...]]]:
    """Whether the exemplars settled; with those, or else each set that the later half of the run visited."""
    n = len(similarity)
    responsibility, availability = np.zeros((n, n)), np.zeros((n, n))
    support, next_support = np.zeros(n), np.zeros(n)
    exemplars, unchanged = np.zeros(n, np.bool_), 0
    visited = set()
    for iteration in range(iterations + 1):
        changed = _iterate(
            similarity, damping, responsibility, availability, support, next_support, exemplars
        )
        unchanged = 1 if changed else unchanged + 1
        if unchanged >= patience and exemplars.any():
            return True, {tuple(np.flatnonzero(exemplars).tolist())}
        if 2 * iteration >= iterations:
            visited.add(tuple(np.flatnonzero(exemplars).tolist()))
    return False, visited


@numba.njit(cache=True, nogil=True, fastmath=True)
def _iterate(
    similarity: np.ndarray,
    damping: float,
    responsibility: np.ndarray,
    availability: np.ndarray,
    support: np.ndarray,
    next_support: np.ndarray,
    exemplars: np.ndarray,
) -> bool:
    """Update the messages in one reading of the matrices, and say whether the exemplars changed."""
    n, step, changed = len(similarity), 1 - damping, False
    for i in range(n):
        s, r, a = similarity[i], responsibility[i], availability[i]
        own = damping * a[i] + step * (support[i] - r[i])
        for j in range(n):
            a[j] = damping * a[j] + step * min(support[j] - max(r[j], 0.0), 0.0)
        a[i] = own
        if (own + r[i] > 0) != exemplars[i]:
            exemplars[i], changed = not exemplars[i], True

        best, first, second = 0, -1e300, -1e300
        for j in range(n):
            offer = a[j] + s[j]
            if offer > second:
                if offer > first:
                    best, first, second = j, offer, first
                else:
                    second = offer
        at_best = damping * r[best] + step * (s[best] - second)
        for j in range(n):
            r[j] = damping * r[j] + step * (s[j] - first)
        r[best] = at_best
        for j in range(n):
            next_support[j] += max(r[j], 0.0)
        next_support[i] += min(r[i], 0.0)
    for j in range(n):
        support[j], next_support[j] = next_support[j], 0.0
    return changed


def rescue_singlets(labels: np.ndarray, affinity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Group the patients who stand alone by Louvain, over their affinities of at least the median."""
    singlets = np.flatnonzero(np.bincount(labels)[labels] == 1)
    if len(singlets) < 2:
        return labels
    from stratabench.numerics.communities import louvain  # igraph is heavy, and singlets are rare.

    median = min(median_between(affinity), -_TIE_BREAK)
    among = affinity[np.ix_(singlets, singlets)]
    weights = np.where(among >= median, 1 / (1 + 100 * among / median), 0)
    np.fill_diagonal(weights, 0)
    rescued = labels.copy()
    if weights.any():
        rescued[singlets] = labels.max() + 1 + louvain(weights / weights.max(), rng)
    return rescued
