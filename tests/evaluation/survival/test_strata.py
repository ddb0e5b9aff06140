"""Tests within studies or batches, where a cluster is all but one of them."""

import numpy as np
import pandas as pd
import pytest

from stratabench import Cohort, evaluation
from stratabench.cohort import Endpoint
from stratabench.evaluation.survival import cox
from stratabench.evaluation.survival.excess import observed_over_expected
from stratabench.simulators import family
from stratabench.transfer.joining import join_cohorts

STUDIES = pd.Series(np.repeat(["a", "b"], 40))
SURVIVAL = pd.DataFrame({"time": np.tile(np.arange(1.0, 41), 2), "event": True})
LABELS = (STUDIES == "b").astype(int).mask(STUDIES.index == 0, 1)


def test_one_stray_patient_is_no_strong_evidence_within_strata():
    """Only the stray can be compared with anyone, and is the first of 40 to die."""
    chi2, df, p = evaluation.stratified_logrank(LABELS, SURVIVAL, STUDIES)
    assert (chi2, df) == (pytest.approx(39), 1)
    assert p == pytest.approx(1 / 40, rel=0.4)
    competing = Endpoint("relapse", SURVIVAL.assign(competing=False, study=STUDIES))
    assert evaluation.endpoint_test(LABELS, competing).p == pytest.approx(1 / 40, rel=0.4)


def test_the_best_of_one_try_has_the_p_of_its_own_stratified_test():
    survival = SURVIVAL.assign(study=STUDIES)
    best = evaluation.best_of_tries(LABELS.to_frame(), survival)
    assert best.p == best.p_alone == pytest.approx(evaluation.logrank_test(LABELS, survival).p)


def test_one_stray_patient_gets_the_small_sample_correction(monkeypatch):
    def fit_sample(columns, sample, fit=cox.fit_sample):
        if columns.shape[1] == 2:
            sizes.add(tuple(np.bincount(sample.studies, columns[:, 1])))
        return fit(columns, sample)

    sizes = set()
    monkeypatch.setattr(cox, "fit_sample", fit_sample)
    age = pd.DataFrame({"age": np.random.default_rng(0).normal(size=80)})
    assert evaluation.adjusted_cox(LABELS, SURVIVAL.assign(study=STUDIES), age).correction > 1
    assert sizes == {(39, 0)}  # Each permutation stays within the studies.


def test_a_death_at_time_0_counts_though_another_study_has_delayed_entry():
    first, second = family(cohorts=2, n=20, features=10)
    early, late = first.survival.copy(), second.survival.assign(entry=second.survival["time"] / 2)
    early.iloc[0] = 0.0, True
    joined = join_cohorts([Cohort(first.views, early, name="a"), Cohort(second.views, late, name="b")])
    labels = pd.Series(np.arange(len(joined.survival)) % 2, joined.survival.index)
    shifted = joined.survival.assign(time=joined.survival["time"] + 1, entry=joined.survival["entry"] + 1)
    shifted.loc[joined.survival["entry"] == 0, "entry"] = 0
    for statistic in (
        lambda table: evaluation.logrank_test(labels, table).chi2,
        lambda table: evaluation.hazard_ratios(labels, table)["hazard_ratio"].to_numpy(),
        lambda table: evaluation.kaplan_meier(labels, table)["survival"].to_numpy(),
        lambda table: evaluation.cumulative_incidence(labels, table)["incidence"].to_numpy(),
        lambda table: observed_over_expected(labels, Endpoint("OS", table)).to_numpy(),
    ):
        assert statistic(joined.survival) == pytest.approx(statistic(shifted))


def test_batches_and_studies_are_crossed():
    labels, batches = pd.Series(np.arange(80) % 3), pd.Series(np.arange(80) % 4 == 0)
    within = evaluation.stratified_logrank(labels, SURVIVAL.assign(study=STUDIES), batches)
    crossed = SURVIVAL.assign(study=STUDIES + batches.astype(str))
    assert within[:2] == pytest.approx(evaluation.logrank_test(labels, crossed)[:2])
