"""The statistics behind a verdict, each written out one draw and one patient at a time."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import cohen_kappa_score

from stratabench.cohort import Views
from stratabench.numerics.copula import CopulaNull
from stratabench.numerics.random import stream
from stratabench.transfer.alignment import Placed
from stratabench.transfer.model import Model
from stratabench.transfer.profiles import Profiles
from stratabench.transfer.ridge import Discriminant
from stratabench.validation import evidence, in_group, in_group_proportion, separation
from stratabench.validation.evidence import fresh_agreement, marker_values, subtype_evidence
from stratabench.validation.separation import separation_test


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def in_group_of(values, signature, groups):
    neighbours = (np.corrcoef(values) - 9 * np.eye(len(values))).argmax(axis=1)
    means = np.array([values[group].mean(axis=0) for group in groups])
    contrasts, effects = (
        [np.r_[own, np.sqrt(0.1 / len(each)) * each.ravel()] for own in each]
        for each in (signature - signature.mean(axis=0), means - means.mean(axis=0))
    )
    shares = [np.isin(neighbours[group], group).mean() for group in groups]
    return np.array([shares, 1 - np.diag(cdist(effects, contrasts, "cosine"))])


def nearest_groups(values, signature, sizes):
    near = 1 - cdist(values, signature, "correlation")
    leads = [near[:, k] - np.delete(near, k, axis=1).max(axis=1) for k in range(len(signature))]
    return [np.argsort(-lead)[:size] for lead, size in zip(leads, sizes, strict=True)]


@pytest.mark.parametrize("cells", [2_000_000, 70])
def test_in_group_and_marker_tests_count_the_permuted_signatures_that_do_as_well(monkeypatch, cells):
    monkeypatch.setattr(in_group, "_BLOCK_CELLS", cells)
    signature, labels = normal(3, 12), np.repeat([0, 1, 2], [15, 10, 5])
    values = normal(30, 12, seed=1) + 0.3 * signature[labels] + 0.4
    observed = in_group_of(values, signature, [np.flatnonzero(labels == k) for k in range(3)])
    by_rule = in_group_of(values, signature, nearest_groups(values, signature, [15, 10, 5]))
    rng, axes, reached = stream(4, "shuffled centroids"), np.linalg.svd(signature)[0], 1
    for _ in range(39):
        drawn = axes @ rng.permuted(axes.T @ signature, axis=1)
        null = in_group_of(values, drawn, nearest_groups(values, drawn, [15, 10, 5]))
        reached += null >= [observed[0], by_rule[1]]
    table = pd.DataFrame(values).assign(extra=9.0).iloc[:, ::-1]
    found = in_group_proportion(
        table, pd.DataFrame(signature), pd.Series(labels)[::-1], permutations=39, seed=4
    )
    np.testing.assert_allclose(found[["igp", "marker_r"]].T, observed)
    np.testing.assert_allclose(found[["igp_p", "marker_p"]].T, reached / 40)


def test_an_intermediate_subtype_agrees_and_one_that_lost_its_markers_does_not():
    def marker_r(signature, truth):
        labels = pd.Series(np.repeat([0, 1, 2], [60, 30, 20]))
        values = pd.DataFrame(truth[labels] + 0.3 * normal(110, 40, seed=1))
        centroids = pd.DataFrame(signature + 0.05 * normal(3, 40, seed=2))
        return in_group_proportion(values - values.mean(), centroids, labels, permutations=1)["marker_r"]

    on_a_line, apart = np.outer([-1, 0, 1], normal(40)), normal(3, 40)
    assert marker_r(on_a_line, on_a_line).min() > 0.9
    lost = marker_r(apart, np.array([apart[0], apart[[0, 2]].mean(axis=0), apart[2]]))
    assert lost[1] < evidence.LEAST_AGREEMENT < lost[[0, 2]].min()
    assert marker_r(on_a_line, on_a_line + np.outer([0, 2, 0], normal(40, seed=3)))[1] < 0.5


def test_a_subtype_with_nobody_or_everybody_has_no_in_group_test():
    values, centroids = pd.DataFrame(normal(9, 12)), pd.DataFrame(normal(3, 12, seed=1))
    for labels, missing in (([0] * 9, [True] * 3), ([0] * 8 + [2], [False, True, False])):
        found = in_group_proportion(values, centroids, pd.Series(labels))
        assert found.drop(columns="patients").isna().all(axis=1).tolist() == missing
    assert found["igp_p"][2] == 1 and found["marker_p"][0] * 1000 == pytest.approx(
        round(found["marker_p"][0] * 1000)
    )


def silhouettes(scores, centres):
    groups = cdist(scores, centres).argmin(axis=1)
    means = [scores[groups == k].mean(axis=0) if k in groups else own for k, own in enumerate(centres)]
    widths = [[] for _ in centres]
    for row, (point, group) in enumerate(zip(scores, groups, strict=True)):
        mates = np.delete(scores, row, axis=0)[np.delete(groups, row) == group]
        own = np.linalg.norm(point - mates.mean(axis=0)) if len(mates) else 0
        other, beside = min((np.linalg.norm(point - mean), k) for k, mean in enumerate(means) if k != group)
        for side in (group, beside):
            widths[side].append((other - own) / max(other, own))
    return np.array([np.mean(own) if np.sum(groups == k) >= 3 else 0 for k, own in enumerate(widths)])


def border_p(scores, centres, noise):
    def gap(sample, size):
        low, high = np.split(np.sort(sample), [size])
        return (high.mean() - low.mean()) / np.std(sample)

    groups, p = cdist(scores, centres).argmin(axis=1), np.full(len(centres), 1 / (1 + len(noise)))
    for first, second in itertools.permutations(range(len(centres)), 2):
        low, high = sorted([first, second])
        along = scores[(groups == low) | (groups == high)] @ (centres[high] - centres[low])
        if 3 <= (size := np.sum(groups == low)) <= len(along) - 3:
            as_clean = sum(gap(draw[: len(along)], size) >= gap(along, size) for draw in noise)
            p[first] = max(p[first], (1 + as_clean) / (1 + len(noise)))
    return p


CENTRES = np.array([[0.0, 0], [9, 9], [2.5, 0], [0, 2.5]])


@pytest.mark.parametrize("sizes", [(12, 10, 8), (12, 10, 3), (12, 10, 2), (12, 10, 1), (12, 10, 0)])
def test_silhouettes_and_borders_pass_over_groups_of_under_three(sizes):
    centres = CENTRES[[0, 2, 1]]
    scores = (
        centres[np.repeat(range(3), sizes)]
        + normal(sum(sizes), 2) * np.repeat([1, 1, 3], sizes)[:, None] ** 0.5
    )
    noise = np.random.default_rng(1).standard_normal((49, len(scores)), dtype=np.float32)
    assert separation._silhouettes(scores, centres) == pytest.approx(silhouettes(scores, centres), abs=1e-6)
    found = separation._borders(scores, centres, 49, np.random.default_rng(1))[0].max(axis=1)
    assert found == pytest.approx(border_p(scores, centres, noise))


@pytest.mark.parametrize(("most", "cohorts", "parts"), [(2000, 10, 2), (30, 140, 3)])
def test_separation_is_tested_against_samples_of_the_cohorts_copula(monkeypatch, most, cohorts, parts):
    monkeypatch.setattr(separation, "_MOST_PATIENTS", most)
    monkeypatch.setattr(separation, "_POOL_COHORTS", cohorts)
    scorer, present = Discriminant(np.eye(3)[:, :2] * 2, CENTRES), np.array([True, False, True, True])
    values = pd.DataFrame(normal(36, 3) * 0.4 + np.pad(CENTRES[[0, 2, 3] * 12], ((0, 0), (0, 1))) / 2)
    values.iloc[0, 0] = np.nan
    found = separation_test(scorer, values, present, draws=19, seed=3)

    rng, centres = stream(3, "separation"), CENTRES[present]
    values = values.iloc[rng.choice(36, most, replace=False)] if most < 36 else values
    null, scores = CopulaNull(Views({"markers": values})), values.fillna(0).to_numpy() @ scorer.weights
    pool = (
        pd.concat(null.draw(rng, 2000)["markers"] for _ in range(parts)).fillna(0).to_numpy() @ scorer.weights
    )
    drawn = np.array(
        [silhouettes(pool[rng.integers(len(pool), size=len(values))], centres) for _ in range(19)]
    )
    observed, noise = silhouettes(scores, centres), rng.standard_normal((19, len(values)), dtype=np.float32)
    p = np.where(observed < drawn.mean(axis=0) + 0.02, 1, (1 + (drawn >= observed).sum(axis=0)) / 20)
    assert found.columns.tolist() == ["separation", "null_separation", "separation_p", "border_p", "gap_p"]
    np.testing.assert_allclose(
        found[present].T[:4], [observed, drawn.mean(axis=0), p, border_p(scores, centres, noise)], atol=1e-6
    )
    assert found.loc[1].isna().all()


@pytest.mark.parametrize(
    ("marker_r", "marker_p", "separation_p", "border", "expected"),
    [
        (0.5, 0.9, 0.025, 0.05, "replicates"),
        (0.5, 0.025, 0.025, 0.05, "replicates"),
        (0.49, 0.001, 0.001, 0.001, "not found"),
        (0.5, 0.025, 0.026, 0.05, "pattern only"),
        (0.5, 0.025, 0.025, 0.051, "pattern only"),
        (0.9, 0.026, 0.026, 0.05, "not found"),
    ],
)
def test_the_verdict_follows_its_rule_after_holms_correction(
    monkeypatch, marker_r, marker_p, separation_p, border, expected
):
    markers = {"marker_r": marker_r, "marker_p": marker_p, "igp": 1, "igp_p": 1}
    apart = {
        "separation": 1,
        "null_separation": 0,
        "separation_p": separation_p,
        "border_p": border,
        "gap_p": 0.05,
    }
    monkeypatch.setattr(evidence, "in_group_proportion", lambda *_, **__: pd.DataFrame(markers, [0, 1]))
    monkeypatch.setattr(evidence, "separation_test", lambda *_, **__: pd.DataFrame(apart, [0, 1]))
    table, labels = pd.DataFrame(normal(10, 4)), np.arange(10) % 2
    assert subtype_evidence(table, labels, table, pd.Series(labels))["verdict"].tolist() == [expected] * 2
    if expected == "replicates":
        weaker = "pattern only" if marker_p < 0.05 else "not found"
        arguments = table, labels, table, pd.Series(labels)
        assert subtype_evidence(*arguments, are_strata=True)["verdict"].tolist() == [weaker] * 2
        apart["gap_p"] = 0.051
        assert subtype_evidence(*arguments, found_afresh=[1])["verdict"].tolist() == [weaker, expected]


@pytest.mark.parametrize(("sizes", "tested"), [((5, 5, 4), [0, 1]), ((9, 4, 4), [])])
def test_a_test_needs_five_patients_in_two_subtypes_and_ignores_their_order_and_names(sizes, tested):
    subtypes, labels = np.arange(21) % 3, pd.Series(np.repeat(range(3), sizes))
    known, new = (
        pd.DataFrame(normal(len(own), 6, seed=len(own)) + 2 * np.eye(6)[own]) for own in (subtypes, labels)
    )
    found = subtype_evidence(known, subtypes, new, labels, seed=1)
    assert found.index[found["verdict"] != "too few"].tolist() == found.dropna().index.tolist() == tested
    renamed = subtype_evidence(known, subtypes, new[::-1].rename(str), labels.rename(str), seed=1)
    pd.testing.assert_frame_equal(found, renamed)
    if tested:
        centroids = known.groupby(subtypes).mean()[:2]
        expected = in_group_proportion(new, centroids, labels, permutations=999, seed=1)
        pd.testing.assert_frame_equal(
            found.loc[:1, ["marker_r", "igp", "igp_p"]],
            expected[["marker_r", "igp", "igp_p"]],
            check_names=False,
        )
        assert (
            found["null_separation"][0]
            != subtype_evidence(known, subtypes, new, labels)["null_separation"][0]
        )


@pytest.mark.parametrize(("markers", "expected"), [(5, 50), (40, 80), (300, 500)])
def test_the_tests_use_the_markers_and_as_many_other_features(markers, expected):
    labels, values = np.arange(20) % 2, np.repeat(normal(10, 600), 2, axis=0)
    values[:, -markers:] += 20 * labels[:, None]
    table = pd.DataFrame(values).add_prefix("g")
    model = Model(labels, {"rna": Profiles.learn(table, pd.Series(labels))})
    known, new = marker_values(model, {"rna": Placed(table.assign(g0=1.0))})
    wanted = [*range(600 - markers, 600), *range(1, expected - markers + 1)]
    assert set(known) == set(new) == {f"rna: g{number}" for number in wanted}
    np.testing.assert_allclose(known, new, atol=1e-5)


def test_markers_name_their_level_and_leave_out_ranked_patients():
    labels = pd.Series(np.arange(8) % 2)
    tables = {
        "rna": pd.DataFrame({"g": np.arange(8.0)}),
        "clinical": pd.DataFrame({"sex": pd.Categorical(list("ffmm"))}),
    }
    model = Model(labels.to_numpy(), {name: Profiles.learn(table, labels) for name, table in tables.items()})
    known, new = marker_values(
        model, {"rna": Placed(tables["rna"], ranked=pd.Index([7])), "clinical": Placed(tables["clinical"])}
    )
    assert known.columns.tolist() == ["rna: g", "clinical: sex f", "clinical: sex m"]
    assert known["clinical: sex f"].tolist() == [1, 1, -1, -1, 0, 0, 0, 0] and new.index.tolist() == list(
        range(7)
    )
    assert marker_values(model, {"rna": Placed(tables["rna"], ranked=labels.index)})[1].empty


@pytest.mark.parametrize("seed", range(5))
def test_fresh_kappa_is_scikit_learns_for_the_best_union_of_clusters(seed):
    rng = np.random.default_rng(seed)
    labels = pd.Series(rng.integers(3, size=60))
    fresh = labels.where(rng.random(60) < 0.2 * seed, rng.integers(4, size=60))
    unions = [own for size in range(1, 5) for own in itertools.combinations(range(4), size)]
    best = [max(cohen_kappa_score(labels == k, fresh.isin(own)) for own in unions) for k in range(3)]
    assert fresh_agreement(labels, fresh)["fresh_kappa"].tolist() == pytest.approx(best)


def along(values):
    return separation._borders(values[:, None], np.array([[-1.0], [1]]), 199, np.random.default_rng(0))[
        :, 0, 1
    ]


@pytest.mark.parametrize("shape", [stats.expon(-1), stats.uniform(-2, 4), stats.lognorm(1, -1.5)])
def test_a_skewed_or_flat_gradient_has_no_gap_though_it_may_beat_a_normal_sample(shape):
    border_p, gap_p = np.transpose([along(shape.rvs(200, random_state=seed)) for seed in range(30)])
    assert np.mean(gap_p <= 0.05) <= 0.1
    assert np.mean(border_p <= 0.05) > 0.9 or shape.dist.name != "uniform"


def test_two_peaks_have_a_gap():
    assert along(normal(100) + np.repeat([-3, 3], [75, 25]))[1] == 1 / 200
