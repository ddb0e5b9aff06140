"""How often guided strata's p is small where the outcome has nothing to do with the data."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.experiments.study import Answer, Claim, Heading, Published
from stratabench.experiments.summaries import rate_estimate
from stratabench.fitting.cross_fitting import CrossFitting
from stratabench.methods import GuidedStrata
from stratabench.numerics.random import library_seed, stream
from stratabench.report.blocks import Table
from stratabench.report.wording import LEVEL
from stratabench.trial import Trial

Setting = Literal["plain", "repeated samples", "unequal censoring", "covariate", "several cohorts", "binary"]
_SUBJECTS, _FEATURES, _SAMPLES_EACH = 100, 40, 3
_PERMUTATIONS, _ENOUGH = 100, 5  # Five hits already put p above the level.
_MOST_FALSE = 0.06
_ONE_SIDED_Z = 1.645
_RATES = ["permutation", "wide_interval", "plain_interval", "in_sample"]


def null_cohort(setting: Setting = "plain", seed: int = 0) -> Cohort:
    """Two classes and a gradient in the data, and no outcome yet."""
    rng = stream(seed, setting)
    classes, gradient = rng.integers(2, size=_SUBJECTS), rng.normal(size=_SUBJECTS)
    values = rng.normal(size=(_SUBJECTS, _FEATURES))
    values += np.column_stack([2 * classes, gradient]) @ rng.normal(0, 0.7, (2, _FEATURES))
    owner = np.arange(_SUBJECTS).repeat(_SAMPLES_EACH if setting == "repeated samples" else 1)
    ids = pd.Index([f"S{own:03}" for own in range(len(owner))])
    table = pd.DataFrame(values[owner] + rng.normal(0, 0.5, (len(owner), _FEATURES)), ids).add_prefix("f")
    subjects = pd.Series(owner, ids).map("P{}".format) if len(owner) > _SUBJECTS else None
    facts = pd.DataFrame(
        {"owner": owner, "class": classes[owner], "gradient": gradient[owner]}, ids, dtype=float
    )
    return Cohort(Views({"assay": table}, subjects=subjects), metadata=facts, name=setting)


def _outcome(cohort: Cohort, rng: np.random.Generator) -> pd.DataFrame:
    assert cohort.metadata is not None
    facts, owner = cohort.metadata, cohort.metadata["owner"].to_numpy(int)
    death, end = (rng.exponential(scale, _SUBJECTS)[owner] for scale in (1, 1.5))
    if cohort.name == "binary":
        return pd.DataFrame({"event": death < end}, facts.index)
    if cohort.name == "covariate":
        death = death * np.exp(-0.7 * facts["gradient"])
    if cohort.name == "several cohorts":
        death = death * np.exp(0.6 - 1.2 * facts["class"])
    if cohort.name == "unequal censoring":
        end = end * np.exp(0.7 - 2.3 * facts["class"] + 0.5 * facts["gradient"])
    return pd.DataFrame({"time": np.minimum(death, end), "event": death < end}, facts.index)


def false_positives(trial: Trial) -> dict[str, float]:
    """A cell's score: of `refits` outcomes drawn for its cohort, how many each test calls significant."""
    cohort, method, rng = trial.cohort, GuidedStrata(), stream(trial.request.seed, "outcomes")
    assert cohort.metadata is not None
    covariates = cohort.metadata[["gradient"]] if cohort.name == "covariate" else None
    studies = cohort.metadata["class"] if cohort.name == "several cohorts" else None
    space, hits = method.represent(trial.data.views.sorted()), []
    for _ in range(trial.refits or 1):
        outcome, seed = _outcome(cohort, rng), library_seed(rng)
        crossing = CrossFitting.of(
            method, trial.data.views, outcome, covariates=covariates, strata=studies, seed=seed, space=space
        )
        (test,) = crossing.tests(_PERMUTATIONS, enough=_ENOUGH)
        seen = crossing.guide.null.z(crossing.fitted().groups[crossing.rows].astype(float))
        hits.append(
            [
                test.p < LEVEL,
                test.z > _ONE_SIDED_Z * max(test.spread, 1),
                test.z > _ONE_SIDED_Z,
                seen > _ONE_SIDED_Z,
            ]
        )
    return {"draws": len(hits), **dict(zip(_RATES, np.sum(hits, axis=0).tolist(), strict=True))}


def null_answer(cells: pd.DataFrame) -> Answer:
    hits, seen, draws = cells[["permutation", "in_sample", "draws"]].sum().astype(int)
    return Answer(
        f"Where the data held no signal, its p was under {LEVEL} in {rate_estimate(hits, draws):.1%} of "
        f"{draws:,} draws. A test on the fitted patients would have been so in {seen / draws:.0%}."
    )


def publish_nulls(cells: pd.DataFrame) -> Published:
    counts = cells.groupby("data.setting", sort=False)[["draws", *_RATES]].sum().rename_axis("setting")
    counts.loc["all"] = counts.sum()
    rates = counts[_RATES].div(counts["draws"], axis=0).assign(draws=counts["draws"].astype(int))
    return [
        Heading("False positives"),
        f"Each cohort without a signal has {_SUBJECTS} subjects, whose {_FEATURES} features hold two classes "
        f"and a gradient, and gets several independent outcomes. With “repeated samples”, each subject has "
        f"{_SAMPLES_EACH}. With “unequal censoring”, one class is censored ten times as fast as the other, "
        "and the gradient changes that rate too. With “covariate”, the gradient, which every feature "
        "follows, does set the hazard, and is allowed for. With “several cohorts”, the classes are two "
        "cohorts, and one has three times the other's hazard. "
        f"Each p comes from at most {_PERMUTATIONS} permutations.",
        Table(
            "guided_nulls",
            "The share of draws that are significant at 5%, one-sided. “permutation” is the reported p. "
            "“wide_interval” tests the held-out trend with the widening that the hazard ratios' intervals "
            "get, and “plain_interval” without it. “in_sample” tests the groups on the patients they were "
            "fitted to.",
            rates.reset_index(),
        ),
        *level_claims(counts, "guided_nulls"),
    ]


def level_claims(counts: pd.DataFrame, table: str) -> Iterator[Claim]:
    """`counts` has each setting's `draws`, and how many of them the `permutation` test called significant."""
    for setting, own in counts.iterrows():
        rate = rate_estimate(int(own["permutation"]), int(own["draws"]))
        yield Claim(
            "stratabench",
            f"Without a signal, p is seldom under 0.05: {setting}",
            f"at most {_MOST_FALSE:.0%}",
            f"{rate:.1%} of {own['draws']:,.0f} draws",
            "met" if rate.mean <= _MOST_FALSE else "missed",
            table,
        )
