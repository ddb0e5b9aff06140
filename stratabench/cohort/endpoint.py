"""One outcome of a cohort: a time to an event, or an event that did or did not happen."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import pandas as pd

Unit = Literal["minutes", "hours", "days", "weeks", "months", "years"]
DAYS_IN: dict[str, float] = {
    "minutes": 1 / 1440,
    "hours": 1 / 24,
    "days": 1.0,
    "weeks": 7.0,
    "months": 30.4375,
    "years": 365.25,
}
STUDY = "study"


@dataclass(frozen=True, eq=False)
class Endpoint:
    """An outcome that is tested against the clusters, and never clustered or counted as a clinical variable.

    Attributes
    ----------
    name : str
        As the files call it, such as ``OS``, ``PFS`` or ``mort_28d``.
    table : pandas.DataFrame
        One row per patient, with nothing missing. ``event`` (bool) is always there, and ``time`` (float)
        unless the outcome is binary. ``entry`` (float, under ``time``) is when a patient came under
        observation, if that was after the origin. ``competing`` (bool) marks those whose follow-up was ended
        by another event, such as death before relapse; their ``event`` is False. With ``study``, as joined
        cohorts have it, tests and models compare only patients of one study.
    unit : str or None
        ``days``, ``weeks``, ``months``, ``years``, ``hours`` or ``minutes``; None if the files do not say.
    origin : str or None
        What time 0 is, such as the column of dates that it was counted from; None if the files do not say.
    meaning : str
        The values that count as the event, such as ``vital_status is 'dead'``.
    """

    name: str
    table: pd.DataFrame = field(repr=False)
    unit: str | None = None
    origin: str | None = None
    meaning: str = ""

    @property
    def kind(self) -> Literal["survival", "competing", "binary"]:
        """``binary`` without a time, ``competing`` with competing events, and otherwise ``survival``."""
        if "time" not in self.table:
            return "binary"
        return "competing" if "competing" in self.table else "survival"

    def in_unit(self, unit: str) -> Self:
        """The same outcome, with its times converted if their own unit is known.

        Parameters
        ----------
        unit : str
            Such as ``months``.

        Returns
        -------
        Endpoint
        """
        if self.unit in (None, unit):
            return self
        times = self.table.filter(["time", "entry"]) * DAYS_IN[str(self.unit)] / DAYS_IN[unit]
        return replace(self, table=self.table.assign(**times), unit=unit)
