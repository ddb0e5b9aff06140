"""The estimator: the best partition, and whether it is more than slices of one population."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.preprocessing import scale
from threadpoolctl import ThreadpoolController

from stratabench.cohort import NOISE, Kind, Views
from stratabench.errors import Declined, InputError, some_of
from stratabench.methods._base import Clusterer, by_size
from stratabench.methods.strata._diffusion import with_diffusion
from stratabench.methods.strata._partitions import nested_family, reproducible_partition
from stratabench.methods.strata._separated import separated_clusters
from stratabench.numerics.centroids import on_sphere
from stratabench.numerics.embedding import Embedding, ReducedViews
from stratabench.numerics.gaps import SharedCovariance
from stratabench.numerics.structure import Structure, judge
from stratabench.prepare import one_per_subject
from stratabench.settings import Count, Seed

Part = Literal["selection", "pooling", "tempering", "agreement", "valleys", "overlap", "faint", "diffusion"]

_FAINT = 0.55  # Of the noise edge: tumours hold more signal just below it than noise.
_WORDS = {"discrete": "separated", "overlapping": "overlapping"}
_libraries = cache(ThreadpoolController)  # Finding them takes a tenth of a small fit.


class Strata(Clusterer):
    """The best partition of any mix of views, as clusters if it is more than slices of one population.

    Each view is reduced to the components above its noise, and these are joined in one space. The best
    partition is the clusters with gaps between them, if gaps account for the data; otherwise it is the
    k-means partition that reproduces best, after a walk over neighbours has drawn groups together.
    `evaluation.structure` then tests it. Time is linear in patients.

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
    structure_test_ : Structure
        That test in full, as `evaluation.structure` gives it for the best partition.
    on_request_ : bool
        Whether `n_clusters` or `min_clusters` forced another partition than the method's own.
    partitions_ : DataFrame
        Nested partitions, with a column for each k from 1 to 10, or to the k returned if that is more.
    embedding_ : DataFrame
        Patients by joint axes. NaN for a patient who has no view with signal, and whose label is -1.
    loadings_ : DataFrame
        The correlation of each feature, by view and name, with each axis.
    patient_details_ : DataFrame
        `confidence`, the posterior probability of the patient's group. Where the answer is one cluster,
        `stratum` holds the best partition, and `position` the first axis in deviations.
    tables_ : dict of DataFrame
        `view_weights`: each view's share of the joint space.

    Examples
    --------
    >>> from stratabench.simulators import multiomics
    >>> Strata().fit(multiomics(k=3).views).n_clusters_
    3
    """

    _listed = 10

    def __init__(
        self,
        n_clusters: Count | None = None,
        max_clusters: Count = 80,
        without: Sequence[Part] = (),
        random_state: Seed | None = 0,
        *,
        min_clusters: Count = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.without = without
        self.random_state = random_state
        self.min_clusters = min_clusters

    def for_refits(self) -> Clusterer:
        """The partitions alone, without the test that decides whether the groups are called strata.

        Returns
        -------
        Clusterer
        """
        return _Untested(**self.get_params()) if type(self) is Strata else self

    def _cluster(self, views: Views) -> pd.Series:
        if self.min_clusters > self.max_clusters:
            raise InputError(f"min_clusters is {self.min_clusters}, above max_clusters.")
        views = views.of_kinds(get_args(Kind))
        # The work is many small products, on which BLAS's threads only wait for each other.
        with _libraries().limit(limits=1, user_api="blas"):
            single = one_per_subject(views.patients, views)  # Samples of one subject would be a cluster.
            reduced = ReducedViews.of(views, self.without, single)
            whole = reduced.embedding()
            embedding, best, space, axes = self._best_partition(reduced, whole)
            family = nested_family(space, best, max(self._listed, self.n_clusters or 0, self.min_clusters))
            placed = views.patients[embedding.rows]
            columns = pd.DataFrame({k: by_size(pd.Series(labels, placed)) for k, labels in family.items()})
            self.partitions_ = columns.reindex(views.patients, fill_value=NOISE)
            self.partitions_[1] = 0
            best_k = min(int(best.max()) + 1, self.max_clusters)
            self.structure_test_ = verdict = self._verdict(views, single, whole, self.partitions_[best_k])
        own_k = best_k if verdict.claimed else 1
        k = self.n_clusters or (own_k if self.min_clusters == 1 else max(best_k, self.min_clusters))
        if k not in family:
            raise Declined(f"Too few patients differ from each other to make {k} clusters.")
        self.on_request_ = k != own_k
        self.structure_ = _WORDS.get(verdict.verdict, "continuum" if embedding.has_signal else "none")
        if self.on_request_:
            self.notes_.append(f"The partition into {k} was made on request; strata's own k is {own_k}.")
        if best_k <= best.max():
            self.notes_.append(f"The best partition has {best.max() + 1} groups, more than max_clusters.")
        self._record(embedding, views, axes, k, best_k)
        return self.partitions_[k]

    def _best_partition(
        self, reduced: ReducedViews, whole: Embedding
    ) -> tuple[Embedding, np.ndarray, np.ndarray, np.ndarray]:
        """The embedding, its patients' labels, the space that was searched, and the axes for confidence."""
        candidates = [] if "valleys" in self.without else [whole]
        if candidates and whole.dissenting:  # A split that one view alone shows is often a batch.
            candidates.insert(0, reduced.embedding(ignored=whole.dissenting))
        for candidate in candidates:
            if found := separated_clusters(candidate, always="overlap" in self.without):
                return candidate, *found, found[1]
        full = whole if "faint" in self.without else reduced.embedding(_FAINT)
        space = on_sphere(full.points)
        if "diffusion" not in self.without:
            space = with_diffusion(space, full.parts, full.searched)
        return whole, reproducible_partition(space, whole.searched), space, on_sphere(whole.points)

    def _verdict(self, views: Views, single: pd.Index, embedding: Embedding, labels: pd.Series) -> Structure:
        """What `evaluation.structure` says of these labels."""
        if len(single) < len(views.patients):
            views = views.restrict(single)
            embedding = ReducedViews.of(views, self.without).embedding()
        return judge(embedding, labels[views.patients[embedding.rows]].to_numpy())

    def _record(self, embedding: Embedding, views: Views, axes: np.ndarray, k: int, best_k: int) -> None:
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

    def _describe(self, views: Views) -> None:
        for name in {"partitions_", "embedding_"} & set(vars(self)):
            setattr(self, name, getattr(self, name).reindex(self.labels_.index))


class _Untested(Strata):
    _listed = 1

    def _verdict(self, views: Views, single: pd.Index, embedding: Embedding, labels: pd.Series) -> Structure:
        return Structure(np.nan, "overlapping", "It was not tested.")

    def _record(self, embedding: Embedding, views: Views, axes: np.ndarray, k: int, best_k: int) -> None:
        """A refit needs only the partitions."""
