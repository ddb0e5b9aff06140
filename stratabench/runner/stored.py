"""A run folder's results as what they were: fits, and the table of scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from stratabench.errors import InputError
from stratabench.evaluation.columns import BUILT_IN, Column
from stratabench.fitting.estimators import settings_of
from stratabench.fitting.fit import Fit
from stratabench.fitting.request import Request
from stratabench.prepare import PreparedCohort
from stratabench.runner.digests import digest
from stratabench.runner.folder import TAKEN, Manifest, PlannedRow, RunFolder, declared_columns, score_values
from stratabench.storage.folders import is_ours
from stratabench.storage.tables import write_table

_LEADING = (
    *("data", "method", "seed", "status", "reason", "n", "k", "ari", "nmi", "purity"),
    *("logrank_chi2", "logrank_p", "enriched", "seconds", "peak_mb"),
)
_CELLS_AT_ONCE = 500


def _some_rows(folder: RunFolder, entries: Sequence[PlannedRow]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The settings and the results of those cells that have finished."""
    settings, results = [], []
    for entry in entries:
        if record := folder.record(entry["cell"], entry["stamp"]):
            settings.append(entry["columns"])
            results.append(
                score_values(record)
                | {key: value for key, value in record.items() if key in ("status", "reason", "labels")}
                | {"cell": entry["cell"], "result": digest(entry["columns"], record["result"])}
            )
    return pd.DataFrame(settings, dtype=object), pd.DataFrame(results)


def read_scores(folder: RunFolder, entries: Sequence[PlannedRow]) -> tuple[pd.DataFrame, str]:
    """One row for each finished cell, and a digest that changes whenever a row must.

    The fixed columns come first, then the settings, then further scores.
    """
    starts = range(0, max(len(entries), 1), _CELLS_AT_ONCE)
    parts = [_some_rows(folder, entries[start : start + _CELLS_AT_ONCE]) for start in starts]
    settings, results = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    table = pd.concat([settings.infer_objects(), results], axis=1)
    key = digest(table.pop("result").tolist() if len(table) else [])
    if "landmark_asked" in table and (table["landmark_asked"] == "auto").all():
        del table["landmark_asked"]
    last = ["labels", "cell"]
    further = [name for name in table if name not in (*_LEADING, *last)]
    return table.reindex(columns=[*_LEADING, *further, *last]), key


def with_rows(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The score table, and after it these rows of reference scores."""
    filled = [table.dropna(axis=1, how="all") for table in (scores, rows) if len(table)]
    columns = scores.columns.union(rows.columns, sort=False)
    return pd.concat(filled, ignore_index=True).reindex(columns=columns) if len(rows) else scores


def read_taken(folder: RunFolder) -> pd.DataFrame:
    """The rows that the run took from its experiment's reference scores."""
    path = folder.path / TAKEN
    return pd.read_csv(path, sep="\t", dtype={"k_asked": str}) if is_ours(path) else pd.DataFrame()


def with_whole_numbers(scores: pd.DataFrame, declared: Sequence[Column]) -> pd.DataFrame:
    """Counts and whole-number settings without the `.0` that a gap in their column would give them."""
    counts = {each.name for each in (*declared, *BUILT_IN.values()) if each.kind in ("count", "error")}
    whole = [
        name
        for name in scores.select_dtypes(float)
        if (name in counts or "." in name)
        and (scores[name].dropna() % 1 == 0).all()
        and not (scores[name].abs() > 1e15).any()
    ]
    return scores.astype(dict.fromkeys(whole, "Int64"))


def write_scores(folder: RunFolder, manifest: Manifest, scores: pd.DataFrame) -> None:
    with folder.replacing("scores.tsv") as draft:
        write_table(with_whole_numbers(scores, declared_columns([manifest])), draft, chunksize=_CELLS_AT_ONCE)


class StoredFit(NamedTuple):
    fit: Fit
    peak_mb: float


def keep_fit(
    folder: RunFolder, name: str, new: StoredFit, request: Request, data: PreparedCohort
) -> StoredFit:
    """Store a fit, and return it as a later run will read it, so that scores cannot tell the two apart."""
    fit = new.fit
    stored = {
        "patients": fit.labels.index.tolist(),
        "clusters": fit.labels.tolist(),
        "landmark": fit.landmark,
        "seconds": round(fit.seconds, 6),
        "peak_mb": round(new.peak_mb, 2),
        "left_out": {str(patient): reason for patient, reason in fit.left_out.items()},
        "notes": [*fit.preparation.notes(), *fit.notes],
        "removed": list(fit.preparation.removed),
        "views": list(fit.views_used),
        "k": fit.k,
        "lowered_from": fit.lowered_from,
        "lowered_k": fit.k if fit.lowered_from else None,
        "bytes": _write_labels(folder, name, fit.labels),
    }
    folder.write(f"{name}.json", stored)
    return _stored_fit(stored, request, data)


def read_fit(folder: RunFolder, name: str, request: Request, data: PreparedCohort) -> StoredFit | None:
    """The fit of this request to these data, if it is stored. A damaged table of its labels is mended.

    Its name covers the code that made it, so it is never one of another version.
    """
    if (stored := folder.read(f"{name}.json")) is None:
        return None
    if folder.sizes(f"{name}.tsv") != {f"{name}.tsv": stored["bytes"]}:
        _write_labels(folder, name, labels_of(stored))
    return _stored_fit(stored, request, data)


def _stored_fit(stored: dict[str, Any], request: Request, data: PreparedCohort) -> StoredFit:
    preparation = (data.adjusted(tuple(stored["removed"])) if stored["removed"] else data).preparation
    fit = Fit(
        method=request.spec.name,
        params=settings_of(request.spec, request.estimator()),
        views_used=tuple(stored["views"]),
        labels=labels_of(stored),
        seconds=stored["seconds"],
        left_out=pd.Series(stored["left_out"], dtype=object, name="reason"),
        notes=tuple(stored["notes"][len(preparation.notes()) :]),
        preparation=preparation,
        settings=request.settings,
        k=stored["k"],
        seed=request.seed,
        landmark=stored["landmark"],
        citation=request.spec.citation,
        lowered_from=stored["lowered_from"],
    )
    return StoredFit(fit, stored["peak_mb"])


def _write_labels(folder: RunFolder, name: str, labels: pd.Series) -> int:
    with folder.replacing(f"{name}.tsv") as draft:
        write_table(labels.rename_axis("sample_id").to_frame("cluster"), draft)
        return draft.stat().st_size


def labels_of(fit: dict[str, Any]) -> pd.Series:
    return pd.Series(fit["clusters"], pd.Index(fit["patients"], name="sample_id"), name="cluster")


def read_labels(folder: RunFolder, row: pd.Series) -> pd.Series:
    """The labels of one row of the score table."""
    fit = (
        folder.read(row["labels"].removesuffix(".tsv") + ".json") if isinstance(row["labels"], str) else None
    )
    if fit is None:
        raise InputError(f"The fit {row['cell']} has no stored labels; its status is {row['status']}.")
    return labels_of(fit)


def read_survival(folder: RunFolder, row: pd.Series) -> pd.DataFrame:
    """The survival that one row was scored against, counted from its landmark."""
    stored = folder.read(folder.read(f"cells/{row['cell']}.json")["survival"])
    return pd.DataFrame(
        {name: stored[name] for name in ("time", "event", "entry") if name in stored}, stored["patients"]
    )
