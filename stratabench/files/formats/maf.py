"""The Mutation Annotation Format: one row per mutation, read as 0 or 1 for each sample and gene."""

import re

import numpy as np
import pandas as pd

from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError
from stratabench.files import limits
from stratabench.files.formats.cbioportal_meta import description
from stratabench.files.sheet import Part, Parts, RawSheet, table_from_frame

FORMAT = "MAF"
_SILENT = (
    *("silent", "intron", "3'utr", "5'utr", "3'flank", "5'flank", "igr", "rna", "lincrna"),
    # Tables made from the output of VEP or ANNOVAR often keep its terms.
    *("synonymous_variant", "intron_variant", "3_prime_utr_variant", "5_prime_utr_variant"),
    *("upstream_gene_variant", "downstream_gene_variant", "intergenic_variant"),
    *("non_coding_transcript_exon_variant", "synonymous snv", "intronic", "intergenic", "utr3", "utr5"),
)
_NOT_SOMATIC: tuple[str, ...] = ("germline", "loh", "wildtype", "none", "uncalled")
_REFUTED = ("invalid", "redacted")
_ARTEFACT = r"(?i)\b(?:oxog|bpcr|bseq)\b"  # Other filters, such as wga, mark whole samples.
_PROMOTER = ("5'flank", "upstream_gene_variant")
_FILTER = "variant_classification_filter"
_NO_GENE = ("", "Unknown", "NA", ".")


def parts(sheet: RawSheet) -> Parts | None:
    if not (required := sheet.columns("tumorsamplebarcode", "hugosymbol")):
        if sheet.columns("tumorsamplebarcode", "chromosome", "referenceallele"):
            raise InputError(f"{sheet.source} is a MAF without Hugo_Symbol. Annotate its mutations first.")
        return None
    effect, flags = sheet.column("variantclassification"), sheet.column("filter")
    rules = {"mutationstatus": _NOT_SOMATIC, "fusionstatus": _NOT_SOMATIC}
    rules |= {"validationstatus": _REFUTED, "gdcvalidationstatus": _REFUTED}
    filters = {name: words for spelling, words in rules.items() if (name := sheet.column(spelling))}

    def read(source: str, settings: FileSettings) -> RawTable:
        records = sheet.records([*required, *filters, *filter(None, [effect, flags])], literal=True)
        samples, genes = (records[name] for name in required)
        counted, stated = ~genes.isin(_NO_GENE), description(sheet.path).get(_FILTER)
        for name, words in filters.items():
            counted &= ~records[name].str.lower().isin(words)
        if flags:
            counted &= ~records[flags].str.contains(_ARTEFACT)
        if effect:
            effects = records[effect].str.lower()
            silent = effects.isin(_SILENT if stated is None else re.findall(r"[^,\s]+", stated.lower()))
            counted &= ~silent | ((genes == "TERT") & effects.isin(_PROMOTER))
        kind = (
            "changes the protein, its splicing or TERT's promoter"
            if stated is None
            else f"passes the study's {_FILTER}"
        )
        note = (
            f"a gene is 1 where it has a somatic mutation that {kind}; "
            f"{counted.sum():,} of the {len(records):,} rows are such."
        )
        listed = pd.Series(_sequenced(sheet), dtype=object)
        altered = alterations(
            pd.concat([samples, listed], ignore_index=True),
            genes.where(counted).reindex(range(len(samples) + len(listed))),
            source,
        )
        return table_from_frame(altered, source, settings.model_copy(update={"id": None}), note)

    if not effect and sheet.column("fusion"):  # cBioPortal's former file of structural variants.
        return {sheet.name: Part(read, FORMAT, {"transpose": False, "transform": "none"}, "it lists fusions")}
    return {sheet.name: Part(read, FORMAT, {"role": "view", "transpose": False, "transform": "none"})}


def _sequenced(sheet: RawSheet) -> list[str]:
    """The samples that a remark lists, with or without a mutation."""
    remarks = (" ".join(row).partition(":") for row in sheet.head)
    return [name for tag, _, names in remarks if tag == "#sequenced_samples" for name in names.split()]


def alterations(samples: pd.Series, genes: pd.Series, source: str) -> pd.DataFrame:
    """1 for each pair of a sample and a gene. A sample whose genes are all missing has a row of zeros."""
    (rows, ids), (columns, symbols) = pd.factorize(samples), pd.factorize(genes, sort=True)
    limits.require_readable_shape(len(ids), len(symbols), source)
    altered = np.zeros((len(ids), len(symbols)), np.int8)
    altered[rows[columns >= 0], columns[columns >= 0]] = 1
    return pd.DataFrame(altered, ids.rename("sample_id"), symbols)
