"""The one test of whether clusters are more than slices of one population."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from stratabench.numerics.centroids import explained_share, growing_kmeans, on_sphere
from stratabench.numerics.clumping import clumping_p
from stratabench.numerics.embedding import Embedding
from stratabench.numerics.gaps import LEAST_Z, SMALLEST_CLUSTER, leading_axes, weakest_gap

LEVEL = 0.05
_GAP_SEARCHES = 3  # Clusters are chosen for their gaps, which is like trying this many directions an axis.
_PLACES = 2  # Even one axis has several places for a gap.
_FEWEST_TO_CLUMP = 40
_FOLLOWED = 0.5

_REASONS = {
    "discrete": "Patients thin out between at least two of the clusters.",
    "overlapping": "Patients clump more than one population like them would, but no gap was found between "
    "the clusters: they are subtypes with soft borders.",
    "continuum": "One population like these patients would divide as well: there is no evidence that the "
    "groups are more than strata of a continuum.",
}


class Structure(NamedTuple):
    """The evidence that clusters are subtypes.

    Attributes
    ----------
    p : float
        The smaller of the p for a gap and the p for clumping, each multiplied to allow for the search that
        found the clusters. NaN where it was not assessed.
    verdict : {"discrete", "overlapping", "continuum", "not assessed"}
        Whether the clusters have a gap, only clump more than one population would, or do neither.
    reason : str
        The verdict in a sentence.
    pairs : DataFrame or None
        For each two clusters, `first` and `second`: the `p` of a gap that no chain of clusters bridges,
        and `gap`, whether it is at most 0.05.
    """

    p: float
    verdict: str
    reason: str
    pairs: pd.DataFrame | None = None

    @property
    def claimed(self) -> bool:
        """Whether the clusters may be called subtypes."""
        return self.verdict in ("discrete", "overlapping")


def judge(embedding: Embedding, labels: np.ndarray) -> Structure:
    """Test the labels of the embedded patients. Negative ones mark patients in no cluster."""
    rows = embedding.searched
    names, sizes = np.unique(labels[rows], return_counts=True)
    names = names[(names >= 0) & (sizes >= SMALLEST_CLUSTER)]
    if len(names) < 2:
        return Structure(
            np.nan, "not assessed", f"The test needs two clusters of {SMALLEST_CLUSTER} patients."
        )
    clustered = rows[np.isin(labels[rows], names)]
    codes = np.searchsorted(names, labels[clustered])
    pair_p = (
        _gap_p(*leading_axes(embedding, clustered), codes)
        if embedding.has_signal
        else np.ones((len(names),) * 2)
    )
    first, second = np.triu_indices(len(names), 1)
    pairs = pd.DataFrame({"first": names[first], "second": names[second], "p": pair_p[first, second]})
    p, verdict = float(pairs["p"].min()), "discrete"
    if p > LEVEL:
        if (
            embedding.has_signal
            and len(rows) >= _FEWEST_TO_CLUMP
            and _follow(embedding.points[clustered], codes)
        ):
            p = min(p, clumping_p(embedding, rows, LEVEL))
        verdict = "overlapping" if p <= LEVEL else "continuum"
    return Structure(p, verdict, _REASONS[verdict], pairs.assign(gap=pairs["p"] <= LEVEL))


def _gap_p(points: np.ndarray, steps: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Join clusters across their weakest gap until one is left. Each pair gets the best p while it is apart.

    Two slices of a continuum look apart once the slice between them is taken away, so a gap counts only
    at a stage when all neighbours have one. The k - 1 gaps of a stage are pooled by Stouffer's rule.
    """
    _, members = np.unique(labels, return_index=True)
    p = np.ones((len(members), len(members)))
    while labels.any():
        z, fewer = weakest_gap(points, labels, steps)
        if z >= LEAST_Z:
            apart = labels[members][:, None] != labels[members]
            p[apart] = np.minimum(
                p[apart], _GAP_SEARCHES * (points.shape[1] + _PLACES) * ndtr(-z * np.sqrt(labels.max()))
            )
        labels = fewer
    return p


def _follow(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the labels explain half of what k-means does. If not, the data's clumps are not theirs."""
    sphere = on_sphere(points).astype(np.float32)[None]
    *_, best = growing_kmeans(sphere, labels.max() + 1)
    return bool(explained_share(sphere, labels) >= _FOLLOWED * explained_share(sphere, best))
