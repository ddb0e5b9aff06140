from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stratabench.cohort import Cohort, Views
from stratabench.fitting.fit import Fit
from stratabench.report.blocks import Picture, Table
from stratabench.report.page import render_page
from stratabench.report.sections import consensus, markers
from stratabench.simulators import mixed
from stratabench.subtypes.result import Result


def findings_of(cohort, labels):
    return Result(cohort, [Fit("test", {}, tuple(cohort.views.frames), labels, 0)])


def named(sections, kind):
    return {block.name: block for section in sections for block in section.blocks if isinstance(block, kind)}


@pytest.fixture(scope="module")
def result():
    cohort = mixed(n=120, numeric_groups=2, numeric_real=30, numeric_random=30, categorical_random=5)
    held_out = Views({"$x$ <b>": cohort.views["omics1"].iloc[10:]})
    return findings_of(replace(cohort, held_out=held_out), cohort.labels["subtype"].cat.codes.astype(int))


def test_only_the_views_that_were_clustered_are_marked_descriptive(result):
    tables = named(markers.build(result), Table)
    for kind in ("markers", "tests", "post_hocs"):
        assert "Descriptive only" in tables[f"cluster_{kind}"].caption
        assert "Descriptive only" not in tables[f"held_out_{kind}"].caption
        assert set(tables[f"held_out_{kind}"].frame["view"]) == {"$x$ <b>"}
    assert len(tables["cluster_tests"].frame) == 20 + 60 + 60
    assert tables["cluster_markers"].frame["feature"].str.startswith("real").mean() > 0.9


def test_a_held_out_copy_of_a_view_is_concordant_with_it_alone(result):
    tests = named(consensus.build(result), Table)["concordance"].frame
    concordant = tests[tests["relation"] == "concordant"]
    assert concordant[["view_a", "view_b"]].to_numpy().tolist() == [["omics1", "$x$ <b>"]] * 2


def test_the_sections_render(result, tmp_path):
    sections = markers.build(result) + consensus.build(result)
    render_page("Test", sections, tmp_path / "out")
    assert len(list((tmp_path / "out" / "figures").iterdir())) == 2 * len(named(sections, Picture)) == 10


def test_one_cluster_has_nothing_to_compare(result):
    alone = findings_of(result.cohort, result.fit.labels.clip(upper=0).mask(result.fit.labels == 1, -1))
    assert markers.build(alone) == consensus.build(alone) == []


def test_with_very_many_clusters_the_largest_are_compared_and_it_says_so():
    cohort = Cohort(Views({"rna": pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))}))
    many = findings_of(cohort, pd.Series(np.arange(200) // 2))
    for sections in (markers.build(many), consensus.build(many)):
        assert any(str(block).startswith("Only the 40 largest of 100") for block in sections[0].blocks)


def test_clusters_that_every_view_tells_apart_are_described_in_words():
    labels = pd.Series(np.repeat([0, 1], 20))
    rna = pd.DataFrame({"TP53": np.arange(40.0)})
    clinical = pd.DataFrame({"sex": pd.Categorical(["f"] * 22 + ["m"] * 18)})
    result = findings_of(Cohort(Views({"rna": rna, "clinical": clinical})), labels)
    first = markers.build(result)[0].portraits["defining_features"][0]
    assert first == "sex = f in 100% of 20 against 10% of 20; lower TP53 (rna)"
    assert "agree by construction" in consensus.build(result)[1].blocks[0]
