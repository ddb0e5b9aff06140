"""Log-rank permutations beside R's `survdiff`, and whole tests from no effect to the strongest.

It takes about 40 s, and the last release a minute more.
"""

import inspect
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import HERE, Row, best_seconds, code_beside_earlier, record, run_process

from stratabench import score
from stratabench.evaluation import logrank_test
from stratabench.evaluation.survival.permutations import Permutations
from stratabench.evaluation.survival.sample import ordered_sample
from stratabench.evaluation.survival.statistic import timeline
from stratabench.simulators import multiomics


def cohort(n: int, k: int, hazard_ratio: float, censoring: float = 1.0) -> tuple[pd.Series, pd.DataFrame]:
    """Equal clusters, with `hazard_ratio` between the first and the last."""
    groups = np.arange(n) % k
    death, lost = np.random.default_rng(0).exponential(size=(2, n))
    death /= hazard_ratio ** (groups / (k - 1))
    lost = lost / censoring if censoring else np.inf
    return pd.Series(groups), pd.DataFrame({"time": np.minimum(death, lost), "event": death <= lost})


def beside_survdiff(permutations: int) -> Row:
    labels, survival = cohort(300, 4, 1)
    _, groups, time, event, *_ = ordered_sample(labels, survival)
    rng = np.random.default_rng(0)
    seconds = best_seconds(lambda: Permutations(groups, timeline(time, event)).sample(permutations, rng), 5)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "survival.tsv"
        survival.astype({"event": int}).assign(group=labels).to_csv(file, sep="\t", index=False)
        output = run_process(["Rscript", HERE / "peers" / "survdiff.R", file, str(permutations)]).output
    peer_seconds, chi2 = map(float, output.split())
    np.testing.assert_allclose(logrank_test(labels, survival).chi2, chi2, rtol=1e-8)
    task = f"{permutations:,} log-rank permutations, 300 patients, k=4"
    return Row(task, seconds, peer="R survival::survdiff", peer_seconds=peer_seconds)


def whole_test(n: int, k: int, hazard_ratio: float, censoring: float = 1.0) -> Row:
    labels, survival = cohort(n, k, hazard_ratio, censoring)
    log10_p = logrank_test(labels, survival).log10_p
    task = f"log-rank test, {n:,} patients, k={k}, log10 p = {log10_p:.1f}"
    return Row(task, best_seconds(lambda: logrank_test(labels, survival), 1))


def many_clusters(n: int, k: int, hazard_ratio: float) -> Row:
    code = f"""
import numpy as np, pandas as pd
from stratabench.evaluation import logrank_test
{inspect.getsource(cohort)}
logrank_test(*cohort(2000, 12, 3))
work = lambda: logrank_test(*cohort({n}, {k}, {hazard_ratio}))
"""
    return code_beside_earlier(f"log-rank test, {n:,} patients, k={k}, hazard ratio {hazard_ratio}", code)


def whole_score(n: int) -> Row:
    simulated = multiomics(n=n, hazard_ratio=1.5)
    labels = simulated.labels.iloc[:, 0]
    return Row(f"score, {n:,} patients", best_seconds(lambda: score(labels, simulated)))


def main(quick: bool) -> None:
    if quick:
        print(beside_survdiff(640), whole_test(100, 2, 5), whole_score(300), sep="\n")
        return
    effects = [whole_test(600, 6, hazard_ratio) for hazard_ratio in (1, 2, 2.3, 3, 10, 1000)]
    extremes = [whole_test(600, 6, 1e40, 0), whole_test(20_000, 4, 1), whole_test(20_000, 4, 2)]
    many = [many_clusters(20_000, 50, hazard_ratio) for hazard_ratio in (1.3, 2)]
    record("logrank", [beside_survdiff(10_000), *effects, *extremes, *many, whole_score(300)])


if __name__ == "__main__":
    main("--quick" in sys.argv)
