"""What is made of the held-out groups, against calculations by hand."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy import stats

from stratabench.cohort import Endpoint, Views
from stratabench.fitting.cross_fitting import CrossFitting, Further
from stratabench.fitting.guidance import Task, held_out_table
from stratabench.fitting.guidance import tested as all_tests
from stratabench.methods import GuidedMethod
from stratabench.methods._guided import Assignment
from stratabench.prepare import prepared

RNG, IDS = np.random.default_rng(0), pd.Index([f"s{number:02}" for number in range(60)])
TABLE = pd.DataFrame(RNG.normal(size=(60, 3)), IDS, ["marker", "age", "weight"])
VIEWS = prepared(Views({"assay": TABLE}))
DEATH = pd.DataFrame({"time": RNG.exponential(np.exp(-TABLE["marker"])), "event": True}, IDS)


@dataclass(eq=False)
class Cuts(GuidedMethod):
    """It cuts the marker, but puts each patient whose outcome it saw in the lowest group."""

    cuts: tuple = (-0.5, 1.0)
    shown: list = field(default_factory=list)

    def represent(self, views):
        return views["assay"].loc[views.patients, "marker"]

    def assign(self, space, rows, guide, rng):
        self.shown.append(space.index[rows])
        groups = np.searchsorted(self.cuts, space.to_numpy())
        groups[rows] = 0
        return Assignment(groups)


def test_a_held_out_risk_is_the_groups_mid_rank_less_its_folds_mean():
    crossing = CrossFitting.of(Cuts(), VIEWS, DEATH)
    for fold, fit in enumerate(crossing.held_out.fits):
        ranks = stats.rankdata(fit.groups)[crossing.rows[crossing.folds == fold]] / 60
        assert crossing.held_out.risk[crossing.folds == fold] == pytest.approx(ranks - ranks.mean())


def test_each_test_stops_at_its_own_last_hit_and_looks_to_the_sides_that_it_asks(monkeypatch):
    unrelated = DEATH.assign(time=np.exp(-TABLE["weight"] - 0.15 * TABLE["marker"]))
    crossing = CrossFitting.of(Cuts(), VIEWS, unrelated)
    drawn = np.random.default_rng(1).normal(size=(200, 60))
    monkeypatch.setattr(CrossFitting, "_permuted_risks", lambda _: iter(drawn))
    z, observed = np.array([crossing.guide.null.z(own) for own in drawn]), crossing.held_out.risk
    one, two = crossing.tests(200, [Further(np.arange(60), crossing.guide, two_sided=True)], enough=10)
    assert one.z == two.z == crossing.guide.null.z(observed) > 0
    stops = [np.flatnonzero(own >= one.z)[9] + 1 for own in (z, np.abs(z))]
    assert [one.permutations, two.permutations] == stops and stops[0] > stops[1]
    assert [one.p, two.p] == [10 / stop for stop in stops]
    assert one.spread == pytest.approx(np.sqrt(np.mean(z[: stops[0]] ** 2)))
    assert crossing.tests(20)[0].p == (1 + np.sum(z[:20] >= one.z)) / 21


def test_nested_risks_come_from_fits_that_saw_neither_fold():
    crossing = CrossFitting.of(method := Cuts(), VIEWS, DEATH)
    folds = pd.Series(crossing.folds, crossing.patients[crossing.rows])
    assert (crossing.nested_risks.std(axis=1) > 0).all()
    unseen = [frozenset(folds.drop(own)) for own in method.shown[5:]]
    assert len(set(unseen)) == 10 and {len(own) for own in unseen} == {2}


def test_covariates_are_weighed_in_the_other_folds_and_a_further_endpoint_may_go_either_way():
    reverse = Endpoint("discharge", DEATH.assign(time=1 / DEATH["time"]))
    task = Task("OS", (Endpoint("OS", DEATH), reverse), TABLE[["age", "weight"]])
    crossing = task.crossing(Cuts(), VIEWS, seed=0)
    tests = all_tests(crossing, task, 40, TABLE[[]], {})
    assert tests["z"][1] < -2 and tests["p"][1] < 0.05
    patients, expected = crossing.patients[crossing.rows], []
    for fold, nested in enumerate(crossing.nested_risks):
        table, own = DEATH.join(task.covariates).loc[patients].assign(risk=nested), crossing.folds == fold
        fits = (
            CoxPHFitter().fit(each[~own], "time", "event") for each in (table.drop(columns="risk"), table)
        )
        expected.append(
            [concordance_index(table["time"][own], -fit.predict_partial_hazard(table[own])) for fit in fits]
        )
    found = tests.loc[0, ["concordance_of_covariates", "concordance_of_both"]]
    assert found.tolist() == pytest.approx(np.mean(expected, axis=0), abs=0.002)


def test_those_who_left_by_the_landmark_neither_guide_nor_are_tested():
    crossing = CrossFitting.of(Cuts(), VIEWS, DEATH, landmark=0.3)
    assert set(crossing.patients[crossing.rows]) == set(IDS[DEATH["time"] > 0.3]) != set(IDS)


def test_every_sample_of_a_subject_is_placed_by_the_fit_without_that_subject():
    people = pd.Series(np.arange(60) // 2, IDS).astype(str)
    crossing = CrossFitting.of(Cuts(), prepared(Views({"assay": TABLE}, subjects=people)), DEATH)
    marker = TABLE["marker"][crossing.patients].to_numpy()
    table = held_out_table(crossing, np.arange(60) % 3, people[crossing.patients])
    assert table["held_out"].tolist() == np.searchsorted(Cuts.cuts, marker).tolist()
    assert (table["fold"].groupby(people).nunique() == 1).all() and table["fold"].notna().all()


def test_a_fold_with_more_groups_than_the_whole_fit_is_matched_by_rank():
    """Each fold's upper groups lie in the top fifth of the patients, and its lowest holds the median."""
    crossing = CrossFitting.of(Cuts(), VIEWS, DEATH)
    table = held_out_table(crossing, (np.arange(60) >= 45).astype(int), IDS.to_series()[crossing.patients])
    assert table["held_out"][IDS].tolist() == (TABLE["marker"] > Cuts.cuts[0]).tolist()
