"""The subtypes of a joined cohort, study by study: with each left out in turn, and against an endpoint."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from stratabench.cohort import NOISE, Cohort, Endpoint, PreparedViews, Views
from stratabench.cohort.endpoint import STUDY
from stratabench.cohort.views import Scale
from stratabench.errors import InputError
from stratabench.evaluation import agreement
from stratabench.evaluation.survival.covariates import design
from stratabench.evaluation.survival.cox import ratio_columns
from stratabench.fitting.fit import Fit, fit_method
from stratabench.fitting.request import Request
from stratabench.numerics.features import evenly_spaced
from stratabench.numerics.regression import fit_logistic
from stratabench.prepare.subjects import one_per_subject, people_of
from stratabench.subtypes.result import Result
from stratabench.system.workers import ordered_map
from stratabench.transfer.joint_alignment import aligned
from stratabench.transfer.model import Model
from stratabench.validation.discovery import Discovery
from stratabench.validation.evidence import (
    FEWEST_PATIENTS,
    PATTERN,
    REPLICATES,
    TOO_FEW,
    marker_values,
    subtype_evidence,
    verdicts_of,
)
from stratabench.validation.prognosis import COLUMNS, POOLED, against_the_rest, pooled, stacked
from stratabench.validation.study import clustered_afresh

ABSENT, NOT_IN_OTHERS, NOT_TESTED = "absent", "not found in the others", "not tested"
FOUND = (REPLICATES, PATTERN)
LEAST_JACCARD, ABSENT_SHARE = 0.6, 0.05
MOST_REFITTED = 800  # Patients, as in the refits that measure stability.
_FEWEST_SAMPLED, _REFERENCES = 30, 400
_STATISTICS = ["marker_r", "marker_p", "separation_p", "gap_p", "fresh_kappa"]
_COLUMNS = [STUDY, "cluster", "patients", "share", "verdict", "jaccard", *_STATISTICS, "k", "ari", "note"]


def left_out_of(result: Result) -> pd.DataFrame:
    """Find the subtypes again without each study, and validate them in it. The result keeps the table.

    Returns
    -------
    DataFrame
        For each `study` and `cluster`: its `patients` and their `share`; its `jaccard` index with its match
        among the other studies' clusters; and that match's `verdict` and statistics in this study. `k` is
        the number of those clusters, and `ari` the agreement of their classifier with this study's labels.
    """
    assert result.cohort.studies is not None
    if (table := result.reliability.left_out) is None:
        names = result.cohort.studies[result.groups.index].cat.remove_unused_categories().cat.categories
        with ordered_map(partial(_left_out, result), list(names)) as tables:
            table = stacked(tables, _COLUMNS)
        result.known.reliability = replace(result.reliability, left_out=table)
    return table


def is_refitted(fit: Fit) -> bool:
    """Given and guided labels are not found again: the other studies keep theirs."""
    return not fit.is_given and fit.guidance is None


def _left_out(result: Result, study: str) -> pd.DataFrame:
    groups, views, studies = result.groups, result.views, result.cohort.studies
    assert studies is not None
    own, people = groups[studies[groups.index] == study], people_of(groups.index, views)
    sizes = own.value_counts().reindex(np.unique(groups[groups != NOISE]), fill_value=0)
    is_rare = sizes < FEWEST_PATIENTS
    others = views.order.patients.intersection(people.index[~people.isin(people[own.index])], sort=False)
    try:
        seen = _aligned_anew(views, studies[others])
        table = _tested(result, seen, own, sizes.index)
        missed = table.index[(table["verdict"] == NOT_IN_OTHERS) & ~is_rare]
        if len(missed) and studies[others].nunique() > 1:
            # What this study shares with only one other is now that one's own, and was set aside.
            again = _tested(result, replace(seen, studies=None), own, missed)
            again = again[again["verdict"] != NOT_IN_OTHERS]
            table = again.combine_first(table.drop(again.index)) if len(again) else table
    except (InputError, RuntimeError) as error:  # Such as too few patients left, or a fit that diverges.
        table = pd.DataFrame({"verdict": NOT_TESTED, "note": str(error)}, sizes.index)
    table = table.assign(**{STUDY: study}, patients=sizes, share=sizes / len(own))
    table.loc[is_rare, "verdict"] = np.where(table["share"][is_rare] < ABSENT_SHARE, ABSENT, TOO_FEW)
    return table.rename_axis("cluster").reset_index()


def _aligned_anew(views: PreparedViews, studies: pd.Series) -> PreparedViews:
    """A sample of these patients, aligned anew: the study left out had a say in the first alignment."""
    rows = [
        own.index[evenly_spaced(len(own), max(len(own) * MOST_REFITTED // len(studies), _FEWEST_SAMPLED))]
        for _, own in studies.groupby(studies, observed=True)
    ]
    sample = views.restrict(pd.Index([]).append(rows))
    tables = {name: sample.unaligned(name) for name in sample.tables}
    assays = [name for name in tables if name in sample.offsets and len(rows) > 1]
    return aligned(replace(sample, tables=tables), assays)


def _tested(result: Result, seen: PreparedViews, own: pd.Series, clusters: pd.Index) -> pd.DataFrame:
    """Each cluster's match in a fit to the `seen` patients, and its evidence among the `own`."""
    fit = _found_again(result.fit, seen)
    sizes = fit.groups[fit.groups != NOISE].value_counts().sort_index()
    table = _matches(result.groups, fit.groups).reindex(clusters)
    table["k"], is_matched = 1 if fit.is_continuum else len(sizes), table["jaccard"] >= LEAST_JACCARD
    if len(sizes) < 2 or not is_matched.any():
        return table.assign(verdict=NOT_IN_OTHERS)
    about = result.cohort.name, fit.method, dict(fit.settings), fit.k, fit.seed, sizes
    model = Model.of(fit, seen, most=_REFERENCES)
    found = Discovery(model, *about, stacked([], ["endpoint", *COLUMNS]))
    assigned, evidence = _validated(found, result.views.restrict(own.index))
    table = table.join(evidence.reindex(columns=["verdict", *_STATISTICS]), on="match")
    verdicts = table["verdict"].where(is_matched, NOT_IN_OTHERS)
    return table.assign(verdict=verdicts, ari=agreement(assigned, own).get("ari"))


def _validated(found: Discovery, study: PreparedViews) -> tuple[pd.Series, pd.DataFrame]:
    """The study's assigned groups, and the evidence of `validate`.

    Joining has settled already who occurs twice, and which views need alignment.
    """
    model, cohort, are_strata = found.model, Cohort(_on_own_scale(study)), found.names.continuum
    placement = model.place(cohort, align="cohort" if study.frames.keys() <= study.offsets.keys() else "auto")
    groups = model.assign_placed(placement).groups
    groups = groups[one_per_subject(groups.index[groups != NOISE], study)]
    known, new = marker_values(model, placement.views)
    new = new[new.index.isin(groups.index)]
    table = subtype_evidence(
        known, model.labels, new, groups[new.index], are_strata=are_strata, seed=found.seed
    )
    # The study is clustered by itself only if a verdict turns on that.
    could_replicate = verdicts_of(table, table.index, are_strata) == REPLICATES
    if (undecided := could_replicate & (table["verdict"] != REPLICATES)).any():
        _, fresh, found_afresh = clustered_afresh(found, cohort, groups, "none", [])
        table = table.join(fresh)
        table.loc[undecided & table.index.isin(found_afresh), "verdict"] = REPLICATES
    return groups, table


def _found_again(fit: Fit, seen: PreparedViews) -> Fit:
    """The method's fit to these patients, by its own rule for k unless one was given."""
    if not is_refitted(fit):
        return Fit("", {}, fit.views_used, fit.groups[seen.patients], 0.0, seed=fit.seed)
    request = Request.repeating(fit)
    again = fit_method(request.spec, request.estimator(), seen)
    return replace(again, settings=fit.settings, k=fit.k, seed=fit.seed)


def _on_own_scale(views: PreparedViews) -> Views:
    """One study as a new cohort, which the model must align by itself."""
    tables = {name: views.unaligned(name) for name in views.tables}
    scales: dict[str, Scale] = dict.fromkeys(tables, "as_is")
    return Views(tables, visits=views.visits, schedule=views.schedule, scales=scales, subjects=views.subjects)


def _matches(groups: pd.Series, again: pd.Series) -> pd.DataFrame:
    """For each group, its `match` among the others, no two of which have the same, and their `jaccard`."""
    both = pd.crosstab(groups[again.index], again)
    jaccard = both / (both.sum(axis=1).to_numpy()[:, None] + both.sum().to_numpy() - both)
    jaccard = jaccard.drop(index=NOISE, columns=NOISE, errors="ignore")
    rows, columns = linear_sum_assignment(jaccard, maximize=True)
    matches = {"match": jaccard.columns[columns], "jaccard": jaccard.to_numpy()[rows, columns]}
    return pd.DataFrame(matches, jaccard.index[rows])


def ratios_by_study(
    labels: pd.Series, endpoint: Endpoint, covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each group against the rest in each `study`, and pooled with random effects.

    The columns are those of `prognosis.pooled`. For a binary endpoint, `hazard_ratio` holds odds ratios.
    """
    ratios_of = _odds_against_the_rest if endpoint.kind == "binary" else against_the_rest
    studies = [
        ratios_of(labels, table.drop(columns=STUDY), covariates).assign(**{STUDY: study})
        for study, table in endpoint.table.groupby(STUDY, observed=True)
    ]
    own = stacked(studies, [STUDY, *COLUMNS])
    every = [own, pooled(own).assign(**{STUDY: POOLED})]
    table = stacked(every, [STUDY, *COLUMNS, "i_squared", "heterogeneity_p"])
    return table.sort_values("cluster", kind="stable", ignore_index=True)


def _odds_against_the_rest(
    labels: pd.Series, table: pd.DataFrame, covariates: pd.DataFrame | None
) -> pd.DataFrame:
    known = (table[[]] if covariates is None else covariates.reindex(table.index)).dropna()
    labels = labels[(labels != NOISE) & labels.index.isin(known.index)]
    event, given, rows = table["event"][labels.index].to_numpy(float), design(known.loc[labels.index]), []
    for cluster in np.unique(labels) if labels.nunique() > 1 else ():
        inside = (labels == cluster).to_numpy()
        fit = fit_logistic(np.column_stack([inside, given]), event)
        ratios = ratio_columns(fit.coefficients[0], fit.errors[0], "hazard_ratio")
        rows.append(
            [cluster, inside.sum(), int(event[inside].sum()), *(float(ratios[key]) for key in COLUMNS[3:])]
        )
    return pd.DataFrame(rows, columns=COLUMNS)
