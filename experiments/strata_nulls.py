"""Whether strata answers k = 1 where there is one population, and only there."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench.cohort import Cohort, Views
from stratabench.datasets.named import named_cohorts
from stratabench.experiments.charts import draw_intervals
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study
from stratabench.experiments.summaries import rate_estimate
from stratabench.files import load_cohort
from stratabench.methods import Strata
from stratabench.numerics.copula import CopulaNull
from stratabench.numerics.random import library_seed, stream
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import GREY, new_figure
from stratabench.report.wording import listed
from stratabench.simulators._structureless import Kind, Spread, structureless

_TARGET = 0.95
_SIZES = (60, 300, 1500)
_MOST_FEATURES = 1000
# One cohort of each family that the design did not see.
_IMITATED = (
    "acc batch_stemcells breast_vdx breast_wisconsin breastchemo_top byar_prostate dlbcl_chop glioma_freije "
    "heart_cleveland heart_valve hgsoc_tothill ibd_prism pbcseq sepsis_array tcga_cesc124 tcga_gbm tcga_lgg "
    "tcga_lihc tcga_lusc tcga_skcm zoo"
)


def one_population(
    kind: Kind = "normal",
    n: int = 200,
    features: int = 100,
    factors: int = 0,
    spread: Spread = "normal",
    missing_views: float = 0,
    seed: int = 0,
) -> Cohort:
    """`structureless`, drawn anew for each kind and size: under one seed, its kinds transform one draw."""
    own = library_seed(stream(seed, f"{kind} of {n}"))
    return structureless(
        kind=kind,
        n=n,
        features=features,
        factors=factors,
        spread=spread,
        missing_views=missing_views,
        seed=own,
    )


def publish(study: Study) -> Published:
    # A cell that failed has no k, and so counts as a wrong answer on either side.
    tumours = study.scores[(study.scores["arm"] == "tumours") & (study.scores["status"] != "skipped")]
    nulls = study.scores[study.scores["arm"] != "tumours"].assign(one=lambda cells: cells["k"].eq(1))
    traits = nulls["arm"].str.contains("trait")
    groups = [(f"{kind} data", cells) for kind, cells in nulls[~traits].groupby("data.kind", sort=False)]
    groups += [(f"all kinds, {arm}", cells) for arm, cells in nulls.groupby("arm", sort=False)]
    drawn = pd.DataFrame(_drawn_nulls(study.quick), columns=["arm", "data.kind", "one"])
    groups += [(str(arm), cells) for arm, cells in drawn.groupby("arm", sort=False)]
    nulls = pd.concat([nulls, drawn])
    claims, rates = [], []
    for name, cells in groups:
        rate = rate_estimate(cells["one"].sum(), len(cells))
        rates.append((name, *rate))
        claims.append(
            Claim(
                "stratabench",
                f"strata answers k = 1 without clusters: {name}",
                f"at least {_TARGET:.0%}",
                f"{rate:.0%} of {len(cells)}",
                "met" if rate.mean >= _TARGET else "missed",
                "strata_nulls",
            )
        )
    short = [f"{name.removeprefix('all kinds, ')} ({mean:.0%})" for name, mean, *_ in rates if mean < _TARGET]
    answers = [
        f"strata reports no subtypes (k = 1) in {rate_estimate(nulls['one'].sum(), len(nulls)):.0%} of "
        f"{len(nulls):,} data sets that have none. The target is {_TARGET:.0%} for each kind of data set, "
        + (f"and it is met for all but these: {listed(short)}." if short else "and it is met for all.")
    ]
    if len(tumours):
        split = tumours["k"].gt(1)
        answers.append(f"It finds subtypes in {split.sum()} of {len(split)} cancer cohorts that have them.")
        claims.append(
            Claim(
                "stratabench",
                f"strata still returns subtypes on {', '.join(tumours['data'].unique())}",
                "every fit",
                f"{split.sum()} of {len(split)} fits",
                "met" if split.all() else "missed",
            )
        )
    counts = nulls.groupby(["arm", "data.kind"], sort=False)["one"].agg(data_sets="size", one_cluster="sum")
    draw = partial(_draw_rates, pd.DataFrame(rates, columns=["data", "share", "low", "high"]))
    return [
        Answer(" ".join(answers)),
        Heading("The data sets"),
        "Each simulated data set is one population. Its features are independent, or correlated through "
        "normal hidden factors, and in some a part of each view is missing. The figure for a kind of data "
        "covers these three cases. Hidden factors that are uniform (flat traits) or skewed are harder to "
        "tell from subtypes, and are counted apart.",
        "A Gaussian copula imitates a real view: it has that view's correlations, and each feature has its "
        "distribution with any second peak filled in. Copulas are drawn for each view of cohorts on which "
        f"strata was not designed, in at most {_MOST_FEATURES:,} of its features.",
        Heading("Results"),
        Picture.at_both_widths("strata_nulls", "With 95% intervals. The dotted line is the target.", draw),
        Table("strata_nulls", "Data sets without clusters, and the answers of k = 1.", counts.reset_index()),
        *claims,
    ]


def _draw_rates(rates: pd.DataFrame, width: float) -> Figure:
    figure = new_figure(width, 4.5)
    axes = figure.subplots()
    axes.axvline(_TARGET, color=GREY, ls=":")
    draw_intervals(axes, rates.assign(data=rates["data"].str.replace("_", "-")), "data", "share")
    axes.set_xlabel("Share with k = 1")
    return figure


def _drawn_nulls(quick: bool) -> Iterator[tuple[str, str, bool]]:
    """Each null's kind and origin, and whether strata answered k = 1."""
    rng, sizes = stream(0, "strata nulls"), _SIZES[:1] if quick else _SIZES
    cohorts = ["leukaemia_all"] if quick else [name for name in _IMITATED.split() if name in named_cohorts()]
    for cohort in cohorts:
        views = load_cohort(cohort).views
        for name in views.frames:
            view = views.select([name])
            if view.tables and view[name].shape[1] > _MOST_FEATURES:
                view = Views({name: view[name].sample(_MOST_FEATURES, axis=1, random_state=rng)})
            null = CopulaNull(view)
            for n in sizes:
                yield f"copulas of {n:,} patients", f"{cohort} {name}", _is_one(null.draw(rng, n))
    for n in np.repeat(sizes, 1 if quick else 15):
        rates = rng.lognormal(0, 0.8, (n, 1)) * 0.4 / np.arange(1, rng.choice([20, 50, 200]) + 1) ** 0.7
        mutations = pd.DataFrame(rng.poisson(rates) > 0, dtype=float)
        yield (
            "independent mutations, unequal burden",
            f"{n:,} patients",
            _is_one(Views({"mutation": mutations})),
        )


def _is_one(views: Views) -> bool:
    return Strata().fit(views).n_clusters_ == 1
