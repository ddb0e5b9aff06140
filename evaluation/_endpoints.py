"""The test of clusters against each of a cohort's endpoints."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from stratabench.cohort import Endpoint
from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation._contingency import independence, q_values
from stratabench.evaluation._labels import group_codes, matched
from stratabench.evaluation._p_values import SMALLEST_P
from stratabench.evaluation._within_strata import association_within
from stratabench.evaluation.survival.competing import gray_contrast
from stratabench.evaluation.survival.logrank import logrank_test
from stratabench.evaluation.survival.risk_sets import Contrast, tally, tested
from stratabench.evaluation.survival.sample import ordered_sample, study_codes
from stratabench.numerics.random import stream
from stratabench.prepare.landmark import survival_from


class EndpointTest(NamedTuple):
    """Whether the clusters differ in one endpoint.

    Attributes
    ----------
    name, kind : str
        The endpoint's.
    test : str
        The test's name, for a caption.
    chi2, df, p : float, int, float
        With one cluster or no events, p is 1. It is NaN if no labelled patient has the endpoint.
    n, events : int
        The patients who have both a label and the endpoint, and their events.
    """

    name: str
    kind: str
    test: str
    chi2: float
    df: int
    p: float
    n: int
    events: int


def endpoint_test(labels: pd.Series, endpoint: Endpoint, *, seed: int = 0) -> EndpointTest:
    """Test whether the clusters differ in an endpoint, by the test that suits its kind.

    A time to an event gets the log-rank test, and one with competing events gets Gray's test of cumulative
    incidence. That test is not defined under delayed entry, where the cause-specific log-rank test takes its
    place. A binary outcome gets Pearson's test, with an exact or conservative p where counts are small.
    If the table has a column `study`, each test is stratified by it, and Pearson's becomes that of Cochran,
    Mantel and Haenszel.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    endpoint : Endpoint
        One of ``cohort.endpoints``.
    seed : int, default 0
        Seeds the permutations.

    Returns
    -------
    EndpointTest

    References
    ----------
    Gray (1988). A class of K-sample tests for comparing the cumulative incidence of a competing risk.
    Ann. Statist. 16:1141.
    """
    labels, table = matched(labels, endpoint.table)
    events, test = int(table["event"].sum()), _test_name(endpoint)
    if not events or labels.nunique() < 2:
        found = (0.0, 0, 1.0 if len(labels) else np.nan)
    elif endpoint.kind == "binary" and STUDY in table:
        variables = group_codes(labels), table["event"].to_numpy(int), study_codes(table)
        found = association_within(*variables, stream(seed, "within studies"), ranked=False)[:3]
    elif endpoint.kind == "binary":
        result = independence(tally(group_codes(labels), table["event"].to_numpy(int), 2)[None])
        found = (float(result.chi2[0]), int(result.df[0]), max(np.nan_to_num(result.p[0], nan=1), SMALLEST_P))
    elif endpoint.kind == "competing" and "entry" not in table:
        sample = ordered_sample(labels, table)
        outcome = (sample.time, sample.event, table["competing"][sample.patients].to_numpy(bool))
        contrast = partial(_gray_within, outcome, sample.studies)
        found = tested(contrast, sample.groups, stream(seed, "Gray"), sample.studies)
    else:
        found = logrank_test(labels, table, seed=seed)[:3]
    return EndpointTest(endpoint.name, endpoint.kind, test, *found, len(labels), events)


def _gray_within(outcome: tuple[np.ndarray, ...], strata: np.ndarray, groups: np.ndarray) -> Contrast:
    """The sum of each stratum's scores and covariances."""
    k = int(groups.max()) + 1
    total = Contrast(np.zeros(k), np.zeros(k), np.zeros((k, k)))
    for rows in (strata == stratum for stratum in np.unique(strata[outcome[1]])):
        present, codes = np.unique(groups[rows], return_inverse=True)
        own = gray_contrast(codes, *(part[rows] for part in outcome))
        total.observed[present] += own.observed
        total.expected[present] += own.expected
        total.covariance[np.ix_(present, present)] += own.covariance
    return total


def _test_name(endpoint: Endpoint) -> str:
    name = {"binary": "chi-square test", "competing": "Gray's test"}.get(endpoint.kind, "log-rank test")
    if "entry" in endpoint.table:
        name = f"{'cause-specific ' * (endpoint.kind == 'competing')}log-rank test with delayed entry"
    return "study-stratified " * (STUDY in endpoint.table) + name


def endpoint_tests(
    labels: pd.Series, endpoints: Iterable[Endpoint], *, landmark: float | None = None, seed: int = 0
) -> pd.DataFrame:
    """Test the clusters against several endpoints.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    endpoints : iterable of Endpoint
        Such as ``cohort.endpoints``.
    landmark : float, optional
        Count each time to an event from this time, among those who are still at risk of it then.
    seed : int, default 0
        Seeds the permutations.

    Returns
    -------
    pandas.DataFrame
        One row per endpoint with the fields of `EndpointTest`, and ``q``, Benjamini and Hochberg's adjustment
        over the endpoints.
    """
    rows = []
    for endpoint in endpoints:
        if endpoint.kind != "binary":
            endpoint = replace(endpoint, table=survival_from(endpoint.table, landmark))
        rows.append(endpoint_test(labels, endpoint, seed=seed))
    table = pd.DataFrame(rows, columns=EndpointTest._fields)
    return table.assign(q=q_values(table["p"].to_numpy(float)))


def event_rates(labels: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's share of patients with a binary outcome.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    table : pandas.DataFrame
        An endpoint's table, with the column ``event``.

    Returns
    -------
    pandas.DataFrame
        ``cluster``, ``patients``, ``events``, ``rate``, and the exact 95% interval ``low`` to ``high``.
    """
    labels, table = matched(labels, table)
    rates = table["event"].groupby(labels.to_numpy()).agg(patients="size", events="sum", rate="mean")
    events, rest = rates["events"], rates["patients"] - rates["events"]
    rates["low"] = np.where(events > 0, betaincinv(events, rest + 1, 0.025), 0.0)
    rates["high"] = np.where(rest > 0, betaincinv(events + 1, rest, 0.975), 1.0)
    return rates.rename_axis("cluster").reset_index()
