"""What `run` prints: progress on standard error, and the scores and their paths on standard output."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from stratabench.evaluation import Column
from stratabench.report.run.summary import summary_table
from stratabench.report.wording import counted, listed
from stratabench.runner.config import Options
from stratabench.runner.folder import LEADERBOARD, Record, RunFolder
from stratabench.runner.plan import Cell
from stratabench.storage.folders import is_ours
from stratabench.system.terminal import printable

_MOST_ROWS = 60
_MOST_PROBLEMS = 10
_SECONDS_BETWEEN_LINES = 10


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def announce(cells: int, missing: int, kept: int, dropped: int) -> None:
    if cells:
        note(f"{counted(cells, 'fit')}: {cells - missing:,} already done, {missing:,} to compute.")
    if kept:
        note(f"The results also keep {counted(kept, 'fit')} of earlier commands in this folder.")
    if dropped:
        note(f"They no longer list {counted(dropped, 'earlier fit')}, replaced or outdated. The files stay.")


def announce_reference(taken: int, refitted: Sequence[Cell]) -> None:
    if taken:
        note(f"{counted(taken, 'more fit')}, of our own methods, take their reference scores.")
    if refitted:
        cohorts = listed(dict.fromkeys(cell.source.name for cell in refitted))
        note(
            f"Our own methods need {counted(len(refitted), 'fit')}, on {cohorts}: no reference "
            "scores are of these data and settings. With reference=none, only the methods that you name run."
        )


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[str, Record], None]]:
    """A bar in a terminal, and a line now and then in a log. The first failures show as they happen."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Cells", total=total)
        done, failures, said = 0, 0, time.monotonic()

        def advance(name: str, record: Record) -> None:
            nonlocal done, failures, said
            done += 1
            bar.advance(task)
            if record["status"] in ("failed", "timeout") and (failures := failures + 1) <= _MOST_PROBLEMS:
                note(f"{record['status']}: cells/{name}.json: {printable(record['reason'])}")
            if not console.is_terminal and time.monotonic() - said > _SECONDS_BETWEEN_LINES:
                note(f"{done:,} of {total:,} fits")
                said = time.monotonic()

        yield advance


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
    return printable(str(value))


def show_scores(scores: pd.DataFrame, declared: Sequence[Column]) -> None:
    if scores.empty:
        return
    summary, caption = summary_table(scores, declared, _MOST_ROWS)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, dtype in summary.dtypes.items():
        table.add_column(
            "fits" if name == "cells" else printable(name),
            justify="right" if pd.api.types.is_numeric_dtype(dtype) else "left",
        )
    for row in summary.itertuples(index=False):
        table.add_row(*map(_text, row))
    # Never squeezed to the window's width, which would cut digits off.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)
    print(caption)
    problems = scores[scores["reason"] != ""].groupby(["status", "method", "reason"])["data"].agg(list)
    for (status, method, reason), data in problems.head(_MOST_PROBLEMS).items():
        where = (
            f" ({len(data):,} fits)" if len(data) > 1 else f" on {data[0]}" * (scores["data"].nunique() > 1)
        )
        print(printable(f"{status}: {method}{where}: {reason}"))
    if len(problems) > _MOST_PROBLEMS:
        print(f"scores.tsv gives {len(problems) - _MOST_PROBLEMS:,} more reasons.")


def show_paths(folder: RunFolder, options: Options, dashboard: str | None) -> None:
    paths = {
        "Scores": folder.path / "scores.tsv",
        "Ranking": is_ours(folder.path / LEADERBOARD) and folder.path / LEADERBOARD,
        "Report": options.report and folder.path / "report.html",
        "Published": options.publish_to,
        "Dashboard": dashboard,
    }
    print()
    for name, path in paths.items():
        if path:
            print(f"{name + ':':<11}{path}")
