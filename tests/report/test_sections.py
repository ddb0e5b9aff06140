from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import call

from stratabench import load_cohort, simulators, write_cohort
from stratabench.cohort import Cohort, Views, as_views
from stratabench.evaluation import Stability, Structure
from stratabench.fitting.fit import Fit
from stratabench.methods import Clusterer
from stratabench.report.sections import answer, clinical, comparison, confounders, survival, trust
from stratabench.report.survival_curves import kaplan_meier_figure
from stratabench.subtypes.analyses.agreement import MethodAgreement
from stratabench.subtypes.analyses.clinical import Clinical
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.reliability import Reliability
from stratabench.subtypes.result import Known, Result


def fit_of(labels, method="m", **fields):
    return Fit(method, {}, ("data",), pd.Series(labels), 0.0, **fields)


def test_the_answer_counts_unassigned_and_left_out_patients():
    cohort = Cohort(as_views(np.eye(10)))
    fit = fit_of([0] * 6 + [1] * 3 + [-1], left_out=pd.Series({"x": "why"}))
    text = answer.plain_text(answer.build(Result(cohort, [fit]), []))
    assert "found 2 subtypes among 10 patients" in text and "Cluster 1: n = 3 (30%)" in text
    assert "placed 1 patient in no cluster" in text and "left out another 1 patient" in text


def test_each_cluster_is_graded_by_its_own_stability():
    stable = Stability(0.7, pd.Series([0.9, 0.8, 0.7, 0.3]), 20, 40)
    reliability = Reliability(stable, Structure(0.4, "continuum", "Why."))
    (section,) = trust.build(
        Result(
            Cohort(as_views(np.eye(40))), [fit_of([0, 1, 2, 3] * 10)], known=Known(reliability=reliability)
        )
    )
    assert section.headline == "They may be slices of a continuum (p = 0.4). 2 of the 4 subtypes are stable."
    assert list(section.portraits["trust"].values())[1:] == [
        "stable (0.80)",
        "partly stable (0.70)",
        "unstable (0.30)",
    ]


def test_methods_differ_on_patients_and_not_on_the_names_of_clusters():
    fits = [fit_of([0, 0, 0, 1, 1, 1, 1]), fit_of([1, 1, 0, 0, 0, 2], "other")]
    result = Result(Cohort(as_views(np.eye(7))), fits)
    assert MethodAgreement(result).differs["other"].tolist() == [
        False,
        False,
        True,
        False,
        False,
        True,
        pd.NA,
    ]
    assert "differ on 2 of 6 patients" in comparison.build(result)[0].summary[0]


def test_subtypes_that_restate_age_are_said_to_even_when_age_was_clustered():
    rng = np.random.default_rng(1)
    age = pd.Series(rng.normal(60, 10, 300))
    outcome = pd.DataFrame({"time": rng.exponential(np.exp(-(age - 60) / 10)), "event": True})
    views = as_views({"clinical": pd.DataFrame({"age": age})})
    fit = replace(fit_of((age > 60).astype(int)), views_used=("clinical",))
    result = Result(Cohort(views, outcome), [fit])
    (section,) = survival.build(result)
    assert section.headline.startswith("Survival differs") and section.headline.endswith(
        "worst in cluster 1."
    )
    assert "no longer clear after allowing for age" in section.summary[0]
    assert Clinical(result).tests is None
    assert clinical.build(result)[0].blocks[-1].frame["Variable"].tolist() == ["age *"]


def test_survival_is_counted_from_the_landmark():
    outcome = pd.DataFrame({"time": np.arange(1.0, 21), "event": True})
    result = Result(Cohort(as_views(outcome[["time"]]), outcome), [replace(fit_of([0, 1] * 10), landmark=8)])
    (found,) = Outcome.every(result)
    assert found.table["time"].tolist() == list(range(1, 13)) and found.logrank.n == 12


def test_a_refit_that_fails_costs_the_checks_and_not_the_report(capsys, tmp_path, monkeypatch):
    def fail(*_):
        raise RuntimeError("It did not converge.")

    write_cohort(Cohort(simulators.multiomics(n=20, n_views=1, features=4).views), tmp_path)
    arguments = ["cluster", tmp_path, "--method", "nemo", "--out", tmp_path / "out", "--no-report"]
    call(capsys, *arguments)
    monkeypatch.setattr(Clusterer, "fit", fail)
    assert "could not be refitted. It did not converge." in call(capsys, "report", tmp_path / "out").out
    failed = call(capsys, *arguments)
    assert failed.code == 1 and failed.err.endswith("Error: nemo failed. It did not converge.\n")


def test_the_clinical_table_gives_shares_of_those_with_a_value():
    metadata = pd.DataFrame({"grade": pd.Categorical(["G1", "G1", "G2", "GX", None, "G2"])})
    result = Result(Cohort(as_views(np.eye(6)), metadata=metadata), [fit_of([0, 0, 0, 0, 1, 1])])
    frame = clinical.build(result)[0].blocks[1].frame
    assert list(frame.columns[2:5]) == ["All (n=6)", "Cluster 0 (n=4)", "Cluster 1 (n=2)"]
    assert frame.iloc[:, 1:5].to_numpy().tolist() == [
        ["G1", "2 (50%)", "2 (67%)", "0 (0%)"],
        ["G2", "2 (50%)", "1 (33%)", "1 (100%)"],
        ["missing", "2", "1", "1"],
    ]


@pytest.mark.parametrize(
    ("column", "heading"),
    [
        ("OS_MONTHS", "Median time (months)"),
        ("time (days)", "Median time (days)"),
        ("OS.time", "Median time"),
    ],
)
def test_survival_is_shown_in_the_unit_that_its_column_names(tmp_path, column, heading):
    patients = list("abcdef")
    times = pd.DataFrame({"id": patients, column: [3, 9, 4, 20, 31, 12], "event": [1, 1, 0, 1, 1, 0]})
    times.to_csv(tmp_path / "survival.csv", index=False)
    cohort = replace(load_cohort(tmp_path), views=as_views(pd.DataFrame(np.eye(6), patients)))
    result = Result(cohort, [fit_of(dict(zip(patients, [0, 0, 0, 1, 1, 1], strict=True)))])
    (section,) = survival.build(result)
    curves, medians, *_ = (block for block in section.blocks if not isinstance(block, str))
    assert heading in medians.frame
    assert f"Median {curves.figure.axes[0].get_xlabel().lower()}" == heading


def test_a_table_beside_a_clustered_distance_matrix_is_no_independent_evidence():
    ages = pd.DataFrame({"age": np.arange(20.0)}, [f"p{i}" for i in range(20)])
    distance = pd.DataFrame(abs(ages.to_numpy() - ages.to_numpy().T), ages.index, ages.index)
    fit = Fit("m", {}, ("distance",), (ages["age"] > 9).astype(int), 0.0)
    assert Clinical(Result(Cohort(Views({"clinical": ages}, distance)), [fit])).tests is None


def test_a_curve_of_thousands_of_deaths_is_drawn_in_fewer_steps_and_within_its_lines_width():
    times = np.sort(np.random.default_rng(0).exponential(size=5000))
    figure = kaplan_meier_figure(pd.Series(np.zeros(5000, int)), pd.DataFrame({"time": times, "event": True}))
    at, heights = figure.axes[0].lines[0].get_data()
    drawn = np.asarray(heights)[np.searchsorted(at, times, side="right") - 1]
    assert len(at) < 700
    assert np.abs(drawn - (1 - np.arange(1, 5001) / 5000)).max() < 0.0015


def test_the_band_reaches_the_last_death():
    figure = kaplan_meier_figure(pd.Series([0, 0, 0]), pd.DataFrame({"time": [1.0, 2, 9], "event": True}))
    assert figure.axes[0].collections[0].get_paths()[0].vertices[:, 0].max() == 9


@pytest.mark.parametrize(("moved", "said"), [(15, "partly follow batch"), (30, "not shown to follow batch")])
def test_a_batch_is_cleared_only_if_its_test_is(moved, said):
    labels = np.repeat([0, 1], 60)
    batch = pd.Categorical(np.where(np.arange(120) % 60 < moved, 1 - labels, labels).astype(str))
    views = as_views(np.random.default_rng(0).normal(size=(120, 30)))
    cohort = Cohort(views, metadata=pd.DataFrame({"batch": batch}, views.patients))
    (section,) = confounders.build(Result(cohort, [fit_of(labels)]))
    assert said in section.summary[0]
    assert ("technical_batch" in [block.name for block in section.blocks[1:]]) == (moved == 15)


def test_the_baseline_of_a_clustered_visit_variable_is_no_independent_finding():
    cohort = simulators.trajectories(n=40)
    labels = pd.Series(pd.factorize(cohort.labels["shape"])[0], cohort.labels.index)
    baseline = cohort.views.visits.groupby(level=0).first().drop(columns="time")
    cohort = Cohort(cohort.views, metadata=baseline.assign(weight=np.arange(40.0) % 7))
    tests = Clinical(Result(cohort, [Fit("m", {}, ("visits",), labels, 0)])).tests
    assert tests.dropna(subset="p")["variable"].tolist() == ["weight"]
