"""`predict`, `validate` and `panel` on a guided result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import call

import stratabench
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.files import write_cohort
from stratabench.subtypes.analyses.guided import HeldOutOutcome
from stratabench.transfer import assignment
from stratabench.validation import Discovery, validate


def gradient_cohort(seed, n=120, sign=1):
    """One gradient without a gap sets the hazard of OS, and the chance of a response."""
    rng, ids = np.random.default_rng(seed), pd.Index([f"c{seed}p{i}" for i in range(n)])
    gradient = rng.normal(size=n)
    genes = rng.normal(size=(n, 24)) + gradient[:, None] * (np.arange(24) < 8)
    death = pd.DataFrame(
        {"time": rng.exponential(np.exp(-sign * gradient)), "event": rng.random(n) < 0.8}, ids
    )
    response = pd.DataFrame({"event": sign * gradient + rng.normal(size=n) > 0}, ids)
    return Cohort(
        Views({"genes": pd.DataFrame(genes, ids).add_prefix("g")}),
        metadata=pd.DataFrame({"age": rng.normal(60, 10, n)}, ids),
        endpoints=(Endpoint("OS", death), Endpoint("response", response)),
        name=f"cohort{seed}",
    )


def guided(name, **options):
    return stratabench.cluster(gradient_cohort(0), guided=name, permutations=20, say=None, **options)


@pytest.fixture(scope="module")
def found():
    return guided("OS", covariates="age")


def test_slices_are_carried_by_their_score(found):
    new, genes = gradient_cohort(1), found.cohort.views["genes"]
    slopes = np.linalg.lstsq(genes.assign(level=1), found.labels["risk_score"][genes.index])[0]
    scores = new.views["genes"].assign(level=1) @ slopes
    cuts = found.labels.groupby("cluster")["risk_score"].min()[1:]
    assigned = found.predict(new).loc[scores.index]
    assert np.corrcoef(assigned["risk_score"], scores)[0, 1] > 0.999
    assert np.mean(assigned["cluster"] == np.searchsorted(cuts, scores)) > 0.95
    assert "guided_by" not in assigned


def test_predicting_the_fitted_patients_gives_no_way_to_an_in_sample_p(found, tmp_path, capsys):
    found.save(tmp_path / "found", report=False)
    write_cohort(gradient_cohort(0), tmp_path / "cohort")
    call(capsys, "predict", tmp_path / "found", tmp_path / "cohort", "--out", tmp_path / "again.tsv")
    assert "fitted to OS" in call(capsys, "score", tmp_path / "again.tsv", tmp_path / "cohort").err


def test_validation_tests_the_order_of_risk_in_new_patients_only(found):
    same, opposite = gradient_cohort(1), gradient_cohort(2, sign=-1)
    validation = validate(found, [same, replace(opposite, metadata=None), gradient_cohort(0)])
    table, text = validation.risk_order, " ".join(validation.summary())
    assert table["cohort"].tolist() == ["cohort1", "cohort1", "cohort2", "the pooled cohorts"]
    assert table["adjusted_for"].tolist() == ["", "age", "", ""]
    groups = found.predict(same)["cluster"][same.survival.index]
    expected = concordance_index(same.survival["time"], -groups, same.survival["event"])
    assert table["concordance"].iloc[0] == pytest.approx(expected)
    with_age = same.survival.join(same.metadata).assign(group=groups)
    wald = CoxPHFitter().fit(with_age, "time", "event").summary.loc["group", "z"]
    assert table["z"].iloc[1] == pytest.approx(wald, rel=0.1) and table["z"].iloc[1] != table["z"].iloc[0]
    assert table["p"].tolist() == pytest.approx(stats.chi2.sf(table["z"] ** 2, 1).tolist(), rel=1e-6, abs=0)
    assert "In cohort1, the risk of OS events rises across the strata as in the discovery" in text
    assert "In cohort2, the risk of OS events falls" in text
    assert "The order of risk is not tested in cohort0" in text
    assert "add to age is not tested in cohort2" in text
    assert "replicates" not in set(validation.replication["verdict"])


def test_a_panel_for_a_response_is_validated_by_the_trend_test(tmp_path):
    panel, new = guided("response").panel(size=8), gradient_cohort(1)
    assert len({f"g{number}" for number in range(8)} & set(panel.table.index)) >= 6
    panel.discovery.save(tmp_path)
    validation = validate(tmp_path, new)
    (row,) = validation.risk_order.itertuples()
    groups = validation.cohorts[new.name].tested
    response = new.endpoints[1].table["event"][groups.index]
    assert row.concordance == pytest.approx(roc_auc_score(response, groups))
    assert row.z == pytest.approx(stats.pearsonr(response, groups)[0] * len(groups) ** 0.5)  # Armitage's.
    assert row.p < 1e-3


def test_several_cohorts_are_guided_together_and_compared_within_each():
    def later(cohort):
        death = cohort.survival.assign(time=4 * cohort.survival["time"])
        views = Views({"genes": cohort.views["genes"] + 3})
        return replace(cohort, views=views, survival=None, endpoints=(Endpoint("OS", death),))

    first, second = gradient_cohort(0, 60), gradient_cohort(1, 60)
    plain, shifted = (
        stratabench.cluster([first, own], guided="OS", permutations=20, say=None)
        for own in (second, later(second))
    )
    assert plain.fit.guidance.tests["within"].iloc[0] == "cohort"
    assert plain.fit.guidance.concordance > 0.6
    assert shifted.fit.guidance.concordance == pytest.approx(plain.fit.guidance.concordance, abs=0.01)


def test_the_discoverys_intervals_are_widened_by_the_permutations_spread(found):
    def with_spread(spread):
        guidance = replace(found.fit.guidance, tests=found.fit.guidance.tests.assign(spread=spread))
        return replace(found, fits=[replace(found.fit, guidance=guidance)])

    wide, table = with_spread(1.5), found.labels.join(gradient_cohort(0).survival)
    groups = pd.get_dummies(table["held_out"], drop_first=True).add_prefix("group")
    table = table[["time", "event", "fold"]].astype(float).join([groups, gradient_cohort(0).metadata])
    cox = CoxPHFitter().fit(table, "time", "event", strata="fold").summary.loc[groups.columns]
    ratios = HeldOutOutcome(wide, wide.fit.guidance).ratios[1:]
    assert ratios["ratio"].tolist() == pytest.approx(cox["exp(coef)"].tolist(), rel=1e-3)
    assert np.log(ratios["high"] / ratios["ratio"]).tolist() == pytest.approx(
        (1.5 * 1.96 * cox["se(coef)"]).tolist(), rel=1e-3
    )
    plain, widened = (
        np.log(Discovery.of(own).hazards.eval("high / low")) for own in (with_spread(0.8), wide)
    )
    assert widened.tolist() == pytest.approx((1.5 * plain).tolist())


def test_another_platforms_noise_does_not_draw_everyone_to_the_middle_slices(found):
    genes = gradient_cohort(1, 300).views["genes"]
    noisy = Views({"genes": genes + 5 + np.random.default_rng(0).normal(0, 2, genes.shape)})
    assigned = found.model.assign(noisy, align="cohort").table
    assert assigned["risk_score"].std() == pytest.approx(found.labels["risk_score"].std(), rel=0.1)


def test_a_large_cohort_that_is_sorted_by_risk_gets_the_same_slices(found, monkeypatch):
    genes = gradient_cohort(1, 310).views["genes"]
    new = Views({"genes": 5 + genes.iloc[np.argsort(genes.iloc[:, :8].sum(axis=1))]})
    whole = found.model.assign(new).groups
    monkeypatch.setattr(assignment, "_BATCH", 100)
    assert (found.model.assign(new).groups == whole).mean() > 0.95
