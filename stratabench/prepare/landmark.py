"""Landmark analysis: cluster the visits up to a time, and score survival from that time on.

Visits stop at death, so a trajectory's length gives survival away. Up to the landmark it cannot.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort.cohort import Cohort
from stratabench.cohort.occasions import assign_occasions, count_occasions, marker_names, tidy_visits
from stratabench.cohort.views import Views
from stratabench.errors import InputError

_SCHEDULED_SHARE = 0.6  # So that half still attend the last occasion once the latest tenth is cut.


def default_landmark(cohort: Cohort) -> float | None:
    """The time by which nine in ten of the subjects who reach the third visit have had it.

    With a schedule, that visit is the last planned one that most attend. Where few subjects have a third
    visit, it is the second. None for a cohort that lacks visits or survival.
    """
    visits, schedule = cohort.views.visits, cohort.views.schedule
    if visits is None or cohort.survival is None or not marker_names(visits):
        return None
    measured = visits[marker_names(visits)].notna().any(axis=1).to_numpy()
    tidy = tidy_visits(visits.loc[measured, ["time"]].assign(seen=1.0))
    if tidy.empty:
        return None
    count = count_occasions(tidy, schedule, _SCHEDULED_SHARE)
    assigned = assign_occasions(tidy, count if schedule else min(count, 3), schedule)
    reached = np.flatnonzero(assigned.attended.any(axis=0))
    times = assigned.visit_times[:, reached[-1]] if len(reached) else tidy["time"]
    return max(float(np.nanquantile(times, 0.9, method="inverted_cdf")), 0.0)


def views_until(cohort: Cohort, landmark: float | None) -> Views:
    """The cohort's views without any visit after the landmark. A subject with no earlier one drops out."""
    visits = cohort.views.visits
    if landmark is None or visits is None:
        return cohort.views
    early = visits[visits["time"].to_numpy() <= landmark]
    if early.empty:
        raise InputError(
            f"No visit is at or before the landmark {landmark:g}; the first is at {visits['time'].min():g}. "
            "Give a later landmark, in the unit of the visits' times."
        )
    return replace(cohort.views, visits=early)


def survival_from(survival: pd.DataFrame, landmark: float | None) -> pd.DataFrame:
    """The subjects who are still at risk after the landmark, with the clock started there.

    A landmark of 0 changes nothing, so an event at time 0 still counts.
    """
    if not landmark:
        return survival
    at_risk = survival[survival["time"] > landmark]
    clocks = at_risk.columns.intersection(["time", "entry"])
    return at_risk.assign(**{name: (at_risk[name] - landmark).clip(lower=0) for name in clocks})
