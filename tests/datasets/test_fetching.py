"""Fetching by recipe, with recipes of the tests' own and a server on the loopback address."""

import hashlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import yaml
from support import call

from stratabench import load_cohort
from stratabench.datasets import downloads, recipe, recipes
from stratabench.datasets.fetching import fetch_cohorts
from stratabench.datasets.named import named_cohorts
from stratabench.errors import InputError

COMMIT = "1" * 40
PLACES = {key: f"lab/{key}/{COMMIT}/data/table.csv" for key in ("north", "south")} | {"east": "east.csv"}
TABLES = {
    key: pd.DataFrame(np.random.default_rng(seed).normal(size=(30, 3)), columns=["a", "b", "c"]).rename(
        "p{}".format
    )
    for seed, key in enumerate(PLACES)
}
SOURCES = {PLACES[key]: table.to_csv().encode() for key, table in TABLES.items()}
NORTH = PLACES["north"]
RECIPE = """
import os, time
import pandas as pd
from stratabench.datasets.recipe import Built

class Tables(dict):
    def items(self):
        yield from super().items()
        if "HANG" in os.environ:  # With one table written.
            print(flush=True)
            time.sleep(60)

def build(names, files):
    for name in names:
        yield name, Built(Tables(expression=pd.read_csv(files[name], index_col=0)), {"missing": ["-999"]})
"""


@pytest.fixture
def site(server, tmp_path, monkeypatch):
    """The recipe `poles` builds north and south, and `lone` builds east. They are the whole suite."""
    server.files, server.recipes = dict(SOURCES), tmp_path / "recipes"
    server.recipes.mkdir()
    for name, keys in {"poles": ["north", "south"], "lone": ["east"]}.items():
        files, cohorts = {}, {}
        for key in keys:
            body = SOURCES[PLACES[key]]
            at_commit = {"repository": f"lab/{key}", "commit": COMMIT, "path": "data/table.csv"}
            files[key] = {"sha256": hashlib.sha256(body).hexdigest(), "bytes": len(body)}
            files[key] |= {"url": f"{server.url}east.csv"} if key == "east" else at_commit
            cohorts[key] = {
                "title": f"The {key}",
                "files": [key],
                "citation": "Nobody 2020",
                "licence": "CC0",
            }
            cohorts[key]["units"] = {"expression": "log2"}
        (server.recipes / f"{name}.yaml").write_text(yaml.safe_dump({"files": files, "cohorts": cohorts}))
        (server.recipes / f"{name}.py").write_text(RECIPE)
    (tmp_path / "conf" / "experiment").mkdir(parents=True)
    (tmp_path / "conf" / "families.yaml").write_text("compass: [north, south, east]")
    monkeypatch.setattr("stratabench.catalog.BUILT_IN", catalog_with(tmp_path / "conf"))
    monkeypatch.setattr(recipes, "__path__", [str(server.recipes)])
    monkeypatch.setattr(recipe, "_GITHUB", server.url.rstrip("/"))
    monkeypatch.chdir(tmp_path)
    yield server
    for name in ("poles", "lone"):
        sys.modules.pop(f"{recipes.__name__}.{name}", None)
        vars(recipes).pop(name, None)


def catalog_with(folder):
    """Our config folder, but for what `folder` holds."""
    from stratabench.catalog import BUILT_IN

    for path in BUILT_IN.iterdir():
        if not (folder / path.name).exists():
            (folder / path.name).symlink_to(path)
    return folder


def cohorts_in(site):
    return sorted(name for name, path in named_cohorts().items() if path.parent == site.data)


def stored(site):
    """Every file but the locks."""
    files = [path for path in site.data.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return sorted(path.relative_to(site.data).as_posix() for path in files)


def test_a_name_is_downloaded_on_first_use_and_only_then(site):
    for _ in range(2):
        cohort = load_cohort("north")
    np.testing.assert_allclose(
        cohort.views["expression"].loc[TABLES["north"].index], TABLES["north"], rtol=5e-6
    )
    assert cohort.account.settings["missing"] == ["-999"]
    assert site.requests == [f"/{NORTH}"] and cohorts_in(site) == ["north"]
    credit = (site.data / "north" / "SOURCE.md").read_text()
    stated = ["The north", "Nobody 2020", "CC0", "log2", NORTH, hashlib.sha256(SOURCES[NORTH]).hexdigest()]
    assert [text for text in stated if text not in credit] == []


def test_a_download_that_breaks_off_is_tried_again(site, capsys):
    site.breaks = 2
    finished = call(capsys, "fetch", "north")
    assert (finished.code, finished.out, len(site.requests)) == (0, f"{site.data / 'north'}\n", 3)


@pytest.mark.parametrize(
    ("body", "breaks", "message", "tries"),
    [
        (SOURCES[NORTH].replace(b"p1", b"q1"), 0, "wrong content", 4),
        (SOURCES[NORTH][:100], 0, "wrong content", 4),
        (SOURCES[NORTH], 9, "broke off", 4),
        (SOURCES[NORTH] + b"\n", 0, "too large", 1),
        (None, 0, "404", 1),
    ],
    ids=["corrupt", "short", "cut off", "long", "missing"],
)
def test_a_bad_download_leaves_nothing(body, breaks, message, tries, site, capsys):
    site.files[NORTH], site.breaks = body, breaks
    finished = call(capsys, "fetch", "north")
    assert finished.code == 2 and message in finished.err.splitlines()[-1]
    assert (len(site.requests), stored(site), cohorts_in(site)) == (tries, [], [])


def test_a_download_that_crawls_is_given_up(site, monkeypatch):
    clock = iter(range(0, 10**6, 100))
    monkeypatch.setattr(downloads, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with pytest.raises(InputError, match="Timeout"):
        load_cohort("north")


def test_offline_one_line_says_what_to_download(site, capsys, monkeypatch):
    monkeypatch.setenv("STRATABENCH_OFFLINE", "1")
    for command in (["fetch", "north"], ["check", "north"], ["run", "data=north", "tracking=false"]):
        finished = call(capsys, *command)
        (line,) = finished.err.splitlines()
        assert finished.code == 2 and f"Download {site.url}{NORTH} " in line and "--from" in line
    assert call(capsys, "fetch", "tcga", "coad", "--from", site.url).code == 2 and not site.requests


def test_the_cache_serves_offline_unless_it_is_damaged(site, capsys, monkeypatch):
    assert call(capsys, "fetch", "north", "south").code == 0
    for name in ("north", "south"):
        (site.data / name).rename(site.data.parent / f"earlier-{name}")
    (site.data / ".downloads" / PLACES["south"]).write_bytes(SOURCES[PLACES["south"]].replace(b"p1", b"q1"))
    monkeypatch.setenv("STRATABENCH_OFFLINE", "1")
    assert list(fetch_cohorts(["north", "south"], site.data)) == ["south"]


@pytest.mark.parametrize("place", [NORTH, "table.csv"])
def test_a_mirror_takes_the_place_of_the_source(place, site, capsys, monkeypatch):
    site.files = {f"mirror/{place}": SOURCES[NORTH], "mirror/east.csv": SOURCES["east.csv"]}
    assert call(capsys, "fetch", "north", "--from", f"{site.url}mirror").code == 0
    monkeypatch.setenv("STRATABENCH_MIRROR", f"{site.url}mirror/")
    assert len(load_cohort("east").views.patients) == 30
    assert all(path.startswith("/mirror/") for path in site.requests)


@pytest.mark.parametrize("place", [NORTH, "table.csv", "table (1).csv"])
def test_a_folder_serves_offline(place, site, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("STRATABENCH_OFFLINE", "1")
    own = tmp_path / "own"
    (own / place).parent.mkdir(parents=True)
    (own / place).write_bytes(SOURCES[NORTH])
    finished = call(capsys, "fetch", "suite", "--from", own)
    assert cohorts_in(site) == ["north"] and "lacks east.csv" in finished.err
    assert ("differs from the file that the recipe pins" in finished.err) == (place == "table.csv")
    assert "is no folder" in call(capsys, "fetch", "east", "--from", own / "typo").err


def test_the_suite_goes_on_past_a_missing_source_and_a_failing_recipe(site, capsys):
    del site.files[NORTH]
    (site.recipes / "lone.py").write_text("def build(names, files): raise KeyError('age')")
    finished = call(capsys, "fetch", "suite")
    assert (finished.code, cohorts_in(site)) == (2, ["south"]) and "KeyError: 'age'" in finished.err
    assert "built: 1. At hand already: 0. Failed: 'north', 'east'." in finished.err
    assert "Did you mean 'north'" in call(capsys, "fetch", "norht").err


def test_a_familys_name_fetches_its_cohorts(site, capsys):
    assert call(capsys, "fetch", "compass").code == 0
    assert cohorts_in(site) == ["east", "north", "south"]


def test_an_outdated_cohort_is_noticed_and_renewed(site, capsys):
    call(capsys, "fetch", "north")
    load_cohort("north")
    assert "Note" not in capsys.readouterr().err
    (site.recipes / "poles.py").write_text(RECIPE.replace("index_col=0)", "index_col=0).head(20)"))
    del sys.modules[f"{recipes.__name__}.poles"]
    assert len(load_cohort("north").views.patients) == 30
    assert "`stratabench fetch north` renews it" in capsys.readouterr().err
    assert call(capsys, "fetch", "north").code == 0
    assert len(load_cohort("north").views.patients) == 20 and len(site.requests) == 1


def test_several_outdated_cohorts_get_one_note(site, capsys):
    call(capsys, "fetch", "north", "south", "east")
    (site.recipes / "poles.py").write_text(f"{RECIPE}\n")
    load_cohort("east")
    assert "Note" not in capsys.readouterr().err
    for name in ("north", "south", "north"):
        load_cohort(name)
    said = capsys.readouterr().err
    assert said.count("Note") == 1 and "built north." in said and "for 1 more" in said


@pytest.mark.parametrize("name", ["cohort.yaml", "notes.txt", ".recipe.json"])
def test_a_folder_with_anything_of_the_users_is_never_replaced(name, site, capsys):
    call(capsys, "fetch", "north")
    (site.data / "north" / name).write_text("# Mine")
    (site.recipes / "poles.py").write_text(f"{RECIPE}\n")
    (site.data / "south").mkdir()
    finished = call(capsys, "fetch", "north", "south")
    assert (finished.code, finished.err.count("so it stays")) == (0, 2)
    assert (site.data / "north" / name).read_text() == "# Mine" and not any((site.data / "south").iterdir())


def test_two_commands_at_once_download_and_build_once(site, capsys):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: fetch_cohorts(["north"], site.data), range(2))) == [{}, {}]
    assert (len(site.requests), capsys.readouterr().err.count("Built north")) == (1, 1)


def test_a_killed_build_leaves_no_cohort_and_the_waiting_command_builds_it(site, capsys):
    script = (
        "import os, sys; from stratabench.datasets import recipes; from stratabench.cli import main;"
        "os.environ['HANG'] = '1'; recipes.__path__ = [sys.argv.pop(1)]; main()"
    )
    command = [sys.executable, "-c", script, site.recipes, "fetch", "north", "--from", site.url]
    waiting = threading.Thread(target=fetch_cohorts, args=(["north"], site.data))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
        try:
            assert first.stdout.readline() == b"\n"
            waiting.start()
            while waiting.is_alive() and "Waiting" not in capsys.readouterr().err:
                time.sleep(0.01)
            assert any(name.endswith("expression.tsv.gz") for name in stored(site)) and not cohorts_in(site)
        finally:
            first.kill()
    waiting.join()
    whole = [f"north/{name}" for name in (".recipe.json", "SOURCE.md", "cohort.yaml", "expression.tsv.gz")]
    assert stored(site) == [f".downloads/{NORTH}", *whole]


def test_run_downloads_only_the_cohorts_that_the_user_names(site, capfd, tmp_path):
    def run(*settings):
        finished = call(
            capfd, "run", "method=random", "tracking=false", "report=false", "jobs=1", "out=run", *settings
        )
        return finished.code, finished.err

    (tmp_path / "conf" / "experiment" / "trip.yaml").write_text("sweeps: [{data: [north, east]}]")
    code, said = run("experiment=trip")
    assert code == 2 and "`stratabench fetch north east`" in said and not site.requests
    code, said = run("data=[suite,north]")
    assert code == 0 and "not at hand (2). `stratabench fetch suite`" in said
    code, said = run("experiment=trip")
    assert code == 0 and "`stratabench fetch east`" in said and cohorts_in(site) == ["north"]
    assert list(pd.read_csv("run/scores.tsv", sep="\t")["data"]) == ["north"]
    code, said = run("experiment=trip", "publish_to=results")
    assert code == 2 and "publish_to needs" in said


def test_list_tells_what_is_at_hand(site, capsys):
    call(capsys, "fetch", "north")
    lines = [" ".join(line.split()) for line in call(capsys, "list").out.splitlines()]
    assert {"north cohort at hand The north", "south cohort to fetch The south"} <= set(lines)
