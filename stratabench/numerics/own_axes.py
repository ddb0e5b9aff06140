"""The axes along which one study varies and no other does, such as a batch's or a dye's.

Where the others vary along an axis too, but far less, the excess is that study's own. Studies that spread in
unlike directions would otherwise fall into clusters of their own, even if their means are the same.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from stratabench.numerics.features import evenly_spaced, leading_eigenpairs

_SEARCHED_AXES = 16
_OWN_VARIANCE = 6  # An axis is a study's own at this many times its variance in each of the others.
_MOST_VARIANCE = 2  # Below that, it is shrunk to this many times the most that another study has.
_ABOVE_NOISE = 1.2  # Times the largest variance that independent features give.
_FEWEST_FEATURES, _FEWEST_PATIENTS, _MOST_PATIENTS = 20, 8, 600


class _Study(NamedTuple):
    """A study's rows with their centred values, a sample of those, and each feature's variance."""

    rows: np.ndarray
    values: np.ndarray
    sample: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray) -> Self:
        own = values[rows].astype(np.float32, copy=False)
        missing = np.isnan(own)
        own[missing] = 0
        own -= own.sum(axis=0) / np.maximum(len(own) - missing.sum(axis=0), 1)
        own[missing] = 0
        sample = own
        if len(own) > _MOST_PATIENTS:  # By value, so that the patients' order does not matter.
            sample = own[np.argsort(own[:, 0])[evenly_spaced(len(own), _MOST_PATIENTS)]]
        return cls(rows, own, sample, np.einsum("ij,ij->j", sample, sample) / (len(sample) - 1))


def own_variation(values: np.ndarray, studies: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each study that has axes of its own, its rows and the part of their values that those explain.

    Parameters
    ----------
    values : ndarray of shape (patients, features)
        On one scale in all studies, with NaN where missing.
    studies : ndarray of shape (patients,)
    """
    members = [np.flatnonzero(studies == study) for study in np.unique(studies)]
    members = [rows for rows in members if len(rows) >= _FEWEST_PATIENTS]
    if len(members) < 2 or values.shape[1] < _FEWEST_FEATURES:
        return
    every = [_Study.of(values, rows) for rows in members]
    for study in every:
        directions, shared = _directions(study.sample, [other for other in every if other is not study])
        kept = np.sqrt(np.where(shared < 1 / _OWN_VARIANCE, 0, _MOST_VARIANCE * shared), dtype=np.float32)
        if len(own := np.argsort(shared)[: np.count_nonzero(kept < 1)]):
            scores = np.linalg.qr(study.values @ directions[:, own])[0]
            yield study.rows, scores * (1 - kept[own]) @ (scores.T @ study.values)


def without_own_axes(values: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """The values less their `own_variation`. Each study's mean stays."""
    cleaned = values.copy()
    for rows, own in own_variation(values, studies):
        cleaned[rows] -= own
    return cleaned


def _directions(own: np.ndarray, others: list[_Study]) -> tuple[np.ndarray, np.ndarray]:
    """Combinations of a study's axes above its noise, and the largest share of each that another has."""
    (n, width), count = own.shape, min(_SEARCHED_AXES, len(own) // 4, own.shape[1] // 4)
    squares, vectors = leading_eigenpairs(own @ own.T, count)
    # The noise that is left after the first 0, 1, 2, ... axes. A real axis stands above what it leaves.
    taken = np.arange(count + 1)
    left = np.maximum(np.einsum("ij,ij->", own, own) - np.r_[0, squares.cumsum()], 1e-6)
    noises = left / (n - 1 - taken) / (width - taken)
    is_above = squares / (n - 1) > _ABOVE_NOISE * noises[1:] * (1 + np.sqrt(width / n)) ** 2
    real = int((taken[1:] * is_above).max())
    variances, noise = squares[:real] / (n - 1), noises[real]
    axes = own.T @ vectors[:, :real] / np.sqrt(squares[:real])
    # An axis gains variance from the noise that it was fitted to, and misses as much of the true direction.
    axes = (axes * np.sqrt(variances) / (variances - noise * (1 + width / n))).astype(np.float32)
    # What each other study has along the axes, beyond independent features, over what this one has.
    relative = np.array(
        [
            (scores := other.sample @ axes).T @ scores / (len(scores) - 1) - (axes.T * other.variances) @ axes
            for other in others
        ]
    )
    turns = np.linalg.eigh(np.tensordot([len(other.sample) for other in others], relative, 1))[1]
    largest = np.einsum("ia,sij,ja->sa", turns, relative, turns).max(axis=0)
    return (axes @ turns).astype(np.float32), largest
