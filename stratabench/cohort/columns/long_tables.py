"""Long tables: a row for each patient and variable, with its name in one column and its value in another."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort.columns.clocks import changes, time_columns
from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import names_an_identifier, words_of
from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.columns.types import levels
from stratabench.errors import InputError, some_of

ShapeCheck = Callable[[int, int, str], None]
_NAMES = (
    r"paramcd|(lb|vs)testcd|(lab )?(test|analyte|assay|marker|biomarker|variable|parameter|param"
    r"|measure(ment)?"
    r"|feature|gene|protein|metabolite|taxon|species|item|component|lab)( ?(name|code|id|symbol))?|name|key",
    r"label|sample( id| name)?|(lb|vs)test",
)
_VALUES = (
    r"aval|(lb|vs)stresn|value ?num|(lab |test )?(value|result)s?( value| num)?|val",
    r"counts?|reads|abundance|expression|intensity|concentration|conc|level|measurement|tpm|fpkm",
)
PRESENCE = "none"
_FINDINGS = (
    r"(hugo |gene )?symbol|gene( name)?|icd.*|(diagnosis|procedure|drug|medication|symptom)( code| name)?"
)
_SAMPLED_PATIENTS, _WIDEST = 200, 30
_UNITS = r"(result |value )?units?|value ?uom|avalu|(lb|vs)stresu"


def _named(table: RawTable, patterns: tuple[str, ...]) -> list[str]:
    return [name for like in patterns for name in table.columns[:100] if re.fullmatch(like, words_of(name))]


def widened(
    table: RawTable, name: str, value: str, time: str | None, check: ShapeCheck | None, may_repeat: bool
) -> RawTable:
    """Give each variable its own column, and each patient, or each visit at a `time`, one row.

    With `PRESENCE` as the `value`, a listed name is 1 and any other 0. `check` may refuse the numbers of
    rows and columns, before they take any memory.
    """
    _require_one_unit(table, name)
    table = table.take_rows(table.text(name).notna().to_numpy())
    if is_list := value == PRESENCE:
        table = table.with_values({value: np.ones(len(table.rows))})
    variables, names = pd.factorize(np.asarray(levels(table, name)))
    keys = pd.DataFrame({"id": table.rows, "time": table.coded(time)[0] if time else 0, "name": variables})
    # A test that is repeated at one time gets a further row, which the rules for repeated rows then judge.
    keys["repeat"] = keys.groupby(["id", "time", "name"]).cumcount()
    rows = keys.groupby(["id", "time", "repeat"], sort=False).ngroup().to_numpy()
    if not (time or may_repeat) and keys["repeat"].any():
        rows = _without_repeats(table, keys, name, value)
    first = np.unique(rows, return_index=True)[1]
    if check:
        check(len(first), len(names), table.source)

    def spread(cells: np.ndarray, absent: float) -> np.ndarray:
        wide = np.full((len(first), len(names)), absent, cells.dtype)
        wide[rows, variables] = cells[:, table.columns.tolist().index(value)]
        return np.column_stack([cells[first][:, table.columns == time], wide])

    return replace(
        table,
        rows=table.rows[first],
        columns=pd.Index([*filter(None, [time]), *names], dtype=object),
        numbers=spread(table.numbers, 0 if is_list else np.nan),
        codes=None if table.codes is None or is_list else spread(table.codes, -1),
    )


def name_and_value(
    table: RawTable, time: str | None, name: str | None = None, value: str | None = None
) -> tuple[str, str] | None:
    """The columns of a long table's names and values, which the user may state. None for any other table."""
    is_stated = name or value
    if time and value == PRESENCE:
        raise InputError(f"{table.source} holds visits, whose `values_from` must name a column.")
    if not is_stated and (table.rows.is_unique or table.columns.has_duplicates):
        return None
    name = name or next((own for own in _named(table, _NAMES) if _holds_names(table, own)), None)
    value = value or next((other for other in _named(table, _VALUES) if other != name), None)
    if not (name and value):
        found = possible_pairs(table, time)
        stated = {"names_from": name, "values_from": value}
        found = [
            own for own in found if all(given in (None, own.settings[key]) for key, given in stated.items())
        ]
        is_plain = len({own.settings["values_from"] for own in found}) == 1 and _name_alike(table, found)
        if is_plain and (value or name or _is_filled(table, found[0].settings["names_from"])):
            return found[0].settings["names_from"], found[0].settings["values_from"]
    if is_stated and not (name and value):
        raise InputError(f"{table.source} needs both `names_from` and `values_from` in cohort.yaml.")
    if not (name and value):
        return None
    # Where most names are absent and the values are words, an absent one may mean "not found".
    is_list = not (is_stated or time or _is_filled(table, name)) and table.only([value]).is_text.mean() > 0.5
    return None if is_list else (name, value)


def _is_filled(table: RawTable, name: str) -> bool:
    """Whether most patients have many of the names, as they have tests and do not have numbered lesions."""
    return bool(4 * len(table.rows) > table.rows.nunique() * table.text(name).nunique())


def _holds_names(table: RawTable, column: str) -> bool:
    varies = changes(table.coded(column)[0], pd.factorize(table.rows)[0])
    is_each_patients = not varies and table.text(column).nunique() > 1
    return bool(table.only([column]).is_text.any() or _holds_codes(table, column)) and not is_each_patients


def possible_pairs(table: RawTable, time: str | None) -> list[Answer]:
    """Each way to read a long table: names that tell a patient's rows at one `time` apart, with a value."""
    table = table.take_rows(pd.factorize(table.rows)[0] < _SAMPLED_PATIENTS)
    if len(table.columns) > _WIDEST or table.columns.has_duplicates:
        return []
    if (
        pd.MultiIndex.from_arrays([table.rows, table.coded(time)[0] if time else table.rows])
        .duplicated()
        .mean()
        < 1 / 4
    ):
        return []
    cells = pd.DataFrame({name: table.coded(name)[0] for name in table.columns})
    visit = cells.groupby([table.rows, *([cells[time]] if time else [])]).ngroup()
    further, is_text = visit.duplicated(), table.is_text.mean(axis=0) > 0.5
    occasions = time_columns(table.columns)

    def follows(column: str, key: pd.Series) -> bool:
        return bool((cells[column].groupby(key).nunique() == 1).mean() > 0.9)

    free = [name for name in cells if name not in occasions and not follows(name, visit)]
    names = [
        name
        for name in free
        if (is_text[table.columns.get_loc(name)] or _holds_codes(table, name))
        and name not in _named(table, _VALUES[:1])
        and 2 * cells[name].nunique() <= len(cells)
        and (further & ~cells[[name]].assign(_visit=visit).duplicated()).sum()
        >= max(0.9 * further.sum(), len(cells) / 4)
    ]
    return [
        Answer(f"{name!r} names what {value!r} measures", {"names_from": name, "values_from": value})
        for name in names[:3]
        for value in free
        # A reference range is the same for each name, and a record number differs in every row.
        if value not in names
        and (not is_text[table.columns.get_loc(value)] or value in _named(table, _VALUES))
        and not follows(value, cells[name])
        if not names_an_identifier(value)
    ][:4]


def possible_lists(table: RawTable) -> list[Answer]:
    """Each way to read a list of findings, such as mutated genes or diagnoses, which has no values."""
    is_pairs = len(table.columns) == 1 and table.text_columns.all()  # Then it can be nothing else.
    if is_pairs and table.corner in table.rows:
        settings = {"header": False, "names_from": "column 2", "values_from": PRESENCE}
        return [Answer("it has no header, and lists each patient's findings", settings)]
    return [
        Answer(f"it lists each patient's findings in {name!r}", {"names_from": name, "values_from": PRESENCE})
        for name in (table.columns if is_pairs else _named(table, (_FINDINGS,))[:2])
        if 2 * table.rows.nunique() < len(table.rows) and table.text(name).nunique() > 5
    ]


def _holds_codes(table: RawTable, column: str) -> bool:
    return bool(re.search("id$|code$", words_of(column))) and not (table.values(column) % 1 > 0).any()


def _name_alike(table: RawTable, pairs: list[Answer]) -> bool:
    """Whether their columns of names are one thing in several spellings, as a test's code and label are."""
    codes = pd.DataFrame({at: table.coded(own.settings["names_from"])[0] for at, own in enumerate(pairs)})
    return len(codes.drop_duplicates()) == codes.nunique().min()


def _without_repeats(table: RawTable, keys: pd.DataFrame, name: str, value: str) -> np.ndarray:
    cells = keys[["id", "name"]].assign(value=table.coded(value)[0])
    if (differs := cells.duplicated(["id", "name"]) & ~cells.duplicated()).any():
        at = int(differs.argmax())
        raise Question(
            f"{table.source} has several values of {table.text(name).iloc[at]!r} for {table.rows[at]!r}. "
            "Keep one for each patient.",
            table.source,
            [
                Answer("the rows are visits", {"role": "visits"}),
                Answer("the first of each is the one to use", {"repeats": "first"}),
            ][: 1 + (differs.mean() <= 0.2)],
        )
    return pd.factorize(table.rows)[0]


def _require_one_unit(table: RawTable, name: str) -> None:
    for column in _named(table, (_UNITS,))[:1]:
        units = table.text(column).str.lower().groupby(table.text(name).to_numpy())
        if len(mixed := units.nunique().loc[lambda counts: counts > 1]):
            raise InputError(
                f"{table.source} gives {mixed.index[0]!r} in "
                f"{some_of(units.get_group(mixed.index[0]).dropna().unique())}. Convert its values to one "
                "unit."
            )
