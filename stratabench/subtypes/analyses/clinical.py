"""The clinical variables by group: their summaries, their tests, and a typical patient."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench import evaluation
from stratabench.cohort import NOISE
from stratabench.cohort.columns.names import plain
from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation._enrichment import assessed
from stratabench.evaluation._labels import MAX_CLUSTERS
from stratabench.prepare.confounders import technical_roles
from stratabench.subtypes.result import Result

_MOST_LEVELS = 12
_TYPICAL_OTHERS = 2
_FEWEST_HELD, _NEARLY_WHOLE = 20, 0.9
_SEX = re.compile(r"(.* )?(sex|gender)")


@dataclass(frozen=True, eq=False)
class Clinical:
    """The variables of `Result.clinical`, against the groups."""

    result: Result

    @cached_property
    def seen(self) -> list[str]:
        """Those that were clustered: in a table, or as visits, whose baseline the metadata may repeat."""
        measured, visits = self.result.measured, self.result.visits
        clustered = [measured.as_read[view].columns for view in measured.clustered]
        clustered.append(pd.Index(visits.seen if visits else []))
        return [name for name in self.result.clinical if any(name in columns for columns in clustered)]

    @cached_property
    def technical(self) -> list[str]:
        """An origin, and sex beside omics, are technical: they are described, and are never findings."""
        return [name for name in technical_roles(self.result.cohort) if name in self.result.clinical]

    @cached_property
    def tests(self) -> pd.DataFrame | None:
        """Each variable's test against the groups; None where there is nothing to test."""
        result = self.result
        variables = result.clinical.drop(columns=self.technical, errors="ignore")
        if variables.empty or not 0 < result.groups.max() < MAX_CLUSTERS:
            return None
        tests = evaluation.enrichment(
            result.independent(), variables, used=self.seen, studies=result.cohort.studies, seed=result.seed
        )
        return tests if tests["p"].notna().any() else None

    @cached_property
    def descriptive_p(self) -> dict[str, float]:
        """For the variables that cannot be findings, since they were clustered or are technical."""
        variables, labels = self.result.clinical, self.result.independent()
        described = [name for name in variables if name in {*self.seen, *self.technical}]
        if not described or not 1 < len(set(labels) - {NOISE}) <= MAX_CLUSTERS:
            return {}
        table = variables[described].apply(assessed)

        def tested(studies: pd.Series | None) -> pd.Series:
            found = evaluation.feature_differences(labels, table, counts=False, studies=studies)
            return found.features.set_index("feature")["p"]

        p = tested(studies := self.result.cohort.studies)
        if studies is not None and STUDY in p.index:
            p[STUDY] = tested(None)[STUDY]
        return dict(p.items())

    @property
    def age(self) -> str | None:
        """The variable that gives it."""
        variables = self.result.clinical
        for name in evaluation.choose_covariates(variables).columns[:1]:
            if "age" in plain(name).split() and _is_measured(variables[name]):
                return name
        return None

    @property
    def sex(self) -> str | None:
        """The variable that gives it, unless nearly all are of one."""
        columns = self.result.clinical.items()
        return next((name for name, own in columns if _SEX.fullmatch(plain(name)) and _is_mixed(own)), None)

    @property
    def distinctive(self) -> list[str]:
        """The other variables that differ most between the groups."""
        if (tests := self.tests) is None:
            return []
        enriched = tests[tests["enriched"] & ~tests["variable"].isin([self.age, self.sex])]
        ranked = enriched.sort_values("p_asymptotic")["variable"]
        telling = (name for name in ranked if _tells_apart(self.result.clinical[name], self.result.groups))
        return list(islice(telling, _TYPICAL_OTHERS))

    def typical(self, name: str) -> "dict[int, float | Commonest]":
        """Each group's median, or its commonest value."""
        column = self.result.clinical[name]
        summary = pd.Series.median if _is_measured(column) else Commonest.of
        return {group: summary(own) for group, own in assessed(column).dropna().groupby(self.result.groups)}

    @property
    def held(self) -> "dict[int, Held]":
        """For each group, the level that lies nearly whole in it, and is least likely to do so by chance.

        Such a level marks the group even where most of its patients lack it.
        """
        result, tests = self.result, self.tests
        names = [] if tests is None else tests.loc[tests["enriched"], "variable"]
        columns = {name: assessed(result.clinical[name]) for name in names} | result.known_classes
        told = {*self.distinctive, *list(result.known_classes)[:1]}  # By their commonest level.
        best: dict[int, tuple[float, Held]] = {}
        for name, column in columns.items():
            if _is_measured(column) or column.nunique() > _MOST_LEVELS:
                continue
            counts = column.dropna().groupby(result.groups).value_counts().unstack(fill_value=0)
            totals, by_chance = counts.sum(), counts.sum(axis=1) / counts.to_numpy().sum()
            for level in totals.index[(totals >= _FEWEST_HELD) & (counts.max() >= _NEARLY_WHOLE * totals)]:
                group = counts[level].idxmax()
                if name in told and level == counts.loc[group].idxmax():
                    continue
                held = Held(name, level, int(counts.loc[group, level]), int(totals[level]))
                surprise = -held.inside * np.log(by_chance[group])
                if group != NOISE and by_chance[group] < 2 / 3 and surprise > best.get(group, (0,))[0]:
                    best[group] = surprise, held
        return {group: held for group, (_, held) in best.items()}


class Held(NamedTuple):
    """Of the `total` patients with this level of a variable, `inside` are in one group."""

    variable: str
    level: object
    inside: int
    total: int


class Commonest(NamedTuple):
    """A value with its share of the `known` values."""

    value: object
    share: float
    known: int

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        counts = values.value_counts()
        return cls(counts.index[0], counts.iloc[0] / len(values), len(values))


class Summary(NamedTuple):
    """One variable in several sets of patients. Every array has an entry for each set.

    A measurement has `quartiles`, which are NaN for an empty set. A category has `counts` of its commonest
    levels, and of any `others` together.
    """

    known: np.ndarray
    missing: np.ndarray
    quartiles: np.ndarray | None = None
    counts: Sequence[tuple[object, np.ndarray]] = ()
    others: np.ndarray | None = None

    @classmethod
    def of(cls, column: pd.Series, members: np.ndarray) -> Self:
        """`members` has a row for each set, which marks its patients."""

        def count(patients: np.ndarray) -> np.ndarray:
            return members[:, patients].sum(axis=1)

        column = assessed(column)
        known = column.notna().to_numpy()
        if _is_measured(column):
            sets = (column.to_numpy()[member & known] for member in members)
            quartiles = [np.quantile(own, [0.25, 0.5, 0.75]) if len(own) else [np.nan] * 3 for own in sets]
            return cls(count(known), count(~known), np.array(quartiles))
        codes, levels = pd.factorize(column, sort=True)
        common = np.sort(np.argsort(-np.bincount(codes[known]), kind="stable")[:_MOST_LEVELS])
        counts = [(levels[code], count(codes == code)) for code in common]
        others = count(known & ~np.isin(codes, common)) if len(common) < len(levels) else None
        return cls(count(known), count(~known), counts=counts, others=others)


def _is_measured(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > 2


def _tells_apart(column: pd.Series, labels: pd.Series) -> bool:
    """A category does so only if its commonest value is not the same in every group."""
    if _is_measured(column):
        return True
    counts = column.dropna().groupby(labels).value_counts().unstack(fill_value=0)
    return bool(counts.idxmax(axis=1).nunique() > 1)


def _is_mixed(column: pd.Series) -> bool:
    return bool(column.value_counts(normalize=True).max() < 0.95)
