"""What a run hands to an author: methods text, BibTeX, a LaTeX table and PDF figures."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratabench.evaluation import rankings
from stratabench.evaluation.columns import UNCHECKED
from stratabench.report.blocks import Picture, Table
from stratabench.report.leaderboard import leaderboard_sections
from stratabench.report.leaderboard.ranking_table import HOW_RANKED, ranking_table
from stratabench.report.run.bibliography import Bibliography, given_entries
from stratabench.report.run.findings import (
    Answer,
    Claim,
    Heading,
    Procedure,
    read_findings,
    vector_figures,
    write_findings,
)
from stratabench.report.run.latex import latex_table, tex
from stratabench.report.run.paper import Credits, Paper
from stratabench.report.style import new_figure

ENTRY = '@article{doe2026,\n  author = {Doe, J. and M{\\"u}ller, K.},\n  title = {{PCA} first}, year = 2026}'
ODD = r"[a] 100% & $x^2$ \input{nofile} } #3 ~ <b>|--"


def scores_of(**by_method):
    """One ARI for each data set, with None for a skip."""
    scores = pd.DataFrame(by_method, dtype=float).rename(index="d{}".format).reset_index(names="data")
    scores = scores.melt("data", var_name="method", value_name="ari")
    status = np.where(scores["ari"].isna(), "skipped", "ok")
    return scores.assign(status=status, reason="", seed=0, n=100, k=2, seconds=1.0, peak_mb=1.0)


def table_of(scores):
    return ranking_table("ranking", {("Classes", "ARI"): rankings(scores).table.set_index("method")})


@given(st.text(st.sampled_from('\\{}$&#%_^~[]*`<>|"@-,\n\0 aβ')))
def test_no_text_becomes_a_command_or_leaves_its_field(text):
    ours = r"\\[#$%&_]|\\text(backslash|brace\w+|ascii\w+|less|greater|bar)\{\}|\{[][*]?\}"
    rest = re.sub(ours + r"|\\texttt\{\\char34\}|\\ensuremath\{\\beta\}", "", tex(text))
    assert set(rest) <= set("@-, a")
    assert len(given_entries(str(Bibliography([(text, f"a{text}")])))) == 1


@pytest.mark.parametrize(
    "citation", ["Doe 2026", ENTRY[:-1], f"{ENTRY} and more", "@preamble{x, y}", "@misc{a b, note={c}}"]
)
def test_what_is_no_whole_entry_is_kept_as_a_note_and_gets_no_other_field(citation):
    text = str(Bibliography([("mine", citation)]))
    assert text == f"@misc{{mine,\n  key = {{mine}},\n  note = {{{tex(citation)}}}\n}}\n"


def test_a_users_entries_stay_as_written_and_no_two_entries_share_a_key():
    other = "@book{Doe2026, title={Another}}"
    references = Bibliography([("doe2026", "Ours"), ("a", ENTRY), ("b", f"{ENTRY}\n{other}"), ("c", "Ours")])
    assert list(references.keys.values()) == [["doe2026"], ["doe2026", "Doe2026-2"], ["doe2026-3"]]
    assert str(references).count(ENTRY) == 1
    assert len(given_entries(str(references))) == 3


def test_the_methods_text_follows_the_run():
    scores = scores_of(mine=[0.1, 0.2], snf=[0.3, None], idle=[None, None]).assign(k_asked="4")
    scores.loc[1, ["n", "params.mine.depth"]] = 1200, 8
    scores.loc[0, ["status", "n"]] = "timeout", np.nan
    scores[UNCHECKED] = scores["method"] == "snf"
    credits = Credits(
        {"mine": ENTRY, "snf": "Wang 2014", "idle": "Idle"}, {"d1": "Li"}, {"numpy": ["1", "2"]}
    )
    design, ranked, software, files = Paper(scores, credits, ["So.", "So."]).section().blocks
    for words in (
        "2 methods: mine [doe2026] and snf (Wang 2014). The data were d0 and d1 (Li).",
        "100 to 1,200 patients",
        "clusters was set to 4.",
        "mine with depth = the default and 8.",
        "6 planned fits (2 finished, 3 skipped, 1 timed out)",
        "For snf we used stratabench's own implementation",
    ):
        assert words in design
    assert (ranked, software) == ("So.", "The software was numpy 1 or 2.")
    assert files.endswith("No citation is declared for d0.")


def test_the_table_has_the_ranks_and_scores_and_marks_what_is_unchecked():
    scores = scores_of(a_1=[0.5, 0.3, None], b=[0.1, -0.2, None], v=[None, None, 0.25])
    table = table_of(scores.assign(**{UNCHECKED: scores["method"] == "b"}))
    rows = latex_table(table).partition("\\midrule\n")[2].splitlines()[:3]
    assert rows == [
        r"a\_1 & 1.0 (1.0 to 1.8) of 2 & 0.400 \\",
        r"b† & 2.0 (1.2 to 2.0) of 2 & \ensuremath{-}0.050 \\",
        r"v &  & 0.250 \\",
    ]
    assert "† Our implementation" in table.caption
    assert "†" not in latex_table(table_of(scores.assign(**{UNCHECKED: False})))


def test_every_figure_that_names_the_methods_marks_the_unchecked():
    scores = scores_of(a=[0.5] * 6, b=[0.1] * 6)
    sections = leaderboard_sections(scores.assign(**{UNCHECKED: scores["method"] == "a"}))
    pictures = [block for section in sections for block in section.blocks if isinstance(block, Picture)]
    assert len(pictures) == 4
    for picture in pictures:
        texts = " ".join(each.get_text() for each in picture.figure.findobj(lambda x: hasattr(x, "get_text")))
        assert ("a†" in texts, "b†" in texts, "†" in picture.caption) == (True, False, True)
    assert "a† leads" in sections[0].blocks[0]


def test_a_page_of_findings_opens_with_its_answer_and_keeps_its_headings(tmp_path):
    described = write_findings("e", "Why.", "run", [Answer("Yes."), Heading("More"), "What."], tmp_path)
    paragraphs = (tmp_path / "README.md").read_text().strip().split("\n\n")
    assert paragraphs == ["# e", "Yes.", "Why.", "```\nrun\n```", "## More", "What."]
    assert [isinstance(each, Heading) for each in read_findings(described, tmp_path)] == [False, True, False]


def test_findings_without_an_answer_open_with_the_tally_of_their_claims(tmp_path):
    verdicts = [
        ("slopes", "partly"),
        ("slopes", "reproduced"),
        ("slopes", "reproduced"),
        ("stratabench", "missed"),
    ]
    claims = [Claim(source, "It works", "", "", verdict) for source, verdict in verdicts]
    write_findings("e", "Why.", "run", ["What.", *claims], tmp_path, caution="Mind.")
    _, caution, answer, *others = (tmp_path / "README.md").read_text().strip().split("\n\n")
    assert (caution, answer) == (
        "Mind.",
        "Of 3 claims of the slopes paper, 2 are reproduced and 1 is partly reproduced. "
        "Of 1 target of our own, 1 is missed.",
    )
    assert [each for each in others if each.startswith("#")] == ["## Claims", "## Measurements"]


def test_findings_keep_what_a_paper_takes_from_them(tmp_path):
    blocks = [Procedure("How."), "What.", Table("t", "", pd.DataFrame({"a": ["x"]}), for_paper=True)]
    described = write_findings("e", "", "", [*blocks, Picture("p", "", new_figure(1, 1))], tmp_path, pdf=True)
    how, what, table, _ = read_findings(described, tmp_path)
    assert (isinstance(how, Procedure), isinstance(what, Procedure), table.for_paper) == (True, False, True)
    assert [file.read_bytes()[:4] for file in vector_figures(described, tmp_path)] == [b"%PDF"]


@pytest.mark.skipif(
    not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))), reason="TeX or Poppler is not installed"
)
def test_tex_compiles_it_all_and_prints_the_users_text(tmp_path):
    scores = scores_of(**{"mine": [0.5, 0.3], ODD: [0.1, 0.2]})
    paper = Paper(scores, Credits({"mine": ENTRY, ODD: ODD}, {}, {}), [HOW_RANKED])
    paper.write(tmp_path / "paper", [table_of(scores)], [])
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{paper/methods}"
        r"\input{paper/ranking}\bibliographystyle{plain}\bibliography{paper/references}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-no-shell-escape", "main"]
    for command in (latex, ["bibtex", "main"], latex, ["pdftotext", "main.pdf"]):
        subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    printed = "".join((tmp_path / "main.txt").read_text(encoding="utf-8").split())
    assert (printed.count("[a]100%&$x"), printed.count(r"\input{nofile}}#3")) == (3, 3)
    assert "PCAfirst" in printed
