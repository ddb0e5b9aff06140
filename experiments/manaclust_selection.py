"""How well MANAclust's two feature selections tell real features from random ones."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.cohort import Cohort, Views
from stratabench.experiments.charts import draw_curves
from stratabench.experiments.study import Claim, Published, Study, Trial
from stratabench.experiments.summaries import mean_estimate, verdict
from stratabench.methods.manaclust import select_categorical_features, select_numeric_features
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import new_figure
from stratabench.simulators import mixed

_RELEASE_CUTOFF = 0.15
_PAPERS_RECALL = 0.958
_SETTINGS = ["kind", "noise_model", "noise", "missing", "rule"]
_MEASURES = ["recall", "random_kept", "precision", "specificity", "accuracy", "f1"]


def publish(study: Study) -> Published:
    runs = _runs(study.scores)
    means = runs.groupby(_SETTINGS).agg(repeats=("seed", "size"), **{m: (m, "mean") for m in _MEASURES})
    return [
        "Each data set has 1,000 patients. A categorical one has 2 classes, 15 real and 150 random "
        "features; a numeric one has 3 classes, 200 real and 10,000 random features.",
        Picture("categorical_selection", "Categorical selection, by cutoff.", _categorical_figure(runs)),
        Picture("numeric_selection", "Numeric selection under the release's noise.", _numeric_figure(runs)),
        Table("selection", "Means over repeats; random_kept is a count.", means.reset_index()),
        *_claims(runs),
    ]


def _accuracy(rule: str, selected: pd.Series) -> dict[str, float]:
    real = selected.index.str.startswith("real")
    hits, false = selected[real].sum(), selected[~real].sum()
    found = {
        "recall": hits / real.sum(),
        "random_kept": false,
        "precision": hits / (hits + false) if hits + false else np.nan,
        "specificity": 1 - false / (~real).sum(),
        "accuracy": (selected == real).mean(),
        "f1": 2 * hits / (hits + false + real.sum()),
        "f1_of_all": 2 * real.sum() / (len(real) + real.sum()),
    }
    return {f"{rule}: {name}": value for name, value in found.items()}


def numeric(
    n: int = 1000,
    n_random: int = 10_000,
    noise: float = 1,
    missing: float = 0,
    noise_model: Literal["release", "paper"] = "release",
    seed: int = 0,
) -> Cohort:
    """One numeric view of the paper's simulation, with cells missing at random."""
    table = mixed(
        n=n, numeric_views=1, numeric_random=n_random, numeric_noise=noise, noise_model=noise_model, seed=seed
    ).views["omics1"]
    return Cohort(Views({"omics1": table.mask(np.random.default_rng(seed).random(table.shape) < missing)}))


def categorical_selection(trial: Trial) -> dict[str, float]:
    found = select_categorical_features(trial.cohort.views["clinical"], seed=trial.request.seed)
    by_cutoff = found["information"] > _RELEASE_CUTOFF
    return _accuracy("default", found["selected"]) | _accuracy("cutoff 0.15", by_cutoff)


def numeric_selection(trial: Trial, rule: str = "default", deviations: float = 3) -> dict[str, float]:
    found = select_numeric_features(
        trial.cohort.views["omics1"], deviations=deviations, seed=trial.request.seed
    )
    return _accuracy(rule, found["selected"])


def stricter_selection(trial: Trial) -> dict[str, float]:
    return numeric_selection(trial, "4 deviations", 4)


def _runs(scores: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell and rule."""
    cells = scores.rename(columns=lambda name: "kind" if name == "data" else name.removeprefix("data."))
    parts = []
    for rule in [name.removesuffix(": recall") for name in cells.filter(like=": recall")]:
        own = cells.dropna(subset=f"{rule}: recall").assign(rule=rule)
        measured = own.filter(like=f"{rule}: ").rename(columns=lambda name: name.rpartition(": ")[2])
        parts.append(own[[*_SETTINGS, "seed"]].join(measured))
    return pd.concat(parts, ignore_index=True)


def _with_lines(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(line=runs["missing"].map("{:.0%} missing".format))


def _categorical_figure(runs: pd.DataFrame) -> Figure:
    figure = new_figure(10, 5)
    panels = _with_lines(runs[runs["kind"] == "categorical"]).groupby(["noise_model", "rule"])
    for column, ((model, rule), panel) in zip(figure.subplots(2, 4, sharey="row").T, panels, strict=True):
        for axes, measure in zip(column, ("recall", "random_kept"), strict=True):
            draw_curves(axes, panel, "noise", measure, "line")
        column[0].set_title(f"The {model}'s noise, {rule}")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _numeric_figure(runs: pd.DataFrame) -> Figure:
    figure = new_figure(7, 3)
    shown = _with_lines(runs.query("kind == 'numeric' and noise_model == 'release' and rule == 'default'"))
    for axes, measure in zip(figure.subplots(1, 2), ("recall", "random_kept"), strict=True):
        draw_curves(axes, shown, "noise", measure, "line")
        axes.set_xlabel("noise, as a multiple of the paper's")
    figure.axes[0].legend()
    return figure


def _kept(runs: pd.DataFrame) -> str:
    return (
        f"recall {mean_estimate(runs['recall']):.1%}; {mean_estimate(runs['random_kept']):.1f} random "
        f"features kept, none in {(runs['random_kept'] == 0).sum()} of {len(runs)} repeats"
    )


def _claims(runs: pd.DataFrame) -> list[Claim]:
    claims = []
    hardest = runs.query("kind == 'categorical' and noise == 0.5 and missing == 0.5")
    for model, wording in (("release", "as the release simulates it"), ("paper", "as the paper words it")):
        ours, theirs = (
            hardest[(hardest["noise_model"] == model) & (hardest["rule"] == rule)]
            for rule in ("default", "cutoff 0.15")
        )
        claims.append(
            Claim(
                "MANAclust",
                f"Categorical selection is perfect at 50% noise and 50% missing, with noise {wording}",
                "all real features, no random one",
                f"{_kept(ours)}. With the release's cutoff: {_kept(theirs)}",
                verdict((ours["recall"] == 1).all(), (ours["precision"] == 1).all()),
                "categorical_selection",
            )
        )
    default = runs.query("noise_model == 'release' and rule == 'default'")
    papers = default.query("kind == 'numeric' and noise == 1 and missing == 0")
    recall = mean_estimate(papers["recall"])
    claims.append(
        Claim(
            "MANAclust",
            "Numeric selection keeps most of 200 real features and none of 10,000 random ones",
            f"recall {_PAPERS_RECALL:.1%}, no random feature",
            _kept(papers),
            verdict(np.fmax(recall.mean, recall.high) >= _PAPERS_RECALL, (papers["precision"] == 1).all()),
            "numeric_selection",
        )
    )
    gains = {
        "categorical": default.loc[default.index.intersection(hardest.index)].eval("f1 - f1_of_all"),
        "numeric": papers.eval("f1 - f1_of_all"),
    }
    estimates = {kind: mean_estimate(gain) for kind, gain in gains.items()}
    claims.append(
        Claim(
            "MANAclust",
            "Both selections classify features better than a baseline (here, keeping all)",
            "P = 1.2e-12 (categorical) and 1.9e-20 (numeric F1)",
            "gain in F1: " + "; ".join(f"{kind} {gain}" for kind, gain in estimates.items()),
            verdict(*(gain.low > 0 for gain in estimates.values())),
        )
    )
    return claims
