"""The components of all views, weighted and joined in one space."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from stratabench.cohort import Views
from stratabench.numerics.embedding._components import (
    MOST_COMPONENTS,
    Components,
    Spectrum,
    components,
    counted_rows,
    spectra_of,
)
from stratabench.numerics.embedding._features import FeatureTable, tables_of
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs
from stratabench.numerics.memory import require_memory

_MOST_SEARCHED = 2000
_UNSHARED = 0.3
_CHANCE = 1e-3
_MOST_COLUMNS = 64
_DESCRIBED_ROWS = 5000


class Embedding(NamedTuple):
    """Patients on the joint axes.

    Attributes
    ----------
    points : ndarray
        Patients by axes, centred, with total variance 1.
    rows : ndarray
        Where these patients stand in `views.patients`. The others have no view with signal.
    searched : ndarray
        The rows of `points` in which to look for clusters: at most 2,000, and one of each subject.
    tables, projections : list
        The features with weight, and for each table the matrix that takes them to the axes.
    has_signal : bool
        False where no view varies beyond independent noise.
    dissenting : set of str
        The views that share nothing with a majority that agrees.
    parts : list of ndarray
        Each table's weighted components, before they were joined, for the same patients as `points`.
    """

    points: np.ndarray
    rows: np.ndarray
    searched: np.ndarray
    tables: list[FeatureTable]
    projections: list[np.ndarray]
    has_signal: bool
    dissenting: Collection[str]
    parts: list[np.ndarray]

    @property
    def steps(self) -> np.ndarray:
        """For each feature with steps, how far the widest moves a patient on each axis."""
        steps = [table.features["step"].to_numpy() for table in self.tables]
        moves = [(own[:, None] * onto)[own > 0] for own, onto in zip(steps, self.projections, strict=True)]
        return np.vstack([self.points[:0], *moves])

    def loadings(self) -> tuple[pd.DataFrame, pd.Series]:
        """Each feature's correlation with each axis, and each view's share of the variance."""
        if not self.tables:
            return pd.DataFrame(self.points[:0]), pd.Series(dtype=float)
        correlations, shares = [], []
        for table, projection in zip(self.tables, self.projections, strict=True):
            rows = evenly_spaced(len(table.rows), _DESCRIBED_ROWS)
            values = np.nan_to_num(table.values[rows], copy=False)
            points = self.points[np.searchsorted(self.rows, table.rows[rows])]
            points = (points - points.mean(axis=0)).astype(np.float32)
            products = values.T @ points
            lengths = np.outer(np.linalg.norm(values, axis=0), np.linalg.norm(points, axis=0))
            index = pd.MultiIndex.from_frame(table.features[["view", "feature"]])
            correlations.append(pd.DataFrame(products / np.maximum(lengths, 1e-12), index, dtype=float))
            shares.append(pd.Series((products * projection).sum(axis=1) / len(rows), table.features["view"]))
        by_view = pd.concat(shares).groupby(level=0).sum().clip(lower=0)
        return pd.concat(correlations), by_view / by_view.sum()


class ReducedViews(NamedTuple):
    """The spectra of a cohort's views, found without random numbers, in time linear in the patients."""

    spectra: list[Spectrum]
    has_signal: bool
    counted: np.ndarray
    without: Collection[str]

    @classmethod
    def of(cls, views: Views, without: Collection[str] = (), counted: pd.Index | None = None) -> Self:
        """Decompose prepared views of any kinds.

        `without` switches off "selection", "pooling", "tempering" or "agreement". The components are
        learned from the `counted` samples, by default all, and the rest are only placed.
        """
        marked = views.patients.isin(views.patients if counted is None else counted)
        require_memory(12 * sum(table.size for table in views.tables.values()), "the standardised views")
        return cls(*spectra_of(tables_of(views), marked, "pooling" not in without), marked, without)

    def embedding(self, floor: float = 1, ignored: Collection[str] = ()) -> Embedding:
        """Join the components above `floor` times the noise edge, of all views but the `ignored`."""
        spectra = [spectrum for spectrum in self.spectra if not spectrum.table.views & set(ignored)]
        if not spectra:
            points, searched = np.zeros((len(self.counted), 1)), counted_rows(self.counted, _MOST_SEARCHED)
            return Embedding(points, np.arange(len(points)), searched, [], [], False, (), [points])
        return _joined([components(spectrum, floor, self.without) for spectrum in spectra], self)


def _joined(blocks: list[Components], source: ReducedViews) -> Embedding:
    rows = np.unique(np.concatenate([block.table.rows for block in blocks]))
    scores = np.hstack([pd.DataFrame(_scores(block), block.table.rows).reindex(rows) for block in blocks])
    owner = np.repeat(np.arange(len(blocks)), [len(block.weights) for block in blocks])
    weights = np.concatenate([block.weights for block in blocks])
    scores -= np.nanmean(scores, axis=0)
    deviations = np.maximum(np.nanstd(scores, axis=0), 1e-12)
    scores /= deviations
    counted = source.counted[rows]
    shared = _shared(scores[counted_rows(counted, len(rows))], owner) * ("agreement" not in source.without)
    weights *= _UNSHARED + shared
    tables = [block.table for block in blocks]
    agreeing = {view for index in np.unique(owner[shared > 0]) for view in tables[index].views}
    others = {view for table in tables for view in table.views} - agreeing
    dissenting = others if len(agreeing) > max(len(others), 1) else set()
    kept = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    columns = _completed(scores[:, kept]) * np.sqrt(weights[kept])
    variances, axes = leading_eigenpairs(columns.T @ columns / len(rows), MOST_COMPONENTS)
    axes = axes[:, variances >= variances[0] * 1e-6] / np.sqrt(max(variances.sum(), 1e-12))
    axes *= np.where(((columns @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    onto = np.zeros((len(owner), axes.shape[1]))
    onto[kept] = axes * (np.sqrt(weights) / deviations)[kept, None]
    projections = [block.projection @ onto[owner == index] for index, block in enumerate(blocks)]
    searched = counted_rows(counted, _MOST_SEARCHED)
    parts = [columns[:, owner[kept] == index] for index in np.unique(owner[kept])]
    return Embedding(
        columns @ axes, rows, searched, tables, projections, source.has_signal, dissenting, parts
    )


def _scores(block: Components) -> np.ndarray:
    """A wide table's scores are scaled up for the cells that a patient lacks; a narrow one's are imputed."""
    values, projection = block.table.values, block.projection.astype(np.float32)
    if not (missing := np.isnan(values)).any():
        return (values @ projection).astype(float)
    if values.shape[1] == projection.shape[1]:
        return _completed(values.astype(float)) @ projection
    seen = 1 - missing @ (projection**2 / (projection**2).sum(axis=0))
    return (np.nan_to_num(values) @ projection / np.maximum(seen, 0.2)).astype(float)


def _shared(scores: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The share of each component that the most telling other block explains, beyond chance."""
    seen, filled = (~np.isnan(scores)).astype(float), np.nan_to_num(scores)
    squares, members = (filled**2).T @ seen, np.eye(owner.max() + 1)[owner]
    explained = np.minimum((filled.T @ filled) ** 2 / np.maximum(squares * squares.T, 1e-12) @ members, 1)
    counts = members.sum(axis=0)
    chance = special.chdtri(counts, _CHANCE) / np.maximum(seen.T @ seen @ members / counts, 1)
    return (np.maximum(explained - chance, 0) / np.maximum(1 - chance, 1e-9) * (1 - members)).max(axis=1)


def _completed(values: np.ndarray) -> np.ndarray:
    """Centred values with each missing one at its expectation, under a covariance fitted by EM."""
    missing, filled = np.isnan(values), np.nan_to_num(values)
    if not missing.any():
        return values
    n, width = values.shape
    patterns = pd.Series(map(bytes, np.packbits(missing, axis=1)))
    groups = [(rows, missing[rows[0]]) for rows in patterns.groupby(patterns).indices.values()]
    doubt = np.diag(missing.sum(axis=0) * np.nanmean(values**2, axis=0))
    ridge = np.diag(np.nanmean(values**2, axis=0) * width / (n + width) / 4 + 1e-9)
    for _ in range(8):
        precision = np.linalg.inv((filled.T @ filled + doubt) / n + ridge)
        doubt = np.zeros_like(doubt)
        for rows, lacking in groups:
            unknown = np.linalg.inv(precision[lacking][:, lacking])
            filled[np.ix_(rows, lacking)] -= filled[rows] @ (precision[:, lacking] @ unknown)
            doubt[np.ix_(lacking, lacking)] += len(rows) * (unknown - ridge[lacking][:, lacking])
    return filled - filled.mean(axis=0)
