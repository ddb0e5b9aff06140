"""What the mixture models share: the choice of k, the fit indices, the estimates and the stored model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import entr, ndtr
from sklearn.base import BaseEstimator, clone

from stratabench.cohort import Data, PreparedViews, Views, as_views
from stratabench.errors import Declined, some_of
from stratabench.methods._at_occasions import membership_table
from stratabench.methods._base import Clusterer
from stratabench.methods._covariates import Covariates, Names, name_list, orthonormaliser, variables
from stratabench.numerics.mixtures import (
    SAME_OPTIMUM,
    SEARCHED_PATIENTS,
    Components,
    ComponentsWithPrior,
    Effort,
    Mixture,
    Optimum,
    Uncertainty,
)
from stratabench.numerics.random import stream
from stratabench.numerics.regression import Z_95
from stratabench.settings import Count, Seed

MOST_PARAMETERS = 500  # For standard errors, which take two gradients for each.
_SEARCH_BUDGET = 1_000_000  # Patients times parameters. A larger model gets no further starts.
_REFIT_STARTS = 5


class Observed(NamedTuple):
    """The patients whom a design can take, their data, and the reason for each of the others."""

    patients: pd.Index
    components: Components
    left_out: pd.Series


class Design(ABC):
    """How any patients' views become one kind of components. It is learned once, and stored."""

    estimator: ClassVar[str]  # The name in `stratabench.methods` of the class that learns it.
    takes_counts: ClassVar[bool] = False  # If so, new patients' counts reach it without logarithms.

    @abstractmethod
    def observed(self, views: Views) -> Observed: ...

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """The columns that it reads, by view."""

    def baseline_variables(self) -> list[str]:
        return []

    def as_plain(self) -> dict[str, Any]:
        """Arrays, tables and plain values."""
        return dict(vars(self))

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True, eq=False)
class MixtureModel:
    """A fitted mixture, as plain data. Class numbers are the clusters' numbers.

    Attributes
    ----------
    membership, rotation
        The covariates of membership, and the matrix that turns their terms into `Mixture.predictors`.
    optima
        The best fit at each k that was tried; `k` is the chosen one.
    uncertainty
        Of the chosen fit. None if it was not asked for, or if there are too many parameters.
    """

    design: Design
    membership: Covariates
    rotation: np.ndarray
    optima: dict[int, Optimum]
    k: int
    uncertainty: Uncertainty | None = None

    @property
    def optimum(self) -> Optimum:
        return self.optima[self.k]

    def baseline_variables(self) -> list[str]:
        return list(dict.fromkeys([*self.design.baseline_variables(), *self.membership.levels]))

    def own(self, parameters: np.ndarray) -> np.ndarray:
        """The components' part of the chosen fit's parameters."""
        return parameters[self.k * len(self.rotation) :]

    def mixture(self, views: Views) -> tuple[pd.Index, Mixture, pd.Series]:
        """The patients who can be placed, their likelihood, and the reason for each of the others."""
        views, lacking = _with_covariates(views, self.membership)
        patients, components, left_out = self.design.observed(views)
        predictors = _terms(views, self.membership, patients) @ self.rotation
        return patients, Mixture(components, predictors.T.copy()), pd.concat([lacking, left_out])

    def posteriors(self, views: Views) -> tuple[pd.DataFrame, pd.Series]:
        """A column for each class, and the reason for each patient who has no row."""
        patients, mixture, left_out = self.mixture(views)
        return pd.DataFrame(mixture.posteriors(self.optimum.parameters, self.k).T, patients), left_out

    def estimates(self, function: Callable[[np.ndarray], np.ndarray]) -> dict[str, np.ndarray]:
        """A function of the parameters, with standard errors, and Wald's 95% intervals and p-values."""
        value = function(self.optimum.parameters)
        error = np.full(len(value), np.nan)
        if self.uncertainty is not None:
            error = self.uncertainty.errors(function, self.optimum.parameters)
        p = 2 * ndtr(-np.abs(value / np.where(error > 0, error, np.nan)))
        low, high = value - Z_95 * error, value + Z_95 * error
        return {"estimate": value, "error": error, "low": low, "high": high, "p": p}

    def as_plain(self) -> dict[str, Any]:
        return {
            "estimator": self.design.estimator,
            "design": self.design.as_plain(),
            "membership": self.membership.levels,
            "rotation": self.rotation,
            "optima": [optimum._asdict() for optimum in self.optima.values()],
            "k": self.k,
            "uncertainty": self.uncertainty and self.uncertainty._asdict(),
        }

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any], estimator: type["MixtureSettings"]) -> Self:
        return cls(
            estimator._design_type.from_plain(stored["design"]),
            Covariates(stored["membership"]),
            stored["rotation"],
            {optimum["k"]: Optimum(**optimum) for optimum in stored["optima"]},
            stored["k"],
            stored["uncertainty"] and Uncertainty(**stored["uncertainty"]),
        )


def _terms(views: Views, covariates: Covariates, patients: pd.Index) -> np.ndarray:
    if not covariates.levels:
        return np.ones((len(patients), 1))
    numbers = covariates.numbers(variables(views, list(covariates.levels), patients))
    return np.column_stack([np.ones(len(patients)), numbers])


def _with_covariates(views: Views, covariates: Covariates) -> tuple[Views, pd.Series]:
    if not covariates.levels:
        return views, pd.Series(dtype=object)
    lacks = np.isnan(_terms(views, covariates, views.patients)).any(axis=1)
    reason = f"lacks a known value of {some_of(covariates.levels)}"
    return views.restrict(views.patients[~lacks]), pd.Series(reason, views.patients[lacks], dtype=object)


def fit_indices(mixture: Mixture, optimum: Optimum, posteriors: np.ndarray) -> dict[str, float]:
    """One row of the table of fits."""
    k, n, deviance = optimum.k, mixture.patients, -2 * optimum.log_likelihood
    parameters, doubt = mixture.free_parameters(k), float(entr(posteriors).sum())
    bic = mixture.bic(k, optimum.log_likelihood)
    return {
        "k": k,
        "loglik": optimum.log_likelihood,
        "bic": bic,
        "parameters": parameters,
        "aic": deviance + 2 * parameters,
        "sabic": deviance + parameters * np.log((n + 2) / 24),
        "icl": bic + 2 * doubt,
        "entropy": 1 - doubt / (n * np.log(k)) if k > 1 else np.nan,
        "smallest": optimum.smallest,
        "found": optimum.found,
        "starts": optimum.starts,
    } | (
        {"log_posterior": optimum.objective, "laplace": mixture.criterion(optimum) / 2}
        if isinstance(mixture.components, ComponentsWithPrior)
        else {}
    )


class Problem(NamedTuple):
    """What is learned from the views before any search: `mixture` is the likelihood of `patients`."""

    design: Design
    membership: Covariates
    rotation: np.ndarray
    patients: pd.Index
    mixture: Mixture
    left_out: pd.Series


@dataclass(eq=False, repr=False)
class MixtureSettings(BaseEstimator, ABC):
    """The settings that every mixture has, and the search that they ask for. A subclass learns a `Design`."""

    _design_type: ClassVar[type[Design]]
    _most_times: ClassVar[int] = 5  # The starts that the user asked for.

    n_clusters: Count | None = None
    _: KW_ONLY
    max_clusters: Count = 8
    patience: Count | None = 2
    membership_covariates: Names = None
    starts: Count = 20
    repeats: Count = 3
    smallest_class: Count = 5
    standard_errors: bool = True

    @abstractmethod
    def _learn(self, views: PreparedViews, notes: list[str]) -> tuple[Design, Observed]: ...

    def _ks(self, mixture: Mixture) -> range:
        """The numbers of classes to try."""
        if self.n_clusters is not None:
            return range(self.n_clusters, self.n_clusters + 1)
        return range(1, min(self.max_clusters, mixture.patients - 1) + 1)

    def baseline_variables(self) -> list[str]:
        """The covariates that the settings name.

        Returns
        -------
        list of str
        """
        return name_list(self.membership_covariates)

    def for_refits(self) -> Self:
        """The same model from a few starts, without standard errors.

        Returns
        -------
        Self
        """
        quick = {"starts": min(self.starts, _REFIT_STARTS), "repeats": 1, "standard_errors": False}
        return clone(self).set_params(**quick, patience=self.patience or 2)

    def _problem(self, views: PreparedViews, notes: list[str]) -> Problem:
        membership, lacking = Covariates({}), pd.Series(dtype=object)
        if names := name_list(self.membership_covariates):
            membership = Covariates.learn(variables(views, names, views.patients))
            views, lacking = _with_covariates(views, membership)  # type: ignore[assignment]
            if not views.frames:
                raise Declined(f"No patient has all of {some_of(names)}.")
        design, (patients, components, left_out) = self._learn(views, notes)
        terms = _terms(views, membership, patients)
        rotation = orthonormaliser(terms, ["intercept", *membership.terms()])
        mixture = Mixture(components, (terms @ rotation).T.copy())
        left_out = pd.concat([lacking, left_out]) if len(lacking) else left_out
        return Problem(design, membership, rotation, patients, mixture, left_out)

    def _search(
        self, mixture: Mixture, k: int, seed: int | None, to_beat: float, fewer: Optimum | None
    ) -> Optimum:
        work = min(mixture.patients, SEARCHED_PATIENTS) * mixture.free_parameters(k)
        most = min(self._most_times * self.starts, _SEARCH_BUDGET * self.starts // work)
        effort = Effort(self.starts, self.repeats, most, self.smallest_class)
        return mixture.search(k, stream(seed, f"starts for {k} classes"), effort, to_beat, fewer)

    def _optima(self, mixture: Mixture, seed: int | None) -> tuple[dict[int, Optimum], list[Optimum]]:
        """The best fit at each k, and those of them whose criterion is lower than any before."""
        optima: dict[int, Optimum] = {}
        improving: list[Optimum] = []
        lowest = np.inf
        for k in self._ks(mixture):
            optima[k] = self._search(mixture, k, seed, lowest if self.patience else np.inf, optima.get(k - 1))
            if ((criterion := mixture.criterion(optima[k])) < lowest and optima[k].smallest) or not improving:
                improving, lowest = [*improving, optima[k]], criterion
            if k - improving[-1].k == self.patience:
                break
        return optima, improving

    def _model(self, problem: Problem, optima: dict[int, Optimum], k: int) -> MixtureModel:
        has_errors = self.standard_errors and problem.mixture.free_parameters(k) <= MOST_PARAMETERS
        uncertainty = problem.mixture.uncertainty(optima[k]) if has_errors else None
        return MixtureModel(problem.design, problem.membership, problem.rotation, optima, k, uncertainty)

    def _remarks(self, model: MixtureModel, sizes: np.ndarray) -> list[str]:
        best, notes = model.optimum, []
        if best.k > 1 and self.repeats > 1:
            notes.append(
                f"The best fit with {best.k} classes was found by {best.found} of {best.starts} starts."
            )
            if best.found < self.repeats:
                notes[-1] += " A better one may exist: raise `starts`, or fit fewer classes."
        if not best.converged:
            notes.append("The likelihood was still rising when the fit stopped, so its estimates are rough.")
        if empty := int((sizes == 0).sum()):
            notes.append(
                f"Of the {best.k} classes, {empty} came out empty: no patient's likeliest. The data do not "
                f"support {best.k} classes."
            )
        if best.forgone > SAME_OPTIMUM:
            notes.append(
                f"A fit whose log-likelihood is higher by {best.forgone:.2f} was passed over, since it has a "
                f"class of under {self.smallest_class} patients. smallest_class=1 takes it."
            )
        if sizes[sizes > 0].min() < self.smallest_class < sizes.max():
            notes.append(f"A class of only {sizes[sizes > 0].min()} may be outliers, and not a subtype.")
        if self.n_clusters is None and 1 < best.k == self.max_clusters:
            notes.append(f"The fit was best at the limit of {best.k} classes, so more may fit better.")
        if self.standard_errors and model.uncertainty is None:
            notes.append(f"With over {MOST_PARAMETERS} parameters, no standard errors are computed.")
        return notes


@dataclass(eq=False, repr=False)
class MixtureClusterer(MixtureSettings, Clusterer):
    """A finite mixture that sees no outcome. A subclass adds the tables of its own estimates."""

    _: KW_ONLY
    random_state: Seed | None = 0

    @abstractmethod
    def _estimates(self, model: MixtureModel, mixture: Mixture) -> dict[str, pd.DataFrame]:
        """The components' estimates, by the name of their table."""

    def _choose(self, mixture: Mixture, improving: list[Optimum], fits: pd.DataFrame) -> int:
        """The number of classes, of those that have a lower criterion than any smaller number."""
        return improving[-1].k

    def posteriors(self, X: Data) -> pd.DataFrame:
        """Each class's probability under the fitted model, from whatever values a patient has.

        Parameters
        ----------
        X : Views, DataFrame, array, or dict of DataFrames or arrays
            Any patients, in the form and on the scale that `fit` had.

        Returns
        -------
        DataFrame
            A column for each cluster. A patient without any value, or who lacks a covariate, has no row.
        """
        views = as_views(X)
        if not isinstance(views, PreparedViews) and not self.mixture_.design.takes_counts:
            views = self.preparation_.apply(views)
        return self.mixture_.posteriors(views)[0]

    def search(
        self, mixture: Mixture, k: int, to_beat: float = np.inf, fewer: Optimum | None = None
    ) -> Optimum:
        """The best fit with k classes that these settings find.

        Parameters
        ----------
        mixture : Mixture
            From `MixtureModel.mixture`.
        k : int
            The number of classes.
        to_beat : float, optional
            No more than `starts` starts are made if `Mixture.criterion` stays far above this.
        fewer : Optimum, optional
            The best fit with one class less, from which further starts are made where optima abound.

        Returns
        -------
        Optimum
        """
        return self._search(mixture, k, self.random_state, to_beat, fewer)

    def _cluster(self, views: PreparedViews) -> pd.Series:
        problem = self._problem(views, self.notes_)
        patients, mixture, self.left_out_ = problem.patients, problem.mixture, problem.left_out
        self._require_patients(len(patients))
        optima, improving = self._optima(mixture, self.random_state)
        rows, partitions = [], {}
        for k, optimum in optima.items():
            posteriors = mixture.posteriors(optimum.parameters, k)
            order = membership_table(posteriors.T, patients)[1]
            optima[k], partitions[k] = mixture.reordered(optimum, order), posteriors[order].argmax(axis=0)
            rows.append(fit_indices(mixture, optimum, posteriors))
        self.tables_["bic"] = fits = pd.DataFrame(rows)
        k = improving[0].k if self.n_clusters else self._choose(mixture, improving, fits)

        self.mixture_ = model = self._model(problem, optima, k)
        self.log_likelihood_ = model.optimum.log_likelihood
        posteriors = mixture.posteriors(model.optimum.parameters, k)
        details = membership_columns(posteriors)
        if self.patience is None and len(optima) > 1:
            details |= {f"cluster_k{own}": labels for own, labels in partitions.items() if own > 1}
        self.patient_details_ = pd.DataFrame(details, patients)
        self.tables_ |= class_tables(model, mixture, posteriors) | self._estimates(model, mixture)
        self.notes_ += self._remarks(model, np.bincount(partitions[k], minlength=k))
        return pd.Series(partitions[k], patients)


def membership_columns(posteriors: np.ndarray) -> dict[str, np.ndarray]:
    columns = {f"membership_{number}": own for number, own in enumerate(posteriors)}
    return columns | {"probability": posteriors.max(axis=0)}


def class_tables(model: MixtureModel, mixture: Mixture, posteriors: np.ndarray) -> dict[str, pd.DataFrame]:
    """The classes' shares and mean posteriors, and the log odds of membership against class 0."""
    k, labels = model.k, posteriors.argmax(axis=0)
    sizes = np.bincount(labels, minlength=k)
    shares = model.estimates(lambda at: np.exp(mixture.log_priors(mixture.split(at, k)[0])).mean(axis=1))
    with np.errstate(invalid="ignore"):
        means = {f"membership_{g}": np.bincount(labels, own, k) / sizes for g, own in enumerate(posteriors)}
    classes = {"cluster": range(k), "patients": sizes, "share": shares["estimate"], "error": shares["error"]}
    tables = {"classes": pd.DataFrame(classes | means)}
    if k > 1:

        def log_odds(parameters: np.ndarray) -> np.ndarray:
            logits = mixture.split(parameters, k)[0]
            return ((logits[1:] - logits[0]) @ model.rotation.T).ravel()

        terms = ["intercept", *model.membership.terms()]
        names = {"cluster": np.arange(1, k).repeat(len(terms)), "term": terms * (k - 1)}
        tables["membership"] = pd.DataFrame(names | model.estimates(log_odds))
    return tables
