import pytest

from stratabench.genes.gene_sets import BUNDLED, read_gene_sets
from stratabench.genes.identifiers import approved_symbols, hgnc, holds_genes


@pytest.mark.parametrize(
    "name",
    [
        *["KMT2C", "kmt2c", "MLL3", "HALR", "58508", 58508, "58508_at", "ENSG00000055609"],
        *["ENSG00000055609.21", "MLL3|58508", "?|58508", "KMT2C (58508)", "ENSG00000055609_KMT2C"],
    ],
)
def test_every_kind_of_name_gives_the_approved_symbol(name):
    assert approved_symbols([name]).tolist() == ["KMT2C"]


def test_an_approved_symbol_is_never_read_as_another_genes_old_one():
    assert approved_symbols(hgnc().index).tolist() == hgnc().index.tolist()


def test_an_alias_of_two_genes_names_neither():
    aliases = hgnc()["alias_symbol"].str.upper().str.split("|").explode().dropna()
    aliases = aliases.reset_index().drop_duplicates()["alias_symbol"]
    shared = set(aliases[aliases.duplicated()]) - set(hgnc().index.str.upper())
    assert shared and approved_symbols(sorted(shared)).isna().all()


def test_each_id_belongs_to_one_gene():
    for column in ("entrez_id", "ensembl_gene_id"):
        assert hgnc()[column].dropna().str.split("|").explode().is_unique


def test_mitochondrial_genes_have_their_approved_symbols():
    assert approved_symbols(["MT-CO2", "4513", "ENSG00000198712"]).tolist() == ["MT-CO2"] * 3


@pytest.mark.parametrize("collection", BUNDLED)
def test_bundled_sets_hold_approved_symbols_under_a_title(collection):
    sets = read_gene_sets(collection)
    assert set().union(*sets.members.values()) <= set(hgnc().index)
    assert all(
        title and "HALLMARK" not in title and "REACTOME" not in title for title in sets.titles.values()
    )


def test_positions_probes_and_clinical_columns_are_no_genes():
    assert approved_symbols(range(1, 200)).isna().all()
    assert approved_symbols(["1007_s_at", "week 12", "", "cg00000029"]).isna().all()
    assert not holds_genes(approved_symbols(["sex", "height", "weight", "bilirubin"]))
    assert holds_genes(approved_symbols(["ESR1", "TP53", "LOC1"]))


def test_what_a_filter_left_of_numbered_features_is_no_genes():
    assert approved_symbols(range(2, 400, 6)).isna().all()
    assert approved_symbols([*range(2, 400, 6), 55165]).iloc[-1] == "CEP55"
