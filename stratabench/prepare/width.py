"""The features of a very large view that methods receive: those that vary most.

Methods copy a view several times, and refits copy it again. Bounding it once bounds them all.
"""

import numpy as np
import pandas as pd

from stratabench.cohort import categorical_columns
from stratabench.cohort.large import column_blocks, column_ranges, dense
from stratabench.prepare.counts import LARGEST_LOGGED

_WHOLE_FEATURES, _WHOLE_CELLS = 100_000, 5 * 10**7  # A view within both is left whole.
_KEPT_CELLS = 3 * 10**7
FEWEST_KEPT, _MOST_KEPT = 2000, 50_000


def is_oversized(table: pd.DataFrame) -> bool:
    n, width = table.shape
    is_large = width > _WHOLE_FEATURES or (n * width > _WHOLE_CELLS and width > FEWEST_KEPT)
    return is_large and not categorical_columns(table).any()


def variable_features(table: pd.DataFrame) -> pd.Index:
    """As many features as a method can afford, by falling variance; for unlogged amounts, of log(1 + x)."""
    lowest, highest = column_ranges(table)
    are_amounts = np.fmin.reduce(lowest) >= 0 and np.fmax.reduce(highest) > LARGEST_LOGGED
    variances = np.concatenate(
        [_variances(np.log1p(values) if are_amounts else values) for _, values in column_blocks(table)]
    )
    count = int(np.clip(_KEPT_CELLS // len(table), FEWEST_KEPT, _MOST_KEPT))
    # Rounding hides the order of the sums. Ties go by a hash, since names in order may follow the genome.
    ties = pd.util.hash_array(table.columns.astype(str).to_numpy(), categorize=False)
    return table.columns[np.sort(np.lexsort((ties, -variances.astype(np.float32)))[:count])]


def _variances(values: np.ndarray) -> np.ndarray:
    """With each missing cell at its feature's mean, so that a feature seen in few patients ranks low."""
    centred = values - values.mean(axis=0)
    if (gaps := np.isnan(centred[0])).any():
        own, seen = values[:, gaps], ~np.isnan(values[:, gaps])
        means = own.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
        centred[:, gaps] = np.where(seen, own - means, 0)
    return np.einsum("ij,ij->j", centred, centred) / len(values)


def narrowed(table: pd.DataFrame, features: pd.Index | None) -> pd.DataFrame:
    """A dense table of those of the `features` that `table` has; of all, if there are none to choose."""
    if features is not None and not (kept := table.columns.isin(features)).all():
        table = table.loc[:, kept]
    return dense(table)
