"""How many events each group had, beside those that it would have had at everyone's risk."""

import numpy as np
import pandas as pd

from stratabench.cohort import Endpoint
from stratabench.evaluation.survival.competing import gray_contrast
from stratabench.evaluation.survival.risk_sets import truncated_contrast
from stratabench.evaluation.survival.sample import entry_times, study_codes


def observed_over_expected(labels: pd.Series, endpoint: Endpoint) -> pd.Series:
    """By group. The expected events are those of the test that `endpoint_test` chooses."""
    table = endpoint.table.loc[labels.index]
    counts = [_counts(labels[own.index], own, endpoint) for _, own in table.groupby(study_codes(table))]
    total = pd.concat(counts).groupby(level=0).sum()
    return total["observed"] / total["expected"].clip(lower=1e-9)


def _counts(labels: pd.Series, table: pd.DataFrame, endpoint: Endpoint) -> pd.DataFrame:
    groups, clusters = pd.factorize(labels, sort=True)
    event = table["event"].to_numpy(dtype=bool)
    if endpoint.kind == "binary":
        expected = np.bincount(groups) * event.mean()
    else:
        time = table["time"].to_numpy(dtype=float)
        if endpoint.kind == "competing" and "entry" not in table:
            expected = gray_contrast(groups, time, event, table["competing"].to_numpy(bool)).expected
        else:
            expected = truncated_contrast(groups, time, event, entry_times(table)).expected
    return pd.DataFrame({"observed": np.bincount(groups, event), "expected": expected}, clusters)
