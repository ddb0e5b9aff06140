"""What one download's files say of each other: cBioPortal's samples and panels, the GDC's follow-up."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort.columns.names import plain
from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.reading.ledger import Ledger
from stratabench.errors import InputError, some_of
from stratabench.files.formats import cbioportal, cbioportal_meta, gdc, maf
from stratabench.files.sources import FileEntry

_WHOLE = re.compile(r"(w[egx]s|whole.?(exome|genome)).*", re.IGNORECASE)
_DEFAULT_PROFILES = {maf.FORMAT: "mutations", cbioportal.VARIANTS: "structural_variants"}


def join_studies(entries: list[FileEntry], ledger: Ledger) -> list[FileEntry]:
    """The entries by patient, without those that only describe the others. Tables have samples in rows."""
    by_format = {entry.format: entry for entry in sorted(entries, key=lambda entry: len(entry.table.rows))}
    used = []
    if gdc.FORMAT in by_format and gdc.FOLLOW_UP in by_format:
        used.append(by_format[gdc.FOLLOW_UP])
        _add_follow_up(by_format[gdc.FORMAT], used[-1].table, ledger)
    _mark_unprofiled(entries, by_format.get(cbioportal.PANELS), ledger)
    if cbioportal.PANELS in by_format:
        used.append(by_format[cbioportal.PANELS])
        ledger.notes.append(f"{used[-1].table.source} gave each sample's gene panel.")
    entries = [entry for entry in entries if not any(entry is other for other in used)]
    sheets = [entry.table for entry in entries if entry.format == cbioportal.SAMPLES]
    if sheets:
        _one_sample_per_patient(entries, max(sheets, key=lambda table: table.numbers.shape), ledger)
    return entries


def _column(table: RawTable, *words: str) -> str | None:
    return next((name for word in words for name in table.columns if plain(name) == word), None)


def _add_follow_up(clinical: FileEntry, follow_up: RawTable, ledger: Ledger) -> None:
    table = clinical.table
    name = _column(table, "diagnoses days to last follow up", "days to last follow up")
    latest = pd.Series(follow_up.numbers[:, 0], follow_up.rows).reindex(table.rows).to_numpy()
    days = np.fmax(latest, table.values(name)) if name else latest
    clinical.table = table.with_values({name or "diagnoses.days_to_last_follow_up": days})
    ledger.notes.append(f"{follow_up.source} gave each case's last day of follow-up.")


def _mark_unprofiled(entries: list[FileEntry], matrix: FileEntry | None, ledger: Ledger) -> None:
    """A sequenced sample without a mutation has zeros, and a gene that is off its panel is missing."""
    panels: dict[str, pd.Series] = {}
    for entry in entries:
        if entry.path is None or entry.role not in ("view", "held_out"):
            continue
        described = cbioportal_meta.description(entry.path) if matrix else {}
        profile = (
            described.get("stable_id")
            or _DEFAULT_PROFILES.get(entry.format)
            or plain(entry.name).rpartition(" ")[2]
        )
        own = (
            matrix.table.text(profile).dropna()
            if matrix and profile in matrix.table.columns.tolist()
            else None
        )
        if entry.format in _DEFAULT_PROFILES:
            sequenced = cbioportal_meta.listed_samples(
                entry.path, "sequenced" if entry.format == maf.FORMAT else "sv"
            )
            entry.table = _with_zeros(entry.table, sequenced or ([] if own is None else own.index.tolist()))
        if own is not None:
            panels[entry.name] = own[~own.index.duplicated()].reindex(entry.table.rows)
    profiled = [entry for entry in entries if entry.name in panels]
    genes = _panel_genes(profiled, panels, ledger) if profiled else {}
    for entry in profiled:
        table, off = entry.table, np.zeros(entry.table.numbers.shape, bool)
        for panel, covered in genes.items():
            off[(panels[entry.name] == panel).to_numpy()] = ~table.columns.isin(covered)
        off &= table.numbers == 0
        codes = None if table.codes is None else np.where(off, -1, table.codes)
        entry.table = replace(table, numbers=np.where(off, np.nan, table.numbers), codes=codes)


def _with_zeros(table: RawTable, samples: list[str]) -> RawTable:
    added = pd.Index(samples, dtype=object).difference(table.rows, sort=False)
    numbers = np.vstack([table.numbers, np.zeros((len(added), len(table.columns)))])
    return replace(table, rows=table.rows.append(added), numbers=numbers)


def _panel_genes(
    entries: list[FileEntry], panels: Mapping[str, pd.Series], ledger: Ledger
) -> dict[str, set[str]]:
    """Each panel's genes: from its own file if the folder has it, and else those that it is seen to cover."""
    folders = {entry.path.parent for entry in entries if entry.path}
    files = (cbioportal_meta.fields(path) for folder in folders for path in sorted(folder.glob("*.txt")))
    stated = {
        own["stable_id"]: set(own["gene_list"].split())
        for own in files
        if {"stable_id", "gene_list"} <= set(own)
    }
    used = pd.concat(panels.values())
    unknown = sorted(
        name for name in used.dropna().unique() if name not in stated and not _WHOLE.fullmatch(name)
    )
    if not unknown or used.nunique(dropna=False) == 1:
        return stated
    ledger.notes.append(
        f"The folder has no gene list for the panels {some_of(unknown)}. A gene counts as on a panel if any "
        "sample of that panel has an alteration in it, and is otherwise missing. For exact panels, add "
        "cBioPortal's data_gene_panel_*.txt files."
    )
    seen: dict[str, set[str]] = {name: set() for name in unknown}
    # The partner of a fusion is found though it is off the panel.
    for entry in [entry for entry in entries if entry.format != cbioportal.VARIANTS] or entries:
        for name in unknown:
            values = entry.table.numbers[(panels[entry.name] == name).to_numpy()]
            seen[name].update(entry.table.columns[(np.abs(values) > 0).any(axis=0)])
    return stated | seen


def _one_sample_per_patient(entries: list[FileEntry], sheet: RawTable, ledger: Ledger) -> None:
    """Every file takes the same sample: a primary tumour, then that with most views, then the first."""
    column, typed = (
        _column(sheet, "patient id"),
        _column(sheet, "sample type", "tumor type", "tumor tissue site"),
    )
    if column is None:
        return
    if sheet.rows.has_duplicates:
        raise InputError(
            f"{sheet.source} repeats the samples {some_of(sheet.rows[sheet.rows.duplicated()])}. Keep one "
            "row of each."
        )
    patients = sheet.text(column).dropna()
    kinds = (sheet.text(typed).fillna("").str.lower() if typed else pd.Series("", sheet.rows))[patients.index]
    views = sum(
        (patients.index.isin(entry.table.rows) for entry in entries if entry.role == "view"),
        np.zeros(len(patients)),
    )
    later, normal = kinds.str.contains("recurr|progress|metasta"), kinds.str.contains("normal")
    order = np.lexsort((patients.index, -views, later, ~kinds.str.contains("primary"), normal, views == 0))
    chosen = patients.iloc[order].drop_duplicates()
    best = pd.Series(chosen.index, chosen.to_numpy())
    for sample, patient in patients.drop(chosen.index).items():
        ledger.patient(sheet.source, [str(sample)], "left out", f"{best[patient]} is this patient's sample")
    ledger.notes.append(
        f"{sheet.source} gave the patients of {len(patients):,} samples. Of a patient's several, a primary "
        "tumour is used, then the sample with most views, then the first by ID."
    )
    for entry in entries:
        if (
            entry.role != "distance"
            and entry.format != cbioportal.PATIENTS
            and entry.table.rows.isin(patients.index).any()
        ):
            table = entry.table.take_rows(~entry.table.rows.isin(patients.index.difference(chosen.index)))
            entry.table = replace(
                table, rows=pd.Index([chosen.get(name, name) for name in table.rows], dtype=object)
            )
        if entry.format == cbioportal.SAMPLES:
            entry.table = entry.table.without(
                [name for name in entry.table.columns if plain(name) == "patient id"]
            )
