"""Which column is the time of a visit, and which others only time the visits or end the follow-up."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort.columns.dates import holds_dates, unit_of
from stratabench.cohort.columns.decisions import Answer, Decision, Decisions, Question
from stratabench.cohort.columns.names import withheld_columns, words_of
from stratabench.cohort.columns.raw import RawTable

_UNIT = "days?|weeks?|months?|years?|hours?|minutes?"
_COUNTER = r"a?visit( ?(number|num|no|name|n|id))?|occasion|wave|session|viscode"
_TIME_NAMES = (
    "time",
    rf"(visit |study |obs ?|follow ?up |fu )?(time ?point|time|t|{_UNIT})( (in )?({_UNIT}|[dhmwy]))?"
    rf"|({_UNIT}|time) (since|from|after|post|on) .*|(lb|vs|visit|a)dy",
    r"(.* )?date( of .*)?|chart ?time",
    r"(redcap )?event name",
    _COUNTER,
    r"age( at visit)?( (in )?years)?",
)
_ELAPSED = re.compile(r"\b(age|time|elapsed|delay|since|offset|lag|cycle|instance)\b")
_EVENT = re.compile(r"(.* )?(event|status|endpt|endpoint|fail(ed|ure)?|delta|d|cens\w*)")
_FEWEST_STEPS = 20
_SAMPLED_PATIENTS = 500
_MOST_COLUMNS = 60
_MOST_CODES = 6


class _Course(NamedTuple):
    """The numbers of some patients' rows, by patient and time. `follows` marks all but a patient's first."""

    values: pd.DataFrame
    follows: np.ndarray

    def steps(self, name: str) -> np.ndarray:
        steps = np.diff(self.values[name].to_numpy(), prepend=np.nan)[self.follows]
        return steps[np.isfinite(steps)]


def _sample(table: RawTable) -> RawTable:
    """The rows of a few hundred patients, who are chosen by ID so that the order of rows does not matter."""
    patients, ids = pd.factorize(table.rows, sort=True)
    return table.take_rows(patients % (len(ids) // _SAMPLED_PATIENTS + 1) == 0).searched


def _course(table: RawTable, times: np.ndarray) -> _Course:
    patients = pd.factorize(table.rows)[0]
    order = np.lexsort((times, patients))
    values = pd.DataFrame(table.dense_numbers[order], patients[order], table.columns)
    values = values.loc[:, ~table.text_columns & ~table.columns.duplicated()]
    return _Course(values, np.diff(patients[order], prepend=-1) == 0)


def time_columns(columns: pd.Index) -> list[str]:
    """The columns that are named like the time of a visit, the likeliest first."""
    words = [(name, words_of(name)) for name in columns]
    return [name for pattern in _TIME_NAMES for name, word in words if re.fullmatch(pattern, word)]


def time_column(table: RawTable) -> str | None:
    """The start of start-stop rows, or else the likeliest name that most visits have and that changes."""
    named = time_columns(table.columns)
    if table.rows.is_unique:
        return next(iter(named), None)
    sample, patients = _sample(table), pd.factorize(table.rows)[0]
    if pair := start_and_stop(sample):
        return pair[0]
    for name in named:
        codes = table.coded(table.columns.tolist().index(name))[0]
        if 2 * np.count_nonzero(codes >= 0) > len(codes) and changes(codes, patients):
            return _elapsed(sample, name) or name
    return named[0] if named and words_of(named[0]) == "time" else None


def has_timed_rows(table: RawTable) -> bool:
    """Whether a column that is named like a time tells each patient's rows apart."""
    names = [name for name in time_columns(table.searched.columns) if "age" not in words_of(name).split()]
    keys = (
        pd.MultiIndex.from_arrays([table.rows, table.coded(table.columns.tolist().index(n))[0]])
        for n in names
    )
    return table.rows.has_duplicates and any(
        key.is_unique and 2 * len(key.levels[1]) < len(key) for key in keys
    )


def changes(codes: np.ndarray, patients: np.ndarray) -> bool:
    """Whether any patient has two different values."""
    codes, patients = codes[codes >= 0], patients[codes >= 0]
    one = np.zeros(patients.max(initial=0) + 1, codes.dtype)
    one[patients] = codes
    return bool((one[patients] != codes).any())


def possible_times(table: RawTable) -> list[Answer]:
    """An answer for each column of dates, or of numbers that rise along nearly every patient's rows."""
    sample = _sample(table)
    course = _course(sample, np.arange(len(sample.rows)))
    rising = [
        name
        for name in course.values
        if len(steps := course.steps(name)) and steps.any() and (steps >= 0).mean() > 0.95
        if not _EVENT.fullmatch(words_of(name))
    ]
    dated = [name for name in sample.columns[sample.text_columns] if holds_dates(sample, name)]
    return [
        Answer(f"{name!r} is the time of a visit", {"time": name})
        for name in dict.fromkeys([*time_columns(sample.columns), *dated, *rising])
        if sample.rows.is_unique or changes(sample.coded(name)[0], pd.factorize(sample.rows)[0])
    ][:4]


def start_and_stop(table: RawTable) -> tuple[str, str] | None:
    """Two columns such that each row of a patient starts where the one before it stopped."""
    table = _sample(table)
    values, patients = table.dense_numbers[:, :_MOST_COLUMNS], pd.factorize(table.rows)[0]
    follows = np.diff(np.sort(patients)) == 0
    for start in range(values.shape[1]):
        if not len(stops := np.flatnonzero((values > values[:, [start]]).mean(axis=0) > 0.95)):
            continue
        ordered = values[np.lexsort((values[:, start], patients))]
        meets = (ordered[:-1, stops] == ordered[1:, [start]])[follows]
        if len(meets) >= 5 and meets.mean(axis=0).max() > 0.8:
            return table.columns[start], table.columns[stops[meets.mean(axis=0).argmax()]]
    return None


def _elapsed(table: RawTable, counter: str) -> str | None:
    """Beside a visit's number, the column that starts at 0 and always rises is the better time."""
    if not re.fullmatch(_COUNTER, words_of(counter)) or counter not in table.columns:
        return None
    course = _course(table, table.values(counter))
    for name in course.values.columns.drop(counter, errors="ignore"):
        steps, first = course.steps(name), course.values[name][~course.follows]
        if len(steps) < _FEWEST_STEPS or (steps > 0).mean() < 0.98 or (first == 0).mean() < 0.9:
            continue
        ages = [other for other in course.values if other != name and "age" in words_of(other).split()]
        if _is_named_like_time(name) or any(_keeps_step(course, age, name) for age in ages):
            return str(name)
        if len(np.unique(steps)) > 1:
            raise Question(
                f"{table.source}: {name!r} starts at 0 and rises at every visit. Is it the time?",
                table.source,
                [
                    Answer(f"{name!r} is the time", {"time": name}),
                    Answer(f"{name!r} is a marker", {"time": counter, "keep": [name]}),
                ],
            )
    return None


def _is_named_like_time(name: str) -> bool:
    return bool(unit_of(name) or _ELAPSED.search(words_of(name)))


def _keeps_step(course: _Course, name: str, clock: str) -> bool:
    """Whether the column follows the clock at one rate in all patients, as closely as rounding allows."""
    both = course.values[[name, clock]].dropna()
    within = both - both.groupby(level=0).transform("mean")
    if not (within.abs() > 1e-9).any().all():
        return False
    correlation = abs(within[name].corr(within[clock]))
    if correlation < 0.8 or _is_named_like_time(name):
        return bool(correlation > 0.95 or (correlation >= 0.8 and (course.steps(name) >= 0).all()))
    rate = within[name] @ within[clock] / (within[clock] @ within[clock])
    rest = (both[name] - rate * both[clock]).groupby(level=0)
    slack = 1.1 * _last_digit(both[name]) + abs(rate) * (_last_digit(both[clock]) % 1)
    is_evident = len(course.steps(name)) >= _FEWEST_STEPS and both[name].nunique() > _MOST_CODES
    return bool(is_evident and (rest.max() - rest.min() <= slack).mean() >= 0.98)


def _last_digit(values: pd.Series) -> float:
    return next((10.0**-at for at in range(4) if np.allclose(values, values.round(at), 0, 1e-9)), 1e-4)


def further_clocks(table: RawTable, times: np.ndarray) -> Decisions:
    """The variables that only time or count the visits."""
    sample = _sample(table.with_values({"time": times}))
    course = _course(sample, sample.values("time"))
    gaps = np.diff(course.values["time"], prepend=np.nan)[course.follows]
    found = [
        name
        for name in time_columns(table.columns)
        if "age" not in words_of(name).split() or changes(table.coded(name)[0], pd.factorize(table.rows)[0])
    ]
    for name in course.values.columns.drop("time"):
        steps = course.steps(name)
        counts = len(steps) >= _FEWEST_STEPS and (steps == 1).mean() > 0.95
        is_gap = len(gaps) >= _FEWEST_STEPS and np.allclose(course.values[name][course.follows], gaps)
        is_steady = len(steps) and max((steps >= 0).mean(), (steps <= 0).mean()) > 0.95
        if (
            counts
            or is_gap
            or ((is_steady or _is_named_like_time(name)) and _keeps_step(course, name, "time"))
        ):
            found.append(name)
    return dict.fromkeys(found, Decision("clock", "it times or counts the visits"))


class FollowUp(NamedTuple):
    """What start-stop rows say of each patient: a `table` of the first start, the last stop and the `event`.

    `decisions` give the roles of the columns that hold or repeat these.
    """

    table: RawTable
    start: str
    stop: str
    event: str | None
    decisions: Decisions


def follow_up(table: RawTable, time: str, event: str | None = None) -> FollowUp | None:
    """None unless the rows are start-stop rows, which are timed by either. The user may state the `event`."""
    if table.rows.is_unique or time not in (pair := start_and_stop(table) or ("", "")):
        return None
    start, stop = pair
    table = table.take_rows(np.lexsort((table.values(start), pd.factorize(table.rows)[0])))
    is_last, is_first = ~table.rows.duplicated("last"), ~table.rows.duplicated()
    codes = {name: table.coded(name)[0] for name in table.searched.columns.drop([start, stop])}
    named = [name for name in codes if _EVENT.fullmatch(words_of(name)) or withheld_columns([name])]
    ends = [  # An event ends the follow-up, so that only a patient's last row can have it.
        name
        for name, own in codes.items()
        if own.max() < _MOST_CODES and len(set(own[~is_last])) == 1
        if np.count_nonzero(own[is_last] != own[~is_last][0]) >= (1 if name in named else 10)
    ]
    if event not in codes:
        event = next((name for name in (*named, *ends) if name in ends), None)
    last = table.take_rows(is_last)
    copies = [
        name
        for name, own in codes.items()
        if np.allclose(last.values(name), last.values(stop))
        or (
            event
            and own.max()
            == codes[event].max()
            == len({*zip(own[is_last], codes[event][is_last], strict=True)}) - 1
        )
    ]
    ending = Decision("outcome", "kept from methods, as the end of the follow-up")
    decisions = dict.fromkeys([*pair, *named, *ends, *copies, *filter(None, [event])], ending)
    decisions.pop(time)
    patients = last.only([stop, event]).with_values({start: table.values(start)[is_first]})
    return FollowUp(patients, start, stop, event, decisions)
