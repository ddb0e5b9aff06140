"""Several methods on one cohort: their agreement, and the patients on whom they differ."""

import pandas as pd

from stratabench.report.blocks import Block, Section, Table
from stratabench.report.sections.classes import cross_table
from stratabench.report.wording import counted, listed, share_text
from stratabench.subtypes.analyses.agreement import MethodAgreement, consensus_core
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result


def build(result: Result) -> list[Section]:
    if len(result.fits) < 2:
        return []
    found, first, groups = MethodAgreement(result), result.fit, result.groups
    summary, rows = _summary(found), f"{result.row}s"
    blocks: list[Block] = [
        f"{summary} All other sections describe the clusters of {first.method}.",
        Table(
            "method_agreement",
            f"Agreement on the {rows} that both labelled: 1 if identical. By chance the ARI is 0.",
            found.pairs.set_axis(["Method", "Other method", rows.capitalize(), "ARI", "NMI"], axis=1),
        ),
    ]
    for fit in result.fits[1:]:
        if len(shared := fit.labels.index.intersection(groups.index)):
            counts = cross_table(fit.labels[shared].map(Names()), groups[shared], fit.method, result.names)
            caption = f"{rows.capitalize()} by cluster in {fit.method} (rows) and {first.method} (columns)."
            blocks.append(Table(f"method_overlap_{fit.method}", caption, counts))

    differs = found.differs.fillna(False).astype(bool)
    differs = differs[differs.any(axis=1)]
    if len(differs):
        table = pd.DataFrame(
            {method: labels.astype("Int64") for method, labels in found.partitions}, differs.index
        )
        table["Differing methods"] = [", ".join(differs.columns[row]) for row in differs.to_numpy()]
        caption = (
            f"The {rows} on which a method differs from {first.method}, once each of its clusters is "
            "paired with the one that it overlaps most. The numbers are each method's own."
        )
        blocks.append(Table("method_differences", caption, table.rename_axis("sample_id").reset_index()))
    # A consensus has its own count of the patients on whom the methods agree.
    return [Section("Comparison of methods", blocks, summary=[summary] * (consensus_core(first) is None))]


def _summary(found: MethodAgreement) -> str:
    others = []
    for (method, labels), ari in zip(found.partitions[1:], found.with_first, strict=True):
        agreement = "no patient in common" if ari is None else f"adjusted Rand index {ari:z.2f}"
        k = labels.max() + 1
        others.append(
            f"{method} found " + ("no subtypes" if k == 1 else f"{counted(k, 'cluster')} ({agreement})")
        )
    differs = found.differs.dropna(how="all").any(axis=1)
    text = f"Compared with {found.result.fit.method}, {listed(others, len(others))}."
    if len(differs) and any(labels.max() > 0 for _, labels in found.partitions[1:]):
        share = share_text(differs.sum(), len(differs))
        everyone = counted(len(differs), found.result.row)
        text += f" The methods differ on {differs.sum():,} of {everyone} ({share})."
    return text
