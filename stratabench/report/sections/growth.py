"""A growth mixture's part of the report: its curves, and the GRoLTS checklist."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from stratabench.cohort.clock import visit_unit
from stratabench.methods._growth_design import Clock, GrowthDesign
from stratabench.methods._mixture import MixtureModel
from stratabench.report.blocks import Block, Picture, Table
from stratabench.report.sections.trajectories import draw_subjects
from stratabench.report.style import ONE_COLUMN, cluster_colour, new_figure
from stratabench.report.wording import in_words, listed, readable, short_names, time_text
from stratabench.subtypes.analyses.growth import COMPARED_SUBJECTS, ClassCurves, FittedGrowth
from stratabench.subtypes.result import Result

_MOST_MARKERS = 4
_MOST_PANELS = 6
_MOST_SUBJECTS = 100
_POINTS = 60
_BETTER_BIC = 10
_TITLES = {
    **{"settings": "Setting", "parameters": "Parameters", "loglik": "Log-likelihood"},
    **{"bic": "BIC", "entropy": "Entropy", "ari": "ARI"},
}
_IN_DAYS = {7: "weeks", 30: "months", 365: "years"}


def pictures(found: FittedGrowth) -> list[Block]:
    blocks: list[Block] = [curves_picture(found.curves(found.fitted.model.k), found.fitted.result)]
    if len(found.fitted.optima) > 1:
        marker = in_words(found.design.markers[0])
        caption = f"The curves of {marker} at each k. A line's width grows with its class's share."
        blocks.append(Picture.at_both_widths("mixture_curves_by_k", caption, partial(_every_k_figure, found)))
    return blocks


def curves_picture(found: ClassCurves, result: Result) -> Picture:
    caption = (
        "Each class's fitted curve with its 95% interval, over the visits of up to "
        f"{_MOST_SUBJECTS} of its patients. Dots are the observed means in windows of time, weighted by "
        "membership; they leave the curve where it fits badly, or where patients drop out."
    )
    if found.design.covariates.levels:
        caption += " Curves are at the covariates' means."
    if len(found.design.markers) > _MOST_MARKERS or found.model.k > _MOST_PANELS:
        caption += f" Up to {_MOST_MARKERS} markers and {_MOST_PANELS} classes are drawn."
    return Picture.at_both_widths("mixture_curves", caption, partial(_fitted_figure, found, result))


def _panels(figure: Figure, groups: int, each: int, columns: int) -> Iterator[tuple[int, int, Axes]]:
    """`each` panels for every one of the `groups`, which start a new row. Only the first column has ticks."""
    lines = -(-each // columns)
    for group, place in np.ndindex(groups, each):
        axes = figure.add_subplot(groups * lines, columns, group * lines * columns + place + 1)
        axes.xaxis.set_major_locator(MaxNLocator(3 if columns > 2 else 4))
        axes.yaxis.set_major_locator(NullLocator() if place % columns else MaxNLocator(4))
        yield group, place, axes


def _fitted_figure(found: ClassCurves, result: Result, width: float) -> Figure:
    model, rows, markers = found.model, found.rows, found.design.markers[:_MOST_MARKERS]
    times, labels = np.linspace(*found.design.span, _POINTS), found.posteriors.argmax(axis=0)
    curves, errors = found.fitted(times), found.errors(times)
    panels = min(model.k, _MOST_PANELS)
    columns = panels if width > ONE_COLUMN or panels < 4 else -(-panels // 2)
    lines = len(markers) * -(-panels // columns)
    figure = new_figure(width, 0.5 + (1.3 if lines > 2 or width <= ONE_COLUMN else 1.9) * lines)
    for marker, cluster, axes in _panels(figure, len(markers), panels, columns):
        members, values = np.flatnonzero(labels == cluster), rows.values[:, marker]
        drawn = np.isin(rows.subjects, np.random.default_rng(0).permutation(members)[:_MOST_SUBJECTS])
        visits = pd.DataFrame(
            {"time": rows.times[drawn], "value": values[drawn]}, rows.subjects[drawn]
        ).dropna()
        if len(visits):
            draw_subjects(axes, visits, cluster_colour(cluster))
        curve, reach = curves[marker, cluster], 1.96 * errors[marker, cluster]
        axes.fill_between(
            times, curve - reach, curve + reach, color="black", alpha=0.2, linewidth=0, zorder=3
        )
        axes.plot(times, curve, color="black", linewidth=1.5, zorder=4)
        axes.plot(*found.observed(marker, cluster), "o", color="black", mfc="white", markersize=3.5, zorder=5)
        axes.set(xlim=_padded(times), ylim=_padded(values))
        if not marker or columns < panels:
            name = short_names([result.names(cluster)], 16)[0]
            axes.set_title(f"{name}\nn = {len(members):,}", color=cluster_colour(cluster), size=8, y=1)
        if not cluster % columns:
            axes.set_ylabel(short_names(map(readable, markers), 18)[marker])
    figure.supxlabel(time_label(found.design.clock, result), size=8)
    return figure


def _every_k_figure(found: FittedGrowth, width: float) -> Figure:
    optima, times = list(found.fitted.optima.values())[:8], np.linspace(*found.design.span, _POINTS)
    lines = -(-len(optima) // (8 if width > ONE_COLUMN else 3))
    figure = new_figure(width, 0.5 + (1.4 if width > ONE_COLUMN else 1.1) * lines)
    for _, place, axes in _panels(figure, 1, len(optima), -(-len(optima) // lines)):
        optimum = optima[place]
        shares = (curves := found.curves(optimum.k)).posteriors.mean(axis=1)
        for cluster, curve in enumerate(curves.fitted(times)[0]):
            colour = cluster_colour(cluster) if optimum.k == found.fitted.model.k else "#555555"
            axes.plot(times, curve, color=colour, linewidth=0.5 + 2.5 * shares[cluster])
        axes.set(xlim=_padded(times), ylim=_padded(found.rows.values[:, 0]))
        axes.set_title(f"k = {optimum.k}", size=8, y=1)
    figure.supylabel(short_names([readable(found.design.markers[0])], 18)[0], size=8)
    figure.supxlabel(time_label(found.design.clock, found.fitted.result), size=8)
    return figure


def _padded(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def _unit(result: Result) -> str | None:
    """Of the visits' times. After guidance, only the fit has the endpoints that state it."""
    return result.fit.guidance.task.endpoint.unit if result.fit.guidance else visit_unit(result.cohort)


def time_label(clock: Clock, result: Result) -> str:
    """The model's time in words, with its unit if the cohort's endpoints state one."""
    variable, divisor, at_entry, centre = clock
    unit = _unit(result) if variable == "time" else None
    if unit == "days" and (larger := _IN_DAYS.get(round(divisor))):
        unit, divisor = larger, 1
    text = variable + f" ({unit})" * bool(unit) + f" / {divisor:g}" * (divisor != 1)
    text += f" + {at_entry}" if at_entry else ""
    text += f" {'-' if centre > 0 else '+'} {abs(centre):g}" if centre else ""
    return text.replace("time", "Time", variable == "time")


def methods(model: MixtureModel, design: GrowthDesign, result: Result) -> tuple[str, ...]:
    layout, membership = design.layout, model.membership.levels
    parts = [design.summary(), f"The time scale was: {time_label(design.clock, result)}."]
    if model.k > 1:
        own = {
            "shared": "shared by the classes",
            "proportional": "scaled in each class",
            "free": "free in each class",
        }
        effects = (
            f"The random effects' covariance was {own[layout.covariance]}, and the"
            if layout.effects
            else "The"
        )
        parts.append(f"{effects} residual variance was {own[layout.noise]}.")
    if layout.columns > 1:
        parts.append("Markers were transformed by monotone splines, which were estimated with the model.")
    if design.scales[0].logged:
        parts.append("Markers were modelled as their logarithms.")
    if design.on_level:
        tilt = f", and their slopes for {listed(design.on_slope, 20)}" if design.on_slope else ""
        parts.append(f"The curves were adjusted for {listed(design.on_level, 20)}{tilt}.")
    if membership:
        parts.append(f"Membership depended on {listed(membership, 20)}.")
    return (" ".join(parts),)


def checklist(found: FittedGrowth) -> list[Block]:
    fitted, others = found.fitted, found.alternatives
    best, sampled = others.loc[others["bic"].idxmin()], len(fitted.patients) > COMPARED_SUBJECTS
    shown = others.assign(**{name: others[name].map("{:.1f}".format) for name in ("loglik", "bic")})
    caption = f"The model with k = {fitted.model.k} with one setting changed, each from a few starts"
    caption += f" on {COMPARED_SUBJECTS:,} patients." if sampled else "."
    blocks: list[Block] = []
    if (lead := others["bic"].iloc[0] - best["bic"]) > _BETTER_BIC:
        blocks.append(f"With --param {best['settings']}, BIC is lower by {lead:,.0f}. Consider that model.")
    meanings = {"ARI": "The adjusted Rand index with the classes of this report."}
    ends = {
        "at_an_end": "The share of the values at the lowest or highest, whichever has more.",
        "kurtosis": "It is 0 for a normal distribution.",
    }
    return [
        *blocks,
        Table("mixture_alternatives", caption, others, meanings, shown=shown.rename(columns=_TITLES)),
        Table(
            "mixture_waves",
            "The time of each patient's first visit, second visit, and so on.",
            found.waves,
            folded=True,
        ),
        Table("mixture_markers", "The markers' distributions.", found.distributions, ends, folded=True),
        Table(
            "grolts",
            "The GRoLTS checklist for reporting latent trajectories (van de Schoot et al. 2017, Struct Equ "
            "Modeling 24:451). Tables are in the folder tables, and figures in figures.",
            pd.DataFrame(_items(found), columns=["Item", "Asks for", "Here"]),
            folded=True,
        ),
    ]


def _items(found: FittedGrowth) -> list[tuple[str, str, str]]:
    result, model, (first, last) = found.fitted.result, found.fitted.model, found.design.span
    cut = ""
    if result.landmark:
        cut = f" Visits after the landmark at {time_text(result.landmark, _unit(result))} were not used."
    related = listed(f"{name} ({value:+.2f})" for name, value in found.attrition.head(5).items())
    attrition = (
        f"The number of visits has its strongest rank correlations with {related}."
        if related
        else "All patients have as many visits."
    )
    covariates = listed(model.baseline_variables(), 20)
    versions = listed((f"{name} {version}" for name, version in result.versions.items()), 20)
    return [
        (
            "1",
            "The metric of time",
            f"{time_label(found.design.clock, result)}, from {first:.4g} to {last:.4g}.{cut}",
        ),
        (
            "2",
            "The mean and variance of time in each wave",
            "mixture_waves; every visit counts at its own time.",
        ),
        (
            "3a",
            "The mechanism of missing data",
            "Missing at random is assumed. Say whether that is plausible.",
        ),
        ("3b", "Variables related to attrition", attrition),
        (
            "3c",
            "The handling of missing data",
            f"Full-information maximum likelihood; {len(result.fit.left_out):,} patients were left out.",
        ),
        ("4", "The distribution of the observed variables", "mixture_markers"),
        ("5", "The software", versions),
        ("6a", "Other within-class heterogeneity", "mixture_alternatives, the rows for random_degree"),
        (
            "6b",
            "Other between-class variances",
            "mixture_alternatives, the rows for covariance and noise"
            if model.k > 1
            else "There is one class.",
        ),
        ("7", "Other shapes of the curves", "mixture_alternatives, the rows for degree"),
        (
            "8",
            "The use of covariates",
            f"{covariates}; see Methods." if covariates else "The mixture has none.",
        ),
        ("9", "Random starts and final iterations", "mixture_fits, the column Found by"),
        ("10", "The tools of model selection", "mixture_fits and mixture_criteria"),
        (
            "11",
            "The number of models, with one class",
            f"{len(found.fitted.optima)} numbers of classes, and {len(found.alternatives) - 1} other "
            "settings. Add any that you tried before.",
        ),
        ("12", "The cases in each class of each model", "mixture_fits"),
        ("13", "Entropy", "mixture_fits"),
        ("14a", "The final model's mean curves", "mixture_curves"),
        ("14b", "Each model's mean curves", "mixture_curves_by_k"),
        ("14c", "The curves over the observed ones", "mixture_curves"),
        ("15", "The final model in numbers", "mixture_classes, mixture_coefficients and mixture_variances"),
        ("16", "The syntax", "settings, under Methods"),
    ]
