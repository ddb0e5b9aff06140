"""Which rows are patients, and which IDs of several tables name the same one."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort.columns.decisions import Question
from stratabench.cohort.columns.names import names_patients, plain
from stratabench.cohort.columns.raw import RawTable
from stratabench.errors import InputError, some_of

_CODE = re.compile(r".*id|(.* )?(no|nr|number|code)|seqn")
_MOMENT = re.compile(r".*(date|time).*")
_NOT_IN_R = re.compile(r"[^\w.]")
_R_PREFIX = re.compile(r"X[\d._]")
_BEFORE_NUMBER = re.compile(r"(?<=[a-z])\.(?=\d)")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
_FURTHER_SUMMARIES = ("median", "sd", "stdev", "std", "sem", "min", "max", "minimum", "maximum", "n", "count")


def only_numbers_rows(frame: pd.DataFrame) -> bool:
    return not any(frame.index.names) and pd.api.types.is_integer_dtype(frame.index)


def with_id_indexes(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Frames join by a column of IDs where they have one, and not by the order of their rows."""
    indexed = {name: _with_id_index(frame) for name, frame in frames.items()}
    numbered = {name: frame for name, frame in indexed.items() if only_numbers_rows(frame)}
    for name, frame in frames.items():
        # Beside a table of the same rows and no IDs, a column that repeats names the samples' subjects.
        if indexed[name].index.has_duplicates and any(
            own.index.equals(frame.index) for own in numbered.values()
        ):
            indexed[name] = frame
    if len(numbered) > 1:
        keys = {name: _possible_keys(frame) for name, frame in numbered.items()}
        for key in next(iter(keys.values())):
            if all(key in own for own in keys.values()) and _list_the_same(
                [own[key] for own in keys.values()]
            ):
                return indexed | {name: frame.set_index(key) for name, frame in numbered.items()}
    from_columns = {name: frame.index for name, frame in indexed.items() if frame is not frames[name]}
    for name, frame in numbered.items():
        for other, ids in from_columns.items():
            # Patients numbered from 1 would each get the next one's row.
            if frame.index.equals(pd.RangeIndex(len(frame))) and not ids.isin(frame.index).all():
                raise InputError(
                    f"{other} has its IDs in the column {ids.name!r}, and {name} only numbers its rows. "
                    f"Make the IDs the index of {name}."
                )
    return indexed


def _possible_keys(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """The outer columns that hold text, or whole numbers under a name such as `eid`."""
    keys = {}
    for name, column in (*frame.iloc[:, :50].items(), *frame.iloc[:, -1:].items()):
        if not isinstance(name, str) or not frame.columns.is_unique or _MOMENT.fullmatch(plain(name)):
            continue
        is_code = column.dtype.kind in "iuf" and _CODE.fullmatch(plain(name)) and not (column % 1 > 0).any()
        if is_code or column.dtype.kind == "O":
            keys[name] = column.dropna()
    return keys


def _list_the_same(columns: list[pd.Series]) -> bool:
    """Whether they share most of their items, and one of them lists each once."""
    first, *others = map(set, columns)
    are_shared = all(2 * len(first & other) > min(len(first), len(other)) > 5 for other in others)
    return are_shared and any(own.is_unique for own in columns)


def _with_id_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Where the index only numbers the rows, a column of IDs takes its place, so that views join by ID."""
    if not only_numbers_rows(frame):
        return frame
    named = [name for name in frame.columns[:50] if names_patients(str(name))]
    if "Unnamed: 0" in frame:  # What `read_csv` makes of a saved index, which may only number the rows.
        named.append("Unnamed: 0")
    # The gene IDS is no ID, and neither is a column `case` that holds 0 and 1.
    measured = [name for name, column in frame[named].select_dtypes(float).items() if (column % 1 > 0).any()]
    ids = [
        name
        for name in named
        if name not in measured
        and (2 * len(frame[[name]].drop_duplicates()) > len(frame) or "id" in name.lower())
    ]
    return frame.set_index(ids[0]).drop(columns="Unnamed: 0", errors="ignore") if ids else frame


def patient_rows(table: RawTable) -> np.ndarray:
    """Mark the rows that are a patient's, and no blank or total. Values without an ID are refused."""
    unnamed = table.rows == ""
    if unnamed.any() and not (empty := table.take_rows(unnamed).missing.all(axis=1)).all():
        position = np.flatnonzero(unnamed)[~empty][0]
        after = f"after {table.rows[position - 1]!r}" if position else "at the start"
        remedy = "remove them" if position else "remove the row if it is a second header, such as of units"
        text = f"{table.source} has values without an ID, {after}. Give the ID, or {remedy}."
        raise Question(text, table.source)
    words = pd.Index([name.lower().rstrip(":") for name in table.rows.tolist()], dtype=object)
    summary = words.isin(_SUMMARY_ROWS)
    if summary.any():  # Alone, Max or SD may be somebody.
        summary |= words.isin(_FURTHER_SUMMARIES)
    return np.asarray(~unnamed & ~summary)


def fill_merged_ids(table: RawTable) -> RawTable:
    """Repeat an ID that stands once above its patient's further rows, as merged cells are saved."""
    named = table.rows[table.rows != ""]
    if len(named) == len(table.rows) or not table.rows[0] or named.has_duplicates:
        return table
    ids = pd.Series(table.rows).replace("", None).ffill().mask(table.missing.all(axis=1), "")
    return replace(table, rows=pd.Index(ids, dtype=object))


def _as_r_writes(name: str) -> str:
    """What R's `make.names` leaves of an ID, without the X that it puts before a digit."""
    dotted = name if name.isalnum() else _NOT_IN_R.sub(".", name)
    return dotted[1:] if _R_PREFIX.match(dotted) else dotted


def loose_spelling(name: str) -> str:
    """An ID without what people and spreadsheets change: case, separators, leading zeros, a final .0."""
    whole = name.removesuffix(".0")
    dotted = _as_r_writes(whole if whole.isdigit() else name).casefold().replace("_", ".").lstrip("0")
    return _BEFORE_NUMBER.sub("", dotted) if "." in dotted else dotted


def match_spellings(files: Mapping[str, pd.Index], first_decides: bool = False) -> dict[str, str]:
    """Map each ID that is another file's ID in a changed spelling to the spelling that is kept.

    Case and leading zeros are ignored only if no file tells two of its own IDs apart by them.
    """
    spelled = {source: set(ids) for source, ids in files.items()}
    everyone = set().union(*spelled.values())
    if len(files) < 2 or any(len(ids) == len(everyone) for ids in spelled.values()):
        return {}
    loose = {name: loose_spelling(name) for name in everyone}
    harmless = all(len({loose[name] for name in ids}) == len(ids) for ids in spelled.values())
    key: Callable[[str], str] = loose.__getitem__ if harmless else _as_r_writes
    groups = defaultdict(list)
    for name in sorted(everyone):
        groups[key(name)].append(name)
    decided = next(iter(spelled.values())) if first_decides else set()
    kept: dict[str, str] = {}
    for group in (group for group in groups.values() if len(group) > 1):
        holders = {source: [name for name in group if name in ids] for source, ids in spelled.items()}
        fullest = max(holders, key=lambda source: len(holders[source]))
        if len(holders[fullest]) == 1:
            best = min(group, key=lambda name: (name not in decided, *_signs_of_change(name)))
            kept |= {name: best for name in group if name != best}
        elif strays := [name for name in group if name not in holders[fullest]]:
            source = next(source for source, held in holders.items() if strays[0] in held)
            raise InputError(
                f"The ID {strays[0]!r} in {source} could be any of {some_of(holders[fullest])} in {fullest}. "
                "Spell the IDs alike in both files."
            )
    return kept


def _signs_of_change(name: str) -> tuple[bool, int, int]:
    return bool(_R_PREFIX.match(name)), name.count("."), -len(name)


def respelled(ids: pd.Index, kept: Mapping[str, str]) -> pd.Index:
    """The IDs in the spellings that `match_spellings` kept."""
    return pd.Index([kept.get(name, name) for name in ids], dtype=object) if kept else ids


def require_overlap(source: str, ids: pd.Index, others: Mapping[str, pd.Index], remedy: str) -> None:
    if others and not any(ids.isin(theirs).any() for theirs in others.values()):
        other = next(iter(others))
        raise InputError(
            f"{source} shares no patient with {', '.join(others)}. Its IDs are {some_of(ids.unique(), 3)}; "
            f"those of {other} are {some_of(others[other].unique(), 3)}. {remedy}"
        )
