"""The clauses of each named format's specification that decide what is read."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from export_layouts import MAF, STUDY, adat, biom_json, counts, geo, maxquant, olink, olink_wide, shared, tabs

from stratabench import InputError, load_cohort
from stratabench.files.signatures import read_annotation
from stratabench.genes.loci import loci

TABLE = counts(6, 4)


def lines(*rows):
    return "".join("\t".join(map(str, row.split() if isinstance(row, str) else row)) + "\n" for row in rows)


def meta(file, kind, datatype, **more):
    fields = {"genetic_alteration_type": kind, "datatype": datatype, "data_filename": file} | more
    return {f"meta_{file}": "".join(f"{key}: {value}\n" for key, value in fields.items())}


def case_list(path, suffix, *samples):
    (path / "case_lists").mkdir()
    text = f"cancer_study_identifier: s\nstable_id: s_{suffix}\ncase_list_ids: " + "\t".join(samples)
    (path / "case_lists" / "any_name.txt").write_text(text)
    return path


@pytest.mark.parametrize(
    ("kind", "profiles"),  # Those that are kept have a star.
    [
        ("PROTEIN_LEVEL", "*rppa:LOG2-VALUE rppa_Zscores:Z-SCORE *protein_quantification:CONTINUOUS"),
        ("PROTEIN_LEVEL", "*rppa_Zscores:Z-SCORE *protein_quantification:LOG2-VALUE"),
        ("METHYLATION", "*methylation_hm27:CONTINUOUS *methylation_hm450:CONTINUOUS"),
        ("COPY_NUMBER_ALTERATION", "linear_CNA:CONTINUOUS log2CNA:LOG2-VALUE *gistic:DISCRETE"),
        ("MRNA_EXPRESSION", "*mrna_U133:CONTINUOUS *rna_seq_v2_mrna:CONTINUOUS mrna_median_Zscores:Z-SCORE"),
        ("MRNA_EXPRESSION", "*mrna_seq_tpm:CONTINUOUS mrna_seq_fpkm:CONTINUOUS mrna_outliers:DISCRETE"),
        ("MRNA_EXPRESSION", "*mrna:CONTINUOUS *mirna_median_Zscores:Z-SCORE"),
    ],
)
def test_cbioportals_assays_go_by_their_stable_id(kind, profiles, load):
    files, kept = {}, set()
    for at, (stable_id, datatype) in enumerate(profile.split(":") for profile in profiles.split()):
        files[f"data_{at}.txt"] = TABLE.T.rename_axis("Hugo_Symbol")
        files |= meta(f"data_{at}.txt", kind, datatype, stable_id=stable_id.lstrip("*"))
        kept |= {f"data_{at}"} if stable_id[0] == "*" else set()
    assert set(load(files).views.frames) == kept


@pytest.mark.parametrize(
    "header",
    [
        "Entrez_Gene_Id",
        "Hugo_Symbol Entrez_Gene_Id Cytoband",
        "Composite.Element.REF",
        "ENTITY_STABLE_ID NAME",
    ],
)
def test_a_cbioportal_matrix_has_its_samples_in_columns(header, load):
    cells = {"Entrez_Gene_Id": [7157, 3845, 1956, 672], "Cytoband": "1p36"}
    beside = pd.DataFrame({name: cells.get(name, list(TABLE)) for name in header.split()}, list(TABLE))
    files = {"data_a.txt": tabs(beside.join(TABLE.T), index=False)} | meta(
        "data_a.txt", "METHYLATION", "CONTINUOUS"
    )
    np.testing.assert_equal(load(files).views["data_a"].loc[TABLE.index].to_numpy(), TABLE.to_numpy())


def test_a_platform_that_few_samples_have_is_passed_over(load):
    files = {
        "data_a.txt": TABLE.T.rename_axis("Hugo_Symbol"),
        "data_b.txt": counts(2, 50).T.rename_axis("Hugo_Symbol"),
    }
    files |= meta("data_a.txt", "PROTEIN_LEVEL", "LOG2-VALUE", stable_id="rppa")
    cohort = load(
        files | meta("data_b.txt", "PROTEIN_LEVEL", "CONTINUOUS", stable_id="protein_quantification")
    )
    assert list(cohort.views.frames) == ["data_a"]
    assert "only 2 of the 6 samples of data_a.txt" in " ".join(cohort.account.notes)


def test_a_gene_without_a_symbol_goes_by_its_entrez_id(load):
    rows = lines("Hugo_Symbol Entrez_Gene_Id A B C", "TP53 7157 1 2 3", ["", 3845, 4, 5, 7], "NA 1956 9 8 7")
    view = load({"data_a.txt": rows} | meta("data_a.txt", "MRNA_EXPRESSION", "CONTINUOUS")).views["data_a"]
    assert view.loc["A"].to_dict() == {"TP53": 1, "3845": 4, "1956": 9}


def test_long_copy_number_is_a_matrix(folder):
    head = (
        "Hugo_Symbol Entrez_Gene_Id Sample_Id Value cbp_driver",
        "TP53 1 A -2 x",
        "KRAS 2 B 2 x",
        "NA 3 C 1 x",
    )
    files = meta(
        "calls.txt", "COPY_NUMBER_ALTERATION", "DISCRETE_LONG", pd_annotations_filename="drivers.txt"
    )
    files |= {"drivers.txt": lines("SAMPLE_ID Hugo_Symbol cbp_driver", "A TP53 Putative_Driver")}
    (view,) = load_cohort(
        case_list(folder(files | {"calls.txt": lines(*head)}), "cna", *"ABCD")
    ).views.frames.values()
    assert view.to_dict("list") == {"TP53": [-2, 0, 0, 0], "KRAS": [0, 2, 0, 0], "3": [0, 0, 1, 0]}
    view = load_cohort(folder(files | {"calls.txt": lines(*head, "TP53 1 B 0 x", "NA 3 A 0 x")})).views[
        "calls"
    ]
    np.testing.assert_equal(view["TP53"].to_numpy(), [-2, 0, np.nan])
    with pytest.raises(InputError, match="several values of 'TP53'"):
        load_cohort(folder(files | {"calls.txt": lines(*head, "TP53 1 A 0 x")}))


MUTATIONS = lines(
    "Hugo_Symbol Variant_Classification Tumor_Sample_Barcode Validation_Status",
    *("TERT 5'Flank A Valid", "TERT Intron B NA", "KRAS 5'Flank B NA", "KRAS Silent C NA"),
    *("TP53 Missense_Mutation C NA", "TP53 Missense_Mutation A Redacted"),
)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({}, {"TERT": [1, 0, 0], "TP53": [0, 0, 1]}),
        ({"variant_classification_filter": ""}, {"KRAS": [0, 1, 1], "TERT": [1, 1, 0], "TP53": [0, 0, 1]}),
        (
            {"variant_classification_filter": "Intron, Missense_Mutation"},
            {"KRAS": [0, 1, 1], "TERT": [1, 0, 0]},
        ),
    ],
)
def test_a_studys_filter_of_variants_keeps_terts_promoter(stated, expected, load):
    files = {"a.txt": MUTATIONS} | meta("a.txt", "MUTATION_EXTENDED", "MAF", **stated)
    assert load(files).views["a"].to_dict("list") == expected


def test_a_sequenced_sample_without_a_mutation_has_zeros(folder):
    listed = case_list(folder({"a.maf": MUTATIONS}), "sequenced", *"ABCD")
    for path in (listed, folder({"a.maf": "#sequenced_samples: A B C D\n" + MUTATIONS})):
        assert load_cohort(path).views["a"]["TERT"].to_dict() == {"A": 1, "B": 0, "C": 0, "D": 0}


def test_a_minimal_maf_asks_for_its_genes(load):
    with pytest.raises(InputError, match="without Hugo_Symbol"):
        load({"a.maf": lines("Chromosome Start_Position Reference_Allele Tumor_Sample_Barcode", "1 5 A S1")})


def test_structural_variants_need_one_site_and_are_somatic(load):
    variants = lines(
        "Sample_Id SV_Status Site1_Hugo_Symbol", "A SOMATIC ERG", "B GERMLINE ERG", "C SOMATIC ALK"
    )
    fusions = lines("Hugo_Symbol Tumor_Sample_Barcode Fusion", "ALK A x", "RET B y")
    cohort = load(sv=variants, fusions=fusions, yaml="files: {sv: {role: view}}")
    assert list(cohort.views.frames) == ["sv"] and cohort.views["sv"]["ERG"].tolist() == [1, 0, 0]


def test_the_meta_file_and_not_the_name_says_what_is_clinical(load):
    files = {name: text for name, text in STUDY.items() if name != "data_clinical_patient.txt"}
    files |= {"people.txt": STUDY["data_clinical_patient.txt"]} | meta(
        "people.txt", "CLINICAL", "PATIENT_ATTRIBUTES"
    )
    cohort = load(files)
    assert list(cohort.views.frames) == ["data_mutations"] and "RACE" in cohort.metadata


def test_a_sample_of_no_stated_type_comes_before_a_metastasis(load):
    samples = lines(
        "PATIENT_ID SAMPLE_ID SAMPLE_TYPE", "A A-1 Metastasis", "A A-2 Tumor", "B B-1 Tumor", "C C-1 x"
    )
    assert load({"data_clinical_sample.txt": samples, "a.maf": MAF}).metadata["SAMPLE_TYPE"]["A"] == "Tumor"


@pytest.mark.parametrize(
    ("endpoint", "words", "events"),
    [
        ("RFS", ["0:Not Recurred", "1:Recurred", "0:Died without recurrence"], [False, True, False]),
        ("MFS", ["0:Alive", "1:Metastasis", "0:Dead tumor free"], [False, True, False]),
        ("EFS", ["0:Censored", "1:Relapse", "1:Second Malignant Neoplasm"], [False, True, True]),
        ("OS", ["0:Dead", "1:Alive", "1:Alive"], [True, False, False]),  # Not cBioPortal's coding.
    ],
)
def test_the_prefix_of_a_status_decides(endpoint, words, events, load):
    table = pd.DataFrame(
        {"PATIENT_ID": list("ABC"), f"{endpoint}_STATUS": words, f"{endpoint}_MONTHS": [3, 4, 5]}
    )
    assert load(data_clinical_patient=tabs(table, index=False)).survival["event"].tolist() == events


@pytest.mark.parametrize(
    ("name", "header", "tail"),
    [
        ("a.seg", "who where from to probes log2", "9 {}"),
        ("a.cbs", "who where from to log2", "{}"),
        ("a.seg.txt", "GDC_Aliquot Chromosome Start End Copy_Number Major Minor", "{} 1 0"),
        ("a.seg", "ID chrom loc.start loc.end seg.mean pval", "{} 0.5"),
    ],
)
def test_segments_go_by_position(name, header, tail, load):
    rows = [f"{sample} chr1 1 200000000 {tail.format(value)}" for sample, value in (("A", 2), ("B", 3))]
    (view,) = load(
        {name: "#type=COPY_NUMBER\n#track graphType=bar\n" + lines(header, *rows)}
    ).views.frames.values()
    assert view.to_dict("list") == {"chr1p": [2, 3], "chr1q": [2, 3]}


def test_segments_need_a_header_and_a_human_genome(load):
    with pytest.raises(InputError, match="needs a header"):
        load({"a.seg": lines("A 1 1 900 5 0.1", "B 1 1 900 5 0.2")})
    with pytest.raises(InputError, match="another species"):
        load({"a.seg": lines("a b c d e", "A 14 1 124000000 0.1", "A 19 1 61000000 0.2")})


@pytest.mark.parametrize(
    ("name", "last", "arm"),
    [("a.seg", "9 140000000", "chr9p"), ("a.seg", "17 83000000", "chr9q"), ("a_hg38.seg", "2 900", "chr9q")],
)
def test_the_centromeres_are_those_of_the_files_build(name, last, arm, load):
    chromosome, end = last.split()
    rows = [f"S{at} 9 44000000 48000000 {at}" for at in (1, 2)] + [f"S1 {chromosome} {end} {end} 0"]
    (view,) = load({name: lines("a b c d e", *rows)}).views.frames.values()
    assert view[arm].tolist() == [1, 2]
    if name == "a.seg":
        assert loci(["chr9:46000000", f"chr{chromosome}:{end}"])["arm"]["chr9:46000000"] == arm[3:]


def test_qiimes_directives_and_remarks_are_no_samples(load):
    text = lines(
        ["# A remark"],
        "sample-id bmi diet cage site",
        ["#q2:missing", "INSDC:missing", "INSDC:missing"],
        ["#q2:types", "numeric", "", "Categorical"],
        ["S0", "not collected", "vegan", 101, "not provided"],
        "#S9 1 x 1 x",
        ["S1", 21.5, "restricted access", 102, "gut"],
        "S2 30.5 mixed 103",
    )
    metadata = load(a=TABLE[:3].rename_axis("id"), metadata=text).metadata.astype(object).fillna("")
    assert metadata.to_dict("list") == {
        "bmi": ["", 21.5, 30.5],
        "diet": ["vegan", "", "mixed"],
        "cage": ["101", "102", "103"],
        "site": ["not provided", "gut", ""],
    }


def test_a_mapping_file_is_metadata_under_any_name(load):
    rows = (f"{name} ACG{at} {'ab'[at % 2]}" for at, name in enumerate(TABLE.index))
    classic = "# Constructed from biom file\n" + tabs(
        TABLE.T.assign(taxonomy="k__B; p__F").rename_axis("#OTU ID")
    )
    cohort = load(otus=classic, run1=lines("#SampleID BarcodeSequence Treatment", ["#A remark"], *rows))
    assert list(cohort.views.frames) == ["otus"] and cohort.views["otus"].shape == TABLE.shape
    assert "Treatment" in cohort.metadata


@pytest.mark.parametrize(
    ("table", "kind", "scale"),
    [
        (TABLE, "OTU table", "counts"),
        (TABLE, "Metabolite table", None),
        ((TABLE > 2500) * 1, "OTU table", None),
    ],
)
def test_only_a_biom_table_of_reads_is_stated_to_be_counts(table, kind, scale, load):
    pytest.importorskip("biom")
    assert (
        load({"a.biom": json.dumps(json.loads(biom_json(table)) | {"type": kind})}).views.scales.get("a")
        == scale
    )


OTUS = TABLE.set_axis([f"Otu{number:02}" for number in range(1, 5)], axis=1)
TAXONOMY = lines(
    "OTU Size Taxonomy",
    *(f'Otu{at:04} 99999 Bacteria(100);"P{at // 3}"(99);C{at}(51);' for at in range(1, 6)),
)


def test_mothurs_taxonomy_names_or_sums_the_otus(load):
    files = {
        "a.shared": shared(OTUS),
        "a.0.03.subsample.shared": shared(OTUS // 2),
        "b.cons.taxonomy": TAXONOMY,
        "a.0.03.rep.fasta": ">read1 Otu01\nACGTACGT\n>read2 Otu02\nACGTACGA\n",
    }
    files["a.0.03.cons.taxonomy"] = TAXONOMY.replace("99999", "5").replace("C", "X")  # Of another run.
    cohort = load(files)
    assert list(cohort.views.frames) == ["a"] and cohort.views.scales == {"a": "counts"}
    assert list(cohort.views["a"]) == ["Otu01 C1", "Otu02 C2", "Otu03 C3", "Otu04 C4"]
    summed = load(files, yaml="files: {a: {rank: phylum}}").views["a"]
    assert list(summed) == ["Bacteria;P0", "Bacteria;P1"]
    np.testing.assert_equal(summed.to_numpy(), OTUS.to_numpy().reshape(6, 2, 2).sum(axis=2))
    with pytest.raises(InputError, match="lists no genus"):
        load(files, yaml="files: {a: {rank: genus}}")


@pytest.mark.parametrize("has_headers", [True, False])
def test_each_label_of_a_shared_file_is_a_table(has_headers, load):
    blocks = [shared(OTUS, "unique"), shared(OTUS.iloc[:, :3] * 2, "0.10")]
    text = "".join(
        block if has_headers else block.partition("\n")[2].replace("\n", "\t\n") for block in blocks
    )
    np.testing.assert_equal(load({"a.shared": text}).views["a"].to_numpy(), OTUS.to_numpy())
    later = load({"a.shared": text}, yaml="files: {a: {measure: 0.10}}").views["a"]
    np.testing.assert_equal(later.to_numpy(), OTUS.to_numpy()[:, :3] * 2)


@pytest.mark.parametrize(
    ("header", "mark"), [("group\ttreatment\n", "\t"), ("group  treatment\n", " "), ("", "\t")]
)
def test_a_design_file_is_metadata(header, mark, load):
    design = header + "".join(f"{name}{mark}{'ab'[at % 2]}\n" for at, name in enumerate(OTUS.index))
    cohort = load({"a.relabund": shared(OTUS / 1e5), "a.design": design})
    assert cohort.metadata["treatment"].tolist() == ["a", "b"] * 3 and not cohort.views.scales


def test_an_adat_gives_the_studys_samples_and_human_proteins(load):
    cohort = load({"a.adat": adat(TABLE)})
    expected = np.log2(TABLE + 1).set_axis([f"GENE{at}|100{at}-1" for at in range(4)], axis=1)
    pd.testing.assert_frame_equal(cohort.views["a"], expected, check_names=False)
    assert cohort.metadata["PlateId"].tolist() == ["p1", "p2"] * 3
    notes = " ".join([*cohort.account.notes, *cohort.account.patients["reason"]])
    assert all(
        word in notes for word in ("Spuriomer (1)", "Mouse (1)", "is Calibrator", "RowCheck, and stay: 'S0'")
    )
    logged = load({"a.txt": adat(expected.set_axis(TABLE.columns, axis=1))}).views["a"]
    pd.testing.assert_frame_equal(logged, expected, check_names=False)


def test_an_adat_that_was_cut_short_is_refused(load):
    with pytest.raises(InputError, match="cut short"):
        load({"a.adat": adat(TABLE)[:-12]})
    with pytest.raises(InputError, match="without its table"):
        load({"a.adat": adat(TABLE).partition("^TABLE_BEGIN")[0]})


def test_olinks_types_and_plates_are_obeyed(load):
    rows = pd.read_csv(io.StringIO(olink(TABLE)), sep=";")
    rows["SampleType"] = np.where(rows["SampleID"] == "S5", "PLATE_CONTROL", "SAMPLE")
    rows["AssayType"] = np.where(rows["Assay"] == "GENE3", "EXT_CTRL", "assay")
    rows["PlateID"] = np.where(rows["SampleID"] < "S2", "p1", "p2")
    again = rows[rows["SampleID"] == "S5"].assign(NPX=1, PlateID="p1")
    cohort = load(a=tabs(pd.concat([rows, again]), index=False))
    pd.testing.assert_frame_equal(cohort.views["a"], TABLE.iloc[:5, :3], check_names=False)
    assert cohort.metadata["PlateID"].tolist() == ["p1", "p1", "p2", "p2", "p2"]


def test_olinks_concentrations_are_logged(load):
    text = (
        olink_wide(TABLE).replace("\nS0,", "\nUnit,pg/mL,pg/mL,pg/mL,pg/mL,\nS0,") + "Plate_LOD,1,1,1,1,p\n"
    )
    np.testing.assert_allclose(load({"a.csv": text}).views["a"], np.log(TABLE))


def test_adams_flag_picks_the_rows_and_its_parameter_gives_the_unit(load):
    rows = [[name, "OS", "Survival (Months)", time, 0, flag] for name, time, flag in ("A3Y", "A9N", "B4Y")]
    (endpoint,) = load(adtte=lines("USUBJID PARAMCD PARAM AVAL CNSR ANL01FL", *rows)).endpoints
    assert endpoint.unit == "months" and endpoint.table["time"].tolist() == [3, 4]


def test_a_gcts_descriptions_may_hold_quotes_and_its_size_is_refused_at_once(load):
    body = lines("Name Description A B C", ["g1", '"odd" name', 1, 2, 3], "g2 na 4 6 5")
    assert load({"a.gct": "#1.2\n2\t3\n" + body}).views["a"].to_dict("list") == {
        "g1": [1, 2, 3],
        "g2": [4, 6, 5],
    }
    with pytest.raises(InputError, match="too large"):
        load({"a.gct": "#1.2\n900000\t900\n" + body})


def test_featurecounts_extra_attributes_are_no_samples(load):
    beside = pd.DataFrame(
        {
            "Chr": "1;1",
            "Start": "1;9",
            "End": "5;20",
            "Strand": "+;+",
            "Length": 9,
            "gene_name": list("abcd"),
        },
        list(TABLE),
    )
    text = "# Program:featureCounts v2.0.1\n" + tabs(beside.join(TABLE.T).rename_axis("Geneid"))
    pd.testing.assert_frame_equal(load(a=text).views["a"], TABLE, check_names=False)


def test_fastas_remarks_are_no_sequence(load):
    distance = load({"a.fasta": ";first\n>a\nACGTACGT\n; b follows\n>b\nACGTACGC\n"}).views.distance
    assert distance.loc["a", "b"] == pytest.approx(-np.log(1 - 2 / 8) / 2)


@pytest.mark.parametrize(
    ("labels", "settings", "highest"),
    [
        ({9: "Not recorded"}, {}, 7),
        ({9: "9 or more"}, {}, 9),
        ({9: "Asleep"}, {}, None),
        ({9: "Asleep"}, {"missing": ["Asleep"]}, 7),
        ({9: "Asleep"}, {"types": {"pain": "numeric"}}, 9),
        ({0: "None", 7: "Worst", 9: "N/A"}, {}, 7),
    ],
)
def test_a_labelled_code_beyond_a_scale_is_missing_or_a_question(labels, settings, highest, folder):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = pd.DataFrame({"id": list("abcdefghi"), "pain": [*range(8), 9.0], "crp": np.arange(9) + 1.0})
    pyreadstat.write_sav(table, path := folder() / "a.sav", variable_value_labels={"pain": labels})
    if highest is None:
        with pytest.raises(InputError, match="also holds 9, labelled 'Asleep'"):
            load_cohort(path)
    else:
        assert load_cohort(path, settings={"files": {"a": settings}}).views["a"].max().tolist() == [
            highest,
            9,
        ]


@pytest.mark.parametrize(
    ("measure", "factor", "logarithm"),
    [("Ratio H/L", 0.001, np.log), ("Reporter intensity", 3, lambda values: np.log2(values + 1))],
)
def test_maxquants_measure_takes_only_its_own_columns_and_transform(measure, factor, logarithm, load):
    values = TABLE.T.set_axis([f"{channel} a" for channel in range(6)], axis=1)
    factors = {"Ratio H/L": 0.001, "Ratio H/L normalized": 0.002, "Ratio H/L count": 1}
    factors |= {"Reporter intensity": 3, "Reporter intensity corrected": 4, "Reporter intensity count": 1}
    blocks = [(values * own).add_prefix(f"{name} ") for name, own in factors.items()]
    text = tabs(pd.concat(blocks, axis=1).assign(**{"Ratio H/L": 1}).rename_axis("Protein IDs"))
    view = load(a=text, yaml=f"files: {{a: {{measure: {measure}}}}}").views["a"]
    np.testing.assert_allclose(view, logarithm(TABLE * factor))


def test_points_in_a_shared_file_are_a_question(load):
    files = {"a.shared": shared(((OTUS + 1000) / 1000).map("{:.3f}".format))}
    with pytest.raises(InputError, match="whole numbers"):
        load(files)
    np.testing.assert_equal(
        load(files, yaml='files: {a: {decimal: ","}}').views["a"].to_numpy(), OTUS.to_numpy() + 1000
    )


def feature_counts(command="", genes=tuple(TABLE), values=TABLE, **attributes):
    places = {"Chr": 1, "Start": [1, 11, 21, 31], "End": [5, 15, 25, 35], "Strand": "+", "Length": 5}
    table = pd.DataFrame(places | attributes, list(TABLE)).join(values.T).set_axis(genes)
    return f'# Program:featureCounts v2.0.3; Command:"featureCounts" {command}\n' + tabs(
        table.rename_axis("Geneid")
    )


def test_featurecounts_names_its_numeric_attributes_in_its_command(load):
    text = feature_counts('"--extraAttributes" "hgnc,tag"', hgnc=[5013, 7, 2210, 908], tag=[1, 2, 2, 1])
    assert load(a=text).views["a"].index.tolist() == TABLE.index.tolist()


def test_featurecounts_may_have_been_rearranged_and_summed_in_a_spreadsheet(load):
    table = pd.read_csv(io.StringIO(feature_counts()), sep="\t", skiprows=1, index_col=0)
    table.loc["Total"] = table.sum(numeric_only=True)
    view = load(a=tabs(table.reset_index().iloc[:, ::-1], index=False)).views["a"]
    pd.testing.assert_frame_equal(view, TABLE, check_names=False, check_like=True)


def test_featurecounts_exons_go_by_their_place_and_may_have_fractions(load):
    cohort = load(a=feature_counts(genes=list("AABB"), values=TABLE + 0.33))
    assert list(cohort.views["a"]) == ["A 1-5", "A 11-15", "B 21-25", "B 31-35"]
    np.testing.assert_allclose(cohort.views["a"], TABLE + 0.33)
    assert cohort.account.settings["files"]["a"]["transform"] == "counts"


@pytest.mark.parametrize(
    ("headings", "samples"),
    [
        (
            [f"Reporter intensity {kind}{i}" for kind in ("", "not corrected ", "count ") for i in range(3)],
            ["0", "1", "2"],
        ),
        (
            [f"Intensity {label}{name}" for name in "ab" for label in ("L ", "H ", "")],
            ["L a", "H a", "L b", "H b"],
        ),
        (["Intensity L a", "Intensity a", "Intensity b"], ["L a", "a", "b"]),
    ],
)
def test_maxquants_sums_and_older_measures_are_no_samples(headings, samples, load):
    values = counts(len(headings), 30).set_axis(headings).T
    assert load(a=tabs(values.rename_axis("Protein IDs"))).views["a"].index.tolist() == samples


def test_maxquants_folder_gives_its_proteins_however_long_their_lists_of_evidence(load):
    first, second, *rest = maxquant(TABLE).splitlines()
    text = "\n".join([f"{first}\tEvidence IDs", f"{second}\t{'1234;' * 40_000}", *rest])
    others = ("peptides", "evidence", "summary", "parameters", "msmsScans", "Oxidation (M)Sites")
    files = {f"{name}.txt": tabs(TABLE.rename_axis("id")) for name in (*others, "parasites")}
    cohort = load({"proteinGroups.txt": text} | files)
    assert set(cohort.views.frames) == {"proteinGroups", "parasites"}
    np.testing.assert_allclose(cohort.views["proteinGroups"], np.log2(TABLE + 1))


@pytest.mark.parametrize(
    "row", ["Total\tall", "\tTotal", "Sum:\t", "#!{Type}T\tT", "\t"], ids=lambda row: repr(row)
)
def test_a_row_without_a_protein_is_no_protein(row, load):
    text = maxquant(TABLE) + row + "\t1\t\t" + "\t70000" * 12 + "\n"
    assert list(load(a=text).views["a"]) == list(TABLE)


def test_perseus_marks_the_types_of_maxquants_columns(load):
    text = maxquant(TABLE).replace("Protein IDs", "T: Protein IDs").replace("Reverse", "C: Reverse")
    assert list(load(a=text.replace("Gene names", "T: Gene names")).views["a"]) == list(TABLE)


def test_every_positive_cnsr_is_censored_and_a_parameter_without_one_is_no_endpoint(load):
    rows = [[name, "OS", at + 1, at % 3] for at, name in enumerate(TABLE.index)]
    rows[0][1] = "os"
    rows += [[name, "TNE", at, ""] for at, name in enumerate(TABLE.index)]
    cohort = load(a=TABLE, adtte=lines("USUBJID PARAMCD AVAL CNSR", *rows))
    assert cohort.survival["event"].tolist() == [True, False, False] * 2
    assert len(cohort.endpoints) == 1 and cohort.metadata is None


def findings():
    rows = ["STUDYID USUBJID PARAMCD ATPT ADY AVAL ABLFL ANL01FL DTYPE CHG"]
    for at, name in enumerate(TABLE.index):
        for code, posture, level in (("ALT", "", 10), ("BP", "lying", 100), ("BP", "upright", 200)):
            visits = ((-7, "", "", ""), (1, "Y", "", ""), (15, "", "Y", ""), (29, "", "Y", "LOCF"))
            rows += [["s", name, code, posture, day, level + at + day / 2, *own, 3] for day, *own in visits]
    return lines(*rows)


def test_adams_findings_give_their_baseline_or_their_observed_visits(load):
    baseline = load(adlb=findings()).views["adlb"]
    assert baseline.loc["S1"].to_dict() == {"ALT": 11.5, "BP lying": 101.5, "BP upright": 201.5}
    visits = load(adlb=findings(), yaml="files: {adlb: {role: visits}}").views.visits.loc["S1"]
    assert visits.set_index("time")["ALT"].to_dict() == {1: 11.5, 15: 18.5}


def test_adams_subjects_are_metadata_and_their_adverse_events_and_responses_no_views(load):
    subjects = [["s", name, at, "ab"[at % 2], 30 * at + 7] for at, name in enumerate(TABLE.index)]
    events = [["s", name, "Rash", 3] for name in TABLE.index]
    cohort = load(
        a=TABLE,
        adsl=lines("STUDYID USUBJID SUBJID TRT01P TRTDURD", *subjects),
        adae=lines("STUDYID USUBJID AETERM ASTDY", *events),
        adrs=lines("STUDYID USUBJID PARAMCD ADY AVAL", *([*row, at] for at, row in enumerate(events))),
    )
    assert list(cohort.views.frames) == ["a"] and {"TRT01P", "TRTDURD"} <= set(cohort.metadata)


def test_the_gdcs_primary_tumour_gives_the_stage_and_its_origins_are_named(load):
    header = "case_id case_submitter_id vital_status index_date classification_of_tumor figo_stage"
    rows = [
        "u S0 Dead Diagnosis recurrence IV",
        "u S0 Dead Diagnosis primary I",
        "v S1 Alive Recurrence other II",
    ]
    cohort = load({"gdc_sample_sheet.2025-01-01.tsv": "a\tb\nc\td\n"}, a=TABLE, clinical=lines(header, *rows))
    assert cohort.metadata["figo_stage"].dropna().to_dict() == {"S0": "I", "S1": "II"}
    assert "different events: 'Diagnosis', 'Recurrence'" in " ".join(cohort.account.notes)


@pytest.mark.parametrize(
    "header",
    [
        "gene_id unstranded stranded_first stranded_second",
        "miRNA_ID read_count reads_per_million_miRNA_mapped cross-mapped",
    ],
)
def test_the_gdcs_files_of_single_samples_are_not_taken_for_views(header, load):
    text = lines(header, *([name, *row[:3]] for name, row in TABLE.T.iterrows()))
    with pytest.raises(InputError, match="file of a single sample"):
        load(a=text, b=text)


def test_spss_dates_weights_and_declared_codes_are_not_clustered(folder):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = TABLE.rename(index="a patient called {}".format).reset_index(names="id")
    table = table.assign(seen=13e9 + TABLE["GENE0"].to_numpy() * 86400, town=[*"abzab", ""])
    pyreadstat.write_sav(
        table,
        path := folder({"model.sav": b"\x80\x04a pickle"}) / "a.sav",
        variable_format={"seen": "MOYR8"},
        missing_ranges={"town": ["z"], "GENE3": [{"lo": 5000, "hi": 1e9}]},
    )
    content = bytearray(path.read_bytes())
    content[76:80] = (5).to_bytes(4, "little")  # WEIGHT BY GENE1, as the ID takes three places.
    path.write_bytes(content)
    cohort = load_cohort(path.parent)
    assert list(cohort.views["a"]) == ["GENE0", "GENE2", "GENE3", "town"]
    assert list(cohort.metadata) == ["GENE1"]
    assert cohort.views["a"].isna().sum().tolist() == [0, 0, 1, 2]


def soft_family():
    text = "^DATABASE = GeoMiame\n^SERIES = GSE1\n!Series_title = A, b\n^PLATFORM = GPL1\n#ID = \n"
    text += lines(["!platform_table_begin"], ["ID", "Gene Symbol"], "GENE0 TP53", ["!platform_table_end"])
    for at, (_, values) in enumerate(TABLE.iterrows()):
        text += f"^SAMPLE = GSM{at}\n!Sample_platform_id = GPL{1 + (at < 2)}\n"
        text += "!Sample_characteristics_ch1 = age: 61\n" * (at % 2)
        text += f"!Sample_characteristics_ch1 = grade: {'a=b' if at % 2 else 'c'}\n#VALUE = signal\n"
        rows = [[gene, "P", "null" if at == 5 and gene == "GENE0" else own] for gene, own in values.items()]
        rows = rows[:: (-1) ** at]
        text += lines(["!sample_table_begin"], "ID_REF ABS_CALL VALUE", *rows, ["!sample_table_end"])
    return text


def test_a_soft_family_gives_the_values_of_one_platform_by_probe(load):
    files = {"GSE1_family.soft": soft_family()}
    cohort = load(files)
    expected = TABLE[2:].set_axis([f"GSM{at}" for at in range(2, 6)])
    expected.loc["GSM5", "GENE0"] = np.nan
    pd.testing.assert_frame_equal(cohort.views["GSE1_family"], expected, check_names=False)
    assert cohort.metadata["grade"].tolist() == ["c", "a=b"] * 3
    assert list(load(files, yaml="measure: GPL2").views["GSE1_family"].index) == ["GSM0", "GSM1"]
    with pytest.raises(InputError, match="ends within the table of GSM5"):
        load({"a.soft": soft_family()[:-30]})


def test_a_series_in_both_of_geos_forms_counts_once(load):
    matrix = geo(TABLE, ["age: 61", "age: 5"] * 3)
    cohort = load({"GSE1_family.soft": soft_family(), "GSE1_series_matrix.txt": matrix})
    assert list(cohort.views.frames) == ["GSE1_series_matrix"]


def test_a_soft_dataset_gives_its_subsets_as_metadata(load):
    table = TABLE.rename(index=lambda name: f"GSM{name[1:]}")
    text = "^DATABASE = Geo\n^DATASET = GDS1\n"
    for state, members in (("normal", "GSM0,GSM1"), ("tumour", "GSM2,GSM3,GSM4,GSM5")):
        text += f"^SUBSET = x\n!subset_description = {state}\n!subset_sample_id = {members}\n"
        text += "!subset_type = tissue\n"
    body = tabs(table.T.assign(IDENTIFIER="TP53", GI=[7, 1, 2, 9]).rename_axis("ID_REF"))
    cohort = load({"GDS1.soft": f"{text}^DATASET = GDS1\n!dataset_table_begin\n{body}!dataset_table_end\n"})
    pd.testing.assert_frame_equal(cohort.views["GDS1"], table, check_names=False)
    assert cohort.metadata["tissue"].tolist() == ["normal"] * 2 + ["tumour"] * 4


@pytest.mark.parametrize("name", ["GPL1.annot", "GPL1.soft", "GPL1.txt"])
def test_a_soft_platform_annotates_probes(name, folder):
    path = folder({name: "^PLATFORM" + soft_family().split("^PLATFORM")[1].split("^SAMPLE")[0]}, a=TABLE)
    assert read_annotation(path / name) == {"GENE0": "TP53"}
    assert list(load_cohort(path).views.frames) == ["a"]


def test_a_series_matrix_has_null_for_missing_and_may_have_two_channels(load):
    text = geo(TABLE.astype(object).mask(np.eye(6, 4) > 0, "null"), ["age: 61", ""] * 3)
    second = lines(["!Sample_characteristics_ch2", *["age: 3", "age: 4"] * 3])
    cohort = load(a=text.replace("!series_matrix_table_begin", second + "!series_matrix_table_begin"))
    assert cohort.views["a"].isna().sum().tolist() == [1] * 4
    assert cohort.metadata["age (channel 2)"].astype(int).tolist() == [3, 4] * 3


def test_columns_that_were_joined_to_olinks_are_metadata(load):
    rows = pd.read_csv(io.StringIO(olink(TABLE)), sep=";")
    rows = rows.assign(
        Country=rows["SampleID"].map(lambda name: "ab"[int(name[-1]) % 2]), Index=rows["SampleID"]
    )
    assert load(a=tabs(rows, index=False)).metadata.to_dict("list") == {"Country": list("ababab")}


def test_geoquerys_table_is_metadata_whose_status_is_not_the_patients(load):
    states = ["Dead", "Alive"] * 3
    samples = {
        "geo_accession": TABLE.index,
        "status": "Public on Jun 23 2009",
        "submission_date": "Oct 15 2008",
        "characteristics_ch1": [f"Status: {state}" for state in states],
        "Status:ch1": states,
        "Survival (days):ch1": [40, 900, 75, 810, 33, 650],
        "Age:ch1": [61, 47, 70, 58, 66, 52],
    }
    cohort = load(a=TABLE, GSE1=pd.DataFrame(samples, TABLE.index))
    assert list(cohort.views.frames) == ["a"] and list(cohort.metadata) == ["Age:ch1"]
    assert cohort.survival["event"].tolist() == [True, False] * 3


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("GID UID NAME GWEIGHT", "AID EWEIGHT"),
        ("UID NAME Symbol GWEIGHT GORDER", "Batch EWEIGHT EORDER"),
        ("UID NAME", "EWEIGHT"),
        ("UID NAME GWEIGHT", ""),
    ],
)
def test_the_weights_and_orders_of_a_cdt_file_are_no_values(columns, rows, load):
    values, columns = np.log2(TABLE / 2000).round(3), columns.split()
    above = [[name, *[""] * (len(columns) - 1), *range(1, 7)] for name in rows.split()]
    body = [[*(gene if name == "UID" else 1 for name in columns), *values[gene]] for gene in values]
    view = load({"a.cdt": lines([*columns, *values.index], *above, *body)}).views["a"]
    pd.testing.assert_frame_equal(view, values, check_names=False)


def test_a_patients_gweight_makes_no_cdt_file(load):
    table = TABLE.rename(columns={"GENE1": "GWEIGHT"}).rename_axis("patient")
    assert load(a=table).views["a"].index.tolist() == TABLE.index.tolist()


@pytest.mark.parametrize("name", ["meta_calls", "meta.calls", "calls.meta"])
def test_a_meta_file_needs_no_extension(name, load):
    (text,) = meta("a.txt", "MUTATION_EXTENDED", "MAF", variant_classification_filter="").values()
    assert load({"a.txt": MUTATIONS, name: text}).views["a"]["KRAS"].tolist() == [0, 1, 1]


def test_a_case_list_may_be_known_by_its_category(folder):
    path = case_list(
        folder({"a.maf": MUTATIONS}), "exomes\ncase_list_category: all_cases_with_mutation_data", *"ABCD"
    )
    assert load_cohort(path).views["a"].index.tolist() == list("ABCD")


def test_the_meta_file_says_what_is_segments_and_of_which_build(load):
    files = {"a.txt": lines("a b c d e", "S1 9 44000000 48000000 1", "S2 9 44000000 48000000 2")}
    view = load(files | meta("a.txt", "COPY_NUMBER_ALTERATION", "SEG", reference_genome_id="hg38")).views["a"]
    assert view.to_dict("list") == {"chr9q": [1, 2]}


def test_a_generic_assays_properties_are_no_samples(load):
    table = TABLE.T.assign(DOSE=[1.5, 20.5, 3.5, 0.5]).rename_axis("ENTITY_STABLE_ID")
    files = meta("a.txt", "GENERIC_ASSAY", "LIMIT-VALUE", generic_entity_meta_properties="NAME, DOSE")
    view = load(files | {"a.txt": table}, yaml="files: {a: {role: view}}").views["a"]
    pd.testing.assert_frame_equal(view, TABLE, check_names=False)


def test_gistics_own_table_has_its_samples_in_columns(load):
    calls = TABLE % 5 - 2
    beside = pd.DataFrame({"Locus ID": [7157, 3845, 1956, 672], "Cytoband": "1p36"}, list(TABLE))
    view = load(a=beside.join(calls.T).rename_axis("Gene Symbol")).views["a"]
    pd.testing.assert_frame_equal(view, calls, check_names=False)


def test_a_site_without_a_symbol_goes_by_its_entrez_id(load):
    variants = lines("Sample_Id Site1_Hugo_Symbol Site1_Entrez_Gene_Id", "A ERG 2078", "B NA 238")
    assert list(load(sv=variants, yaml="files: {sv: {role: view}}").views["sv"]) == ["238", "ERG"]


def test_the_calls_that_the_gdc_marks_as_false_do_not_count(load):
    text = lines(
        "Hugo_Symbol Tumor_Sample_Barcode FILTER GDC_Validation_Status",
        *("TP53 A PASS Valid", "TP53 B panel_of_normals;oxog Unknown", "TP53 C bPcr Unknown"),
        *("TP53 D PASS Invalid", "TP53 E wga Inconclusive"),
    )
    assert load({"a.maf": text}).views["a"]["TP53"].tolist() == [1, 0, 0, 0, 1]


@pytest.mark.parametrize("ids", ["sample-id", "#SampleID"])
def test_qiimes_metadata_may_have_remarks_and_short_rows_without_a_directive(ids, load):
    text = lines(f"{ids} diet site", "S0 vegan gut", "#S9 x y z and more", "S1 mixed", "S2 vegan skin")
    assert load(a=TABLE[:3].rename_axis("id"), metadata=text).metadata["diet"].tolist() == [
        "vegan",
        "mixed",
        "vegan",
    ]


def test_qiimes_metadata_of_features_is_passed_over(load):
    text = lines(
        "feature-id Sequence Confidence", "#q2:types categorical numeric", "f1 ACG 0.9", "f2 ACT 0.8"
    )
    assert list(load(a=TABLE, b=text).views.frames) == ["a"]


def test_the_numbered_categories_of_an_anndata_stay_categories():
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"ward": pd.Categorical([101, 205, 317] * 2)}, TABLE.index)
    cohort = load_cohort(anndata.AnnData(TABLE.astype(float), obs))
    assert cohort.metadata["ward"].tolist() == ["101", "205", "317"] * 2


@pytest.mark.parametrize(("version", "value"), [("#1.2\n2\t3\n", -666), ("#1.3\n2\t3\t1\t0\n", np.nan)])
def test_only_the_later_gct_has_a_number_for_a_missing_value(version, value, load):
    body = lines("Name Description A B C", "g1 x -666 -604 -731", ["g2", "y", -540, "", 95])
    view = load({"a.gct": version + body}).views["a"]
    np.testing.assert_equal(view.to_numpy(), [[value, -540], [-604, np.nan], [-731, 95]])


@pytest.mark.parametrize(
    "changed",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\t\t\n\n"),
        lambda text: text.replace("\tnull", ""),
        lambda text: text.replace("!Sample_", "!sample_").replace("!sample_table", "!Sample_Table"),
    ],
)
def test_a_soft_family_reads_alike_in_any_case_and_with_any_ends_of_lines(changed, load, assert_same):
    assert_same(load({"a.soft": changed(soft_family())}), load({"a.soft": soft_family()}))


def test_text_among_a_soft_familys_values_is_named(load):
    with pytest.raises(InputError, match="'low' for 'GENE0'"):
        load({"a.soft": soft_family().replace("null", "low")})


def test_a_series_own_table_can_be_given_a_role(load):
    table = lines(["!series_table_begin = Clinical"], "GSM bmi", *(f"GSM{at} 2{at}.5" for at in range(6)))
    files = {"a.soft": soft_family().replace("^PLATFORM", f"{table}!series_table_end\n^PLATFORM")}
    assert "bmi" not in load(files).metadata
    assert load(files, yaml="files: {a_Clinical: {role: metadata}}").metadata["bmi"]["GSM2"] == 22.5
