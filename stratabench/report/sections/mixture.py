"""A mixture model as a paper reports it: the fits at each k, the estimates, and the three-step analysis."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.methods._growth_design import Clock
from stratabench.methods._mixture import MixtureModel
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.sections import growth
from stratabench.report.sheet import outside_legend
from stratabench.report.style import GREY, ONE_COLUMN, cluster_colour, new_figure
from stratabench.report.wording import (
    cell_text,
    counted,
    listed,
    p_cell,
    p_text,
    ratio_text,
    readable,
    short_names,
)
from stratabench.subtypes.analyses.growth import ClassCurves, FittedGrowth
from stratabench.subtypes.analyses.mixture import DRAWN_PATIENTS, DRAWS, FittedMixture
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.result import Result

LEFT_TO_NOTES = ("bic", "curves", "event_free")  # The method's other tables are shown here.
_MOST_ITEMS = 30
_MOST_ENDPOINTS = 6
_INDICES = {
    "k": ("k", ""),
    "parameters": ("Parameters", ""),
    "loglik": ("Log-likelihood", "In the data's own units."),
    "log_posterior": ("Log posterior", "With the prior's density."),
    "laplace": ("Laplace", "Minus the log evidence, by Laplace's approximation. Lower is better."),
    "aic": ("AIC", ""),
    "bic": ("BIC", "It counts patients, and not visits. Lower is better, as for AIC, SABIC and ICL."),
    "sabic": ("SABIC", "BIC adjusted for the sample size (Sclove 1987)."),
    "icl": ("ICL", "BIC plus twice the entropy of the posteriors."),
    "entropy": ("Entropy", "Relative entropy: 1 if every patient's class is certain."),
    "bootstrap_p": ("Bootstrap p", "The likelihood-ratio test against one class fewer."),
    "distinct": ("Distinct", "The classes, counting once those that one skewed population explains as well."),
    "sizes": ("Sizes", "The patients whose likeliest class each is."),
    "found": ("Found by", "The starts that ended at this fit."),
}
_CAPTIONS = {
    "classes": "Each class's size, its estimated share with any standard error, and the mean posterior "
    "probability of each class (columns) among its members.",
    "coefficients": "The curves' coefficients, with standard errors and 95% intervals.",
    "variances": "The random effects' covariance, and the residual standard deviation.",
    "hazards": "Each class's Weibull hazard, at any covariates' means, and their hazard ratios, with 95% "
    "intervals. The cumulative hazard is (time / scale) to the power of the shape.",
    "items": "Each level's probability, and each number's mean and standard deviation, in each class.",
    "precision": "The sum of each class's Dirichlet parameters. The lower, the more its samples vary.",
    "taxa": "Each taxon's expected share in each class, and its Dirichlet parameter, alpha. The 95% credible "
    "interval of alpha takes the memberships as known.",
    "membership": "The log odds of each class against the first, with standard errors and 95% intervals.",
}
_HEADERS = {
    "cluster": "Class",
    "error": "SE",
    "error_of_log": "SE of the log",
    "low": "95% from",
    "high": "95% to",
    "p": "p",
}
_LAST = ("variances", "membership")


def build(result: Result) -> list[Section]:
    if (fitted := FittedMixture.of(result)) is None:
        return [_joint(result, joint)] if (joint := ClassCurves.of_joint(result)) else []
    curves, tables = FittedGrowth.of(fitted), result.fit.tables
    blocks: list[Block] = [_choice(fitted), _indices_table(fitted.indices)]
    if len(fitted.indices) > 2:
        caption = (
            "The information criteria at each k; lower is better. The dotted line marks the model below."
        )
        blocks.append(Picture.at_both_widths("mixture_criteria", caption, partial(_criteria_figure, fitted)))
    blocks += growth.pictures(curves) if curves else []
    if "items" in tables and fitted.model.k > 1:
        blocks += _profiles(tables["items"], result)
    if result.repeated:
        blocks.append("The model takes each sample as another patient, so it overstates its precision.")
    blocks += _estimates(result, fitted.model)
    methods = growth.methods(fitted.model, curves.design, result) if curves else ()
    blocks += growth.checklist(curves) if curves else []
    return [Section("The mixture model", blocks, methods=(*methods, _methods(fitted))), *_third_step(fitted)]


def _estimates(result: Result, model: MixtureModel) -> list[Block]:
    tables: list[Block] = []
    for name in sorted(
        (name for name in result.fit.tables if name not in LEFT_TO_NOTES), key=_LAST.__contains__
    ):
        caption, table = (
            _CAPTIONS.get(name, f"{name.replace('_', ' ').capitalize()}."),
            result.fit.tables[name],
        )
        folded = name in _LAST and not (name == "membership" and model.membership.levels)
        tables.append(
            Table(f"mixture_{name}", caption, table, folded=folded or None, shown=_shown(table, result))
        )
    return tables


def _joint(result: Result, curves: ClassCurves) -> Section:
    """The fit to everyone. It has seen the outcomes, so nothing here tests them."""
    model, fits, guidance = curves.model, result.fit.tables["bic"], result.fit.guidance
    assert guidance is not None
    name, clock, chosen = guidance.task.name, curves.design.clock, fits.set_index("k").loc[model.k]
    visits = "all their visits" + " up to their event or censoring" * (not result.fit.params["after_event"])
    parts = [
        f"This model was fitted to {counted(len(curves.rows.patients), result.unit)}, with {visits}. A "
        f"{result.unit}'s class here follows from those visits and from the outcome itself, so the classes "
        "differ in it by construction. Whether early visits predict it is tested below, in held-out patients."
    ]
    if len(fits) > 1:
        lowest = int(fits.loc[fits["bic"].idxmin(), "k"])
        parts.append(
            f"Of k = 1 to {fits['k'].max()}, BIC is lowest at {lowest}"
            + ("." if lowest == model.k else f", where a class is empty, so the model has k = {model.k}.")
        )
    if model.k > 1:
        parts.append(f"The model's entropy is {chosen['entropy']:.2f}.")
    by_age = bool(clock.at_entry and clock.variable == "time")
    if model.k > 1 and (by_age or "entry" in guidance.task.endpoint.table):
        parts.append("Patients entered late, so the estimated shares refer to time 0, before any event.")
    caption = f"Each class's probability of being free of the event ({name}), as the model was fitted."
    caption += " The covariates are at their means." * bool(guidance.task.covariates.shape[1])
    if guidance.task.endpoint.kind == "competing":
        caption += " Competing events count as censoring, so this overstates the risk."
    time = growth.time_label(clock._replace(centre=0.0) if clock.variable == "time" else Clock(), result)
    blocks = [
        " ".join(parts),
        _indices_table(fits),
        growth.curves_picture(curves, result),
        Picture.at_both_widths("mixture_event_free", caption, partial(_event_free_figure, result, time)),
        *_estimates(result, model),
    ]
    methods = (
        "Each class also had its own Weibull hazard"
        + f", with delayed entry at {clock.at_entry}" * by_age
        + f". The joint model was fitted by maximum likelihood from at least {result.fit.params['starts']} "
        "starts at each k, and from fewer within folds. Held-out patients were placed by their visits up to "
        "the landmark."
    )
    return Section(
        "The joint model", blocks, methods=(*growth.methods(model, curves.design, result), methods)
    )


def _event_free_figure(result: Result, time: str, width: float) -> Figure:
    figure = new_figure(width, 2.5)
    axes = figure.subplots()
    for cluster, own in result.fit.tables["event_free"].groupby("cluster"):
        axes.plot(own["time"], own["probability"], color=cluster_colour(cluster), label=result.names(cluster))
    axes.set(xlabel=time, ylabel="Event-free probability", ylim=(-0.02, 1.02))
    outside_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _shown(table: pd.DataFrame, result: Result) -> pd.DataFrame:
    shown = table.copy().dropna(axis=1, how="all")
    if "cluster" in table:
        shown["cluster"] = ["All" if own == "all" else result.names(int(own)) for own in table["cluster"]]
    headers = _HEADERS | dict.fromkeys(("patients", "size"), f"{result.row}s".capitalize())
    return shown.rename(
        columns=lambda name: headers.get(name, readable(name.replace("membership_", "posterior of ")))
    )


def _choice(fitted: FittedMixture) -> str:
    k, indices, best = fitted.model.k, fitted.indices.set_index("k"), fitted.model.optimum
    criterion = "Laplace's criterion" if fitted.has_prior else "BIC"
    lowest = int(indices["laplace" if fitted.has_prior else "bic"].idxmin())
    parts = [f"Of k = {indices.index[0]} to {indices.index[-1]}, {criterion} is lowest at {lowest}."]
    if lowest != k and fitted.result.fit.k:
        parts.append(f"The model below has k = {k}, which was fixed beforehand or chosen by stability.")
    elif lowest != k:
        why = (
            "leave a class empty"
            if not indices.loc[lowest, "smallest"]
            else "may only mimic a skewed population"
        )
        parts.append(f"Those classes {why}, so the model below has k = {k}.")
    if k > 1:
        least = min(
            fitted.result.fit.tables["classes"][f"membership_{g}"][g]
            for g in range(k)
            if best.smallest or not g
        )
        parts.append(
            f"Its best fit was found by {best.found} of {best.starts} starts. Its entropy is "
            f"{indices.loc[k, 'entropy']:.2f}"
            + (
                f", and every class's mean posterior is {np.floor(100 * least) / 100:.2f} or more."
                if best.smallest
                else ", and a class is empty."
            )
        )
    if tests := [f"{p_text(test.p)} for {own} against {own - 1}" for own, test in fitted.tests.items()]:
        parts.append(
            f"The bootstrap likelihood-ratio test gives {listed(tests)}; its least p is "
            f"{1 / (DRAWS + 1):g}. Like BIC, it also favours more classes wherever the data only depart from "
            "the model's distributions."
        )
    return " ".join(parts)


def _indices_table(indices: pd.DataFrame) -> Table:
    shown = indices[[name for name in _INDICES if name in indices]].copy()
    for name, digits in {
        "loglik": 2,
        "aic": 1,
        "bic": 1,
        "sabic": 1,
        "icl": 1,
        "entropy": 2,
        "log_posterior": 2,
        "laplace": 1,
    }.items():
        if name in indices:
            shown[name] = ["" if np.isnan(value) else f"{value:.{digits}f}" for value in indices[name]]
    if "bootstrap_p" in indices and indices["bootstrap_p"].isna().all():
        shown = shown.drop(columns="bootstrap_p")
    if "sizes" in indices:
        shown["sizes"] = indices["sizes"].str.replace(" ", "\N{NO-BREAK SPACE}")
    shown["found"] = [f"{row.found} of {row.starts}" if row.k > 1 else "" for row in indices.itertuples()]
    return Table(
        "mixture_fits",
        "The fit of each number of classes.",
        indices,
        {title: meaning for title, meaning in _INDICES.values() if meaning},
        shown=shown.rename(columns={name: title for name, (title, _) in _INDICES.items()}),
        for_paper=True,
    )


def _criteria_figure(fitted: FittedMixture, width: float) -> Figure:
    figure, indices = new_figure(width, 2.1), fitted.indices.set_index("k")
    axes = figure.subplots()
    axes.axvline(fitted.model.k, color=GREY, linewidth=0.8, linestyle=":")
    styles = {"laplace": "o-"} if fitted.has_prior else {"bic": "o-", "sabic": "s--", "aic": "^:"}
    for name, style in styles.items():
        axes.plot(
            indices[name],
            style,
            color="black" if style == "o-" else "#666666",
            markersize=3,
            label=_INDICES[name][0],
        )
    axes.set(xlabel="Number of classes", ylabel="Criterion", xticks=indices.index)
    outside_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _profiles(items: pd.DataFrame, result: Result) -> list[Block]:
    """The probabilities that differ most between the classes."""
    items = items[items["quantity"] == "probability"]
    if items.empty:
        return []
    wide = items.pivot_table(["estimate", "error"], ["view", "feature", "level"], "cluster", sort=False)
    by_feature = wide.groupby(level=["view", "feature"], sort=False)
    wide = wide[
        (by_feature.cumcount() > 0) | (by_feature.transform("size") > 2)
    ]  # One of two levels says all.
    spread = wide["estimate"].max(axis=1) - wide["estimate"].min(axis=1)
    shown = wide[spread.rank(ascending=False, method="first") <= _MOST_ITEMS]
    some = f" These {len(shown)} of {len(wide):,} differ most." if len(shown) < len(wide) else ""
    caption = f"Each level's probability in each class, with 95% intervals.{some}"
    return [Picture.at_both_widths("mixture_items", caption, partial(_profiles_figure, shown, result))]


def _profiles_figure(shown: pd.DataFrame, result: Result, width: float) -> Figure:
    figure, k = new_figure(width, 1 + 0.17 * len(shown)), shown["estimate"].shape[1]
    axes, places = figure.subplots(), np.arange(len(shown))
    for cluster, chances in shown["estimate"].items():
        errors = 1.96 * shown.get(("error", cluster), 0 * chances).fillna(0)
        look: dict[str, Any] = {
            "color": cluster_colour(cluster),
            "markersize": 3.5,
            "elinewidth": 0.7,
            "label": result.names(cluster),
        }
        axes.errorbar(chances, places + 0.5 * (cluster / (k - 1) - 0.5), xerr=errors, fmt="o", **look)
    levels = (f"{readable(feature)} = {level}" for _, feature, level in shown.index)
    axes.set_yticks(places, short_names(levels, 40 if width > ONE_COLUMN else 24))
    axes.set(xlabel="Probability", xlim=(-0.02, 1.02), ylim=(len(shown) - 0.5, -0.5))
    axes.hlines(places[1:] - 0.5, -0.02, 1.02, color="#EEEEEE", linewidth=0.5)
    outside_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _methods(fitted: FittedMixture) -> str:
    if fitted.has_prior:
        return (
            f"The mixture was fitted at its posterior's mode from at least {fitted.estimator.starts} starts "
            "at each k, and numbers of classes were compared by Laplace's approximation to the evidence."
        )
    text = (
        f"The mixture was fitted by maximum likelihood from at least {fitted.estimator.starts} starts at "
        "each k, with standard errors from the observed information."
    )
    if fitted.tests:
        sample = f" of {DRAWN_PATIENTS:,} patients" if len(fitted.patients) > DRAWN_PATIENTS else ""
        text += (
            f" Numbers of classes were compared by a bootstrap likelihood-ratio test with up to {DRAWS} "
            f"draws{sample} (McLachlan 1987, Appl Stat 36:318)."
        )
    return text


def _third_step(fitted: FittedMixture) -> list[Section]:
    result, parts, sentences = fitted.result, [], []
    for outcome in Outcome.every(result)[:_MOST_ENDPOINTS]:
        for adjusted in [False, True][: 1 + (result.covariates.shape[1] > 0)]:
            if (effects := fitted.effects(outcome, adjusted=adjusted)) is None:
                continue
            about = {
                "endpoint": outcome.endpoint.name,
                "measure": {"binary": "odds ratio", "competing": "cause-specific hazard ratio"}.get(
                    outcome.endpoint.kind, "hazard ratio"
                ),
                "adjusted_for": listed(result.covariates, 20) if adjusted else "",
            }
            parts.append(pd.DataFrame(about | dict(effects.table.items()) | {"p_overall": effects.p}))
            if not adjusted and np.isfinite(effects.p):
                sentences.append(f"{p_text(effects.p)} for {outcome.endpoint.name}")
    if not parts and fitted.means.empty:
        return []
    blocks: list[Block] = [
        "Elsewhere in this report each patient counts wholly in their likeliest class. Some belong to "
        "another, which makes the classes look more alike than they are. The estimates here allow for that, "
        "and for the uncertainty of the mixture itself. They assume that, within a class, a variable is "
        "unrelated to what was clustered; where the classes are slices of a continuum, they overstate."
    ]
    if parts:
        table = pd.concat(parts, ignore_index=True)
        shown = {
            "Endpoint": table["endpoint"] + ", " + table["measure"],
            "Adjusted for": table["adjusted_for"],
            "Class": table["cluster"].map(result.names),
            "Ratio (95% CI)": list(map(ratio_text, table["ratio"], table["low"], table["high"])),
            "p": table["p"].map(p_cell),
            "p, all classes": table["p_overall"].map(p_cell).where(table["cluster"] == 0, ""),
        }
        blocks += [f"Wald's test of all classes gives {listed(sentences)}."] if sentences else []
        caption = "The endpoints by latent class."
        blocks.append(Table("three_step_outcomes", caption, table, shown=pd.DataFrame(shown), for_paper=True))
    if len(means := fitted.means):
        blocks.append(_means_table(means, result))
    methods = (
        "Classes were related to other variables by the three-step method: to endpoints by maximum "
        "likelihood, with a piecewise constant baseline for hazards (Vermunt 2010, Political Analysis "
        "18:450; Bakk & Kuha 2018, Psychometrika 83:871), and to clinical variables by the BCH method "
        "(Bolck, Croon & Hagenaars 2004, Political Analysis 12:3)."
    )
    return [Section("Classes and outcomes, allowing for uncertain membership", blocks, methods=(methods,))]


def _means_table(means: pd.DataFrame, result: Result) -> Table:
    tests = means.groupby("variable", sort=False)[["p", "q"]].first()
    texts = means["mean"].map(cell_text) + " (" + means["error"].map(cell_text) + ")"
    shown = (
        means.assign(text=texts).pivot(index="variable", columns="cluster", values="text").loc[tests.index]
    )
    shown = shown.rename(columns=result.names).join(tests).rename_axis(index="Variable", columns=None)
    caption = (
        "Means of the clinical variables by latent class, with standard errors; a level's mean is its share, "
        "and can stray outside 0 to 1 in a small class."
    )
    return Table("three_step_means", caption, means, shown=shown.reset_index())
