"""From each view's placed patients to one cluster a patient, or to the reason why there is none."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE
from stratabench.cohort.labels import RISK
from stratabench.transfer.alignment import STRANGER, Placed
from stratabench.transfer.classifier import Aligned, Kernel, remoteness
from stratabench.transfer.profiles import Neighbours, Profiles
from stratabench.transfer.risk import rule_for

NO_VALUES = "has too few values in the model's views"
_BATCH = 5000
_STRANGER = 2  # Times the usual limit of a patient's distance to the references.
_USUAL_REMOTENESS = 0.75
_RANKED_SOFTENING = 0.7  # One patient cannot show their platform's offsets.


def assignments(
    views: Mapping[str, Profiles | Neighbours],
    labels: np.ndarray,
    placed: Mapping[str, Placed],
    patients: pd.Index,
    risk: np.ndarray | None = None,
) -> pd.DataFrame:
    """Assign `patients`, each by the views that can speak for them.

    Parameters
    ----------
    views, labels
        The model's reference patients.
    placed : mapping of str to Placed
        The new patients, by view.
    patients : Index
    risk : ndarray, optional
        The references' scores, if the labels are slices of these.

    Returns
    -------
    DataFrame
        `cluster`, `confidence`, `unlike_any_cluster`, `views`, `alignment`, `reason` and any `risk_score`.
    """
    ways = pd.DataFrame(
        {name: own.alignment.reindex(patients, fill_value="") for name, own in placed.items()}
    )
    used, ranked, in_cohort = ways != "", ways == "ranks", ways == "cohort"
    chances = pd.DataFrame(0.0, patients, np.unique(labels))
    remote = pd.DataFrame(np.nan, patients, list(placed))
    scores = pd.Series(np.nan, patients)
    compared = ways[used.any(axis=1)]
    # Risk scores are spread as a cohort's, so each batch samples all rows, however those are sorted.
    for start in range(batches := -(-len(compared) // _BATCH)):
        found, distances = _classified(views, labels, placed, compared.iloc[start::batches], risk)
        scores.loc[found.index] = found.get(RISK, np.nan)
        chances.loc[found.index] = found.reindex(columns=chances.columns).fillna(0)
        remote.loc[distances.index, distances.columns] = distances
    for name in ways.columns[in_cohort.any()]:  # A noisier platform puts everyone further off.
        remote[name] /= max(remote[name].median() / _USUAL_REMOTENESS, 1)

    # Confidence falls to chance as a patient nears the distance at which they are of another kind.
    assays = [name for name, own in placed.items() if own.is_assay]
    nearest = remote[assays].min(axis=1).mask(used.drop(columns=assays).any(axis=1) | ranked.any(axis=1))
    trust = (_STRANGER - nearest.fillna(0)).clip(0, 1)
    ceilings = pd.DataFrame(
        {name: own.ceilings.reindex(patients, fill_value=1) for name, own in placed.items()}
    )
    confidence = np.minimum(
        chances.max(axis=1) * trust + (1 - trust) / chances.shape[1], ceilings.where(used).max(axis=1)
    )
    refused = pd.concat([own.refused for own in placed.values()])
    reasons = refused.groupby(level=0).first().reindex(patients, fill_value=NO_VALUES)
    reasons = reasons.mask(used.any(axis=1), "").mask(trust == 0, STRANGER)
    assigned = reasons == ""
    how = np.select([ranked.any(axis=1), in_cohort.any(axis=1)], ["ranks", "cohort"], "none")
    flagged = [patients.isin(own.refused.index) | patients.isin(own.unlike) for own in placed.values()]
    table = {
        "cluster": chances.idxmax(axis=1).where(assigned, NOISE),
        "confidence": confidence.where(assigned, 0),
        "unlike_any_cluster": (remote.max(axis=1) > 1) | np.any(flagged, axis=0),
        "views": _listed(used).where(assigned, ""),
        "alignment": pd.Series(how, patients).where(assigned, ""),
        "reason": reasons,
    }
    return pd.DataFrame(table if risk is None else table | {RISK: scores.where(assigned)})


def _classified(
    views: Mapping[str, Profiles | Neighbours],
    labels: np.ndarray,
    placed: Mapping[str, Placed],
    ways: pd.DataFrame,
    risk: np.ndarray | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The chance of each cluster, and the remoteness in each view. `ways` holds each view's alignment."""
    kernels: dict[tuple[str, str], Kernel] = {}
    remote, kernel_of = {}, rule_for(risk)[0]
    # Nothing tells the mix from which a lone patient comes.
    alone = Aligned(pd.Series(1 / len(np.unique(labels)), np.unique(labels)), _RANKED_SOFTENING)
    for name, column in ways.items():
        for way in set(column) - {""}:
            own, patients = placed[name], column.index[column == way]
            compared = views[name].compare(own.table.loc[patients])
            deciding = compared if own.cleaned is None else views[name].compare(own.cleaned.loc[patients])
            kernels[name, way] = kernel_of(deciding, labels, alone if way == "ranks" else own.cohort)
            if way != "ranks":  # Ranked values keep their platform's offsets.
                checks = compared.checks
                each = [remoteness(check, len(checks) * len(views)) for check in checks]
                remote[name] = pd.concat(each, axis=1).max(axis=1)
    chances = []
    for pattern, group in ways.groupby(list(ways.columns)):
        classify = rule_for(risk, as_cohort=set(pattern) <= {"cohort", ""})[1]
        used = [kernels[name, way] for name, way in group.iloc[0].items() if way]
        chances.append(classify(used, labels, group.index))
    return pd.concat(chances), pd.DataFrame(remote)


def _listed(used: pd.DataFrame) -> pd.Series:
    patterns, which = np.unique(used.to_numpy(), axis=0, return_inverse=True)
    return pd.Series(np.array([", ".join(used.columns[row]) for row in patterns], object)[which], used.index)
