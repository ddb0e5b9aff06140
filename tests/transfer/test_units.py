"""Cohorts that count time in other units than each other, or than the model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stratabench
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.simulators import trajectories
from stratabench.transfer.joining import join_cohorts

MONTH = 30.4375


def tables(seed, unit="days", column=None):
    days = {"days": 1, "months": MONTH}[unit]
    visits = trajectories(n=40, k=2, visits=4, noise=0.2, seed=seed).views.visits
    visits = visits.assign(time=visits["time"] / days).rename(index=f"{seed}{{}}".format)
    ends = visits["time"].groupby(level=0).max() * np.random.default_rng(seed).uniform(1, 3, 40)
    return {
        "visits": visits.rename(columns={"time": column or unit}),
        "survival": pd.DataFrame({f"os_{unit}": ends, "os_event": 1}),
    }


@pytest.fixture(scope="module")
def found():
    """Only its survival states the unit."""
    return stratabench.cluster(tables(0, column="time"), method="slopes_kmeans", k=2, say=None)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_new_patients_visits_and_survival_are_put_in_the_models_unit(found, is_loaded):
    days, months = (tables(1, unit) for unit in ("days", "months"))
    months = stratabench.load_cohort(months) if is_loaded else months
    pd.testing.assert_frame_equal(found.predict(months), found.predict(days))
    expected = found.validate(days).survival
    assert expected["hazard_ratio"].notna().all()
    pd.testing.assert_frame_equal(found.validate(months).survival, expected)


def test_joined_visits_share_one_unit_with_every_endpoint():
    def joined(unit):
        first, second = (stratabench.load_cohort(own) for own in (tables(0), tables(1, unit)))
        return join_cohorts([replace(second, name="b"), replace(first, name="a")])

    days, mixed = joined("days"), joined("months")
    pd.testing.assert_frame_equal(mixed.views.visits, days.views.visits)
    pd.testing.assert_frame_equal(mixed.survival, days.survival)
    assert "b: Times were converted from months to days." in mixed.account.notes


def test_joined_endpoints_are_converted_with_their_entries_and_no_batch_spans_two_studies():
    def study(name, unit):
        ids = pd.Index([f"{name}1", f"{name}2"])
        table = pd.DataFrame({"time": [2.0, 4], "event": True, "entry": [0, 1.0]}, ids)
        metadata = pd.DataFrame({"batch": pd.Categorical(["A", "B"])}, ids)
        views = Views({"clinical": pd.DataFrame({"age": [50.0, 60]}, ids)})
        return Cohort(views, metadata=metadata, name=name, endpoints=(Endpoint("OS", table, unit),))

    joined = join_cohorts([study("a", "months"), study("b", "years")])
    assert joined.endpoints[0].unit == "months"
    assert joined.survival[["time", "entry"]].to_numpy().tolist() == [[2, 0], [4, 1], [24, 0], [48, 12]]
    assert joined.metadata["batch"].nunique() == 4
