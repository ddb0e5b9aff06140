"""The groups' trajectories, for any method's labels."""

import textwrap
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from stratabench.cohort.clock import visit_unit
from stratabench.cohort.occasions import marker_names
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.defining_features import defining_features
from stratabench.report.feature_tables import feature_tables
from stratabench.report.sections.maps import add_legends
from stratabench.report.style import ONE_COLUMN, cluster_colour, new_figure
from stratabench.report.wording import (
    LEVEL,
    NO_UNIT,
    in_words,
    listed,
    readable,
    short_names,
    time_axis,
    time_text,
)
from stratabench.subtypes.analyses.differences import visit_markers
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result
from stratabench.subtypes.visits import MOST_GROUPS, VisitTable

_MOST_DRAWN = 6
_MOST_TOLD_VISITS = 5
_TRENDS = {1: "rises", -1: "falls"}
_METHODS = (
    "Variables of the visits were compared between the groups at each visit by the Kruskal-Wallis test, and "
    "from the first visit to the last within each by Wilcoxon's signed-rank test, with one value for each "
    "patient and Holm's adjustment (1979, Scand J Stat 6:65)."
)
_MOST_PANELS = 6
_MOST_CURVES = 100


def build(result: Result) -> list[Section]:
    if (found := result.visits) is None:
        return []
    table, labels, seen, names = found.table, found.labels, found.seen, result.names
    drawn = sorted(table.between["variable"].unique(), key=lambda name: name not in seen)[:_MOST_DRAWN]
    draw = partial(_figure, found, drawn, names, visit_unit(result.cohort))
    blocks: list[Block] = [
        _introduction(result, found),
        Picture.at_both_widths("trajectories", _caption(found, len(drawn)), draw),
    ]
    if labels.nunique() < 2:
        return [Section("Trajectories", blocks)]

    portraits: dict[int, str] = {}
    if comparison := visit_markers(found):
        portraits = defining_features({"visits": comparison}, {"visits": "other"}, {})
        blocks += feature_tables({"visits": comparison}, "visit", "cluster", "Descriptive only.")[:1]
    if len(seen) == 1 and 1 < len(table.times) <= _MOST_TOLD_VISITS:
        blocks.insert(
            1,
            f"From visit to visit, {seen[0]} counts as rising or falling where it does so in two "
            "thirds of a group.",
        )
        for cluster, trends in found.trends(seen[0]).iterrows():
            course = _course([trend for trend, _ in groupby(trends)])
            portraits[cluster] = "; ".join(filter(None, [f"{seen[0]} {course}", portraits.get(cluster)]))
    numbers = table.summaries.merge(table.between.drop(columns="n"), on=["variable", "visit"])
    blocks += [
        _differences(table.between, seen),
        Table("table_one_between", "The visits of Table 1 as numbers, with each test.", numbers, folded=True),
        Table(
            "table_one_within",
            "Tests of change within each group; n counts pairs.",
            table.within,
            folded=True,
        ),
    ]
    return [Section("Trajectories", blocks, portraits={"defining_features": portraits}, methods=(_METHODS,))]


def _course(trends: list[int]) -> str:
    """`rises, then falls`. A stretch in which the patients go different ways is left untold."""
    if not any(trends):
        return "has no common trend"
    course = ", then ".join(_TRENDS[trend] for trend, _ in groupby(filter(None, trends)))
    if sum(map(abs, trends)) == 1 and len(trends) > 1:
        course += " at first" if trends[0] else " at the end" if trends[-1] else " midway"
    return course


def _introduction(result: Result, found: VisitTable) -> str:
    parts = ["The method did not see these visits."]
    if found.seen:
        others = [name for name in found.visits.columns.drop("time") if name not in found.seen]
        parts = [f"The method clustered the visits of {listed(found.seen)}."]
        parts += [f"It did not see {listed(others)}."] * bool(others)
    if not (unit := visit_unit(result.cohort)):
        parts.append(NO_UNIT)
    if result.landmark and result.fit.guidance and result.fit.mixture:
        parts.append(
            f"This section shows the visits up to {time_text(result.landmark, unit)}, the landmark, by which "
            "held-out patients are placed. The joint model was fitted to later visits too."
        )
    elif result.landmark:
        parts.append(
            f"Only visits up to {time_text(result.landmark, unit)}, the landmark, are used here. "
            "Survival is counted "
            "from then on among the patients who were still followed. Without that cut, patients who lived "
            "long would have longer curves, and any grouping of curves could seem to predict survival."
        )
    if (every := len(marker_names(found.views["visits"]))) > (described := found.visits.shape[1] - 1):
        parts.append(f"Only {described} of the {every:,} variables of the visits are described.")
    if result.groups.max() >= MOST_GROUPS:
        parts.append(f"Only the {MOST_GROUPS} largest {result.names.many} are described.")
    return " ".join(parts)


def _caption(found: VisitTable, drawn: int) -> str:
    labels, markers = found.labels, found.visits.shape[1] - 1
    when = "at each visit" if found.table.edges is None else "in each window of time"
    parts = [f"Each thin line is one patient. The thick line is the group's median {when}."]
    if labels.nunique() > 1:
        parts.append("The last column sets the medians side by side, on a scale of its own.")
    parts.append("The one-column form has the medians alone.")
    if drawn < markers and labels.nunique() == 1:
        parts.append(f"These are {drawn} of the {markers} variables.")
    elif drawn < markers:
        parts.append(f"These are the {drawn} of {markers} variables that differ most clearly between groups.")
    if labels.value_counts().max() > _MOST_CURVES:
        parts.append(
            f"A panel shows up to {_MOST_CURVES} patients, chosen at random; the medians are of all."
        )
    if labels.nunique() > _MOST_PANELS:
        parts.append(f"The {_MOST_PANELS} largest groups have panels, and the last column shows all.")
    return " ".join(parts)


def _differences(tests: pd.DataFrame, seen: list[str]) -> str:
    differing = tests.loc[tests["p_holm"] <= LEVEL, "variable"].unique()
    if not len(differing):
        return "No variable differs between the groups once the number of tests is allowed for."
    names = listed((f"{name} *" if name in seen else name for name in differing), 20)
    star = " Those marked * were given to the method." * any(name in seen for name in differing)
    return f"Allowing for the number of tests, the groups differ in {names}.{star}"


def _figure(found: VisitTable, markers: list[str], names: Names, unit: str | None, width: float) -> Figure:
    """One row for each marker and one column for each group. A last column sets the medians side by side.

    At one column's width there is room for that last column alone.
    """
    if width <= ONE_COLUMN:
        return _medians_figure(found, markers, names, unit, width)
    labels = found.labels
    sizes = labels.value_counts().iloc[:_MOST_PANELS].sort_index()
    visits = found.visits[found.visits.index.isin(labels.index)]
    figure = new_figure(width, 0.7 + (1.05 if len(markers) > 2 else 1.7) * len(markers))
    grid = figure.subplots(len(markers), len(sizes) + 1, squeeze=False)

    for cluster in np.unique(labels):
        own, colour = found.members(cluster), cluster_colour(cluster)
        panels = grid[:, sizes.index.get_loc(cluster)] if cluster in sizes else None
        sample = visits[visits.index.isin(np.random.default_rng(0).permutation(own.patients)[:_MOST_CURVES])]
        for row, marker in enumerate(markers):
            line = found.centre_line(cluster, marker)
            grid[row, -1].plot(*line, "o-", color=colour, lw=1.3, markersize=2.5)
            if panels is not None:
                draw_subjects(panels[row], sample[["time", marker]].dropna(), colour)
                panels[row].plot(*line, "o-", color="black", lw=1.5, markersize=2.5)
        if panels is not None:
            title = f"{short_names([names(cluster)], 16)[0]}\nn = {sizes[cluster]:,}"
            panels[0].set_title(title, color=colour, size=8, y=1)
    grid[0, -1].set_title("Medians\ncompared" if len(sizes) > 1 else "Median,\nenlarged", size=8, y=1)

    for row, marker in enumerate(markers):
        _frame_values(list(grid[row]), visits[marker].dropna(), marker in found.yes_no)
    times = visits["time"]
    margin = 0.06 * (times.max() - times.min()) or 0.5
    for (row, _), axes in np.ndenumerate(grid):
        axes.set_xlim(times.min() - margin, times.max() + margin)
        axes.xaxis.set_major_locator(MaxNLocator(3) if row == len(markers) - 1 else NullLocator())
    figure.supxlabel(time_axis(unit), size=8)
    return figure


def _medians_figure(
    found: VisitTable, markers: list[str], names: Names, unit: str | None, width: float
) -> Figure:
    columns = min(len(markers), 2)
    rows = -(-len(markers) // columns)
    figure = new_figure(width, 0.8 + rows * 2.4 / columns)
    for place, marker in enumerate(markers, 1):
        axes = figure.add_subplot(rows, columns, place)
        for cluster in np.unique(found.labels):
            axes.plot(
                *found.centre_line(cluster, marker), "o-", color=cluster_colour(cluster), lw=1.3, ms=2.5
            )
        what = "Share with" if marker in found.yes_no else "Median"
        axes.set_title(f"{what} {short_names([in_words(marker)], 36 // columns)[0]}", size=8, y=1)
        axes.locator_params(nbins=3)
        if place > len(markers) - columns:
            axes.set_xlabel(time_axis(unit))
    add_legends(figure, found.labels, names)
    return figure


def draw_subjects(axes: Axes, visits: pd.DataFrame, colour: str) -> None:
    starts = np.flatnonzero(~visits.index.duplicated())
    curves = np.split(visits.to_numpy(), starts[1:])
    alpha = float(np.clip(3 / np.sqrt(len(curves)), 0.3, 0.9))
    axes.add_collection(
        LineCollection(curves, colors=colour, linewidths=0.6, alpha=alpha, rasterized=len(visits) > 500)
    )
    if single := [curve[0] for curve in curves if len(curve) == 1]:
        axes.plot(*np.transpose(single), ".", color=colour, alpha=alpha, markersize=2.5)


def _frame_values(row: list[Axes], values: pd.Series, yes_no: bool) -> None:
    """Equal limits set by hand: matplotlib's shared axes cost time with the square of their number."""
    logged = values.min() > 0 and values.max() > 6 * values.median()
    low, high = np.log([values.min(), values.max()]) if logged else (values.min(), values.max())
    limits = np.array([low, high]) + np.array([-1, 1]) * (0.06 * (high - low) or 0.5)
    for axes in row[:-1]:
        axes.set(yscale="log" if logged else "linear", ylim=np.exp(limits) if logged else limits)
        axes.yaxis.set(major_locator=NullLocator(), minor_locator=NullLocator())
    # Closer in, but never so close that a trifling difference fills the panel.
    row[-1].update_datalim([(0, quartile) for quartile in values.quantile([0.25, 0.75])])
    row[-1].autoscale_view()
    row[-1].yaxis.set_major_locator(MaxNLocator(3))
    axis, note = row[0].yaxis, ""
    axis.set_major_locator(MaxNLocator(4))
    if logged:
        axis.set_major_locator(LogLocator(subs=(1, 3) if high - low < np.log(1000) else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        note = "\n(log scale)"
    elif yes_no:
        axis.set(ticks=[0, 0.5, 1], major_formatter=PercentFormatter(1))
        row[-1].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        note = "\n(share with yes)"
    row[0].set_ylabel(textwrap.fill(readable(values.name), 18, max_lines=2, placeholder="…") + note)
