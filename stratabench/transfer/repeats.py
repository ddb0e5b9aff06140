"""Which patients of one cohort occur in another, under the same IDs or under others.

An ID alone proves nothing, since many studies number their patients from 1.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from stratabench.cohort import Endpoint, categorical_columns
from stratabench.numerics.copula import normal_scores
from stratabench.numerics.features import evenly_spaced, standardise
from stratabench.numerics.ranks import rank_rows
from stratabench.transfer.reference import unit_rows

DISCOVERY = "the discovery cohort"
_Person = tuple[str, Hashable]  # A cohort, and a subject in it.
_CHANCE = 0.001
_FALSE_SHARE = 0.01
_TIMES_CHANCE = 5
_FEWEST_PATIENTS, _FEWEST_FEATURES, _WIDE, _MOST_FEATURES = 8, 3, 20, 1000
_PILED = 0.3  # Features that pile up on one value, as zeros do, make unrelated patients equal.
_NEAR, _FAR = 3, 8  # Neighbours. The second may be another sample of the same patient.
_MOST_FACTORS = 20
_NARROW, _ANCHORS, _ROUNDS = 100, 8, 4
_CAUTION = 0.75  # Real patients crowd in places, as if they had only this share of their dimensions.


@dataclass(frozen=True, eq=False)
class _Readings:
    """Some features of one cohort, in the forms that are the same whichever cohort it is compared with."""

    values: np.ndarray

    @cached_property
    def ties(self) -> np.ndarray:
        """For each cell, the number of patients with its value; all of them where it is missing."""
        ranks, n = rank_rows(self.values.T).centred, len(self.values)
        cells = (2 * ranks).astype(int) + n + 2 * n * np.arange(len(ranks))[:, None]
        is_known = ~np.isnan(self.values.T)
        return np.where(is_known, np.bincount(cells.ravel(), is_known.ravel())[cells], n).T

    @cached_property
    def piles(self) -> np.ndarray:
        """The share of each feature's commonest value."""
        is_known = ~np.isnan(self.values)
        return self.ties.max(axis=0, where=is_known, initial=0) / np.maximum(is_known.sum(axis=0), 1)

    @cached_property
    def coincidences(self) -> np.ndarray:
        """For each patient, how many are expected to have all the same values by chance."""
        return len(self.values) * np.prod(self.ties / len(self.values), axis=1)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return np.nanmean(self.values, axis=0), np.nanstd(self.values, axis=0) + 1e-12

    def on_scale_of(self, other: "_Readings") -> np.ndarray:
        mean, deviation = other.moments
        scaled = (self.values - mean) / deviation
        scaled[np.isnan(scaled)] = 0
        return scaled

    @cached_property
    def on_own_scale(self) -> np.ndarray:
        return self.on_scale_of(self)

    @cached_property
    def standardised(self) -> np.ndarray:
        return standardise(self.on_own_scale)

    @cached_property
    def normal(self) -> np.ndarray:
        return (normal_scores(self.values) * np.sqrt(len(self.values))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Records:
    """What tells a cohort's patients apart.

    Attributes
    ----------
    tables : mapping of str to DataFrame
        By sample, under the model's names for views and features.
    people : Series
        Each sample's subject. It is empty where the IDs are not the cohort's own.
    endpoints : tuple of Endpoint
    """

    tables: Mapping[str, pd.DataFrame]
    people: pd.Series
    endpoints: tuple[Endpoint, ...] = ()
    _kept: dict[tuple[str, bool], tuple[pd.Index, _Readings]] = field(default_factory=dict, repr=False)

    @cached_property
    def outcomes(self) -> list[pd.Series]:
        """For each endpoint, each sample's time and event as one number."""
        tables = (endpoint.table for endpoint in self.endpoints if endpoint.kind != "binary")
        return [table["time"].round(3) * np.where(table["event"], 1, -1) for table in tables]

    def readings(self, view: str, columns: pd.Index, *, are_chosen: bool = False) -> _Readings:
        """The last of each view are kept, before and after a choice of columns, for the next comparison."""
        known = (own for key, (names, own) in self._kept.items() if key[0] == view and names.equals(columns))
        found = next(known, None) or _Readings(self.tables[view][columns].to_numpy(dtype=float))
        self._kept[view, are_chosen] = columns, found
        return found


class Met(NamedTuple):
    """For each repeat, the `cohort` and `subject` that it first was; and sentences on IDs that mislead."""

    repeats: pd.DataFrame
    notes: list[str]


class Register:
    """The patients of the discovery cohort and of each cohort since, so that nobody counts twice."""

    def __init__(self, discovery: Records) -> None:
        self._cohorts = {DISCOVERY: discovery}
        self._first: dict[_Person, _Person] = {}
        self._counted: set[tuple[str | None, _Person]] = set()

    def meet(self, name: str, records: Records) -> Met:
        """Add a cohort, and find those of its patients who are known already."""
        first: dict[Hashable, _Person] = {}
        notes = []
        for other, earlier in self._cohorts.items():
            found = repeats(records, earlier)
            for sample, own in found.items():
                first.setdefault(sample, self._person(other, own))
            if count := len(namesakes(records, earlier).index.difference(found.index)):
                notes.append(
                    f"It shares {count:,} ID{'s' * (count > 1)} with {other}, but with unlike measurements "
                    "and outcomes, so those are taken for different patients."
                )
        self._cohorts[name] = records
        self._first |= {(name, records.people.loc[sample]): own for sample, own in first.items()}
        return Met(pd.DataFrame(list(first.values()), list(first), ["cohort", "subject"]), notes)

    def count(self, name: str, samples: pd.Index, endpoint: str | None = None) -> pd.Index:
        """Those of a cohort's samples that are new evidence: for the verdicts, or else for an endpoint."""
        is_new = []
        for sample in samples:
            person = self._person(name, sample)
            is_new.append(person[0] != DISCOVERY and (endpoint, person) not in self._counted)
            self._counted.add((endpoint, person))
        return samples[np.array(is_new, bool)]

    def _person(self, name: str, sample: Hashable) -> _Person:
        people = self._cohorts[name].people
        own = name, people.loc[sample] if len(people) else sample
        return self._first.get(own, own)


def repeats(new: Records, earlier: Records) -> pd.Series:
    """For each sample of `new` whose patient is also in `earlier`, a sample of that patient there.

    A sample is a repeat if its measurements are far closer to one earlier sample's than to any other's.
    It is also one if two of three things agree, far more often in these cohorts than by chance: the ID, the
    time and event of an endpoint, and who is most alike in the measurements.
    """
    found, nearest = [], []
    for name in new.tables:
        if name in earlier.tables:
            for pairs, chances in _nearest(new, earlier, name):
                nearest.append(pairs)
                found.append(pairs[stats.false_discovery_control(chances) <= _FALSE_SHARE])
            found += _equal_records(new, earlier, name)
    named = namesakes(new, earlier)
    for pairs in (*nearest, named):
        found += _with_equal_outcomes(pairs, new, earlier)
    for pairs in nearest:
        both = named.index.intersection(pairs.index)
        chance = 1 / max(len(earlier.people), 1)
        found.append(_beyond_chance(named.loc[both], pairs.loc[both] == named.loc[both], chance))
    known = pd.Series({own: other for pairs in found[::-1] for own, other in pairs.items()}, dtype=object)
    if 2 * (known.reindex(named.index) == named).sum() > len(named):  # The two use one system of IDs.
        known = named.combine_first(known)
    by_person = known.groupby(new.people.loc[known.index]).first()
    return new.people[new.people.isin(by_person.index)].map(by_person).astype(object)


def namesakes(new: Records, earlier: Records) -> pd.Series:
    """For each sample whose own ID, or whose subject's, occurs in `earlier`, a sample with that ID."""
    samples = earlier.people.index
    by_id = dict(zip(map(str, earlier.people), samples, strict=True)) | {str(own): own for own in samples}
    found = {own: by_id.get(str(own), by_id.get(str(person))) for own, person in new.people.items()}
    return pd.Series(found, dtype=object).dropna()


def _nearest(new: Records, earlier: Records, view: str) -> Iterator[tuple[pd.Series, np.ndarray]]:
    """In each of a few spaces: each sample's nearest earlier one, and the chance of a stranger that near.

    Among points in D dimensions, the first neighbour is t times as far as the third with a chance of about
    2 t^D. The ratios of further neighbours, which no repeat disturbs, give D (Levina and Bickel's estimate).
    """
    table, other = new.tables[view], earlier.tables[view]
    columns = table.columns[~categorical_columns(table)].intersection(
        other.columns[~categorical_columns(other)], sort=False
    )
    if len(other) < _FEWEST_PATIENTS or table.empty or len(columns) < _FEWEST_FEATURES:
        return
    columns = columns[evenly_spaced(len(columns), _MOST_FEATURES)]
    piles, is_missing = earlier.readings(view, columns).piles, np.isnan(new.readings(view, columns).values)
    columns = columns[(piles > 0) & (piles <= _PILED) & ~is_missing.all(axis=0)]
    if len(columns) < _FEWEST_FEATURES:
        return
    first, second = (records.readings(view, columns, are_chosen=True) for records in (earlier, new))
    # A few whole numbers, such as age and a count of nodes, can be equal in strangers.
    coincidences = first.coincidences
    for known, own, caution in _spaces(first, second):
        distances, places = _neighbours(known, own)
        distances = distances + 1e-6 * np.linalg.norm(known, axis=1).mean()
        steps = np.log(distances[:, _FAR - 1] / distances[:, _NEAR - 1]).mean()
        dimensions = min(np.sum(1 / np.arange(_NEAR, _FAR)) / max(steps, 1e-9), known.shape[1])
        chances = 2 * (distances[:, 0] / distances[:, _NEAR - 1]) ** (caution * dimensions)
        chances *= np.bincount(places[:, 0])[places[:, 0]]  # Whoever is nearest to many is merely central.
        yield (
            pd.Series(other.index[places[:, 0]], table.index, object),
            np.minimum(np.maximum(chances, coincidences[places[:, 0]]), 1),
        )


def _spaces(earlier: _Readings, new: _Readings) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Both cohorts, with the caution that is due: for a copied row, a rescaled one, and a second assay."""
    first = earlier.on_own_scale
    yield first, new.on_scale_of(earlier), _CAUTION / 2
    if len(new.values) < _FEWEST_PATIENTS:
        return
    second = new.standardised
    yield first, _anchored(first, second) if first.shape[1] < _NARROW else second, _CAUTION / 2
    if first.shape[1] >= _WIDE:  # What many patients share says nothing about who is who.
        both = np.vstack([earlier.normal, new.normal])
        axes = randomized_svd(both, min(_MOST_FACTORS, min(both.shape) // 10), random_state=0)[2]
        rest = unit_rows(both - both @ axes.T @ axes)
        yield rest[: len(first)], rest[len(first) :], _CAUTION


def _anchored(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each feature rescaled so that the likeliest repeats agree, which brings any others into line too."""
    moved = new
    for _ in range(_ROUNDS):
        distances, places = _neighbours(earlier, moved)
        likeliest = np.argsort(distances[:, 0] / (distances[:, _NEAR - 1] + 1e-12))
        best = likeliest[~pd.Index(places[likeliest, 0]).duplicated()][:_ANCHORS]
        if len(best) < _ANCHORS:
            break
        own, other = new[best], earlier[places[best, 0]]
        gains = (other.std(axis=0) + 1e-6) / (own.std(axis=0) + 1e-6)
        moved = (new - own.mean(axis=0)) * gains.clip(0.5, 2) + other.mean(axis=0)
    return moved


def _neighbours(earlier: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return NearestNeighbors(n_neighbors=_FAR, algorithm="brute").fit(earlier).kneighbors(new)


def _with_equal_outcomes(pairs: pd.Series, new: Records, earlier: Records) -> Iterator[pd.Series]:
    for own in new.outcomes:
        for other in earlier.outcomes:
            first, second = own.reindex(pairs.index), other.reindex(pairs)
            if not np.any(first.to_numpy() == second.to_numpy()):
                continue
            is_known = first.notna().to_numpy() & second.notna().to_numpy()
            both, first, second = pairs[is_known], first[is_known], second[is_known]
            chance = first.value_counts(normalize=True).mul(second.value_counts(normalize=True)).sum()
            yield _beyond_chance(both, first.to_numpy() == second.to_numpy(), max(chance, 1 / len(other)))


def _beyond_chance(pairs: pd.Series, agrees: pd.Series | np.ndarray, chance: float) -> pd.Series:
    """The pairs that agree, if they are too many for each to have done so with this `chance`."""
    count = int(agrees.sum())
    is_many = count >= _TIMES_CHANCE * chance * len(pairs)
    return (
        pairs[agrees]
        if is_many and stats.binom.sf(count - 1, len(pairs), chance) <= _CHANCE
        else pairs.iloc[:0]
    )


def _equal_records(new: Records, earlier: Records, view: str) -> Iterator[pd.Series]:
    """Those with equal values and outcomes, for views such as mutations, in which no one is the nearest."""
    tables = new.tables[view], earlier.tables[view]
    columns = tables[0].columns.intersection(tables[1].columns)
    if columns.empty or not (new.endpoints and earlier.endpoints):
        return
    columns = columns[evenly_spaced(len(columns), _NARROW)]
    keys = [pd.util.hash_pandas_object(table[columns], index=False) for table in tables]
    if not keys[0].isin(keys[1]).any():
        return
    for own in new.outcomes:
        for other in earlier.outcomes:
            first, second = (
                pd.concat({"values": key, "outcome": outcome}, axis=1, join="inner")
                .rename_axis("id")
                .reset_index()
                for key, outcome in zip(keys, (own, other), strict=True)
            )
            equal = first.merge(second, on=["values", "outcome"]).drop_duplicates("id_x")
            within = [side.value_counts(["values", "outcome"]).to_numpy() for side in (first, second)]
            chance = (1 + sum(counts @ (counts - 1) for counts in within)) / max(
                len(first) ** 2 + len(second) ** 2, 1
            )
            pairs = pd.Series(equal["id_y"].to_numpy(), equal["id_x"].to_numpy(), object).reindex(first["id"])
            yield _beyond_chance(pairs, pairs.notna(), min(chance * len(second), 1))
