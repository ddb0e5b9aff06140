"""All views of a cohort as one denoised space, which strata clusters and the structure test examines.

Each view becomes a table of centred features, which is reduced to the components that stand above its noise.
The components of all views are then weighted and joined.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from stratabench.cohort import Views, categorical_columns
from stratabench.cohort.occasions import Schedule, assign_occasions, shared_times, tidy_visits
from stratabench.numerics.features import evenly_spaced, leading_eigenpairs
from stratabench.numerics.margins import GRADED
from stratabench.numerics.memory import require_memory
from stratabench.numerics.own_axes import own_variation

SPACE_PARTS = frozenset({"selection", "pooling", "tempering", "agreement"})  # Each can be switched off.
_About = dict[str, np.ndarray | bool]  # Columns of `FeatureTable.features`.

# Each view's features.
_NARROW = 10
_CLIP = 4.0
_ASSAY = 50  # So many measured features are taken to share one unit.
_ONE_UNIT = 5  # So are fewer, if their deviations are within this factor.
_LOG_SPREAD = 0.5
_PROBE_ROWS = 1000
_MOST_LEVELS = 50
_LANDMARKS = 1500
_MOST_OCCASIONS = 24

# Each table's components.
_MOST_COMPONENTS = 30
_FITTED_ROWS = 4000
_FEWEST_COUNTED = 8
_EXACT_UP_TO = 600
_FEW_FEATURES = 100
_POOLED_BELOW = 2.0  # Times the noise edge.

# Their joint space.
_UNSHARED = 0.3
_CHANCE = 1e-3
_MOST_COLUMNS = 64
_MOST_SEARCHED = 2000
_DESCRIBED_ROWS = 5000


class FeatureTable(NamedTuple):
    """Features in columns, NaN where missing, of the patients at `rows` of the cohort.

    `features` has a row for each: its `view` and name (`feature`); whether it is `discrete`, and `nominal`
    with three levels or more; and the widest `step` between its grades, or from a pile at its lowest value.
    """

    values: np.ndarray
    rows: np.ndarray
    features: pd.DataFrame

    @property
    def views(self) -> set[str]:
        return set(self.features["view"].unique())


def _tables_of(views: Views) -> Iterator[FeatureTable]:
    """The views' tables. Where studies were joined, what only one of them has cannot become a subtype."""
    for table in _whole_tables_of(views):
        for rows, measured, own in _own_parts(table, views):
            table.values[np.ix_(rows, measured)] -= own
        yield table


def _own_parts(table: FeatureTable, views: Views) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The rows, columns and values of each study's own variation."""
    if views.studies is not None:
        measured = np.flatnonzero(~table.features["discrete"].to_numpy())
        studies = pd.factorize(views.studies[views.patients[table.rows]])[0]
        values = table.values if len(measured) == table.values.shape[1] else table.values[:, measured]
        yield from ((rows, measured, own) for rows, own in own_variation(values, studies))


def own_shares(views: Views) -> pd.DataFrame:
    """For each `study` and `view` that has any, the `share` of its variance on axes that no other has."""
    assert views.studies is not None
    found = []
    for table in _whole_tables_of(views):
        for rows, _, own in _own_parts(table, views):
            study, view = views.studies[views.patients[table.rows[rows[0]]]], table.features["view"].iloc[0]
            total = np.nansum(pd.DataFrame(table.values[rows]).var(ddof=0))
            found.append((study, view, float(own.var(axis=0).sum() / total)))
    return pd.DataFrame(found, columns=["study", "view", "share"])


def _whole_tables_of(views: Views) -> Iterator[FeatureTable]:
    """One table for each view, and up to three for the visits. A view without variation gives none."""
    parts = [(name, *_table_features(table)) for name, table in views.tables.items()]
    if views.visits is not None:
        parts += [("visits", *part) for part in _visit_features(views.visits, views.schedule)]
    if views.distance is not None:
        parts.append(("distance", _coordinates(views.distance), {}))
    for view, frame, about in parts:
        if frame.shape[1] and len(frame) > 2:
            plain = {"view": view, "feature": frame.columns, "discrete": False, "nominal": False, "step": 0.0}
            yield FeatureTable(
                frame.to_numpy(np.float32),
                views.patients.get_indexer(frame.index),
                pd.DataFrame(plain | about),
            )


def _table_features(table: pd.DataFrame) -> tuple[pd.DataFrame, _About]:
    categorical = categorical_columns(table)
    numbers, discrete, steps, deviations = _standardised(
        table.loc[:, ~categorical] if categorical.any() else table
    )
    weights = np.ones(len(steps), np.float32)
    measured = deviations[~discrete] if not categorical.any() else deviations[:0]
    if len(measured) >= _ASSAY or (len(measured) > _NARROW and measured.max() < _ONE_UNIT * measured.min()):
        # Within one assay the features that vary most tell most, but a few must not decide everything.
        logs = np.log(measured / np.median(measured))
        logs *= _LOG_SPREAD / max(np.quantile(logs, 0.84), _LOG_SPREAD)
        weights[~discrete] = np.exp(np.minimum(logs, 3 * _LOG_SPREAD))
    values = np.clip(numbers.to_numpy(), -_CLIP, _CLIP)
    values *= weights
    numbers = pd.DataFrame(values, numbers.index, numbers.columns, copy=False)
    if not categorical.any():
        return numbers, {"discrete": discrete, "step": steps * weights}
    contrasts = [_contrasts(column) for _, column in table.loc[:, categorical].items()]
    widths, joined = np.array([part.shape[1] for part in contrasts]), pd.concat(contrasts, axis=1)
    return pd.concat([numbers, joined], axis=1), {
        "discrete": np.r_[discrete, np.ones(widths.sum(), bool)],
        "nominal": np.r_[np.zeros_like(discrete), (widths > 1).repeat(widths)],
        "step": np.r_[steps, joined.max() - joined.min()],
    }


def _standardised(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """The varying columns as z-scores, logged if skewed; which are discrete; steps; raw deviations."""
    numbers = table.to_numpy(dtype=float)
    lowest, highest = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
    if not (varying := highest > lowest).all():
        return _standardised(table.loc[:, varying])
    # Subtracting first keeps the digits of a small spread around a large value.
    values = np.subtract(numbers, lowest, out=np.empty(numbers.shape, np.float32), casting="same_kind")
    values /= highest - lowest
    ends = np.broadcast_to(np.array([[0], [1]], np.float32), (2, len(lowest)))
    probe = np.sort(np.vstack([values[evenly_spaced(len(values), _PROBE_ROWS)], ends]), axis=0)
    seen, zeros = np.count_nonzero(~np.isnan(probe), axis=0), np.count_nonzero(probe == 0, axis=0)
    rises = np.diff(probe, axis=0)
    discrete = np.count_nonzero(rises > 0, axis=0) < np.clip(seen // 3, 2, GRADED)
    places = np.vstack([np.outer((0.05, 0.5, 0.95), seen - 1).astype(int), (3 * zeros + seen) // 4])
    low, middle, high, shift = np.take_along_axis(probe, places, axis=0)
    skewed = (lowest >= 0) & ~discrete & (high - middle >= 2 * (middle - low))
    values[:, skewed] = np.log1p(values[:, skewed] / shift[skewed])
    piles = (zeros > 3 + seen / 10) * np.where(skewed, np.log(2), shift)
    missing = np.isnan(values)
    count = len(values) - missing.sum(axis=0)
    values[missing] = 0
    values -= (values.sum(axis=0, dtype=float) / count).astype(np.float32)
    values[missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / count).astype(np.float32)
    values /= spread
    values[missing] = np.nan
    steps = np.minimum(np.where(discrete, np.fmax.reduce(rises, axis=0), piles) / spread, 2 * _CLIP)
    probe[np.isnan(probe)] = 0
    squares = np.einsum("ij,ij->j", probe, probe, dtype=float) / seen
    deviations = np.sqrt(squares - (probe.sum(axis=0, dtype=float) / seen) ** 2) * (highest - lowest)
    return pd.DataFrame(values, table.index, table.columns, copy=False), discrete, steps, deviations


def _contrasts(column: pd.Series) -> pd.DataFrame:
    """Each level against the commoner ones: uncorrelated columns of variance 1. Lone levels stay at 0."""
    counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    shares = counts[counts > 1][:_MOST_LEVELS] / counts.sum()
    rank = shares.index.get_indexer(column)[:, None]
    own, commoner, level = shares.to_numpy()[1:], shares.to_numpy().cumsum()[:-1], np.arange(1, len(shares))
    values = (rank == level) * commoner - ((rank >= 0) & (rank < level)) * own
    values = np.clip(values / np.sqrt(own * commoner * (own + commoner)), -_CLIP, _CLIP)
    values[column.isna()] = np.nan
    return pd.DataFrame(values, column.index, [f"{column.name}={name}" for name in shares.index[1:]])


def _coordinates(distance: pd.DataFrame) -> pd.DataFrame:
    """Principal coordinates from landmarks, without the axes that only bend a non-Euclidean distance."""
    landmarks = evenly_spaced(len(distance), _LANDMARKS)
    products = distance.to_numpy()[:, landmarks] ** 2 / -2
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    variances, vectors = leading_eigenpairs(products[landmarks], _ASSAY)
    real = variances > max(variances[0] / 100, variances[-1], 0)
    scores = products @ vectors[:, real] / np.sqrt(variances[real] * variances[0])
    return pd.DataFrame(scores, distance.index).add_prefix("coordinate ")


def _visit_features(visits: pd.DataFrame, schedule: Schedule) -> Iterator[tuple[pd.DataFrame, _About]]:
    """Each marker's level and its changes. Visit by visit, every pattern of grades would be a cluster."""
    tidy = tidy_visits(visits)
    times = tidy["time"]
    markers, discrete, steps, _ = _standardised(tidy.drop(columns="time"))
    graded, measured = markers.loc[:, discrete], markers.loc[:, ~discrete]
    offsets = (times - times.groupby(level=0).transform("median")).to_numpy()
    late, early = (graded[half].groupby(level=0).mean() for half in (offsets > 0, offsets < 0))
    course = graded.groupby(level=0).mean().join((late - early).add_suffix(" trend"))
    yield (course - course.mean()).fillna(0), {"discrete": True, "step": np.tile(steps[discrete], 2)}
    level = measured.groupby(level=0).median()
    yield _clipped(level.loc[:, level.var() > 0.1]), {}  # Less is only the noise of the visits.
    planned = schedule or shared_times(tidy) or _even_times(times)
    if not (planned and measured.shape[1]):
        return
    occasions = assign_occasions(measured.assign(time=times), len(set(planned)), planned)
    own = level.loc[occasions.patients].to_numpy()[:, None]
    curves = occasions.values - own
    far = 1.4 * (measured.quantile(0.9) - measured.quantile(0.1)).to_numpy() + 1e-6  # 3.5 robust deviations.
    for spikes in (curves > far, curves < -far):  # Errors, unless many patients jump that way at that time.
        curves[spikes & (spikes.mean(axis=0) < 0.04)] = np.nan
    attendance = occasions.attended.sum(axis=0)
    curves = curves[:, attendance >= attendance.max() / 4]
    # Changes from the median would be exactly 0 at the middle visit, and that pile would be a cluster.
    changes = curves[:, 1:] - np.nan_to_num(curves[:, :1])
    names = [f"{marker} change {visit + 1}" for visit in range(changes.shape[1]) for marker in measured]
    change = pd.DataFrame(changes.reshape(len(changes), -1), occasions.patients, names).dropna(how="all")
    yield _clipped(change), {}


def _clipped(table: pd.DataFrame) -> pd.DataFrame:
    """The varying columns, centred and clipped, but in their own units: small changes stay small."""
    table = table.loc[:, table.std() > 0]
    bound = _CLIP * table.std().to_numpy()
    clipped = np.clip(table.to_numpy() - table.mean().to_numpy(), -bound, bound)
    return pd.DataFrame(clipped - np.nanmean(clipped, axis=0), table.index, table.columns)


def _even_times(times: pd.Series) -> Schedule:
    """Times at the usual interval, over the follow-up of the median patient who came back."""
    by_patient = times.groupby(level=0)
    if np.isnan(gap := by_patient.diff().median()):
        return None
    first, last = by_patient.agg(["min", "max"])[by_patient.size() > 1].median()
    count = int(np.clip(round((last - first) / gap) + 1, 2, _MOST_OCCASIONS))
    return tuple(np.linspace(first, max(last, first + gap), count))


class Spectrum(NamedTuple):
    """A table's leading principal components, and how far noise would reach."""

    table: FeatureTable
    rows: np.ndarray  # The values that were decomposed.
    variances: np.ndarray
    axes: np.ndarray
    edge: float  # The largest variance that independent features would give.

    @property
    def excess(self) -> float:
        ratios = self.variances / self.edge
        return float(ratios[0] + np.maximum(ratios[1:] - 1, 0).sum())

    @property
    def discrete(self) -> bool:
        return bool(self.table.features["discrete"].all())

    @property
    def whole(self) -> bool:
        """Whether all components count: a few features can hold clusters without being correlated."""
        few = len(self.axes) <= _NARROW and not self.discrete
        return few or self.table.views == {"distance"}


def _spectra_of(
    tables: Iterable[FeatureTable], counted: np.ndarray, pool: bool
) -> tuple[list[Spectrum], bool]:
    """The spectra that hold signal, and True; or if there is none, every table's, and False."""
    spectra: list[Spectrum] = []
    for spectrum in (_spectrum(table, counted) for table in tables):
        if not any(_is_copy(spectrum, other) for other in spectra):
            spectra.append(spectrum)
    if len(discrete := [spectrum for spectrum in spectra if spectrum.discrete]) > 1 and pool:
        # Lesions exclude and accompany each other across views, as mutations and karyotypes do.
        spectra = [*(s for s in spectra if not s.discrete), _spectrum(_joined(discrete), counted)]
    spectra.sort(key=lambda spectrum: -spectrum.excess)
    is_faint = [s.variances[0] < _POOLED_BELOW * s.edge and not s.whole and pool for s in spectra]
    used = [spectrum for spectrum, faint in zip(spectra, is_faint, strict=True) if not faint]
    if faint := [spectrum for spectrum, faint in zip(spectra, is_faint, strict=True) if faint]:
        pools = [
            faint[0],
            *(_spectrum(_joined(faint[:count]), counted) for count in range(2, len(faint) + 1)),
        ]
        best = int(np.argmax([pool.excess for pool in pools]))
        used += [pools[best], *faint[best + 1 :]]
    telling = [spectrum for spectrum in used if spectrum.whole or spectrum.variances[0] > spectrum.edge]
    return telling or spectra, bool(telling)


def _is_copy(first: Spectrum, second: Spectrum) -> bool:
    """Whether two tables are the same but for their order and units."""
    if first.rows.shape != second.rows.shape or first.axes.shape != second.axes.shape:
        return False
    own, other = (np.sort(np.linalg.norm(spectrum.rows, axis=1)) for spectrum in (first, second))
    return np.allclose(own, other, 1e-3) and np.allclose(first.variances, second.variances, 1e-3)


def _joined(spectra: list[Spectrum]) -> FeatureTable:
    values, rows, features = zip(*(spectrum.table for spectrum in spectra), strict=True)
    everyone = np.unique(np.concatenate(rows))
    wide = np.hstack([pd.DataFrame(*part).reindex(everyone) for part in zip(values, rows, strict=True)])
    return FeatureTable(wide, everyone, pd.concat(features))


def _counted_rows(counted: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the marked rows, or of all if too few are marked to learn from."""
    rows = np.flatnonzero(counted | (counted.sum() < _FEWEST_COUNTED))
    return rows[evenly_spaced(len(rows), most)]


def _spectrum(table: FeatureTable, counted: np.ndarray) -> Spectrum:
    rows = np.nan_to_num(table.values[_counted_rows(counted[table.rows], _FITTED_ROWS)], copy=False)
    n, p = rows.shape
    if p > _NARROW:  # Long rows are shortened, so that noisy patients make no component.
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        short = max(np.quantile(lengths, 0.25), 1e-6) * (1 + 2 / p**0.5)
        rows *= short / np.maximum(lengths, short)
    rows -= rows.mean(axis=0)
    variances, axes = _principal_axes(rows, min(_MOST_COMPONENTS, n - 1, p))
    total = np.einsum("ij,ij->j", rows, rows, dtype=float) / n + 1e-12
    # Among few features, one that varies far more than most is not noise. Among many it may mark sex.
    usual = (
        np.minimum(total, 2 * np.median(total))
        if p <= _FEW_FEATURES and not table.features["discrete"].any()
        else total
    )
    edge = _noise_edge(usual, n)
    if 0 < (rank := int((variances > edge).sum())) < min(p, n - 1):
        noise = (total - axes[:, :rank] ** 2 @ variances[:rank]) * p / (p - rank) * n / (n - rank - 1)
        edge = min(edge, _noise_edge(np.clip(noise, usual / 10, usual), n))
    return Spectrum(table, rows, variances, axes, edge)


def _principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    n, p = rows.shape
    if p <= min(n, _EXACT_UP_TO):
        squares, axes = leading_eigenpairs(
            (rows.T @ rows).astype(float if p <= _FEW_FEATURES else np.float32), count
        )
    else:
        if n <= _EXACT_UP_TO:
            basis = leading_eigenpairs(rows @ rows.T, count)[1]
        else:
            basis = rows @ rows[evenly_spaced(n, 2 * count)].T
            for _ in range(5):
                basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
        loadings = (rows.T @ basis).astype(float)
        squares, rotation = leading_eigenpairs(loadings.T @ loadings, count)
        axes = loadings @ rotation / np.sqrt(np.maximum(squares, 1e-12))
    real = squares >= squares[0] * 1e-5
    return squares[real].astype(float) / n, axes[:, real].astype(float)


def _noise_edge(noise: np.ndarray, n: int) -> float:
    """The largest eigenvalue that independent features with these variances reach in 99% of samples."""
    counts, bounds = np.histogram(noise, 30, (0, noise.max()))
    levels = np.histogram(noise, bounds, weights=noise)[0] / np.maximum(counts, 1)
    trials = np.linspace(0.005, 0.995, 200)[:, None] / noise.max()
    edge = (1 / trials[:, 0] + (counts * levels / (1 - levels * trials)).sum(axis=1) / n).min()
    root_n, root_p = np.sqrt(n), noise.sum() / np.linalg.norm(noise)
    return float(edge * (1 + 2 * (1 / root_n + 1 / root_p) ** (1 / 3) / (root_n + root_p)))


class Components(NamedTuple):
    """A table, the projection onto its components, and each component's weight."""

    table: FeatureTable
    projection: np.ndarray
    weights: np.ndarray


def _components(spectrum: Spectrum, without: Collection[str]) -> Components:
    """The components above the noise edge; or the first five of a table that is only noise."""
    table, rows, variances, axes, edge = spectrum
    weights = variances if "tempering" in without else np.sqrt(variances)
    if spectrum.whole:
        return Components(table, axes, weights / weights.sum())
    if not (signal := np.maximum(variances - edge, 0).sum()):
        return Components(table, axes[:, :5], variances[:5] / edge)
    kept = variances > edge
    axes, weights = axes[:, kept], weights[kept] * (1 - edge / variances[kept])
    if "selection" not in without:
        chance = (len(weights) + np.sqrt(2 * len(weights))) * rows.var(axis=0)
        for _ in range(3):
            loadings = rows.T @ np.linalg.qr(rows @ axes.astype(np.float32))[0]
            relevance = np.maximum(1 - chance / np.maximum((loadings**2).sum(axis=1), 1e-12), 1e-3)[:, None]
            axes = relevance * np.linalg.svd(relevance * loadings, full_matrices=False)[0]
    return Components(table, axes, weights / weights.sum() * len(table.views) * signal / (signal + edge))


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

        `without` switches off any of the `SPACE_PARTS`. The components are learned from the `counted`
        samples, by default all, and the rest are only placed.
        """
        marked = views.patients.isin(views.patients if counted is None else counted)
        require_memory(12 * sum(table.size for table in views.tables.values()), "the standardised views")
        return cls(*_spectra_of(_tables_of(views), marked, "pooling" not in without), marked, without)

    def embedding(self, ignored: Collection[str] = ()) -> Embedding:
        """Join the components above the noise edge, of all views but the `ignored`."""
        spectra = [spectrum for spectrum in self.spectra if not spectrum.table.views & set(ignored)]
        if not spectra:
            points, searched = np.zeros((len(self.counted), 1)), _counted_rows(self.counted, _MOST_SEARCHED)
            return Embedding(points, np.arange(len(points)), searched, [], [], False, (), [points])
        return _embedding_of([_components(spectrum, self.without) for spectrum in spectra], self)


def _embedding_of(blocks: list[Components], source: ReducedViews) -> Embedding:
    rows = np.unique(np.concatenate([block.table.rows for block in blocks]))
    scores = np.hstack([pd.DataFrame(_scores(block), block.table.rows).reindex(rows) for block in blocks])
    owner = np.repeat(np.arange(len(blocks)), [len(block.weights) for block in blocks])
    weights = np.concatenate([block.weights for block in blocks])
    scores -= np.nanmean(scores, axis=0)
    deviations = np.maximum(np.nanstd(scores, axis=0), 1e-12)
    scores /= deviations
    counted = source.counted[rows]
    shared = _shared(scores[_counted_rows(counted, len(rows))], owner) * ("agreement" not in source.without)
    weights *= _UNSHARED + shared
    tables = [block.table for block in blocks]
    agreeing = {view for index in np.unique(owner[shared > 0]) for view in tables[index].views}
    others = {view for table in tables for view in table.views} - agreeing
    dissenting = others if len(agreeing) > max(len(others), 1) else set()
    kept = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    columns = _completed(scores[:, kept]) * np.sqrt(weights[kept])
    variances, axes = leading_eigenpairs(columns.T @ columns / len(rows), _MOST_COMPONENTS)
    axes = axes[:, variances >= variances[0] * 1e-6] / np.sqrt(max(variances.sum(), 1e-12))
    axes *= np.where(((columns @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    onto = np.zeros((len(owner), axes.shape[1]))
    onto[kept] = axes * (np.sqrt(weights) / deviations)[kept, None]
    projections = [block.projection @ onto[owner == index] for index, block in enumerate(blocks)]
    searched = _counted_rows(counted, _MOST_SEARCHED)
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
    groups = [
        (rows, np.flatnonzero(missing[rows[0]])) for rows in patterns.groupby(patterns).indices.values()
    ]
    doubt = np.diag(missing.sum(axis=0) * np.nanmean(values**2, axis=0))
    ridge = np.diag(np.nanmean(values**2, axis=0) * width / (n + width) / 4 + 1e-9)
    for _ in range(8):
        precision = np.linalg.inv((filled.T @ filled + doubt) / n + ridge)
        doubt = np.zeros_like(doubt)
        for rows, lacking in groups:
            square = lacking[:, None], lacking
            unknown = np.linalg.inv(precision[square])
            filled[rows[:, None], lacking] -= filled[rows] @ (precision[:, lacking] @ unknown)
            doubt[square] += len(rows) * (unknown - ridge[square])
    return filled - filled.mean(axis=0)


def all_components(views: Views, counted: pd.Index, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each table's rows in `views.patients`, and its tempered principal components, of total variance 1.

    They do not stop at the noise edge, since an outcome can single out a component that no other test would.
    """
    marked = views.patients.isin(counted)
    for table in _tables_of(views):
        values = np.nan_to_num(table.values)
        rows = values[_counted_rows(marked[table.rows], _FITTED_ROWS)]
        rows -= (centre := rows.mean(axis=0))
        if rows.any():
            variances, axes = _principal_axes(rows, min(most, len(rows) - 1, rows.shape[1]))
            onto = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).sum())
            yield table.rows, (values - centre) @ onto.astype(np.float32)
