"""Rows that are no patients: blanks, pooled quality controls and calibrators."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import plain, spread_sample
from stratabench.cohort.columns.raw import RawTable
from stratabench.errors import some_of

_SURE = (
    r"[a-z]*blanks?|blk|ntc|no template( control)?|calibra(tor|nt|tion)s?|pool(ed)? ?qcs?|qc ?pool|qa ?qc"
    r"|quality controls?|(kit|extraction|pcr|plate|process|reagent) (neg(ative)?|control|ctrl)"
    r"|mock community|zymo(biomics)?|nist|srm|solvent"
)
_POOLED = r"[spthlm]?qcs?|pool(ed|s)?"
# These also name the arms of a study. `control` alone always does.
_LIKELY = (
    r"buffer|water|mock|std|standards?|cal|ltr|ref(erence)?|bridge|empty|wash"
    r"|(neg|pos)(ative|itive)? ?(control|ctrl|con)s?"
)
_ANY = f"{_SURE}|{_POOLED}|{_LIKELY}"
_PADDING = re.compile(r"\b(samples?|study|plasma|serum|lab|low|mid|high|extraction|process|reagent|field)\b")
_NAMES_SAMPLES = re.compile(r"(sample|specimen|injection|well) ?(type|class|kind|role|category)|.*\bqc\b.*")
_NAMES_GROUPS = re.compile(r"(.* )?(type|class|label|group|kind|role|category|condition|description|sample)")
_FLAGS_CONTROLS = re.compile(rf"is (a )?({_SURE}|{_POOLED})( sample)?")
_HINTS = re.compile(rf"\b({_ANY}|neg|pos|controls?|ctrl|ctl|pbs|saline|h o|air)\b")
_MOST_LEVELS = 50


class Controls(NamedTuple):
    """For each row, why it is a control, or else an empty string; and whether it only may be one."""

    reasons: np.ndarray
    doubtful: np.ndarray


def find_controls(table: RawTable) -> Controls:
    """Those that the table's format, one of its columns or their own names mark."""
    found = Controls(np.full(len(table.rows), "", object), np.zeros(len(table.rows), bool))
    _mark_by_name(table, found)
    searched = table.searched
    for at, (name, is_text) in enumerate(zip(searched.columns, searched.text_columns, strict=True)):
        if _FLAGS_CONTROLS.fullmatch(plain(name)):
            text = searched.text(at).dropna().str.lower()
            flagged = searched.text(at).isin(["1", "TRUE", "True", "true", "yes", "Yes", "Y"]).to_numpy()
            if text.nunique() <= 2 and flagged.mean() < 0.5:
                found.reasons[flagged] = f"a control, as {name!r} says"
        elif is_text:
            _mark_by_column(name, *searched.coded(at), found)
    _mark_by_gaps(searched, found)
    for name, (role, reason) in table.stated.items():
        if role == "control":
            found.reasons[table.rows == name] = reason
    return found._replace(doubtful=found.doubtful & (found.reasons == ""))


def ask_about_controls(source: str, ids: Collection[str]) -> Question:
    return Question(
        f"{source}: {some_of(ids, 8)} may be laboratory controls, by their names or their type. Are they?",
        source,
        [
            Answer("those rows are controls", {"controls": "drop"}),
            Answer("those rows are patients", {"keep": list(ids)}),
        ],
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", plain(text)))


def _mark_by_column(column: str, codes: np.ndarray, levels: list[str], found: Controls) -> None:
    """One word alone may be a province, an arm or an empty answer, so something else must bear it out."""
    if len(levels) > _MOST_LEVELS:
        return
    words = [" ".join(_PADDING.sub("", _words(level)).split()) for level in levels]
    marked = [at for at, word in enumerate(words) if re.search(rf"^({_ANY})( ({_ANY}))?$|\b({_SURE})$", word)]
    if not marked or len(marked) == len(levels):
        return
    telling = {words[at] for at in marked if re.search(rf"\b({_SURE}|{_POOLED})\b", words[at])}
    rows, name = np.isin(codes, marked), plain(column)
    is_of_samples = _NAMES_SAMPLES.fullmatch(name)
    is_named_too = ((found.reasons != "") | found.doubtful)[rows].mean() > 0.5
    if telling and (is_of_samples or is_named_too or len(telling) > 1 or _NAMES_GROUPS.fullmatch(name)):
        for at in marked:
            if is_of_samples or words[at] in telling:
                found.reasons[codes == at] = f"a control, whose {column!r} is {levels[at]!r}"
        found.doubtful[rows] = True
    elif rows.mean() < 0.3 and (is_of_samples or (telling and "sample" in map(_words, levels))):
        found.doubtful[rows] = True


def _mark_by_gaps(table: RawTable, found: Controls) -> None:
    """A control has no age or diagnosis. That bears out a faint hint, if no fuller row has the same cell."""
    if not table.text_columns.any() or len(table.rows) < 10:
        return
    gaps = table.missing.sum(axis=1)
    is_bare = gaps - np.median(gaps) >= max(3, len(table.columns) / 4)
    for at in np.flatnonzero(table.text_columns).tolist() if is_bare.any() else ():
        codes, levels = table.coded(at)
        for code in np.setdiff1d(codes[is_bare], [-1, *codes[~is_bare]]):
            rows = codes == code
            # Healthy controls lack the variables of the disease too, but they are many.
            if rows.sum() <= 3 and rows.mean() <= 0.1 and _HINTS.search(_words(levels[code])):
                found.doubtful[rows] = True


def _mark_by_name(table: RawTable, found: Controls) -> None:
    ids = pa.array(table.rows.to_numpy(object), pa.string())
    near = pc.match_substring_regex(pc.ascii_lower(ids), _ANY.replace("[a-z]*", "").replace(" ", ".?"))
    candidates = np.flatnonzero(near.to_numpy(zero_copy_only=False))
    if not len(candidates):
        return
    sample = spread_sample(table.rows)
    # Among random codes, such as TCGA's, QC is just another pair of letters.
    lengths = set(map(len, sample)) if len(set(map(_words, sample))) > max(10, len(sample) / 4) else set()
    found_words = {}
    for at in candidates:
        name = table.rows[at]
        match = re.search(rf"\b({_SURE})\b", _words(name)) or re.search(rf"\b({_ANY})\b", _words(name))
        if match and not (len(match[0]) <= 3 and len(name) in lengths and _words(name) != match[0]):
            found_words[at] = match[0]
    if not found_words:
        return
    kinds = pd.Series(found_words)
    kinds = kinds[kinds.groupby(kinds).transform("size") < len(table.rows) / 2]
    is_sure = kinds.str.fullmatch(_SURE)
    for kind, rows in kinds.groupby(kinds).groups.items():
        is_pooled = re.fullmatch(_POOLED, kind) and (is_sure.any() or _stand_out(table, rows, kinds.index))
        if re.fullmatch(_SURE, kind) or is_pooled:
            found.reasons[rows] = "a control, by its name"
        else:
            found.doubtful[rows] = len(kinds) < len(table.rows) / 3 or bool(re.fullmatch(_POOLED, kind))


def _stand_out(table: RawTable, rows: pd.Index, suspects: pd.Index) -> bool:
    """Whether they lie nearer to the middle of the others than patients do, or much further from it."""
    values = pd.DataFrame(table.searched.dense_numbers).dropna(axis=1, how="all")
    others = values.drop(suspects)
    gaps = (values.loc[rows] - others.median()).abs() / (others - others.median()).abs().median()
    finite = gaps.to_numpy()[np.isfinite(gaps.to_numpy())]
    return len(finite) >= 30 and not 0.7 < np.median(finite) < 2
