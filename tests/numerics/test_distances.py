import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from support import fixture_table

from stratabench import Declined, InputError, Views, load_cohort
from stratabench.cohort import as_table
from stratabench.numerics.distances import METRICS, item_distances, pairwise_distances, table_metrics
from stratabench.prepare import prepared

OURS = {"auto", "spearman", "abs_spearman", "relative_braycurtis", "gower"}
PRESENCE = {"jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}


def counts():
    return fixture_table("bray_permanova/input_counts.tsv").astype(float)


@pytest.mark.parametrize("metric", sorted(set(METRICS) - OURS))
@pytest.mark.parametrize("features", [12, 30])
def test_distances_equal_scipys(metric, features):
    values = counts().to_numpy()[:, :features]
    ours = pairwise_distances(values, metric)
    np.testing.assert_allclose(ours, squareform(pdist(values > 0 if metric in PRESENCE else values, metric)))
    np.testing.assert_array_equal(ours, ours.T)


def test_bray_curtis_equals_vegans():
    expected = fixture_table("bray_permanova/bray_curtis.tsv")
    np.testing.assert_allclose(pairwise_distances(counts(), "braycurtis"), expected, atol=1e-12)


@given(st.integers(0, 10**6))
def test_spearman_keeps_its_sign_unless_asked_and_then_omits_gaps(seed):
    values = np.random.default_rng(seed).normal(size=(5, 12)).round(1)
    rho = stats.spearmanr(values, axis=1).statistic
    np.testing.assert_allclose(pairwise_distances(values, "spearman"), 1 - rho, atol=1e-12)
    np.testing.assert_allclose(pairwise_distances(values, "abs_spearman"), 1 - abs(rho), atol=1e-12)
    values[0, 0] = np.nan
    rho = stats.spearmanr(values[0, 1:], values[1, 1:]).statistic
    assert pairwise_distances(values, "abs_spearman")[0, 1] == pytest.approx(1 - abs(rho))


def test_a_missing_cell_takes_the_median_and_an_empty_feature_is_dropped():
    values = np.array([[0, np.nan], [np.nan, np.nan], [2, np.nan], [10, np.nan]])
    assert list(pairwise_distances(values)[1]) == [2, 0, 0, 8]


def test_each_kind_of_table_gets_a_fitting_distance():
    rng = np.random.default_rng(0)
    shares = counts().div(counts().sum(axis=1), axis=0)
    tables = [
        ("relative_braycurtis", counts()),
        ("braycurtis", shares),
        ("braycurtis", (100 * shares).round(2)),
        ("jaccard", (counts() > 0) * 1.0),
        ("euclidean", rng.integers(3, size=(40, 200))),
        ("euclidean", rng.normal(size=(40, 5))),
        ("seuclidean", rng.normal(size=(40, 3)) * [1, 50, 2000]),
        ("gower", counts().astype({"t1": "category"})),
    ]
    assert [table_metrics(prepared(Views({"a": as_table(table)})))["a"] for _, table in tables] == [
        name for name, _ in tables
    ]


def test_counts_from_a_file_give_bray_curtis_whatever_their_depth(tmp_path):
    depths = np.random.default_rng(0).integers(100, 2000, 40)
    counts().mul(depths, axis=0).astype(int).to_csv(tmp_path / "taxa.tsv", sep="\t")
    views = prepared(load_cohort(tmp_path).views)
    expected = squareform(pdist(counts().div(counts().sum(axis=1), axis=0), "braycurtis"))
    np.testing.assert_allclose(item_distances(views), expected, atol=1e-9)


def test_the_cohorts_choice_holds_unless_the_caller_has_one():
    views = Views({"taxa": counts()}, metrics={"taxa": "cityblock"})
    np.testing.assert_allclose(item_distances(views), squareform(pdist(counts(), "cityblock")))
    np.testing.assert_allclose(item_distances(views, "cosine"), squareform(pdist(counts(), "cosine")))


def test_views_weigh_the_same_and_a_patient_may_lack_one():
    a, b = (pd.DataFrame(values) for values in np.random.default_rng(0).normal(size=(2, 8, 3)))
    plain = item_distances(Views({"a": a[:6], "b": b[2:]}))
    np.testing.assert_allclose(item_distances(Views({"a": a[:6] * 1000, "b": b[2:]})), plain)
    own = pdist(a[:6])
    assert plain.loc[0, 1] == pytest.approx(own[0] / np.sqrt(np.mean(own**2)))
    assert plain.loc[0, 7] == 1


def test_an_undefined_distance_names_its_cause():
    table = counts()
    table.loc["s007"] = 3
    with pytest.raises(Declined, match="not defined for 's007'"):
        item_distances(Views({"taxa": table}), "correlation")
    with pytest.raises(Declined, match="negative"):
        pairwise_distances(-table, "braycurtis")
    with pytest.raises(InputError, match="Unknown distance 'bray'"):
        pairwise_distances(table, "bray")


def test_proportional_rows_have_no_jensen_shannon_distance():
    rng = np.random.default_rng(0)
    rows = np.outer(rng.uniform(1, 100, 30), rng.random(20))
    np.testing.assert_allclose(pairwise_distances(rows, "jensenshannon"), 0, atol=1e-7)


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"auto"}))
def test_distances_to_some_rows_are_those_columns_of_the_square(metric):
    values, some = counts().to_numpy()[:, :20], np.array([7, 0, 3])
    np.testing.assert_allclose(
        pairwise_distances(values, metric, some), pairwise_distances(values, metric)[:, some], atol=1e-7
    )


def test_distances_to_some_patients_skip_the_views_that_a_pair_lacks():
    table = counts().astype(float) + 0.5
    views = Views({"a": table.iloc[5:, :20], "b": table.iloc[:-5, 20:]})
    backwards = views.patients[::-1]
    np.testing.assert_allclose(
        item_distances(views, to=backwards), item_distances(views)[backwards], atol=1e-7
    )
    some = table.index[[0, 10, -1]]
    found = item_distances(views, to=some)
    assert found.loc[table.index[0], table.index[-1]] == 1
    assert (np.diag(found.loc[some]) == 0).all()
