"""One table of a cohort, with its name, role and settings."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from stratabench.cohort.columns.decisions import Question
from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.reading.ledger import Ledger
from stratabench.cohort.reading.settings import FileSettings, Role


@dataclass(eq=False)
class Entry:
    """Reading fills in `settings` with each choice that it makes.

    Attributes
    ----------
    why, why_turned
        The reasons for its role, and for the way in which it lies.
    strict
        Whether a setting for a column that the table lacks is an error.
    screened
        Whether what these patients' values show may leave a column out, or raise a question.
    needed
        Columns that stay in the table, although they look like variables beside its matrix.
    ends
        The first and last column of a file, where classes often stand. A DataFrame has none.
    doubt
        The question about its columns, which waits until they were compared with the outcomes.
    """

    name: str
    role: Role
    table: RawTable
    settings: FileSettings
    strict: bool = False
    screened: bool = True
    needed: Collection[str] = ()
    ends: tuple[str | None, str | None] = (None, None)
    doubt: Question | None = None
    turned: bool = False
    why: str = ""
    why_turned: str = ""

    def at_rank(self, frame: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
        """Its view with the taxa summed by `rank`, which only files can be given."""
        return frame
