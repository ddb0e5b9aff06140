"""The joint latent class model against lcmm, and what its held-out patients may reveal."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import approx_fprime
from support import fixture_table, real_cohort

import stratabench
from stratabench import Subtypes, load_cohort
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.errors import Declined
from stratabench.experiments.joint_nulls import null_cohort
from stratabench.fitting.cross_fitting import CrossFitting
from stratabench.methods import JointLatentClass
from stratabench.prepare import prepared, with_baseline
from stratabench.report.blocks import Table
from stratabench.report.sections import mixture as section

TABLE = fixture_table("mixtures/joint.tsv").astype(float).rename(index=str)
PEOPLE, VISITS = TABLE.groupby(level=0).first(), TABLE[["time", "score"]]
OUTCOME = pd.DataFrame({"time": PEOPLE["end"], "event": PEOPLE["event"] == 1})
LINES = {"n_clusters": 2, "degree": 1, "starts": 4}
BY_AGE = LINES | {"time_unit": 1, "time_at_entry": "age", "time_centre": 4}


def crossing(method, visits=VISITS, outcome=OUTCOME, landmark=np.inf, **more):
    views = prepared(Views(visits=visits[visits["time"] <= landmark], baseline=PEOPLE[["age"]]))
    start = landmark if np.isfinite(landmark) else None
    return CrossFitting.of(JointLatentClass(**method), views, outcome, visits=visits, landmark=start, **more)


@cache
def fitted(name):
    if name == "by_time":
        crossed = crossing(LINES | {"random_degree": 0})
    else:
        crossed = crossing(BY_AGE, outcome=OUTCOME.assign(entry=PEOPLE["entry"]), covariates=PEOPLE[["male"]])
    found = crossed.fitted()
    return found, crossed.method.describe(crossed.space, found)


@pytest.mark.parametrize("name", ["by_age", "by_time"])
def test_the_likelihood_and_bic_are_lcmms(name):
    theirs, ours = fixture_table("mixtures/joint_fits.tsv").loc[name], fitted(name)[1].tables["bic"].iloc[0]
    assert theirs["converged"]
    assert ours[["loglik", "bic", "parameters"]].tolist() == pytest.approx(
        theirs[["loglik", "bic", "parameters"]].tolist(), abs=0.005
    )


def test_estimates_errors_and_posteriors_are_lcmms():
    theirs, described = fixture_table("mixtures/joint_estimates.tsv"), fitted("by_age")[1]
    estimates, errors = theirs.to_numpy().T
    curves = described.tables["coefficients"].iloc[[0, 2, 1, 3]]
    assert curves["estimate"].to_numpy() == pytest.approx(estimates[6:10], abs=1e-3)
    assert curves["error"].to_numpy() == pytest.approx(errors[6:10], rel=0.01)
    # lcmm's parameters are the roots of the shape and of 1 / scale, where the covariate is 0.
    shapes, effect = estimates[[2, 4]] ** 2, estimates[5]
    scales = estimates[[1, 3]] ** -2 * np.exp(-effect * PEOPLE["male"].mean() / shapes)
    hazards = described.tables["hazards"]
    assert hazards["estimate"].tolist() == pytest.approx([*scales, *shapes, np.exp(effect)], rel=1e-3)
    of_logs = [*2 * errors[[2, 4]] / estimates[[2, 4]], errors[5]]
    # lcmm's errors of the shapes are 1% above those from central differences of the likelihood.
    assert hazards["error_of_log"][2:].tolist() == pytest.approx(of_logs, rel=0.015)
    posteriors = fixture_table("mixtures/joint_posteriors.tsv").rename(index=str)["probYT1"]
    ours = described.patient_details.loc[posteriors.index, "membership_0"]
    assert ours.to_numpy() == pytest.approx(posteriors, abs=1e-3)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(0, 1000))
def test_the_gradient_is_the_likelihoods_slope(k, seed):
    mixture, rng = fitted("by_age")[0].model.problem.mixture, np.random.default_rng(seed)
    at = mixture.joined(*mixture.components.start(rng.dirichlet(np.ones(k), mixture.patients).T, rng))
    at += rng.normal(0, 0.2, len(at))
    slopes = approx_fprime(at, lambda own: mixture.at(own, k).value, 1e-7)
    assert mixture.at(at, k).gradient() == pytest.approx(slopes, rel=1e-3, abs=0.02)


@pytest.mark.parametrize(("k", "published"), [(1, -9449.079), (2, -9337.187), (3, -9294.952), (4, -9267.481)])
def test_paquid_reaches_the_published_likelihoods(k, published):
    cohort = load_cohort(real_cohort("paquid"))
    views = with_baseline(cohort, ["CEP", "age_init"]).views
    visits = views.visits[["time", "MMSE"]].dropna()
    visits["MMSE"] = visits["MMSE"].map(fixture_table("mixtures/normalised_mmse.tsv")["normalised"])
    age = {"time_unit": 365.25, "time_at_entry": "age_init", "time_centre": 65}
    found = CrossFitting.of(
        JointLatentClass(k, degree=2, random_degree=2, covariates="CEP", after_event=True, **age),
        prepared(Views(visits=visits, baseline=views.baseline)),
        cohort.survival.query("time > 0"),
        covariates=cohort.metadata[["CEP", "male"]],
        visits=visits,
    ).fitted()
    higher = 0.04 * (k == 4)  # lcmm confirms this maximum when it is started there.
    # This copy's times are whole days.
    assert found.model.model.optimum.log_likelihood == pytest.approx(published + higher, abs=0.015)


def test_a_held_out_patient_is_placed_without_their_later_visits():
    usual = crossing(LINES, landmark=1.3)
    held_out = usual.patients[usual.rows[usual.folds == 0]]
    is_later = VISITS.index.isin(held_out) & (VISITS["time"] > 1.3)
    changed = crossing(LINES, VISITS.assign(score=VISITS["score"] + 30 * is_later), landmark=1.3)
    assert (changed.scores == usual.scores)[usual.folds == 0].all()
    assert (changed.scores != usual.scores)[usual.folds == 1].any()
    assert usual.concordance() > 0.55


def test_visits_after_the_event_count_only_if_asked_for():
    late = pd.DataFrame({"time": PEOPLE["end"] + 1, "score": 5.0}).iloc[:30]

    def likelihood(visits, **more):
        found = crossing(LINES | {"n_clusters": 1} | more, visits).fitted()
        return found.model.model.optimum.log_likelihood

    assert likelihood(pd.concat([VISITS, late])) == pytest.approx(likelihood(VISITS))
    assert likelihood(pd.concat([VISITS, late]), after_event=True) < likelihood(VISITS) - 100


def test_a_response_without_a_time_is_declined():
    with pytest.raises(Declined, match="time to an event"):
        crossing(LINES, outcome=OUTCOME[["event"]]).fitted()


def test_a_stored_fit_reports_no_p_and_places_a_new_patient_as_event_free(tmp_path):
    cohort = Cohort(Views(visits=VISITS), endpoints=(Endpoint("death", OUTCOME),))
    options = {"method": "joint_latent_class", "k": 2, "permutations": 20, "landmark": 1.3, "say": None}
    own = {"degree": 1, "random_degree": 0, "starts": 2}
    stratabench.cluster(cohort, guided=True, params=own, **options).save(tmp_path, report=False)
    found = Subtypes.load(tmp_path)
    blocks = [block for part in section.build(found) for block in part.blocks if not isinstance(block, str)]
    assert {"mixture_hazards", "mixture_curves", "mixture_event_free"} <= {block.name for block in blocks}
    assert not any("p" in block.frame for block in blocks if isinstance(block, Table))

    tables = {
        name: table["estimate"].to_numpy() for name, table in found.fit.tables.items() if "estimate" in table
    }
    (scales, shapes), (variance, noise) = tables["hazards"].reshape(2, 2), tables["variances"]
    weights = np.exp([0, *tables["membership"]] - (1.2 / scales) ** shapes)
    weights *= stats.norm.pdf(
        18, tables["coefficients"].reshape(2, 2) @ [1, 1.2], np.sqrt(variance + noise**2)
    )
    visits = pd.DataFrame({"time": [1.2, 3], "score": [18.0, 0]}, ["new", "new"])
    placed = found.predict(replace(cohort, views=Views(visits=visits), endpoints=(), survival=None))
    assert placed.loc["new", "membership_1"] == pytest.approx(weights[1] / weights.sum())


def test_permutations_keep_each_folds_k_where_only_later_visits_show_the_classes():
    cohort = null_cohort("late signal", seed=4)
    crossed = crossing({}, cohort.views.visits, cohort.survival, landmark=2.5)
    assert min(crossed.held_out.ks) == 2
    # With its own choice of k, a permutation finds one class in most folds, and its z is near 0.
    assert crossed.tests(6)[0].spread > 0.6
