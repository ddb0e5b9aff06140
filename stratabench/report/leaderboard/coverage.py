"""What finished, and the reason for each cell that did not."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.report.blocks import Block, Picture, Section, Verbatim
from stratabench.report.leaderboard.boards import fits_table, fitted
from stratabench.report.style import PALETTE, new_figure
from stratabench.report.wording import counted, listed

_COLOURS = {"ok": PALETTE[4], "skipped": "#CCCCCC", "failed": PALETTE[5], "timeout": PALETTE[6]}
_WORDS = {"ok": "finished", "skipped": "skipped", "failed": "failed", "timeout": "timed out"}
_LEAST_CELLS_TO_DRAW = 2
_MOST_TRACEBACKS = 5
_MOST_LINES = 16


def failures_section(scores: pd.DataFrame) -> Section:
    """It heads the page, since a failure moves every rank. A column `traceback` is shown, if there is one."""
    failures = scores[scores["status"].isin(["failed", "timeout"])].fillna({"reason": ""})
    if failures.empty:
        return Section("Failures", [])
    blocks: list[Block] = [
        f"{len(failures):,} of {counted(len(scores), 'fit')} failed or timed out, and rank last: "
        f"{listed(f'{method} ({count:,})' for method, count in failures['method'].value_counts().items())}."
    ]
    shown = failures.drop_duplicates("method").head(_MOST_TRACEBACKS)
    for row in shown.to_dict("records"):
        blocks.append(f"{row['method']} on {row['data']}, seed {row['seed']}: {row['reason']}")
        if isinstance(traceback := row.get("traceback"), str):
            # Python's underlining points nowhere once a line wraps.
            lines = [line for line in traceback.splitlines() if line.strip(" ~^")]
            blocks.append(Verbatim("\n".join(lines[-_MOST_LINES:])))
    return Section("Failures", blocks)


def outcomes(scores: pd.DataFrame) -> str:
    """`4 finished, 2 skipped`."""
    totals = scores["status"].value_counts()
    return ", ".join(f"{totals[status]:,} {word}" for status, word in _WORDS.items() if status in totals)


def coverage_section(scores: pd.DataFrame) -> Section:
    blocks: list[Block] = [
        f"{counted(len(scores), 'fit')}: {outcomes(scores) or 'none ran'}. "
        "A fit is one method on one data set with one seed."
    ]
    unfinished = scores[scores["status"] != "ok"]
    if len(unfinished):
        counts = pd.crosstab(scores["method"], scores["status"])
        if counts.sum(axis=1).max() >= _LEAST_CELLS_TO_DRAW:
            caption = "A method skips data that it cannot take; that does not count against its rank."
            blocks.append(Picture.at_both_widths("coverage", caption, partial(_figure, counts)))
        blocks.append(
            fits_table("unfinished", "Each failure, then each skip, with its reason.", _reasons(unfinished))
        )
    return Section("Coverage", blocks)


def _reasons(unfinished: pd.DataFrame) -> pd.DataFrame:
    keys = ["status", "method", "data", "reason"]
    groups = unfinished.fillna({"reason": ""}).groupby(keys)["seed"]
    table = groups.agg(cells="size", seeds=lambda seeds: ", ".join(map(str, np.unique(seeds)))).reset_index()
    return table.sort_values("status", key=lambda status: status == "skipped", kind="stable")


def _figure(counts: pd.DataFrame, width: float) -> Figure:
    counts = counts.reindex(columns=list(_COLOURS), fill_value=0).sort_values(
        "ok", ascending=False, kind="stable"
    )
    figure = new_figure(width, 1.1 + 0.17 * len(counts))
    axes = figure.subplots()
    starts = counts.cumsum(axis=1) - counts
    for status, colour in _COLOURS.items():
        if len(rows := np.flatnonzero(counts[status])):
            widths, left = counts[status].iloc[rows], starts[status].iloc[rows]
            axes.barh(rows, widths, 0.75, left, color=colour, label=_WORDS[status])
    axes.set_yticks(range(len(counts)), fitted(counts.index, width), size=8)
    axes.set(ylim=(len(counts) - 0.4, -0.6), xlabel="fits")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper right", ncols=len(_COLOURS), handlelength=1, columnspacing=1)
    return figure
