"""How far clusters, views and survival follow technical variables."""

import numpy as np
import pandas as pd

from stratabench.cohort import NUMBERS, Views
from stratabench.cohort.endpoint import STUDY
from stratabench.evaluation._labels import matched
from stratabench.evaluation.survival.logrank import logrank_test
from stratabench.evaluation.survival.sample import study_codes
from stratabench.numerics.features import filled, standardise

_MOST_FEATURES = 2000


def variance_explained(views: Views, variables: pd.DataFrame) -> pd.DataFrame:
    """The share of each numeric view's variance that each variable explains, beyond chance.

    Parameters
    ----------
    views : Views
        The measurements. Only numeric views are described.
    variables : pandas.DataFrame
        Categories and numbers, indexed by patient. A number enters by its ranks.

    Returns
    -------
    pandas.DataFrame
        The adjusted R² of each variable (row), averaged over the standardised features of each view (column).
    """
    shares = pd.DataFrame(index=variables.columns, dtype=float)
    for name, table in views.tables.items():
        if views.kinds[name] in NUMBERS:
            values = filled(table.iloc[:, :: -(-table.shape[1] // _MOST_FEATURES)])
            shares[name] = [_adjusted_r2(values, own.reindex(table.index)) for _, own in variables.items()]
    return shares


def _adjusted_r2(values: np.ndarray, variable: pd.Series) -> float:
    values, variable = values[variable.notna().to_numpy()], variable.dropna()
    if variable.nunique() < 2:
        return np.nan
    is_number = pd.api.types.is_numeric_dtype(variable)
    design = (
        variable.rank().to_frame() if is_number else pd.get_dummies(pd.factorize(variable)[0]).iloc[:, 1:]
    )
    basis = np.linalg.qr(standardise(design.to_numpy(dtype=float)))[0]
    values, spare = standardise(values), len(values) - 1 - basis.shape[1]
    if spare < 1 or not values.any():
        return np.nan
    unexplained = 1 - ((basis.T @ values) ** 2).sum() / (values**2).sum()
    return float(max(1 - unexplained * (len(values) - 1) / spare, 0))


def stratified_logrank(
    labels: pd.Series, survival: pd.DataFrame, strata: pd.Series, *, seed: int = 0
) -> tuple[float, int, float]:
    """Test whether survival differs between the clusters among patients of one stratum, such as one batch.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID.
    survival : pandas.DataFrame
        ``time`` and ``event``, and perhaps ``entry``.
    strata : pandas.Series
        Each patient's stratum. Those without one form another.
    seed : int, default 0
        Seeds the permutations within strata, which check p where few events can be compared.

    Returns
    -------
    chi2, df, p : float, int, float
        Where no stratum holds two clusters, df is 0 and p is 1.
    """
    labels, survival = matched(labels, survival)
    codes = pd.factorize(strata.reindex(labels.index), use_na_sentinel=False)[0]
    crossed = codes + study_codes(survival) * len(codes)
    return logrank_test(labels, survival.assign(**{STUDY: crossed}), seed=seed)[:3]
