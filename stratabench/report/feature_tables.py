"""The tables of features that differ between groups, for several views at once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stratabench.evaluation import ALPHA
from stratabench.report.blocks import Table
from stratabench.subtypes.analyses.differences import MOST_PAIRED_GROUPS, Comparison

_MOST_MARKERS = 200
_COLUMNS = {
    "level": "For a category, the value that is more common in the group.",
    "mean": "The group's mean or, for a level or a 0/1 feature, its share.",
    "mean_of_rest": "The same among all other patients.",
    "statistic": "Kruskal and Wallis's H, or Pearson's chi-square. In several studies it is stratified.",
    "mean_a": "The first group's mean; mean_b is the second's.",
    "mode_a": "For a category, the first group's commonest value; mode_b is the second's.",
}


def counts_text(comparisons: Mapping[str, Comparison]) -> str:
    counts = (f"{len(c.differing):,} of {c.table.shape[1]:,} in {view}" for view, c in comparisons.items())
    return f"Features that differ at a false discovery rate of {ALPHA:.0%}: {'; '.join(counts)}."


def feature_tables(comparisons: Mapping[str, Comparison], name: str, group: str, caveat: str) -> list[Table]:
    """Markers, overall tests and post hocs. `group` names a group, and `caveat` ends each caption."""
    word = group.replace("_", " ")
    markers, post_hocs = {}, {}
    for view, comparison in comparisons.items():
        found = comparison.found.markers
        ranked = found.assign(rank=found.groupby("group").cumcount() + 1)
        markers[view] = (
            ranked[ranked["rank"] <= _MOST_MARKERS].sort_values(["rank", "group"]).set_index("rank")
        )
        if comparison.post_hocs is not None:
            post_hocs[view] = comparison.post_hocs
    tables = [
        (
            "markers",
            f"Up to {_MOST_MARKERS} markers of each {word} in each view, tested against all other patients, "
            "the strongest first. The effect runs from -1 (always lower) to 1 (always higher): Cliff's "
            "delta, which for a category is the difference in its share.",
            markers,
        ),
        (
            "tests",
            f"Every feature, tested across all {word}s, with q adjusted within its view. The effect runs "
            "from 0 to 1: epsilon squared for numbers, and Cramér's V squared for categories.",
            {view: comparison.found.features for view, comparison in comparisons.items()},
        ),
        (
            "post_hocs",
            f"Post hocs: the pairs of {word}s that differ, for each view's most significant features and its "
            f"{MOST_PAIRED_GROUPS} largest {word}s at most.",
            post_hocs,
        ),
    ]
    names = {"group": group, "group_a": f"{group}_a", "group_b": f"{group}_b"}
    return [
        Table(
            f"{name}_{kind}",
            f"{caption} {caveat}",
            _interleaved(frames).rename(columns=names),
            _COLUMNS,
            folded=True,
        )
        for kind, caption, frames in tables
        if any(map(len, frames.values()))
    ]


def _interleaved(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack the views by their index, so that a page's first rows show the best of each."""
    filled = {view: frame.dropna(axis=1, how="all") for view, frame in frames.items() if len(frame)}
    stacked = pd.concat(filled, names=["view"]).reset_index("view").sort_index(kind="stable")
    return stacked[["view", *(column for column in next(iter(frames.values())) if column in stacked)]]


def strongest_in_turn(markers: pd.DataFrame, most: int, identity: list[str]) -> pd.DataFrame:
    """The first rows of a table of markers that is sorted by strength, with the groups taking turns."""
    turns = markers.groupby("group").cumcount()
    return markers.iloc[np.argsort(turns.to_numpy(), kind="stable")].drop_duplicates(identity).head(most)
