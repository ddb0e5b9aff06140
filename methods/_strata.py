"""strata: one method for any mix of views. docs/strata.md gives it exactly.

In the views' joint space it seeks clusters with gaps between them. Failing that, a walk over neighbours draws
groups together, and the consensus of k-means is taken at the k that reproduces best.
Joins and halvings of the best partition give every other k.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from threadpoolctl import ThreadpoolController

from stratabench.cohort import NOISE, Kind, PreparedViews
from stratabench.errors import Declined, InputError, some_of
from stratabench.methods._base import Clusterer, by_size
from stratabench.numerics.centroids import explained_share, lloyd, memberships, on_sphere
from stratabench.numerics.embedding import SPACE_PARTS, Embedding, ReducedViews
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs
from stratabench.numerics.gaps import (
    LEAST_Z,
    SMALLEST_CLUSTER,
    SharedCovariance,
    joined,
    leading_axes,
    renumbered,
    weakest_gap,
)
from stratabench.numerics.replicates import Replicates
from stratabench.numerics.structure import Structure, judge
from stratabench.prepare import one_per_subject
from stratabench.settings import Count, Seed

Part = Literal["selection", "pooling", "tempering", "agreement", "valleys", "overlap", "diffusion"]

# Clusters with gaps.
_MOST_PIECES = 80
_SMALLEST_SHARE = 0.005
_KEPT_GAIN, _MINOR_KEPT_GAIN = 2 / 3, 0.9
_CLEAR_Z, _LARGEST_SHARE, _EXPLAINED_SHARE = 2.0, 0.8, 0.5
_SURE_SHARE, _SURE_Z, _SURE_Z_SHARE = 0.8, 5.0, 1 / 3  # Clusters beyond doubt are not sought again.
_FOLDS, _CONFIRMATIONS, _FAILURES, _CONFIRMING_ARI = 12, 3, 2, 0.8

# The walk over neighbours.
_LANDMARKS = 500
_NEAR_SHARE, _FEWEST_NEAR = 0.25, 8
_STEPS = 4
_WALK_AXES, _JOINT_AXES = 24, 30
_PATIENTS_AT_ONCE = 2000

_WORDS = {"discrete": "separated", "overlapping": "overlapping"}
_libraries = cache(ThreadpoolController)  # Finding them takes a tenth of a small fit.


def separated_clusters(embedding: Embedding, always: bool = False) -> tuple[np.ndarray, np.ndarray] | None:
    """Each patient's label and the axes that were used; None if gaps do not account for the data.

    With `always`, any clusters with gaps between them count.
    """
    points, steps = leading_axes(embedding, embedding.searched)
    model = _gapped_mixture(points, steps, always)
    if model is None or not (always or _is_found_again(model, points, steps)):
        return None
    everyone = embedding.points[:, : points.shape[1]]
    return renumbered(model.log_odds(everyone).argmax(axis=1)), everyone


def _is_found_again(model: SharedCovariance, points: np.ndarray, steps: np.ndarray) -> bool:
    """Whether searches without a twelfth of the patients find these clusters three times before two fail.

    Among overlapping groups the search meets chance gaps, which come and go with single patients.
    """
    labels = renumbered(model.log_odds(points).argmax(axis=1))
    share = explained_share(points, labels)
    if share > _SURE_SHARE or (share > _SURE_Z_SHARE and weakest_gap(points, labels, steps)[0] > _SURE_Z):
        return True
    folds, outcomes = points[:, 0].argsort().argsort() % _FOLDS, list[bool]()
    while outcomes.count(True) < _CONFIRMATIONS and outcomes.count(False) < _FAILURES:
        again = _gapped_mixture(points[folds != 3 * len(outcomes) + 1], steps)
        outcomes.append(
            again is not None
            and adjusted_rand_score(labels, again.log_odds(points).argmax(axis=1)) >= _CONFIRMING_ARI
        )
    return outcomes[-1]


def _gapped_mixture(points: np.ndarray, steps: np.ndarray, always: bool = False) -> SharedCovariance | None:
    """Clusters with a gap between all neighbours, if they account for the data or `always` is set.

    They do if they explain half of the variance and keep most of the best mixture's gain in likelihood.
    Those that explain less must keep nearly all of it, be clearly apart, and be more than outliers.
    """
    n = len(points)
    pieces = fcluster(linkage(points, "ward"), np.clip(n // 6, 3, _MOST_PIECES), "maxclust")
    labels, fits = renumbered(pieces), []
    while True:
        labels, model = _reassigned(points, labels, steps)
        fits.append((_likelihood(model), labels, model))
        if not labels.any():
            break
        labels = joined(labels, *_cheapest_pair(model))
    best, labels, model = max(fits, key=lambda fit: fit[0])
    while labels.any() and (weakest := weakest_gap(points, labels, steps))[0] < LEAST_Z:
        labels, model = _reassigned(points, weakest[1], steps)
    if not labels.any():
        return None
    kept = (_likelihood(model) - fits[-1][0]) / max(best - fits[-1][0], 1e-9)
    if explained_share(points, labels) > _EXPLAINED_SHARE:
        stands = kept > _KEPT_GAIN
    else:
        stands = kept > _MINOR_KEPT_GAIN and weakest[0] > _CLEAR_Z and model.sizes.max() < _LARGEST_SHARE * n
    return model if always or stands else None


def _likelihood(model: SharedCovariance) -> float:
    """The classification log-likelihood, less Akaike's penalty. Halving a flat trait gains nothing."""
    n, (k, width) = model.sizes.sum(), model.centres.shape
    fit = n * np.log(model.whitening.diagonal()).sum() + model.sizes @ np.log(model.sizes / n)
    return float(fit - k * (width + 1))


def _cheapest_pair(model: SharedCovariance) -> tuple[int, int]:
    """The two clusters whose union loses least of that likelihood."""
    sizes, n = model.sizes, model.sizes.sum()
    both, entropies = sizes[:, None] + sizes, sizes * np.log(sizes)
    costs = n / 2 * np.log1p(np.outer(sizes, sizes) / both * model.separations / n)
    costs -= both * np.log(both) - entropies - entropies[:, None]
    return divmod(int(costs.argmin()), len(sizes))


def _reassigned(
    points: np.ndarray, labels: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, SharedCovariance]:
    """Each patient in the likeliest cluster that is large enough to be one, and the model of those."""
    model = SharedCovariance.fit(points, labels, steps)
    for _ in range(2):
        large = model.sizes >= min(max(SMALLEST_CLUSTER, _SMALLEST_SHARE * len(points)), model.sizes.max())
        likeliest = renumbered(model.among(large).log_odds(points).argmax(axis=1))
        if np.array_equal(likeliest, labels):
            break
        labels, model = likeliest, SharedCovariance.fit(points, likeliest, steps)
    return labels, model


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
    variances, axes = leading_eigenpairs((centred.T @ centred).astype(float) / len(rows), _WALK_AXES)
    onto = axes * np.maximum(variances, 0) ** ((_STEPS - 1) / 2) / np.sqrt(visits)[:, None]
    blocks = np.array_split(np.arange(n := len(spheres[0])), 1 + n // _PATIENTS_AT_ONCE)
    everyone = [learned] if len(rows) == n else map(steps, blocks)
    return on_sphere(np.vstack([(block - visits) @ onto for block in everyone]))


def _steps(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The chance of a step to each landmark. It falls to 0 without a jump, so no near tie matters."""
    near = min(max(int(_NEAR_SHARE * len(landmarks)), _FEWEST_NEAR), len(landmarks) - 1)
    # Squared distances less the point's own square, which cancels below.
    squares = (landmarks**2).sum(axis=1) - 2 * points @ landmarks.T
    weights = np.maximum(np.partition(squares, near, axis=1)[:, [near]] + 1e-4 - squares, 0)
    return weights / weights.sum(axis=1, keepdims=True)


def nested_family(points: np.ndarray, labels: np.ndarray, most: int) -> dict[int, np.ndarray]:
    """Partitions by k: `labels`, its clusters joined by Ward's rule, and halved up to `most`."""
    family = {labels.max() + 1: labels}
    while (k := min(family)) > 1:
        members = memberships(family[k])
        sizes = members.sum(axis=1)
        centres = members @ points / sizes[:, None]
        costs = cdist(centres, centres, "sqeuclidean") / (1 / sizes[:, None] + 1 / sizes)
        family[k - 1] = joined(family[k], *divmod(int((costs + np.diag(np.full(k, np.inf))).argmin()), k))
    halved = range(max(family) if max(family) < most else 0)
    splits = [_halved(points, np.flatnonzero(labels == cluster)) for cluster in halved]
    while (k := max(family)) < most and max(gains := [gain for gain, _ in splits]) > 1e-9:
        cluster, labels = int(np.argmax(gains)), labels.copy()
        labels[splits[cluster][1]] = k
        splits[cluster], new = (_halved(points, np.flatnonzero(labels == own)) for own in (cluster, k))
        family[k + 1], splits = labels, [*splits, new]
    return {int(k): family[k] for k in sorted(family)}


def _halved(points: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The fall in squares when 2-means halves these patients, and the rows of one half."""
    own = points[rows] - points[rows].mean(axis=0)
    starts = (own @ np.linalg.eigh(own.T @ own)[1][:, -3:] > 0).T.astype(int)
    halves = lloyd(own, starts)
    shares = explained_share(own, halves)
    return float(shares.max() * (own**2).sum()), rows[halves[shares.argmax()] == 1]


class _Search(NamedTuple):
    """The best partition of the embedding's patients, followed by any rival, and where they were found."""

    embedding: Embedding
    partitions: list[np.ndarray]
    space: np.ndarray
    confidence_axes: np.ndarray
    support: dict[int, float]  # Of each k. Clusters with gaps need none.


@dataclass(eq=False, repr=False)
class Strata(Clusterer):
    """The best partition of any mix of views, as clusters if it is more than slices of one population.

    Each view is reduced to the components above its noise, and these are joined in one space. The best
    partition is the clusters with gaps between them, if gaps account for the data; otherwise it is the
    consensus of k-means at the k that reproduces best, after a walk over neighbours has drawn groups
    together. `evaluation.structure` then tests it. Time is linear in patients.

    Parameters
    ----------
    n_clusters : int or None, default None
        A number of clusters to return, whatever the data hold.
    max_clusters : int, default 80
        The most that it may choose itself.
    without : sequence of str, default ()
        Parts to switch off, for the ablation.
    random_state : int or None, default 0
        Accepted as by every method. The fit is deterministic, so it changes nothing.
    min_clusters : int, default 1
        The fewest that it may choose. With 2 it returns the best partition whatever the test says.

    Attributes
    ----------
    structure_ : {"separated", "overlapping", "continuum", "none"}
        The test's verdict on the best partition, whether or not `n_clusters` was given. "separated" is
        the test's "discrete"; "none" is a continuum in which no view varies beyond independent noise.
    structure_test_ : Structure or None
        That test in full, as `evaluation.structure` gives it for the best partition. None for a partition
        made on request, and where `without` changes the joint space.
    on_request_ : bool
        Whether `n_clusters` or `min_clusters` forced another partition than the method's own.
    partitions_ : DataFrame
        Nested partitions, with a column for each k from 1 to 10, or to the k returned if that is more.
        The column of a rival k holds that partition, which need not be nested with the others.
    embedding_ : DataFrame
        Patients by joint axes. NaN for a patient who has no view with signal, and whose label is -1.
    loadings_ : DataFrame
        The correlation of each feature, by view and name, with each axis.
    patient_details_ : DataFrame
        `confidence`, the posterior probability of the patient's group. Where the answer is one cluster,
        `stratum` holds the best partition, and `position` the first axis in deviations. Where another k
        came so close that one patient could decide, `rival` holds its partition.
    tables_ : dict of DataFrame
        `view_weights`: each view's share of the joint space. `k_support`, unless the clusters have gaps:
        the `support` of each `k`, which the best partition maximises.

    Examples
    --------
    >>> from stratabench.simulators import multiomics
    >>> Strata().fit(multiomics(k=3).views).n_clusters_
    3
    """

    _fewest_listed = 10  # Columns of `partitions_`.

    n_clusters: Count | None = None
    max_clusters: Count = 80
    without: Sequence[Part] = ()
    random_state: Seed | None = 0
    _: KW_ONLY
    min_clusters: Count = 1

    def for_refits(self) -> Clusterer:
        """The partitions alone, without the test that decides whether the groups are called strata.

        Returns
        -------
        Clusterer
        """
        return _Untested(**self.get_params()) if type(self) is Strata else self

    def fewest_clusters(self) -> int:
        """The lowest k that it may choose: `min_clusters`.

        Returns
        -------
        int
        """
        return self.min_clusters

    def _cluster(self, views: PreparedViews) -> pd.Series:
        if self.min_clusters > self.max_clusters:
            raise InputError(f"min_clusters is {self.min_clusters}, above max_clusters.")
        views = views.of_kinds(get_args(Kind))
        # The work is many small products, on which BLAS's threads only wait for each other.
        with _libraries().limit(limits=1, user_api="blas"):
            single = one_per_subject(views.patients, views)  # Samples of one subject would be a cluster.
            reduced = ReducedViews.of(views, self.without, single)
            whole = reduced.embedding()
            embedding, (best, *rivals), space, axes, support = self._search(reduced, whole)
            family = nested_family(
                space, best, max(self._fewest_listed, self.n_clusters or 0, self.min_clusters)
            )
            family = dict(sorted((family | {int(rival.max()) + 1: rival for rival in rivals}).items()))
            placed = views.patients[embedding.rows]
            columns = pd.DataFrame({k: by_size(pd.Series(labels, placed)) for k, labels in family.items()})
            self.partitions_ = columns.reindex(views.patients, fill_value=NOISE)
            self.partitions_[1] = 0
            best_k = min(int(best.max()) + 1, self.max_clusters)
            verdict = self._verdict(views, single, whole, self.partitions_[best_k])
        own_k = best_k if verdict is None or verdict.claimed else 1
        k = self.n_clusters or (own_k if self.min_clusters == 1 else max(best_k, self.min_clusters))
        if k not in family:
            raise Declined(f"Too few patients differ from each other to make {k} clusters.")
        self.on_request_ = k != own_k
        if self.on_request_:
            self.notes_.append(f"The partition into {k} was made on request; strata's own k is {own_k}.")
        if best_k <= best.max():
            self.notes_.append(f"The best partition has {best.max() + 1} groups, more than max_clusters.")
        if support:
            self.tables_["k_support"] = pd.DataFrame(support.items(), columns=["k", "support"])
        if verdict is not None:
            self._record_test(verdict, embedding)
            self._record_space(embedding, views, axes, k, best_k)
            self._record_rival([int(labels.max()) + 1 for labels in (best, *rivals)])
        return self.partitions_[k]

    def _search(self, reduced: ReducedViews, whole: Embedding) -> _Search:
        candidates = [] if "valleys" in self.without else [whole]
        if candidates and whole.dissenting:  # A split that one view alone shows is often a batch.
            candidates.insert(0, reduced.embedding(ignored=whole.dissenting))
        for candidate in candidates:
            if found := separated_clusters(candidate, always="overlap" in self.without):
                labels, axes = found
                return _Search(candidate, [labels], axes, axes, {})
        plain = on_sphere(whole.points)
        space = plain if "diffusion" in self.without else with_diffusion(plain, whole.parts, whole.searched)
        replicates = Replicates.of(space, whole.searched)
        return _Search(whole, replicates.best_partitions(), space, plain, replicates.support)

    def _verdict(
        self, views: PreparedViews, single: pd.Index, embedding: Embedding, labels: pd.Series
    ) -> Structure | None:
        """What `evaluation.structure` says of these labels."""
        if len(single) < len(views.patients):
            views = views.restrict(single)
            embedding = ReducedViews.of(views, self.without).embedding()
        return judge(embedding, labels[views.patients[embedding.rows]].to_numpy())

    def _record_test(self, verdict: Structure, embedding: Embedding) -> None:
        self.structure_ = _WORDS.get(verdict.verdict, "continuum" if embedding.has_signal else "none")
        if not self.on_request_ and SPACE_PARTS.isdisjoint(self.without):
            self.structure_test_ = verdict

    def _record_rival(self, ks: list[int]) -> None:
        """There is no rival where the settings decided between the close `ks`."""
        allowed = self.min_clusters <= min(ks) and max(ks) <= self.max_clusters
        if len(ks) > 1 and allowed and not self.n_clusters:
            self.patient_details_["rival"] = self.partitions_[ks[1]]
            both = "{} and {} strata" if "stratum" in self.patient_details_ else "k = {} and k = {}"
            self.notes_.append(
                f"The choice between {both.format(*ks)} is close. The column `rival` has the {ks[1]} groups."
            )

    def _record_space(
        self, embedding: Embedding, views: PreparedViews, axes: np.ndarray, k: int, best_k: int
    ) -> None:
        """Fill in the patients' details, the embedding, the loadings and the views' weights."""
        placed = views.patients[embedding.rows]
        names = pd.Index([f"axis{number + 1}" for number in range(embedding.points.shape[1])])
        self.embedding_ = pd.DataFrame(embedding.points, placed, names).reindex(views.patients)
        groups = self.partitions_[k if k > 1 else best_k].to_numpy()[embedding.rows]
        odds = SharedCovariance.fit(axes, groups, embedding.steps[:, : axes.shape[1]]).log_odds(axes)
        confidence = pd.Series(softmax(odds, axis=1)[np.arange(len(groups)), groups], placed)
        self.patient_details_ = confidence.reindex(views.patients, fill_value=0.0).to_frame("confidence")
        if k == 1 < best_k and not self.n_clusters:
            self.patient_details_["stratum"] = self.partitions_[best_k]
        if k == 1:
            self.patient_details_["position"] = scale(self.embedding_["axis1"])
        self.loadings_, shares = embedding.loadings()
        self.loadings_.columns = names
        weights = shares.reindex(list(views.frames), fill_value=0.0).rename_axis("view").to_frame("weight")
        self.tables_["view_weights"] = weights.assign(patients=views.presence.sum()).reset_index()
        if unused := some_of([view for view in views.frames if view not in shares]):
            self.notes_.append(f"Given no weight, as noise, a copy, or unlike views that agree: {unused}.")
        if unplaced := len(views.patients) - len(placed):
            self.notes_.append(f"{unplaced:,} patients have no view with weight, and are in no group.")

    def _describe(self, views: PreparedViews) -> None:
        self.partitions_ = self._for_each_label(self.partitions_, NOISE)
        self.embedding_ = self._for_each_label(self.embedding_)


class _Untested(Strata):
    """For refits, which need only the partitions."""

    _fewest_listed = 1

    def _verdict(
        self, views: PreparedViews, single: pd.Index, embedding: Embedding, labels: pd.Series
    ) -> None:
        return None

    def _describe(self, views: PreparedViews) -> None:
        self.partitions_ = self._for_each_label(self.partitions_, NOISE)


class StrataTestedLater(_Untested):
    """The best partition now, and its test only if `are_subtypes` is called."""

    def _verdict(
        self, views: PreparedViews, single: pd.Index, embedding: Embedding, labels: pd.Series
    ) -> None:
        self._test = cache(partial(Strata._verdict, self, views, single, embedding, labels))
        self._embedded = views.patients, embedding

    def embedding_of(self, views: PreparedViews, single: pd.Index) -> Embedding:
        """The joint space of the fitted views, with any near-identical samples that the fit set aside."""
        patients, embedding = self._embedded
        return (
            embedding if patients.equals(views.patients) else ReducedViews.of(views, (), single).embedding()
        )

    def are_subtypes(self) -> bool:
        """Whether `Strata` would return these labels as several clusters."""
        return self.n_clusters_ > 1 and (verdict := self._test()) is not None and verdict.claimed
