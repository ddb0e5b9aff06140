"""Provisional subtypes of studies that are not yet aligned.

A normal mixture with one covariance, in which each study has its own shift, gain and mix of the subtypes.
Only the patients' positions within their study count, so a study that lacks a subtype is told by its shape.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from stratabench.numerics.centroids import growing_kmeans
from stratabench.numerics.gaps import PATIENTS_PER_AXIS, renumbered, weakest_gap
from stratabench.transfer.ridge import indicators

_MOST_AXES, _MOST_SUBTYPES = 10, 10
_PATIENCE = 2  # So many more subtypes are tried beyond the best number.
_STARTING_STUDIES = 2
_STEPS, _MATCHING_STEPS, _SETTLING_STEPS = 8, 5, 3
# Real subtypes are only roughly normal, so among overlapping ones a wrong mix can fit better, at any n.
# Each study therefore gets this share of further patients, who have the mix of all.
_LIKE_OTHERS = 0.05
_EXPECTED_PATIENTS = 4  # The weight of a mix that other evidence suggests.


class Subtyping(NamedTuple):
    """`chances` are by subtype and patient."""

    likelihood: float
    chances: np.ndarray
    centres: np.ndarray
    precision: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return renumbered(self.chances.argmax(axis=0))


@dataclass(frozen=True, eq=False)
class ShiftedMixture:
    """`points` are centred within each of the `studies`, which count from 0."""

    points: np.ndarray
    studies: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, studies: np.ndarray) -> Self:
        points = points[:, : np.clip(len(points) // PATIENTS_PER_AXIS, 1, _MOST_AXES)]
        return cls(points - _means(points, studies)[studies], studies)

    @cached_property
    def _members(self) -> np.ndarray:
        return indicators(self.studies)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.studies)

    def best(self) -> Subtyping:
        """At the number of subtypes that Schwarz's criterion chooses, which can be one.

        k-means gives the starts: on all patients, and within the largest studies, which no shift disturbs.
        """
        n, width = self.points.shape
        most = int(np.clip(n // PATIENTS_PER_AXIS, 2, _MOST_SUBTYPES))
        cost = (width + len(self._sizes)) * np.log(n) / 2
        largest = np.argsort(-self._sizes, kind="stable")[:_STARTING_STUDIES]
        parts = [self.points, *(self.points[self.studies == study] for study in largest)]
        grown = [growing_kmeans(own[None], most)[:, 0] for own in parts]
        best = self._climbed(np.ones((1, n)))
        for k in range(2, most + 1):
            if k > len(best.centres) + _PATIENCE:
                break
            fits = (self._started(own, labels[k - 2]) for own, labels in zip(parts, grown, strict=True))
            found = self.matched(max(fits, key=lambda fit: fit.likelihood))
            best = max(best, found, key=lambda fit: fit.likelihood - cost * len(fit.centres))
        return best

    def at(self, labels: np.ndarray) -> Subtyping:
        """The fit of these subtypes."""
        return self._climbed(indicators(labels).T, steps=1)

    def mixes(self, chances: np.ndarray) -> np.ndarray:
        """By study and subtype."""
        return (chances @ self._members / self._sizes).T

    def has_gaps(self, fit: Subtyping, steps: np.ndarray) -> bool:
        """Whether there are several subtypes, between all of which patients thin out, however little."""
        shifted = self.points + (self.mixes(fit.chances) @ fit.centres)[self.studies]
        labels, steps = fit.labels, steps[:, : shifted.shape[1]]
        return bool(labels.any() and weakest_gap(shifted, labels, steps)[0] > 0)

    def settled(self, fit: Subtyping, mixes: np.ndarray) -> Subtyping:
        """The fit a few steps from these mixes. With more, overlapping subtypes would drift."""
        return self._climbed(self._chances_from(fit, mixes[:, None]), _SETTLING_STEPS)

    def _started(self, points: np.ndarray, labels: np.ndarray) -> Subtyping:
        """From a partition of some of the points."""
        labels = renumbered(labels)
        centres = _means(points, labels)
        nearest = np.eye(len(centres))[:, cdist(self.points, centres).argmin(axis=1)]
        if len(points) == len(self.points):
            return self._climbed(nearest)
        within = points - centres[labels]
        spread = within.T @ within + np.diag(self.points.var(axis=0) + 1e-12) * points.shape[1]
        return self.matched(Subtyping(0, nearest, centres, np.linalg.inv(spread / len(points))))

    def matched(self, fit: Subtyping, expected: np.ndarray | None = None) -> Subtyping:
        """Each study also tries the mix of all, the lack of each subtype, and each subtype alone.

        Any `expected` mixes decide where the shapes cannot, as for a study that has only one subtype.
        """
        own, k = self.mixes(fit.chances), len(fit.centres)
        usual = fit.chances.mean(axis=1) + 1e-9
        others = np.vstack([usual, (1 - np.eye(k)) * usual + 1e-12, np.eye(k)])
        others /= others.sum(axis=1, keepdims=True)
        starts = np.hstack([own[:, None], np.broadcast_to(others, (len(own), *others.shape))])
        return self._climbed(self._chances_from(fit, starts, expected))

    def _chances_from(
        self, fit: Subtyping, starts: np.ndarray, expected: np.ndarray | None = None
    ) -> np.ndarray:
        """With the subtypes held fixed, each study climbs from its starting mixes, and keeps the best."""
        usual, chances = fit.chances.mean(axis=1), np.empty(fit.chances.shape)
        weights, width = fit.centres @ fit.precision, self.points.shape[1]
        products = weights @ fit.centres.T
        for study, mixes in enumerate(starts):
            points = self.points[self.studies == study]
            scores, square = (
                (weights @ points.T).astype(np.float32),
                np.sum(points @ fit.precision * points) / len(points),
            )
            # The gain at which the study spreads as far as its mix would.
            between = mixes @ products.diagonal() - np.sum(mixes @ products * mixes, axis=1)
            gains = np.sqrt((between + width) / (square + 1e-9))
            for _ in range(_MATCHING_STEPS):
                shares = _log_shares(mixes, usual)
                offsets = (mixes @ products - products.diagonal() / 2 + shares).astype(np.float32)
                own, sums = _normalised(scores * gains[:, None, None].astype(np.float32) + offsets[..., None])
                fits = sums.mean(axis=1) - (np.sum(mixes @ products * mixes, axis=1) + square * gains**2) / 2
                fits += width * np.log(gains)
                mixes, gains = (
                    own.mean(axis=2),
                    _gains(square, np.tensordot(own, scores) / len(points), width),
                )
            if expected is None:
                fits += _LIKE_OTHERS * shares @ usual
            else:
                fits += _EXPECTED_PATIENTS * mixes @ _log_shares(expected[study], usual) / len(points)
            chances[:, self.studies == study] = own[fits.argmax()]
        return chances

    def _climbed(self, chances: np.ndarray, steps: int = _STEPS) -> Subtyping:
        """Steps of expectation and maximisation."""
        (n, width), studies, sizes = self.points.shape, self.studies, self._sizes
        gains, ridge = np.ones(len(sizes)), 1e-4 * np.diag(self.points.var(axis=0) + 1e-12)
        for _ in range(steps):
            counts = (chances @ self._members).T
            mixes, usual = counts / sizes[:, None], counts.sum(axis=0) / n
            scaled, departures = self.points * gains[studies, None], chances - mixes.T[:, studies]
            totals = departures @ scaled
            centres = np.linalg.solve(np.diag(n * usual + 1e-3) - counts.T @ mixes, totals)
            precision = np.linalg.inv((scaled.T @ scaled - totals.T @ centres) / n + ridge)
            white = self.points @ precision
            own, fitted = (
                np.einsum("ij,ij->i", white, part) @ self._members
                for part in (self.points, departures.T @ centres)
            )
            gains = _gains(own / sizes, fitted / sizes, width)
            gains /= np.exp(np.log(gains) @ sizes / n)
            weights, shares = centres @ precision, _log_shares(mixes, usual)
            products = weights @ centres.T
            offsets = mixes @ products - products.diagonal() / 2 + shares
            chances, sums = _normalised(weights @ self.points.T * gains[studies] + offsets.T[:, studies])
        squares = own @ gains**2 + sizes @ np.sum(mixes @ products * mixes, axis=1)
        likelihood = sums.sum() - squares / 2 + n * np.linalg.slogdet(precision)[1] / 2
        likelihood += _LIKE_OTHERS * sizes @ (shares - np.log(usual + 1e-12)) @ usual
        return Subtyping(float(likelihood), chances, centres, precision)


def _gains(squares: np.ndarray, products: np.ndarray, width: int) -> np.ndarray:
    """The likeliest, from the whitened points' mean square and mean product with their centres."""
    return (products + np.sqrt(products**2 + 4 * squares * width)) / (2 * squares + 1e-9) + 1e-6


def _log_shares(mixes: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.log((mixes + _LIKE_OTHERS * usual) / (1 + _LIKE_OTHERS) + 1e-12)


def _normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax over the last axis but one, and the log of its divisor. `logs` is overwritten."""
    logs -= (top := logs.max(axis=-2, keepdims=True))
    sums = np.exp(logs, out=logs).sum(axis=-2, keepdims=True)
    return logs / sums, (top + np.log(sums)).squeeze(-2)


def _means(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = indicators(groups)
    return members.T @ points / members.sum(axis=0)[:, None]
