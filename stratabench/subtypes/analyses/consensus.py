"""Which groups each view tells apart, and whether the views' own groups go together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from stratabench import evaluation
from stratabench.cohort import NOISE, PreparedViews
from stratabench.evaluation import Consensus, consensus_groups
from stratabench.subtypes.analyses.differences import Comparison, largest_groups
from stratabench.subtypes.result import Result


@dataclass(frozen=True, eq=False)
class ViewConsensus:
    """`labels` are of one sample of each person in the largest groups, and `everyone` in all groups."""

    result: Result
    everyone: pd.Series
    labels: pd.Series
    found: Consensus

    @classmethod
    def of(cls, result: Result) -> Self | None:
        """None where no view has two groups to compare."""
        views = PreparedViews(
            result.measured.narrowed, result.cohort.views.distance, order=result.views.order
        )
        everyone = result.independent().loc[lambda labels: labels != NOISE]
        labels = largest_groups(everyone)
        if labels.nunique() < 2 or not views.frames:
            return None
        found = consensus_groups(labels, views, seed=result.seed)
        return None if found.tests.empty else cls(result, everyone, labels, found)

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Of the views that join some groups. In the others, the groups' own markers serve."""
        tables, studies = self.result.measured.tested, self.result.cohort.studies
        return {
            view: comparison
            for view, groups in self.found.clusters.items()
            if view in tables
            and groups.nunique() < groups.count()
            and (
                comparison := Comparison.of(
                    self.found.patients[view].dropna().astype(int), tables[view], studies
                )
            )
        }

    @cached_property
    def concordance(self) -> pd.DataFrame:
        """Each pair of consensus groups from different views."""
        return evaluation.concordance(self.found.patients)
