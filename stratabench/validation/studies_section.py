"""What the report of a joined cohort adds: where each subtype is found, and its prognosis in each study."""

from functools import partial

import numpy as np
import pandas as pd

from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation import agreement
from stratabench.numerics.embedding import own_shares
from stratabench.numerics.multiple_testing import holm
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.forest_plot import forest_plot
from stratabench.report.style import GREY, cluster_colour
from stratabench.report.wording import LEVEL, listed, share_text
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result
from stratabench.validation import across_studies as across
from stratabench.validation.across_studies import ABSENT, FOUND, NOT_IN_OTHERS, NOT_TESTED
from stratabench.validation.evidence import FEWEST_PATIENTS, NOT_FOUND, PATTERN, REPLICATES, TOO_FEW
from stratabench.validation.prognosis import POOLED

_MOST_IN_FOREST = 8
_MOST_SCHEMES = 6
_NOTABLE_SHARE = 0.02  # Of a study's variance, on axes of its own.
_PHRASES = {
    REPLICATES: "replicates in",
    PATTERN: "pattern only in",
    ABSENT: "absent from",
    NOT_FOUND: "not found in",
    NOT_IN_OTHERS: "not found again on leaving out",
    TOO_FEW: "too few in",
    NOT_TESTED: "not tested in",
}
_COLUMNS = {
    "share": "The group's share of the study's patients.",
    "jaccard": "The overlap, in the other studies, between the group and its match among their own clusters.",
    "marker_r": "The uncentred correlation of the match's marker effects in this study and the others.",
    "marker_p": "The chance of such agreement for a signature of permuted features, after Holm's correction.",
    "separation_p": "The chance of such separation in one population with this study's correlations.",
    "gap_p": "The chance that a population with one peak splits as cleanly at the group's weakest border.",
    "fresh_kappa": "Cohen's kappa with the most alike union of the clusters of this study alone, which are "
    "sought only where a group stands apart without a gap.",
    "k": "The number of subtypes that the other studies have by themselves.",
    "ari": "The adjusted Rand index between this study's labels and those that the other studies assign it.",
}
_RATIO_COLUMNS = {
    "i_squared": "The share of the variation between studies that is not sampling error.",
    "heterogeneity_p": "The p of Cochran's Q, for the studies having one ratio, before Holm's correction.",
}


def build(result: Result) -> list[Section]:
    if result.cohort.studies is None:
        return []
    return [*_prognosis(result), _studies(result)]


def _studies(result: Result) -> Section:
    aside = _own_axes(result)
    methods = _joining(result)
    if result.groups.max() < 1:
        return Section("The studies", aside, summary=aside, methods=methods)
    names, table = result.names, across.left_out_of(result)
    cells = table["patients"].map("{:,}".format) + " (" + [share_text(own, 1) for own in table["share"]] + ")"
    shown = table.assign(cell=cells + ", " + table["verdict"], name=table["cluster"].map(names))
    shown = shown.pivot(index=STUDY, columns="name", values="cell").loc[
        table[STUDY].unique(), shown["name"].unique()
    ]
    overview = shown.rename_axis(index="Study", columns=None).reset_index()
    caption = f"Each {names.one}'s patients in each study, and its verdict there when the study is left out."
    evidence = table.dropna(axis=1, how="all")
    headline = _headline(table, names)
    kept = " The refits that measure stability, unlike these, keep the alignment of all the studies."
    blocks: list[Block] = [
        f"{headline} {_how(result)}" + kept * across.is_refitted(result.fit),
        Table("studies", caption, table[[STUDY, "cluster", "patients", "share", "verdict"]], shown=overview),
        Table("left_out_studies", "The evidence behind each verdict.", evidence, _COLUMNS, folded=True),
        *aside,
        *_schemes(result),
    ]
    portraits = {cluster: _where(own) for cluster, own in table.groupby("cluster")}
    again = "were found again in" if across.is_refitted(result.fit) else "were learned from"
    methods += (f"Each study was left out in turn; the groups {again} the others, and were validated in it.",)
    return Section("The studies", blocks, headline, aside, {"found_in": portraits}, methods)


def _headline(table: pd.DataFrame, names: Names) -> str:
    found = table["verdict"].isin(FOUND).groupby(table["cluster"]).sum()
    studies, replicated = table[STUDY].nunique(), int((table["verdict"] == REPLICATES).sum())
    if (table["verdict"] == NOT_TESTED).all():
        return f"They could not be tested with a study left out. {table['note'].iloc[0]}"
    if found.min() < 2:
        lone = found.index[found < 2]
        who = "none of them is" if len(lone) == len(found) else listed(map(names.in_sentence, lone))
        verb = "" if len(lone) == len(found) else " is not" if len(lone) == 1 else " are not"
        return f"With each study left out in turn, {who}{verb} shown to be shared by two studies."
    extent = f"all {studies}" if found.min() == studies else f"at least {found.min()} of the {studies}"
    if replicated == found.sum():
        return f"With each study left out in turn, every {names.one} replicates in {extent}."
    return (
        f"With each study left out in turn, every {names.one} shows its pattern of markers in {extent}, and "
        f"in {replicated or 'none'} of these {found.sum()} cases it also stands apart."
    )


def _how(result: Result) -> str:
    if across.is_refitted(result.fit):
        first = (
            f"The other studies were aligned without it, and {result.fit.method} was fitted to them. A "
            f"{result.names.one} is “{NOT_IN_OTHERS}” if no cluster of theirs matches it with a Jaccard "
            f"index of {across.LEAST_JACCARD}. Otherwise their classifier"
        )
    else:
        first = "The labels were not found again. A classifier that learned them in the other studies"
    return (
        f"{first} assigned the study, from its own scale, and the verdict is that of validate. A group "
        f"“{REPLICATES}” if its markers agree and it stands apart from the other groups within that one "
        f"study. It is “{PATTERN}” if its markers vary together beyond chance but no border shows, as with "
        "overlapping subtypes in a small study, and also with slices of a continuum. It is "
        f"“{ABSENT}” if it has under {FEWEST_PATIENTS} of the study's patients, and under "
        f"{across.ABSENT_SHARE:.0%}."
    )


def _where(rows: pd.DataFrame) -> str:
    studies = rows.groupby("verdict")[STUDY].agg(list)
    if len(studies) == 1:
        return f"{_PHRASES[studies.index[0]]} each of the {len(rows)} studies"
    commonest = studies.map(len).idxmax() if studies.map(len).max() > 2 else None
    parts = [
        f"{phrase} {listed(studies[key])}"
        for key, phrase in _PHRASES.items()
        if key in studies and key != commonest
    ]
    if commonest:
        parts.append(f"{_PHRASES[commonest]} the other {len(studies[commonest])}")
    return "; ".join(parts)


def _own_axes(result: Result) -> list[str]:
    shares = (
        own_shares(result.views).query(f"share >= {_NOTABLE_SHARE}").sort_values("share", ascending=False)
    )
    if shares.empty:
        return []
    whose = shares[STUDY] + ("'s " + shares["view"] if len(result.views.frames) > 1 else "")
    parts = listed(f"{share:.0%} in {name}" for name, share in zip(whose, shares["share"], strict=True))
    return [
        f"Some variance is one study's own, on axes that the others lack or have far less of: {parts}. "
        "strata and the test for subtypes set it aside, so a subtype of one study alone shows only when that "
        "study is clustered by itself."
    ]


def _joining(result: Result) -> tuple[str, ...]:
    studies, views = result.cohort.studies, result.cohort.views
    assert studies is not None
    sizes = studies[result.groups.index].value_counts(sort=False)
    sources = listed((f"{name} ({size:,})" for name, size in sizes.items()), len(sizes))
    parts = [f"The patients came from {sources}, whose shared features were used."]
    if views.offsets:
        parts.append(
            f"In {listed(views.offsets)}, each feature of each study was given the mean and deviation that "
            "all studies would have at that study's estimated mix of subtypes."
        )
    parts.append(
        "Wherever groups were compared in features, pathways, visits or known classes, the test was "
        "stratified by study: a rank test as van Elteren's, a chi-square test as that of Cochran, Mantel and "
        "Haenszel, and a PERMANOVA of taxa by permuting within studies."
    )
    return tuple(parts)


def _schemes(result: Result) -> list[Block]:
    studies, groups = result.cohort.studies, result.groups
    assert studies is not None
    rows = [
        (scheme, study, len(own), agreement(groups, own).get("ari"))
        for scheme, classes in result.known_classes.items()
        for study, own in [*classes.groupby(studies[classes.index], observed=True), ("all together", classes)]
        if own.nunique() > 1
    ]
    if not rows:
        return []
    table = pd.DataFrame(rows, columns=["scheme", STUDY, "patients", "ari"])
    order = [name for name in (*studies.cat.categories, "all together") if name in set(table[STUDY])]
    shown = table.pivot(index=STUDY, columns="scheme", values="ari").loc[
        order, table["scheme"].unique()[:_MOST_SCHEMES]
    ]
    shown = shown.map("{:z.2f}".format, na_action="ignore").rename_axis(index="Study", columns=None)
    caption = "Agreement with each kind of known class within each study, as the adjusted Rand index."
    return [
        Table(
            "known_classes_by_study",
            caption,
            table,
            shown=shown.reset_index(allow_duplicates=True),
            folded=False,
        )
    ]


def _prognosis(result: Result) -> list[Section]:
    outcome = next((own for own in Outcome.every(result) if own.table[STUDY].nunique() > 1), None)
    if outcome is None or outcome.test is None:
        return []
    measure, name = "Hazard ratio" if outcome.timed else "Odds ratio", outcome.endpoint.name
    models = {"nothing": None} | (
        {} if result.covariates.empty else {listed(result.covariates, 20): result.covariates}
    )
    tables = {
        key: across.ratios_by_study(outcome.labels, outcome.endpoint, own) for key, own in models.items()
    }
    tables = {key: own for key, own in tables.items() if own["hazard_ratio"].notna().any()}
    if not tables:
        return []
    summary = _heterogeneity(next(iter(tables.values())), result.names, name)
    blocks: list[Block] = [*summary]
    for given, table in tables.items():
        is_adjusted = models[given] is not None
        caption = _caption(outcome, measure, given if is_adjusted else "")
        draw = partial(forest_plot, _forest_rows(table, result.names), measure)
        blocks.append(Picture.at_both_widths("forest_by_study" + "_adjusted" * is_adjusted, caption, draw))
    numbers = pd.concat(tables, names=["adjusted_for"]).reset_index(level=0)
    numbers = numbers.rename(columns={"hazard_ratio": measure.lower().replace(" ", "_")})
    blocks.append(Table("ratios_by_study", "The ratios as numbers.", numbers, _RATIO_COLUMNS, folded=True))
    methods = (
        "Each group's ratio against the rest was estimated in each study, and pooled with random effects "
        "(DerSimonian & Laird 1986, Control Clin Trials 7:177).",
    )
    return [Section(f"{name[:1].upper()}{name[1:]} by study", blocks, summary=summary, methods=methods)]


def _caption(outcome: Outcome, measure: str, given: str) -> str:
    kind = "Cause-specific hazard ratio" if outcome.endpoint.kind == "competing" else measure
    how = f"adjusted for {given}. A study without these is left out" if given else "unadjusted"
    cut = f" The first {_MOST_IN_FOREST} are drawn." * (outcome.labels.nunique() > _MOST_IN_FOREST)
    return (
        f"{kind}s for {outcome.endpoint.name}: each {outcome.result.names.one} against all other patients "
        f"of the study, {how}. The pooled ratio has random effects, and I² is the share of the variation "
        f"between studies that is not sampling error.{cut}"
    )


def _heterogeneity(table: pd.DataFrame, names: Names, endpoint: str) -> list[str]:
    pools = table[table[STUDY] == POOLED].set_index("cluster")
    if pools.empty:
        return []
    unlike = listed(map(names.in_sentence, pools.index[holm(pools["heterogeneity_p"]) <= LEVEL]))
    finding = f"disagree on the ratio of {unlike}" if unlike else "were not found to disagree on any ratio"
    return [f"For {endpoint}, the studies {finding} (I² up to {pools['i_squared'].max():.0%})."]


def _forest_rows(table: pd.DataFrame, names: Names) -> dict[str, pd.DataFrame]:
    is_pooled = table[STUDY] == POOLED
    rows = table.rename(columns={"hazard_ratio": "ratio"}).assign(
        name=table[STUDY].mask(is_pooled, table["i_squared"].map("Pooled (I² = {:.0%})".format)),
        colour=table["cluster"].map(cluster_colour).where(is_pooled, GREY),
        p=np.nan,
    )
    return {names(cluster): own for cluster, own in list(rows.groupby("cluster"))[:_MOST_IN_FOREST]}
