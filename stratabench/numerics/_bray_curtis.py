"""Bray-Curtis distances at a cost that follows the cells that are not zero."""

import numba
import numpy as np
from scipy.sparse import csr_array

_PANEL = 64  # Rows that are compared with all others at once: few enough to stay in the processor's cache.


def bray_curtis(values: np.ndarray) -> np.ndarray:
    """Between the rows of non-negative abundances. Two empty rows are alike."""
    rows, distances = csr_array(values), np.empty((len(values), len(values)))
    totals = rows @ np.ones(values.shape[1])
    for start in range(0, len(values), _PANEL):
        block = values[start : start + _PANEL]
        panel = np.ascontiguousarray(np.pad(block.T, ((0, 0), (0, _PANEL - len(block)))))
        shared = _shared(rows.data, rows.indices, rows.indptr[start:], panel)[:, : len(block)]
        both = totals[start:, None] + totals[start : start + _PANEL]
        own = np.maximum(1 - np.divide(2 * shared, both, out=np.ones_like(both), where=both > 0), 0)
        distances[start:, start : start + _PANEL], distances[start : start + _PANEL, start:] = own, own.T
    return distances


@numba.njit(cache=True, nogil=True)
def _shared(values: np.ndarray, features: np.ndarray, starts: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """The summed lesser abundances of each sparse row and each column of `panel`."""
    shared = np.zeros((len(starts) - 1, _PANEL))
    for i in range(len(shared)):
        sums = shared[i]
        for cell in range(starts[i], starts[i + 1]):
            own, others = values[cell], panel[features[cell]]
            for j in range(len(sums)):
                sums[j] += own if own < others[j] else others[j]
    return shared
