import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, same_partition

from stratabench.cohort import Views
from stratabench.fitting.cross_fitting import CrossFitting, guide_of
from stratabench.methods import ClinicalGroups, CoxTertiles, SuperPC, SurvClust, _superpc, _survclust
from stratabench.methods._guided_inputs import ViewMatrix
from stratabench.methods._risk_groups import _climbed, ridge_cox
from stratabench.numerics.regression import PartialLikelihood, fit_cox
from stratabench.numerics.single_cox import log_hazard_ratios
from stratabench.prepare import Preparation
from stratabench.simulators import multiomics

TABLE = pd.read_csv(FIXTURES / "guided_competitors/input.csv", index_col=0)
R = json.loads((FIXTURES / "guided_competitors/output.json").read_text())
WIDE, BINARY = (TABLE.filter(like=name).to_numpy(float) for name in ("wide", "binary"))
ALL = np.ones(60, bool)
VIEWS = {
    "one": [ViewMatrix(WIDE, ALL)],
    "two": [ViewMatrix(WIDE, ALL), ViewMatrix(BINARY, np.arange(60) < 50)],
    "mutations": [ViewMatrix(BINARY, ALL)],
}
QUICK = [SurvClust(rounds=1, starts=5), SuperPC(thresholds=4, splits=1), CoxTertiles()]


def training(table):
    patients, guide = guide_of(table[["time", "event"]])
    return TABLE.index.get_indexer(patients), guide


def crossed(method, cohort, **options):
    return CrossFitting.of(method, Preparation.fit(cohort.views)[1], cohort.survival, **options)


@pytest.mark.parametrize("seed", range(6))
def test_each_feature_gets_the_coefficient_of_its_own_cox_model(seed):
    rng = np.random.default_rng(seed)
    time, event = np.sort(rng.integers(1, 25, 50)).astype(float), rng.random(50) < 0.7
    entry = time * rng.random(50) // 2 if seed % 2 else None
    values = rng.lognormal(size=(50, 12)) ** rng.integers(1, 3, 12) - time[:, None] * rng.random(12) / 8
    values[:, 0] = np.isin(np.arange(50), np.flatnonzero(event)[[1, 3]])  # Newton's first step overshoots.
    expected = [fit_cox(column[:, None], time, event, entry=entry).coefficients[0] for column in values.T]
    assert log_hazard_ratios(values, time, event, entry) == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", VIEWS)
def test_survclust_has_the_distances_and_labels_of_its_original(name):
    rows, guide = training(TABLE)
    distances = _survclust.weighted_distances(VIEWS[name], rows, guide)
    assert distances[:6] == pytest.approx(np.array(R[name]["distances"]), abs=1e-5)
    found = SurvClust(3, starts=1000).assign(VIEWS[name], rows, guide, np.random.default_rng(0))
    assert same_partition(found.groups, R[name]["labels"])


def test_survclust_places_held_out_patients_as_its_original_does():
    views, labels = (
        [ViewMatrix(WIDE, ALL), ViewMatrix(BINARY, ALL)],
        np.array(R["cross_validation"]["labels"]),
    )
    for trained in np.array(R["cross_validation"]["trained"]):
        found = SurvClust(3).assign(views, *training(TABLE[trained]), np.random.default_rng(0))
        assert same_partition(found.groups[~trained], labels[~trained])


def test_survclust_does_not_discount_a_view_for_its_level():
    cohort = multiomics(n=90, k=2, n_views=1, noise_views=1, features=20, separation=9, hazard_ratio=8)
    tables = {name: table + 100 * (name == "view1") for name, table in cohort.views.tables.items()}
    views = Views(tables, scales=dict.fromkeys(tables, "as_is"))
    assert crossed(SurvClust(2, starts=5), replace(cohort, views=views)).concordance() > 0.65


def test_superpc_has_the_scores_thresholds_ratios_and_risk_of_its_original():
    (rows, guide), expected = training(TABLE[:45]), R["superpc"]
    scores = _superpc.feature_scores(WIDE[rows], guide)
    assert scores == pytest.approx(np.abs(expected["scores"]), abs=1e-6)
    thresholds = _superpc.candidate_thresholds(scores, 20)
    assert thresholds[::-1] == pytest.approx(expected["thresholds"], abs=1e-6)
    halves = list(np.array(expected["halves"])[:, rows])
    for count in (1, 3):
        ratios = _superpc.held_out_ratios(WIDE[rows], guide, halves, thresholds[::4], count)
        assert ratios == pytest.approx(expected["ratios"][count - 1][::-4], rel=1e-3)
    risk = _superpc.supervised_risk(WIDE[:, scores > thresholds[-8]], rows, guide, 3)
    assert np.corrcoef(risk, expected["risk"])[0, 1] > 0.99999


def test_the_ridge_has_the_coefficients_of_glmnet():
    rows, guide = training(TABLE.assign(time=TABLE["time"] + np.arange(1, 61) / 1000))
    assert ridge_cox(WIDE[rows], guide, 20) == pytest.approx(R["ridge"], abs=1e-3)
    ones, model = np.ones(WIDE.shape[1]), PartialLikelihood(WIDE[rows], guide.time, guide.event, 0, None)
    assert _climbed(model, 20 * ones, ones, 0 * ones) == pytest.approx(R["ridge"], abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_slope_alone_is_that_of_the_whole_likelihood_with_ties_and_late_entry(seed):
    rng = np.random.default_rng(seed)
    time, event, beta = (
        np.sort(rng.integers(1, 9, 60)),
        rng.random(60) < 0.6,
        rng.normal(0, 0.2, WIDE.shape[1]),
    )
    model = PartialLikelihood(WIDE, time, event, 2, np.floor(time * rng.random(60)))
    assert np.hstack(model.slope(beta)) == pytest.approx(np.hstack(model.at(beta)[:2]))


@pytest.mark.parametrize("binary", [False, True])
def test_the_variances_of_scores_are_the_diagonal_of_their_information(binary):
    rows, guide = training(TABLE)
    null = replace(guide, covariates=BINARY[rows, :2], binary=binary).null
    assert null.variances(WIDE[rows]) == pytest.approx(null.information(WIDE[rows]).diagonal())


@pytest.mark.parametrize("method", QUICK, ids=lambda method: type(method).__name__)
def test_held_out_groups_follow_the_hazard_though_views_are_missing(method):
    cohort = multiomics(n=120, k=2, n_views=2, features=30, hazard_ratio=8, missing_views=0.2, censoring=0.2)
    assert crossed(method, cohort).concordance() > 0.6


@pytest.mark.parametrize("method", QUICK, ids=lambda method: type(method).__name__)
def test_categories_can_tell_a_binary_outcome(method):
    truth = multiomics(n=90, k=3, features=5).labels["truth"]
    views = Views(
        {"table": pd.DataFrame({"class": truth, "noise": np.random.default_rng(0).normal(size=90)})}
    )
    outcome = pd.DataFrame({"event": (truth == "A1") ^ (np.arange(90) % 10 == 0)})
    assert CrossFitting.of(method, Preparation.fit(views)[1], outcome).concordance() > 0.7


def test_survclust_chooses_the_number_of_hazards():
    cohort = multiomics(n=150, k=3, n_views=1, features=30, separation=9, hazard_ratio=30, censoring=0.1)
    crossing = crossed(SurvClust(max_clusters=3, starts=5), cohort)
    assert same_partition(pd.Series(crossing.fitted().groups, crossing.patients), cohort.labels["truth"])


def test_clinical_groups_are_tertiles_of_the_covariates_and_never_part_equal_patients():
    cohort = multiomics(n=90, k=2, n_views=1, features=5, hazard_ratio=8, clinical_effect=3)
    age = cohort.metadata[["age"]] + np.linspace(0, 0.01, 90)[:, None]
    for covariates, sizes in ((age, [30, 30, 30]), ((age > age.quantile(0.8)).astype(float), [72, 18])):
        crossing = crossed(ClinicalGroups(), cohort, covariates=covariates)
        groups = pd.Series(crossing.fitted().groups, crossing.patients)
        assert list(np.bincount(groups)) == sizes
        assert groups[covariates["age"].sort_values().index].is_monotonic_increasing
