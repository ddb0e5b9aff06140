"""The ranking as a paper prints it, and the sentences that say how it was made."""

from collections.abc import Mapping

import pandas as pd

from stratabench.report.blocks import Section, Table
from stratabench.report.leaderboard.boards import Board, marked, marks_note, met_all
from stratabench.report.wording import cell_text, counted, listed

RANKING_REFERENCE = "Demšar 2006, JMLR 7:1"
HOW_RANKED = (
    "Scores were averaged over seeds. Two methods were compared on each data set where both were tried on "
    "the same patients, and a method that failed, timed out or had no score under any seed ranked last "
    "there. Related data sets formed a family, which counted once. A method's mean rank is 1 plus, for each "
    "rival, the share of their comparisons that it lost; its 95% interval is a Bayesian bootstrap over "
    "families. Pairs of methods were tested by Wilcoxon's signed-rank test over families, with Holm's "
    f"correction for all pairs ({RANKING_REFERENCE})."
)
HOW_TUNED = (
    "A method that is called tuned ran at several settings, and was scored on each family at the setting "
    "that did best on the other families."
)
_SCORES = {
    "ari": "the adjusted Rand index (ARI) with the known classes",
    "logrank_p": "−log10 p of the log-rank test of survival between the clusters",
    "replication": "the ARI between labels carried to another cohort and that cohort's own",
    "enriched": "the number of clinical variables that differed between the clusters",
    "stability": "the ARI with refits on parts of the cohort",
    "silhouette": "the mean silhouette",
}


def ranking_section(boards: list[Board]) -> Section:
    if not boards:
        return Section("Table for a paper", [])
    scores = (
        _SCORES.get(column.name, f"{column.label} ({'higher' if column.sign > 0 else 'lower'} is better)")
        for column in (board.column for board in boards)
    )
    statements = [f"Each fit was scored, where the data allowed, by {listed(scores, len(boards))}."]
    if any(board.has_several_data_sets and len(board.ranking.pairs) for board in boards):
        statements.append(HOW_RANKED)
    if any(len(board.ranking.tuning) for board in boards):
        statements.append(HOW_TUNED)
    standings = {(board.column.title, board.column.label): board.standings for board in boards}
    return Section("Table for a paper", [ranking_table("ranking", standings)], methods=tuple(statements))


def ranking_table(name: str, standings: Mapping[tuple[str, str], pd.DataFrame]) -> Table:
    """`standings` has each ranking's table by method, under its title and the label of its score."""
    columns, extents, ranked = {}, [], []
    for (title, label), table in standings.items():
        table = table.set_axis(marked(table))
        if table["data_sets"].max() > 1 and table["of"].max() > 1:
            ranked.append(table)
            columns[f"{title}: mean rank"] = table.apply(_rank_text, axis=1, say_of=not met_all(table))
        columns[f"{title}: {label}"] = _score_texts(table["mean_score"])
        count, families = (int(table[extent].max()) for extent in ("data_sets", "families"))
        extents.append(
            f"{title}, {counted(count, 'data set')}" + f" in {families} families" * (1 < families < count)
        )
    caption = ["Ranking of the methods.\nScores are means over the fits that finished."]
    if ranked:
        caption.append("Mean ranks have 95% intervals in brackets, and 1 is best.")
    if not all(map(met_all, ranked)):
        caption.append("Each method is ranked among those that ran on the same patients.")
    caption += [f"The most data that one method had: {'; '.join(extents)}.", *marks_note(*standings.values())]
    frame = pd.concat(columns, axis=1).fillna("").reset_index(names="Method")
    return Table(name, " ".join(caption), frame, for_paper=True)


def _rank_text(row: pd.Series, say_of: bool) -> str:
    if pd.isna(row["mean_rank"]):
        return ""
    limits = "" if pd.isna(row["low"]) else f" ({row['low']:.1f} to {row['high']:.1f})"
    return f"{row['mean_rank']:.1f}{limits}" + f" of {row['of']:.0f}" * say_of


def _score_texts(scores: pd.Series) -> pd.Series:
    """With the same decimals, unless they would hide the largest."""
    largest = scores.abs().max()
    if not 0.05 <= largest < 1e6:
        return scores.map(cell_text)
    decimals = 3 if largest <= 1 else 2 if largest < 100 else 0
    return scores.dropna().map(lambda score: f"{score:z.{decimals}f}".replace("-", "−"))
