"""Times to an event as components of a mixture: a Weibull hazard in each class, with shared covariates.

A class's log cumulative hazard is a line in the standardised log time. The parameters are each line's level
and the logit of its slope, and then the covariates' effects.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from stratabench.errors import Declined
from stratabench.numerics.compiled import careful_kernel
from stratabench.numerics.mixtures import Densities, Likelihood, Selection, Surface

# A class's log times deviate from a tenth to ten times as much as all events'. Without these limits, a class
# with one event has an infinite likelihood, and one with none can put its whole hazard before any entry.
_FLATTEST, _STEEPEST = np.pi / np.sqrt(6) * np.array([0.1, 10])
_SLOPES = _STEEPEST - _FLATTEST
_BEFORE_ANY_RISK = -1e6  # The standardised logarithm of time 0.
_HIGHEST_LOG = 600.0
_IMPOSSIBLE = 1e-80  # A posterior that only stands for 0, and must not multiply a huge hazard.


class LogTime(NamedTuple):
    """The mean and deviation of the events' log times."""

    mean: float
    deviation: float

    @classmethod
    def of(cls, event_times: np.ndarray) -> Self:
        if len(np.unique(event_times)) < 2:
            raise Declined("It needs events at different times.")
        return cls(float(np.log(event_times).mean()), float(np.log(event_times).std()))

    def standard(self, times: np.ndarray) -> np.ndarray:
        logs = np.log(times, out=np.full(times.shape, -np.inf), where=times > 0)
        return np.maximum((logs - self.mean) / self.deviation, _BEFORE_ANY_RISK)


@dataclass(frozen=True, eq=False)
class Weibull(Likelihood):
    """Each patient's `end` and any `entry` on the `scale`, a 0/1 `event`, and standardised `covariates`."""

    scale: LogTime
    end: np.ndarray
    event: np.ndarray
    entry: np.ndarray | None
    covariates: np.ndarray

    def size(self, k: int) -> int:
        return 2 * k + self.covariates.shape[1]

    def of(self, patients: np.ndarray) -> Self:
        entry = None if self.entry is None else self.entry[patients]
        own = {name: getattr(self, name)[patients] for name in ("end", "event", "covariates")}
        return replace(self, entry=entry, **own)

    def lines(self, parameters: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The classes' levels and slopes, at the covariates' means."""
        return parameters[:k], np.array([_slope(own)[0] for own in parameters[k : 2 * k]])

    def reordered(self, parameters: np.ndarray, order: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [parameters[order], parameters[len(order) + order], parameters[2 * len(order) :]]
        )

    @cached_property
    def _log_jacobian(self) -> float:
        mean, deviation = self.scale
        return float(-self.event @ (np.log(deviation) + mean + deviation * self.end))

    def _until(self, parameters: np.ndarray, k: int, times: np.ndarray, event: np.ndarray) -> Selection:
        """The log density of being followed until `times`, and of having each `event` then."""
        by_class, hazards = _densities(parameters, k, times, event, self.covariates)
        return Selection(by_class, partial(_gradient, parameters, times, event, self.covariates, hazards))

    def densities(self, parameters: np.ndarray, k: int) -> Densities:
        by_class, gradient = self._until(parameters, k, self.end, self.event)
        curvature = partial(_curvature, parameters, self.end, self.event, self.covariates)
        seen = None if self.entry is None else self._until(parameters, k, self.entry, 0 * self.event)
        return Densities(by_class, gradient, curvature, self._log_jacobian, seen=seen)

    @cached_property
    def _pooled(self) -> np.ndarray:
        """The parameters of one class."""
        start, surface = np.zeros(self.size(1)), Surface(self, np.ones((1, len(self.end))))
        start[1] = logit(1 / _SLOPES)
        start[0] = np.log(self.event.sum() / self._expected(start).sum())
        return surface.climb(surface.joined(np.ones(1), start), 1, roughly=True).parameters[1:]

    def _expected(self, pooled: np.ndarray) -> np.ndarray:
        def hazards(times: np.ndarray) -> np.ndarray:
            return _densities(pooled, 1, times, self.event, self.covariates)[1][0]

        return hazards(self.end) - (0 if self.entry is None else hazards(self.entry))

    @cached_property
    def residuals(self) -> np.ndarray:
        """Each patient's observed less expected events, under one class."""
        return self.event - self._expected(self._pooled)

    def start(self, memberships: np.ndarray) -> np.ndarray:
        """The pooled hazard, times each class's observed over expected events."""
        (level, slope, *effects), observed = self._pooled, memberships @ self.event + 0.5
        levels = level + np.log(observed / (observed - memberships @ self.residuals))
        return np.concatenate([levels, np.full(len(memberships), slope), effects])


@careful_kernel
def _slope(parameter: float) -> tuple[float, float]:
    """A class's slope, and how fast it rises with its parameter."""
    share = 1 / (1 + np.exp(-parameter))
    return _FLATTEST + _SLOPES * share, _SLOPES * share * (1 - share)


@careful_kernel
def _densities(
    parameters: np.ndarray, k: int, times: np.ndarray, event: np.ndarray, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log densities without their Jacobian, and the cumulative hazards, by class and patient."""
    n, terms = covariates.shape
    by_class, hazards = np.empty((k, n)), np.empty((k, n))
    for g in range(k):
        slope = _slope(parameters[k + g])[0]
        log_slope = np.log(slope)
        for i in range(n):
            log = parameters[g] + slope * times[i]
            for term in range(terms):
                log += covariates[i, term] * parameters[2 * k + term]
            log = min(log, _HIGHEST_LOG)
            hazards[g, i] = np.exp(log)
            by_class[g, i] = event[i] * (log + log_slope) - hazards[g, i]
    return by_class, hazards


@careful_kernel
def _gradient(
    parameters: np.ndarray,
    times: np.ndarray,
    event: np.ndarray,
    covariates: np.ndarray,
    hazards: np.ndarray,
    posteriors: np.ndarray,
) -> np.ndarray:
    (k, n), found = posteriors.shape, np.zeros(len(parameters))
    for g in range(k):
        slope, rise = _slope(parameters[k + g])
        by_level = by_slope = events = 0.0
        for i in range(n):
            if posteriors[g, i] > _IMPOSSIBLE:
                excess = posteriors[g, i] * (event[i] - hazards[g, i])
                by_level, by_slope = by_level + excess, by_slope + excess * times[i]
                events += posteriors[g, i] * event[i]
                for term in range(covariates.shape[1]):
                    found[2 * k + term] += excess * covariates[i, term]
        found[g], found[k + g] = by_level, rise * (by_slope + events / slope)
    return found


@careful_kernel
def _curvature(
    parameters: np.ndarray, end: np.ndarray, event: np.ndarray, covariates: np.ndarray, posteriors: np.ndarray
) -> np.ndarray:
    """The events' squared scores of the log hazard, which also holds with delayed entry."""
    (k, n), size = posteriors.shape, 2 + covariates.shape[1]
    block = np.zeros((1, len(parameters), len(parameters)))
    scores, places = np.ones(size), np.arange(2 * k - 2, len(parameters))
    for g in range(k):
        slope, rise = _slope(parameters[k + g])
        places[0], places[1] = g, k + g
        for i in range(n):
            if event[i] > 0:
                scores[1] = rise * (end[i] + 1 / slope)
                for term in range(size - 2):
                    scores[2 + term] = covariates[i, term]
                for a in range(size):
                    for b in range(size):
                        block[0, places[a], places[b]] += posteriors[g, i] * scores[a] * scores[b]
    for a in range(len(parameters)):
        block[0, a, a] += 0.1
    return block
