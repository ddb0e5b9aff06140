"""The opening: one bottom line, one row for each subtype, and what the other sections add."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from stratabench.cohort import NOISE
from stratabench.cohort.labels import RISK
from stratabench.report.blocks import Section, Table
from stratabench.report.scales import scale_notes
from stratabench.report.sections import confounders
from stratabench.report.style import cluster_colour, in_display_order
from stratabench.report.wording import counted, listed, share_text
from stratabench.subtypes.result import Result

PORTRAITS = {
    "defining_features": "Defining features",
    "pathways": "Pathways",
    "typical_patient": "Typical patient",
    "prognosis": "Prognosis",
    "trust": "Trust",
    "found_in": "Studies",
}
_MOST_PRINTED = 12
_LINE = 100


def build(result: Result, others: Sequence[Section]) -> Section:
    # Whether the groups are a batch, and then whether they are real, comes before what follows from them.
    ordered = sorted(
        others, key=lambda each: (each.title != confounders.TITLE, "trust" not in each.portraits)
    )
    bottom_line = " ".join(filter(None, [_count(result), *(section.headline for section in ordered)]))
    summaries = [sentence for section in ordered for sentence in section.summary]
    table = _subtypes_table(result, others)
    scales = scale_notes(result.cohort, result.clinical.columns)
    return Section("The answer", [bottom_line, table, *scales, *summaries, *_unlabelled(result)])


def _count(result: Result) -> str:
    method, k = result.fit.method, result.groups.max() + 1
    patients = counted(len(result.groups), result.row)
    if result.repeated:
        patients += f" of {counted(result.people, 'subject')}"
    if (studies := result.cohort.studies) is not None:
        patients += f" from {studies[result.groups.index].nunique()} studies"
    if subset := result.cohort.account.subset:
        patients += f" with {subset}"
    if result.fit.is_given:
        source = f", the column {result.label_column}," if result.label_column else ""
        return f"The given labels{source} put {patients} in {k} subtypes."
    if (guidance := result.fit.guidance) and k > 1:
        opening = f"Guided by {guidance.task.name}, {method}"
        if result.names.continuum:
            is_cut = RISK in result.fit.patient_details
            what = "are only slices of a risk score" if is_cut else "may be slices of a continuum"
            return (
                f"{opening} put {patients} in {k} strata. They {what}: the data alone were not shown to tell "
                "them apart."
            )
        return f"{opening} found {k} subtypes among {patients}."
    if result.names.continuum:
        return (
            f"{method} found no discrete subtypes among {patients}. "
            f"Its best partition is described here, as {k} strata of a continuum."
        )
    if k > 1 and result.fit.k_was_given:
        return f"{method} split {patients} into {k} subtypes, as many as were asked for."
    if k > 1:
        return f"{method} found {k} subtypes among {patients}."
    if result.fit.k_was_given:
        return f"One cluster was asked for, so {method} did not look for subtypes among the {patients}."
    return (
        f"{method} found no subtypes among {patients}. Subtypes that are rare or weak, or that do not show "
        f"in {listed(result.fit.views_used)}, could have been missed."
    )


def _unlabelled(result: Result) -> list[str]:
    parts = []
    if noise := int((result.groups == NOISE).sum()):
        parts.append(f"placed {counted(noise, result.row)} in no cluster")
    if left_out := len(result.fit.left_out):
        parts.append(f"left out another {counted(left_out, result.row)} (see tables/left_out.tsv)")
    who = "The labels" if result.fit.is_given else result.fit.method
    return [f"{who} {listed(parts)}."] if parts else []


def _subtypes_table(result: Result, sections: Sequence[Section]) -> Table:
    labels, names = result.groups, result.names
    sizes = labels.value_counts()[in_display_order(labels)]
    frame = pd.DataFrame({"cluster": sizes.index, "name": sizes.index.map(names), "size": sizes.to_numpy()})
    frame["share"] = (frame["size"] / len(labels)).round(4)
    for column in PORTRAITS:
        texts = [section.portraits[column] for section in sections if column in section.portraits]
        frame[column] = [
            "; ".join(filter(None, (text.get(cluster) for text in texts))) for cluster in sizes.index
        ]
    shown = frame[[column for column in PORTRAITS if frame[column].any()]].rename(columns=PORTRAITS)
    about = [f"{names(c)}\nn = {size:,} ({share_text(size, len(labels))})" for c, size in sizes.items()]
    shown.insert(0, names.one.capitalize(), about)
    order = (
        " by the rising chance of the event,"
        if result.fit.guidance
        else " by size" * (not result.fit.is_given)
    )
    caption = f"The {names.many}, numbered from 0{order} as in labels.tsv."
    if labels.max() > 0:
        caption += f" Each is compared with all other {result.row}s."
    if result.fit.guidance:
        caption += " Typical patients and prognosis describe the held-out groups, whose sizes can differ."
    colours = [cluster_colour(cluster) for cluster in sizes.index]
    if result.cohort.studies is None:
        frame = frame.drop(columns="found_in")
    return Table("subtypes", caption, frame, folded=False, shown=shown, row_colours=colours)


def plain_text(opening: Section) -> str:
    """The opening as the terminal prints it."""
    parts = [
        _wrapped(block) if isinstance(block, str) else _plain_rows(block.frame)
        for block in opening.blocks
        if isinstance(block, str | Table)
    ]
    return "\n\n".join([*parts[:2], *filter(None, ["\n".join(parts[2:])])])


def _wrapped(text: str, margin: str = "") -> str:
    hanging = " " * len(margin)
    return textwrap.fill(
        text, _LINE, initial_indent=margin, subsequent_indent=hanging, break_on_hyphens=False
    )


def _plain_rows(frame: pd.DataFrame) -> str:
    lines = []
    for row in frame.head(_MOST_PRINTED).to_dict("records"):
        lines.append(f"{row['name']}: n = {row['size']:,} ({share_text(row['share'], 1)})")
        lines += [
            _wrapped(row[column], f"  {heading:<19}")
            for column, heading in PORTRAITS.items()
            if row.get(column)
        ]
    if len(frame) > _MOST_PRINTED:
        lines.append(f"... and {len(frame) - _MOST_PRINTED:,} more in tables/subtypes.tsv.")
    return "\n".join(lines)
