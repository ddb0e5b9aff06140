"""A panel's features, curve and files, beside its cross-validation done again by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score, recall_score

import stratabench
from stratabench.cohort import Cohort, Views
from stratabench.errors import InputError
from stratabench.transfer.model import Model
from stratabench.transfer.profiles import Profiles
from stratabench.validation import Discovery, choose_panel, selection
from stratabench.validation.panel import _curve_figure, _sections
from stratabench.validation.selection import forward_selection

RNG = np.random.default_rng(0)
LABELS = pd.Series(np.repeat([0, 1, 2], [25, 15, 10])).rename("P{:02}".format)
TABLE = pd.DataFrame(
    RNG.normal(5, 1, (50, 8)) + 0.9 * RNG.normal(size=(3, 8))[LABELS], LABELS.index
).add_prefix("f")


def discovered(tables, labels=LABELS):
    return stratabench.cluster(Cohort(Views(tables)), labels=labels, say=None)


@pytest.fixture(scope="module")
def found():
    return discovered({"rna": TABLE})


@pytest.fixture(scope="module")
def panel(found):
    return choose_panel(found, 3, names={0: "Luminal"}, seed=2)


def best(table, labels, size):
    return table.columns[forward_selection(stats.zscore(table.to_numpy(), ddof=1), labels.to_numpy(), size)]


def by_model(known, new):
    model = Model(LABELS[known.index].to_numpy(), {"rna": Profiles.learn(known, LABELS[known.index])})
    return model.assign(Views({"rna": new}), align="none").groups


def test_the_curve_is_that_of_choosing_and_fitting_again_in_each_fold(found, panel):
    labels, folds = LABELS[found.views.sorted().patients], []
    for held in selection._folds(labels, labels.index.to_series(), 2):
        known, new = TABLE.drop(held), TABLE.loc[held]
        chosen = best(known, LABELS[known.index], 3)
        standard = (TABLE[chosen] - known[chosen].mean()) / known[chosen].std()
        nearest = cdist(standard.loc[held], standard.drop(held).groupby(LABELS).mean()).argmin(axis=1)
        folds.append(
            pd.DataFrame(
                {"all": by_model(known, new), "model": by_model(known[chosen], new[chosen]), "table": nearest}
            )
        )
    guesses = pd.concat(folds).loc[LABELS.index]
    right, z = guesses.eq(LABELS, axis=0).mean(), stats.norm.ppf(0.975)
    wilson = np.sort(np.roots([1 + z**2 / 50, -2 * right["model"] - z**2 / 50, right["model"] ** 2]))
    balanced = balanced_accuracy_score(LABELS, guesses["model"])
    assert panel.curve["features"].tolist() == [2, 3, 5]
    assert panel.curve.loc[1].tolist() == pytest.approx(
        [3, right["model"], *wilson, balanced, right["table"]]
    )
    assert (panel.accuracy, panel.full_accuracy, panel.chance) == (right["model"], right["all"], 0.5)
    assert repr(panel).splitlines()[0] == (
        f"A panel of 3 features of rna gives {right['model']:.0%} of held-out patients their subtype (95% "
        f"interval {wilson[0]:.0%} to {wilson[1]:.0%}). All features give {right['all']:.0%}, applying the "
        f"panel by hand gives {right['table']:.0%}, and putting everyone in the largest group gives 50%."
    )
    for rule, column in (("model", "accuracy"), ("table", "table_accuracy")):
        assert panel.by_group[column].tolist() == pytest.approx(
            recall_score(LABELS, guesses[rule], average=None)
        )
    assert panel.by_group["patients"].tolist() == [25, 15, 10]
    assert f"at {panel.by_group['accuracy'].min():.0%} of its" in panel.summary()[1]
    assert (
        replace(panel, chance=panel.curve["low"][1]).summary()[0]
        == "The panel is not shown to be better than chance."
    )


def test_folds_share_out_each_subtype_and_keep_a_persons_samples_together():
    labels, people = pd.Series(np.repeat([0, 1], [40, 20])), pd.Series(np.arange(60) // 2)
    folds = list(selection._folds(labels, people, 0))
    assert sorted(np.concatenate(folds)) == list(range(60))
    assert [(labels[held].sum(), len(held), people[held].nunique()) for held in folds] == [(4, 12, 6)] * 5
    assert not next(selection._folds(labels, people, 1)).equals(folds[0])


def test_the_table_and_the_model_hold_the_features_that_all_patients_choose(panel, tmp_path):
    chosen = TABLE[best(TABLE, LABELS, 3)]
    centroids = ((chosen - chosen.mean()) / chosen.std()).groupby(LABELS).mean()
    assert panel.save(tmp_path) == tmp_path / "report.html" and not (tmp_path / "normalisers.tsv").exists()
    written = pd.read_csv(tmp_path / "panel.tsv", sep="\t", index_col=0)
    assert written.index.equals(chosen.columns) and written.columns[:3].tolist() == ["mean", "sd", "Luminal"]
    np.testing.assert_allclose(written.T, np.vstack([chosen.mean(), chosen.std(), centroids]), rtol=1e-5)
    stored = Discovery.of(tmp_path, {1: "Basal"})
    assert stored.model.assign(Views({"rna": TABLE}), align="none").groups.equals(by_model(chosen, chosen))
    assert [stored.names(0), stored.names(1), *stored.sizes] == ["Luminal", "Basal", 25, 15, 10]


def test_the_page_has_the_summary_the_curve_with_its_columns_explained_and_the_features(panel):
    answer, curve, features = (section.blocks for section in _sections(panel))
    assert answer[:-2] == panel.summary() and answer[-1].frame.equals(panel.by_group)
    assert curve[-1].frame.equals(panel.curve) and set(curve[-1].columns) == set(panel.curve)
    assert features[-1].frame.set_index("feature").equals(panel.table)


def test_the_figure_draws_the_curve_beside_all_features_and_chance(panel):
    (axes,) = _curve_figure(panel.curve, 0.9, 0.5, 3).axes
    drawn = {line.get_label(): list(line.get_ydata()) for line in axes.lines}
    assert drawn["Panel's model"] == panel.curve["accuracy"].tolist()
    assert drawn["By hand"] == panel.curve["table_accuracy"].tolist()
    assert (drawn["All features"], drawn["Largest group for all"]) == ([0.9] * 2, [0.5] * 2)


@pytest.fixture
def without_fits(monkeypatch):
    """For tests of what is chosen: every held-out patient gets the first label."""

    def held_out(table, labels, held, sizes, risk):
        keys = [("all", 0), *((rule, size) for size in sizes for rule in ("model", "table"))]
        return pd.DataFrame(dict.fromkeys(keys, 0), held)

    monkeypatch.setattr(selection, "_held_out", held_out)


def test_the_curve_runs_to_50_features_or_four_times_the_panel_which_has_500_at_most(without_fits):
    wide = discovered({"rna": pd.DataFrame(RNG.normal(size=(50, 501)), LABELS.index).add_prefix("f")})
    assert choose_panel(wide, 1).curve["features"].tolist() == [1, 2, 5, 10, 20, 50]
    assert choose_panel(wide, 25).curve["features"].max() == 50
    assert choose_panel(wide, 26).curve["features"].max() == 100
    assert len(choose_panel(wide).table) == 30 and len(choose_panel(wide, 500).table) == 500
    with pytest.raises(InputError, match="1 to 500 features, and not 501"):
        choose_panel(wide, 501)


def test_a_feature_must_be_a_number_that_varies_and_that_four_fifths_have(without_fits):
    table = TABLE.assign(f0=TABLE["f0"][10:], f1=TABLE["f1"][11:], f2=1.0, f3=LABELS.astype("category"))
    found = discovered({"rna": table})
    assert set(choose_panel(found, 5).table.index) == {"f0", "f4", "f5", "f6", "f7"}
    with pytest.raises(InputError, match="1 to 5 features"):
        choose_panel(found, 6)


def test_a_panel_needs_ten_patients_of_two_subtypes_in_its_view(without_fits):
    found = discovered({"all": TABLE, "ten": TABLE[::5], "nine": TABLE[5::5], "one": TABLE[:20]})
    assert choose_panel(found, 2, view="ten").view == "ten"
    for view in ("nine", "one"):
        with pytest.raises(InputError, match="needs 10 patients"):
            choose_panel(found, 2, view=view)


def test_the_default_view_is_graded_then_of_genes_then_the_widest():
    genes = ["ESR1", "TP53", "EGFR", "MYC"]
    five, six = (
        pd.DataFrame(np.tile(np.arange(12.0)[:, None] % values, 4), columns=genes) for values in (5, 6)
    )
    views = {
        "calls": five,
        "narrow": TABLE.iloc[:, :2],
        "wide": TABLE.add_prefix("lab "),
        "genes": six.iloc[:, :2],
    }
    chosen = [selection._default_view(Views(dict(list(views.items())[:count]))) for count in (2, 3, 4)]
    assert chosen == ["narrow", "wide", "genes"]
    with pytest.raises(InputError, match="needs a table of measurements"):
        selection._default_view(Views(distance=pd.DataFrame(1 - np.eye(3))))


def test_a_panel_of_counts_names_the_twelve_steadiest_other_features_and_needs_them(without_fits):
    means = np.exp(RNG.normal(5, 1.5, 120) + RNG.normal(0, 0.3, (3, 120))[LABELS])
    counts = pd.DataFrame(RNG.poisson(means * RNG.lognormal(0, 0.3, (50, 1))), LABELS.index).add_prefix("f")
    found = discovered({"rna": counts})
    panel = choose_panel(found, 12)
    others = found.views["rna"].drop(columns=panel.table.index)
    assert panel.normalisers.index.equals((others.std() / others.mean()).sort_values().index[:12])
    assert panel.normalisers.equals(found.fit.preparation.counts["rna"].reference[panel.normalisers.index])
    assert "12 reference features" in panel.summary()[-1]
    targeted = Views({"rna": counts[[*panel.table.index, *panel.normalisers.index]]})
    assert (panel.model.assign(targeted).groups == LABELS).mean() > 0.95
    _, first_step, *_, features, references = _sections(panel)[-1].blocks
    assert "median of those ratios" in first_step and "log2(1 + count / depth)" in first_step
    features, references = (table.frame.set_index("feature") for table in (features, references))
    depths = (counts[references.index] / references["count"]).median(axis=1)
    values = np.log2(1 + counts[features.index].div(depths, axis=0))
    assert (values - found.views["rna"][features.index]).abs().mean(axis=None) < 0.1
    by_hand = cdist((values - features["mean"]) / features["sd"], features.iloc[:, 2:].T).argmin(axis=1)
    assert (by_hand == LABELS).mean() > 0.95
    with pytest.raises(InputError, match="normalisers"):
        panel.model.assign(Views({"rna": counts[panel.table.index]}))
    assert len(panel.model.assign(Views({"rna": counts[panel.table.index]}), align="cohort").table) == 50


def test_the_page_names_the_transform_that_the_files_were_read_with(without_fits, tmp_path):
    TABLE.rename_axis("sample_id").to_csv(tmp_path / "rna.tsv", sep="\t")
    (tmp_path / "cohort.yaml").write_text("files:\n  rna.tsv: {transform: sqrt}\n")
    panel = choose_panel(stratabench.cluster(tmp_path, labels=LABELS, say=None), 2)
    assert _sections(panel)[-1].blocks[1].endswith("For every feature, take the square root.")


def test_a_discovery_needs_a_result_with_two_groups(found):
    with pytest.raises(InputError, match="not a DataFrame"):
        Discovery.of(TABLE)
    with pytest.raises(InputError, match="has one cluster"):
        Discovery.of(replace(found, fits=[replace(found.fit, labels=found.fit.labels.clip(upper=0))]))
    given = Discovery.of(found)
    assert [own.fresh_method.name for own in (given, replace(given, method="nemo"))] == ["strata", "nemo"]


def test_a_panels_model_knows_which_samples_share_a_subject():
    subjects = pd.Series(np.arange(50) // 2, LABELS.index).map("S{}".format)
    found = stratabench.cluster(Cohort(Views({"rna": TABLE}, subjects=subjects)), labels=LABELS, say=None)
    people = choose_panel(found, 3).discovery.model.views["rna"].people
    assert np.bincount(people).tolist() == [2] * 25
