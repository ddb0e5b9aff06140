"""Sentences and captions agree with the data and the tables beside them, on every kind of cohort."""

import re
from dataclasses import replace
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.spatial.distance import pdist, squareform
from scipy.stats.contingency import association

from stratabench import load_cohort
from stratabench.catalog import MethodSpec
from stratabench.cohort import Cohort, Endpoint, Views
from stratabench.fitting.fit import Fit
from stratabench.fitting.request import Request
from stratabench.prepare.cohort import PreparedCohort
from stratabench.report.blocks import Picture, Table
from stratabench.report.cluster_report import cluster_sections
from stratabench.report.paper_tables import save_for_paper
from stratabench.report.sections import inputs
from stratabench.report.sheet import Stamps, text_width
from stratabench.report.style import ONE_COLUMN
from stratabench.report.survival_curves import curves_note, kaplan_meier_figure
from stratabench.report.wording import NO_UNIT, readable
from stratabench.subtypes.analyses.outcomes import Outcome
from stratabench.subtypes.reliability import Reliability
from stratabench.subtypes.result import Known, Result

IDS = pd.Index([f"p{number}" for number in range(150)])
LABELS = pd.Series(np.repeat([0, 1], [90, 60]), IDS)
IS_SECOND = LABELS.to_numpy() == 1
KINDS = ("omics", "repeated", "clinical", "visits", "distance")
LONG_NAME = "anatomic_neoplasm_subdivision"


def tables_of(kind, rng):
    expression = pd.DataFrame(rng.normal(size=(150, 20)), IDS).add_prefix("gene")
    expression.iloc[:, :10] += 3 * ~IS_SECOND[:, None]
    expression.iloc[:, 10:13] += 1.5 * IS_SECOND[:, None]
    if kind == "clinical":
        smokes = pd.Categorical(np.where(rng.random(150) < 0.2 + 0.6 * IS_SECOND, "yes", "no"))
        return {"tables": {"clinical": expression.iloc[:, :2].assign(smokes=smokes)}}
    if kind == "distance":
        return {"distance": pd.DataFrame(squareform(pdist(expression)), IDS, IDS)}
    if kind == "visits":
        times = np.tile([0.0, 6, 12], 150)
        score = times * np.repeat(IS_SECOND, 3) + rng.normal(size=450)
        rare = np.where(np.arange(450) < 9, score, np.nan)
        return {"visits": pd.DataFrame({"time": times, "score": score, "rare": rare}, IDS.repeat(3))}
    rates = np.c_[np.full((150, 2), 0.7), np.tile(0.02 + 0.5 * IS_SECOND[:, None], 30)]
    mutations = pd.DataFrame(rng.random((150, 32)) < rates, IDS, dtype=float).add_prefix("M").iloc[20:140]
    subjects = pd.Series(np.arange(150) // 2, IDS).astype(str) if kind == "repeated" else None
    return {"tables": {"expression": expression, "mutations": mutations}, "subjects": subjects}


@cache
def report_of(kind, unit="months"):
    rng = np.random.default_rng(0)
    views = Views(**tables_of(kind, rng))
    site = np.where(IDS.isin(IDS[:20]), "Ascending", np.where(IS_SECOND, "Cecum", "Sigmoid"))
    sex = np.where(rng.random(150) < 0.15 + 0.7 * IS_SECOND, "female", "male")
    metadata = pd.DataFrame({"sex": sex, LONG_NAME: site}, IDS, dtype="category")
    classes = pd.DataFrame({"msi": np.where(IDS.isin(IDS[89:114]), "MSI-H", "MSS")}, IDS)
    classes["cimp"] = rng.choice(["high", "low"], 150)
    survival = pd.DataFrame({"time": 13 + rng.exponential(40, 150), "event": rng.random(150) < 0.6}, IDS)
    endpoints = (Endpoint("OS", survival, unit),)
    cohort = Cohort(views, survival=survival, metadata=metadata, labels=classes, endpoints=endpoints)
    fit = Fit("m", {"markers": ["score"]}, tuple(views.frames), LABELS, 0)
    result = Result(cohort, [fit], known=Known(reliability=Reliability()))
    blocks = [block for section in cluster_sections(result) for block in section.blocks]
    tables = {each.name: each for each in blocks if isinstance(each, Table)}
    pictures = {each.name: each for each in blocks if isinstance(each, Picture)}
    text = " ".join(each if isinstance(each, str) else each.caption for each in blocks)
    return cohort, tables, pictures, text


def labels_in(figure):
    return [label for stamps in figure.findobj(Stamps) for label in stamps.labels]


@pytest.mark.parametrize("kind", KINDS)
def test_the_numbers_of_the_text_are_those_of_the_tables(kind):
    _, tables, _, text = report_of(kind)
    medians = tables["median_survival"].frame
    assert f"OS has {medians['Events'].sum()} events in {medians['Patients'].sum()} " in text
    p = float(re.search(r"log-rank p = ([\d.e-]+\d)", text)[1])
    assert p == pytest.approx(tables["survival_tests"].frame["p"][0], rel=0.05)
    assert ("OS differs" in text) == (p <= 0.05)
    stated = float(re.search(r"Cramér's V (\d\.\d+)", text)[1])
    counts = tables["known_classes_msi"]
    if kind == "repeated":
        assert "do not follow from these counts" in counts.caption
    else:
        assert stated == pytest.approx(association(counts.frame.iloc[:, 1:].to_numpy()), abs=0.006)


@pytest.mark.parametrize("kind", KINDS)
def test_every_variable_that_differs_in_table_one_is_named_or_marked_as_clustered(kind):
    _, tables, _, text = report_of(kind)
    table = tables["table_one"].frame
    sentence = re.search(r"Of \d+ clinical variable.*?(?=OS has|Table 1\.)", text)[0]
    differing = table.loc[(table["p"] == "<0.001") & ~table["Variable"].str.endswith("*"), "Variable"]
    assert len(differing) >= 2
    assert all(name.removesuffix(" †") in sentence for name in differing if name != "rare")


@pytest.mark.parametrize("kind", KINDS)
def test_counts_say_whether_they_are_of_samples_or_people(kind):
    text = report_of(kind)[3]
    assert ("150 samples" in text) == ("150 patients" not in text) == (kind == "repeated")


@pytest.mark.parametrize("kind", KINDS)
def test_every_share_of_a_portrait_has_its_denominator(kind):
    cohort, tables, _, _ = report_of(kind)
    second = tables["subtypes"].frame.iloc[1]
    assert not re.search(r"%(?! of \d)", f"{second['defining_features']} {second['typical_patient']}")
    assert "holds 24 of the 25 with msi = MSI-H" in second["typical_patient"]
    if kind == "omics":
        gene, share = re.search(
            r"(M\d+) mutated in (\d+)% of 50 against", second["defining_features"]
        ).groups()
        assert int(share) == round(100 * cohort.views["mutations"][gene].iloc[70:].mean())
        assert "% of 70" in second["defining_features"]


def test_the_answer_says_of_every_kind_of_known_class_whether_the_groups_add_to_it():
    _, tables, _, text = report_of("clinical")
    answer, tests = text.partition("Agreement with")[0], tables["survival_tests"].frame.set_index("Test")["p"]
    for name in ("msi", "cimp"):
        stated = float(re.search(rf"{name} \(Cox p = ([\d.]+)", answer)[1])
        assert stated == pytest.approx(tests.filter(like=f"after {name}").item(), rel=0.05)


def test_of_two_groups_each_is_told_by_its_own_features():
    first, second = report_of("omics")[1]["subtypes"].frame["defining_features"]
    assert "lower" not in first + second and re.search(r"higher gene1[012]", second)


@pytest.mark.parametrize("kind", KINDS)
def test_every_figure_has_a_form_of_one_column_that_holds_its_text(kind):
    for picture in report_of(kind)[2].values():
        figure = picture.narrow() if picture.narrow else picture.figure
        assert figure.get_figwidth() <= ONE_COLUMN, picture.name
        for label in labels_in(figure):
            width = text_width(label.text, label.size, label.bold)
            left = label.x - width * {"left": 0, "center": 0.5, "right": 1}[label.align]
            assert left >= 0 and left + width <= ONE_COLUMN, label
        for legend in figure.legends:
            assert legend.get_window_extent(FigureCanvasAgg(figure).get_renderer()).width <= figure.bbox.width


def test_the_oncoprint_has_the_most_frequent_alterations_that_its_caption_promises():
    cohort, _, pictures, _ = report_of("omics")
    promised = int(re.search(r"the (\d+) most frequent", pictures["oncoprint"].caption)[1])
    shares = cohort.views["mutations"].mean().sort_values(ascending=False, kind="stable")
    assert (
        {"M0", "M1"}
        < set(shares.index[:promised])
        < {each.text for each in labels_in(pictures["oncoprint"].figure)}
    )


def test_a_level_has_one_colour_in_every_figure_and_its_variable_a_whole_name():
    def colour_of_cecum(figure):
        (stamps,) = figure.findobj(Stamps)
        names = [label.text for label in stamps.labels]
        assert "Anatomic neoplasm subdivision" in names
        return [tuple(track[-1]) for track in stamps.images[0][0]]

    pictures = report_of("omics")[2]
    # The first level of the site has no patient in the oncoprint.
    oncoprint, heat_map = (
        colour_of_cecum(pictures[name].figure) for name in ("oncoprint", "markers_expression")
    )
    assert oncoprint[-1] == heat_map[-1]


def test_names_become_readable_without_losing_their_capitals():
    assert list(map(readable, ["idh_codel", "mRNA_level", "tumour_size"])) == [
        "IDH codel",
        "mRNA level",
        "Tumour size",
    ]


def test_times_have_their_unit_or_the_page_says_how_to_set_it():
    _, tables, pictures, text = report_of("visits")
    assert NO_UNIT not in text and NO_UNIT in report_of("clinical", None)[3]
    assert pictures["kaplan_meier"].figure.axes[0].get_xlabel() == "Time (months)"
    assert pictures["trajectories"].figure.get_supxlabel() == "Time (months)"
    assert "visit 2 (near 6 months)" in set(tables["table_one"].frame["Value"])


def test_a_cell_of_visits_gives_its_own_n_and_only_what_was_clustered_is_called_so():
    _, tables, _, text = report_of("visits")
    rows = tables["table_one"].frame.set_index("Variable")["Cluster 0 (n=90)"]
    assert rows["rare"].iloc[0].endswith("; n = 3") and "n =" not in rows["score *"].iloc[0]
    assert "clustered the visits of score. It did not see rare." in text


def test_a_patient_with_later_visits_is_told_to_lack_them_before_the_landmark():
    cohort = report_of("visits")[0]
    visits = cohort.views["visits"].drop(columns="rare")
    visits.iloc[2, 0] = 30
    data = PreparedCohort(replace(cohort, views=Views(visits=visits.iloc[:-1])), landmark=12)
    reasons = Request(MethodSpec.named("slopes_kmedoids"), k=2).fit(data).left_out
    assert reasons.to_dict() == {
        "p0": "before the landmark, has 2 of the 3 visits needed",
        "p149": "has 2 of the 3 visits needed",
    }


@pytest.mark.parametrize(("censored", "marked"), [(187, 2), (900, 0)])
def test_censoring_is_marked_on_all_curves_or_none_as_the_caption_says(censored, marked):
    labels = pd.Series(np.repeat([0, 1], [1000, 50]))
    event = ~((labels.index < censored) | (labels.index > 1040))
    survival = pd.DataFrame({"time": np.random.default_rng(0).exponential(size=1050), "event": event})
    lines = kaplan_meier_figure(labels, survival).axes[0].lines
    assert sum(line.get_marker() == "|" for line in lines) == marked
    assert ("Ticks mark" in curves_note(labels, survival)) == bool(marked)


def test_a_word_table_has_its_title_above_a_repeated_header_and_room_for_each_word(tmp_path):
    table = report_of("omics")[1]["table_one"]
    save_for_paper(table.frame, table.caption, tmp_path / "t")
    document = docx.Document(tmp_path / "t.docx")
    title, grid, notes = document.iter_inner_content()
    assert title.text.startswith("Table 1.") and "Cells give" in notes.text
    assert len(document.element.xpath("//w:tr[1]/w:trPr/w:tblHeader")) == 1
    size = document.styles["Normal"].font.size.pt
    for column in grid.columns:
        words = [word for cell in column.cells for word in cell.text.split()]
        assert column.width.inches > max(text_width(word, size, bold=True) for word in words)


def test_values_on_another_scale_than_their_files_are_said_to_be():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"nodes": rng.exponential(5, 150), "age": rng.normal(60, 9, 150)}, IDS)
    cohort = load_cohort(
        {"clinical": table}, settings={"files": {"clinical": {"transforms": {"nodes": "log1p"}}}}
    )
    fit = Fit("m", {}, ("clinical",), LABELS, 0)
    answer, *others = cluster_sections(Result(cohort, [fit], known=Known(reliability=Reliability())))
    (table_one,) = (b for each in others for b in each.blocks if getattr(b, "name", "") == "table_one")
    shown = float(table_one.frame.set_index("Variable").filter(like="nodes", axis=0).iloc[0, 1].split()[0])
    assert shown == pytest.approx(np.log1p(table["nodes"]).median(), abs=0.01)
    note = "The values of nodes are given as ln(1 + x)."
    assert note in table_one.caption and note in answer.blocks


def test_a_note_on_the_page_has_no_backticks():
    cohort = report_of("clinical")[0]
    cohort = replace(cohort, account=replace(cohort.account, notes=("Set `subject: none`.",)))
    assert (
        "Set “subject: none”."
        in inputs.build(Result(cohort, [Fit("m", {}, ("clinical",), LABELS, 0)]))[1].blocks
    )


def test_names_of_rna_keep_their_case():
    assert list(map(readable, ["mrna_cluster", "c1a_c1b"])) == ["mRNA cluster", "C1A C1B"]


def test_the_adjusted_ratios_keep_the_reference_when_its_patients_lack_a_covariate():
    cohort = report_of("clinical")[0]
    age = pd.Series(np.random.default_rng(1).normal(60, 9, 150), IDS).mask(np.arange(150) < 50)
    result = Result(replace(cohort, metadata=age.to_frame("age")), [Fit("m", {}, ("clinical",), LABELS, 0)])
    outcome = Outcome(result, cohort.endpoints[0], LABELS)
    assert outcome.adjusted_ratios["patients"].tolist() == [40, 60]
    assert outcome.ratios["hazard_ratio"][0] == outcome.adjusted_ratios["hazard_ratio"][0] == 1
