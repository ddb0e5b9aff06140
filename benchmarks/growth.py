"""Time and memory of every method, function and command: at a usual size, and at ten times it.

Each is measured once on one thread, and stopped after 30 s, which is recorded as infinite. The whole takes
about 10 minutes on two cores. Arguments name the parts to measure again: methods, functions, commands. Of the
other commands, `start.py` times `list` and `ui`; `fetch` and `check-method` take no cohort.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from math import inf, nan
from pathlib import Path

import pandas as pd
from timing import COMMAND, HERE, keep_bytecode, run_process

from stratabench import catalog

SIZES = {"usual": (1, 1), "patients": (10, 1), "features": (1, 10)}
PATIENTS, FEATURES, SEED = 200, 300, 77
TIME_LIMIT = 30
_STOPPED = 124  # The exit status of `timeout`.
Size = tuple[int, int]
Measurement = tuple[str, float, float]
Part = Callable[[Size, Path], Iterator[Measurement]]


def settings(patients: int, features: int) -> dict[str, dict[str, int]]:
    """Each simulator's settings at these multiples of the usual size."""
    n, width = PATIENTS * patients, FEATURES * features
    return {
        "multiomics": {"n": n, "features": width},
        "categorical": {"n": n, "n_real": 10 * features, "n_random": 10 * features},
        "trajectories": {"n": n, "markers": features},
        "mixed": {"n": n, "numeric_random": width},
        "batched": {"n": n, "features": width},
        "structureless": {"n": n, "features": width},
        "clusterlab": {"size": n // 4, "features": width},
        "family": {"n": n, "features": width},
    }


def data_for(method: str) -> str:
    if method.startswith(("coincide", "combat_consensus", "meta_sparse_kmeans")):
        return "family"
    if method in ("kmodes", "kprototypes", "gower_pam", "latent_class"):
        return "categorical"
    return "multiomics" if "numeric" in catalog.MethodSpec.named(method).accepts.views else "trajectories"


def methods(size: Size, folder: Path) -> Iterator[Measurement]:
    for data, chosen in settings(*size).items():
        if names := [name for name in catalog.files("method") if data_for(name) == data]:
            keys = {f"data.{key}": value for key, value in chosen.items()} | {"seed": SEED, "jobs": 2}
            keys |= {"timeout": TIME_LIMIT, "tracking": False, "report": False, "out": folder / data}
            keys |= {"data": data, "method": f"[{','.join(names)}]"}
            # A stopped method makes the command fail.
            subprocess.run([*COMMAND, "run", *(f"{key}={value}" for key, value in keys.items())], check=False)
            cells = pd.read_csv(folder / data / "scores.tsv", sep="\t")
            cells.loc[cells["status"] == "timeout", "seconds"] = inf
            yield from cells[["method", "seconds", "peak_mb"]].itertuples(index=False, name=None)


def functions(size: Size, folder: Path) -> Iterator[Measurement]:
    from growth_functions import calls

    from stratabench.runner.meter import Meter

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    for name, call in calls(settings(*size), SEED, folder).items():
        signal.alarm(TIME_LIMIT)
        try:
            with Meter(lambda: None, lambda _: None) as meter:
                start = meter.clock()
                call()
                seconds = meter.clock() - start
        except TimeoutError:
            seconds = inf
        signal.alarm(0)
        yield name, seconds, meter.peak_mb


def commands(size: Size, folder: Path) -> Iterator[Measurement]:
    cohort, found, run = folder / "simulated", folder / "found", folder / "runs" / "one"
    simulated = [f"{key}={value}" for key, value in settings(*size)["multiomics"].items()]
    bare = ["--no-report", "--out", folder / "bare"]
    *studies, visits, categories = _further_cohorts(size, folder)
    for name, arguments in {
        "simulate": ["multiomics", *simulated, f"seed={SEED}", "--out", cohort],
        "check": [cohort],
        "cluster": [cohort, "--out", found],
        "cluster --adjust stage": [cohort, *bare],
        "cluster --k 2-6": [cohort, *bare],
        "cluster --consensus": [cohort, "--method", "strata,kmeans,nemo", *bare],
        "cluster --guided": [cohort, "--out", folder / "guided"],
        "cluster --method trajectory_mixture": [visits, "--out", folder / "growth"],
        "cluster --method latent_class": [categories, "--out", folder / "classes"],
        "cluster, of four cohorts": [*studies, "--out", folder / "joined"],
        "report": [found],
        "predict": [found, cohort, "--out", folder / "predicted.tsv"],
        "validate": [found, cohort, "--out", folder / "validated"],
        "panel": [found, "--out", folder / "panel"],
        "score": [cohort / "labels.tsv", cohort],
        "run": [f"data.path={cohort}", "method=[kmeans,nemo,strata]", "jobs=1", f"out={run}"],
        "sync": [run],
    }.items():
        words = name.partition(",")[0].split()
        try:
            cost = run_process(["timeout", str(TIME_LIMIT), *COMMAND, *words, *arguments], folder)[:2]
        except subprocess.CalledProcessError as error:
            if error.returncode != _STOPPED:
                raise
            cost = inf, nan
        yield f"stratabench {name}", *cost


def _further_cohorts(size: Size, folder: Path) -> list[Path]:
    """The folders of a family's studies, of a cohort with visits, and of one with categories."""
    from stratabench import simulators, write_cohort

    chosen = settings(*size)
    cohorts = simulators.family(**chosen["family"], seed=SEED)
    cohorts += [
        getattr(simulators, name)(**chosen[name], seed=SEED) for name in ("trajectories", "categorical")
    ]
    folders = [folder / f"cohort{number}" for number in range(len(cohorts))]
    for cohort, own in zip(cohorts, folders, strict=True):
        write_cohort(cohort, own)
    return folders


def at_size(part: Part, size: str) -> list[tuple[str, str, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        return [(size, *measurement) for measurement in part(SIZES[size], Path(folder))]


def measure(part: Part) -> pd.DataFrame:
    """Two sizes run side by side; of the methods, `run` itself fits two at a time."""
    with ProcessPoolExecutor(1 if part is methods else 2, max_tasks_per_child=1) as pool:
        rows = [row for own in pool.map(at_size, [part] * len(SIZES), SIZES) for row in own]
    return pd.DataFrame(rows, columns=["size", "task", "seconds", "peak_mb"])


if __name__ == "__main__":
    (HERE / "measured").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as bytecode:
        keep_bytecode(Path(bytecode))
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # The workers inherit these.
        for part in (functions, methods, commands):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                table = measure(part)
                print(table.pivot(index="task", columns="size", values="seconds").round(2).to_string())
                table.assign(version=version("stratabench")).to_csv(
                    HERE / f"measured/growth_{part.__name__}.tsv", sep="\t", index=False, float_format="%.3g"
                )
