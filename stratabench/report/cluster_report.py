"""The report of `stratabench cluster`: its sections, in the order in which a reader needs them."""

from collections.abc import Callable
from dataclasses import replace

import matplotlib
import matplotlib.backends.backend_pdf  # Once, and not in each worker that saves figures.
from pandas.api.types import is_integer_dtype

from stratabench.report.block_files import BlockFiles
from stratabench.report.blocks import Block, Section, Table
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
    guided,
    inputs,
    maps,
    markers,
    method,
    microbiome,
    mixture,
    pathways,
    survival,
    trajectories,
    trust,
)
from stratabench.report.style import LOOK
from stratabench.subtypes.result import Result
from stratabench.system.workers import ordered_map

_clinical, _classes = map(guided.by_held_out_groups, (clinical.build, classes.build))
SECTIONS = (
    guided.build,
    guided.by_held_out_groups(trajectories.build),
    mixture.build,
    markers.build,
    pathways.build,
    microbiome.build,
    _clinical,
    survival.build,
    _classes,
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
_AWAIT_REFITS = (trust.build, choice_of_k.build)  # Built last, since the refits may still be running.
# Each can be one worker's task, since it needs no refit and shares out no work. The slowest come first.
_SELF_CONTAINED = (
    *(markers.build, maps.build, communities.build, survival.build, _clinical, microbiome.build),
    *(confounders.build, affinity.build, pathways.build, consensus.build, _classes),
)
_GROUP_COLUMNS = ("cluster", "cluster_a", "cluster_b")
_Builder = Callable[[Result], list[Section]]


def cluster_sections(result: Result, *further: _Builder, files: BlockFiles | None = None) -> list[Section]:
    """Every section. The first is the answer, which sums up the others. Any `further` follow survival.

    With `files`, workers build most sections, and hand back their tables and pictures as `Saved`.
    """
    place = SECTIONS.index(survival.build) + 1
    builders = (*SECTIONS[:place], *further, *SECTIONS[place:])
    built: dict[_Builder, list[Section]] = {}
    with matplotlib.rc_context(LOOK):
        if files:
            with ordered_map(
                lambda own: files.saved(_with_names(own(result), result)), _SELF_CONTAINED
            ) as done:
                built.update(zip(_SELF_CONTAINED, done, strict=True))
        remaining = [build for build in builders if build not in built]
        built |= {build: build(result) for build in sorted(remaining, key=_AWAIT_REFITS.__contains__)}
    body = [section for build in builders for section in built[build]]
    sections = [answer.build(result, body), *body, *method.build(result, body), *inputs.build(result)]
    return _with_names(sections, result)


def _with_names(sections: list[Section], result: Result) -> list[Section]:
    return [replace(each, blocks=[_named(block, result) for block in each.blocks]) for each in sections]


def _named(block: Block, result: Result) -> Block:
    """The page shows a group by its name, and the file keeps its number."""
    if not isinstance(block, Table) or block.shown is not None:
        return block
    numbers = [name for name in _GROUP_COLUMNS if name in block.frame and is_integer_dtype(block.frame[name])]
    if not numbers:
        return block
    names = {group: result.names(group) for group in result.groups.unique()}
    return replace(
        block, shown=block.frame.assign(**{name: block.frame[name].map(names) for name in numbers})
    )
