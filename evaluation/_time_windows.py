"""Visits grouped for description: by their order where that follows the clock, and otherwise by time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort.occasions import Occasions, Schedule, assign_occasions, count_occasions, shared_times

_WINDOWS = 4
_IN_STEP = 0.7
_ATTENDING = 0.5  # A median needs fewer of the subjects than a clustering does.


class Periods(NamedTuple):
    """Each subject's values by period. `edges` bound the periods if they are windows of time."""

    occasions: Occasions
    edges: np.ndarray | None = None


def periods(tidy: pd.DataFrame, schedule: Schedule = None, count: int | None = None) -> Periods:
    """Tidy visits on the schedule, or as each subject's first `count`, or else in windows of time.

    Without either, order stands for time only if most subjects' first visits fall at like times. The rows of
    a laboratory table do not: one patient's third row may be hours after the first, and another's weeks.
    """
    schedule = schedule or shared_times(tidy)
    assigned = assign_occasions(tidy, count or count_occasions(tidy, schedule, _ATTENDING), schedule)
    return Periods(assigned) if schedule or count or _in_step(assigned) else _windows(tidy)


def _in_step(assigned: Occasions) -> bool:
    """Whether at each occasion most visits lie nearer to its median time than to another's."""
    times = pd.DataFrame(assigned.visit_times).dropna(axis=1, how="all")
    medians = times.median().to_numpy()
    nearest = np.searchsorted((medians[:-1] + medians[1:]) / 2, times.to_numpy())
    in_step = ((nearest == np.arange(len(medians))) & times.notna()).sum() / times.count()
    return bool(in_step.iloc[1:].mean() >= _IN_STEP) if len(medians) > 1 else True


def _windows(tidy: pd.DataFrame) -> Periods:
    """Windows with about equal numbers of rows and round edges, holding each subject's median."""
    times = tidy["time"].to_numpy()
    start, end = times.min(), times.max()
    cuts = np.quantile(times, np.arange(1, _WINDOWS) / _WINDOWS)
    gap = min(np.diff(np.unique([start, *cuts, end])), default=1.0)
    cuts = np.unique(cuts.round(-int(np.floor(np.log10(gap / 2)))))
    cuts = cuts[(cuts > start) & (cuts < end)]
    subject, patients = pd.factorize(tidy.index)
    count, markers = len(cuts) + 1, tidy.columns.drop("time")
    slots = subject * count + np.searchsorted(cuts, times, side="right")
    values = tidy[markers].to_numpy()

    def medians(measured: np.ndarray) -> np.ndarray:
        by_slot = pd.DataFrame(measured).groupby(slots).median().reindex(range(len(patients) * count))
        return by_slot.to_numpy().reshape(len(patients), count, len(markers))

    when = medians(np.where(np.isnan(values), np.nan, times[:, None]))
    assigned = Occasions(patients.rename("sample_id"), markers, when, medians(values))
    return Periods(assigned, np.array([start, *cuts, end]))
