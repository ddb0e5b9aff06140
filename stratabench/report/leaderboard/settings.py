"""Each score against each swept setting."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stratabench.report.blocks import Picture, Section
from stratabench.report.leaderboard.boards import Board, fitted, short
from stratabench.report.style import ONE_COLUMN, PALETTE, new_figure
from stratabench.report.wording import counted

_RUN_SETTINGS = {"k_asked": "k", "patients": "patients", "landmark_asked": "landmark"}
_MOST_PANELS = 24
_COLUMNS = 3
_MARKERS = "os^Dv<>P"
_FAINT = "#CCCCCC"


class SweptSetting(NamedTuple):
    """`means` has a row for each value of the setting and a column for each line."""

    setting: str
    title: str
    means: pd.DataFrame


def settings_section(boards: list[Board]) -> Section:
    swept = [(board, list(islice(_panels(board.cells), _MOST_PANELS + 1))) for board in boards]
    return Section("Swept settings", [_picture(board, panels) for board, panels in swept if panels])


def _panels(cells: pd.DataFrame) -> Iterator[SweptSetting]:
    """Data sets are pooled only where they were run at the same values, or a curve would mix them up."""
    for setting in cells.columns:
        if setting == "data.path" or not (
            setting in _RUN_SETTINGS or setting.startswith(("data.", "params."))
        ):
            continue
        given = cells.dropna(subset=[setting, "value"])
        if given[setting].nunique() < 2:
            continue
        arms = given["arm"].fillna("").astype(str) if "arm" in given else pd.Series("", given.index)
        pools: dict[tuple[object, ...], list[pd.DataFrame]] = {}
        for (arm, data), part in given.groupby([arms, "data"], sort=False):
            if len(values := frozenset(part[setting])) > 1:
                pools.setdefault((arm, values, setting.startswith("data.") and data), []).append(part)
        for (arm, *_), parts in pools.items():
            pooled = pd.concat(parts)
            lines = "method" if setting.startswith("params.") else "entrant"
            title = str(pooled["data"].iloc[0]) if len(parts) == 1 else counted(len(parts), "data set")
            means = pooled.groupby([pooled[setting].astype(str), lines])["value"].mean().unstack()
            yield SweptSetting(setting, f"{title}, {arm}" if arm else title, means)


def _picture(board: Board, panels: list[SweptSetting]) -> Picture:
    caption = f"Mean {board.column.label} over seeds and over the other settings, of the fits that finished."
    if len(panels) > _MOST_PANELS:
        panels = panels[:_MOST_PANELS]
        caption += f" These are the first {_MOST_PANELS} sweeps."
    leaders = list(board.standings.index[: len(_MARKERS)])
    if len(board.standings) > len(leaders):
        caption += f" The {len(leaders)} best methods are in colour."
    draw = partial(_figure, board, panels, leaders)
    wide = max(3.1 * min(len(panels), _COLUMNS), 6)
    return Picture.at_both_widths(f"settings_{board.column.name}", caption, draw, wide)


def _figure(board: Board, panels: list[SweptSetting], leaders: list[str], width: float) -> Figure:
    is_narrow = width <= ONE_COLUMN
    columns = 1 if is_narrow else min(len(panels), _COLUMNS)
    rows = -(-len(panels) // columns)
    figure = new_figure(width, 0.7 + 2.5 * rows)
    legend: dict[str, Line2D] = {}
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, ylabel=board.column.label)
        legend |= _draw(axes, panel, leaders)
    if named := [name for name in leaders if name in legend]:
        handles = [legend[name] for name in named]
        key_columns = 2 if is_narrow else max(columns + 1, 3)
        figure.legend(handles, fitted(named, width), loc="outside lower center", ncols=key_columns)
    return figure


def _draw(axes: Axes, panel: SweptSetting, leaders: list[str]) -> dict[str, Line2D]:
    numbers = pd.to_numeric(panel.means.index, errors="coerce").to_numpy(float)
    order = np.argsort(numbers, kind="stable")
    means, numbers = panel.means.iloc[order], numbers[order]
    numeric = np.isfinite(numbers).all()
    x = numbers if numeric else np.arange(len(means))
    drawn = {}
    for name, values in means.items():
        known = values.notna().to_numpy()
        if panel.setting.startswith("params."):
            axes.plot(x[known], values[known], "o-", color="#444444", markersize=4)
        elif name in leaders:
            place = leaders.index(name)
            (drawn[name],) = axes.plot(x[known], values[known], color=PALETTE[place], markersize=4, lw=1.2)
            drawn[name].set(marker=_MARKERS[place], zorder=20 - place)
        else:
            axes.plot(x[known], values[known], color=_FAINT, lw=0.7)
    if numeric and x[0] > 0 and x[-1] >= 20 * x[0]:
        axes.set_xscale("log")
    if not numeric:
        axes.set_xticks(x, map(short, means.index), rotation=30 if sum(map(len, means.index)) > 30 else 0)
    elif len(x) <= 6 and (axes.get_xscale() == "log" or np.diff(x).min() > np.ptp(x) / 10):
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.minorticks_off()
    axes.set_xlabel(short(_RUN_SETTINGS.get(panel.setting, panel.setting)))
    axes.set_title(short(panel.title), size=9)
    return drawn
