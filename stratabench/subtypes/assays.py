"""What a view measures, as far as its name and values show. This decides only wording and figures."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from stratabench.cohort import categorical_columns
from stratabench.cohort.columns.names import is_clinical, plain
from stratabench.genes.identifiers import approved_symbols, holds_genes
from stratabench.genes.loci import loci
from stratabench.prepare.taxa import is_named_as_taxa

Assay = Literal["clinical", "mutations", "altered genes", "alterations", "copy number", "taxa", "other"]

EVENT_VERBS: dict[Assay, str] = {"mutations": "mutated", "altered genes": "altered", "alterations": ""}

_MUTATIONS = re.compile(r"\b(mut(ation|ated|ant)?s?|maf|snvs?|somatic)\b")
_ALTERATIONS = re.compile(
    r"\b(cytogen\w*|karyotypes?|fusions?|alterations?|aberrations?|variants?|lesions?)\b"
)
_COPY_NUMBER = re.compile(r"\b(s?cn[av]s?|cn|copy ?numbers?|gistic ?2?|seg|segments?|a?cgh)\b")
_SAMPLED_NAMES = 200
_FEWEST_FEATURES = 10


def holds_clinical_data(name: str, table: pd.DataFrame) -> bool:
    return is_clinical(name) or bool(categorical_columns(table).any())


def assay_of(name: str, table: pd.DataFrame) -> Assay:
    """`table` is as it was read."""
    if holds_clinical_data(name, table):
        return "clinical"
    words, sample = plain(name), table.iloc[:, :: -(-table.shape[1] // _SAMPLED_NAMES)]
    values = sample.to_numpy(dtype=float)
    values = values[~np.isnan(values)]
    if len(values) and ((values == 0) | (values == 1)).all():
        if _MUTATIONS.search(words):
            return "mutations"
        if holds_genes(approved_symbols(sample.columns)):
            return "altered genes"
        return "alterations" if _ALTERATIONS.search(words) or _COPY_NUMBER.search(words) else "other"
    if table.shape[1] < _FEWEST_FEATURES or not len(values):
        return "other"
    # Peaks and methylated regions have coordinates too, but are neither centred on 0 nor alike along an arm.
    if _COPY_NUMBER.search(words) or (values.min() < 0 and _is_segmented(table)):
        return "copy number"
    return "taxa" if is_named_as_taxa(name, table) else "other"


def _is_segmented(table: pd.DataFrame) -> bool:
    run = table.iloc[:, :_SAMPLED_NAMES]
    placed = loci(run.columns, genes=False)
    if 2 * len(placed) <= run.shape[1]:
        return False
    values = run[placed.index].to_numpy(dtype=float)
    return bool(np.nanmedian(np.abs(np.diff(values))) < 0.1 * np.nanstd(values))
