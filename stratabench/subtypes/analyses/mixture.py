"""What a paper on a mixture model reports: the fits from one class on, their tests, and the third step."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench.cohort import PreparedViews
from stratabench.evaluation._contingency import q_values
from stratabench.evaluation._three_step import ClassEffects, FirstStep, class_effects, class_means
from stratabench.evaluation.survival.covariates import design
from stratabench.evaluation.survival.sample import study_codes
from stratabench.fitting.request import Request
from stratabench.methods._mixture import MOST_PARAMETERS, MixtureClusterer, MixtureModel, fit_indices
from stratabench.numerics.mixtures import ComponentsWithPrior, Mixture, Optimum
from stratabench.numerics.random import stream
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.result import Result
from stratabench.system.workers import ordered_map

DRAWS = 99
DRAWN_PATIENTS = 1000
_ENOUGH_EXCEEDING = 10
_MOST_VARIABLES = 60
_MOST_LEVELS = 6
_FEWEST_KNOWN = 5  # Patients of each class, for a mean with a standard error.


class Bootstrap(NamedTuple):
    """The test of k classes against one fewer: twice the gain in log-likelihood, its p, and the draws."""

    ratio: float
    p: float
    draws: int


def bootstrap_test(mixture: Mixture, fewer: Optimum, more: Optimum, starts: int, seed: int) -> Bootstrap:
    """It stops once ten draws have gained as much, which leaves p exact (Besag & Clifford 1991)."""
    gain, sample = more.log_likelihood - fewer.log_likelihood, mixture.sample(DRAWN_PATIENTS)
    exceeding, streams = 0, stream(seed, f"bootstrap of {more.k} classes").spawn(DRAWS)
    with ordered_map(lambda rng: sample.gains_as_much(fewer, gain, starts, rng), streams) as answers:
        for draws, answer in enumerate(answers, 1):
            if (exceeding := exceeding + answer) == _ENOUGH_EXCEEDING:
                return Bootstrap(2 * gain, exceeding / draws, draws)
    return Bootstrap(2 * gain, (exceeding + 1) / (DRAWS + 1), DRAWS)


@dataclass(frozen=True, eq=False)
class FittedMixture:
    """A result's mixture, with the `views` and `patients` to which it was fitted."""

    result: Result
    model: MixtureModel
    views: PreparedViews
    patients: pd.Index
    mixture: Mixture

    @classmethod
    def of(cls, result: Result) -> Self | None:
        """None also after guidance, since none of these tests would then be valid."""
        if (model := result.fit.mixture) is None or result.fit.guidance:
            return None
        views = result.views
        views = views.restrict(views.patients.difference(views.copies.index)).sorted()
        patients, mixture, _ = model.mixture(views)
        return cls(result, model, views, patients, mixture)

    @cached_property
    def estimator(self) -> MixtureClusterer:
        estimator = Request.repeating(self.result.fit).estimator()
        assert isinstance(estimator, MixtureClusterer)
        return estimator

    @cached_property
    def optima(self) -> dict[int, Optimum]:
        """Those of the fit. Beside a given k, also every smaller one and the next."""
        optima, k = dict(self.model.optima), self.model.k
        if self.result.fit.k:
            lowest = self.mixture.criterion(self.model.optimum)
            for other in range(1, min(k + 1, len(self.patients) - 1) + 1):
                if other not in optima:
                    optima[other] = self.estimator.search(self.mixture, other, lowest, optima.get(other - 1))
        return dict(sorted(optima.items()))

    @property
    def has_prior(self) -> bool:
        """If so, the evidence compares the numbers of classes, and no likelihood-ratio test."""
        return isinstance(self.mixture.components, ComponentsWithPrior)

    @cached_property
    def tests(self) -> dict[int, Bootstrap]:
        """Of the chosen k and of the next, each against one class fewer."""
        optima, starts, seed = self.optima, self.estimator.starts, self.result.seed
        return {
            k: bootstrap_test(self.mixture, optima[k - 1], optima[k], starts, seed)
            for k in (self.model.k, self.model.k + 1)
            if not self.has_prior
            and {k - 1, k} <= optima.keys()
            and self.mixture.free_parameters(k) <= MOST_PARAMETERS
        }

    @cached_property
    def indices(self) -> pd.DataFrame:
        rows = []
        for k, optimum in self.optima.items():
            posteriors = self.mixture.posteriors(optimum.parameters, k)
            sizes = np.sort(np.bincount(posteriors.argmax(axis=0), minlength=k))[::-1]
            rows.append(
                fit_indices(self.mixture, optimum, posteriors) | {"sizes": ", ".join(map(str, sizes))}
            )
        table, own = pd.DataFrame(rows), self.result.fit.tables["bic"].set_index("k")
        table["bootstrap_p"] = table["k"].map({k: test.p for k, test in self.tests.items()}).astype(float)
        return table.join(own[own.columns.difference(table.columns)], on="k")

    @cached_property
    def _first_step(self) -> FirstStep | None:
        if self.model.uncertainty is None or self.model.k < 2 or not self.model.optimum.smallest:
            return None
        return FirstStep(self.patients, self.mixture, self.model.optimum, self.model.uncertainty)

    @property
    def _clustered(self) -> list[Hashable]:
        """The variables whose distribution in each class the model describes."""
        given = self.model.baseline_variables()
        return [name for own in self.model.design.columns().values() for name in own if name not in given]

    def effects(self, outcome: Outcome, *, adjusted: bool = False) -> ClassEffects | None:
        """The classes' ratios for an endpoint, with or without the result's covariates."""
        known = self.result.covariates if adjusted else self.result.covariates[[]]
        known = known.replace([np.inf, -np.inf], np.nan).dropna()
        table = outcome.table[outcome.table.index.isin(self.patients.intersection(known.index))]
        if self._first_step is None or outcome.why_untested or not table["event"].any():
            return None
        known, is_clustered = known.loc[table.index], known.columns.isin(self._clustered)
        studies = study_codes(table)[:, None]  # Each joined cohort has its own risk and mix of classes.
        covariates = np.hstack(
            [design(known.loc[:, ~is_clustered]), studies == np.arange(1, studies.max() + 1)]
        )
        with_events = sorted(set(outcome.labels[table.index[table["event"]]]))
        reference = next((own for own in with_events if own == self.result.reference), with_events[0])
        return class_effects(
            self._first_step, table, covariates, reference, design(known.loc[:, is_clustered])
        )

    @cached_property
    def means(self) -> pd.DataFrame:
        """Of the clinical variables that the model did not see. A category's level has its share."""
        labels = self.result.independent()
        labels = labels[labels.index.isin(self.patients)]
        table = self.result.clinical.drop(
            columns=[*self._clustered, *self.model.baseline_variables()], errors="ignore"
        )
        numbers = {}
        for name, column in table.reindex(labels.index).items():
            if column.nunique() < 2 or column.notna().groupby(labels).sum().min() < _FEWEST_KNOWN:
                continue
            if pd.api.types.is_numeric_dtype(column.dtype):
                numbers[str(name)] = column
            elif len(levels := sorted(column.dropna().unique(), key=str)) <= _MOST_LEVELS:
                for level in levels[len(levels) == 2 :]:
                    numbers[f"{name} = {level}"] = (column == level).astype(float).where(column.notna())
        if self._first_step is None or not numbers:
            return pd.DataFrame()
        means = class_means(
            self._first_step, pd.DataFrame(numbers).iloc[:, :_MOST_VARIABLES], self.result.cohort.studies
        )
        if means.empty:
            return means
        tests = means.groupby("variable", sort=False)["p"].first()
        return means.assign(q=means["variable"].map(pd.Series(q_values(tests.to_numpy()), tests.index)))
