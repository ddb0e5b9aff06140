"""GEO's series matrix: probes by samples, under lines that describe each sample. Also GEOquery's pData."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

import pandas as pd

from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files import limits, names
from stratabench.files.grid import Row
from stratabench.files.sheet import Part, Parts, RawSheet, frame_part

FORMAT = "GEO series matrix"
_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_DESCRIPTIONS = re.compile(r"!sample_(title|source_name(_ch\d)?)", re.IGNORECASE)
# Within brackets these marks belong to a key, as in `status (0: alive; 1: dead): 1`.
_NEXT_KEY = re.compile(r";\s*(?=[^;:]+: )(?![^()]*\))")
_BRACKETED = re.compile(r"\([^()]*\)")


def parts(sheet: RawSheet) -> Parts | None:
    if sheet.columns("geoaccession", "submissiondate"):
        stated = {"role": names.role_of(sheet.name) or "metadata", "transpose": False}
        return {sheet.name: Part(partial(_phenotypes, sheet), "GEOquery's pData", stated)}
    if not sheet.head or not sheet.head[0][0].startswith(("!Series_", "!Sample_")):
        return None
    rows, lines = (row for row in sheet.rows(literal=True) if row), []
    for row in rows:
        if row[0] == _BEGIN:
            break
        lines.append(row)
    header, first = next(rows, None), next(rows, None)
    if header is None or first is None or _END not in sheet.text:
        raise InputError(f"{sheet.source} ends before the line {_END}. Download it again.")
    limits.require_readable_shape(sheet.height, len(header), sheet.source)
    samples, has_values = sample_table(lines, [name for name in header[1:] if name]), first[0] != _END
    values = Part(
        lambda *given: replace(sheet.table(*given), notes=()), FORMAT, {"role": "view", "transpose": True}
    )
    return ({sheet.name: values} if has_values else {}) | metadata_parts(
        sheet.name, samples, FORMAT, has_values
    )


def _phenotypes(sheet: RawSheet, source: str, settings: FileSettings) -> RawTable:
    """The record's status and dates are not the patient's, and the characteristics often stand twice."""
    table = sheet.table(source, settings)
    left_out = table.columns.intersection(["submission_date", "last_update_date"]).tolist()
    if "status" in table.columns and table.text("status").str.startswith("Public on", na=True).all():
        left_out.append("status")
    if table.columns.str.contains(r"[:.]ch\d$").any():
        left_out += table.columns[table.columns.str.startswith("characteristics_ch")].tolist()
    note = f"the columns that describe GEO's record, or repeat others, were left out: {some_of(left_out)}."
    return replace(table.without(left_out), notes=(*table.notes, note))


def metadata_parts(name: str, samples: pd.DataFrame, format: str, has_values: bool = True) -> Parts:
    if has_values and not (samples.nunique() > 1).any():
        return {}
    note = "it holds no values, as is usual for sequencing. Put the series' supplementary table beside it."
    notes = [] if has_values else [note]
    return {f"{name}_metadata": frame_part(samples, format, *notes, role="metadata", transpose=False)}


def _partition(pair: str) -> tuple[str, str, str]:
    masked = _BRACKETED.sub(lambda remark: "_" * len(remark[0]), pair)
    key, colon, _ = masked.partition(": " if ": " in masked else ":")
    return pair[: len(key)], colon, pair[len(key + colon) :]


def sample_table(lines: list[Row], accessions: Row) -> pd.DataFrame:
    """Characteristics go by their keys, since a sample that lacks one has the later ones moved up a line."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    spelled: dict[str, str] = {}
    for number, (tag, *cells) in enumerate(own for own in lines if own[0].lower().startswith("!sample_char")):
        channel = f" (channel {tag[-1]})" if tag[-1] in "23456789" else ""
        for accession, cell in zip(accessions, cells, strict=False):
            for pair in filter(None, _NEXT_KEY.split(cell.strip())):
                key, colon, value = _partition(pair)
                key = (key.strip() if colon else f"characteristic {number + 1}") + channel
                own, value = columns[spelled.setdefault(key.lower(), key)], (value if colon else pair).strip()
                own[accession] = value if own.get(accession, value) == value else f"{own[accession]}; {value}"
    for tag, *cells in lines:
        if match := _DESCRIPTIONS.fullmatch(tag):
            columns.setdefault(match[1], dict(zip(accessions, cells, strict=False)))
    return pd.DataFrame(columns, pd.Index(accessions, name="geo_accession"), dtype=object)
