"""`cluster --guided`: what it finds, and that nothing tests its labels against the outcome they came from."""

from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import call

import stratabench
from stratabench import Subtypes, evaluation
from stratabench.cli import main
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.errors import InputError
from stratabench.files import write_cohort
from stratabench.methods import GuidedStrata, Strata
from stratabench.prepare import prepared
from stratabench.simulators import multiomics


def noise_cohort(n=80):
    """Survival, a second endpoint and the stage go together, and the features are unrelated to them."""
    rng, ids = np.random.default_rng(0), pd.Index([f"p{i}" for i in range(n)])
    death = pd.DataFrame({"time": rng.exponential(size=n), "event": rng.random(n) < 0.8}, ids)
    genes = pd.DataFrame(rng.normal(size=(n, 200)), ids).add_prefix("g")
    stage = -np.log(death["time"]) + rng.normal(size=n) / 3
    return Cohort(
        Views({"genes": genes}),
        held_out=Views(
            {"proteins": pd.DataFrame(rng.normal(size=(n, 3)), ids).add(stage, axis=0).add_prefix("q")}
        ),
        labels=(stage > stage.median()).astype("category").to_frame("grade"),
        metadata=stage.to_frame("stage"),
        endpoints=(Endpoint("OS", death), Endpoint("PFS", death.assign(time=0.9 * death["time"]))),
    )


def guided(cohort, **options):
    return stratabench.cluster(cohort, **{"guided": True, "permutations": 40, "say": None} | options)


@pytest.fixture(scope="module")
def in_noise(tmp_path_factory):
    found, folder = guided(noise_cohort()), tmp_path_factory.mktemp("guided")
    found.save(folder, report=False)
    return Subtypes.load(folder), folder


def test_noise_is_reported_as_slices_without_any_small_p(in_noise):
    found, cohort = in_noise[0], noise_cohort()
    bare = pd.Series(found.groups.to_dict())
    assert evaluation.logrank_test(bare, cohort.survival).p < 1e-6
    assert evaluation.enrichment(bare, cohort.metadata)["p"].iloc[0] < 0.01
    tests = found.tables["guided"]
    assert tests["endpoint"].tolist() == ["OS", "OS", "PFS"]
    assert tests["p"].min() > 0.05
    assert abs(tests["concordance"].iloc[0] - 0.5) < 0.1
    assert (
        min(found.tables[name]["p"].min() for name in ("clinical_tests", "held_out_tests", "known_classes"))
        > 0.05
    )
    sizes = [f"Stratum {group} (n={size})" for group, size in found.labels["held_out"].value_counts().items()]
    assert set(sizes) <= set(found.tables["table_one"])
    assert not {"survival_tests", "survival_pairs", "endpoints"} & found.tables.keys()
    assert "p" not in found.tables["hazard_ratios"]
    text = " ".join(str(found).split())
    assert "only slices of a risk score" in text
    assert "OS was not found to differ" in text


def test_the_labels_carry_their_guide_wherever_they_go(in_noise, tmp_path, capsys):
    (found, folder), cohort = in_noise, noise_cohort()
    for labels in (found.labels["cluster"], found.groups, found.predict(cohort)["cluster"]):
        with pytest.raises(InputError, match="fitted to OS"):
            evaluation.logrank_test(labels, cohort.survival)
    card = evaluation.score(found.labels["cluster"], cohort, cox=True)
    assert card.filter(regex="^p_|_p$|logrank|enriched").isna().all()
    given = stratabench.cluster(cohort, labels=folder / "labels.tsv", say=None)
    assert given.cohort.endpoints == ()
    assert (given.labels["guided_by"] == "OS").all()
    write_cohort(cohort, tmp_path / "cohort")
    printed = call(capsys, "score", folder / "labels.tsv", tmp_path / "cohort")
    assert "fitted to OS" in printed.err
    assert pd.read_csv(StringIO(printed.out), sep="\t")["logrank_p"].isna().all()


def test_subtypes_that_differ_in_survival_are_found_and_carried_to_new_patients():
    whole = multiomics(n=240, k=2, n_views=1, features=60, separation=8, hazard_ratio=4)
    old, new = (
        replace(whole, views=whole.views.restrict(own))
        for own in (whole.views.patients[:140], whole.views.patients[140:])
    )
    found, truth = guided(old), whole.labels["truth"]
    assert adjusted_rand_score(found.groups, truth[found.groups.index]) == 1
    assert not found.names.continuum
    assert found.fit.guidance.p == pytest.approx(1 / 41)
    assigned = found.predict(new)["cluster"]
    assert adjusted_rand_score(assigned, truth[assigned.index]) == 1
    hazards = found.validate(new).survival
    assert hazards.query("cluster == 1")["hazard_ratio"].min() > 2


def test_without_slices_noise_has_one_group():
    found = guided(noise_cohort(), params={"slices": False})
    assert found.groups.nunique() == 1
    assert found.fit.guidance.p == 1


def test_with_covariates_it_finds_only_what_adds_to_them():
    cohort = noise_cohort(120)
    genes = cohort.views["genes"].iloc[:, :20].add(cohort.metadata["stage"], axis=0)
    cohort = replace(cohort, views=Views({"genes": genes}))
    alone, beyond = (guided(cohort, covariates=own) for own in (None, "stage"))
    assert alone.fit.guidance.p < 0.05 < beyond.fit.guidance.p
    assert alone.fit.guidance.tests["p"].iloc[1] > 0.05
    assert beyond.fit.guidance.tests["concordance_of_covariates"].iloc[0] > 0.8
    with pytest.raises(InputError, match="part of a guided fit"):
        alone.describe(covariates="stage")


def test_a_binary_response_guides_from_the_command_line(tmp_path, capsys):
    rng = np.random.default_rng(1)
    response = rng.random(80) < 0.5
    genes = pd.DataFrame(rng.normal(size=(80, 12)) + response[:, None]).add_prefix("g")
    genes.rename(index="p{}".format).to_csv(tmp_path / "genes.tsv", sep="\t", index_label="id")
    outcome = pd.DataFrame({"response": response.astype(int)}).rename(index="p{}".format)
    outcome.to_csv(tmp_path / "survival.tsv", sep="\t", index_label="id")
    out = tmp_path.with_name("responders")
    printed = call(capsys, "cluster", "--guided", tmp_path, "--permutations", 40, "--no-report", "--out", out)
    assert "permutation p = 0.0244" in printed.out
    assert Subtypes.load(out).fit.guidance.concordance > 0.8


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--guided"], "Name a cohort"), (["--guided", __file__, "b.tsv"], "after the files")],
)
def test_a_cohort_that_is_missing_or_split_by_the_option_is_named(words, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["cluster", *words, "--out", str(tmp_path)])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("separation", [0, 3])
def test_stratas_partition_is_a_candidate_only_if_strata_calls_it_subtypes(separation):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(
        rng.normal(size=(60, 20))
        + rng.normal(size=(60, 1))
        + separation * (np.arange(60) % 2)[:, None] * rng.normal(size=20)
    )
    views = prepared(Views({"genes": table})).sorted()
    first, strata = GuidedStrata().represent(views).candidates[0], Strata().fit(views)
    assert first.clusters.max() > 0 and first.is_supported() == (strata.n_clusters_ > 1) == bool(separation)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guided": "DSS"}, "no endpoint 'DSS'"),
        ({"method": "nemo"}, "cannot be guided"),
        ({"guided": False, "permutations": None, "method": "guided_strata"}, "neither fitted nor ranked"),
        ({"guided": False}, "goes with --guided"),
        ({"k": "2-4"}, "inside the folds"),
    ],
)
def test_what_cannot_be_cross_fitted_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        guided(noise_cohort(), **options)
