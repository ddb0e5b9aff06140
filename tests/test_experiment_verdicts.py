"""The experiments' summaries and verdicts, on made-up scores whose answer is known."""

import itertools
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stratabench import catalog
from stratabench.cohort import Cohort, Views
from stratabench.datasets.families import cohorts_of_family
from stratabench.experiments import omeclust_cohorts, strata_nulls, tcga
from stratabench.experiments.study import Claim, Study
from stratabench.experiments.summaries import mean_table, rate_estimate, ratio_estimate
from stratabench.runner.config import _axes

CLASSES = pd.Series([0, 0, 1, 1], list("abcd"))
COHORT = Cohort(
    Views({"view": pd.DataFrame({"x": [0.0, 1, 5, 6]}, CLASSES.index)}),
    labels=pd.DataFrame(dict.fromkeys(["subtype", "cluster", "nearest_centre"], CLASSES)),
    metadata=pd.DataFrame({"batch": list("ABAB")}, CLASSES.index),
)


def grid(**settings):
    """A finished cell for each combination. An underscore after `data` stands for a dot."""
    names = [name.replace("data_", "data.") for name in settings]
    return pd.DataFrame(itertools.product(*settings.values()), columns=names).assign(status="ok")


def jitter(cells):
    """Noise of deviation about 0.01 that cancels over the seeds 0 to 4."""
    return 0.007 * (cells["seed"] - 2)


def published(name, scores, labels=lambda _: CLASSES):
    study = Study(scores.reset_index(drop=True), True, labels, lambda _: COHORT)
    return import_module(f"stratabench.experiments.{name}").publish(study)


def claim(blocks, words):
    (found,) = [block for block in blocks if isinstance(block, Claim) and words in block.claim]
    return found


def test_a_rates_interval_is_that_of_rs_binom_test():
    assert rate_estimate(7, 40) == pytest.approx((0.175, 0.07338272935, 0.32779013336))


def test_a_ratios_interval_is_the_delta_methods():
    above, below = np.array([2.0, 6, 5, 11]), np.array([1.0, 2, 3, 6]) * [2, 1.5, 1, 1]
    ratio, covariance = above.mean() / below.mean(), np.cov(above, below)
    gradient = np.array([1, -ratio]) / below.mean()
    reach = stats.t.ppf(0.975, 3) * np.sqrt(gradient @ covariance @ gradient / 4)
    found = ratio_estimate(above, below)
    # The side of the longer tail may be wider.
    assert (found.mean, min(found.high - ratio, ratio - found.low)) == pytest.approx((ratio, reach))


def test_a_table_of_means_counts_only_the_cells_with_a_score():
    scores = pd.DataFrame({"method": list("aaaab"), "ari": [0.1, 0.2, 0.6, np.nan, 0.9]})
    table = mean_table(scores, ["method"], "ari")
    assert table["ari"].tolist() == pytest.approx([0.3, 0.9]) and table["values"].tolist() == [3, 1]


@pytest.mark.parametrize(("hits", "verdict"), [(6, "met"), (10, "missed")])
def test_calibration_is_missed_when_the_level_is_below_the_interval(hits, verdict):
    counts = {"0.05.draws": 100, "0.05.ours": hits, "0.05.asymptotic": 20}
    counts |= {"0.001.draws": 1000, "0.001.ours": 1, "0.001.asymptotic": 9}
    designs = grid(data_design=["k = 15"], seed=[0, 1]).assign(**counts)
    shapes = grid(data_shape=["Gaussian", "an even gradient"], seed=range(70))
    shapes["passes.ours"] = (shapes["seed"] < hits) & (shapes["data.shape"] != "Gaussian")
    blocks = published("calibration", pd.concat([designs, shapes]))
    survival, structure = claim(blocks, "k = 15"), claim(blocks, "structure test")
    assert survival.ours.startswith(f"{hits}.00%") and survival.ours.endswith("20.00% and 0.90%")
    assert structure.ours.startswith(f"{hits / 70:.1%}")
    assert survival.verdict == structure.verdict == verdict


@pytest.mark.parametrize(("rejections", "verdict"), [(2, "missed"), (5, "met"), (8, "missed")])
def test_the_landmarks_rate_must_be_near_its_level(rejections, verdict):
    cells = grid(method=["mixture"], landmark_asked=["auto", "none"], seed=range(100))
    rejected = cells["seed"] < cells["landmark_asked"].map({"auto": rejections, "none": 40})
    found = claim(published("landmark", cells.assign(logrank_p=np.where(rejected, 0.05, 0.06))), "mixture")
    assert found.ours.startswith(f"{rejections}.0%") and "without the landmark 40.0%" in found.ours
    assert found.verdict == verdict


@pytest.mark.parametrize(("harm", "verdict"), [(0, "met"), (0.1, "missed")])
def test_confounders_are_judged_against_the_data_without_them(harm, verdict):
    both = {"adjust": ["auto", "none"], "seed": range(10)}
    subtypes = grid(arm=["subtypes"], data_shift=[0, 0.3, 1], **both)
    adjusted = subtypes["adjust"] == "auto"
    subtypes["ari"] = 0.9 - harm * adjusted * (1 + (subtypes["data.shift"] == 0.3))
    alone = grid(arm=["batch alone"], **both).assign(k=[1] * 9 + [2 if harm else 1] + [2] * 10)
    real = grid(arm=["real"], data=["batch_stemcells", "other"], adjust=both["adjust"])
    real["ari"] = [0.45 - harm, 0, 0.5 - harm, 0.5]
    blocks = published("confounders", pd.concat([subtypes, alone, real]))
    assert [block.verdict for block in blocks if isinstance(block, Claim)] == [verdict] * 5
    assert claim(blocks, "Under a batch").ours == f"{0.9 - 2 * harm:.2f} at worst, against {0.9 - harm:.2f}"
    assert claim(blocks, "cell types").ours == f"{0.45 - harm:.2f}, and -0.50"


@pytest.mark.parametrize(("better", "verdict"), [("manaclust", "reproduced"), ("kmodes", "not reproduced")])
def test_manaclust_against_k_modes(better, verdict):
    cells = grid(method=["manaclust", "kmodes"], data_k=[5, 10], data_noise_model=["release"], seed=range(5))
    good = cells["method"] == better
    cells = cells.assign(nmi=np.where(good, 0.8 + jitter(cells), 0.6), ari=0.5, purity=0.5)
    cells["k"] = cells["data.k"] + np.where(cells["method"] == "kmodes", 1, 0 if good[0] else -4)
    split = pd.Series(range(4), CLASSES.index)
    blocks = published("manaclust_kmodes", cells, lambda cell: CLASSES if cell.method == better else split)
    sign, first = "" if good[0] else "-", claim(blocks, "better than k-modes")
    assert f"purity {sign}0.50" in first.ours and f"NMI {sign}0.20" in first.ours
    assert first.verdict == claim(blocks, "number of groups").verdict == verdict


@pytest.mark.parametrize(
    ("lead", "spread", "verdict"), [(0.1, 1, "reproduced"), (0.01, 10, "partly"), (-0.1, 1, "not reproduced")]
)
def test_omeclusts_lead_is_over_the_best_comparator(lead, spread, verdict):
    methods = {"omeclust": 0.3, "omeclust_release": 0.6 + lead, "louvain": 0.2, "infomap": 0.1, "hddc": 0.6}
    sets = {"data_k": [4], "data_size": [10], "data_features": [50], "data_alpha": [0.5, 1], "seed": range(5)}
    cells = grid(arm=["published", "tuned"], k_asked=["auto", "known"], method=methods, **sets)
    cells = cells.query("arm == 'tuned' or k_asked == 'auto'")
    score = cells["method"].map(methods) + spread * jitter(cells) * (cells["method"] == "omeclust_release")
    blocks = published("omeclust", cells.assign(ari=score, jaccard=score, fowlkes_mallows=score, f1=score))
    for words in ("Rand index than every comparator.", "comparator, with all tuned", "Jaccard", "F1"):
        assert claim(blocks, words).verdict == verdict
        assert f"omeclust_release less hddc: {lead:+.3f}" in claim(blocks, words).ours
    assert claim(blocks, "Infomap (ARI).").verdict == claim(blocks, "one of the best").verdict == "reproduced"
    assert f"at {3 * (verdict == 'reproduced')} of 3 settings" in claim(blocks, "lead holds").ours


@pytest.mark.parametrize(("pieces", "verdict"), [(1, "not reproduced"), (2, "reproduced"), (3, "partly")])
def test_kidney_and_cerebellum_form_two_communities_each(pieces, verdict, monkeypatch):
    tissue = pd.Series(np.repeat(["kidney", "cerebellum", "liver", "colon", "a", "b", "c"], 6))
    labels = pd.Series(np.arange(42) // 6 * 3 + (np.arange(42) < 12) * (np.arange(42) % pieces))
    cohort = Cohort(Views({"view": pd.DataFrame({"x": np.arange(42.0)})}), labels=tissue.to_frame("tissue"))
    monkeypatch.setattr(omeclust_cohorts, "load_cohort", lambda *_, **__: cohort)
    rules = ["omeclust", "omeclust_release"]
    cells = grid(data=["tissues189"], method=rules, n=[42], k=[9], nmi=[1], ari=[1])
    cells[[f"params.{rule}.resolution" for rule in rules]] = "high"
    blocks = published("omeclust_cohorts", cells, lambda _: labels)
    assert claim(blocks, "Kidney").verdict == verdict
    # The communities determine the tissues, so their mutual information is the tissues' entropy.
    nmi, nine = 2 * np.log(7) / (np.log(7) + stats.entropy(labels.value_counts())), claim(blocks, "nine")
    assert f"{5 + 2 * pieces} communities, NMI {nmi:.2f}" in nine.ours
    assert nine.verdict == ("reproduced" if pieces == 2 else "partly")


@pytest.mark.parametrize(
    ("gains", "verdict"), [((0.2, -0.1), "met"), ((0.1, -0.2), "missed"), ((0.005, 0.005), "missed")]
)
def test_a_part_of_strata_must_gain_somewhere_and_on_average(gains, verdict):
    cells = grid(data=["simulated"], arm=["first", "second"], without=[np.nan, "pooling"])
    cells = cells.rename(columns={"without": "params.strata_partition.without"})
    found = claim(
        published("strata_ablation", cells.assign(ari=[0.5 + gains[0], 0.5, 0.5 + gains[1], 0.5])), ""
    )
    assert found.verdict == verdict and found.ours.endswith(f"mean {np.mean(gains):+.3f}")


@pytest.mark.parametrize(("failures", "lead", "verdict"), [(0, "-0.02", "met"), (1, "-0.18", "missed")])
def test_strata_meets_the_best_rival_that_finished_and_scores_0_where_it_failed(failures, lead, verdict):
    methods = {"strata": 0.78, "steady": 0.8, "weak": 0.3, "fragile": 1}
    cells = grid(arm=["tables"], data=["zoo"], k=[3], method=methods, seed=range(5))
    cells["ari"] = cells["method"].map(methods)
    failed = cells["seed"] < cells["method"].map({"strata": failures, "fragile": 1})
    cells.loc[failed, ["status", "ari"]] = "failed", np.nan
    found = claim(published("strata_families", cells), "tables")
    assert (found.theirs, found.verdict) == ("steady 0.80", verdict) and f"difference {lead}" in found.ours


def test_a_null_that_strata_splits_or_fails_on_counts_against_it():
    nulls = grid(arm=["independent"], data_kind=["normal", "counts"], seed=range(20)).assign(k=1.0)
    nulls.loc[[0, 20, 21], "k"] = [2, 3, np.nan]
    tumours = grid(arm=["tumours"], data=["acc"], k=[1, 3])
    blocks = published("strata_nulls", pd.concat([nulls, tumours]))
    found = [claim(blocks, words) for words in ("normal data", "counts data", "still returns")]
    expected = [("95%", "met"), ("90%", "missed"), ("1 o", "missed")]
    assert [(each.ours[:3], each.verdict) for each in found] == expected


def test_robustness_is_the_loss_against_the_intact_cohort():
    arms = {"intact": 0.9, "noise views": 0.85, "missing views": 0.85}
    cells = grid(method=["strata"], data_separation=[6], arm=arms, seed=range(5))
    blocks = published("strata_robustness", cells.assign(ari=cells["arm"].map(arms) + jitter(cells)))
    found = [claim(blocks, words) for words in ("of noise", "Removing")]
    assert [(each.ours[:5], each.verdict) for each in found] == [("0.050", "missed"), ("0.050", "met")]


@pytest.mark.parametrize(
    ("prefix", "survival", "enriched", "verdict"),
    [
        ("tcga2018", 1, 1, "reproduced"),
        ("tcga2018", 1, -1, "partly"),
        ("tcga2018", -1, -1, "not reproduced"),
        ("tcga", -1, -1, "not seen on substitute views"),
    ],
)
def test_manaclusts_lead_on_tcga_is_summed_over_cancers(prefix, survival, enriched, verdict):
    methods = {"manaclust": 2, "snf": 2, "kmeans": 1, "nemo": 9}  # The paper did not compare with NEMO.
    cells = grid(data=[f"{prefix}_{number}" for number in range(4)], method=methods, seed=range(5))
    level, ours = cells["method"].map(methods) + jitter(cells), cells["method"] == "manaclust"
    cells = cells.assign(survival=level + survival * ours, enriched=level + enriched * ours)
    found = claim(tcga.manaclust_claims(cells, cells), "On all views")
    assert f"survival {8 + 4 * survival}.0 against 8.0 for snf, a lead of {4 * survival}.0" in found.ours
    assert found.verdict == verdict


@pytest.mark.parametrize(("unseen", "verdict"), [(0.55, "met"), (0.42, "missed")])
def test_joint_clustering_is_held_to_the_best_method_that_ran_on_every_cohort(unseen, verdict):
    ours = {"breast": unseen + 0.01, "sepsis": unseen - 0.01, "ibd": 0.8, "ovarian": 0.6}
    singles = {"strata": 0.3, "strata_partition": 0.3, "nemo": 0.4, "mcca": 0.9, "snf": 0.45}
    cells = []
    for (family, ari), k in itertools.product(ours.items(), ("own k", "known k")):
        cohorts = cohorts_of_family(family)
        for method, own in {"strata": ari, "strata_partition": ari, "pca_kmeans": 1, "coincide": 0.5}.items():
            aris = {f"ari.{name}": own + (at - (len(cohorts) - 1) / 2) / 9 for at, name in enumerate(cohorts)}
            cells.append({"arm": f"together, {k}", "data.family": family, "method": method} | aris)
        cells += [
            {"arm": f"alone, {k}", "family": family, "data": cohort, "method": method, "mean_ari": own}
            for cohort, (method, own) in itertools.product(cohorts, singles.items())
        ]
    scores = pd.DataFrame(cells).assign(status="ok", k=2)
    scores.loc[scores.eval("data == 'breast_nki' and method == 'mcca'"), "status"] = "skipped"
    scores.loc[scores.eval("data == 'breast_nki' and method == 'snf'"), "status"] = "failed"
    blocks = published("families", scores)
    ratio = claim(blocks, "test families, strata's default on the joined cohorts has 1.25")
    assert ratio.verdict == verdict
    assert (
        f"{unseen:.3f} against 0.400 for nemo, each cohort alone; a ratio of {unseen / 0.4:.2f}" in ratio.ours
    )
    lead = claim(blocks, "test families, strata's default on the joined cohorts has a mean")
    assert lead.verdict == verdict and f"for coincide; a difference of {unseen - 0.5:+.3f}" in lead.ours
    # Over all four families, snf's failure on one cohort of three leaves it (0.3 + 3 x 0.45) / 4, above nemo.
    assert "for snf" in claim(blocks, "all families, strata's default on the joined cohorts has 1.25").ours
    assert ("it was missed." in blocks[0]) == (verdict == "missed")
    assert blocks[1].endswith("from that competitor.")
    assert ("difference from the best method for one cohort" in blocks[1]) == (verdict == "missed")


def test_the_slopes_answer_counts_the_tests_at_one_k_and_no_mean_of_two():
    methods = ["slopes_kmedoids", "levels_kmeans"]
    cells = grid(data=["a", "b"], method=methods, k_asked=["auto", "3"], seed=[0])
    cells["logrank_log10_p"] = np.where(cells["k_asked"] == "auto", -9, -1 - (cells["method"] == methods[1]))
    answer = published("slopes_cohorts", cells)[0]
    assert "in 0 of 2 cohorts, and clusters of the levels in 2" in answer and "is -1.00" in answer


@pytest.mark.parametrize(
    ("name", "arm"), [("confounders", "batch alone"), ("validation", "experiments.validation.null_pairs")]
)
def test_trials_that_one_interval_counts_share_no_seed(name, arm):
    """A simulator draws the same noise under one seed, whatever its settings."""
    sweeps = catalog.read_yaml(catalog.BUILT_IN / f"experiment/{name}.yaml")["sweeps"]
    trials = [
        (str(settings["method"]), str(settings["adjust"]), settings["data"], settings["seed"])
        for sweep in sweeps
        if arm in str(sweep.get("scores", sweep.get("arm")))
        for axes in [{"adjust": [None]} | _axes(sweep)]
        for values in itertools.product(*axes.values())
        for settings in [dict(zip(axes, values, strict=True))]
    ]
    assert len(trials) == len(set(trials)) > 100


def test_the_kinds_of_nulls_are_no_transformations_of_one_draw():
    normal, skewed = (strata_nulls.one_population(kind).views["view1"] for kind in ("normal", "skewed"))
    assert abs(stats.spearmanr(normal, skewed, axis=None).statistic) < 0.05
