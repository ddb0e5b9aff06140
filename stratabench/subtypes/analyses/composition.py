"""The composition and diversity of microbial communities, by group."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stratabench import catalog
from stratabench.cohort import NOISE
from stratabench.evaluation._contingency import q_values
from stratabench.evaluation._diversity import alpha_diversity, relative_abundances
from stratabench.numerics.distances import pairwise_distances
from stratabench.numerics.random import stream
from stratabench.subtypes.analyses.differences import Comparison, largest_groups
from stratabench.subtypes.analyses.geometry import IN_PERMANOVA, permanovas
from stratabench.subtypes.result import Result

MOST_GROUPS = 12
MOST_VARIABLES = 20


@dataclass(frozen=True, eq=False)
class Composition:
    """`shares` are one view's relative abundances in the samples of `labels`, those of the largest groups."""

    result: Result
    view: str
    labels: pd.Series
    shares: pd.DataFrame

    @classmethod
    def every(cls, result: Result) -> Iterator[Self]:
        """Of each view of taxa, by its names or because a method for taxa took it."""
        largest = largest_groups(result.groups, MOST_GROUPS)
        methods = [name for name in catalog.files("method") if name in {fit.method for fit in result.fits}]
        for_taxa = [name for name in methods if catalog.MethodSpec.named(name).accepts.only_taxa]
        of_taxa = {view for fit in result.fits if fit.method in for_taxa for view in fit.views_used}
        for view, assay in result.measured.assays.items():
            if assay == "taxa" or view in of_taxa:
                shares = relative_abundances(result.measured.as_read[view])
                if len(labels := largest[largest.index.isin(shares.index)]):
                    yield cls(result, view, labels, shares.loc[labels.index])

    @cached_property
    def means(self) -> pd.DataFrame:
        """By group and taxon."""
        return self.shares.groupby(self.labels).mean()

    @property
    def by_abundance(self) -> pd.Index:
        """The taxa, the most abundant first."""
        return self.shares.mean().sort_values(ascending=False).index

    @cached_property
    def diversity(self) -> pd.DataFrame:
        """By sample and index."""
        return alpha_diversity(self.shares)

    def spread(self, index: str) -> pd.DataFrame:
        """By group, an index's least value, its three quartiles and its largest."""
        return self.diversity[index].groupby(self.labels).quantile([0, 0.25, 0.5, 0.75, 1]).unstack()

    @cached_property
    def p_values(self) -> pd.Series | None:
        """Of each index, across the groups."""
        compared = Comparison.of(
            self.result.independent(self.diversity), self.diversity, self.result.cohort.studies
        )
        return compared.found.features.set_index("feature")["p"] if compared else None

    @property
    def shaped_the_groups(self) -> bool:
        """Whether the groups may come from these reads, also by way of another rank or of their distances."""
        fit, assays = self.result.fit, self.result.measured.assays
        alike = (view in (self.view, "distance") or assays.get(view) == "taxa" for view in fit.views_used)
        return fit.is_given or any(alike)

    @cached_property
    def permanova(self) -> pd.DataFrame:
        """On Bray-Curtis distances: first of the groups, then of each variable that can be tested.

        Groups that were found in these taxa get no p, since any partition of a cloud would have a small one.
        """
        result, groups = self.result, self.result.independent()
        shares = relative_abundances(result.measured.as_read[self.view])
        people = groups.index[groups.index.isin(shares.index)].sort_values()
        people = people[stream(result.seed, "permanova of taxa").permutation(len(people))[:IN_PERMANOVA]]
        distances = pd.DataFrame(
            pairwise_distances(shares.loc[people].to_numpy(), "braycurtis"), people, people
        )
        own = groups[groups != NOISE].astype("category").rename(result.names.many.capitalize())
        variables = pd.concat([own, result.annotations.iloc[:, :MOST_VARIABLES]], axis=1)
        tests = permanovas(distances, variables, result.seed, result.cohort.studies)
        if self.shaped_the_groups:
            tests.loc[0, ["pseudo_f", "p"]] = np.nan
        tests = tests.dropna(subset="r2")
        tested = tests["p"].dropna()
        return tests.assign(q=pd.Series(q_values(tested.to_numpy()), tested.index, dtype=float))
