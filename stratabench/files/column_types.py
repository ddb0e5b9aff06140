"""The type of each column, and the frame that the columns make."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from stratabench.cohort import categorical_columns
from stratabench.cohort.column_names import names_an_identifier
from stratabench.cohort.large import frame_of
from stratabench.errors import some_of
from stratabench.files import transforms
from stratabench.files.columns import LISTED_COLUMNS
from stratabench.files.config import FileSettings
from stratabench.files.ledger import Ledger
from stratabench.files.levels import levels
from stratabench.files.missing_codes import require_no_code, require_no_code_in_matrix, with_limits_filled
from stratabench.files.table import RawTable, require_numbers

Inferred = Literal["numeric", "categorical", "identifier", "date", "free text", "list"]

_MOST_CODES = 6
_TRUTH = {"true": 1.0, "false": 0.0}
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d\d(\d\d)?"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4})([ T]\d\d?:\d\d.*)?"
)
# A number with something attached: a detection limit, a unit, a currency, or an unclear separator.
_NEARLY_A_NUMBER = (
    r"[<>≤≥~=$€£(+-]*\s*\d+([.,'’\s]\d{3})*([.,]\d+)?([eE][+-]?\d+)?"
    r"\s*(\)|\*|%|\s+[^\d\s]{1,8}|[a-zµ]{1,2}(/\w+)?)?"
)


def typed_frame(
    table: RawTable, settings: FileSettings, ledger: Ledger, clinical: bool, tested: bool, codes: bool = True
) -> pd.DataFrame:
    """Floats and categories, without identifiers, dates and free text.

    In a `clinical` table, or one that is not mostly numbers, a few small integers are `codes`. In a
    `tested` one, so are 0 and 1.
    """
    table = with_limits_filled(table, settings, ledger)
    kinds = _kinds(table, settings, ledger, clinical, tested, codes)
    numeric = table.without([name for name, kind in kinds.items() if kind != "numeric"])
    remedy = " Or, in cohort.yaml, `drop` the column or say under `types` that it holds categories."
    if len(others := numeric.columns[numeric.text_columns]) > 1:
        remedy += f" The columns with such cells are {some_of(others, 20)}."
    require_numbers(numeric, remedy)
    if (
        len(table.columns) > LISTED_COLUMNS
        and numeric.numbers.size
        and not (clinical or settings.default_type)
    ):
        require_no_code_in_matrix(numeric.without(settings.keep))
    frame = frame_of(numeric.numbers, table.rows, numeric.columns)
    if categories := {name: levels(table, name) for name, kind in kinds.items() if kind == "categorical"}:
        frame = pd.concat([frame, pd.DataFrame(categories, table.rows)], axis=1)
        frame = frame[table.columns[table.columns.isin(frame.columns)]]
    return frame


def _kinds(
    table: RawTable, settings: FileSettings, ledger: Ledger, clinical: bool, tested: bool, codes: bool
) -> dict[str, Inferred]:
    """The type of each column that may be other than numeric. TRUE and FALSE in `table` become 1 and 0."""
    has_text = table.text_columns
    lone_word = has_text.sum() == 1 and table.is_text.sum() == 1
    in_matrix = not clinical and (lone_word or (len(table.columns) >= 20 and table.is_mostly_numbers))
    clinical = clinical or (codes and bool(has_text.any()) and not in_matrix)
    kinds: dict[str, Inferred] = {}
    stated = settings.default_type == "categorical" or table.columns.isin(list(settings.types))
    small = len(table.columns) <= LISTED_COLUMNS
    # A database's export of every clinical field would never load if each stray remark were an error.
    is_export = not small and has_text.mean() > 1 / 3
    for at in np.flatnonzero(has_text | stated | clinical | small).tolist():
        name = table.columns[at]
        given = settings.types.get(name, settings.default_type)
        if has_text[at] and (given == "numeric" or not (given or tested)):
            positions, cells = table.coded(at)
            if all(cell.lower() in _TRUTH for cell in cells):
                flags = np.array([*(_TRUTH[cell.lower()] for cell in cells), np.nan])
                table.numbers[:, at], has_text[at] = flags[positions], False
        if given:
            kinds[name] = given
        elif has_text[at]:
            kinds[name] = _infer_text(table, at, in_matrix)
        elif clinical or names_an_identifier(name):
            kinds[name] = _infer_number(name, table.values(at), tested)
        else:
            kinds[name] = "numeric"
        why = "neither a measurement nor a category"
        if is_export and not given and has_text[at] and kinds[name] == "numeric":
            cell = table.text(at)[np.isnan(table.numbers[:, at])].dropna()
            # A detection limit is no remark, and methods should not lose the assay unasked.
            if tested or not cell.str.match("[<>≤≥]").any():
                kinds[name], why = "free text", f"numbers, but {cell.iloc[0][:60]!r} for {cell.index[0]!r}"
        if kinds[name] == "numeric" and not given and (clinical or small) and name not in settings.keep:
            require_no_code(table, name)
        if name in settings.keep and kinds[name] != "numeric":
            kinds[name] = "categorical"
        if kinds[name] not in ("numeric", "categorical"):
            ledger.column(table.source, name, kinds[name], f"left out: {why}")
            settings.drop.append(name)
    return kinds


def _infer_text(table: RawTable, at: int, in_matrix: bool) -> Inferred:
    """The type of a column in which some cell is no number."""
    (codes, cells), numbers = table.coded(at), table.numbers[:, at]
    values = numbers[~np.isnan(numbers)]
    counts = np.bincount(codes[np.isnan(numbers) & (codes >= 0)], minlength=len(cells)).tolist()
    words = {cell: count for cell, count in zip(cells, counts, strict=True) if count}
    filled, distinct = len(values) + sum(counts), len(cells)

    def like(pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, words))

    if len(like(_DATE)) > 0.8 * len(words) and len(values) < filled / 2:
        return "date"
    if names_an_identifier(table.columns[at]) and distinct > filled / 2:
        return "identifier"
    if len(values) and len(like(r"[\d.]+(\|[\d.]+)+")) == len(words):
        return "list"  # TCGA joins a patient's several measurements with bars.
    nearly = like(_NEARLY_A_NUMBER)
    measured = (values != values.round()).any() or any(re.search(r"\d[.,]\d", word) for word in nearly)
    varied = len(np.unique(values)) + len(nearly) > 10
    if len(values) + sum(words[word] for word in nearly) >= filled / 2 and (measured or varied or in_matrix):
        return "numeric"
    if len(words) <= 3 and len(np.unique(values[values != values.round()])) > _MOST_CODES:
        return "numeric"  # An assay that mostly says ND.
    if distinct > max(10, filled / 2) or distinct == filled > 5:
        return "free text" if len(like(r"(?s).* .*")) > len(words) / 2 else "identifier"
    return "categorical"


def _infer_number(name: str, numbers: np.ndarray, flags_are_categories: bool) -> Inferred:
    """The type of a clinical column that holds only numbers."""
    values = numbers[~np.isnan(numbers)]
    if not len(values) or not np.isfinite(values).all() or (values != values.round()).any():
        return "numeric"
    distinct = np.unique(values)
    counts_rows = (
        len(distinct) == len(values) > 20 and np.ptp(distinct) == len(values) - 1 and distinct[0] in (0, 1)
    )
    if counts_rows or (names_an_identifier(name) and len(distinct) > len(values) / 2):
        return "identifier"
    if set(distinct) <= {0, 1}:
        return "categorical" if flags_are_categories else "numeric"
    is_code = len(distinct) <= min(_MOST_CODES, len(values) / 3) and np.abs(distinct).max() < 10
    return "categorical" if is_code else "numeric"


def record_types(
    frame: pd.DataFrame,
    source: str,
    settings: FileSettings,
    ledger: Ledger,
    notes: dict[str, str] | None = None,
) -> None:
    """Put each column's type into the account, with any `notes`, and into the settings."""
    categorical = categorical_columns(frame)
    listed = np.ones_like(categorical)
    if frame.shape[1] > LISTED_COLUMNS:
        settings.default_type = "categorical" if categorical.mean() > 0.5 else "numeric"
        listed = categorical != (settings.default_type == "categorical")
        if listed.any():
            ledger.notes.append(
                f"{source}: the {(~listed).sum():,} columns not listed are {settings.default_type}."
            )
    for name, is_category in zip(frame.columns[listed], categorical[listed], strict=True):
        settings.types[name] = "categorical" if is_category else "numeric"
        remarks = [
            (notes or {}).get(name, ""),
            f"{frame[name].nunique():,} levels" if is_category else "",
            transforms.DESCRIPTIONS[settings.transforms.get(name, "none")],
        ]
        ledger.column(source, name, settings.types[name], "; ".join(filter(None, remarks)))
