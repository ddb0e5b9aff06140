"""Estimating a cohort's mix of subtypes before it is aligned, so that alignment need not assume one."""

from typing import NamedTuple

import numpy as np
from scipy import special

from stratabench.numerics.random import stream
from stratabench.transfer.reference import Reference, principal_axes, without
from stratabench.transfer.ridge import Discriminant, fit_discriminant

_CANDIDATES, _BLOCKS = 2000, 10
_LIKE_TRAINING = 20  # Half of the candidate mixes are as near the training mix as 20 of its patients'.
_LIKE_LOG_ODDS = 1  # In favour of that half.
# The subtypes' separation, new over training. Noise lowers it, and features that were chosen on the training
# patients overstate it. Were it fixed, subtypes that run together would pass for a cohort of one subtype.
_SEPARATIONS = 0.15, 1.15
_STRETCH = 0.25  # The prior deviation of the log of the scores' spread, new over training.
_MOST_EVIDENCE = 30  # Scores are only roughly normal, so their shape counts as 30 patients at most.
_MOST_SHAPE_PATIENTS = 150
_COHORT_VARIANCE = 0.1  # Of a subtype's mean between cohorts, in units of its variance between patients.
_DEGREES = 4  # Of the t distribution of the levels' error.
_MOST_DEVIATIONS = 2  # A larger offset is a failed probe.
_OTHER_AXES = 8
# Offsets are shared by co-expressed genes, so they average out far less than independent errors would.
_PENALTY_FACTOR = 30
_LEVELS_WEIGHT = 2  # Their error is bounded from above, so on real cohorts they tell more than it says.


class Mix(NamedTuple):
    """A cohort's mix of subtypes.

    Attributes
    ----------
    shares : ndarray of shape (k,)
        The estimate.
    prior : ndarray of shape (k,)
        The same, shrunk to the training mix as far as it is uncertain.
    softening : float
        The power, at most 1, by which chances allow for that uncertainty.
    """

    shares: np.ndarray
    prior: np.ndarray
    softening: float


class _Candidates(NamedTuple):
    """Draws from the prior: a mix, with factors on the subtypes' separation and on the scores' spread."""

    mixes: np.ndarray
    separations: np.ndarray
    stretches: np.ndarray


def estimate_mix(reference: Reference, values: np.ndarray, *, centred: bool) -> Mix:
    """Weigh candidate mixes by the features' mean levels, and by the shape of the patients' scores.

    Parameters
    ----------
    reference : Reference
    values : ndarray of shape (patients, features)
        On the new platform's scale, with NaN where missing. Every feature varies.
    centred : bool
        Whether their source set the features' levels, which then tell nothing.
    """
    shares = reference.shares
    if len(shares) == 1:
        return Mix(shares, shares, 1.0)
    mean, deviation = np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)
    standard = np.clip(np.nan_to_num((values - mean) / deviation), -5, 5)
    scorer = fit_discriminant(reference.values, reference.labels)
    candidates = _candidates(shares)
    mixes, spread = candidates.mixes, reference.moments(shares)[1]
    evidence = _shape_evidence(standard * spread, scorer, candidates)
    evidence[: _CANDIDATES // 2] += _LIKE_LOG_ODDS
    if not centred:
        # Subtypes that lie closer together move the levels less.
        apparent = shares + (mixes - shares) * candidates.separations[:, None]
        evidence += _LEVELS_WEIGHT * _level_evidence(
            reference, mean, deviation / spread, len(standard), apparent
        )
    weights = special.softmax(evidence)
    shares = weights @ mixes
    doubt, change = weights @ np.sum((mixes - shares) ** 2, axis=1), shares - reference.shares
    prior = reference.shares + change * max(1 - doubt / (change @ change + 1e-12), 0)
    return Mix(shares, prior, _softening(scorer.centres, mixes - shares, weights))


def _candidates(shares: np.ndarray) -> _Candidates:
    rng, k = stream(0, "candidate mixes"), len(shares)
    similar = rng.dirichlet(shares * _LIKE_TRAINING + 0.5, _CANDIDATES // 2)
    unrelated = rng.dirichlet(np.full(k, 0.5), _CANDIDATES * 3 // 8)
    enriched = rng.dirichlet(np.full(k, 1 / (2 * k)), _CANDIDATES // 8)
    stretches = np.exp(_STRETCH * rng.normal(size=_CANDIDATES))
    separations = rng.uniform(*_SEPARATIONS, _CANDIDATES)
    return _Candidates(np.vstack([similar, unrelated, enriched]), separations, stretches)


def _shape_evidence(centred: np.ndarray, scorer: Discriminant, candidates: _Candidates) -> np.ndarray:
    """The log-likelihood of the scores under each mix, which also fixes where their mean lies."""
    mixes, separations, stretches = candidates
    scores, centres = centred @ scorer.weights, scorer.centres
    n, count = len(scores), min(len(scores), _MOST_SHAPE_PATIENTS)
    # Evenly along the first score, so that the patients' order does not matter.
    scores = scores[np.argsort(scores[:, 0])[((np.arange(count) + 0.5) * n / count).astype(int)]]
    means, products = mixes @ centres, scores @ centres.T
    offsets = separations[:, None] ** 2 * (means @ centres.T - np.sum(centres**2, axis=1) / 2)
    offsets += np.log(mixes + 1e-9)
    mixture = _mean_log_sums(products, separations / stretches, offsets)
    means *= separations[:, None]
    lengths = np.mean(np.sum(scores**2, axis=1)) / stretches**2 + np.sum(means**2, axis=1)
    lengths += 2 * means @ scores.mean(axis=0) / stretches
    per_patient = mixture - lengths / 2 - centres.shape[1] * np.log(stretches)
    return per_patient * n * _MOST_EVIDENCE / (n + _MOST_EVIDENCE)


def _mean_log_sums(products: np.ndarray, factors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each candidate, the patients' mean of log sum exp(factor * product + offset) over the subtypes."""
    by_subtype, means = products.T.astype(np.float32, order="C")[:, None], []
    for block in np.array_split(np.arange(len(factors)), _BLOCKS):  # Each stays in the processor's cache.
        logs = by_subtype * factors[block, None].astype(np.float32)
        logs += offsets[block].T[:, :, None].astype(np.float32)
        logs -= (top := logs.max(axis=0))
        top += np.log(np.exp(logs, out=logs).sum(axis=0))
        means.append(top.mean(axis=1, dtype=float))
    return np.concatenate(means)


def _level_evidence(
    reference: Reference, mean: np.ndarray, units: np.ndarray, patients: int, mixes: np.ndarray
) -> np.ndarray:
    """The log-likelihood of the features' means under each mix; `units` are training deviations."""
    baseline = np.vstack([np.ones(len(mean)), reference.mean])
    excess = np.clip(without(mean, baseline), -_MOST_DEVIATIONS * units, _MOST_DEVIATIONS * units)
    training = without(reference.values * units, baseline)
    weights, centres = fit_discriminant(training, reference.labels, _PENALTY_FACTOR * np.mean(excess**2))
    axes = centres.shape[1]
    sampling = _COHORT_VARIANCE + 1 / patients + 1 / len(training)
    errors = _offset_variance(training, reference.members, excess) * weights.T @ weights
    misses = excess @ weights - mixes @ centres
    squares = np.sum(misses @ np.linalg.inv(errors + sampling * np.eye(axes)) * misses, axis=1)
    return -(_DEGREES + axes) / 2 * np.log1p(squares / _DEGREES)


def _offset_variance(training: np.ndarray, members: np.ndarray, excess: np.ndarray) -> float:
    """The platform's offsets along the subtypes' axes cannot be seen, so take those along the next axes."""
    effects = members.T @ training
    others, unexplained = without(training, effects), without(excess, effects)
    axes = principal_axes(others, min(_OTHER_AXES, len(others) - 1, others.shape[1]))[1]
    return float(max(np.mean((axes @ unexplained) ** 2), np.mean(unexplained**2)))


def _softening(centres: np.ndarray, departures: np.ndarray, weights: np.ndarray) -> float:
    """MacKay's approximation to the mean of a logistic function whose argument is uncertain."""
    logits = departures @ centres @ centres.T
    variance = 2 * weights @ logits.var(axis=1, ddof=1)  # Of the log odds between two subtypes.
    return float(1 / np.sqrt(1 + np.pi / 8 * min(variance, 8)))
