"""Whether the groups come back in refits, and whether they are discrete."""

import numpy as np
import pandas as pd

from stratabench.evaluation import Stability, Structure
from stratabench.report.blocks import Block, Section, Table
from stratabench.report.wording import counted, listed, p_text
from stratabench.subtypes.analyses.trust import DOUBTFUL, STABLE, graded_groups
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result

_TITLE = "How far to believe it"
_TINY = 5
_COLUMNS = {
    "stability": "The mean Jaccard index between the group and its best match in a refit.",
    "gap": "Whether density falls between this group and the others (bimodality).",
}
_VERDICTS = {
    "discrete": "They are discrete{p}",
    "overlapping": "They are more than slices of one population{p}, but they overlap",
    "no gap": "They are not shown to be discrete{p}",
    "continuum": "They may be slices of a continuum{p}",
    "not assessed": "Whether they are discrete was not assessed",
}


def build(result: Result) -> list[Section]:
    stable, discrete = result.reliability.stability, result.reliability.structure
    failure = f"Stability was not assessed: the method could not be refitted. {result.reliability.failure}"
    summary = [failure] if stable is None and result.reliability.failure else []
    if result.groups.max() < 1:
        if stable is not None and not result.fit.k_was_given:
            summary = _one_group(stable)
        return [Section(_TITLE, [], summary=summary)]
    blocks: list[Block] = [
        "Most methods return clusters even from one cloud of patients, and its slices can be stable. So "
        "structure and stability are separate questions."
    ]
    table, headline = _by_group(result, discrete), []
    if discrete is not None:
        verdict = _verdict(discrete)
        blocks.append(f"Structure. {verdict}. {discrete.reason}")
        headline = [] if result.names.continuum else [f"{verdict}."]
    if stable is not None:
        blocks.append(f"Stability. {_refits(stable, result)}")
    shown = table.loc[:, (table.notna() & (table != "")).any()].rename(columns={"patients": f"{result.row}s"})
    blocks += [*summary, Table("stability", f"Each {result.names.one}'s own checks.", shown, _COLUMNS)]
    if discrete is not None and discrete.pairs is not None and len(discrete.pairs) > 1:
        pairs = discrete.pairs.rename(columns={"first": "cluster_a", "second": "cluster_b"})
        caption = "Whether patients thin out between each pair, with no chain of other groups to bridge it."
        blocks.append(Table("gaps", caption, pairs, folded=True))
    headline += _count_stable(table["grade"], result.names)
    return [
        Section(
            _TITLE,
            blocks,
            " ".join(headline),
            summary,
            {"trust": _portraits(table)},
            _methods(stable, discrete),
        )
    ]


def _verdict(discrete: Structure) -> str:
    p = "" if np.isnan(discrete.p) else f" ({p_text(discrete.p)})"
    if (
        discrete.verdict == "discrete"
        and discrete.pairs is not None
        and not (gaps := discrete.pairs["gap"]).all()
    ):
        return f"They are discrete{p}, with a gap in {gaps.sum():,} of their {len(gaps):,} pairs"
    return _VERDICTS[discrete.verdict].format(p=p)


def _one_group(stable: Stability) -> list[str]:
    if not stable.refits or len(stable.jaccard) != 1:
        return []
    refits = f"{stable.refits} refits on 80% of the patients"
    if stable.jaccard.iloc[0] == 1:
        return [f"All {refits} kept them in one group too."]
    return [
        f"In {refits}, on average {stable.jaccard.iloc[0]:.0%} of them stayed in one group (Jaccard index)."
    ]


def _refits(stable: Stability, result: Result) -> str:
    if stable.jaccard.isna().all():
        return "It was not assessed, since the method could not be fitted to 80% of the patients."
    pool = counted(stable.patients, result.unit)
    pool = (
        f"{pool}, drawn at random from the {result.people:,} to save time"
        if stable.patients < result.people
        else f"the {pool}"
    )
    text = (
        f"In {stable.refits} refits of the whole method on 80% of {pool}, "
        f"agreement with this result averaged {stable.ari:z.2f} (adjusted Rand index; 0 by chance). "
        f"A group counts as stable from a Jaccard index of {STABLE}, and as unstable under {DOUBTFUL}."
    )
    if stable.patients < result.people:
        text += " In such a sample, a rare subtype is harder to find again than in the whole cohort."
    return text


def _by_group(result: Result, discrete: Structure | None) -> pd.DataFrame:
    table = graded_groups(result)
    pairs = None if discrete is None else discrete.pairs
    return table.assign(
        gap=["" if pairs is None else _gaps(group, pairs, result.names) for group in table.index]
    )


def _gaps(group: int, pairs: pd.DataFrame, names: Names) -> str:
    own = pairs[(pairs["first"] == group) | (pairs["second"] == group)]
    others = own["first"].where(own["second"] == group, own["second"])
    if own.empty:
        return ""
    if not own["gap"].any():
        return "no gap to any other"
    if own["gap"].all():
        return "apart from the other" if len(own) == 1 else "apart from all others"
    return f"no gap to {listed(map(names.in_sentence, others[~own['gap']]), 3)}"


def _count_stable(grades: pd.Series, names: Names) -> list[str]:
    stable, k = int((grades == "stable").sum()), len(grades)
    if not grades.any():
        return []
    if not stable:
        return [f"None is {'more than partly ' * bool((grades == 'partly stable').any())}stable in refits."]
    if stable == k:
        return [f"{'Both' if k == 2 else 'All'} are stable."]
    return [f"{stable} of the {names.counted(k)} {'is' if stable == 1 else 'are'} stable."]


def _portraits(table: pd.DataFrame) -> dict[int, str]:
    portraits = {}
    for row in table.itertuples():
        parts = [f"{row.grade} ({row.stability:.2f})"] if row.grade else []
        parts += filter(None, [row.gap])
        if row.patients < _TINY:
            parts.append("so few patients may be only outliers")
        portraits[row.cluster] = "; ".join(parts)
    return portraits


def _methods(stable: Stability | None, discrete: Structure | None) -> tuple[str, ...]:
    parts = []
    if stable is not None and stable.refits:
        parts.append(
            f"Stability was each group's mean Jaccard index over {counted(stable.refits, 'refit')} on "
            "random subsets of 80% of the patients (Hennig 2007, Comput Stat Data Anal 52:258)."
        )
    # Results stored in format 1 had another test, without pairs.
    if discrete is not None and discrete.pairs is not None:
        parts.append(
            "In a denoised space that joins the views, the groups were tested for bimodality on each pair's "
            "discriminant axis, and for more clumping than in unimodal populations with the same "
            "correlations."
        )
    return tuple(parts)
