"""Numbers and lists as they read in a sentence."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

LEVEL = 0.05
SMALLEST_P = 1e-300  # Below this, a p is only the limit of floating point.
NO_UNIT = 'The files state no unit of time. To show one, add a line such as "unit: days" to cohort.yaml.'
_ACRONYMS = re.compile(r"\b(ajcc|bmi|c1[ab]|cimp|cms|ecog|er|figo|her2|hpv|idh|mgmt|msi|pam50|pgr|pr|tnm)\b")
_KINDS_OF_RNA = re.compile(r"\b(m|mi|lnc)rna\b")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """`a, b and c`; a long list ends in the number of the rest."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def p_text(p: float) -> str:
    """Two digits, or three where rounding would put p on the other side of the level."""
    if p < SMALLEST_P:
        return f"p < {SMALLEST_P}"
    rounded = f"{p:.2g}"
    return f"p = {p:.3g}" if float(rounded) == LEVEL else f"p = {rounded}"


def share_text(part: float, whole: float) -> str:
    share = part / whole
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def share_of(share: float, whole: int) -> str:
    """`64% of 108`."""
    return f"{share_text(share, 1)} of {whole:,}"


def ratio_text(ratio: float, low: float, high: float) -> str:
    """`2.10 (1.35 to 3.27)`. A ratio without an interval is the reference."""
    if math.isnan(ratio):
        return "not estimable"
    first, second, third = (
        f"{each:.{2 if each < 10 else 1 if each < 100 else 0}f}" for each in (ratio, low, high)
    )
    return "reference" if math.isnan(low) else f"{first} ({second} to {third})"


def p_cell(p: float) -> str:
    """A p-value as journals print it in a table."""
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_words(name: object) -> str:
    """A variable's name inside a figure's phrase: `idh_codel` becomes `IDH codel`."""
    text = _KINDS_OF_RNA.sub(r"\1RNA", " ".join(str(name).replace("_", " ").split()))
    return _ACRONYMS.sub(lambda word: word[0].upper(), text)


def readable(name: object) -> str:
    """The same as a label of its own. A first word with a capital, such as mRNA, stays as it is."""
    text = in_words(name)
    return sentence_case(text) if text.partition(" ")[0].islower() else text


def for_page(note: str) -> str:
    """A note that was written for the terminal, with quotes in place of its backticks."""
    return re.sub("`([^`]+)`", r"“\1”", note)


def time_axis(unit: str | None, origin: str | None = None) -> str:
    return "Time" + f" since {origin}" * bool(origin) + f" ({unit})" * bool(unit)


def time_text(time: float, unit: str | None) -> str:
    return (
        f"{cell_text(float(time))} {unit.removesuffix('s') if time == 1 else unit}"
        if unit
        else f"time {cell_text(float(time))}"
    )


def short_names(names: Iterable[object], most: int = 40) -> list[str]:
    """Names of about `most` characters at most, which still differ if the whole ones do.

    A lineage keeps its last named rank, and any other long name its two ends.
    """
    whole = [str(name) for name in names]
    short = [_shortened(name, most) for name in whole]
    clashes: dict[str, list[str]] = {}
    for name, text in dict(zip(whole, short, strict=True)).items():
        clashes.setdefault(text, []).append(name)
    return [_told_apart(name, text, clashes[text], most) for name, text in zip(whole, short, strict=True)]


def _shortened(name: str, most: int) -> str:
    if len(name) > most and len(ranks := re.split(r"[|;] ?", name)) > 2:
        name = next((rank for rank in ranks[::-1] if rank and not rank.endswith("__")), name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _told_apart(name: str, text: str, alike: list[str], most: int) -> str:
    if len(alike) == 1:
        return text
    start = next(
        (place for place, letters in enumerate(zip(*alike, strict=False)) if len(set(letters)) > 1),
        min(map(len, alike)),
    )
    parts = [other[max(start - 3, 0) : start + 12] for other in alike]
    mark = parts[alike.index(name)] if len(set(parts)) == len(alike) else alike.index(name) + 1
    return f"{_shortened(text, max(most - 16, 12))} [{mark}]"


def cell_text(value: Any) -> str:
    """A value as a table shows it: three significant digits, and nothing for a missing one."""
    if isinstance(value, (float, np.floating)):
        if math.isnan(value):
            return ""
        return f"{value:.0f}" if 100 <= math.fabs(value) < 1e12 else f"{value:.3g}"
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    return "" if value is None or value is pd.NA else str(value)


def median_text(low: float, median: float, high: float) -> str:
    """`4 (2 to 7)`: the median and the quartiles."""
    return "" if math.isnan(median) else f"{cell_text(median)} ({cell_text(low)} to {cell_text(high)})"
