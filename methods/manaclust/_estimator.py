"""MANAclust's stages, put together."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stratabench.cohort import TABLES, PreparedViews, categorical_columns
from stratabench.errors import Declined, some_of
from stratabench.methods._base import Clusterer
from stratabench.methods._categories import category_codes, informative
from stratabench.methods.manaclust._affinity import (
    Merge,
    categorical_affinity,
    merge_affinities,
    numeric_affinity,
)
from stratabench.methods.manaclust._anticorrelation import numeric_selection, varying_features
from stratabench.methods.manaclust._information import Cutoff, PermutationCount, categorical_selection
from stratabench.methods.manaclust._propagation import SCHEDULE, propagate, rescue_singlets
from stratabench.numerics.features import filled
from stratabench.numerics.memory import require_memory
from stratabench.settings import Count, Positive, Seed

# More numeric columns than this are an omics table, which is not binned even beside categories.
_MOST_BINNED = 500


@dataclass(frozen=True, eq=False)
class _Part:
    """A view, or one kind of its columns, that gets an affinity of its own."""

    name: str
    table: pd.DataFrame
    numeric: bool

    @cached_property
    def codes(self) -> np.ndarray:
        return category_codes(self.table)

    @cached_property
    def usable(self) -> np.ndarray:
        return varying_features(self.table) if self.numeric else informative(self.codes)


@dataclass(eq=False, repr=False)
class MANAclust(Clusterer):
    """Select each view's features, merge the views' affinities, and cluster them by affinity propagation.

    It takes numeric, categorical and mixed views, with missing cells and missing views. Memory grows with the
    square of the patients, and time with the square of the features and the cube of the patients.

    Parameters
    ----------
    n_clusters : int or None, default None
        None lets affinity propagation choose. A number finds that many exemplars by PAM, which maximises the
        same sum of affinities.
    select_features : bool, default True
        Whether to cluster on the selected features or on all.
    information_cutoff : "auto" or float, default "auto"
        Selects categorical features. "auto" keeps those whose mutual information with another feature exceeds
        what permuted tables show between any two. A number is a fixed threshold in nats; the release's is
        0.15.
    shuffles : int, default 10
        The permuted tables behind that selection, from 5 to 1,000. More steady it, and time grows with them.
    deviations : float, default 3
        Selects numeric features, by their number of strong negative correlations. A correlation is strong
        when it lies this many standard deviations of permuted data below 0.
    merge : {"median", "observed"}, default "median"
        For a pair that a view lacks, "median" takes that view's median affinity, and "observed" averages the
        other views alone.
    random_state : int or None, default 0
        Seeds the permutations, and the breaking of ties.

    Attributes
    ----------
    tables_ : dict of DataFrame
        `selected_features` has each feature's fate and its reason, and `selection_by_view` the counts.

    References
    ----------
    Tyler et al. 2021, Cell Reports, PMID 33852839.

    Examples
    --------
    >>> from stratabench.simulators import mixed
    >>> MANAclust().fit(mixed(numeric_random=1000).views).n_clusters_
    18
    """

    n_clusters: Count | None = None
    _: KW_ONLY
    select_features: bool = True
    information_cutoff: Cutoff = "auto"
    shuffles: PermutationCount = 10
    deviations: Positive = 3
    merge: Merge = "median"
    random_state: Seed | None = 0

    def _cluster(self, views: PreparedViews) -> pd.Series:
        views = views.of_kinds(TABLES)
        n, cells = len(views.patients), max(table.size for table in views.tables.values())
        require_memory(8 * (5 * n**2 + 2 * cells), f"{n:,} x {n:,} matrices and a copy of the largest view")
        parts = list(map(_with_values, _parts(views)))
        usable = [part.usable for part in parts]
        if not any(marks.any() for marks in usable):
            raise Declined("No feature varies between patients.")
        kept = self._select(parts, usable) if self.select_features else usable
        if unused := [part.name for part, marks in zip(parts, kept, strict=True) if not marks.any()]:
            self.notes_.append(
                f"No feature was kept in {some_of(unused, 20)}, which played no part in the clusters."
            )
        parts = [_narrowed(part, marks) for part, marks in zip(parts, kept, strict=True) if marks.any()]

        known = np.any([views.patients.isin(part.table.index) for part in parts], axis=0)
        patients = views.patients[known]
        self.left_out_ = pd.Series("has no value for any feature that was kept", views.patients[~known])
        self._require_patients(len(patients))
        affinity = merge_affinities(map(_affinity, parts), patients, self.merge)
        self.affinity_ = pd.DataFrame(affinity, patients, patients, copy=False)
        return pd.Series(self._partition(affinity), patients)

    def _select(self, parts: list[_Part], usable: list[np.ndarray]) -> list[np.ndarray]:
        found = {part.name: self._selection(part) for part in parts}
        features = pd.concat(found, names=["view"]).reset_index()
        self.tables_["selected_features"] = features
        self.tables_["selection_by_view"] = pd.DataFrame(
            {
                "view": part.name,
                "rule": "anticorrelation" if part.numeric else "mutual information",
                "features": len(table),
                "selected": table["selected"].sum(),
                "expected_by_chance": table["chance"].sum(min_count=1) if part.numeric else np.nan,
            }
            for part, table in zip(parts, found.values(), strict=True)
        )
        if not features["selected"].any():
            self.notes_.append(
                "No feature of any view passed selection, so all were used. The data may hold no subtypes: "
                "affinity propagation finds clusters in pure noise too."
            )
            return usable
        counts = (f"{name} {table['selected'].sum():,} of {len(table):,}" for name, table in found.items())
        self.notes_.append(f"Features selected: {', '.join(counts)}.")
        return [
            table["selected"].to_numpy() & marks for table, marks in zip(found.values(), usable, strict=True)
        ]

    def _selection(self, part: _Part) -> pd.DataFrame:
        if part.numeric:
            return numeric_selection(part.table, part.usable, self.deviations, self.random_state)
        return categorical_selection(
            part.table.columns, part.codes, self.information_cutoff, self.shuffles, self.random_state
        )

    def _partition(self, affinity: np.ndarray) -> np.ndarray:
        if self.n_clusters is not None:
            from stratabench.methods._pam import pam

            return pam(-affinity, self.n_clusters)
        rng = self._rng()
        exemplars, damping, settled = propagate(affinity, rng)
        if not settled:
            self.notes_.append(
                "Affinity propagation oscillated among partitions that fit about equally; this is the best."
            )
        elif damping > SCHEDULE[0][0]:
            self.notes_.append(f"Affinity propagation converged once its damping was raised to {damping}.")
        return rescue_singlets(exemplars, affinity, rng)


def _parts(views: PreparedViews) -> Iterator[_Part]:
    for name, table in views.tables.items():
        categorical = categorical_columns(table)
        if views.kinds[name] != "numeric" and (~categorical).sum() <= _MOST_BINNED:
            yield _Part(name, table, numeric=False)
        elif categorical.any():
            yield _Part(f"{name} (numbers)", table.loc[:, ~categorical], numeric=True)
            yield _Part(f"{name} (categories)", table.loc[:, categorical], numeric=False)
        else:
            yield _Part(name, table, numeric=True)


def _narrowed(part: _Part, features: np.ndarray) -> _Part:
    """Keep these features, and the patients who have any of them."""
    return part if features.all() else _with_values(replace(part, table=part.table.loc[:, features]))


def _with_values(part: _Part) -> _Part:
    has_values = part.table.notna().any(axis=1)
    return part if has_values.all() else replace(part, table=part.table[has_values])


def _affinity(part: _Part) -> pd.DataFrame:
    table = part.table
    values = numeric_affinity(filled(table)) if part.numeric else categorical_affinity(part.codes)
    return pd.DataFrame(values, table.index, table.index, copy=False)
