"""What the method itself reported, and a paragraph for a paper's methods."""

from collections.abc import Sequence

import pandas as pd

from stratabench.cohort.clock import visit_unit
from stratabench.fitting.fit import Fit
from stratabench.report.blocks import Block, Section, Table
from stratabench.report.sections.mixture import LEFT_TO_NOTES
from stratabench.report.wording import counted, for_page, listed, time_text
from stratabench.subtypes.result import Result

_CAPTIONS = {
    "k_support": "The support for each number of clusters, k. The highest is chosen.",
    "view_weights": "Each view's share of the variance in the space that was clustered.",
}


def build(result: Result, others: Sequence[Section]) -> list[Section]:
    own = [
        Section("Notes" if fit.is_given else f"Notes from {fit.method}", _own_blocks(fit, result))
        for fit in result.fits
    ]
    statements = dict.fromkeys(statement for section in others for statement in section.methods)
    paragraph = " ".join([*_clustering(result), *statements, _software(result)])
    settings = [
        (fit.method, name, str(value), name in fit.settings)
        for fit in result.fits
        for name, value in fit.params.items()
    ]
    table = pd.DataFrame(settings, columns=["Method", "Setting", "Value", "Set by --param"])
    caption = "Every setting. None leaves the choice to the method's own rule."
    return [*own, Section("Methods", [paragraph, Table("settings", caption, table, folded=True)])]


def _own_blocks(fit: Fit, result: Result) -> list[Block]:
    prefix = "method" if fit is result.fit else f"method_{fit.method}"
    blocks: list[Block] = [*map(for_page, fit.notes)]
    is_described = fit is result.fit and fit.mixture is not None
    tables = {name: table for name, table in fit.tables.items() if name in LEFT_TO_NOTES or not is_described}
    if tables:
        blocks.append("These tables are the method's own. They can differ from checks that use other rules.")
    for name, table in tables.items():
        if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
            table = table.reset_index(allow_duplicates=True)
        if len(table):
            # It is shown as it is: its clusters may not be the groups that have names.
            caption = _CAPTIONS.get(name, f"{name.replace('_', ' ').capitalize()}.")
            blocks.append(Table(f"{prefix}_{name}", caption, table, folded=True, shown=table))
    return blocks


def _clustering(result: Result) -> list[str]:
    fit, views = result.fit, result.cohort.views

    def cited(own: Fit) -> str:
        return f"{own.method} ({own.citation})" if own.citation else own.method

    def described(name: str) -> str:
        if name == "distance":
            return "a distance matrix"
        return name if name == "visits" else f"{name} ({counted(views[name].shape[1], 'feature')})"

    if fit.is_given:
        data = listed(map(described, fit.views_used), 20)
        return [
            f"The groups of {counted(len(fit.groups), result.row)} were given, and were described by {data}."
        ]
    parts = [
        f"We clustered {counted(len(fit.groups), result.row)} by "
        f"{listed(map(described, fit.views_used), 20)} with {cited(fit)} and seed {result.seed}."
    ]
    if fit.summary:
        parts.append(f"The method, in brief: {fit.summary}")
    if len(files := result.cohort.account.files):
        for transform, names in files[files["transform"] != ""].groupby("transform")["file"]:
            parts.append(f"Values in {listed(names, 20)} were first transformed to {transform}.")
    parts += _preparation(result)
    given = fit.settings
    changed = listed((f"{name} = {value}" for name, value in given.items()), 20)
    parts.append(f"Settings were the defaults, except {changed}." if given else "Settings were the defaults.")
    k = fit.k
    if fit.lowered_from:
        parts.append(
            f"The method's own {fit.lowered_from} clusters still followed a removed batch, so their "
            f"number was lowered to {k}, the most that did not."
        )
    elif result.fit.k_choice is None:  # Its own section says how a range was searched.
        parts.append(f"The number of clusters was {f'fixed at {k}' if k else 'chosen by the method'}.")
    # Tables beside a distance matrix may well be its source.
    every_view = [*(() if "distance" in fit.views_used else views.frames), *result.cohort.held_out.tables]
    if unused := [name for name in every_view if name not in fit.views_used]:
        parts.append(f"The method did not see {listed(unused, 20)}.")
    if result.landmark is not None:
        when = time_text(result.landmark, visit_unit(result.cohort))
        parts.append(
            f"Only visits up to a landmark at {when} were clustered, and survival was "
            "counted from the landmark among the patients still at risk (Anderson et al. 1983, J Clin Oncol "
            "1:710)."
        )
    if others := [cited(other) for other in result.fits[1:]]:
        parts.append(
            f"The result was compared with {listed(others, len(others))} by the adjusted Rand index."
        )
    return parts


def _preparation(result: Result) -> list[str]:
    preparation, parts = result.fit.preparation, []
    for view, scale in preparation.counts.items():
        how = "total counts" if scale.by_totals else "TMM (Robinson & Oshlack 2010, Genome Biol 11:R25)"
        scaled = f"scaled to one library size by {how} and logged; rank tests used them thinned to one depth"
        parts.append(
            f"Values in {view} were logged." if scale.reference.empty else f"Counts in {view} were {scaled}."
        )
    if failed := len(preparation.reasons_left_out()):
        parts.append(f"We left out {counted(failed, 'failed sample')}.")
    if wild := sum(map(len, preparation.wild.values())):
        parts.append(f"We replaced {counted(wild, 'extreme value')} with less extreme ones.")
    if result.repeated:
        parts.append(f"Every test used one sample of each of the {result.people:,} subjects.")
    return parts


def _software(result: Result) -> str:
    return f"Software: {listed((f'{name} {version}' for name, version in result.versions.items()), 20)}."
