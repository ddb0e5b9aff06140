"""Do the tests hold their level when there is nothing to find?"""

import pandas as pd
from matplotlib.figure import Figure

from stratabench.experiments.calibration_structure import ONE_CLUSTER
from stratabench.experiments.calibration_survival import DRAWS
from stratabench.experiments.charts import draw_intervals
from stratabench.experiments.study import Claim, Published, Study
from stratabench.experiments.summaries import Estimate, rate_estimate
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import GREY, new_figure

_TESTS = ("ours", "plain permutations", "asymptotic")


def publish(study: Study) -> Published:
    scores = study.scores[study.scores["status"] == "ok"]
    totals = scores.groupby("data.design", sort=False).sum(numeric_only=True, min_count=1)
    survival = pd.DataFrame(
        [
            (name, level, test, int(draws), *rate_estimate(hits, draws))
            for name, row in totals.iterrows()
            for level in DRAWS
            for test in _TESTS
            for hits, draws in [(row.get(f"{level}.{test}"), row[f"{level}.draws"])]
            if pd.notna(hits)
        ],
        columns=["design", "level", "test", "cohorts", "rejected", "low", "high"],
    )
    shapes = pd.DataFrame(
        [
            (shape, column.removeprefix("passes."), len(own), *rate_estimate(passed.sum(), len(own)))
            for shape, own in scores.groupby("data.shape", sort=False)
            for column, passed in own.filter(like="passes.").items()
        ],
        columns=["data", "test", "cohorts", "discrete", "low", "high"],
    )
    single = shapes[shapes["data"].isin(ONE_CLUSTER) & (shapes["test"] == "ours")]
    worst = Estimate(*single.loc[single["discrete"].idxmax(), ["discrete", "low", "high"]])
    return [
        "All clusters of a cohort share one survival curve, so every rejection is a false positive. A test "
        "holds its level if the level is not below the 95% interval of its rate. For the best of 20 tries, "
        "the asymptotic test is the smallest of the 20 p-values. To save time, the permutation tests are "
        "run only on cohorts whose asymptotic p and a few permutations put a rejection within reach.",
        Picture(
            "false_positives", "False positives of the log-rank test, with 95% intervals.", _draw(survival)
        ),
        Table("logrank_levels", "The share of cohorts that each test rejects.", survival),
        Table(
            "structure_levels", "The share of cohorts in which k-means's clusters pass as subtypes.", shapes
        ),
        *(_claim(str(name), rows) for name, rows in survival.groupby("design", sort=False)),
        Claim(
            "stratabench",
            "The structure test holds its level on skewed, heavy-tailed and even single clusters",
            "at most 5%",
            f"{worst:.1%} on the worst shape",
            "met" if worst.low <= 0.05 else "missed",
            "structure_levels",
        ),
    ]


def _claim(design: str, rows: pd.DataFrame) -> Claim:
    ours, asymptotic = (rows[rows["test"] == test] for test in ("ours", "asymptotic"))
    rates = " and ".join(f"{Estimate(*rate):.2%}" for rate in ours[["rejected", "low", "high"]].to_numpy())
    return Claim(
        "stratabench",
        f"The log-rank test holds its level: {design}",
        " and ".join(f"{level:.1%}" for level in ours["level"]),
        f"{rates}; asymptotic {' and '.join(f'{rate:.2%}' for rate in asymptotic['rejected'])}",
        "met" if (ours["low"] <= ours["level"]).all() else "missed",
        "false_positives",
    )


def _draw(table: pd.DataFrame) -> Figure:
    figure = new_figure(8, 3.8)
    panels = figure.subplots(1, len(DRAWS), sharey=True)
    for axes, (level, rows) in zip(panels, table.groupby("level", sort=False), strict=True):
        axes.axvline(level, color=GREY, ls=":")
        draw_intervals(axes, rows, "design", "rejected", "test")
        axes.set(title=f"Nominal level {level:.1%}", xscale="log", xlim=(level / 5, min(50 * level, 1)))
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
