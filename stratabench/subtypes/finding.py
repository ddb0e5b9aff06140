"""From a cohort to its subtypes: choose the views, cut the visits, prepare, and fit each method."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from importlib.metadata import version
from platform import python_version

import pandas as pd

from stratabench.catalog import MethodSpec
from stratabench.cohort import Cohort
from stratabench.cohort.clock import in_unit, visit_unit
from stratabench.errors import InputError, some_of
from stratabench.evaluation import choose_covariates
from stratabench.fitting.batches import fit_across_batches
from stratabench.fitting.estimators import accepted_views, covariates_of
from stratabench.fitting.fit import Fit
from stratabench.fitting.guided import GuidedRequest
from stratabench.fitting.request import Request
from stratabench.prepare import PreparedCohort, with_baseline
from stratabench.prepare.confounders import Adjust
from stratabench.prepare.selection import Landmark, landmark_time, with_views
from stratabench.subtypes.choices import Choices
from stratabench.subtypes.given import given_fit
from stratabench.subtypes.measurements import clinical_variables
from stratabench.subtypes.requests import DEFAULT_METHOD, naming_the_method
from stratabench.subtypes.result import NO_TREATMENT, Result

_MOST_AFFINITY_PATIENTS = 5000  # Past this, the matrix would outweigh the rest of the stored result.
_LIBRARIES = ("stratabench", "numpy", "scipy", "pandas", "scikit-learn")


def find_subtypes(
    cohort: Cohort,
    requests: Sequence[Request],
    *,
    views: Collection[str] = (),
    hold_out: Collection[str] = (),
    landmark: Landmark = "auto",
    as_read: bool = False,
    adjust: Adjust = "auto",
    labels: pd.Series | None = None,
    seed: int = 0,
    say: Callable[[str], None] = lambda _: None,
) -> Result:
    """Fit each method to the named `views`, by default all, except those held out.

    Given `labels` are the answer, and the methods are compared with them. `seed` is for where there is none.
    """
    if not cohort.views.frames:
        raise InputError("The cohort has no view to cluster. `stratabench check` shows each file's role.")
    covariates = dict.fromkeys(name for request in requests for name in covariates_of(request.estimator()))
    cohort = with_views(with_baseline(cohort, covariates), views, hold_out=hold_out)
    takes_visits = labels is not None or any("visits" in request.spec.accepts.views for request in requests)
    if not takes_visits or cohort.views.visits is None:
        if landmark not in ("auto", None):
            raise InputError("A landmark cuts visits, and no visits are clustered here. Leave it out.")
        landmark = None
    else:  # Perhaps only an endpoint states the unit, and the model must read new visits in it.
        cohort = in_unit(cohort, visit_unit(cohort))
    data = PreparedCohort(cohort, landmark_time(cohort, landmark), as_read, adjust=adjust)
    if data.landmark is not None:
        say(f"Visits are clustered up to the landmark {data.landmark:g}; survival is counted from there.")
    for note in data.preparation.notes():
        say(note)
    for request in requests:
        with naming_the_method(request):
            accepted_views(request.spec, data.views)

    fits: list[Fit] = [] if labels is None else [given_fit(labels, data, seed)]
    for request in requests:
        if fits and fits[0].k_choice and request.k:
            request = replace(request, k=fits[0].k_choice.recommended)
        span = (
            f" at k = {request.ks[0]} to {request.ks[-1]}, also to subsamples and nulls" if request.ks else ""
        )
        if request.spec.is_guided:
            span = ", also in each fold and to permuted outcomes"
        say(f"Fitting {request.spec.name}{span} ...")
        with naming_the_method(request):
            if request.spec.is_guided:
                data = _without_batches(data, seed, say)
                fit = request.fit(data)
            else:
                fit = fit_across_batches(request, data, ask=not fits)
            if not isinstance(adjust, str) and not fits and not fit.guidance:
                fit = replace(fit, unadjusted=request.fit(data.adjusted(())).groups)
        if fit.unadjusted is not None and adjust == "auto":
            say(
                f"Its clusters mostly followed {some_of(fit.preparation.removed)}: fitted again without that."
            )
        keep_affinity = not fits and len(fit.labels) <= _MOST_AFFINITY_PATIENTS
        fits.append(fit if keep_affinity else replace(fit, affinity=None))
    versions = {"Python": python_version()} | {name: version(name) for name in _LIBRARIES}
    account = replace(cohort.account, notes=(*cohort.account.notes, *fits[0].preparation.notes()))
    return Result(replace(cohort, account=account), fits, versions=versions)


def with_covariates(
    requests: Sequence[Request], cohort: Cohort, choices: Choices, *, sought: bool
) -> list[Request]:
    """Guided requests with the chosen covariates. Unless these are `sought`, they only get a further test."""
    if choices.treatment is not None:
        raise InputError(NO_TREATMENT)
    chosen = choose_covariates(clinical_variables(cohort, cohort.views.patients), choices.covariates)
    if sought and choices.covariates is None and chosen.empty:
        raise InputError("No column gives age, stage or grade. Name the variables after --covariates.")
    return [
        replace(own, covariates=chosen) if sought else replace(own, usual=chosen)
        for own in requests
        if isinstance(own, GuidedRequest)
    ]


def _without_batches(data: PreparedCohort, seed: int, say: Callable[[str], None]) -> PreparedCohort:
    """For a guided method, strata's clusters decide what to remove, so that no outcome has a say in it."""
    if data.adjust != "auto" or data.batches.empty:
        return data
    blind = fit_across_batches(Request(MethodSpec.named(DEFAULT_METHOD), seed=seed), data, ask=True)
    if not (removed := tuple(blind.preparation.removed)):
        return data
    say(f"Without guidance, the clusters mostly followed {some_of(removed)}, which is therefore removed.")
    return data.adjusted(removed)
