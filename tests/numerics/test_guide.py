"""The score test beyond covariates. Expected values are from R's glm, for times with the link cloglog
on a row for each patient and year, and with the observed information of optimHess.
"""

import numpy as np
import pandas as pd
import pytest

from stratabench.fitting.cross_fitting import guide_of


def in_whole_years(n=1000, seed=0):
    """The groups restate age, which alone sets the hazard."""
    rng = np.random.default_rng(seed)
    age, site = rng.normal(size=n), np.arange(n) % 2
    death, end = rng.exponential(3, n) * np.exp(-0.8 * age - site), rng.uniform(0, 10, n)
    group = np.digitize(age + rng.normal(0, 0.5, n), [-0.5, 0.5]).astype(float)
    time = np.ceil(np.minimum(death, end))
    entry = np.floor(time * rng.random(n))
    return pd.DataFrame(
        {"time": time, "event": death < end, "entry": entry, "age": age, "site": site, "group": group}
    )


@pytest.mark.parametrize(
    ("outcome", "chi2"),
    [(["time", "event"], 0.6310), (["time", "event", "entry"], 0.4891), (["event"], 0.2486)],
)
def test_groups_that_restate_a_covariate_add_nothing_though_times_are_tied(outcome, chi2):
    table = in_whole_years()
    patients, guide = guide_of(table[outcome], table[["age"]], table["site"])
    groups = table["group"][patients].to_numpy()
    assert guide.null.z(groups) ** 2 == pytest.approx(chi2, rel=0.015)
    assert guide.null.variances(groups[:, None]) == pytest.approx(guide.null.information(groups[:, None])[0])


def test_the_score_has_mean_0_and_deviation_1_in_large_cohorts_with_yearly_times():
    """Breslow's rule gives it a mean of 0.7 and a deviation of 0.7, and Efron's a mean of 0.8."""
    z = []
    for seed in range(40):
        table = in_whole_years(2000, seed)
        patients, guide = guide_of(table[["time", "event"]], table[["age"]], table["site"])
        z.append(guide.null.z(table["group"][patients].to_numpy()))
    assert abs(np.mean(z)) < 0.35 and 0.8 < np.std(z) < 1.25


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_the_covariates_have_no_score_left_in_tiny_cohorts_whose_last_patients_all_die(seed):
    table = in_whole_years(4 + seed, seed).assign(event=lambda own: own["event"] | (own["time"] > 2))
    _, guide = guide_of(table[["time", "event", "entry"]], table[["age"]], table["site"])
    null = guide.null
    assert null.residuals.sum() == pytest.approx(0, abs=1e-6) and (null.weights > -1e-9).all()
    assert abs(null.residuals @ guide.covariates[:, 0]) < 0.1  # The ridge leaves a little.
