"""The bundled cohorts, the original tools' own files, and real cohorts where they are present."""

import numpy as np
import pandas as pd
import pytest
import yaml
from support import FIXTURES, fixture_table, real_cohort

from stratabench import InputError, catalog, load_cohort
from stratabench.cohort.reading.patients import patient_of
from stratabench.datasets.named import BUNDLED


def test_the_bundled_cohorts_are_whole():
    acc, pbcseq = load_cohort("acc"), load_cohort("pbcseq")
    assert acc.views.counts() == "cnv 90, expression 79, mirna 80" and acc.survival["event"].sum() == 34
    assert pbcseq.views.visits.shape == (1945, 2) and pbcseq.survival["event"].sum() == 140
    assert pbcseq.views.visits["log_bili"].iloc[0] == pytest.approx(np.log(14.5))


def test_manaclusts_own_files_work_unchanged():
    cohort = load_cohort(
        [FIXTURES / "manaclust_mixed" / f"{name}.tsv.gz" for name in ("num0", "num1", "cat0")]
    )
    assert cohort.views.kinds == {"num0": "numeric", "num1": "numeric", "cat0": "categorical"}
    np.testing.assert_allclose(cohort.views["num0"], fixture_table("manaclust_mixed/num0.tsv.gz").T)


def test_omeclusts_own_files_work_unchanged():
    cohort = load_cohort([FIXTURES / "omeclust" / f"{name}.tsv.gz" for name in ("dist", "meta")])
    np.testing.assert_allclose(cohort.views.distance, fixture_table("omeclust/dist.tsv.gz"))
    assert list(cohort.metadata) == ["group", "sex", "age"]


def is_real(name):
    return "simulator" not in catalog.entry("data", name) and not (BUNDLED / name).exists()


@pytest.mark.parametrize("name", list(filter(is_real, catalog.files("data"))))
def test_a_real_cohort_holds_the_values_that_pandas_reads(name):
    path = real_cohort(name)
    cohort = load_cohort(path, settings=catalog.entry("data", name).get("settings"))
    tables = cohort.views.frames | {
        "survival": cohort.survival,
        "metadata": cohort.metadata,
        "labels": cohort.labels,
    }
    assert {key for key, table in tables.items() if table is not None} == {
        f.name[:-7] for f in path.glob("*.gz")
    }
    for key, table in tables.items():
        if table is None or key == "visits":
            continue
        columns = list(table.columns[:40])
        expected = pd.read_csv(
            path / f"{key}.tsv.gz",
            sep="\t",
            usecols=["sample_id", *columns],
            dtype=str,
            keep_default_na=False,
            na_values="NA",
            nrows=60,
        )
        expected = expected.set_index("sample_id").dropna(how="all")
        for column in columns:
            read = table.loc[expected.index, column]
            if read.dtype == "category":
                assert read.astype(object).str.lower().equals(expected[column].str.lower())
            else:
                np.testing.assert_array_equal(read.astype(float), expected[column].astype(float))


@pytest.mark.parametrize("files", [["aml/mirna", "aml/survival", "clinical/aml"], ["clinical/kidney"]])
def test_the_benchmarks_original_files_load_with_every_id_accounted_for(files):
    paths = [real_cohort("shamir_original") / name for name in files]
    with pytest.raises(InputError, match="may be no measurements") as question:
        load_cohort(paths)
    keep_all = str(question.value).strip().splitlines()[-1]
    cohort = load_cohort(paths, settings=yaml.safe_load(keep_all))
    for path in paths:
        lines = path.read_text().replace('"', "").splitlines()
        ids = lines[0].split() if path.name == "mirna" else [line.split("\t")[0] for line in lines[1:]]
        listed = cohort.account.patients.query("file == @path.name")
        assert set(ids) <= set(listed["id"])
        used = cohort.survival.index if path.name == "survival" else cohort.views[path.name].index
        assert set(map(patient_of, ids)) - set(used) <= set(
            map(patient_of, listed.query("action == 'left out'")["id"])
        )
    assert not any(
        "death" in name or "_OS" in name or "PANCAN" in name for name in cohort.views[paths[-1].name]
    )
