"""The held-out concordance and the transfer of guided and unsupervised methods, in one cohort."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from stratabench import catalog
from stratabench.cohort import NOISE, Cohort, PreparedViews
from stratabench.cohort.labels import RISK
from stratabench.datasets.families import families
from stratabench.datasets.named import named_cohorts
from stratabench.errors import Declined
from stratabench.evaluation import choose_covariates
from stratabench.files import load_cohort
from stratabench.fitting.cross_fitting import CrossFitting, guide_of, mid_ranks
from stratabench.fitting.estimators import accepted_views
from stratabench.fitting.guided import guided_method
from stratabench.methods._guided import Assignment, GuidedMethod, by_risk
from stratabench.numerics.guide import Guide
from stratabench.subtypes.measurements import clinical_variables
from stratabench.transfer.model import Model
from stratabench.trial import Trial

OURS = "guided_strata"
IN_THREE, UNSLICED = f"{OURS} at k = 3", f"{OURS} without slices"
JOIN = "/"
_VARIANTS: dict[str, dict[str, Any]] = {IN_THREE: {"n_clusters": 3}, UNSLICED: {"slices": False}}


@dataclass(eq=False)
class _Ordered(GuidedMethod[np.ndarray]):
    """An unsupervised method's clusters, which the training patients' outcomes only put in order."""

    labels: pd.Series

    def represent(self, views: PreparedViews) -> np.ndarray:
        return self.labels.reindex(views.patients, fill_value=NOISE).to_numpy()

    def assign(
        self, space: np.ndarray, rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> Assignment:
        return Assignment(by_risk(space, rows, guide))


def crossing_of(method: GuidedMethod[Any], views: PreparedViews, trial: Trial) -> CrossFitting:
    cohort = trial.cohort
    if cohort.survival is None:
        raise Declined("The cohort has no survival.")
    variables = clinical_variables(cohort, views.patients)
    return CrossFitting.of(
        method,
        views,
        cohort.survival,
        covariates=choose_covariates(variables) if method.clusters_covariates else None,
        landmark=trial.data.landmark,
        visits=trial.data.preparation.cleaned(cohort.views).visits if method.follows_visits else None,
        seed=trial.request.seed,
    )


def _held_out(crossing: CrossFitting) -> dict[str, float]:
    found = {"concordance": crossing.concordance(), "groups": float(np.mean(crossing.held_out.ks))}
    scores = crossing.scores
    return found if scores is None else found | {"score": crossing.concordance(scores)}


def guided_methods(trial: Trial) -> dict[str, float]:
    """A cell's score: every guided method that takes its cohort, with the same patients and folds."""
    found: dict[str, dict[str, float]] = {}
    for name in catalog.files("guided"):
        with suppress(Declined):
            spec = catalog.MethodSpec.named(name, "guided")
            views = accepted_views(spec, trial.data.views)
            crossing = crossing_of(guided_method(spec, {}), views, trial)
            found[name] = _held_out(crossing)
            if not (crossing.method.clusters_covariates or crossing.method.follows_visits):
                found[name] |= _carried(crossing, views, trial)
            if name == OURS:
                whole = crossing.method.describe(crossing.space, crossing.fitted())
                found[name]["sliced"] = whole.are_slices
                for variant, settings in _VARIANTS.items():
                    found[variant] = _held_out(replace(crossing, method=guided_method(spec, settings)))
    return {f"{name}{JOIN}{key}": float(value) for name, own in found.items() for key, value in own.items()}


def unsupervised(trial: Trial) -> dict[str, float]:
    """A cell's score: its clusters, in the order of risk that each fold's training patients give them."""
    found = _held_out(crossing_of(_Ordered(trial.fit.groups), trial.data.views, trial))
    return {f"{trial.fit.method}{JOIN}{key}": value for key, value in found.items()}


def carried(trial: Trial) -> dict[str, float]:
    """A cell's score: its clusters, carried to the other cohorts of its family."""
    found = _carried(crossing_of(_Ordered(trial.fit.groups), trial.data.views, trial), trial.views, trial)
    return {f"{trial.fit.method}{JOIN}{key}": value for key, value in found.items()}


def _carried(crossing: CrossFitting, views: PreparedViews, trial: Trial) -> dict[str, float]:
    """The mean concordance in the family's other cohorts, whose patients `predict` assigns."""
    if not (others := list(_relatives(trial.cohort.name))):
        return {}
    whole = crossing.fitted()
    groups, details = whole.groups, pd.DataFrame(index=crossing.patients)
    if crossing.method.describe(crossing.space, whole).are_slices:
        details[RISK] = whole.score
    if groups.max() < 1:
        return {"transfer": 0.5}
    fit = replace(trial.fit, labels=pd.Series(groups, crossing.patients), patient_details=details)
    model, ranks, found = Model.of(fit, views), np.append(mid_ranks(groups), 0.5), []
    for other, outcome in others:
        patients, guide = guide_of(outcome)
        assigned = model.assign(other).groups.reindex(patients, fill_value=NOISE)
        found.append(np.divide(*guide.pairs(ranks[assigned])))
    return {"transfer": float(np.mean(found))}


def _relatives(source: str) -> Iterator[tuple[Cohort, pd.DataFrame]]:
    members = family.independent if (family := families().get(source)) else ()
    for name in members if source in members else ():
        if name != source and name in named_cohorts() and (outcome := _loaded(name).survival) is not None:
            yield _loaded(name), outcome[outcome.index.isin(_loaded(name).views.patients)]


_loaded = cache(load_cohort)
