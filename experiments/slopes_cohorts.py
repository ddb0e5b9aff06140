"""Every trajectory method on the real longitudinal cohorts, compared on the same subjects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stratabench.evaluation import score
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study
from stratabench.experiments.summaries import lead_verdict, mean_estimate, verdict
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import GREY, new_figure

_EVIDENCE = "minus_log10_p"
_SIGNIFICANT = -np.log10(0.05)
_COLUMNS = 4


def publish(study: Study) -> Published:
    finished = study.scores[study.scores["status"] == "ok"]
    cells = pd.DataFrame(
        [row for _, part in finished.groupby("data") for row in _on_shared_subjects(study, part)]
    )
    table = cells.groupby(["data", "k_asked", "method"], as_index=False).mean()
    at_given_k = table[table["k_asked"] != "auto"].dropna(subset=_EVIDENCE)
    survival = at_given_k.pivot(index="data", columns="method", values=_EVIDENCE)
    lead = mean_estimate(survival["slopes_kmedoids"] - survival["levels_kmeans"])
    prognostic = survival["slopes_kmedoids"] >= _SIGNIFICANT
    classes = table[table["k_asked"] == "known"].set_index("method")["ari"]
    on_classes = ""
    if len(classes):
        on_classes = (
            f"; ARI {classes['slopes_kmedoids']:.2f} on the yeast genes at the known k, against "
            f"{classes['levels_kmeans']:.2f} on levels"
        )
    beside = _beside_growth_mixture(table)
    return [
        Answer(
            "With three groups, as in the paper, clusters of slopes differ in survival (p < 0.05) in "
            f"{prognostic.sum()} of {len(survival)} cohorts, and clusters of the levels in "
            f"{(survival['levels_kmeans'] >= _SIGNIFICANT).sum()}. "
            f"The lead of slopes over levels, in the log-rank test's -log10 p, is {lead}."
        ),
        *beside[:1],
        Heading("Every method on every cohort"),
        "Methods that take any number of visits label more subjects than the others. Every "
        "score here is on the subjects whom all methods labelled, and survival runs from the landmark.",
        "The paper judges its clusters by eye and by clinical variables. Here its wider claims are put to "
        "survival and to known classes, which is a harder test.",
        _picture(table),
        Table("cohorts", "Each method's scores; minus_log10_p is that of the log-rank test.", table),
        *beside[1:],
        Claim(
            "slopes",
            "The method performs well in applications other than gene expression in diabetes",
            "stated",
            f"k-medoids on slopes has a mean -log10 p of {mean_estimate(survival['slopes_kmedoids'])} "
            f"for survival, and passes 0.05 in {prognostic.sum()} of {len(survival)} cohorts{on_classes}",
            verdict(*prognostic),
            "cohorts",
        ),
        Claim(
            "slopes",
            "Clustering by variation improves prediction over established methods",
            "stated, not measured",
            f"slopes less levels, in -log10 p for survival: {lead} over {len(survival)} cohorts",
            lead_verdict(lead),
            "cohorts",
        ),
    ]


def _beside_growth_mixture(table: pd.DataFrame) -> Published:
    """The two are compared at one k, since the mixture's own rule often finds no classes at all."""
    pair = table[table["method"].isin(["slopes_kmedoids", "trajectory_mixture"])]
    given, own = (pair[(pair["k_asked"] == "auto") == is_own] for is_own in (False, True))
    if (given := given.dropna(subset=_EVIDENCE))["method"].nunique() < 2:
        return []
    evidence = given.pivot_table(_EVIDENCE, "data", "method")
    lead = mean_estimate((evidence["slopes_kmedoids"] - evidence["trajectory_mixture"]).dropna())
    ks = own.pivot_table("k", "data", "method").add_prefix("own k of ")
    passed = (evidence >= _SIGNIFICANT).sum()
    return [
        Answer(
            f"With three groups each, the classes of a growth mixture differ in survival in "
            f"{passed['trajectory_mixture']} of {len(evidence)} cohorts, and those of slopes_kmedoids in "
            f"{passed['slopes_kmedoids']}. The lead of slopes over the growth mixture is {lead}."
        ),
        Heading("Slopes beside a growth mixture"),
        Table(
            "growth_mixture",
            "The slopes paper's method beside a growth mixture with random intercepts and slopes: the "
            "log-rank test's -log10 p at k = 3, and the k that each chooses.",
            evidence.join(ks).reset_index(),
        ),
        Claim(
            "slopes",
            "Clusters of slopes predict better than the classes of a growth mixture",
            "not compared",
            f"slopes less the growth mixture at one k, in -log10 p for survival: {lead} over "
            f"{len(evidence)} cohorts",
            lead_verdict(lead),
            "cohorts",
        ),
    ]


def _on_shared_subjects(study: Study, cells: pd.DataFrame) -> Iterator[dict[str, Any]]:
    cohort = replace(study.cohort(cells.iloc[0]), metadata=None)
    labelled = [(cell, study.labels(cell)) for _, cell in cells.iterrows()]
    shared = set.intersection(*(set(labels.index) for _, labels in labelled))
    for cell, labels in labelled:
        scores = cell
        if len(labels) > len(shared):
            scores = score(labels[labels.index.isin(shared)], cohort, seed=int(cell["seed"]))
        yield {
            "data": cell["data"],
            "k_asked": str(cell["k_asked"]),
            "method": cell["method"],
            "labelled": len(labels),
            **{
                name: scores.get(name, np.nan)
                for name in ("n", "k", "landmark", "survival_n", "events", "ari")
            },
            _EVIDENCE: abs(scores.get("logrank_log10_p", np.nan)),
        }


def _picture(table: pd.DataFrame) -> Picture:
    methods = sorted(table["method"].unique())
    cohorts = table.groupby("data")
    lines = -(-len(cohorts) // _COLUMNS)
    figure = new_figure(2 + 1.5 * min(len(cohorts), _COLUMNS), 0.4 + lines * (0.8 + 0.2 * len(methods)))
    panels = figure.subplots(lines, min(len(cohorts), _COLUMNS), sharey=True, squeeze=False).ravel()
    for axes in panels[len(cohorts) :]:
        axes.remove()
    for axes, (name, cohort) in zip(panels, cohorts, strict=False):
        shown = _EVIDENCE if cohort[_EVIDENCE].notna().any() else "ari"
        for own, marker in ((True, "o"), (False, "x")):
            rows = cohort[(cohort["k_asked"] == "auto") == own]
            axes.plot(rows[shown], rows["method"].map(methods.index), marker)
        if shown == _EVIDENCE:
            axes.axvline(_SIGNIFICANT, color=GREY, ls=":")
        axes.set(title=name, xlabel="log-rank -log10 p" if shown == _EVIDENCE else "ARI")
    panels[0].set_yticks(range(len(methods)), methods)
    panels[0].invert_yaxis()
    figure.legend(
        panels[0].lines[:2], ["own k", "k = 3, or the known k"], loc="outside lower center", ncols=2
    )
    return Picture("cohorts", "The dotted line is p = 0.05.", figure)
