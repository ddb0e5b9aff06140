"""Columns that tell an outcome better than a baseline variable plausibly could.

No list of names is complete. The best baseline markers, such as bilirubin in biliary cirrhosis, reach a
concordance of about 0.8 and a hazard ratio under 10. A column well beyond that was likely recorded later.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, ndtr

from stratabench.cohort.columns.dates import unit_of
from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import plain
from stratabench.cohort.columns.searching import coded_values, searched_frame
from stratabench.cohort.endpoint import Endpoint
from stratabench.cohort.views import categorical_columns
from stratabench.errors import some_of

_CHANCE = 1e-4  # Of asking about a table of noise.
_NARROW = 50
_MOST_LEVELS = 20
_MOST_CODES = 6
_MOST_PAIRED = 1500
_FLAG_ORDER = 0.95  # A hazard ratio of 19.
_FATAL_FLAG_ORDER = 0.85  # Where every flagged patient has the event.
_FLAG_ACCURACY = 0.75  # The mean of sensitivity and specificity.
_COPY_ACCURACY = 0.9  # For further binary outcomes, of which an export has many, known for few patients.
_CONCORDANCE = 0.87
_AREA = 0.92
_CORRELATION = 0.9


class _Outcome(NamedTuple):
    """Patients in order of falling risk: early events first, and long event-free follow-up last."""

    event: np.ndarray
    time: np.ndarray | None


def require_baseline(
    table: pd.DataFrame,
    endpoints: Iterable[Endpoint],
    source: str,
    remedy: str = "",
    keep: Collection[str] = (),
) -> None:
    """Stop at such a column, since neither using it nor dropping it unasked would be safe."""
    endpoints = list(endpoints)
    if found := {
        name: why for name, why in foretelling_columns(table, endpoints).items() if name not in keep
    }:
        for word in {plain(str(name)).partition(" ")[0] for name in found} if table.shape[1] < 2000 else ():
            kin = [name for name in table if plain(str(name)).startswith(f"{word} ") and name not in keep]
            if len(word) > 2 and len(kin) < min(10, table.shape[1] / 4):
                found |= {name: "it is named like one of these" for name in kin if name not in found}
        evidence = "; ".join(f"{name!r}: {why}" for name, why in list(found.items())[:20])
        raise Question(
            f"{source} has columns that tell the outcome better than a baseline variable plausibly could. "
            f"{evidence}. Were they known at the start? Clusters that drew on an outcome would differ in it "
            f"by construction. {remedy}".strip(),
            source,
            [
                *_as_times(table[list(found)], endpoints),
                Answer(f"{some_of(found, 3)} came after the start", {"drop": list(found)}),
                Answer(f"{some_of(found, 3)} could be known at the start", {"keep": list(found)}),
            ],
        )


def _as_times(table: pd.DataFrame, endpoints: list[Endpoint]) -> Iterator[Answer]:
    """Where no endpoint has a time, a column that is short for those with the event may be that time."""
    if any(own.kind != "binary" for own in endpoints):
        return
    event, numbers = endpoints[0].table["event"], table.loc[:, ~categorical_columns(table)]
    for name, values in numbers.reindex(event.index).items():
        is_timed = unit_of(str(name)) or "time" in plain(str(name))
        is_shorter = values[event].median() < values[~event].median()
        if is_timed and is_shorter and (values > 0).mean() > 0.9:
            condition = f"{name!r} is the time to {endpoints[0].name!r} or to the end of follow-up"
            yield Answer(condition, {"time": name, "event": endpoints[0].name})


def first_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """The part of the visits that is compared. Later values may foretell; the landmark allows for that."""
    return visits[~visits.index.duplicated()].drop(columns="time")


def foretelling_columns(table: pd.DataFrame, endpoints: Iterable[Endpoint]) -> dict[str, str]:
    """For each such column of a typed table, a phrase that gives the evidence."""
    found: dict[str, str] = {}
    if not (endpoints := list(endpoints)):
        return found
    table = searched_frame(table)
    values, is_category = coded_values(table), categorical_columns(table)
    for place, endpoint in enumerate(endpoints):
        known = _by_risk(endpoint.table[endpoint.table.index.isin(table.index)])
        if len(known) >= 10 and known["event"].any():
            time = known["time"].to_numpy() if "time" in known else None
            outcome = _Outcome(known["event"].to_numpy(bool), time)
            rows, is_minor = table.index.get_indexer(known.index), place > 0 and endpoint.kind == "binary"
            suspects = is_category | _suspects(own := values[rows], outcome)
            told = _foretelling(own, is_category, suspects, outcome, is_minor)
            found = {table.columns[at]: f"{why} ({endpoint.name})" for at, why in told.items()} | found
    return found


def _by_risk(table: pd.DataFrame) -> pd.DataFrame:
    event = table["event"].to_numpy(bool)
    return table.iloc[np.lexsort((np.where(event, 1, -1) * np.asarray(table.get("time", 0)), ~event))]


def _suspects(values: np.ndarray, outcome: _Outcome) -> np.ndarray:
    """Mark the columns that go with the outcome at all. Every test below asks for much more."""
    gaps, n = np.isnan(values), len(values)
    sample = np.sort(np.nan_to_num(values[:: n // 100 + 1]), axis=0)
    low, middle, high = sample[[len(sample) // 5, len(sample) // 2, -1 - len(sample) // 5]]
    bounded = np.where(gaps, 0, values - middle) / np.where(high > low, high - low, 1e-9)
    np.clip(bounded, -1, 1, out=bounded)  # Nearly as robust as ranks, at a tenth of their cost.
    times = [] if outcome.time is None else [_ranks(outcome.time)]
    told, found = np.array([outcome.event, np.log1p(np.arange(n)), *times]), np.zeros(values.shape[1], bool)
    told -= told.mean(axis=1, keepdims=True)
    for trait in (bounded, abs(bounded), *[gaps] * bool(gaps.any())):
        found |= (abs(told @ trait) > 3.5 * np.sqrt(n) * np.outer(told.std(axis=1), trait.std(axis=0))).any(
            axis=0
        )
    if outcome.time is not None:
        found |= ~(values > outcome.time[:, None]).any(axis=0) & (values > outcome.time.min()).any(axis=0)
    # A middle code, or a tie at one end, need not show in any correlation.
    ends = [values == end.reduce(values) for end in (np.fmin, np.fmax)]
    is_tied = np.count_nonzero(np.diff(sample, axis=0), axis=0) <= _MOST_CODES
    is_tied |= np.maximum(*((end | gaps)[outcome.event].mean(axis=0) for end in ends)) >= 0.95
    return found | (gaps.mean(axis=0) > 0.2) | (is_tied & ~(ends[0] | ends[1] | gaps).all(axis=0))


def _foretelling(
    table: np.ndarray, categories: np.ndarray, suspects: np.ndarray, outcome: _Outcome, is_minor: bool
) -> dict[int, str]:
    """The evidence against each such column, by its position."""
    of_time = None if outcome.time is None else _ranks(outcome.time)
    level, copies, markers = _CHANCE / table.shape[1], {}, {}
    for at in np.flatnonzero(suspects).tolist():
        values, is_category = table[:, at], categories[at]
        filled = ~np.isnan(values)
        distinct = np.unique(values[filled])
        flags = _flags(values, distinct, is_category)
        if evidence := next(
            filter(None, (_as_flag(flag, _part(outcome, rows), level, is_minor) for flag, rows in flags)),
            None,
        ):
            copies[at] = evidence
        elif not is_category and len(distinct) > 2 and filled.sum() >= 10:
            ranks, own = _ranks(values[filled]), _part(outcome, filled)
            floor = _as_floor(values[filled], distinct, own, level)
            times = of_time if own.time is None or filled.all() else _ranks(own.time)
            if evidence := floor or _as_time(ranks, times, level) or _as_interim(values[filled], own, level):
                copies[at] = evidence
            elif evidence := _as_risk(ranks, own, level):
                markers[at] = evidence
    # Many such measurements are the markers of groups that differ greatly in outcome.
    most = max(3, table.shape[1] / (2 if table.shape[1] <= _NARROW else 10))
    return (copies if len(copies) <= most or table.shape[1] <= _NARROW else {}) | (
        markers if len(markers) <= most else {}
    )


def _part(outcome: _Outcome, rows: np.ndarray) -> _Outcome:
    return _Outcome(outcome.event[rows], None if outcome.time is None else outcome.time[rows])


def _ranks(values: np.ndarray) -> np.ndarray:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[positions])


def _flags(
    values: np.ndarray, distinct: np.ndarray, is_category: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each way to split a column in two, with the patients whom it covers. Having a value at all is one."""
    filled = ~np.isnan(values)
    splits = [] if filled.all() else [(filled, np.ones_like(filled))]
    if 1 < len(distinct) <= (_MOST_LEVELS if is_category else _MOST_CODES):
        splits += [(values[filled] == value, filled) for value in distinct[len(distinct) == 2 :]]
    for flag, rows in splits:
        yield flag, rows
        yield ~flag, rows


def _as_flag(flag: np.ndarray, outcome: _Outcome, level: float, is_minor: bool) -> str | None:
    event, time = outcome
    flagged, events, both = int(flag.sum()), int(event.sum()), int((flag & event).sum())
    if both < 3 or flagged == len(flag) or both / flagged <= events / len(flag) < 1:
        return None
    if events < len(flag):
        accuracy = (both / events + 1 - (flagged - both) / (len(flag) - events)) / 2
        is_part = both >= 0.98 * flagged and 2 * events < len(flag)
        is_telling = accuracy >= _COPY_ACCURACY if is_minor else accuracy >= _FLAG_ACCURACY or is_part
        if is_telling and _overlap_p(flag, events) < level:
            return f"one of its values marks {flagged:,} patients, who have {both:,} of the {events:,} events"
    if time is None or both < 0.8 * flagged:
        return None
    first, second = (
        len(later) * len(early) - np.searchsorted(np.sort(later), early, side="right").sum()
        for early, later in ((time[flag & event], time[~flag]), (time[~flag & event], time[flag]))
    )
    if (
        first >= (_FLAG_ORDER if both < flagged else _FATAL_FLAG_ORDER) * (first + second) > 0
        and min(_overlap_p(flag, top * flagged) for top in (1, 2, 4)) < level
    ):
        return f"one of its values marks {flagged:,} patients whose events come before nearly all others"
    return None


def _as_floor(values: np.ndarray, distinct: np.ndarray, outcome: _Outcome, level: float) -> str | None:
    """A score such as ventilator-free days gives all who died its worst value, by definition."""
    events = int(outcome.event.sum())
    may_tie = events >= 5 and _MOST_CODES < len(distinct) <= len(values) - 0.9 * events + 1
    for end in distinct[[0, -1]] if may_tie else ():
        flag = values == end
        if flag[outcome.event].mean() >= 0.95 and _overlap_p(flag, events) < 10 * level:
            return (
                f"it is {end:g} for {flag[outcome.event].sum():,} of the {events:,} patients with the event"
            )
    return None


def _overlap_p(flag: np.ndarray, top: int) -> float:
    """The hypergeometric chance that so many of the `top` patients of highest risk are flagged."""
    n, flagged, top = len(flag), int(flag.sum()), min(top, len(flag))
    counts = np.arange(flag[:top].sum(), min(top, flagged) + 1)

    def ways(of: int, chosen: np.ndarray | int) -> np.ndarray:
        return np.asarray(gammaln(of + 1) - gammaln(chosen + 1) - gammaln(of - chosen + 1))

    return float(np.exp(logsumexp(ways(top, counts) + ways(n - top, flagged - counts)) - ways(n, flagged)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return abs(float(first @ second)) / max(float(np.sqrt((first @ first) * (second @ second))), 1e-300)


def _is_beyond_chance(correlation: float, n: int, level: float) -> bool:
    return bool(2 * ndtr(-np.arctanh(min(correlation, 1 - 1e-9)) * np.sqrt((n - 3) / 1.06)) < level)


def _as_time(ranks: np.ndarray, of_time: np.ndarray | None, level: float) -> str | None:
    if of_time is None:
        return None
    correlation = _correlation(ranks, of_time)
    is_copy = correlation >= _CORRELATION and _is_beyond_chance(correlation, len(ranks), level)
    return f"its rank correlation with the time is {correlation:.2f}" if is_copy else None


def _as_interim(values: np.ndarray, outcome: _Outcome, level: float) -> str | None:
    """The time to a transplant or a relapse cannot exceed the follow-up, where another number would."""
    if outcome.time is None or (values > outcome.time).any():
        return None
    expected = np.searchsorted(np.sort(outcome.time), values).sum() / len(values)
    return "it never exceeds the time, as that of an earlier event" if expected > -np.log(level) else None


def _as_risk(ranks: np.ndarray, outcome: _Outcome, level: float) -> str | None:
    (event, time), n = outcome, len(ranks)
    events = int(event.sum())
    if 0 < events < n:
        area = 0.5 + abs((ranks[event].mean() - (events + 1) / 2) / (n - events) - 0.5)
        if area >= _AREA and 2 * ndtr(-_correlation(ranks, event.astype(float)) * np.sqrt(n - 1)) < level:
            return f"it tells who has the event, with an area under the ROC curve of {area:.2f}"
    if time is None or events < 10:
        return None
    early = np.flatnonzero(event)[:: events // _MOST_PAIRED + 1]
    later = np.arange(n)[:: n // _MOST_PAIRED + 1]
    # A few of the events settle most columns cheaply.
    for sample in (early[:: len(early) // 30 + 1], early):
        usable = time[later] > time[sample, None]
        signs = (np.sign(ranks[later] - ranks[sample, None]) * usable).sum(axis=1)
        concordance = 0.5 + abs(signs.sum()) / max(usable.sum(), 1) / 2
        if concordance < _CONCORDANCE - 0.1:
            return None
    z = abs(signs.sum()) / np.sqrt((usable.sum(axis=1) * (usable.sum(axis=1) + 2.0)).sum() / 3)
    if concordance >= _CONCORDANCE and 2 * ndtr(-z) < level:
        return f"it orders the events with a concordance of {concordance:.2f}"
    return None
