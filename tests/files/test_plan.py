"""Only measurements are features and only patients are patients, whatever they are called."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stratabench import InputError, load_cohort, write_cohort
from stratabench.cohort import WithheldWarning, as_views
from stratabench.prepare import prepared

RNG = np.random.default_rng(0)
N = 60
IDS = pd.Index([f"P{number:03}" for number in range(N)], name="id")
ANALYTES = [
    "glucose",
    "urea",
    "sodium",
    "albumin",
    "ferritin",
    "insulin",
    "leptin",
    "cortisol",
    "lactate",
    "alanine",
    "valine",
    "serine",
]


def measured(width=12, seed=0, ids=IDS):
    rng = np.random.default_rng(seed)
    names = ANALYTES[:width] if width <= len(ANALYTES) else [f"M{100 + 3 * at}T{at}" for at in range(width)]
    values = np.exp(rng.uniform(1, 6, width) + rng.normal(0, 0.4, (len(ids), width)))
    return pd.DataFrame(values.round(3), ids, names)


def assert_view(cohort, clean):
    (view,) = cohort.views.tables.values()
    pd.testing.assert_frame_equal(view.sort_index(), clean.sort_index(), check_names=False)


def roles(cohort, source):
    return cohort.account.plan.query("file == @source").groupby(["part", "role"])["count"].sum().to_dict()


def scaled(values):
    return (values / values.mean()).round(6)


UNKNOWN_NAMES = st.sampled_from(["nhc", "Lfd", "numero", "V1", "dossier", "zz"])
EXTRAS = {
    "a count of the rows": (UNKNOWN_NAMES, lambda rng, n: np.arange(1, n + 1)),
    "shuffled record numbers": (UNKNOWN_NAMES, lambda rng, n: 5000 + rng.permutation(n + n // 5)[:n]),
    "long sorted numbers": (UNKNOWN_NAMES, lambda rng, n: 10**6 + np.cumsum(rng.integers(1, 9000, n))),
    "barcodes": (UNKNOWN_NAMES, lambda rng, n: [f"TB{at}x" for at in rng.permutation(n)]),
    "a family's ID": (
        st.sampled_from(["family_id", "HouseholdID", "FID", "chart no"]),
        lambda rng, n: rng.integers(100, 900, n),
    ),
    "a normalised weight": (UNKNOWN_NAMES, lambda rng, n: scaled(rng.lognormal(0, 0.6, n))),
    "a survey's weight": (
        st.sampled_from(["WTMEC2YR", "sampling_weight", "pweight", "wt", "FinalWgt", "weight_w1", "IPTW"]),
        lambda rng, n: rng.lognormal(10, 0.8, n).round(2),
    ),
    "a stratum": (
        st.sampled_from(["SDMVSTRA", "stratum", "PSU", "design_strata", "VARSTR"]),
        lambda rng, n: rng.integers(11, 19, n),
    ),
    "a scale factor": (
        st.sampled_from(["sizeFactor", "norm.factors", "NormScale_20", "dilution factor", "Injection order"]),
        lambda rng, n: rng.normal(1, 0.1, n).round(4),
    ),
}
COMPANIONS = {
    **dict.fromkeys(
        ["{}_pval", "{}.Detection Pval", "p_{}", "{} (q value)"], lambda rng, n: rng.random(n) / 9
    ),
    **dict.fromkeys(["{}_flag", "{} BDL", "imputed.{}", "{}_belowLOD"], lambda rng, n: rng.integers(0, 2, n)),
    **dict.fromkeys(["{}_QC", "{}.call"], lambda rng, n: rng.choice(["PASS", "WARN"], n)),
}
CONTROLS = [  # The names of blanks and of pools, the column that marks them, and its levels.
    ("Blank{}", "QC{:02}", None, None),
    ("20240105_blank_{}", "PooledQC_{}", None, None),
    ("NTC-{}", "Calibrator {}", None, None),
    ("P9{}0", "P8{}0", "SampleType", ("Sample", "Buffer", "QC")),
    ("P9{}0", "P8{}0", "art", ("Patient", "Extraction blank", "Pooled QC")),
    ("B{}", "Q{}", "Label", ("Sample", "blank", "Pool")),
]


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data(), width=st.sampled_from([8, 12, 70, 200]), seed=st.integers(0, 999))
def test_ids_weights_controls_and_companions_never_change_the_clustered_values(data, width, seed, load):
    rng, clean = np.random.default_rng(seed), measured(width, seed)
    table = clean.copy()
    if pattern := data.draw(st.none() | st.sampled_from(list(COMPANIONS))):
        for at, name in reversed(list(enumerate(clean))):
            table.insert(at + 1, pattern.format(name), COMPANIONS[pattern](rng, N))
            table = table.copy() if at % 50 == 0 else table
    for kind in data.draw(st.lists(st.sampled_from(list(EXTRAS)), unique=True, max_size=4)):
        names, make = EXTRAS[kind]
        if (name := data.draw(names)) not in table:
            table.insert(data.draw(st.sampled_from([0, table.shape[1]])), name, make(rng, N))
    if controls := data.draw(st.none() | st.sampled_from(CONTROLS)):
        blank, pool, column, levels = controls
        rows = table[:8].set_axis([*map(blank.format, range(3)), *map(pool.format, range(5))])
        rows[clean.columns] = np.outer([0.01] * 3 + [1] * 5, clean.median()) * rng.normal(1, 0.03, (8, width))
        table = pd.concat([table, rows]).rename_axis("id")
        if column:
            table.insert(0, column, np.repeat(levels, [N, 3, 5]))
    assert_view(load(a=table), clean)
    with warnings.catch_warnings(action="ignore", category=WithheldWarning):
        pd.testing.assert_frame_equal(as_views(table)["data"], clean, check_names=False)


def test_the_plan_accounts_for_every_row_and_column(load, tmp_path):
    table = measured().assign(nr=range(N), pweight=RNG.lognormal(9, 1, N), died=np.arange(N) % 2, flat=1)
    table.loc["Blank1"] = table.loc["Total"] = table.iloc[0]
    cohort = load({"a": table, "notes.md": "#", "b": measured(20).T.assign(Length=range(20))})
    assert roles(cohort, "a.tsv") == {
        **{("file", "view"): 1, ("rows", "patient"): N, ("rows", "control"): 1, ("rows", "summary"): 1},
        **{("columns", role): 1 for role in ("identifier", "metadata", "outcome", "constant")},
        ("columns", "feature"): 12,
    }
    assert roles(cohort, "b.tsv") == {
        **{("file", "view"): 1, ("rows", "feature"): 20},
        **{("columns", "patient"): N, ("columns", "bookkeeping"): 1},
    }
    assert roles(cohort, "notes.md") == {("file", "ignore"): 1}
    assert cohort.account.plan.query("role != 'patient'")["reason"].str.len().min() > 0


def test_settings_override_each_part_of_the_plan_and_a_written_cohort_keeps_that(load, tmp_path):
    table = measured().assign(nr=np.arange(N, dtype=float), pweight=RNG.lognormal(9, 1, N))
    table = table.rename(index={"P000": "Blank"})
    cohort = load(a=table, yaml="files: {a: {keep: [nr, pweight, Blank], drop: [P001], metadata: [urea]}}")
    assert_view(cohort, table.drop(index="P001", columns="urea"))
    assert list(cohort.metadata) == ["urea"]
    write_cohort(cohort, tmp_path / "out")
    assert_view(load_cohort(tmp_path / "out"), cohort.views["a"])


LOOKALIKES = {
    "ranks": measured().rank(),
    "a table sorted by a measurement": measured().assign(ldh=np.sort(RNG.integers(100, 900, N)) * 1.0),
    "weights of bodies": measured().assign(
        weight=RNG.normal(75, 15, N).round(1), birth_weight=RNG.normal(3300, 500, N).round()
    ),
    "counts of cells": measured().assign(platelets=1000.0 * (150 + RNG.permutation(500)[:N])),
    "features scaled to their means": measured().apply(scaled),
    "a gene's expression and mutation": pd.concat(
        [measured().add_suffix("_expr"), (measured(seed=1).rank() > 40).add_suffix("_mut") * 1.0], axis=1
    ),
    "before and after": pd.concat(
        [measured().add_suffix("_pre"), measured(seed=1).add_suffix("_post")], axis=1
    ),
    "controls of a study": measured().rename(index=lambda name: f"Control_{name}" if name < "P02" else name),
    "random codes": measured().set_axis(
        [f"X-{a}{b}-{at}" for at, (a, b) in enumerate(zip("QABDEFGHIJKL" * 5, "CDEFG" * 12, strict=True))]
    ),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_what_only_looks_like_bookkeeping_stays(kind, load):
    assert_view(load(a=LOOKALIKES[kind].rename_axis("id")), LOOKALIKES[kind])


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        ("province", ["ON", "QC", "BC"]),
        ("grade", ["I", "II", "Blank"]),
        ("therapy", ["standard", "new", "mock"]),
    ],
)
def test_one_word_in_a_column_makes_no_control(column, levels, load):
    assert len(load(clinical=measured().assign(**{column: levels * 20})).views.patients) == N


@pytest.mark.parametrize("name", ["QC-{}", "Std{}", "mock_{}"])
def test_rows_that_may_be_controls_are_a_question(name, folder, answer):
    table = measured().rename(index={patient: name.format(at) for at, patient in enumerate(IDS[:9])})
    assert_view(answer(folder(a=table), "controls: drop"), table[9:])
    assert_view(answer(folder(a=table), "keep"), table)
    with pytest.raises(InputError, match=r"controls.*as_views\(data, keep=\["):
        as_views(table)


def test_controls_that_the_metadata_mark_leave_every_table(load):
    metadata = pd.DataFrame(
        {"sample_type": ["stool"] * 55 + ["negative control", "kit blank"] * 2 + ["mock"]}, IDS
    )
    cohort = load(a=measured(30).T, metadata=metadata)
    assert_view(cohort, measured(30)[:55])
    assert len(cohort.metadata) == 55


def test_a_row_of_classes_under_the_header_marks_controls(load):
    table = measured(30).assign(Label=["case", "control"] * 27 + ["QC"] * 6).iloc[:, ::-1]
    assert_view(load(a=table.T.rename_axis("Sample")), measured(30).iloc[:54, ::-1])


def test_a_long_number_of_no_known_name_is_a_question(folder, answer):
    path = folder(a=measured().assign(akte=RNG.choice(np.arange(10**6, 10**7), N)))
    assert_view(answer(path, "drop"), measured())


@pytest.mark.parametrize(
    "added",
    [
        {"x9": RNG.lognormal(10, 0.8, N).round(2)},
        {"faktor": RNG.choice(RNG.lognormal(0.5, 0.7, 8), N)},
        {"RNAGr": RNG.integers(1, 4, N), "site": RNG.integers(1, 5, N), "late": RNG.normal(size=N)},
        {
            "arm": np.arange(N) % 2,
            "z": np.resize(["u", "v"], N),
            "Sites": np.arange(N) // 4,
            "late": RNG.random(N),
        },
        {"befund": RNG.choice(["x", "y"], N)},
        {"v7": RNG.choice(["C1", "C2", "C3"], N), "late": RNG.normal(size=N)},
        {"icu_stay": RNG.integers(1, 40, N), "akte": RNG.choice(np.arange(10**6, 10**7), N)},
    ],
)
def test_all_columns_that_may_be_no_measurements_are_one_question(added, folder, offers, answer):
    table = measured().assign(**added)
    doubted = [name for name in added if name != "late"]
    aside, _ = offers(folder(a=table))
    assert_view(answer(folder(a=table), aside), table.drop(columns=doubted))
    assert list(answer(folder(a=table), "keep").views["a"]) == list(table)


def test_what_was_computed_from_other_columns_is_no_feature(load):
    table = measured()
    axes = pd.DataFrame(RNG.normal(size=(N, 4)), IDS, ["PC1", "PC2", "UMAP_1", "UMAP_2"])
    ranges = pd.qcut(table["urea"], 3, ["low", "mid", "high"])
    assert_view(load(a=table.assign(urea_cat=ranges, dxyr=RNG.integers(1990, 2020, N)).join(axes)), table)
    components = pd.DataFrame(RNG.normal(size=(N, 120)), IDS, range(1, 121)).add_prefix("PC")
    assert_view(load(a=components), components)


def test_a_copy_of_a_tables_own_classes_and_a_score_after_numbered_features_stay_out(load):
    classes = {"subtype": np.resize(list("abc"), N), "z": np.arange(N) % 3}
    assert_view(load(a=measured().assign(**classes)), measured())
    numbered = measured(70).set_axis([f"V{at}" for at in range(70)], axis=1)
    assert_view(load(a=numbered.assign(lp=RNG.normal(size=N), cut=np.resize(["lo", "hi"], N))), numbered)


def test_a_negative_code_among_amounts_is_a_question(folder, answer, load):
    gaps = RNG.random((N, 12)) < 0.05
    assert_view(answer(folder(a=measured().mask(gaps, -1)), "missing"), measured().mask(gaps))
    assert_view(load(a=np.log2(measured()).mask(gaps, -1)), np.log2(measured()).mask(gaps, -1))


@pytest.mark.parametrize(
    ("time", "event"), [("os_time", "os_code"), ("donor_survival_time", "donor_vital_status")]
)
def test_an_endpoint_is_found_under_a_prefix_or_by_its_stem(time, event, load):
    states = RNG.integers(0, 2, N)
    outcome = {
        time: RNG.uniform(9, 900, N),
        event: np.where(states, "deceased", "alive") if "vital" in event else states,
    }
    cohort = load(a=measured().assign(**outcome))
    assert_view(cohort, measured())
    assert cohort.survival["event"].sum() == states.sum()


def test_empty_outcomes_are_no_endpoint_and_scores_are_no_classes(load):
    metadata = pd.DataFrame({"days_to_death": np.nan, "vital_status": np.nan, "sex": ["f", "m"] * 30}, IDS)
    labels = pd.DataFrame({"score": RNG.normal(size=N), "call": ["a", "b"] * 30}, IDS)
    cohort = load(a=measured(), metadata=metadata, labels=labels)
    assert not cohort.endpoints and list(cohort.labels) == ["call"]


def test_a_total_is_no_feature(load):
    table = measured(30)
    assert_view(load(a=table.assign(gesamt=table.sum(axis=1))), table)


@pytest.mark.parametrize(
    ("measure", "companion", "values"),
    [
        ("{}", "Detection Pval", "p"),
        ("{}", "Detection.Pval.{at}", "p"),
        ("{}.AVG_Signal", "{}.Detection", "p"),
        ("{}", "{}_zuverlaessig", "p"),
        ("VALUE {}", "ABS_CALL {}", "flag"),
        ("{} (wert)", "{} (ok)", "flag"),
    ],
)
@pytest.mark.parametrize("is_alone", [True, False])
def test_a_companion_of_each_sample_is_no_sample(measure, companion, values, is_alone, load):
    clean, parts = measured(40).add_prefix("ILMN_").set_axis([f"ILMN_{at}" for at in range(40)], axis=1), []
    for at, (name, row) in enumerate(clean.iterrows()):
        other = RNG.random(40).round(4) if values == "p" else RNG.choice(["P", "A", "M"], 40)
        heading = companion.format(name, at=at).removesuffix(".0")
        parts += [row.rename(measure.format(name)), pd.Series(other, row.index, name=heading)]
    others = {} if is_alone else {"metadata": measured(2)}
    assert_view(load(others, a=pd.concat(parts, axis=1)), clean)


def test_an_unknown_flag_beside_each_analyte_is_a_question(folder, answer):
    table = pd.concat([measured(), (measured().rank() < 9).add_suffix("_ng") * 1], axis=1).sort_index(axis=1)
    assert_view(answer(folder(a=table), "drop"), measured().sort_index(axis=1))


@pytest.mark.parametrize(("worst", "name"), [(0, "tage_ohne"), (-1, "v12"), (99.5, "score")])
def test_a_score_that_death_sets_to_its_worst_is_a_question(worst, name, folder, answer):
    died = np.arange(N) < 12
    score = np.where(np.arange(N) < 19, worst, RNG.integers(3, 29, N))
    assert_view(answer(folder(a=measured().assign(icu_mort=died * 1, **{name: score})), "drop"), measured())


@pytest.mark.parametrize("name", ["vfd28", "VFD", "ICU-free days", "vasopressor_free_days", "OSFD_21"])
def test_free_days_are_outcomes(name, load):
    assert_view(load(a=measured().assign(**{name: RNG.integers(0, 29, N)})), measured())


@pytest.mark.parametrize(
    ("scale", "codes", "width", "name"),
    [
        ((0, 4), [7, 9], 9, "a"),
        ((1, 3), [9], 4, "clinical"),
        ((1, 6), [-9, -8], 6, "a"),
        ((1, 5), [8], 80, "a"),
    ],
)
def test_the_codes_of_a_questionnaire_are_one_question(scale, codes, width, name, folder, answer):
    items = pd.DataFrame(RNG.integers(*scale, (N, width)), IDS).add_prefix("item")
    items.iloc[:4] = np.resize(codes, (4, 1))
    if width < 50:
        items["visits to a doctor"] = np.arange(N) % 12
    view = answer(folder({name: items}), "missing").views[name].reindex(IDS)
    assert view.isna().sum().tolist() == [4] * width + [0] * (width < 50)


def test_sas_zeros_are_zeros(load):
    items = pd.DataFrame(RNG.integers(0, 4, (N, 5)), IDS, dtype=float).add_prefix("item")
    assert_view(load(a=items.replace(0, 5.397605346934028e-79)), items)


def test_lineages_that_are_not_nested_all_stay(load):
    genera = [f"k__B;p__F;g__G{at}" for at in range(6)]
    names = ["k__B;p__F", *genera, *(f"{genus};s__x" for genus in genera)]
    table = pd.DataFrame(RNG.poisson(RNG.gamma(0.5, 90, (N, 13))), IDS, names, float)
    assert_view(load(a=table), table)


SAMPLES = pd.Index([f"{group}_{letter}" for group in ("Active", "Never") for letter in "ABCDEFGHIJKL"])
WORDS = [f"{stem}{ending}" for stem in ANALYTES for ending in ("ase", "ate", "ol")]


@pytest.mark.parametrize("total", [1, 100, 10**6])
def test_equal_totals_show_the_samples(total, load):
    shares = measured(36, ids=SAMPLES).set_axis(WORDS, axis=1)
    shares = shares.div(shares.sum(axis=1), axis=0) * total
    for table in (shares, shares.T):
        assert list(load(a=table).views.patients) == list(SAMPLES)


@pytest.mark.parametrize(
    "table",
    [
        measured(36, ids=SAMPLES).set_axis(WORDS, axis=1),
        measured(200, ids=IDS.str.replace("P0", "Maus ")),
        np.log(measured(36, ids=IDS.str.replace("P0", "K"))).set_axis(WORDS, axis=1).apply(scaled),
    ],
)
def test_features_in_the_rows_of_a_lone_table_are_never_clustered_unasked(table, folder, answer, load):
    table = table.rename_axis(None)
    assert_view(answer(folder(a=table.T), "transpose: true"), table)
    assert_view(load(a=table), table)


@pytest.mark.parametrize("name", ["study_anno", "platform", "probe_metadata"])
@pytest.mark.parametrize(
    ("genes", "corner"), [([f"ENSG{at:011}" for at in range(36)], "id"), (WORDS, "gene"), (WORDS, "")]
)
@pytest.mark.parametrize("has_clinical", [True, False])
def test_a_table_about_the_features_is_set_aside(name, genes, corner, has_clinical, load):
    clean = measured(36).set_axis(genes, axis=1)
    about = pd.DataFrame({"SYMBOL": WORDS, "chr": "chr1", "start": range(36)}, pd.Index(genes, name=corner))
    others = {"metadata": measured(2).assign(sex=["f", "m"] * 30)} if has_clinical else {}
    cohort = load(others | {name: about}, a=clean.T)
    assert_view(cohort, clean)
    assert roles(cohort, f"{name}.tsv") == {("file", "ignore"): 1}


@pytest.mark.parametrize("corner", ["patient", "id", None])
def test_two_cohorts_are_not_joined_by_their_features(corner, folder, answer):
    table = measured().rename_axis(corner)
    assert_view(answer(folder(train=table[:40], test=table[40:]), "test.tsv: {role: ignore}"), table[:40])


def test_dates_and_a_code_that_groups_the_rows_are_no_features(load):
    table = measured().assign(exam_date=RNG.integers(42_000, 45_000, N), g=np.repeat([2, 1, 3], 20))
    cohort = load(a=table)
    assert_view(cohort, measured())
    assert list(cohort.metadata) == ["g"]


@pytest.mark.parametrize("name", ["clinical", "blutwerte"])
@pytest.mark.parametrize("levels", [[0, 1], ["hoch", "tief"], [1, 2, 3]])
def test_an_earlier_clustering_of_no_known_name_is_a_question(name, levels, folder, answer):
    groups, table = np.arange(N) % len(levels), measured()
    table.iloc[:, :6] *= 3.0 ** groups[:, None]
    marked = table.copy()
    marked.insert(4, "zq", np.take(levels, groups))
    assert_view(answer(folder({name: marked}), "metadata: [zq]"), table)


def test_levels_that_nothing_explains_are_one_question_with_the_likely_groups_apart(folder, offers, load):
    items = pd.DataFrame(RNG.integers(0, 4, (N, 5)), IDS, ["pain", "sleep", "mood", "fear", "guilt"])
    table = measured().join(items).assign(stage=RNG.integers(1, 4, N), cough=RNG.integers(0, 2, N), z=1.5)
    assert load(a=table).views["a"].shape[1] == 19
    added = {"arm": RNG.integers(0, 2, N), "ihc": RNG.choice(["LA", "LB", "TN"], N)}
    assert offers(folder(a=pd.DataFrame(added, IDS).join(table))) == [
        "files: {a.tsv: {metadata: [arm], keep: [ihc]}}",
        "files: {a.tsv: {metadata: [arm, ihc]}}",
        "files: {a.tsv: {keep: [arm, ihc]}}",
    ]


def test_a_clinical_table_is_not_clustered_beside_a_matrix_unasked(folder, answer):
    path = folder(a=measured(70), clinical=measured(3).assign(ihc=RNG.choice(["LA", "TN"], N)))
    assert_view(answer(path, "role: metadata"), measured(70))


def test_the_items_of_a_wide_questionnaire_explain_each_other_and_are_no_counts(load):
    items = pd.DataFrame(RNG.binomial(4, RNG.beta(1, 2, (N, 1)), (N, 200)), IDS).add_prefix("nms_q")
    labs = measured(29).round().set_axis([f"DOSE{at}" for at in range(29)], axis=1)
    table = labs.join(items).join(labs.add_suffix("B") + 1)
    np.testing.assert_array_equal(prepared(load(a=table).views)["a"][table.columns].loc[IDS], table)


def test_what_follows_shares_of_a_whole_is_a_question(folder, answer):
    shares = measured().div(measured().sum(axis=1), axis=0)
    assert_view(answer(folder(a=shares.assign(fit=RNG.random(N), err=RNG.random(N))), "metadata"), shares)


@pytest.mark.parametrize(("time", "event"), [("efs", "EFSSTAT"), ("io_2nd_pfs", "io_2nd_pfs_event")])
def test_a_further_endpoint_is_found_by_a_joined_or_prefixed_name(time, event, load):
    cohort = load(a=measured().assign(**{time: RNG.uniform(9, 900, N), event: np.arange(N) % 2}))
    assert_view(cohort, measured())
    assert cohort.survival["event"].sum() == N / 2
