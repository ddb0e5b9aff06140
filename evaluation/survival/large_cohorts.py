"""The permutation p of a large cohort, in which cheap lower bounds on the statistic are nearly tight."""

from collections.abc import Callable

import numpy as np

from stratabench.evaluation.survival.rotations import Rotations
from stratabench.evaluation.survival.statistic import Timeline
from stratabench.evaluation.survival.sums import SummedLabels, patient_terms
from stratabench.evaluation.survival.swaps import MIXING, Roster
from stratabench.evaluation.survival.tail import Null, Tail, tail

Draws = Callable[[int, np.random.Generator], np.ndarray]

_FEWEST_PATIENTS, _FEWEST_EVENTS = 500, 100
_FEWEST_ROTATED, _FEWEST_EXPECTED, _AMPLE_EVENTS = 2000, 20, 200
_MOST_ROTATIONS = 1_000_000
_WIDEST_GAP, _WIDEST_RELATIVE_GAP = 5, 0.025  # Between the bound and the statistic. Either may hold.


def has_tight_bound(line: Timeline) -> bool:
    return bool(len(line.scores) >= _FEWEST_PATIENTS and patient_terms(line)[:, 1].sum() >= _FEWEST_EVENTS)


def permutation_tail(
    exact: Null, members: Roster, line: Timeline, chi2: float, rng: np.random.Generator
) -> Tail:
    """The tail of the `exact` null, by the shortcuts that the cohort's size allows."""
    n, events = exact.n, patient_terms(line)[:, 1].sum()
    is_ample = events >= _AMPLE_EVENTS or events * np.diff(members.starts).min() / n >= _FEWEST_EXPECTED
    if n >= _FEWEST_ROTATED and is_ample:
        null = BoundedNull(Rotations(members.groups, line, chi2).sample, members, line)
        found = tail(null, chi2, rng, most_draws=_MOST_ROTATIONS)
    elif has_tight_bound(line):
        found = tail(null := BoundedNull(exact.sample, members, line), chi2, rng)
    else:
        return tail(exact, chi2, rng)
    # Where groups hardly overlap in time, the bound is too loose a guide.
    gap = 0 if null.latest is None else chi2 - np.median(null.latest.chi2)
    is_tight = gap <= max(_WIDEST_GAP, _WIDEST_RELATIVE_GAP * chi2)
    return found if is_tight else tail(exact, chi2, rng, most_draws=0)


class BoundedNull:
    """A source of plain draws, with a walk on the groups' sums. It keeps its `latest` population."""

    def __init__(self, draws: Draws, members: Roster, line: Timeline) -> None:
        self.n, self._draws, self._members, self._line = len(members.groups), draws, members, line
        self.latest: SummedLabels | None = None

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._draws(count, rng)

    def population(self, size: int, rng: np.random.Generator) -> SummedLabels:
        # Which groups stand apart changes only over a number of swaps that grows with n.
        self.latest = SummedLabels(self._members, self._line, size, rng, max(4 * MIXING, self.n / 100))
        return self.latest
