"""Segmented copy number (SEG): one row per segment, read as the mean over each chromosome arm."""

import re

import numpy as np
import pandas as pd

from stratabench.cohort.columns.raw import RawTable, require_numbers
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError, some_of
from stratabench.files.formats.cbioportal_meta import description
from stratabench.files.sheet import Part, Parts, RawSheet, table_from_frame
from stratabench.genes.loci import centromeres, likely_build, overhangs

FORMAT = "SEG"
_ACROCENTRIC = (13, 14, 15, 21, 22)  # Their short arms hold only repeats.
_COLUMNS = (
    "chrom|chromosome|chr",
    "locstart|start|startbp|startposition|startpos",
    "locend|end|endbp|endposition|endpos|stop",
    "segmean|segmentmean|segcn|meanlog2copyratio",
)
_NAMED_SEG = re.compile(r".*\.(seg|cbs)(\.(txt|tsv|csv))?(\.gz)?", re.IGNORECASE)
_GRCH38 = re.compile(r"(hg|grch|b)38", re.IGNORECASE)
_MOST_OVERHANG = 10  # Megabases. The chromosomes of hg18 are within 5 of later builds'.


def parts(sheet: RawSheet) -> Parts | None:
    columns = sheet.columns(*_COLUMNS)
    ids = sheet.column("id", "sample", "sampleid", "gdcaliquot") or next(iter(sheet.header), "")
    if not columns and (
        _NAMED_SEG.fullmatch(sheet.source) or description(sheet.path).get("datatype") == "SEG"
    ):
        ids, *columns = _by_position(sheet)
    if not columns or not ids or ids in columns:
        return None

    def read(source: str, settings: FileSettings) -> RawTable:
        records = sheet.records([settings.id if settings.id in sheet.header else ids, *columns])
        settings = settings.model_copy(update={"id": None})
        segments = table_from_frame(records.set_index(records.columns[0])[columns[1:]], source, settings)
        require_numbers(segments)
        chromosomes = records[columns[0]].str.replace(r"(?i)^chr0?|^0|\.0$", "", regex=True).to_numpy()
        furthest = pd.Series(segments.numbers[:, 1] / 1e6).groupby(chromosomes).max()
        build = _build(furthest, description(sheet.path).get("reference_genome_id", source), source)
        arms = _arm_means(chromosomes, segments, centromeres(build))
        if arms.empty:
            raise InputError(
                f"{source} has no segment with a value on chromosomes 1 to 22. It names "
                f"{some_of(records[columns[0]].unique())}."
            )
        note = (
            f"each of {arms.shape[1]} arms of the autosomes in {build} has its segments' mean of "
            f"{columns[-1]!r}, weighted by length. X and Y are left out, since "
            "they would sort patients by sex."
        )
        return table_from_frame(arms, source, settings, note)

    return {sheet.name: Part(read, FORMAT, {"role": "view", "transpose": False, "transform": "none"})}


def _by_position(sheet: RawSheet) -> list[str]:
    """IGV ignores the headings: it takes the first four columns, and the last as the value."""
    header = sheet.header
    if len(header) < 5 or len({*header[:4], header[-1]} - {""}) < 5 or header[2].isdecimal():
        raise InputError(
            f"{sheet.source} is no SEG file: it needs a header, over a sample, a chromosome, a start, an end "
            f"and lastly the value. It starts with {some_of(header)}."
        )
    # DNAcopy and ASCAT write further columns after the value.
    return [*header[:4], sheet.column(*_COLUMNS[-1].split("|"), "log2", "copynumber") or header[-1]]


def _build(furthest: pd.Series, named: str, source: str) -> str:
    build = likely_build(furthest, "GRCh38" if _GRCH38.search(named) else "GRCh37")
    past = overhangs(furthest)[build].loc[lambda megabases: megabases > _MOST_OVERHANG]
    # A round number may stand for a whole chromosome's end, so the lack of our last ones must bear this out.
    if len(past) and "19" in furthest and "22" not in furthest:
        raise InputError(
            f"{source} has segments far past the end of the human chromosomes {some_of(past.index)}. Only "
            "human arms are known: for another species, give a table of samples by regions."
        )
    return build


def _arm_means(chromosomes: np.ndarray, segments: RawTable, middles: pd.Series) -> pd.DataFrame:
    samples, ids = pd.factorize(segments.rows)
    known, means = ~np.isnan(segments.numbers).any(axis=1), {}
    for chromosome in range(1, 23):
        megabases = middles[str(chromosome)]
        own = known & (chromosomes == str(chromosome))
        start, end, value = segments.numbers[own].T
        for arm, bounds in (("p", (0, megabases * 1e6)), ("q", (megabases * 1e6, np.inf))):
            length = np.maximum(np.clip(end + 1, *bounds) - np.clip(start, *bounds), 0)
            if length.any() and not (arm == "p" and chromosome in _ACROCENTRIC):
                total, covered = (np.bincount(samples[own], of, len(ids)) for of in (length * value, length))
                means[f"chr{chromosome}{arm}"] = total / np.where(covered > 0, covered, np.nan)
    return pd.DataFrame(means, ids.rename("sample_id"))
