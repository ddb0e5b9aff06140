"""A guided method's groups for patients whose outcome it did not see, and the permutation test of them.

The folds belong to the outcomes, and a permutation moves the measurements. So each fold's guide is made once,
and the observed order is treated exactly like every other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from stratabench.cohort import NOISE, PreparedViews
from stratabench.errors import Declined
from stratabench.evaluation.survival.covariates import design, design_terms
from stratabench.evaluation.survival.sample import entry_times
from stratabench.methods._guided import Assignment, GuidedMethod
from stratabench.numerics.guide import Guide
from stratabench.numerics.random import stream
from stratabench.prepare import one_per_subject

FOLDS = 5
FEWEST_EVENTS = 10
ENOUGH_HITS = 50  # The p then has a relative error of a seventh.


def guide_of(
    outcome: pd.DataFrame, covariates: pd.DataFrame | None = None, strata: pd.Series | None = None
) -> tuple[pd.Index, Guide]:
    """The patients of an endpoint's table who have every covariate, in the guide's order, and the guide."""
    known = pd.DataFrame(index=outcome.index) if covariates is None else covariates.reindex(outcome.index)
    outcome = outcome[known.notna().all(axis=1)]
    time = outcome["time"].to_numpy(float) if "time" in outcome else np.ones(len(outcome))
    event = outcome["event"].to_numpy(bool)
    codes = np.zeros(len(time), int) if strata is None else pd.factorize(strata.reindex(outcome.index))[0] + 1
    guide = Guide(
        time, event, entry_times(outcome), design(known.loc[outcome.index]), codes, "time" not in outcome
    )
    order = np.lexsort((~event, time, codes))
    guide = replace(
        guide, strata=np.unique(codes, return_inverse=True)[1], terms=design_terms(known.loc[outcome.index])
    )
    return outcome.index[order], guide.take(order)


class HeldOut(NamedTuple):
    """For each patient of the guide, what the fit without their fold says.

    `groups` count from that fit's lowest risk. `risk` is the group's mid-rank less the fold's mean, which all
    fits share as a scale. `fits` has each fold's fit.
    """

    groups: np.ndarray
    risk: np.ndarray
    fits: list[Assignment]

    @property
    def ks(self) -> list[int]:
        return [int(fit.groups.max()) + 1 for fit in self.fits]


class PermutationTest(NamedTuple):
    """The score statistic of the held-out risk, and its p and its deviation over the `permutations`."""

    z: float
    p: float
    spread: float
    permutations: int


class Further(NamedTuple):
    """Another model to test the same held-out risk in. `places` are its patients' in the first guide."""

    places: np.ndarray
    guide: Guide
    two_sided: bool = False


@dataclass(frozen=True, eq=False)
class CrossFitting:
    """A guided method with one cohort's measurements, outcomes and folds. Make it with `of`.

    Attributes
    ----------
    patients : Index
        Every sample of the views, in the order of the method's answers.
    rows : ndarray
        Where the guide's patients stand among them: one sample of each subject.
    scored : ndarray
        Which of the guide's patients were still at risk at the landmark. The others only serve to learn.
    """

    method: GuidedMethod[Any]
    space: Any
    patients: pd.Index
    rows: np.ndarray
    guide: Guide
    scored: np.ndarray
    visits: pd.DataFrame | None = None
    seed: int = 0
    n_folds: int = FOLDS

    @classmethod
    def of(
        cls,
        method: GuidedMethod[Any],
        views: PreparedViews,
        outcome: pd.DataFrame,
        *,
        covariates: pd.DataFrame | None = None,
        strata: pd.Series | None = None,
        landmark: float | None = None,
        visits: pd.DataFrame | None = None,
        seed: int = 0,
        space: object = None,
    ) -> Self:
        """`outcome` is an endpoint's table from time 0. `views` end at the `landmark`; `visits` are whole.

        A `space` that the method has already made of these views is not made again.
        """
        views = views.sorted()
        if method.clusters_covariates:
            if covariates is None or (covariates := covariates.reindex(views.patients).dropna()).empty:
                raise Declined("It needs covariates, such as age and stage.")
            views = views.restrict(covariates.index)
            baseline = pd.DataFrame(design(covariates.loc[views.patients]), views.patients)
            views, covariates = replace(views, baseline=baseline), None
        start = landmark if landmark and "time" in outcome else -np.inf
        if start > 0 and not method.follows_visits:
            outcome = outcome[outcome["time"] > start]
        known = views.patients[views.patients.isin(outcome.index)]
        patients, guide = guide_of(outcome.loc[one_per_subject(known, views)], covariates, strata)
        scored = guide.time > start
        events = int(guide.event[scored].sum())
        if min(events, scored.sum() - events * guide.binary) < FEWEST_EVENTS:
            raise Declined(
                f"Guidance needs at least {FEWEST_EVENTS} people with the event"
                f"{' and as many without it' * guide.binary}, and {events:,} of {scored.sum():,} had it."
            )
        rows, followed = views.patients.get_indexer(patients), visits if method.follows_visits else None
        space = method.represent(views) if space is None else space
        return cls(method, space, views.patients, rows, guide, scored, followed, seed)

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold of each of the guide's patients. Every method gets the same for the same patients."""
        folds, rng = np.full(len(self.guide), -1), stream(self.seed, "folds")
        folds[self.scored] = self.guide.take(self.scored).folds(self.n_folds, rng)
        return folds

    @cached_property
    def _training(self) -> list[Guide]:
        return [self.guide.take(self.folds != fold) for fold in range(self.n_folds)]

    def _with_visits(self, rows: np.ndarray, guide: Guide) -> Guide:
        if self.visits is None:
            return guide
        places = self.patients[rows].get_indexer(self.visits.index)
        return replace(guide, visits=self.visits[places >= 0].set_axis(places[places >= 0]))

    @cached_property
    def _refit(self) -> GuidedMethod[Any]:
        return self.method.for_refits()

    def _assign(
        self, method: GuidedMethod[Any], rows: np.ndarray, guide: Guide, rng: np.random.Generator
    ) -> Assignment:
        return method.assign(self.space, rows, self._with_visits(rows, guide), rng)

    def fitted(self) -> Assignment:
        """The fit to all outcomes. Nothing may be said of those outcomes from it."""
        guide = self._with_visits(self.rows, self.guide)
        return self.method.assign(self.space, self.rows, guide, stream(self.seed, "method"))

    @cached_property
    def held_out(self) -> HeldOut:
        return self._held_out([self._refit] * self.n_folds, self.rows, stream(self.seed, "method"))

    def _held_out(
        self, methods: Sequence[GuidedMethod[Any]], rows: np.ndarray, rng: np.random.Generator
    ) -> HeldOut:
        found = HeldOut(np.full(len(rows), NOISE), np.zeros(len(rows)), [])
        for fold, (method, training) in enumerate(zip(methods, self._training, strict=True)):
            own = self.folds == fold
            found.fits.append(fit := self._assign(method, rows[~own], training, rng))
            found.groups[own] = fit.groups[rows[own]]
            found.risk[own] = _centred_risk(fit, rows[own])
        return found

    @cached_property
    def nested_risks(self) -> np.ndarray:
        """By fold: its own held-out risks, and the others' from fits that saw neither them nor that fold.

        A model that weighs the groups against covariates must learn from these, or it would overrate them.
        """
        risks, rng = np.tile(self.held_out.risk, (self.n_folds, 1)), stream(self.seed, "nested")
        for pair in combinations(range(self.n_folds), 2):
            training = ~np.isin(self.folds, pair)
            fit = self._assign(self._refit, self.rows[training], self.guide.take(training), rng)
            for outer, inner in (pair, pair[::-1]):
                risks[outer, self.folds == inner] = _centred_risk(fit, self.rows[self.folds == inner])
        return risks

    def pairs(self, risk: np.ndarray) -> np.ndarray:
        """The concordant and the usable pairs of each fold. Risks from two fits are never compared."""
        folds = (self.folds == fold for fold in range(self.n_folds))
        return np.array([self.guide.take(own).pairs(risk[own]) for own in folds])

    def concordance(self, risk: np.ndarray | None = None) -> float:
        """Harrell's C or the AUC over pairs within a fold, by default of the held-out groups."""
        right, usable = self.pairs(self.held_out.risk if risk is None else risk).sum(axis=0)
        return float(right / usable) if usable else np.nan

    @property
    def scores(self) -> np.ndarray | None:
        """Each patient's held-out continuous risk, if the method has one."""
        scores = np.zeros(len(self.rows))
        for fold, fit in enumerate(self.held_out.fits):
            if fit.score is None:
                return None
            scores[self.folds == fold] = fit.score[self.rows[self.folds == fold]]
        return scores

    def _permuted_risks(self) -> Iterator[np.ndarray]:
        rng, places = stream(self.seed, "permutations"), np.flatnonzero(self.scored)
        methods = [self._refit] * self.n_folds
        if self.visits is not None:
            # Later visits end with the outcome and may foretell it, though the early ones do not. Permuting
            # breaks that link, so a new choice of k would be too low, and the permuted z too near 0.
            methods = [clone(self._refit).set_params(n_clusters=k) for k in self.held_out.ks]
        while True:
            rows = self.rows.copy()
            rows[places] = rows[places[np.lexsort((rng.random(len(places)), self.guide.strata[places]))]]
            yield self._held_out(methods, rows, rng).risk

    def tests(
        self, permutations: int, further: Sequence[Further] = (), enough: int = ENOUGH_HITS
    ) -> list[PermutationTest]:
        """Test the held-out groups against the guide, and then in each further model.

        The statistic is divided by its own standard error, so follow-up may differ between the groups. A test
        ends once `enough` permutations have reached it, which keeps it exact (Besag & Clifford 1991).
        """
        models = [Further(np.flatnonzero(self.scored), self.guide.take(self.scored)), *further]
        two_sided = np.array([model.two_sided for model in models])

        def statistics(risk: np.ndarray) -> np.ndarray:
            return np.array([model.guide.null.z(risk[model.places]) for model in models])

        observed, drawn = statistics(self.held_out.risk), list[np.ndarray]()
        bound = np.where(two_sided, np.abs(observed), observed) - 1e-9
        hits, used = np.zeros(len(models), int), np.zeros(len(models), int)
        risks = self._permuted_risks()
        while len(drawn) < permutations and (going := hits < enough).any():
            drawn.append(z := statistics(next(risks)))
            hits += going & (np.where(two_sided, np.abs(z), z) >= bound)
            used += going
        p = np.where(hits < enough, (hits + 1) / (used + 1), hits / np.maximum(used, 1))
        spread = np.sqrt(np.mean(np.square(drawn), axis=0))
        return [
            PermutationTest(*own)
            for own in zip(*(a.tolist() for a in (observed, p, spread, used)), strict=True)
        ]


def _centred_risk(fit: Assignment, rows: np.ndarray) -> np.ndarray:
    risk = np.append(mid_ranks(fit.groups), 0.5)[fit.groups[rows]]
    return risk - risk.mean()


def mid_ranks(groups: np.ndarray) -> np.ndarray:
    """For each group, the share of the patients in lower ones, plus half its own."""
    sizes = np.bincount(groups[groups != NOISE])
    return (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1)
