"""The ten-cancer benchmark of Rappoport & Shamir 2018, as MANAclust's paper draws it."""

import math

import pandas as pd
from matplotlib.figure import Figure

from stratabench.evaluation import best_of_tries, rankings
from stratabench.experiments.study import Claim, Published, Study, Verdict
from stratabench.experiments.summaries import Estimate, mean_estimate, ratio_estimate
from stratabench.report.blocks import Picture, Table
from stratabench.report.leaderboard.boards import marks_note, rank_labels
from stratabench.report.style import GREY, PALETTE, new_figure

CONTROLS = ("random", "view_pattern")
_MARKERS = "osD^vP<X>*hp"
# The methods in the paper's figure. It ran MCCA with the benchmark's faults.
_RANKS_CAPTION = "Mean rank over cancers with its 95% interval; 1 is best."
_PARTITION = "strata_partition"
_PAPERS_RIVALS = ["kmeans", "spectral", "pins", "pinsplus", "snf", "mcca_2018"]
_WHY_DIFFERENT = (
    "These cohorts have the benchmark's patients but other views: copy number and proteins, gene panels in "
    "place of all genes, and methylation for three cancers only. The paper ran each method once, with "
    "release 0.7.3 or earlier, capped its permutations, counted codes like MX as categories, and picked the "
    "best view by the score itself. So neither the sums nor the order can be set against the published "
    "ones."
)
_SCORES = {"logrank_p": "survival", "enriched": "enriched variables", "ari": "ARI with published subtypes"}


def benchmark_figure(panels: dict[str, pd.DataFrame], every_method: list[str]) -> Figure:
    """One panel per table of sums. A method's mark follows its place in `every_method`."""
    methods = list(dict.fromkeys(method for sums in panels.values() for method in sums.index))
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(2 + 3.8 * columns, 3.8 * rows)
    marks = {}
    for position, (title, sums) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, position)
        for method, row in sums.iterrows():
            index = every_method.index(method)
            colour = GREY if method in CONTROLS else PALETTE[index % len(PALETTE)]
            marker = _MARKERS[index % len(_MARKERS)]
            marks[method] = axes.scatter(row["survival"], row["enriched"], 60, color=colour, marker=marker)
        axes.set(title=title, xlabel="Summed -log10 log-rank p", ylabel="Enriched clinical variables")
    figure.legend([marks[method] for method in methods], methods, loc="outside right center")
    return figure


def ranks_figure(ranks: pd.DataFrame) -> Figure:
    """`ranks` is indexed by the patients (a row of panels) and the score (a column)."""
    arms, scores = (ranks.index.unique(level) for level in range(2))
    heights = [ranks.xs(arm)["method"].nunique() + 2 for arm in arms]
    figure = new_figure(4 * len(scores), 0.27 * sum(heights) + 1)
    grid = figure.subplots(len(arms), len(scores), squeeze=False, height_ratios=heights)
    for (arm, score), table in ranks.groupby(level=[0, 1]):
        axes = grid[arms.get_loc(arm), scores.get_loc(score)]
        colours = [GREY if method in CONTROLS else PALETTE[0] for method in table["method"]]
        names = rank_labels(table.set_index("method"))
        axes.scatter(table["mean_rank"], names, color=colours)
        axes.hlines(names, table["low"], table["high"], colors=colours)
        axes.invert_yaxis()
        axes.set(title=f"{arm}:\n{score}", xlabel="Mean rank")
    return figure


def _per_cancer(cells: pd.DataFrame, score: str) -> pd.DataFrame:
    return cells[cells["status"] == "ok"].pivot_table(score, "data", "method")


def _has_substitute_views(cells: pd.DataFrame) -> bool:
    return not cells["data"].str.startswith("tcga2018_").all()


def _lead(cells: pd.DataFrame, score: str) -> tuple[Estimate, str]:
    """MANAclust's summed lead over the best of the paper's rivals, and a sentence on it."""
    means = _per_cancer(cells, score)
    rival = means.filter(_PAPERS_RIVALS).sum().idxmax()
    gaps = (means["manaclust"] - means[rival]).dropna()
    lead = Estimate(*(bound * len(gaps) for bound in mean_estimate(gaps)))
    totals = f"{means['manaclust'].sum():.1f} against {means[rival].sum():.1f} for {rival}"
    unclear = ", an interval that includes zero" if lead.low <= 0 <= lead.high else ""
    return lead, f"{score} {totals}, a lead of {lead:.1f}{unclear}"


def _lead_claim(cells: pd.DataFrame, claim: str, leads_needed: int, picture: str) -> list[Claim]:
    methods = set(cells.loc[cells["status"] == "ok", "method"])
    if "manaclust" not in methods or methods.isdisjoint(_PAPERS_RIVALS):
        return []
    leads, sentences = zip(*(_lead(cells, score) for score in ("survival", "enriched")), strict=True)
    clearly, ahead = sum(lead.low > 0 for lead in leads), any(lead.mean > 0 for lead in leads)
    verdict: Verdict = "reproduced" if clearly >= leads_needed else "partly" if ahead else "not reproduced"
    if verdict != "reproduced" and _has_substitute_views(cells):
        verdict = "not seen on substitute views"
    return [Claim("MANAclust", claim, "first", "; ".join(sentences), verdict, picture)]


def manaclust_claims(complete: pd.DataFrame, best: pd.DataFrame) -> Published:
    on_all = "On all views of TCGA cancers, its clusters differ most in survival and in clinical variables."
    on_best = "On each cancer's best single view, it leads in survival or in clinical variables."
    claims = [*_lead_claim(complete, on_all, 2, "benchmark"), *_lead_claim(best, on_best, 1, "single_views")]
    if not claims or not _has_substitute_views(complete):
        return [*claims]
    sums, note = _per_cancer(complete, "survival").sum(), _WHY_DIFFERENT
    if {"mcca_2018", "random"} <= set(sums.index):
        note += (
            f" MCCA, first by survival in the published benchmark, sums to {sums['mcca_2018']:.1f} here, "
            f"against {sums['random']:.1f} for random labels and {sums.max():.1f} for {sums.idxmax()}."
        )
    return [*claims, note]


def strata_claims(complete: pd.DataFrame, everyone: pd.DataFrame) -> Published:
    """The targets are for the best partition. The default scores nothing where it answers one cluster."""
    published: Published = []
    for score, name, target in [
        ("survival", "summed -log10 log-rank p", 1.5),
        ("ari", "mean ARI with the published subtypes", 1.2),
        ("enriched", "count of enriched variables", 1.0),
    ]:
        means = _per_cancer(everyone, score)
        if set(both := [_PARTITION, "nemo"]) | {"strata"} <= set(means):
            means = means[[*both, "strata"]].dropna()
            ratio = ratio_estimate(*means[both].to_numpy().T)
            claim = (
                f"On all patients of the cancers, {_PARTITION}'s {name} is at least {target:g} times NEMO's."
            )
            best, nemo, default = means.agg("mean" if score == "ari" else "sum")
            ours = f"{best:.3g} against {nemo:.3g}, a ratio of {ratio}; the default strata has {default:.3g}"
            verdict: Verdict = "met" if best >= target * nemo else "missed"
            published.append(Claim("stratabench", claim, f"{target:g}", ours, verdict, "benchmark"))
    omics_only = complete[complete["arm"] == "all views"]
    for score, name in [("logrank_p", "survival"), ("ari", "ARI"), ("enriched", "enriched variables")]:
        ranking = rankings(omics_only, score, by=["data"])
        table, places = ranking.table.set_index("method"), ranking.places
        if {_PARTITION, "strata"} <= set(places.index):
            rank = Estimate(*table.loc[_PARTITION, ["mean_rank", "low", "high"]])
            ours = (
                f"place {places[_PARTITION]} of {len(table)}, mean rank {rank:.1f}; "
                f"first is {table.index[0]}; the default strata has place {places['strata']}"
            )
            claim = f"On patients with every view, {_PARTITION} has the best mean rank by {name}."
            verdict = "met" if places[_PARTITION] == 1 else "missed"
            published.append(Claim("stratabench", claim, "first", ours, verdict, "ranks"))
    sums = _per_cancer(omics_only, "survival").sum().sort_values(ascending=False)
    for method in sums.index.intersection([_PARTITION, "strata"]):
        place = int((sums > sums[method]).sum()) + 1
        ours = f"place {place} of {len(sums)}, with {sums[method]:.1f}; first is {sums.index[0]}"
        claim = f"On patients with every view, {method}'s place by summed -log10 log-rank p."
        published.append(Claim("stratabench", claim, "", ours, "measured", "benchmark"))
    return published


def publish(study: Study) -> Published:
    scores = study.scores.assign(survival=-study.scores["logrank_log10_p"])
    scores.loc[scores["arm"] == "with clinical", "method"] = "manaclust + clinical"
    complete = scores[scores["arm"].isin(["all views", "with clinical"])]
    everyone, single = (scores[scores["arm"] == arm] for arm in ("all patients", "one view"))
    best = _best_single_views(study, single[single["status"] == "ok"])

    methods = sorted(set(scores["method"]))
    arms = {"Patients with every view": complete, "All patients": everyone}
    sums = {title: _sums(cells) for title, cells in arms.items()}
    ranks = pd.concat(
        rankings(cells, score, by=["data"]).table.assign(patients=title, score=name)
        for title, cells in arms.items()
        for score, name in _SCORES.items()
        if cells[score].notna().any()
    ).set_index(["patients", "score"])
    by_view = {f"{view} alone": _sums(cells) for view, cells in single.groupby("data.alone")}
    one_view = {"Best single view": _sums(best)} | {title: s for title, s in by_view.items() if len(s)}
    return [
        "Survival is -log10 of the permutation log-rank p. A score is averaged over seeds within a cancer, "
        "then summed over cancers; intervals are over cancers. Variables that a method saw are "
        "never counted as enriched, so “manaclust + clinical” has none. Among patients with every view, "
        "view_pattern has one cluster.",
        Picture(
            "benchmark",
            "Summed survival against enriched variables. Controls are grey.",
            benchmark_figure(sums, methods),
        ),
        Table("sums", "The sums over cancers, and the means of ARI and k.", _stacked(sums, "patients")),
        Picture("ranks", " ".join([_RANKS_CAPTION, *marks_note(ranks)]), ranks_figure(ranks)),
        Table("rankings", "The ranks in figures.", ranks.reset_index()),
        Table(
            "pairs", "Survival, pair by pair: Wilcoxon tests over cancers, Holm-corrected.", _pairs(complete)
        ),
        Table(
            "survival", "Survival by cancer, for patients with every view.", _by_cancer(complete, "survival")
        ),
        Table("enriched", "Enriched variables by cancer, likewise.", _by_cancer(complete, "enriched")),
        Table("ari", "ARI with the published subtypes by cancer, likewise.", _by_cancer(complete, "ari")),
        Table(
            "survival_all_patients", "Survival by cancer, for all patients.", _by_cancer(everyone, "survival")
        ),
        Table("ari_all_patients", "ARI by cancer, for all patients.", _by_cancer(everyone, "ari")),
        Picture(
            "single_views",
            "One view at a time, on the patients with every view. The best view's p is corrected for the "
            "search. Not every cancer has every view, so compare within a panel only.",
            benchmark_figure(one_view, methods),
        ),
        Table("single_view_sums", "The sums for one view at a time.", _stacked(one_view, "view")),
        Table(
            "best_views",
            "Each method's best view, before and after the correction.",
            best.drop(columns="status"),
        ),
        *manaclust_claims(complete, best),
        *strata_claims(complete, everyone),
    ]


def _best_single_views(study: Study, cells: pd.DataFrame) -> pd.DataFrame:
    """The view with the smallest log-rank p, for each cancer, method and seed."""
    rows = []
    for (data, method, seed), tries in cells.groupby(["data", "method", "seed"]):
        tries = tries.set_index("data.alone")
        labels = pd.DataFrame({view: study.labels(row) for view, row in tries.iterrows()})
        best = best_of_tries(labels, study.cohort(tries.iloc[0]).survival, seed=seed)
        winner = tries.loc[best.name]
        row = {"data": data, "method": method, "view": best.name, "survival": -best.log10_p}
        rows.append(row | {"uncorrected": winner["survival"], **winner[["enriched", "ari", "k", "status"]]})
    return pd.DataFrame(
        rows, columns=["data", "method", "view", "survival", "uncorrected", "enriched", "ari", "k", "status"]
    )


def _sums(cells: pd.DataFrame) -> pd.DataFrame:
    finished = cells[cells["status"] == "ok"]
    means = finished.groupby(["method", "data"])[["survival", "enriched", "ari", "k"]].mean()
    rows = {
        method: [
            *(bound * own["survival"].count() for bound in mean_estimate(own["survival"])),
            own["enriched"].sum(),
            *own[["ari", "k"]].mean(),
            len(own),
        ]
        for method, own in means.groupby("method")
    }
    columns = ["survival", "low", "high", "enriched", "ari", "k", "cancers"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("method")
    return table.sort_values("survival", ascending=False)


def _stacked(tables: dict[str, pd.DataFrame], name: str) -> pd.DataFrame:
    return pd.concat(tables, names=[name]).reset_index()


def _pairs(cells: pd.DataFrame) -> pd.DataFrame:
    return rankings(cells, "logrank_p", by=["data"]).pairs


def _by_cancer(cells: pd.DataFrame, score: str) -> pd.DataFrame:
    table = cells.pivot_table(score, "method", cells["data"].str.rpartition("_")[2]).round(2)
    return table.loc[table.sum(axis=1).sort_values(ascending=False).index].reset_index()
