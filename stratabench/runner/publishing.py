"""An experiment's tables, pictures and claims: made once from its cells, kept in the run, and copied out."""

import functools
import json
import shlex
import shutil
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from stratabench import catalog
from stratabench.cohort import Cohort
from stratabench.datasets.families import families
from stratabench.datasets.named import named_cohorts
from stratabench.errors import InputError
from stratabench.runner.code import EVERYTHING, CodeReader
from stratabench.runner.config import RunRequest, read_experiment
from stratabench.runner.credits import declared_now, with_marks
from stratabench.runner.digests import digest
from stratabench.runner.folder import FINDINGS_INDEX, LEADERBOARD, RunFolder
from stratabench.runner.plan import Plan
from stratabench.runner.reference import Reference
from stratabench.runner.stored import read_labels, with_rows
from stratabench.runner.terminal import note
from stratabench.storage.folders import MANIFEST, require_free, writing
from stratabench.system.terminal import printable

if TYPE_CHECKING:
    from stratabench.experiments.study import Published


@dataclass(frozen=True)
class Publisher:
    name: str
    summary: str
    function: str
    quick: bool
    command: str
    destination: Path | None

    @classmethod
    def of(cls, request: RunRequest) -> Self | None:
        """The experiment's publisher, if it has one, checked before any work."""
        options = request.options
        experiment = read_experiment(options.experiment) if options.experiment else None
        if not options.experiment or experiment is None or not experiment.publish:
            if options.publish_to:
                raise InputError("publish_to needs experiment=NAME, of an experiment that has `publish`.")
            return None
        catalog.imported(experiment.publish)
        if options.publish_to:
            require_free(options.publish_to, ["README.md", "claims.tsv"])
        quick = options.size == "quick"
        return cls(
            options.experiment,
            experiment.summary,
            experiment.publish,
            quick,
            _command(request),
            options.publish_to,
        )

    def publish(
        self, folder: RunFolder, plan: Plan, scores: pd.DataFrame, results: str, reference: Reference | None
    ) -> bool:
        """Publish unless that was done for these results and this code. Returns whether all went well."""
        taken = reference.taken if reference else {}
        scores = with_rows(scores, reference.rows) if reference else scores
        key = digest(results, taken, plan.named, self.quick, self.summary, self.command, self._version())
        index = folder.read(FINDINGS_INDEX)
        if index is None or index["key"] != key or folder.sizes(*index["files"]) != index["files"]:
            if index:  # The report no longer shows them, but their files stay until the new ones are whole.
                folder.write(FINDINGS_INDEX, index | {"key": "", "blocks": []})
            if (published := self._call(folder, plan, scores)) is None:
                return False
            if reference and taken:
                published.append(reference.credit())
            index = self._store(
                folder, published, key, not scores["status"].isin(["failed", "timeout"]).any()
            )
        for block in index["blocks"]:
            if block.get("answer"):
                print(printable(block["text"]))
        with writing(folder.path, "leaderboard") as stage:
            if (leaderboard := f"published/{LEADERBOARD}") in index["files"]:
                shutil.copy(folder.path / leaderboard, stage)
        if self.destination:
            with writing(self.destination, "published") as stage:
                for name in index["files"]:
                    shutil.copy(folder.path / name, stage)
        return True

    def _version(self) -> str:
        """The function's code, and the methods, data and cohorts that it could look up by name."""
        code = CodeReader()
        declared = [
            path.read_bytes() for group in ("method", "data") for path in catalog.files(group).values()
        ]
        tables = sorted(file for folder in named_cohorts().values() for file in folder.glob("*.*"))
        cohorts = [(file, file.stat().st_size, file.stat().st_mtime) for file in tables]
        return digest(code.version(self.function), code.ours(EVERYTHING), declared, cohorts, families())

    def _call(self, folder: RunFolder, plan: Plan, scores: pd.DataFrame) -> "Published | None":
        from stratabench.experiments.study import Study

        latest: dict[str, Cohort] = {}

        def cohort(row: pd.Series) -> Cohort:
            source = plan.cells[row["cell"]].source
            if source.key not in latest:
                latest.clear()
                latest[source.key] = source.load()
            return latest[source.key]

        note(f"Publishing {self.name}.")
        marked = with_marks(scores, declared_now(folder, scores))
        study = Study(marked, self.quick, functools.partial(read_labels, folder), cohort, plan.named)
        try:
            return list(catalog.imported(self.function)(study))
        except InputError:
            raise
        except Exception:
            note(f"{traceback.format_exc()}{self.function} failed. The fits are kept.")
            return None

    def _store(self, folder: RunFolder, published: "Published", key: str, complete: bool) -> dict[str, Any]:
        from stratabench.report.run.findings import write_findings

        caution = (
            "" if complete else "Some fits failed or timed out, and what follows was computed without them."
        )
        with writing(folder.path / "published", "published") as stage:
            described = write_findings(
                self.name, self.summary, self.command, published, stage, pdf=not self.quick, caution=caution
            )
            _remove_unlisted_findings(folder)
        names = ["README.md", *(block["file"] for block in described if "file" in block)]
        index = {
            "key": key,
            "blocks": described,
            "files": folder.sizes(*(f"published/{name}" for name in names)),
        }
        folder.write(FINDINGS_INDEX, index)
        return index


def _remove_unlisted_findings(folder: RunFolder) -> None:
    """Those that versions up to 0.2.0 wrote without a manifest, and that still have their size."""
    if not (folder.path / "published" / MANIFEST).exists():
        for name, size in (folder.read(FINDINGS_INDEX) or {}).get("files", {}).items():
            if Path(name).parent == Path("published") and folder.sizes(name) == {name: size}:
                (folder.path / name).unlink()


def _command(request: RunRequest) -> str:
    """The command with only what decides the results: no output folders, and no number of jobs."""
    words = ["stratabench", "run", f"experiment={request.options.experiment}"]
    if request.options.size == "quick":
        words.append("size=quick")
    if request.options.reference != "auto":
        words.append(f"reference={request.options.reference}")
    if any(len(values) > 1 for values in request.given.values()):
        words.append("-m")
    return shlex.join(
        words + [f"{key}={','.join(map(_typed, values))}" for key, values in request.given.items()]
    )


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
