"""GEO's SOFT: entities that start at a `^` line, each with `!` attributes and tables."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stratabench.cohort.columns.raw import MISSING, RawTable, require_numbers
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError
from stratabench.files import limits
from stratabench.files.formats import geo
from stratabench.files.formats.layers import layered_part
from stratabench.files.grid import Row
from stratabench.files.locate import stem_of
from stratabench.files.sheet import Part, Parts, RawSheet, table_from_frame, table_of_records

FORMAT = "GEO SOFT"
_START = re.compile(r"\^(database|series|platform|sample|dataset|annotation)\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"^([\^!][^=\n]*)=?(.*)", re.MULTILINE)
_TABLE_END = re.compile(r"\n!(?i:\w+_table_end)")
_MATRIX = re.compile(r"(GSE\d+)(-GPL\d+)?_series_matrix")
_VIEW = {"role": "view", "transpose": False}
_Column = tuple[str, pa.Array, pa.Array]  # A sample, its probes, and their values as text.


@dataclass
class _Entity:
    """Labels are in lower case. `tables` gives the place of each in the text, by its title."""

    kind: str
    accession: str
    attributes: dict[str, Row] = field(default_factory=lambda: defaultdict(list))
    tables: dict[str, slice] = field(default_factory=dict)

    def first(self, label: str) -> str:
        return next(iter(self.attributes.get(label, ())), "")

    def table(self, text: str) -> str:
        return text[next(iter(self.tables.values()))]


def parts(sheet: RawSheet) -> Parts | None:
    if not sheet.head or not _START.match(sheet.head[0][0]):
        return None
    text = sheet.text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in sheet.text else sheet.text
    entities = _entities(text, sheet.source)
    if dataset := next((own for own in entities if own.kind == "dataset" and own.tables), None):
        subsets = [own for own in entities if own.kind == "subset"]
        values = Part(partial(_dataset, dataset.table(text)), FORMAT, _VIEW)
        return {sheet.name: values} | geo.metadata_parts(sheet.name, _memberships(subsets), FORMAT)
    if samples := [own for own in entities if own.kind == "sample"]:
        return _series_parts(sheet.name, text, samples) | {
            f"{sheet.name}_{title or 'table'}": Part(
                partial(_table, text[place]), FORMAT, unused="it is a table that the submitter laid out"
            )
            for own in entities
            if own.kind == "series"
            for title, place in own.tables.items()
        }
    if platform := next((own for own in entities if own.tables), None):
        read = partial(_table, platform.table(text))
        return {sheet.name: Part(read, FORMAT, unused="it describes features, not samples")}
    raise InputError(f"{sheet.source} is a SOFT file without samples. Download the series' family file.")


def redundant_files(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """GEO offers each series in both forms."""
    matrices = {match[1]: path.name for path in paths if (match := _MATRIX.match(path.name))}
    for path in paths:
        if ".soft" in path.suffixes and (matrix := matrices.get(stem_of(path).removesuffix("_family"))):
            yield path.name, f"{matrix} holds the same series"


def _entities(text: str, source: str) -> list[_Entity]:
    entities, position = [_Entity("", "")], 0
    while line := _ATTRIBUTE.search(text, position):
        label, value, position = line[1].strip().lower(), line[2].strip(), line.end()
        if label.startswith("^"):
            entities.append(_Entity(label[1:], value))
        elif not label.endswith("_table_begin"):
            entities[-1].attributes[label].append(value)
        elif end := _TABLE_END.search(text, position):
            if "\n" in text[position : end.start()].strip():  # More than a header.
                entities[-1].tables[value] = slice(position, end.start())
            position = end.end()
        else:
            raise InputError(
                f"{source} ends within the table of {entities[-1].accession}. Download it again."
            )
    return entities


def _table(text: str, source: str, settings: FileSettings) -> RawTable:
    """Empty cells at the end of a row may be left off."""
    header, *rows = (line.rstrip().split("\t") for line in text.split("\n") if line.strip())
    records = ((row + [""] * len(header))[: len(header)] for row in rows)
    return table_of_records(header, records, source, settings)


def _columns(text: str, headings: str) -> dict[str, pa.Array]:
    """The columns of a table whose headings match. A family holds millions of lines, so Arrow splits them."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    lines = lines.filter(pc.invert(pc.utf8_is_space(pc.utf8_rpad(lines, 1))))
    header = [name.strip().upper() for name in lines[0].as_py().split("\t")]
    places = {name: at for at, name in enumerate(header) if re.fullmatch(headings, name)}
    last = max(places.values(), default=0)
    padded = pc.binary_join_element_wise(
        lines[1:], *(pa.scalar(own, lines.type) for own in ("\t" * last, ""))
    )
    cells = pc.split_pattern(padded, "\t", max_splits=last + 1)
    return {name: pc.utf8_trim_whitespace(pc.list_element(cells, at)) for name, at in places.items()}


def _dataset(text: str, source: str, settings: FileSettings) -> RawTable:
    columns = _columns(text, r"ID_REF|GSM\d+")
    if (probes := columns.pop("ID_REF", None)) is None or not columns:
        raise InputError(f"{source}: its table lacks ID_REF or the samples. Download it again.")
    return _matrix(((name, probes, own) for name, own in columns.items()), source, settings)


def _memberships(subsets: list[_Entity]) -> pd.DataFrame:
    """A DataSet lists the samples that have each value of each variable."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for subset in subsets:
        members = re.findall(r"GSM\d+", ",".join(subset.attributes["!subset_sample_id"]))
        columns[subset.first("!subset_type")] |= dict.fromkeys(members, subset.first("!subset_description"))
    return pd.DataFrame(columns, dtype=object).rename_axis("geo_accession")


def _series_parts(name: str, text: str, samples: list[_Entity]) -> Parts:
    """A sample is of one platform, so each platform is a cohort. That with most samples is the default."""
    platforms: dict[str, list[_Entity]] = defaultdict(list)
    for sample in (own for own in samples if own.tables):
        platforms[sample.first("!sample_platform_id")].append(sample)
    lines = [
        [label, *cells]
        for label in dict.fromkeys(label for own in samples for label in own.attributes)
        for cells in itertools.zip_longest(*(own.attributes.get(label, ()) for own in samples), fillvalue="")
    ]
    described = geo.sample_table(lines, [own.accession for own in samples])
    found = geo.metadata_parts(name, described, FORMAT, has_values=bool(platforms))
    if not platforms:
        return found
    by_size = sorted(platforms, key=lambda platform: -len(platforms[platform]))
    layers = {platform: partial(_samples, text, platforms[platform]) for platform in by_size}
    return {name: layered_part(layers, FORMAT, _VIEW)} | found


def _samples(text: str, samples: list[_Entity], source: str, settings: FileSettings) -> RawTable:
    def column(sample: _Entity) -> _Column:
        if len(own := _columns(sample.table(text), "ID_REF|VALUE")) < 2:
            raise InputError(f"{source}: the table of {sample.accession} lacks ID_REF or VALUE.")
        return sample.accession, own["ID_REF"], own["VALUE"]

    return _matrix(map(column, samples), source, settings)


def _matrix(columns: Iterable[_Column], source: str, settings: FileSettings) -> RawTable:
    values, before, index = dict[str, pd.Series](), pa.array([]), pd.Index([])
    absent = pa.array([word.strip().lower() for word in (*MISSING, *settings.missing)], pa.large_string())
    for sample, probes, words in columns:
        limits.require_readable_shape(len(values) + 1, len(probes), source)
        if not probes.equals(before):
            before, index = probes, pd.Index(probes.to_pylist(), dtype=object)
        if index.has_duplicates:
            raise InputError(f"{source}: the table of {sample} repeats an ID_REF.")
        if settings.decimal or (numbers := _plain_numbers(words, absent)) is None:
            records = map(list, zip(index, words.to_pylist(), strict=True))
            require_numbers(table := table_of_records(["", sample], records, source, settings))
            numbers = table.numbers[:, 0]
        values[sample] = pd.Series(numbers, index)
    return table_from_frame(pd.concat(values, axis=1).T.rename_axis("geo_accession"), source, settings)


def _plain_numbers(words: pa.Array, absent: pa.Array) -> np.ndarray | None:
    known = pc.if_else(pc.is_in(pc.ascii_lower(words), absent), None, words)
    try:
        return known.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
