"""The slopes paper's Table 1: variables by cluster and visit, with rank tests between and within clusters."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from stratabench.cohort import Views
from stratabench.cohort.occasions import (
    Occasions,
    Schedule,
    assign_occasions,
    count_occasions,
    shared_times,
    tidy_visits,
)
from stratabench.errors import InputError
from stratabench.evaluation._labels import is_noise, strata_of, tidy
from stratabench.evaluation._p_values import SMALLEST_P
from stratabench.evaluation._within_strata import association_within
from stratabench.numerics.multiple_testing import holm
from stratabench.numerics.random import stream

CHANGE, _ONCE = "change", "once"
_WINDOWS = 4
_IN_STEP = 0.7
_ATTENDING = 0.5  # A median needs fewer of the subjects than a clustering does.
_EXACT_PAIRS = 50


class TableOne(NamedTuple):
    """What `table_one` found. `visit` is "1", "2", ..., "change" (last less first), or "once" for metadata.

    Attributes
    ----------
    summaries : pandas.DataFrame
        By variable, visit and cluster: `n`, `mean`, `q1`, `median` and `q3`.
    between : pandas.DataFrame
        By variable and visit, Kruskal-Wallis across clusters: `n`, `statistic`, `df`, `p` and `p_holm`.
        Where the views join several studies, it is van Elteren's test, which compares within each.
    within : pandas.DataFrame
        By variable and cluster, paired Wilcoxon of last against first visit: `n`, `statistic`, `p`, `p_holm`.
    times : pandas.Series
        The median time of each visit.
    edges : numpy.ndarray or None
        Where the visits are irregular, a "visit" is a window of time, and these are the windows' bounds.
    """

    summaries: pd.DataFrame
    between: pd.DataFrame
    within: pd.DataFrame
    times: pd.Series
    edges: np.ndarray | None = None


def table_one(
    labels: pd.Series,
    views: Views,
    metadata: pd.DataFrame | None = None,
    *,
    markers: Sequence[str] | None = None,
    occasions: int | None = None,
) -> TableOne:
    """Describe any clustering by the visits' variables and by the numeric metadata.

    Each test takes one value per subject, so nobody counts twice. Noise is left out. Holm's adjustment
    runs over all tests between clusters, and separately over all tests within them.

    Parameters
    ----------
    labels : pandas.Series
        Each subject's cluster, indexed by ID.
    views : Views
        With visits. If they follow no schedule and subjects' first visits fall at unlike times, they are
        grouped in up to four windows of time, and a subject's value is the median of those in the window.
    metadata : pandas.DataFrame, optional
        Its numeric columns are described too.
    markers : sequence of str, optional
        The variables of the visits to describe. By default all numeric ones.
    occasions : int, optional
        Describe each subject's first so many visits, whatever their times.

    Returns
    -------
    TableOne
    """
    visits = tidy_visits(views.of_kinds(["visits"])["visits"], markers)
    assigned, edges = periods(visits, views.schedule, occasions)
    labels = tidy(labels)
    labels = labels[~is_noise(labels)]
    assigned = assigned.of(assigned.patients.isin(labels.index))
    if not len(assigned.patients):
        raise InputError("No subject has both a cluster and a visit. Index the labels by the cohort's IDs.")
    members = {cluster: (labels == cluster).to_numpy() for cluster in sorted(labels.unique())}

    summaries, between, within = [], [], []
    for variable, visit, series in _variables(assigned, metadata):
        values = series.reindex(labels.index).to_numpy()
        groups = {cluster: values[rows & ~np.isnan(values)] for cluster, rows in members.items()}
        summaries += [(variable, visit, cluster, *_summary(group)) for cluster, group in groups.items()]
        if views.studies is None:
            between.append((variable, visit, *kruskal_wallis(list(groups.values()))))
        else:
            between.append((variable, visit, *_within_studies(labels, values, views.studies)))
        if visit == CHANGE:
            within += [
                (variable, cluster, len(group), *_signed_rank(group)) for cluster, group in groups.items()
            ]
    return TableOne(
        pd.DataFrame(summaries, columns=["variable", "visit", "cluster", "n", "mean", "q1", "median", "q3"]),
        _adjusted(pd.DataFrame(between, columns=["variable", "visit", "n", "statistic", "df", "p"])),
        _adjusted(pd.DataFrame(within, columns=["variable", "cluster", "n", "statistic", "p"])),
        pd.DataFrame(assigned.visit_times).median().rename(lambda position: str(position + 1)),
        edges,
    )


class Periods(NamedTuple):
    """Each subject's values by period. `edges` bound the periods if they are windows of time."""

    occasions: Occasions
    edges: np.ndarray | None = None


def periods(visits: pd.DataFrame, schedule: Schedule = None, count: int | None = None) -> Periods:
    """Tidy visits on the schedule, or as each subject's first `count`, or else in windows of time.

    Without either, order stands for time only if most subjects' first visits fall at like times. The rows of
    a laboratory table do not: one patient's third row may be hours after the first, and another's weeks.
    """
    schedule = schedule or shared_times(visits)
    assigned = assign_occasions(visits, count or count_occasions(visits, schedule, _ATTENDING), schedule)
    return Periods(assigned) if schedule or count or _in_step(assigned) else _windows(visits)


def _in_step(assigned: Occasions) -> bool:
    """Whether at each occasion most visits lie nearer to its median time than to another's."""
    times = pd.DataFrame(assigned.visit_times).dropna(axis=1, how="all")
    medians = times.median().to_numpy()
    nearest = np.searchsorted((medians[:-1] + medians[1:]) / 2, times.to_numpy())
    in_step = ((nearest == np.arange(len(medians))) & times.notna()).sum() / times.count()
    return bool(in_step.iloc[1:].mean() >= _IN_STEP) if len(medians) > 1 else True


def _windows(visits: pd.DataFrame) -> Periods:
    """Windows with about equal numbers of rows and round edges, holding each subject's median."""
    times = visits["time"].to_numpy()
    start, end = times.min(), times.max()
    cuts = np.quantile(times, np.arange(1, _WINDOWS) / _WINDOWS)
    gap = min(np.diff(np.unique([start, *cuts, end])), default=1.0)
    cuts = np.unique(cuts.round(-int(np.floor(np.log10(gap / 2)))))
    cuts = cuts[(cuts > start) & (cuts < end)]
    subject, patients = pd.factorize(visits.index)
    count, markers = len(cuts) + 1, visits.columns.drop("time")
    slots = subject * count + np.searchsorted(cuts, times, side="right")
    values = visits[markers].to_numpy()

    def medians(measured: np.ndarray) -> np.ndarray:
        by_slot = pd.DataFrame(measured).groupby(slots).median().reindex(range(len(patients) * count))
        return by_slot.to_numpy().reshape(len(patients), count, len(markers))

    when = medians(np.where(np.isnan(values), np.nan, times[:, None]))
    assigned = Occasions(patients.rename("sample_id"), markers, when, medians(values))
    return Periods(assigned, np.array([start, *cuts, end]))


def _variables(assigned: Occasions, metadata: pd.DataFrame | None) -> Iterator[tuple[str, str, pd.Series]]:
    for marker, values in zip(assigned.markers, np.moveaxis(assigned.values, 2, 0), strict=True):
        measured = np.flatnonzero(~np.isnan(values).all(axis=0))
        for position in measured:
            yield marker, str(position + 1), pd.Series(values[:, position], assigned.patients)
        if len(measured) > 1:
            yield (
                marker,
                CHANGE,
                pd.Series(values[:, measured[-1]] - values[:, measured[0]], assigned.patients),
            )
    if metadata is not None:
        for name, column in metadata.select_dtypes("number").items():
            if name not in assigned.markers:
                yield name, _ONCE, column.astype(float)


def _summary(values: np.ndarray) -> tuple[float, ...]:
    if not len(values):
        return 0, *[np.nan] * 4
    return len(values), values.mean(), *np.quantile(values, [0.25, 0.5, 0.75])


def kruskal_wallis(groups: Sequence[np.ndarray]) -> tuple[int, float, float, float]:
    """n, the tie-corrected H, its degrees of freedom, and p; NaN where there is nothing to compare."""
    groups = [group for group in groups if len(group)]
    n = sum(map(len, groups))
    if len(groups) < 2 or not np.ptp(np.concatenate(groups)):
        return n, np.nan, np.nan, np.nan
    statistic, p = stats.kruskal(*groups)
    return n, float(statistic), len(groups) - 1, max(float(p), SMALLEST_P)


def _within_studies(
    labels: pd.Series, values: np.ndarray, studies: pd.Series
) -> tuple[int, float, float, float]:
    """The same by van Elteren's test."""
    known = ~np.isnan(values)
    if n := int(known.sum()):
        variables = (
            pd.factorize(labels[known], sort=True)[0],
            values[known],
            strata_of(labels.index[known], studies),
        )
        chi2, df, p, _ = association_within(*variables, stream(0, "visits within studies"), ranked=True)
        if df:
            return n, chi2, df, p
    return n, np.nan, np.nan, np.nan


def _signed_rank(differences: np.ndarray) -> tuple[float, float]:
    """The sum of the positive ranks and the two-sided p, by the rules of R's `wilcox.test`."""
    changed = differences[differences != 0]
    if not len(changed):
        return np.nan, np.nan
    exact = len(np.unique(np.abs(changed))) == len(differences) < _EXACT_PAIRS
    test = stats.wilcoxon(changed, correction=True, method="exact" if exact else "asymptotic")
    return float(stats.rankdata(np.abs(changed))[changed > 0].sum()), max(float(test.pvalue), SMALLEST_P)


def _adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.assign(p_holm=holm(tests["p"]))
