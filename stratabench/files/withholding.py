"""Keeping outcomes and known classes out of the tables that methods see."""

import numpy as np
import pandas as pd

from stratabench.cohort.column_names import withheld_columns
from stratabench.files.config import FileSettings
from stratabench.files.ledger import Ledger
from stratabench.files.table import RawTable
from stratabench.prepare import screening


def named_outcomes(table: RawTable, settings: FileSettings, labels: pd.DataFrame | None) -> dict[str, str]:
    """The columns that their name, the settings or the table of classes give away."""
    named = withheld_columns(table.columns)
    for stated in (settings, *settings.endpoints.values()):
        named |= dict.fromkeys(stated.columns_used if stated.event or stated.censor_time else (), "outcome")
    return named | dict.fromkeys(() if labels is None else labels.columns, "known class")


def unnamed_outcomes(
    table: RawTable,
    settings: FileSettings,
    clinical: bool,
    labels: pd.DataFrame | None,
) -> dict[str, str]:
    """The columns that their values give away."""
    has_text = table.text_columns
    numeric = table.take_columns(np.flatnonzero(~has_text)[screening.outer_columns(np.sum(~has_text))])
    numbers = pd.DataFrame(numeric.numbers, table.rows, numeric.columns, copy=False)
    cells = {table.columns[at]: table.text(at) for at in np.flatnonzero(has_text).tolist()}
    text = pd.DataFrame(cells, table.rows)
    groups = {} if clinical or settings.default_type else screening.groups_beside_numbers(numbers, text)
    untyped = {name: kind for name, kind in groups.items() if name not in settings.types}
    return untyped | screening.leaking_columns(numbers, text, labels)


def withhold(table: RawTable, columns: dict[str, str], settings: FileSettings, ledger: Ledger) -> RawTable:
    """The table without these columns, except those that the settings `keep`."""
    withheld = [name for name in columns if name in table.columns and name not in settings.keep]
    for name in withheld:
        ledger.column(table.source, name, columns[name], "left out: kept from methods")
    return table.without(withheld)
