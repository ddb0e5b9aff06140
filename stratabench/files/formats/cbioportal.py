"""The files of a cBioPortal study, each by itself. `files.studies` joins them."""

import itertools
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stratabench.cohort.columns.raw import RawTable, require_numbers
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files import limits, names
from stratabench.files.formats.cbioportal_meta import description, listed_samples
from stratabench.files.formats.maf import alterations
from stratabench.files.sheet import Part, Parts, RawSheet, Reader, frame_part, table_from_frame

PATIENTS, SAMPLES = "cBioPortal patients", "cBioPortal samples"
PANELS, TIMELINE = "cBioPortal panel matrix", "cBioPortal timeline"
VARIANTS = "cBioPortal structural variants"
_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
_GENES = ("hugosymbol", "entrezgeneid")
_NO_GENE = ["", "NA"]


def parts(sheet: RawSheet) -> Parts | None:
    patient, sample = sheet.column("patientid"), sheet.column("sampleid")
    if sheet.columns("patientid", "startdate", "eventtype"):
        is_named = names.role_of(sheet.name) == "visits"
        unused = "" if is_named else "it is a timeline, which can be clustered as visits"
        return {
            sheet.name: Part(_read_timeline(sheet), TIMELINE, {"time": sheet.column("startdate")}, unused)
        }
    datatype = description(sheet.path).get("datatype")
    if sample and (ends := [own for site in "12" if (own := _gene_columns(sheet, f"site{site}"))]):
        stated = {"transpose": False, "transform": "none"}
        return {
            sheet.name: Part(
                _read_variants(sheet, sample, ends), VARIANTS, stated, "it lists structural variants"
            )
        }
    if (
        (long := sheet.columns("sampleid", "value"))
        and sheet.column(*_GENES)
        and (datatype == "DISCRETE_LONG" or "cna" in sheet.name.lower().split("_"))
    ):
        stated = {"role": "view", "transpose": False, "transform": "none"}
        return {sheet.name: Part(_read_long(sheet, *long), "cBioPortal long copy number", stated)}
    if sample and (datatype == "GENE_PANEL_MATRIX" or re.fullmatch(r"data_gene_(panel_)?matrix", sheet.name)):
        panels = sheet.records(literal=True).set_index(sample)
        return {sheet.name: frame_part(panels, PANELS, role="metadata", transpose=False)}
    if (
        datatype
        and sheet.header[:2] == ["Hugo_Symbol", "Entrez_Gene_Id"]
        and not sheet.column("tumorsamplebarcode")
    ):
        return {sheet.name: Part(partial(_read_matrix, sheet), "a cBioPortal matrix", {"transpose": True})}
    has_types = any({cell.lstrip("#") for cell in row if cell} <= _TYPES for row in sheet.head[2:4])
    is_download = sheet.header[:3] == ["Study ID", "Patient ID", "Sample ID"]
    is_named = sheet.name.startswith("data_clinical") or datatype in (
        "PATIENT_ATTRIBUTES",
        "SAMPLE_ATTRIBUTES",
    )
    if not patient or not (is_download or is_named or (has_types and sample)):
        return None
    frame = sheet.records(literal=True).set_index(sample or patient)
    is_repeated = frame.index.has_duplicates and "supp" in sheet.name
    part = frame_part(frame, SAMPLES if sample else PATIENTS, role="metadata", transpose=False)
    return {sheet.name: Part(part.read, "", unused="it has several rows a patient") if is_repeated else part}


def _gene_columns(sheet: RawSheet, prefix: str = "") -> list[str]:
    return [name for kind in _GENES if (name := sheet.column(prefix + kind))]


def _genes(columns: pd.DataFrame) -> pd.Series:
    """The symbol, or else the Entrez ID."""
    return columns.iloc[:, 0].mask(columns.iloc[:, 0].isin(_NO_GENE), columns.iloc[:, -1])


def _read_matrix(sheet: RawSheet, source: str, settings: FileSettings) -> RawTable:
    """A gene needs a symbol or an Entrez ID, and not both."""
    table = sheet.table(source, settings)
    if "Entrez_Gene_Id" not in table.columns:
        return table
    numbers = table.text("Entrez_Gene_Id").fillna("")
    return replace(table, rows=table.rows.where(~table.rows.isin(_NO_GENE), numbers))


def _read_timeline(sheet: RawSheet) -> Reader:
    def read(source: str, settings: FileSettings) -> RawTable:
        records = sheet.records(literal=True).set_index(sheet.column("patientid"))
        return table_from_frame(records.drop(columns=sheet.columns("eventtype")), source, settings)

    return read


def _read_variants(sheet: RawSheet, sample: str, sites: list[list[str]]) -> Reader:
    def read(source: str, settings: FileSettings) -> RawTable:
        status = sheet.columns("svstatus")
        records = sheet.records([sample, *status, *itertools.chain(*sites)], literal=True)
        ends = pd.concat([records.assign(gene=_genes(records[site])) for site in sites], ignore_index=True)
        is_germline = ends[status[0]].str.upper() == "GERMLINE" if status else False
        genes = ends["gene"].mask(ends["gene"].isin(_NO_GENE) | is_germline)
        return table_from_frame(alterations(ends[sample], genes, source), source, settings)

    return read


def _read_long(sheet: RawSheet, sample: str, value: str) -> Reader:
    def read(source: str, settings: FileSettings) -> RawTable:
        named = _gene_columns(sheet)
        records = sheet.records([sample, *named, value], literal=True)
        calls = records[[sample, value]].assign(gene=_genes(records[named])).drop_duplicates()
        if (repeated := calls.duplicated([sample, "gene"])).any():
            raise InputError(
                f"{source} gives a sample several values of {some_of(calls['gene'][repeated].unique())}. "
                "Keep one of each."
            )
        table = table_from_frame(
            calls.set_index(sample)[[value]], source, settings.model_copy(update={"id": None})
        )
        require_numbers(table)
        # A file without a single 0 lists only the alterations.
        is_sparse = not (table.numbers == 0).any()
        listed = listed_samples(sheet.path, "cna") if is_sparse and sheet.path else []
        rows, ids = pd.factorize(table.rows.append(pd.Index(listed, dtype=object)))
        columns, symbols = pd.factorize(calls["gene"])
        limits.require_readable_shape(len(ids), len(symbols), source)
        numbers = np.full((len(ids), len(symbols)), 0.0 if is_sparse else np.nan)
        numbers[rows[: len(calls)], columns] = table.numbers[:, 0]
        note = f"a gene that it does not list for a sample is {'diploid' if is_sparse else 'missing'}."
        return RawTable(source, sample, ids, symbols, numbers, notes=(note,))

    return read
