"""Permutations of a large cohort: n cyclic shifts of each, scored together.

Each of the n rotations of one permuted labeling is a permutation too, and with the patients in random order
they are all but independent. Fourier transforms give Peto's form of the statistic, the sum of
(O - E)^2 / E, for all at once. Only those that come near the bar then need the statistic itself.
"""

import numpy as np
from scipy.fft import irfft, rfft

from stratabench.evaluation.survival.statistic import Timeline, chi_squares
from stratabench.evaluation.survival.sums import patient_terms

# Peto's form falls short by at most the squared correlation of group with time among those at risk.
# Permutations keep that to a few hundredths, in a large cohort.
_NEAR = 0.85


class Rotations:
    """A supply of draws that are exact where they are near `bar` or above it, and under it elsewhere."""

    def __init__(self, groups: np.ndarray, line: Timeline, bar: float) -> None:
        self._groups, self._line, self._bar = groups, line, bar
        self._k, self._unused = int(groups.max()) + 1, 0
        self._exposures = patient_terms(line)[:, 1]

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        parts = []
        while count:
            if not self._unused:
                self._permute(rng)
            turns = np.arange(max(self._unused - count, 0), self._unused)
            chi2 = self._peto[turns]
            near = chi2 >= _NEAR * self._bar
            chi2[near] = chi_squares(map(self._labeling, turns[near]), self._k, self._line)
            parts.append(chi2)
            count, self._unused = count - len(turns), self._unused - len(turns)
        return np.concatenate(parts)

    def _permute(self, rng: np.random.Generator) -> None:
        n = self._unused = len(self._groups)
        dealt, self._seats = rng.permutation(self._groups), rng.permutation(n)
        self._twice, self._peto = np.tile(dealt, 2), np.zeros(n)
        seated = np.empty((2, n))
        seated[:, self._seats] = self._line.scores, self._exposures
        spectra = rfft(seated).conj()
        for group in range(self._k):
            excess, expected = irfft(spectra * rfft(dealt == group), n)
            self._peto += excess**2 / np.maximum(expected, 1e-9)

    def _labeling(self, turn: int) -> np.ndarray:
        return self._twice[turn:].take(self._seats)
