"""Who leads by each score, how sure that is, and at what cost in time and memory."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from stratabench.evaluation import Ranking
from stratabench.evaluation._rankings import variant_names
from stratabench.evaluation.columns import COST, UNCHECKED
from stratabench.report.blocks import Block, Picture, Section
from stratabench.report.leaderboard.boards import (
    Board,
    fits_table,
    fitted,
    marked,
    marks_note,
    met_all,
    rank_labels,
)
from stratabench.report.style import GREY, ONE_COLUMN, PALETTE, new_figure
from stratabench.report.wording import cell_text, counted, listed

_MOST_ACROSS = 3
_MOST_VECTOR_TICKS = 1000
_COSTS = {column.name: column.label for column in COST}
_LEAST = {"seconds": 1e-4, "peak_mb": 0.1}


def overview_section(scores: pd.DataFrame, boards: list[Board], untuned: list[Board]) -> Section:
    """`untuned` are the same boards with an entrant for each variant."""
    finished = scores[scores["status"] == "ok"]
    if finished.empty:
        return Section(
            "Leaderboard", ["No fit finished, so there is nothing to rank. The reasons are below."]
        )
    blocks: list[Block] = [f"{_verdict(board)} {_not_counted(board, finished)}".strip() for board in boards]
    if not boards:
        blocks.append(
            "These data have no known classes, survival or metadata to rank the methods by. "
            "Add 'scores=[stability,silhouette]' to compare them by the data alone."
        )
    blocks += _cautions(boards)
    if any(len(board.standings) > 1 for board in boards):
        blocks.append(_standings_picture(boards))
    meanings = "".join(f" {board.column.meaning}" for board in boards if board.column.meaning)
    caption = f"Mean scores over the fits that finished; medians of n, k, time and memory.{meanings}"
    if finished["seed"].nunique() > 1:
        caption += " Seed SD is the standard deviation between seeds on one data set."
    return Section(
        "Leaderboard", [*blocks, fits_table("leaderboard", caption, _table(scores, boards, untuned))]
    )


def _verdict(board: Board) -> str:
    table, column = board.standings, board.column
    best, names = table.iloc[0], marked(table)
    value = f"{column.label} = {cell_text(best['mean_score'])}"
    if column.kind == "count":
        value = f"{cell_text(best['mean_score'])} {column.label}"
    if len(board.cells) > len(table):
        value += " on average"
    if len(table) == 1:
        return f"{column.title}: {names.iloc[0]} has {value}."
    if not board.has_several_data_sets:
        level = np.isclose(table["mean_score"], best["mean_score"], rtol=1e-9, atol=1e-12)
        tied = table.index[level & (table["unscored"] == best["unscored"])]
        return f"{column.title}: {listed(names[tied])} {'leads' if len(tied) == 1 else 'tie'}, with {value}."
    if np.isnan(best["mean_rank"]):
        return f"{column.title}: no two methods ran on the same patients, so none is ranked."
    tied = table.index[table["share_lost"] == best["share_lost"]]
    ranks = (f"{row.mean_rank:.1f} of {row.of}" for row in table.loc[tied].itertuples())
    rank = f"a mean rank of {listed(dict.fromkeys(ranks))}"
    if len(tied) > 1:
        return f"{column.title}: {listed(names[tied])} tie, with {rank}."
    met = board.ranking.pairs[board.ranking.pairs["first"] == best.name]
    over = counted(int(best["data_sets"]), "data set")
    sentences = [
        f"{column.title}: {names.iloc[0]} leads over {over}, with {rank}.",
        *_against_next(met, table),
        significance(board.ranking, str(best.name)),
    ]
    gains = column.sign * (table["mean_score"] - best["mean_score"])
    if len(better := table.index[(gains > 0) & ~table.index.isin(met["second"])]):
        way = "higher" if column.sign > 0 else "lower"
        sentences.append(f"On other patients or data sets, {listed(better)} scored {way}.")
    return " ".join(sentences)


def _against_next(met: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    """What the lead rests on. `met` are the leader's pairs."""
    pairs = met.set_index("second")
    for rival in table.index[table.index.isin(pairs.index)][:1]:
        wins, losses, families = (int(pairs.loc[rival, name]) for name in ("wins", "losses", "families"))
        return [
            f"Against the next, {rival}, it did better in {wins} and worse in {losses} of "
            f"{counted(families, 'independent data set')} on which both labelled the same patients."
        ]
    return []


def _not_counted(board: Board, finished: pd.DataFrame) -> str:
    """The data on which no method has the score, such as a cohort without survival."""
    lacking = finished.loc[~finished["data"].isin(board.cells["data"]), "data"].unique()
    return f"Not counted, for lack of this score: {listed(lacking)}." if len(lacking) else ""


def significance(ranking: Ranking, best: str) -> str:
    """Whom the leader is significantly ahead of, or why it can be ahead of nobody."""
    met = ranking.pairs[ranking.pairs["first"] == best]
    if beaten := ranking.beaten_by(best):
        return f"It is significantly ahead of {len(beaten)} of its {counted(len(met), 'rival')}."
    if (most := met["families"].max()) < ranking.fewest_families:
        return (
            f"No lead could be significant here: that takes {ranking.fewest_families} independent data sets "
            f"with this many methods, and there are {most}."
        )
    return "Its lead is not significant."


def _cautions(boards: list[Board]) -> list[str]:
    compared = [board for board in boards if len(board.standings) > 1]
    ranked = [board for board in compared if board.has_several_data_sets]
    cautions = []
    if compared and not ranked:
        cautions.append("One data set cannot show that a method is better in general.")
        if any(board.column.is_p for board in compared):
            cautions.append("The best of several p-values looks better than it is; none here is adjusted.")
    if any(board.cells.groupby(["data_set", "seed"])["n"].nunique().max() > 1 for board in compared):
        cautions.append(
            "The methods did not all label the same patients (see n), which blurs the comparison."
        )
        if ranked:
            cautions.append("A method's rank rests only on the rivals that labelled as many.")
    for board in ranked[:1]:
        if len(unranked := board.standings.index[board.standings["mean_rank"].isna()]):
            cautions.append(f"With no rival on the same patients, and so no rank: {listed(unranked)}.")
        if not met_all(board.standings.drop(index=unranked)):
            cautions.append(
                "Each method is ranked among those that ran on the same patients, and the order is by the "
                "share of comparisons lost."
            )
        families = board.ranking.cells["family"]
        if families.nunique() < len(board.ranking.means):
            cautions.append(f"Related data sets count once, which leaves {families.nunique()} of them.")
        if families.groupby(board.cells["data"]).nunique().max() > 1:
            cautions.append("Each setting of a simulator counts as a data set, though they are related.")
        if len(board.ranking.tuning):
            cautions.append(
                "A tuned method is scored on each data set at the setting that was best on the others. Its "
                "variants have scores but no rank, since the best of them is known only in hindsight."
            )
    cautions += marks_note(*(board.standings for board in boards))
    return [" ".join(cautions)] if cautions else []


def _table(scores: pd.DataFrame, boards: list[Board], untuned: list[Board]) -> pd.DataFrame:
    """The variants of a tuned method stand beneath it, with scores but without ranks."""
    columns = {}
    for board, apart in zip(boards, untuned, strict=True):
        ranked, title = board.standings, board.column.title.lower()
        if board.has_several_data_sets and len(ranked) > 1:
            columns[f"rank, {title}"] = ranked["mean_rank"]
            if not met_all(ranked):
                columns[f"of, {title}"] = ranked["of"].where(ranked["of"] > 1)
        scored = pd.concat([ranked, apart.standings.drop(index=ranked.index, errors="ignore")])
        columns[board.column.label] = scored["mean_score"]
        columns[f"seed SD, {board.column.label}"] = scored["seed_sd"]
    cells = _cells_by_row(scores, boards)
    groups = cells.groupby("entrant", sort=False)
    columns |= {name: groups[name].median() for name in ("n", "k", "seconds", "peak_mb")}
    columns["cells"] = groups.size()
    if UNCHECKED in cells and cells[UNCHECKED].any():
        columns["unchecked"] = groups[UNCHECKED].any()
    table = pd.concat(columns, axis=1)
    table = table.dropna(subset="cells").dropna(axis=1, how="all")
    leading = [name for board in boards for name in board.standings.index]
    rows = groups["method"].first().reindex(pd.Index([*leading, *groups.size().index]).unique())
    rows = rows.dropna()
    # An entrant keeps its place, and a variant that is none follows its method.
    places = pd.Series(range(len(rows)), rows.index)
    places = places.where(rows.index.isin(leading), places.groupby(rows).transform("min"))
    return table.loc[places.sort_values(kind="stable").index].rename_axis("method").reset_index()


def _cells_by_row(scores: pd.DataFrame, boards: list[Board]) -> pd.DataFrame:
    """The finished cells under the name of their variant, and of a tuned method on its first board."""
    tried = scores[scores["status"] != "skipped"]
    cells = tried.assign(entrant=variant_names(tried))
    for board in boards:
        cells = pd.concat([cells, board.cells[~board.cells["entrant"].isin(cells["entrant"])]])
    return cells[cells["status"] == "ok"]


def _standings_picture(boards: list[Board]) -> Picture:
    across = math.ceil(len(boards) / math.ceil(len(boards) / _MOST_ACROSS))
    captions = [*map(_standings_caption, boards), *marks_note(*(board.standings for board in boards))]
    draw = partial(_standings_figure, boards, across)
    return Picture.at_both_widths(
        "leaderboard", " ".join(dict.fromkeys(captions)), draw, min(1.5 + 3.6 * across, 9.8)
    )


def _standings_caption(board: Board) -> str:
    if board.has_several_data_sets:
        return (
            "Mean ranks, with 95% intervals over independent data sets. Seeds are averaged first. A method "
            "ranks last where it failed, and is not compared where it was skipped."
        )
    has_seeds = len(board.cells) > len(board.standings)
    return "The best method is on top." + " A bar is the mean, and each tick is one seed." * has_seeds


def _standings_figure(boards: list[Board], across: int, width: float) -> Figure:
    rows = max(len(board.standings) for board in boards)
    across = 1 if width <= ONE_COLUMN else across
    down = math.ceil(len(boards) / across)
    figure = new_figure(width, down * (1 + 0.2 * rows))
    for number, board in enumerate(boards, 1):
        axes = figure.add_subplot(down, across, number)
        if board.has_several_data_sets:
            _draw_ranks(axes, board)
            names = rank_labels(board.standings, width)
        else:
            _draw_scores(axes, board)
            names = fitted(marked(board.standings), width)
        axes.set_yticks(range(len(board.standings)), names, size=8)
        axes.set(ylim=(rows - 0.4, -0.6), title=board.column.title)
        axes.tick_params(axis="y", length=0)
    return figure


def _draw_ranks(axes: Axes, board: Board) -> None:
    table = board.standings
    rows = np.arange(len(table))
    axes.hlines(rows, table["low"], table["high"], color=PALETTE[0])
    axes.plot(table["mean_rank"], rows, "o", markersize=4, color=PALETTE[0])
    axes.set(xlim=(0.5, table["of"].max() + 0.5), xlabel="mean rank (1 is best)")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(axis="y", color="#EEEEEE")


def _draw_scores(axes: Axes, board: Board) -> None:
    table, cells = board.standings, board.cells
    axes.barh(range(len(table)), table["mean_score"].fillna(0), 0.7, color=PALETTE[4])
    label = board.column.label if board.column.sign > 0 else f"{board.column.label}, lower is better"
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=board.column.kind == "count"))
    if len(cells) > len(table):
        ticks = cells["value"], table.index.get_indexer(cells["entrant"])
        axes.plot(*ticks, "|", color="black", alpha=0.6, rasterized=len(cells) > _MOST_VECTOR_TICKS)
    if board.column.is_p:
        axes.axvline(-np.log10(0.05), color=GREY, ls=":")
        axes.set_xlabel(f"{label}\n(dotted: p = 0.05)")


def cost_section(boards: list[Board]) -> Section:
    return Section("Time and memory", [picture for board in boards if (picture := _cost_picture(board))])


def _cost_picture(board: Board) -> Picture | None:
    if not board.has_several_data_sets:
        measure, label = "mean_score", board.column.label
    elif met_all(board.standings.dropna(subset="mean_rank")):
        measure, label = "mean_rank", f"mean rank by {board.column.label}"
    else:
        measure, label = "share_lost", f"share of comparisons lost, by {board.column.label}"
    merit = board.standings[measure].dropna()
    finished = board.cells[board.cells["status"] == "ok"]
    costs = finished.groupby("entrant")[list(_COSTS)].median().reindex(merit.index).dropna(axis=1, how="all")
    if len(merit) < 2 or costs.empty:
        return None
    caption = (
        "Medians over each method's finished fits; top left is best. Orange marks the methods that no other "
        "beats on both axes."
    )
    draw = partial(_cost_figure, board, merit, costs, label)
    return Picture.at_both_widths("cost", " ".join([caption, *marks_note(board.standings)]), draw, 8.5)


def _cost_figure(board: Board, merit: pd.Series, costs: pd.DataFrame, label: str, width: float) -> Figure:
    down, key_columns = (costs.shape[1], 2) if width <= ONE_COLUMN else (1, 4)
    key_rows = -(-len(merit) // key_columns)
    heights = [2.9 * down, 0.1 + 0.17 * key_rows]
    figure = new_figure(width, sum(heights))
    plots, key = figure.subfigures(2, 1, height_ratios=heights, squeeze=False)[:, 0]
    panels = plots.subplots(down, costs.shape[1] // down, sharey=True, squeeze=False).ravel()
    for axes, (name, cost) in zip(panels, costs.items(), strict=True):
        cost = cost.clip(lower=_LEAST[name])
        colours = np.where(_unbeaten(cost), PALETTE[1], "#D8E3EC")
        # The best are drawn last, each number with its own disc, so that overlaps stay legible.
        for place in np.flatnonzero(cost.notna())[::-1]:
            disc = {"boxstyle": "circle,pad=0.2", "fc": colours[place], "ec": "white", "lw": 0.5}
            point = cost.iloc[place], merit.iloc[place]
            axes.text(*point, f"{place + 1}", ha="center", va="center", size=7.5, bbox=disc, in_layout=False)
        axes.set(xscale="log", xlabel=_COSTS[name], xlim=(cost.min() / 1.6, cost.max() * 1.6))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if cost.max() < 50 * cost.min() else (1,)))
        axes.xaxis.set(
            major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator()
        )
    margin = 0.08 * np.ptp(merit) or 0.5
    limits = (merit.min() - margin, merit.max() + margin)
    panels[0].set_ylim(limits[::-1] if board.has_several_data_sets or board.column.sign < 0 else limits)
    for axes in panels[:down]:
        axes.set_ylabel(label)
    names = fitted(marked(board.standings)[merit.index], width)
    for column, start in enumerate(range(0, len(merit), key_rows)):
        lines = (f"{place}  {name}" for place, name in enumerate(names[start : start + key_rows], start + 1))
        key.text(0.02 + 0.98 * column / key_columns, 0.95, "\n".join(lines), va="top", size=7.5)
    return figure


def _unbeaten(cost: pd.Series) -> np.ndarray:
    """For costs listed from the best method down: those cheaper than every better method."""
    return (cost == cost.cummin()).to_numpy()
