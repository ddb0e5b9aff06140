"""Which columns of a wide table the rules look at, one by one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stratabench.cohort.large import dense
from stratabench.cohort.views import categorical_columns

SAMPLED_ROWS = 25
_NARROW = 150
_EDGE = 30
WIDEST_EXPORT = 2000
_MOST_UNLIKE = 100
_RARE = 0.05


def searched_positions(names: pd.Index, numbers: np.ndarray, has_text: np.ndarray) -> np.ndarray:
    """Every column, but for the inside of a matrix. `numbers` are those of a few rows.

    People add their own columns at either end of a matrix. One that stands inside it is unlike the features
    in its type, its size or the form of its name. In a database's export, no such likeness prevails.
    """
    if len(names) <= _NARROW:
        return np.arange(len(names))
    sizes = np.fmax.reduce(np.abs(numbers), initial=0)
    is_known = (sizes > 0) & np.isfinite(sizes)
    is_whole = is_known & ~(np.floor(numbers) < numbers).any(axis=0)
    is_mixed = any(
        _RARE < share < 1 - _RARE for share in (has_text.mean(), is_whole.sum() / is_known.sum().clip(1))
    )
    if is_mixed and len(names) <= WIDEST_EXPORT:
        return np.arange(len(names))
    # Gene symbols and accessions have no word in lower case, but for the likes of C1orf12.
    is_word = pc.match_substring_regex(
        pa.array(names.astype(str), pa.string()), r"(^|\D)[a-z]{3}|^[a-z]+$|[^ -~]"
    )
    usual = np.quantile(sizes[is_known], 1 - _RARE) if is_known.any() else np.inf
    found = np.zeros(len(names), bool)
    for trait in (has_text, is_whole, is_known & ~is_whole, sizes > 100 * usual, np.asarray(is_word)):
        if trait.sum() <= min(_MOST_UNLIKE, _RARE * len(names)):
            found |= trait
    found[:_EDGE] = found[-_EDGE:] = True
    return np.flatnonzero(found)


def searched_frame(table: pd.DataFrame) -> pd.DataFrame:
    """Those columns of a table of floats and categories."""
    if table.shape[1] <= _NARROW:
        return dense(table)
    is_category = categorical_columns(table)
    numbers = np.where(is_category, np.nan, coded_values(table.iloc[:SAMPLED_ROWS]))
    return dense(table.iloc[:, searched_positions(table.columns, numbers, is_category)])


def coded_values(table: pd.DataFrame) -> np.ndarray:
    """A table's numbers, with each category as its position among the levels."""
    if not (is_category := categorical_columns(table)).any():
        return table.to_numpy(float)
    values = np.empty(table.shape)
    values[:, ~is_category] = table.loc[:, ~is_category].to_numpy(float)
    for at in np.flatnonzero(is_category):
        values[:, at] = np.where((codes := table.iloc[:, at].array.codes) < 0, np.nan, codes)
    return values
