"""The clinical tables of the Genomic Data Commons, which repeat a case for each diagnosis and treatment."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from stratabench.errors import some_of
from stratabench.files.sheet import Part, Parts, RawSheet, frame_part

FORMAT, FOLLOW_UP = "GDC clinical", "GDC follow-up"
_ABSENT = ("'--", "--", "")
_CLINICAL = ("demographicvitalstatus", "vitalstatus")
_OF_ONE_SAMPLE = (
    ("geneid", "unstranded", "strandedfirst", "strandedsecond"),
    ("mirnaid", "readcount", "readspermillionmirnamapped"),
    ("geneid", "copynumber", "mincopynumber", "maxcopynumber"),
    ("agid", "peptidetarget", "proteinexpression"),
)
_OF_THE_DOWNLOAD = re.compile(r"gdc_(sample_sheet|manifest).*|MANIFEST\.txt")
_STATED = {"role": "metadata", "transpose": False, "missing": ["not reported", "not allowed to collect"]}


def parts(sheet: RawSheet) -> Parts | None:
    if any(sheet.columns(*headings) for headings in _OF_ONE_SAMPLE):
        why = "it is the GDC's file of a single sample. Merge such files into one table of genes by samples"
        return {sheet.name: Part(sheet.table, unused=why)}
    if not (ids := sheet.columns("casessubmitterid|casesubmitterid", "casescaseid|caseid")):
        return None
    contact = sheet.column("followupsdaystofollowup", "daystofollowup")
    is_empty = len(sheet.head) == 1 and sheet.height <= 1  # The head of a frame is its header alone.
    if is_empty or not (contact or sheet.column(*_CLINICAL)):
        why = "it is empty" if is_empty else "only the GDC's clinical and follow-up tables are used"
        return {sheet.name: Part(lambda *given: _part(sheet, ids[0]).read(*given), FORMAT, _STATED, why)}
    if contact and not sheet.column(*_CLINICAL):
        records = sheet.records([ids[0], contact], literal=True).set_index(ids[0])
        latest = _latest(records[contact]).to_frame()
        return {sheet.name: frame_part(latest, FOLLOW_UP, **_STATED)}
    return {sheet.name: _part(sheet, ids[0])}


def redundant_files(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for path in (path for path in paths if _OF_THE_DOWNLOAD.fullmatch(path.name)):
        yield path.name, "it lists the files of a download from the GDC"


def _part(sheet: RawSheet, ids: str) -> Part:
    records = sheet.records(literal=True).set_index(ids)
    records = records.mask(records.isin(_ABSENT)).dropna(axis=1, how="all")
    rows = len(records)
    for field, word in (("diagnosisisprimarydisease", "true"), ("classificationoftumor", "primary")):
        if (flag := sheet.column(f"diagnoses{field}", field)) in records:
            # The other rows describe earlier cancers and recurrences, with stages and ages of their own.
            primary = records[flag].astype(str).str.lower() == word
            records = records[primary | ~primary.groupby(level=0).transform("any")]
    cases = pd.DataFrame({name: _one_value(column) for name, column in records.items()})
    note = f"its {rows:,} rows describe {len(cases):,} cases. A case's several treatments are joined."
    if (origin := sheet.column("casesindexdate", "indexdate")) in cases and cases[origin].nunique() > 1:
        note += (
            f" The cases count their days from different events: {some_of(cases[origin].dropna().unique())}."
        )
    return frame_part(cases.reindex(records.index.unique()), FORMAT, note, **_STATED)


def _one_value(column: pd.Series) -> pd.Series:
    """A case's several words are joined. Of several numbers, only days of contact give one: the last."""
    column = column.dropna()
    folded = column.str.normalize("NFKC").str.casefold().str.rstrip(".")
    distinct = column[~pd.MultiIndex.from_arrays([column.index, folded]).duplicated()]
    if distinct.index.is_unique:
        return distinct
    if "days_to_last" in str(column.name):
        return _latest(distinct)
    if pd.to_numeric(distinct, errors="coerce").notna().all():
        return distinct[~distinct.index.duplicated(keep=False)]
    return distinct.sort_values().groupby(level=0).agg("; ".join)


def _latest(days: pd.Series) -> pd.Series:
    return pd.to_numeric(days, errors="coerce").groupby(level=0, sort=False).max()
