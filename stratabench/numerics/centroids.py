"""k-means without random starts, on many versions of the same patients at once."""

import numpy as np

from stratabench.numerics.compiled import kernel

_SWEEPS = 15
_POWER_STEPS = 6


def on_sphere(points: np.ndarray) -> np.ndarray:
    """Centred points at nearly unit length, so that clusters differ in kind more than in degree.

    Points close to the centre have no clear direction, and stay close to it.
    """
    squares = (points**2).sum(axis=-1, keepdims=True)
    return points / np.sqrt(squares + np.median(squares, axis=-2, keepdims=True) / 4 + 1e-12)


def memberships(labels: np.ndarray) -> np.ndarray:
    """From versions by patients to indicators: versions by clusters by patients."""
    return (labels[..., None, :] == np.arange(labels.max() + 1)[:, None]).astype(np.float32)


def explained_share(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The share of the variance that lies between the clusters, for each version."""
    centred, members = points - points.mean(axis=-2, keepdims=True), memberships(labels)
    between = ((members @ centred) ** 2).sum(axis=-1) / np.maximum(members.sum(axis=-1), 1)
    return between.sum(axis=-1) / np.maximum((centred**2).sum(axis=(-2, -1)), 1e-12)


def lloyd(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Refine each row of `labels` (starts by patients) by Lloyd's rule."""
    labels, columns = labels.astype(np.int32), np.ascontiguousarray(points.T, np.float32)
    scratch = _scratch(labels.max() + 1, *points.shape)
    for own in labels:
        _sweep(columns, own, *scratch)
    return labels.astype(np.int64)


def growing_kmeans(points: np.ndarray, most: int) -> np.ndarray:
    """Labels for k = 2 to `most`, by versions by patients.

    For each next k, the cluster with the longest principal axis is halved, and then all are refined.
    """
    versions, n, width = points.shape
    grown = np.empty((versions, most - 1, n), np.int16)
    scratch = np.empty((width, n), np.float32), np.empty(width, np.float32), *_scratch(most, n, width)
    for columns, own in zip(np.ascontiguousarray(points.mT, np.float32), grown, strict=True):
        _grow(columns, own, np.zeros(n, np.int32), np.empty(n + 1, np.uint32), *scratch)
    return grown.swapaxes(0, 1)


def extended(points: np.ndarray, subsamples: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subsample's clusters with all patients at the nearest centre, and the silhouette of those.

    `subsamples` holds rows of `points`, and `labels` their clusters. The silhouette takes the root mean
    square of a patient's distances to a cluster for their mean, so it needs no distances between patients.
    """
    (n, width), k = points.shape, labels.max() + 1
    everyone, silhouettes = np.zeros((len(labels), n), np.uint8), np.empty(len(labels))
    scratch = (np.empty(shape, np.float32) for shape in ((k, width), k, k, (4, n)))
    points = np.ascontiguousarray(points, np.float32)
    _extend(points, points.T.copy(), subsamples, labels.copy(), everyone, silhouettes, *scratch)
    return everyone, silhouettes


def _scratch(k: int, n: int, width: int) -> tuple[np.ndarray, ...]:
    """What `_sweep` works in: the clusters' sums and sizes, two rows of costs, and each nearest cluster."""
    return *(np.empty(shape, np.float32) for shape in ((k, width), k, (2, n))), np.zeros(n, np.int32)


@kernel
def _grow(
    columns: np.ndarray,
    grown: np.ndarray,
    labels: np.ndarray,
    members: np.ndarray,
    residuals: np.ndarray,
    axis: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    costs: np.ndarray,
    nearest: np.ndarray,
) -> None:
    width, n = columns.shape
    _sweep(columns, labels, sums[:1], sizes[:1], costs, nearest)
    for k in range(1, len(sizes)):
        start, most, widest = 0, np.float32(0), (0, 0)
        for c in range(k):
            stop = start  # Each cluster's members are laid side by side, so that the loops run over patients.
            for i in range(n):
                members[stop] = i
                stop += labels[i] == c
            own = members[start:stop]
            for j in range(width):
                centre = sums[c, j] / sizes[c]
                for i in range(len(own)):
                    residuals[j, i] = columns[j, own[i]] - centre
            spread = _along_axis(residuals, axis, costs[0, start:stop])
            if spread > most:
                most, widest = spread, (start, stop)
            start = stop
        for i in range(widest[0], widest[1]):
            if costs[0, i] > 0:
                labels[members[i]] = k
        _sweep(columns, labels, sums[: k + 1], sizes[: k + 1], costs, nearest)
        for i in range(n):
            grown[k - 1, i] = labels[i]


@kernel
def _along_axis(residuals: np.ndarray, axis: np.ndarray, along: np.ndarray) -> np.float32:
    """Fill in a cluster's places on its principal axis, and return their sum of squares.

    The axis starts at the first member, so the coordinates' signs and order do not matter.
    """
    width, n = len(axis), len(along)
    for i in range(n):
        along[i] = i == 0
    for _ in range(_POWER_STEPS):
        square = np.float32(1e-24)
        for j in range(width):
            total = np.float32(0)
            for i in range(n):
                total += along[i] * residuals[j, i]
            axis[j], square = total, square + total * total
        along[:] = 0
        for j in range(width):
            weight = axis[j] / np.sqrt(square)
            for i in range(n):
                along[i] += weight * residuals[j, i]
    spread = np.float32(0)
    for i in range(n):
        spread += along[i] * along[i]
    return spread


@kernel
def _extend(
    points: np.ndarray,
    columns: np.ndarray,
    subsamples: np.ndarray,
    labels: np.ndarray,
    everyone: np.ndarray,
    silhouettes: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    squares: np.ndarray,
    costs: np.ndarray,
) -> None:
    width, n = columns.shape
    cost, least, own, other = costs[0], costs[1], costs[2], costs[3]
    for version in range(len(labels)):
        sums[:] = 0
        sizes[:] = 0
        squares[:] = 0
        for i in range(labels.shape[1]):
            c, point, square = labels[version, i], points[subsamples[version, i]], np.float32(0)
            for j in range(width):
                sums[c, j] += point[j]
                square += point[j] * point[j]
            sizes[c] += 1
            squares[c] += square
        costs[:] = np.float32(1e30)
        nearest = everyone[version]
        for c in range(len(sizes)):
            if sizes[c] == 0:
                continue
            cost[:] = 0
            spread = squares[c] / sizes[c]
            for j in range(width):
                centre = sums[c, j] / sizes[c]
                spread -= centre * centre
                for i in range(n):
                    cost[i] += (columns[j, i] - centre) * (columns[j, i] - centre)
            spread = max(spread, np.float32(1e-12))
            for i in range(n):
                nearer, mean_square = cost[i] < least[i], cost[i] + spread
                other[i] = min(other[i], own[i] if nearer else mean_square)
                own[i] = mean_square if nearer else own[i]
                nearest[i] = c if nearer else nearest[i]
                least[i] = min(least[i], cost[i])
        total = np.float32(0)
        for i in range(n):
            within, between = np.sqrt(own[i]), np.sqrt(other[i])
            total += (between - within) / max(within, between)
        silhouettes[version] = total / n if other[0] < 1e29 else 0


@kernel
def _sweep(
    columns: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    costs: np.ndarray,
    nearest: np.ndarray,
) -> None:
    width, n = columns.shape
    sums[:] = 0
    sizes[:] = 0
    for i in range(n):
        nearest[i] = labels[i]
    for sweep in range(_SWEEPS):
        moved = False
        for i in range(n):
            if sweep == 0 or nearest[i] != labels[i]:
                moved, old, new = True, np.uint32(labels[i]), np.uint32(nearest[i])
                if sweep > 0:
                    sizes[old] -= 1
                    for j in range(width):
                        sums[old, j] -= columns[j, i]
                sizes[new] += 1
                for j in range(width):
                    sums[new, j] += columns[j, i]
                labels[i] = new
        if not moved:
            return
        costs[0] = np.float32(1e30)
        for c in range(len(sizes)):
            if sizes[c] > 0:
                costs[1] = 0
                for j in range(width):
                    centre = sums[c, j] / sizes[c]
                    for i in range(n):
                        costs[1, i] += centre * (centre - np.float32(2) * columns[j, i])
                for i in range(n):
                    nearest[i] = np.int32(c) if costs[1, i] < costs[0, i] else nearest[i]
                    costs[0, i] = min(costs[0, i], costs[1, i])
