"""What stands in a matrix besides one value for each sample and feature."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort.column_names import words_of
from stratabench.cohort.technical import role_by_name
from stratabench.errors import InputError, some_of
from stratabench.files import names
from stratabench.files.columns import leave_out
from stratabench.files.config import FileSettings, Settings
from stratabench.files.ids import comparable
from stratabench.files.ledger import Ledger
from stratabench.files.sources import Entry
from stratabench.files.table import RawTable

_MEASURE = (
    r"(?:raw|read|norm(?:ali[sz]ed)?|expected)?[ _.]?counts?|tpm|[fr]pkm|cpm|num|frac|(?:avg_)?signal"
    r"|abs_call"
    r"|detection[ _.]?p[ _.-]?val(?:ue)?|p[ _.-]?val(?:ue)?|beta|intensity|area|height|abundance|reads"
)
_MEASURED = re.compile(
    rf"(?P<sample>.+?)[ _.:|-]+(?P<last>{_MEASURE})|(?P<first>{_MEASURE})[ _.:|-]+(?P<of>.+)", re.I
)
_COVARIATE = re.compile(
    r"age( .*)?|sex|gender|bmi|batch|plate|run|lane|weight|height|stage|grade|rin|(injection|run) order"
)
_EDGE = 30
_WIDE, _SERIAL_WIDE = 50, 20


def one_column_per_sample(entry: Entry, ledger: Ledger) -> None:
    """Of several measures of each sample, such as counts and TPM, keep the one that is asked for."""
    table, wanted = entry.table, entry.settings.measure
    if entry.format or entry.settings.transpose is False or entry.role not in ("view", "held_out"):
        return
    if wanted:
        like = re.compile(
            rf"(.+?)[ _.:|-]+{re.escape(wanted)}|{re.escape(wanted)}[ _.:|-]+(.+)", re.IGNORECASE
        )
        samples = {name: match[1] or match[2] for name in table.columns if (match := like.fullmatch(name))}
        if not samples:
            raise InputError(
                f"{table.source} has no column of the measure {wanted!r}. It has {some_of(table.columns)}."
            )
        ledger.notes.append(f"{table.source}: only the {len(samples):,} columns of {wanted!r} were read.")
        entry.table = replace(table.only(samples), columns=pd.Index(samples.values(), dtype=object))
        entry.settings.transpose = True
    elif names.names_features(table.corner) or names.are_accessions(table.rows) or table.corner == "name":
        measures: dict[str, set[str]] = {}
        for match in filter(None, map(_MEASURED.fullmatch, table.columns[:2000])):
            measures.setdefault(match["last"] or match["first"], set()).add(match["sample"] or match["of"])
        if len(measures) > 1 and len(set.intersection(*measures.values())) > 1:
            raise InputError(
                f"{table.source} has several columns for each sample: {some_of(measures)}. Which is to be "
                "clustered? Give it for this file in cohort.yaml, as `measure: NAME`."
            )


def without_annotations(table: RawTable, known: Collection[str], ledger: Ledger) -> RawTable:
    """Drop the columns, such as a gene's symbol or length, that stand beside the patients of a matrix.

    `known` holds the other files' IDs, as `comparable` gives them.
    """
    outer = [*table.columns[:_EDGE], *table.columns[-_EDGE:]]
    numbered = np.array([any(map(str.isdigit, name)) for name in table.columns])
    # Where every sample's ID has a digit, the words before the first and after the last are no samples.
    inside = np.maximum.accumulate(numbered) & np.maximum.accumulate(numbered[::-1])[::-1]
    words = (
        table.columns[~inside]
        if numbered.sum() > 3 and numbered[inside].all() and inside.mean() > 0.5
        else ()
    )
    described = [
        *filter(names.describes_features, outer),
        *(name for name in words if name and not comparable([name]) <= set(known)),
    ]
    annotation = table.columns.isin(described)
    if table.codes is not None:
        texts = table.is_text.sum(axis=0)
        wordy = texts > 0.9 * (len(table.rows) - table.missing.sum(axis=0))
        if wordy.mean() < 0.5 and texts[~wordy].mean() < 0.01 * len(table.rows):
            annotation |= wordy
    return leave_out(table, table.columns[annotation], "it describes the features", ledger)


def split_metadata(entry: Entry, settings: Settings, known: Collection[str], ledger: Ledger) -> list[Entry]:
    """Take a view's batches, and the variables at either end of its matrix, as a table of metadata.

    `known` are the columns that an earlier cohort's model draws on.
    """
    table, own = entry.table, entry.settings
    if entry.role != "view":
        return []
    stated = {*own.types, *own.transforms, *own.of_endpoint.columns_used}
    beside = [name for name in _beside_matrix(entry) if name not in stated]
    batches = [name for name in _outer(table.columns) if _is_batch(table, name, settings)]
    moved = [
        name for name in dict.fromkeys([*beside, *batches]) if name not in own.keep and name not in known
    ]
    if len(moved) in (0, len(table.columns)):
        return []
    entry.table, name = table.without(moved), f"{entry.name}_metadata"
    for column in moved:
        own.types.pop(column, None)
        ledger.column(
            table.source, column, "metadata", "left out: it describes the samples; `keep` clusters it"
        )
    theirs = settings.files.get(name, FileSettings()).model_copy(deep=True)
    described = replace(table.only(moved), source=f"{table.source} [metadata]").without(theirs.drop)
    return (
        [Entry(name, "metadata", described, theirs)]
        if len(described.columns) and theirs.role != "ignore"
        else []
    )


def _outer(columns: pd.Index) -> pd.Index:
    return columns if len(columns) < 10 * _EDGE else columns[:_EDGE].append(columns[-_EDGE:])


def _is_batch(table: RawTable, name: str, settings: Settings) -> bool:
    """Among clinical variables, a bare `site` is as likely a tumour's as a study's."""
    if name in settings.technical:
        return settings.technical[name] in ("batch", "quality")
    if (
        role_by_name(name) != "batch"
        or re.fullmatch(r"site( \d+)?", words_of(name))
        or (table.values(name) % 1 > 0).any()
    ):
        return False
    return 2 * table.text(name).nunique() <= len(table.rows)


def _beside_matrix(entry: Entry) -> list[str]:
    """The columns outside an assay's block of numbers, up to the innermost word or covariate."""
    table, width = entry.table, len(entry.table.columns)
    if width < _SERIAL_WIDE or names.is_clinical(entry.name) or entry.settings.default_type == "categorical":
        return []
    outer = np.unique(np.r_[: min(_EDGE, width // 2), width - min(_EDGE, width // 2) : width])
    edges = table.take_columns(outer)
    is_words = edges.is_text.sum(axis=0) > (~edges.missing).sum(axis=0) * 0.9
    marked = outer[is_words | [bool(_COVARIATE.fullmatch(words_of(name))) for name in edges.columns]]
    if not len(marked):
        return []
    start, stop = (
        marked[marked < width / 2].max(initial=-1) + 1,
        marked[marked >= width / 2].min(initial=width),
    )
    assay = table.take_columns(np.arange(start, stop))
    is_serial = (
        names.are_accessions(assay.columns) or len({re.sub(r"\d+", "", name) for name in assay.columns}) == 1
    )
    if stop - start < (_SERIAL_WIDE if is_serial else _WIDE) or (assay.is_text.mean(axis=0) > 0.5).any():
        return []
    if not is_words.any():  # A gene may be called RIN or AGE.
        return [name for name in table.columns[marked] if is_serial or not name.isupper()]
    return [*table.columns[:start], *table.columns[stop:]]
