"""A run's folder, whose files are the truth: `scores.tsv`, the report and MLflow are derived from them.

    run.json              the format, the command, users' declared scores, and the cells of scores.tsv
    cells/<cell>.json     status, scores, resolved settings and inputs
    labels/<fit>.tsv      a fit's labels, for other tools
    labels/<fit>.json     the same with its time, memory and landmark
    survival/<key>.json   what the report's curves need
    reference.tsv         the rows that an experiment took from its reference scores
    published/, summary/  an experiment's findings; what MLflow's parent run shows

Each file appears whole or not at all, and one that cannot be read counts as missing.
"""

import contextlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

import filelock

from stratabench.errors import InputError, some_of
from stratabench.storage.folders import require_no_other_output

if TYPE_CHECKING:
    from stratabench.evaluation.columns import Column

FORMAT = 1
DEFAULT_PARENT = Path("results", "runs")
TAKEN = "reference.tsv"
LEADERBOARD = "leaderboard.tsv"
FINDINGS_INDEX = "published/index.json"
SUMMARY_INDEX = "summary/index.json"
Status = Literal["ok", "skipped", "failed", "timeout"]
_OURS = (
    "run.json",
    "scores.tsv",
    "report.html",
    "cells",
    "labels",
    "survival",
    "published",
    "summary",
    "launcher",
)


class StoreError(Exception):
    """The run's folder cannot be written, as when the disk is full. It is no fault of any cell."""


Carried = dict[str, dict[str, list[float]]]  # By source cohort and column, the ARIs of labels carried over.


class Scored(TypedDict):
    key: str
    values: dict[str, Any]
    null_labels: NotRequired[list[list[int]]]
    carried: NotRequired[Carried]


class Record(TypedDict, total=False):
    """One cell's file.

    `stamp` covers the files, settings and code that went in, and tells without loading any data that the
    cell is current. `result` covers the content instead, and stays the same when the outcome must.
    """

    format: int
    stamp: str
    result: str
    status: Status
    reason: str
    traceback: str
    warnings: list[str]
    retry: bool
    finished: float
    config: dict[str, Any]
    inputs: dict[str, Any]
    versions: dict[str, str]
    seconds: float
    peak_mb: float
    scores: dict[str, Scored]
    labels: str
    survival: str
    time_unit: str | None
    files: dict[str, int]


class PlannedRow(TypedDict):
    """One row of `scores.tsv`, before its result is known. `code` has the versions that it rests on."""

    cell: str
    stamp: str
    columns: dict[str, Any]
    code: dict[str, str]


class Manifest(TypedDict):
    format: int
    id: str
    name: str
    experiment: str | None
    command: str
    leaderboard: NotRequired[bool]
    scores: NotRequired[dict[str, list[dict[str, Any]]]]  # The columns that each user's score declares.
    entries: list[PlannedRow]


def score_values(record: Record) -> dict[str, Any]:
    if record["status"] != "ok":
        return {}
    groups = sorted(record.get("scores", {}).items(), key=lambda group: group[0] != "main")
    values = {name: value for _, scored in groups for name, value in scored["values"].items()}
    return values | {
        name: value for name in ("seconds", "peak_mb") if (value := record.get(name)) is not None
    }


def carried_means(carried: Carried) -> dict[str, float]:
    pooled: dict[str, list[float]] = {}
    for _, columns in sorted(carried.items()):
        for name, aris in columns.items():
            pooled.setdefault(name, []).extend(aris)
    return {name: sum(aris) / len(aris) for name, aris in pooled.items() if aris}


def declared_columns(manifests: Iterable[Manifest]) -> list["Column"]:
    """Those of users' scores, whose modules a report need not be able to import."""
    from stratabench.evaluation.columns import Column

    found: dict[str, Column] = {}
    for manifest in manifests:
        for score, columns in manifest.get("scores", {}).items():
            for column in (Column(**facts) for facts in columns):
                first = found.setdefault(column.name, column)
                if (first.better, first.kind) != (column.better, column.kind):
                    raise InputError(
                        f"{score} declares {column.name!r} with another direction or kind than an earlier "
                        "score or run does, so their fits cannot be ranked together. Rename one, or repeat "
                        "the run that is out of date."
                    )
    return list(found.values())


def is_run_folder(path: Path) -> bool:
    """Tell whether `stratabench run` wrote a folder.

    Parameters
    ----------
    path : pathlib.Path
        The folder.

    Returns
    -------
    bool
        True if it holds `run.json` and `cells/`.
    """
    return (path / "run.json").is_file() and (path / "cells").is_dir()


def _plain(value: Any) -> Any:
    """What JSON should hold for a value that it has no type for."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.scratch = self.path / ".stratabench.scratch"
        self._lock = self.path / ".run.lock"  # Not the lock on writing, which `report` takes during a run.

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other runs, which wait their turn and then find the work done."""
        self._require_ours_or_free()
        is_new = not self.path.exists()
        lock = filelock.FileLock(self._lock)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            print(f"Another run is using {self.path}. Waiting for it to finish.", file=sys.stderr)
            lock.acquire()
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another with out=DIR."
            ) from None
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)  # What a killed run left.
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            if is_new and set(self.path.iterdir()) == {self._lock}:  # Bad input leaves nothing behind.
                with contextlib.suppress(OSError):
                    self._lock.unlink()
                    self.path.rmdir()
            lock.release()

    def _require_ours_or_free(self) -> None:
        require_no_other_output(self.path, "run")
        taken = [name for name in _OURS if os.path.lexists(self.path / name)]
        # A run writes its manifest first. If that is lost, its cells and its lock tell whose the folder is.
        has_cells = is_run_folder(self.path) or (self._lock.exists() and (self.path / "cells").is_dir())
        if taken and not has_cells and "entries" not in (self.read("run.json") or ()):
            raise InputError(
                f"{self.path} holds {some_of(taken)} and is no run's folder. Choose another with out=DIR."
            )

    @contextlib.contextmanager
    def replacing(self, name: str | Path) -> Iterator[Path]:
        """Yield a path to write, which then takes the place of the file `name` in one step.

        It takes no lock and keeps no list, since the nodes of a cluster write their cells side by side.
        """
        target = self.path / name
        draft = self.scratch / f"{uuid.uuid4().hex}{target.suffix}"
        try:
            self.scratch.mkdir(exist_ok=True)
            target.parent.mkdir(exist_ok=True)
            yield draft
            draft.replace(target)
        except OSError as error:
            raise StoreError(f"Cannot write {target}: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        with self.replacing(name) as draft:
            draft.write_text(json.dumps({**content, "format": FORMAT}, default=_plain))

    def read(self, name: str) -> Any:
        try:
            content = json.loads((self.path / name).read_bytes())
        except (FileNotFoundError, IsADirectoryError, ValueError):
            return None
        if not isinstance(content, dict) or "format" not in content:
            return None
        if content["format"] != FORMAT:
            raise InputError(
                f"{self.path / name} has format {content['format']}, and this stratabench reads format "
                f"{FORMAT}. Upgrade stratabench, or choose another folder."
            )
        return content

    def begin(self, manifest: Manifest) -> None:
        self.write("run.json", manifest)
        (self.path / "cells").mkdir(exist_ok=True)

    def staged(self, source_key: str) -> Path:
        """Where the parent leaves a cohort that it has read, so that no worker parses the files again."""
        return self.scratch / f"{source_key}.pickle"

    def manifest(self) -> Manifest:
        if (manifest := self.read("run.json")) is None:
            raise InputError(f"{self.path} has no readable run.json. Give the folder that `run` wrote.")
        return manifest

    def record(self, cell: str, stamp: str) -> Record | None:
        """The cell's record, if it is current and the files that it lists are whole."""
        record: Record | None = self.read(f"cells/{cell}.json")
        if record is None or record["stamp"] != stamp:
            return None
        return record if self.sizes(*record.get("files", ())) == record.get("files", {}) else None

    def is_settled(self, cell: str, stamp: str) -> bool:
        """Whether the cell has a current record that another try would not change."""
        record = self.record(cell, stamp)
        return record is not None and not record["retry"]

    def keep(self, cell: str, record: Record) -> None:
        self.write(f"cells/{cell}.json", record)

    def sizes(self, *names: str) -> dict[str, int]:
        try:
            return {name: (self.path / name).stat().st_size for name in names}
        except FileNotFoundError:
            return {}

    def changed_cells(self, seen: dict[str, int]) -> list[str]:
        """The cells that were written since `seen` was last passed here, oldest first."""
        with os.scandir(self.path / "cells") as files:
            now = {file.name.removesuffix(".json"): file.stat().st_mtime_ns for file in files}
        changed = sorted((cell for cell in now if seen.get(cell) != now[cell]), key=now.__getitem__)
        seen.update(now)
        return changed
