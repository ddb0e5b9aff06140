import itertools
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines.statistics import multivariate_logrank_test
from scipy.stats import chi2 as chi_squared
from scipy.stats import hypergeom, ks_2samp
from support import fixture_table
from survival_support import dying_in_turn, simulate, textbook_chi2

from stratabench.errors import InputError
from stratabench.evaluation import logrank_test
from stratabench.evaluation.survival import logrank, risk_sets
from stratabench.evaluation.survival.conditional import Conditional
from stratabench.evaluation.survival.large_cohorts import BoundedNull, Rotations, SummedLabels
from stratabench.evaluation.survival.permutations import Permutations
from stratabench.evaluation.survival.risk_sets import Contrast, truncated_contrast
from stratabench.evaluation.survival.sample import ordered_sample
from stratabench.evaluation.survival.statistic import chi_square, chi_squares, timeline
from stratabench.evaluation.survival.tail import Tail, _by_splitting, climb


def permutations_of(labels, survival):
    _, groups, time, event, *_ = ordered_sample(labels, survival)
    return Permutations(groups, timeline(time, event))


@pytest.mark.parametrize("grouping", ["g2", "g3", "g5", "g3_singleton"])
def test_statistic_equals_survdiff_and_lifelines(grouping):
    table, expected = fixture_table("logrank/input.tsv"), fixture_table("logrank/chisq.tsv").loc[grouping]
    test = logrank_test(table[grouping], table)
    assert (test.chi2, test.df, test.p_asymptotic) == pytest.approx(tuple(expected), rel=1e-10)
    peer = multivariate_logrank_test(table["time"], table[grouping], table["event"])
    assert test.chi2 == pytest.approx(peer.test_statistic, rel=1e-10)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5), st.booleans()), min_size=2, max_size=9))
def test_any_small_table_gives_the_textbook_statistic_and_a_valid_p(rows):
    table = pd.DataFrame(rows, columns=["group", "time", "event"])
    test = logrank_test(table["group"], table)
    assert test.chi2 == pytest.approx(textbook_chi2(*(table[name] for name in table)), abs=1e-9)
    assert 0 < test.p <= 1


def test_small_inputs_get_the_exact_p():
    table = fixture_table("logrank/input_small.tsv", index_col=None)
    test = logrank_test(table["group"], table)
    assert test.p == pytest.approx(fixture_table("logrank/exact_small.tsv").loc["exact_p", "value"])
    assert test.log10_error == 0


def test_three_groups_agree_with_counting_every_labeling():
    labels, survival = simulate([2, 2, 3], 6)
    observed = textbook_chi2(labels, survival["time"], survival["event"])
    every = [
        textbook_chi2(g, survival["time"], survival["event"]) for g in set(itertools.permutations(labels))
    ]
    assert logrank_test(labels, survival).p == pytest.approx(np.mean(np.array(every) >= observed - 1e-9))


def test_one_patient_who_dies_first_gives_one_in_200():
    assert logrank_test(*dying_in_turn([1, 199])).p == pytest.approx(1 / 200)


def test_the_first_twelve_give_one_over_their_number_of_choices():
    assert logrank_test(*dying_in_turn([12, 188])).log10_p == pytest.approx(
        -math.log10(math.comb(200, 12)), abs=0.5
    )


def test_p_is_never_zero_and_its_logarithm_goes_on():
    test = logrank_test(*dying_in_turn([100] * 6))
    exact = math.log10(math.factorial(6) * math.factorial(100) ** 6) - math.log10(math.factorial(600))
    assert test.p > 0
    assert test.log10_p == pytest.approx(exact, rel=0.03)


def test_a_group_censored_before_the_first_death_adds_nothing():
    labels, survival = simulate([10, 30, 30], 8)
    survival.loc[labels == 0, ["time", "event"]] = 0.0, False
    test, without = logrank_test(labels, survival), logrank_test(labels[labels > 0], survival)
    assert (test.chi2, test.df) == (pytest.approx(without.chi2), 1)
    assert without.p <= test.p < 1
    assert logrank_test(labels[labels < 2], survival).p == 1


def test_one_cluster_or_no_events_give_one():
    labels, survival = simulate([20, 20])
    assert logrank_test(labels * 0, survival).p == logrank_test(labels, survival.assign(event=False)).p == 1


def test_permutations_follow_the_exact_distribution():
    labels, survival = simulate([3, 4, 5], 4)
    survival["time"] = survival["time"].round(1)
    exact = logrank_test(labels, survival)
    drawn = permutations_of(labels, survival).sample(200_000, np.random.default_rng(0))
    assert np.mean(drawn >= exact.chi2 - 1e-9) == pytest.approx(exact.p_shuffle, abs=0.004)


@pytest.mark.parametrize("sizes", [[20, 20, 20], [2, 8, 50]])
def test_splitting_agrees_with_brute_force_within_its_stated_error(sizes):
    rng, null = np.random.default_rng(1), permutations_of(*simulate(sizes))
    bar = np.sort(null.sample(4_000_000, rng))[-120]
    found = np.array([_by_splitting(null, bar, rng, np.inf, np.inf) for _ in range(8)])
    assert found[:, 0].mean() == pytest.approx(np.log10(3e-5), abs=0.15)
    assert found[:, 0].std() < 1.5 * found[:, 1].mean() < 0.17


def test_a_walk_keeps_its_running_statistic_true():
    rng, null = np.random.default_rng(0), permutations_of(*simulate([5, 30, 70, 40]))
    population = null.population(8, rng)
    list(itertools.islice(climb(population, rng), 40))
    afresh = [chi_square(null.roster.groups[slots], null.line)[0] for slots in population.slots]
    assert population.chi2 == pytest.approx(afresh, rel=1e-10)


def test_the_error_is_under_a_tenth_of_p_down_to_one_in_ten_thousand():
    tests = [logrank_test(*simulate([40, 40, 40], ratio)) for ratio in (1, 2, 2.5, 3, 3.5, 4)]
    moderate = [test for test in tests if test.p >= 1e-4]
    assert min(test.p for test in moderate) < 2e-3
    assert max(test.log10_error for test in moderate) * np.log(10) <= 0.1


def heinze_draw(groups, time, event, rng):
    """One draw, by walking along the patients as the paper describes."""

    def impute(time, ended):
        drawn = time.copy()
        for i in np.flatnonzero(~ended):
            later = np.flatnonzero(ended & (time > time[i]))
            stops = later[rng.random(len(later)) < 1 / (len(time) - later)]
            drawn[i] = time[stops[0]] if len(stops) else np.inf
        return drawn

    death, follow_up = rng.permutation(impute(time, event)), np.empty(len(time))
    for group in np.unique(groups):
        follow_up[groups == group] = impute(time[groups == group], ~event[groups == group])
    return textbook_chi2(groups, np.minimum(death, follow_up), (death <= follow_up) & np.isfinite(death))


def test_the_conditional_null_is_heinzes():
    rng, (_, groups, time, event, *_) = (
        np.random.default_rng(0),
        ordered_sample(*simulate([10, 20], 1, [8, 0.5])),
    )
    reference = np.round([heinze_draw(groups, time, event, rng) for _ in range(1500)], 8)
    assert ks_2samp(reference, Conditional(groups, time, event).sample(20_000, rng).round(8)).pvalue > 0.01
    assert ks_2samp(reference, Permutations(groups, timeline(time, event)).sample(20_000, rng)).pvalue < 1e-4


def test_conditional_splitting_agrees_with_brute_force():
    rng, null = np.random.default_rng(0), Conditional(*ordered_sample(*simulate([15, 35], 1, [10, 1]))[1:4])
    bar = np.sort(null.sample(500_000, rng))[-150]
    assert _by_splitting(null, bar, rng, np.inf, np.inf).log10_p == pytest.approx(np.log10(3e-4), abs=0.15)


def test_one_early_death_in_a_briefly_followed_cluster_is_not_oversold():
    labels, survival = simulate([30, 170], 1, [300, 1])
    survival.loc[:1, ["time", "event"]] = [[0.002, True], [0.004, True]]
    test = logrank_test(labels, survival)
    assert test.conditional
    assert test.follow_up_p < 1e-6
    assert test.p > 3 * test.p_shuffle


def test_neither_order_nor_names_matter_but_the_seed_does():
    labels, survival = simulate([30, 30, 30], 2)
    renamed = labels.map({0: "z", 1: "a", 2: "m"}).sample(frac=1, random_state=0)
    assert logrank_test(renamed, survival.iloc[::-1]) == logrank_test(labels, survival)
    assert logrank_test(labels, survival, seed=1).p != logrank_test(labels, survival).p


@pytest.mark.parametrize("spoil", [{"event": 2}, {"time": np.nan}, {"time": -1}])
def test_unreadable_survival_is_refused(spoil):
    labels, survival = simulate([5, 5])
    with pytest.raises(InputError, match="time of 0 or more"):
        logrank_test(labels, survival.assign(**spoil))


def test_permutations_of_many_groups_follow_the_textbook_statistic():
    labels, survival = simulate([4] * 14)
    rng = np.random.default_rng(0)
    reference = [
        textbook_chi2(rng.permutation(labels), survival["time"], survival["event"]) for _ in range(800)
    ]
    assert ks_2samp(reference, permutations_of(labels, survival).sample(5000, rng)).pvalue > 0.01


@pytest.mark.parametrize("sizes", [[1000, 1000], [45, 45, 1910], [2, 5, 993, 1000]])
def test_rotations_miss_no_draw_that_reaches_the_bar(sizes):
    null = permutations_of(*simulate(sizes))
    screened, whole = (
        Rotations(null.roster.groups, null.line, bar).sample(20_000, np.random.default_rng(0))
        for bar in (8, 0)
    )
    assert (whole >= 8).sum() > 50
    assert screened[whole >= 8].tolist() == screened[screened >= 8].tolist() == whole[whole >= 8].tolist()
    assert ks_2samp(whole, null.sample(20_000, np.random.default_rng(1))).pvalue > 0.01


def test_a_large_cohort_gets_the_chi_square_tail_within_its_stated_error():
    test = logrank_test(*simulate([2000, 2000, 2000], 1.23))
    assert 1e-4 < test.p < 1e-2
    assert test.log10_p == pytest.approx(np.log10(test.p_asymptotic), abs=3 * test.log10_error)


@pytest.mark.parametrize("sizes", [[170, 170, 170], [3, 20, 490]])
def test_splitting_on_the_lower_bound_agrees_with_brute_force(sizes):
    rng, exact = np.random.default_rng(1), permutations_of(*simulate(sizes))
    bar = np.sort(exact.sample(3_000_000, rng))[-300]
    null = BoundedNull(exact.sample, exact.roster, exact.line)
    found = np.array([_by_splitting(null, bar, rng, np.inf, np.inf) for _ in range(3)])
    assert found[:, 0].mean() == pytest.approx(-4, abs=0.13)


def test_the_walk_on_sums_stays_just_under_the_statistic():
    rng, null = np.random.default_rng(0), permutations_of(*simulate([5, 200, 400, 400]))
    population = SummedLabels(null.roster, null.line, 16, rng)
    list(itertools.islice(climb(population, rng), 100))
    ratios = population.chi2 / chi_squares(null.roster.groups[population.slots], 4, null.line)
    assert 0.97 < ratios.min() <= ratios.max() < 1 + 1e-9


def test_a_large_cohorts_p_is_not_under_the_chance_of_one_cluster_leaving_early():
    """Walks that are too short for the cohort give a log10 p hundreds below this bound."""
    rng, null = np.random.default_rng(0), permutations_of(*simulate([400] * 50))
    others, early = null.roster.groups[400:], 2400
    labelings = [np.insert(rng.permutation(others), rng.integers(early - 399, size=400), 0) for _ in range(9)]
    bar = np.median(chi_squares(labelings, 50, null.line))
    least = (hypergeom.logpmf(400, 20_000, 400, early) + np.log(50 / 2)) / np.log(10)
    assert least < null.tail(bar, rng).log10_p < -100


def test_every_field_where_there_is_nothing_to_test():
    labels, survival = dying_in_turn([3, 4])
    assert logrank_test(labels * 0, survival) == pytest.approx(
        (0, 0, 1, 0, 0, 1, 1, np.nan, False, 7, 7), nan_ok=True
    )
    alike = pd.DataFrame({"time": np.tile(np.arange(1.0, 31), 2), "event": True})
    assert logrank_test(pd.Series(np.arange(60) // 30), alike)[2:5] == (1, 0, 0)


def test_with_delayed_entry_there_is_no_test_of_follow_up():
    labels, survival = simulate([30, 30], 2)
    test = logrank_test(labels, survival.assign(entry=survival["time"] / 10))
    assert test.p == test.p_asymptotic and test.log10_error == 0 and np.isnan(test.follow_up_p)


def test_follow_up_is_tested_with_censoring_as_the_event():
    labels, survival = simulate([30, 30, 30], 1, [1, 1.3, 1])
    peer = multivariate_logrank_test(survival["time"], labels, ~survival["event"])
    assert logrank_test(labels, survival).follow_up_p == pytest.approx(peer.p_value)


def test_up_to_a_hundred_clusters_and_noise_are_taken():
    survival = dying_in_turn([102])[1]
    assert ordered_sample(pd.Series(range(101)), survival).groups.max() == 100
    with pytest.raises(InputError, match="not 102"):
        logrank_test(pd.Series(range(102)), survival)


def test_survival_needs_its_two_columns_and_finite_times():
    labels, survival = simulate([5, 5])
    with pytest.raises(InputError, match="needs the columns"):
        logrank_test(labels, survival[["time"]])
    with pytest.raises(InputError, match="time of 0 or more"):
        logrank_test(labels, survival.assign(time=np.inf))


@pytest.fixture
def conditional_p(monkeypatch):
    """The test of these patients, if the conditional null gave a p of so many decades above the shuffled."""

    def test(labels, survival, decades, error=0.0):
        monkeypatch.setattr(logrank, "tail", lambda *_, **__: Tail(-np.inf, 0))
        shuffled = logrank_test(labels, survival)
        monkeypatch.setattr(logrank, "tail", lambda *_, **__: Tail(shuffled.log10_p + decades, error))
        return logrank_test(labels, survival)

    return test


def test_the_conditional_p_counts_only_if_it_is_clearly_larger(conditional_p):
    given = simulate([30, 60], 3, [6, 1])
    shuffled = conditional_p(*given, -1)
    noise = 2 * np.hypot(shuffled.log10_error, 0.01)
    assert not shuffled.conditional and shuffled.p == shuffled.p_shuffle and noise < 0.09
    for decades, error, counts in [
        (noise * 0.99, 0.01, 0),
        (noise * 1.01, 0.01, 1),
        (0.099, 1, 0),
        (0.101, 1, 1),
    ]:
        test = conditional_p(*given, decades, error)
        assert test.conditional == counts and test.p_shuffle == shuffled.p
        assert (test.log10_p, test.log10_error) == (
            (shuffled.log10_p + decades, error) if counts else (shuffled.log10_p, shuffled.log10_error)
        )


@pytest.mark.parametrize(("censoring", "size", "runs"), [(1, 60, False), (4, 60, True), (2, 250, False)])
def test_the_conditional_test_needs_unequal_follow_up_and_few_events(conditional_p, censoring, size, runs):
    test = conditional_p(*simulate([size, size], 1.3, [censoring, 1]), 0.2)
    assert (test.follow_up_p < 0.05, test.conditional) == (censoring > 1, runs)


@pytest.mark.parametrize(("size", "runs"), [(5, False), (8, True)])
def test_an_exact_p_gives_way_only_to_an_exact_follow_up_p_under_a_thousandth(conditional_p, size, runs):
    labels, survival = dying_in_turn([size, size])
    test = conditional_p(labels, survival.assign(event=survival.index.isin([0, size, size + 1])), 0.2)
    assert test.follow_up_p < 0.05 and test.conditional == runs


@pytest.mark.parametrize(("log10_p", "counts"), [(-12.1, False), (-11.9, True)])
def test_the_conditional_test_is_followed_down_to_1e_12(monkeypatch, log10_p, counts):
    labels, survival = dying_in_turn([40, 40])
    monkeypatch.setattr(logrank, "tail", lambda *_, **__: Tail(log10_p, 0))
    assert logrank_test(labels, survival.assign(event=survival.index % 4 > 0)).conditional == counts


@pytest.mark.parametrize("strata", [np.zeros(12, int), np.arange(12) % 2])
def test_with_few_events_the_tail_is_checked_by_permutations_within_strata(strata):
    groups, time, event = np.arange(12) == 0, np.arange(1.0, 13), np.ones(12, bool)
    contrast = partial(truncated_contrast, time=time, event=event, entry=np.zeros(12))
    rng = np.random.default_rng(0)
    found = np.array([risk_sets.tested(contrast, groups * 1, rng, strata) for _ in range(4)])
    assert found[0, :2] == pytest.approx([textbook_chi2(groups, time, event), 1])
    assert found[:, 2].mean() == pytest.approx(1 / 6 if strata.any() else 1 / 12, rel=0.2)


@pytest.mark.parametrize(
    ("expected", "period", "p"), [(5, 1, chi_squared.sf(25, 1)), (4.9, 7, 1 / 7), (4.9, 1000, 5 / 4001)]
)
def test_permutations_stop_at_forty_hits_or_four_thousand_draws(expected, period, p):
    """Every `period`-th permutation is as extreme as the observed labels."""
    calls = itertools.count()

    def contrast(_):
        excess = 5 * expected**0.5 * (next(calls) % period == 0)
        return Contrast(np.array([expected + excess]), np.array([expected]), np.full((1, 1), expected))

    found = risk_sets.tested(contrast, np.arange(2), np.random.default_rng(0), np.zeros(2, int))
    assert found == pytest.approx((25, 1, p))
    assert next(calls) == 1 + (expected < 5) * min(40 * period, 4000)
