"""mothur's shared and relabund files, with the consensus taxonomy of their OTUs and the design file."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import names_patients
from stratabench.cohort.columns.raw import RawTable, require_numbers
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError
from stratabench.files.delimited import TextSheet
from stratabench.files.formats.layers import layered_part
from stratabench.files.grid import Row, extent, filled_rows, ragged
from stratabench.files.locate import stem_of, without_gz
from stratabench.files.sheet import Part, Parts, RawSheet, table_from_frame, table_of_records

FORMAT = "mothur"
_TABLES, _DESIGNS = (".shared", ".relabund"), (".design", ".metadata")
SUFFIXES: tuple[str, ...] = (*_TABLES, *_DESIGNS, ".taxonomy")
_RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_CONFIDENCE = re.compile(r'"|\(\d+(\.\d+)?\)(?=;|$)')


def parts(sheet: RawSheet) -> Parts | None:
    suffix = without_gz(sheet.path).suffix.lower() if sheet.path else ""
    if _is_taxonomy(sheet) or suffix == ".taxonomy":
        return {sheet.name: Part(sheet.table, FORMAT, unused="it describes features, not samples")}
    if suffix in _DESIGNS:  # It often has the stem of the shared file.
        return {f"{sheet.name}_design": _design(sheet)}
    if not (_is_header(sheet.header) or suffix in _TABLES):
        return None
    labels = dict.fromkeys(row[0].strip() for _, row in _rows(sheet) if not _is_header(row))
    if not labels:
        raise InputError(f"{sheet.source} has no row of a label, a group and its OTUs. Export it again.")
    are_counts = not any(
        re.fullmatch(r"\d*[.,]\d*[1-9].*", cell) for row in sheet.head[1:] for cell in row[3:]
    )
    layers = {label: partial(_read, sheet, label) for label in labels}
    scale = {"transform": "counts"} if are_counts else {}
    return {sheet.name: layered_part(layers, FORMAT, {"role": "view", "transpose": False} | scale)}


def _is_header(row: Row) -> bool:
    return bool(
        re.match(r"label group num[a-z]+$", " ".join(cell.strip() for cell in row[:3]), re.IGNORECASE)
    )


def _is_taxonomy(sheet: RawSheet) -> bool:
    return [name.lower() for name in sheet.header] in (
        ["otu", "size", "taxonomy"],
        ["asv", "size", "taxonomy"],
    )


def _rows(sheet: RawSheet) -> Iterator[tuple[int, Row]]:
    rows = filled_rows(sheet.rows(literal=True))
    return itertools.dropwhile(lambda pair: extent(pair[1]) < 4, rows)


def _read(sheet: RawSheet, label: str, source: str, settings: FileSettings) -> RawTable:
    """Each label is another division of the reads into OTUs, under a header of its own or, of old, none."""
    rows, header = _rows(sheet), []
    for line, row in rows:
        if row[0].strip() == label:
            rows = itertools.chain([(line, row)], rows)
            break
        header = row[: extent(row)] if _is_header(row) else []
    otus = header[3:] or [f"Otu{number}" for number in range(1, extent(row) - 2)]

    def records() -> Iterator[Row]:
        for line, row in (pair for pair in rows if pair[1][0].strip() == label):
            if extent(row) != 3 + len(otus):
                raise ragged(source, line, extent(row), 3 + len(otus))
            yield [row[1], *row[3 : 3 + len(otus)]]

    table = table_of_records(["Group", *otus], records(), source, settings)
    require_numbers(table)
    pointed = (
        (word for word in table.words.to_pylist() if "." in word)
        if table.words and not settings.decimal
        else iter(())
    )
    if (word := next(pointed, None)) and all(map(_THOUSANDS.fullmatch, [word, *pointed])):
        answers = [
            Answer("the point groups thousands", {"decimal": ","}),
            Answer("it is a decimal point", {"decimal": "."}),
        ]
        raise Question(
            f"{source} holds {word}, where mothur writes whole numbers. What is its `decimal` mark?",
            source,
            answers,
        )
    return _with_taxa(replace(table, codes=None, words=None), sheet.path, label, settings)


def _with_taxa(table: RawTable, path: Path | None, label: str, settings: FileSettings) -> RawTable:
    """Name each OTU's lowest taxon or, given a `rank`, sum the OTUs of each taxon."""
    found = next(_taxonomies(table, path, label), None) if path else None
    if found is None:
        if settings.rank:
            raise InputError(
                f"{table.source} needs its cons.taxonomy file beside it, to be summed by `rank`."
            )
        return table
    source, lineages = found
    if not settings.rank:
        names = [f"{otu} {lineage[-1]}" for otu, lineage in zip(table.columns, lineages, strict=True)]
        return replace(table, columns=pd.Index(names), notes=(f"{source} gave each OTU's taxon.",))
    ranks = _RANKS[: max(map(len, lineages))]
    if (rank := settings.rank.replace("domain", "kingdom")) not in ranks:
        raise InputError(f"{source} lists no {rank}. Choose `rank` from: {', '.join(ranks)}.")
    taxa = np.array([";".join(lineage[: ranks.index(rank) + 1]) for lineage in lineages])
    sums = pd.DataFrame(table.numbers.T, columns=table.rows).groupby(taxa, sort=False).sum(min_count=1).T
    note = f"its {len(taxa):,} OTUs were summed by {rank}, as {source} gives it."
    return table_from_frame(sums.rename_axis("Group"), table.source, FileSettings(), note)


def _taxonomies(table: RawTable, path: Path, label: str) -> Iterator[tuple[str, list[list[str]]]]:
    """The taxonomy files beside `path` that fit its OTUs, with their lineages; the likeliest first."""

    def likeness(other: Path) -> tuple[bool, float]:
        return f".{label}." in other.name, difflib.SequenceMatcher(None, other.name, path.name).ratio()

    otus, totals = _unpadded(table.columns), np.nansum(table.numbers, axis=0)
    beside = sorted(other for other in path.parent.glob("[!.]*cons.taxonomy*") if other.is_file())
    for other in sorted(beside, key=likeness, reverse=True):
        if _is_taxonomy(sheet := TextSheet(other, other.name, FileSettings())):
            records = sheet.records(literal=True).set_axis(["otu", "size", "lineage"], axis=1)
            records = records.groupby(_unpadded(pd.Index(records["otu"]))).first().reindex(otus)
            # Every run numbers its OTUs alike, but another run's would hold fewer reads than some do here.
            if (pd.to_numeric(records["size"], errors="coerce").to_numpy() >= totals).all():
                yield (
                    other.name,
                    [_CONFIDENCE.sub("", text).strip("; ").split(";") for text in records["lineage"]],
                )


def _unpadded(otus: pd.Index) -> pd.Index:
    return otus.str.replace(r"(?<=\D)0+(?=\d)", "", regex=True).str.lower()


def _design(sheet: RawSheet) -> Part:
    """Samples and their treatments. Old files have two columns and no header."""
    first, *rest = [row for _, row in filled_rows(sheet.rows())] or [[]]
    is_headed = len(first) != 2 or first[0].lower() == "group" or names_patients(first[0])
    if not is_headed and any(row[1:] == first[1:] for row in rest):
        sheet = RawSheet(sheet.name, sheet.source, [["group", "treatment"], first, *rest])
    return Part(sheet.table, FORMAT, {"role": "metadata", "transpose": False})


def redundant_files(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """What mothur derives from a shared file is named after it, as is `final.0.03.subsample.shared`."""
    tables = [path for path in paths if without_gz(path).suffix in _TABLES]
    for path in tables:
        sources = (
            other
            for other in sorted(tables, key=lambda other: len(other.name))
            if other != path
            and ".shared" in other.suffixes
            and f"{stem_of(path)}.".startswith(f"{stem_of(other)}.")
        )
        if first := next(sources, None):
            yield path.name, f"it is derived from {first.name}"
