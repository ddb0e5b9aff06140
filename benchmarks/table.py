"""Write docs/speed.md from the stored measurements, and from the bounds in targets.tsv."""

import math
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from growth import FEATURES, PATIENTS, TIME_LIMIT
from timing import HERE

WORST = 3  # The methods and functions that are shown as the slowest, and as the fastest-growing.
CPU_TIMED = {
    "consensus",
    "guided",
    "integrative",
    "meta_sparse_kmeans",
    "microbiome",
    "mixtures",
    "survclust",
    "validation",
}
PAGE = f"""# Speed

This page gives the time and memory that stratabench {version("stratabench")} needs, beside the programs that
do the same work. They were measured on a Linux virtual machine with two AMD EPYC cores and 24 GB, under
Python 3.11. Repeats on that machine differ by up to half, so both sides of a comparison were measured in one
run. Times are elapsed times on the idle machine, unless they are marked as CPU time; for those, the other
core was in use. The time of a fit leaves out imports and compilation, and that of a command includes its
imports. Memory is the peak of the largest process.

The tables are a selection from [all the measurements](../benchmarks/measured), and
[benchmarks/README.md](../benchmarks/README.md) says how to repeat them.

## Targets

These are the limits that we set ourselves. Where a target has several measurements, the worst is shown.

{{targets}}

## Beside other programs

Both sides get the same input and settings. Short tasks take the fastest of a few calls. For each comparison
the table shows the task on which stratabench does worst.

{{peers}}

## Large inputs

These tasks have no other program to compare with. The table shows the slowest of each kind.

{{alone}}

## Growth

The usual size is {PATIENTS} patients with three views of {FEATURES} features, 20 categorical features, or one
marker at three visits. Each task runs once on one thread, chooses its own k, and is stopped after
{TIME_LIMIT} s. The table has every command. Of the {{surveyed}} methods and functions that were measured, it
has the {WORST} slowest and the {WORST} that grow fastest, and their memory is what the call adds.

Most multi-omics methods compare every pair of patients, so ten times the patients is a hundred times their
work.

{{growth}}
"""


def seconds(value: float) -> str:
    if pd.isna(value):
        return ""
    if value == float("inf"):
        return f"over {TIME_LIMIT} s"
    return (
        f"{value:,.0f} s"
        if value >= 100
        else f"{float(f'{value:.2g}' if value < 10 else f'{value:.3g}'):g} s"
    )


def cost(time: float, peak_mb: float) -> str:
    return seconds(time) + ("" if pd.isna(peak_mb) else f", {max(peak_mb, 1):,.0f} MB")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def current(path: Path) -> pd.DataFrame:
    """A script's measurements of this version."""
    table = pd.read_csv(path, sep="\t")
    return table[table["version"] == version("stratabench")]


def clocked(text: str, script: str) -> str:
    return f"{text} (CPU time)" if script in CPU_TIMED and "CPU" not in text else text


def rows_of(target: pd.Series, measured: pd.DataFrame) -> pd.DataFrame:
    """A target names a script, and its tasks by a regular expression."""
    named = measured["script"].eq(target["script"]) & measured["task"].str.contains(target["task"])
    return measured[named].dropna(subset=target["column"])


def target_row(target: pd.Series, measured: pd.DataFrame) -> list[str]:
    column, bound = target["column"], target["bound"]
    rows = rows_of(target, measured).sort_values(column, ascending=column == "speedup")
    times = f"{bound:g} times as fast" if bound > 1 else f"at most {1 / bound:.2g} times as long"
    wanted = {
        "speedup": "no slower" if bound == 1 else times,
        "seconds": seconds(bound),
        "peak_mb": f"{bound:,.0f} MB",
    }
    if rows.empty:
        return [target["target"], wanted[column], "", "not measured"]
    row = rows.iloc[0]
    found, met = cost(row["seconds"], row["peak_mb"]), row[column] <= bound
    if column == "speedup":
        # Rounded against us, so that a miss never reads as the bound itself.
        fast, long = math.floor(10 * row[column]) / 10, math.ceil(100 / row[column]) / 100
        ratio = f"{fast:,.{int(fast < 100)}f} times as fast" if row[column] >= 1 else f"{long} times as long"
        least = "at least " * row["peer"].endswith("at least")  # The peer was stopped.
        found = f"{least}{ratio}: {seconds(row['seconds'])} against {seconds(row['peer_seconds'])}"
        met = row[column] >= bound
    return [target["target"], wanted[column], clocked(found, row["script"]), "met" if met else "**missed**"]


def peer_rows(measured: pd.DataFrame) -> list[list[str]]:
    worst = measured.dropna(subset="speedup").groupby(["script", "peer"], sort=False)["speedup"].idxmin()
    return [
        [
            clocked(row.task, row.script),
            cost(row.seconds, row.peak_mb),
            f"{row.peer}: {cost(row.peer_seconds, row.peer_peak_mb)}",
            f"{row.speedup:,.{1 if row.speedup < 20 else 0}f}",
        ]
        for row in measured.loc[worst].itertuples()
    ]


def lone_rows(measured: pd.DataFrame) -> list[list[str]]:
    slowest = measured[measured["peer"].isna()].groupby("script")["seconds"].idxmax()
    return [
        [clocked(row.task, row.script), cost(row.seconds, row.peak_mb)]
        for row in measured.loc[slowest].itertuples()
    ]


def worst_growth(table: pd.DataFrame) -> pd.DataFrame:
    by_task = table.groupby("task", sort=False)["seconds"]
    longest = by_task.max()
    shown = longest.nlargest(WORST).index.union((longest / by_task.first()).nlargest(WORST).index)
    return table[table["task"].isin(shown)]


def growth_rows(table: pd.DataFrame) -> list[list[str]]:
    return [
        [
            f"`{task}`",
            *(cost(row.seconds, row.peak_mb) for row in sizes.itertuples()),
        ]
        for task, sizes in table.groupby("task", sort=False)
    ]


if __name__ == "__main__":
    tables = {path.stem: current(path) for path in sorted((HERE / "measured").glob("*.tsv"))}
    del tables["libraries"]  # docs/architecture.md gives these.
    commands = tables.pop("growth_commands")
    surveyed = pd.concat([tables.pop("growth_methods"), tables.pop("growth_functions")])
    measured = pd.concat(tables, names=["script", None]).reset_index("script").reset_index(drop=True)
    targets = [target for _, target in pd.read_csv(HERE / "targets.tsv", sep="\t").iterrows()]
    on_target = [index for target in targets for index in rows_of(target, measured).index]
    others = measured.drop(on_target)
    page = PAGE.format(
        targets=markdown(
            ["Task", "Target", "Measured", "Verdict"],
            [target_row(target, measured) for target in targets],
        ),
        peers=markdown(["Task", "stratabench", "Other program", "Times as fast"], peer_rows(others)),
        alone=markdown(["Task", "stratabench"], lone_rows(others)),
        surveyed=surveyed["task"].nunique(),
        growth=markdown(
            ["Task", "Usual", "10 x patients", "10 x features"],
            growth_rows(commands) + growth_rows(worst_growth(surveyed)),
        ),
    )
    (HERE.parent / "docs" / "speed.md").write_text(page, encoding="utf-8")
