"""Methods compared over several data sets: the heat map, the tests, and the diagram of differences."""

import math
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from stratabench.evaluation import Ranking
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.leaderboard.boards import Board, fitted, marked, marks_note, rank_labels
from stratabench.report.style import GREY, ONE_COLUMN, PALETTE, new_figure
from stratabench.report.wording import LEVEL

_MOST_NAMED_ROWS = 50
_MOST_PRINTED_CELLS = 200
_MOST_NARROW_COLUMNS = 14  # More cannot be read at that width, so a phone enlarges the wide figure.


def comparison_section(board: Board) -> Section:
    column, ranking = board.column, board.ranking
    if not board.has_several_data_sets:
        return Section(column.title, [])
    means = ranking.means.loc[board.cells["data_set"].unique(), board.standings.index]
    blocks: list[Block] = [
        _heat_map(board, means),
        Table(f"means_{column.name}", "The heat map's values.", means.reset_index(names="data set")),
    ]
    if len(ranking.pairs):
        ranks = (
            "Mean ranks and any 95% intervals. The column “of” counts a method and its rivals, and coverage "
            "is the share of data sets that it took. The order is by the share of comparisons lost."
        )
        pairs = (
            "Each pair on the families that they share: Wilcoxon's signed-rank test, with Holm's correction."
        )
        blocks = [
            difference_diagram(ranking, f"critical_difference_{column.name}", column.label),
            *blocks,
            Table(f"ranks_{column.name}", ranks, ranking.table),
            Table(f"pairs_{column.name}", pairs, ranking.pairs),
        ]
    if len(ranking.tuning):
        caption = "The setting that each family was scored at: the best on all the other families."
        blocks.append(Table(f"tuning_{column.name}", caption, ranking.tuning))
    return Section(column.title, blocks)


def _heat_map(board: Board, means: pd.DataFrame) -> Picture:
    rows, columns = means.shape
    sources = board.cells.groupby("data_set")["data"].first()[means.index]
    sources = sources.iloc[np.argsort(pd.factorize(sources)[0], kind="stable")]
    caption = f"Mean {board.column.label} over seeds, best method first. Grey means that there is no score."
    if rows > _MOST_NAMED_ROWS:
        caption += f" Each of the {rows:,} rows is a data set; a name marks the first row of its data."
    draw = partial(_heat_map_figure, board, means.loc[sources.index], sources)
    return Picture(
        f"heat_map_{board.column.name}",
        " ".join([caption, *marks_note(board.standings)]),
        draw(min(3.6 + 0.45 * columns, 9.8)),
        partial(draw, ONE_COLUMN) if columns <= _MOST_NARROW_COLUMNS else None,
    )


def _heat_map_figure(board: Board, means: pd.DataFrame, sources: pd.Series, width: float) -> Figure:
    rows, columns = means.shape
    values, is_narrow = means.to_numpy(float), width <= ONE_COLUMN
    # One overwhelming p-value must not wash out the rest.
    reach = [*np.nanquantile(values, [0, 0.95 if board.column.is_p else 1]), *(board.column.span or ())]
    scale = Normalize(min(reach), max(reach))
    figure = new_figure(width, 1.7 + 0.5 * is_narrow + 0.2 * min(rows, _MOST_NAMED_ROWS))
    axes = figure.subplots()
    colours = matplotlib.colormaps["viridis" if board.column.sign > 0 else "viridis_r"].with_extremes(
        bad="#EEEEEE"
    )
    image = axes.imshow(values, colours, scale, aspect="auto", interpolation="nearest")
    extend = "max" if np.nanmax(values) > max(reach) + 1e-9 else "neither"
    place: dict[str, Any] = (
        {"location": "bottom", "pad": 0.02}
        if is_narrow
        else {"shrink": min(1, 12 / rows + 0.2), "aspect": 12}
    )
    figure.colorbar(image, label=board.column.label, extend=extend, **place)
    names = fitted(marked(board.standings), width)
    slant: dict[str, Any] = (
        {"rotation": 90} if is_narrow else {"rotation": 45, "ha": "left", "rotation_mode": "anchor"}
    )
    axes.set_xticks(range(columns), names, **slant)
    axes.tick_params(labeltop=True, labelbottom=False, length=0, labelsize=8)
    if rows <= _MOST_NAMED_ROWS:
        axes.set_yticks(range(rows), fitted(means.index, width))
    else:
        starts = np.flatnonzero(~sources.duplicated())
        starts = starts[np.unique(starts * _MOST_NAMED_ROWS // rows, return_index=True)[1]]
        axes.set_yticks(starts, fitted(sources.iloc[starts], width))
    if values.size <= _MOST_PRINTED_CELLS and columns <= (7 if is_narrow else 16):
        largest = np.abs(reach).max() or 1
        decimals = max(1 - math.floor(math.log10(largest / 2)), 0)  # Two or three digits of the largest.
        for (row, column), value in np.ndenumerate(values):
            text = "" if np.isnan(value) else f"{round(value, decimals) + 0:.{decimals}f}"
            colour = "black" if board.column.sign * (scale(value) - 0.5) > 0.1 else "white"
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour, in_layout=False)
    axes.set_frame_on(False)
    return figure


def alike_groups(differ: np.ndarray) -> list[list[int]]:
    """Groups such that two methods share one exactly when they do not differ."""
    waiting = np.triu(~differ, 1)
    groups = []
    while waiting.any():
        members = np.argwhere(waiting)[0].tolist()
        for other in np.argsort(~waiting[members[0]], kind="stable").tolist():
            if other not in members and not differ[other, members].any():
                members.append(other)
        waiting[np.ix_(members, members)] = False
        groups.append(sorted(members))
    return sorted(groups)


def difference_diagram(ranking: Ranking, name: str, label: str) -> Block:
    """Drawn from the table of pairs itself, so that the two cannot disagree."""
    table = ranking.table.dropna(subset="mean_rank").set_index("method")
    count, pairs = len(table), ranking.pairs
    if (most := pairs["families"].max()) < ranking.fewest_families:
        return (
            f"There is no diagram of differences by {label}: none can be significant with fewer than "
            f"{ranking.fewest_families} independent data sets, and there are {most}."
        )
    differ = np.zeros((count, count), bool)
    significant = pairs[pairs["p_holm"] <= LEVEL]
    differ[tuple(table.index.get_indexer(significant[side]) for side in ("first", "second"))] = True
    groups = alike_groups(differ | differ.T)
    caption = (
        "Mean ranks with 95% intervals. Two methods differ at the 5% level (Wilcoxon's test with Holm's "
        "correction) exactly when no column on the right has a dot for both."
    )
    if len(pairs) < count * (count - 1) // 2:
        caption += " Methods that never ran on the same patients were not tested, and share a column."
    dots_width = 0.3 + min(0.12 * len(groups), 4)
    draw = partial(_difference_figure, table, groups, label, dots_width)
    narrow = partial(draw, ONE_COLUMN) if len(groups) <= _MOST_NARROW_COLUMNS else None
    return Picture(name, " ".join([caption, *marks_note(table)]), draw(5.2 + dots_width), narrow)


def _difference_figure(
    table: pd.DataFrame, groups: list[list[int]], label: str, dots_width: float, width: float
) -> Figure:
    count, is_narrow = len(table), width <= ONE_COLUMN
    figure = new_figure(width, 0.9 + 0.17 * count)
    ranks, bars = figure.subplots(1, 2, sharey=True, width_ratios=[2.2 if is_narrow else 3.6, dots_width])
    rows = np.arange(count)
    ranks.hlines(rows, table["low"], table["high"], color=PALETTE[0], lw=1)
    ranks.plot(table["mean_rank"], rows, "o", markersize=4, color=PALETTE[0])
    ranks.set_yticks(rows, rank_labels(table, width), size=8)
    ranks.set(ylim=(count - 0.4, -0.6), xlabel=f"mean rank (1 is best)\nby {label}")
    ranks.locator_params(axis="x", integer=True)
    bars.vlines(range(len(groups)), [g[0] for g in groups], [g[-1] for g in groups], color=GREY, lw=0.6)
    dots = np.array([(column, row) for column, group in enumerate(groups) for row in group]).reshape(-1, 2)
    bars.plot(*dots.T, "o", markersize=3, color="black")
    bars.set(xlim=(-1, max(len(groups), 1)), xticks=[], xlabel="alike")
    bars.spines[["left", "bottom"]].set_visible(False)
    for axes in (ranks, bars):
        axes.grid(axis="y", color="#EEEEEE")
        axes.tick_params(axis="y", length=0)
    return figure
