"""A question offers only lines that were tried, and settings hold under any name that is printed."""

import io

import numpy as np
import pandas as pd
import pytest

from stratabench import InputError, load_cohort
from stratabench.files import delimited

RNG = np.random.default_rng(0)
IDS = pd.Index([f"P{number:02}" for number in range(30)], name="id")
LABS = pd.DataFrame(RNG.normal(9, 2, (30, 12)).round(2), IDS, list("abcdefghijkl")).add_prefix("lab_")


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name)
    return buffer.getvalue()


@pytest.mark.parametrize("first", [np.tile([1, 2, 3], 10), RNG.integers(40, 60, 30), RNG.normal(size=30)])
@pytest.mark.parametrize("header", [True, False])
def test_a_table_without_ids_gets_one_line_that_numbers_its_rows(first, header, folder, offers, answer):
    table = LABS.assign(x=first).iloc[:, ::-1]
    path = folder({"a.csv": table.to_csv(index=False, header=header)})
    assert len(offers(path)) == 1
    np.testing.assert_array_equal(answer(path, "id: none").views["a"], table)


def test_repeated_ids_get_only_the_advice_that_fits_them(folder, offers, answer):
    def offered(table):
        return [line.removeprefix("files: {a.tsv: {").removesuffix("}}") for line in offers(folder(a=table))]

    twice = pd.concat([LABS, LABS + RNG.normal(0, 0.1, LABS.shape)])
    assert offered(twice) == ["repeats: mean"]
    assert offered(twice.assign(day=np.repeat([0, 90], 30))) == ["role: visits"]
    assert offered(twice.assign(tube=[f"T{at}" for at in range(60)])) == ["id: tube"]
    assert offered(pd.concat([LABS, LABS[:2] * 3])) == ["repeats: first"]
    assert offered(pd.concat([LABS, LABS.set_axis(IDS[::-1])])) == []
    np.testing.assert_allclose(answer(folder(a=twice), "mean").views["a"], twice.groupby("id").mean())


def test_the_file_at_fault_is_named_and_several_make_one_line(folder, answer):
    stray = LABS.iloc[:, :2].add_prefix("other ").add_prefix("X", axis=0)
    path = folder({"a_costs": stray, "b": LABS, "metadata": LABS.iloc[:, :2], "todo.txt": "Ring the lab."})
    assert list(answer(path, "a_costs.tsv: {role: ignore}").views.tables) == ["b"]


def test_a_line_can_be_pasted_under_earlier_settings(folder, answer):
    table = LABS.assign(crp=["<0.5", "haemolysed", *RNG.gamma(2, 3, 28).round(1)])
    view = answer(folder(a=table, yaml="files:\n  a:\n    drop: [lab_a]\n"), "below_limit: half").views["a"]
    assert "lab_a" not in view and view["crp"].iloc[0] == 0.25 and np.isnan(view["crp"].iloc[1])


@pytest.mark.parametrize(
    "lower",
    [
        "\nMeans by group\n\ngroup\tmean\tsd\nA\t1\t2\nB\t3\t4\n",
        "\n" + LABS.add_prefix("z ").to_csv(sep="\t"),
    ],
)
def test_a_second_table_is_a_question_and_a_footnote_is_none(lower, folder, answer, load):
    upper = LABS.to_csv(sep="\t")
    np.testing.assert_array_equal(answer(folder(a=upper + lower), "last_row: 31").views["a"], LABS)
    np.testing.assert_array_equal(load(a=f"{upper}\nValues are in mg per litre.\n").views["a"], LABS)


def test_sheets_of_one_name_are_told_apart_and_take_their_printed_names(folder):
    about = pd.DataFrame({"meaning": ["before", "after"]}, ["pre", "post"])
    books = {
        "a.xlsx": workbook(Sheet1=LABS, Sheet2=-LABS, INFO=about),
        "b.xlsx": workbook(Sheet1=LABS.add_suffix("b") * 2, x=LABS.add_suffix("x")),
    }
    path = folder(books)
    assert list(load_cohort(path).views.tables) == ["Sheet1", "Sheet2", "b_Sheet1", "x"]
    roles = dict.fromkeys(["a.xlsx [Sheet1]", "a.xlsx [INFO]", "b.xlsx [x]"], "ignore")
    views = load_cohort(path, roles=roles).views
    assert [own.iloc[0, 0] / LABS.iloc[0, 0] for own in views.tables.values()] == [-1, 2]


def test_a_setting_at_the_top_level_holds_for_every_file(load):
    tubes = {"tube": [f"T{at}" for at in range(30)], "extra": RNG.normal(size=30)}
    first = LABS.assign(crp=["<1", *RNG.gamma(2, 3, 29).round(1)], **tubes)
    files = {"a": first, "b": first.drop(columns="extra").rename(index=str.lower)}
    files["b"].iloc[:, :12] = RNG.normal(size=LABS.shape)
    stated = "id: tube\ndrop: [extra, id]\nbelow_limit: half\nfiles: {b: {below_limit: zero}}"
    views = load(files, yaml=stated).views
    assert [views[name].loc["T0", "crp"] for name in "ab"] == [0.5, 0]
    assert list(views["a"]) == list(views["b"]) == [*LABS, "crp"]
    with pytest.raises(InputError, match="`drop` names 'extar', which no table has"):
        load(a=LABS, yaml="drop: extar")


def test_files_without_ids_are_joined_by_their_order_only_if_they_are_as_long(folder, offers, answer):
    def bare(table):
        return table.to_csv(index=False, header=False)

    files = {"a.csv": bare(LABS), "b.csv": bare(-LABS.iloc[:, :9]), "labels.csv": "0\n1\n2\n" * 10}
    cohort = answer(folder(files), "labels.csv: {id: none, header: false}")
    assert cohort.views["b"].shape == (30, 9) and cohort.labels.iloc[:, 0].tolist() == ["0", "1", "2"] * 10
    lines = offers(folder(files | {"labels.csv": "0\n1\n2\n" * 9}))
    assert len(lines) == 1 and lines[0].endswith("role: ignore}}")


def test_a_copy_of_a_table_is_passed_over_and_versions_are_a_question(folder, load, offers, answer):
    assert list(load({"a": LABS, "copy.csv": LABS.to_csv()}).views.tables) == ["a"]
    files = {"a": LABS, "scaled": (LABS - LABS.mean()) / LABS.std(), "top": LABS.iloc[:, :4]}
    assert len(offers(folder(files))) == 4
    chosen = answer(folder(files), "{a.tsv: {role: ignore}, top.tsv: {role: ignore}}")
    assert list(chosen.views.tables) == ["scaled"]
    assert len(load_cohort(sorted(folder(files).iterdir())).views.tables) == 3


def test_a_sample_sheet_beside_a_matrix_is_a_question_and_a_list_of_genes_is_none(folder, answer):
    matrix = pd.DataFrame(RNG.normal(size=(30, 60)), IDS).add_prefix("G")
    sheet = pd.DataFrame({"tissue": ["liver", "colon"] * 15, "passage": RNG.integers(1, 30, 30)}, IDS)
    genes = "Approved symbol\n" + "\n".join(matrix)
    cohort = answer(folder(a=matrix, targets=sheet, genes=genes), "role: metadata")
    assert list(cohort.views.tables) == ["a"] and list(cohort.metadata) == list(sheet)


def test_either_of_two_cohorts_can_be_chosen_and_a_column_can_join_them(folder, offers, answer):
    tubes = pd.DataFrame(RNG.normal(size=(30, 3)), IDS.str.replace("P", "T"), list("xyz"))
    lines = offers(folder(a=LABS, b=tubes))
    assert lines == ["files: {b.tsv: {role: ignore}}", "files: {a.tsv: {role: ignore}}"]
    numbered = LABS.set_axis(pd.RangeIndex(100, 130, name="id"))
    joined = answer(folder(a=numbered, b=tubes.assign(animal=numbered.index)), "id: animal")
    assert joined.views.presence.all(axis=None)


def test_unnamed_features_in_rows_can_be_turned(folder, answer):
    counts = pd.DataFrame(RNG.poisson(RNG.gamma(2, 9, (300, 1)), (300, 8)), columns=list("abcdefgh"))
    view = answer(folder({"a.csv": counts.to_csv(index=False)}), "transpose: true").views["a"]
    np.testing.assert_array_equal(view, counts.T)


def test_a_row_that_numbers_the_columns_is_no_header(load):
    numbers = "\t".join(map(str, range(13)))
    np.testing.assert_array_equal(load(a=f"{numbers}\n{LABS.to_csv(sep=chr(9))}").views["a"], LABS)


def test_a_list_of_findings_becomes_their_presence(folder, answer):
    found = pd.DataFrame(
        {"gene": RNG.choice([f"G{at}" for at in range(9)], 120), "effect": "missense"}, IDS.repeat(4)
    )
    view = answer(folder(a=found), "values_from: none").views["a"]
    np.testing.assert_array_equal(view.sort_index(axis=1), pd.crosstab(found.index, found["gene"]) > 0)


def test_only_units_that_the_visits_allow_are_offered(folder, offers, answer):
    visits = pd.concat([(LABS + RNG.normal(size=LABS.shape)).assign(time=at) for at in (0, 300, 600)])
    survival = pd.DataFrame({"OS_MONTHS": RNG.uniform(22, 40, 30), "OS_STATUS": [0, 1] * 15}, IDS)
    path = folder(visits=visits, survival=survival)
    assert offers(path) == ["files: {visits.tsv: {unit: days}}"]
    np.testing.assert_allclose(answer(path, "days").survival["time"], survival["OS_MONTHS"] * 30.4375)


@pytest.mark.parametrize(
    "stated",
    [
        "unit: days\norigin: surgery\nfiles: {survival: {%s}}",
        "files: {survival: {unit: days, origin: surgery, %s}}",
    ],
)
def test_a_unit_holds_for_each_endpoint_that_names_none(stated, load):
    times = {name: RNG.uniform(9, 900, 30) for name in ("t1", "PFI.time", "DFS_MONTHS")}
    events = {name: RNG.integers(0, 2, 30) for name in ("e1", "PFI", "DFS_STATUS")}
    named = "endpoints: {OS: {time: t1, event: e1}}"
    cohort = load(a=LABS, survival=pd.DataFrame(times | events, IDS), yaml=stated % named)
    assert {own.name: own.unit for own in cohort.endpoints} == {"OS": "days", "PFI": "days", "DFS": "months"}
    assert {own.origin for own in cohort.endpoints} == {"surgery"}


def test_a_count_in_the_first_column_is_not_taken_for_the_ids_of_visits(folder, offers):
    births = RNG.poisson(3.5, 300) + RNG.integers(0, 6, 300)
    table = pd.DataFrame({"births": births, "age": 18 + 2 * births + RNG.integers(0, 25, 300)})
    table[list("abc")] = RNG.normal(size=(300, 3)).round(2)
    assert offers(folder({"a.csv": table.to_csv(index=False)})) == ["files: {a.csv: {id: none}}"]


def test_no_line_chooses_an_event_for_the_user_however_many_questions_there_are(folder, offers):
    doubtful = {name: LABS.add_suffix(name).assign(arm=RNG.integers(1, 3, 30)) for name in "abc"}
    survival = pd.DataFrame({"time": RNG.uniform(1, 99, 30), "status": RNG.integers(1, 3, 30)}, IDS)
    lines = offers(folder(doubtful, survival=survival, notes_x=LABS.set_axis(range(30)).add_suffix("x")))
    assert all(any(f"event_values: ['{code}']" in line for line in lines) for code in (1, 2))


def test_a_sample_sheet_joins_an_assay_with_ids_of_its_own(load):
    tubes = pd.DataFrame(RNG.normal(size=(30, 12)), RNG.permutation(30) + 5000).add_prefix("gene")
    cohort = load(a=LABS, b=tubes.T, metadata=pd.DataFrame({"uci": tubes.index, "sex": ["f", "m"] * 15}, IDS))
    np.testing.assert_allclose(cohort.views["b"].loc[IDS], tubes)


def test_a_long_table_may_hold_words(load):
    wide = pd.DataFrame(RNG.choice(["gain", "loss", "none"], (30, 4)), IDS, ["TP53", "RB1", "MYC", "ATM"])
    view = load(a=wide.melt(var_name="category", ignore_index=False)).views["a"]
    np.testing.assert_array_equal(view.astype(object), wide)


def test_cells_that_name_their_variable_give_survival(load):
    died = RNG.integers(0, 2, 30)
    cells = {"characteristics_ch1.5": [f"death: {own}" for own in died], "survival(mo):ch1": range(1, 31)}
    assert load(a=LABS, survival=pd.DataFrame(cells, IDS)).survival["event"].tolist() == list(died)


def test_several_tables_of_visits_are_joined_by_patient_and_time(load, folder, offers):
    first = pd.DataFrame({"day": [0, 7, 0, 7], "x": [1, 2, 3, 4.5]}, pd.Index(list("AABB"), name="id"))
    second = first.assign(day=[7, 9, 0, 7], x=[5, 6, 7, 8.5])
    visits = load(visits=first, lab_visits=second).views.visits
    expected = [[0, np.nan, 1], [7, 5, 2], [9, 6, np.nan], [0, 7, 3], [7, 8.5, 4.5]]
    np.testing.assert_array_equal(visits, expected)
    assert list(visits) == ["time", "x", "x (visits)"] and list(visits.index) == list("AAABB")
    assert "ignore" in offers(folder(visits=first, lab_visits=second.rename(columns={"day": "week"})))[0]


def test_the_metadata_are_offered_where_nothing_else_can_be_clustered(folder, answer):
    paths = pd.DataFrame({"file": [f"/data/run/{at // 2}" for at in range(30)]}, IDS)
    assert list(answer(folder(a=paths, metadata=LABS), "role: view").views.tables) == ["metadata_table"]


def test_numbered_rows_never_meet_another_files_numeric_ids(folder, offers):
    real = LABS.set_axis(pd.Index(range(60, 0, -2), name="id"))
    bare = pd.DataFrame(RNG.normal(size=(30, 3)), columns=list("xyz")).to_csv(index=False)
    lines = offers(folder({"a": real, "b.csv": bare}))
    assert lines and all("role: ignore" in line for line in lines)


def test_samples_are_matched_to_the_patients_with_whose_ids_they_start(load):
    patients = LABS.add_prefix("MSK-", axis=0)
    samples = patients.add_suffix("-T01-IM3", axis=0)
    cohort = load(a=samples, b=samples.add_suffix("b"), metadata=patients.iloc[:, :2])
    assert list(cohort.views.patients) == list(cohort.metadata.index) == list(patients.index)


def test_a_remark_under_the_name_status_is_no_event(load):
    cells = {"status": "Public on Jun 23", "time": range(1, 31), "outcome": ["Alive", "Dead"] * 15}
    assert load(a=LABS, survival=pd.DataFrame(cells, IDS)).survival["event"].sum() == 15


def test_only_the_files_own_last_column_is_doubted(folder, offers):
    flags = LABS.assign(**{name: RNG.integers(0, 2, 30) for name in ("u", "v", "w")})
    assert len(offers(folder({"a.csv": flags.to_csv(index=False)}))) == 2


def test_visits_under_an_unknown_id_are_not_numbered(folder, offers):
    visits = pd.concat(
        [LABS.sample(frac=1, random_state=day).set_axis(IDS).assign(day=day, age=range(30)) for day in (0, 9)]
    )
    assert offers(folder(a=visits.rename_axis("RID"))) == ["files: {a.tsv: {role: visits}}"]


def test_a_row_of_units_is_no_patient(folder, answer):
    table = pd.concat([pd.DataFrame("mg/l", ["unit"], LABS.columns), LABS]).rename_axis("id")
    np.testing.assert_array_equal(answer(folder(a=table), "drop: [unit]").views["a"], LABS)


def test_all_questions_are_asked_at_once_and_each_file_is_parsed_once_for_their_answers(folder, monkeypatch):
    opened, read_text = [], delimited.read_text
    monkeypatch.setattr(
        delimited, "read_text", lambda path, *rest: opened.append(path) or read_text(path, *rest)
    )
    path = folder({name: LABS.add_suffix(name).assign(arm=RNG.integers(1, 3, 30)) for name in "abcd"})
    with pytest.raises(InputError) as question:
        load_cohort(path)
    text = str(question.value)
    assert text.count("may be no measurements") == 4 and len(opened) == 8
    lines = [line for line in text.splitlines() if line.startswith("files: ")]
    assert [line.count("keep") for line in lines[:5]] == [0, 1, 1, 1, 1] and len(set(lines)) == len(lines)


def test_a_flag_named_case_holds_no_ids(load):
    table = LABS.assign(case=[0, 1] * 15).set_axis(range(1, 31))
    assert len(load(a=table, yaml="metadata: [case]").views.patients) == 30


def test_a_persons_two_eyes_can_be_read_as_samples(folder, answer):
    eyes = pd.concat([(LABS + RNG.normal(0, 3, LABS.shape)).assign(eye=side) for side in (0, 1)])
    cohort = answer(folder(a=eyes), "metadata: [id, eye]")
    assert len(cohort.views.patients) == 60 and cohort.subjects.nunique() == 30


def test_a_sparse_list_with_a_verdict_on_each_finding_can_be_read_as_presence(folder, answer):
    genes = np.concatenate([RNG.choice(30, 3, replace=False) for _ in IDS])
    found = pd.DataFrame({"gene": [f"G{at}" for at in genes], "result": "oncogenic"}, IDS.repeat(3))
    view = answer(folder(a=found), "values_from: none").views["a"]
    assert view.sum(axis=1).tolist() == [3] * 30 and not view.isna().any(axis=None)


def test_the_codes_of_one_column_add_up(load):
    stated = "files: {a: {missing_in: {x: [9]}}}\n--- {files: {a: {missing_in: {x: [999]}}}}"
    assert load(a=LABS.assign(x=[9, 999, *RNG.random(28)]), yaml=stated).views["a"]["x"].isna().sum() == 2
