"""A run's `report.html`: its failures, findings, scores, leaderboard and survival curves."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stratabench.evaluation import Column
from stratabench.report.blocks import Block, Picture, Section, Table, Verbatim
from stratabench.report.leaderboard import failures_section, leaderboard_sections
from stratabench.report.leaderboard.boards import fits_table
from stratabench.report.page import render_page
from stratabench.report.run.findings import Heading, Procedure
from stratabench.report.run.paper import PAPER, Credits, Paper
from stratabench.report.run.summary import summary_table, varying_settings
from stratabench.report.style import ONE_COLUMN
from stratabench.report.survival_curves import curves_note, kaplan_meier_figure
from stratabench.report.wording import time_axis
from stratabench.storage.folders import writing
from stratabench.storage.tables import safe_name

MOST_CURVES = 12
_MOST_SUMMARY_ROWS = 300


@dataclass(frozen=True, eq=False)
class RunContents:
    """What the page shows. `cells` is `scores` with counts as whole numbers; the functions take its rows."""

    title: str
    commands: Sequence[str]
    cautions: Sequence[str]
    findings: Mapping[str, Sequence[Block]]
    figures_of_findings: Mapping[str, Path]  # As PDF, by the name that their copies get.
    credits: Credits
    ranked: bool  # False for an experiment whose findings hold its own rankings.
    declared: Sequence[Column]  # Those of users' scores.
    scores: pd.DataFrame
    compared: pd.DataFrame  # With the rows that were taken from reference scores.
    cells: pd.DataFrame
    labels: Callable[[pd.Series], pd.Series]
    survival: Callable[[pd.Series], pd.DataFrame]
    time_unit: Callable[[pd.Series], str | None]
    traceback: Callable[[pd.Series], str | None]


def write_run_page(run: RunContents, out: Path) -> list[str]:
    """Write the page into `out`, and return the files of the leaderboard's figures."""
    failed = run.cells[run.cells["status"] == "failed"].drop_duplicates("method")
    tracebacks = pd.Series({place: run.traceback(row) for place, row in failed.iterrows()}, dtype=object)
    leaderboard = leaderboard_sections(run.scores, run.declared, ranked=run.ranked) if len(run.scores) else []
    sections = [
        failures_section(run.scores.assign(traceback=tracebacks)),
        Section("Caution", run.cautions),
        *(section for name, blocks in run.findings.items() for section in _findings(name, blocks)),
    ]
    paper = Paper(run.compared, run.credits, _statements(run, leaderboard))
    is_scored = (run.scores["status"] == "ok").any()
    if leaderboard:
        summary, caption = summary_table(run.scores, run.declared, _MOST_SUMMARY_ROWS)
        cells = run.cells.drop(columns=["labels", "cell"]).dropna(axis=1, how="all")
        sections += [
            leaderboard[0],
            Section("Scores", [fits_table("summary", caption, summary)]),
            *leaderboard[1:],
            *([paper.section()] if is_scored else []),
            Section("Survival curves", _curves(run)),
            Section("Every fit", [Table("scores", "Every score of every fit.", cells)]),
        ]
    sections.append(Section("Command", [Verbatim(command) for command in run.commands]))
    pictures = [block for section in leaderboard for block in section.blocks if isinstance(block, Picture)]
    with writing(out, "report") as stage:
        render_page(f"Comparison of methods: {run.title}", sections, stage)
        if is_scored:
            tables = [
                b for section in sections for b in section.blocks if isinstance(b, Table) and b.for_paper
            ]
            paper.write(stage / PAPER, tables, pictures)
            for name, file in run.figures_of_findings.items():
                shutil.copy(file, stage / PAPER / name)
    return [f"figures/{safe_name(picture.name)}.svg" for picture in pictures]


def _findings(name: str, blocks: Sequence[Block]) -> list[Section]:
    """One section, and one more for each heading."""
    parts: list[tuple[str, list[Block]]] = [(f"Findings of {name}", [])]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append((str(block), []))
        else:
            parts[-1][1].append(block)
    return [Section(title, own) for title, own in parts]


def _statements(run: RunContents, leaderboard: Sequence[Section]) -> list[str]:
    """How the scores were made and ranked. The last section's come first, as they name the scores."""
    procedures = [
        block for blocks in run.findings.values() for block in blocks if isinstance(block, Procedure)
    ]
    return [*procedures, *(statement for section in reversed(leaderboard) for statement in section.methods)]


def _curves(run: RunContents) -> list[Block]:
    """Curves for the first cells in the order of the settings. The lowest p-values would flatter."""
    scored = run.cells[run.cells["logrank_p"].notna()].drop_duplicates("cell")
    settings = varying_settings(run.scores)
    shown = scored.drop_duplicates(["data", "method", *settings]).head(MOST_CURVES)
    blocks: list[Block] = []
    if len(shown) < len(scored):
        blocks.append(
            f"Curves for {len(shown)} of {len(scored):,} fits: the first seed of the first settings, "
            "whatever their scores."
        )
    for _, row in shown.iterrows():
        landmark = row.get("landmark")
        time_label = time_axis(
            run.time_unit(row), None if pd.isna(landmark) else f"the landmark at {landmark:g}"
        )
        labels, survival = run.labels(row), run.survival(row)
        figure = kaplan_meier_figure(labels, survival, time_label, width=ONE_COLUMN)
        figure.suptitle(f"{row['method']} on {row['data']}", wrap=True)
        details = "".join(f", {name} {row[name]}" for name in [*settings, "seed"] if pd.notna(row[name]))
        caption = (
            f"{row['method']} on {row['data']}{details}. Permutation log-rank p = {row['logrank_p']:.2g}. "
            f"{curves_note(labels, survival)}"
        )
        blocks.append(Picture(f"survival_{row['cell']}", caption, figure))
    return blocks
