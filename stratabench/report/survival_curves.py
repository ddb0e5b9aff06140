"""Kaplan-Meier or cumulative incidence curves by cluster, above the numbers at risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stratabench.evaluation import cumulative_incidence, kaplan_meier, numbers_at_risk
from stratabench.report.style import ONE_COLUMN, TWO_COLUMNS, cluster_colour, in_display_order, new_figure
from stratabench.report.wording import short_names
from stratabench.subtypes.names import Names

MOST_CURVES = 12
_MOST_BANDS = 4
_MOST_CENSORING_MARKS = 400  # On one curve. More would hide it.
_FINEST_STEP = 0.0015  # A quarter of the line's width. Finer steps are drawn together.
_ROW_INCHES = 0.19
_NUMBERED = Names()


def kaplan_meier_figure(
    labels: pd.Series,
    survival: pd.DataFrame,
    time_label: str = "Time",
    *,
    names: Callable[[int], str] = _NUMBERED,
    share_label: str = "Share without the event",
    note: str = "",
    width: float = TWO_COLUMNS,
) -> Figure:
    """One curve for each of the largest clusters, of cumulative incidence if there are competing events.

    Patients are matched by ID. The `note`, such as a p-value, stands above the curves.
    """
    labels = _drawn(labels, survival)
    shown = in_display_order(labels)
    table_height = _ROW_INCHES * (len(shown) + 0.4)
    is_narrow = width <= ONE_COLUMN
    height = 2 if is_narrow else 2.8
    figure = new_figure(width, height + 0.7 + table_height)
    top, bottom = figure.subplots(2, 1, height_ratios=[height, table_height])
    if labels.empty:
        return figure

    rising, named = "competing" in survival, short_names(map(names, shown), 14 if is_narrow else 30)
    if rising:
        curves = (
            cumulative_incidence(labels, survival)
            .rename(columns={"incidence": "survival"})
            .assign(censored=0)
        )
    else:
        curves = kaplan_meier(labels, survival)
    marked = _has_censoring_marks(labels, survival)
    for cluster, name in zip(shown, named, strict=True):
        curve = curves[curves["cluster"] == cluster]
        _draw_curve(top, curve, cluster, name, band=_has_bands(labels), marked=marked)
    end = float(curves["time"].max()) or 1.0
    times = [
        time
        for time in MaxNLocator(4 if is_narrow else 7, steps=[1, 2, 5, 10]).tick_values(0, end)
        if 0 <= time <= end
    ]
    top.set(xlim=(-0.04 * end, 1.02 * end), ylim=(0, 1.02), xticks=times)
    top.set(xlabel=time_label, ylabel=share_label)
    if not is_narrow:  # There the coloured names of the numbers at risk are the key.
        top.legend(top.get_legend_handles_labels()[0], named, loc="upper left", bbox_to_anchor=(1, 1))
    top.text(1, 1, note, transform=top.transAxes, ha="right", va="bottom")

    at_risk = numbers_at_risk(labels, survival, times).loc[shown]
    for (row, column), count in np.ndenumerate(at_risk.to_numpy()):
        bottom.text(times[column], row, f"{count:.0f}", ha="center", va="center", in_layout=False)
    bottom.set(xlim=top.get_xlim(), ylim=(len(shown) - 0.5, -0.5), xticks=[], frame_on=False)
    bottom.set_yticks(range(len(shown)), named)
    for label, cluster in zip(bottom.get_yticklabels(), shown, strict=True):
        label.set(color=cluster_colour(cluster), weight="bold")
    bottom.tick_params(length=0, pad=12)
    bottom.set_title("Number at risk", loc="left", size=8)
    return figure


def curves_note(labels: pd.Series, survival: pd.DataFrame) -> str:
    """What a caption must say of the ticks and bands that the curves of these labels have."""
    labels = _drawn(labels, survival)
    parts = ["Bands are 95% intervals."] * _has_bands(labels)
    if _has_censoring_marks(labels, survival):
        parts.append("Ticks mark patients whose follow-up ended without the event.")
    elif "competing" not in survival and not survival["event"].reindex(labels.index).all():
        parts.append("Censored patients are too many to mark.")
    return " ".join(parts)


def _drawn(labels: pd.Series, survival: pd.DataFrame) -> pd.Series:
    labels = labels[labels.index.isin(survival.index)]
    return labels[labels.isin(labels.value_counts().index[:MOST_CURVES])]


def _has_bands(labels: pd.Series) -> bool:
    return labels.nunique() <= _MOST_BANDS


def _has_censoring_marks(labels: pd.Series, survival: pd.DataFrame) -> bool:
    """All curves have them or none, since a curve without would seem to have complete follow-up."""
    censored = survival.loc[~survival["event"].astype(bool), "time"]
    return (
        "competing" not in survival and not (censored.groupby(labels).nunique() > _MOST_CENSORING_MARKS).any()
    )


def _draw_curve(
    axes: Axes, curve: pd.DataFrame, cluster: int, name: str, *, band: bool, marked: bool
) -> None:
    colour = cluster_colour(cluster)
    moves = (curve["survival"] // _FINEST_STEP).diff() != 0
    steps = curve[moves | (np.arange(len(curve)) == len(curve) - 1)]
    axes.step(steps["time"], steps["survival"], where="post", color=colour, label=name.lstrip("_"), lw=1.2)
    if band:
        # A curve that falls to 0 has no band there, and matplotlib would drop the step before it too.
        axes.fill_between(
            steps["time"], steps["low"].ffill(), steps["high"].ffill(), step="post", fc=colour, alpha=0.12
        )
    if marked:
        censored = curve[curve["censored"] > 0]
        axes.plot(
            censored["time"], censored["survival"], "|", color=colour, markersize=4, markeredgewidth=0.6
        )
