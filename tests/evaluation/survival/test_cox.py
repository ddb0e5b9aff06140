import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy import stats
from survival_support import dying_in_turn, simulate

from stratabench.errors import InputError
from stratabench.evaluation import (
    adjusted_cox,
    choose_covariates,
    concordance_gain,
    hazard_ratios,
    proportional_hazards,
)
from stratabench.evaluation.survival import cox
from stratabench.numerics.regression import concordant_pairs, fit_cox


@pytest.fixture
def study():
    labels, survival = simulate([40, 50, 70], 3)
    rng = np.random.default_rng(1)
    covariates = pd.DataFrame(
        {"age": rng.normal(60, 9, 160), "stage": pd.Categorical(rng.choice(list("ABC"), 160))}
    )
    covariates.loc[:4, "age"] = np.nan
    return labels, survival.assign(time=survival["time"].round(1)), covariates


def lifelines_fit(*tables):
    table = pd.get_dummies(pd.concat(tables, axis=1).dropna(), drop_first=True).astype(float)
    return CoxPHFitter().fit(table, "time", "event", fit_options={"precision": 1e-11, "r_precision": 1e-14})


def test_the_adjusted_test_and_ratios_equal_lifelines_with_ties(study):
    labels, survival, covariates = study
    clusters = pd.DataFrame({"c0": labels == 0, "c1": labels == 1})
    small, large = lifelines_fit(survival, covariates), lifelines_fit(survival, covariates, clusters)
    test = adjusted_cox(labels, survival, covariates)
    assert (test.chi2, test.df, test.n) == (
        pytest.approx(2 * (large.log_likelihood_ - small.log_likelihood_)),
        2,
        155,
    )
    ours = hazard_ratios(labels, survival, covariates)
    theirs = large.summary.loc[["c0", "c1"], ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    assert ours[["hazard_ratio", "low", "high", "p"]][:2].to_numpy() == pytest.approx(
        theirs.to_numpy(), rel=1e-3
    )
    assert ours["hazard_ratio"][2] == 1


def test_concordance_equals_lifelines(study):
    _, survival, _ = study
    risk, time, event = np.arange(160) % 7.0, survival["time"].to_numpy(), survival["event"].to_numpy()
    assert np.divide(*concordant_pairs(risk, time, event)) == pytest.approx(
        concordance_index(time, -risk, event)
    )


def test_only_clusters_that_say_something_new_gain_concordance(study):
    labels, survival, covariates = study
    assert adjusted_cox(labels, survival, covariates).concordance_gain > 0.05
    restated = adjusted_cox(labels, survival, labels.astype("category").to_frame("stage"))
    assert restated[:3] == pytest.approx((0, 0, 1), abs=1e-6)
    assert restated.concordance_gain == pytest.approx(0, abs=0.01)


def test_a_cluster_without_deaths_has_a_test_but_no_ratio(study):
    labels, survival, covariates = study
    survival = survival.assign(event=survival["event"] & (labels != 1))
    assert adjusted_cox(labels, survival, covariates).p < 1e-6
    assert hazard_ratios(labels, survival)["hazard_ratio"].isna().tolist() == [False, True, False]


def test_the_reference_is_the_largest_cluster_that_has_an_event(study):
    labels, survival, _ = study
    survival = survival.assign(event=survival["event"] & (labels != 2))
    ratios = hazard_ratios(labels, survival)["hazard_ratio"]
    expected = lifelines_fit(survival[labels < 2], (labels[labels < 2] == 0).to_frame("c0")).hazard_ratios_[
        "c0"
    ]
    assert ratios.tolist() == pytest.approx([expected, 1, np.nan], rel=1e-3, nan_ok=True)


def test_each_level_of_a_covariate_counts_as_a_coefficient(study):
    assert adjusted_cox(*study).coefficients == 1 + 2 + 2


@pytest.mark.parametrize("name", ["CURRENT_AGE", "age_deceased", "age_last_fu", "age at FU"])
def test_an_age_that_holds_the_survival_time_is_no_covariate(name):
    assert choose_covariates(pd.DataFrame({name: [50.0, 60, 70]})).empty


def test_too_few_events_give_no_test(study):
    labels, survival, covariates = study
    assert np.isnan(adjusted_cox(labels, survival.assign(event=labels.index == 9), covariates).p)
    assert hazard_ratios(labels, survival.assign(event=False))["hazard_ratio"].isna().all()


def test_order_and_names_do_not_matter(study):
    labels, survival, covariates = study
    renamed = labels.map({0: "z", 1: "b", 2: "a"})[::-1]
    assert adjusted_cox(renamed, survival[::-1], covariates[::-1]) == adjusted_cox(*study)


def test_age_and_stage_are_found_by_name_and_substages_merged():
    numbers = [50.0, 60, 70, 80]
    metadata = pd.DataFrame(dict.fromkeys(["dosage", "age_at_death", "AgeAtDiagnosis", "t_stage"], numbers))
    metadata["pathologic_stage"] = pd.Categorical(["Stage IA", "Stage IB", "Stage IV", "Stage X"])
    chosen = choose_covariates(metadata)
    assert list(chosen) == ["AgeAtDiagnosis", "pathologic_stage"]
    assert chosen["pathologic_stage"].dropna().tolist() == ["I", "I", "IV"]
    assert list(choose_covariates(metadata, ["dosage"])) == ["dosage"]
    assert choose_covariates(None).empty
    with pytest.raises(InputError, match="'grade'"):
        choose_covariates(metadata, ["grade"])


def test_small_clusters_get_bartletts_correction():
    labels, survival = simulate([2] * 8 + [30])
    test = adjusted_cox(labels, survival, pd.DataFrame({"age": labels.index % 9}))
    assert 1.05 < test.correction < 1.5
    assert test.p == pytest.approx(stats.chi2.sf(test.chi2 / test.correction, 8))


def test_the_correction_is_the_statistics_mean_over_all_labelings():
    labels, survival = dying_in_turn([1, 11])
    age = pd.DataFrame({"age": labels.index * 5.0 % 12})
    time, event = survival["time"].to_numpy(), survival["event"].to_numpy()
    every = [fit_cox(np.column_stack([age, alone]), time, event).log_likelihood for alone in np.eye(12)]
    mean = 2 * (np.mean(every) - fit_cox(age.to_numpy(), time, event).log_likelihood)
    found = [adjusted_cox(labels, survival, age, seed=seed).correction for seed in (0, 1)]
    assert mean > 1.3 and found[0] != found[1] and np.mean(found) == pytest.approx(mean, rel=0.15)


def test_no_correction_is_made_from_five_expected_events():
    """Pairs of patients die together. Allowing for those ties, each cluster has 5.04 events, or 4.38."""
    table = pd.DataFrame({"time": np.arange(14) // 2 + 1.0, "age": np.arange(14) * 5.0 % 14})
    labels = pd.Series(np.arange(14) % 2)
    ample, few = (
        adjusted_cox(labels, table.assign(event=table["time"] <= last), table[["age"]]) for last in (6, 5)
    )
    assert ample.correction == 1 < few.correction


@pytest.mark.parametrize("late", [False, True])
def test_held_out_concordance_is_near_that_of_the_true_risks(late):
    rng = np.random.default_rng(0)
    labels, age = pd.Series(np.arange(600) % 2), rng.normal(size=600)
    risk = 1.5 * labels.to_numpy() + 0.6 * age
    time, event = rng.exponential(np.exp(-risk)), rng.random(600) < 0.8
    entry = late * time * rng.random(600) * (age > 0)
    survival = pd.DataFrame({"time": time, "event": event, "entry": entry})
    test = adjusted_cox(labels, survival, pd.DataFrame({"age": age}))
    usable = event[:, None] & (time[:, None] < time) & (entry < time[:, None])
    without, including = (np.mean((own[:, None] > own)[usable]) for own in (age, risk + late * 0.4 * age))
    assert (test.concordance_without, test.concordance_with) == pytest.approx((without, including), abs=0.012)
    assert test.concordance_gain == test.concordance_with - test.concordance_without


def test_covariates_of_noise_are_not_flattered_by_the_patients_who_fitted_them():
    labels, survival = simulate([40, 40])
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 20)))
    assert adjusted_cox(labels, survival, noise).concordance_without == pytest.approx(0.5, abs=0.1)


def test_the_gain_alone_is_that_of_the_test_under_the_same_seed(study):
    assert concordance_gain(*study) == adjusted_cox(*study).concordance_gain
    assert concordance_gain(*study, seed=1) == adjusted_cox(*study, seed=1).concordance_gain
    assert concordance_gain(*study, seed=1) != concordance_gain(*study)


@pytest.mark.parametrize("events", [2, 3])
def test_a_test_needs_more_events_than_coefficients(events):
    labels, survival = simulate([20, 20])
    early = survival["time"].rank() <= events
    given = (labels, survival.assign(event=early), pd.DataFrame({"age": labels.index % 7}))
    test = adjusted_cox(*given)
    assert (test.df, test.n, test.events, test.covariates) == (events - 2, 40, events, ("age",))
    assert np.isnan([test.chi2, test.p, *test[6:9], concordance_gain(*given)]).tolist() == [events == 2] * 6
    assert events == 3 or (test.correction, test.coefficients) == (1, 0)


@pytest.mark.parametrize("events", [2, 3])
def test_proportional_hazards_need_more_events_than_twice_the_ratios(events):
    labels, survival = pd.Series([0, 1, 0] * 4), dying_in_turn([12])[1]
    test = proportional_hazards(labels, survival.assign(event=survival.index < events))
    assert (test.df, np.isnan(test.chi2), np.isnan(test.p)) == (events - 2, events == 2, events == 2)
    assert proportional_hazards(labels * 0, survival).df == 0


def test_units_constants_and_infinite_values_of_covariates_change_no_ratio(study):
    labels, survival, covariates = study
    age = (covariates["age"] * 1e6 + 1e9).fillna({0: np.inf, 1: -np.inf})
    pd.testing.assert_frame_equal(
        hazard_ratios(labels, survival, covariates.assign(age=age, same=1.0)), hazard_ratios(*study)
    )


def test_noise_is_the_reference_only_if_it_is_asked_for(study):
    labels, survival, _ = study
    for reference, expected in ((None, 1), ("absent", 1), (-1, -1), (0, 0)):
        ratios = hazard_ratios(labels.replace(2, -1), survival, reference=reference)
        assert ratios.query("hazard_ratio == 1")["cluster"].tolist() == [expected]


def test_a_cluster_that_a_covariate_restates_has_no_ratio(study):
    labels, survival, _ = study
    ratios = hazard_ratios(labels, survival, (labels == 0).to_frame("same") * 1.0)["hazard_ratio"]
    assert ratios.tolist() == pytest.approx(
        [np.nan, *hazard_ratios(labels, survival)["hazard_ratio"][1:]], rel=1e-4, nan_ok=True
    )


@pytest.mark.parametrize(("n", "repeats"), [(100, 5), (1250, 4), (10_050, 1)])
def test_five_folds_share_out_patients_and_events_and_each_is_predicted_from_the_others(
    monkeypatch, n, repeats
):
    trained, tested = [], []
    monkeypatch.setattr(cox, "fit_cox", lambda *given: trained.append(given[1]) or fit_cox(*given))
    monkeypatch.setattr(cox, "concordant_pairs", lambda _, *outcome: tested.append(outcome) or (1, 2))
    labels, survival = dying_in_turn([n // 2] * 2)
    concordance_gain(
        labels, survival.assign(event=labels.index % 10 == 0), pd.DataFrame({"age": labels.index % 7})
    )
    assert len(tested) == 2 * 5 * repeats and np.ptp([event.sum() for _, event, _ in tested]) <= 1
    pool = np.sort(np.concatenate([time for time, _, _ in tested[:10:2]]))
    assert len(np.unique(pool)) == len(pool) == min(n, 10_000)
    for train, (test, _, _) in zip(trained, tested, strict=True):
        assert train.tolist() == np.setdiff1d(pool, test).tolist()


@pytest.mark.parametrize("sizes", [[20, 30, 40], [30, 30, 30], [3, 3, 84]])
def test_no_number_changes_when_patients_with_tied_times_are_renamed(sizes):
    rng, groups = np.random.default_rng(0), np.repeat(range(3), sizes)
    table = pd.DataFrame(
        {
            **{"group": groups, "time": rng.integers(1, 5, 90), "event": rng.random(90) < 0.6},
            **{"age": rng.integers(50, 55, 90), "stage": rng.choice(["I", "II", "III"], 90)},
        }
    )
    found = []
    for _ in range(4):
        own = table.set_axis([f"P{number}" for number in rng.permutation(90)])
        arguments = own["group"], own[["time", "event"]], own[["age", "stage"]]
        found.append((adjusted_cox(*arguments), hazard_ratios(*arguments).to_csv()))
    assert all(own == found[0] for own in found)
