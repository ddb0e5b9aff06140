"""Every score of one clustering that needs no refit."""

import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stratabench.cohort import Cohort, Endpoint
from stratabench.cohort.labels import GUIDED_BY
from stratabench.errors import InputError, some_of
from stratabench.evaluation._agreement import agreement, class_association
from stratabench.evaluation._confounding import stratified_logrank
from stratabench.evaluation._enrichment import enrichment
from stratabench.evaluation._labels import MAX_CLUSTERS as MAX_CLUSTERS
from stratabench.evaluation._labels import as_names, is_noise, tidy
from stratabench.evaluation._p_values import SMALLEST_P as SMALLEST_P
from stratabench.evaluation.columns import COX, SCORECARD
from stratabench.evaluation.survival.covariates import choose_covariates
from stratabench.evaluation.survival.cox import adjusted_cox
from stratabench.evaluation.survival.logrank import logrank_test
from stratabench.prepare import one_per_subject, prepared
from stratabench.prepare.confounders import batch_variables, share_following, survival_strata, technical_roles
from stratabench.prepare.landmark import default_landmark, survival_from

MAX_NOISE_SHARE = 0.2


def score(
    labels: pd.Series,
    cohort: Cohort,
    *,
    used: Collection[str] = (),
    landmark: float | None = None,
    seed: int = 0,
    variables: Collection[str] | None = None,
    cox: bool = False,
    covariates: Sequence[str] | None = None,
) -> pd.Series:
    """Score one clustering against the cohort's known classes, survival and metadata.

    Where some subjects gave several samples, survival and metadata are tested on one sample of each.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID; -1 marks noise, and a missing label leaves the patient out.
    cohort : Cohort
        The outcomes. It needs no views.
    used : collection of str, optional
        Variables that the method saw. They never count as enriched.
    landmark : float, optional
        Count survival from this time, among those still followed then. By default a cohort with visits uses
        its own landmark; 0 counts from the start.
    seed : int, default 0
        Seeds the permutations.
    variables : collection of str, optional
        Test only these for enrichment, as far as the cohort has them. By default all that are not technical.
    cox : bool, default False
        Add the Cox test and the gain in concordance, given age, stage and grade. They stay empty for a cohort
        that has none of these.
    covariates : sequence of str, optional
        Adjust for these variables instead. It implies `cox`.

    Returns
    -------
    pandas.Series
        The same scores for every cohort, with NaN for those that do not apply. Then `p_<name>` for each
        further endpoint, and for a primary one with competing events (Gray's test).

    Examples
    --------
    >>> from stratabench.simulators import multiomics
    >>> cohort = multiomics(n=60, k=3, features=10, hazard_ratio=1)
    >>> score(cohort.labels["truth"], cohort)[["n", "k", "ari"]].tolist()
    [60.0, 3.0, 1.0]
    """
    labels = _in_cohort(tidy(labels), cohort)
    used = as_names(used)
    _check_used(used, cohort)
    if landmark is not None and not 0 <= landmark < np.inf:
        raise InputError(f"The landmark must be a time of 0 or more, not {landmark}.")
    cox = cox or covariates is not None
    if testable := _is_testable(labels):
        cohort = replace(cohort, views=prepared(cohort.views))

    noise = is_noise(labels)
    found = {"n": len(labels), "k": labels[~noise].nunique(), "noise_share": noise.mean()}
    # Six digits, which every format of a float keeps.
    found["patients_checksum"] = zlib.crc32("\n".join(map(str, labels.index)).encode()) % 1_000_000
    if cohort.labels is not None and cohort.labels.shape[1]:
        found |= agreement(labels, cohort.labels.iloc[:, 0])
    if found["noise_share"] > MAX_NOISE_SHARE:
        found.pop("purity", None)
    if cox:
        found |= cox_scores(labels, cohort, landmark=landmark, seed=seed, covariates=covariates)
    if testable:
        labels = labels.loc[one_per_subject(labels.index, cohort.views)]
        if cohort.labels is not None and cohort.labels.shape[1]:
            association = class_association(labels, cohort.labels.iloc[:, 0], studies=cohort.studies)
            found["class_p"] = association.get("p", np.nan)
        batches = batch_variables(cohort)
        if batches.shape[1]:
            found["batch_share"] = max(share_following(labels, batch) for _, batch in batches.items())
        if cohort.metadata is not None and labels.index.isin(cohort.metadata.index).any():
            variables = (
                cohort.metadata.columns.drop(list(technical_roles(cohort)))
                if variables is None
                else variables
            )
            table = enrichment(
                labels, cohort.metadata, used=used, variables=variables, studies=cohort.studies, seed=seed
            )
            found |= {"enriched": table["enriched"].sum(), "tested": table["p"].count()}
        if cohort.survival is not None:
            landmark = default_landmark(cohort) if landmark is None else landmark
            survival = survival_from(cohort.survival, landmark) if landmark else cohort.survival
            found["landmark"] = landmark or np.nan
            if labels.index.isin(survival.index).any():
                found |= _logrank_scores(labels, survival, seed)
                for name, strata in survival_strata(cohort).items():
                    within = stratified_logrank(labels, survival, strata, seed=seed)
                    found[f"logrank_p_within_{name}"] = within[2]
        if further := endpoint_scores(cohort):
            from stratabench.evaluation._endpoints import endpoint_tests  # It loads scipy.stats, slowly.

            tests = endpoint_tests(labels, further.values(), landmark=landmark, seed=seed)
            found |= zip(further, tests["p"], strict=True)
    names = [column.name for column in (*SCORECARD, *(COX if cox else ()))] + list(endpoint_scores(cohort))
    return pd.Series([found.get(name, np.nan) for name in names], names, dtype=float, name=labels.name)


def cox_scores(
    labels: pd.Series,
    cohort: Cohort,
    *,
    landmark: float | None,
    seed: int,
    covariates: Sequence[str] | None = None,
) -> dict[str, float]:
    """What `cox=True` adds to `score`, for a cohort whose views are prepared."""
    labels, given = _in_cohort(tidy(labels), cohort), choose_covariates(cohort.metadata, covariates)
    if cohort.survival is None or given.empty or not _is_testable(labels):
        return {}
    labels = labels.loc[one_per_subject(labels.index, cohort.views)]
    landmark = default_landmark(cohort) if landmark is None else landmark
    survival = survival_from(cohort.survival, landmark) if landmark else cohort.survival
    if not labels.index.isin(survival.index).any():
        return {}
    test = adjusted_cox(labels, survival, given, seed=seed)
    found = (test.chi2, test.p, test.n, test.concordance_gain)
    return {column.name: value for column, value in zip(COX, found, strict=True)}


def _is_testable(labels: pd.Series) -> bool:
    if labels.attrs.get(GUIDED_BY):  # Clinical variables and known classes are related to the outcome too.
        return False
    noise = is_noise(labels)
    return noise.mean() <= MAX_NOISE_SHARE and labels[~noise].nunique() <= MAX_CLUSTERS


def endpoint_scores(cohort: Cohort) -> dict[str, Endpoint]:
    """The endpoints whose test is not the primary log-rank test, by the name of their score."""
    named: dict[str, Endpoint] = {}
    for number, endpoint in enumerate(cohort.endpoints):
        if number or endpoint.kind != "survival":
            name = "p_" + re.sub(r"\W+", "_", endpoint.name, flags=re.ASCII).strip("_")
            named[f"{name}_{number + 1}" if name in named else name] = endpoint
    return named


def _logrank_scores(labels: pd.Series, survival: pd.DataFrame, seed: int) -> dict[str, float]:
    test = logrank_test(labels, survival, seed=seed)
    fields = ("chi2", "p", "log10_p", "log10_error", "p_shuffle", "p_asymptotic")
    scores = {f"logrank_{field}": getattr(test, field) for field in fields}
    return scores | {"follow_up_p": test.follow_up_p, "survival_n": test.n, "events": test.events}


def _in_cohort(labels: pd.Series, cohort: Cohort) -> pd.Series:
    tables = (cohort.metadata, cohort.labels, *(endpoint.table for endpoint in cohort.endpoints))
    lists = [cohort.views.patients, *(table.index for table in tables if table is not None)]
    known = np.any([labels.index.isin(patients) for patients in lists], axis=0)
    if not known.any():
        raise InputError(
            f"No labelled patient is in the cohort. The labels have the IDs {some_of(labels.index, 3)}, and "
            f"the cohort has {some_of(max(lists, key=len), 3)}. Index the labels by the cohort's IDs."
        )
    return labels[known]


def _check_used(used: Collection[str], cohort: Cohort) -> None:
    """A misspelt name would let a variable that the method saw count as a discovery."""
    if cohort.metadata is None:
        return
    tables = [cohort.metadata, *cohort.views.frames.values()]
    if unknown := [name for name in used if not any(name in table.columns for table in tables)]:
        raise InputError(
            f"The cohort has no variable {some_of(unknown)}. "
            f"Its metadata are: {some_of(cohort.metadata.columns, 40)}."
        )
