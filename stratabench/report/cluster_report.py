"""The report of `stratabench cluster`: its sections, in the order in which a reader needs them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import matplotlib
import matplotlib.backends.backend_pdf  # Once, and not in each worker that saves figures.
from pandas.api.types import is_integer_dtype

from stratabench.report.blocks import Block, Section, Table
from stratabench.report.findings import Findings
from stratabench.report.page import render_page
from stratabench.report.sections import (
    affinity,
    agreement,
    answer,
    choice_of_k,
    classes,
    clinical,
    communities,
    comparison,
    confounders,
    consensus,
    inputs,
    maps,
    markers,
    method,
    microbiome,
    pathways,
    survival,
    trajectories,
    trust,
)
from stratabench.report.style import LOOK
from stratabench.subtypes.reliability import Reliability

SECTIONS = (
    trajectories.build,
    markers.build,
    pathways.build,
    microbiome.build,
    clinical.build,
    survival.build,
    classes.build,
    confounders.build,
    trust.build,
    choice_of_k.build,
    agreement.build,
    maps.build,
    affinity.build,
    consensus.build,
    communities.build,
    comparison.build,
)
_GROUP_COLUMNS = ("cluster", "cluster_a", "cluster_b")


def cluster_sections(findings: Findings, reliability: Callable[[], Reliability]) -> list[Section]:
    """Every section. The first is the answer, which sums up the others.

    `reliability` is called last, so that its refits can run elsewhere meanwhile.
    """
    with matplotlib.rc_context(LOOK):
        built = {build: build(findings) for build in SECTIONS if build is not trust.build}
        built[trust.build] = trust.build(replace(findings, reliability=reliability()))
    body = [section for build in SECTIONS for section in built[build]]
    sections = [answer.build(findings, body), *body, *method.build(findings, body), *inputs.build(findings)]
    return [replace(each, blocks=[_named(block, findings) for block in each.blocks]) for each in sections]


def _named(block: Block, findings: Findings) -> Block:
    """The page shows a group by its name, and the file keeps its number."""
    if not isinstance(block, Table) or block.shown is not None or block.name.startswith("method_"):
        return block
    numbers = [name for name in _GROUP_COLUMNS if name in block.frame and is_integer_dtype(block.frame[name])]
    if not numbers:
        return block
    names = {group: findings.names(group) for group in findings.labels.unique()}
    return replace(
        block, shown=block.frame.assign(**{name: block.frame[name].map(names) for name in numbers})
    )


def title_of(findings: Findings) -> str:
    return f"Subtypes of {findings.cohort.name}"


def write_report(findings: Findings, sections: Sequence[Section], folder: Path) -> Path:
    return render_page(title_of(findings), sections, folder, journal=True)
