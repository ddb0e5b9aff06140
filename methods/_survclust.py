"""survClust: k-means on distances in which each feature is weighted by its hazard ratio."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.linalg import lapack

from stratabench.cohort import PreparedViews
from stratabench.methods._choose_k import candidate_ks
from stratabench.methods._guided import Assignment, GuidedMethod, by_risk
from stratabench.methods._guided_inputs import ViewMatrix, view_matrices
from stratabench.numerics.features import inner_products, squared_distances
from stratabench.numerics.guide import Guide
from stratabench.numerics.kmeans import kernel_kmeans
from stratabench.numerics.memory import require_square_matrices
from stratabench.numerics.single_cox import log_hazard_ratios
from stratabench.settings import Count

_FOLDS = 3
_SMALLEST_CLUSTER = 5
_LEAST_WEIGHT = 1e-6
_TRIAL_STARTS = 10  # Of k-means, while k is being chosen.


@dataclass(eq=False, repr=False)
class SurvClust(GuidedMethod[list[ViewMatrix]]):
    """Weight each feature by its own log hazard ratio, average the views' distances, and run k-means.

    A patient outside the training set joins the nearest centre. A cohort with one view of 0s and 1s gets
    a weighted Dice distance, as the authors direct. Other views are centred first: each is divided by its
    norm, and one with large means would count for little. Covariates do not change the weights.

    Parameters
    ----------
    n_clusters : int or None, default None
        A fixed k. None takes the k with the highest median log-rank statistic of three-fold cross-validated
        labels, among those that seldom give a cluster of under five. The authors read this off a plot.
    max_clusters : int, default 7
        The largest k that the rule tries, from 2.
    rounds : int, default 3
        The rounds of that cross-validation. The authors' example has 10, and they advise 50.
    starts : int, default 100
        The starts of k-means.

    References
    ----------
    Arora et al. 2020, Genome Medicine 12:110.
    """

    n_clusters: Count | None = None
    _: KW_ONLY
    max_clusters: Count = 7
    rounds: Count = 3
    starts: Count = 100

    def represent(self, views: PreparedViews) -> list[ViewMatrix]:
        """See `GuidedMethod.represent`."""
        require_square_matrices(6, len(views.patients))
        return [
            view if _is_binary(view.values) else view._replace(values=view.values - view.values.mean(axis=0))
            for view in view_matrices(views)
        ]

    def assign(
        self, space: list[ViewMatrix], rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> Assignment:
        """See `GuidedMethod.assign`."""
        k = self.n_clusters or self._chosen_k(space, rows, guide, rng)
        gram = embedded(weighted_distances(space, rows, guide))
        return Assignment(by_risk(nearest_centres(gram, rows, k, self.starts, rng), rows, guide))

    def _chosen_k(
        self, space: list[ViewMatrix], rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> int:
        ks = candidate_ks(None, self.max_clusters, len(rows) // _SMALLEST_CLUSTER + 1)
        space = [ViewMatrix(view.values[rows], view.present[rows]) for view in space]
        statistics, too_small = np.zeros((2, self.rounds, len(ks)))
        for turn in range(self.rounds):
            labels, folds = np.zeros((len(ks), len(rows)), int), guide.folds(_FOLDS, rng)
            for fold in range(_FOLDS):
                held_out, training = folds == fold, np.flatnonzero(folds != fold)
                gram = embedded(weighted_distances(space, training, known := guide.take(training)))
                for k, own in zip(ks, labels, strict=True):
                    groups = nearest_centres(gram, training, k, _TRIAL_STARTS, rng)
                    own[held_out] = by_risk(groups, training, known)[held_out]
            for place, (k, own) in enumerate(zip(ks, labels, strict=True)):
                members = (own[:, None] == np.arange(k)).astype(float)
                score, information = guide.null.residuals @ members, guide.null.information(members)
                statistics[turn, place] = score @ np.linalg.pinv(information, 1e-10, hermitian=True) @ score
                too_small[turn, place] = members.sum(axis=0).min() < _SMALLEST_CLUSTER
        return ks[int(np.argmax(np.where(too_small.mean(axis=0) > 0.5, -1, np.median(statistics, axis=0))))]


def weighted_distances(views: list[ViewMatrix], rows: np.ndarray, guide: Guide) -> np.ndarray:
    """The mean over the views that both patients have, with weights from the training `rows`."""
    n = len(views[0].values)
    total, count = np.zeros((2, n, n))
    for values, present in views:
        own = guide.take(present[rows])
        if not own.event.any():
            continue
        time, entry = own.clock
        weights = np.abs(log_hazard_ratios(values[rows[present[rows]]], time, own.event, entry))
        weighted, both = values * np.sqrt(np.maximum(weights, _LEAST_WEIGHT)), present[:, None] & present
        if len(views) == 1 and _is_binary(values):
            sums = weighted.sum(axis=1)[:, None] + weighted.sum(axis=1)
            total += np.maximum(sums - 2 * weighted @ values.T, 0) / np.maximum(sums, 1e-12)
        else:
            size = np.einsum("ij,ij->i", weighted, weighted)[present].sum()
            squares = squared_distances(weighted / np.sqrt(max(size, 1e-300)))
            np.add(total, np.sqrt(squares, out=squares), out=total, where=present.all() or both)
        count += both
    # The original drops patients who share no view. Here they are at the mean distance.
    distances = np.where(count > 0, total / np.maximum(count, 1), total.sum() / max(count.sum(), 1))
    np.fill_diagonal(distances, 0)
    return distances


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def embedded(distances: np.ndarray) -> np.ndarray:
    """Classical scaling's inner products, once Cailliez's constant has made the distances Euclidean."""
    plain, unit, n = inner_products(distances), distances.mean(), len(distances)

    def is_euclidean(products: np.ndarray) -> bool:
        """It overwrites them."""
        products.flat[:: n + 1] += 1e-6 * unit**2
        return not lapack.dpotrf(products.T, lower=True, clean=False, overwrite_a=True)[1]

    if not unit or is_euclidean(plain.copy()):
        return plain
    linear = 2 * inner_products(np.sqrt(distances))

    def gram(constant: float) -> np.ndarray:
        """The inner products are a quadratic in the constant."""
        products = constant * linear
        products += plain
        products -= constant**2 / (2 * n)
        products.flat[:: n + 1] += constant**2 / 2
        return products

    low, high = 0.0, unit
    while not is_euclidean(gram(high)):
        low, high = high, 2 * high
    while high - low > (unit + high) / 50:
        middle = (low + high) / 2
        low, high = (low, middle) if is_euclidean(gram(middle)) else (middle, high)
    return gram(high)


def nearest_centres(
    gram: np.ndarray, rows: np.ndarray, k: int, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Every patient's nearest centre, of those that k-means finds among the training `rows`."""
    to_training = gram.take(rows, axis=1)
    labels = kernel_kmeans(to_training[rows], k, starts, rng).labels
    members = labels[:, None] == np.unique(labels)
    products = to_training @ (shares := members / members.sum(axis=0))
    return np.argmin((shares * products[rows]).sum(axis=0) - 2 * products, axis=1)
