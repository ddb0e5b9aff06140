"""QIIME's tables: the bar plot's download, sample metadata, and the taxonomy of features."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from stratabench.cohort.columns.names import is_clinical
from stratabench.cohort.columns.raw import RawTable, as_typed
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files import names
from stratabench.files.grid import Row, extent, filled_rows, ragged, table_from_rows
from stratabench.files.sheet import Part, Parts, RawSheet, Reader, typed

FORMAT = "QIIME 2"
_OLD_IDS = ("#SampleID", "#Sample ID")
# QIIME also allows `id`, `sampleid` and `sample_name`, but a table of any other origin may start with those.
_SAMPLE_IDS = re.compile(r"(?i:sample-id)|#Sample ?ID")
_FEATURE_IDS = re.compile(r"(?i:feature[ -]?id)|#OTU ?ID")
_INSDC = ("not applicable", "missing", "not collected", "not provided", "restricted access")
_LINEAGE = re.compile(r"([dk]|D_0)__.*|(Unassigned|Bacteria|Archaea|Eukaryota)(;.*)?")


def parts(sheet: RawSheet) -> Parts | None:
    corner = next(iter(sheet.header), "")
    if _FEATURE_IDS.fullmatch(corner) and ("Taxon" in sheet.header or any(map(_is_directive, sheet.head))):
        return {sheet.name: Part(sheet.table, FORMAT, unused="it describes features, not samples")}
    for header, below in itertools.pairwise(sheet.head):
        is_mapping = header[0].strip() in _OLD_IDS and "BarcodeSequence" in header
        is_named = _SAMPLE_IDS.fullmatch(header[0].strip()) and names.role_of(sheet.name) == "metadata"
        if is_mapping or _is_directive(below) or (is_named and sheet.path):
            return {sheet.name: _metadata_part(sheet, [cell.strip() for cell in header[: extent(header)]])}
    if sheet.header[:1] != ["index"] or not any(map(_LINEAGE.fullmatch, sheet.header[1:2])):
        return None
    is_taxon = [bool(_LINEAGE.fullmatch(name)) for name in sheet.header[1:]]
    taxa = len(is_taxon) - is_taxon[::-1].index(True)

    def columns(chosen: np.ndarray) -> Reader:
        return lambda source, own: sheet.table(source, own.model_copy(update={"id": "index"})).take_columns(
            chosen
        )

    stated = {"role": "view", "transpose": False, "transform": "counts"}
    found = {sheet.name: Part(columns(np.arange(taxa)), FORMAT, stated)}
    if taxa < len(is_taxon):
        rest = columns(np.arange(taxa, len(is_taxon)))
        found[f"{sheet.name}_metadata"] = Part(rest, FORMAT, {"role": "metadata", "transpose": False})
    return found


def _is_directive(row: Row) -> bool:
    return row[0].strip().startswith("#q2:")


def _metadata_part(sheet: RawSheet, header: Row) -> Part:
    """A row that starts with # is a remark or a directive, and a row may end early."""

    def rows() -> Iterator[tuple[int, Row]]:
        stripped = ((line, [cell.strip() for cell in row]) for line, row in filled_rows(sheet.rows()))
        return itertools.islice(itertools.dropwhile(lambda pair: pair[1][0] != header[0], stripped), 1, None)

    remarks = itertools.takewhile(lambda row: row[0].startswith("#"), (row for _, row in rows()))
    directives = {row[0].split(" ")[0]: dict(zip(header[1:], row[1:], strict=False)) for row in remarks}
    types = {name: kind.lower() for name, kind in directives.get("#q2:types", {}).items() if kind}
    if unknown := set(types.values()) - {"categorical", "numeric"}:
        raise InputError(
            f"{sheet.source}: #q2:types holds {some_of(sorted(unknown))}. Use categorical or numeric."
        )
    schemes = directives.get("#q2:missing", {})
    absent = [_INSDC if schemes.get(name) == "INSDC:missing" else () for name in header]

    def read(source: str, settings: FileSettings) -> RawTable:
        cells = [header]
        for line, row in (pair for pair in rows() if not pair[1][0].startswith("#")):
            if extent(row) > len(header):
                raise ragged(source, line, extent(row), len(header))
            filled = zip(row + [""] * len(header), absent, strict=False)
            cells.append(["" if cell in terms else cell for cell, terms in filled])
        return table_from_rows(
            cells, source, settings.model_copy(update={"id": settings.id or as_typed(header[0])})
        )

    is_mapping = "BarcodeSequence" in header and not (names.role_of(sheet.name) or is_clinical(sheet.name))
    # Declaring numbers to be numbers would hide a code such as -999 from the reader's question.
    categories = {name: kind for name, kind in types.items() if kind == "categorical"}
    return typed(
        Part(read, FORMAT, {"transpose": False} | ({"role": "metadata"} if is_mapping else {})), categories
    )
