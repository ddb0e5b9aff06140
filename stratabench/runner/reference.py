"""An experiment's reference scores: those of our own methods, which a run takes instead of refitting them.

A cell is found by the protocol's version, the content of its cohort, its settings and its method's file.
So whatever a user changes is not found, and is fitted. Nothing here is of a patient, or of a machine.
"""

import functools
import gzip
import hashlib
import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, Self, TypedDict

import pandas as pd

from stratabench import __version__, catalog
from stratabench.errors import InputError
from stratabench.report.run.findings import Procedure
from stratabench.report.wording import counted, listed
from stratabench.runner.config import RunRequest, read_experiment
from stratabench.runner.digests import digest
from stratabench.runner.folder import TAKEN, Carried, Record, RunFolder, Status, carried_means
from stratabench.runner.plan import Cell, Plan
from stratabench.scores import MAIN, REPLICATION
from stratabench.storage.folders import writing
from stratabench.storage.tables import write_table

SUFFIX = "reference.json.gz"
_CREDITS = ("SOURCE.md", "LICENSE.txt")
_TOLERANCE = 1e-6


class ReferenceCell(TypedDict):
    """`scores` has each score's numbers, and `carried` the replication from each other cohort."""

    data: str
    method: str
    status: Status
    reason: str
    scores: dict[str, dict[str, float]]
    carried: NotRequired[Carried]


@dataclass
class Reference:
    """`cells` are by their keys. `taken` are those that this run uses, and `rows` the same as a table."""

    protocol: int
    release: str = __version__
    cells: dict[str, ReferenceCell] = field(default_factory=dict)
    taken: dict[str, ReferenceCell] = field(default_factory=dict)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        self._contents = functools.cache(_content)

    @classmethod
    def of(cls, request: RunRequest) -> Self | None:
        """That of the run's experiment, or of the one that it names. The file lies beside that one's."""
        name = request.options.experiment
        name = name and (read_experiment(name).reference_from or name)
        if name is None or (protocol := read_experiment(name).protocol) is None:
            return None
        path = catalog.locate("experiment", name).with_suffix(f".{SUFFIX}")
        if not path.exists():
            return cls(protocol)
        try:
            stored = json.loads(gzip.decompress(path.read_bytes()))
            return cls(protocol, stored["release"], stored["cells"])
        except (OSError, EOFError, zlib.error, ValueError, KeyError) as error:
            raise InputError(f"{path} is damaged ({error}). Install it again, or move it away.") from None

    def key(self, cell: Cell) -> str:
        source, spec = cell.source, cell.method.spec
        files = source.path and self._contents(source.path, tuple(source.checksums))
        cohort = source.name, source.simulator, source.settings, files
        method = spec.name, spec.estimator, spec.params, cell.method.params
        return digest(self.protocol, cohort, cell.settings, cell.refits, method)

    def take(self, plan: Plan, *, every_score: bool) -> None:
        """Take out of the plan each rival that has reference scores.

        The protocol gives the slowest methods some scores on a few cohorts only. So a cell may lack a score,
        unless `every_score` says that the command itself asked for them.
        """
        found = {
            cell.name: known
            for cell in plan.cells.values()
            if cell.is_rival and (known := self.cells.get(self.key(cell)))
            if not every_score or known["status"] != "ok" or cell.scorers.keys() <= known["scores"].keys()
        }
        carried: dict[str, dict[str, float]] = {}
        for peers in _peer_groups(plan.cells.values()):
            if (means := _replication(peers, found)) is None:
                # Replication needs the labels of all of a family's cohorts, and none are shipped.
                for cell in peers:
                    found.pop(cell.name, None)
            else:
                carried |= means
        rows = [
            entry["columns"]
            | {"status": known["status"], "reason": known["reason"], "cell": name}
            | _values(known, plan.cells[name].scorers)
            | carried.get(name, {})
            for entry in plan.entries
            if (known := found.get(name := entry["cell"]))
        ]
        self.taken = {self.key(plan.cells.pop(name)): known for name, known in found.items()}
        plan.entries = [entry for entry in plan.entries if entry["cell"] not in found]
        self.rows = pd.DataFrame(rows)

    def credit(self) -> Procedure:
        methods = sorted({cell["method"] for cell in self.taken.values() if cell["status"] != "skipped"})
        return Procedure(
            f"For {counted(len(methods), 'method')}, scores were taken from the reference scores of "
            f"stratabench {self.release} (protocol {self.protocol}) wherever the cohort and the settings "
            "were the same. Time and memory were measured only for the fits of this run."
        )

    def keep(self, folder: RunFolder, plan: Plan) -> None:
        """Write the rows that were taken, and the reference scores as this run would ship them."""
        fitted = self._fitted(folder, plan)
        if sentence := self._agreement(fitted):
            print(sentence)
        cells = sorted((self.taken | fitted).items(), key=lambda item: (item[1]["data"], item[1]["method"]))
        stored = {"protocol": self.protocol, "release": __version__, "cells": dict(cells)}
        with writing(folder.path, "reference") as stage:
            text = json.dumps(stored, separators=(",", ":"))
            (stage / SUFFIX).write_bytes(gzip.compress(text.encode(), compresslevel=6, mtime=0))
            if self.taken:
                write_table(self.rows, stage / TAKEN)

    def _fitted(self, folder: RunFolder, plan: Plan) -> dict[str, ReferenceCell]:
        """The run's own cells of built-in methods, less those that this machine could not fit."""
        return {
            self.key(cell): _stripped(cell, record)
            for cell in plan.cells.values()
            if cell.method.spec.is_built_in and (record := folder.record(cell.name, cell.stamp))
            if not (record["status"] == "skipped" and record["retry"])
        }

    def _agreement(self, fitted: dict[str, ReferenceCell]) -> str:
        """Whether the cells that were fitted again reproduce their reference scores."""
        pairs = [(cell, self.cells[key]) for key, cell in fitted.items() if key in self.cells]
        pairs = [pair for pair in pairs if any(cell["status"] != "skipped" for cell in pair)]
        if not pairs:
            return ""
        others = [f"{cell['method']} on {cell['data']}" for cell, known in pairs if _differ(cell, known)]
        sentence = (
            f"Of {counted(len(pairs), 'repeated fit')} with reference scores, "
            f"{len(pairs) - len(others):,} reproduce them."
        )
        return f"{sentence} These differ: {listed(dict.fromkeys(others), 10)}." if others else sentence


def _content(path: Path, names: Sequence[str]) -> dict[str, str]:
    """Digests of a cohort's files, unpacked, since builds of zlib compress the same table differently."""
    digests = {}
    for name in sorted(set(names) - set(_CREDITS)):
        file = path / name if path.is_dir() else path
        try:
            with gzip.open(file) if name.endswith(".gz") else file.open("rb") as opened:
                digests[name] = hashlib.file_digest(opened, "sha256").hexdigest()
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {file}: {error}.") from None
    return digests


def _peer_groups(cells: Iterable[Cell]) -> Iterable[list[Cell]]:
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        if cell.peers:
            groups.setdefault(cell.peers, []).append(cell)
    return groups.values()


def _replication(
    peers: Sequence[Cell], found: dict[str, ReferenceCell]
) -> dict[str, dict[str, float]] | None:
    """Each cell's means over the cohorts of this run, which may be fewer than those of the reference."""
    if any(cell.name not in found for cell in peers):
        return None
    done = {cell.name: found[cell.name] for cell in peers if found[cell.name]["status"] == "ok"}
    means = {}
    for name, known in done.items():
        sources = [other["data"] for other in done.values() if other is not known]
        if not set(sources) <= (carried := known.get("carried", {})).keys():
            return None
        means[name] = carried_means({source: carried[source] for source in sources})
    return means


def _values(known: ReferenceCell, asked: Iterable[str]) -> dict[str, float]:
    scores = (known["scores"].get(score, {}) for score in dict.fromkeys((MAIN, *asked)))
    return {name: value for values in scores for name, value in values.items()}


def _stripped(cell: Cell, record: Record) -> ReferenceCell:
    scores = dict(record.get("scores", {})) if record["status"] == "ok" else {}
    replication = scores.pop(REPLICATION, None)
    stripped = ReferenceCell(
        data=cell.source.name,
        method=cell.method.spec.name,
        status=record["status"],
        reason=record["reason"],
        scores={name: scored["values"] for name, scored in scores.items()},
    )
    if replication:
        stripped["carried"] = replication["carried"]
    return stripped


def _numbers(cell: ReferenceCell, like: ReferenceCell) -> Iterator[tuple[object, float]]:
    """Those of the scores and the source cohorts that both cells have."""
    for score in cell["scores"].keys() & like["scores"].keys():
        yield from (((score, name), value) for name, value in cell["scores"][score].items())
    for source in cell.get("carried", {}).keys() & like.get("carried", {}).keys():
        for name, aris in cell["carried"][source].items():
            yield from (((source, name, number), ari) for number, ari in enumerate(aris))


def _differ(first: ReferenceCell, second: ReferenceCell) -> bool:
    one, other = dict(_numbers(first, second)), dict(_numbers(second, first))
    return (
        first["status"] != second["status"]
        or one.keys() != other.keys()
        or not all(math.isclose(one[key], other[key], rel_tol=_TOLERANCE, abs_tol=1e-9) for key in one)
    )
