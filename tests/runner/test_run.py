import contextlib
import json
from dataclasses import replace

import pandas as pd
import pytest

from stratabench import InputError, load_cohort, score, simulators
from stratabench.evaluation import silhouette
from stratabench.methods import KMeans, SlopesKMeans
from stratabench.prepare.landmark import default_landmark, views_until
from stratabench.runner.config import Selection
from stratabench.runner.inputs import selected
from stratabench.simulators import multiomics

COLUMNS = "data method seed status reason n k ari nmi purity logrank_chi2 logrank_p enriched seconds peak_mb"


def stored_labels(bench, row):
    return pd.read_csv(bench.out / row["labels"], sep="\t", index_col=0)["cluster"]


def test_a_cell_equals_the_same_steps_in_python(bench):
    bench.run("method=kmeans", "seed=3", "k=known", "data.separation=1")
    cohort = simulators.multiomics(n=30, k=2, separation=1, seed=3)
    labels = KMeans(n_clusters=2, random_state=3).fit_predict(cohort.views)
    expected = score(labels, cohort, seed=3).dropna()
    row = bench.scores.iloc[0]
    assert list(bench.scores)[:15] == COLUMNS.split()
    assert stored_labels(bench, row).to_dict() == labels.to_dict()
    assert row[expected.index].tolist() == pytest.approx(expected.tolist())
    record = json.loads((bench.out / "cells" / f"{row['cell']}.json").read_text())
    assert record["config"]["params"]["n_clusters"] == 2
    assert set(record["inputs"]["views"]) == set(cohort.views.frames)


def test_a_multirun_has_one_row_per_cell_and_a_column_per_setting(bench):
    bench.run("-m", "method=[probe,other]", "seed=range(2)", "params.probe.n_clusters=2,3", "data.n=20,30")
    scores = bench.scores
    assert scores["method"].value_counts().to_dict() == {"probe": 8, "other": 4}
    assert (scores["n"] == scores["data.n"]).all()
    probe = scores[scores["method"] == "probe"]
    assert (probe["k"] == probe["params.probe.n_clusters"]).all()
    assert scores.loc[scores["method"] == "other", "params.probe.n_clusters"].isna().all()


def test_results_do_not_depend_on_the_number_of_jobs(bench):
    sweep = ("-m", "method=[kmeans,random]", "seed=0,1,2")
    bench.run(*sweep)
    alone = bench.results
    bench.out = bench.root / "second"
    bench.run(*sweep, "jobs=2")
    pd.testing.assert_frame_equal(bench.results, alone)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["method=kmean"], "Did you mean 'kmeans'"),
        (["data=multiomic"], "Did you mean 'multiomics'"),
        (["data=folder", "data.path=nowhere"], "nowhere does not exist"),
        (["data=config"], "data.path=config"),
        (["data=folder"], "needs data.path"),
        (["sead=1"], "Did you mean 'seed'"),
        (["seed=-1"], "seed=-1 is not allowed"),
        (["k=0"], "k=0 is not allowed"),
        (["k=true"], "k=True is not allowed"),
        (["k=2,3"], "Add -m"),
        (["-m", "jobs=1,2"], "cannot be swept"),
        (["-m", "seed=range(100000000)"], "1,000,000"),
        (["data.nn=3"], "no setting 'nn'"),
        (["data.k=99"], "99 classes"),
        (["data.views=[absent]"], "No view named 'absent'"),
        (["data.views=[IL-1β]"], "quote unusual names"),
        (["enrichment=[aeg]"], "no variable 'aeg'"),
        (["params.probe.nothing=1"], "no setting 'nothing'"),
        (["params.probe.n_clusters=many"], "is not allowed"),
        (["params.probe.n_clusters=3", "k=4"], "both k and n_clusters"),
        (["params.other.act=hang"], "not among the methods"),
        (["scores=[beauty]"], "'silhouette'"),
        (["publish_to=somewhere"], "needs experiment"),
        (["--config-dir", "nowhere"], "does not exist"),
        (["out="], "out needs a folder"),
        (["hydra.run.dir=elsewhere"], "out=DIR"),
        (["arm=${absent}"], "absent"),
        (["hydra/launcher=nothing"], "nothing"),
    ],
)
def test_bad_input_exits_2_before_any_work(bench, overrides, message):
    finished = bench.run("method=probe", *overrides, code=2)
    assert message in finished.err
    assert "Traceback" not in finished.err
    assert not bench.fits
    assert not bench.out.exists()


def test_a_cohort_that_cannot_be_read_stops_the_whole_run(bench, folder):
    (folder / "survival.tsv").write_text("id\ttime\tevent\nP0001\t-5\t1\nP0002\t-3\t0\n")
    assert "P0001" in bench.run("data=folder", f"data.path={folder}", "method=probe", code=2).err
    assert not bench.fits


def test_a_mismatch_is_a_skip_with_a_reason(bench):
    bench.declare("other", "{k: false}")
    bench.run("method=[probe,other,slopes_kmeans]", "k=3")
    assert bench.scores["status"].tolist() == ["ok", "skipped", "skipped"]
    assert "takes no k" in bench.scores["reason"][1]
    assert "needs a visits view" in bench.scores["reason"][2]


def test_all_methods_get_the_same_patients(bench, folder):
    view = pd.read_csv(folder / "view2.tsv", sep="\t")
    view.iloc[5:].to_csv(folder / "view2.tsv", sep="\t", index=False)
    data = ("data=folder", f"data.path={folder}")
    bench.run("-m", *data, "method=[probe,random]", "patients=complete,all")
    assert bench.scores["n"].fillna(0).tolist() == [25, 25, 0, 30]
    assert "view2 25" in bench.scores["reason"][2]
    bench.run(*data, "method=[probe,random]", "data.alone=view1")
    assert (bench.scores["n"].tolist(), bench.fits[-1][1]) == ([25, 25], "view1")
    bench.run(*data, "method=[probe,random]", f"data.without=['{folder.name}.view2',absent]")
    assert bench.scores["n"].tolist() == [30, 30]


def test_variables_that_a_method_saw_are_not_counted_and_outcomes_are_never_handed_over(bench, folder):
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0)
    metadata.assign(vital_status=[0, 1] * 15).to_csv(folder / "metadata.tsv", sep="\t")
    assert load_cohort(folder).endpoints[-1].name == "vital_status"
    data = ("data=folder", f"data.path={folder}", "method=[probe,random]")
    bench.run(*data, "data.use_metadata=true")
    assert bench.scores["tested"][0] == 3  # Only `random` takes a mixed view.
    assert not bench.scores["tested"][1] > 0 and bench.scores["p_vital_status"].notna().all()
    bench.run(*data, "enrichment=[age,sex]")
    assert bench.scores["tested"].tolist() == [2, 2]


def test_visits_are_cut_at_the_landmark_before_the_fit(bench):
    bench.run(
        "-m",
        "data=trajectories",
        "data.n=60",
        "data.visits=5",
        "method=slopes_kmeans",
        "landmark=auto,400,none",
    )
    cohort = simulators.trajectories(n=60, visits=5)
    for (_, row), landmark in zip(
        bench.scores.iterrows(), [default_landmark(cohort), 400, None], strict=True
    ):
        estimator = SlopesKMeans()
        with pytest.warns() if row["n"] < 60 else contextlib.nullcontext():
            labels = estimator.fit_predict(views_until(cohort, landmark))
        assert stored_labels(bench, row).to_dict() == labels.to_dict()
        assert (
            json.loads((bench.out / row["labels"]).with_suffix(".json").read_text())["landmark"] == landmark
        )
        assert row["survival_n"] == (cohort.survival["time"][labels.index] > (landmark or -1)).sum()


def test_time_and_memory_are_those_of_the_fit_alone(bench):
    bench.run("-m", "method=probe", "params.probe.act=allocate,import,threads", "timeout=0.9")
    allocating, importing, after = bench.scores.to_dict("records")
    assert 60 < allocating["peak_mb"] < 80
    assert importing["seconds"] < 0.9
    assert importing["peak_mb"] < 20
    assert after["peak_mb"] < 20


def test_methods_are_swept_by_a_pattern(bench):
    bench.run("-m", "method=glob([pro*,oth*])")
    assert bench.scores["method"].tolist() == ["other", "probe"]


def test_the_default_folder_is_found_again_and_ignored_by_git(bench):
    command = [word for word in bench.arguments("method=probe") if not word.startswith("out=")]
    (bench.root / "results/runs").mkdir(parents=True)
    assert bench.call(*command).code == bench.call(*command, "jobs=2").code == 0
    assert len(bench.fits) == 1
    assert (bench.root / "results/runs/.gitignore").read_text() == "*\n"


def test_files_of_the_user_are_never_replaced(bench, folder):
    bench.out.mkdir(parents=True)
    (bench.out / "scores.tsv").write_text("mine")
    assert "scores.tsv" in bench.run("method=probe", code=2).err
    (bench.out / "scores.tsv").rename(bench.out / "notes.tsv")
    bench.run("method=probe")
    assert (bench.out / "notes.tsv").read_text() == "mine"
    bench.out = folder
    assert "holds the cohort" in bench.run("data=folder", f"data.path={folder}", "method=probe", code=2).err


def test_list_shows_what_each_method_accepts(bench):
    lines = {line.split()[0]: line for line in bench.call("list").out.splitlines() if line}
    assert "missing views" in lines["nemo"]
    assert "missing views" not in lines["snf"]
    assert "numeric visits" in lines["probe"]
    assert "simulator" in lines["multiomics"]


def test_the_silhouette_does_not_depend_on_which_views_a_method_takes(bench):
    folder, patients = bench.root / "cohort", range(30)
    folder.mkdir()
    tables = {
        "numbers": {"x": [i % 7 + 0.5 for i in patients], "y": [i * 1.5 for i in patients]},
        "words": {"colour": ["red", "green", "blue"] * 10, "shape": ["round", "flat"] * 15},
    }
    for name, columns in tables.items():
        table = pd.DataFrame(columns, pd.Index([f"P{i}" for i in patients], name="id"))
        table.to_csv(folder / f"{name}.tsv", sep="\t")
    (folder / "cohort.yaml").write_text("keep: [colour, shape]\n")
    bench.run("data=folder", f"data.path={folder}", "method=kmeans", "k=2", "scores=[silhouette]")
    views = load_cohort(folder).views
    expected = silhouette(KMeans(n_clusters=2).fit_predict(views), views)
    assert bench.scores["silhouette"].item() == pytest.approx(expected, rel=1e-4)


def test_the_table_is_the_same_however_many_cells_are_read_at_once(bench, monkeypatch):
    sweep = ("-m", "method=[other,probe]", "params.other.act=decline", "params.probe.n_clusters=2,3")
    bench.run(*sweep)
    whole = (bench.out / "scores.tsv").read_text()
    monkeypatch.setattr("stratabench.runner.stored._CELLS_AT_ONCE", 1)
    bench.run(*sweep)
    assert (bench.out / "scores.tsv").read_text() == whole


def test_a_command_that_replaces_earlier_rows_says_so(bench):
    assert "no longer list" not in bench.run("method=probe", "k=2").err
    assert "no longer list 1 earlier fit," in bench.run("method=probe", "k=3").err


def test_a_copy_of_the_survival_time_is_not_handed_over_under_another_name():
    cohort = multiomics(n=40, features=5)
    cohort = replace(cohort, metadata=cohort.metadata.assign(x7=12 * cohort.survival["time"]))
    with pytest.raises(InputError, match="'x7': its rank correlation with the time"):
        selected(cohort, Selection(use_metadata=True))
