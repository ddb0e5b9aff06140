"""From a guided method and a prepared cohort to a `Fit`. Only here do outcomes reach a method."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stratabench.catalog import MethodSpec, imported
from stratabench.cohort import Cohort, Endpoint, PreparedViews
from stratabench.cohort.labels import GUIDED_BY, RISK
from stratabench.errors import Declined, InputError, some_of
from stratabench.evaluation import Structure, structure
from stratabench.fitting.fit import Clock, Fit, fit_method
from stratabench.fitting.guidance import Guidance, Task, held_out_table, tested
from stratabench.fitting.request import Request
from stratabench.methods._base import Clusterer
from stratabench.methods._guided import GuidedMethod
from stratabench.prepare import PreparedCohort
from stratabench.prepare.confounders import survival_strata
from stratabench.prepare.subjects import people_of
from stratabench.settings import check_settings

_SLICES = Structure(
    np.nan, "continuum", "The groups were cut from a risk score, and not at gaps in the data."
)


def guided_method(spec: MethodSpec, settings: dict[str, Any], k: int | None = None) -> GuidedMethod[Any]:
    """The method that a file in `conf/guided` declares, with its settings checked."""
    kind = imported(spec.estimator) if spec.estimator else None
    if not (isinstance(kind, type) and issubclass(kind, GuidedMethod)):
        raise InputError(
            f"The estimator of {spec.name} must be a subclass of stratabench.methods.GuidedMethod."
        )
    if k is not None and not spec.accepts.k:
        raise Declined("It chooses the number of clusters itself and takes no k.")
    return kind(**check_settings(kind, spec.params | settings | ({spec.k_setting: k} if k else {})))


def guiding_endpoint(cohort: Cohort, name: str = "") -> Endpoint:
    """The endpoint of that name, in any case; by default the primary one."""
    if not cohort.endpoints:
        raise InputError(
            "Guidance needs an outcome, and the cohort has none. `stratabench check` shows how each column "
            "was read, and docs/guided.md how to declare a response."
        )
    for spelling in (str, str.casefold):
        for endpoint in cohort.endpoints:
            if not name or spelling(endpoint.name) == spelling(name):
                return endpoint
    known = some_of([own.name for own in cohort.endpoints], 20)
    raise InputError(
        f"The cohort has no endpoint {name!r}. It has: {known}. If that is a cohort's name, put --guided "
        "after the cohorts."
    )


@dataclass(eq=False, repr=False)
class Guided(Clusterer):
    """A guided method bound to its task, so that it can be fitted and refitted like any other."""

    method: GuidedMethod[Any]
    task: Task | None = None
    random_state: int = 0

    def baseline_variables(self) -> list[str]:
        return self.method.baseline_variables()

    def for_refits(self) -> Self:
        return replace(self, method=self.method.for_refits())

    def _cluster(self, views: PreparedViews) -> pd.Series:
        assert self.task is not None
        with threadpool_limits(1, "blas"):  # The products are small, and threads only wait for each other.
            self.crossing_ = self.task.crossing(self.method, views, self.random_state)
            self.found_ = self.crossing_.fitted()
        return pd.Series(self.found_.groups, self.crossing_.patients)


@dataclass(frozen=True)
class GuidedRequest(Request):
    """A guided method, with the `endpoint` that guides it (by default the primary one).

    It seeks what adds to the `covariates`. The `usual` ones are only allowed for in a further test.
    """

    endpoint: str = ""
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    usual: pd.DataFrame = field(default_factory=pd.DataFrame)
    permutations: int | None = None
    task: Task | None = None

    @classmethod
    def repeating(cls, fit: Fit) -> Self:
        assert fit.guidance is not None
        return cls(
            MethodSpec.named(fit.method, "guided"), fit.settings, fit.k, fit.seed, task=fit.guidance.task
        )

    def estimator(self) -> Guided:
        return Guided(guided_method(self.spec, dict(self.settings), self.k), self.task, self.seed)

    def fit(self, data: PreparedCohort, clock: Clock = time.perf_counter) -> Fit:
        """Fit the method to all patients for their labels, and to each fold for all that is said of them."""
        task = self._task(data)
        estimator = replace(self, task=task).estimator()
        views = data.views
        if not self.spec.accepts.missing_views and not estimator.method.clusters_covariates:
            views = views.restrict(views.of_kinds(self.spec.accepts.views).complete().patients)
        fit = fit_method(self.spec, estimator, views, clock=clock)
        crossing, found, method = estimator.crossing_, estimator.found_, estimator.method
        described = method.describe(crossing.space, found)
        seen = data.views.select(fit.views_used)
        within = survival_strata(replace(data.whole, views=seen))
        with threadpool_limits(1, "blas"):
            tests = tested(crossing, task, self.permutations or self.spec.permutations, self.usual, within)
        details = pd.DataFrame({"cluster": found.groups}, crossing.patients).join(
            [
                held_out_table(crossing, found.groups, people_of(crossing.patients, seen)),
                described.patient_details,
            ]
        )
        if described.are_slices:
            details[RISK] = found.score
        details = estimator._for_each_label(details)
        labels = details.pop("cluster")
        folds = [
            (fold, own.groups.max() + 1, method.describe(crossing.space, own).are_slices)
            for fold, own in enumerate(crossing.held_out.fits)
        ]
        guidance = Guidance(
            task,
            tests,
            pd.DataFrame(folds, columns=["fold", "k", "slices"]),
            crossing.patients[crossing.rows[crossing.scored]],
            _SLICES if described.are_slices else structure(seen, labels),
        )
        lacking = pd.Series(
            "lacks a view that the method needs", data.views.patients.drop(views.patients), object
        )
        return replace(
            fit,
            params=method.get_params(deep=False),
            labels=labels,
            left_out=data.left_out(labels.index, pd.concat([fit.left_out, lacking])),
            notes=(*fit.notes, *described.notes),
            tables=described.tables,
            patient_details=details.assign(**{GUIDED_BY: task.name}),
            preparation=data.preparation,
            settings=dict(self.settings),
            k=self.k or self.settings.get(self.spec.k_setting),
            seed=self.seed,
            landmark=data.landmark,
            mixture=described.mixture,
            guidance=guidance,
        )

    def _task(self, data: PreparedCohort) -> Task:
        cohort, method = data.whole, self.estimator().method
        endpoint = guiding_endpoint(cohort, self.endpoint)
        has_visits = cohort.views.visits is not None and "visits" in self.spec.accepts.views
        if has_visits and data.landmark is None and endpoint.kind != "binary":
            raise Declined("Later visits would give the outcome away, so it needs a landmark.")
        covariates = self.usual if method.clusters_covariates and self.covariates.empty else self.covariates
        visits = data.preparation.cleaned(cohort.views).visits if method.follows_visits else None
        return Task(endpoint.name, cohort.endpoints, covariates, cohort.studies, data.landmark, visits)
