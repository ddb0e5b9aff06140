"""The in-group proportion, and the agreement of marker effects, against signatures of permuted features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stratabench.numerics.random import stream
from stratabench.transfer.reference import unit_rows

_BLOCK_CELLS = 2_000_000
_BORROWED = 0.1  # A subtype that has lost its own effects then agrees at 0.3, and does not pass.


def in_group_proportion(
    values: pd.DataFrame,
    centroids: pd.DataFrame,
    labels: pd.Series | None = None,
    *,
    permutations: int = 999,
    seed: int = 0,
) -> pd.DataFrame:
    """Each subtype's share of patients whose nearest neighbour is of the same subtype, with its test.

    Nearness is Pearson's correlation over the features that both tables have. The null leaves the patients
    as they are, and permutes the centroids' features along each of their principal axes. So a small p says
    that the signature follows the cohort's correlations, not that the subtypes are discrete.

    Parameters
    ----------
    values : DataFrame of shape (patients, features)
        Each feature centred, with no missing cell.
    centroids : DataFrame of shape (subtypes, features)
        The signature.
    labels : Series, optional
        Each patient's subtype. By default, that of the centroid with which they correlate most.
    permutations : int, default 999
        The number of null signatures.
    seed : int, default 0
        Seeds them.

    Returns
    -------
    DataFrame
        By subtype: `patients`, `igp` and `igp_p`; then `marker_r`, the uncentred correlation between the
        subtype's effect in the centroids and in `values`, and `marker_p`. NaN for a subtype with no patient,
        or with all. An effect is the difference from the mean of the subtypes. The average subtype counts a
        tenth as much as the subtype itself, and so decides for one that lies between the others.

    Notes
    -----
    clusterRepro compares only with null groups that happen to have the subtype's size, and may find none.
    Here each permuted centroid takes exactly that many of its nearest patients, so every permutation counts.

    References
    ----------
    Kapp and Tibshirani 2007, Biostatistics 8:9.
    """
    features = centroids.columns.intersection(values.columns, sort=False)
    table, signature = values[features].to_numpy(dtype=float), centroids[features].to_numpy(dtype=float)
    rows = unit_rows(table)
    if labels is None:
        labels = pd.Series(centroids.index[(rows @ unit_rows(signature).T).argmax(axis=1)], values.index)
    members = labels[values.index].to_numpy() == centroids.index.to_numpy()[:, None]
    sizes, neighbours = members.sum(axis=1), _nearest_neighbours(rows)
    centred = table - table.mean(axis=0)

    def measured(groups: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        kept = (groups & groups[..., neighbours]).sum(axis=-1) / np.maximum(sizes, 1)
        sums = (groups.reshape(-1, len(table)).astype(float) @ centred).reshape(signatures.shape)
        return np.stack([kept, _agreement(signatures, sums / np.maximum(sizes, 1)[:, None], sizes > 0)])

    igp, agreement = measured(members, signature)
    # Patients who are chosen by a signature agree with it, so the test chooses them as the null does.
    by_rule = measured(_nearest_groups(rows, signature[None], sizes), signature[None])[1, 0]
    reached = np.ones((2, len(sizes)))
    for drawn in _permuted(signature, permutations, len(table), stream(seed, "shuffled centroids")):
        null = measured(_nearest_groups(rows, drawn, sizes), drawn)
        reached += (null >= np.stack([igp, by_rule])[:, None] - 1e-12).sum(axis=1)
    igp_p, marker_p = reached / (permutations + 1)
    found = pd.DataFrame({"igp": igp, "igp_p": igp_p, "marker_r": agreement, "marker_p": marker_p})
    found[(sizes == 0) | (sizes == len(table))] = np.nan
    found.insert(0, "patients", sizes)
    return found.set_axis(centroids.index)


def _agreement(centroids: np.ndarray, means: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The correlation of each subtype's effects in two sets of means, which are by subtype and feature.

    A subtype that lies between the others has no effect of its own, and its correlation would be noise. So
    the average subtype's products are added with a small weight, and then its neighbours decide.
    """
    weights = present / max(present.sum(), 1)
    first, second = (own - (weights @ own)[..., None, :] for own in (centroids, means))
    products = np.stack(
        [np.sum(a * b, axis=-1) for a, b in ((first, second), (first, first), (second, second))]
    )
    both, of_first, of_second = products + _BORROWED * (products @ weights)[..., None]
    return both / np.maximum(np.sqrt(of_first * of_second), 1e-12)


def _nearest_neighbours(rows: np.ndarray) -> np.ndarray:
    nearest, step = [], max(_BLOCK_CELLS // len(rows), 1)
    for start in range(0, len(rows), step):
        correlations = rows[start : start + step] @ rows.T
        np.fill_diagonal(correlations[:, start:], -np.inf)
        nearest.append(correlations.argmax(axis=1))
    return np.concatenate(nearest)


def _permuted(
    signature: np.ndarray, count: int, patients: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Blocks of null signatures, each of shape (draws, subtypes, features)."""
    axes = np.linalg.svd(signature, full_matrices=False)[0]
    rotated = axes.T @ signature
    step = max(_BLOCK_CELLS // 8 // (len(signature) * max(signature.shape[1], patients)), 1)
    for start in range(0, count, step):
        yield axes @ rng.permuted(np.tile(rotated, (min(step, count - start), 1, 1)), axis=2)


def _nearest_groups(rows: np.ndarray, signatures: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each centroid, the `sizes` patients who prefer it most to the best of the other centroids."""
    draws, k, width = signatures.shape
    correlations = (unit_rows(signatures).reshape(-1, width) @ rows.T).reshape(draws, k, -1)
    groups = np.zeros(correlations.shape, dtype=bool)
    for subtype in np.flatnonzero(sizes):
        behind = np.delete(correlations, subtype, axis=1).max(axis=1) - correlations[:, subtype]
        chosen = np.argpartition(behind, sizes[subtype] - 1, axis=1)[:, : sizes[subtype]]
        np.put_along_axis(groups[:, subtype], chosen, True, axis=1)
    return groups
