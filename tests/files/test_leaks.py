"""Outcomes and known classes never reach a method, whatever a sheet calls them."""

import numpy as np
import pandas as pd
import pytest

from stratabench import Cohort, InputError, load_cohort, write_cohort
from stratabench.cohort import Views, as_table

RNG = np.random.default_rng(0)
IDS = pd.Index([f"P{number:02}" for number in range(60)], name="id")
TIME, EVENT, CLASS = RNG.integers(20, 3000, 60), RNG.integers(0, 2, 60), RNG.integers(0, 3, 60)
OUTCOMES = {
    "survival": pd.DataFrame({"time": TIME, "event": EVENT}, IDS),
    "labels": pd.DataFrame({"kind": np.array(["A", "B", "C"])[CLASS]}, IDS),
}
HONEST = pd.DataFrame(RNG.normal(size=(60, 9)).round(3), IDS).add_prefix("lab ")


@pytest.mark.parametrize(
    "column",
    [
        2 - CLASS,
        np.array(["a", "b", "c"])[CLASS],
        np.where(np.arange(60) % 7, CLASS, np.nan),
    ],
)
@pytest.mark.parametrize("width", [1, 30])
def test_a_copy_of_the_classes_is_withheld_in_any_coding(column, width, load):
    honest = pd.concat([HONEST.add_suffix(f" {copy}") for copy in range(width)], axis=1)
    cohort = load(OUTCOMES, a=honest.assign(v=column))
    assert list(cohort.views["a"]) == list(honest)
    assert cohort.account.columns.query("column == 'v'")["note"].iloc[0].startswith("left out")


@pytest.mark.parametrize(
    "column",
    [
        (TIME / 30.44).round(1),
        np.log(TIME),
        np.minimum(TIME, np.linspace(1400, 400, 60)),
        np.where(EVENT, TIME, np.nan),
        np.where(EVENT, CLASS + 0.5, np.nan),
        EVENT + 1,
        np.where(EVENT, "a", "b"),
        np.where(np.arange(60) < 4, 1 - EVENT, EVENT),
        EVENT * (TIME < 900),
        np.where(EVENT * (TIME < 900), "d", np.array(list("abc"))[CLASS]),
    ],
)
@pytest.mark.parametrize("width", [1, 30])
def test_a_column_that_foretells_the_outcome_is_a_question(column, width, load):
    honest = pd.concat([HONEST.add_suffix(f" {copy}") for copy in range(width)], axis=1)
    files = {"survival": OUTCOMES["survival"], "clinical": honest.assign(v=column)}
    with pytest.raises(InputError, match=r"(?s)clinical.tsv .* tell the outcome .* 'v': .*drop: .*keep: "):
        load(files)
    if width == 1:
        assert "v" in load(files, yaml="files: {clinical: {keep: v}}").views["clinical"]
        assert "v" not in load(files, yaml="files: {clinical: {drop: v}}").views["clinical"]


def test_strong_markers_are_no_copies(load):
    markers = HONEST.assign(
        risk=TIME + RNG.normal(0, 1000, 60),
        mutated=np.where(np.arange(60) < 18, 1 - EVENT, EVENT),
        **{f"snp {number}": (CLASS + number) % 3 for number in range(4)},
    )
    assert list(load(OUTCOMES, a=markers).views["a"]) == list(markers)


@pytest.mark.parametrize(
    ("words", "withheld"),
    [
        (["Alive", "Dead of disease"], True),
        (["NED", "AWD", "DOD"], True),
        (["0:DiseaseFree", "1:Recurred/Progressed"], True),
        (["CR", "PR", "SD", "PD"], True),
        (["LumA", "LumB", "Her2"], True),
        (["vital status: 0", "vital status: 1"], True),
        (["HOME", "REHAB", "DIED"], True),
        (["Living alone", "Living with family"], False),
        (["Primary", "Recurrence"], False),
        (["stage: 1", "stage: 2"], False),
    ],
)
def test_levels_give_an_outcome_or_class_away(words, withheld, load):
    assert ("v" not in load(clinical=HONEST.assign(v=np.resize(words, 60))).views["clinical"]) == withheld


def test_a_time_beside_an_outcome_is_withheld_too(load):
    sheet = HONEST.assign(months=TIME / 30, state=np.where(EVENT, "Dead", "Alive"))
    assert list(load(clinical=sheet).views["clinical"]) == list(HONEST)


def test_metadata_that_repeat_an_outcome_are_not_handed_to_methods(folder):
    path = folder(OUTCOMES, a=HONEST, metadata=HONEST.assign(v=TIME / 7))
    with pytest.raises(InputError, match="'v': its rank correlation"):
        load_cohort(path, use_metadata=True)
    assert list(load_cohort(path, use_metadata=list(HONEST)).metadata) == ["v"]


def test_a_written_cohort_keeps_the_columns_that_it_had(tmp_path):
    table = as_table(HONEST.assign(v=CLASS, relapse=EVENT))
    write_cohort(Cohort(Views({"a": table}), labels=OUTCOMES["labels"]), tmp_path)
    assert list(load_cohort(tmp_path).views["a"]) == list(table)


@pytest.mark.parametrize(
    "name",
    [
        *("OS (mo)", "time_os", "status_pfs", "TTP", "Months of FU", "Metastasis-free time", "Recurred"),
        *("recurrence_status", "PAM50Call_RNAseq", "iCluster", "true_group", "class_label", "target"),
        *("lenfol", "pCR", "5yr_OS", "e.tdm", "os:ch1", "BCSS", "CNSR", "local_recurrence", "Outcome_90d"),
        *("daystodeath", "hospital_expire_flag", "verstorben", "INTCLUST", "endotype"),
        *("mort_28d", "death90", "progression_or_recurrence", "DTHFL", "hospdead", "relapse_yn", "muerte"),
        *("diagnoses.days_to_recurrence", "discharge_location", "newMI", "any.event", "COD to site recode"),
    ],
)
def test_outcomes_and_classes_under_other_names_are_kept_from_methods(name, study, load):
    assert name not in load(a=study["expression"].assign(**{name: range(24)})).views["a"]


def test_molecules_and_measured_responses_are_no_outcomes(load):
    names = ["programmed cell death 1", "DEAD-box helicase 3", "survival of motor neuron 1", "response"]
    names += [
        "PCR",
        "BCR",
        "TTE",
        "expired CO2",
        "ER status",
        "metastasis",
        "dead_space_ml",
        "GOBP_NEURON_DEATH",
        "father_deceased",
        "programmed_death_ligand_1",
    ]
    assert (
        list(load(a=pd.concat([HONEST] * 2, axis=1).iloc[:, :14].set_axis(names, axis=1)).views["a"]) == names
    )


def test_survival_and_response_in_a_clinical_table_are_kept_from_methods(study, load, assert_same):
    copies = study["survival"].set_axis(["OS.time", "OS"], axis=1).assign(Response=["CR", "PD"] * 12)
    assert_same(load(study, clinical=study["clinical"].join(copies)), load(study))


@pytest.mark.parametrize("turned", [False, True])
def test_a_group_beside_a_matrix_is_kept_from_methods(turned, study, load, assert_same):
    table = study["expression"].assign(Group=["case", "control"] * 12)
    table = table.T if turned else table
    assert_same(load(study, expression=table), load(study))
    assert (
        "Group"
        in load(study, expression=table, yaml="files: {expression: {keep: Group}}").views["expression"]
    )


@pytest.mark.parametrize("name", ["smoking_status", "Blood type", "ER status", "ageGroup"])
def test_a_covariate_beside_a_matrix_is_no_known_class(name, load):
    table = HONEST.assign(**{name: ["a", "b"] * 30})
    assert list(load(labs=table).views["labs"]) == list(table)


def test_new_patients_give_an_outcome_that_only_its_levels_show(folder):
    path = folder(clinical=HONEST.assign(v=np.where(EVENT, "Responder", "Non-responder")))
    cohort = load_cohort(path, features={"clinical": list(HONEST)})
    assert list(cohort.views["clinical"]) == list(HONEST)
    assert cohort.endpoints[0].table["event"].sum() == EVENT.sum()


def test_a_middle_code_that_marks_events_is_a_question(load):
    codes = np.where(EVENT * (np.arange(60) % 5), 2, np.resize([1, 3], 60))
    with pytest.raises(InputError, match="'v': one of its values marks"):
        load(survival=OUTCOMES["survival"], a=HONEST.assign(v=codes))
