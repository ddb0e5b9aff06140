from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import odds_ratio

from stratabench import Subtypes, cluster, evaluation
from stratabench.simulators import family
from stratabench.subtypes.reliability import Reliability
from stratabench.validation import across_studies, studies_section

SMALL = {"cohorts": 3, "n": 70, "features": 60, "noise_features": 0.5, "separation": 9}


@pytest.fixture(scope="module")
def found():
    return cluster(family(**SMALL, lacking=1), say=None)


def test_the_answer_says_where_each_subtype_is_found(found):
    table = across_studies.left_out_of(found).set_index(["study", "cluster"])
    truth = found.cohort.labels["truth"]
    lacked = found.groups[truth == truth.cat.categories[-1]].mode()[0]
    assert table["verdict"]["study3", lacked] == "absent"
    assert (table["verdict"].drop(("study3", lacked)) == "replicates").all()
    assert (
        "replicates in study1 and study2; absent from study3" in found.tables["subtypes"]["found_in"][lacked]
    )
    assert "every subtype replicates in at least 2 of the 3" in " ".join(str(found).split())
    assert {"forest_by_study", "forest_by_study_adjusted"} <= set(found.figures)
    assert (found.tables["known_classes_by_study"]["ari"] > 0.9).all()


def test_the_reports_markers_are_tested_within_studies(found):
    assert set(found.tables["cluster_tests"]["test"]) == {"van Elteren"}


def test_a_stored_result_is_not_refitted(found, tmp_path, monkeypatch):
    table = across_studies.left_out_of(found)
    found.save(tmp_path, report=False)
    monkeypatch.setattr(across_studies, "_left_out", None)
    pd.testing.assert_frame_equal(across_studies.left_out_of(Subtypes.load(tmp_path)), table)


def test_one_studys_split_is_not_called_shared_when_a_method_falls_for_it():
    split = cluster(family(**SMALL, k=1, artefact=10), method="kmeans", k=2, say=None)
    split.known.reliability = Reliability()
    assert not across_studies.left_out_of(split)["verdict"].isin(across_studies.FOUND).any()
    assert "none of them is shown to be shared" in studies_section.build(split)[-1].headline


def test_the_ratios_are_those_of_each_study_alone(found):
    endpoint, worst = found.cohort.endpoints[0], 2
    own = endpoint.table.query("study == 'study2'")[["time", "event"]]
    inside = (found.groups[own.index] == worst).astype(int)
    timed, binary = (
        across_studies.ratios_by_study(found.groups, each).set_index(["cluster", "study"])["hazard_ratio"][
            worst
        ]
        for each in (endpoint, replace(endpoint, table=endpoint.table.drop(columns="time")))
    )
    assert timed["study2"] == pytest.approx(
        evaluation.hazard_ratios(inside, own, reference=0)["hazard_ratio"][1]
    )
    counts = pd.crosstab(inside, own["event"])
    assert binary["study2"] == pytest.approx(odds_ratio(counts, kind="sample").statistic, rel=1e-4)
    assert np.isfinite(timed["the pooled cohorts"])
