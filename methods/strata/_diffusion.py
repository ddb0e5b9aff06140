"""Patients placed by where a short random walk over their neighbours leads."""

import numpy as np

from stratabench.numerics.centroids import on_sphere
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs

_LANDMARKS = 500
_NEAR_SHARE, _FEWEST_NEAR = 0.25, 8
_STEPS = 4
_AXES = 24
_BLOCK = 5000


def diffused(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Diffusion coordinates (Coifman & Lafon 2006) through landmarks, learned from the patients at `rows`.

    The walk mixes within a group and seldom leaves it, so groups of unequal spread become equally compact.
    """
    sphere = on_sphere(points)
    landmarks = sphere[rows[evenly_spaced(len(rows), _LANDMARKS)]]
    steps = _steps(sphere[rows], landmarks)
    visits = steps.mean(axis=0)
    centred = (steps - visits) / np.sqrt(visits)
    variances, axes = leading_eigenpairs(centred.T @ centred / len(rows), _AXES)
    onto = axes * np.maximum(variances, 0) ** ((_STEPS - 1) / 2) / np.sqrt(visits)[:, None]
    blocks = np.array_split(sphere, 1 + len(sphere) // _BLOCK)
    return on_sphere(np.vstack([(_steps(block, landmarks) - visits) @ onto for block in blocks]))


def _steps(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The chance of a step to each landmark. It falls to 0 without a jump, so no near tie matters."""
    near = min(max(int(_NEAR_SHARE * len(landmarks)), _FEWEST_NEAR), len(landmarks) - 1)
    squares = (landmarks**2).sum(axis=1) - 2 * points @ landmarks.T
    weights = np.maximum(np.partition(squares, near, axis=1)[:, [near]] + 1e-9 - squares, 0)
    return weights / weights.sum(axis=1, keepdims=True)
