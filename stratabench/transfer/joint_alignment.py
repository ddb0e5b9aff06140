"""Bringing the studies of a joined cohort to one scale, each at its own mix of subtypes.

Standardising each study would give them all one mix, and so invent a subtype in a study that lacks it.
Here each is aligned to the others as `predict` aligns a new cohort, with the help of provisional subtypes.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE, Views
from stratabench.numerics.centroids import on_sphere
from stratabench.numerics.embedding import ReducedViews
from stratabench.numerics.features import evenly_spaced
from stratabench.numerics.own_axes import without_own_axes
from stratabench.numerics.replicates import Replicates
from stratabench.prepare import one_per_subject, prepared
from stratabench.transfer.comparability import is_centred
from stratabench.transfer.mix import estimate_mix
from stratabench.transfer.reference import Reference
from stratabench.transfer.shifted_mixture import ShiftedMixture

Joined = TypeVar("Joined", bound=Views)

_WORKING_FEATURES, _REFERENCES = 1000, 200
_FEWEST_IN_SUBTYPE = 5
_SWEEPS, _HALVES = 10, 32
_FAINTER = 0.9  # Times the edge of noise. Standardising weakens an axis on which the studies' mixes differ.


class _Scales(NamedTuple):
    """By study and feature: a value x is (x - offset) / unit on the common scale."""

    offsets: np.ndarray
    units: np.ndarray

    def applied(self, values: np.ndarray, studies: np.ndarray) -> np.ndarray:
        return (values - self.offsets[studies]) / self.units[studies]

    def at_levels_of(self, study: int) -> Self:
        """With that study's levels and overall spread. How far each feature varies is the mean of all."""
        usual = np.exp(np.log(self.units).mean(axis=0))
        units = self.units / (usual * np.median(self.units[study] / usual))
        return type(self)(self.offsets - self.offsets[study] * units, units)


class _Moments(NamedTuple):
    """Counts, means and variances, by study, subtype and feature."""

    counts: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, studies: np.ndarray, labels: np.ndarray) -> Self:
        counts, means, variances = np.zeros((3, studies.max() + 1, labels.max() + 1, values.shape[1]))
        for cell, rows in pd.Series(labels).groupby([studies, labels]).indices.items():
            own = values[rows]
            seen = ~np.isnan(own)
            counts[cell] = seen.sum(axis=0)
            means[cell] = own.sum(axis=0, where=seen) / np.maximum(counts[cell], 1)
            variances[cell] = np.sum((own - means[cell]) ** 2, 0, where=seen) / np.maximum(counts[cell], 1)
        return cls(counts, means, variances)

    def pooled(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The means and deviations over the studies (0) or over the subtypes (1)."""
        weights = self.counts / np.maximum(self.counts.sum(axis, keepdims=True), 1e-12)
        means = np.sum(weights * self.means, axis, keepdims=True)
        variances = np.sum(weights * (self.variances + (self.means - means) ** 2), axis)
        return means.squeeze(axis), np.sqrt(np.maximum(variances, 1e-24))

    def scales(self) -> _Scales:
        """Those that give each study the means and deviations that all would have at its mix."""
        scales = plain = _Scales(*self.pooled(1))
        for _ in range(_SWEEPS if self.counts.shape[1] > 1 else 0):
            offsets, units = (own[:, None] for own in scales)
            common = _Moments(self.counts, (self.means - offsets) / units, self.variances / units**2)
            means, deviations = common.pooled(0)
            centres, spreads = _Moments(self.counts, means, deviations**2).pooled(1)
            scales = _Scales(plain.offsets - centres * plain.units / spreads, plain.units / spreads)
        return scales


@dataclass(eq=False)
class _Assay:
    """One view's most variable features, with the patients' provisional subtypes and the scales at those.

    `studies` are positions in `names`. A study that its source centred has no levels to tell its mix by.
    """

    table: pd.DataFrame
    studies: np.ndarray
    names: pd.Index
    has_levels: np.ndarray
    labels: np.ndarray
    scales: _Scales

    @classmethod
    def of(cls, table: pd.DataFrame, studies: pd.Series) -> Self:
        codes, names = pd.factorize(studies[table.index].astype(object), sort=True)
        labels = np.zeros(len(table), int)
        offsets, units = _Moments.of(table.to_numpy(dtype=float), codes, labels).scales()
        kept = np.argsort(-np.log(units).sum(axis=0), kind="stable")[:_WORKING_FEATURES]
        values = table.to_numpy(dtype=float)[:, kept]
        has_levels = np.array([not is_centred(values[codes == code]) for code in range(len(names))])
        working = pd.DataFrame(values, table.index, table.columns[kept])
        return cls(working, codes, names, has_levels, labels, _Scales(offsets[:, kept], units[:, kept]))

    @property
    def largest(self) -> int:
        return int(np.bincount(self.studies).argmax())

    def aligned(self) -> pd.DataFrame:
        values = self.scales.at_levels_of(self.largest).applied(self.table.to_numpy(), self.studies)
        return pd.DataFrame(values, self.table.index, self.table.columns)

    def estimated_mixes(self, labels: pd.Series) -> pd.DataFrame:
        """By study and subtype, from these provisional subtypes of some of the patients."""
        common = without_own_axes(self.scales.applied(self.table.to_numpy(), self.studies), self.studies)
        given = labels.reindex(self.table.index, fill_value=NOISE).to_numpy()
        mixes = [
            self._estimated_mix(study, common, given, labels.max() + 1) for study in range(len(self.names))
        ]
        return pd.DataFrame(mixes, self.names)

    def take(self, labels: pd.Series) -> None:
        """Find the scales at these subtypes. The patients who have none are one more."""
        self.labels = pd.factorize(labels.reindex(self.table.index, fill_value=NOISE), sort=True)[0]
        self.scales = _Moments.of(self.table.to_numpy(), self.studies, self.labels).scales()

    def _estimated_mix(self, study: int, common: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
        """As `predict` would estimate it, had the other studies been the training cohort. It may be NaN."""
        is_own = self.studies == study
        known = np.flatnonzero(np.bincount(labels[~is_own & (labels != NOISE)]) >= _FEWEST_IN_SUBTYPE)
        if len(known) < 2:
            return np.full(k, np.nan)
        rows = np.flatnonzero(~is_own & np.isin(labels, known))
        rows = rows[np.lexsort((common[rows, 0], labels[rows]))][evenly_spaced(len(rows), _REFERENCES)]
        training = pd.DataFrame(common[rows])
        mean, deviation = training.mean().fillna(0).to_numpy(), np.fmax(training.std().to_numpy(), 1e-6)
        others = self.has_levels & (np.arange(len(self.names)) != study)
        centred = not (self.has_levels[study] and others.any())
        # The mean of the other platforms is nearer to this one than any one of them.
        size = np.median(self.scales.units, axis=1, keepdims=True)
        level, unit = (np.mean((own / size)[others | centred], axis=0) for own in self.scales)
        standard = np.nan_to_num((common[rows] - mean) / deviation)
        reference = Reference(standard, level + mean * unit, deviation * unit, labels[rows])
        own = common[is_own] * self.scales.units[study] + self.scales.offsets[study]
        return np.bincount(np.unique(labels[rows]), estimate_mix(reference, own, centred=centred).shares, k)


def aligned(views: Joined, names: Collection[str]) -> Joined:
    """Align the named tables, in place, at the levels of the largest study that has each."""
    assert views.studies is not None
    assays = {name: _Assay.of(views[name], views.studies) for name in names}
    if assays:
        _find_subtypes(views, assays)
    tables, offsets, units = dict(views.tables), {}, {}
    for name, assay in assays.items():
        table = tables[name]
        values = table.to_numpy(dtype=float)
        scales = _Moments.of(values, assay.studies, assay.labels).scales().at_levels_of(assay.largest)
        for study, (offset, unit) in enumerate(zip(*scales, strict=True)):
            values[assay.studies == study] = (values[assay.studies == study] - offset) / unit
        tables[name] = pd.DataFrame(values, table.index, table.columns, copy=False)
        offsets[name], units[name] = (pd.DataFrame(own, assay.names, table.columns) for own in scales)
    return replace(views, tables=tables, offsets=offsets, units=units)


def _find_subtypes(views: Views, assays: Mapping[str, _Assay]) -> None:
    """Give each assay provisional subtypes, also where no test would: standardising can hide real ones."""
    assert views.studies is not None
    tables = {**views.tables, **{name: assay.aligned() for name, assay in assays.items()}}
    ready = prepared(replace(views, tables=tables), as_read=True)
    reduced = ReducedViews.of(ready, counted=one_per_subject(ready.patients, ready))
    if not reduced.has_signal:
        return
    spectra = [own._replace(edge=_FAINTER * own.edge) for own in reduced.spectra]
    embedding = reduced._replace(spectra=spectra).embedding()
    patients = ready.patients[embedding.rows]
    codes, names = pd.factorize(views.studies[patients].astype(object), sort=True)
    mixture = ShiftedMixture.of(embedding.points, codes)
    if has_gaps := mixture.has_gaps(fit := mixture.best(), embedding.steps):
        labels = fit.labels
        for assay in assays.values():
            assay.take(pd.Series(labels, patients))
    else:  # The shapes of overlapping subtypes tell too little, and the search finds tails and outliers.
        labels = Replicates.of(on_sphere(embedding.points), embedding.searched, _HALVES).best_partitions()[0]
    fit = mixture.at(labels)
    estimates = pd.concat([assay.estimated_mixes(pd.Series(labels, patients)) for assay in assays.values()])
    mixes = (
        estimates.groupby(level=0)
        .mean()
        .reindex(names)
        .fillna(pd.DataFrame(mixture.mixes(fit.chances), names))
    )
    fit = (mixture.matched if has_gaps else mixture.settled)(fit, mixes.to_numpy())
    for assay in assays.values():
        assay.take(pd.Series(fit.labels, patients))
