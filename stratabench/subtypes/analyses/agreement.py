"""How far the groups agree with known classes, and with the clusters of other methods."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import pandas as pd

from stratabench import evaluation
from stratabench.evaluation._matching import matched_labels
from stratabench.fitting.fit import Fit
from stratabench.subtypes.result import Result


def with_classes(result: Result) -> dict[str, dict[str, float]]:
    """The indices of agreement with each kind of known class, and the test of their association."""
    return {
        name: evaluation.agreement(result.groups, own)
        | evaluation.class_association(result.independent(own.to_frame()), own, studies=result.cohort.studies)
        for name, own in result.known_classes.items()
    }


@dataclass(frozen=True, eq=False)
class MethodAgreement:
    """Several methods on one cohort."""

    result: Result

    @cached_property
    def partitions(self) -> list[tuple[str, pd.Series]]:
        """Each method with its labels. The first are the groups that are described."""
        first, *others = self.result.fits
        return [(first.method, first.groups), *((fit.method, fit.labels) for fit in others)]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Each pair of methods, on the patients whom both labelled."""
        rows = []
        for (one, labels), (other, others) in combinations(self.partitions, 2):
            indices, shared = evaluation.agreement(labels, others), labels.index.isin(others.index).sum()
            rows.append((one, other, shared, indices.get("ari"), indices.get("nmi")))
        return pd.DataFrame(rows, columns=["method", "other", "patients", "ari", "nmi"])

    @cached_property
    def with_first(self) -> list[float | None]:
        """Each other method's adjusted Rand index; None if it has no patient in common with the first."""
        groups = self.result.groups
        return [evaluation.agreement(labels, groups).get("ari") for _, labels in self.partitions[1:]]

    @cached_property
    def differs(self) -> pd.DataFrame:
        """For each patient of the first, whether each other method differs; missing if it gave no label."""
        groups = self.result.groups
        moved = {method: matched_labels(labels, groups) for method, labels in self.partitions[1:]}
        differs = {method: (own != groups[own.index]).astype("boolean") for method, own in moved.items()}
        return pd.DataFrame(differs, groups.index)


def consensus_core(fit: Fit) -> pd.DataFrame | None:
    """By group, its `patients`, its `core` and its mean `support`; None unless the fit is a consensus."""
    if not {"support", "core"} <= set(fit.patient_details) or "members" not in fit.tables:
        return None
    details = fit.patient_details.reindex(fit.groups.index)
    core = details["core"].fillna(False).astype(bool)
    table = pd.DataFrame({"patients": 1, "core": core}).groupby(fit.groups.rename("cluster")).sum()
    return table.assign(support=details["support"].groupby(fit.groups).mean())
