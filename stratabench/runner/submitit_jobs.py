"""Waiting for the jobs of Hydra's submitit launcher, which raises as soon as it finds one of them lost.

Giving up then would withdraw every job that is still queued or running. The launcher keeps the jobs' handles
to itself, but submitit documents that it writes `<job_id>_submitted.pkl` for each, and a folder and an ID
make a new handle.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

_SUFFIX = "_submitted.pkl"


@contextlib.contextmanager
def awaiting_jobs(submitit_folder: str, *, on_slurm: bool) -> Iterator[None]:
    """Hold back an error of the block until every job that the block submitted has ended."""
    # Each job has a folder of its own below this one: submitit puts its ID in place of these marks.
    root = Path(re.sub(r"[^/]*%[jtAa].*", "", submitit_folder)).expanduser()
    earlier = set(root.rglob(f"*{_SUFFIX}"))
    try:
        yield
    except Exception:
        new = set(root.rglob(f"*{_SUFFIX}")) - earlier
        _wait({file.name.removesuffix(_SUFFIX): file.parent for file in new}, on_slurm)
        raise


def _wait(folders: dict[str, Path], on_slurm: bool) -> None:
    if on_slurm:
        from submitit import SlurmJob

        # Made together, the handles share one query of Slurm's accounting.
        for job in [SlurmJob[object](folder, job_id) for job_id, folder in folders.items()]:
            job.wait()
    else:
        # A local job's ID is that of its process, which a new handle would not follow.
        psutil.wait_procs([child for child in psutil.Process().children() if str(child.pid) in folders])
