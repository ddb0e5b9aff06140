"""Cox and logistic regression on arrays, and the concordance of their predictions.

The fit is Newton's method with Efron's rule for ties. lifelines gives the same numbers, and the tests hold us
to them. Cross-validation needs up to a hundred fits for each clustering, and a cluster without deaths must
not stop them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, ndtri

Z_95 = float(ndtri(0.975))
_MOST_STEPS = 50
_UNBOUNDED = 100  # A standard error this large, per deviation of a column, marks an infinite coefficient.


class CoxFit(NamedTuple):
    """`errors` is infinite for a coefficient that the data do not bound. `rank` counts the free ones."""

    coefficients: np.ndarray
    errors: np.ndarray
    log_likelihood: float
    rank: int


def fit_cox(
    columns: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    ridge: float = 0.0,
    entry: np.ndarray | None = None,
) -> CoxFit:
    """Patients come in order of time, at risk after `entry`. `ridge` penalises standardised columns."""
    standard, scale = standardised(columns)
    return maximise(PartialLikelihood(standard, time, event, ridge, entry).at, standard, scale)


def set_apart(
    time: np.ndarray, entry: np.ndarray | None, strata: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Times and entries, with each stratum's in an interval of its own, so that no risk set spans two."""
    moments = np.unique(time)
    start = strata * (len(moments) + 1.0)
    entered = 0 if entry is None else np.searchsorted(moments, entry, "right")
    return start + np.searchsorted(moments, time, "right"), start + entered


def fit_logistic(columns: np.ndarray, event: np.ndarray, ridge: float = 0.0) -> CoxFit:
    """The last coefficient is the log odds at the columns' means. `ridge` penalises standardised columns."""
    centred, scale = standardised(columns)
    standard, signs = np.column_stack([centred, np.ones(len(event))]), 2.0 * event - 1
    penalty = np.append(np.full(len(scale), ridge), 0)

    def at(beta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        linear = standard @ beta
        chance = expit(linear)
        return (
            log_expit(signs * linear).sum() - penalty @ beta**2 / 2,
            (event - chance) @ standard - penalty * beta,
            (standard.T * chance * (1 - chance)) @ standard + np.diag(penalty),
        )

    return maximise(at, standard, np.append(scale, 1))


def standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns centred and divided by their scale, and that scale. It is infinite for a constant one."""
    scale = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
    return (columns - columns.mean(axis=0)) / scale, scale


def maximise(
    at: Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]], columns: np.ndarray, scale: np.ndarray
) -> CoxFit:
    """`at` gives a log likelihood with its gradient and information, for columns divided by `scale`."""
    beta = np.zeros(columns.shape[1])
    value, gradient, information = at(beta)
    strengths, directions = np.linalg.eigh(information)
    free = directions[:, strengths > 1e-9 * max(strengths.max(initial=0), 1)]
    for _ in range(_MOST_STEPS):
        strengths, directions = np.linalg.eigh(free.T @ information @ free)
        axes = free @ directions
        covariance = axes / np.maximum(strengths, 1e-14 * strengths.max(initial=1)) @ axes.T
        step = covariance @ gradient
        if step @ gradient < 1e-9:
            break
        step /= max(np.abs(columns @ step).max() / 5, 1)
        # Where coefficients run off, the sum over a risk set with late entries can round to 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            while not value - 1e-9 * abs(value) <= (trial := at(beta + step))[0] <= 0:
                step /= 2
        beta, (value, gradient, information) = beta + step, trial
    errors = np.sqrt(np.abs(covariance.diagonal()))
    determined = (free**2).sum(axis=1) > 1 - 1e-6
    errors = np.where(determined & (errors < _UNBOUNDED), errors / scale, np.inf)
    return CoxFit(np.where(determined, beta / scale, np.nan), errors, value, free.shape[1])


class PartialLikelihood:
    def __init__(
        self, columns: np.ndarray, time: np.ndarray, event: np.ndarray, ridge: float, entry: np.ndarray | None
    ) -> None:
        self._columns, self._ridge, self._deaths = columns, ridge, np.flatnonzero(event)
        _, self._ties, self._moment, tied = np.unique(
            time[event], return_index=True, return_inverse=True, return_counts=True
        )
        self._first_at_risk = np.searchsorted(time, time[event])
        self._deaths_met = np.searchsorted(time[event], time, side="right")
        self._gone = (np.arange(len(self._deaths)) - self._ties[self._moment]) / tied[self._moment]
        self._deaths_missed = None if entry is None else np.searchsorted(time[event], entry, side="right")

    def at(self, beta: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, its gradient and the information. In the last two, each death has a weight."""
        weights = np.ones(len(self._deaths)) if weights is None else weights
        linear, risk = self._risks(beta)
        weighted = np.column_stack([risk, risk[:, None] * self._columns])
        sums = self._at_risk(weighted)
        totals, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
        exposure = self._exposure(weights / totals)
        information = (weighted[:, 1:].T * exposure) @ self._columns - (means.T * weights) @ means
        return (
            float(linear[self._deaths].sum() - np.log(totals).sum() - self._ridge * beta @ beta / 2),
            weights @ (self._columns[self._deaths] - means) - self._ridge * beta,
            information + self._ridge * np.eye(len(beta)),
        )

    def slope(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood and its gradient alone, in time linear in the columns."""
        linear, risk = self._risks(beta)
        totals = self._at_risk(risk[:, None])[:, 0]
        residuals = -risk * self._exposure(1 / totals)
        residuals[self._deaths] += 1
        value = linear[self._deaths].sum() - np.log(totals).sum() - self._ridge * beta @ beta / 2
        return float(value), residuals @ self._columns - self._ridge * beta

    def _risks(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        linear = self._columns @ beta
        linear -= linear.max()
        return linear, np.exp(np.maximum(linear, -300))

    def _at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each death, the sum of the rows that are at risk."""
        sums = np.cumsum(values[::-1], axis=0)[::-1][self._first_at_risk]
        if self._deaths_missed is not None:
            entering = np.zeros((len(sums) + 1, sums.shape[1]))
            np.add.at(entering, self._deaths_missed, values)
            sums -= np.cumsum(entering[:0:-1], axis=0)[::-1]
        sums -= self._gone[:, None] * np.add.reduceat(values[self._deaths], self._ties)[self._moment]
        return sums

    def _exposure(self, steps: np.ndarray) -> np.ndarray:
        """For each patient, the sum of the hazard's `steps` at the deaths for which they were at risk."""
        hazard = np.append(0, np.cumsum(steps))
        missed = 0 if self._deaths_missed is None else hazard[self._deaths_missed]
        exposure = hazard[self._deaths_met] - missed
        exposure[self._deaths] -= np.bincount(self._moment, steps * self._gone)[self._moment]
        return exposure


def concordant_pairs(
    risk: np.ndarray, time: np.ndarray, event: np.ndarray, entry: np.ndarray | None = None
) -> tuple[float, int]:
    """Harrell's counts: pairs in which the higher risk died first (ties are a half), and all usable pairs."""
    died, when = risk[event, None], time[event, None]
    usable = (time > when) | ((time == when) & ~event)
    if entry is not None:
        usable &= entry < when
    right = np.count_nonzero(usable & (died > risk)) + np.count_nonzero(usable & (died == risk)) / 2
    return float(right), int(np.count_nonzero(usable))
