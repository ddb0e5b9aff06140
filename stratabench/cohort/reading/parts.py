"""Putting each table to its role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from stratabench.cohort import Endpoint, Views, categorical_columns
from stratabench.cohort.columns.decisions import Question
from stratabench.cohort.columns.endpoints import Reading
from stratabench.cohort.columns.foretelling import first_visits, require_baseline
from stratabench.cohort.columns.names import is_clinical
from stratabench.cohort.columns.plan import as_outcomes, with_role
from stratabench.cohort.columns.raw import RawTable, require_numbers
from stratabench.cohort.columns.visits import Clock
from stratabench.cohort.distances import checked_distances
from stratabench.cohort.reading.columns import require_columns
from stratabench.cohort.reading.endpoints import on_clock_of_visits
from stratabench.cohort.reading.entry import Entry
from stratabench.cohort.reading.ledger import Ledger
from stratabench.cohort.reading.outcomes import Outcomes
from stratabench.cohort.reading.views import hidden_columns, read_view
from stratabench.cohort.reading.visits import joined_visits, read_visits, timed_visits
from stratabench.cohort.views import Scale
from stratabench.errors import some_of

# Survival goes first, so that no other table's columns are taken for it; views last, to know every outcome.
ORDER = ("survival", "labels", "metadata")
_RESERVED = ("distance", "visits", *ORDER)


@dataclass
class Parts:
    outcomes: Outcomes
    views: Views = field(default_factory=Views)
    held_out: Views = field(default_factory=Views)
    clock: tuple[Clock, str] | None = None
    clocks: dict[str, Clock] = field(default_factory=dict)

    def on_one_clock(self, reading: Reading) -> Endpoint:
        if self.clock is None or self.views.visits is None:
            return reading.endpoint
        return on_clock_of_visits(reading, self.views.visits, *self.clock, self.outcomes.ledger)

    def add(self, entry: Entry) -> pd.DataFrame:
        if not all(entry.table.numbers.shape):
            raise Question(f"Nothing is left of {entry.table.source}.", entry.table.source)
        if entry.role != "visits":
            _require_named_columns(entry, entry.table, self.outcomes.ledger)
        adders = {
            "survival": self.outcomes.add_survival,
            "labels": self.outcomes.add_labels,
            "metadata": self.outcomes.add_metadata,
            "distance": self._add_distance,
            "visits": self._add_visits,
            "held_out": self._add_held_out,
            "view": self._add_view,
        }
        return adders[entry.role](entry)

    def _add_distance(self, entry: Entry) -> pd.DataFrame:
        table = entry.table
        if table.codes is not None:
            require_numbers(table)
        frame = checked_distances(table.dense_numbers, table.rows, table.columns, table.source)
        self.views = replace(self.views, distance=frame)
        return frame

    def _add_visits(self, entry: Entry) -> pd.DataFrame:
        settings, ledger = entry.settings, self.outcomes.ledger
        found = timed_visits(entry, ledger)
        self.clocks[entry.table.source] = found.clock
        _require_one_clock(self.clocks)
        self.clock = (found.clock, entry.table.source) if self.outcomes.endpoints.are_needed else None
        _require_named_columns(entry, found.variables, ledger)
        hidden = hidden_columns(entry, found.variables, self.outcomes.labels)
        visits, others = read_visits(
            entry, found._replace(variables=ledger.without(found.variables, hidden)), ledger
        )
        if found.follow_up and found.follow_up.event:
            self.outcomes.endpoints.take_follow_up(entry, found.follow_up)
        else:
            self.outcomes.endpoints.take_from_visits(entry, found.column)
        schedule = tuple(sorted(set(settings.schedule))) if settings.schedule else None
        schedule = schedule or self.views.schedule
        joined = joined_visits(self.views.visits, visits, entry.name)
        self.views = replace(self.views, visits=joined, schedule=schedule)
        if others is not None:
            joined = joined_visits(self.held_out.visits, others, entry.name)
            self.held_out = replace(self.held_out, visits=joined, schedule=schedule)
        return visits

    def _add_held_out(self, entry: Entry) -> pd.DataFrame:
        frame = read_view(entry, entry.table, self.outcomes.ledger)
        self.held_out = _with_table(self.held_out, entry, frame)
        return frame

    def _add_view(self, entry: Entry) -> pd.DataFrame:
        known, ledger = self.outcomes, self.outcomes.ledger
        hidden, before = hidden_columns(entry, entry.table, known.labels), ledger.decided(entry.table.source)
        if outcomes := with_role(hidden, "outcome"):
            hidden = as_outcomes(known.endpoints.take(entry, entry.table, outcomes)) | hidden
        read = [name for name in ledger.decided(entry.table.source) - before if name in hidden]
        frame = read_view(entry, ledger.without(entry.table.without(read), hidden), ledger)
        self.views = _with_table(self.views, entry, frame)
        return frame


def require_measurements(entry: Entry, frame: pd.DataFrame, endpoints: Sequence[Endpoint]) -> None:
    if entry.role == "visits":
        frame = first_visits(frame)
    if entry.role in ("view", "visits"):
        require_baseline(frame, endpoints, entry.table.source, keep=entry.settings.keep)
    if entry.doubt:
        raise entry.doubt


def _require_one_clock(clocks: dict[str, Clock]) -> None:
    """Dates count from a patient's first visit, which each table has on another day."""
    has_dates = any(own.first_dates is not None for own in clocks.values())
    if len(clocks) > 1 and (has_dates or len({own.unit for own in clocks.values()} - {None}) > 1):
        raise Question(
            f"{some_of(clocks)} each hold visits. To join them, give their times as numbers in one unit.",
            list(clocks)[-1],
        )


def _require_named_columns(entry: Entry, table: RawTable, ledger: Ledger) -> None:
    settings = entry.settings
    typed = () if settings.rank else settings.types  # The sums have other names.
    named = {*settings.keep, *typed, *settings.transforms} - {*settings.drop}
    named = (
        {name for name in named if name not in table.rows} - ledger.decided(table.source) if named else named
    )
    if entry.strict and settings.columns is None:
        require_columns(table.columns, sorted(named), table.source)


def _with_table(views: Views, entry: Entry, frame: pd.DataFrame) -> Views:
    name, settings = _view_name(entry), entry.settings
    return replace(
        views,
        tables={**views.tables, name: frame},
        metrics={**views.metrics, name: settings.distance} if settings.distance else views.metrics,
        scales={**views.scales, **_scale(entry, frame)},
    )


def _scale(entry: Entry, frame: pd.DataFrame) -> dict[str, Scale]:
    """What the settings or the table's name say of its values; the preparation settles the rest."""
    settings = entry.settings
    if settings.transform == "counts" and not settings.transforms and not categorical_columns(frame).any():
        return {_view_name(entry): "counts"}
    is_stated = settings.transform or settings.transforms or is_clinical(entry.name)
    return {_view_name(entry): "as_is"} if is_stated else {}


def _view_name(entry: Entry) -> str:
    return f"{entry.name}_table" if entry.name in _RESERVED else entry.name
