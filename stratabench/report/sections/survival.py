"""Each endpoint by group: the test, curves, hazard ratios, and what the groups add to what is known."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE, Endpoint
from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation import AdjustedCox, Proportionality
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.forest_plot import forest_plot
from stratabench.report.style import cluster_colour
from stratabench.report.survival_curves import MOST_CURVES, curves_note, kaplan_meier_figure
from stratabench.report.wording import (
    LEVEL,
    NO_UNIT,
    cell_text,
    counted,
    in_words,
    listed,
    p_text,
    ratio_text,
    readable,
    sentence_case,
    share_of,
    share_text,
    time_axis,
    time_text,
)
from stratabench.subtypes.analyses.outcomes import MOST_PAIRED, Outcome, are_few, tests_together
from stratabench.subtypes.result import Result

_MOST_IN_DETAIL = 8
_MOST_IN_FOREST = 20


def build(result: Result) -> list[Section]:
    outcomes = Outcome.every(result)
    sections = [_section(each, not place) for place, each in enumerate(outcomes[:_MOST_IN_DETAIL])]
    if len(outcomes) > 1 and result.groups.max() > 0:
        sections.insert(1, _overview(outcomes))
    return sections


def _section(outcome: Outcome, primary: bool) -> Section:
    name = _name(outcome)
    title = name if name == "Survival" else f"{'Survival' if outcome.timed else 'Outcome'}: {name}"
    compared = outcome.result.groups.max() > 0
    finding = _finding(outcome) if compared else ""
    if outcome.labels.empty:
        return Section(title, [], summary=[finding] if primary and compared else [])
    beyond = outcome.beyond_classes if primary else {}
    qualification = _qualification(outcome)
    added = _added_value(outcome, beyond)
    interaction = _interaction(outcome)
    blocks: list[Block] = [*filter(None, [f"{finding} {qualification}".strip(), _description(outcome)])]
    blocks += [
        *([_curves(outcome)] if outcome.timed else []),
        *_summaries(outcome),
    ]
    if outcome.test is not None:
        if outcome.timed:
            blocks += [*_hazard_ratios(outcome), *_proportionality_text(outcome.proportionality), *added]
        blocks += [*interaction, *_treatment(outcome)]
        blocks += [_tests(outcome, beyond), *_pairs(outcome)]
    if not primary:
        blocks = [
            each if isinstance(each, str) else replace(each, name=f"{each.name}_{name}") for each in blocks
        ]
        return Section(title, blocks, summary=interaction, methods=_methods(outcome, beyond))
    summary = [*filter(None, [qualification]), *added, *interaction]
    prognosis = {"prognosis": _portraits(outcome)}
    return Section(title, blocks, finding, summary, prognosis, _methods(outcome, beyond))


def _description(outcome: Outcome) -> str:
    endpoint, result, parts = outcome.endpoint, outcome.result, []
    if endpoint.meaning:
        parts.append(f"In the data, {endpoint.meaning}.")
    if np.isfinite(follow_up := outcome.follow_up):
        parts.append(f"Median follow-up was {cell_text(follow_up)} {endpoint.unit or 'units of time'}.")
    if outcome.timed and not endpoint.unit:
        parts.append(NO_UNIT)
    if "entry" in outcome.table:
        parts.append("Patients are at risk only from their entry into the study.")
    if STUDY in outcome.table:
        parts.append(
            "Tests and ratios compare only patients of one study. Curves, medians and rates pool the "
            "studies, and so also reflect how those differ."
        )
    if result.repeated:
        parts.append("Each subject counts once, by one of their samples.")
    if lacking := result.people - len(outcome.labels):
        reason = "without this endpoint" + ", or none beyond the landmark" * bool(
            result.landmark and outcome.timed
        )
        parts.append(f"Not counted here: {counted(lacking, f'clustered {result.unit}')} {reason}.")
    return " ".join(parts)


def _proportionality_text(test: Proportionality | None) -> list[str]:
    if test is None:
        return []
    if test.p > LEVEL:
        return [f"No departure from proportional hazards was found ({p_text(test.p)})."]
    return [
        f"The hazards are not proportional ({p_text(test.p)}), so each ratio is an average over the "
        "follow-up. The curves and the survival at fixed times do not depend on that assumption."
    ]


def _overview(outcomes: list[Outcome]) -> Section:
    names = outcomes[0].result.names
    if len(tests := tests_together(outcomes)) < 2:
        return Section("All endpoints", [])
    differing = listed(tests["name"][tests["q"] <= LEVEL])
    found = f"the {names.many} differ in {differing}" if differing else "none was found to differ"
    text = f"Of {len(tests)} endpoints, {found}, at a false discovery rate of 5%."
    caption = "Each endpoint's own test."
    if len(outcomes) > _MOST_IN_DETAIL:
        caption += f" The first {_MOST_IN_DETAIL} have sections of their own."
    return Section("All endpoints", [text, Table("endpoints", caption, tests)], summary=[text])


def _methods(outcome: Outcome, beyond: dict[str, AdjustedCox]) -> tuple[str, ...]:
    """Endpoints of one kind give the same words, which the paragraph then holds once."""
    parts = {
        "survival": ["Survival was estimated by the Kaplan-Meier method (1958, JASA 53:457)."],
        "competing": ["Events with competing risks were described by their cumulative incidence."],
        "binary": ["Binary outcomes are given with exact 95% intervals."],
    }[outcome.endpoint.kind]
    if outcome.timed:
        parts.append(
            "Follow-up is by the reverse Kaplan-Meier method (Schemper & Smith 1996, Control Clin Trials "
            "17:343)."
        )
    if outcome.test is None:
        return tuple(parts)
    test = "Gray's test (1988, Ann Stat 16:1141)" if outcome.has_grays_test else f"the {outcome.test.test}"
    if outcome.has_grays_test and STUDY in outcome.table:
        test += ", stratified by study"
    if outcome.logrank is not None:
        test += " with a permutation p-value"
        if outcome.logrank.conditional:
            test += " that allows for unequal follow-up (Heinze et al. 2003, Biometrics 59:1151)"
    blind = "" if outcome.result.fit.is_given else " played no part in the clustering, and"
    parts.append(f"Outcomes{blind} were compared by {test}.")
    if len(outcome.pairs) > 1:
        parts.append("Pairs were tested with Holm's adjustment (1979, Scand J Stat 6:65).")
    if outcome.timed:
        given = f", with and without {listed(outcome.adjusted.covariates, 20)}" if outcome.adjusted else ""
        given += ", stratified by study" * (STUDY in outcome.table)
        parts.append(
            f"Hazard ratios are from Cox models (1972, J R Stat Soc B 34:187) with Efron's rule for ties"
            f"{given}; proportional hazards were checked by a score test (Grambsch & Therneau 1994, "
            "Biometrika 81:515)."
        )
    if beyond:
        parts.append("What the groups add to known classes was tested by the likelihood ratio.")
    if outcome.treatment is not None:
        model = "Cox" if outcome.timed else "logistic"
        parts.append(
            f"The interaction with {outcome.result.choices.treatment} was tested by the likelihood ratio "
            f"of {model} models."
        )
    return tuple(parts)


def _name(outcome: Outcome) -> str:
    return _title_of(outcome.endpoint)


def _title_of(endpoint: Endpoint) -> str:
    """The endpoint's name, as a sentence starts with it."""
    return "Survival" if endpoint.name.lower() == "survival" else endpoint.name


def _name_in_sentence(outcome: Outcome) -> str:
    return _name(outcome).replace("Survival", "survival")


def _finding(outcome: Outcome) -> str:
    """Whether the groups differ, and which does worst."""
    name, names = _name(outcome), outcome.result.names
    if (test := outcome.test) is None:
        return f"{name} was not compared: {outcome.why_untested}."
    landmark = outcome.timed and outcome.result.landmark
    since = f" from the landmark at {time_text(landmark, outcome.endpoint.unit)}" if landmark else ""
    evidence = f"({test.test.removesuffix(' test')} {p_text(test.p)})"
    if test.p > LEVEL:
        return f"{name}{since} was not found to differ between the {names.many} {evidence}."
    text = f"{name}{since} differs between the {names.many} {evidence}"
    if len(outcome.by_risk) < 2:
        return f"{text}."
    # Only of a time to an event can it be presumed that the event is bad.
    text += (
        f", and is {'worst' if outcome.timed else 'most frequent'} in {names.in_sentence(outcome.by_risk[0])}"
    )
    pairs = outcome.pairs
    closest = pairs["p"][pairs[["cluster_a", "cluster_b"]].isin(outcome.by_risk[:2]).all(axis=1)]
    if (closest > LEVEL).any():
        text += f", though not clearly more so than in {names.in_sentence(outcome.by_risk[1])}"
    return f"{text}."


def _qualification(outcome: Outcome) -> str:
    """The evidence behind the finding, and what becomes of it after adjustment."""
    if (test := outcome.test) is None:
        return ""
    result, differs = outcome.result, test.p <= LEVEL
    parts = [f"{_name(outcome)} has {counted(test.events, 'event')} in {counted(test.n, result.unit)}."]
    if not differs and are_few(test.events, outcome.labels.nunique()):
        parts.append("So few events can show only a large difference.")
    if (outcome.labels == NOISE).any():
        parts.append("The unassigned patients count as one more group.")
    if (adjusted := outcome.adjusted) is not None and outcome.is_rough(adjusted):
        parts.append(
            f"Groups are too small, or events too few, to allow for {listed(adjusted.covariates)}: "
            f"the Cox test ({p_text(adjusted.p)}) is only a rough guide."
        )
    elif adjusted is not None:
        given = (
            f"after allowing for {listed(adjusted.covariates)} (Cox {p_text(adjusted.p)}; n = {adjusted.n:,})"
        )
        remains = {
            (True, True): f"It still differs {given}.",
            (True, False): f"The difference is no longer clear {given}, which the groups may only restate.",
            (False, True): f"A difference does appear {given}.",
            (False, False): f"No difference was found {given}.",
        }
        parts.append(remains[differs, adjusted.p <= LEVEL])
    elif outcome.timed and not result.covariates.empty:
        parts.append(f"The model that allows for {listed(result.covariates)} could not be fitted.")
    elif outcome.timed:
        column = "other column" if result.fit.is_given else "column"
        reason = f", since no {column} gives age, stage or grade" if result.choices.covariates is None else ""
        parts.append(f"It is not adjusted{reason}.")
    return " ".join(parts)


def _added_value(outcome: Outcome, beyond: Mapping[str, AdjustedCox]) -> list[str]:
    """One paragraph on every kind of known class, so that no favourable one stands alone."""
    by_verdict: dict[str, list[str]] = {}
    for classes, test in beyond.items():
        if not test.df:
            by_verdict.setdefault("add nothing to", []).append(f"{classes} (which determine them)")
            continue
        rough = ", a rough guide with such small groups" * outcome.is_rough(test)
        by_verdict.setdefault("add to" if test.p <= LEVEL else "were not shown to add to", []).append(
            f"{classes} (Cox {p_text(test.p)}{rough}; held-out concordance {test.concordance_with:.2f} "
            f"against {test.concordance_without:.2f})"
        )
    if not by_verdict:
        return []
    clauses = [f"{verdict} the known classes of {listed(own)}." for verdict, own in by_verdict.items()]
    return [f"For {_name_in_sentence(outcome)}, the {outcome.result.names.many} {' They '.join(clauses)}"]


def _interaction(outcome: Outcome) -> list[str]:
    if (found := outcome.treatment) is None:
        return []
    about = _name_in_sentence(outcome)
    effect = f"the effect of {outcome.result.choices.treatment} on {about}"
    many = outcome.result.names.many
    if np.isnan(found.p):
        return [f"The data are too few to compare {effect} between the {many}."]
    verb = "differs" if found.p <= LEVEL else "was not found to differ"
    rough = ", a rough guide with so few events" * are_few(found.events, len(found.effects))
    return [f"{sentence_case(effect)} {verb} between the {many} (interaction {p_text(found.p)}{rough})."]


def _portraits(outcome: Outcome) -> dict[int, str]:
    """Each group's prognosis."""
    parts: dict[int, list[str]] = {cluster: [] for cluster in outcome.labels.unique()}
    name, unit = _name_in_sentence(outcome), outcome.endpoint.unit
    if not outcome.timed:
        return {
            row.cluster: f"{name} in {share_of(row.rate, row.patients)}" for row in outcome.rates.itertuples()
        }
    if outcome.test is not None and outcome.test.p <= LEVEL and len(outcome.by_risk) > 1:
        parts[outcome.by_risk[0]].append("worst")
        parts[outcome.by_risk[-1]].append("best")
    if outcome.endpoint.kind == "survival":
        for row in outcome.medians.itertuples():
            median = (
                "not reached" if np.isnan(row.median) else f"{cell_text(row.median)} {unit or ''}".strip()
            )
            parts[row.cluster].append(f"median {name} {median}")
    since = " from the landmark" * bool(outcome.result.landmark)
    for when, time in list(outcome.horizons.items())[-1:]:
        at = outcome.at_horizons
        for row in at[at["time"] == time].dropna(subset="survival").itertuples():
            parts[row.cluster].append(f"{share_text(row.survival, 1)} event-free at {when}{since}")
    if outcome.test is not None:
        for row in outcome.ratios.dropna(subset="hazard_ratio").itertuples():
            ratio = ratio_text(row.hazard_ratio, row.low, row.high)
            parts[row.cluster].append(f"HR 1 ({ratio})" if np.isnan(row.low) else f"HR {ratio}")
    return {cluster: "; ".join(texts) for cluster, texts in parts.items()}


def _headed(outcome: Outcome, table: pd.DataFrame, **names: str) -> pd.DataFrame:
    names |= {"low": "95% from", "high": "95% to", "p": "p"}
    table = table.assign(cluster=table["cluster"].map(outcome.result.names))
    return table.rename(columns=lambda name: names.get(name, name.replace("_", " ").capitalize()))


def _curves(outcome: Outcome) -> Picture:
    note = "" if (test := outcome.test) is None else f"{sentence_case(test.test)}, {p_text(test.p)}"
    return curves_picture(outcome.result, outcome.endpoint, outcome.labels, outcome.table, note)


def curves_picture(
    result: Result, endpoint: Endpoint, labels: pd.Series, table: pd.DataFrame, note: str
) -> Picture:
    """An endpoint's curves by group. `table` counts from any landmark, and `note` stands above the curves."""
    time = time_axis(endpoint.unit, "the landmark" if result.landmark else endpoint.origin)
    if endpoint.kind == "competing":
        name, share = "cumulative_incidence", f"Cumulative incidence of {endpoint.name}"
        caption = f"{share}, which competing events can forestall."
    else:
        name, share = "kaplan_meier", f"{_title_of(endpoint)} probability"
        caption = "Kaplan-Meier curves."
    if result.landmark:
        caption += f" The landmark is at {time_text(result.landmark, endpoint.unit)}."
    caption = f"{caption} {curves_note(labels, table)}".strip()
    if labels.nunique() > MOST_CURVES:
        caption += f" The {MOST_CURVES} largest {result.names.many} are shown; p is for all."
    draw = partial(kaplan_meier_figure, labels, table, time, names=result.names, share_label=share, note=note)
    return Picture.at_both_widths(name, caption, draw)


def _summaries(outcome: Outcome) -> list[Block]:
    if not outcome.timed:
        rates = _headed(outcome, outcome.rates)
        return [Table("event_rates", "The share with the event, and its exact 95% interval.", rates)]
    blocks: list[Block] = []
    if outcome.endpoint.kind == "survival":
        heading = "Median time" + f" ({outcome.endpoint.unit})" * bool(outcome.endpoint.unit)
        caption = (
            "Median survival. An empty cell was not reached: the curve or its band stays above one half."
        )
        blocks.append(Table("median_survival", caption, _headed(outcome, outcome.medians, median=heading)))
    if outcome.horizons:
        at = outcome.at_horizons
        texts = [
            "" if np.isnan(share) else f"{share:.0%}" + f" ({low:.0%} to {high:.0%})" * bool(low < high)
            for share, low, high in at[["survival", "low", "high"]].to_numpy()
        ]
        shown = pd.DataFrame(
            np.reshape(texts, (-1, len(outcome.horizons))),
            columns=[f"At {when}" for when in outcome.horizons],
        )
        shown.insert(
            0,
            outcome.result.names.one.capitalize(),
            at["cluster"].drop_duplicates().map(outcome.result.names).to_numpy(),
        )
        caption = (
            "The share without the event, with its 95% interval. An empty cell is past the last follow-up."
        )
        blocks.append(Table("survival_at_times", caption, at, shown=shown, folded=False))
    return blocks


def _hazard_ratios(outcome: Outcome) -> list[Block]:
    names, ratios = outcome.result.names, outcome.ratios.assign(adjusted_for="nothing")
    models = {"Unadjusted": _forest_rows(outcome, outcome.ratios)}
    if outcome.adjusted is not None:
        given = listed(outcome.adjusted.covariates, 20)
        title = f"Adjusted for {listed(map(in_words, outcome.adjusted.covariates), 20)}"
        models[title] = _forest_rows(outcome, outcome.adjusted_ratios)
        ratios = pd.concat([ratios, outcome.adjusted_ratios.assign(adjusted_for=given)], ignore_index=True)
    ratios.insert(0, "adjusted_for", ratios.pop("adjusted_for"))
    kind = "Cause-specific hazard ratios" if outcome.endpoint.kind == "competing" else "Hazard ratios"
    caption = (
        f"{kind} from Cox models. Above 1, events come sooner than in the reference. The p-values are not "
        "corrected for the number of rows."
    )
    wanted = outcome.result.reference
    if wanted is not None and not ratios.loc[ratios["cluster"] == wanted, "events"].any():
        caption += f" {names(wanted)} has no event, and so cannot be the reference."
    cut = f" The {_MOST_IN_FOREST} largest are drawn." * (outcome.labels.nunique() > _MOST_IN_FOREST)
    return [
        Picture.at_both_widths("forest", caption + cut, partial(forest_plot, models, "Hazard ratio")),
        Table("hazard_ratios", "The hazard ratios as numbers.", _headed(outcome, ratios), folded=True),
    ]


def _forest_rows(outcome: Outcome, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.head(_MOST_IN_FOREST).rename(columns={"hazard_ratio": "ratio"})
    return rows.assign(
        name=rows["cluster"].map(outcome.result.names), colour=rows["cluster"].map(cluster_colour)
    )


def _tests(outcome: Outcome, beyond: Mapping[str, AdjustedCox]) -> Table:
    assert outcome.test is not None
    test, caption = outcome.test, f"Tests across all {outcome.result.names.many}."
    size = (test.n, test.events, test.chi2, test.df)
    rows = [(sentence_case(test.test), *size, test.p)]
    if outcome.logrank is not None:
        rows = [
            ("Log-rank, by permutation", *size, test.p),
            ("Log-rank, by the chi-square approximation", *size, outcome.logrank.p_asymptotic),
        ]
        caption += " Quote the permutation p: the approximation fails for small groups."
    for cox in filter(None, [outcome.adjusted, *beyond.values()]):
        name = f"Cox likelihood ratio, after {listed(cox.covariates, 20)}"
        if cox.correction != 1:
            name += f"; for p, the chi-square is divided by {cox.correction:.3g} (Bartlett's correction)"
        rows.append((name, cox.n, cox.events, cox.chi2, cox.df, cox.p))
    if (hazards := outcome.proportionality) is not None:
        rows.append(("Proportional hazards of the groups, unadjusted", test.n, test.events, *hazards))
    if (found := outcome.treatment) is not None:
        name = f"Likelihood ratio for the interaction with {outcome.result.choices.treatment}"
        rows.append((name, found.n, found.events, found.chi2, found.df, found.p))
    if (adjusted := outcome.adjusted) is not None and np.isfinite(adjusted.concordance_gain):
        caption += (
            f" Cross-validated concordance is {adjusted.concordance_without:.2f} from "
            f"{listed(adjusted.covariates)} alone, and {adjusted.concordance_with:.2f} with the groups."
        )
    columns = ["Test", "Patients", "Events", "Chi-square", "Degrees of freedom", "p"]
    return Table("survival_tests", caption, pd.DataFrame(rows, columns=columns))


def _pairs(outcome: Outcome) -> list[Block]:
    if outcome.test is None or len(outcome.pairs) < 2:
        return []
    caption = f"Each pair, by the {outcome.test.test}."
    if outcome.labels.max() >= MOST_PAIRED:
        caption += f" The {MOST_PAIRED} largest {outcome.result.names.many} are compared."
    return [Table("survival_pairs", caption, outcome.pairs)]


def _treatment(outcome: Outcome) -> list[Block]:
    if (found := outcome.treatment) is None or found.effects.empty:
        return []
    name, measure = outcome.result.choices.treatment, "Hazard ratio" if outcome.timed else "Odds ratio"
    counts = [
        f"{row.arm_events:,} / {row.arm_patients:,} against {row.control_events:,} / {row.control_patients:,}"
        for row in found.effects.itertuples()
    ]
    models = {
        f"{readable(name)}: {cell_text(arm)} against {cell_text(found.control)}": _forest_rows(outcome, own)
        for arm, own in found.effects.assign(counts=counts).groupby("arm", sort=False)
    }
    covariates = outcome.treatment_covariates.columns
    caption = (
        f"The effect of {name} within each {outcome.result.names.one}"
        f"{f', adjusted for {listed(covariates)}' * bool(len(covariates))}. Unless treatment was randomised, "
        "it also reflects who was chosen for it."
    )
    table = _headed(outcome, found.effects, ratio=measure)
    return [
        Picture.at_both_widths("treatment", caption, partial(forest_plot, models, measure)),
        Table(
            "treatment",
            "Each arm, the control, both together, and the arm's ratio to the control.",
            table,
            folded=True,
        ),
    ]
