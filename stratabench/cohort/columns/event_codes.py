"""Which values of a column mean that the event happened."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import plain, stated_coding, words_of
from stratabench.cohort.columns.raw import RawTable
from stratabench.errors import some_of

_RELAPSE = "relapsed?|recurr(ed|ence)( progressed)?|progress(ed|ion)|metastasis"
_DEATH = (
    "dead|died|death|deceased|expired|dod|exitus|non ?survivor"
    "|muerto|fallecido|verstorben|tot|d[eé]c[eé]d[eé]"
)
_OTHER_CAUSE = rf"competing( \w+)?|({_DEATH})( \w+)? (other|unrelated|non \w+|without)( .*)?|doc"
_WORDS = {  # The first that fits counts.
    "competing": _OTHER_CAUSE,
    "censored": rf"(still )?(alive|living)|censor(ed|ing)?|surviv(ed|or)|ned|vivo|vivant|lebend"
    rf"|lost( to follow ?up)?|(no|not|non) ?(event|responder|dead|death|{_RELAPSE})"
    rf"|(event|disease|death|{_RELAPSE}) ?free",
    "death": rf"({_DEATH})( .*)?",
    "relapse": _RELAPSE,
    "event": "event|responder",
    "ill": "(alive|living) .*|awd",
    "yes": "true|t|yes|y|ja|oui|s[ií]",
    "no": "false|f|no|n|nein|non",
}
_UNKNOWN = "unknown|unk|not (reported|known|available|evaluable)|ne"
_COMPOSITE = ("PFS", "DFS", "RFS", "EFS", "DMFS", "MFS")  # Death counts as their event.
_OVERALL = ("OS", "survival")
_INVERTED = r"(alive|living|survived|survivor|censor|censored|censoring|cens|cnsr)\b"
_NEUTRAL = r"(.* )?vital.*|(overall )?surv(ival)?|.* free( survival)?"
_YES_IS_UNCLEAR = rf"({_NEUTRAL})( status)?"  # Under `survival status`, 1 is a death, but yes may be a life.


class Code(IntEnum):
    CENSORED = 0
    EVENT = 1
    COMPETING = 2


_RESPONSES = {
    Code.EVENT: r"p? ?cr|[ivg]*pr|(complete|partial) (remission response|response|remission)",
    Code.CENSORED: r"[spr]d|(stable|progressive|residual|persistent) disease",
}


class UnclearCoding(Question):
    """Neither a column's name nor its values say which of them is the event."""


class Events(NamedTuple):
    """Each patient's `Code`, NaN where it is not known, and a phrase that says how they were read."""

    codes: np.ndarray
    meaning: str


def distinct_words(table: RawTable, column: str) -> pd.Series:
    """A column as lower-case text, with 1.0 as 1, and without the words for an unknown value."""
    codes, words = table.coded(column)
    text = pd.Series(words, dtype="string").str.lower().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    text = text.mask(text.str.fullmatch(_UNKNOWN))
    return pd.Series(text.array.take(codes, allow_fill=True), table.rows)


def read_events(
    table: RawTable,
    column: str,
    name: str | None,
    stated: Mapping[str, Code],
    dated: np.ndarray | None = None,
) -> Events:
    """The events of the endpoint `name`, which is None for a binary outcome.

    `stated` gives the user's codes, if any. `dated` marks the patients for whom a time of death is given.
    """
    text = distinct_words(table, column)
    found = sorted(text.dropna().unique())
    if stated:
        coding = _as_set(found, stated)
    elif name is None:
        coding = _binary(found, column)
    else:
        coding = _understood(found, column, name) or _corroborated(text, found, dated)
    if coding is None:
        counts = ", ".join(
            f"{word!r} ({count:,})" for word, count in text.value_counts().sort_index()[:8].items()
        )
        raise UnclearCoding(
            f"{table.source}: column {column!r} holds {counts}. Which is the event? All other values are "
            "censored, except any that you list as `competing_values`.",
            table.source,
            [
                Answer(f"the event is {word!r}", {"event_values": [word]})
                for word in found[3::-1]
                if _kind(word) != "censored" or word[0].isdigit()
            ],
        )
    events, others = (
        [word for word in found if coding[word] == code] for code in (Code.EVENT, Code.COMPETING)
    )
    meaning = f"an event is {some_of(events) or 'never seen'}" + f", and {some_of(others)} competes" * bool(
        others
    )
    return Events(text.astype(object).map(coding).to_numpy(float), meaning)


def is_binary(table: RawTable, column: str) -> bool:
    found = list(distinct_words(table, column).dropna().unique())
    return 2 <= len(found) <= 20 and _binary(found, column) is not None


def has_words_of_events(table: RawTable, column: str) -> bool:
    """Whether it holds a word such as dead or censored."""
    kinds = {_kind(word) for word in distinct_words(table, column).dropna().unique()[:20]}
    return bool(kinds - {None, "yes", "no"})


def has_other_causes(table: RawTable, column: str) -> bool:
    kinds = {_kind(word) for word in distinct_words(table, column).dropna().unique()[:20]}
    return {"competing", "death", "censored"} <= kinds


def _as_set(found: list[str], stated: Mapping[str, Code]) -> dict[str, Code] | None:
    coding = {word: stated.get(word, Code.CENSORED) for word in found}
    return coding if Code.EVENT in coding.values() or len(found) < 2 else None


def _kind(word: str) -> str | None:
    words = plain(re.sub(r"^\d\s*[:=-]\s*", "", word))
    return next((kind for kind, pattern in _WORDS.items() if re.fullmatch(pattern, words)), None)


def _understood(found: list[str], column: str, name: str) -> dict[str, Code] | None:
    stated, words = stated_coding(column), words_of(column)
    kinds = {word: _kind(stated.get(word, word)) for word in found}
    meanings = _meanings(set(kinds.values()), words, name)
    coding = {word: meanings.get(kind) for word, kind in kinds.items()}
    is_vague = not stated or ("=" not in column and not all(map(_kind, stated.values())))
    if is_vague and all(map(str.isdigit, found)):
        # The usual coding holds only if what the name says of these codes bears it out.
        usual, told = _numbers(found, words), {word for word in found if coding[word] is not None}
        is_confirmed = usual and told and all(usual[word] == coding[word] for word in told)
        return usual if is_confirmed or not stated.keys() & set(found) else None
    if len(stated) == 1 and len(found) == 2 and (only := coding.get(next(iter(stated)))) is not None:
        return {word: only if word in stated else Code(only == Code.CENSORED) for word in found}
    # In cBioPortal the prefix decides. Another table's `0: dead` is an event, so some word must bear it out.
    prefixed = {word: Code(int(word[0])) for word in found if word[:2] in ("0:", "1:")}
    is_portals = len(prefixed) == len(found) and any(coding[word] == prefixed[word] for word in found)
    for word, prefix in prefixed.items():
        if coding[word] is None or (is_portals and (coding[word], prefix) == (Code.EVENT, Code.CENSORED)):
            coding[word] = prefix
    # Several words that all mean the same, as `death: 0` and `death: 1` would, were likely misread.
    if None in coding.values() or (len(found) > 1 and len(set(coding.values())) == 1):
        return None
    return {word: Code(code or 0) for word, code in coding.items()}


def _meanings(kinds: set[str | None], words: str, name: str) -> dict[str | None, Code]:
    """What each kind of word means for this endpoint. A kind that it leaves open is absent."""
    meanings: dict[str | None, Code] = {"event": Code.EVENT, "censored": Code.CENSORED}
    if name in _COMPOSITE or not {"death", "relapse"} <= kinds:
        meanings |= {"death": Code.EVENT, "relapse": Code.EVENT}
    elif re.search(_RELAPSE, name):
        meanings |= {"death": Code.COMPETING, "relapse": Code.EVENT}
    if name in (*_OVERALL, "DSS"):
        meanings["ill"] = Code.CENSORED
    meanings["competing"] = Code.EVENT if name in (*_COMPOSITE, "OS") else Code.COMPETING
    if not re.fullmatch(_YES_IS_UNCLEAR, words):
        inverted = bool(re.search(_INVERTED, words))
        meanings |= {"yes": Code(not inverted), "no": Code(inverted)}
    return meanings


def _numbers(found: list[str], words: str) -> dict[str, Code] | None:
    if "cnsr" in words.split():  # CDISC: 0 is the event, and each other number a reason for censoring.
        return {word: Code(word == "0") for word in found}
    if re.search(_INVERTED, words) or re.fullmatch(_NEUTRAL, words):
        return None
    allowed = {"0", "1", "2"} if words.endswith(" cr") else {"0", "1"}  # As in TCGA's DSS_cr.
    return {word: Code(int(word)) for word in found} if set(found) <= allowed else None


def _corroborated(text: pd.Series, found: list[str], dated: np.ndarray | None) -> dict[str, Code] | None:
    """Of two codes, the one of the patients who have a time of death."""
    if dated is None or len(found) != 2:
        return None
    shares = {word: dated[(text == word).fillna(False).to_numpy(bool)].mean() for word in found}
    is_clear = min(shares.values()) < 0.1 and max(shares.values()) > 0.9
    return {word: Code(int(share > 0.5)) for word, share in shares.items()} if is_clear else None


def _binary(found: list[str], column: str) -> dict[str, Code] | None:
    """Which of two values is counted changes no p-value, and the endpoint's `meaning` names it."""
    graded = {
        word: code for word in found for code, like in _RESPONSES.items() if re.fullmatch(like, plain(word))
    }
    if len(graded) == len(found) and len(set(graded.values())) == 2:
        return graded
    deaths = {word: Code(_kind(word) in ("death", "competing")) for word in found}
    if len(set(deaths.values())) == 2:
        return deaths
    if len(found) != 2:
        return None
    is_inverted = bool(re.search(_INVERTED, words_of(column)))  # As `alive` is, under which yes is no event.
    for kinds in (("yes", "event", "relapse"), ("censored", "no")):
        for word in found:
            if (kind := _kind(stated_coding(column).get(word, word))) in kinds:
                is_event = ("yes" in kinds) != (is_inverted and kind in ("yes", "no"))
                return {other: Code((other == word) == is_event) for other in found}
    counted = "1" if "1" in found else found[-1]
    return {word: Code((word == counted) != (is_inverted and found == ["0", "1"])) for word in found}
