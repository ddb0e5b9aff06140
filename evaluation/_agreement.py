"""Agreement between found clusters and known classes."""

import numpy as np
import pandas as pd

from stratabench.evaluation._labels import is_noise, matched, strata_of
from stratabench.evaluation._p_values import SMALLEST_P


def agreement(labels: pd.Series, classes: pd.Series) -> dict[str, float]:
    """Measure how well clusters agree with known classes, on the patients who have a class.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID. Each noise point (-1) counts as a cluster of its own.
    classes : pandas.Series
        Each patient's known class, indexed by ID.

    Returns
    -------
    dict of float
        `ari` and `ami`, which are 0 by chance and 1 at best; `nmi`; `fowlkes_mallows`, `jaccard` and `f1`,
        over pairs of patients; `purity`, which rewards splitting, and `inverse_purity`, which rewards
        merging; and `k_error`, the number of clusters less that of classes. It is empty if no patient has
        both.

    References
    ----------
    Hubert & Arabie 1985, Journal of Classification 2:193.

    Vinh, Epps & Bailey 2010, Journal of Machine Learning Research 11:2837.

    Examples
    --------
    >>> import pandas as pd
    >>> agreement(pd.Series([0, 0, 1, 1]), pd.Series(["b", "b", "a", "a"]))["ari"]
    1.0
    """
    labels, classes = matched(labels, classes.dropna())
    n = len(labels)
    if not n:
        return {}
    noise = is_noise(labels)
    found = pd.factorize(np.where(noise, -1 - np.arange(n), pd.factorize(labels)[0]))[0]
    known = pd.factorize(classes)[0]
    from sklearn import metrics  # It takes a second to import, and survival alone does not need it.

    counts = metrics.cluster.contingency_matrix(found, known, sparse=True)
    (_, only_found), (only_known, both) = metrics.pair_confusion_matrix(known, found)
    differing = int(only_found + only_known)
    return {
        "ari": metrics.adjusted_rand_score(known, found),
        "fowlkes_mallows": metrics.fowlkes_mallows_score(known, found),
        "jaccard": float(both / (both + differing)) if differing else 1.0,
        "f1": float(2 * both / (2 * both + differing)) if differing else 1.0,
        "nmi": metrics.normalized_mutual_info_score(known, found),
        "ami": metrics.adjusted_mutual_info_score(known, found),
        "purity": int(counts.max(axis=1).sum()) / n,
        "inverse_purity": int(counts.max(axis=0).sum()) / n,
        "k_error": len(np.unique(found[~noise])) - counts.shape[1],
    }


def class_association(
    labels: pd.Series, classes: pd.Series, *, studies: pd.Series | None = None
) -> dict[str, float]:
    """Test whether the clusters and the known classes are associated, which they can be at an ARI near 0.

    It is Pearson's chi-square test. Where a cell expects fewer than five patients, a 2 x 2 table gets the
    exact test, and a larger one the larger of Pearson's and the G test's p-values.

    Parameters
    ----------
    labels : pandas.Series
        Each patient's cluster, indexed by ID, with one sample of each person. Noise (-1) is one more group.
    classes : pandas.Series
        Each patient's known class, indexed by ID.
    studies : pandas.Series, optional
        Each patient's study. The test is then that of Cochran, Mantel and Haenszel, within studies.
        Cramér's V stays that of all patients, like the indices of `agreement`.

    Returns
    -------
    dict of float
        `p`, which is 1 for one cluster or one class, and `cramers_v`. It is empty if no patient has both.

    Examples
    --------
    >>> import pandas as pd
    >>> class_association(pd.Series([0, 0, 1, 1] * 5), pd.Series(["b", "b", "a", "a"] * 5))["cramers_v"]
    1.0
    """
    # It loads scipy.stats, slowly.
    from stratabench.evaluation._contingency import independence, independence_within

    labels, classes = matched(labels, classes.dropna())
    if labels.empty:
        return {}
    cells = strata_of(labels.index, studies), pd.factorize(labels)[0], pd.factorize(classes)[0]
    counts = np.zeros([own.max() + 1 for own in cells], int)
    np.add.at(counts, cells, 1)
    if (smaller := min(counts.shape[1:])) < 2:
        return {"p": 1.0, "cramers_v": 0.0}
    strength = np.sqrt(independence(counts.sum(axis=0)[None]).chi2[0] / len(labels) / (smaller - 1))
    p = np.nan_to_num(independence_within(counts[None]).p[0], nan=1)
    return {"p": max(float(p), SMALLEST_P), "cramers_v": float(strength)}
