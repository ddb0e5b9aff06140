"""What MANAclust's paper claims of the ten cancers, and what `strata` was meant to reach on them."""

import pandas as pd

from stratabench.evaluation import rankings
from stratabench.experiments.study import Claim, Published, Verdict
from stratabench.experiments.summaries import Estimate, mean_estimate, ratio_estimate

# The methods in the paper's figure. It ran MCCA with the benchmark's faults.
_PARTITION = "strata_partition"
_PAPERS_RIVALS = ["kmeans", "spectral", "pins", "pinsplus", "snf", "mcca_2018"]
_WHY_DIFFERENT = (
    "These cohorts have the benchmark's patients but other views: copy number and proteins, gene panels in "
    "place of all genes, and methylation for three cancers only. The paper ran each method once, with "
    "release 0.7.3 or earlier, capped its permutations, counted codes like MX as categories, and picked the "
    "best view by the score itself. So neither the sums nor the order can be set against the published "
    "ones."
)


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
        table = rankings(omics_only, score, by=["data"]).table.set_index("method")
        if {_PARTITION, "strata"} <= set(table.index):
            places = table["mean_rank"].rank(method="min").astype(int)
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
