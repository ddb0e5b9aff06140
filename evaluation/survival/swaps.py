"""The random walk over assignments that both null distributions take.

A slot is a patient's membership of a group, and a place is an outcome's position in order of time.
`slots[place]` and `places[slot]` are inverse permutations; a group's slots are consecutive.
"""

from typing import NamedTuple

import numpy as np

from stratabench.evaluation._draws import below, draw
from stratabench.numerics.compiled import inner

MIXING = 10.0  # The sum of a walk's squared moves, in units of the population's spread.
_FEWEST_STEPS = 16
_ENTRIES = 20


class Roster(NamedTuple):
    """Each slot's group, and where each group's slots start."""

    groups: np.ndarray
    starts: np.ndarray


def roster(groups: np.ndarray) -> Roster:
    return Roster(np.sort(groups), np.append(0, np.cumsum(np.bincount(groups))))


def random_assignments(size: int, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`slots` and `places`, with one row per assignment."""
    ordered = np.tile(np.arange(n, dtype=np.uint32), (size, 1))
    slots, places = rng.permuted(ordered, axis=1), np.empty_like(ordered)
    np.put_along_axis(places, slots, ordered, axis=1)
    return slots, places


class Walk(NamedTuple):
    """The orders for one level of splitting, and room for its report.

    Each copy tries `steps` swaps and stays above `level`. A swap spans at most one of `reaches`, drawn
    evenly, and adds to that entry of `progress` how far it moved the statistic, in units of `spread`.
    """

    level: float
    spread: float
    steps: int
    reaches: np.ndarray
    progress: np.ndarray


class Pace:
    """Learns from each level how many swaps the next one needs, and how long they should be.

    Long swaps mix fastest at first. Once the groups have separated, only short ones are accepted.
    """

    def __init__(self, n: int, most_steps: int, mixing: float) -> None:
        self._reaches = np.maximum((n - 1) >> np.arange(0, n.bit_length(), 2), 1)
        self._gained = 0.1 * self._reaches / n
        self._tried = np.ones(len(self._reaches))
        self._entries = np.empty(0, int)
        self._most_steps, self._mixing = most_steps, mixing

    def plan(self, level: float, spread: float) -> Walk:
        rates = self._gained / self._tried + 1e-9
        self._entries = np.repeat(np.arange(len(rates)), 1 + (_ENTRIES * rates / rates.sum()).astype(int))
        steps = self._mixing * len(self._entries) / rates[self._entries].sum()
        steps = int(min(max(steps, _FEWEST_STEPS), self._most_steps))
        return Walk(level, spread, steps, self._reaches[self._entries], np.zeros(len(self._entries)))

    def learn(self, walk: Walk, copies: int) -> None:
        tried = np.bincount(self._entries) * (walk.steps * copies / len(self._entries))
        self._gained = 0.7 * self._gained + np.bincount(self._entries, walk.progress)
        self._tried = 0.7 * self._tried + tried


@inner
def propose(
    places: np.ndarray, starts: np.ndarray, reaches: np.ndarray, state: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Two places to swap, as likely after the swap as before it, and the entry of `reaches` used.

    The first is in a group chosen evenly, since small groups make the far tail.
    """
    n = len(places)
    state, group_word, member_word = draw(state)
    state, reach_word, offset_word = draw(state)
    group, entry = np.int64(below(group_word, len(starts) - 1)), below(reach_word, len(reaches))
    first = np.int64(places[starts[group] + np.int64(below(member_word, starts[group + 1] - starts[group]))])
    offset = 1 + np.int64(below(offset_word, reaches[entry]))
    second = first + offset if reach_word & np.uint64(1) else first + n - offset
    return state, np.uint64(first), np.uint64(second - n if second >= n else second), entry


@inner
def progress(before: float, after: float, spread: float) -> float:
    moved = (after - before) / spread
    return moved * moved if -1 < moved < 1 else 1.0


@inner
def swap(slots: np.ndarray, places: np.ndarray, first: np.uint64, second: np.uint64) -> None:
    slots[first], slots[second] = slots[second], slots[first]
    places[slots[first]], places[slots[second]] = first, second
