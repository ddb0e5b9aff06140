"""For a method that works on distances: the metadata that explain its clusters, its tree and its network."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy import sparse

from stratabench.numerics.random import stream
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.sections.maps import add_legends
from stratabench.report.style import GREY, cluster_colour, new_figure
from stratabench.report.wording import LEVEL, counted, p_text
from stratabench.subtypes.analyses.geometry import IN_TREE, Communities, works_on_distances
from stratabench.subtypes.result import Result

_IN_NETWORK = 500
_LINKS = 8
_HEADINGS = {
    "variable": "Variable",
    "patients": "Patients",
    "levels": "Levels",
    "nmi": "NMI",
    "frequency": "Frequency",
    "ami": "Adjusted (AMI)",
    "q": "FDR",
    "r2": "R²",
    "pseudo_f": "F",
}


def build(result: Result) -> list[Section]:
    fit = result.fit
    if not works_on_distances(fit):
        return []
    found = Communities(result)
    shuffled, communities = found.shuffled, found.scored

    def whom(count: int) -> str:
        return (
            f"a subsample of {counted(count, result.row)}" if count < len(shuffled) else f"all {result.row}s"
        )

    blocks: list[Block] = []
    if len(found.ranking):
        blocks += [*_ranking_blocks(found.ranking, result), _permanova_table(found)]
    if communities is not None:
        blocks.append(_community_table(communities, found.commonest(), result))

    caption = (
        f"The {found.linkage}-linkage tree of {whom(IN_TREE)}, above their distances in the same order. "
        "Branches and the strip have the clusters' colours, and grey branches join several."
    )
    reach = np.inf if communities is None else communities["height"].max()
    about = f"A network of {whom(_IN_NETWORK)}, each linked to its {_LINKS} nearest"
    about += "." if communities is None else f" within {reach:.3g}, the height of the tallest cluster."
    linked = shuffled[:_IN_NETWORK]
    network = _network(found.distances.loc[linked, linked], reach, result.seed)
    blocks += [
        Picture.at_both_widths("dendrogram", caption, partial(_dendrogram, found)),
        Picture.at_both_widths("network", about, partial(_network_figure, *network, result)),
    ]
    return [Section("Communities", blocks)]


def _ranking_blocks(ranking: pd.DataFrame, result: Result) -> list[Block]:
    top = ranking.iloc[0]
    if top["q"] < LEVEL:
        verdict = (
            f"The most influential variable is {top['variable']} (NMI {top['nmi']:.2f}, {p_text(top['p'])})."
        )
    else:
        verdict = f"The leading variable, {top['variable']}, may lead by chance (FDR {top['q']:.2g})."
    caption = (
        "Variables by their agreement with the clusters; numbers are binned first. Normalised mutual "
        "information (NMI) and frequency (the commonest value's share of a cluster, averaged over major "
        "clusters) are omeClust's scores. NMI grows with the number of levels, so the ranking uses its "
        "chance-adjusted form. p is from 999 permutations, with one sample of each person."
    )
    return [verdict, tests_table("metadata_influence", caption, ranking, result)]


def _permanova_table(found: Communities) -> Table:
    whom = counted(len(found.tested), found.result.unit)
    caption = (
        f"PERMANOVA of the leading variables, one at a time, on {whom}: a check that does not use the "
        "clusters. R² is the share of the squared distances explained, and is about df / patients by chance. "
        "A number is tested as a linear trend. p is from 999 permutations."
    )
    return tests_table("permanova", caption, found.permanova(), found.result)


def tests_table(name: str, caption: str, tests: pd.DataFrame, result: Result) -> Table:
    tests = tests.rename(columns=_HEADINGS)
    return Table(
        name, caption, tests, shown=tests.rename(columns={"Patients": f"{result.unit}s".capitalize()})
    )


def _community_table(communities: pd.DataFrame, values: dict[str, pd.DataFrame], result: Result) -> Table:
    table = communities.assign(cluster=communities["cluster"].map(result.names))
    table = table.rename(columns={"patients": f"{result.row}s"})
    table.columns = table.columns.str.replace("_", " ").str.capitalize()
    for name, by_cluster in values.items():
        commonest = by_cluster.loc[communities["cluster"]]
        table[f"{name}: commonest"] = commonest["value"].to_numpy()
        table[f"{name}: frequency"] = commonest["frequency"].to_numpy()
    caption = (
        "The resolution score is the harmonic mean of a cluster's share of the patients and its similarity, "
        "1 - height (relative to the tree's, where that is above 1). Major clusters score above 0.05; if "
        "fewer than two do, all count as major."
    )
    return Table("communities", caption, table)


def _dendrogram(found: Communities, width: float) -> Figure:
    tree, values = found.tree, found.distances.to_numpy()
    labels = found.result.groups.loc[found.distances.index].to_numpy()
    places, clusters = np.argsort(tree.leaves).astype(float).tolist(), labels.tolist()
    arches = []
    for node in range(tree.n, tree.root + 1):
        left, right = tree.children(node)
        places.append((places[left] + places[right]) / 2)
        clusters.append(clusters[left] if clusters[left] == clusters[right] else None)
        feet = [(places[child], tree.heights[child]) for child in (left, right)]
        arches.append([feet[0], (feet[0][0], tree.heights[node]), (feet[1][0], tree.heights[node]), feet[1]])

    figure = new_figure(width, max(0.92 * width, 4.4))
    top, strip, heat = figure.subplots(3, sharex=True, height_ratios=[9, 1, 24])
    colours = ["#555555" if cluster is None else cluster_colour(cluster) for cluster in clusters]
    top.add_collection(
        LineCollection(arches, colors=colours[tree.n :], linewidths=0.6, rasterized=tree.n > 300)
    )
    top.set(ylim=(0, 1.03 * tree.heights.max() or 1), ylabel="Height")
    top.spines["bottom"].set_visible(False)
    strip.imshow(to_rgba_array(colours[: tree.n])[None, tree.leaves], aspect="auto", interpolation="nearest")
    strip.set_axis_off()
    shown = tree.leaves[:: -(-tree.n // 700)]  # No more cells than pixels.
    edges = (-0.5, tree.n - 0.5, tree.n - 0.5, -0.5)
    image = heat.imshow(
        values[np.ix_(shown, shown)], cmap="cividis", aspect="auto", extent=edges, interpolation="nearest"
    )
    heat.set(xticks=[], yticks=[], xlabel=f"{found.result.row.capitalize()}s")
    figure.colorbar(image, ax=heat, label="Distance", shrink=0.5)
    add_legends(figure, found.result.groups, found.result.names)
    return figure


def _network(distances: pd.DataFrame, reach: float, seed: int) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Each patient's place, and the two ends of each link."""
    # igraph is slow to import, and imports pyplot.
    from stratabench.numerics.communities import graph_of, seeded_igraph

    values, n = distances.to_numpy(), len(distances)
    nearest = np.argsort(values + np.diag(np.full(n, np.inf)), axis=1)[:, : min(_LINKS, n - 1)]
    linked = np.zeros((n, n), dtype=bool)
    np.put_along_axis(linked, nearest, True, axis=1)
    weights = np.where((linked | linked.T) & (values <= reach), 1.01 - values / (values.max() or 1), 0)
    graph = graph_of(sparse.csr_array(weights))
    with seeded_igraph(stream(seed, "network")):
        points = np.array(graph.layout_fruchterman_reingold(graph.es["weight"] or None).coords)
    return pd.DataFrame(points, distances.index), [points[list(pair)] for pair in graph.get_edgelist()]


def _network_figure(places: pd.DataFrame, links: list[np.ndarray], result: Result, width: float) -> Figure:
    figure = new_figure(width, max(0.72 * width, 3.6))
    axes = figure.add_subplot()
    axes.add_collection(LineCollection(links, colors=GREY, linewidths=0.3, rasterized=True, zorder=0))
    colours = [cluster_colour(label) for label in result.groups.loc[places.index]]
    axes.scatter(places[0], places[1], c=colours, s=2.2 * width, linewidths=0)
    axes.set_axis_off()
    add_legends(figure, result.groups, result.names)
    return figure
