"""Maps of the patients: one for any method, and four kinds for a method that works on distances."""

import textwrap
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stratabench.errors import Declined
from stratabench.numerics.distances import describe_distances
from stratabench.report.blocks import Block, Picture, Section, Table
from stratabench.report.sheet import outside_legend
from stratabench.report.style import (
    ONE_COLUMN,
    PALETTE,
    TWO_COLUMNS,
    cluster_colour,
    in_display_order,
    new_figure,
)
from stratabench.report.wording import counted, listed, readable, short_names
from stratabench.subtypes.analyses.geometry import Map, Maps, metric_of, works_on_distances
from stratabench.subtypes.measurements import MOST_FEATURES
from stratabench.subtypes.names import Names
from stratabench.subtypes.result import Result

_TITLE = "Map of the patients"
_METHODS = (
    "Patients were mapped by principal coordinates (Gower 1966, Biometrika 53:325), and an axis's share of "
    "the variation is that of the positive eigenvalues."
)
_MARKERS = "o^sDvP*"
_OTHER_MARKER = "X"
_MOST_VECTOR_POINTS = 3000  # In one figure.
_MOST_LAYERS, _POINTS_IN_TURN = 60, 50


class _Shapes(NamedTuple):
    """Each patient's marker, and what each marker means."""

    variable: str
    markers: np.ndarray
    meanings: dict[str, str]


def build(result: Result) -> list[Section]:
    try:
        found = Maps.of(result)
    except Declined as reason:
        return [Section(_TITLE, [f"No map could be drawn. {reason}"])]
    labels, pcoa = found.labels, found.pcoa
    about = describe_distances(result.measured.comparable, metric_of(result.fit)) + narrowing_note(result)
    if (anchors := len(found.ordination.anchors)) < len(labels):
        about += f" The axes come from a subsample of {anchors:,}, and every {result.row} is placed on them."
    if works_on_distances(result.fit) and pcoa.points.any():
        maps, blocks = _all_maps(found, about)
    else:
        caption = (
            f"Principal coordinates (PCoA) of all {counted(len(labels), result.row)}, with each axis's "
            f"share of the variation. Groups that overlap here may lie apart on other axes. {about}"
        )
        draw = partial(_figure, [pcoa], 2, labels, result.names, None)
        maps, blocks = [pcoa], [Picture.at_both_widths("map", caption, draw)]
    columns = {"sample_id": labels.index, "cluster": labels.to_numpy()}
    columns |= {
        f"{name} {axis + 1}": values for name, points, _ in maps for axis, values in enumerate(points.T)
    }
    return [
        Section(
            _TITLE,
            [*blocks, Table("map_coordinates", f"Each {result.row}'s place.", pd.DataFrame(columns))],
            methods=(_METHODS,),
        )
    ]


def _all_maps(found: Maps, about: str) -> tuple[list[Map], list[Block]]:
    result, labels, levels = found.result, found.labels, found.closest_annotation()
    shapes = None if levels is None else _shapes(levels)
    source = ", ".join(found.pca_tables) or "the rows of the distance matrix"
    if len(found.pca_tables) > 1:
        source = f"the standardised features of {source}"
    caption = (
        f"All {counted(len(labels), result.row)} by principal coordinates (PCoA), principal components "
        f"(PCA) of {source}, metric scaling (MDS) and t-SNE, in which sizes of groups and gaps between them "
        f"mean little. {about}"
    )
    if len(labels) > found.most_fitted:
        caption += (
            f" MDS and t-SNE map a subsample of {found.most_fitted:,}, and put the others among their "
            "nearest in it."
        )
    if shapes:
        caption += f" Shapes show {shapes.variable}, the variable that agrees most with the clusters."
    linear, flat, solid = [found.pcoa, found.pca()], found.nonlinear(2), found.nonlinear(3)
    return linear + flat + solid, [
        Picture.at_both_widths(
            "map", caption, partial(_figure, linear + flat, 2, labels, result.names, shapes)
        ),
        Picture.at_both_widths(
            "map_3d",
            "The same maps in three dimensions.",
            partial(_figure, linear + solid, 3, labels, result.names, shapes),
        ),
    ]


def _shapes(levels: pd.Series) -> _Shapes:
    levels = levels.cat.remove_unused_categories()
    commonest = levels.value_counts().index[: len(_MARKERS)].sort_values()
    marker_of = dict(zip(commonest, _MARKERS, strict=False))
    markers = np.array([marker_of.get(level, _OTHER_MARKER) for level in levels])
    meanings = {marker: str(level) for level, marker in marker_of.items()}
    if _OTHER_MARKER in markers:
        meanings[_OTHER_MARKER] = "other or missing"
    return _Shapes(str(levels.name), markers, meanings)


def _figure(
    maps: list[Map], dimensions: int, labels: pd.Series, names: Names, shapes: _Shapes | None, width: float
) -> Figure:
    side, n = (1 if len(maps) == 1 else 2), len(labels)
    figure = new_figure(width, (3.4 + bool(shapes)) if width <= ONE_COLUMN else 4.4 if side == 1 else 6)
    layers = _layers(labels.to_numpy(), shapes.markers if shapes else np.full(n, _MARKERS[0]))
    size = np.sqrt(np.clip(500 / side / np.sqrt(n), 3, 40) * width / TWO_COLUMNS)
    for place, (name, points, shares) in enumerate(maps, 1):
        axes: Any = figure.add_subplot(side, side, place, projection="3d" if dimensions == 3 else None)
        for cluster, marker, rows in layers:
            (drawn,) = axes.plot(*points[rows, :dimensions].T, marker, color=cluster_colour(cluster))
            drawn.set(markersize=size, markeredgewidth=0, alpha=0.8)
            # In three dimensions matplotlib rasterises only whole axes.
            (axes if dimensions == 3 else drawn).set_rasterized(n * len(maps) > _MOST_VECTOR_POINTS)
        for axis, letter in enumerate("xyz"[:dimensions]):
            share = "" if shares is None else f" ({shares[axis]:.0%})"
            axes.set(**{f"{letter}label": f"{name.removeprefix('3D ')} {axis + 1}{share}"})
        if dimensions == 3:
            axes.set(xticklabels=[], yticklabels=[], zticklabels=[])
            for letter in "xyz":
                getattr(axes, f"{letter}axis").labelpad = -10
    add_legends(figure, labels, names, shapes)
    return figure


def _layers(clusters: np.ndarray, markers: np.ndarray) -> list[tuple[int, str, np.ndarray]]:
    """Rows of one colour and shape, which are drawn ten times as fast as mixed ones.

    The clusters take turns, so that none is painted over the others. Within a turn the smallest lie on top.
    """
    kinds = pd.DataFrame({"cluster": clusters, "marker": markers})
    turns = np.clip(min(len(kinds) // _POINTS_IN_TURN, _MOST_LAYERS // len(kinds.drop_duplicates())), 1, None)
    kinds["turn"] = np.random.default_rng(0).permutation(len(kinds)) % turns
    layers = sorted(kinds.groupby(list(kinds)).indices.items(), key=lambda own: (own[0][2], -len(own[1])))
    return [(cluster, marker, rows) for (cluster, marker, _), rows in layers]


def add_legends(figure: Figure, labels: pd.Series, names: Names, shapes: _Shapes | None = None) -> None:
    def key(colour: str, marker: str) -> Line2D:
        return Line2D([], [], color=colour, marker=marker, linestyle="")

    clusters = list(in_display_order(labels))
    more = f"Colours repeat after {len(PALETTE)}" if len(clusters) > len(PALETTE) + 1 else None
    clusters = clusters[: len(PALETTE) + (more is None)]
    keys = [key(cluster_colour(cluster), "o") for cluster in clusters]
    groups = short_names(map(names, clusters), 30)
    marks = [key("#555555", marker) for marker in shapes.meanings] if shapes else []
    levels = short_names(shapes.meanings.values(), 30) if shapes else []
    title = textwrap.fill(readable(shapes.variable), 30) if shapes else None
    if figure.get_figwidth() <= ONE_COLUMN:
        outside_legend(figure, keys, groups, title=more)
        if shapes:
            outside_legend(figure, marks, levels, title=title, side="upper")
        return
    figure.legend(keys, groups, title=more, loc="outside right upper")
    if shapes:
        figure.legend(marks, levels, title=title, loc="outside right lower")


def narrowing_note(result: Result) -> str:
    wide = result.measured.too_wide
    return f" Of {listed(wide)}, only the {MOST_FEATURES:,} most variable features are used." if wide else ""
