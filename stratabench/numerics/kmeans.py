"""k-means by Hartigan's rule, on points or on their inner products.

Hartigan's rule moves one point at a time whenever that lowers the within-cluster squares. It escapes
the many poor optima at which Lloyd's rule (scikit-learn's) stops when features outnumber patients.
"""

from typing import NamedTuple

import numpy as np

from stratabench.numerics.compiled import inner, kernel
from stratabench.numerics.memory import square_precision
from stratabench.numerics.random import library_seed

_MAX_SWEEPS = 300


class Partition(NamedTuple):
    labels: np.ndarray
    within_squares: float


class KMeansSolver:
    """Prepares the points once, then partitions them at any k."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points - points.mean(axis=0)
        # A start on inner products costs n^2, whatever the number of features. Up to 1,000 points, that
        # is less than scikit-learn takes to set one up.
        n, n_features = points.shape
        self._gram = self._points @ self._points.T if n <= np.clip(50 * n_features, 1000, 5000) else None
        if self._gram is not None and square_precision(n) is np.float32:
            self._gram = self._gram.astype(np.float32, copy=False)

    def partition(self, k: int, starts: int, rng: np.random.Generator) -> Partition:
        """The best of `starts` runs. With fewer than k distinct points, fewer clusters come back."""
        if self._gram is not None:
            return kernel_kmeans(self._gram, k, starts, rng)
        from sklearn.cluster import KMeans

        fit = KMeans(k, n_init=starts, random_state=library_seed(rng)).fit(self._points)
        return Partition(fit.labels_, float(fit.inertia_))


def kmeans(points: np.ndarray, k: int, starts: int, rng: np.random.Generator) -> Partition:
    return KMeansSolver(points).partition(k, starts, rng)


def kernel_kmeans(gram: np.ndarray, k: int, starts: int, rng: np.random.Generator) -> Partition:
    """k-means in the space whose inner products are `gram`: the best of `starts` k-means++ runs."""
    gram = np.ascontiguousarray(gram, dtype=np.result_type(gram, np.float32))
    n, squares = len(gram), gram.diagonal().astype(float)
    precision = 100 * float(np.finfo(gram.dtype).eps)
    draws = rng.random((starts if k > 1 else 1, k))
    labels, best = np.zeros(n, np.int64), np.zeros(n, np.int64)
    scratch = labels, np.empty(n), np.empty((k, n), gram.dtype), *np.empty((4, k))
    between = _best_run(gram, squares, draws, precision, precision * squares.mean(), best, *scratch)
    return Partition(best, max(float(squares.sum()) - between, 0))


@kernel
def _best_run(
    gram: np.ndarray,
    squares: np.ndarray,
    draws: np.ndarray,
    precision: float,
    tolerance: float,
    best: np.ndarray,
    labels: np.ndarray,
    changes: np.ndarray,
    products: np.ndarray,
    sizes: np.ndarray,
    norms: np.ndarray,
    offsets: np.ndarray,
    joining: np.ndarray,
) -> float:
    """Run once for each row of `draws`, leave the best labels in `best`, and return their between squares.

    `products` holds each cluster's sum of points times each point, and `norms` that sum times itself.
    Joining a cluster costs (size * |x|^2 - 2 * product + norm / size) / (size + 1); leaving it saves the same
    over (size - 1).
    """
    n, most = len(gram), -1e300
    for start in range(len(draws)):
        k = _spread_start(gram, squares, draws[start], precision, labels, changes)
        for c in range(k):
            sizes[c] = norms[c] = 0
            for j in range(n):
                products[c, j] = 0
        for i in range(n):
            c = labels[i]
            sizes[c] += 1
            for j in range(n):
                products[c, j] += gram[i, j]
        for i in range(n):
            norms[labels[i]] += products[labels[i], i]
        for c in range(k):
            offsets[c], joining[c] = norms[c] / sizes[c], 1 / (sizes[c] + 1)

        for _ in range(_MAX_SWEEPS):
            _price_moves(squares, labels, products[:k], sizes, offsets, changes)
            moved = False
            for i in range(n):
                old = new = np.uint64(labels[i])
                if changes[i] >= 0 or sizes[old] == 1:
                    continue
                # The moves since the pricing have shifted the centres.
                square = squares[i]
                least = (sizes[old] * square - 2 * products[old, i] + offsets[old]) / (sizes[old] - 1)
                least -= tolerance
                for c in range(np.uint64(k)):
                    cost = (sizes[c] * square - 2 * products[c, i] + offsets[c]) * joining[c]
                    if cost < least and c != old:
                        new, least = np.uint64(c), cost
                if new != old:
                    norms[old] += square - 2 * products[old, i]
                    norms[new] += square + 2 * products[new, i]
                    sizes[old] -= 1
                    sizes[new] += 1
                    offsets[old], joining[old] = norms[old] / sizes[old], 1 / (sizes[old] + 1)
                    offsets[new], joining[new] = norms[new] / sizes[new], 1 / (sizes[new] + 1)
                    source, target, row = products[old], products[new], gram[i]
                    for j in range(n):
                        product = row[j]
                        source[j] -= product
                        target[j] += product
                    labels[i], moved = new, True
            if not moved:
                break

        between = 0.0
        for c in range(k):
            between += offsets[c]
        if between > most:
            most = between
            for i in range(n):
                best[i] = labels[i]
    return most


@inner
def _spread_start(
    gram: np.ndarray,
    squares: np.ndarray,
    draws: np.ndarray,
    precision: float,
    labels: np.ndarray,
    nearest: np.ndarray,
) -> int:
    """Label each point by its nearest k-means++ seed, and return the number of distinct seeds."""
    n = len(gram)
    seed = int(draws[0] * n)
    for c in range(len(draws)):
        total, own = 0.0, squares[seed]
        for i in range(n):
            square = squares[i] + own - 2 * gram[seed, i]
            square = square if square > precision * (squares[i] + own) else 0.0
            nearer = (c == 0) | (square < nearest[i])
            labels[i] = c if nearer else labels[i]
            nearest[i] = square = square if nearer else nearest[i]
            total += square
        if total == 0 or c == len(draws) - 1:
            return c + 1
        rest = draws[c + 1] * total
        for i in range(n):
            if nearest[i] > 0:
                seed = i
                rest -= nearest[i]
                if rest < 0:
                    break
    return 1


@inner
def _price_moves(
    squares: np.ndarray,
    labels: np.ndarray,
    products: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Write what each point's best move would add to the squares: for all at once, in vector instructions."""
    k, n = products.shape
    for i in range(n):
        changes[i] = 1e300
    for c in range(k):
        size, offset = sizes[c], offsets[c]
        for i in range(n):
            cost = (size * squares[i] - 2 * products[c, i] + offset) * (1 / (size + 1))
            cost += 1e300 if labels[i] == c else 0.0
            changes[i] = cost if cost < changes[i] else changes[i]
    for c in range(k):
        size, offset, share = sizes[c], offsets[c], 1 / (sizes[c] - 1) if sizes[c] > 1 else 0.0
        for i in range(n):
            saving = (size * squares[i] - 2 * products[c, i] + offset) * share
            changes[i] -= saving if labels[i] == c else 0.0
