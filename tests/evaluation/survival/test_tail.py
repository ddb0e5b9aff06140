"""The Monte Carlo machinery, on distributions whose tails are known exactly."""

import itertools

import numpy as np
import pytest
from scipy import stats
from survival_support import simulate, textbook_chi2

from stratabench.evaluation._draws import below, draw, shuffle, uniform
from stratabench.evaluation.survival import large_cohorts
from stratabench.evaluation.survival.conditional import Conditional
from stratabench.evaluation.survival.permutations import Permutations
from stratabench.evaluation.survival.sample import ordered_sample
from stratabench.evaluation.survival.statistic import timeline
from stratabench.evaluation.survival.tail import Tail, climb, propose, roster, tail

LN_10 = np.log(10)


class Exponential:
    """A null with the tail exp(-x). It has no memory, so a walk above any level can be drawn exactly."""

    n, most_steps, mixing = 100, 100, 1.0

    def __init__(self, size=0, rng=None):
        self.rng, self.chi2, self.draws = rng, size and rng.exponential(size=size), 0

    def sample(self, count, rng):
        self.draws += count
        return rng.exponential(size=count)

    def population(self, size, rng):
        return Exponential(size, rng)

    def reaching(self, bar):
        return self.chi2 >= bar

    def regrow(self, dead, parents, walk):
        self.chi2[dead] = walk.level + self.rng.exponential(size=len(dead))


def test_the_generator_is_splitmix64():
    state, words = 1234567, []
    for _ in range(3):
        state, high, low = draw(np.uint64(state))
        words.append(high << 32 | low)
    assert words == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_words_map_evenly_to_whole_numbers_and_to_the_open_unit_interval():
    words = np.array([0, 2**31 - 1, 2**31, 2**32 - 1], np.uint64)
    assert [below(word, 10) for word in words] == [0, 4, 5, 9]
    assert [uniform(word) for word in words] == [2**-33, 0.5 - 2**-33, 0.5 + 2**-33, 1 - 2**-33]


@pytest.mark.parametrize("n", [2, 3, 4])
def test_a_shuffle_gives_every_order_equally_often(n):
    state, orders = 0, np.tile(np.arange(n), (5000, 1))
    for order in orders:
        state = shuffle(order, np.uint64(state))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == np.prod(range(1, n + 1)) and stats.chisquare(counts).pvalue > 0.01


def test_a_swap_starts_in_any_group_alike_and_reaches_both_ways_round():
    starts, reaches = roster(np.array([0, 1, 1, 1, 1, 1])).starts, np.array([1, 2])
    state, counts = 0, np.zeros((6, 6))
    for _ in range(8000):
        state, first, second, _ = propose(np.arange(6), starts, reaches, np.uint64(state))
        counts[first, (second - first) % 6] += 1
    expected = 8000 * np.outer([0.5, *[0.1] * 5], [0, 3 / 8, 1 / 8, 0, 1 / 8, 3 / 8])
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 0.01


@pytest.mark.parametrize(
    ("depth", "runs", "promised"),
    [(1, 60, 0.05 / LN_10), (3, 40, 0.092 / LN_10), (3.8, 12, 0.1 / LN_10), (7, 20, 0.11), (30, 8, 0.45)],
)
def test_the_tail_is_unbiased_and_its_error_is_honest_and_as_promised(depth, runs, promised):
    rng = np.random.default_rng(0)
    logs, errors = np.array([tail(Exponential(), depth * LN_10, rng) for _ in range(runs)]).T
    assert logs.mean() == pytest.approx(-depth, abs=3 * errors.mean() / runs**0.5)
    assert 0.35 < logs.std() / errors.mean() < 1.25
    assert 0.7 * promised < errors.mean() and errors.max() < 1.04 * promised


def test_plain_draws_add_one_to_both_counts_and_state_the_binomial_error():
    null = Exponential()
    found = tail(null, 0.5, np.random.default_rng(0))
    hits = np.count_nonzero(np.random.default_rng(0).exponential(size=null.draws) >= 0.5)
    p = (hits + 1) / (null.draws + 1)
    assert (found.p, found.log10_error) == pytest.approx((p, np.sqrt((1 - p) / hits) / LN_10))


def test_a_search_stops_at_its_deepest_and_a_budget_costs_only_precision():
    rng = np.random.default_rng(0)
    for deepest in (5, 20):
        assert -2.5 * deepest < tail(Exponential(), 200 * LN_10, rng, deepest=deepest).log10_p <= -deepest
    free, bounded = (tail(Exponential(), 8 * LN_10, rng, effort=effort) for effort in (np.inf, 3e4))
    assert bounded.log10_error > 1.5 * free.log10_error
    assert bounded.log10_p == pytest.approx(-8, abs=3 * bounded.log10_error)


def test_each_stage_of_a_climb_knows_the_chance_of_its_level():
    rng = np.random.default_rng(0)
    for stage in itertools.islice(climb(Exponential(2000, rng), rng), 1, 12):
        assert stage.log_p == pytest.approx(-stage.level, abs=3.5 * stage.variance**0.5)
    assert (stage.log_p, stage.variance) == pytest.approx((11 * np.log(0.5), 11 / 2000), rel=0.01)


@pytest.mark.parametrize("conditional", [False, True])
def test_walks_above_a_level_end_in_the_null_above_that_level(conditional):
    _, groups, time, event, *_ = ordered_sample(*simulate([4, 8, 12], 1, [4, 1, 1]))
    null = Conditional(groups, time, event) if conditional else Permutations(groups, timeline(time, event))
    rng = np.random.default_rng(0)
    population, drawn = null.population(600, rng), null.sample(100_000, rng)
    assert stats.ks_2samp(population.chi2.round(8), drawn.round(8)).pvalue > 0.01
    *_, stage = itertools.islice(climb(population, rng), 5)
    assert stats.ks_2samp(population.chi2.round(8), drawn[drawn > stage.level].round(8)).pvalue > 0.01


def test_without_censoring_the_conditional_null_is_that_of_permutations():
    groups, time, event = np.array([0, 1, 2, 2, 1, 2]), np.array([1.0, 1, 2, 3, 3, 4]), np.ones(6, bool)
    every = [textbook_chi2(dealt, time, event) for dealt in set(itertools.permutations(groups))]
    values, ways = np.unique(np.round(every, 7), return_counts=True)
    drawn = Conditional(groups, time, event).sample(6000, np.random.default_rng(0))
    found, counts = np.unique(drawn.round(7), return_counts=True)
    assert found == pytest.approx(values) and stats.chisquare(counts, 100 * ways).pvalue > 0.01


@pytest.mark.parametrize(
    ("sizes", "events", "way"),
    [
        ([250, 249], 499, "exact"),
        ([250, 250], 99, "exact"),
        ([250, 250], 101, "bound"),
        ([1000, 999], 300, "bound"),
        ([10, 1990], 199, "bound"),
        ([10, 1990], 201, "rotations"),
        ([1000, 1000], 39, "exact"),
        ([1000, 1000], 41, "rotations"),
    ],
)
def test_large_cohorts_take_their_shortcuts_from_the_documented_sizes(monkeypatch, sizes, events, way):
    n, taken = sum(sizes), []
    exact = Permutations(np.repeat([0, 1], sizes), timeline(np.arange(n), np.arange(n) < events))

    def record(null, *_, most_draws=None):
        taken.append("exact" if null is exact else "rotations" if most_draws else "bound")
        return Tail(-1, 0)

    monkeypatch.setattr(large_cohorts, "tail", record)
    assert exact.tail(5, np.random.default_rng(0)) == (-1, 0) and taken == [way]


def test_no_p_is_under_the_chance_of_the_observed_labels_and_their_renamings(monkeypatch):
    monkeypatch.setattr(large_cohorts, "tail", lambda *_: Tail(-999, 0.5))
    groups = np.repeat([0, 1, 2], [10, 10, 15])
    found = Permutations(groups, timeline(np.arange(35), np.ones(35, bool))).tail(50, None)
    chance = (
        2
        * stats.multivariate_hypergeom.pmf([10, 0, 0], [10, 10, 15], 10)
        * stats.hypergeom.pmf(10, 25, 10, 10)
    )
    assert found == pytest.approx((np.log10(chance), 0.5))
