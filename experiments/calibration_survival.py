"""False positives of the log-rank test, on clusters that share one survival curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.evaluation import best_of_tries
from stratabench.evaluation._p_values import asymptotic_p
from stratabench.evaluation.survival.logrank import logrank_of
from stratabench.evaluation.survival.permutations import Permutations
from stratabench.evaluation.survival.sample import Sample
from stratabench.evaluation.survival.statistic import chi_square, rounding, timeline
from stratabench.experiments.study import Trial
from stratabench.numerics.random import stream


class ClusterDesign(NamedTuple):
    """`censoring` is each cluster's hazard of leaving, over the hazard of death."""

    sizes: Sequence[int]
    censoring: Sequence[float] | float = 1.0
    tries: int = 1


DESIGNS = {
    "equal clusters": ClusterDesign([75] * 4),
    "a cluster of 3": ClusterDesign([3, 297]),
    "k = 15": ClusterDesign([20] * 15),
    # The least equal of the 50 published clusterings, that of kidney cancer by rMKL-LPP.
    "unequal follow-up, as in TCGA": ClusterDesign(
        [10, 12, 16, 21, 21, 26, 27, 50], 2.8 * np.array([1.6, 0.9, 2.7, 0.7, 1.0, 1.5, 0.8, 0.8])
    ),
    "unequal follow-up, 20-fold": ClusterDesign([30, 90], [20, 1]),
    "best of 20 tries": ClusterDesign([100] * 3, tries=20),
}
DRAWS = {0.05: 10, 0.001: 100}  # For each cell.
_RELABELLED = 0.4  # Tries are variations of one clustering, as the seeds or settings of a method are.


def planned_clusters(design: str = "equal clusters", seed: int = 0) -> Cohort:
    """A design's clusters, as the known classes of patients whose one feature is noise."""
    groups = np.repeat(np.arange(len(DESIGNS[design].sizes)), DESIGNS[design].sizes)
    patients = pd.Index([f"P{number}" for number in range(len(groups))], name="sample_id")
    view = pd.DataFrame({"noise": stream(seed, "noise").normal(size=len(groups))}, patients)
    return Cohort(Views({"view": view}), labels=pd.DataFrame({design: pd.Categorical(groups)}, patients))


def false_positives(trial: Trial) -> dict[str, int]:
    """Draw survival for a design's clusters many times, and count each test's rejections at each level."""
    assert trial.cohort.labels is not None
    name, found = trial.cohort.labels.columns[0], dict[str, int]()
    for level, full in DRAWS.items():
        # The best of 20 costs over twenty tests, so it gets fewer draws.
        draws = full // 2 if DESIGNS[name].tries > 1 else full
        counts = _rejections(DESIGNS[name], level, draws, stream(trial.request.seed, f"{name} at {level}"))
        found |= {f"{level}.{test}": count for test, count in {"draws": draws, **counts}.items()}
    return found


def _rejections(design: ClusterDesign, level: float, draws: int, rng: np.random.Generator) -> dict[str, int]:
    """The permutation tests run only where a rejection is within reach: see `_within_reach`."""
    counts = dict.fromkeys(("ours", "plain permutations", "asymptotic"), 0)
    for seed in rng.integers(2**31, size=draws).tolist():
        tries, time, event = _cohort(design, rng)
        line = timeline(time, event)
        tests = [chi_square(groups, line) for groups in tries]
        asymptotic = min(asymptotic_p(*test) for test in tests)
        counts["asymptotic"] += asymptotic <= level
        if design.tries > 1:
            if asymptotic <= level / 5:  # The correction is over tenfold.
                survival = pd.DataFrame({"time": time, "event": event})
                counts["ours"] += best_of_tries(pd.DataFrame(tries.T), survival, seed=seed).p <= level
        elif asymptotic <= min(10 * level, 0.25) and _within_reach(
            Permutations(tries[0], line), tests[0][0], level, rng
        ):
            test = logrank_of(Sample(pd.RangeIndex(len(time)), tries[0], time, event), seed)
            counts["ours"] += test.p <= level
            counts["plain permutations"] += test.p_shuffle <= level
    if design.tries > 1:
        del counts["plain permutations"]
    return counts


def _cohort(design: ClusterDesign, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    groups = np.repeat(np.arange(len(design.sizes), dtype=np.uint8), design.sizes)
    death, lost = rng.exponential(size=(2, len(groups)))
    lost /= np.broadcast_to(design.censoring, len(design.sizes))[groups]
    time = np.minimum(death, lost)
    tries = np.tile(groups, (design.tries, 1))
    if design.tries > 1:
        changed = rng.random(tries.shape) < _RELABELLED
        tries[changed] = rng.integers(len(design.sizes), size=changed.sum())
    order = np.argsort(time)
    return np.ascontiguousarray(tries[:, order]), time[order], (death <= lost)[order]


def _within_reach(null: Permutations, chi2: float, level: float, rng: np.random.Generator) -> bool:
    """A short run of permutations, in which a p at the level would have 4 hits, and 12 once in a thousand."""
    return bool(np.count_nonzero(null.sample(round(4 / level), rng) >= chi2 - rounding(chi2)) < 12)
