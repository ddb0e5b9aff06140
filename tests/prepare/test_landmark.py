from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stratabench.cohort import Cohort, Views
from stratabench.errors import InputError
from stratabench.prepare.landmark import default_landmark, survival_from, views_until
from stratabench.simulators import trajectories


def test_nine_in_ten_have_had_their_third_visit_by_the_default_landmark():
    cohort = trajectories(visits=7, dropout=True, schedule=False, shuffle=True)
    third = np.sort(cohort.views.visits.sort_values("time").groupby(level=0)["time"].nth(2))
    assert default_landmark(cohort) == third[int(np.ceil(0.9 * len(third))) - 1]


def test_a_schedule_moves_the_landmark_to_the_last_visit_that_most_attend():
    assert default_landmark(trajectories(visits=5, mistiming=0)) == 4 * 182
    assert default_landmark(trajectories(visits=30, mistiming=0, dropout=True)) < 7 * 182


def test_two_visits_and_repeated_rows_give_the_second_time():
    cohort = trajectories(visits=2, mistiming=0, schedule=False)
    assert default_landmark(replace(cohort, views=Views(visits=pd.concat([cohort.views.visits] * 2)))) == 182


def test_there_is_no_landmark_without_visits_or_survival():
    cohort = trajectories(n=10)
    assert default_landmark(replace(cohort, survival=None, endpoints=())) is None
    assert default_landmark(replace(cohort, views=Views())) is None


def test_visits_are_kept_up_to_and_at_the_landmark():
    cohort = trajectories(n=10, mistiming=0)
    assert set(views_until(cohort, 182).visits["time"]) == {0, 182}
    with pytest.raises(InputError, match="later landmark"):
        views_until(cohort, -1)


def test_only_those_still_at_risk_are_scored_and_the_clock_restarts():
    survival = pd.DataFrame({"time": [5.0, 10, 12, 30], "event": [True, True, True, False]}, list("abcd"))
    assert survival_from(survival, 10).to_dict("split")["data"] == [[2, True], [20, False]]
    assert survival["time"].tolist() == [5, 10, 12, 30]


def visited(times, schedule=None, **markers):
    """A cohort with one subject for each list of times."""
    visits = pd.Series(times).explode().astype(float).to_frame("time").assign(**{"y": 1.0} | markers)
    return Cohort(Views(visits=visits, schedule=schedule), pd.DataFrame({"time": [9.0], "event": True}))


@pytest.mark.parametrize(("attending", "landmark"), [(6, 30), (5, 20)])
def test_a_planned_visit_counts_if_six_in_ten_attend(attending, landmark):
    times = [[0, 10, 20, 30]] * attending + [[0, 10, 20]] * (10 - attending)
    assert default_landmark(visited(times, (0, 10, 20, 30))) == landmark


def test_the_landmark_of_odd_visits():
    assert default_landmark(visited([[-3, -2, -1]])) == 0
    assert default_landmark(visited([[0, 1, 2, 3]], y=[1, np.nan, 1, 1], z=np.nan)) == 3
    assert default_landmark(visited([[50, 60]], (0, 1))) == 60
    assert (
        default_landmark(visited([[0, 1]], y=np.nan)) is default_landmark(visited([[0, 1]], y="text")) is None
    )


def test_entry_moves_with_the_clock_and_no_landmark_changes_nothing():
    survival = pd.DataFrame({"time": [12.0, 30], "event": True, "entry": [3.0, 14]})
    assert survival_from(survival, 10)[["time", "entry"]].to_numpy().tolist() == [[2, 0], [20, 4]]
    cohort = visited([[0, 1]])
    assert survival_from(survival, None) is survival and views_until(cohort, None) is cohort.views
    assert views_until(Cohort(), 5).frames == {}


def test_a_landmark_of_0_keeps_an_event_at_time_0():
    survival = pd.DataFrame({"time": [0.0, 3], "event": True})
    assert survival_from(survival, 0).equals(survival)
