"""Each stage against what release 0.7.3 computed, or against a plain statement of its formula."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AffinityPropagation
from sklearn.metrics import mutual_info_score
from support import FIXTURES, fixture_table, same_partition

from stratabench.methods import MANAclust
from stratabench.methods._categories import category_codes
from stratabench.methods.manaclust import (
    _anticorrelation,
    _information,
    _propagation,
    select_categorical_features,
    select_numeric_features,
)
from stratabench.methods.manaclust._affinity import categorical_affinity, merge_affinities, numeric_affinity
from stratabench.methods.manaclust._propagation import NotConverged, propagate, rescue_singlets
from stratabench.numerics.ranks import unit_ranks
from stratabench.simulators import multiomics

NUMERIC = [("num", "num0"), ("mixed", "num0"), ("mixed", "num1")]


def expected(case, name):
    return fixture_table(f"manaclust_{case}/expected/{name}")


def release_selected(case, view):
    return (FIXTURES / f"manaclust_{case}/expected/{view}_selected.txt").read_text().split()


@pytest.mark.parametrize(("case", "view"), NUMERIC)
def test_numeric_selection_agrees_with_the_release(case, view):
    found = select_numeric_features(fixture_table(f"manaclust_{case}/{view}.tsv.gz").T)
    # Each estimates its cutoff from random shuffles, so borderline features differ.
    assert (found["selected"] == found.index.isin(release_selected(case, view))).mean() > 0.95


@pytest.mark.parametrize(("case", "view"), NUMERIC)
def test_numeric_affinity_is_the_releases(case, view):
    values = fixture_table(f"manaclust_{case}/{view}.tsv.gz").loc[release_selected(case, view)].T
    theirs = expected(case, f"affinity_{view}.tsv.gz")
    assert np.abs(numeric_affinity(values.to_numpy()) - theirs.to_numpy()).max() < 0.03


def categories(case):
    return fixture_table(f"manaclust_{case}/cat0.tsv.gz").astype("category")


def correlation_with_release(case):
    ours = categorical_affinity(category_codes(categories(case)))
    theirs = expected(case, "affinity_cat0_high_info.tsv.gz").to_numpy()
    return np.corrcoef(squareform(ours, checks=False), squareform(theirs, checks=False))[0, 1]


def test_categorical_affinity_is_the_releases_where_its_added_noise_is_small():
    assert correlation_with_release("mixed") > 0.99


def test_categorical_affinity_differs_from_the_releases_by_just_its_added_noise():
    # No two of these patients mismatch on under a fifth of the features, which is then the noise's deviation.
    mismatches = pdist(category_codes(categories("cat")), "hamming")
    noisy = np.random.default_rng(0).normal(squareform(mismatches), mismatches.min(), (20, 90, 90))
    clean = pdist(squareform(mismatches), "sqeuclidean")
    correlations = [np.corrcoef(clean, pdist(rows, "sqeuclidean"))[0, 1] for rows in noisy]
    assert min(correlations) < correlation_with_release("cat") < max(correlations)


@pytest.mark.parametrize("case", ["cat", "mixed"])
def test_categorical_selection_agrees_with_the_release(case):
    table = categories(case)
    found, mmd = select_categorical_features(table, cutoff=0.15), expected(case, "cat0_mmd.tsv")["mmd"]
    assert found["information"].to_numpy() == pytest.approx(mmd[found.index].to_numpy(), abs=0.06)
    assert found["selected"].tolist() == (mmd[found.index] > 0.15).tolist()


@pytest.mark.parametrize("case", ["cat", "num", "mixed"])
def test_merge_and_labels_are_the_releases(case):
    files = (FIXTURES / f"manaclust_{case}/expected").glob("affinity_[cn]*")
    merged = expected(case, "affinity_merged.tsv.gz")
    ours = merge_affinities([expected(case, file.name) for file in files], merged.index, "median")
    assert ours == pytest.approx(merged.to_numpy(), abs=1e-3)
    rng = np.random.default_rng(0)
    labels = rescue_singlets(propagate(merged.to_numpy(), rng).exemplars, merged.to_numpy(), rng)
    assert same_partition(labels, expected(case, "labels.tsv")["with_selection"].to_numpy())


@given(st.integers(0, 1000))
def test_mutual_information_is_over_the_patients_who_have_both(seed):
    first, second = np.random.default_rng(seed).integers(0, [[4], [3]], (2, 40)).astype(np.uint32)
    both = (first < 3) & (second < 2)
    x_log_x = np.arange(41) * np.log(np.maximum(np.arange(41), 1))
    g, shared = _information._g_statistic(first, second, 3, 2, np.zeros(16, np.int64), x_log_x)
    assert shared == both.sum()
    assert g / (2 * shared) == pytest.approx(mutual_info_score(first[both], second[both]), abs=1e-12)


def test_counts_in_blocks_are_those_of_the_whole_matrix(monkeypatch):
    monkeypatch.setattr(_anticorrelation, "_BLOCK", 16)
    values = np.random.default_rng(0).poisson(2, (30, 50))
    negative, strong = _anticorrelation._count_negative(unit_ranks(values.T).astype(np.float32), 0.3)
    correlations = stats.spearmanr(values).statistic
    assert negative.tolist() == (correlations < -1e-9).sum(axis=1).tolist()
    assert strong.tolist() == (correlations < -0.3).sum(axis=1).tolist()


def test_numbers_fall_in_bins_of_equal_width():
    values = np.append(np.random.default_rng(0).normal(size=80), np.nan)
    codes = category_codes(pd.DataFrame({"x": values}))[:, 0]
    assert codes[-1] == -1
    assert same_partition(codes[:-1], pd.cut(values[:-1], 4).codes)


def test_a_pair_that_a_view_lacks_takes_its_median_or_only_the_other_views():
    def view(patients, *upper):
        values = np.zeros((3, 3))
        values[np.triu_indices(3, 1)] = upper
        return pd.DataFrame(values + values.T, list(patients), list(patients))

    views, pairs = [view("abc", 0, -20, -100), view("bcd", -60, 0, -100)], np.triu_indices(4, 1)
    by_hand = {"median": [-30, -40, -40, -80, -10, -60], "observed": [0, -20, -20, -80, 0, -100]}
    for merge, means in by_hand.items():
        merged = merge_affinities(views, pd.Index(list("abcd")), merge)
        assert merged[pairs] == pytest.approx(np.interp(means, [min(means), max(means)], [-100, 0]))


@given(st.integers(0, 1000))
def test_propagation_is_scikit_learns(seed):
    affinity = numeric_affinity(np.random.default_rng(seed).normal(size=(40, 3)))
    ours = propagate(affinity, np.random.default_rng(0))
    theirs = AffinityPropagation(affinity="precomputed", preference=affinity.min(axis=1), random_state=0)
    if ours.damping == 0.5:
        assert same_partition(ours.exemplars, theirs.fit_predict(affinity))


def test_a_propagation_that_does_not_settle_is_retried_and_then_refused(monkeypatch):
    affinity = numeric_affinity(np.random.default_rng(0).normal(size=(40, 3)))
    monkeypatch.setattr(_propagation, "SCHEDULE", ((0.5, 5, 15), (0.7, 400, 25)))
    assert propagate(affinity, np.random.default_rng(0)).damping == 0.7
    monkeypatch.setattr(_propagation, "SCHEDULE", ((0.5, 5, 15),))
    with pytest.raises(NotConverged):
        propagate(affinity, np.random.default_rng(0))


def test_an_oscillation_among_equally_good_partitions_gives_one_of_them():
    cohort = multiomics(n=200, features=3000, seed=77)
    method = MANAclust(random_state=77).fit(cohort.views)
    assert "oscillated" in method.notes_[-1]
    assert 15 <= method.n_clusters_ <= 18  # scikit-learn stops at 16 or 17.


def test_close_singlets_are_joined_and_a_remote_one_stays_alone():
    places = np.array([0, 0.1, 0.2, 0.3, 5, 5.1, 8, 8.1, 100])
    labels = np.array([0, 0, 0, 0, 4, 5, 6, 7, 8])
    rescued = rescue_singlets(labels, numeric_affinity(places[:, None]), np.random.default_rng(0))
    assert same_partition(rescued, [0, 0, 0, 0, 1, 1, 2, 2, 3])
