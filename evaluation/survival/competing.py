"""Cumulative incidence and Gray's test, for an event that another event can forestall."""

import numpy as np
import pandas as pd

from stratabench.evaluation._labels import matched, times_and_events
from stratabench.evaluation.survival.risk_sets import Contrast, ending, reaching
from stratabench.evaluation.survival.sample import entry_times
from stratabench.numerics.regression import Z_95

_COLUMNS = ["cluster", "time", "at_risk", "events", "competing", "incidence", "low", "high"]


def cumulative_incidence(labels: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's probability of having had the event by each time (Aalen & Johansen 1978).

    One minus the Kaplan-Meier curve overstates this, since it treats a patient who had a competing event as
    one who could still have the event.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    table : pandas.DataFrame
        An endpoint's table: ``time``, ``event``, and optionally ``competing`` and ``entry``.

    Returns
    -------
    pandas.DataFrame
        For each cluster, a row at time 0 and one per time at which a patient left: ``at_risk``, ``events``,
        ``competing``, ``incidence``, and its 95% band ``low`` to ``high`` (delta method, log-log scale).
    """
    labels, table = matched(labels, table)
    curves = [_curve(part).assign(cluster=cluster) for cluster, part in table.groupby(labels.to_numpy())]
    return pd.concat(curves, ignore_index=True)[_COLUMNS] if curves else pd.DataFrame(columns=_COLUMNS)


def _curve(table: pd.DataFrame) -> pd.DataFrame:
    (time, event), entry = times_and_events(table), entry_times(table)
    competing = table["competing"].to_numpy(bool) if "competing" in table else np.zeros_like(event)
    moments, one = np.unique(time), np.zeros(len(time), int)
    at_risk = reaching(one, time, moments)[:, 0]
    if entry is not None:
        at_risk = at_risk - reaching(one, entry, moments)[:, 0]
    events, others = (ending(one, time, ended, moments)[:, 0] for ended in (event, competing))
    free_before = _before(np.cumprod(1 - (events + others) / at_risk), 1)
    incidence = np.cumsum(free_before * events / at_risk)
    # Marubini & Valsecchi's variance, with its squares multiplied out so that each term is a running sum.
    greenwood = (events + others) / (at_risk * np.maximum(at_risk - events - others, 1))
    cross = free_before * events / at_risk**2
    variance = (
        incidence**2 * np.cumsum(greenwood)
        - 2 * incidence * np.cumsum(greenwood * incidence + cross)
        + np.cumsum(greenwood * incidence**2 + 2 * cross * incidence)
        + np.cumsum(free_before * cross * (at_risk - events) / at_risk)
    )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        spread = np.exp(Z_95 * np.sqrt(np.maximum(variance, 0)) / -(incidence * np.log(incidence)))
        low, high = (np.where(incidence > 0, incidence**power, 0) for power in (spread, 1 / spread))
    first = (0.0, len(time) if entry is None else np.count_nonzero(entry <= 0), 0, 0, 0.0, 0.0, 0.0)
    columns = (moments, at_risk.astype(int), events.astype(int), others.astype(int), incidence, low, high)
    return pd.DataFrame(dict(zip(_COLUMNS[1:], map(np.append, first, columns), strict=True)))


def gray_contrast(groups: np.ndarray, time: np.ndarray, event: np.ndarray, competing: np.ndarray) -> Contrast:
    """The scores and covariance of Gray's test with rho = 0 (1988, Ann. Statist. 16:1141, section 2)."""
    moments = np.unique(time[event | competing])
    at_risk = reaching(groups, time, moments)
    events, others = (ending(groups, time, ended, moments) for ended in (event, competing))
    free = np.cumprod(1 - _ratio(events + others, at_risk), axis=0)
    free_before = _before(free, 1)
    uncensored = _ratio(
        at_risk, free_before
    )  # Gray's h: the size of a group that censoring alone has thinned.
    risk_sets = uncensored * (1 - _before(np.cumsum(_ratio(events, uncensored), axis=0), 0))
    total, everyone = events.sum(axis=1), uncensored.sum(axis=1)
    expected = total @ _ratio(risk_sets, risk_sets.sum(axis=1, keepdims=True))

    pooled = total / everyone
    spared = 1 - np.cumsum(pooled)
    hazard = _ratio(pooled, _before(spared, 1))
    covariance = np.zeros((at_risk.shape[1],) * 2)
    for group, own in enumerate(uncensored.T):
        direct = -uncensored * (own / everyone)[:, None]
        direct[:, group] += own
        steps = direct * hazard[:, None]
        later = steps.sum(axis=0) - np.cumsum(steps, axis=0)
        odds = _ratio(spared, free[:, group])[:, None]
        by_event, by_other = direct + (1 - odds) * later, odds * later
        event_weight = _ratio(pooled, own) * _untied(total, everyone * free_before[:, group])
        other_weight = _ratio(others[:, group], own**2) * _untied(others[:, group], at_risk[:, group])
        covariance += (by_event.T * event_weight) @ by_event + (by_other.T * other_weight) @ by_other
    return Contrast(events.sum(axis=0), expected, covariance)


def _untied(events: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """The hypergeometric factor by which tied events vary less than separate ones."""
    return 1 - _ratio(np.maximum(events - 1, 0), at_risk - 1)


def _before(values: np.ndarray, start: float) -> np.ndarray:
    return np.concatenate([np.full_like(values[:1], start), values[:-1]])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.inf)
