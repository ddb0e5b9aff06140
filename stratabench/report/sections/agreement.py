"""The consensus of several methods: how far they agree, and on which patients."""

from stratabench.report.blocks import Block, Section, Table
from stratabench.report.wording import counted, listed, share_text
from stratabench.subtypes.analyses.agreement import consensus_core
from stratabench.subtypes.result import Result

_COLUMNS = {
    "core": "Patients whose cluster at least 80% of the methods that labelled them back, and at least two.",
    "support": "The mean share of those methods that back a patient's cluster.",
}


def build(result: Result) -> list[Section]:
    if (table := consensus_core(result.fit)) is None:
        return []
    members, core, everyone = result.fit.tables["members"], table["core"].sum(), len(result.groups)
    summary = (
        f"This is the consensus of {listed(members['method'])}. They agree on {core:,} of "
        f"{counted(everyone, 'patient')} ({share_text(core, everyone)}), marked as core in labels.tsv."
    )
    blocks: list[Block] = [
        summary,
        "A method backs a patient's cluster if most of its own cluster for that patient lies there, or holds "
        "most of it. So a method that only splits more finely or coarsely does not disagree. Methods can "
        "also agree on slices of a continuum, or on a batch.",
        Table("consensus_core", "The core of each cluster.", table.reset_index(), _COLUMNS),
    ]
    portraits = {c: f"{share_text(row['core'], row['patients'])} core" for c, row in table.iterrows()}
    methods = (
        f"The clusters are the consensus of {listed(members['method'], len(members))}: k-means on the "
        "indicators of their clusters (Wu et al. 2015, IEEE Trans Knowl Data Eng 27:155)."
    )
    return [
        Section(
            "Agreement of methods",
            blocks,
            summary=[summary],
            portraits={"trust": portraits},
            methods=(methods,),
        )
    ]
