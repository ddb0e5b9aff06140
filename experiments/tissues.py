"""Whether `predict` assigns other cohorts of a disease, and refuses or flags those of other tissues."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from stratabench import catalog
from stratabench.cohort import NOISE, Views
from stratabench.datasets.families import cohorts_at_hand
from stratabench.experiments.study import Answer, Claim, Heading, Published, Trial, Verdict
from stratabench.experiments.transfer import (
    VIEW,
    by_target,
    family_of,
    half_of,
    labelled_model,
    single_channel,
    split,
)
from stratabench.files import load_cohort
from stratabench.genes.matching import genes_of
from stratabench.numerics.random import stream
from stratabench.report.blocks import Table
from stratabench.transfer.alignment import FEWEST_PATIENTS
from stratabench.transfer.model import Model

ARM = "tissues"
SAME, NEAR, OTHER = "same disease", "same tissue", "other tissue"
TARGET = 0.95
_FEWEST_GENES = 50
_MOST_PATIENTS, _FEWEST_PATIENTS = 200, 20
_NEARLY_ALL, _FEW = 0.9, 0.25
_CENTRED, _INTENSITIES = "z-scores or log ratios on either side", "intensities on both sides"
_COLUMNS = {
    "pairs_of": "Which pairs: by whether their families served to set the rule, or by their scales.",
    "kind": "Two diseases of one tissue, such as two cancers of the lung, have no right answer.",
    "assigned": f"The share of pairs in which {_NEARLY_ALL:.0%} of the patients get a label.",
    "unflagged": f"The share in which they do, and under {_FEW:.0%} are flagged.",
    "caught": f"The share in which {_NEARLY_ALL:.0%} are refused or flagged.",
    "lone_assigned": "The share of patients who get a label when they come alone.",
    "lone_caught": "The share of those patients who are refused or flagged.",
}


def publish(cells: pd.DataFrame) -> Published:
    pairs = by_target(cells, ["target"])
    pairs.insert(0, "kind", list(map(_kind, pairs["source"], pairs["target"])))
    pairs.insert(0, "half", list(map(half_of, pairs["source"], pairs["target"])))
    outcomes = pairs.assign(
        assigned=pairs["labelled"] >= _NEARLY_ALL,
        unflagged=(pairs["labelled"] >= _NEARLY_ALL) & (pairs["doubted"] < _FEW),
        caught=pairs["doubted"] >= _NEARLY_ALL,
    )
    scales = np.where(pairs["centred"] == 1, _CENTRED, _INTENSITIES)
    parts = [outcomes.assign(pairs_of=which) for which in (pairs["half"], "all", scales)]
    groups = pd.concat(parts).groupby(["kind", "pairs_of"])
    rates = groups[list(_COLUMNS)[2:]].mean()
    rates.insert(0, "pairs", groups.size())
    published: Published = [
        *_answers(rates),
        Heading("The same disease, and other tissues"),
        "A model of three clusters in one cohort's expression assigns each other cohort that has "
        f"{_FEWEST_GENES} of its genes, with at most {_MOST_PATIENTS} patients on each side and none on "
        f"both. A cohort counts as assigned if {_NEARLY_ALL:.0%} of its patients get a label, and as "
        f"unflagged if besides under {_FEW:.0%} are flagged. It counts as caught if {_NEARLY_ALL:.0%} are "
        f"refused or flagged. The columns for lone patients are shares of {FEWEST_PATIENTS - 1} patients of "
        "each cohort, who are too few to be aligned together. Two diseases of one tissue, such as two "
        "cancers of the lung, have no right answer and are counted apart. Pairs share cohorts, so they are "
        "not independent.",
        "conf/tissues.yaml gives the tissues, and the design half of the families. The rule's thresholds "
        "were set on that half alone, with eleven cohorts of glioma and ovarian cancer from outside the "
        "suite. The reported half is no unseen test, however. It was scored at least twice with earlier "
        "rules, which caught 85% and 91% of its pairs of other tissues, and those misses were the reason "
        "for revising the rule.",
        Table("predict_tissues", "Ordered pairs of cohorts, by outcome.", rates.reset_index(), _COLUMNS),
        Table("predict_tissue_pairs", "Every pair, with its shares of patients.", pairs, folded=True),
    ]
    claims = {
        (SAME, "assigned"): "predict assigns another cohort of the same disease",
        (OTHER, "caught"): "predict refuses or flags a cohort of another tissue",
    }
    for (kind, column), text in claims.items():
        for half, where in (("reported", "in the reported half"), ("all", "over all pairs")):
            if (kind, half) in rates.index:
                rate, count = rates.loc[(kind, half), [column, "pairs"]]
                ours, target = f"{rate:.1%} of {count:,.0f}", f"at least {TARGET:.0%}"
                verdict: Verdict = "met" if rate >= TARGET else "missed"
                published.append(
                    Claim("stratabench", f"{text}, {where}", target, ours, verdict, "predict_tissues")
                )
    return published


def _answers(rates: pd.DataFrame) -> Iterator[Answer]:
    def has(which: str) -> bool:
        return {(SAME, which), (OTHER, which)} <= set(rates.index)

    if has("reported"):
        same, other = (rates.loc[kind, "reported"] for kind in (SAME, OTHER))
        yield Answer(
            f"In the reported half of the families, predict assigns {same['assigned']:.1%} of "
            f"{same['pairs']:,.0f} new cohorts of the model's disease, and refuses or flags "
            f"{other['caught']:.1%} of {other['pairs']:,.0f} cohorts of another tissue. The price is that it "
            f"also flags {same['assigned'] - same['unflagged']:.0%} of the cohorts of the same disease. "
            "That half did not set the rule's thresholds, but its misses led to revisions of the rule, so "
            "these figures may flatter it."
        )
    for which in filter(has, (_INTENSITIES, _CENTRED)):
        same, other = (rates.loc[kind, which] for kind in (SAME, OTHER))
        yield Answer(
            f"Of patients who come alone, with {which}, {same['lone_assigned']:.0%} of those with the "
            f"model's disease get a label. The check refuses or flags {other['lone_caught']:.0%} of "
            f"those with another tissue, but also {same['lone_caught']:.0%} of those with the same disease."
        )


def to_every_cohort(trial: Trial) -> dict[str, float]:
    """A cell's score: what becomes of each other cohort of this arm that is at hand."""
    sweeps = catalog.read_yaml(catalog.BUILT_IN / "experiment/predict.yaml")["sweeps"]
    (names,) = (sweep["data"] for sweep in sweeps if sweep["arm"] == ARM)
    return _outcomes(trial, sorted(cohorts_at_hand().intersection(names)))


def to_bladder(trial: Trial) -> dict[str, float]:
    """The same score for one bundled cohort."""
    return _outcomes(trial, ["batch_bladder"])


def _outcomes(trial: Trial, targets: Iterable[str]) -> dict[str, float]:
    source, labels = trial.cohort.name, trial.labels[trial.labels != NOISE]
    table = _expression(source).loc[labels.index]
    if table.shape[1] < _FEWEST_GENES:
        return {}
    model = labelled_model(table, labels)
    found: dict[str, float] = {}
    for target in targets:
        new = _expression(target)
        new = new.loc[~new.index.isin(table.index) | (_kind(source, target) != SAME)]
        genes = model.views[VIEW].columns.intersection(new.columns)
        if target != source and len(genes) >= _FEWEST_GENES and len(new) >= _FEWEST_PATIENTS:
            drawn = new[genes].iloc[stream(0, "new patients").permutation(len(new))[:_MOST_PATIENTS]]
            found |= {f"{target}/{name}": value for name, value in _pair(model, table, drawn).items()}
    return found


def _pair(model: Model, training: pd.DataFrame, new: pd.DataFrame) -> dict[str, Any]:
    # Patients who are too few for a cohort are each placed as if they had come alone.
    cohort, lone = (model.assign(Views({VIEW: own})).table for own in (new, new[: FEWEST_PATIENTS - 1]))
    return {
        "genes": new.shape[1],
        "centred": float(not single_channel(training[new.columns], new)),
        "labelled": np.mean(cohort["cluster"] != NOISE),
        "doubted": np.mean((cohort["cluster"] == NOISE) | cohort["unlike_any_cluster"]),
        "lone_assigned": np.mean(lone["cluster"] != NOISE),
        "lone_caught": np.mean((lone["cluster"] == NOISE) | lone["unlike_any_cluster"]),
    }


@cache
def _expression(name: str) -> pd.DataFrame:
    """A cohort's expression, under approved gene symbols."""
    table = load_cohort(name).views[VIEW]
    genes = genes_of(table.columns).drop_duplicates()
    return table[genes.index].set_axis(pd.Index(genes.to_numpy()), axis=1)


def _kind(source: str, target: str) -> str:
    pair = {family_of(name) for name in (source, target)}
    tissues = split()["tissues"].values()
    if len(pair) == 1 or any(pair <= set(disease) for diseases in tissues for disease in diseases):
        return SAME
    return NEAR if any(pair <= set().union(*diseases) for diseases in tissues) else OTHER
