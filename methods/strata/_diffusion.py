"""Patients placed by where a short random walk over their neighbours leads."""

from collections.abc import Sequence

import numpy as np

from stratabench.numerics.centroids import on_sphere
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs

_LANDMARKS = 500
_NEAR_SHARE, _FEWEST_NEAR = 0.25, 8
_STEPS = 4
_AXES, _JOINT_AXES = 24, 30
_BLOCK = 2000


def with_diffusion(plain: np.ndarray, parts: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """The principal axes of `plain` and the walk's coordinates. The walk alone would split a large class."""
    both = np.hstack([plain, diffused(parts, rows)])
    return both @ leading_eigenpairs(np.cov(both[rows].T), _JOINT_AXES)[1]


def diffused(parts: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Diffusion coordinates (Coifman & Lafon 2006) through landmarks, learned from the patients at `rows`.

    Each step goes to a neighbour in one of the `parts`. The walk mixes within a group and seldom leaves it,
    so groups of unequal spread become equally compact, and a split that only one view makes fades.
    """
    spheres = [on_sphere(part).astype(np.float32) for part in parts]
    spreads = np.array([np.linalg.norm(part) + 1e-12 for part in parts], np.float32)
    landmarks = rows[evenly_spaced(len(rows), _LANDMARKS)]

    def steps(patients: np.ndarray) -> np.ndarray:
        each = [_steps(sphere[patients], sphere[landmarks]) for sphere in spheres]
        return np.tensordot(spreads / spreads.sum(), each, 1)

    visits = (learned := steps(rows)).mean(axis=0)
    centred = (learned - visits) / np.sqrt(visits)
    variances, axes = leading_eigenpairs((centred.T @ centred).astype(float) / len(rows), _AXES)
    onto = axes * np.maximum(variances, 0) ** ((_STEPS - 1) / 2) / np.sqrt(visits)[:, None]
    blocks = np.array_split(np.arange(n := len(spheres[0])), 1 + n // _BLOCK)
    everyone = [learned] if len(rows) == n else map(steps, blocks)
    return on_sphere(np.vstack([(block - visits) @ onto for block in everyone]))


def _steps(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The chance of a step to each landmark. It falls to 0 without a jump, so no near tie matters."""
    near = min(max(int(_NEAR_SHARE * len(landmarks)), _FEWEST_NEAR), len(landmarks) - 1)
    squares = (landmarks**2).sum(axis=1) - 2 * points @ landmarks.T
    weights = np.maximum(np.partition(squares, near, axis=1)[:, [near]] + 1e-4 - squares, 0)
    return weights / weights.sum(axis=1, keepdims=True)
