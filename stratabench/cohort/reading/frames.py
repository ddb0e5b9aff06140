"""Views from DataFrames: the steps that files go through, with no settings but the columns to keep."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace

import pandas as pd

from stratabench.cohort.columns.companions import companion_columns, families
from stratabench.cohort.columns.decisions import Question
from stratabench.cohort.columns.ids import with_id_indexes
from stratabench.cohort.columns.raw import as_names, raw_table
from stratabench.cohort.reading.endpoints import Endpoints
from stratabench.cohort.reading.entry import Entry
from stratabench.cohort.reading.layout import widen, with_metadata_apart
from stratabench.cohort.reading.ledger import Ledger
from stratabench.cohort.reading.outcomes import Outcomes
from stratabench.cohort.reading.parts import Parts, require_measurements
from stratabench.cohort.reading.patients import match_patients, set_controls_aside, take_subjects
from stratabench.cohort.reading.settings import FileSettings, Role, Settings
from stratabench.cohort.views import Views, categorical_columns, require_unique
from stratabench.errors import InputError

_ROLES: dict[str, Role] = {"distance": "distance", "visits": "visits"}
# Nobody would miss the columns of the other roles, such as constants and sums.
_WITHHELD = ("outcome", "known class", "metadata", "identifier", "companion", "control", "date", "free text")


def views_of_frames(frames: Mapping[str, pd.DataFrame], keep: Collection[str]) -> tuple[Views, list[str]]:
    """The views, under the caller's own names, and the columns and rows that were withheld from them."""
    frames = with_id_indexes(frames)
    try:
        views, ledger = _read(frames, keep)
    except Question as question:
        raise InputError(_advised(question, frames, keep)) from None
    withheld = [name for key, names in ledger.groups.items() if key[2] in _WITHHELD for name in names]
    if withheld:
        columns = (name for frame in frames.values() for name in as_names(frame.columns))
        places = {name: at for at, name in enumerate(columns)}
        withheld.sort(key=lambda name: places.get(name, -1))
    return _under_own_names(views, frames), withheld


def _read(frames: Mapping[str, pd.DataFrame], keep: Collection[str]) -> tuple[Views, Ledger]:
    settings, ledger = Settings(), Ledger()
    given = [_entry(name, frame, keep) for name, frame in frames.items()]
    for entry in given:
        if entry.role == "view":
            companions = companion_columns(entry.table, families(entry.table.columns), False, keep)
            entry.table = ledger.without(entry.table, companions)
        else:
            widen(entry, ledger)
    set_controls_aside(given, ledger)
    match_patients(given, False, ledger)
    entries = with_metadata_apart(given, settings, ledger)
    subjects = take_subjects(entries, settings, ledger)
    endpoints = Endpoints(ledger, are_needed=False)  # They only serve to find the columns that copy them.
    for entry in entries[len(given) :]:
        endpoints.take(entry, entry.table)
    parts = Parts(Outcomes(ledger, endpoints, {}))
    read = [parts.add(entry) for entry in given]
    outcomes = [reading.endpoint for reading in endpoints.distinct(None)]
    for entry, frame in zip(given, read, strict=True):
        require_measurements(entry, frame, outcomes)
    if parts.views.visits is not None and parts.views.visits.index.is_unique:
        raise InputError("The visits have no ID with two rows. Make the patient's ID its index.")
    return replace(parts.views, subjects=subjects), ledger


def _entry(name: str, frame: pd.DataFrame, keep: Collection[str]) -> Entry:
    if frame.empty:
        raise InputError(f"{name} has no values.")
    table, role = raw_table(frame, name), _ROLES.get(name, "view")
    if role != "visits":  # A method gives a label to each row.
        require_unique(table.rows[table.rows != ""], f"View {name!r}")
    types = dict.fromkeys(as_names(frame.columns[categorical_columns(frame)]), "categorical")
    settings = FileSettings.model_validate({"role": role, "id": table.corner, "keep": keep, "types": types})
    return Entry(name, role, table, settings)


def _advised(question: Question, frames: Mapping[str, pd.DataFrame], keep: Collection[str]) -> str:
    """The question with each answer that `keep` can give, if the tables are then read past it."""
    advice = []
    for answer in (own for own in question.answers if own.settings.keys() == {"keep"}):
        names = [*keep, *answer.settings["keep"]]
        try:
            _read(frames, names)
        except InputError as error:
            if not isinstance(error, Question) or str(error) == str(question):
                continue
        advice.append(f"If {answer.condition}, pass as_views(data, keep={names}).")
    other = f"{'Otherwise correct' if advice else 'Correct'} the table, or pass it to load_cohort"
    return " ".join([str(question), *advice, f"{other}, which tries further settings on it."])


def _restored(names: pd.Index, originals: Iterable[pd.Index]) -> pd.Index:
    spelled: dict[str, Hashable] = {}
    for axis in originals:
        spelled = dict(zip(as_names(axis), axis.to_flat_index(), strict=True)) | spelled
    return pd.Index([spelled.get(name, name) for name in names], tupleize_cols=False)


def _under_own_names(views: Views, given: Mapping[str, pd.DataFrame]) -> Views:
    """The rules take IDs and the names of columns as text, and the caller's may be numbers."""
    ids, frames = [frame.index.unique() for frame in given.values()], {}
    for name, own in given.items():
        frame = views.frames[name]
        index = _restored(frame.index, ids).rename(own.index.name)
        columns = index.rename(None) if name == "distance" else _restored(frame.columns, [own.columns])
        frames[name] = frame.set_axis(index, copy=False).set_axis(columns, axis=1, copy=False)
    subjects = views.subjects
    if subjects is not None:
        subjects = subjects.set_axis(_restored(subjects.index, ids))
    distance, visits = frames.pop("distance", None), frames.pop("visits", None)
    return Views(frames, distance, visits, scales=views.scales, subjects=subjects)
