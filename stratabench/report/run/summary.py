"""The score table at a size that a person can read."""

from collections.abc import Sequence

import pandas as pd

from stratabench.evaluation.columns import BUILT_IN, Column

_SETTINGS = ("run", "arm", "k_asked", "patients", "landmark_asked", "adjust", "enrichment")


def varying_settings(scores: pd.DataFrame) -> list[str]:
    """The settings that tell apart two rows of one method."""
    names = [name for name in scores if name in _SETTINGS or name.startswith(("data.", "params."))]
    if scores["data"].nunique() == scores.get("data.path", scores["data"]).nunique():
        names = [name for name in names if name != "data.path"]
    counts = scores[names].astype(str).groupby(scores["method"]).nunique()
    return [name for name in names if (counts[name] > 1).any() or _differs_between_methods(scores, name)]


def _differs_between_methods(scores: pd.DataFrame, name: str) -> bool:
    return not name.startswith("params.") and scores[name].nunique(dropna=False) > 1


def summary_table(
    scores: pd.DataFrame, declared: Sequence[Column], most_rows: int
) -> tuple[pd.DataFrame, str]:
    """Every cell where there are few; otherwise averages over seeds or, failing that, for each method."""
    columns = {each.name: each for each in (*declared, *BUILT_IN.values()) if each.shown != "table"}
    shown = [name for name in columns if name in scores and scores[name].notna().any()]
    keys = ["data", "method", *varying_settings(scores)]
    if len(scores) <= most_rows and not scores.duplicated(keys).any():
        seed = ["seed"] if scores["seed"].nunique() > 1 else []
        return scores[[*keys, *seed, "status", *shown]], "One row for each fit."
    over = "seeds"
    if len(scores[keys].drop_duplicates()) > most_rows:
        keys, over = ["method"], "all fits that each method finished, which may not be the same for each"
    groups = scores.assign(ok=scores["status"] == "ok").groupby(keys, dropna=False, sort=False)
    averages = {name: (name, "median" if columns[name].is_p else "mean") for name in shown}
    table = groups.agg(cells=("ok", "size"), ok=("ok", "sum"), **averages).reset_index()
    return table, f"Means (medians of p-values) over {over}."
