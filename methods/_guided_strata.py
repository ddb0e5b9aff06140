"""Guided strata: subtypes that differ in their data and in an outcome. docs/guided.md gives it exactly.

Without the outcome, it lists the partitions that the data support, and makes a basis for a risk score. The
outcome then chooses between those partitions and the score. If the score wins, the groups are its slices.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from stratabench.cohort import NOISE, PreparedViews
from stratabench.errors import Declined
from stratabench.methods._guided import Assignment, Description, GuidedMethod, by_risk
from stratabench.methods._strata import StrataTestedLater
from stratabench.numerics.centroids import lloyd
from stratabench.numerics.embedding import Embedding, all_components
from stratabench.numerics.features import leading_eigenpairs
from stratabench.numerics.gaps import SharedCovariance, leading_axes, renumbered, weakest_gap
from stratabench.numerics.guide import Guide
from stratabench.prepare import one_per_subject
from stratabench.settings import Count

# The risk score.
_BASIS = 128
_JOINT_WEIGHT = 0.6
_SCORE_VARIANCE = 0.6  # Of the log hazard between patients, before the outcome is seen.
_PATIENTS_PER_SLICE, _FEWEST_SLICES, _MOST_SLICES = 40, 3, 5

# Partitions that the data support.
_STARTS, _MOST_SPLITS = 12, 4
_GAP_Z, _SMALLEST_SHARE, _SAME_SHARE = 3.0, 0.05, 0.9
_CLUSTER_VARIANCE = 0.3  # Of the log hazard between clusters.
_LEAST_EVIDENCE = 2.5  # The log Bayes factor that clusters need, since there are several tries.
_KEPT_EVIDENCE = 0.85  # And their least share of the score's.
_DISTINCT_CHI2 = 4.0


class _Candidate(NamedTuple):
    """Each patient's cluster. Testing whether the data support them is slow, and most lose without it."""

    clusters: np.ndarray
    is_supported: Callable[[], bool] = lambda: True


class _Space(NamedTuple):
    """`basis` has a row for each patient. `slices` is the number to cut."""

    patients: pd.Index
    basis: np.ndarray
    candidates: list[_Candidate]
    slices: int

    @property
    def most_clusters(self) -> int:
        return max((int(own.clusters.max()) + 1 for own in self.candidates if own.is_supported()), default=1)


class _Choice(NamedTuple):
    """The clusters that were joined into the groups; None if the groups are slices."""

    clusters: np.ndarray | None


@dataclass(eq=False, repr=False)
class GuidedStrata(GuidedMethod[_Space]):
    """Subtypes that the data support and that differ in the outcome, or else slices of a risk score.

    The candidates are strata's subtypes and any further splits with a gap, all found without the outcome.
    The one that best accounts for the outcome is taken, and its clusters of like risk are joined. Where a
    ridge regression on the views' components accounts for it clearly better, its score is cut into equal
    slices.

    Parameters
    ----------
    n_clusters : int or None, default None
        The number of groups. By default the outcome decides which clusters are joined, and there are three to
        five slices, by the size of the cohort.
    slices : bool, default True
        With False, the groups are always clusters that the data support, even where slices would foretell the
        outcome better. Without such clusters there is one group.
    """

    n_clusters: Count | None = None
    _: KW_ONLY
    slices: bool = True

    def represent(self, views: PreparedViews) -> _Space:
        """See `GuidedMethod.represent`."""
        single = one_per_subject(views.patients, views)
        strata = StrataTestedLater().fit(views)
        embedding = strata.embedding_of(views, single)
        splits = [_placed(split, embedding.rows, len(views.patients)) for split in _gapped_splits(embedding)]
        candidates = [
            _Candidate(
                strata.labels_.reindex(views.patients, fill_value=NOISE).to_numpy(), strata.are_subtypes
            ),
            *map(_Candidate, [*splits, *(_crossed(*pair) for pair in combinations(splits, 2))]),
        ]
        slices = int(np.clip(len(single) // _PATIENTS_PER_SLICE, _FEWEST_SLICES, _MOST_SLICES))
        space = _Space(views.patients, _basis(views, single, embedding), candidates, slices)
        if not self.slices and (most := space.most_clusters) < (self.n_clusters or 1):
            raise Declined(f"The data support no more than {most} of the {self.n_clusters} clusters.")
        return space

    def assign(self, space: _Space, rows: np.ndarray, guide: Guide, rng: np.random.Generator) -> Assignment:
        """See `GuidedMethod.assign`."""
        score, evidence = _ridge_score(space.basis, rows, guide)
        clusters, to_beat = None, max(_KEPT_EVIDENCE * evidence, _LEAST_EVIDENCE) if self.slices else -np.inf
        for partition, is_supported in space.candidates:
            if partition.max() + 1 >= (self.n_clusters or 2):
                evidence = _evidence(*_excess(partition, rows, guide))
                if evidence > to_beat and is_supported():
                    clusters, to_beat = partition, evidence
        if clusters is None and not self.slices:
            return Assignment(np.zeros(len(score), int), score, _Choice(np.zeros(len(score), int)))
        if clusters is None:
            count = self.n_clusters or space.slices
            cuts = np.sort(score[rows])[len(rows) * np.arange(1, count) // count]
            return Assignment(renumbered(np.searchsorted(cuts, score, "right")), score, _Choice(None))
        groups = np.append(_joined_by_risk(*_excess(clusters, rows, guide), self.n_clusters), NOISE)[clusters]
        return Assignment(by_risk(groups, rows, guide), score, _Choice(clusters))

    def describe(self, space: _Space, found: Assignment) -> Description:
        """See `GuidedMethod.describe`."""
        details, clusters = pd.DataFrame(index=space.patients), found.model.clusters
        if clusters is None:
            note = (
                "The data do support clusters, but these did not account for the outcome well enough. With "
                "`--param slices=false`, the groups are such clusters all the same."
            )
            return Description((note,) if space.most_clusters > 1 else (), are_slices=True)
        if clusters.max() == found.groups.max():
            return Description()
        note = (
            f"The data support {clusters.max() + 1} clusters, which are in the column `part`. Those that the "
            f"outcome did not tell apart were joined, which left {found.groups.max() + 1} groups."
        )
        return Description((note,), patient_details=details.assign(part=clusters))


def _basis(views: PreparedViews, single: pd.Index, embedding: Embedding) -> np.ndarray:
    """The principal axes of the joint space beside every view's own components, of total variance 1."""
    blocks = list(all_components(views, single, _BASIS))
    weighted = [(rows, scores / np.sqrt(len(blocks))) for rows, scores in blocks]
    columns = []
    for rows, scores in [(embedding.rows, _JOINT_WEIGHT * embedding.points), *weighted]:
        columns.append(np.zeros((len(views.patients), scores.shape[1])))
        columns[-1][rows] = scores
    joined, counted = np.hstack(columns), views.patients.isin(single)
    joined -= joined[counted].mean(axis=0)
    variances, axes = leading_eigenpairs(joined[counted].T @ joined[counted] / counted.sum(), _BASIS)
    return joined @ axes[:, variances >= 1e-9 * variances[0]] / np.sqrt(max(variances.sum(), 1e-12))


def _ridge_score(basis: np.ndarray, rows: np.ndarray, guide: Guide) -> tuple[np.ndarray, float]:
    """Everyone's log hazard after one Newton step from no effect, and the log Bayes factor of that model."""
    own = basis[rows]
    slope = guide.null.residuals @ own
    precision = np.eye(len(slope)) + _SCORE_VARIANCE * guide.null.information(own)
    factor = cho_factor(precision.T, lower=True, overwrite_a=True, check_finite=False)  # LAPACK's fastest.
    effects = _SCORE_VARIANCE * cho_solve(factor, slope, check_finite=False)
    # Rounding keeps patients with the same data together.
    return np.round(basis @ effects, 9), float(slope @ effects / 2 - np.log(factor[0].diagonal()).sum())


def _gapped_splits(embedding: Embedding) -> Iterator[np.ndarray]:
    """Distinct ways to halve the patients at a gap, however little of the variance each explains."""
    points, steps = leading_axes(embedding, embedding.searched)
    if not embedding.has_signal:
        return
    white = points / np.maximum(points.std(axis=0), 1e-12)
    found = []
    for labels in lloyd(white, (white[:, :_STARTS] > 0).T.astype(int)):
        if _SMALLEST_SHARE < labels.mean() < 1 - _SMALLEST_SHARE:
            found.append((weakest_gap(points, labels, steps)[0], labels))
    kept: list[np.ndarray] = []
    for z, labels in sorted(found, key=lambda each: -each[0]):
        is_new = all(1 - _SAME_SHARE < np.mean(labels == other) < _SAME_SHARE for other in kept)
        if z > _GAP_Z and is_new and len(kept) < _MOST_SPLITS:
            kept.append(labels)
            odds = SharedCovariance.fit(points, labels, steps).log_odds(
                embedding.points[:, : points.shape[1]]
            )
            yield odds.argmax(axis=1)


def _placed(labels: np.ndarray, rows: np.ndarray, patients: int) -> np.ndarray:
    everyone = np.full(patients, NOISE)
    everyone[rows] = labels
    return everyone


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(first != NOISE)
    return _placed(renumbered(2 * first[rows] + second[rows]), rows, len(first))


def _excess(clusters: np.ndarray, rows: np.ndarray, guide: Guide) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's observed less expected events, and the information on its log hazard."""
    slots, count, null = clusters[rows] - NOISE, clusters.max() + 2, guide.null
    return np.bincount(slots, null.residuals, count)[1:], np.bincount(slots, null.weights, count)[1:]


def _evidence(excess: np.ndarray, weights: np.ndarray) -> float:
    """The log Bayes factor of clusters with their own hazards, whose common level is already fitted."""
    precisions = weights + 1 / _CLUSTER_VARIANCE
    level = (weights / precisions).sum() / max(weights.sum() * _CLUSTER_VARIANCE, 1e-12) + 1e-12
    cost = np.log1p(_CLUSTER_VARIANCE * weights).sum() + np.log(level)
    return float((excess**2 / precisions).sum() - cost) / 2


def _joined_by_risk(excess: np.ndarray, weights: np.ndarray, k: int | None) -> np.ndarray:
    """Each cluster's group. Neighbours in risk are joined until all differ, or until k are left."""
    order = np.argsort(excess / (weights + 1 / _CLUSTER_VARIANCE), kind="stable")
    starts = np.arange(len(order))
    while len(starts) > (k or 2):
        sums, sizes = (np.add.reduceat(own[order], starts) for own in (excess, weights + 1e-9))
        chi2 = np.diff(sums / sizes) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
        if not k and chi2.min() > _DISTINCT_CHI2:
            break
        starts = np.delete(starts, chi2.argmin() + 1)
    return (np.searchsorted(starts, np.arange(len(order)), "right") - 1)[order.argsort()]
