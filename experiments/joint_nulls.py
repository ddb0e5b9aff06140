"""How often the joint latent class model's p is small where the early visits say nothing of the outcome."""

from typing import Literal

import numpy as np
import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.experiments.guided_nulls import level_claims
from stratabench.experiments.guided_scores import crossing_of
from stratabench.experiments.study import Answer, Heading, Published, Study
from stratabench.experiments.summaries import rate_estimate
from stratabench.methods import JointLatentClass
from stratabench.numerics.random import stream
from stratabench.report.blocks import Table
from stratabench.report.wording import LEVEL
from stratabench.trial import Trial

Setting = Literal["two classes", "unequal censoring", "late classes", "late signal"]
_SUBJECTS, _VISITS, _LANDMARK = 100, 8, 2.5
_PERMUTATIONS = 20  # The fewest with which p can be under the level. One hit already puts it above.


def null_cohort(setting: Setting = "two classes", seed: int = 0) -> Cohort:
    """Two classes of curves. A subject's visits end with their event or censoring."""
    rng, ids = stream(seed, setting), pd.Index([f"S{own:03}" for own in range(_SUBJECTS)])
    classes = rng.integers(2, size=_SUBJECTS)
    times = np.arange(_VISITS) + rng.uniform(0, 0.4, (_SUBJECTS, _VISITS))
    values = rng.normal(size=(_SUBJECTS, 1)) + rng.normal(0, 0.1, (_SUBJECTS, 1)) * times
    values += rng.normal(0, 0.5, times.shape)
    values += classes[:, None] * (
        0.6 * np.maximum(times - _LANDMARK, 0) if "late" in setting else 0.6 * times
    )
    death, end = 10 * rng.weibull(1.5, _SUBJECTS), rng.uniform(3, 16, _SUBJECTS)
    if setting == "late signal":
        death *= 0.55**classes
    if setting == "unequal censoring":
        end = np.where(classes, rng.uniform(1, 8, _SUBJECTS), 16)
    outcome = pd.DataFrame({"time": np.minimum(death, end), "event": death < end}, ids)
    visits = pd.DataFrame({"time": times.ravel(), "marker": values.ravel()}, ids.repeat(_VISITS))
    attended = (times <= outcome[["time"]].to_numpy()).ravel()
    return Cohort(Views(visits=visits[attended]), survival=outcome, name=setting)


def false_positive(trial: Trial) -> dict[str, float]:
    """A cell's score: the test of the joint model, with its default settings."""
    crossing = crossing_of(JointLatentClass(), trial.data.views, trial)
    (test,) = crossing.tests(_PERMUTATIONS, enough=1)
    return {
        "permutation": float(test.p < LEVEL),
        "z": test.z,
        "groups": float(np.mean(crossing.held_out.ks)),
    }


def publish(study: Study) -> Published:
    cells = study.scores[study.scores["status"] == "ok"]
    cells = pd.concat([cells, cells.assign(**{"data.setting": "all"})])
    by_setting = cells.groupby("data.setting", sort=False)
    counts = by_setting["permutation"].agg(draws="size", permutation="sum").astype(int).rename_axis("setting")
    rates = [rate_estimate(hits, draws) for draws, hits in counts.to_numpy()]
    table = pd.DataFrame(rates, counts.index, ["significant", "low", "high"])
    return [
        Answer(
            "Where the visits up to the landmark said nothing of survival, the joint latent class model's p "
            f"was under {LEVEL} in {rates[-1]:.1%} of {counts['draws'].iloc[-1]:,} draws."
        ),
        Heading("False positives"),
        f"Each draw is a new cohort of {_SUBJECTS} subjects in two classes, with one marker and up to "
        f"{_VISITS} yearly visits, which end with the subject's event or censoring. The first three visits "
        "precede the landmark. With “two classes”, the classes' slopes differ from the start, and their "
        "hazards do not. With “unequal censoring”, one of those classes also leaves the study much earlier. "
        "With “late classes”, the curves part only after the landmark. With “late signal”, the class whose "
        "curve then rises also has 2.5 times the hazard, so the later visits foretell the event, but the "
        "early ones do not. The model has its default settings, and chooses k. Each p comes from at most "
        f"{_PERMUTATIONS} permutations, with which an exact test is significant in "
        f"{1 / (_PERMUTATIONS + 1):.1%} of draws.",
        Table(
            "joint_nulls",
            "The share of draws that are significant at 5%, with its 95% interval. “groups” is the mean "
            "number of classes in a fold's fit.",
            table.assign(groups=by_setting["groups"].mean(), draws=counts["draws"]).reset_index(),
        ),
        *level_claims(counts, "joint_nulls"),
    ]
