"""The outcomes of a guided fit, from patients whom the fit did not see."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stratabench.evaluation import event_rates
from stratabench.fitting.guidance import Guidance
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.forest_plot import forest_plot
from stratabench.report.sections.survival import curves_picture
from stratabench.report.style import cluster_colour
from stratabench.report.wording import LEVEL, counted, listed, p_text, ratio_text, sentence_case, share_text
from stratabench.subtypes.analyses.guided import HeldOutOutcome
from stratabench.subtypes.result import Result

_SHOWN = {
    **{"method": "Method", "endpoint": "Endpoint", "adjusted_for": "Adjusted for", "within": "Within"},
    **{"p": "p", "concordance": "Concordance", "patients": "Patients", "events": "Events"},
    "concordance_of_score": "Of the score",
    "concordance_of_covariates": "Of the covariates",
    "concordance_of_both": "Of both",
}
_DEFINED = {
    "Concordance": "The share of pairs within a fold whose held-out groups are in the order of their "
    "outcomes, with ties as a half: 0.5 by chance. For a binary outcome it is the AUC.",
    "Of the score": "The concordance of the method's continuous risk score.",
    "Of the covariates": "The held-out concordance of a model of the covariates alone.",
    "Of both": "The same, with the groups added to that model.",
    "Within": "Patients are compared only within a cohort, a batch, or a pattern of views.",
}
_WITHIN = {"batch": "within batches", "views": "among patients who have the same views"}


def build(result: Result) -> list[Section]:
    if (guidance := result.fit.guidance) is None:
        if not result.fit.guided_by:
            return []
        text = (
            f"These labels were guided by {result.fit.guided_by}, so no outcome is tested here, and whatever "
            "goes with it seems to differ more than it does. The guided fit's report has the valid tests."
        )
        return [Section("Outcomes", [], summary=[text])]
    outcome, name = HeldOutOutcome(result, guidance), guidance.task.name
    finding, further = _finding(result, guidance), _further(result, guidance)
    blocks: list[Block] = [" ".join([finding, *further]), _procedure(outcome), _tests(result)]
    portraits: dict[int, str] = {}
    if outcome.labels.nunique() > 1:
        blocks += [_by_group(outcome), *_ratios(outcome)]
        portraits = _portraits(outcome)
    title = f"{sentence_case(name)} in held-out patients"
    return [Section(title, blocks, finding, further, {"prognosis": portraits}, _methods(guidance))]


def by_held_out_groups(build: Callable[[Result], list[Section]]) -> Callable[[Result], list[Section]]:
    """Let a section describe a guided fit's held-out groups, and have its tables say so."""

    def noted(block: Block) -> Block:
        note = "The groups are the held-out ones, so no patient's own outcome had a say in their group."
        return (
            replace(block, caption=f"{block.caption} {note}") if isinstance(block, Table | Picture) else block
        )

    def built(result: Result) -> list[Section]:
        sections = build(result.cross_fitted)
        if result.fit.guidance is None:
            return sections
        return [replace(own, blocks=list(map(noted, own.blocks))) for own in sections]

    return built


def _is_binary(guidance: Guidance) -> bool:
    return guidance.task.endpoint.kind == "binary"


def _p(test: pd.Series) -> str:
    is_least = bool(test["p"] * (test["permutations"] + 1) < 1.5)
    return p_text(test["p"]) + f", the least that {test['permutations']:,} permutations can give" * is_least


def _finding(result: Result, guidance: Guidance) -> str:
    test, measure = guidance.tests.iloc[0], "AUC" if _is_binary(guidance) else "concordance"
    if guidance.folds["k"].max() < 2:
        return f"No fold's fit found two groups, so {guidance.task.name} could not be compared between any."
    verb = "differs" if test["p"] <= LEVEL else "was not found to differ"
    beyond = f" after allowing for {listed(guidance.task.covariates)}" * bool(test["adjusted_for"])
    since = f" from the landmark at time {result.landmark:g}" if result.landmark and measure != "AUC" else ""
    size = f"{measure} {test['concordance']:.2f}"
    if test["adjusted_for"]:
        size = (
            f"{measure} {test['concordance_of_both']:.2f} with the {result.names.many} and "
            f"{test['concordance_of_covariates']:.2f} without"
        )
    return (
        f"In held-out patients, {guidance.task.name}{since} {verb} between the {result.names.many}{beyond} "
        f"({size}; {_p(test)})."
    )


def _further(result: Result, guidance: Guidance) -> list[str]:
    first, name = guidance.tests.iloc[0], guidance.task.name
    meaning = guidance.task.endpoint.meaning if _is_binary(guidance) else ""
    parts = [
        f"{sentence_case(name)} has {counted(first['events'], 'event')} in "
        f"{counted(first['patients'], result.unit)}{f', where {meaning}' * bool(meaning)}."
    ]
    warning = (
        f"The labels were fitted to {name}, so they would separate it in these patients even if the data "
        "held no signal. Do not test them against it."
    )
    if first["p"] > LEVEL:
        return [*parts, warning]
    for _, test in guidance.tests.iloc[1:].query("endpoint == @name").iterrows():
        where = (
            _WITHIN.get(test["within"].split(", ")[-1])
            or f"after allowing for {listed(test['adjusted_for'].split(', '))}"
        )
        verb = "The difference remains" if test["p"] <= LEVEL else "The difference is no longer clear"
        parts.append(f"{verb} {where} ({p_text(test['p'])}; n = {test['patients']:,}).")
    return [*parts, warning]


def _procedure(outcome: HeldOutOutcome) -> str:
    result, guidance = outcome.result, outcome.guidance
    folds, ks = guidance.folds, guidance.folds["k"]
    found = f"{ks.min()} groups each" if ks.nunique() == 1 else f"{ks.min()} to {ks.max()} groups"
    if 0 < (sliced := folds["slices"].sum()) < len(folds):
        found += f", which were slices of a score in {sliced} of them"
    text = (
        f"The {result.unit}s were split into {len(folds)} folds, and each fold was placed by a fit that saw "
        f"only the other folds' outcomes. Those fits found {found}. They put "
        f"{share_text(outcome.agreement, 1)} of the {len(outcome.labels):,} {result.unit}s in the same group "
        "as the fit to everyone did. The groups are numbered by the rising chance of the event. Outcomes, "
        "clinical variables, visits, known classes and held-out views are described and tested by the "
        "held-out groups, which are the column held_out of labels.tsv. Sizes and markers describe the "
        "column cluster."
    )
    if (meaning := guidance.task.endpoint.meaning) and not _is_binary(guidance):
        text += f" In the data, {meaning}."
    if lacking := result.people - len(outcome.labels):
        needs = [
            guidance.task.name + " beyond the landmark" * bool(result.landmark),
            *(["a covariate"] if guidance.tests["adjusted_for"].iloc[0] else []),
        ]
        text += f" Not counted here: {counted(lacking, result.unit)} without {' or without '.join(needs)}."
    return text


def _tests(result: Result) -> Table:
    frame = pd.concat(
        [fit.guidance.tests.assign(method=fit.method) for fit in result.fits if fit.guidance],
        ignore_index=True,
    )
    frame = frame[[*filter(frame.columns.__contains__, _SHOWN), "z", "spread", "permutations"]]
    shown = frame.filter(list(_SHOWN)).loc[:, lambda own: (own != "").any()]
    caption = (
        "The held-out groups against each endpoint. Each p comes from repeating the whole procedure with the "
        "outcomes permuted, and none is corrected for the number of rows."
    )
    if frame["endpoint"].nunique() > 1:
        caption += " It is one-sided for the guiding endpoint, and two-sided for the others."
    if len(result.fits) == 1:
        shown = shown.drop(columns="method")
    return Table("guided", caption, frame, _DEFINED, folded=False, shown=shown.rename(columns=_SHOWN))


def _by_group(outcome: HeldOutOutcome) -> Block:
    result, endpoint = outcome.result, outcome.guidance.task.endpoint
    if endpoint.kind == "binary":
        rates = event_rates(outcome.labels, outcome.table).drop(columns=["low", "high"])
        return Table("event_rates", "The share of each held-out group with the event.", rates)
    test = outcome.guidance.tests.iloc[0]
    note = f"Held-out groups; {'adjusted ' * bool(test['adjusted_for'])}permutation {p_text(test['p'])}"
    curves = curves_picture(result, endpoint, outcome.labels, outcome.table, note)
    caution = (
        "These are the held-out groups, not adjusted. The curves take the groups as given, so judge the "
        "difference by the p-value."
    )
    return replace(curves, caption=f"{curves.caption} {caution}")


def _ratios(outcome: HeldOutOutcome) -> list[Block]:
    guidance, ratios = outcome.guidance, outcome.ratios
    test, measure = guidance.tests.iloc[0], "Odds ratio" if _is_binary(guidance) else "Hazard ratio"
    rows = ratios.assign(
        name=ratios["cluster"].map(outcome.result.names),
        colour=ratios["cluster"].map(cluster_colour),
        p=np.nan,
    )
    title = (
        f"Held-out groups, adjusted for {test['adjusted_for']}" if test["adjusted_for"] else "Held-out groups"
    )
    kind = f"Cause-specific {measure.lower()}" if guidance.task.endpoint.kind == "competing" else measure
    caption = f"{kind}s of the held-out groups, within folds."
    if test["spread"] > 1:
        caption += (
            f" The intervals are {test['spread']:.2f} times as wide as the model's own on the log scale, "
            "since the permutations show that the folds' fits add so much variation."
        )
    table = ratios.rename(columns={"ratio": measure.lower().replace(" ", "_")})
    return [
        Picture.at_both_widths("forest", caption, partial(forest_plot, {title: rows}, measure)),
        Table(f"{measure.lower().replace(' ', '_')}s", "The ratios as numbers.", table, folded=True),
    ]


def _portraits(outcome: HeldOutOutcome) -> dict[int, str]:
    short, texts = "OR" if _is_binary(outcome.guidance) else "HR", {}
    for row in outcome.ratios.itertuples():
        ratio = (
            "1 (reference)"
            if np.isnan(row.low) and row.ratio == 1
            else ratio_text(row.ratio, row.low, row.high)
        )
        texts[row.cluster] = f"held out: {counted(row.events, 'event')} in {row.patients:,}; {short} {ratio}"
    return texts


def _methods(guidance: Guidance) -> tuple[str, ...]:
    test, model = guidance.tests.iloc[0], "logistic" if _is_binary(guidance) else "Cox"
    given = f", adjusted for {listed(guidance.task.covariates, 20)}" * bool(test["adjusted_for"])
    given += ", within cohorts" * (guidance.task.studies is not None)
    kept = " Each fold kept its number of groups in the permutations." * (guidance.task.visits is not None)
    return (
        f"The clustering was guided by {guidance.task.name}{given}. All results on outcomes were "
        f"cross-fitted in {len(guidance.folds)} folds of whole subjects, with every choice that used the "
        "outcome, the number of groups included, made within each training set. Steps that use no outcome "
        "saw all patients. The held-out groups' order of risk was tested by the score statistic of a "
        f"{model} model, whose null distribution came from repeating the cross-fitting on "
        f"{test['permutations']:,} permutations of the outcomes, with sequential stopping (Besag & Clifford "
        f"1991).{kept} Concordance counted pairs within a fold.",
    )
