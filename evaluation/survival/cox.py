"""Cox's model: the clusters' hazard ratios, whether they are constant, and what they add to covariates."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from stratabench.evaluation._labels import is_noise, matched
from stratabench.evaluation._p_values import FEWEST_EXPECTED, SMALLEST_P, asymptotic_p
from stratabench.evaluation.survival.covariates import design
from stratabench.evaluation.survival.curves import kaplan_meier
from stratabench.evaluation.survival.risk_sets import permuted_within, truncated_contrast
from stratabench.evaluation.survival.sample import Sample, ordered_sample
from stratabench.numerics.random import stream
from stratabench.numerics.regression import Z_95, CoxFit, PartialLikelihood, concordant_pairs, fit_cox

_FOLDS = 5
_MOST_REPEATS = 5
_MOST_VALIDATED = 10_000
_RIDGE = 0.1  # Keeps a prediction finite when a training fold has no death in some cluster.


def fit_sample(columns: np.ndarray, sample: Sample) -> CoxFit:
    return fit_cox(columns, sample.time, sample.event, entry=sample.entry)


def hazard_ratios(
    labels: pd.Series,
    survival: pd.DataFrame,
    covariates: pd.DataFrame | None = None,
    *,
    reference: Hashable | None = None,
) -> pd.DataFrame:
    """Each cluster's hazard against a reference cluster's, by Cox's model with Efron's rule for ties.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    survival : pandas.DataFrame
        ``time``, ``event``, and optionally ``entry``. Each ``study``, if given, has its own baseline hazard.
    covariates : pandas.DataFrame, optional
        Further terms of the model. Patients who lack one are left out.
    reference : hashable, optional
        The reference cluster. By default, or if it has no event, it is the largest that has one, and of
        equally large ones the last.

    Returns
    -------
    pandas.DataFrame
        ``cluster``, ``patients``, ``events``, ``hazard_ratio``, and Wald's 95% interval (``low``, ``high``)
        and ``p``. A ratio that the data do not bound, as for a cluster without deaths, is NaN.
    """
    sample, given = _complete_cases(labels, survival, covariates)
    names = labels[sample.patients].groupby(sample.groups).first()
    k, events = len(names), np.bincount(sample.groups, sample.event).astype(int)
    log_ratio, error = np.full((2, k), np.nan)
    if sample.event.any():
        by_name = pd.factorize(names, sort=True)[0]
        keys = by_name, np.bincount(sample.groups), ~is_noise(names), names == reference, events > 0
        base = np.lexsort(keys)[-1]
        others = np.delete(np.arange(k), base)
        fit = fit_sample(np.hstack([sample.groups[:, None] == others, given]), sample)
        log_ratio[others], error[others] = fit.coefficients[: k - 1], fit.errors[: k - 1]
        log_ratio[base] = 0
    table = {
        "cluster": names.to_numpy(),
        "patients": np.bincount(sample.groups),
        "events": events,
        **ratio_columns(log_ratio, error, "hazard_ratio"),
    }
    return pd.DataFrame(table).sort_values("cluster", ignore_index=True)


def ratio_columns(log_ratio: np.ndarray, error: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """Ratios with Wald's 95% intervals and p-values, all NaN where the error is infinite."""
    log_ratio = np.where(np.isinf(error), np.nan, log_ratio)
    return {
        name: np.exp(log_ratio),
        "low": np.exp(log_ratio - Z_95 * error),
        "high": np.exp(log_ratio + Z_95 * error),
        "p": np.maximum(2 * ndtr(-np.abs(log_ratio / error)), SMALLEST_P),
    }


def _complete_cases(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame | None
) -> tuple[Sample, np.ndarray]:
    """The patients who have every covariate, and those as numbers."""
    covariates = pd.DataFrame() if covariates is None else covariates
    if covariates.shape[1]:
        labels, _ = matched(labels, covariates.replace([np.inf, -np.inf], np.nan).dropna())
    sample = ordered_sample(labels, survival, covariates)
    return sample, design(covariates.reindex(sample.patients))


class Proportionality(NamedTuple):
    """A score test of proportional hazards.

    Attributes
    ----------
    chi2 : float
        The statistic.
    df : int
        Its degrees of freedom.
    p : float
        Small where some hazard ratio changes over time; NaN if none is bounded.
    """

    chi2: float
    df: int
    p: float


def proportional_hazards(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame | None = None
) -> Proportionality:
    """Test whether the clusters' hazard ratios drift with time, on the Kaplan-Meier scale.

    This is the test that R's `cox.zph` gives for the clusters' term. Clusters without an event are left
    out, since their ratios are not bounded.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    survival : pandas.DataFrame
        ``time``, ``event``, and optionally ``entry``.
    covariates : pandas.DataFrame, optional
        Further terms of the Cox model.

    Returns
    -------
    Proportionality

    References
    ----------
    Grambsch & Therneau (1994). Proportional hazards tests and diagnostics based on weighted residuals.
    Biometrika 81:515.
    """
    with_event = labels[labels.index.isin(survival.index[survival["event"].astype(bool)])]
    sample, given = _complete_cases(labels[labels.isin(with_event)], survival, covariates)
    terms = int(sample.groups.max(initial=0))
    columns = np.hstack([sample.groups[:, None] == np.arange(terms), given]).astype(float)
    if not terms or sample.event.sum() <= columns.shape[1] + terms:
        return Proportionality(np.nan, 0, np.nan)
    fit = fit_sample(columns, sample)
    curve = kaplan_meier(pd.Series(0, sample.patients), survival)
    before = np.maximum(curve["time"].searchsorted(survival["time"][sample.patients[sample.event]]) - 1, 0)
    drift = 1 - curve["survival"].to_numpy()[before]
    drift -= drift.mean()

    likelihood = PartialLikelihood(columns - columns.mean(axis=0), sample.time, sample.event, 0, sample.entry)
    beta = np.nan_to_num(fit.coefficients)
    plain, (_, score, mixed), squared = (likelihood.at(beta, drift**power) for power in range(3))
    variance = (squared[2] - mixed @ np.linalg.pinv(plain[2], hermitian=True) @ mixed)[:terms, :terms]
    strengths, directions = np.linalg.eigh(variance)
    free = strengths > 1e-7
    chi2 = float(((score[:terms] @ directions[:, free]) ** 2 / strengths[free]).sum())
    return Proportionality(chi2, int(free.sum()), asymptotic_p(chi2, int(free.sum())))


class AdjustedCox(NamedTuple):
    """The likelihood-ratio test of the clusters given the covariates, on patients who have all of those.

    Attributes
    ----------
    chi2, p : float
        The statistic, and the chi-square tail of `chi2 / correction`.
    df, n, events : int
        The degrees of freedom, and the patients and events in the model.
    covariates : tuple of str
        Their names.
    concordance_without, concordance_with, concordance_gain : float
        Harrell's C on held-out patients, for the covariates without and with the clusters; the difference.
    correction : float
        Bartlett's factor, estimated from permutations. It is 1 unless a cluster is small.
    coefficients : int
        Their number in the model with clusters and covariates.
    """

    chi2: float
    df: int
    p: float
    n: int
    events: int
    covariates: tuple[str, ...]
    concordance_without: float
    concordance_with: float
    concordance_gain: float
    correction: float = 1.0
    coefficients: int = 0


def adjusted_cox(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame, *, seed: int = 0
) -> AdjustedCox:
    """Test whether the clusters predict survival beyond known covariates, in Cox's model.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID; -1 marks noise.
    survival : pandas.DataFrame
        `time` and `event`, indexed by patient ID, as `Cohort.survival`. With a column `entry`, a patient is
        at risk only after it.
    covariates : pandas.DataFrame
        Such as age and stage, indexed by ID; see `choose_covariates`. Patients who lack one are left out.
    seed : int, default 0
        Seeds the cross-validation's folds, and the permutations of the small-sample correction.

    Returns
    -------
    AdjustedCox
        Its p is NaN if there are no more events than coefficients.

    References
    ----------
    Cox 1972, Journal of the Royal Statistical Society B 34:187.
    """
    sample, given = _complete_cases(labels, survival, covariates)
    both = _with_clusters(given, sample.groups)
    about = (len(given), int(sample.event.sum()), tuple(map(str, covariates.columns)))
    if sample.event.sum() <= both.shape[1]:
        return AdjustedCox(np.nan, 0, np.nan, *about, np.nan, np.nan, np.nan)
    small, large = (fit_sample(columns, sample) for columns in (given, both))
    chi2, df = max(2 * (large.log_likelihood - small.log_likelihood), 0.0), large.rank - small.rank
    without, including = _cross_validate((given, both), sample, seed)
    correction = _bartlett(given, sample, small, stream(seed, "Bartlett")) if df else 1.0
    p = asymptotic_p(chi2 / correction, df)
    return AdjustedCox(chi2, df, p, *about, without, including, including - without, correction, large.rank)


def concordance_gain(
    labels: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame, *, seed: int = 0
) -> float:
    """What the clusters add to the covariates in Harrell's concordance on held-out patients.

    It is `adjusted_cox`'s field of that name, without the cost of its test.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, by ID.
    survival : pandas.DataFrame
        `time` and `event`, by ID.
    covariates : pandas.DataFrame
        What is known without the clusters. Patients who lack one are left out.
    seed : int, default 0
        For the folds.

    Returns
    -------
    float
        NaN if there are no more events than coefficients.
    """
    sample, given = _complete_cases(labels, survival, covariates)
    both = _with_clusters(given, sample.groups)
    if sample.event.sum() <= both.shape[1]:
        return np.nan
    without, including = _cross_validate((given, both), sample, seed)
    return including - without


def _with_clusters(given: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.hstack([given, groups[:, None] == np.arange(groups.max(initial=0))])


def _bartlett(given: np.ndarray, sample: Sample, small: CoxFit, rng: np.random.Generator) -> float:
    """Clusters that expect few events inflate the statistic. Its mean over permutations says by how much."""
    _, groups, time, event, studies, entry = sample
    if truncated_contrast(groups, time, event, entry).fewest_events() >= FEWEST_EXPECTED:
        return 1.0
    permutations = np.clip(min(800 // int(groups.max()), 200_000 // len(time)), 20, 200)
    drawn = (permuted_within(groups, studies, rng) for _ in range(permutations))
    fits = [fit_sample(_with_clusters(given, own), sample) for own in drawn]
    chi2 = sum(2 * (fit.log_likelihood - small.log_likelihood) for fit in fits)
    return max(chi2 / max(sum(fit.rank - small.rank for fit in fits), 1), 1.0)


def _cross_validate(designs: tuple[np.ndarray, ...], sample: Sample, seed: int) -> list[float]:
    """Pairs are compared within a fold only, since risks from different fits share no scale."""
    time, event, entry = sample.time, sample.event, sample.entry
    counts, rng = np.zeros((len(designs), 2)), stream(seed, "concordance")
    for _ in range(np.clip(5000 // len(time), 1, _MOST_REPEATS)):
        drawn = rng.permutation(len(time))[:_MOST_VALIDATED]
        drawn = drawn[np.argsort(event[drawn], kind="stable")]  # Stratifies the folds by event.
        for fold in range(_FOLDS):
            test, train = drawn[fold::_FOLDS], np.sort(np.delete(drawn, np.s_[fold::_FOLDS]))
            if not event[train].any():
                continue
            entered = (None, None) if entry is None else (entry[train], entry[test])
            for count, columns in zip(counts, designs, strict=True):
                fit = fit_cox(columns[train], time[train], event[train], _RIDGE, entered[0])
                risk = np.round(columns[test] @ np.nan_to_num(fit.coefficients), 10)
                count += concordant_pairs(risk, time[test], event[test], entered[1])
    return [float(right / usable) if usable else np.nan for right, usable in counts]
