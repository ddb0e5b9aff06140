"""The slopes paper's claims, tested by simulation since its data are not public."""

import time

import pandas as pd

from stratabench.experiments import slopes_small
from stratabench.experiments.charts import draw_curves
from stratabench.experiments.study import Claim, Published, Study
from stratabench.experiments.summaries import lead_verdict, mean_estimate, mean_table, verdict
from stratabench.methods import SlopesKernelKMeans, SlopesKMeans, SlopesKMedoids
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import new_figure
from stratabench.simulators import trajectories


def publish(study: Study) -> Published:
    arms = dict(list(study.scores[study.scores["status"] == "ok"].groupby("arm")))
    return [
        *_offsets(arms["offsets"]),
        *_outliers(arms["outliers"]),
        _cost(500 if study.quick else 5000),
        *slopes_small.publish(study),
    ]


def _curves(scores: pd.DataFrame, setting: str, label: str, caption: str) -> tuple[Picture, Table]:
    figure = new_figure(6.5, 3.4)
    axes = figure.subplots()
    draw_curves(axes, scores, f"data.{setting}", "ari")
    axes.set(xlabel=label, ylabel="ARI", ylim=(-0.05, 1.05))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    table = mean_table(scores, ["method", f"data.{setting}"], "ari")
    return Picture(setting, caption, figure), Table(setting, "Mean ARI over seeds.", table)


def _offsets(scores: pd.DataFrame) -> Published:
    caption = "Shuffled visits, up to 0.3 intervals early or late; each method chooses its own k."
    picture, table = _curves(
        scores, "offset", "deviation of the subjects' levels (a shape's height is 1)", caption
    )
    offsets = sorted(scores["data.offset"].unique())
    picture.figure.axes[0].set_xscale("symlog", linthresh=0.5, linscale=0.6)
    picture.figure.axes[0].set(xlim=(-0.03, 1.1 * offsets[-1]))
    picture.figure.axes[0].minorticks_off()
    picture.figure.axes[0].set_xticks(offsets, [f"{offset:g}" for offset in offsets])
    largest = scores[scores["data.offset"] == offsets[-1]].pivot(index="seed", columns="method", values="ari")
    slopes, levels = mean_estimate(largest["slopes_kmedoids"]), mean_estimate(largest["levels_kmeans"])
    ours = f"at offset {offsets[-1]:g}, ARI {slopes} on slopes and {levels:z.2f} on levels"
    mistimed = mean_estimate(scores[scores["method"] == "slopes_kmedoids"].groupby("seed")["ari"].mean())
    return [
        picture,
        table,
        Claim(
            "slopes",
            "Slopes group subjects by how they vary, which clustering the values themselves misses",
            "shown in a figure",
            ours,
            lead_verdict(mean_estimate(largest["slopes_kmedoids"] - largest["levels_kmeans"])),
            "offset",
        ),
        Claim(
            "slopes",
            "Subjects need not be measured at the same times",
            "stated",
            f"ARI {mistimed} with visits up to 0.3 intervals early or late",
            "reproduced" if mistimed.mean >= 0.9 else "not reproduced",
            "offset",
        ),
        Claim(
            "stratabench",
            "With large offsets and mistimed, permuted visits, slopes_kmedoids finds the shapes at k=auto",
            "ARI at least 0.9, where levels_kmeans stays under 0.3",
            ours,
            "met" if slopes.mean >= 0.9 and levels.mean < 0.3 else "missed",
            "offset",
        ),
    ]


def _outliers(scores: pd.DataFrame) -> Published:
    caption = "One value of some subjects is off by 5 to 15 times a shape's height; k is 3, as in the paper."
    spoiled = scores[scores["data.outliers"] > 0].pivot_table("ari", "seed", "method")
    claims = []
    for rival, name in (("slopes_kmeans", "k-means"), ("slopes_kernel_kmeans", "kernel k-means")):
        lead = mean_estimate(spoiled["slopes_kmedoids"] - spoiled[rival])
        claims.append(
            Claim(
                "slopes",
                f"k-medoids does better than {name}, which is not robust and mixes stable and varying curves",
                "judged by eye on 26 subjects",
                f"with outliers, ARI {spoiled['slopes_kmedoids'].mean():.2f} against "
                f"{spoiled[rival].mean():.2f}; difference {lead}",
                lead_verdict(lead),
                "outliers",
            )
        )
    return [*_curves(scores, "outliers", "share of subjects with an outlier", caption), *claims]


def _cost(n: int) -> Claim:
    seconds: dict[type, list[float]] = {SlopesKMedoids: [], SlopesKMeans: [], SlopesKernelKMeans: []}
    for seed in range(4):
        views = trajectories(n=n, seed=seed).views
        for method, times in seconds.items():
            start = time.process_time()
            method(3).fit(views)
            times.append(time.process_time() - start)
    medoids, means, kernel = (mean_estimate(times[1:]) for times in seconds.values())  # The first compiles.
    return Claim(
        "slopes",
        "On large data k-medoids is costly, and k-means or kernel k-means can be the better option",
        "stated",
        f"CPU seconds for {n:,} subjects: k-medoids {medoids}, k-means {means}, kernel k-means {kernel}",
        verdict(means.mean < medoids.mean, kernel.mean < medoids.mean),
    )
