"""Several cohorts as one: patients told apart, views matched and aligned, and outcomes stacked."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.cohort.account import Account
from stratabench.cohort.clock import in_unit, visit_unit
from stratabench.cohort.endpoint import STUDY
from stratabench.errors import InputError, some_of
from stratabench.genes.matching import Annotation
from stratabench.prepare.subjects import people_of
from stratabench.transfer.joint_alignment import aligned
from stratabench.transfer.joint_outcomes import joint_endpoints, joint_metadata, stacked_tables
from stratabench.transfer.joint_views import MatchedViews, matched_views
from stratabench.transfer.repeats import Records, namesakes, repeats

_MOST_STUDIES = 100


def join_cohorts(
    cohorts: Sequence[Cohort], *, name: str | None = None, annotation: Annotation | None = None
) -> Cohort:
    """Join the cohorts of several studies into one, which any method, score or report takes.

    Parameters
    ----------
    cohorts : sequence of Cohort
        Each is a study, under its `name`. Their order changes no value.
    name : str, optional
        What reports call the whole.
    annotation : mapping of str to str, optional
        The gene of each probe, of any of the cohorts.

    Returns
    -------
    Cohort
        Its views hold the features that the studies share, on one scale. `studies` and the metadata's `study`
        say where each sample comes from, and `views.unaligned` gives a table before its alignment. An ID that
        several studies use becomes ``study:ID``. A patient who is in several studies is one of `subjects`.

    Examples
    --------
    >>> from stratabench.simulators import family
    >>> join_cohorts(family(cohorts=2, n=60)).studies.value_counts().to_dict()
    {'study1': 80, 'study2': 40}
    """
    given = _by_name(cohorts)
    # The largest study lends its names and units, so that nothing depends on the order in which they came.
    order = sorted(given, key=lambda study: (-len(given[study].views.patients), study))
    units = (visit_unit(given[study]) for study in order if given[study].views.visits is not None)
    unit = next(filter(None, units), None)
    given = {study: in_unit(cohort, unit) for study, cohort in given.items()}
    ranked = {study: given[study] for study in order}
    matched = matched_views({study: cohort.views for study, cohort in ranked.items()}, annotation)
    held = matched_views({study: cohort.held_out for study, cohort in ranked.items()}, annotation)
    if not any(own.frames for own in matched.studies.values()):
        raise InputError(f"The cohorts share no view. {' '.join(matched.notes)} {_HOW_TO_MATCH}")
    if apart := [study for study in given if not matched.studies[study].frames]:
        raise InputError(f"{some_of(apart)} shares no view with the other cohorts. {_HOW_TO_MATCH}")

    ids = _joint_ids(given)
    studies = pd.concat([pd.Series(study, pd.Index(own.values())) for study, own in ids.items()])
    studies = studies.astype(pd.CategoricalDtype(list(given))).rename(STUDY).rename_axis("sample_id")
    subjects, met = _subjects(ranked, matched, ids)
    views, held_out = (_stacked_views(own, ids, studies, subjects) for own in (matched, held))
    notes = [*matched.notes, *held.notes, *met]
    assays, held_assays = matched.assays, held.assays
    del matched, held  # Their tables are as large as the stacked ones.
    views, held_out = aligned(views, assays), aligned(held_out, held_assays)
    metadata, technical = joint_metadata(given, ids, studies)
    return Cohort(
        views,
        metadata=metadata,
        labels=stacked_tables({study: own.labels for study, own in given.items()}, ids),
        name=name or (" + ".join(given) if len(given) <= 3 else f"{len(given)} cohorts"),
        held_out=held_out,
        technical=technical,
        endpoints=joint_endpoints(given, ids, notes),
        account=_joint_account(given, given[order[0]].account, notes),
    )


_HOW_TO_MATCH = (
    "Name the features alike in all, or give the probes' genes with --annotation. If the folders hold one "
    "cohort, name their files instead."
)


def _by_name(cohorts: Sequence[Cohort]) -> dict[str, Cohort]:
    """Cohorts of one name, as those made from DataFrames are, are numbered."""
    if not 2 <= len(cohorts) <= _MOST_STUDIES:
        raise InputError(f"Between 2 and {_MOST_STUDIES} cohorts can be joined, and not {len(cohorts):,}.")
    if joined := [cohort.name for cohort in cohorts if cohort.studies is not None]:
        raise InputError(f"{some_of(joined)} is joined already. Give all the single cohorts at once.")
    names = pd.Series([cohort.name for cohort in cohorts])
    while names.duplicated().any():
        names = names.mask(names.duplicated(keep=False), names + "_" + (names.index + 1).astype(str))
    return dict(zip(names, cohorts, strict=True))


def _joint_ids(cohorts: Mapping[str, Cohort]) -> dict[str, dict[Hashable, str]]:
    """By study, each ID as it is in the joined cohort."""
    own = {}
    for study, cohort in cohorts.items():
        tables = [cohort.metadata, cohort.labels, *(endpoint.table for endpoint in cohort.endpoints)]
        others = [cohort.held_out.patients, *(table.index for table in tables if table is not None)]
        own[study] = cohort.views.patients.append(others).unique()
    uses = pd.Series([str(name) for names in own.values() for name in names]).value_counts()
    shared = set(uses.index[uses > 1])
    return {
        study: {name: f"{study}:{name}" if str(name) in shared else str(name) for name in names}
        for study, names in own.items()
    }


def _subjects(
    cohorts: Mapping[str, Cohort], matched: MatchedViews, ids: Mapping[str, Mapping[Hashable, str]]
) -> tuple[pd.Series | None, list[str]]:
    """Each sample's person, unless everyone gave one sample; and sentences on who occurs twice."""
    known: dict[str, Records] = {}
    persons: dict[str, str] = {}
    notes, strangers = [], set()
    for study, cohort in cohorts.items():
        views = matched.studies[study]
        records = Records(views.tables, people_of(views.patients, cohort.views), cohort.endpoints)
        own = {sample: f"{study}:{person}" for sample, person in records.people.items()}
        for other, earlier in known.items():
            found = repeats(records, earlier)
            own |= {sample: persons[ids[other][first]] for sample, first in found.items()}
            strangers |= set(namesakes(records, earlier).index.difference(found.index))
            if count := records.people[found.index].nunique():
                notes.append(f"{study} has {count:,} of the patients of {other}. Each counts once.")
        known[study] = records
        persons |= {ids[study][sample]: person for sample, person in own.items()}
    if strangers:
        notes.append(
            f"{len(strangers):,} of the IDs occur in several studies, but with unlike measurements and "
            "outcomes, so they are taken for different patients."
        )
    subjects = pd.Series(persons, dtype=object)
    return None if subjects.is_unique else subjects, notes


def _stacked_views(
    matched: MatchedViews,
    ids: Mapping[str, Mapping[Hashable, str]],
    studies: pd.Series,
    subjects: pd.Series | None,
) -> Views:
    names = dict.fromkeys(name for views in matched.studies.values() for name in views.frames)
    frames = {
        name: frame
        for name in names
        if (frame := stacked_tables({study: matched.studies[study].frames.get(name) for study in ids}, ids))
        is not None
    }
    visits, parts = frames.pop("visits", None), list(matched.studies.values())
    schedules = {views.schedule for views in parts if views.visits is not None}
    return Views(
        frames,
        visits=visits,
        metrics={name: metric for views in parts[::-1] for name, metric in views.metrics.items()},
        schedule=schedules.pop() if len(schedules) == 1 else None,
        scales={name: scale for views in parts[::-1] for name, scale in views.scales.items()},
        subjects=subjects,
        studies=studies,
    )


def _joint_account(cohorts: Mapping[str, Cohort], largest: Account, notes: Sequence[str]) -> Account:
    """Every study's account. New patients are read as the largest was, whose scale the others were given."""

    def stacked(part: str) -> pd.DataFrame:
        tables = {study: getattr(cohort.account, part) for study, cohort in cohorts.items()}
        named = [own.assign(file=f"{study}/" + own["file"]) for study, own in tables.items() if len(own)]
        return pd.concat(named, ignore_index=True) if named else getattr(largest, part)

    own = [f"{study}: {note}" for study, cohort in cohorts.items() for note in cohort.account.notes]
    return replace(
        largest,
        files=stacked("files"),
        columns=stacked("columns"),
        patients=stacked("patients"),
        plan=stacked("plan"),
        notes=(*own, *notes),
    )
