"""Ranks of many rows at once, several times as fast as `scipy.stats.rankdata`."""

from typing import NamedTuple

import numba
import numpy as np


class Ranks(NamedTuple):
    """Each row's ranks less their mean, with ties averaged and 0 for NaN; and its most frequent value."""

    centred: np.ndarray
    mode: np.ndarray


def rank_rows(rows: np.ndarray) -> Ranks:
    rows = np.ascontiguousarray(rows, dtype=float)
    # NumPy sorts NaN last too, but without its vector instructions.
    order = np.argsort(np.fmin(rows, np.inf), axis=1)
    ranks = Ranks(np.zeros(rows.shape), np.full(len(rows), np.nan))
    _fill_ranks(rows, order, *ranks)
    return ranks


def unit_ranks(rows: np.ndarray) -> np.ndarray:
    """Rows whose inner products are Spearman correlations. A constant row becomes 0."""
    ranks = rank_rows(rows).centred
    norms = np.sqrt(np.einsum("ij,ij->i", ranks, ranks))
    ranks /= np.where(norms > 0, norms, 1)[:, None]
    return ranks


@numba.njit(cache=True, nogil=True)
def _fill_ranks(rows: np.ndarray, orders: np.ndarray, ranks: np.ndarray, modes: np.ndarray) -> None:
    for index in range(len(rows)):
        row, order = rows[index], orders[index]
        observed = len(row)
        while observed and np.isnan(row[order[observed - 1]]):
            observed -= 1
        start = longest = 0
        while start < observed:
            value, stop = row[order[start]], start + 1
            while stop < observed and row[order[stop]] == value:
                stop += 1
            for position in range(start, stop):
                ranks[index, order[position]] = (start + stop - observed) / 2
            if stop - start > longest:
                longest, modes[index] = stop - start, value
            start = stop
