"""Gathering what the report of one or several runs shows, from their folders."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from stratabench.errors import InputError
from stratabench.report.run.findings import read_findings, vector_figures
from stratabench.report.run.page import RunContents, write_run_page
from stratabench.report.run.paper import Credits
from stratabench.runner.code import EVERYTHING, CodeReader
from stratabench.runner.credits import Declared, declared_now, merged, software, with_marks
from stratabench.runner.digests import digest
from stratabench.runner.folder import FINDINGS_INDEX, SUMMARY_INDEX, Manifest, RunFolder, declared_columns
from stratabench.runner.stored import (
    read_labels,
    read_scores,
    read_survival,
    read_taken,
    with_rows,
    with_whole_numbers,
)
from stratabench.storage.folders import PAGE, is_ours, require_free, require_no_other_output
from stratabench.storage.tables import safe_name


def update_report(folder: RunFolder, manifest: Manifest, scores: pd.DataFrame, results: str) -> None:
    """Write the report, unless the one that is there shows the same results."""
    published = folder.read(FINDINGS_INDEX) if manifest["experiment"] else None
    index = folder.read(SUMMARY_INDEX) or {}
    taken = _taken(folder, manifest)
    known = merged(index.get("declared"), declared_now(folder, with_rows(scores, taken)))
    code = CodeReader().ours(EVERYTHING)
    key = digest(results, published and published["key"], manifest["name"], known, code)
    if index.get("key") == key and is_ours(folder.path / PAGE):
        return
    pictures = write_run_page(
        _contents({manifest["name"]: (folder, manifest)}, scores, taken, known), folder.path
    )
    folder.write(SUMMARY_INDEX, {"key": key, "pictures": pictures, "declared": known})


def rebuild_report(folders: Path | Sequence[Path], out: Path | None = None) -> Path:
    """Make the report from what run folders hold now, with no data and no fit.

    Parameters
    ----------
    folders : pathlib.Path or sequence of them
        The runs. A cell that several share counts once.
    out : pathlib.Path, optional
        The report's folder. By default that of the run; several runs need one of their own.

    Returns
    -------
    pathlib.Path
        The page.
    """
    paths = list(
        dict.fromkeys(path.resolve() for path in ([folders] if isinstance(folders, Path) else folders))
    )
    if len(paths) > 1 and (out is None or out.resolve() in paths):
        raise InputError("A report of several runs needs a folder of its own. Give one with --out DIR.")
    out = out or paths[0]
    require_no_other_output(out, "run" if out.resolve() in paths else None)
    require_free(out, [PAGE], "report")
    distinct = len({path.name for path in paths}) == len(paths)
    runs = {
        path.name if distinct else str(path): (RunFolder(path), RunFolder(path).manifest()) for path in paths
    }
    tables = [
        read_scores(folder, manifest["entries"])[0].assign(run=name)
        for name, (folder, manifest) in runs.items()
    ]
    scores = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    # A cell that two runs share would count twice. The first that has the most scores for it stands.
    gaps = scores.select_dtypes("number").isna().sum(axis=1)
    best_first = scores.loc[gaps.sort_values(kind="stable").index]
    scores = best_first.drop_duplicates(scores.columns.intersection(["cell", "arm"])).sort_index()
    scores = (scores if len(runs) > 1 else scores.drop(columns="run")).reset_index(drop=True)
    if "landmark_asked" in scores:
        scores["landmark_asked"] = scores["landmark_asked"].fillna("auto")
    # What a run kept comes last, since a name may mean another method by now.
    known = merged(
        *(declared_now(folder, table) for (folder, _), table in zip(runs.values(), tables, strict=True)),
        *((folder.read(SUMMARY_INDEX) or {}).get("declared") for folder, _ in runs.values()),
    )
    taken = pd.concat([_taken(*run) for run in runs.values()])
    write_run_page(_contents(runs, scores, taken, known), out)
    return out / PAGE


def _taken(folder: RunFolder, manifest: Manifest) -> pd.DataFrame:
    """A later command in the folder of an experiment leaves its files, but no longer shows them."""
    return read_taken(folder) if manifest["experiment"] else pd.DataFrame()


def _cautions(manifests: Sequence[Manifest], finished: int) -> list[str]:
    entries = [entry for manifest in manifests for entry in manifest["entries"]]
    planned = len({(entry["cell"], entry["columns"].get("arm")) for entry in entries})
    cautions = [f"Only {finished:,} of {planned:,} fits have finished."] if finished < planned else []
    versions = {pair for entry in entries for pair in entry["code"].items()}
    if len(versions) > len(dict(versions)):
        cautions.append(
            "These runs used different versions of a data set, a method or the scores, so their fits may "
            "not be comparable. Repeat each run's command to bring it up to date."
        )
    return cautions


def _contents(
    runs: dict[str, tuple[RunFolder, Manifest]], scores: pd.DataFrame, taken: pd.DataFrame, known: Declared
) -> RunContents:
    manifests = [manifest for _, manifest in runs.values()]
    declared = declared_columns(manifests)

    def folder_of(row: pd.Series) -> RunFolder:
        return runs[row.get("run", next(iter(runs)))][0]

    versions: dict[str, dict[str, None]] = {}
    for folder, manifest in runs.values():
        for name, version in software(folder, manifest).items():
            versions.setdefault(name, {})[version] = None
    findings = {
        manifest["name"]: ((folder.read(FINDINGS_INDEX) or {}).get("blocks", []), folder.path / "published")
        for folder, manifest in runs.values()
        if manifest["experiment"]
    }
    return RunContents(
        title=", ".join(runs),
        commands=[manifest["command"] for manifest in manifests],
        cautions=_cautions(manifests, len(scores)),
        findings={name: read_findings(*stored) for name, stored in findings.items()},
        figures_of_findings={
            f"{safe_name(name)}_{file.name}": file
            for name, stored in findings.items()
            for file in vector_figures(*stored)
        },
        credits=Credits(known["methods"], known["data"], {name: [*each] for name, each in versions.items()}),
        ranked=any(manifest.get("leaderboard", True) for manifest in manifests),
        scores=with_marks(scores, known),
        compared=with_marks(with_rows(scores, taken), known),
        cells=with_whole_numbers(scores, declared),
        declared=declared,
        labels=lambda row: read_labels(folder_of(row), row),
        survival=lambda row: read_survival(folder_of(row), row),
        time_unit=lambda row: folder_of(row).read(f"cells/{row['cell']}.json").get("time_unit"),
        traceback=lambda row: folder_of(row).read(f"cells/{row['cell']}.json").get("traceback"),
    )
