"""The numbers of `validate`, each worked out again from the labels that it assigned."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats
from sklearn.metrics import adjusted_rand_score, jaccard_score
from support import same_partition

import stratabench
from stratabench.validation import validate
from stratabench.validation.prognosis import pooled

CENTROIDS = np.kron(np.eye(3), np.ones(10))
RATIO = ["hazard_ratio", "low", "high"]
POOLED = "the pooled cohorts"
SMALLEST_P = 1 / 1000  # Of 999 draws.


def simulated(seed, sizes, hazards=(1, 1, 1), distance=3.0):
    """The tables of a cohort whose subtypes each raise ten genes by `distance` deviations."""
    rng, subtypes = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    ids = pd.Index([f"S{seed}_{number}" for number in range(len(subtypes))], name="sample_id")
    values = 8 + distance * CENTROIDS[subtypes] + rng.normal(size=(len(ids), 30))
    death, end = rng.exponential(5 / np.array(hazards)[subtypes]), rng.uniform(4, 15, len(ids))
    return {
        "rna": pd.DataFrame(values, ids).add_prefix("gene"),
        "survival": pd.DataFrame({"time": np.minimum(death, end), "event": (death < end).astype(int)}, ids),
        "labels": pd.DataFrame({"truth": subtypes}, ids),
    }


def discovered(tables, **options):
    return stratabench.cluster(tables, labels=tables["labels"]["truth"], say=None, **options)


def assigned(validation, cohort=None, column="cluster"):
    table = validation.labels.set_index("sample_id")
    return (table if cohort is None else table[table["cohort"] == cohort])[column].astype(int)


def by_cohort(table):
    return [rows.set_index("cluster") for _, rows in table.groupby("cohort", sort=False)]


def cox(labels, survival):
    """lifelines' fit of each subtype against the rest."""
    rows = {}
    for subtype in np.unique(labels):
        table = survival.join((labels == subtype).rename("own"), how="inner")
        fit = CoxPHFitter().fit(table, "time", "event", fit_options={"precision": 1e-12}).summary.loc["own"]
        rows[subtype] = {
            "patients": table["own"].sum(),
            "events": table.loc[table["own"], "event"].sum(),
            "hazard_ratio": fit["exp(coef)"],
            "low": fit["exp(coef) lower 95%"],
            "high": fit["exp(coef) upper 95%"],
            "effect": fit["coef"],
            "variance": fit["se(coef)"] ** 2,
            "two_sided": fit["p"],
        }
    return pd.DataFrame(rows).T


def dersimonian_laird(effects, variances):
    """Equations of DerSimonian and Laird (1986), with Higgins and Thompson's I squared."""
    weights, freedom = 1 / variances, len(effects) - 1
    q = np.sum(weights * effects**2) - np.sum(weights * effects) ** 2 / np.sum(weights)
    tau_squared = max(0, (q - freedom) / (np.sum(weights) - np.sum(weights**2) / np.sum(weights)))
    variance = 1 / np.sum(1 / (variances + tau_squared))
    effect = variance * np.sum(effects / (variances + tau_squared))
    low, high = np.exp(stats.norm.interval(0.95, effect, np.sqrt(variance)))
    return {
        "hazard_ratio": np.exp(effect),
        "low": low,
        "high": high,
        "two_sided": stats.chi2.sf(effect**2 / variance, 1),
        "i_squared": max(0, (q - freedom) / q),
        "heterogeneity_p": stats.chi2.sf(q, freedom),
    }


def assert_hazards(table, new, first):
    """`table` has the ratios of `new`, beside those of `first`."""
    columns = ["patients", "events", *RATIO]
    np.testing.assert_allclose(table[columns].astype(float), new[columns], rtol=1e-3)
    np.testing.assert_allclose(table["discovery_ratio"], first["hazard_ratio"], rtol=1e-3)
    np.testing.assert_allclose(table["p"], new["two_sided"], rtol=1e-2)


FIRST = simulated(0, [70, 40, 25], hazards=[1, 3, 0.4])
ALIKE = simulated(1, [30, 50, 40], hazards=[1, 3, 0.4])
REVERSED = simulated(2, [45, 25, 30], hazards=[1, 0.5, 2])
LOPSIDED = simulated(3, [80, 20, 3], hazards=[1, 2, 1])
COHORTS = [ALIKE, REVERSED, LOPSIDED]


@pytest.fixture(scope="module")
def found():
    return discovered(FIRST)


@pytest.fixture(scope="module")
def first():
    return cox(FIRST["labels"]["truth"], FIRST["survival"])


@pytest.fixture(scope="module")
def validation(found):
    return found.validate(COHORTS)


@pytest.fixture(scope="module")
def fits(validation):
    return [cox(assigned(validation), cohort["survival"]) for cohort in COHORTS]


def test_sizes_and_shares_count_the_assigned_patients(validation):
    for table, cohort in zip(by_cohort(validation.replication), COHORTS, strict=True):
        labels = assigned(validation)[cohort["rna"].index]
        assert labels.eq(cohort["labels"]["truth"]).all()
        assert table["patients"].to_dict() == labels.value_counts().to_dict()
        assert table["share"].to_dict() == pytest.approx(labels.value_counts(normalize=True).to_dict())
        assert table["discovery_share"].tolist() == pytest.approx([70 / 135, 40 / 135, 25 / 135])


def test_hazard_ratios_are_coxs_and_p_is_two_sided(validation, fits, first):
    tables = by_cohort(validation.survival)
    for table, fit in zip(tables[:3], fits, strict=True):
        assert_hazards(table, fit, first)


def test_pooled_ratios_have_random_effects_and_leave_the_discovery_out(validation, fits, first):
    table = validation.survival.query("cohort == @POOLED").set_index("cluster")
    groups = pd.concat(fits).groupby(level=0)
    expected = pd.DataFrame([dersimonian_laird(own["effect"], own["variance"]) for _, own in groups])
    assert_hazards(table, expected.join(groups[["patients", "events"]].sum()), first)
    assert table["i_squared"].tolist() == pytest.approx(expected["i_squared"].tolist(), abs=1e-3)
    np.testing.assert_allclose(table["heterogeneity_p"], expected["heterogeneity_p"], rtol=1e-2)
    assert expected["i_squared"].max() > 0.8


def test_cohorts_that_agree_are_pooled_with_fixed_effects(validation):
    one = validation.cohorts["cohort"].hazards
    both = pooled(pd.concat([one, one]))
    assert both["i_squared"].tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    np.testing.assert_allclose(both["hazard_ratio"], one["hazard_ratio"])
    np.testing.assert_allclose(both["high"] / both["low"], (one["high"] / one["low"]) ** np.sqrt(0.5))


def test_the_sentences_on_survival_allow_for_the_number_of_tests(found, first):
    cohort = simulated(26, [40, 40, 40], hazards=[1, 2, 0.8])
    validation = found.validate(cohort)
    fit = cox(assigned(validation), cohort["survival"])
    p = fit["two_sided"]
    assert p[1] < 0.05 / 3 and min(p[0], p[2]) > 0.05 / 2
    stepped = np.maximum.accumulate(np.sort(p) * [3, 2, 1]).clip(max=1)
    assert np.sort(validation.survival["adjusted_p"]) == pytest.approx(stepped, rel=1e-2)
    undirected, confirmed, rest = [line for line in validation.summary() if "direction" in line]
    assert "no clear difference" in undirected and "Group 0, with hazard ratio" in undirected
    ratio, low, high = fit.loc[1, RATIO]
    assert "1 does worse" in confirmed and f"against {first.loc[1, 'hazard_ratio']:.2f}" in confirmed
    assert f"hazard ratio {ratio:.2f} (95% interval {low:.2f} to {high:.2f}; p = {p[1]:.2g}," in confirmed
    assert f"corrected p = {3 * p[1]:.2g})" in confirmed
    assert "not confirmed after Holm's correction for 3 tests" in rest


def test_a_reversed_effect_and_cohorts_that_disagree_are_named(validation):
    findings = [table["finding"][[1, 2]].tolist() for table in by_cohort(validation.survival)]
    assert findings[:2] == [["confirmed"] * 2, ["reversed"] * 2] and findings[3] == ["not confirmed"] * 2
    text = repr(validation)
    assert "in cohort (2): Group 1 does better than the rest, so the discovery's effect is reversed" in text
    assert "The cohorts disagree on the unnamed endpoint for Group 1" in text
    assert "do not name their endpoint" in text


def with_endpoints(tables, **times):
    columns = {f"{name}_{part}": own[part] for name, own in times.items() for part in ("time", "event")}
    return {"rna": tables["rna"], "labels": tables["labels"]} | (
        {"survival": pd.DataFrame(columns)} if times else {}
    )


def test_endpoints_are_matched_by_name_and_only_like_ones_are_pooled():
    def other(seed, sizes, tables):
        return simulated(seed, sizes, hazards=[1, 0.3, 2])["survival"].set_axis(tables["rna"].index)

    first_pfs, new_pfs = other(11, [70, 40, 25], FIRST), other(12, [30, 50, 40], ALIKE)
    found = discovered(with_endpoints(FIRST, OS=FIRST["survival"], PFS=first_pfs))
    validation = found.validate(
        [
            with_endpoints(ALIKE, OS=ALIKE["survival"], PFS=new_pfs),
            with_endpoints(REVERSED, progression_free=REVERSED["survival"]),
            with_endpoints(LOPSIDED, DSS=LOPSIDED["survival"]),
            with_endpoints(simulated(13, [10, 10, 10])),
        ]
    )
    tables = dict(iter(validation.survival.groupby(["cohort", "endpoint"])))
    assert set(tables) == {
        *[("cohort", "OS"), ("cohort", "PFS"), ("cohort (2)", "PFS"), ("cohort (3)", "DSS"), (POOLED, "PFS")]
    }
    expected = cox(assigned(validation), new_pfs), cox(FIRST["labels"]["truth"], first_pfs)
    assert_hazards(tables["cohort", "PFS"], *expected)
    assert tables[POOLED, "PFS"]["patients"].sum() == 220
    text = repr(validation)
    assert "not pooled: OS is from cohort; PFS is from cohort and cohort (2); DSS is from cohort (3)" in text
    assert (
        "for OS in the discovery cohort" in text and "PFS in the pooled cohorts: Group 1 does better" in text
    )
    assert "Survival is not tested in cohort (4), which has no survival data." in text


@pytest.mark.parametrize("rename", [str, "other_{}".format])
def test_patients_of_two_cohorts_are_pooled_once(found, first, rename):
    again = {name: pd.concat([ALIKE[name][::2].rename(rename), LOPSIDED[name]]) for name in ALIKE}
    again["rna"] = again["rna"] * 2 + 5
    validation = found.validate([ALIKE, again])
    _, second, both = by_cohort(validation.survival)
    assert_hazards(second, cox(assigned(validation, "cohort (2)"), LOPSIDED["survival"]), first)
    assert both["patients"].sum() == 223 == validation.replication["patients"].sum()
    assert "60 patients also in cohort are counted only once" in repr(validation)


def test_a_patient_counts_for_survival_in_the_cohort_that_has_it(found, first):
    validation = found.validate([{"rna": ALIKE["rna"]}, ALIKE])
    assert_hazards(validation.survival, cox(assigned(validation, "cohort"), ALIKE["survival"]), first)
    assert by_cohort(validation.replication)[1]["verdict"].tolist() == ["too few"] * 3


def test_a_panels_folder_knows_its_endpoint_and_its_own_patients(tmp_path):
    discovered(with_endpoints(FIRST, RFS=FIRST["survival"])).panel(6).save(tmp_path)
    new = {name: pd.concat([ALIKE[name], FIRST[name][::5].rename("again_{}".format)]) for name in ALIKE}
    validation = validate(tmp_path, with_endpoints(new, RFS=new["survival"]))
    assert validation.survival["patients"].sum() == 120
    assert set(validation.survival["discovery_endpoint"]) == {"RFS"}


def test_two_subtypes_make_one_test_of_survival():
    cohort = simulated(42, [40, 40], hazards=[1, 1.6])
    validation = discovered(simulated(5, [40, 40], hazards=[1, 3])).validate(cohort)
    assert 0.05 / 2 < cox(assigned(validation), cohort["survival"]).loc[1, "two_sided"] < 0.05
    (line,) = [line for line in validation.summary() if "direction" in line]
    assert "1 does worse" in line


def test_holms_correction_counts_the_subtypes_that_were_tested(validation):
    """No draw reaches subtypes this far apart, so each p was the smallest possible before the correction."""
    three, _, two = by_cohort(validation.replication)
    assert three["verdict"].tolist() == ["replicates"] * 3
    assert two["verdict"].tolist() == ["replicates", "replicates", "too few"]
    for name in ("marker_p", "separation_p"):
        assert three[name].tolist() == pytest.approx([3 * SMALLEST_P] * 3)
        assert two[name].tolist() == pytest.approx([2 * SMALLEST_P] * 2 + [np.nan], nan_ok=True)
    assert three["border_p"].tolist() == pytest.approx([SMALLEST_P] * 3)


def test_holms_correction_steps_down(found):
    """It multiplies the smallest of three p by 3 and the others by 2 and 1, and keeps them in order."""
    cohorts = [simulated(seed, [30, 30, 30], distance=0.6) for seed in range(10, 14)]
    tables = by_cohort(found.validate(cohorts, align="none").replication)
    counts = [np.sort(table[name]) / SMALLEST_P for table in tables for name in ("marker_p", "separation_p")]
    counts = np.round(counts).astype(int)
    is_product = counts % [3, 2, 1] == 0
    is_carried = np.diff(counts, prepend=0) == 0
    assert (is_product | is_carried | (counts == 1000)).all()
    assert (counts[counts < 1000] % 3).any()  # Which Bonferroni's would not give.


def test_agreement_with_a_fresh_clustering_is_scikit_learns():
    cohort = simulated(6, [40, 30, 20])
    # Other genes split this cohort more strongly than two of the subtypes do.
    cohort["rna"] += np.outer(np.arange(90) % 2, np.resize([2.5, -2.5], 30))
    found = stratabench.cluster(FIRST, method="kmeans", k=3, say=None)
    validation = found.validate(cohort, align="none")
    labels, fresh = assigned(validation), assigned(validation, column="fresh_cluster")
    alone = stratabench.cluster(cohort, method="kmeans", k=3, say=None)
    assert same_partition(fresh, alone.labels["cluster"])
    ari = adjusted_rand_score(labels, fresh)
    best = [max(jaccard_score(labels == own, fresh == other) for other in range(3)) for own in range(3)]
    assert 0.05 < ari < 0.8
    assert validation.replication["fresh_ari"].tolist() == pytest.approx([ari] * 3)
    assert validation.replication["fresh_jaccard"].tolist() == pytest.approx(best)
    assert f"ARI {ari:.2f}" in validation.summary()[0]


def sampled_again(tables, people):
    """A second sample of each of `people`, which only the metadata gives away."""
    rng, ids = np.random.default_rng(len(people)), tables["rna"].index
    again = {name: table.loc[people] for name, table in tables.items()}
    again["rna"][:] = 8 + 3 * CENTROIDS[again["labels"]["truth"]] + rng.normal(size=(len(people), 30))
    both = {name: pd.concat([tables[name], again[name].rename("{}b".format)]) for name in tables}
    return both | {"metadata": pd.DataFrame({"subject": [*ids, *people]}, both["rna"].index)}


def test_a_subjects_samples_count_once_in_either_cohort(first):
    found = discovered(sampled_again(FIRST, FIRST["rna"].index[60:100]))
    validation = found.validate(sampled_again(ALIKE, ALIKE["rna"].index[20:70]))
    assert len(validation.labels) == 170
    assert validation.replication["patients"].tolist() == [30, 50, 40]
    assert validation.replication["share"].tolist() == pytest.approx([30 / 120, 50 / 120, 40 / 120])
    assert_hazards(validation.survival, cox(assigned(validation), ALIKE["survival"]), first)


def test_the_discoverys_patients_are_no_evidence_under_other_names(found, first):
    old = {name: table[::5].rename("again_{}".format) for name, table in FIRST.items()}
    validation = found.validate({name: pd.concat([ALIKE[name], old[name]]) for name in ALIKE})
    assert validation.replication["patients"].tolist() == [30, 50, 40]
    assert_hazards(validation.survival, cox(assigned(validation), ALIKE["survival"]), first)


def in_batches(tables, names, shift=0.0):
    second = np.arange(len(tables["rna"])) % 2
    return tables | {
        "rna": tables["rna"] + shift * np.outer(second - 0.5, CENTROIDS[0] - CENTROIDS[1]),
        "metadata": pd.DataFrame({"batch": np.array(names)[second]}, tables["rna"].index),
    }


def test_another_studys_batch_1_does_not_get_the_discoverys_adjustment(tmp_path):
    found = discovered(in_batches(FIRST, ["batch 1", "batch 2"], shift=5), adjust="batch")
    namesake, truth = in_batches(ALIKE, ["batch 1", "batch 2"]), ALIKE["labels"]["truth"]
    assert found.predict(namesake)["cluster"].eq(truth).all()
    found.save(tmp_path, report=False)
    validation = validate(tmp_path, [namesake, in_batches(ALIKE, ["north", "south"])])
    pd.testing.assert_frame_equal(*(rows.drop(columns="cohort") for rows in by_cohort(validation.labels)))
    assert assigned(validation).eq(truth[assigned(validation).index]).all()


def with_visits(seed, late_slope=0.0):
    """Two subtypes whose markers part until time 2, and then all follow `late_slope`, until death."""
    tables, rng = simulated(seed, [70, 50], hazards=[1, 2.5]), np.random.default_rng(seed)
    visits = tables["labels"].join(tables["survival"]).reset_index()
    visits = visits.merge(pd.Series(np.arange(0, 5, 0.5), name="visit"), how="cross").query("visit < time")
    times = visits["visit"].to_numpy()
    course = (2 * visits["truth"] - 1) * np.minimum(times, 2) + late_slope * np.maximum(times - 2, 0)
    markers = {name: course + rng.normal(0, 0.4, len(times)) for name in ("crp", "albumin")}
    del tables["rna"]
    return tables | {"visits": pd.DataFrame({"time": times} | markers).set_index(visits["sample_id"])}


def test_the_discoverys_landmark_cuts_the_visits_and_starts_the_clock():
    tables, new = with_visits(7), with_visits(8)
    found = stratabench.cluster(tables, method="slopes_fuzzy", k=2, landmark=2, say=None)
    validation = found.validate(new)
    first, second = (
        cox(labels[labels >= 0], own["survival"].query("time > 2").eval("time = time - 2"))
        for labels, own in ((found.labels["cluster"], tables), (assigned(validation), new))
    )
    assert second["patients"].sum() < validation.replication["patients"].sum() - 10
    assert_hazards(validation.survival, second, first)
    pd.testing.assert_frame_equal(found.validate(with_visits(8, late_slope=30)).labels, validation.labels)


def test_a_discovery_that_shows_no_effect_has_no_direction_to_confirm_or_reverse():
    tables = simulated(0, [70, 40, 25], hazards=[1, 1, 1])
    first = cox(tables["labels"]["truth"], tables["survival"])
    assert ((first["low"] < 1) & (first["high"] > 1)).all()
    validation = discovered(tables).validate([ALIKE, REVERSED])
    assert set(validation.survival["finding"]) == {"no direction"}
    ends = validation.survival[["discovery_low", "discovery_high"]][:3]
    np.testing.assert_allclose(ends, first[["low", "high"]], rtol=1e-3)
    text = repr(validation)
    assert "in the discovery's direction" not in text and "reversed" not in text
    assert f"against {first['hazard_ratio'][1]:.2f} ({first['low'][1]:.2f} to {first['high'][1]:.2f})" in text
