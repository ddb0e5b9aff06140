"""The features that differ between groups."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE
from stratabench.evaluation import ALPHA, Differences, feature_differences, post_hoc_tests
from stratabench.subtypes.measurements import means_and_changes
from stratabench.subtypes.result import Result
from stratabench.subtypes.visits import VisitTable

_MOST_GROUPS = 40
MOST_PAIRED_GROUPS = 20
_MOST_POST_HOCS = 5000
_MOST_POST_HOC_CELLS = 2 * 10**7


def largest_groups(labels: pd.Series, most: int = _MOST_GROUPS) -> pd.Series:
    """The labels of the patients in the largest groups, without those in none."""
    labels = labels[labels != NOISE]
    return labels[labels.isin(labels.value_counts().index[:most])]


def tested_samples(result: Result, table: pd.DataFrame) -> pd.Series:
    """The groups of one sample of each person in `table`, among the largest groups."""
    labels = result.groups.loc[result.independent(table).index]
    return labels[labels.index.isin(largest_groups(result.groups).index)]


class Shares(NamedTuple):
    """How common an event is in a group and in the rest, each among those who were assayed for it."""

    own: float
    assayed: int
    rest: float
    assayed_of_rest: int

    @classmethod
    def of(cls, events: pd.Series, inside: pd.Series) -> Self:
        """`events` is 1, 0 or missing. `inside` marks the group among the patients who are compared."""
        values = events.astype(float).reindex(inside.index).to_numpy()
        own, rest = (values[part & ~np.isnan(values)] for part in (inside.to_numpy(), ~inside.to_numpy()))
        return cls(own.sum() / max(len(own), 1), len(own), rest.sum() / max(len(rest), 1), len(rest))

    @property
    def effect(self) -> float:
        return self.own - self.rest


@dataclass(frozen=True, eq=False)
class Comparison:
    """One view's prepared features, compared between groups, within any `studies`."""

    labels: pd.Series
    table: pd.DataFrame
    studies: pd.Series | None = None

    @classmethod
    def of(cls, labels: pd.Series, table: pd.DataFrame, studies: pd.Series | None) -> Self | None:
        """None where the view's patients fall in fewer than two groups."""
        labels = labels[labels.index.isin(table.index)]
        return cls(labels, table, studies) if labels.nunique() > 1 else None

    @cached_property
    def found(self) -> Differences:
        return feature_differences(self.labels, self.table, counts=False, studies=self.studies)

    @property
    def differing(self) -> pd.Series:
        """The features that differ, the most significant first."""
        return self.found.features.loc[self.found.features["q"] < ALPHA, "feature"]

    @cached_property
    def post_hocs(self) -> pd.DataFrame | None:
        """The pairs of groups that differ in the leading features; None if there is nothing to follow up."""
        if not len(self.differing) or self.labels.nunique() < 3:
            return None
        labels = largest_groups(self.labels, MOST_PAIRED_GROUPS)
        k = labels.nunique()
        count = max(1, min(_MOST_POST_HOCS // comb(k, 2), _MOST_POST_HOC_CELLS // (k * len(labels))))
        tests = post_hoc_tests(labels, self.table[self.differing[:count]], counts=False, studies=self.studies)
        return tests[tests["q"] < ALPHA].reset_index(drop=True)


def visit_markers(visits: VisitTable) -> Comparison | None:
    """The mean and the change of each variable of the visits that was clustered."""
    if not visits.seen:
        return None
    return Comparison.of(
        visits.labels, means_and_changes(visits.visits[["time", *visits.seen]]), visits.views.studies
    )
