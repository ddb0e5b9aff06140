"""The log-rank test, with a p that holds for small clusters, strong effects and unequal follow-up."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.evaluation._p_values import asymptotic_p
from stratabench.evaluation.survival.conditional import Conditional
from stratabench.evaluation.survival.permutations import Permutations
from stratabench.evaluation.survival.risk_sets import tested, truncated_contrast
from stratabench.evaluation.survival.sample import Sample, ordered_sample
from stratabench.evaluation.survival.statistic import chi_square, fewest_expected, rounding, timeline
from stratabench.evaluation.survival.tail import Tail, tail
from stratabench.numerics.random import stream

_UNEQUAL = 0.05
_CLEARLY_UNEQUAL = 0.001
_MOST_NOISE = 0.1  # In log10 p. A conditional p that is larger by more than this always counts.
_AMPLE_EVENTS = 50
_CONDITIONAL_DEPTH = 12
_CONDITIONAL_EFFORT = 4e7  # A budget, in draws times patients.


class LogRank(NamedTuple):
    """A log-rank test.

    Attributes
    ----------
    chi2 : float
        The statistic.
    df, n, events : int
        Its degrees of freedom, and the patients and events that it counts.
    p, log10_p, log10_error : float
        The p to report, its logarithm (which goes on where floats end), and the standard error of that. The
        error is 0 where every labeling was counted.
    p_shuffle : float
        The p under unrestricted permutations of the labels. It equals `p` unless `conditional`.
    p_asymptotic : float
        The chi-square tail, which is too small for small clusters.
    follow_up_p : float
        The asymptotic p of the same test with censoring as the event.
    conditional : bool
        Whether `p` is that of Heinze's test, which conditions on each patient's follow-up. Where clusters are
        censored differently, patients are not exchangeable, and the permutation p can be too small.
    """

    chi2: float
    df: int
    p: float
    log10_p: float
    log10_error: float
    p_shuffle: float
    p_asymptotic: float
    follow_up_p: float
    conditional: bool
    n: int
    events: int


def logrank_test(labels: pd.Series, survival: pd.DataFrame, *, seed: int = 0) -> LogRank:
    """Test whether the clusters differ in survival, by the log-rank statistic and its permutation p.

    The p is exact where all labelings can be counted. Otherwise it is estimated from permutations or, far in
    the tail, by multilevel splitting, so it has no floor. With one cluster or no events it is 1.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Noise (-1) is one further group.
    survival : pandas.DataFrame
        `time` and `event`, indexed by patient ID. With a column `entry`, a patient is at risk only after it;
        p is then the chi-square tail, checked by permutations where a cluster expects under five events.
        So it is with a column `study`, by which the test is stratified.
    seed : int, default 0
        Seeds the permutations.

    Returns
    -------
    LogRank
        Report its `p`.

    References
    ----------
    Heinze, Gnant & Schemper 2003, Biometrics 59(4).

    Examples
    --------
    >>> import pandas as pd
    >>> survival = pd.DataFrame({"time": [1, 2, 3, 4, 5, 6], "event": True})
    >>> test = logrank_test(pd.Series([0, 0, 0, 1, 1, 1]), survival)
    >>> print(f"{test.p:.3f}, where the chi-square tail gives {test.p_asymptotic:.3f}")
    0.100, where the chi-square tail gives 0.025
    """
    return logrank_of(ordered_sample(labels, survival), seed)


def logrank_of(sample: Sample, seed: int) -> LogRank:
    _, groups, time, event, studies, entry = sample
    n, events = len(groups), int(event.sum())
    if not events or not groups.any():
        return LogRank(0.0, 0, 1.0, 0.0, 0.0, 1.0, 1.0, np.nan, False, n, events)
    rng = stream(seed, "log-rank")
    if entry is not None:
        contrast = partial(truncated_contrast, time=time, event=event, entry=entry)
        chi2, df, p = tested(contrast, groups, rng, studies)
        return LogRank(
            chi2, df, p, float(np.log10(p)), 0.0, p, asymptotic_p(chi2, df), np.nan, False, n, events
        )
    line, censoring = timeline(time, event), timeline(time, ~event)
    chi2, df = chi_square(groups, line)
    null = Permutations(groups, line)
    found = permuted = null.tail(chi2, rng) if chi2 > rounding(chi2) else Tail(0.0, 0.0)

    follow_up_chi2, follow_up_df = chi_square(groups, censoring)
    follow_up_p = asymptotic_p(follow_up_chi2, follow_up_df)
    unequal = follow_up_p < _UNEQUAL
    if unequal and null.enumerable:  # Only a clear difference replaces an exact p.
        unequal = Permutations(groups, censoring).tail(follow_up_chi2, rng).p < _CLEARLY_UNEQUAL
    # With ample expected events in every group, the statistic's null no longer depends on follow-up.
    if unequal and fewest_expected(groups, event, line) < _AMPLE_EVENTS:
        kept = tail(
            Conditional(groups, time, event),
            chi2,
            rng,
            deepest=_CONDITIONAL_DEPTH,
            effort=_CONDITIONAL_EFFORT / n,
        )
        noise = min(2 * np.hypot(kept.log10_error, permuted.log10_error), _MOST_NOISE)
        if kept.log10_p > max(permuted.log10_p + noise, -_CONDITIONAL_DEPTH):
            found = kept
    asymptotic = asymptotic_p(chi2, df)
    return LogRank(
        chi2, df, found.p, *found, permuted.p, asymptotic, follow_up_p, found != permuted, n, events
    )
