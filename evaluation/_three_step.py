"""Latent classes and what was not used to find them, with allowance for uncertain membership.

Tests of each patient's likeliest class understate differences, since some patients are in the wrong one. Here
the mixture stays as it was fitted, so an outcome cannot reshape the classes. Standard errors include the
uncertainty of that first fit (Bakk, Oberski & Vermunt 2014, Political Analysis 22:520).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from stratabench.evaluation._labels import strata_of
from stratabench.evaluation._p_values import asymptotic_p
from stratabench.evaluation.survival.cox import ratio_columns
from stratabench.numerics.mixtures import Densities, Likelihood, Optimum, Surface, Uncertainty
from stratabench.numerics.regression import standardised

_MOST_PIECES = 20
_EVENTS_IN_PIECE = 8
_EM_STEPS = 100
_UNBOUNDED = 5  # A log ratio's standard error. Beyond it, the data give no bound.


class FirstStep(NamedTuple):
    """A fitted mixture, with its patients in order.

    Its covariates of membership take no part in the third step. An outcome may depend on them within a class,
    and the class would get the credit.
    """

    patients: pd.Index
    mixture: Surface
    optimum: Optimum
    uncertainty: Uncertainty

    def log_densities(self, parameters: np.ndarray) -> np.ndarray:
        k = self.optimum.k
        return self.mixture.components.densities(self.mixture.split(parameters, k)[1], k).by_class

    def shares(self, parameters: np.ndarray) -> np.ndarray:
        """Each class's share of all patients, as a column."""
        logits = self.mixture.split(parameters, self.optimum.k)[0]
        return np.exp(self.mixture.log_priors(logits)).mean(axis=1, keepdims=True)

    def slopes(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A root of the covariance that the fit's uncertainty gives to a function of its parameters."""
        determined = self.uncertainty._replace(flat=self.uncertainty.flat[:, :0])
        return determined.slopes(function, self.optimum.parameters)


class ClassEffects(NamedTuple):
    """`table` has `cluster`, `ratio`, `low`, `high` and `p`. Wald's test compares all the classes."""

    table: pd.DataFrame
    chi2: float
    df: int
    p: float


class _Risk(NamedTuple):
    """One kind of event. Its parameters are the classes' effects, the covariates', and the baseline's.

    `exposure` is each patient's expected events in each piece of time, without any effect, and `pieces`
    counts the events there. A binary outcome has no pieces.
    """

    event: np.ndarray
    exposure: np.ndarray
    pieces: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, column: str) -> "_Risk":
        event = table[column].to_numpy(float)
        if "time" not in table:
            return cls(event, np.empty((len(event), 0)), np.empty(0))
        time = table["time"].to_numpy(float)
        time = time + 1e-9 * (time.max() or 1)  # So that an event at time 0 has had some exposure.
        entry = table["entry"].to_numpy(float) if "entry" in table else np.zeros(len(time))
        count = int(np.clip(event.sum() // _EVENTS_IN_PIECE, 1, _MOST_PIECES))
        ends = np.unique(np.quantile(time[event > 0], np.arange(1, count + 1) / count, method="inverted_cdf"))
        ends[-1] = time.max()
        spans = (np.minimum(time[:, None], ends) - np.maximum(entry[:, None], np.r_[0, ends[:-1]])).clip(0)
        pieces = np.bincount(np.searchsorted(ends, time), event, len(ends))
        return cls(event, spans * pieces / spans.sum(axis=0), pieces)

    def at(self, parameters: np.ndarray, k: int, covariates: np.ndarray) -> Densities:
        effects, slopes, baseline = np.split(parameters, [k, k + covariates.shape[1]])
        linear = effects[:, None] + covariates @ slopes
        if len(self.pieces):
            risk = np.exp(linear)
            expected = spread = risk * (self.exposure @ np.exp(baseline))
            by_class = self.event * linear - expected
        else:
            risk = expected = expit(linear)
            spread, by_class = expected * (1 - expected), self.event * linear - np.logaddexp(0, linear)

        def gradient(posteriors: np.ndarray) -> np.ndarray:
            excess = posteriors * (self.event - expected)
            by_piece = self.pieces - (posteriors * risk).sum(axis=0) @ self.exposure * np.exp(baseline)
            return np.concatenate([excess.sum(axis=1), excess.sum(axis=0) @ covariates, by_piece])

        def curvature(posteriors: np.ndarray) -> np.ndarray:
            weights = posteriors * spread
            parts = weights.sum(axis=1), weights.sum(axis=0) @ covariates**2, self.pieces
            return np.concatenate(parts).reshape(-1, 1, 1) + 1e-6

        return Densities(by_class, gradient, curvature, float(self.pieces @ baseline))


@dataclass(frozen=True, eq=False)
class _Outcome(Likelihood):
    """The first step's log densities, which are `fixed`, and those of an outcome in each class."""

    fixed: np.ndarray
    risks: list[_Risk]
    covariates: np.ndarray

    def sizes(self, k: int) -> list[int]:
        return [k + self.covariates.shape[1] + len(risk.pieces) for risk in self.risks]

    def densities(self, parameters: np.ndarray, k: int) -> Densities:
        split = np.split(parameters, np.cumsum(self.sizes(k))[:-1])
        parts = [risk.at(own, k, self.covariates) for risk, own in zip(self.risks, split, strict=True)]
        return Densities(
            self.fixed + sum(part.by_class for part in parts),
            lambda posteriors: np.concatenate([part.gradient(posteriors) for part in parts]),
            lambda posteriors: np.concatenate([part.curvature(posteriors) for part in parts]),
            sum(part.common for part in parts),
        )


def class_effects(
    first: FirstStep,
    table: pd.DataFrame,
    covariates: np.ndarray | None = None,
    reference: int = 0,
    clustered: np.ndarray | None = None,
) -> ClassEffects:
    """Each class's hazard or odds of an endpoint against the reference's, by maximum likelihood.

    It is Vermunt's third step (2010, Political Analysis 18:450), with each patient's own likelihood in each
    class in place of one table of misclassification (Bakk & Kuha 2018, Psychometrika 83:871). The classes'
    shares are estimated again, so these patients may be a selection, such as those alive at a landmark.
    Hazards are proportional, over a baseline that is constant in up to 20 pieces. With competing events they
    are cause-specific. `covariates` has a row for each of the table's, and also predicts membership. Further
    covariates that were `clustered` do not, since each patient's likelihood has counted them already.
    """
    k, rows = first.optimum.k, first.patients.get_indexer(table.index)
    unseen, seen = (
        np.empty((len(rows), 0)) if own is None else standardised(own)[0] for own in (covariates, clustered)
    )
    numbers = np.hstack([unseen, seen])
    risks = [_Risk.of(table, name) for name in ("event", "competing") if name in table and table[name].any()]
    axes, strengths, _ = np.linalg.svd(unseen, full_matrices=False)
    predictors = np.vstack([np.ones(len(rows)), axes[:, strengths > 1e-6].T * np.sqrt(len(rows))])

    def third(parameters: np.ndarray) -> Surface:
        return Surface(_Outcome(first.log_densities(parameters)[:, rows], risks, numbers), predictors)

    surface = third(first.optimum.parameters)
    shares = first.mixture.posteriors(first.optimum.parameters, k)[:, rows].mean(axis=1) + 1e-6
    size = sum(k + numbers.shape[1] + len(risk.pieces) for risk in risks)
    optimum = surface.climb(surface.joined(shares, np.zeros(size)), k)
    uncertainty, others = surface.uncertainty(optimum), np.delete(np.arange(k), reference)

    def log_ratios(parameters: np.ndarray) -> np.ndarray:
        effects = surface.split(parameters, k)[1][:k]
        return effects[others] - effects[reference]

    own = uncertainty.slopes(log_ratios, optimum.parameters)
    response = own @ uncertainty.root.T  # How the ratios follow the gradient.
    root = np.hstack(
        [own, first.slopes(lambda at: response @ third(at).at(optimum.parameters, k).gradient())]
    )
    estimate, error = np.zeros(k), np.full(k, np.nan)
    estimate[others], spread = log_ratios(optimum.parameters), np.linalg.norm(root, axis=1)
    error[others] = np.where(bounded := spread < _UNBOUNDED, spread, np.inf)
    ratios = pd.DataFrame({"cluster": range(k), **ratio_columns(estimate, error, "ratio")})
    # Without the class that is furthest out, the test would speak for the others alone.
    return ClassEffects(
        ratios, *(_wald(estimate[others], root @ root.T) if bounded.all() else (np.nan, 0, np.nan))
    )


def _wald(differences: np.ndarray, covariance: np.ndarray) -> tuple[float, int, float]:
    df = int(np.linalg.matrix_rank(covariance, hermitian=True))
    chi2 = float(differences @ np.linalg.pinv(covariance, hermitian=True) @ differences)
    return chi2, df, asymptotic_p(chi2, df) if df else np.nan


def _own_shares(log_densities: np.ndarray, members: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """The classes' shares in each patient's own study, by EM from the `pooled` ones."""
    densities, shares = softmax(log_densities, axis=0), pooled
    for _ in range(_EM_STEPS):
        posteriors = densities * shares / np.sum(densities * shares, axis=0)
        shares = (posteriors @ members.T / members.sum(axis=1) + 1e-12) @ members
    return shares


def class_means(first: FirstStep, variables: pd.DataFrame, studies: pd.Series | None = None) -> pd.DataFrame:
    """Each number's `mean` in each `cluster`, with its `error`, and Wald's `p` for a difference.

    It is the method of Bolck, Croon and Hagenaars (2004, Political Analysis 12:3) with proportional
    assignment, which equals a regression on the posteriors. It assumes no distribution. With `studies`, each
    has its own level and shares of the classes, and the means are those at the mix of studies among the
    patients who have the number.
    """
    k, rows = first.optimum.k, first.patients.get_indexer(variables.index)
    known, values = variables.notna().to_numpy(float), variables.fillna(0).to_numpy(float)
    strata = strata_of(variables.index, studies)
    members = (strata == np.arange(strata.max() + 1)[:, None]).astype(float)
    shares = (members @ known / np.maximum(known.sum(axis=0), 1)).T
    size, pooled = k + len(members), first.shares(first.optimum.parameters)
    mixes = _own_shares(first.log_densities(first.optimum.parameters)[:, rows], members, pooled) / pooled
    # By variable, from the posteriors and the studies' indicators to the former and the latter centred.
    centring = np.tile(np.eye(size), (len(shares), 1, 1))
    centring[:, k:, :k] = -shares[:, :, None]
    # Centred indicators sum to 0, so the largest study's is left out.
    centring[np.arange(len(shares)), k + shares.argmax(axis=1)] = 0

    def fitted(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients, the matrices that take the terms' totals to them, and the terms."""
        weights = first.log_densities(parameters)[:, rows] + np.log(first.shares(parameters) * mixes)
        terms = np.vstack([softmax(weights, axis=0), members])
        products = centring @ np.stack([(terms * own) @ known for own in terms]).T @ centring.mT
        solvers = np.linalg.solve(products + 1e-9 * np.eye(size), centring)
        return np.einsum("vgh,hv->vg", solvers, terms @ values), solvers, terms

    coefficients, solvers, terms = fitted(first.optimum.parameters)
    roots = first.slopes(lambda at: fitted(at)[0][:, :k].ravel()).reshape(len(coefficients), k, -1)
    contrast, tables = np.eye(k)[1:] - np.eye(k)[0], []
    for place, name in enumerate(variables):
        design, means = centring[place] @ terms, coefficients[place, :k]
        pulls = solvers[place] @ terms * known[:, place]
        leverage = np.minimum((pulls * design).sum(axis=0), 0.9)
        residuals = values[:, place] - coefficients[place] @ design
        pulls = pulls[:k] * residuals / (1 - leverage)  # HC3, for small classes.
        covariance = pulls @ pulls.T + roots[place] @ roots[place].T
        p = _wald(contrast @ means, contrast @ covariance @ contrast.T)[2]
        columns = {"mean": means, "error": np.sqrt(covariance.diagonal()), "p": p}
        tables.append(pd.DataFrame({"variable": name, "cluster": range(k)} | columns))
    return pd.concat(tables, ignore_index=True)
