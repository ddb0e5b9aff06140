"""A mixture from the request to the report, and on to new patients."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import fixture_table

import stratabench
from stratabench import evaluation
from stratabench.catalog import MethodSpec
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.errors import InputError
from stratabench.evaluation import _three_step
from stratabench.evaluation._three_step import FirstStep, class_effects, class_means
from stratabench.experiments.growth_mixture import growth_cohort
from stratabench.fitting.estimators import views_for
from stratabench.methods import LatentClass, SlopesKMeans, TrajectoryMixture
from stratabench.prepare import prepared, with_baseline
from stratabench.report.blocks import Table
from stratabench.report.sections import mixture as section
from stratabench.subtypes.analyses import mixture as analysis
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.finding import find_subtypes
from stratabench.subtypes.requests import checked_k, requests_for
from stratabench.transfer.model import Model
from stratabench.validation import validate


def two_classes(n=300):
    cohort = growth_cohort("two classes", n)
    metadata = cohort.metadata.join(
        cohort.views.baseline["treated"].map({0: "no", 1: "yes"}).astype("category")
    )
    return replace(cohort, views=Views(visits=cohort.views.visits), metadata=metadata)


def found(cohort, *settings, k="2", method="trajectory_mixture"):
    return find_subtypes(cohort, requests_for([method], ["starts=3", *settings], checked_k(k)), landmark=None)


@pytest.fixture(scope="module")
def result():
    return found(two_classes(), "covariates=treated", "membership_covariates=treated", k="1-3")


def first_step(fit, views):
    patients, mixture, _ = fit.mixture_.mixture(views)
    return FirstStep(patients, mixture, fit.mixture_.optimum, fit.mixture_.uncertainty)


def test_a_range_from_one_fits_every_k_and_keeps_its_labels(result):
    assert result.fit.tables["bic"]["k"].tolist() == [1, 2, 3] and result.groups.max() == 1
    labels = result.labels_table()
    assert labels["cluster_k2"].equals(labels["cluster"]) and "cluster_k3" in labels


@pytest.mark.parametrize(
    "setting", ["covariates", "slope_covariates", "membership_covariates", "time_at_entry"]
)
@pytest.mark.parametrize("name", ["os_months", "response", "class", "weeks_seen"])
def test_an_outcome_is_never_a_covariate(setting, name):
    cohort = two_classes()
    leaks = {"os_months": cohort.metadata["score"], "weeks_seen": 52 * cohort.survival["time"]}
    metadata = cohort.metadata.assign(**leaks, response=1.0, **{"class": cohort.labels["class"]})
    with pytest.raises(InputError, match=r"never see outcomes|tell the outcome"):
        found(replace(cohort, metadata=metadata), f"{setting}={name}", "time_unit=1")


def test_a_method_sees_only_the_covariates_that_it_names():
    views = prepared(with_baseline(two_classes(), ["treated", "score"]).views)
    spec = MethodSpec.named("trajectory_mixture")
    assert list(views_for(spec, TrajectoryMixture(covariates="score"), views).baseline) == ["score"]
    assert views_for(MethodSpec.named("slopes_kmeans"), SlopesKMeans(), views).baseline is None


def test_a_stored_model_gives_the_posteriors_from_any_number_of_visits(result, tmp_path):
    result.model.save(tmp_path)
    model, cohort = Model.load(tmp_path), result.cohort
    table = model.assign(cohort).table.loc[result.groups.index]
    assert table["cluster"].equals(result.groups)
    assert table["membership_1"].to_numpy() == pytest.approx(result.fit.patient_details["membership_1"])

    visits = pd.DataFrame({"time": 3.0, "marker": [2.5, 2.5]}, ["new", "unknown"])
    metadata = pd.DataFrame({"treated": pd.Categorical(["no", None])}, visits.index)
    new = model.assign(Cohort(Views(visits=visits), metadata=metadata)).table
    tables = result.fit.tables
    means = tables["coefficients"]["estimate"][:6].to_numpy().reshape(2, 3) @ [1, 3, 9]
    spread = np.sqrt(
        tables["variances"]["estimate"][:3] @ [1, 6, 9] + tables["variances"]["estimate"][3] ** 2
    )
    joint = stats.norm.pdf(2.5, means, spread) * np.exp([0, tables["membership"]["estimate"][0]])
    assert new.loc["new", "membership_1"] == pytest.approx(joint[1] / joint.sum())
    assert new.loc["unknown", "cluster"] == -1 and "'treated'" in new.loc["unknown", "reason"]
    with pytest.raises(InputError, match="needs the covariates"):
        model.assign(Views(visits=visits))


def test_a_model_with_covariates_is_validated_and_fitted_afresh_with_them(result):
    new = two_classes(200)
    renamed = {name: getattr(new, name).rename(index="new {}".format) for name in ("metadata", "labels")}
    views = Views(visits=new.views.visits.rename(index="new {}".format))
    (evidence,) = validate(result, Cohort(views, **renamed)).cohorts.values()
    assert len(evidence.tested) == 200
    assert (evidence.replication["fresh_kappa"] > 0.7).all()


def test_latent_classes_predict_by_their_own_posteriors(tmp_path):
    table = (
        fixture_table("mixtures/items.tsv").drop(columns="risk").map("level {}".format, na_action="ignore")
    )
    cohort = stratabench.Cohort(Views({"items": table.astype("category").rename(index=str)}))
    fitted = found(cohort, k="3", method="latent_class")
    fitted.model.save(tmp_path)
    assigned = Model.load(tmp_path).assign(cohort).table.loc[fitted.groups.index]
    assert assigned["confidence"].to_numpy() == pytest.approx(fitted.fit.patient_details["probability"])


def test_the_report_covers_the_checklist(result, monkeypatch):
    monkeypatch.setattr(analysis, "DRAWS", 9)
    blocks = [block for own in section.build(result) for block in own.blocks if not isinstance(block, str)]
    tables = {block.name: block.frame for block in blocks if isinstance(block, Table)}
    named = set(tables["grolts"]["Here"].str.findall(r"mixture_\w+").explode().dropna())
    assert len(named) > 8 and named <= {block.name for block in blocks}
    p = tables["mixture_fits"].set_index("k")["bootstrap_p"]
    assert p[2] == 0.1 < p[3]
    assert tables["three_step_outcomes"]["measure"].unique().tolist() == ["hazard ratio", "odds ratio"]
    assert tables["three_step_means"]["variable"].unique().tolist() == ["score"]


def test_with_certain_classes_the_third_step_is_the_usual_analysis():
    rng, classes = np.random.default_rng(0), np.arange(300) % 3 // 2
    table = pd.DataFrame(rng.normal(20 * classes[:, None], size=(300, 2)))
    fit = LatentClass(2, starts=2).fit(table)
    first = first_step(fit, Views({"data": table}))
    age = pd.DataFrame({"age": rng.normal(classes)})
    death, other = rng.weibull(2, 300) * np.exp(-0.4 * classes - 0.3 * age["age"]), rng.uniform(0, 3, 300)
    survival = pd.DataFrame(
        {"time": np.minimum(death, other), "event": death < other, "competing": (other < death) & (other < 1)}
    )
    cox = evaluation.hazard_ratios(fit.labels_, survival, age).iloc[1]
    ours = class_effects(first, survival, age.to_numpy()).table.iloc[1]
    assert ours[["ratio", "low", "high"]].tolist() == pytest.approx(
        cox[["hazard_ratio", "low", "high"]].tolist(), rel=0.04
    )

    counts = pd.crosstab(classes, survival["event"]).to_numpy()
    odds = class_effects(first, Endpoint("response", survival[["event"]]).table).table.iloc[1]
    assert odds["ratio"] == pytest.approx(
        stats.contingency.odds_ratio(counts, kind="sample").statistic, rel=1e-4
    )
    assert np.log(odds["high"] / odds["ratio"]) == pytest.approx(1.96 * np.sqrt((1 / counts).sum()), rel=1e-3)
    means, groups = class_means(first, age), age["age"].groupby(classes)
    assert means["mean"].tolist() == pytest.approx(groups.mean().tolist())
    assert means["error"].tolist() == pytest.approx(groups.sem().tolist(), rel=0.01)
    assert stats.chi2.isf(means["p"][0], 1) == pytest.approx(
        np.ptp(means["mean"]) ** 2 / sum(means["error"] ** 2)
    )

    studies = pd.Series(rng.binomial(2, 0.3 + 0.4 * classes))
    age["age"] = (age["age"] + 5 * studies).where(studies < 2)
    means, known = class_means(first, age, studies), studies < 2
    terms = np.column_stack([1 - classes, classes, studies - studies[known].mean()])[known]
    solver = np.linalg.pinv(terms)
    misses = (age["age"][known] - terms @ solver @ age["age"][known]) / (1 - np.diag(terms @ solver))
    assert np.allclose(means["mean"], solver[:2] @ age["age"][known])
    assert np.allclose(means["error"], np.sqrt(solver[:2] ** 2 @ misses**2))


def test_the_third_step_undoes_what_wrong_classes_hide():
    rng = np.random.default_rng(0)
    classes = rng.random(6000) < 0.4
    table = pd.DataFrame(rng.normal(1.1 * classes[:, None], size=(6000, 3)))
    fit = LatentClass(2, starts=2, repeats=1).fit(table)
    first = first_step(fit, Views({"data": table}))
    survival = pd.DataFrame({"time": rng.exponential(1 / (1 + 2 * classes)), "event": True})
    ours = class_effects(first, survival).table.iloc[1]
    assert evaluation.hazard_ratios(fit.labels_, survival)["high"][1] < ours["low"] < 3 < ours["high"]
    means = class_means(first, pd.DataFrame({"score": rng.normal(classes)}))
    assert means["mean"].tolist() == pytest.approx([0, 1], abs=0.08)


def test_a_covariate_that_was_clustered_does_not_tell_the_class_twice():
    rng, n = np.random.default_rng(0), 6000
    classes = rng.random(n) < 0.4
    table = pd.DataFrame(rng.normal(classes[:, None] * [1.8, 1, 1, 1], size=(n, 4)), columns=["age", *"abc"])
    survival = pd.DataFrame(
        {"time": rng.exponential(np.exp(-0.4 * table["age"]) / 2**classes), "event": True}
    )
    fitted = found(Cohort(Views({"clinical": table}), survival), "repeats=1", method="latent_class")
    effects = analysis.FittedMixture.of(fitted).effects(Outcome.every(fitted)[0], adjusted=True)
    assert list(fitted.covariates) == ["age"]
    assert effects.table["ratio"][1] == pytest.approx(2, rel=0.08)


def test_a_covariate_of_membership_is_not_taken_for_the_class():
    """Age goes with the class, the hazard and the score. The true classes are the reference."""
    rng, n = np.random.default_rng(0), 6000
    age = rng.normal(size=n)
    classes = rng.logistic(size=n) < 1.2 * age - 0.6
    table = pd.DataFrame(rng.normal(classes[:, None], size=(n, 4)), columns=[*"abcd"]).assign(age=age)
    fit = LatentClass(2, starts=2, repeats=1, membership_covariates="age").fit(table)
    first, death = first_step(fit, Views({"data": table})), rng.exponential(np.exp(-0.7 * age) / 2**classes)
    survival = pd.DataFrame({"time": death.clip(max=0.5), "event": death < 0.5})
    known = evaluation.hazard_ratios(pd.Series(classes.astype(int)), survival)["hazard_ratio"][1]
    assert class_effects(first, survival).table["ratio"][1] == pytest.approx(known, rel=0.1)
    assert class_effects(first, survival, age[:, None]).table["ratio"][1] == pytest.approx(2, rel=0.1)
    score = pd.Series(rng.normal(age), name="score")
    means = class_means(first, score.to_frame())["mean"]
    assert means.tolist() == pytest.approx(score.groupby(classes).mean().tolist(), abs=0.07)


def test_the_means_allow_for_each_studys_own_mix_of_classes():
    rng, n = np.random.default_rng(0), 6000
    studies = pd.Series(np.arange(n) % 2)
    classes = rng.random(n) < 0.05 + 0.8 * studies.to_numpy()
    table = pd.DataFrame(rng.normal(1.1 * classes[:, None], size=(n, 3)))
    first = first_step(LatentClass(2, starts=2, repeats=1).fit(table), Views({"data": table}))
    means = class_means(first, pd.DataFrame({"score": rng.normal(classes + studies, 0.2)}), studies)
    assert np.ptp(means["mean"]) == pytest.approx(1, abs=0.12)


def test_the_fit_indices_and_walds_p_follow_their_definitions():
    table = fixture_table("mixtures/items.tsv")
    fit = LatentClass(3, membership_covariates="risk", starts=2, repeats=1).fit(table)
    n, row = len(fit.labels_), fit.tables_["bic"].iloc[0]
    doubt = stats.entropy(fit.patient_details_.filter(like="membership_"), axis=1).sum()
    assert row["entropy"] == pytest.approx(1 - doubt / n / np.log(3))
    assert row["icl"] == pytest.approx(row["bic"] + 2 * doubt)
    assert row["aic"] == pytest.approx(2 * row["parameters"] - 2 * row["loglik"])
    assert row["sabic"] == pytest.approx(row["parameters"] * np.log((n + 2) / 24) - 2 * row["loglik"])
    odds = fit.tables_["membership"]
    assert odds["p"].to_numpy() == pytest.approx(stats.chi2.sf((odds["estimate"] / odds["error"]) ** 2, 1))


def test_the_bootstrap_stops_at_the_tenth_draw_that_gains_as_much():
    answers = itertools.cycle([False, False, False, True])
    mixture = SimpleNamespace(sample=lambda _: SimpleNamespace(gains_as_much=lambda *_: next(answers)))
    fewer, more = (SimpleNamespace(k=k, log_likelihood=1.5 * k) for k in (1, 2))
    assert analysis.bootstrap_test(mixture, fewer, more, starts=1, seed=0) == (3, 0.25, 40)


def uncertain_classes(n, shares):
    rng = np.random.default_rng(0)
    classes = rng.random(n) < shares
    return rng, classes, pd.DataFrame(rng.normal(1.1 * classes[:, None], size=(n, 3)), columns=[*"abc"])


@pytest.mark.parametrize("column", ["entry", "study"])
def test_the_third_step_allows_for_what_else_goes_with_the_class(column):
    study = np.arange(4000) % 2
    rng, classes, table = uncertain_classes(4000, 0.1 + 0.55 * study)
    death = rng.exponential(1 / 2**classes)
    survival = {
        "entry": {"time": death, "event": True, "entry": 1.5 * rng.random(4000)},
        "study": {"time": death / 3**study, "event": True, "study": study},
    }[column]
    survival = pd.DataFrame(survival)[lambda own: own["time"] > own.get("entry", 0)]
    fitted = found(Cohort(Views({"assay": table}), survival), "repeats=1", method="latent_class")
    effects = analysis.FittedMixture.of(fitted).effects(Outcome.every(fitted)[0])
    assert effects.table["ratio"][1] == pytest.approx(2, rel=0.12)


def test_the_third_steps_errors_include_what_other_first_steps_would_give():
    rng, classes, table = uncertain_classes(400, 0.35)
    first = first_step(LatentClass(2, starts=2).fit(table), Views({"data": table}))
    survival = pd.DataFrame({"time": rng.exponential(1 / 5**classes), "event": True})
    score = pd.DataFrame({"score": rng.normal(classes, 0.3)})

    def estimates(step, root):
        """The log ratio and the first mean, and their errors, from a first step that was moved."""
        optimum = first.optimum._replace(parameters=first.optimum.parameters + step)
        moved = first._replace(optimum=optimum, uncertainty=first.uncertainty._replace(root=root))
        ratio, mean = class_effects(moved, survival).table.iloc[1], class_means(moved, score).iloc[0]
        return np.array(
            [
                [np.log(ratio["ratio"]), mean["mean"]],
                [np.log(ratio["high"] / ratio["ratio"]) / 1.96, mean["error"]],
            ]
        )

    root = first.uncertainty.root
    certain, whole = (estimates(0, own) for own in (0 * root[:, :1], root))
    moves = [(estimates(0.1 * axis, 0 * root[:, :1])[0] - certain[0]) / 0.1 for axis in root.T]
    assert (whole[1] > 1.05 * certain[1]).all()
    assert whole[1] ** 2 - certain[1] ** 2 == pytest.approx(np.sum(np.square(moves), axis=0), rel=0.2)


def test_the_third_step_maximises_the_likelihood_of_membership_and_both_causes(monkeypatch):
    monkeypatch.setattr(_three_step, "_MOST_PIECES", 1)
    rng, classes, table = uncertain_classes(300, 0.35)
    first, age = first_step(LatentClass(2, starts=2).fit(table), Views({"data": table})), rng.normal(classes)
    death, other = rng.exponential(np.exp([-0.7 * classes - 0.4 * age, 1 - 2.0 * classes]))
    time, densities = np.minimum(death, other), first.log_densities(first.optimum.parameters)

    def deviance(parameters):
        membership, *causes = (own @ [np.ones(300), age] for own in parameters[2:].reshape(3, 2))
        by_class = densities - np.logaddexp(0, [membership, -membership])
        for ended, linear, effect in zip([death < other, other < death], causes, parameters, strict=False):
            logs = np.array([linear, linear + effect])
            by_class = by_class + ended * logs - time * np.exp(logs)
        return -np.logaddexp(*by_class).sum()

    survival = pd.DataFrame({"time": time, "event": death < other, "competing": other < death})
    ratio = class_effects(first, survival, age[:, None]).table["ratio"][1]
    assert np.log(ratio) == pytest.approx(optimize.minimize(deviance, np.zeros(8)).x[0], abs=1e-3)
