"""The visits of any method's groups, summed up by period."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stratabench import evaluation
from stratabench.cohort import NOISE, Cohort, Views
from stratabench.cohort.occasions import Occasions, marker_names, require_markers, tidy_visits
from stratabench.errors import InputError
from stratabench.fitting.fit import Fit
from stratabench.prepare.landmark import views_until

MOST_GROUPS = 30
_MOST_VARIABLES = 40


@dataclass(frozen=True, eq=False)
class VisitTable:
    """`visits` is tidy and stops at the landmark. `seen` are the variables that the method was given."""

    views: Views
    visits: pd.DataFrame
    labels: pd.Series
    seen: list[str]
    occasions: int | None

    @classmethod
    def of(cls, cohort: Cohort, fit: Fit) -> Self | None:
        """None unless some labelled patient has a number measured at a visit."""
        parts = [part for part in (cohort.views.visits, cohort.held_out.visits) if part is not None]
        if not parts:
            return None
        # Rows of one time are merged later, so the two tables need only be stacked.
        stacked = replace(cohort, views=replace(cohort.views, visits=pd.concat(parts)))
        views = views_until(stacked, fit.landmark or None)
        if not (names := marker_names(views["visits"])):
            return None
        seen = _seen_markers(cohort, fit)
        visits = tidy_visits(views["visits"], list(dict.fromkeys([*seen, *names]))[:_MOST_VARIABLES])
        labels = fit.groups[(fit.groups != NOISE) & (fit.groups < MOST_GROUPS)]
        if not labels.index.isin(visits.index).any():
            return None
        found = cls(views, visits, labels, seen, fit.params.get("occasions"))
        return found if len(found.table.between) else None

    @cached_property
    def table(self) -> "evaluation.TableOne":
        """The variables that differ most clearly come first."""
        table = self._table_of(self.labels)
        clearest = table.between.groupby("variable", sort=False)["p"].transform("min")
        return table._replace(between=table.between.loc[clearest.sort_values(kind="stable").index])

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """The summaries of all groups together, as the cluster `all`."""
        return self._table_of(self.labels.map(lambda _: "all")).summaries

    def _table_of(self, labels: pd.Series) -> "evaluation.TableOne":
        markers = list(self.visits.columns.drop("time"))
        return evaluation.table_one(labels, self.views, markers=markers, occasions=self.occasions)

    @cached_property
    def yes_no(self) -> set[str]:
        """The variables that are summed up by a share, and not by a median."""
        return {name for name, values in self.visits.items() if set(values.dropna().unique()) == {0, 1}}

    @cached_property
    def assigned(self) -> Occasions:
        """Each patient's values in the periods of the table."""
        from stratabench.evaluation._table_one import periods  # SciPy's tests are slow to import.

        return periods(self.visits, self.views.schedule, self.occasions).occasions

    def members(self, group: int) -> Occasions:
        return self.assigned.of(self.labels.reindex(self.assigned.patients).to_numpy() == group)

    def centre_line(self, group: int, marker: str) -> tuple[pd.Series, pd.Series]:
        """A group's median time, and its median or share, in each period that enough of it attended."""
        own, place = self.members(group), self.assigned.markers.get_loc(marker)
        when, values = (pd.DataFrame(part[:, :, place]) for part in (own.times, own.values))
        centre = values.mean() if marker in self.yes_no else values.median()
        attended = values.count() >= max(values.count().max() / 4, 1)
        return when.median()[attended], centre[attended]

    def trends(self, marker: str) -> pd.DataFrame:
        """By group and step between visits: 1 where two thirds of it rise, -1 where they fall, or else 0."""
        assigned = self.assigned.of(self.assigned.patients.isin(self.labels.index))
        values = assigned.values[:, :, assigned.markers.get_loc(marker)]
        steps = pd.DataFrame(np.diff(values), assigned.patients).groupby(self.labels[assigned.patients])
        return (steps.quantile(1 / 3) > 0).astype(int) - (steps.quantile(2 / 3) < 0)


def _seen_markers(cohort: Cohort, fit: Fit) -> list[str]:
    if "visits" not in fit.views_used:
        return []
    if fit.mixture is not None:
        return [
            name
            for name in fit.mixture.design.columns()["visits"]
            if name not in fit.mixture.baseline_variables()
        ]
    visits = cohort.views["visits"]
    with suppress(InputError, TypeError):  # An outside method's `markers` may mean something else.
        return require_markers(visits, fit.params.get("markers") or marker_names(visits))
    return marker_names(visits)
