"""What an author takes from a run: methods text, references, tables as LaTeX, and figures as PDF."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from stratabench.evaluation.columns import UNCHECKED
from stratabench.report.blocks import Picture, Section, Table
from stratabench.report.leaderboard.coverage import outcomes
from stratabench.report.leaderboard.ranking_table import RANKING_REFERENCE
from stratabench.report.run.bibliography import Bibliography, given_entries
from stratabench.report.run.findings import save_pdf
from stratabench.report.run.latex import latex_table, tex
from stratabench.report.wording import counted, listed
from stratabench.storage.tables import safe_name
from stratabench.system.workers import ordered_map

PAPER = "paper"
_ALL = 10_000  # A paper's lists are not cut short.
_K = {
    "auto": "chosen by each method",
    "known": "set to the number of known classes",
    "shared": "set to the number of known classes, or to 3 where there were none",
}
_PATIENTS = {"complete": "the patients who had every view", "all": "all patients, whichever views they had"}
_RUN_SETTINGS = {"landmark_asked": "landmark", "adjust": "adjust", "enrichment": "enrichment"}


@dataclass(frozen=True)
class Credits:
    """The citation of each method and data set, empty where none is declared, and the software's versions."""

    methods: Mapping[str, str]
    data: Mapping[str, str]
    versions: Mapping[str, Sequence[str]]


class Cited(NamedTuple):
    """A reference at its place in the text. `name` makes its key."""

    name: str
    citation: str


Paragraph = list[str | Cited]
_SOFTWARE = Cited("stratabench", "stratabench (software)")


class Paper:
    def __init__(self, scores: pd.DataFrame, credits: Credits, statements: Iterable[str]) -> None:
        """`statements` say how the scores were ranked."""
        tried = scores[scores["status"] != "skipped"]
        methods = {name: credits.methods.get(name, "") for name in tried["method"].unique()}
        data = {name: credits.data.get(name, "") for name in tried["data"].unique()}
        self._uncited = [name for name, citation in (methods | data).items() if not citation]
        software = listed((f"{name} {' or '.join(each)}" for name, each in credits.versions.items()), _ALL)
        paragraphs: list[Paragraph] = [
            [*_what_ran(methods, data), " ", " ".join(_design(scores, tried))],
            list(_with_references(" ".join(dict.fromkeys(statements)))),
            [f"The software was {software}." if software else ""],
        ]
        self._paragraphs = [paragraph for paragraph in paragraphs if any(paragraph)]
        self._references = Bibliography(
            part for paragraph in paragraphs for part in paragraph if isinstance(part, Cited)
        )

    def section(self) -> Section:
        files = (
            f"The folder {PAPER}/ has this text as methods.tex, its references as references.bib, and any "
            "ranking as a LaTeX table with its figures as PDF. A citation that is plain text is kept whole "
            "as a note, so complete it as your journal asks."
        )
        if self._uncited:
            files += f" No citation is declared for {listed(self._uncited, 20)}."
        texts = ["".join(map(self._plain, paragraph)) for paragraph in self._paragraphs]
        return Section("Methods for a paper", [*texts, files])

    def write(self, folder: Path, tables: Iterable[Table], pictures: Sequence[Picture]) -> None:
        folder.mkdir()
        texts = {f"{safe_name(table.name)}.tex": latex_table(table) for table in tables} | {
            "methods.tex": "\n".join("".join(map(self._latex, each)) + "\n" for each in self._paragraphs),
            "references.bib": str(self._references),
        }
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
        with ordered_map(lambda picture: save_pdf(picture, folder), pictures) as saved:
            list(saved)

    def _plain(self, part: str | Cited) -> str:
        if isinstance(part, str):
            return part
        if part == _SOFTWARE:  # The text has just named it.
            return ""
        if given_entries(part.citation):
            return f" [{', '.join(self._references.keys[part.citation])}]"
        return f" ({part.citation})"

    def _latex(self, part: str | Cited) -> str:
        if isinstance(part, str):
            return tex(part)
        return rf"~\cite{{{','.join(self._references.keys[part.citation])}}}"


def _what_ran(methods: Mapping[str, str], data: Mapping[str, str]) -> Iterator[str | Cited]:
    yield "We used stratabench"
    yield _SOFTWARE
    yield f" to run {counted(len(methods), 'method')}: "
    yield from _cited_list(methods)
    yield ". The data were "
    yield from _cited_list(data)
    yield "."


def _cited_list(citations: Mapping[str, str]) -> Iterator[str | Cited]:
    for place, (name, citation) in enumerate(citations.items(), 1):
        yield ("" if place == 1 else " and " if place == len(citations) else ", ") + str(name)
        if citation:
            yield Cited(name, citation)


def _with_references(text: str) -> Iterator[str | Cited]:
    first, *others = text.split(f" ({RANKING_REFERENCE})")
    yield first
    for rest in others:
        yield from (Cited("demsar2006", RANKING_REFERENCE), rest)


def _design(scores: pd.DataFrame, tried: pd.DataFrame) -> Iterator[str]:
    if "patients" in tried:
        yield f"The methods were given {_arms(_PATIENTS.get(each, each) for each in tried['patients'])}."
    if len(sizes := tried["n"].dropna()):
        span = " to ".join(dict.fromkeys(f"{size:,.0f}" for size in (sizes.min(), sizes.max())))
        yield f"A fit labelled {span} patients."
    if "k_asked" in tried:
        rules = (_K.get(k, f"set to {k}") for k in tried["k_asked"].astype(str))
        yield f"The number of clusters was {_arms(rules)}."
    own = [
        f"{method} with {setting} = {_values(tried.loc[tried['method'] == method, name])}"
        for name in tried
        if name.startswith("params.") and tried[name].notna().any()
        for _, method, setting in [name.split(".", 2)]
    ]
    yield f"The methods ran at their declared settings{', except for ' * bool(own)}{'; '.join(own)}."
    of_run = [
        f"{_RUN_SETTINGS.get(name, name)} = {_values(tried[name])}"
        for name in tried
        if (name in _RUN_SETTINGS or name.startswith("data.")) and name != "data.path"
        if tried[name].notna().any()
    ]
    if of_run:
        yield f"Further settings were {'; '.join(of_run)}."
    seeds = tried["seed"].unique()
    yield f"The seed was {seeds[0]}." if len(seeds) == 1 else f"We used {len(seeds):,} seeds."
    yield f"The run had {counted(len(scores), 'planned fit')} ({outcomes(scores)})."
    if len(tried) < len(scores):
        yield "A method was skipped where it could not run, as on a kind of data that it does not take."
    if UNCHECKED in tried and len(unchecked := tried.loc[tried[UNCHECKED], "method"].unique()):
        yield (
            f"For {listed(unchecked, _ALL)} we used stratabench's own implementation, which has not been "
            "checked against the original program."
        )


def _arms(choices: Iterable[str]) -> str:
    return ", and in other fits ".join(dict.fromkeys(choices))


def _values(setting: pd.Series) -> str:
    texts = setting.astype(str).str.removesuffix(".0").where(setting.notna(), "the default")
    return listed(texts.unique(), _ALL)
