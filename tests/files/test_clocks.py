"""Visits under any names: which column is the time, which are further clocks, and what is never merged."""

import numpy as np
import pandas as pd
import pytest

from stratabench import InputError
from stratabench.cohort import as_views

RNG = np.random.default_rng(0)
IDS = pd.Index(np.repeat([f"P{number:02}" for number in range(40)], 4), name="id")
GAPS = RNG.integers(200, 900, (40, 4))
STOP = GAPS.cumsum(axis=1).ravel()
DAY, NUMBER = STOP - GAPS.ravel(), np.tile([1, 2, 3, 4], 40)
AGE, DIED = np.repeat(RNG.uniform(50, 80, 40), 4) + DAY / 365.25, np.repeat(np.arange(40) % 3 == 0, 4)
CLEAN = pd.DataFrame(
    {"time": DAY * 1.0, "bili": RNG.normal(5, 1, 160), "alb": RNG.normal(3, 1, 160)}, IDS
).round(2)
MARKERS = CLEAN[["bili", "alb"]]


def assert_clean(visits, clean=CLEAN):
    pd.testing.assert_frame_equal(visits, clean, check_names=False)


@pytest.mark.filterwarnings("ignore::stratabench.cohort.WithheldWarning")
@pytest.mark.parametrize(
    ("start", "stop", "event"),
    [("tstart", "tstop", "endpt"), ("von", "bis", "tod"), ("t0", "time", "status")],
)
def test_start_stop_rows_give_visits_and_survival(start, stop, event, load):
    whole = {"gesamt": np.repeat(STOP[3::4], 4), "ende": DIED * 1}
    rows = MARKERS.assign(**whole, **{start: DAY, stop: STOP, event: DIED * (NUMBER == 4)})
    cohort = load(visits=(rows := rows.sample(frac=1, random_state=0)))
    assert_clean(cohort.views.visits)
    assert cohort.held_out.visits is None
    assert cohort.survival.sort_index().to_dict("list") == {
        "time": list(STOP[3::4]),
        "event": list(DIED[::4]),
    }
    assert_clean(as_views({"visits": rows}).visits)


@pytest.mark.parametrize(
    "clocks",
    [
        {"Visit": NUMBER, "MR Delay": DAY, "Age": AGE // 1},
        {"wave": NUMBER, "abstand": DAY, "age": AGE.round(1)},
        {"day": DAY, "alter": AGE // 1, "nr": NUMBER},
        {"day": DAY, "edad": AGE.round(2), "jahr": (AGE + 1940) // 1, "rest": np.repeat(STOP[3::4], 4) - DAY},
        {"day": DAY, "gap": np.where(NUMBER == 1, 0, np.diff(DAY, prepend=0))},
    ],
)
def test_further_clocks_are_no_markers(clocks, load):
    assert_clean(load(visits=MARKERS.assign(**clocks)).views.visits)
    assert_clean(as_views({"visits": MARKERS.assign(**clocks)}).visits)


def test_a_marker_that_always_rises_is_no_clock(load):
    height = np.repeat(RNG.normal(120, 5, 40), 4) + DAY * np.repeat(RNG.normal(6, 0.7, 40), 4) / 365
    table = CLEAN.assign(height=height.round(), stage=1.0 * (DAY > 900))
    assert_clean(load(visits=table).views.visits, table)


@pytest.mark.parametrize("counter", [{}, {"visit": NUMBER}])
def test_a_time_of_no_known_name_is_a_question(counter, folder, answer):
    assert_clean(answer(folder(visits=MARKERS.assign(tag=DAY, **counter)), "time: tag").views.visits)


def by_test(name, value):
    return CLEAN.melt("time", var_name=name, value_name=value, ignore_index=False)


@pytest.mark.parametrize(
    "table",
    [
        by_test("Untersuchung", "Wert").assign(Einheit="g/l", arm=np.tile(np.where(DIED, "a", "b"), 2)),
        by_test("what", "x").assign(code=lambda own: own["what"].str.upper(), upper=np.repeat([9, 7], 160)),
        by_test("exam", "reading").assign(row_id=range(320)),
    ],
)
def test_one_row_a_test_is_read_under_any_names(table, load):
    assert_clean(load(visits=table).views.visits)


def test_two_columns_of_values_are_a_question(folder, answer):
    path = folder(visits=by_test("exam", "raw").assign(adjusted=RNG.normal(size=320)))
    assert_clean(answer(path, "values_from: raw").views.visits)


def test_many_rows_at_one_time_are_never_merged_unasked(folder, answer):
    coarse = MARKERS.assign(year=DAY // 1500, tag=DAY)
    assert_clean(answer(folder(visits=coarse), "time: tag").views.visits)
    twice = pd.concat([CLEAN, CLEAN.assign(bili=CLEAN["bili"] + 0.1)]).sample(frac=1, random_state=0)
    assert len(answer(folder(visits=twice), "repeats: mean").views.visits) == 320
    with pytest.raises(InputError, match="160 of 320 rows repeat a patient"):
        as_views({"visits": twice})


@pytest.mark.parametrize(("time", "event"), [("futime", "status"), ("os_days", "os_event")])
def test_survival_that_each_visit_repeats_is_read(time, event, load):
    rows = CLEAN.assign(**{time: np.repeat(STOP[3::4], 4), event: DIED * 1})
    cohort = load(visits=rows.sample(frac=1, random_state=0))
    assert_clean(cohort.views.visits)
    assert cohort.survival.sort_index().to_dict("list") == {
        "time": list(STOP[3::4]),
        "event": list(DIED[::4]),
    }
