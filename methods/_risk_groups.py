"""Baselines for the guided methods: slices of a risk score, from the measurements or from the covariates."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from stratabench.cohort import PreparedViews
from stratabench.methods._guided_inputs import RiskSlices, view_matrices
from stratabench.numerics.features import principal_scores, standardise
from stratabench.numerics.guide import Guide
from stratabench.numerics.memory import require_square_matrices
from stratabench.numerics.quasi_newton import Point, maximise
from stratabench.numerics.regression import PartialLikelihood, standardised
from stratabench.settings import Count

_FOLDS = 5
_PENALTIES = np.geomspace(300, 0.1, 12)  # Each is the inverse of a prior variance of the log hazard.
_MOST_STEPS = 30
_TOLERANCE, _MOST_CLIMBS = 1e-5, 300


@dataclass(eq=False, repr=False)
class CoxTertiles(RiskSlices):
    """Equal groups by the risk from a ridge Cox model of all standardised features.

    The penalty is lowered for as long as the five-fold cross-validated partial likelihood rises. Covariates
    enter the model without a penalty, and are no part of the risk. A binary outcome is one tied time.

    Parameters
    ----------
    n_clusters : int or None, default None
        The number of groups; by default three.

    References
    ----------
    Verweij & van Houwelingen 1994, Statistics in Medicine 13:2427.
    """

    n_clusters: Count | None = None

    def represent(self, views: PreparedViews) -> np.ndarray:
        """See `GuidedMethod.represent`."""
        values = np.hstack([standardise(view.values) for view in view_matrices(views)])
        require_square_matrices(6, min(values.shape))
        # A rotation leaves the ridge as it is, and there are then no more columns than patients.
        return principal_scores(values / np.sqrt(values.shape[1]))

    def _risk(
        self, space: np.ndarray, rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> np.ndarray:
        values = space[rows]
        slopes = ridge_cox(values, guide, _chosen_penalty(values, guide, rng))
        return space @ slopes[: space.shape[1]]


@dataclass(eq=False, repr=False)
class ClinicalGroups(RiskSlices):
    """Equal groups by the risk from a Cox or logistic model of the covariates, with no measurement.

    Parameters
    ----------
    n_clusters : int or None, default None
        The number of groups; by default three. There are fewer if the covariates take few values.
    """

    n_clusters: Count | None = None
    clusters_covariates = True

    def represent(self, views: PreparedViews) -> np.ndarray:
        """See `GuidedMethod.represent`."""
        return np.asarray(views.baseline, dtype=float)

    def _risk(
        self, space: np.ndarray, rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> np.ndarray:
        return space @ guide.effects(space[rows])


def ridge_cox(values: np.ndarray, guide: Guide, penalty: float) -> np.ndarray:
    """The coefficients of the values, and then of the standardised covariates."""
    columns, penalised = _with_covariates(values, guide)
    return _newton(_likelihood(columns, guide), penalty * penalised, np.zeros(len(penalised)))


def _chosen_penalty(values: np.ndarray, guide: Guide, rng: np.random.Generator) -> float:
    """A fold adds the likelihood of all patients, less that of those who were fitted."""
    (columns, penalised), folds = _with_covariates(values, guide), guide.folds(_FOLDS, rng)
    parts = [folds != fold for fold in range(_FOLDS) if guide.event[folds != fold].any()]
    models, whole = (
        [_likelihood(columns[part], guide.take(part)) for part in parts],
        _likelihood(columns, guide),
    )
    slopes, best = np.zeros((len(parts), len(penalised))), (-np.inf, _PENALTIES[0])
    diagonal = guide.null.weights @ (columns - columns.mean(axis=0)) ** 2
    for penalty in _PENALTIES:
        total = 0.0
        for model, own in zip(models, slopes, strict=True):
            own[:] = _climbed(model, penalty * penalised, diagonal, own)
            total += whole.slope(own)[0] - model.slope(own)[0]
        if total <= best[0]:
            break
        best = total, penalty
    return float(best[1])


def _with_covariates(values: np.ndarray, guide: Guide) -> tuple[np.ndarray, np.ndarray]:
    """The columns, and each one's share of the penalty. A trace of it bounds the covariates' effects."""
    shares = np.repeat([1, 1e-4], [values.shape[1], guide.covariates.shape[1]])
    return np.hstack([values, standardised(guide.covariates)[0]]), shares


def _likelihood(columns: np.ndarray, guide: Guide) -> PartialLikelihood:
    return PartialLikelihood(columns, guide.clock[0], guide.event, 0, guide.clock[1])


def _climbed(
    model: PartialLikelihood, penalties: np.ndarray, diagonal: np.ndarray, beta: np.ndarray
) -> np.ndarray:
    """The optimum without the information, whose `diagonal` is guide enough among principal components."""
    blocks = (diagonal + penalties).reshape(-1, 1, 1), np.empty((0, 1, 1))

    def at(trial: np.ndarray) -> Point:
        value, gradient = model.slope(trial)
        return Point(value - penalties @ trial**2 / 2, lambda: gradient - penalties * trial, lambda: blocks)

    return maximise(at, beta, _TOLERANCE, _MOST_CLIMBS)[0]


def _newton(model: PartialLikelihood, penalties: np.ndarray, beta: np.ndarray) -> np.ndarray:
    best, step = -np.inf, np.zeros(len(beta))
    for _ in range(_MOST_STEPS):
        value, gradient, information = model.at(trial := beta + step)
        if not (value := value - penalties @ trial**2 / 2) >= best:
            step /= 2
            continue
        best, beta, gradient = value, trial, gradient - penalties * trial
        step = cho_solve(cho_factor(information + np.diag(penalties), check_finite=False), gradient)
        if step @ gradient < 0.01:  # The step leaves an error of about the square of this.
            return beta + step
    return beta
