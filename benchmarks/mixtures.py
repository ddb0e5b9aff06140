"""The growth mixture and the joint model beside lcmm's grid search, in CPU seconds; and a biobank.

The growth mixture and lcmm make as many starts. For the joint model lcmm makes only ten, to keep this
short, and we make 20, so that ratio is a lower bound. It needs the cohort `paquid`.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits
from timing import HERE, Row, record, run_process

from stratabench import load_cohort
from stratabench.cohort import Views
from stratabench.fitting.cross_fitting import CrossFitting
from stratabench.methods import JointLatentClass, TrajectoryMixture
from stratabench.numerics.mixtures import Optimum
from stratabench.prepare import prepared

Done = TypeVar("Done")

BIOBANK = """
import time, numpy as np, pandas as pd
from stratabench.cohort import Views
from stratabench.methods import TrajectoryMixture

n, rng = {n}, np.random.default_rng(0)
times, classes = np.arange(10) + rng.uniform(-0.3, 0.3, (n, 10)), rng.choice(3, (n, 1), p=[0.6, 0.3, 0.1])
values = rng.normal(size=(n, 1)) + rng.normal(0, 0.15, (n, 1)) * times + rng.normal(0, 0.7, (n, 10))
values += (classes == 1) * 0.5 * times - (classes == 2) * 0.08 * times**2
visits = pd.DataFrame({{"time": times.ravel(), "marker": values.ravel()}}, np.arange(n).repeat(10))
fit = TrajectoryMixture(max_clusters=6, patience=None).fit(Views(visits=visits))
assert fit.n_clusters_ == 3 and len(fit.tables_["bic"]) == 6
print(fit.tables_["bic"].to_string(), time.process_time())
"""
JOINT_STARTS = 10


def least_seconds(work: Callable[[], Done]) -> tuple[float, Done]:
    times = []
    with threadpool_limits(1):
        for _ in range(5):
            start, done = time.process_time(), work()
            times.append(time.process_time() - start)
    return min(times), done


def lcmm(script: str, visits: pd.DataFrame, k: int, starts: int, ours: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        visits.assign(id=pd.factorize(visits.index)[0]).to_csv(path := Path(folder, "visits.tsv"), sep="\t")
        command = ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", HERE / "peers" / script]
        seconds, theirs = map(float, run_process([*command, path, str(k), str(starts)]).output.split()[-2:])
    print(f"{script}, k = {k}: lcmm reached {theirs:.3f} in {seconds:.1f} s, and we {ours:.3f}", flush=True)
    assert ours > theirs - 0.01
    return seconds


def growth(cohort: str, k: int) -> Row:
    visits = load_cohort(cohort).views["visits"].iloc[:, :2].dropna().set_axis(["time", "marker"], axis=1)
    visits["time"] /= visits["time"].max()  # lcmm converges badly on days.
    ours, fit = least_seconds(lambda: TrajectoryMixture(k, degree=2).fit(Views(visits=visits)))
    starts = fit.mixture_.optimum.starts
    theirs = lcmm("lcmm_gridsearch.R", visits, k, starts, fit.log_likelihood_)
    task = f"trajectory_mixture, {cohort}, k = {k}, {starts} starts, CPU time"
    return Row(task, ours, None, "lcmm 2.2.1, gridsearch", theirs)


def joint(k: int) -> Row:
    """The model of lcmm's vignette."""
    cohort = load_cohort("paquid")
    people, outcome = cohort.metadata.astype(float), cohort.survival.query("time > 0")
    scores = pd.read_csv(HERE.parent / "tests/fixtures/mixtures/normalised_mmse.tsv", sep="\t", index_col=0)
    visits = cohort.views["visits"][["time", "MMSE"]].dropna()
    visits = visits.assign(MMSE=visits["MMSE"].map(scores["normalised"]))
    age = {"time_unit": 365.25, "time_at_entry": "age_init", "time_centre": 65}
    method = JointLatentClass(k, degree=2, random_degree=2, covariates="CEP", after_event=True, **age)

    def fit() -> Optimum:
        views = prepared(Views(visits=visits, baseline=people))
        crossing = CrossFitting.of(method, views, outcome, covariates=people[["CEP", "male"]], visits=visits)
        method.describe(crossing.space, found := crossing.fitted())
        return found.model.model.optimum

    ours, best = least_seconds(fit)
    table = visits.join(people).join(outcome.rename(columns={"time": "end"}).astype(float), how="inner")
    theirs = lcmm("lcmm_joint_gridsearch.R", table, k, JOINT_STARTS, best.log_likelihood)
    task = f"joint_latent_class, paquid, k = {k}, {best.starts} starts, CPU time"
    return Row(task, ours, None, f"lcmm 2.2.1, gridsearch with only {JOINT_STARTS} starts", theirs)


def biobank(n: int) -> Row:
    process = run_process([sys.executable, "-P", "-c", BIOBANK.format(n=n)])
    print(process.output)
    task = f"TrajectoryMixture, {n:,} subjects of 10 visits, k = 1 to 6, CPU time of the whole process"
    return Row(task, float(process.output.split()[-1]), process.peak_mb)


if __name__ == "__main__":
    if "--quick" in sys.argv:
        print(biobank(3000))
    else:
        record("mixtures", [biobank(350_000), growth("pbcseq", 2), growth("pbcseq", 3), joint(4)])
