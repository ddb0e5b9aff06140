"""`validate`: a discovery's subtypes, put to the test in independent cohorts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import pandas as pd

from stratabench.cohort import NOISE, Cohort, Views
from stratabench.cohort.annotated import AnnotatedData
from stratabench.cohort.clock import in_unit, stated_unit
from stratabench.cohort.reading.settings import Where
from stratabench.errors import InputError, some_of
from stratabench.evaluation import structure
from stratabench.files.load import CohortSource, as_cohort
from stratabench.fitting.batches import fit_across_batches
from stratabench.fitting.estimators import covariates_of
from stratabench.fitting.request import Request
from stratabench.genes.matching import Annotation
from stratabench.prepare import PreparedCohort, one_per_subject, with_baseline
from stratabench.prepare.confounders import Adjust, adjustment
from stratabench.prepare.subjects import people_of
from stratabench.subtypes.requests import naming_the_method
from stratabench.subtypes.result import Result
from stratabench.transfer.alignment import Align
from stratabench.transfer.model import Assignment
from stratabench.transfer.new_patients import Placement
from stratabench.transfer.repeats import Records, Register
from stratabench.validation.batches import Batches, across_batches, all_but_equal, following, metadata_of
from stratabench.validation.discovery import Discovery
from stratabench.validation.evidence import (
    CONFOUNDED,
    LEAST_KAPPA,
    REPLICATES,
    fresh_agreement,
    marker_values,
    subtype_evidence,
)
from stratabench.validation.panel import Panel
from stratabench.validation.prognosis import POOLED, by_endpoint, timed_endpoints
from stratabench.validation.verdicts import CohortEvidence, Validation


def validate(
    discovery: Result | Panel | Discovery | str | Path,
    cohorts: Cohort | CohortSource | Sequence[Cohort | CohortSource],
    *,
    annotation: Annotation | None = None,
    align: Align = "auto",
    adjust: str | Collection[str] | None = "auto",
    where: Where | None = None,
    seed: int = 0,
) -> Validation:
    """Assign independent cohorts to a discovery's subtypes, and test whether each subtype is there.

    Parameters
    ----------
    discovery : Subtypes, Panel, Discovery or path
        What `cluster` or `choose_panel` returned, or the output folder of `cluster` or `panel`.
    cohorts : Cohort, name, path, DataFrame, AnnData, MuData or dict, or a list of these
        Each is aligned and tested by itself. A patient who occurs in several counts in the first.
    annotation : mapping of str to str, optional
        The gene of each probe.
    align : {"auto", "cohort", "ranks", "none"}, default "auto"
        As for `Model.assign`.
    adjust : "auto", "none" or names, default "auto"
        Variables of the new cohorts' metadata whose effect to remove, from each cohort that has them. By
        default a batch is removed if the assigned groups mostly follow it, as `cluster` does.
    where : dict, str or sequence of str, optional
        Read only each cohort's samples with these values; see `load_cohort`.
    seed : int, default 0
        Seeds the tests' draws.

    Returns
    -------
    Validation
    """
    found = Discovery.of(discovery.discovery if isinstance(discovery, Panel) else discovery)
    is_one = isinstance(cohorts, Cohort | Views | str | Path | Mapping | pd.DataFrame | AnnotatedData)
    given = [cohorts] if is_one else cast(Sequence[Cohort | CohortSource], cohorts)
    loaded = [as_cohort(own, where=where, **found.model.reading_options(annotation)) for own in given]
    loaded = [in_unit(own, stated_unit(found.model.reading)) for own in loaded]
    if not loaded:
        raise InputError("Name a cohort to validate in.")
    study = _Study(found, annotation, align, adjustment(adjust), seed)
    if not isinstance(study.adjust, str):
        variables = {name for cohort in loaded for name in metadata_of(cohort)}
        if absent := [name for name in study.adjust if name not in variables]:
            raise InputError(f"No new cohort's metadata have a variable {some_of(absent)} to adjust for.")
    tested: dict[str, CohortEvidence] = {}
    endpoints = _endpoints_to_test(found, loaded)
    for cohort in loaded:
        names = [cohort.name, *(f"{cohort.name} ({number})" for number in range(2, len(tested) + 3))]
        name = next(name for name in names if name not in (*tested, POOLED))
        try:
            tested[name] = study.evidence(name, cohort, endpoints)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return Validation(found, tested)


def _endpoints_to_test(found: Discovery, cohorts: Sequence[Cohort]) -> set[str]:
    """The discovery cohort's, and the primary one of each cohort that has none of those."""
    known = set(found.hazards["endpoint"])
    each = [list(timed_endpoints(cohort, None)) for cohort in cohorts]
    return known | {names[0] for names in each if names and known.isdisjoint(names)}


@dataclass(eq=False)
class _Study:
    """Tests one cohort after another, and remembers whom it has met."""

    found: Discovery
    annotation: Annotation | None
    align: Align
    adjust: Adjust
    seed: int

    def __post_init__(self) -> None:
        self._register = Register(self._discovery_records())

    def evidence(self, name: str, cohort: Cohort, endpoints: Collection[str]) -> CohortEvidence:
        model = self.found.model
        as_given = self._as_given(cohort)
        whole, cohort = cohort.views, replace(cohort, views=cohort.views.select(as_given.sources))
        data = PreparedCohort(cohort, adjust="none")
        placement, assignment, batches = self._assigned(data, whole)
        known, new = marker_values(model, placement.views)
        if "distance" in placement.views and known.empty:
            raise InputError("Validation needs features, and the model has only distances. Use `predict`.")

        groups = assignment.groups[(assignment.groups != NOISE)]
        groups = groups[one_per_subject(groups.index[groups.index.isin(data.views.patients)], data.views)]
        met = self._register.meet(name, _records(as_given, replace(cohort, views=data.views)))
        tested = groups[self._register.count(name, groups.index)]
        new = new[new.index.isin(tested.index)]

        notes = [*placement.notes, *met.notes]
        if subset := cohort.account.subset:
            notes.append(f"Only its samples with {subset} were read.")
        fresh, table, found_afresh = clustered_afresh(
            self.found, replace(cohort, views=batches.views), tested, self.adjust, notes
        )
        table = subtype_evidence(
            known,
            model.labels,
            new,
            tested[new.index],
            found_afresh=found_afresh,
            are_strata=self.found.names.continuum,
            seed=self.seed,
        ).join(table)
        covariates = pd.concat([batches.removed, batches.kept], axis=1)
        lost = table.index.isin(batches.followed_before) & (table["verdict"] != REPLICATES)
        table.loc[lost | table.index.isin(following(tested, covariates)), "verdict"] = CONFOUNDED
        sizes = tested.value_counts().reindex(table.index, fill_value=0)
        table.insert(1, "patients", sizes)
        table.insert(2, "share", sizes / max(len(tested), 1))
        table.insert(3, "discovery_share", self.found.sizes / self.found.sizes.sum())

        # A patient whom an earlier cohort has without this endpoint still counts for it here.
        outcomes = {
            endpoint: own.loc[self._register.count(name, groups.index.intersection(own.index), endpoint)]
            for endpoint, own in timed_endpoints(cohort, model.landmark).items()
            if endpoint in endpoints
        }
        return CohortEvidence(
            cohort=cohort,
            assigned=assignment.table.assign(fresh_cluster=fresh.astype("Int64")),
            tested=tested,
            replication=table.reset_index(),
            effects=_effects(known.groupby(model.labels).mean(), new, tested) if len(new) else pd.DataFrame(),
            outcomes={endpoint: own.assign(cluster=groups[own.index]) for endpoint, own in outcomes.items()},
            hazards=by_endpoint(groups, outcomes, covariates if covariates.shape[1] else None),
            overlap=placement.overlap,
            notes=notes,
            repeats=met.repeats,
            batches=batches,
            equals=all_but_equal(tested, cohort),
        )

    def _place(self, cohort: Cohort, align: Align) -> Placement:
        return self.found.model.place(cohort, annotation=self.annotation, align=align)

    def _as_given(self, cohort: Cohort) -> Placement:
        """Without any alignment or adjustment. Of the metadata, only a mixture's covariates are needed."""
        mixture = self.found.model.mixture
        covariates = metadata_of(cohort).filter(mixture.baseline_variables() if mixture else [])
        return self._place(Cohort(cohort.views, metadata=covariates if covariates.size else None), "none")

    def _assigned(self, data: PreparedCohort, whole: Views) -> tuple[Placement, Assignment, Batches]:
        """`data` has the views that the model knows. Every patient of the `whole` cohort gets a row."""
        metadata, tries = metadata_of(data.whole), []

        def assign(views: Views) -> pd.Series:
            views = replace(whole, tables={**whole.tables, **views.tables})
            placement = self._place(Cohort(views, metadata=metadata), self.align)
            tries.append((placement, assignment := self.found.model.assign_placed(placement)))
            return assignment.groups

        batches = across_batches(data, self.adjust, assign)
        return *tries[-1], batches

    def _discovery_records(self) -> Records:
        """The whole cohort if it is at hand, and otherwise the model's references, who have no IDs."""
        if (cohort := self.found.cohort) is not None:
            return _records(self._as_given(cohort), cohort)
        return self.found.model.records()


def clustered_afresh(
    found: Discovery, cohort: Cohort, tested: pd.Series, adjust: Adjust, notes: list[str]
) -> tuple[pd.Series, pd.DataFrame, pd.Index]:
    """The cohort clustered by itself as the discovery was, or else into as many groups.

    With those clusters come their agreement with each subtype, and the subtypes that they find again.
    """
    spec = found.fresh_method
    settings, k = (found.settings, found.k) if spec.name == found.method else ({}, len(found.sizes))
    request = Request(spec, settings, k, found.seed)
    landmark = found.model.landmark if cohort.views.visits is not None else None
    blind = Cohort(cohort.views, metadata=cohort.metadata, technical=cohort.technical)
    try:
        with naming_the_method(request):
            blind = with_baseline(blind, covariates_of(request.estimator()))
            data = PreparedCohort(blind, landmark, adjust="auto" if adjust == "auto" else "none")
            fit = fit_across_batches(request, data)
    except InputError as error:
        notes.append(f"It was not clustered afresh. {error}")
        return (nobody := pd.Series(dtype=int)), fresh_agreement(tested, nobody), pd.Index([])
    if removed := tuple(fit.preparation.removed):
        notes.append(f"Its fresh clusters mostly followed {some_of(removed)}, and were found without that.")
        data = data.adjusted(removed)
    table = fresh_agreement(tested, fit.groups)
    alike = table.index[table["fresh_kappa"] >= LEAST_KAPPA]
    # Two cohorts without subtypes are cut alike along their main gradient.
    is_claimed = len(alike) and (fit.structure or structure(data.views, fit.groups)).claimed
    return fit.groups, table, alike if is_claimed else alike[:0]


def _records(placement: Placement, cohort: Cohort) -> Records:
    tables = {name: own.table for name, own in placement.views.items() if name != "distance"}
    return Records(tables, people_of(placement.patients, cohort.views), cohort.endpoints)


def _effects(centroids: pd.DataFrame, new: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    means = {"discovery": centroids, "validation": new.groupby(labels[new.index]).mean()}
    stacked = {
        name: table.rename_axis(index="cluster", columns="feature").stack() for name, table in means.items()
    }
    return pd.DataFrame(stacked).dropna().reset_index()
