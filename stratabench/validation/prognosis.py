"""Each subtype's hazard against the other patients', by endpoint, beside the discovery cohort's."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from stratabench.cohort import NOISE, Cohort, Endpoint
from stratabench.cohort.columns.endpoints import family_of
from stratabench.evaluation import hazard_ratios
from stratabench.numerics.multiple_testing import holm
from stratabench.numerics.regression import Z_95
from stratabench.prepare.landmark import survival_from
from stratabench.validation.evidence import LEVEL

COLUMNS = ["cluster", "patients", "events", "hazard_ratio", "low", "high"]
POOLED = "the pooled cohorts"
UNNAMED = "survival"  # The endpoint of files that say only `time` and `event`.
CONFIRMED, REVERSED, NOT_CONFIRMED = "confirmed", "reversed", "not confirmed"
NOT_ESTIMABLE, NO_DIRECTION = "not estimable", "no direction"
_KEYS = ["cohort", "endpoint"]
_HETEROGENEITY = ["i_squared", "heterogeneity_p"]


def by_shared_name(cohort: Cohort) -> dict[str, Endpoint]:
    """The endpoints that have times, the primary one first, under names that cohorts share."""
    found: dict[str, Endpoint] = {}
    for endpoint in cohort.endpoints:
        if endpoint.kind != "binary":
            name = family_of(endpoint.name) or endpoint.name
            found[endpoint.name if name in found else name] = endpoint
    return found


def timed_endpoints(cohort: Cohort, landmark: float | None) -> dict[str, pd.DataFrame]:
    """The times to an event from the landmark, by shared name."""
    return {name: survival_from(own.table, landmark) for name, own in by_shared_name(cohort).items()}


def against_the_rest(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Cox's hazard ratio of each subtype against all other assigned patients, with its 95% interval.

    Parameters
    ----------
    labels : Series
    survival : DataFrame
        `time` and `event`, by patient.
    covariates : DataFrame, optional
        Further terms of the model. Patients who lack one are left out.

    Returns
    -------
    DataFrame
        `cluster`, `patients`, `events`, `hazard_ratio`, `low` and `high`. A ratio that the data do not bound
        is NaN. It is empty with fewer than two subtypes.
    """
    rows = []
    labels = labels[(labels != NOISE) & labels.index.isin(survival.index)]
    if covariates is not None:
        labels = labels[labels.index.isin(covariates.dropna().index)]
    for cluster in np.unique(labels) if labels.nunique() > 1 else ():
        fit = hazard_ratios((labels == cluster).astype(int), survival, covariates)
        rest, own = (row for _, row in fit.iterrows())
        # The larger group was the reference.
        ratios = own[COLUMNS[3:]] if rest["hazard_ratio"] == 1 else 1 / rest[["hazard_ratio", "high", "low"]]
        bounded = ratios.notna().all()
        rows.append(
            [cluster, int(own["patients"]), int(own["events"]), *(ratios if bounded else [np.nan] * 3)]
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def by_endpoint(
    labels: pd.Series, endpoints: Mapping[str, pd.DataFrame], covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The rows of `against_the_rest` for each `endpoint`."""
    tables = [
        against_the_rest(labels, table, covariates).assign(endpoint=name) for name, table in endpoints.items()
    ]
    return stacked(tables, ["endpoint", *COLUMNS])


def compared(cohorts: Mapping[str, pd.DataFrame], discovery: pd.DataFrame) -> pd.DataFrame:
    """The cohorts' hazard ratios, pooled within each endpoint and set against the discovery cohort's.

    Parameters
    ----------
    cohorts : mapping of str to DataFrame
        The tables of `by_endpoint`, for cohorts that share no patient.
    discovery : DataFrame
        The same. Its first endpoint stands in for any that it lacks. A ratio has a direction only where
        its interval excludes 1.

    Returns
    -------
    DataFrame
        As `Validation.survival` describes it.
    """
    own = stacked([table.assign(cohort=name) for name, table in cohorts.items()], _KEYS + COLUMNS)
    pools = [
        pooled(rows).assign(cohort=POOLED, endpoint=name)
        for name, rows in own.groupby("endpoint", sort=False)
    ]
    table = stacked([own, *pools], [*_KEYS, *COLUMNS, *_HETEROGENEITY])
    primary = discovery["endpoint"].iloc[0] if len(discovery) else None
    against = table["endpoint"].where(table["endpoint"].isin(discovery["endpoint"]), primary)
    first = discovery.set_index(["endpoint", "cluster"])[COLUMNS[3:]]
    expected, low, high = first.reindex(zip(against, table["cluster"], strict=True)).to_numpy(float).T
    effect, error = _on_log_scale(table)
    table = table.assign(
        discovery_endpoint=against, discovery_ratio=expected, discovery_low=low, discovery_high=high
    )
    table["p"] = 2 * stats.norm.sf(np.abs(effect / error))
    table["adjusted_p"] = table.groupby(_KEYS)["p"].transform(_adjusted).astype(float)
    findings = {
        NOT_ESTIMABLE: np.isnan(effect),
        NO_DIRECTION: ~((low > 1) | (high < 1)),
        NOT_CONFIRMED: table["adjusted_p"] > LEVEL,
        REVERSED: effect * np.log(expected) < 0,
    }
    return table.assign(finding=np.select(list(findings.values()), list(findings), CONFIRMED))


def _adjusted(p: pd.Series) -> np.ndarray:
    """Of two groups, the second's ratio is the first's over again."""
    return p.to_numpy() if len(p) == 2 and np.isclose(p.iloc[0], p.iloc[1], atol=0) else holm(p)


def stacked(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """One table with these columns, even if none has a row."""
    filled = [table for table in tables if len(table)]
    return (pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()).reindex(columns=columns)


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's hazard ratio over cohorts, with random effects.

    Parameters
    ----------
    table : DataFrame
        The rows of `against_the_rest` for several cohorts.

    Returns
    -------
    DataFrame
        The same columns, `i_squared` and `heterogeneity_p`, of Cochran's Q, for the clusters that have a
        ratio in two cohorts or more.

    References
    ----------
    DerSimonian and Laird 1986, Control Clin Trials 7:177.
    """
    rows = []
    for cluster, own in table.dropna(subset="hazard_ratio").groupby("cluster"):
        if len(own) < 2:
            continue
        effects, errors = _on_log_scale(own)
        weights = errors**-2
        cochran = weights @ (effects - np.average(effects, weights=weights)) ** 2
        excess = max(cochran - (len(own) - 1), 0)
        weights = 1 / (errors**2 + excess / (weights.sum() - weights @ weights / weights.sum()))
        ratios = np.exp(
            np.average(effects, weights=weights) + np.array([0, -Z_95, Z_95]) / weights.sum() ** 0.5
        )
        spread = excess / (cochran or 1), stats.chi2.sf(cochran, len(own) - 1)
        rows.append([cluster, own["patients"].sum(), own["events"].sum(), *ratios, *spread])
    return pd.DataFrame(rows, columns=[*COLUMNS, *_HETEROGENEITY])


def _on_log_scale(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    effect, low, high = np.log(table[COLUMNS[3:]].to_numpy(dtype=float)).T
    return effect, (high - low) / (2 * Z_95)
