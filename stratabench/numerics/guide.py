"""The outcomes that guide a method, as arrays, and the model in which the measurements tell nothing."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, exprel

from stratabench.numerics.compiled import careful_kernel
from stratabench.numerics.regression import (
    CoxFit,
    concordant_pairs,
    fit_cox,
    fit_logistic,
    maximise,
    set_apart,
    standardised,
)

_RIDGE = 0.01  # Keeps a covariate's effect finite where one of its levels has no event.
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class Guide:
    """One outcome of some patients, who come in order of stratum and then of time.

    Attributes
    ----------
    time, event : ndarray
        A binary outcome has the time 1 throughout. A competing event counts as censoring.
    entry : ndarray or None
        When each came under observation, if some did so late.
    covariates : ndarray
        Patients by complete numeric columns, often none. The groups should add to these.
    strata : ndarray
        Each patient's cohort, from 0. Patients are compared within these only.
    binary : bool
    visits : DataFrame or None
        For a method that follows visits: all these patients' visits, indexed by their place here.
    terms : tuple of str
        The names of the covariates' columns.
    """

    time: np.ndarray
    event: np.ndarray
    entry: np.ndarray | None
    covariates: np.ndarray
    strata: np.ndarray
    binary: bool = False
    visits: pd.DataFrame | None = None
    terms: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def take(self, places: np.ndarray) -> Self:
        """The patients that a mask, or rising positions, select. It drops the visits."""
        return replace(
            self,
            time=self.time[places],
            event=self.event[places],
            entry=None if self.entry is None else self.entry[places],
            covariates=self.covariates[places],
            strata=self.strata[places],
            visits=None,
        )

    @cached_property
    def clock(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Time and entry with the strata laid end to end, so that no risk set holds two of them."""
        return set_apart(self.time, self.entry, self.strata) if self.strata.any() else (self.time, self.entry)

    def regress(self, columns: np.ndarray, ridge: float = 0.0) -> CoxFit:
        """Cox's or the logistic model within strata. Its first coefficients are those of `columns`."""
        if self.binary:
            return fit_logistic(np.hstack([columns, self._strata_columns[:, 1:]]), self.event, ridge)
        return fit_cox(columns, self.clock[0], self.event, ridge, self.clock[1])

    def effects(self, columns: np.ndarray) -> np.ndarray:
        """The log hazard or odds ratios of `columns`, all finite."""
        if not (columns.shape[1] and self.event.any()):
            return np.zeros(columns.shape[1])
        return np.nan_to_num(self.regress(columns, _RIDGE).coefficients[: columns.shape[1]])

    def pairs(self, risk: np.ndarray) -> tuple[float, int]:
        """Harrell's concordant and usable pairs. For a binary outcome their ratio is the AUC."""
        return concordant_pairs(risk, self.clock[0], self.event, self.clock[1])

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each patient's fold, with the strata and the events spread evenly."""
        return np.lexsort((rng.random(len(self)), self.event, self.strata)).argsort() % count

    @cached_property
    def null(self) -> "NullModel":
        """The model with the covariates and strata alone."""
        return _LogisticNull(self) if self.binary else _CoxNull(self)

    @property
    def _strata_columns(self) -> np.ndarray:
        return (self.strata[:, None] == np.unique(self.strata)).astype(float)


class NullModel:
    """The slope and curvature of the log likelihood in further columns, where these have no effect.

    Attributes
    ----------
    residuals : ndarray
        Observed less expected events. `residuals @ columns` is the score.
    weights : ndarray
        Each patient's share of the information: for survival, the expected events.
    """

    residuals: np.ndarray
    weights: np.ndarray
    _nuisance: np.ndarray

    def _means(self, columns: np.ndarray) -> np.ndarray:
        """The rows whose products centre the information: for survival, one for each risk set."""
        return columns[:0]

    def _products(self, columns: np.ndarray) -> np.ndarray:
        weighted, means = np.sqrt(self.weights)[:, None] * columns, self._means(columns)
        return weighted.T @ weighted - means.T @ means

    @cached_property
    def _nuisance_covariance(self) -> np.ndarray:
        return np.linalg.pinv(self._products(self._nuisance), 1e-10, hermitian=True)

    def information(self, columns: np.ndarray) -> np.ndarray:
        """The covariance of the columns' score, less what the covariates account for."""
        if not self._nuisance.shape[1]:
            return self._products(columns)
        width, products = columns.shape[1], self._products(np.hstack([columns, self._nuisance]))
        shared = products[:width, width:]
        return products[:width, :width] - shared @ self._nuisance_covariance @ shared.T

    def variances(self, columns: np.ndarray) -> np.ndarray:
        """The diagonal of `information`, for any number of columns."""
        means = self._means(columns)
        shared = columns.T @ (self.weights[:, None] * self._nuisance) - means.T @ self._means(self._nuisance)
        explained = (shared @ self._nuisance_covariance * shared).sum(axis=1)
        return self.weights @ columns**2 - (means**2).sum(axis=0) - explained

    def z(self, risk: np.ndarray) -> float:
        """The score test of one column, positive if events rise with it. It is 0 if it cannot tell."""
        variance = self.information(risk[:, None])[0, 0]
        return float(self.residuals @ risk / variance**0.5) if variance > 1e-9 * (risk @ risk) else 0.0


class _LogisticNull(NullModel):
    def __init__(self, guide: Guide) -> None:
        strata = guide._strata_columns
        self._nuisance = np.hstack([standardised(guide.covariates)[0], strata])
        chance = strata @ (guide.event @ strata / strata.sum(axis=0))
        if guide.covariates.shape[1] and 0 < guide.event.sum() < len(guide):
            columns = np.hstack([guide.covariates, strata[:, 1:]])
            *slopes, level = np.nan_to_num(guide.regress(guide.covariates, _RIDGE).coefficients)
            chance = expit((columns - columns.mean(axis=0)) @ slopes + level)
        self.residuals, self.weights = guide.event - chance, chance * (1 - chance)


class _CoxNull(NullModel):
    """Cox's model, in which events that share a time fell somewhere in one interval.

    Breslow's and Efron's rules only approximate that, and a column that goes with the covariates would take
    up what they miss. Without covariates nothing is missed, and the score is the log-rank test's.

    References
    ----------
    Prentice & Gloeckler 1978, Biometrics 34:57.
    """

    def __init__(self, guide: Guide) -> None:
        time, entry = guide.clock
        self._nuisance = standardised(guide.covariates)[0]
        is_adjusted = bool(self._nuisance.any() and guide.event.any())
        moments, deaths = np.unique(time[guide.event], return_counts=True)
        last = np.searchsorted(moments, time, "right")
        before = np.zeros_like(last) if entry is None else np.searchsorted(moments, entry, "right")
        # These patients have a term of their own at their last moment, and so leave the risk set before it.
        is_grouped = guide.event & (np.append(0, deaths)[last] > 1) & is_adjusted
        self._spans, self._deaths = (before, last - is_grouped), deaths
        self._is_outlived = (
            self._summed(np.ones(len(guide))) > 0
        )  # A time that nobody outlives tells nothing.
        self._single = np.flatnonzero(guide.event & ~is_grouped)
        self._grouped = np.flatnonzero(is_grouped & np.append(False, self._is_outlived)[last])
        self._moments = last[self._grouped] - 1
        effects = np.zeros(self._nuisance.shape[1])
        if is_adjusted:
            effects = np.nan_to_num(maximise(self._at, self._nuisance, np.ones(len(effects))).coefficients)
        self._settle(effects)

    def _summed(self, risk: np.ndarray) -> np.ndarray:
        return _at_risk(np.ones((len(risk), 1)), risk, *self._spans, np.ones(len(self._deaths)))[:, 0]

    def _at(self, effects: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The penalised profile log likelihood, its gradient and its information."""
        value = self._settle(effects) - _RIDGE * effects @ effects / 2
        information = self._products(self._nuisance) + _RIDGE * np.eye(len(effects))
        return value, self.residuals @ self._nuisance - _RIDGE * effects, information

    def _settle(self, effects: np.ndarray) -> float:
        """Fit each moment's baseline hazard at these effects, and return the log likelihood."""
        self._risk = risk = np.exp(np.clip(self._nuisance @ effects, -15, 15))
        totals = np.where(self._is_outlived, np.maximum(self._summed(risk), risk.min(initial=1)), 1)
        own, by_moment = risk[self._grouped], partial(np.bincount, self._moments, minlength=len(totals))
        hazards = self._is_outlived * self._deaths / (totals + by_moment(own) / 2)
        for _ in range(_MOST_STEPS):  # Newton's, which rise to the root from this start.
            exposures = hazards[self._moments] * own
            slopes = 1 / exprel(exposures)
            curvatures = slopes * (slopes + exposures - 1)
            information = np.maximum(hazards * totals + by_moment(curvatures), 1e-300)
            steps = (by_moment(slopes) - hazards * totals) / information * (by_moment() > 0)
            if np.abs(steps).max(initial=0) < 1e-10:
                break
            hazards *= 1 + steps
        cumulative, (before, last) = np.append(0, np.cumsum(hazards)), self._spans
        self.weights = risk * (cumulative[last] - cumulative[before])
        self.residuals = -self.weights
        self.residuals[self._single] += 1
        self.residuals[self._grouped] += slopes
        self.weights[self._grouped] += curvatures
        self._scales = hazards / np.sqrt(information)
        self._shares = curvatures / np.sqrt(information)[self._moments]
        singles = np.log(risk[self._single] * hazards[last[self._single] - 1])
        return float(singles.sum() + np.log(-np.expm1(-exposures)).sum() - hazards @ totals)

    def _means(self, columns: np.ndarray) -> np.ndarray:
        means = _at_risk(np.ascontiguousarray(columns, float), self._risk, *self._spans, self._scales)
        if len(self._grouped):
            np.add.at(means, self._moments, self._shares[:, None] * columns[self._grouped])
        return means


@careful_kernel
def _at_risk(
    values: np.ndarray, risk: np.ndarray, before: np.ndarray, last: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """At each time of event, its scale times the sum over those at risk, weighted by their risk."""
    n, width = values.shape
    sums = np.zeros((len(scales) + 1, width))
    # Going back in time, a patient joins the risk set at their last moment and leaves it at their entry.
    for i in range(n):
        own, joins, leaves = values[i], sums[last[i]], sums[before[i]]
        for j in range(width):
            joins[j] += risk[i] * own[j]
        if before[i]:
            for j in range(width):
                leaves[j] -= risk[i] * own[j]
    running = np.zeros(width)
    for moment in range(len(scales), 0, -1):
        row = sums[moment]
        for j in range(width):
            running[j] += row[j]
            row[j] = running[j] * scales[moment - 1]
    return sums[1:]
