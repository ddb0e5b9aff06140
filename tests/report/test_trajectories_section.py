from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.fitting.fit import Fit
from stratabench.report.sections import clinical
from stratabench.report.sections.trajectories import build
from stratabench.simulators import trajectories
from stratabench.subtypes.result import Result


def blocks_of(cohort, labels=None, landmark=None, views_used=("visits",), **params):
    labels = cohort.labels["shape"].cat.codes.astype(int) if labels is None else labels
    result = Result(cohort, [Fit("any", params, views_used, labels, 0, landmark=landmark)])
    sections = build(result) + clinical.build(result)
    return {getattr(block, "name", block): block for section in sections for block in section.blocks}


def test_curves_and_table_stop_at_the_landmark():
    blocks = blocks_of(trajectories(n=30, visits=6, mistiming=0, offset=0, noise=0), landmark=364)
    panels = blocks["trajectories"].figure.axes
    assert [len(axes.collections[0].get_segments()) for axes in panels[:3]] == [10, 10, 10]
    assert np.allclose(panels[1].lines[0].get_xydata().T, [[0, 182, 364], np.sin(np.pi * np.arange(3) / 5)])
    assert set(blocks["table_one_between"].frame["visit"]) == {"1", "2", "3", "change"}


def test_only_variables_that_the_method_saw_are_marked():
    cohort = trajectories(n=30, associated=1)
    for settings, marked in (({"markers": "marker"}, {"marker *"}), ({"views_used": ()}, set())):
        variables = blocks_of(cohort, **settings)["table_one"].frame["Variable"]
        assert {name for name in variables if name.endswith("*")} == marked


def test_a_yes_no_variable_is_shown_as_a_share():
    cohort = trajectories(n=30, offset=0, mistiming=0)
    visits = cohort.views.visits.assign(marker=lambda rows: (rows["marker"] > 0.6).astype(float))
    table = blocks_of(replace(cohort, views=Views(visits=visits), metadata=None))["table_one"].frame
    assert table.iloc[1, 3:6].tolist() == ["0%", "100%", "0%"]


def test_single_visits_noise_and_a_cluster_without_visits_are_drawn():
    cohort = trajectories(n=12, visits=6, dropout=True, median_survival=100, schedule=False)
    labels = pd.Series([0] * 8 + [1, 1, 2, -1, 3], [*cohort.labels.index, "unseen"])
    assert len(blocks_of(cohort, labels)["table_one"].frame.columns) == 2 + 1 + 5 + 2


def test_a_cohort_without_visits_has_no_section():
    assert not blocks_of(replace(trajectories(n=10), views=Views(), metadata=None), views_used=())


def test_held_out_variables_are_described_and_not_marked():
    cohort = trajectories(n=30, associated=1)
    seen, held_out = (
        Views(visits=cohort.views.visits[["time", name]]) for name in ("marker", "associated_1")
    )
    apart = blocks_of(replace(cohort, views=seen, held_out=held_out))["table_one"].frame
    assert apart.equals(blocks_of(cohort, markers=["marker"])["table_one"].frame)


def test_each_clusters_course_is_told_in_words():
    cohort = trajectories()
    fit = Fit("any", {}, ("visits",), cohort.labels["shape"].cat.codes.iloc[5:].astype(int), 0)
    courses = build(Result(cohort, [fit]))[0].portraits["defining_features"]
    assert [text.split(";")[0] for text in courses.values()] == [
        "marker falls, then rises",
        "marker rises, then falls",
        "marker has no common trend",
    ]


def test_one_cluster_is_described_without_tests_between_clusters():
    cohort = trajectories(n=20)
    table = blocks_of(cohort, pd.Series(0, cohort.labels.index))["table_one"].frame
    assert list(table.columns) == ["Variable", "Value", "Cluster 0 (n=20)"]


def test_the_rows_of_a_laboratory_table_are_windows_of_time_and_not_visits():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(
        {"time": rng.uniform(0, 28, 600), "crp": rng.normal(size=600)}, rng.integers(20, size=600)
    )
    blocks = blocks_of(Cohort(Views(visits=visits)), pd.Series(np.arange(20) % 2))
    assert blocks["table_one"].frame["Value"][:4].str.fullmatch(r"time [\d.]+ to [\d.]+").all()
    assert len(blocks["trajectories"].figure.axes[0].lines[-1].get_xdata()) == 4
