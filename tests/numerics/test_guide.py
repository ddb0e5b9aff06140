"""The score test beyond covariates. Expected values are from R's coxph(ties = "breslow") and glm."""

import numpy as np
import pandas as pd
import pytest

from stratabench.fitting.cross_fitting import guide_of


def in_whole_years(n=1000):
    """The groups restate age, which alone sets the hazard."""
    rng = np.random.default_rng(0)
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
    [(["time", "event"], 0.0808), (["time", "event", "entry"], 0.1394), (["event"], 0.2486)],
)
def test_groups_that_restate_a_covariate_add_nothing_though_times_are_tied(outcome, chi2):
    table = in_whole_years()
    patients, guide = guide_of(table[outcome], table[["age"]], table["site"])
    groups = table["group"][patients].to_numpy()
    assert guide.null.z(groups) ** 2 == pytest.approx(chi2, abs=0.005)
    assert guide.null.variances(groups[:, None]) == pytest.approx(guide.null.information(groups[:, None])[0])
