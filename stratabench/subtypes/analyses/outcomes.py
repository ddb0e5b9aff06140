"""Each endpoint by group: its tests, its ratios, and what the groups add to what is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from stratabench import evaluation
from stratabench.cohort import NOISE, Endpoint
from stratabench.cohort.endpoint import DAYS_IN, STUDY
from stratabench.evaluation import AdjustedCox, EndpointTest, LogRank, Proportionality, TreatmentEffects
from stratabench.evaluation._contingency import q_values
from stratabench.evaluation._labels import MAX_CLUSTERS
from stratabench.evaluation.survival.covariates import MOST_LEVELS
from stratabench.evaluation.survival.excess import observed_over_expected
from stratabench.prepare.landmark import survival_from
from stratabench.subtypes.analyses.differences import largest_groups
from stratabench.subtypes.result import Result

_FEWEST = 5  # Patients in a cluster, and events for each term of a model (Vittinghoff & McCulloch 2007).
MOST_PAIRED = 12
_MOST_KNOWN_CLASSES = 3
_HORIZONS = {
    **{"24 hours": 1, "7 days": 7, "28 days": 28, "90 days": 90, "6 months": 182.625},
    **{"1 year": 365.25, "3 years": 1095.75, "5 years": 1826.25, "10 years": 3652.5},
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """`labels` are of the patients who have the endpoint, whose clock starts at any landmark.

    A test is None where it has nothing to compare.
    """

    result: Result
    endpoint: Endpoint
    labels: pd.Series

    @classmethod
    def every(cls, result: Result) -> list["Outcome"]:
        """The primary endpoint first."""
        outcomes = []
        for endpoint in result.cohort.endpoints:
            table = endpoint.table
            if endpoint.kind != "binary":
                table = survival_from(table, result.landmark)
            own = result.independent(table)
            outcomes.append(cls(result, replace(endpoint, table=table.loc[own.index]), own))
        return outcomes

    @property
    def table(self) -> pd.DataFrame:
        return self.endpoint.table

    @property
    def timed(self) -> bool:
        return self.endpoint.kind != "binary"

    @property
    def has_grays_test(self) -> bool:
        return self.endpoint.kind == "competing" and "entry" not in self.table

    @cached_property
    def why_untested(self) -> str:
        groups = self.labels[self.labels != NOISE].nunique()
        if self.labels.empty:
            return "it is known for no clustered patient"
        if not self.table["event"].any():
            return "no clustered patient had the event"
        if groups > MAX_CLUSTERS:
            return f"there are over {MAX_CLUSTERS} clusters"
        return "it is known in one cluster only" if groups < 2 else ""

    @cached_property
    def logrank(self) -> LogRank | None:
        if self.why_untested or self.endpoint.kind != "survival" or {"entry", STUDY} & set(self.table):
            return None
        return evaluation.logrank_test(self.labels, self.table, seed=self.result.seed)

    @cached_property
    def test(self) -> EndpointTest | None:
        if (found := self.logrank) is not None:
            about = self.endpoint.name, self.endpoint.kind, "log-rank test"
            return EndpointTest(*about, found.chi2, found.df, found.p, found.n, found.events)
        if self.why_untested:
            return None
        return evaluation.endpoint_test(self.labels, self.endpoint, seed=self.result.seed)

    def _beyond(self, covariates: pd.DataFrame) -> AdjustedCox | None:
        if self.why_untested or not self.timed or covariates.empty:
            return None
        adjusted = evaluation.adjusted_cox(self.labels, self.table, covariates, seed=self.result.seed)
        return adjusted if np.isfinite(adjusted.p) else None

    @cached_property
    def adjusted(self) -> AdjustedCox | None:
        return self._beyond(self.result.covariates)

    @cached_property
    def beyond_classes(self) -> dict[str, AdjustedCox]:
        """What the groups add to each of the first kinds of known class."""
        known = [each for each in self.result.known_classes.items() if each[1].nunique() <= MOST_LEVELS]
        tests = {name: self._beyond(classes.to_frame(name)) for name, classes in known[:_MOST_KNOWN_CLASSES]}
        return {name: test for name, test in tests.items() if test is not None}

    def is_rough(self, test: AdjustedCox) -> bool:
        """Whether the likelihood ratio's chi-square approximation is in doubt."""
        tiny = (self.labels.value_counts() < _FEWEST).mean() > 0.25
        return bool(tiny or test.events < _FEWEST * test.coefficients)

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """Hazard ratios without covariates."""
        return evaluation.hazard_ratios(self.labels, self.table, reference=self.result.reference)

    @cached_property
    def adjusted_ratios(self) -> pd.DataFrame:
        """Against the same reference, although another group may be the largest among complete cases."""
        is_reference = (self.ratios["hazard_ratio"] == 1) & self.ratios["low"].isna()
        reference = next(iter(self.ratios.loc[is_reference, "cluster"]), None)
        return evaluation.hazard_ratios(self.labels, self.table, self.result.covariates, reference=reference)

    @cached_property
    def proportionality(self) -> Proportionality | None:
        if self.test is None or not self.timed:
            return None
        test = evaluation.proportional_hazards(self.labels, self.table)
        return test if test.df else None

    @cached_property
    def rates(self) -> pd.DataFrame:
        return evaluation.event_rates(self.labels, self.table)

    @cached_property
    def medians(self) -> pd.DataFrame:
        return evaluation.median_survival(self.labels, self.table)

    @property
    def follow_up(self) -> float:
        """Its median, or NaN."""
        return evaluation.median_follow_up(self.table) if self.timed else np.nan

    @cached_property
    def at_horizons(self) -> pd.DataFrame:
        return evaluation.survival_at(self.labels, self.table, list(self.horizons.values()))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        labels = largest_groups(self.labels, MOST_PAIRED)
        return evaluation.pairwise_tests(labels, self.endpoint, seed=self.result.seed)

    @cached_property
    def by_risk(self) -> list[int]:
        """The groups that are large enough to judge, by observed over expected events, the highest first."""
        risk = observed_over_expected(self.labels, self.endpoint)
        judged = risk[(self.labels.value_counts()[risk.index] >= _FEWEST) & (risk.index != NOISE)]
        return list(judged.sort_values(ascending=False, kind="stable").index)

    @cached_property
    def horizons(self) -> dict[str, float]:
        """Up to three round times, at which a tenth of the patients were still followed."""
        end = float(self.table["time"].quantile(0.9))
        if unit := self.endpoint.unit:
            times = {name: days / DAYS_IN[unit] for name, days in _HORIZONS.items()}
            if reached := [(name, time) for name, time in times.items() if end / 20 < time <= end]:
                return dict(reached[-3:])
        ticks = [time for time in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 < time <= end]
        return {f"{time:g} {unit}" if unit else f"time {time:g}": float(time) for time in ticks[-3:]}

    @cached_property
    def treatment(self) -> TreatmentEffects | None:
        if (name := self.result.choices.treatment) is None or self.why_untested:
            return None
        return evaluation.treatment_effects(
            self.labels, self.endpoint, self.result.variables[name], self.treatment_covariates
        )

    @property
    def treatment_covariates(self) -> pd.DataFrame:
        return self.result.covariates.drop(columns=self.result.choices.treatment, errors="ignore")


def are_few(events: int, groups: int) -> bool:
    """Whether so many events can show only a large difference between so many groups."""
    return events < 2 * _FEWEST * groups


def tests_together(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The test of each endpoint that has one, with its false discovery rate `q`."""
    tests = pd.DataFrame([each.test for each in outcomes if each.test], columns=EndpointTest._fields)
    return tests.assign(q=q_values(tests["p"].to_numpy(dtype=float)))
