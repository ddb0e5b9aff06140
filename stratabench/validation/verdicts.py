"""What `validate` found, as tables, sentences and a page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from stratabench.cohort import NOISE, Cohort
from stratabench.errors import some_of
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.forest_plot import forest_plot
from stratabench.report.style import GREY, ONE_COLUMN, TWO_COLUMNS, cluster_colour, new_figure
from stratabench.report.survival_curves import curves_note, kaplan_meier_figure
from stratabench.report.wording import NO_UNIT, counted, listed, time_axis, time_text
from stratabench.storage.folders import PAGE, require_free, require_no_other_output, writing
from stratabench.storage.tables import write_table
from stratabench.subtypes.names import Names
from stratabench.subtypes.stored import LABELS
from stratabench.transfer.repeats import DISCOVERY
from stratabench.validation import evidence as tests
from stratabench.validation.batches import Batches, metadata_of
from stratabench.validation.discovery import Discovery
from stratabench.validation.prognosis import by_shared_name, compared, stacked
from stratabench.validation.risk_order import Assigned, order_blocks, order_sentences, order_tests
from stratabench.validation.survival_text import endpoint_text, survival_sentences

_PANELS_IN_ROW = 4
_UNLIKE = 0.2  # An ARI with a fresh clustering that needs a word beside a verdict.
_PHRASES = {
    tests.REPLICATES: ("replicates", "replicate"),
    tests.PATTERN: (
        "shows only its pattern of markers, as a slice of a cohort without subtypes can",
        "show only their pattern of markers, as slices of a cohort without subtypes can",
    ),
    tests.CONFOUNDED: ("cannot be told from a batch",) * 2,
    tests.NOT_FOUND: ("is not found", "are not found"),
    tests.TOO_FEW: ("cannot be tested, for too few patients",) * 2,
}
_VERDICTS = (
    f"A group “{tests.REPLICATES}” if three conditions hold. First, its markers have similar effects in both "
    "cohorts. Second, it is better separated from each other group than it would be in a single population "
    "with the new cohort's correlations. Third, either few patients lie on its borders, or clustering the "
    "new cohort by itself finds subtypes, and this one among them. "
    f"The verdict is “{tests.PATTERN}” if the markers agree but another condition fails, so that the group's "
    f"borders may be arbitrary. It is “{tests.CONFOUNDED}” if the group follows a batch of the new cohort, "
    f"and does not replicate once that is removed. It is “{tests.TOO_FEW}” if the group, or every other, has "
    f"under {tests.FEWEST_PATIENTS} patients. Survival does not enter the verdict."
)
_DECIDING = [
    "marker_r",
    "marker_p",
    "separation",
    "null_separation",
    "separation_p",
    "border_p",
    "gap_p",
    "fresh_kappa",
]
_COLUMNS = {
    "share": "The group's share of the tested patients.",
    "discovery_share": "Its share of the discovery cohort.",
    "marker_r": (
        "The uncentred correlation of its markers' effects in the two cohorts. Assignment itself raises it."
    ),
    "marker_p": "The chance of such agreement for a signature of permuted features, after Holm's correction.",
    "igp": "In-group proportion: the share of its patients whose nearest neighbour is in the group too.",
    "igp_p": "The chance of as high a proportion for a signature of permuted features.",
    "separation": "The mean silhouette of its patients, and of those nearest to it, on the discovery's axes.",
    "null_separation": "The same in one population with this cohort's correlations.",
    "separation_p": "The chance of such separation in that population, after Holm's correction.",
    "border_p": (
        "The chance that one normal population splits as cleanly as it and its least distinct neighbour."
    ),
    "gap_p": "The same for the population with one peak, however skewed or flat, that is most like the two.",
    "fresh_kappa": "Cohen's kappa between it and the most alike union of a fresh clustering's clusters.",
    "fresh_jaccard": "Its overlap with the most alike cluster of a fresh clustering of this cohort.",
    "fresh_ari": "The adjusted Rand index between all assigned groups and that clustering.",
}
_HAZARD_COLUMNS = {
    "hazard_ratio": "Cox's hazard ratio of the group against all other assigned patients.",
    "discovery_ratio": "The same in the discovery cohort.",
    "discovery_low": "The lower end of its 95% interval.",
    "discovery_high": "The upper end. Only an interval that excludes 1 gives a direction to confirm.",
    "discovery_endpoint": "The endpoint of that ratio: the same one, or else the discovery's primary one.",
    "p": "Wald's two-sided p.",
    "adjusted_p": "The same after Holm's correction over the groups.",
    "finding": "Whether the ratio differs from 1 after that correction, and in which direction.",
    "heterogeneity_p": "The p of Cochran's Q, for the cohorts having one ratio.",
    "i_squared": "The share of the variation between cohorts that is not sampling error.",
}


class CohortEvidence(NamedTuple):
    """One validation cohort.

    Attributes
    ----------
    assigned : DataFrame
        The table of `predict`, with `fresh_cluster`.
    tested : Series
        The subtypes of the patients who count as evidence.
    replication : DataFrame
        One row for each subtype.
    effects : DataFrame
        Each subtype's mean of each marker: `cluster`, `feature`, `discovery` and `validation`.
    outcomes : dict of str to DataFrame
        By endpoint, the patients who count for it: `cluster`, `event`, and `time` from the landmark.
    hazards : DataFrame
        Each subtype's hazard ratio against the rest, by `endpoint`.
    overlap : DataFrame
        How each view's features were matched.
    repeats : DataFrame
        For each sample of a patient who was met before, that `cohort` and `subject`.
    batches : Batches
    equals : list of str
        The variables that the assigned groups all but equal.
    """

    cohort: Cohort
    assigned: pd.DataFrame
    tested: pd.Series
    replication: pd.DataFrame
    effects: pd.DataFrame
    outcomes: dict[str, pd.DataFrame]
    hazards: pd.DataFrame
    overlap: pd.DataFrame
    notes: list[str]
    repeats: pd.DataFrame
    batches: Batches
    equals: list[str]


@dataclass(frozen=True, eq=False)
class Validation:
    """What `validate` found.

    Attributes
    ----------
    discovery : Discovery
        The subtypes that were put to the test.
    cohorts : dict of str to CohortEvidence
        By cohort.
    """

    discovery: Discovery
    cohorts: dict[str, CohortEvidence]

    @property
    def replication(self) -> pd.DataFrame:
        """The verdict and the evidence, for each subtype in each cohort."""
        return self._stacked(lambda evidence: evidence.replication)

    @property
    def labels(self) -> pd.DataFrame:
        """Each patient's assignment, as `predict` gives it, with their `cohort` and `fresh_cluster`."""
        table = self._stacked(lambda evidence: evidence.assigned.rename_axis("sample_id").reset_index())
        return table[["sample_id", *table.columns.drop("sample_id")]]

    @property
    def survival(self) -> pd.DataFrame:
        """Each subtype's hazard ratio against the rest, by `cohort` and `endpoint`, and pooled.

        `p` is two-sided, and `adjusted_p` has Holm's correction over the subtypes. `finding` sets the ratio
        against `discovery_ratio`, which is of `discovery_endpoint`: it is `confirmed`, `reversed`,
        `not confirmed`, `not estimable` or `no direction`. The last is where that ratio is missing, or its
        interval from `discovery_low` to `discovery_high` holds 1. Pooled rows have
        `i_squared` and `heterogeneity_p`.
        """
        return compared({name: own.hazards for name, own in self.cohorts.items()}, self.discovery.hazards)

    @property
    def risk_order(self) -> pd.DataFrame:
        """For a guided discovery: each cohort's `concordance`, and the `p` of a trend across the groups."""
        assigned = {
            name: Assigned(own.cohort, own.tested, pd.concat([own.batches.removed, own.batches.kept], axis=1))
            for name, own in self.cohorts.items()
        }
        return order_tests(self.discovery, assigned)

    def summary(self) -> list[str]:
        """The verdicts, in sentences."""
        return [*_verdict_sentences(self), *_survival_sentences(self)]

    def save(self, folder: str | Path) -> Path:
        """Write `labels.tsv`, `report.html`, `tables/` and `figures/`, and return the page's path.

        Parameters
        ----------
        folder : str or Path
            No file of the user's in it is replaced.

        Returns
        -------
        Path
        """
        from stratabench.report.page import render_page

        require_room(Path(folder))
        with writing(Path(folder), "validation", outdates=["report"]) as stage:
            write_table(self.labels, stage / LABELS, float_format="%.4g")
            title = f"Validation of the {self.discovery.names.many} of {self.discovery.name}"
            render_page(title, _sections(self), stage, journal=True)
        return Path(folder) / PAGE

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _stacked(self, part: Callable[[CohortEvidence], pd.DataFrame]) -> pd.DataFrame:
        tables = {name: part(evidence) for name, evidence in self.cohorts.items()}
        filled = {name: table for name, table in tables.items() if len(table)} or tables
        return pd.concat(filled, names=["cohort"]).reset_index(level=0).reset_index(drop=True)


def require_room(folder: Path) -> None:
    """Refuse, before any work, a folder in which a user's file or another command's result is in the way."""
    require_free(folder, [LABELS, PAGE], "validation", "report")
    require_no_other_output(folder, "validate")


def _verdict_sentences(validation: Validation) -> list[str]:
    """Each cohort's verdicts with what bears on them."""
    found, cohorts = validation.discovery, validation.cohorts
    lines = order_sentences(found, validation.risk_order, list(cohorts))
    lines += [line for name, evidence in cohorts.items() for line in _of_cohort(found.names, name, evidence)]
    if found.names.continuum:
        lines.append(
            "The discovery cohort had only strata of a continuum: at best, their pattern shows again."
        )
    return lines


def _survival_sentences(validation: Validation) -> list[str]:
    cohorts, lines = validation.cohorts, []
    lacking = {
        name: "has too few patients of its own with it" if evidence.outcomes else "has no survival data"
        for name, evidence in cohorts.items()
        if evidence.hazards.empty
    }
    for name, evidence in cohorts.items():
        counts = evidence.hazards.groupby("endpoint", sort=False)["patients"].sum()
        lines += [
            f"In {name}, {endpoint} is tested in the {counted(count, 'patient')} with usable follow-up."
            for endpoint, count in counts[counts != len(evidence.tested)].items()
        ]
    return lines + survival_sentences(validation.discovery, validation.survival, lacking)


def _of_cohort(names: Names, cohort: str, evidence: CohortEvidence) -> Iterator[str]:
    table, batches = evidence.replication, evidence.batches
    verdicts = table.groupby("verdict")["cluster"].agg(list)
    parts = [
        f"{listed(map(names.in_sentence, verdicts[verdict]), 12)} {phrases[len(verdicts[verdict]) > 1]}"
        for verdict, phrases in _PHRASES.items()
        if verdict in verdicts
    ]
    tested, samples = len(evidence.tested), len(evidence.assigned)
    count = counted(tested, "patient") + " tested" + f", from {samples:,} samples" * (samples > tested)
    line = f"In {cohort} ({count}), {'; '.join(parts)}."
    if pd.notna(ari := table["fresh_ari"].max()):
        line += f" A fresh clustering agrees at ARI {ari:.2f}."
    if tests.REPLICATES in verdicts and ari < _UNLIKE:
        line += " So the border is there, but it is not the one that most divides this cohort."
    yield line
    if refused := (evidence.assigned["cluster"] == NOISE).sum():
        yield f"In {cohort}, {counted(refused, 'sample')} could not be assigned."
    if evidence.assigned["unlike_any_cluster"][evidence.tested.index].sum() > tested / 2:
        yield (
            f"In {cohort}, most patients are flagged as unlike the discovery cohort's. Another tissue can "
            "cause that, and so can a noisy platform."
        )
    if before := dict.fromkeys(batches.followed_before.values()):
        yield f"In {cohort}, the assigned groups mostly followed {some_of(before)} at first."
    if batches.removed.shape[1]:
        yield (
            f"In {cohort}, the effect of {some_of(batches.removed)} was removed before patients were "
            "assigned and tested, and hazard ratios are adjusted for it."
        )
    if batches.kept.shape[1]:
        yield (
            f"In {cohort}, the groups mostly follow the batch {some_of(batches.kept)}, which was left in. "
            "Hazard ratios are adjusted for it."
        )
    if others := [name for name in _followed(evidence) if name not in batches.kept]:
        yield f"In {cohort}, the groups mostly follow {some_of(others)}. If that is technical, so are they."
    for other, rows in evidence.repeats.groupby("cohort", sort=False):
        count = rows["subject"].nunique()
        who = f"{counted(count, 'patient')} also in {other} {'is' if count == 1 else 'are'}"
        yield f"In {cohort}, {who} {'left out of every test' if other == DISCOVERY else 'counted only once'}."


def _followed(evidence: CohortEvidence) -> list[str]:
    return list(dict.fromkeys([*evidence.batches.kept, *evidence.batches.doubtful, *evidence.equals]))


def _sections(validation: Validation) -> list[Section]:
    """The page's content."""
    names, table = validation.discovery.names, validation.replication
    verdicts = table.pivot(index="cohort", columns="cluster", values="verdict").loc[list(validation.cohorts)]
    overview = Table(
        "verdicts",
        "The verdict on each group in each cohort.",
        verdicts.rename(columns=names).reset_index(),
        shown=verdicts.T.rename(index=names).add_prefix("In ").rename_axis("Group").reset_index(),
        row_colours=[cluster_colour(cluster) for cluster in verdicts],
    )
    named = table.assign(cluster=table["cluster"].map(names))
    deciding = named[["cohort", "cluster", "verdict", "patients", *_DECIDING]]
    whole = Table(
        "replication", "What decides each verdict. The file has all columns.", table, _COLUMNS, shown=deciding
    )
    rest = Table(
        "description",
        "Sizes, neighbours, and a fresh clustering.",
        named.drop(columns=["verdict", *_DECIDING]),
        _COLUMNS,
    )
    return [
        Section(
            "The answer",
            [*_verdict_sentences(validation), overview, *_survival_sentences(validation), _VERDICTS],
        ),
        Section("The order of risk", order_blocks(validation.discovery, validation.risk_order)),
        Section("Evidence", [whole, rest]),
        Section("Survival", _survival(validation)),
        *(
            Section(name, _cohort(validation, name, evidence))
            for name, evidence in validation.cohorts.items()
        ),
        Section("Methods", [_methods(validation)]),
    ]


def _survival(validation: Validation) -> list[Block]:
    hazards, found = validation.survival, validation.discovery
    if hazards.empty:
        return []
    blocks: list[Block] = []
    for number, (endpoint, rows) in enumerate(hazards.groupby("endpoint", sort=False)):
        against = rows["discovery_endpoint"].iloc[0]
        first = found.hazards[found.hazards["endpoint"] == against]
        other = f", {endpoint_text(against)}" if len(first) and against != endpoint else ""
        first = first.assign(cohort=f"{found.name} (discovery{other})", is_discovery=True)
        rows = stacked([first, rows.assign(is_discovery=False)], [*rows, "is_discovery"])
        caption = (
            f"Hazard ratios for {endpoint_text(str(endpoint))}, with two-sided p before any correction. "
            "The counts are of the group's patients with follow-up."
        )
        caption += " The discovery cohort (grey) is not pooled." * bool(len(first))
        draw = partial(_forest_figure, rows, found.names)
        blocks.append(Picture.at_both_widths(f"forest{f'_{endpoint}' * bool(number)}", caption, draw))
    shown = hazards.assign(cluster=hazards["cluster"].map(found.names))
    caption = "Hazard ratios, by cohort and endpoint."
    return [*blocks, Table("survival", caption, hazards, _HAZARD_COLUMNS, folded=True, shown=shown)]


def _cohort(validation: Validation, name: str, evidence: CohortEvidence) -> list[Block]:
    names = validation.discovery.names
    blocks: list[Block] = [
        *evidence.notes,
        Table(f"features_{name}", "How the model's features were found.", evidence.overlap),
    ]
    refused = evidence.assigned["reason"][evidence.assigned["cluster"] == NOISE].value_counts()
    blocks += [f"Not assigned, {counted(count, 'patient')}: {reason}." for reason, count in refused.items()]
    if len(evidence.repeats):
        caption = "The patients who were met before, and where. A panel's folder keeps no IDs, only numbers."
        table = evidence.repeats.rename_axis("sample_id").reset_index()
        blocks.append(Table(f"repeats_{name}", caption, table, folded=True))
    if len(evidence.effects):
        caption = "The markers' effects. Each point is a feature, and the line is equality."
        draw = partial(_effects_figure, evidence.effects, names)
        blocks.append(Picture.at_both_widths(f"effects_{name}", caption, draw))
        blocks.append(Table(f"effects_{name}", "The points of that figure.", evidence.effects, folded=True))
    others = {
        "a fresh clustering": evidence.assigned["fresh_cluster"].dropna().map("Fresh cluster {}".format)
    }
    others |= {} if evidence.cohort.labels is None else dict(evidence.cohort.labels.items())
    variables = [*evidence.batches.removed.select_dtypes("category"), *_followed(evidence)]
    others |= {variable: metadata_of(evidence.cohort)[variable] for variable in variables}
    for title, classes in others.items():
        counts = pd.crosstab(
            evidence.tested.rename("cluster"), classes.reindex(evidence.tested.index).astype(object)
        )
        if counts.size and "cluster" not in counts:
            caption = f"Patients by assigned group and by {title}."
            blocks.append(
                Table(
                    f"{name}_by_{title.removeprefix('a fresh ')}",
                    caption,
                    counts.rename(index=names).reset_index(),
                )
            )
    endpoints, landmark = by_shared_name(evidence.cohort), validation.discovery.model.landmark
    for number, (endpoint, table) in enumerate(evidence.outcomes.items()):
        if len(table):
            own, groups, times = endpoints[endpoint], table["cluster"], table.drop(columns="cluster")
            is_rising = own.kind == "competing"
            sentences = [
                "Cumulative incidence" if is_rising else "Kaplan-Meier curves",
                f"of the assigned groups, for {endpoint_text(endpoint)}.",
                f"The landmark is at {time_text(landmark, own.unit)}." if landmark else "",
                curves_note(groups, times),
                "" if own.unit else NO_UNIT,
            ]
            draw = partial(
                kaplan_meier_figure,
                groups,
                times,
                names=names,
                time_label=time_axis(own.unit, "the landmark" if landmark else own.origin),
                share_label=f"Share {'with' if is_rising else 'without'} the event",
            )
            file = f"survival_{name}{f'_{endpoint}' * bool(number)}"
            blocks.append(Picture.at_both_widths(file, " ".join(filter(None, sentences)), draw))
    return blocks


def _methods(validation: Validation) -> str:
    found = validation.discovery
    return (
        f"Patients were assigned to the {len(found.sizes)} groups of {found.name} by a kernel ridge "
        "classifier. Where a cohort was on another scale, each feature was first standardised to the "
        "discovery cohort, reweighted to the new cohort's estimated mix of groups. Each group's mean "
        "silhouette, on discriminant axes that were fitted in the discovery cohort, was tested against a "
        "Gaussian copula with the new cohort's correlations and unimodal margins. The agreement of marker "
        "effects, and the in-group proportion (Kapp and Tibshirani 2007, Biostatistics 8:9), were tested "
        "against centroids whose features were permuted. A group replicated if its marker effects "
        f"correlated at {tests.LEAST_AGREEMENT} or more and its separation had p ≤ {tests.LEVEL} after "
        "Holm's correction within the cohort, as had its split from each other group against a normal "
        "sample. Those splits also had to beat the nearest unimodal distribution, unless a fresh clustering "
        f"of the cohort with {found.fresh_method.name} found subtypes, and agreed on the group at a kappa of "
        f"{tests.LEAST_KAPPA} or more. Each patient counted in one cohort only. Cox's hazard ratios were "
        "tested two-sided, with Holm's correction over the groups, and pooled within each endpoint by the "
        "method of DerSimonian and Laird (1986, Control Clin Trials 7:177), with Cochran's test of "
        "heterogeneity."
    )


def _forest_figure(hazards: pd.DataFrame, names: Names, width: float = TWO_COLUMNS) -> Figure:
    """Each subtype's hazard ratios, one row a cohort. The discovery cohort's is grey."""
    rows = hazards.rename(columns={"cohort": "name", "hazard_ratio": "ratio"})
    rows["colour"] = rows["cluster"].map(cluster_colour).mask(rows["is_discovery"], GREY)
    groups = {f"{names(cluster)} against the rest": own for cluster, own in rows.groupby("cluster")}
    return forest_plot(groups, "Hazard ratio", width)


def _effects_figure(effects: pd.DataFrame, names: Names, width: float = TWO_COLUMNS) -> Figure:
    """Each marker's mean in each subtype, in the new cohort against the discovery cohort."""
    groups = effects.groupby("cluster")
    columns = min(groups.ngroups, _PANELS_IN_ROW // 2 if width <= ONE_COLUMN else _PANELS_IN_ROW)
    rows = -(-groups.ngroups // columns)
    figure = new_figure(width, 0.5 + rows * min(width / columns, 2.6))
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (cluster, own) in zip(grid, groups, strict=False):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
        axes.plot(own["discovery"], own["validation"], ".", color=cluster_colour(cluster), ms=3, alpha=0.7)
        axes.set_title(names(cluster))
    for axes in grid[groups.ngroups :]:
        axes.set_visible(False)
    figure.supxlabel("Mean in the discovery cohort (standard deviations)", size=8)
    figure.supylabel("Mean in this cohort", size=8)
    return figure
