"""Splitting for a large cohort, guided by a lower bound on the statistic that a swap updates in O(1).

The statistic's covariance is diag(E) less one square for each term of a series, which expands each group's
share of those at risk over time. The constant term gives Peto's form. The term that is linear in the
cumulative hazard holds nearly all the rest, since that is how shares drift when hazards differ. With these
two, the statistic is a function of three sums over each group's patients.

The bound only sets the levels. Whether a labeling reaches the bar is decided by the statistic itself.
"""

import numpy as np

from stratabench.evaluation._draws import new_state
from stratabench.evaluation.survival.statistic import Timeline, chi_squares
from stratabench.evaluation.survival.swaps import (
    MIXING,
    Roster,
    Walk,
    progress,
    propose,
    random_assignments,
    swap,
)
from stratabench.numerics.compiled import inner, kernel

_NEAR = 0.93  # Only a bound above this share of the bar needs the statistic itself.
_TINY = 1e-9  # Keeps a group that is never at risk from dividing by 0.


def patient_terms(line: Timeline) -> np.ndarray:
    """What each patient (row) adds to their group's score, exposure E, and drift."""
    at_risk = np.arange(len(line.weights), 0, -1)
    steps = np.diff(line.weights, prepend=0) * at_risk
    exposures, masses = np.cumsum(steps), steps * at_risk
    centred = exposures - masses @ exposures / max(masses.sum(), _TINY)
    drifts = np.cumsum(steps * centred) / np.sqrt(max(masses @ centred**2, _TINY))
    return np.column_stack([line.scores, exposures, drifts])


def _group_sums(groups: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column) for column in terms.T])


class SummedLabels:
    """Labelings with their groups' sums. `chi2` holds the lower bound."""

    def __init__(
        self, members: Roster, line: Timeline, size: int, rng: np.random.Generator, mixing: float = MIXING
    ) -> None:
        self.n, self._roster, self._line, self._rng = len(members.groups), members, line, rng
        self.most_steps, self.mixing = max(self.n // 4, 400), mixing
        self._terms = patient_terms(line)
        self.slots, self._places = random_assignments(size, self.n, rng)
        self._sums = np.array([_group_sums(members.groups[slots], self._terms) for slots in self.slots])
        self.chi2 = np.array([_bound_of(sums) for sums in self._sums])
        self._exact = np.full(size, np.nan)

    def reaching(self, bar: float) -> np.ndarray:
        unknown = np.flatnonzero(np.isnan(self._exact) & (self.chi2 >= _NEAR * bar) & (self.chi2 < bar))
        labelings = (self._roster.groups[self.slots[member]] for member in unknown)
        self._exact[unknown] = chi_squares(labelings, self._sums.shape[1], self._line)
        return np.fmax(self._exact, self.chi2) >= bar

    def regrow(self, dead: np.ndarray, parents: np.ndarray, walk: Walk) -> None:
        self._exact[dead] = np.nan
        members = (self.slots, self._places, self._sums, self.chi2)
        _regrow(*members, *self._roster, self._terms, dead, parents, walk, new_state(self._rng))


@inner
def _added(
    totals: tuple[float, float, float], sign: float, score: float, exposure: float, drift: float
) -> tuple[float, float, float]:
    """The sums over groups from which the bound follows, with one group more or less."""
    weight = sign / (exposure + _TINY)
    peto, cross, square = totals
    return peto + weight * score * score, cross + weight * score * drift, square + weight * drift * drift


@inner
def _totals(sums: np.ndarray) -> tuple[float, float, float]:
    totals = (0.0, 0.0, 0.0)
    for g in range(len(sums)):
        totals = _added(totals, 1.0, sums[g, 0], sums[g, 1], sums[g, 2])
    return totals


@inner
def _bound(totals: tuple[float, float, float]) -> float:
    peto, cross, square = totals
    return peto + cross * cross / max(1 - square, _TINY)


@kernel
def _bound_of(sums: np.ndarray) -> float:
    return _bound(_totals(sums))


@kernel
def _regrow(
    all_slots: np.ndarray,
    all_places: np.ndarray,
    all_sums: np.ndarray,
    chi2: np.ndarray,
    groups: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    dead: np.ndarray,
    parents: np.ndarray,
    walk: Walk,
    state: np.uint64,
) -> None:
    level, spread, steps, reaches, gained = walk
    for index in range(len(dead)):
        member, parent = dead[index], parents[index]
        slots, places, sums = all_slots[member], all_places[member], all_sums[member]
        for place in range(len(slots)):
            slots[place], places[place] = all_slots[parent, place], all_places[parent, place]
        for g in range(len(sums)):
            for term in range(3):
                sums[g, term] = all_sums[parent, g, term]
        totals, current = _totals(sums), chi2[parent]
        for _ in range(steps):
            state, first, second, entry = propose(places, starts, reaches, state)
            a, b = np.uint64(groups[slots[first]]), np.uint64(groups[slots[second]])
            if a == b:
                continue
            score, exposure = terms[second, 0] - terms[first, 0], terms[second, 1] - terms[first, 1]
            drift = terms[second, 2] - terms[first, 2]
            trial = _added(totals, -1.0, sums[a, 0], sums[a, 1], sums[a, 2])
            trial = _added(trial, -1.0, sums[b, 0], sums[b, 1], sums[b, 2])
            trial = _added(trial, 1.0, sums[a, 0] + score, sums[a, 1] + exposure, sums[a, 2] + drift)
            trial = _added(trial, 1.0, sums[b, 0] - score, sums[b, 1] - exposure, sums[b, 2] - drift)
            value = _bound(trial)
            if value > level:
                for term in range(3):
                    change = terms[second, term] - terms[first, term]
                    sums[a, term] += change
                    sums[b, term] -= change
                swap(slots, places, first, second)
                gained[entry] += progress(current, value, spread)
                totals, current = trial, value
        chi2[member] = current
