"""`stratabench score`: score any tool's labels against a cohort."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stratabench.cli import _reading
from stratabench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Names = list[str] | None
_DETAILS = ("landmark", "in_major_cluster", "confidence", "probability", "membership", "item_consensus")
_BOOKKEEPING = ("unlike_any_cluster", "views", "alignment", "reason", "core", "support", "fold")
_ORIGINS = ("cohort", "study")


def command(
    labels: Annotated[Path, typer.Argument(help="A table of patient IDs, with one column per clustering.")],
    cohort: _reading.Sources,
    used: Annotated[
        Names, typer.Option(metavar="VARIABLE,...", help="What the tool saw; these never count as enriched.")
    ] = None,
    landmark: Annotated[
        float | None,
        typer.Option(min=0, metavar="TIME", help="Until when it saw visits; survival counts from then."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the permutations.")] = 0,
    cox: Annotated[bool, typer.Option("--cox", help="Test survival beyond age, stage and grade.")] = False,
    covariates: Annotated[
        Names, typer.Option(metavar="VARIABLE,...", help="Test survival beyond these instead.")
    ] = None,
    best: Annotated[
        bool, typer.Option("--best", help="Add the best column's log-rank p, corrected for trying them all.")
    ] = False,
    transpose: _reading.Transpose = None,
    missing: _reading.Missing = None,
    role: _reading.Role = None,
    config: _reading.Config = None,
    where: _reading.Where = None,
) -> None:
    """Score any tool's labels against known classes, survival and clinical variables. Prints TSV."""
    import pandas as pd

    from stratabench import evaluation
    from stratabench.cohort.labels import GUIDED_BY
    from stratabench.files import read_clusterings
    from stratabench.prepare import one_per_subject, prepared
    from stratabench.prepare.landmark import survival_from
    from stratabench.storage.tables import write_table

    loaded = _reading.read_cohort(cohort, transpose, missing, role, config, where=where)
    loaded = replace(loaded, views=prepared(loaded.views))
    notes = list(loaded.account.notes)
    clusterings = read_clusterings(labels, loaded, notes)
    if guide := clusterings.attrs.get(GUIDED_BY):
        reason = f"These labels were fitted to {guide}, so any p-value from them would be too small."
        if best or cox or covariates:
            raise InputError(f"{reason} The valid tests are in tables/guided.tsv beside them.")
        notes.append(f"{reason} None is computed. The valid tests are in tables/guided.tsv beside them.")
    if "cluster" in clusterings:
        landmark = _stored_landmark(clusterings, labels) if landmark is None else landmark
        clusterings = _without_details(clusterings, notes)
    if (empty := clusterings.columns[clusterings.isna().all()]).size:
        notes.append(f"Passed over for holding no label: {', '.join(map(repr, empty))}.")
    if (clusterings := clusterings.drop(columns=empty)).empty:
        raise InputError(f"{labels} has no labels. Give the patient IDs, then one column per clustering.")

    known = [] if loaded.metadata is None else list(loaded.metadata.columns)
    seen, given = _split(used, known), _split(covariates, known) or None
    rows = [
        evaluation.score(column, loaded, used=seen, landmark=landmark, seed=seed, cox=cox, covariates=given)
        for _, column in clusterings.items()
    ]
    table = pd.DataFrame(rows).rename_axis("method")
    if strangers := int((clusterings.count() - table["n"]).max()):
        notes.append(f"Not in the cohort, so not scored: {strangers:,} of the labelled patients.")
    if best:
        tested = table.index[table["logrank_p"].notna()]
        if loaded.survival is None or tested.empty:
            raise InputError("--best needs a log-rank p, and no column has one. Add a survival table.")
        survival = survival_from(loaded.survival, table["landmark"].fillna(0).max())
        people = one_per_subject(clusterings.index, loaded.views)
        winner = evaluation.best_of_tries(clusterings.loc[people, tested], survival, seed=seed)
        table.loc[winner.name, ["best_of_p", "best_of_log10_error"]] = winner.p, winner.log10_error
    if cox or given:
        allowed = ", ".join(map(repr, evaluation.choose_covariates(loaded.metadata, given).columns))
        notes.append(f"Cox test given: {allowed}." if allowed else "No age or stage found; use --covariates.")
    remarks = () if guide else _remarks(table, landmark, loaded.survival is not None)
    for note in dict.fromkeys([*notes, *remarks]):
        print(note, file=sys.stderr)
    write_table(table, sys.stdout, float_format="%.10g")


def _split(options: Names, known: list[str]) -> list[str]:
    """Names between commas, unless a variable's own name holds them."""
    parts = [[option] if option in known else option.split(",") for option in options or []]
    return [name.strip() for names in parts for name in names if name.strip()]


def _stored_landmark(clusterings: "pd.DataFrame", path: Path) -> float | None:
    if "landmark" not in clusterings:
        return None
    try:
        (time,) = clusterings["landmark"].dropna().unique()
        return float(time)
    except ValueError:
        raise InputError(f"The column 'landmark' of {path} must hold one time. Or give --landmark.") from None


def _without_details(clusterings: "pd.DataFrame", notes: list[str]) -> "pd.DataFrame":
    """Beside `cluster`, as in our own labels.tsv, a confidence or the like is no clustering."""
    import pandas as pd

    def is_detail(name: str) -> bool:
        numbers = pd.to_numeric(clusterings[name].dropna().astype(str), errors="coerce")
        is_named = name in (*_BOOKKEEPING, *_ORIGINS) or name.startswith(_DETAILS)
        return not name.startswith("cluster") and (is_named or bool((numbers % 1 > 0).any()))

    if details := [name for name in clusterings if is_detail(name)]:
        notes.append(f"Not clusterings, so not scored: {', '.join(map(repr, details))}.")
    return clusterings.drop(columns=details)


def _remarks(table: "pd.DataFrame", landmark: float | None, has_survival: bool) -> Iterator[str]:
    from stratabench.evaluation.scorecard import MAX_CLUSTERS, MAX_NOISE_SHARE, SMALLEST_P

    if landmark is None and table["landmark"].notna().any():
        yield (
            f"Survival counts from the cohort's landmark, time {table['landmark'].max():g}. If the labels "
            "drew on later visits, the log-rank p is too small: give the last such time as --landmark."
        )
    for name, row in table.iterrows():
        if row["noise_share"] > MAX_NOISE_SHARE:
            yield f"{name!r}: {row['noise_share']:.0%} are noise (-1), so purity and outcomes are not scored."
        elif row["k"] > MAX_CLUSTERS:
            yield f"{name!r} has over {MAX_CLUSTERS} clusters, so outcomes are not scored."
        elif row["logrank_p"] > row["logrank_p_shuffle"]:
            yield f"{name!r}: follow-up differs between the clusters, and logrank_p allows for that."
        elif row["logrank_p"] == SMALLEST_P:
            yield f"{name!r}: logrank_p is an upper bound, as numbers end there. Report logrank_log10_p."
        elif has_survival and math.isnan(row["logrank_p"]):
            lack = "has a survival time"
            if row["landmark"] > 0:
                lack = f"is followed past the landmark {row['landmark']:g} (in the survival table's unit)"
            yield f"{name!r}: no labelled patient {lack}, so survival is not scored."
    if not has_survival and table[["ari", "enriched"]].isna().all(axis=None):
        yield "Nothing was scored. That takes a table named labels, survival or metadata in the cohort."
