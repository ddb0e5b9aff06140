"""Sweeps: against a plain Hydra multirun, on one core and two, and repeated when already finished.

python benchmarks/sweep.py [--quick]
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import HERE, Process, Row, record, run_process

METHODS = ("kmeans", "spectral", "snf", "nemo", "random")
UNTRACKED = ("tracking=false", "report=false")


def sweep(out: Path, *overrides: str) -> Process:
    return run_process(
        [sys.executable, "-m", "stratabench", "run", "-m", "data=multiomics", f"out={out}", *overrides]
    )


def against_hydra(scratch: Path, cells: int) -> Row:
    seeds = f"seed=range({cells // len(METHODS)})"
    ours = sweep(scratch / "small", f"method=[{','.join(METHODS)}]", "data.n=60", "k=4", seeds)
    store = f"store=sqlite:///{scratch}/peer.db"
    script = HERE / "peers" / "hydra_multirun.py"
    peer = run_process(
        [sys.executable, script, "-m", f"method={','.join(METHODS)}", seeds, store], cwd=scratch
    )
    task = f"{cells:,} small fits with MLflow (ours also writes its report)"
    return Row(task, ours.seconds, None, "plain Hydra multirun", peer.seconds)


def two_cores(scratch: Path, cells: int, n: int) -> Row:
    heavy = ("method=snf", f"data.n={n}", "k=4", f"seed=range({cells})", *UNTRACKED)
    one, two = (sweep(scratch / f"jobs{jobs}", *heavy, f"jobs={jobs}") for jobs in (1, 2))
    return Row(f"{cells} SNF fits of {n:,} patients, jobs=2", two.seconds, None, "ours, jobs=1", one.seconds)


def growing(scratch: Path, cells: int) -> list[Row]:
    """The peak is that of the coordinating process, the only one that holds something for each cell."""
    tiny = (
        "method=random",
        "data.n=12",
        "data.k=2",
        "k=2",
        "params.random.random_state=range(10)",
        "tracking=false",
    )
    rows = []
    for count in (cells // 10, cells):
        command = (scratch / f"tiny{count}", *tiny, f"seed=range({count // 10})")
        first = sweep(*command)
        rows.append(Row(f"{count:,} tiny fits, untracked", first.seconds, first.peak_mb))
    again = sweep(*command)
    return [*rows, Row(f"The same {cells:,} fits again", again.seconds, again.peak_mb)]


def main(quick: bool) -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sweep(scratch / "compile", f"method=[{','.join(METHODS)}]", "data.n=60", *UNTRACKED)
        rows = [
            against_hydra(scratch, 10 if quick else 1000),
            two_cores(scratch, *((2, 100) if quick else (40, 800))),
            *growing(scratch, 100 if quick else 10_000),
        ]
    if quick:
        print(*rows, sep="\n")
    else:
        record("sweep", rows)


if __name__ == "__main__":
    main("--quick" in sys.argv)
