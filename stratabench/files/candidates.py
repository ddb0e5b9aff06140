"""Which tables are to be clustered. A project's folder also holds copies, sample sheets and earlier results.

Only tables to which neither a setting nor a format gives a role are in doubt.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stratabench.cohort.columns.clocks import has_timed_rows
from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.design import embedding_names
from stratabench.cohort.columns.names import (
    is_clinical,
    names_a_covariate,
    plain,
    withheld_columns,
)
from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.columns.review import names_a_usual_variable
from stratabench.cohort.columns.types import LISTED_COLUMNS
from stratabench.cohort.reading.ledger import Ledger
from stratabench.cohort.reading.patients import comparable_id
from stratabench.cohort.reading.settings import NO_IDS
from stratabench.errors import some_of
from stratabench.files.formats import cbioportal_meta
from stratabench.files.sources import FileEntry

_FEWEST_ROWS, _SAMPLED = 8, 100
_SAME, _RESCALED = 0.99, 0.9  # Rank correlations. Two assays of the same genes stay well below both.
_MOST_VERSIONS = 8
_FEW_COLUMNS, _FEW_CHOSEN = 5, 20


def without_lists(entries: Sequence[FileEntry], ledger: Ledger) -> list[FileEntry]:
    """Pass over the tables that have names and no values, as lists of genes do."""
    lists = [
        entry
        for entry in entries
        if entry.role == "view" and _is_open(entry) and len(entry.table.columns) < _FEW_COLUMNS
        if entry.table.missing.mean() > 0.99
    ]
    if 0 < len(lists) < len(entries):
        ledger.pass_over([entry.table.source for entry in lists], "as it lists names, and no values")
        return [entry for entry in entries if entry not in lists]
    return list(entries)


def without_copies(entries: Sequence[FileEntry], ledger: Ledger) -> list[FileEntry]:
    """Pass over a view that repeats another. Of several versions of one table, ask which is meant."""
    views = [e for e in entries if e.role == "view" and e.screened]
    copies: list[FileEntry] = []
    for first, second in itertools.combinations(views, 2):
        is_new = first not in copies and second not in copies
        if is_new and _are_equal(first.table, second.table) and _is_open(second):
            ledger.pass_over([second.table.source], f"as it repeats {first.table.source}")
            copies.append(second)
    views = sorted((e for e in views if e not in copies), key=lambda entry: -entry.table.numbers.size)
    views = [entry for entry in views if not has_timed_rows(entry.table)] if views[1:] else []
    for at, first in enumerate(views):
        alike = (entry for entry in views[at + 1 :] if _are_versions(first, entry))
        if versions := [entry for entry in alike if _is_open(entry) or _is_open(first)]:
            raise _which_version([entry.table.source for entry in (first, *versions)])
    return [entry for entry in entries if entry not in copies]


def _is_open(entry: FileEntry) -> bool:
    """Whether the user has said nothing of its values, and no format has said what they are."""
    is_described = entry.format or (entry.path and cbioportal_meta.description(entry.path))
    return not (entry.settings.role or entry.settings.transform or is_described)


def _which_version(sources: list[str]) -> Question:
    answers = [
        Answer.of_files(
            f"{chosen} is the one", {own: {} if own == chosen else {"role": "ignore"} for own in sources}
        )
        for chosen in sources[:_MOST_VERSIONS]
    ]
    together = Answer.of_files("all are to be clustered", {own: {"role": "view"} for own in sources})
    return Question(
        f"{some_of(sources, _MOST_VERSIONS)} hold the same variables, as versions or parts of one table do. "
        "Which is to be clustered? If they are separate studies, put each in a folder of its own.",
        sources[0],
        [*answers, together],
    )


def _are_equal(one: RawTable, other: RawTable) -> bool:
    if not (one.rows.equals(other.rows) and one.columns.equals(other.columns)):
        return False
    first, second = one.stored_numbers, other.stored_numbers
    is_near = first.shape == second.shape and np.allclose(first[:9], second[:9], 1e-6, equal_nan=True)
    return (
        is_near
        and np.allclose(first, second, 1e-6, equal_nan=True)
        and all(
            one.text(at).equals(other.text(at))
            for at in np.flatnonzero(one.text_columns | other.text_columns).tolist()
        )
    )


def _are_versions(*entries: FileEntry) -> bool:
    """Whether their values agree but for a transform or, where no IDs pair off, their columns' names do."""
    one, other = (entry.table for entry in entries)
    if len((columns := _pairs(one.columns, other.columns))[0]) < 3:
        return False
    rows = _pairs(one.rows.map(comparable_id), other.rows.map(comparable_id))
    has_ids = 2 * len(rows[0]) > min(len(one.rows), len(other.rows))
    is_named_alike = len(columns[0]) >= 0.8 * min(len(one.columns), len(other.columns))
    are_apart = (
        not len(rows[0]) or (one.rows.has_duplicates and not has_ids) or entries[0].settings.id == NO_IDS
    )
    if is_named_alike and are_apart and entries[0].settings.header:
        return True
    if not has_ids and len(one.rows) == len(other.rows):
        rows = (np.arange(len(one.rows)),) * 2
    first, second = (
        pd.DataFrame(table.take_columns(_spread(across)).take_rows(_spread(down)).dense_numbers)
        for table, across, down in zip((one, other), columns, rows, strict=True)
    )
    return len(first) >= _FEWEST_ROWS and _agree(first, second)


def _pairs(one: pd.Index, other: pd.Index) -> tuple[np.ndarray, ...]:
    """The positions of the names that both have, each where it first stands."""
    firsts = np.flatnonzero(~one.duplicated()), np.flatnonzero(~other.duplicated())
    found = other[firsts[1]].get_indexer(one[firsts[0]])
    return firsts[0][found >= 0], firsts[1][found[found >= 0]]


def _spread(positions: np.ndarray) -> np.ndarray:
    return positions[:: len(positions) // _SAMPLED + 1]


def _agree(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Rescaling the features keeps the order in each column, and rescaling the samples that in each row."""
    both = first.notna() & second.notna()
    first, second = first.where(both), second.where(both)
    by_column = _correlations(first, second)
    by_column = by_column[(first.nunique() > 2) | (first.shape[1] > LISTED_COLUMNS)].dropna()
    if len(by_column) >= 3 and (by_column.median() > _RESCALED or (by_column > _SAME).sum() >= 3):
        return True
    own, shifted = (1 - _correlations(first.T, rows.T).mean() for rows in (second, second.shift()))
    return bool(first.shape[1] >= 10 and own < 1 - _SAME and own < shifted / 20)


def _correlations(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    one, other = (ranks - ranks.mean() for ranks in (first.rank(), second.rank()))
    return (one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum())


def require_roles_of_sheets(entries: Sequence[FileEntry], are_chosen: bool) -> None:
    """Ask about the tables that more likely describe another's patients than measure them.

    Of those that `are_chosen` one by one, outside a folder, only small tables with text are in doubt.
    """
    views = [entry for entry in entries if entry.role == "view" and entry.screened]
    if not views:
        return
    main = max(views, key=lambda entry: (_is_assay(entry), len(entry.table.columns)))
    open_ = [entry for entry in views if _is_open(entry) and entry is not main]
    open_ = [entry for entry in open_ if not are_chosen or _is_small_and_mixed(entry)]
    if sheets := [entry.table for entry in open_ if _describes_patients(entry, main)]:
        listed = " ".join(f"{table.source} has {some_of(table.columns, 6)}." for table in sheets)
        they = f"{some_of([table.source for table in sheets], 3)} {'are' if sheets[1:] else 'is'}"
        raise Question(
            f"Is more than {main.table.source} to be clustered? {listed}",
            sheets[0].source,
            [
                Answer.of_files(f"{they} {use}", {table.source: {"role": role} for table in sheets})
                for role, use in (
                    ("metadata", "to be tested against the clusters"),
                    ("view", "clustered too"),
                )
            ],
        )


def _is_assay(entry: FileEntry) -> bool:
    table = entry.table
    return len(table.columns) >= _FEW_CHOSEN and table.is_mostly_numbers and not is_clinical(entry.name)


def _is_small_and_mixed(entry: FileEntry) -> bool:
    is_small = len(entry.table.columns) < _FEW_CHOSEN
    return is_small and not (entry.table.is_mostly_numbers or is_clinical(entry.name))


def _describes_patients(entry: FileEntry, main: FileEntry) -> bool:
    """An earlier analysis's results; or, beside a matrix, a few columns or those of a sample sheet."""
    table, names = entry.table, entry.table.searched.columns
    withheld = withheld_columns(names)
    is_plain = plain(entry.name).endswith("clinical") and all(
        n in withheld or names_a_usual_variable(n) for n in names
    )
    if is_plain or len(names) in (1, len(withheld)) or table.rows.duplicated().mean() > 0.1:
        return False
    is_narrow = len(table.columns) < LISTED_COLUMNS
    is_embedding = 2 * len(embedding_names(names)) >= len(names) and not embedding_names(
        main.table.columns[:9]
    )
    if is_embedding or (is_narrow and "known class" in withheld.values() and not is_clinical(entry.name)):
        return True
    if not _is_assay(main):
        return False
    is_mixed = is_clinical(entry.name) or not (
        table.is_mostly_numbers or (table.text_columns.all() and not is_narrow)
    )
    if not is_narrow or len(main.table.columns) < max(LISTED_COLUMNS, 2 * len(names)):
        return is_mixed
    is_mixed |= bool(withheld) or any(map(names_a_covariate, names))
    return is_mixed or (len(names) <= _FEW_COLUMNS and not np.isin(table.numbers, (0, 1)).all())
