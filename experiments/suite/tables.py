"""The suite's tables and figures."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from stratabench.datasets.families import families
from stratabench.evaluation import Ranking, compare_variants, mean_interval, rankings
from stratabench.evaluation.columns import UNCHECKED
from stratabench.experiments.study import Published
from stratabench.experiments.suite.evidence import HEADLINE, YARDSTICKS, SuiteScores, measured, own_k
from stratabench.experiments.suite.verdicts import families_text
from stratabench.report.blocks import Picture, Table
from stratabench.report.leaderboard.boards import marked, marks_note, met_all
from stratabench.report.leaderboard.comparison import difference_diagram
from stratabench.report.leaderboard.ranking_table import ranking_table
from stratabench.report.leaderboard.variants import PAIRS_CAPTION
from stratabench.report.style import PALETTE, new_figure
from stratabench.report.wording import counted, listed, sentence_case

_UNRANKED = {
    "replication_null": "replication of nulls",
    "false_subtypes": "nulls split",
    "seed_sd_ari": "seed SD of ARI",
}
_COSTS = ["seconds", "peak_mb"]


def extent(evidence: SuiteScores) -> str:
    scores = evidence.scores
    ran = scores[scores["status"] != "skipped"]
    sentences = [
        f"{counted(ran['method'].nunique(), 'method')} on {counted(scores['data'].nunique(), 'cohort')} in "
        f"{families_text(scores['family'].nunique())}."
    ]
    if absent := families().keys() - set(scores["data"]):
        sentences.append(f"{len(absent)} of the suite's {len(families())} cohorts are not in this run.")
    if idle := sorted(set(scores["method"]) - set(ran["method"])):
        sentences.append(f"Skipped on every cohort: {listed(idle, 12)}.")
    if len(failed := ran.loc[ran["status"] != "ok", "method"].value_counts()):
        sentences.append(f"Failed or timed out: {listed(f'{n} of {name}' for name, n in failed.items())}.")
    return " ".join([*sentences, f"The verdicts here are for {next(iter(evidence.tracks))} cohorts."])


def figures(evidence: SuiteScores, track: str) -> Published:
    if not (shown := evidence.headlines(track)):
        return []
    everyone = pd.concat(ranking.table for ranking in shown.values()).drop_duplicates("method")
    methods = marked(everyone.set_index("method"))
    figure = new_figure(2 + 2 * len(shown), 1 + 0.17 * len(methods))
    panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for axes, (stick, ranking) in zip(panels, shown.items(), strict=True):
        table = ranking.table.set_index("method").reindex(methods.index)
        axes.hlines(range(len(methods)), table["low"], table["high"], color=PALETTE[0], lw=1)
        axes.plot(table["mean_rank"], range(len(methods)), "o", markersize=3.5, color=PALETTE[0])
        axes.set(title=f"{stick.name}\n{families_text(int(table['families'].max()))}", xlabel="mean rank")
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.grid(axis="y", color="#EEEEEE")
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(methods)), methods, size=8)
    panels[0].set_ylim(len(methods) - 0.4, -0.6)
    stick, ranking = next(iter(shown.items()))
    caption = f"Mean ranks on {track} cohorts, with 95% intervals over families; 1 is best."
    if not all(met_all(each.table) for each in shown.values()):
        caption += " Each method is ranked among those that ran on the same patients."
    caption = " ".join([caption, *marks_note(everyone)])
    return [Picture("benchmark", caption, figure), difference_diagram(ranking, "differences", stick.name)]


def leaderboard(evidence: SuiteScores) -> Published:
    parts = {}
    for track in evidence.tracks:
        if found := evidence.headlines(track):
            columns = [_standing(ranking, stick.name) for stick, ranking in found.items()]
            table = pd.concat(columns, axis=1)
            facts = pd.concat(ranking.table for ranking in found.values()).set_index("method")
            parts[track] = table.join(facts.filter(["families", "unchecked"]).groupby("method").max())
    caption = (
        "Each method's place, mean rank and mean score by the main measures, on each kind of cohort. The "
        "order is that of the first measure."
    )
    table = pd.concat(parts, names=["cohorts", "method"]).round(4).reset_index() if parts else None
    return [] if table is None else [Table("leaderboard", caption, table)]


def _standing(ranking: Ranking, name: str) -> pd.DataFrame:
    table = ranking.table.set_index("method")
    columns = {
        "place": ranking.places.astype("Int64"),
        "mean rank": table["mean_rank"],
        "score": table["mean_score"],
    }
    return pd.DataFrame(columns, table.index).add_prefix(f"{name}: ")


def for_paper(evidence: SuiteScores, named: Collection[str]) -> Published:
    """The ranking of the main track, and of any other in which a named method competes."""
    tables: Published = []
    for place, (track, scores) in enumerate(evidence.tracks.items()):
        is_wanted = place == 0 or own_k(scores)["method"].isin(named).any()
        if is_wanted and (found := evidence.headlines(track)):
            standings = {
                (sentence_case(stick.name), "score"): ranking.table.set_index("method")
                for stick, ranking in found.items()
            }
            table = ranking_table(f"ranking_{track.replace(' ', '_')}", standings)
            tables.append(replace(table, caption=f"{track.capitalize()}. {table.caption}"))
    return tables


def means(evidence: SuiteScores, track: str) -> Published:
    """One row a method, in the order of the first measure that the track has."""
    found = {stick: one for stick in YARDSTICKS if (one := evidence.ranking(track, stick)) is not None}
    if not found:
        return []
    columns = {
        stick.name: ranking.table.set_index("method")["mean_score"] for stick, ranking in found.items()
    }
    table = pd.concat(columns, axis=1)
    cells = own_k(evidence.tracks[track])
    tuned = [name.removesuffix(" tuned") for name in table.index if name.endswith(" tuned")]
    entrants = cells["method"].where(~cells["method"].isin(tuned), cells["method"] + " tuned")
    cells = cells.assign(method=entrants, one_cluster=cells["k"] < 2)
    rest = _UNRANKED | {"one_cluster": "one cluster"}
    table = table.join(cells.groupby(["method", "family"])[list(rest)].mean().groupby("method").mean())
    by_method = cells.groupby("method")
    # Reference scores have no time or memory, and a median over a few refits would compare with nothing.
    costs = by_method[_COSTS].median().where(by_method[_COSTS].count().eq(by_method.size(), axis=0))
    table = table.join(by_method["k"].median()).join(costs)
    table.insert(0, "families", cells.groupby("method")["family"].nunique())
    if UNCHECKED in cells:
        table["unchecked"] = cells.groupby("method")[UNCHECKED].any()
    caption = (
        f"{track.capitalize()}: means over families; medians of k, time and memory. “Nulls split” is the "
        "share of cohorts without subtypes that a method divides. One cluster has no stability."
    )
    table = table.rename(columns=rest).dropna(axis=1, how="all").round(3).rename_axis("method")
    return [Table(f"means_{track.replace(' ', '_')}", caption, table.reset_index())]


def variants(evidence: SuiteScores, track: str) -> Published:
    """The ablation of each method whose settings the command swept."""
    scores, pairs = {}, []
    for stick in HEADLINE:
        cells = measured(evidence.tracks[track], stick)
        if len(cells) and len(found := compare_variants(cells, stick.column, by=["data"])):
            apart = rankings(cells[cells["method"].isin(found["method"])], stick.column, by=["data"])
            scores[stick.name] = apart.family_means[apart.cells["method"].unique()].mean()
            pairs.append(found.assign(measure=stick.name))
    if not pairs:
        return []
    table = pd.concat(scores, axis=1).round(3).reset_index(names="variant")
    return [
        Table("variants", f"Each variant's means over the families of {track} cohorts.", table),
        Table("variant_pairs", PAIRS_CAPTION, pd.concat(pairs)),
    ]


def details(evidence: SuiteScores, verdicts: pd.DataFrame) -> Published:
    ranks, pairs = [], []
    for track in evidence.tracks:
        for stick in YARDSTICKS:
            if (ranking := evidence.ranking(track, stick)) is not None:
                scores = ranking.family_means[ranking.table["method"]]
                limits = [mean_interval(own)[1:] for _, own in scores.items()]
                table = ranking.table.join(pd.DataFrame(limits, columns=["score_low", "score_high"]))
                ranks.append(table.drop(columns="seed_sd").assign(cohorts=track, measure=stick.name))
                if stick in HEADLINE and track == next(iter(evidence.tracks)):
                    pairs.append(ranking.pairs.assign(measure=stick.name))
    cells = own_k(evidence.scores)
    scored = cells[["family", "data", "method", "n", "k", "mean_ari", "replication", "survival"]]
    return [
        Table("verdicts", "The leader by each measure, with its mean score and 95% interval.", verdicts),
        *([Table("ranks", "Every ranking, with 95% intervals.", pd.concat(ranks).round(4))] if ranks else []),
        *([Table("pairs", "Wilcoxon's tests over families.", pd.concat(pairs))] if pairs else []),
        Table("by_cohort", "Each method on each cohort, at its own k.", scored.round(4)),
    ]
