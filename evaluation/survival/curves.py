"""Kaplan-Meier estimates for each cluster."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stratabench.evaluation._labels import matched, times_and_events
from stratabench.evaluation.survival.sample import entry_times
from stratabench.numerics.regression import Z_95

_CURVE_COLUMNS = ["cluster", "time", "at_risk", "events", "censored", "survival", "low", "high"]


def kaplan_meier(labels: pd.Series, survival: pd.DataFrame) -> pd.DataFrame:
    """Estimate each cluster's survival curve, with Greenwood's 95% band on the log-log scale.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID; -1 marks noise.
    survival : pandas.DataFrame
        `time` and `event`, indexed by patient ID, as `Cohort.survival`. With a column `entry`, a patient is
        at risk only after it.

    Returns
    -------
    pandas.DataFrame
        `cluster`, `time`, `at_risk`, `events`, `censored`, `survival`, `low` and `high`. A curve starts with
        a row at time 0 and survival 1, then has one row per time at which a patient left.

    References
    ----------
    Kaplan & Meier 1958, JASA 53:457.

    Examples
    --------
    >>> import pandas as pd
    >>> survival = pd.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0]})
    >>> kaplan_meier(pd.Series([0, 0, 0, 0]), survival)["survival"].tolist()
    [1.0, 0.75, 0.75, 0.375, 0.375]
    """
    curves = [_curve(part).assign(cluster=cluster) for cluster, part in _by_cluster(labels, survival)]
    if not curves:
        return pd.DataFrame(columns=_CURVE_COLUMNS)
    return pd.concat(curves, ignore_index=True)[_CURVE_COLUMNS]


def numbers_at_risk(
    labels: pd.Series, survival: pd.DataFrame, times: Sequence[float] | np.ndarray
) -> pd.DataFrame:
    """Count the patients who are still followed, for the table under a Kaplan-Meier plot.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID; -1 marks noise.
    survival : pandas.DataFrame
        `time` and `event`, indexed by patient ID, as `Cohort.survival`. With a column `entry`, a patient is
        at risk only after it.
    times : sequence of float
        When to count, in the unit of `survival`.

    Returns
    -------
    pandas.DataFrame
        The count of each cluster (row) at each time (column).
    """
    counts = {
        cluster: len(part) - np.searchsorted(np.sort(part["time"]), times) - _yet_to_enter(part, times)
        for cluster, part in _by_cluster(labels, survival)
    }
    return pd.DataFrame(counts, index=list(times)).T.rename_axis("cluster")


def median_survival(labels: pd.Series, survival: pd.DataFrame) -> pd.DataFrame:
    """Find the time at which each cluster's Kaplan-Meier curve falls to a half.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID; -1 marks noise.
    survival : pandas.DataFrame
        `time` and `event`, indexed by patient ID, as `Cohort.survival`. With a column `entry`, a patient is
        at risk only after it.

    Returns
    -------
    pandas.DataFrame
        `cluster`, `patients`, `events`, `median`, and its 95% interval (`low`, `high`), where the edges of
        the curve's band fall to a half. Each is NaN if that never happens.

    References
    ----------
    Brookmeyer & Crowley 1982, Biometrics 38:29.
    """
    rows = []
    for cluster, part in _by_cluster(labels, survival):
        curve = _curve(part)
        times = (_halfway(*curve[["time", line]].to_numpy().T) for line in ("survival", "low", "high"))
        rows.append((cluster, len(part), curve["events"].sum(), *times))
    return pd.DataFrame(rows, columns=["cluster", "patients", "events", "median", "low", "high"])


def _by_cluster(labels: pd.Series, survival: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    labels, survival = matched(labels, survival)
    return iter(survival.groupby(labels.to_numpy()))


def _yet_to_enter(survival: pd.DataFrame, times: Sequence[float] | np.ndarray) -> np.ndarray:
    entry = entry_times(survival)
    late = np.empty(0) if entry is None else np.sort(entry[entry > 0])
    return len(late) - np.searchsorted(late, times)


def _halfway(time: np.ndarray, line: np.ndarray) -> float:
    """As in R, a line that rests at exactly a half gives the middle of that stretch."""
    reached, passed = time[line <= 0.5 + 1e-9], time[line < 0.5 - 1e-9]
    if not len(reached):
        return np.nan
    return float(reached[0] + (passed[0] if len(passed) else reached[0])) / 2


def _curve(survival: pd.DataFrame) -> pd.DataFrame:
    time, event = times_and_events(survival)
    times, rows = np.unique(time, return_inverse=True)
    leaving = np.bincount(rows + 1)
    events = np.bincount(rows + 1, event).astype(int)
    at_risk = np.cumsum(leaving[::-1])[::-1] - _yet_to_enter(survival, np.append(0.0, times))
    alive = np.cumprod(1 - events / np.maximum(at_risk, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        greenwood = np.where(events > 0, events / (at_risk * (at_risk - events)), 0)
        spread = np.exp(Z_95 * np.sqrt(np.cumsum(greenwood)) / -np.log(alive))
    low, high = (np.where(alive > 0, alive**power, np.nan) for power in (spread, 1 / spread))
    columns = (np.append(0.0, times), at_risk, events, leaving - events, alive, low, high)
    return pd.DataFrame(dict(zip(_CURVE_COLUMNS[1:], columns, strict=True)))
