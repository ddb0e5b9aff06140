"""Who was left out, and the account of how the files were read."""

from dataclasses import replace

import pandas as pd

from stratabench.report.blocks import Block, Section, Table
from stratabench.report.wording import for_page
from stratabench.subtypes.result import Result


def build(result: Result) -> list[Section]:
    return [Section("Patients left out", _left_out(result)), Section("The input", _account(result))]


def _left_out(result: Result) -> list[Block]:
    rows = [(patient, fit.method, why) for fit in result.fits for patient, why in fit.left_out.items()]
    if not rows:
        return []
    table = pd.DataFrame(rows, columns=["sample_id", "Method", "Reason"])
    counts = [
        f"{fit.method} labelled {len(fit.labels):,} patients, and left out {len(fit.left_out):,}."
        for fit in result.fits
        if len(fit.left_out)
    ]
    advice = "If they differ from the rest, the result does not speak for them."
    return [" ".join([*counts, advice]), Table("left_out", "Each patient without a label.", table)]


def _account(result: Result) -> list[Block]:
    cohort, account, seen = result.cohort, result.cohort.account, result.fit.views_used
    rows = [
        (name + mark, views.kinds[name], frame.index.nunique(), frame.shape[1], name + mark in seen)
        for views, mark in ((cohort.views, ""), (cohort.held_out, " (held out)"))
        for name, frame in views.frames.items()
    ]
    used = pd.DataFrame(rows, columns=["View", "Kind", "Patients", "Columns", f"Used by {result.fit.method}"])
    tables = [
        Table("input_files", "How each file was read.", account.files),
        Table("input_plan", "The role of each file, and of its rows and columns.", account.plan),
        Table("input_views", "The views, and whether each was clustered.", used),
        Table("input_columns", "The type of each column of the small tables.", account.columns),
        Table("input_patients", "Each ID that was matched, merged or left out in reading.", account.patients),
    ]
    return [
        *map(for_page, account.notes),
        *(replace(table, folded=True) for table in tables if len(table.frame)),
    ]
