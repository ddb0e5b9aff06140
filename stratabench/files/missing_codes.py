"""Cells that stand for no measurement: codes such as 99 and -999, and values under a detection limit."""

import re
from collections.abc import Sequence

import numpy as np

from stratabench.errors import InputError, some_of
from stratabench.files.config import FileSettings
from stratabench.files.ledger import Ledger
from stratabench.files.table import RawTable

_CODES = (-9999, -999, -99, 999, 9999)
# Common enough as measurements that they count only where they recur, among whole numbers.
_SURVEY_CODES = (77, 88, 97, 98, 99, 777, 888, 997, 998, 7777, 8888, -77, -88, -888)
_FAR = 5
_BELOW = re.compile(
    r"[<≤]=?\s*(?P<limit>\d*[.,]?\d+([eE][+-]?\d+)?)|(<\s*|b)?(ll?o[dq]|dl|lq|ql)|n\.?d\.?", re.I
)
_ABOVE = re.compile(r"[>≥]=?\s*(?P<limit>\d*[.,]?\d+([eE][+-]?\d+)?)")
_SHARES = {"limit": 1, "half": 0.5, "zero": 0, "missing": np.nan}


def require_no_code(table: RawTable, column: str, codes: Sequence[int] | None = None) -> None:
    """Refuse a value such as -999 that lies far from all others: it most likely stands for a missing one."""
    values = table.values(column)
    is_code = np.isin(values, codes or _CODES)
    if (
        codes is None
        and (in_survey := np.isin(values, _SURVEY_CODES)).sum() > 1
        and not (values % 1 > 0).any()
    ):
        is_code |= in_survey
    others = values[~is_code & np.isfinite(values)]
    if not is_code.any() or len(others) < 5:
        return
    found = np.unique(values[is_code])
    found = found[(np.abs(found) > _FAR * np.abs(others).max()) | ((found < 0) & (others.min() >= 0))]
    if len(found):
        raise _question(table, column, found, others, "give the column as `numeric` under `types`")


def require_no_code_in_matrix(table: RawTable) -> None:
    """The same for a wide table, whose columns are on one scale and may each hold a large value by chance."""
    values = table.stored_numbers
    ends = np.array([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)])
    if not len(found := ends[np.isin(ends, _CODES)]):
        return
    is_code = np.isin(values, found)
    others = values[~is_code & np.isfinite(values)]
    if len(others) and (
        np.abs(found).max() > _FAR * np.abs(others).max() or found[0] < 0 <= others.min() - found[0] / _FAR
    ):
        counts = sum((table.numbers == code).sum(axis=0) for code in found)
        column = table.columns[np.flatnonzero(counts)[0]]
        raise _question(table, column, found, others, "give `default_type: numeric`")


def _question(table: RawTable, column: str, codes: np.ndarray, others: np.ndarray, remedy: str) -> InputError:
    rows = table.rows[np.isin(table.values(column), codes)]
    return InputError(
        f"{table.source}: column {column!r} has {' and '.join(f'{code:g}' for code in codes)} for "
        f"{some_of(rows, 3)}, and otherwise {others.min():g} to {others.max():g}. If that means a missing "
        f"value, say so with {' '.join(f'--missing={code:g}' for code in codes)}. If it is measured, "
        f"{remedy} in cohort.yaml."
    )


def with_limits_filled(table: RawTable, settings: FileSettings, ledger: Ledger) -> RawTable:
    """Apply `below_limit`. For a cell that states no limit, such as ND, it is the column's least value."""
    if settings.below_limit is None:
        return table
    share, filled, count = _SHARES[settings.below_limit], {}, 0
    for at in np.flatnonzero(table.text_columns).tolist():
        (codes, words), values = table.coded(at), table.numbers[:, at].copy()
        text = np.unique(codes[np.isnan(values) & (codes >= 0)])
        matches = {code: _BELOW.fullmatch(words[code]) or _ABOVE.fullmatch(words[code]) for code in text}
        if not all(matches.values()):
            continue
        smallest = np.fmin.reduce(values)
        for code, match in matches.items():
            limit = float(match["limit"].replace(",", ".")) if match and match["limit"] else smallest
            values[codes == code] = limit if words[code][0] in ">≥" else limit * share
        filled[table.columns[at]] = values
        count += np.isin(codes, text).sum()
    if filled:
        ledger.notes.append(
            f"{table.source}: {count:,} values beyond a detection limit, in {some_of(filled)}, were read by "
            f"`below_limit: {settings.below_limit}`."
        )
    return table.with_values(filled)
