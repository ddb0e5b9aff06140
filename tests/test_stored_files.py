"""What earlier releases wrote opens whole, and their models give the labels that they gave."""

import json
import runpy
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, call, same_partition

from stratabench import Subtypes

STORED = FIXTURES / "stored"
LAST = STORED / "0.2.0"
OPTIONS = {
    f"{release}/{case.__name__}": options.split()
    for release, cases in runpy.run_path(str(STORED / "make.py"))["OPTIONS"].items()
    for case, options in cases.items()
}
# 0.1.0 arranged its other tables otherwise, and had another rule for a median at exactly one half.
FIRST_TABLES = ("hazard_ratios", "left_out", "method_centres", "method_selected_features")
REPORTED = {
    "0.1.0/visits": (["Cluster 0", "Cluster 1", "Cluster 2"], "Cluster 0"),
    "0.2.0/counts": (["Basal", "Luminal", "Immune"], "Immune"),
}


def read(path):
    return pd.read_csv(path, sep="\t")


def run(capsys, *arguments):
    finished = call(capsys, *arguments)
    assert finished.code == 0, finished.err
    return finished.out


def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / folder.name)


def assert_same_table(now, before, **tolerance):
    """Every column that was written, value by value. Further columns may have been added."""
    tolerance = tolerance or {"rtol": 1e-3, "atol": 1e-9}
    pd.testing.assert_frame_equal(now[before.columns], before, check_dtype=False, **tolerance)


def assert_same_numbers(now, file):
    """The numbers of a stored table, whose words may change."""
    before = read(file).select_dtypes(["number", "bool"]).dropna(axis=1, how="all").astype(float)
    if before.columns.empty:
        return
    now = now.rename(columns=str)[before.columns].apply(pd.to_numeric, errors="coerce").astype(float)
    np.testing.assert_allclose(now, before, rtol=1e-3, atol=1e-9, err_msg=file.name)


def stored_tables(case):
    files = (STORED / case).glob("subtypes/tables/*")
    return [file for file in files if file.is_relative_to(LAST) or file.stem in FIRST_TABLES]


@pytest.mark.parametrize("case", [case for case in OPTIONS if case not in REPORTED])
def test_a_result_opens_with_the_numbers_that_it_had(case, tmp_path):
    found = Subtypes.load(copied(STORED / case / "subtypes", tmp_path))
    labels = read(STORED / case / "subtypes/labels.tsv")
    assert_same_table(found.labels.reset_index(), labels)
    assert found.tables["subtypes"]["size"].sum() == len(labels)
    for file in stored_tables(case):
        assert_same_numbers(found.tables[file.stem], file)


@pytest.mark.parametrize("case", REPORTED)
def test_a_report_is_rebuilt_with_its_numbers_names_and_reference(case, capsys, tmp_path):
    folder = copied(STORED / case / "subtypes", tmp_path)
    assert_same_table(Subtypes.load(folder).labels.reset_index(), read(folder / "labels.tsv"))
    shutil.rmtree(folder / "tables")
    run(capsys, "report", folder)
    for file in stored_tables(case):
        assert_same_numbers(read(folder / "tables" / file.name), file)
    names, reference = REPORTED[case]
    assert read(folder / "tables/subtypes.tsv")["name"].tolist() == names
    ratios = read(folder / "tables/hazard_ratios.tsv")
    assert set(ratios.loc[ratios["Hazard ratio"] == 1, "Cluster"]) == {reference}
    assert reference in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("case", "model", "predicted"),
    [(case, "subtypes", "predicted") for case in OPTIONS]
    + [(f"0.2.0/{case}", "panel", "panel_predicted") for case in ("counts", "given")],
)
def test_a_model_gives_the_labels_that_it_gave(case, model, predicted, capsys, tmp_path):
    old = STORED / case
    run(capsys, "predict", old / model, old / "new", "--out", tmp_path / "labels.tsv")
    now, before = read(tmp_path / "labels.tsv"), read(old / predicted / "labels.tsv")
    if "reason" not in before:  # 0.1.0 gave no row to a patient whom it could not assign.
        now = now[now["cluster"] != -1].reset_index(drop=True)
    assert_same_table(now, before.drop(columns="reason", errors="ignore"), rtol=0, atol=1e-3)


@pytest.mark.parametrize("case", OPTIONS)
def test_a_loaded_result_assigns_as_its_stored_model_did(case):
    before = read(STORED / case / "predicted/labels.tsv").set_index("sample_id")
    now = Subtypes.load(STORED / case / "subtypes").predict(STORED / case / "new").loc[before.index]
    assert_same_table(now, before.filter(["cluster", "stratum", "confidence"]), rtol=0, atol=1e-3)


# As 0.3.0 gives them, which changed their definition. tests/validation/test_evidence.py has the reference.
MARKERS = {
    "subtypes": {"marker_r": [0.9114, 0.9091, 0.942], "marker_p": [0.003, 0.003, 0.003]},
    "panel": {"marker_r": [0.9788, 0.9482, 0.9577], "marker_p": [0.062, 0.062, 0.057]},
}


@pytest.mark.parametrize(("model", "written"), [("subtypes", "validation"), ("panel", "panel_validation")])
def test_validate_takes_an_old_model_and_replaces_an_old_validation(model, written, capsys, tmp_path):
    old = LAST / "given" / written
    folder = copied(old, tmp_path)
    (folder / "notes.txt").write_text("mine")
    printed = run(capsys, "validate", LAST / "given" / model, LAST / "given/new", "--out", folder)
    assert "mucinous" in printed and (folder / "notes.txt").read_text() == "mine"
    # The fresh clustering is that of today's default method, and the verdict's rule is stricter.
    for name in ("labels.tsv", "tables/replication.tsv", "tables/survival.tsv"):
        before = read(old / name).filter(regex="^(?!fresh_|reason|verdict)")
        if "p" in before:  # It was one-sided.
            before["p"] = 2 * np.minimum(before["p"], 1 - before["p"])
        for column in {"marker_r", "marker_p"} & set(before):  # Both now borrow from the other subtypes.
            np.testing.assert_allclose(read(folder / name)[column], before[column], atol=0.04)
            before[column] = MARKERS[model][column]
        assert_same_table(read(folder / name), before, rtol=1e-3, atol=1e-3)


def test_validate_counts_from_the_landmark_of_the_first_release(capsys, tmp_path):
    old = STORED / "0.1.0/visits"
    run(capsys, "validate", old / "subtypes", old / "new", "--out", tmp_path)
    patients = read(old / "predicted/labels.tsv").set_index("sample_id")
    at_risk = patients.join(pd.read_csv(old / "new/survival.csv", index_col=0)).query("time > 2")
    expected = at_risk.groupby("cluster")["event"].agg(["size", "sum"])
    np.testing.assert_array_equal(read(tmp_path / "tables/survival.tsv")[["patients", "events"]], expected)


def test_an_old_result_gives_the_panel_that_it_gave_in_an_old_panels_folder(capsys, tmp_path):
    folder = copied(LAST / "counts/panel", tmp_path)
    (folder / "notes.txt").write_text("mine")
    run(capsys, "panel", LAST / "counts/subtypes", "--size", 6, "--out", folder)
    for name in ("panel.tsv", "normalisers.tsv"):
        assert_same_table(read(folder / name), read(LAST / "counts/panel" / name))
    assert (folder / "notes.txt").read_text() == "mine" and (folder / "report.html").exists()


@pytest.mark.parametrize("case", ["0.1.0/visits", "0.2.0/counts", "0.2.0/given", "0.2.0/visits"])
def test_a_rerun_from_an_old_cohort_yaml_replaces_our_files_and_keeps_the_users(case, capsys, tmp_path):
    old = STORED / case
    folder = copied(old / "subtypes", tmp_path)
    edited = next(folder.glob("tables/*.tsv"))
    mine = sorted([folder / "notes.txt", folder / "tables/mine.tsv", edited])
    for file in mine:
        file.write_text("mine")
    run(capsys, "cluster", old / "cohort", *OPTIONS[case], "--no-report", "--out", folder)
    assert sorted([*folder.glob("*.txt"), *folder.glob("tables/*")]) == mine
    assert [file.read_text() for file in mine] == ["mine"] * 3
    before = read(old / "subtypes/labels.tsv").set_index("sample_id")["cluster"]
    assert same_partition(Subtypes.load(folder).labels["cluster"], before)


def test_predict_replaces_its_old_table_unless_the_user_edited_it(capsys, tmp_path):
    table = copied(LAST / "given/predicted", tmp_path) / "labels.tsv"
    command = ["predict", LAST / "given/subtypes", LAST / "given/cohort", "--out", table]
    written = table.read_bytes()
    table.write_bytes(written + b"mine\n")
    assert call(capsys, *command).code == 2 and table.read_bytes().endswith(b"mine\n")
    table.write_bytes(written)
    run(capsys, *command)
    assert len(read(table)) == 60


def test_an_old_run_is_reported_with_its_further_scores(capsys, tmp_path):
    folder = copied(LAST / "run", tmp_path)
    shutil.rmtree(folder / "tables")
    run(capsys, "report", folder)
    assert {"false_subtypes", "stability", "silhouette"} <= set(read(folder / "tables/scores.tsv"))
    for file in LAST.glob("run/tables/*"):
        assert_same_numbers(read(folder / "tables" / file.name), file)
    assert list(folder.glob("figures/survival_*"))


def test_an_old_run_resumes_with_the_same_scores(capfd, tmp_path):
    folder = copied(LAST / "run", tmp_path)
    (folder / "notes.txt").write_text("mine")
    command = shlex.split(json.loads((folder / "run.json").read_text())["command"])[1:]
    run(capfd, *(word for word in command if not word.startswith("out=")), f"out={folder}", "report=false")
    before = read(LAST / "run/scores.tsv").drop(columns=["seconds", "peak_mb", "labels", "cell"])
    assert_same_table(read(folder / "scores.tsv"), before)
    assert (folder / "notes.txt").read_text() == "mine"
