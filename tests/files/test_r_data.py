"""Cohorts that R itself saved, with tests/fixtures/r_files/make_cohorts.R."""

import gzip
import random
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stratabench import InputError, load_cohort
from stratabench.datasets.r_files import read_r

FILES = Path(__file__).parents[1] / "fixtures" / "r_files" / "cohorts"
VALUES, COUNTS = (pd.read_csv(FILES / f"{name}.csv", index_col=0) for name in ("values", "counts"))
START = b"X\n" + struct.pack(">iii", 2, 0, 0)


def assert_view(cohort, expected):
    (view,) = cohort.views.frames.values()
    pd.testing.assert_frame_equal(view, expected.astype(float), check_names=False)


@pytest.mark.parametrize(
    "name",
    [
        *("eset.rds", "se.rds", "ranged.rds", "exons.rds", "sparse.rds", "dge.rds"),
        *("list.rds", "ascii.rds", "native.rds", "latin1.rds", "workspace.RData"),
    ],
)
def test_every_form_gives_the_values_and_the_samples_variables(name):
    cohort = load_cohort(FILES / name)
    assert_view(cohort, COUNTS if name == "dge.rds" else VALUES)
    assert cohort.metadata["town"].tolist() == ["Zürich"] * 4 + ["Genève"] * 4
    assert cohort.metadata["ward"].tolist() == ["101", "205"] * 4
    np.testing.assert_equal(cohort.metadata["age"].to_numpy(), [61.5, 47, np.nan, 55, 70, 39, 66, 58])
    assert cohort.survival.to_dict("list") == {"time": [5, 9, 2, 14, 7, 3, 11, 8], "event": [True, False] * 4}


def test_a_file_packed_with_zstd_is_read(load):
    assert_view(load({"a.rds": pa.compress((FILES / "list.rds").read_bytes(), "zstd", asbytes=True)}), VALUES)


def test_measure_chooses_among_the_assays():
    assert "among the others: 'counts'" in " ".join(load_cohort(FILES / "se.rds").account.notes)
    assert_view(load_cohort(FILES / "se.rds", settings={"files": {"se": {"measure": "counts"}}}), COUNTS)
    with pytest.raises(InputError, match=r"no matrix 'tpm'.*'logged', 'counts'"):
        load_cohort(FILES / "se.rds", settings={"files": {"se": {"measure": "tpm"}}})


def test_what_is_no_table_is_named():
    notes = " ".join(load_cohort(FILES / "workspace.RData").account.notes)
    assert "fit is of the class lm" in notes and "scaled is of the class function" in notes
    with pytest.raises(InputError, match="matrix without dimnames"):
        load_cohort(FILES / "bare.rds")


def test_a_named_vector_has_the_role_of_its_name():
    cohort = load_cohort(FILES / "vectors.rds")
    assert_view(cohort, VALUES)
    assert cohort.labels["subtype"].tolist() == ["a", "b"] * 4


def test_a_dist_object_is_a_distance():
    expected = np.linalg.norm(VALUES.to_numpy()[:, None] - VALUES.to_numpy(), axis=2)
    np.testing.assert_allclose(load_cohort(FILES / "dist.rds").views.distance, expected)


def test_a_columns_class_is_obeyed():
    cohort = load_cohort(FILES / "typed.rds")
    view = cohort.views["typed"]
    assert view.index.tolist() == ["1", "1e+05", "3.5", "123456789012"]
    assert view["smoker"].astype(object).fillna("").tolist() == ["yes", "no", "yes", ""]
    assert cohort.survival.to_dict("list") == {"time": [3, 4, 5, 6], "event": [True, False, False, True]}
    assert not {"diagnosed", "seen"} & set(view), "dates are no measurements"
    frame = read_r(FILES / "typed.rds")
    assert frame["barcode"].tolist() == [2**32 + number for number in range(1, 5)]
    assert frame["code"].tolist() == ["1", "100000", None, "7"] and frame["sorted"].tolist() == [1, 2, 3, 4]
    assert frame["drugs"].tolist() == ["a; b", "a", None, "c"]


def test_an_object_beside_its_text_counts_once(load):
    assert_view(load({"rna.rds": (FILES / "dge.rds").read_bytes()}, rna=VALUES.rename_axis("id")), VALUES)


@pytest.mark.parametrize(
    "content",
    [
        struct.pack(">ii", 13, 600_000_000),
        struct.pack(">iiii", 16, -1, 1, 0),
        struct.pack(">ii", 19 | 256, 10_000_000) + (struct.pack(">ii", 14, 200) + bytes(1600)) * 3,
    ],
    ids=["a matrix", "a long vector", "a frame"],
)
def test_an_object_past_the_limit_is_refused_by_its_first_bytes(content, load):
    with pytest.raises(InputError, match="too large"):
        load({"a.rds": gzip.compress(START + content)})


@pytest.mark.parametrize("name", ["eset.rds", "sparse.rds", "workspace.RData", "ascii.rds", "typed.rds"])
def test_a_damaged_file_loads_or_gets_a_message(name, load):
    rng, content, refused = random.Random(0), gzip.decompress((FILES / name).read_bytes()), 0
    for _ in range(20):
        at = rng.randrange(len(content))
        try:
            load({name: content[:at] + rng.choice([b"", bytes([rng.randrange(256)]) + content[at + 1 :]])})
        except InputError:
            refused += 1
    assert refused
    with pytest.raises(InputError, match="ends too early"):
        load({name: (FILES / name).read_bytes()[:200]})


@pytest.mark.parametrize("name", ["phyloseq.rds", "phyloseq_by_sample.rds"])
def test_a_phyloseq_gives_its_counts_samples_and_lineages(name):
    cohort = load_cohort(FILES / name)
    assert_view(cohort, COUNTS)
    assert cohort.metadata["town"].tolist() == ["Zürich"] * 4 + ["Genève"] * 4
    (genera,) = load_cohort(FILES / name, settings={"rank": "genus"}).views.frames.values()
    assert genera.filter(like="Blautia").squeeze().tolist() == COUNTS.iloc[:, ::2].sum(axis=1).tolist()


def test_columns_that_share_a_name_are_all_read(load):
    def strings(*words):
        return f"16 {len(words)} " + " ".join(f"9 {len(word)} {word}" for word in words)

    attributes = {"names": ("IL6", "IL6"), "class": ("data.frame",), "row.names": "ABC"}
    pairs = " ".join(f"1026 1 9 {len(name)} {name} {strings(*own)}" for name, own in attributes.items())
    frame = f"A 2 0 0 787 2 14 3 1.5 2.5 4.5 14 3 7.5 3.5 0.5 {pairs} 254 "
    view = load({"a.rds": frame.replace(" ", "\n")}).views["a"]
    assert view.loc["A"].to_dict() == {"IL6": 1.5, "IL6 (2)": 7.5}


def test_no_role_is_advised_for_what_is_no_table(folder):
    cohort = load_cohort(folder({"bare.rds": (FILES / "bare.rds").read_bytes()}, values=VALUES))
    (note,) = [note for note in cohort.account.notes if "bare.rds" in note]
    assert "--role" not in note
