"""Where the patients lie: their maps and similarities, and what explains a distance method's clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench import evaluation
from stratabench.cohort import NUMBERS, Views
from stratabench.cohort.endpoint import STUDY
from stratabench.errors import Declined
from stratabench.evaluation._ordination import ANCHORS, Ordination
from stratabench.fitting.fit import Fit
from stratabench.numerics.distances import item_distances
from stratabench.numerics.features import filled, standardise
from stratabench.numerics.hierarchy import Linkage, Tree
from stratabench.numerics.random import stream
from stratabench.subtypes.result import Result

IN_TREE = 2500
IN_PERMANOVA = 1000
_MOST_VARIABLES = 10


def works_on_distances(fit: Fit) -> bool:
    return fit.basis in ("distances", "distances in row order")


def metric_of(fit: Fit) -> str:
    return fit.params["metric"] if works_on_distances(fit) else "auto"


def permanovas(
    distances: pd.DataFrame, variables: pd.DataFrame, seed: int, studies: pd.Series | None = None
) -> pd.DataFrame:
    """A row for each variable, tested by itself. All but the study are tested within any `studies`."""
    tests = pd.DataFrame(
        [
            evaluation.permanova(distances, own, studies=None if name == STUDY else studies, seed=seed)
            for name, own in variables.items()
        ]
    )
    tests.insert(0, "variable", variables.columns)
    return tests


class Map(NamedTuple):
    """`points` has a row for each patient. A linear map has each axis's share of the variation."""

    name: str
    points: np.ndarray
    shares: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Maps:
    """Maps of the patients of `labels`, in that order. The slow ones are fitted to `most_fitted` at most."""

    most_fitted: ClassVar[int] = ANCHORS

    result: Result
    ordination: Ordination

    @classmethod
    def of(cls, result: Result) -> Self:
        """Raises `Declined` where some patients have no distance."""
        return cls(result, Ordination.of(result.measured.comparable, metric_of(result.fit), seed=result.seed))

    @cached_property
    def labels(self) -> pd.Series:
        return self.result.groups.loc[self.ordination.patients]

    @property
    def pcoa(self) -> Map:
        return Map("PCoA", *self.ordination.pcoa)

    @cached_property
    def pca_tables(self) -> dict[str, pd.DataFrame]:
        """The numeric views that every patient has. Without any, the PCA is of the distances themselves."""
        views = Views({name: self.result.measured.narrowed[name] for name in self.result.cohort.views.tables})
        return {
            name: table
            for name, table in views.tables.items()
            if views.kinds[name] in NUMBERS and self.labels.index.isin(table.index).all()
        }

    def pca(self) -> Map:
        matrices = [filled(table.loc[self.labels.index]) for table in self.pca_tables.values()]
        if len(matrices) > 1:
            matrices = [np.hstack([standardise(own) / np.sqrt(max(own.shape[1], 1)) for own in matrices])]
        return Map("PCA", *self.ordination.pca(matrices[0] if matrices else self.ordination.distances))

    def nonlinear(self, dimensions: int) -> list[Map]:
        start = "3D " * (dimensions == 3)
        return [
            Map(f"{start}MDS", self.ordination.mds(dimensions)),
            Map(f"{start}t-SNE", self.ordination.tsne(dimensions)),
        ]

    def closest_annotation(self) -> pd.Series | None:
        """The class or metadata that agrees most with the groups, in levels; None if none beats chance."""
        variables = self.result.annotations
        ranking = evaluation.metadata_influence(self.result.groups, variables, permutations=0)
        if ranking.empty or ranking["ami"].iloc[0] <= 0:
            return None
        name = ranking["variable"].iloc[0]
        return evaluation.discretise(variables[name]).loc[self.labels.index].rename(name)


class Similarities(NamedTuple):
    """The method's own affinity, or else the distances in `views`."""

    matrix: pd.DataFrame
    views: Views | None = None

    @classmethod
    def of(cls, result: Result, most: int) -> Self | None:
        """Among `most` patients at most. None where `Communities` has the distances, or there are none."""
        affinity, everyone = result.fit.affinity, result.groups.index.sort_values()
        patients = everyone
        if len(everyone) > most:
            patients = everyone[stream(result.seed, "affinity").permutation(len(everyone))[:most]]
        if affinity is not None and everyone.isin(affinity.index).all():
            return cls(affinity.loc[patients, patients])
        if works_on_distances(result.fit):
            return None
        views = result.measured.comparable.restrict(patients)
        try:
            return cls(item_distances(views), views)
        except Declined:  # So is the map, which says why.
            return None


@dataclass(frozen=True, eq=False)
class Communities:
    """The clusters of a method that works on distances, against the known classes and the metadata."""

    result: Result

    @cached_property
    def shuffled(self) -> pd.Index:
        """The patients in a random order, of which each subsample is a beginning."""
        patients = self.result.groups.index.sort_values()
        return patients[stream(self.result.seed, "communities").permutation(len(patients))]

    @cached_property
    def distances(self) -> pd.DataFrame:
        views = self.result.measured.comparable.restrict(self.shuffled[:IN_TREE])
        return item_distances(views, metric_of(self.result.fit))

    @property
    def linkage(self) -> Linkage:
        return self.result.fit.params.get("linkage", "average")

    @cached_property
    def tree(self) -> Tree:
        """Its ties fall as they did in the fit: by row, or by ID."""
        by_row = self.result.fit.basis == "distances in row order"
        return Tree(
            self.distances.to_numpy(), self.linkage, None if by_row else self.distances.index.argsort()
        )

    @property
    def scored(self) -> pd.DataFrame | None:
        """The method's own table of its clusters, if it has one."""
        return self.result.fit.tables.get("communities")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The variables by their agreement with the clusters."""
        result, scored = self.result, self.scored
        major = None if scored is None else scored.loc[scored["major"], "cluster"]
        return evaluation.metadata_influence(
            result.independent(), result.annotations, major=major, seed=result.seed
        )

    @property
    def _leading(self) -> pd.DataFrame:
        return self.result.annotations[self.ranking["variable"][:_MOST_VARIABLES]]

    @cached_property
    def tested(self) -> pd.Index:
        """The samples of the PERMANOVA, each of another person."""
        patients = self.distances.index
        return patients[patients.isin(self.result.independent().index)][:IN_PERMANOVA]

    def permanova(self) -> pd.DataFrame:
        """Of each leading variable by itself."""
        return permanovas(self.distances.loc[self.tested, self.tested], self._leading, self.result.seed)

    def commonest(self) -> dict[str, pd.DataFrame]:
        """For each leading variable, its commonest `value` in each cluster, with its `frequency`."""
        return {
            name: evaluation.commonest_values(self.result.groups, evaluation.discretise(column))
            for name, column in self._leading.items()
        }
