"""`cluster --labels`, `predict` across platforms, `validate` and `panel`, on simulated tumours."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import call
from two_platforms import write_two_platforms

import stratabench
from stratabench.genes.identifiers import hgnc
from stratabench.validation import choose_panel, validate


@pytest.fixture(scope="module", autouse=True)
def cohorts_by_name(tmp_path_factory):
    parent = tmp_path_factory.mktemp("cohorts")
    write_two_platforms(parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATABENCH_DATA", str(parent))
        yield


@pytest.fixture(scope="module")
def intensities():
    return stratabench.load_cohort("intensities")


@pytest.fixture(scope="module")
def ratios():
    return stratabench.load_cohort("ratios")


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def run(capsys, *arguments):
    code, out, err = call(capsys, *arguments)
    assert code == 0, err
    return out + err


@pytest.fixture(scope="module")
def found(intensities):
    return stratabench.cluster(intensities, labels="er", say=None)


@pytest.fixture(scope="module")
def folder(found, tmp_path_factory):
    return found.save(tmp_path_factory.mktemp("er"), report=False).parent


def test_anyones_labels_get_the_report_and_a_model(capsys, tmp_path, intensities):
    intensities.views["expression"].iloc[:60, :40].to_csv(tmp_path / "rna.csv")
    mine = intensities.labels["er"][:55].map({"positive": "Luminal", "negative": "=Basal"}).rename("mine")
    mine.to_csv(tmp_path / "mine.csv")
    out = run(capsys, "cluster", tmp_path, "--labels", tmp_path / "mine.csv", "--out", tmp_path / "out")
    assert "The given labels put 55 patients in 2 subtypes" in out and "left out another 5" in out
    assert "Luminal" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    run(capsys, "predict", tmp_path / "out", "intensities", "--out", tmp_path / "new.tsv")
    new = read(tmp_path / "new.tsv")["label"][60:]
    assert (
        set(new) == {"Luminal", "'=Basal"}
        and (new.eq("Luminal") == intensities.labels["er"][60:].eq("positive")).mean() > 0.75
    )


@pytest.mark.parametrize(
    "options", [["--labels", "absent.tsv"], ["--labels", "er", "--k", "3"], ["--labels", "node"]]
)
def test_unusable_labels_are_an_error(capsys, tmp_path, options):
    assert call(capsys, "cluster", "intensities", *options, "--out", tmp_path / "out").code == 2


@pytest.mark.parametrize("kind", ["ensembl_gene_id", "entrez_id", "probe"])
def test_a_file_of_other_identifiers_gives_the_same_labels(capsys, tmp_path, found, folder, kind, ratios):
    table, options = ratios.views["expression"].T, []
    if kind == "probe":
        names = pd.Index([f"A_23_P{number}" for number in range(len(table))])
        genes = pd.DataFrame(
            {"Title": "a gene, of some kind", "Gene Symbol": table.index}, names.rename("ID")
        )
        genes.loc["A_24_P1"] = ["two genes", "ESR1 /// TP53"]
        genes.to_csv(tmp_path / "platform.txt", sep="\t")
        options = ["--annotation", tmp_path / "platform.txt"]
    else:
        names = hgnc().loc[table.index, kind] + (".7" if kind.startswith("ens") else "")
    table.set_axis(list(names)).to_csv(tmp_path / "GSE1.csv")
    out = run(capsys, "predict", folder, tmp_path / "GSE1.csv", *options, "--out", tmp_path / "new.tsv")
    assert "254 of the model's 254 features, 254 of them through" in out and "another scale" in out
    assert read(tmp_path / "new.tsv")["cluster"].to_dict() == found.predict(ratios)["cluster"].to_dict()


def test_sequenced_counts_take_a_model_of_arrays(found, intensities):
    rng, logs = np.random.default_rng(0), intensities.views["expression"][::2]
    counts = rng.poisson(2**logs * rng.lognormal(size=254) * rng.lognormal(size=(75, 1)))
    new = found.predict({"rna": pd.DataFrame(counts, logs.index, logs.columns)})
    assert (new["cluster"] == found.predict(intensities)["cluster"][logs.index]).mean() > 0.9


def test_published_centroids_give_the_highest_spearman_correlation(capsys, tmp_path, intensities, ratios):
    table = intensities.views["expression"].iloc[:, :50]
    centroids = (table - table.median()).groupby(intensities.labels["er"], observed=True).mean().T
    centroids.assign(entrez=hgnc()["entrez_id"], note="a gene").to_csv(tmp_path / "er.csv")
    run(capsys, "predict", "--centroids", tmp_path / "er.csv", "ratios", "--out", tmp_path / "new.tsv")
    new, values = read(tmp_path / "new.tsv"), ratios.views["expression"][table.columns]
    for patient, row in (values - values.median())[:20].iterrows():
        expected = centroids.apply(lambda own, row=row: stats.spearmanr(row, own, nan_policy="omit")[0])
        assert new.loc[patient, "correlation_positive"] == pytest.approx(expected["positive"], abs=1e-3)
        assert new.loc[patient, "label"] == expected.idxmax() or expected.max() < 0.1
    values[:2].to_csv(tmp_path / "two.csv")
    code, _, err = call(
        capsys,
        "predict",
        "--centroids",
        tmp_path / "er.csv",
        tmp_path / "two.csv",
        "--out",
        tmp_path / "two.tsv",
    )
    assert code == 2 and "centred within a cohort" in err


def test_the_discovery_cohort_cannot_validate_itself(found, intensities):
    validation = validate(found, intensities)
    assert set(validation.replication["verdict"]) == {"too few"} and validation.survival.empty
    assert "150 patients also in the discovery cohort are left out" in repr(validation)


@pytest.mark.parametrize("command", [["validate", "ratios"], ["panel"]])
def test_the_discoverys_own_folder_is_not_overwritten(capsys, folder, command):
    code, _, err = call(capsys, command[0], folder, *command[1:], "--out", folder)
    assert code == 2 and "would replace" in err


def test_a_panel_of_random_labels_is_at_chance(intensities):
    labels = pd.Series(np.random.default_rng(0).permutation(150) % 2, intensities.views.patients)
    panel = choose_panel(stratabench.cluster(intensities, labels=labels, say=None), 10)
    assert panel.accuracy == pytest.approx(0.5, abs=0.1) and "better than chance" in panel.summary()[0]


@pytest.mark.parametrize("options", [["--size", "0"], ["--size", "300"], ["--view", "protein"]])
def test_an_impossible_panel_is_an_error(capsys, tmp_path, folder, options):
    assert call(capsys, "panel", folder, *options, "--out", tmp_path / "panel").code == 2
