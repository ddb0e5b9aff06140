"""The composition and diversity of microbial communities, by group."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.sections.communities import tests_table
from stratabench.report.sheet import outside_legend
from stratabench.report.style import LIGHT_PALETTE, ONE_COLUMN, PALETTE, cluster_colour, new_figure
from stratabench.report.wording import LEVEL, counted, listed, median_text, short_names
from stratabench.subtypes.analyses.composition import MOST_GROUPS, MOST_VARIABLES, Composition
from stratabench.subtypes.result import Result

_TAXON_COLOURS = (*LIGHT_PALETTE[:7], *PALETTE[8:13])
_METHODS = (
    "Alpha diversity was the number of taxa observed and Shannon's index in nats (Shannon 1948, Bell Syst "
    "Tech J 27:379), without rarefaction, and was compared by the Kruskal-Wallis test. Composition "
    "was tested by PERMANOVA on the Bray-Curtis distances of relative abundances, with 999 permutations "
    "(Anderson 2001, Austral Ecology 26:32)."
)


def build(result: Result) -> list[Section]:
    blocks = [block for found in Composition.every(result) for block in (*_blocks(found), *_permanova(found))]
    return [Section("Composition and diversity", blocks, methods=(_METHODS,))] if blocks else []


def _blocks(found: Composition) -> list[Picture | Table]:
    result, view = found.result, found.view
    caption = (
        f"The mean relative abundance of the leading taxa ({view}), and diversity. Boxes are the median and "
        "the middle half of the samples, and whiskers their range."
    )
    if result.groups.max() >= MOST_GROUPS:
        caption += f" The {MOST_GROUPS} largest {result.names.many} are shown."
    spreads = [found.spread(index) for index in found.diversity]
    cells = {
        result.names(c): [median_text(*own.loc[c].iloc[1:4]) for own in spreads] for c in found.means.index
    }
    summary = pd.DataFrame({"Measure": found.diversity.columns, **cells})
    if found.p_values is not None:
        summary["p"] = summary["Measure"].map(found.p_values)
    about = (
        "Median diversity, with the middle half in brackets. The number of taxa also grows with the depth of "
        "sequencing. If this view was clustered, p is descriptive."
    )
    composition = found.means.rename(result.names).T.loc[found.by_abundance]
    return [
        Picture.at_both_widths(f"composition_{view}", caption, partial(_figure, found)),
        Table(f"diversity_{view}", about, summary),
        Table(
            f"composition_{view}", "Mean relative abundance.", composition.rename_axis("Taxon").reset_index()
        ),
    ]


def _permanova(found: Composition) -> list[Block]:
    result, tests, many = found.result, found.permanova, found.result.names.many
    if tests.empty:
        return []
    sentences, variables = [], tests.drop(index=0, errors="ignore")
    if 0 in tests.index:
        sentences.append(
            f"The {many} explain {tests.loc[0, 'r2']:.0%} of the variation in {found.view} (PERMANOVA)."
        )
    if 0 in tests.index and found.shaped_the_groups:
        were = "may have been" if result.fit.is_given else "were"
        sentences.append(
            f"They {were} found in these very reads, so that is no evidence for them, and has no p: "
            "clusters cut from one even cloud would pass the test too."
        )
    if len(variables):
        related = variables[variables["q"] < LEVEL].sort_values("r2", ascending=False)
        named = [f"{own.variable} (R² {own.r2:.1%})" for own in related.itertuples()]
        sentences.append(
            f"The composition differs with {listed(named)}."
            if named
            else "The composition is not shown to differ with any known class or variable of the metadata."
        )
    caption = (
        f"PERMANOVA of {found.view}, one variable at a time, on Bray-Curtis distances between at most "
        f"{counted(int(tests['patients'].max()), result.unit)}, each counted once. R² is the share of the "
        "squared distances explained, and is about df / patients by chance. A number is tested as a linear "
        "trend. Groups that differ only in their spread can also give a small p."
    )
    if result.annotations.shape[1] > MOST_VARIABLES:
        caption += f" Only the first {MOST_VARIABLES} variables were tested."
    return [" ".join(sentences), tests_table(f"permanova_{found.view}", caption, tests, result)]


def _figure(found: Composition, width: float) -> Figure:
    result, means = found.result, found.means
    sizes = found.labels.value_counts().sort_index()
    leading = means.mul(np.sqrt(sizes), axis=0).max().nlargest(len(_TAXON_COLOURS)).index
    parts = np.column_stack([means[leading], (1 - means[leading].sum(axis=1)).clip(lower=0)])
    if is_narrow := width <= ONE_COLUMN:
        figure = new_figure(width, 2.6 + 0.4 * len(means))
        bars, *panels = figure.subplot_mosaic("aa;bc").values()
    else:
        figure = new_figure(width, 1.5 + 0.3 * len(means))
        bars, *panels = figure.subplots(1, 3, width_ratios=[3, 1, 1])
    rows = np.arange(len(means))
    keys = [
        bars.barh(rows, 100 * widths, left=100 * (ends - widths), color=colour)
        for widths, ends, colour in zip(
            parts.T, parts.cumsum(axis=1).T, [*_TAXON_COLOURS[: len(leading)], "#E3E3E3"], strict=True
        )
    ]
    bars.set_yticks(rows, short_names(map(result.names, means.index), 14 if is_narrow else 24))
    bars.set(xlim=(0, 100), xlabel="Mean relative abundance (%)", ylim=(len(means) - 0.5, -0.5))
    outside_legend(figure, keys, [*short_names(leading, 28 if is_narrow else 36), "Other"])
    colours = [cluster_colour(cluster) for cluster in means.index]
    for axes, name in zip(panels, found.diversity, strict=True):
        least, low, median, high, most = found.spread(name).to_numpy().T
        axes.hlines(rows, least, most, colours, linewidth=0.8)
        axes.barh(rows, high - low, 0.6, left=low, color=colours, alpha=0.7)
        axes.vlines(median, rows - 0.3, rows + 0.3, "black", linewidth=1)
        axes.set(xlabel=name, yticks=[], ylim=bars.get_ylim())
        axes.locator_params(axis="x", nbins=4)
    return figure
