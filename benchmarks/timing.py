"""How every benchmark here measures: wall time after a warm-up, and a process's peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pandas as pd

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("STRATABENCH_PEERS", HERE / "peers" / "envs"))
COMMAND = [sys.executable, "-m", "stratabench"]
EARLIER = "stratabench 0.1.0"
EARLIER_COMMAND = os.environ.get("STRATABENCH_EARLIER")  # That version's `stratabench` executable.


class Row(NamedTuple):
    """One measurement, beside a peer's where there is one."""

    task: str
    seconds: float
    peak_mb: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    peer_peak_mb: float | None = None


class Process(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of several calls, so that compilation and cold caches do not count."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_process(command: Sequence[str | Path], cwd: Path | None = None) -> Process:
    """Run a command to its end. GNU time reports the memory: a forked child would inherit our own peak."""
    with tempfile.NamedTemporaryFile("r") as memory:
        timed = ["time", "--format=%M", f"--output={memory.name}", *command]
        start = time.perf_counter()
        output = subprocess.run(timed, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout
        return Process(time.perf_counter() - start, int(memory.read()) / 1024, output)


def beside_earlier(task: str, run: Callable[[list[str], str], Process], repeats: int = 3) -> Row:
    """The fastest run of this version and of the earlier one, which take turns so that both meet one load.

    `run` is given the version's command, and a name for its files.
    """
    commands = {"ours": COMMAND} | ({"earlier": [EARLIER_COMMAND]} if EARLIER_COMMAND else {})
    turns = [[run(command, name) for name, command in commands.items()] for _ in range(repeats)]
    ours, *earlier = map(min, zip(*turns, strict=True))
    return Row(task, *ours[:2], *((EARLIER, *earlier[0][:2]) if earlier else ()))


def keep_bytecode(folder: Path) -> None:
    """As after `pip install`, whatever the environment says: else each run would compile its sources."""
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder)


def record(name: str, rows: Sequence[Row]) -> None:
    """Print the measurements and store them as `measured/<name>.tsv`."""
    table = pd.DataFrame(rows)
    table["speedup"] = table["peer_seconds"].astype(float) / table["seconds"]
    table["version"] = version("stratabench")
    print(table.to_string(index=False))
    (HERE / "measured").mkdir(exist_ok=True)
    table.to_csv(HERE / "measured" / f"{name}.tsv", sep="\t", index=False, float_format="%.4g")
