"""Table 1: the clinical variables and the visits by group, with their tests."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from stratabench.cohort.clock import visit_unit
from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation import CHANGE, TableOne
from stratabench.report.blocks import Block, Section, Table
from stratabench.report.scales import scale_notes
from stratabench.report.style import in_display_order
from stratabench.report.wording import (
    LEVEL,
    cell_text,
    counted,
    in_words,
    listed,
    median_text,
    p_cell,
    share_of,
    share_text,
    short_names,
    time_text,
)
from stratabench.subtypes.analyses.clinical import Clinical, Commonest, Summary
from stratabench.subtypes.result import Result
from stratabench.subtypes.visits import VisitTable

_MOST_CLUSTERS = 20
_TEST_COLUMNS = {
    "variable": "Variable",
    "test": "Test",
    "n": "Patients",
    "effect": "Effect",
    "effect_size": "Effect size",
    "p": "p",
    "p_bonferroni": "Adjusted p",
    "untested": "Note",
}
_METHODS = (
    "Clinical variables{} were compared by permutation tests of the Kruskal-Wallis or chi-square statistic, "
    "with Bonferroni's adjustment."
)
_METHODS_WITHIN_STUDIES = (
    "Clinical variables{} were compared within studies, by van Elteren's or the Cochran-Mantel-Haenszel test "
    "(Landis et al. 1978, Int Stat Rev 46:237), with Bonferroni's adjustment."
)


def build(result: Result) -> list[Section]:
    variables, visits = result.clinical, result.visits
    if variables.empty and visits is None:
        return []
    clinical = Clinical(result)
    tests, summary = clinical.tests, []
    blocks: list[Block] = [_table_one(clinical)]
    if tests is not None:
        summary = [_findings(tests, result) + _technical_note(clinical)]
        ordered = tests.sort_values(["p", "p_asymptotic"])[list(_TEST_COLUMNS)]
        notes = ("not tested: " + ordered["untested"]).where(ordered["p"].isna(), "")
        ordered = ordered.assign(untested=notes.mask(tests["p_is_bound"], "p is an upper bound"))
        caption = "The tests of Table 1, with their effect sizes from 0 to 1."
        blocks = [
            *summary,
            *blocks,
            Table("clinical_tests", caption, ordered.rename(columns=_TEST_COLUMNS), folded=True),
        ]
    portraits = {"typical_patient": _typical_patients(clinical)}
    wording = _METHODS if result.cohort.studies is None else _METHODS_WITHIN_STUDIES
    methods = wording.format("" if result.fit.is_given else " that were not clustered")
    return [Section("Table 1", blocks, "", summary, portraits, () if tests is None else (methods,))]


def _findings(tests: pd.DataFrame, result: Result) -> str:
    tested, many = tests.dropna(subset="p"), result.names.many
    unseen = "" if result.fit.is_given else " that the method did not see"
    differing = listed(tests[tests["enriched"]].sort_values("p_asymptotic")["variable"], 6)
    if len(tested) == 1:
        verb = "differ" if differing else "do not clearly differ"
        name = tested["variable"].iloc[0]
        return f"The {many} {verb} in {name}, the one clinical variable{unseen or ' tested'}."
    found = f"the {many} differ in {differing}" if differing else "none differs clearly"
    found += " after Bonferroni's adjustment" * bool(not differing and tests["p"].min() <= LEVEL)
    return f"Of {counted(len(tested), 'clinical variable')}{unseen}, {found}."


def _technical_note(clinical: Clinical) -> str:
    p_values = clinical.descriptive_p
    differing = [name for name in clinical.technical if p_values.get(name, 1) <= LEVEL]
    if clinical.result.cohort.studies is not None:  # The studies have a section of their own.
        differing = [name for name in differing if name != STUDY]
    if not differing:
        return ""
    return (
        f" The {clinical.result.names.many} differ in {listed(differing)}, which may confound the "
        f"measurements and {'is' if len(differing) == 1 else 'are'} therefore not counted as a finding."
    )


def _table_one(clinical: Clinical) -> Table:
    result, tests = clinical.result, clinical.tests
    labels, names, visits = result.groups, result.names, result.visits
    clusters, compared = in_display_order(labels)[:_MOST_CLUSTERS], labels.nunique() > 1
    members = [(f"{names(c)} (n={(labels == c).sum():,})", labels == c) for c in clusters]
    members = [(f"All (n={len(labels):,})", labels.notna())] * compared + members
    marks, seen = np.array([mark for _, mark in members]), clinical.seen if compared else []
    p_values, rows = _p_cells(clinical), []
    technical = [name for name in clinical.technical if compared and name not in seen]
    for name, column in result.clinical.items():
        for place, row in enumerate(_rows(Summary.of(column, marks))):
            own = p_values.get(name, ("", "")) if not place else ("", "")
            mark = " *" if name in seen else " †" if name in technical else ""
            rows.append([f"{name}{mark}", *row, *own])
    rows += _visit_rows(visits, clusters, compared, visit_unit(result.cohort)) if visits else []
    frame = pd.DataFrame(
        rows, columns=["Variable", "Value", *(name for name, _ in members), "p", "Adjusted p"]
    )

    title = f"Table 1. Characteristics of the {result.row}s, by {names.one}."
    notes = ["Cells give the median (quartiles), or the number (share of those with a value)."]
    notes += scale_notes(
        result.cohort, {*result.clinical, *(visits.table.between["variable"] if visits else ())}
    )
    if compared:
        within = "" if result.cohort.studies is None else ", stratified by study"
        notes.append(f"p is from the Kruskal-Wallis or the chi-square test{within}.")
    if tests is not None:
        how = "found by permutation, and " * (result.cohort.studies is None)
        notes.append(f"For baseline variables it is {how}adjusted by Bonferroni's rule.")
    if visits:
        notes.append(
            "For visits, a cell gives its n where some of the group lack the value, change is tested by "
            "Wilcoxon's signed-rank test, and p is adjusted by Holm's rule."
        )
    if compared and (seen or (visits and visits.seen)):
        notes.append("* Given to the method, so its p is only descriptive.")
    if technical:
        notes.append(
            "† A possible confounder of the measurements. Its p is asymptotic, and only descriptive."
        )
    if result.repeated:
        notes.append(
            f"The cells count samples, and the tests one sample of each of {result.people:,} subjects."
        )
    if labels.nunique() > _MOST_CLUSTERS:
        notes.append(f"The {_MOST_CLUSTERS} largest {names.many} are shown.")
    unused = [column for column in ("p", "Adjusted p") if not frame[column].any()]
    return Table(
        "table_one", f"{title}\n{' '.join(notes)}", frame.drop(columns=unused), folded=False, for_paper=True
    )


def _p_cells(clinical: Clinical) -> dict[str, tuple[str, str]]:
    cells = {name: (p_cell(p), "") for name, p in clinical.descriptive_p.items()}
    for row in () if clinical.tests is None else clinical.tests.dropna(subset="p").itertuples():
        adjusted = p_cell(row.p_bonferroni)
        cells[row.variable] = p_cell(row.p), f"<{adjusted.lstrip('<')}" if row.p_is_bound else adjusted
    return cells


def _rows(summary: Summary) -> Iterator[list[str]]:
    def shares(counts: np.ndarray) -> Iterator[str]:
        for count, total in zip(counts, summary.known, strict=True):
            yield f"{count} ({share_text(count, total)})" if total else ""

    if summary.quartiles is not None:
        yield ["median", *(median_text(*own) for own in summary.quartiles)]
    for level, counts in summary.counts:
        yield [cell_text(level), *shares(counts)]
    if summary.others is not None:
        yield ["any other", *shares(summary.others)]
    if summary.missing.any():
        yield ["missing", *map(str, summary.missing)]


def _visit_rows(
    visits: VisitTable, clusters: list[int], with_all: bool, unit: str | None
) -> Iterator[list[str]]:
    """The variable, the period, a cell for all and for each group, and two p-values."""
    table = visits.table
    summaries = pd.concat([visits.pooled, table.summaries]) if with_all else table.summaries
    sizes = visits.labels.value_counts().to_dict() | {"all": len(visits.labels)}
    cells = {
        (row.variable, row.visit, row.cluster): _visit_cell(row, row.variable in visits.yes_no)
        + f"; n = {row.n:,}" * bool(0 < row.n < sizes[row.cluster])
        for row in summaries.itertuples()
    }
    within = {(row.variable, row.cluster): p_cell(row.p_holm) for row in table.within.itertuples()}
    columns, periods = ["all"] * with_all + clusters, _periods(table, unit)
    for test in table.between.itertuples():
        name = f"{test.variable} *" if test.variable in visits.seen and with_all else test.variable
        values = [cells.get((test.variable, test.visit, column), "") for column in columns]
        yield [name, periods[test.visit], *values, p_cell(test.p), p_cell(test.p_holm)]
        if test.visit == CHANGE:
            changes = [within.get((test.variable, column), "") for column in columns]
            yield [name, "adjusted p of change", *changes, "", ""]


def _periods(table: TableOne, unit: str | None) -> dict[str, str]:
    if table.edges is None:
        names = [f"visit {visit} (near {time_text(time, unit)})" for visit, time in table.times.items()]
    else:
        names = [
            f"{'' if unit else 'time '}{cell_text(start)} to {cell_text(end)} {unit or ''}".strip()
            for start, end in pairwise(table.edges)
        ]
    return dict(zip(table.times.index, names, strict=True)) | {CHANGE: "change, last less first"}


def _visit_cell(summary: Any, yes_no: bool) -> str:
    if summary.n and yes_no:
        share = 100 * summary.mean
        return f"{round(share):+} points" if summary.visit == CHANGE else f"{share:.0f}%"
    return median_text(summary.q1, summary.median, summary.q3)


def _typical_patients(clinical: Clinical) -> dict[int, str]:
    """Age, sex, and the variables that differ most between the groups: the median, or the commonest value."""
    words = {} if (age := clinical.age) is None else {age: "age"}
    if (sex := clinical.sex) is not None:
        column = clinical.result.clinical[sex]
        words[sex] = "" if column.dtype == "category" and not _are_codes(column) else "sex"
    others = clinical.distinctive
    words |= zip(others, short_names(map(in_words, others), 60), strict=True)
    parts: dict[int, list[str]] = {}
    for name, word in words.items():
        for cluster, typical in clinical.typical(name).items():
            text = commonest_text(typical) if isinstance(typical, Commonest) else cell_text(typical)
            parts.setdefault(cluster, []).append(f"{word} {text}".strip())
    for cluster, held in clinical.held.items():
        whom = f"{held.total:,} with {held.variable} = {short_names([cell_text(held.level)])[0]}"
        count = "all" if held.inside == held.total else f"{held.inside:,} of the"
        parts.setdefault(cluster, []).append(f"holds {count} {whom}")
    return {cluster: "; ".join(texts) for cluster, texts in parts.items()}


def _are_codes(column: pd.Series) -> bool:
    return not all(str(level).isalpha() for level in column.dropna().unique())


def commonest_text(commonest: Commonest) -> str:
    return f"{short_names([cell_text(commonest.value)])[0]} ({share_of(commonest.share, commonest.known)})"
