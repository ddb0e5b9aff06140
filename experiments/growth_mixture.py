"""Does the growth mixture leave one population whole, and do its intervals cover?"""

import numpy as np
import pandas as pd
from scipy.special import expit

from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.evaluation import hazard_ratios
from stratabench.evaluation._three_step import FirstStep, class_effects, class_means
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study, Trial
from stratabench.experiments.summaries import rate_estimate
from stratabench.methods import TrajectoryMixture
from stratabench.numerics.random import stream
from stratabench.numerics.regression import Z_95
from stratabench.prepare import prepared
from stratabench.report.blocks import Table
from stratabench.report.wording import listed

_VISITS, _ATTENDED = 5, 0.85
_SLOPE_DEVIATION, _NOISE = 0.4, 0.5
_SHARE, _GAP = 0.35, 3.5  # Of the second class, whose slope is higher by this many deviations.
_TREATED, _HAZARD_RATIO, _ODDS_RATIO, _MEAN_DIFFERENCE = 0.5, 2.0, 2.5, 0.5
TWO_CLASSES = "two classes"
_GAPS = {TWO_CLASSES: _GAP, "two skewed classes": _GAP, "two close classes": 2.5}


def growth_cohort(population: str = "normal", n: int = 500, seed: int = 0) -> Cohort:
    """Lines with random intercepts and slopes, at five visits of which some are missed.

    Only `two classes` has a covariate and outcomes, which start after the last visit.
    """
    rng = stream(seed, f"{population} of {n}")
    times = np.arange(_VISITS) + rng.uniform(-0.2, 0.2, (n, _VISITS))
    effects, noise = rng.normal(size=(n, 2)), rng.normal(size=times.shape)
    second, treated = (rng.random(n) < _SHARE) & (population in _GAPS), rng.integers(2, size=n)
    if population in ("skewed effects", "two skewed classes"):
        effects = (rng.chisquare(3, (n, 2)) - 3) / np.sqrt(6)
    if population == "skewed noise":
        noise = (rng.chisquare(3, times.shape) - 3) / np.sqrt(6)
    if population == "long-tailed effects":
        effects /= np.sqrt(rng.chisquare(5, (n, 1)) / 3)
    slopes = _SLOPE_DEVIATION * (effects[:, 1] + _GAPS.get(population, 0) * second)
    values = effects[:, :1] + slopes[:, None] * times + _NOISE * noise
    if population == "skewed marker":
        values = np.exp(0.5 * values / values.std())
    attended, patients = rng.random(times.shape) < _ATTENDED, pd.Index([f"P{own:06}" for own in range(n)])
    visits = pd.DataFrame(
        {"time": times[attended], "marker": values[attended]}, patients.repeat(attended.sum(axis=1))
    )
    if population != TWO_CLASSES:
        return Cohort(Views(visits=visits))
    visits["marker"] += _TREATED * treated.repeat(attended.sum(axis=1))
    death, end = rng.weibull(1.5, n) / _HAZARD_RATIO ** (second / 1.5), rng.uniform(0.2, 2, n)
    survival = pd.DataFrame({"time": _VISITS + np.minimum(death, end), "event": death < end}, patients)
    response = pd.DataFrame({"event": rng.random(n) < expit(np.log(_ODDS_RATIO) * second - 1)}, patients)
    score = _MEAN_DIFFERENCE * second + rng.exponential(size=n)
    return Cohort(
        Views(visits=visits, baseline=pd.DataFrame({"treated": treated.astype(float)}, patients)),
        metadata=pd.DataFrame({"score": score}, patients),
        labels=pd.DataFrame({"class": pd.Categorical(second)}, patients),
        endpoints=(
            Endpoint("survival", survival.assign(entry=float(_VISITS))),
            Endpoint("response", response),
        ),
    )


def covered(cohort: Cohort, seed: int = 0) -> dict[str, float]:
    """For each quantity of a cohort of two classes, 1 if its 95% interval holds the truth."""
    views = prepared(cohort.views).sorted()
    fit = TrajectoryMixture(2, degree=1, covariates="treated", starts=4, repeats=2, random_state=seed).fit(
        views
    )
    model, coefficients = fit.mixture_, fit.tables_["coefficients"]
    assert model.uncertainty is not None and cohort.metadata is not None
    second = int(coefficients.loc[coefficients["term"] == "time", "estimate"].argmax())
    rows = coefficients.iloc[[2 - 2 * second, 3 - 2 * second, 2 * second, 2 * second + 1, 4]]
    names = ["first intercept", "first slope", "second intercept", "second slope", "covariate"]
    truths = [0, 0, 0, _GAP * _SLOPE_DEVIATION, _TREATED]
    intervals = dict(zip(names, zip(rows["low"], truths, rows["high"], strict=True), strict=True))

    def around(cells: pd.Series, truth: float) -> tuple[float, float, float]:
        estimate, error = cells
        return estimate - Z_95 * error, truth, estimate + Z_95 * error

    intervals["share"] = around(fit.tables_["classes"].loc[second, ["share", "error"]], truth=_SHARE)
    patients, mixture, _ = model.mixture(views)
    first = FirstStep(patients, mixture, model.optimum, model.uncertainty)
    survival, response = (own.table.loc[patients] for own in cohort.endpoints)
    for name, truth, ratios in [
        ("three-step hazard ratio", _HAZARD_RATIO, class_effects(first, survival, None, 1 - second).table),
        ("three-step odds ratio", _ODDS_RATIO, class_effects(first, response, None, 1 - second).table),
        (
            "hazard ratio of the likeliest classes",
            _HAZARD_RATIO,
            hazard_ratios(fit.labels_, survival, reference=1 - second),
        ),
    ]:
        intervals[name] = ratios["low"][second], truth, ratios["high"][second]
    means = class_means(first, cohort.metadata.loc[patients])
    intervals["three-step mean"] = around(means.loc[second, ["mean", "error"]], truth=1 + _MEAN_DIFFERENCE)
    return {name: float(low <= truth <= high) for name, (low, truth, high) in intervals.items()}


def coverage(trial: Trial) -> dict[str, float]:
    found = covered(trial.data.whole, trial.request.seed)
    return {f"covers_{name.replace(' ', '_').replace('-', '_')}": value for name, value in found.items()}


def publish(study: Study) -> Published:
    jobs = study.scores[study.scores["status"] == "ok"]
    fits = jobs[jobs["method"] == "trajectory_mixture"]
    population, criterion = fits["data.population"], fits["params.trajectory_mixture.criterion"]
    is_right = fits["k"] == 1 + population.isin(_GAPS)
    design, keys = ["population", "n", "criterion"], [population, fits["data.n"], criterion]
    classes = pd.DataFrame(
        [dict(zip(design, key, strict=True)) | _rate(own) for key, own in is_right.groupby(keys)]
    )
    covers = jobs.filter(like="covers_").dropna()
    intervals = [_rate(own) | {"quantity": name[7:].replace("_", " ")} for name, own in covers.items()]
    right = is_right[criterion == "distinct"].groupby(population).mean()
    alone, ours = (
        right.drop(list(_GAPS), errors="ignore"),
        covers.drop(columns=covers.filter(like="likeliest")).mean(),
    )
    return [
        Answer(
            f"By default, the growth mixture leaves one population whole in {_shares(alone)}. It finds "
            f"two classes in {_shares(right.drop(alone.index))}. Its 95% intervals hold the truth in "
            f"{ours.min():.1%} to {ours.max():.1%} of {len(covers):,} draws."
        ),
        Heading("The number of classes"),
        "Subjects have random intercepts and slopes, and up to five visits. Skewed effects and noise are "
        "chi-square with 3 degrees of freedom, a skewed marker is log-normal, and long tails are those of t "
        f"with 5. The mean slopes of two classes are {_GAP} standard deviations apart, and those of two "
        f"close classes {_GAPS['two close classes']}.",
        Table(
            "classes",
            "The share of draws with the true number of classes, and its 95% interval: by default "
            "(distinct), and by BIC alone.",
            classes,
        ),
        Heading("Intervals"),
        Table(
            "coverage",
            "The share of 95% intervals that hold the truth, with two classes and 500 subjects. The hazard "
            "ratio of the likeliest classes is the usual analysis, for comparison.",
            pd.DataFrame(intervals, columns=["quantity", "draws", "share", "low", "high"]),
        ),
        *_claims(alone, ours),
    ]


def _shares(right: pd.Series) -> str:
    return listed((f"{share:.0%} of the draws ({name})" for name, share in right.items()), 10)


def _claims(right: pd.Series, ours: pd.Series) -> Published:
    skewed = right.filter(like="skewed")
    return [
        Claim(
            "stratabench",
            "The growth mixture leaves one population with random slopes whole",
            "95% of draws if it is normal, and 80% if skewed",
            ", ".join(f"{name} {share:.0%}" for name, share in right.items()),
            "met" if right["normal"] >= 0.95 and (skewed >= 0.8).all() else "missed",
            "classes",
        ),
        Claim(
            "stratabench",
            "The intervals of its coefficients and three-step effects hold their level",
            "93% to 97%",
            f"{ours.min():.1%} to {ours.max():.1%}",
            "met" if ours.between(0.93, 0.97).all() else "missed",
            "coverage",
        ),
    ]


def _rate(outcomes: pd.Series) -> dict[str, object]:
    estimate = rate_estimate(int(outcomes.sum()), len(outcomes))
    return {"draws": len(outcomes), "share": outcomes.mean(), "low": estimate.low, "high": estimate.high}
