"""The scores by which a run can be ranked."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from stratabench.evaluation import Column, Ranking, rankings
from stratabench.report.blocks import Table
from stratabench.report.style import ONE_COLUMN, TWO_COLUMNS
from stratabench.report.wording import short_names

_LONGEST_LABEL = 44
_LONGEST_NARROW_LABEL = 24


class Board(NamedTuple):
    """`cells` are the rows that were ranked, with their `data_set`, `entrant` and `value`.

    An entrant is a method, tuned if it ran at several settings on several families, or else at each of them.
    """

    column: Column
    ranking: Ranking
    cells: pd.DataFrame

    @property
    def has_several_data_sets(self) -> bool:
        return len(self.ranking.means) > 1

    @property
    def standings(self) -> pd.DataFrame:
        """By entrant, best first. On one data set, ranks would say no more than the scores do."""
        table = self.ranking.table.set_index("method")
        if self.has_several_data_sets:
            return table
        table["unscored"] = self.cells["value"].isna().groupby(self.cells["entrant"]).mean()
        return table.sort_values(["unscored", "mean_score"], ascending=[True, self.column.sign < 0])


def ranked_columns(scores: pd.DataFrame, columns: Iterable[Column]) -> list[Column]:
    """Those that belong on the leaderboard, and that some finished cell has."""
    finished = scores[scores["status"] == "ok"]
    present = [column for column in columns if column.shown == "leaderboard" and column.name in finished]
    return [column for column in present if column.values(finished).notna().any()]


def board_of(scores: pd.DataFrame, column: Column, *, tune: bool = True) -> Board:
    ranking = rankings(scores, column, tune=tune)
    named = ranking.cells
    cells = scores.loc[named.index].assign(
        data_set=named["data_set"], entrant=named["method"], value=named["value"]
    )
    return Board(column, ranking, cells)


def met_all(table: pd.DataFrame) -> bool:
    """Whether every method of a ranking's table met every other, so that all ranks are on one scale."""
    return bool((table["of"] == len(table)).all())


def marked(table: pd.DataFrame) -> pd.Series:
    """The names of a ranking's methods, with a dagger for each that is unchecked."""
    names = table.index.to_series()
    return names.mask(table["unchecked"], names + "†") if "unchecked" in table else names


def marks_note(*tables: pd.DataFrame) -> list[str]:
    """What the dagger means, if any of these rankings has one."""
    note = "† Our implementation of this method has not been checked against the original program."
    return [note] if any("unchecked" in table and table["unchecked"].any() for table in tables) else []


def rank_labels(table: pd.DataFrame, width: float = TWO_COLUMNS) -> list[str]:
    """For an axis of mean ranks: each name, with the number of methods in its rank if that is not all."""
    fields = (f" (of {of})" if 1 < of < len(table) else "" for of in table["of"])
    return [name + field for name, field in zip(fitted(marked(table), width), fields, strict=True)]


def fits_table(name: str, caption: str, frame: pd.DataFrame) -> Table:
    """The page says "fits" where the file, which programs read, has the column `cells`."""
    return Table(name, caption, frame, shown=frame.rename(columns={"cells": "fits"}))


def fitted(names: Iterable[object], width: float) -> list[str]:
    """Names that fit beside a figure of this width."""
    return short_names(names, _LONGEST_NARROW_LABEL) if width <= ONE_COLUMN else list(map(short, names))


def short(name: object) -> str:
    """A name that fits beside a figure. Both ends stay, since settings come last."""
    text, half = str(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 6]}…{text[-half - 5 :]}"
