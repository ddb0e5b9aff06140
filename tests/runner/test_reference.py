"""Joining an experiment with reference scores, which must rank as if every method had been fitted."""

import gzip
import json
import shutil

import pandas as pd
import pytest

from stratabench import simulators, write_cohort
from stratabench.runner.hydra_calls import CommandLine
from stratabench.runner.plan import make_plan
from stratabench.runner.reference import Reference

STUDY = """
publish: stratabench.experiments.suite.publish
leaderboard: false
protocol: {protocol}
sweeps:
  - {{arm: own k, data: suite, method: [kmeans, random], scores: [classes, replication], refits: 1}}
quick: [{{arm: own k, data: [north, south, west, lone], method: [kmeans, random], refits: 1,
          scores: [classes, replication]}}]
"""
COHORTS = ("north", "south", "west", "lone")
JOIN = ("experiment=study", "size=quick", "method=[probe]")


@pytest.fixture
def published(bench, monkeypatch):
    """A family of three cohorts and a lone one, in an experiment whose reference scores are not there yet."""
    monkeypatch.setenv("STRATABENCH_DATA", str(bench.root / "data"))
    for seed, name in enumerate(COHORTS):
        write_cohort(simulators.multiomics(n=30, k=2, seed=seed), bench.root / "data" / name)
    bench.write("families.yaml", "ours: {independent: [north, south, west]}\nlone: [lone]")
    bench.write("experiment/study.yaml", STUDY.format(protocol=1))
    # The suite's figures are tested elsewhere, and slow.
    monkeypatch.setattr("stratabench.experiments.suite.tables.figures", lambda *_: [])
    return bench


def table(path, *keys):
    return pd.read_csv(path, sep="\t").set_index(list(keys)).sort_index()


def taken(*arguments):
    """The rows that a command would take from the reference scores, and the cells that it would fit."""
    request = CommandLine(arguments).request()
    plan, reference = make_plan(request), Reference.of(request)
    reference.take(plan, every_score="scores" in request.given)
    return reference.rows, sorted((cell.method.spec.name, cell.source.name) for cell in plan.cells.values())


def test_a_method_joins_as_if_all_had_been_fitted(published):
    bench, shipped = published, published.config / "experiment/study.reference.json.gz"
    said = bench.run(*JOIN)
    assert "Our own methods need 8 fits" in said.err
    whole, board = bench.scores, table(bench.out / "leaderboard.tsv", "cohorts", "method")
    shutil.copy(bench.out / "reference.json.gz", shipped)
    text = gzip.decompress(shipped.read_bytes()).decode()
    assert {cell["method"] for cell in json.loads(text)["cells"].values()} == {"kmeans", "random"}
    patient = simulators.multiomics(n=30, k=2).views.patients[0]
    assert not [word for word in (patient, "labels", "seconds", str(bench.root)) if word in text]

    bench.out = bench.root / "joined"
    said = bench.run(*JOIN, "report=true")
    assert set(bench.scores["method"]) == {"probe"}
    pd.testing.assert_frame_equal(table(bench.out / "leaderboard.tsv", "cohorts", "method"), board)
    place = board.loc[("omics", "probe"), "ARI: place"]
    assert f"On omics cohorts, probe is in place {place} of 3 by ARI" in said.out
    rows = table(bench.out / "reference.tsv", "data", "method")
    scores = ["n", "k", "mean_ari", "logrank_p", "replication", "replication_null"]
    pd.testing.assert_frame_equal(
        rows[scores], whole.set_index(["data", "method"]).loc[rows.index, scores], check_dtype=False
    )
    means = table(bench.out / "published/means_omics.tsv", "method")
    assert means["seconds"].notna().to_dict() == {"kmeans": False, "probe": True, "random": False}
    assert "Rappoport" in (bench.out / "paper/references.bib").read_text()
    assert "reference scores of stratabench" in (bench.out / "paper/methods.tex").read_text()

    # With two of the family's three cohorts, replication is that between those two.
    bench.out = bench.root / "pair"
    said = bench.run("experiment=study", "size=quick", "data=[north,south]", "method=[kmeans]")
    assert "Of 2 repeated fits with reference scores, 2 reproduce them." in said.out
    rows, _ = taken(*JOIN, "data=[north,south]")
    ours = rows.query("method == 'kmeans'")["replication_null"].tolist()
    assert ours == pytest.approx(bench.scores["replication_null"].tolist(), abs=1e-12)
    assert ours != pytest.approx(whole.query("method == 'kmeans'")["replication_null"][:2].tolist())

    def refitted(*overrides):
        return [cell for cell in taken(*JOIN, *overrides)[1] if cell[0] != "probe"]

    everything = [(method, name) for method in ("kmeans", "random") for name in sorted(COHORTS)]
    assert refitted() == refitted("scores=[classes]") == refitted("timeout=9") == []
    assert "replication" not in taken(*JOIN, "scores=[classes]")[0]
    for change in ("seed=1", "k=3", "data.most_patients=20", "scores=[silhouette]", "refits=2"):
        assert refitted(change) == everything, change
    assert refitted("params.kmeans.max_clusters=3") == everything[:4]
    assert taken(*JOIN, "reference=none")[0].empty and not refitted("reference=none")
    assert taken("experiment=study", "size=quick")[1] == everything
    assert taken("experiment=study", "size=quick", "reference=all")[1] == []

    for name, changed in (("lone", ["lone"]), ("west", sorted(COHORTS))):
        (labels,) = (bench.root / "data" / name).glob("labels.*")
        pd.read_csv(labels, sep="\t")[1:].to_csv(labels, sep="\t", index=False)
        assert refitted() == [cell for cell in everything if cell[1] in changed]


def test_a_cohort_is_known_by_its_unpacked_tables_and_the_protocol(published):
    def keys():
        request = CommandLine(["experiment=study", "size=quick", "data=lone"]).request()
        return set(map(Reference.of(request).key, make_plan(request).cells.values()))

    def packed(level):
        (folder / "extra.tsv.gz").write_bytes(gzip.compress(b"id\tx\n" * 99, level, mtime=level))
        (folder / "SOURCE.md").write_text(str(level))
        return keys()

    folder = published.root / "data/lone"
    assert (before := packed(1)) == packed(9)
    published.write("experiment/study.yaml", STUDY.format(protocol=2))
    assert keys().isdisjoint(before)


def test_an_experiment_takes_from_another_the_scores_of_the_jobs_that_they_share(published):
    published.run("experiment=study", "size=quick", "data=lone")
    shutil.copy(published.out / "reference.json.gz", published.config / "experiment/study.reference.json.gz")
    sweep = "{arm: other, data: [lone, west], method: [kmeans], scores: [classes], refits: 1}"
    published.write("experiment/second.yaml", f"reference_from: study\nsweeps: [{sweep}]")
    rows, fitted = taken("experiment=second")
    assert fitted == [("kmeans", "west")] and rows["arm"].tolist() == ["other"]
    assert rows["mean_ari"].item() == pytest.approx(
        published.scores.set_index("method")["mean_ari"]["kmeans"]
    )
    assert len(taken("experiment=second", "reference=none")[1]) == 2


def test_a_damaged_file_of_reference_scores_is_named(published):
    published.write("experiment/study.reference.json.gz", "cut off")
    assert "study.reference.json.gz is damaged" in published.run(*JOIN, code=2).err
    assert "reference=all needs" in published.run("reference=all", code=2).err


def test_the_shipped_scores_cover_the_bundled_cohorts_and_are_reproduced(bench, monkeypatch):
    """If this fails after a change of yours, CONTRIBUTING.md says how to make the scores again."""
    monkeypatch.setenv("STRATABENCH_DATA", str(bench.root / "no cohorts"))
    rows, cells = taken("experiment=suite", "method=[probe]")
    assert {method for method, _ in cells} == {"probe"}
    assert rows["data"].nunique() == 10 and rows["method"].nunique() > 50
    monkeypatch.setattr("stratabench.runner.publishing.Publisher.of", lambda _: None)
    said = bench.run("experiment=suite", "data=[acc,pbcseq]", "method=[kmeans,nemo,strata,slopes_kmedoids]")
    assert "Of 10 repeated fits with reference scores, 10 reproduce them." in said.out
