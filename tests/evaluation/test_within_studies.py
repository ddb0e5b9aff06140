"""Expected values are from R: survival with strata(study), cmprsk 2.2-11, mantelhaen.test and glm.

Van Elteren's tests are from coin 1.4-2: independence_test(score ~ group | study), on rank / (n + 1).
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from stratabench import evaluation
from stratabench.cohort import Endpoint, Views
from stratabench.evaluation._within_strata import association_within
from stratabench.evaluation.survival.excess import observed_over_expected


def three_studies():
    rng = np.random.default_rng(0)
    study = np.repeat(["a", "b", "c"], [90, 70, 60])
    shift = (study == "b") + 2.0 * (study == "c")
    group = np.minimum(rng.binomial(2, 0.25 + 0.2 * shift), 2 - (study == "a"))
    time = np.ceil(20 * rng.exponential(np.exp(-0.6 * shift - 0.25 * group)))
    status = rng.choice(3, len(study), p=[0.2, 0.6, 0.2])
    return pd.DataFrame(
        {
            "study": study,
            "group": group,
            "time": time,
            "event": status == 1,
            "competing": status == 2,
            "age": np.round(rng.normal(60 + 8 * shift, 8)),
            "stage": rng.binomial(2, 0.3 + 0.15 * shift),
            "arm": rng.integers(2, size=len(study)),
        }
    ).rename(index=str)


DATA = three_studies()
GROUPS, SURVIVAL = DATA["group"], DATA[["time", "event", "study"]]


def test_the_log_rank_test_is_stratified():
    endpoint = Endpoint("OS", SURVIVAL)
    assert evaluation.logrank_test(GROUPS, SURVIVAL.drop(columns="study")).p < 0.01
    assert evaluation.endpoint_test(GROUPS, endpoint).chi2 == pytest.approx(0.6479086997)
    assert evaluation.pairwise_tests(GROUPS, endpoint)["chi2"][0] == pytest.approx(0.01396789972)
    assert np.allclose(observed_over_expected(GROUPS, endpoint), [0.9950453585, 0.9576804612, 1.1270131507])


def test_coxs_model_has_a_baseline_for_each_study():
    ratios = evaluation.hazard_ratios(GROUPS, SURVIVAL, DATA[["age"]], reference=0)
    expected = [[0.9585203545, 0.6463596675], [1.1186701412, 0.6501273177]]
    assert np.allclose(ratios[["hazard_ratio", "low"]][1:], expected, atol=1e-4)
    assert evaluation.adjusted_cox(GROUPS, SURVIVAL, DATA[["age"]]).chi2 == pytest.approx(0.378116493)
    assert evaluation.proportional_hazards(GROUPS, SURVIVAL).chi2 == pytest.approx(2.959412722, rel=1e-4)


def test_competing_and_binary_endpoints_are_stratified():
    competing = Endpoint("relapse", DATA[["time", "event", "competing", "study"]])
    binary = Endpoint("response", DATA[["event", "study"]])
    assert evaluation.endpoint_test(GROUPS, competing).chi2 == pytest.approx(0.8730254829)
    assert evaluation.endpoint_test(GROUPS, binary).chi2 == pytest.approx(1.727913261)
    assert evaluation.treatment_effects(GROUPS, binary, DATA["arm"]).chi2 == pytest.approx(4.268927253)


def test_a_variable_that_only_follows_the_study_is_no_finding():
    variables = DATA[["age", "stage"]].astype({"stage": "category"})
    variables["weight"] = DATA["age"].where(DATA["study"] == "a")
    variables["country"] = DATA["study"].astype("category")
    assert evaluation.enrichment(GROUPS, variables)["enriched"][0]
    tests = evaluation.enrichment(GROUPS, variables, studies=DATA["study"]).set_index("variable")
    assert not tests["enriched"].any() and tests["untested"]["country"] == "constant within each study"
    assert tests["statistic"]["stage"] == pytest.approx(3.073908798)
    in_one = stats.kruskal(*(own for _, own in variables["weight"].dropna().groupby(GROUPS)))
    assert tests["statistic"]["weight"] == pytest.approx(in_one.statistic)


def test_a_rare_category_gets_the_chance_of_its_permutations():
    groups, strata = np.tile(np.arange(50) < 2, 2), np.arange(2).repeat(50)
    found = association_within(groups, np.arange(100) == 0, strata, np.random.default_rng(0), ranked=False)
    assert found.chi2 > 20 and found.p == pytest.approx(2 / 50, rel=0.4)


def features():
    """All follow the study. `rare` is too sparse for a chi-square, and `mutated` is mostly 1 in one study."""
    rng, shift = np.random.default_rng(1), DATA["study"].map({"a": 0, "b": 1, "c": 2})
    table = DATA[["age", "stage"]].astype({"stage": "category"})
    table["level"] = (rng.normal(shift + 0.5 * GROUPS)).round(1) * np.where(
        rng.random(len(DATA)) < 0.1, np.nan, 1
    )
    table["mutated"] = (rng.random(len(DATA)) < 0.15 + 0.3 * shift).astype(float)
    table["rare"] = (rng.random(len(DATA)) < 0.01 + 0.15 * (GROUPS == 2)).astype(float)
    return table


def test_features_are_compared_within_studies():
    table, studies = features(), DATA["study"]
    assert {"age", "mutated"} < set(evaluation.feature_differences(GROUPS, table).markers["feature"])
    found = evaluation.feature_differences(GROUPS, table, np.inf, studies=studies)
    expected = {"age": 1.31702131, "level": 17.1908596, "mutated": 1.249244044, "stage": 3.073908798}
    statistics = found.features.set_index("feature")["statistic"]
    assert statistics.to_dict() == pytest.approx(expected | {"rare": 10.11077206})
    last = found.markers.query("group == 2").set_index("feature")
    assert last["effect"]["level"] == pytest.approx(0.275457472)
    # That of `rare` is twice the one-sided p of mantelhaen.test(exact = TRUE).
    assert np.allclose(last["p"][["level", "mutated", "rare"]], [0.01439213855, 0.6207191881, 0.006852608768])
    pairs = evaluation.post_hoc_tests(GROUPS, table, studies=studies).query("group_a == 0 and group_b == 2")
    assert np.allclose(pairs.set_index("feature")["p"][["age", "level"]], [0.4715628183, 0.003818172257])
    association = evaluation.class_association(GROUPS, table["stage"], studies=studies)
    assert association["p"] == pytest.approx(stats.chi2.sf(3.073908798, 4))


def test_sparse_features_keep_the_level_within_studies():
    rng, shift = np.random.default_rng(0), DATA["study"].map({"a": 0.1, "b": 1, "c": 3}).to_numpy()
    table = pd.DataFrame(rng.random((len(DATA), 2000)) < 0.01 * shift[:, None], DATA.index).astype(float)
    found = evaluation.feature_differences(GROUPS, table, np.inf, studies=DATA["study"])
    assert (found.features["p"] < 0.01).mean() < 0.015 and (found.markers["p"] < 0.01).mean() < 0.015


def test_a_study_that_compares_nobody_changes_nothing():
    table, studies = features(), DATA["study"].where(DATA["study"] == "b", GROUPS.astype(str))
    both = evaluation.feature_differences(GROUPS, table, studies=studies).features.set_index("feature")
    alone = evaluation.feature_differences(GROUPS[studies == "b"], table).features.set_index("feature")
    assert np.allclose(both["p"][["age", "level", "mutated"]], alone["p"][["age", "level", "mutated"]])
    apart = evaluation.feature_differences(GROUPS, table, studies=GROUPS)
    assert apart.features["p"].isna().all() and apart.markers.empty


def test_visits_are_compared_within_studies():
    visits = pd.concat([features()[["level"]].assign(time=time) for time in (0.0, 1.0)])[["time", "level"]]
    between = evaluation.table_one(GROUPS, Views(visits=visits, studies=DATA["study"])).between
    assert np.allclose(between["statistic"], [17.1908596, 17.1908596, np.nan], equal_nan=True)


def test_a_pathway_or_a_distance_that_follows_the_study_is_no_finding():
    table, studies = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(len(DATA), 60)), DATA.index),
        DATA["study"],
    )
    table.iloc[:, :12] += 2 * (studies == "c").to_numpy()[:, None]
    table.iloc[:, 12:24] += 0.5 * (GROUPS == 1).to_numpy()[:, None]
    sets = {"platform": range(12), "real": range(12, 24)}
    assert (
        evaluation.pathway_tests(GROUPS, table, sets).set_index(["pathway", "cluster"])["q"]["platform", 2]
        < 0.01
    )
    tests = evaluation.pathway_tests(GROUPS, table, sets, studies=studies).set_index(["pathway", "cluster"])
    assert tests["p_patients"]["platform", 2] > 0.05 > tests["q"]["real", 1]
    ranks = table.groupby(studies).rank(pct=True)
    scores = (ranks.iloc[:, 12:24].mean(axis=1) - ranks.mean(axis=1)).round(12).to_frame()
    own = evaluation.feature_differences(GROUPS, scores, studies=studies).markers.query("group == 1").iloc[0]
    assert np.allclose(tests.loc[("real", 1), ["effect", "p_patients"]], [own["effect"], own["p"]], 1e-6, 0)

    distances = pd.DataFrame(cdist(table.iloc[:, :12], table.iloc[:, :12]), DATA.index, DATA.index)
    p = [evaluation.permanova(distances, GROUPS.astype(str), studies=own).p for own in (None, studies)]
    assert (
        p[0] < 0.01 and p[1] > 0.05 and np.isnan(evaluation.permanova(distances, studies, studies=studies).p)
    )


@pytest.mark.parametrize("ranked", [False, True])
def test_a_group_that_is_nearly_a_study_rests_on_its_strays(ranked):
    strata, values = np.arange(2).repeat(80), np.tile(np.arange(80) < 10, 2)
    groups = strata | (np.arange(160) == 0)
    found = association_within(groups, values, strata, np.random.default_rng(0), ranked=ranked)
    assert found.chi2 > 6 and found.p == pytest.approx(10 / 80, rel=0.4)
    table = pd.DataFrame({"carrier": values}, dtype=float if ranked else "category")
    tests = evaluation.feature_differences(pd.Series(groups), table, studies=pd.Series(strata)).features
    assert tests["p"][0] == pytest.approx(2 * 10 / 80)
