"""Several columns for each sample or analyte: its measures, and companions such as detection p-values."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort.columns.decisions import Answer, Decision, Decisions, Question
from stratabench.cohort.columns.names import plain
from stratabench.cohort.columns.raw import RawTable
from stratabench.errors import some_of

_PROBABILITY = re.compile(r"(det(ection)? ?)?[pq]( ?val(ue)?)?|det(ection)?( score)?|p ?(adj|det)|fdr")
_FLAG = re.compile(
    r"(.* )?(flags?|flg|calls?|qc|qual(ity|ifier)?|b?l?lo[dq]|bdl|bql|below|detected|imp(uted)?|missing|valid"
    r"|comments?|units?|warning|oor|censored)"
)
_MEASURE = re.compile(
    r"(.* )?((raw|read|norm\w*|expected)?counts?|tpm|[fr]pkm|cpm|num|frac|signal|beta|intensity|area|height"
    r"|abundance|reads|(un)?methylated|stderr|stdev|n ?beads)"
)
_BOUNDARY = re.compile(r"[ _.:|()\[\]-]+|(?<=[^\W\d_])(?=\d+$)")
_NUMBERING = re.compile(r"(\.{3}\d+|[._]\d+| \(\d+\))$")  # As readr, R, pandas and we tell repeats apart.
_MARKS = " _.:|-()[]"
_SAMPLED = 60


class Family(NamedTuple):
    """The columns whose names share a `word`: the position of each, by the rest of its name."""

    word: str
    positions: dict[str, int]


def families(columns: pd.Index) -> list[Family]:
    """The largest set of families that have the same stems, as S1.signal, S2.signal and S1.p, S2.p do."""
    names = _attached(columns)
    starts = sorted({0, max(len(names) // 2 - _SAMPLED // 2, 0), max(len(names) - _SAMPLED, 0)})
    sample = {name for start in starts for name in names[start : start + _SAMPLED]}
    counts = Counter(affix for name in sample for affix in set(_affixes(name)))
    affixes = [
        affix
        for affix, count in sorted(counts.items())
        if count >= max(2, len(sample) / 12) or _names_companion(affix[0])
    ]
    if not affixes or (len(affixes) == 1 and counts[affixes[0]] == len(sample)):
        return []
    found = [Family(word, _stems(names, word, is_last)) for word, is_last in affixes[:30]]
    bare = {name: at for at, name in enumerate(names)}
    best: list[Family] = []
    for family in found:
        group = [family]
        for other in (Family("", bare), *found):
            shared = other.positions.keys() & family.positions.keys()
            if other is not family and len(shared) >= 0.8 * len(family.positions) > 0:
                own = (
                    other.positions
                    if other.word
                    else {stem: bare[stem] for stem in family.positions if stem in bare}
                )
                group.append(Family(other.word, own))
        best = max(best, group if group[1:] else [], key=lambda own: sum(len(f.positions) for f in own))
    return best


def family_named(columns: pd.Index, word: str) -> Family:
    names = _attached(columns)
    spelled = (match[0] for name in names if (match := re.search(re.escape(word), name, re.IGNORECASE)))
    word = next(spelled, word)
    return Family(word, _stems(names, word, is_last=True) or _stems(names, word, is_last=False))


def companion_columns(
    table: RawTable, found: list[Family], of_samples: bool, keep: Collection[str]
) -> Decisions:
    """The flags and probabilities that go with another family's measurements.

    Of an analyte, and not `of_samples`, such a column may be a feature too, as a gene's mutation is beside
    its expression. There its name must say that it is none.
    """
    kinds = [kind_of(table, family) for family in found]
    measured = [family for family, kind in zip(found, kinds, strict=True) if kind == "measurement"]
    decisions: Decisions = {}
    for family, kind in zip(found, kinds, strict=True):
        names = [name for name in table.columns[list(family.positions.values())] if name not in keep]
        word = plain(family.word)
        is_named = (_PROBABILITY.fullmatch(word) and kind != "measurement") or (
            _FLAG.fullmatch(word) and (kind == "flag" or "lo" in word)
        )
        is_named = is_named and any(
            own != "flag" for own, of in zip(kinds, found, strict=True) if of is not family
        )
        is_unlike = measured and kind != "measurement" and family.word and not _MEASURE.fullmatch(word)
        if not names or not (is_named or is_unlike):
            continue
        if is_named or of_samples:
            reason = f"it gives the {family.word or kind!r} of another column"
            decisions |= dict.fromkeys(names, Decision("companion", reason))
        elif len(found) == 2 and len(names) >= max(3, len(table.columns) / 4) and _alternate(*found):
            raise Question(
                f"{table.source} has a {kind} beside each measurement: {some_of(names, 3)}. Do these only "
                "qualify the measurements?",
                table.source,
                [
                    Answer(f"each {kind} only qualifies", {"drop": names}),
                    Answer(f"each {kind} is a feature", {"keep": names}),
                ],
            )
    return decisions


def names_a_measure(word: str) -> bool:
    return bool(_MEASURE.fullmatch(plain(word)))


def _names_companion(word: str) -> bool:
    return bool(_PROBABILITY.fullmatch(plain(word)) or _FLAG.fullmatch(plain(word)))


def _attached(columns: pd.Index) -> list[str]:
    """The names, in which a heading that recurs after each sample has that sample's name before it."""
    head = pd.Series([_NUMBERING.sub("", name) for name in columns[: 2 * _SAMPLED]])
    recurring = {
        word
        for word, places in head.groupby(head).indices.items()
        if word and len(places) > 2 and len(set(np.diff(places))) == 1 and 1 < places[1] - places[0] < 9
        if columns[places[0]] == word or "..." in columns[places[0]]
    }
    names, owner = columns.tolist(), ""
    for at, name in enumerate(names if recurring else ()):
        word = _NUMBERING.sub("", name)
        owner = owner if word in recurring else name
        names[at] = f"{owner} {word}" if word in recurring and owner else name
    return names


def _affixes(name: str) -> Iterator[tuple[str, bool]]:
    """The words that may be shared with other names, and whether each is last."""
    cuts = list(_BOUNDARY.finditer(name := name.rstrip(")]"))) if len(name) < 100 else []
    ends = [(name[cut.end() :], True) for cut in cuts[-3:]] + [
        (name[: cut.start()], False) for cut in cuts[:3]
    ]
    return (affix for affix in ends if any(map(str.isalpha, affix[0])))


def _stems(names: list[str], word: str, is_last: bool) -> dict[str, int]:
    like = re.compile(
        rf"(.+?)[{re.escape(_MARKS)}]+{re.escape(word)}[)\]]?"
        if is_last
        else rf"{re.escape(word)}(?:[{re.escape(_MARKS)}]+|(?=\d))(.+?)[)\]]?",
    )
    return {match[1]: at for at, name in enumerate(names) if word in name and (match := like.fullmatch(name))}


def kind_of(table: RawTable, family: Family) -> str:
    own = table.take_columns(list(family.positions.values())[:_SAMPLED]).some_rows(2000)
    values = own.dense_numbers[np.isfinite(own.dense_numbers)]
    if own.is_text.sum() > len(values) or (len(np.unique(values)) <= 4 and not (values % 1).any()):
        return "flag"
    are_shares = np.allclose(np.nansum(own.dense_numbers, axis=1), 1, atol=0.02)  # Of one whole, in each row.
    return "probability" if values.min() >= 0 and values.max() <= 1 and not are_shares else "measurement"


def _alternate(one: Family, other: Family) -> bool:
    return all(abs(at - other.positions.get(stem, at)) < 4 for stem, at in one.positions.items())
