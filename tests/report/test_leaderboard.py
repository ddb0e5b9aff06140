import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratabench.report.blocks import Picture, Verbatim
from stratabench.report.leaderboard import failures_section, leaderboard_sections
from stratabench.report.leaderboard.comparison import alike_groups
from stratabench.report.page import render_page
from stratabench.report.style import ONE_COLUMN


def run_of(methods=4, data=("a",), seeds=1, **swept):
    """Method m0 is best and dearest; each later one is worse and cheaper."""
    axes = {"data": data, **swept, "seed": range(seeds), "place": range(methods)}
    scores = pd.DataFrame(itertools.product(*axes.values()), columns=list(axes))
    place = scores.pop("place")
    merit = 0.9 - 0.8 * place / methods + np.random.default_rng(0).uniform(0, 0.01, len(place))
    return scores.assign(
        method="m" + place.astype(str),
        status="ok",
        reason="",
        n=100,
        k=3,
        ari=merit,
        logrank_p=10 ** (-4 * merit),
    ).assign(enriched=np.nan, seconds=10.0**-place, peak_mb=5.0 + place)


def blocks_of(scores):
    blocks = [block for section in leaderboard_sections(scores) for block in section.blocks]
    named = {block.name: block for block in blocks if not isinstance(block, str)}
    return named, " ".join(block for block in blocks if isinstance(block, str))


def test_one_data_set_gives_scores_and_no_statistics_over_data_sets():
    blocks, text = blocks_of(run_of())
    assert set(blocks) == {"leaderboard", "cost", "ranking"}
    assert blocks["leaderboard"].frame["method"].tolist() == ["m0", "m1", "m2", "m3"]
    assert "Known classes: m0 leads, with ARI = 0.906" in text
    assert "Survival: m0 leads, with −log10 p = 3.63" in text


def test_many_data_sets_give_ranks_a_diagram_and_a_heat_map_for_each_kind_of_truth():
    scores = run_of(data=list("abcdefghijklmnopqrst"))
    with_classes = scores["data"] < "k"
    scores = scores.assign(
        ari=scores["ari"].where(with_classes), logrank_p=scores["logrank_p"].mask(with_classes)
    )
    blocks, text = blocks_of(scores)
    for score in ("ari", "logrank_p"):
        assert blocks[f"ranks_{score}"].frame["mean_rank"].tolist() == [1, 2, 3, 4]
        assert blocks[f"heat_map_{score}"].figure.axes[0].images[0].get_array().shape == (10, 4)
        assert f"critical_difference_{score}" in blocks
    assert text.count("ahead of 3 of its 3 rivals") == 2


def test_each_swept_setting_has_a_curve_in_numeric_order():
    scores = run_of(**{"data.n": [1000, 50, 200], "data.noise": [1], "k_asked": ["auto", "3"]}).drop(
        columns="ari"
    )
    blocks, _ = blocks_of(scores)
    size, k = blocks["settings_logrank_p"].figure.axes
    expected = (
        -np.log10(scores[scores["method"] == "m0"].set_index("data.n")["logrank_p"]).groupby(level=0).mean()
    )
    assert size.lines[0].get_xydata() == pytest.approx(expected.reset_index().to_numpy())
    assert [label.get_text() for label in k.get_xticklabels()] == ["3", "auto"]


def test_each_value_of_a_methods_setting_is_ranked_apart():
    scores = pd.concat(
        [run_of(2).assign(**{"params.m0.depth": [1, np.nan]}), run_of(1).assign(**{"params.m0.depth": 2})]
    )
    blocks, _ = blocks_of(scores)
    assert blocks["leaderboard"].frame["method"].str.startswith("m0 depth=").sum() == 2
    assert "settings_ari" in blocks


def test_every_skip_and_failure_is_listed_with_failures_first():
    scores = run_of(seeds=2)
    for method, status in (("m0", "skipped"), ("m1", "timeout")):
        scores.loc[scores["method"] == method, ["status", "reason", "ari", "logrank_p"]] = (
            status,
            "why",
            None,
            None,
        )
    blocks, text = blocks_of(scores)
    assert blocks["unfinished"].frame.to_numpy().tolist() == [
        ["timeout", "m1", "a", "why", 2, "0, 1"],
        ["skipped", "m0", "a", "why", 2, "0, 1"],
    ]
    assert "8 fits: 4 finished, 2 skipped, 2 timed out" in text
    assert "m2 leads" in text


def test_a_method_that_labelled_other_patients_is_named_and_not_ranked():
    scores = run_of(data=list("abcdef"))
    scores.loc[scores["method"] == "m0", "n"] = 120
    _, text = blocks_of(scores)
    assert "m1 leads" in text
    assert "no rank: m0" in text
    assert "m0 scored higher" in text


@pytest.mark.parametrize(
    "scores",
    [
        run_of(1),
        run_of(1, data=("a", "b")).drop(columns="logrank_p"),
        run_of(2).assign(status="failed", ari=np.nan, logrank_p=np.nan),
        run_of(2).assign(ari=np.nan, logrank_p=np.nan),
        run_of(2, data=("a", "b")).assign(ari=1.0, logrank_p=np.nan, peak_mb=0.0, method=["$x^", "<b>"] * 2),
        run_of().iloc[:0],
    ],
)
def test_the_smallest_and_oddest_runs_still_make_a_page(scores, tmp_path):
    page = render_page("Run", leaderboard_sections(scores), tmp_path).read_text()
    assert f"{len(scores)} fit" in page
    assert "<b>" not in page


@given(st.integers(2, 12), st.floats(0, 1), st.integers(0, 100))
def test_two_methods_share_a_group_exactly_when_they_do_not_differ(count, share, seed):
    differ = np.triu(np.random.default_rng(seed).random((count, count)) < share, 1)
    groups = alike_groups(differ | differ.T)
    for i, j in itertools.combinations(range(count), 2):
        assert any({i, j} <= set(group) for group in groups) != differ[i, j]


def test_the_diagram_shows_the_tests_of_the_table():
    scores = run_of(8, data=[f"d{number}" for number in range(20)]).drop(columns="logrank_p")
    scores["ari"] += np.random.default_rng(1).normal(0, 0.2, len(scores))
    blocks, _ = blocks_of(scores)
    ranks, bars = blocks["critical_difference_ari"].figure.axes
    names = [label.get_text() for label in ranks.get_yticklabels()]
    columns = {name: {x for x, y in bars.lines[0].get_xydata() if names[int(y)] == name} for name in names}
    pairs = blocks["pairs_ari"].frame
    assert 0 < (pairs["p_holm"] <= 0.05).mean() < 1
    for pair in pairs.itertuples():
        assert columns[pair.first].isdisjoint(columns[pair.second]) == (pair.p_holm <= 0.05)


def test_groups_of_methods_that_never_met_are_not_said_to_differ():
    scores = run_of(data=list("abcdefghij"))
    scores.loc[scores["method"] > "m1", "n"] = 120
    assert "never ran on the same" in blocks_of(scores)[0]["critical_difference_ari"].caption


@pytest.mark.parametrize(("data", "possible"), [("abcdefg", False), ("abcdefgh", True)])
def test_the_page_says_when_too_few_data_sets_allow_no_significance(data, possible):
    text = blocks_of(run_of(data=list(data)))[1]
    assert ("ahead of 3 of" in text, "takes 8 independent data sets" in text) == (possible, not possible)


def test_the_spread_over_seeds_is_shown():
    scores = run_of(2, seeds=3)
    expected = scores.groupby("method")["ari"].std().tolist()
    assert blocks_of(scores)[0]["leaderboard"].frame["seed SD, ARI"].tolist() == pytest.approx(expected)


def test_a_verdict_names_the_data_without_the_score_and_what_the_lead_rests_on():
    scores = run_of(2, data=("a", "b", "c", "d"))
    scores.loc[scores["data"] == "d", "logrank_p"] = np.nan
    scores.loc[scores["data"].isin(["b", "c"]), "logrank_p"] = 1.0
    survival = next(each for each in leaderboard_sections(scores)[0].blocks if each.startswith("Survival"))
    assert "did better in 1 and worse in 0 of 3 independent data sets" in survival
    assert survival.endswith("Not counted, for lack of this score: d.")


def test_failures_are_announced_with_their_traceback():
    scores = run_of().assign(traceback=None)
    scores.loc[1, ["status", "reason", "ari", "traceback"]] = (
        "failed",
        "No luck.",
        None,
        "a.py\n ~^~\nValueError",
    )
    sentence, _, lines = failures_section(scores).blocks
    assert "1 of 4 fits failed" in sentence
    assert isinstance(lines, Verbatim) and lines == "a.py\nValueError"


def test_a_grid_on_several_data_sets_enters_once_and_keeps_its_curve():
    grid = run_of(1, data=list("abc"), **{"params.m0.depth": [1, 2]})
    blocks, _ = blocks_of(pd.concat([grid, run_of(2, data=list("abc")).query("method == 'm1'")]))
    assert blocks["ranks_ari"].frame["method"].tolist() == ["m0 tuned", "m1"]
    assert len(blocks["settings_ari"].figure.axes[0].lines[0].get_xdata()) == 2


def test_second_of_two_is_two_and_the_page_says_of_how_many():
    visits = run_of(1, data=("c",)).assign(method="slopes")
    scores = pd.concat([run_of(2, data=("a", "b")), visits])
    blocks, text = blocks_of(scores)
    table = blocks["leaderboard"].frame.set_index("method")
    assert table.loc["m1", ["rank, survival", "of, survival"]].tolist() == [2, 2]
    assert "m0 leads over 2 data sets, with a mean rank of 1.0 of 2." in text
    picture = leaderboard_sections(scores)[0].blocks[-2]
    assert picture.figure.axes[0].get_yticklabels()[1].get_text() == "m1 (of 2)"


def test_on_one_data_set_a_method_does_not_lead_by_the_seeds_that_it_finished():
    scores = run_of(2, seeds=2)
    scores.loc[0, ["status", "ari", "logrank_p"]] = "timeout", None, None
    assert "Known classes: m1 leads" in blocks_of(scores)[1]


def test_each_variant_has_its_row_beneath_the_tuned_one_and_is_compared_in_pairs():
    grid = run_of(1, data=list("abcdefgz"), **{"params.m0.depth": [2, 4, 8]})
    grid["ari"] -= grid["params.m0.depth"] / 100
    grid["k"] = grid["params.m0.depth"]
    scores = pd.concat([grid, run_of(2, data=list("abcdefgz")).query("method == 'm1'")])
    scores = scores.assign(ari=scores["ari"].where(scores["data"] != "z"), logrank_p=np.nan)
    blocks, text = blocks_of(scores)
    table = blocks["leaderboard"].frame.set_index("method")
    assert table.index.tolist() == ["m0 tuned", "m0 depth=2", "m0 depth=4", "m0 depth=8", "m1"]
    means = scores.groupby("params.m0.depth")["ari"].mean().tolist()
    assert table["ARI"].iloc[:4].tolist() == pytest.approx([means[0], *means])
    assert table["k"].tolist() == [2, 2, 4, 8, 3]
    assert table["rank, known classes"].dropna().to_dict() == {"m0 tuned": 1, "m1": 2}
    pairs = blocks["variant_pairs_ari"].frame
    assert pairs["mean_difference"].tolist() == pytest.approx([0.02, 0.06, 0.04], abs=0.005)
    assert "of 3 pairs of variants, 3 differ significantly over 7 families" in text


def test_every_figure_has_a_form_for_a_phone_that_holds_its_labels():
    data = [f"cohort_with_a_rather_long_name_{number}" for number in range(8)]
    grid = run_of(1, data=data, **{"params.m0.number_of_components": [2, 4]})
    others = run_of(4, data=data).query("method != 'm0'")
    others["method"] = "consensus_clustering_adapted_" + others["method"]
    others.loc[others.index[0], ["status", "ari"]] = "skipped", np.nan
    sections = leaderboard_sections(pd.concat([grid, others]).assign(logrank_p=np.nan))
    pictures = [block for section in sections for block in section.blocks if isinstance(block, Picture)]
    assert len(pictures) == 7
    for picture in pictures:
        figure = picture.narrow()
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
        assert figure.get_figwidth() == ONE_COLUMN and box.x0 >= 0 and box.x1 <= ONE_COLUMN, picture.name
