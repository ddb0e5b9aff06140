import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import FIXTURES

from stratabench import InputError, cluster
from stratabench.catalog import MethodSpec
from stratabench.cli._reading import read_cohort, reading_meanwhile
from stratabench.evaluation import compare_ks, stability
from stratabench.fitting.estimators import build_estimator
from stratabench.methods import KMeans
from stratabench.report.blocks import Picture, Section, Table
from stratabench.report.page import render_page
from stratabench.report.style import new_figure
from stratabench.simulators import multiomics
from stratabench.system import machine, workers
from stratabench.system.workers import in_background, ordered_map

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks."),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


@pytest.fixture
def forks(monkeypatch):
    monkeypatch.setattr(workers, "_may_fork", True)

    def use(count):
        monkeypatch.setattr(workers, "_most_forks", lambda: count)

    use(3)
    return use


def test_a_callers_process_is_not_forked():
    with ordered_map(lambda _: os.getpid(), range(3)) as found:
        assert set(found) == {os.getpid()}


def test_results_come_from_workers_in_the_order_of_the_tasks(forks):
    with ordered_map(lambda task: (task, os.getpid(), time.sleep(0.02 * (task == 0))), range(20)) as found:
        tasks, pids, _ = zip(*found, strict=True)
    assert tasks == tuple(range(20))
    assert os.getpid() not in pids


def test_background_work_starts_at_once_and_shares_its_own_tasks(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_may_fork", True)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(
        workers, "threadpool_info", lambda: [{"num_threads": 2 if os.getpid() == here else 1}]
    )
    monkeypatch.setattr(workers, "peak_memory", lambda: 1)
    here = os.getpid()

    def work():
        (tmp_path / "started").touch()
        with ordered_map(lambda _: os.getpid(), range(2)) as found:
            return {os.getpid(), *found}

    with in_background(work) as result:
        deadline = time.monotonic() + 30
        while not (tmp_path / "started").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert (tmp_path / "started").exists()
        assert len(result() - {here}) == 3


def test_background_work_that_fails_or_dies_is_done_here(forks):
    here = os.getpid()
    with in_background(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()
    with in_background(lambda: os.getpid() == here or os._exit(1)) as result:
        assert result() is True


def test_an_error_is_raised_at_its_turn(forks, capfd):
    with ordered_map(lambda task: 1 / task, [1, 2, 0, 4]) as found:
        assert (next(found), next(found)) == (1, 0.5)
        with pytest.raises(ZeroDivisionError):
            next(found)
    assert capfd.readouterr().err == ""


def test_the_tasks_of_killed_workers_are_done_by_the_parent(forks):
    parent = os.getpid()

    def work(task):
        if os.getpid() != parent and task % 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    with ordered_map(work, range(10)) as found:
        assert list(found) == list(range(10))


def test_a_refused_fork_or_a_result_that_cannot_be_sent_leaves_the_work_to_the_parent(forks, monkeypatch):
    with ordered_map(lambda task: lambda: task, range(4)) as found:
        assert [result() for result in found] == [0, 1, 2, 3]

    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    with ordered_map(str, range(4)) as found:
        assert list(found) == ["0", "1", "2", "3"]


def test_no_more_workers_start_than_fit_in_memory(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 8)
    monkeypatch.setattr(workers, "threadpool_info", lambda: [{"num_threads": 8}])
    monkeypatch.setattr(workers, "free_memory", lambda: int(1.5 * workers.peak_memory()))
    assert workers._most_forks() == 1


def test_leaving_early_stops_the_workers(forks):
    before = set(psutil.Process().children())
    with ordered_map(time.sleep, [0, 600, 600]) as found:
        next(found)
    assert set(psutil.Process().children()) <= before


def test_workers_end_with_a_killed_parent():
    script = """
import os, time
from stratabench.system import workers
workers.allow_forks()
workers._most_forks = lambda: 2
with workers.ordered_map(time.sleep, [0, 600, 600]) as found:
    next(found)
    os.kill(os.getpid(), 9)
"""
    # The output ends only when every process that holds the pipe has ended.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9


def test_a_users_method_turns_forking_off(forks, tmp_path):
    build_estimator(MethodSpec.named("kmeans"), {}, 2, 0)
    assert workers._may_fork
    build_estimator(MethodSpec("own", "sklearn.cluster.KMeans", folder=tmp_path), {}, 2, 0)
    assert not workers._may_fork


def test_no_result_depends_on_the_number_of_workers(forks, tmp_path):
    views, found = multiomics(n=40, k=2, features=10, separation=1).views, []
    labels = KMeans(3).fit_predict(views)
    for count in (1, 3):
        forks(count)
        stable = stability(KMeans(3), views, labels, refits=5)
        choice = compare_ks({k: KMeans(k) for k in (2, 3)}, views, refits=3, nulls=2)
        (figure := new_figure(2, 1)).add_subplot().plot(stable.jaccard)
        blocks = [Table("k", "", choice.criteria), Table("K", "", pd.DataFrame(stable.jaccard))]
        (tmp_path / str(count)).mkdir()
        render_page("", [Section("", [*blocks, Picture("k", "", figure)])], tmp_path / str(count))
        found.append({path.name: path.read_bytes() for path in (tmp_path / str(count)).rglob("[!.]*.*")})
    assert stable.ari < 1
    assert set(found[0]) == {"report.html", "k.tsv", "K_2.tsv", "k.svg"}
    assert found[0] == found[1]


def test_sections_that_workers_build_make_the_page_that_one_process_makes(forks, monkeypatch, tmp_path):
    found = cluster(multiomics(n=40, k=2, features=8, separation=6), method="kmeans", k=2, say=None)
    replace(found).write_report(tmp_path / "forked")
    monkeypatch.setattr(workers, "_may_fork", False)
    found.write_report(tmp_path / "alone")
    forked, alone = (
        {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("[!.]*")}
        for folder in (tmp_path / "forked", tmp_path / "alone")
    )
    assert Path("figures/kaplan_meier.pdf") in forked
    assert [path for path in forked | alone if forked.get(path) != alone.get(path)] == []


def test_a_later_fork_does_not_take_the_answer_of_a_background_worker(forks):
    with in_background(os.getpid) as awaited:
        with ordered_map(lambda _: (awaited(), os.getpid()), range(2)) as found:
            assert all(answer == own for answer, own in found)
        assert awaited() != os.getpid()


def test_a_cohort_and_its_refusal_come_back_from_the_worker_that_reads_it(forks, tmp_path):
    def refuse():
        (tmp_path / str(os.getpid())).touch()
        raise InputError("Which column?")

    with reading_meanwhile(["acc"], lambda: read_cohort(["acc"])) as awaited:
        pd.testing.assert_frame_equal(awaited().views["mirna"], read_cohort(["acc"]).views["mirna"])
    with reading_meanwhile(["acc"], refuse) as awaited, pytest.raises(InputError, match="Which column"):
        awaited()
    assert [path.name != str(os.getpid()) for path in tmp_path.iterdir()] == [True]


def test_a_pipe_is_read_once_by_the_command_itself(forks, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with reading_meanwhile([str(tmp_path / "pipe")], os.getpid) as awaited:
        assert awaited() == os.getpid()


def test_a_command_ends_with_its_output_flushed_and_the_libraries_handlers_run():
    script = """
import atexit, sys, typer
from stratabench.cli import _check, main
def command():
    atexit.register(print, "handled")
    print("said")
_check.command, sys.argv[1:] = command, ["check"]
main()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "said\nhandled\n")


WITHOUT_UNIX = """
import importlib, multiprocessing, os, sys
import joblib, numba, psutil  # On Windows these take paths of their own.

sys.modules["resource"] = sys.modules["fcntl"] = None
del os.getuid, os.setsid
for start in ("fork", "forkserver"):
    del multiprocessing.context._concrete_contexts[start]
multiprocessing.get_all_start_methods = lambda: ["spawn"]
from stratabench.cli import main

for module in ("api", "runner.sweep", "runner.reporting"):
    importlib.import_module(f"stratabench.{module}")
for sys.argv[1:] in (["report", sys.argv[1]], ["run"]):
    try:
        main()
    except SystemExit as end:
        print("exit", end.code)
"""


def test_without_unix_a_report_is_made_and_run_says_what_it_needs(tmp_path):
    folder = shutil.copytree(FIXTURES / "run_0.1.0", tmp_path / "run")
    command = [sys.executable, "-c", WITHOUT_UNIX, folder]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ended.stdout.splitlines()[1:] == ["exit 0", "exit 2"], ended.stderr
    assert "needs Linux, macOS" in ended.stderr.splitlines()[-1]
    assert (folder / "report.html").exists()


def test_cluster_needs_no_resource_module(tmp_path):
    script = "import sys; sys.modules['resource'] = None; from stratabench.cli import main; main()"
    cohort = FIXTURES / "cluster_0.1.0/cohort"
    command = [sys.executable, "-c", script, "cluster", cohort, "--method", "snf", "--out", tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0 and (tmp_path / "report.html").exists(), ended.stderr


def test_the_machines_memory_is_what_psutil_says():
    total, available = machine._of_the_machine()
    assert total == psutil.virtual_memory().total
    assert available == pytest.approx(psutil.virtual_memory().available, rel=0.2)
    assert machine.peak_memory() >= 0.9 * psutil.Process().memory_info().rss
