"""The statistics of the cluster report, against R (see fixtures/report_statistics/make.R)."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from support import fixture_table

from stratabench import InputError, Views, evaluation, load_cohort
from stratabench.cohort import Endpoint
from stratabench.evaluation._ordination import Ordination
from stratabench.numerics.regression import Z_95

PATIENTS = fixture_table("report_statistics/patients.tsv", index_col=None).astype({"event": bool})
GENES = fixture_table("report_statistics/genes.tsv", index_col=None)
LABELS, SURVIVAL = PATIENTS["cluster"], PATIENTS[["time", "event"]]


def in_r(name):
    values = fixture_table("report_statistics/expected.tsv")["value"]
    return pytest.approx(values[[name]].tolist(), rel=1e-4)


def test_proportional_hazards_equal_cox_zph():
    models = [(SURVIVAL,), (SURVIVAL, PATIENTS[["age"]]), (PATIENTS[["entry", "time", "event"]],)]
    assert [evaluation.proportional_hazards(LABELS, *model).chi2 for model in models] == in_r("zph")


def test_a_cluster_without_events_costs_the_check_one_degree_of_freedom():
    spared = SURVIVAL.assign(event=SURVIVAL["event"] & (LABELS != 1))
    assert evaluation.proportional_hazards(LABELS, spared).df == 1
    assert np.isnan(evaluation.proportional_hazards(LABELS, SURVIVAL.assign(event=False)).p)


def test_follow_up_fixed_times_and_pairs_equal_r():
    assert [evaluation.median_follow_up(SURVIVAL)] == in_r("follow_up")
    at = evaluation.survival_at(LABELS, SURVIVAL, [24])
    assert at[["survival", "low", "high"]].to_numpy().ravel().tolist() == in_r("at_24")
    assert evaluation.pairwise_tests(LABELS, Endpoint("os", SURVIVAL))["chi2"].tolist() == in_r("pairs")


def test_survival_is_unknown_after_the_last_follow_up_unless_all_have_died():
    table = pd.DataFrame({"time": [1.0, 2, 1, 2], "event": [True, False, True, True]})
    at = evaluation.survival_at(pd.Series([0, 0, 1, 1]), table, [2, 3])
    assert at["survival"].tolist() == pytest.approx([0.5, np.nan, 0, 0], nan_ok=True)


def test_hazard_ratios_take_any_reference():
    ratios = evaluation.hazard_ratios(LABELS, SURVIVAL, reference=2)["hazard_ratio"].tolist()
    assert ratios[:2] == in_r("against_2") and ratios[2] == 1


@pytest.mark.parametrize(("model", "table"), [("cox", SURVIVAL), ("logistic", SURVIVAL[["event"]])])
def test_the_interaction_with_treatment_equals_r(model, table):
    found = evaluation.treatment_effects(LABELS, Endpoint("y", table), PATIENTS["arm"], PATIENTS[["age"]])
    effect = found.effects.set_index(["cluster", "arm"]).loc[1, "b"]
    error = np.log(effect["high"] / effect["ratio"]) / Z_95
    assert [found.chi2, np.log(effect["ratio"]), error] == in_r(f"{model}_interaction")
    assert (found.df, found.control) == (4, "a")


def test_a_treatment_needs_a_few_arms():
    with pytest.raises(InputError, match="'age' has"):
        evaluation.treatment_effects(LABELS, Endpoint("y", SURVIVAL), PATIENTS["age"])


def test_grade_is_a_default_covariate_and_toxicity_is_not():
    grades = pd.Categorical(["G1", "G2", "G3", "GX"])
    chosen = evaluation.choose_covariates(pd.DataFrame({"ae_grade": grades, "histologic_grade": grades}))
    assert list(chosen) == ["histologic_grade"] and chosen["histologic_grade"].count() == 3


def test_pathway_tests_equal_camera_and_wilcoxon():
    sets = {"a": GENES.columns[:15], "b": GENES.columns[19:40], "too small": GENES.columns[:9]}
    tests = evaluation.pathway_tests(pd.Series([0] * 12 + [1] * 18), GENES, sets)
    first = tests[tests["cluster"] == 0].sort_values("pathway")
    assert first["p_genes"].tolist() == in_r("camera") and first["p_patients"].tolist() == in_r("scores")
    assert first["effect"].tolist() == in_r("effects")
    assert first["p"].tolist() == first[["p_genes", "p_patients"]].max(axis=1).tolist()


def test_pathway_p_values_hold_their_level_for_correlated_genes_of_real_tumours():
    table, rng = load_cohort("leukaemia_all").views["expression"].iloc[:, ::4], np.random.default_rng(0)
    correlations = table.corr()
    sets = {gene: correlations[gene].nlargest(25).index for gene in table.columns[::8]}
    tests = pd.concat(
        evaluation.pathway_tests(pd.Series(rng.integers(3, size=len(table)), table.index), table, sets)
        for _ in range(30)
    )
    assert (tests["p"] <= 0.05).mean() <= 0.06 and (tests["p_genes"] <= 0.05).mean() > 0.2


def test_the_axes_of_a_distance_that_is_not_euclidean_share_the_positive_eigenvalues():
    distances = pd.DataFrame(squareform(pdist(GENES.iloc[:, :4], "cityblock")))
    assert Ordination.of(Views(distance=distances)).pcoa[1].tolist() == in_r("pcoa")


def test_the_rows_of_an_irregular_laboratory_table_are_grouped_by_time():
    rng = np.random.default_rng(0)
    patients = rng.integers(40, size=1200)
    visits = pd.DataFrame({"time": rng.uniform(0, 28, 1200)}, patients).assign(crp=lambda rows: rows["time"])
    table = evaluation.table_one(pd.Series(np.arange(40) % 2), Views(visits=visits))
    assert table.edges[1:-1] == pytest.approx([7, 14, 21], abs=1)
    window = visits[(visits["time"] >= table.edges[1]) & (visits["time"] < table.edges[2])]
    medians = window["crp"].groupby(level=0).median()
    found = table.summaries.set_index(["visit", "cluster"]).loc[("2", 0), "median"]
    assert found == pytest.approx(medians[medians.index % 2 == 0].median())
