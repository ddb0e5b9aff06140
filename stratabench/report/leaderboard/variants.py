"""The ablation: the variants of each method, compared in pairs."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.evaluation import compare_variants
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.leaderboard.boards import Board, fitted
from stratabench.report.style import GREY, PALETTE, new_figure
from stratabench.report.wording import LEVEL, counted

PAIRS_CAPTION = (
    "Differences between variants, paired by family; a positive one favours the first. The 95% intervals are "
    "not corrected, and p_holm is Wilcoxon's p with Holm's correction for the pairs of one method. A variant "
    "that failed on a data set is given the worst score there."
)
HOW_PAIRED = (
    "Variants of one method were compared by their paired differences over families, with Student's 95% "
    "interval widened for skew, and by Wilcoxon's signed-rank test with Holm's correction for that method's "
    "pairs."
)
_MOST_DRAWN_PAIRS = 28


def variants_section(scores: pd.DataFrame, boards: list[Board]) -> Section:
    """`boards` have an entrant for each variant."""
    blocks = [block for board in boards for block in _blocks(scores, board)]
    return Section("Variants", blocks, methods=(HOW_PAIRED,))


def _blocks(scores: pd.DataFrame, board: Board) -> list[Block]:
    column = board.column
    pairs = compare_variants(scores, column)
    if not (pairs["families"] > 1).any():
        return []
    variants = pd.unique(pairs[["first", "second"]].to_numpy().ravel())
    means = board.ranking.family_means[variants].reset_index(names="family")
    differ = (pairs["p_holm"] <= LEVEL).sum()
    return [
        f"{column.title}: of {counted(len(pairs), 'pair')} of variants, {differ or 'none'} "
        f"differ{'s' * int(differ < 2)} significantly over {pairs['families'].max()} families.",
        *([_picture(pairs, board)] if len(pairs) <= _MOST_DRAWN_PAIRS else []),
        Table(f"variant_pairs_{column.name}", f"{column.label}. {PAIRS_CAPTION}", pairs),
        Table(f"variants_{column.name}", f"Mean {column.label} of each variant on each family.", means),
    ]


def _picture(pairs: pd.DataFrame, board: Board) -> Picture:
    caption = (
        "Mean differences over families, with 95% intervals. A dot is filled where Wilcoxon's test is "
        "significant at the 5% level after Holm's correction."
    )
    return Picture.at_both_widths(f"variants_{board.column.name}", caption, partial(_figure, pairs, board))


def _figure(pairs: pd.DataFrame, board: Board, width: float) -> Figure:
    figure = new_figure(width, 0.9 + 0.34 * len(pairs))
    axes = figure.subplots()
    rows = np.arange(len(pairs))
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(rows, pairs["low"], pairs["high"], color=PALETTE[0], lw=1)
    fills = np.where(pairs["p_holm"] <= LEVEL, PALETTE[0], "white")
    axes.scatter(pairs["mean_difference"], rows, 20, fills, edgecolors=PALETTE[0], zorder=3)
    variants = pd.unique(pairs[["first", "second"]].to_numpy().ravel())
    named = dict(zip(variants, fitted(variants, width), strict=True))
    names = [f"{named[pair.first]}\nagainst {named[pair.second]}" for pair in pairs.itertuples()]
    axes.set_yticks(rows, names, size=8)
    axes.set(ylim=(len(pairs) - 0.4, -0.6), xlabel=f"advantage of the first\nin {board.column.label}")
    axes.tick_params(axis="y", length=0)
    return figure
