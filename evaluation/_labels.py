"""Labels as every score takes them: matched by ID, and free of row order and cluster names."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE
from stratabench.cohort.labels import GUIDED_BY
from stratabench.errors import InputError, some_of

MAX_CLUSTERS = 100  # For tests against outcomes.
Outcome = TypeVar("Outcome", pd.Series, pd.DataFrame)


def tidy(labels: Any) -> pd.Series:
    """The labelled patients, in order of ID. Rows that `fit_predict` left out are not noise, and go too."""
    if not isinstance(labels, pd.Series):
        raise InputError(
            f"Labels must be a pandas Series indexed by patient ID, not {type(labels).__name__}. "
            "Use pd.Series(labels, index=patient_ids)."
        )
    if labels.index.has_duplicates:
        repeated = labels.index[labels.index.duplicated()].unique()
        raise InputError(f"The labels repeat the IDs {some_of(repeated)}. Keep one label per patient.")
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.astype(object)
    if left_out := labels.attrs.get("left_out"):
        labels = labels[~(labels.index.isin(left_out) & is_noise(labels))]
    return labels.dropna().sort_index(key=lambda ids: ids.astype(str))


def matched(labels: pd.Series, outcome: Outcome) -> tuple[pd.Series, Outcome]:
    """The labels and the outcome of the patients who have both, in order of ID."""
    labels = tidy(labels)
    if (guide := labels.attrs.get(GUIDED_BY)) and isinstance(outcome, pd.DataFrame) and "event" in outcome:
        raise InputError(
            f"These labels were fitted to {guide}, so they would seem to foretell an outcome even in noise. "
            "The guided result's table `guided` has the valid tests."
        )
    rows = outcome.index.get_indexer(labels.index)
    return labels[rows >= 0], outcome.iloc[rows[rows >= 0]]


def as_names(names: Iterable[str]) -> list[str]:
    """Distinct names of variables. One name by itself is not a list of letters."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def is_noise(labels: pd.Series) -> np.ndarray:
    return labels.isin([NOISE, str(NOISE), str(float(NOISE))]).to_numpy()


def group_codes(labels: pd.Series | np.ndarray) -> np.ndarray:
    """Number the groups from 0 by rising size, ties by first appearance. Noise is one group."""
    codes = pd.factorize(labels)[0]
    return np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]


def grouped_rows(labels: pd.Series, patients: pd.Index) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """The positions in `patients` of those in a group, their groups' numbers, and the groups' names."""
    labels = tidy(labels)
    rows = patients.get_indexer(labels.index)
    grouped = (rows >= 0) & ~is_noise(labels)
    return rows[grouped], *pd.factorize(labels[grouped], sort=True)


def strata_of(patients: pd.Index, studies: pd.Series | None) -> np.ndarray:
    """Each patient's study, numbered from 0. Without studies, all are in one."""
    if studies is None:
        return np.zeros(len(patients), int)
    codes = pd.factorize(studies.reindex(patients), sort=True)[0]
    if (codes < 0).any():
        raise InputError(f"The studies lack {some_of(patients[codes < 0])}. Index them by patient ID.")
    return codes


def times_and_events(survival: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Checked here too, since a Python caller's table has not been through the reader."""
    if not {"time", "event"} <= set(survival.columns):
        raise InputError(
            f"Survival needs the columns 'time' and 'event', and has {some_of(survival.columns)}."
        )
    time, event = survival["time"].to_numpy(dtype=float), survival["event"].to_numpy(dtype=float)
    if (wrong := ~((time >= 0) & (time < np.inf) & ((event == 0) | (event == 1)))).any():
        raise InputError(
            "Survival needs a time of 0 or more and an event of 0 or 1. "
            f"{some_of(survival.index[wrong])} lack them. Recode or drop these, or use load_cohort."
        )
    return time, event == 1
