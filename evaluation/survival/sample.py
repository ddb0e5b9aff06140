"""Labels and survival as the arrays that every survival test starts from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort.endpoint import STUDY
from stratabench.errors import InputError, some_of
from stratabench.evaluation._labels import MAX_CLUSTERS, group_codes, matched, times_and_events
from stratabench.numerics.regression import set_apart

_JUST_BEFORE_0 = -1e-300  # Whoever was there from the start is at risk at time 0 too.


class Sample(NamedTuple):
    """Patients in order of time, deaths first; then by group and values, so that no ID or name matters.

    Where the table names studies, the times are those of `set_apart`.
    """

    patients: pd.Index
    groups: np.ndarray
    time: np.ndarray
    event: np.ndarray
    studies: np.ndarray
    entry: np.ndarray | None = None


def ordered_sample(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame | None = None
) -> Sample:
    """Any `covariates` settle the order of patients who are otherwise alike."""
    labels, survival = matched(labels, survival)
    groups, (time, event) = group_codes(labels), times_and_events(survival)
    if groups.max(initial=0) > MAX_CLUSTERS:
        raise InputError(f"The log-rank test takes up to {MAX_CLUSTERS} clusters, not {groups.max() + 1:,}.")
    entry, studies = entry_times(survival), study_codes(survival)
    if STUDY in survival:
        time, entry = set_apart(time, entry, studies)
    further = [survival[name].to_numpy() for name in ("competing", "entry") if name in survival]
    if covariates is not None:
        given = covariates.reindex(labels.index).astype(object)
        further = [*(pd.factorize(own, sort=True)[0] for _, own in given.items()), *further]
    groups = _numbered_by_members(groups, (*further, ~event, time))
    order = np.lexsort((*further, groups, ~event, time))
    arrays = (groups[order].astype(np.uint8), time[order], event[order], studies[order])
    return Sample(labels.index[order], *arrays, None if entry is None else entry[order])


def _numbered_by_members(groups: np.ndarray, keys: tuple[np.ndarray, ...]) -> np.ndarray:
    """Groups of one size take their order from their members' keys, and not from the first ID."""
    sizes = np.bincount(groups)
    if len(np.unique(sizes)) == len(sizes):
        return groups
    order = np.lexsort(keys)
    ranks = np.append(0, np.any([own[order][1:] != own[order][:-1] for own in keys], axis=0).cumsum())
    members = [(size, ranks[groups[order] == group].tolist()) for group, size in enumerate(sizes)]
    return np.argsort(sorted(range(len(sizes)), key=members.__getitem__))[groups]


def study_codes(table: pd.DataFrame) -> np.ndarray:
    """Each patient's study as a number, which is 0 for all where the table names none."""
    return pd.factorize(table[STUDY], sort=True)[0] if STUDY in table else np.zeros(len(table), int)


def entry_times(survival: pd.DataFrame) -> np.ndarray | None:
    """When each patient came under observation, or None if all did at time 0."""
    if "entry" not in survival or not (entry := survival["entry"].to_numpy(dtype=float)).any():
        return None
    entry = np.where(entry == 0, _JUST_BEFORE_0, entry)
    if (wrong := ~(entry < survival["time"].to_numpy(dtype=float))).any():
        raise InputError(
            f"A patient's entry must be before their time, and is not for {some_of(survival.index[wrong])}. "
            "Drop these, or use load_cohort."
        )
    return entry
