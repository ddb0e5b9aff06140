"""The evidence for each subtype in one new cohort, and its verdict."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from stratabench.evaluation import agreement
from stratabench.numerics.multiple_testing import holm
from stratabench.transfer.alignment import Placed
from stratabench.transfer.model import Model
from stratabench.transfer.profiles import BASE_WEIGHT, Profiles
from stratabench.transfer.ridge import fit_discriminant, indicators
from stratabench.validation.in_group import in_group_proportion
from stratabench.validation.separation import separation_test

REPLICATES, PATTERN, NOT_FOUND, TOO_FEW = "replicates", "pattern only", "not found", "too few"
CONFOUNDED = "confounded"
LEVEL = 0.05
FEWEST_PATIENTS = 5
LEAST_AGREEMENT = 0.5
LEAST_KAPPA = 0.6
_FEWEST_FEATURES, _MOST_FEATURES = 50, 500
_STATISTICS = [
    "marker_r",
    "marker_p",
    "igp",
    "igp_p",
    "separation",
    "null_separation",
    "separation_p",
    "border_p",
    "gap_p",
]


def marker_values(model: Model, placed: Mapping[str, Placed]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The reference patients and the new ones, standardised, over the features that the tests use.

    These are each view's markers, and as many other features, against which the markers stand out.
    Columns are named by view, feature and level. Both tables are empty if no view has features.
    """
    known, new = [], []
    for name, view in model.views.items():
        if not isinstance(view, Profiles) or name not in placed:
            continue
        # Ranked values keep their platform's offsets, which the tests would take for subtypes.
        values = view.standardised(placed[name].table.drop(placed[name].ranked))
        if values.empty:
            continue
        values = values.loc[:, values.max() > values.min()]
        weights = view.features["weight"][values.columns]
        count = np.clip(2 * (weights > BASE_WEIGHT).sum(), _FEWEST_FEATURES, _MOST_FEATURES)
        chosen = weights.sort_values(ascending=False, kind="stable").index[:count]
        features = view.features.loc[chosen]
        columns = [
            f"{name}: {feature} {level or ''}".strip()
            for feature, level in features[["name", "level"]].to_numpy()
        ]
        known.append(pd.DataFrame(view.values[:, chosen].astype(float), view.rows, columns))
        new.append(values[chosen].set_axis(columns, axis=1))
    if not known:
        return pd.DataFrame(), pd.DataFrame()
    return pd.concat(known, axis=1).reindex(range(len(model.labels))).fillna(0), pd.concat(new, axis=1)


def fresh_agreement(labels: pd.Series, fresh: pd.Series) -> pd.DataFrame:
    """How well a clustering of the new cohort alone finds each assigned subtype.

    Returns
    -------
    DataFrame
        By subtype: `fresh_jaccard`, with the most alike cluster; `fresh_kappa`, Cohen's, with the most
        alike union of clusters; and `fresh_ari`, of the whole partitions.
    """
    labels = labels[labels.index.isin(fresh.index)]
    if len(labels) < 2:
        return pd.DataFrame(columns=["fresh_jaccard", "fresh_kappa", "fresh_ari"], dtype=float)
    shares = pd.crosstab(labels, fresh[labels.index]) / len(labels)
    own, clusters = shares.sum(axis=1), shares.sum()
    # The best set of clusters is among those that take them in the order of the subtype's share in each.
    order = np.argsort(-(shares / clusters).to_numpy(), axis=1, kind="stable")
    both = np.take_along_axis(shares.to_numpy(), order, axis=1).cumsum(axis=1)
    ours, theirs = own.to_numpy()[:, None], clusters.to_numpy()[order].cumsum(axis=1)
    kappas = 2 * (both - ours * theirs) / np.maximum(ours + theirs - 2 * ours * theirs, 1e-9)
    table = {
        "fresh_jaccard": (shares / (ours + clusters.to_numpy() - shares)).max(axis=1),
        "fresh_kappa": kappas.max(axis=1),
        "fresh_ari": agreement(labels, fresh)["ari"],
    }
    return pd.DataFrame(table)


def subtype_evidence(
    known: pd.DataFrame,
    subtypes: np.ndarray,
    new: pd.DataFrame,
    labels: pd.Series,
    *,
    found_afresh: Collection[int] = (),
    are_strata: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Test each subtype in a new cohort.

    Parameters
    ----------
    known : DataFrame of shape (references, features)
    subtypes : ndarray of shape (references,)
    new : DataFrame of shape (patients, features)
        Independent patients, on the scale of `known`.
    labels : Series
        Their assigned subtypes.
    found_afresh : collection of int, optional
        The subtypes that the cohort also has when it is clustered by itself. They need no gap at their
        borders, since real subtypes often overlap.
    are_strata : bool, default False
        Whether the discovery cohort had only strata of a continuum, and so no subtype that could replicate.
    seed : int, default 0

    Returns
    -------
    DataFrame
        By subtype: the `verdict` and its statistics. `marker_p` and `separation_p` are corrected by Holm's
        method over the subtypes that were tested.
    """
    clusters = pd.Index(np.unique(subtypes), name="cluster")
    present = (labels.value_counts().reindex(clusters, fill_value=0) >= FEWEST_PATIENTS).to_numpy()
    if present.sum() < 2 or new.empty:
        return pd.DataFrame({"verdict": TOO_FEW} | dict.fromkeys(_STATISTICS, np.nan), clusters)
    new = new.loc[new.sort_values(list(new.columns[:20])).index]  # So that no draw depends on the IDs.
    draws = max(1000, 100 * int(present.sum())) - 1
    members = indicators(subtypes)
    centroids = pd.DataFrame(
        members.T @ known.to_numpy() / members.sum(axis=0)[:, None], clusters, known.columns
    )
    scorer = fit_discriminant(known.to_numpy(), subtypes)
    table = in_group_proportion(new.fillna(0), centroids[present], labels, permutations=draws, seed=seed)
    table = table.join(separation_test(scorer, new, present, draws=draws, seed=seed).set_axis(clusters))
    table = table.assign(**{name: holm(table[name].to_numpy()) for name in ("marker_p", "separation_p")})
    table = table[_STATISTICS].reindex(clusters)
    table.insert(
        0, "verdict", np.where(present, verdicts_of(table, found_afresh, are_strata), TOO_FEW).astype(object)
    )
    return table


def verdicts_of(table: pd.DataFrame, found_afresh: Collection[int], are_strata: bool) -> np.ndarray:
    """From the statistics of `subtype_evidence`, which describes the other arguments."""
    agrees = table["marker_r"] >= LEAST_AGREEMENT
    apart = table[["separation_p", "border_p"]].max(axis=1) <= LEVEL
    found = [
        agrees & apart & ((table["gap_p"] <= LEVEL) | table.index.isin(found_afresh)) & (not are_strata),
        agrees & (table["marker_p"] <= LEVEL),
    ]
    return np.select(found, [REPLICATES, PATTERN], NOT_FOUND)
