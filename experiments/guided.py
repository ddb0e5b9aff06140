"""Guided methods beside the best unsupervised ones, on patients whose outcomes none of them saw."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stratabench import catalog
from stratabench.datasets.families import families
from stratabench.experiments.charts import draw_intervals
from stratabench.experiments.guided_nulls import null_answer, publish_nulls
from stratabench.experiments.guided_scores import IN_THREE, JOIN, OURS, UNSLICED
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study
from stratabench.experiments.summaries import mean_estimate, mean_table, ratio_estimate
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import GREY, new_figure

_RIVALS = ("survclust", "superpc")
_BASELINE = "cox_tertiles"
_BEST = "the best unsupervised method"
_LEAD = 1.5
_COVERED = 0.8  # A method that ran on fewer of the cohorts cannot be the best.
_KEYS = ["half", "kind", "guided", "method"]
_KINDS = {"omics": "Omics", "clinical": "Clinical tables", "visits": "Visits"}


def publish(study: Study) -> Published:
    cells = study.scores[study.scores["status"] == "ok"]
    nulls, real = cells[cells["arm"] == "nulls"], cells[cells["arm"] != "nulls"]
    published = _real(_by_cohort(real)) if len(real) else []
    if len(nulls):
        published += [null_answer(nulls), *publish_nulls(nulls)]
    return sorted(published, key=lambda block: not isinstance(block, Answer))


def _by_cohort(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each cohort and method."""
    found = cells.set_index(["data", "arm"]).filter(like=JOIN).stack().dropna()
    keys = [(data, arm == "guided", *key.split(JOIN)) for data, arm, key in found.index]
    found.index = pd.MultiIndex.from_tuples(keys, names=["data", "guided", "method", "key"])
    columns = ["concordance", "score", "groups", "sliced", "transfer"]
    rows = found.unstack().reindex(columns=columns).rename_axis(columns=None).reset_index()
    known, design = families(), catalog.read_yaml(catalog.BUILT_IN / "strata_design.yaml")["design"]
    rows.insert(0, "family", [known[name].name if name in known else name for name in rows["data"]])
    rows.insert(0, "kind", [known[name].kind if name in known else "omics" for name in rows["data"]])
    rows.insert(0, "half", np.where(rows["family"].isin(design), "design", "reported"))
    return rows


def _paired(rows: pd.DataFrame, other: str, ours: str = OURS, value: str = "concordance") -> pd.DataFrame:
    """Each family's margin over 0.5, `ours` and `theirs`, on the cohorts where both ran."""
    both = rows.pivot_table(value, ["family", "data"], "method").reindex(columns=[ours, other]).dropna()
    return (both.groupby("family").mean() - 0.5).set_axis(["ours", "theirs"], axis=1)


def _with_the_best(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Add the rows of each kind's best unsupervised method again under one name, and say which they are."""
    best = {}
    for kind, own in rows.groupby("kind"):
        counts = own["method"].value_counts()
        blind = own["method"][~own["guided"]].unique()
        leads = {
            name: (pairs := _paired(own, name))["theirs"].mean() - pairs["ours"].mean()
            for name in blind
            if counts[name] >= _COVERED * counts.get(OURS, np.inf)
        }
        if leads:
            best[kind] = max(leads, key=leads.__getitem__)
    again = rows[rows["method"] == rows["kind"].map(best)].assign(method=_BEST)
    names = ", ".join(f"{best[kind]} for {name.lower()}" for kind, name in _KINDS.items() if kind in best)
    return pd.concat([rows, again]), names


def _claims(rows: pd.DataFrame, scope: str) -> Iterator[Claim]:
    opening = f"On the reported families ({scope}), guided strata"
    if len(pairs := _paired(rows, _BEST)):
        ours, theirs = pairs.to_numpy().T
        yield Claim(
            "stratabench",
            f"{opening} has {_LEAD} times the best unsupervised method's margin over 0.5",
            f"at least {_LEAD}",
            f"{ratio_estimate(ours, theirs)}: {0.5 + ours.mean():.3f} against {0.5 + theirs.mean():.3f}, "
            f"in {len(ours)} families",
            "met" if ours.mean() >= _LEAD * max(theirs.mean(), 0) else "missed",
            "guided_leads",
        )
    for rival in _RIVALS:
        if len(pairs := _paired(rows, rival)):
            ours, theirs = pairs.to_numpy().T
            yield Claim(
                "stratabench",
                f"{opening} is no lower in held-out concordance than {rival}",
                "a lead of at least 0",
                f"{mean_estimate(ours - theirs):+.3f} over {0.5 + theirs.mean():.3f}, "
                f"in {len(ours)} families",
                "met" if ours.mean() >= theirs.mean() else "missed",
                "guided_leads",
            )


def _leads(rows: pd.DataFrame) -> pd.DataFrame:
    """Guided strata, and the same held to three groups, less each other method."""
    others = [_BEST, *(name for name in rows["method"][rows["guided"]].unique() if OURS not in name)]
    found = [
        (ours, other, len(pairs), *(0.5 + pairs.mean()), *mean_estimate(pairs["ours"] - pairs["theirs"]))
        for ours in (OURS, IN_THREE, UNSLICED)
        for other in others
        if len(pairs := _paired(rows, other, ours))
    ]
    return pd.DataFrame(
        found, columns=["method", "against", "families", "ours", "theirs", "lead", "low", "high"]
    )


def _answer(rows: pd.DataFrame) -> Iterator[Answer]:
    if (pairs := _paired(rows, _BEST)).empty:
        return
    ours, theirs = pairs.to_numpy().T
    rivals = "".join(
        f" Its lead over {rival} is {mean_estimate(own['ours'] - own['theirs']):+.3f}."
        for rival in (*_RIVALS, _BASELINE)
        if len(own := _paired(rows, rival))
    )
    yield Answer(
        f"In {len(pairs)} families of cohorts that it was not designed on, guided strata's groups have a "
        f"held-out concordance of {0.5 + ours.mean():.3f}. The best unsupervised method's, which sees no "
        f"outcome, have {0.5 + theirs.mean():.3f}, so the margin over chance is "
        f"{ratio_estimate(ours, theirs)} times as large, where the target was {_LEAD}."
        f"{rivals} Brackets hold 95% intervals over families."
    )
    uncut = rows.assign(concordance=rows["score"].where(rows["guided"], rows["concordance"]))
    ceilings = "".join(
        f" That of {name} reaches {0.5 + own['ours'].mean():.3f} in {len(own)} families, which is "
        f"{ratio_estimate(*own.to_numpy().T)} times the unsupervised margin."
        for name, method in {"guided strata": OURS, "a ridge Cox model": _BASELINE}.items()
        if len(own := _paired(uncut, _BEST, method))
    )
    yield Answer(f"A continuous risk score shows about the most that groups could reach here.{ceilings}")
    sliced = rows["sliced"][rows["method"] == OURS]
    three, unsliced = (0.5 + _paired(rows, _BEST, own)["ours"].mean() for own in (IN_THREE, UNSLICED))
    yield Answer(
        f"In {sliced.sum():.0f} of the {len(sliced)} reported cohorts the groups were only slices of a "
        "risk score, of which it cuts up to five where superpc and the baselines cut three. Held to three "
        f"groups it reaches {three:.3f}, and held to clusters that the data support, {unsliced:.3f}."
    )


def _picture(by_family: pd.DataFrame) -> Picture:
    counts = by_family.groupby(["kind", "method"])["family"].transform("size")
    by_family = by_family[2 * counts >= by_family.groupby("kind")["family"].transform("nunique")]
    kinds = {name: own for kind, name in _KINDS.items() if len(own := by_family[by_family["kind"] == kind])}
    heights = np.array([own["method"].nunique() for own in kinds.values()])
    figure = new_figure(height=0.19 * heights.sum() + 0.7 * len(heights))
    panels = figure.subplots(len(kinds), sharex=True, squeeze=False, height_ratios=heights + 1)[:, 0]
    for axes, (name, own) in zip(panels, kinds.items(), strict=True):
        own = own.assign(sees=np.where(own["guided"], "guided", "unsupervised"))
        means = mean_table(own, ["sees", "method"], "concordance").sort_values(
            ["sees", "concordance"], ascending=[True, False]
        )
        draw_intervals(axes, means.assign(high=means["high"].clip(upper=1)), "method", "concordance", "sees")
        axes.axvline(0.5, color=GREY, linewidth=0.8, zorder=0)
        axes.set(title=f"{name}: {own['family'].nunique()} families", xlabel="")
    panels[0].legend(loc="lower right")
    panels[-1].set(xlabel="Held-out concordance")
    caption = (
        "The reported families, with 95% intervals over families. Guided methods learn from the training "
        "patients' outcomes and unsupervised ones do not, so the two kinds answer different questions. A "
        "method is averaged over the cohorts that it takes, and left out where it took under half."
    )
    return Picture("guided_concordance", caption, figure)


def _real(rows: pd.DataFrame) -> Published:
    by_family = rows.groupby([*_KEYS, "family"]).mean(numeric_only=True).reset_index()
    methods = by_family.groupby(_KEYS)
    means = methods[["concordance", "score", "groups", "sliced"]].mean().assign(families=methods.size())
    means = means.reset_index().sort_values(["kind", "guided", "concordance"], ascending=False)
    means = means.sort_values("kind", key=lambda kinds: kinds != "omics", kind="stable")
    transfer = by_family.pivot_table("transfer", ["half", "kind", "family"], "method").reset_index()
    published: Published = [
        Heading("Held-out concordance"),
        f"Every method got the same patients and the same five folds, in {rows['data'].nunique()} cohorts "
        "with survival and at least ten events. The patients were those with all of the suite's views, at "
        "most 500 of them. Only “clinical”, which uses age, stage and grade, lost those who lack these. "
        "Concordance is Harrell's, of the held-out groups, over pairs within a fold. An unsupervised method "
        "clustered all patients, and each fold's training patients put its clusters in order of risk. The "
        "unsupervised methods are the leaders by survival in experiment=suite, and strata's partition. "
        "Guided strata was designed on the “design” families of conf/strata_design.yaml, and the others are "
        "reported.",
    ]
    reported, best = _with_the_best(rows[rows["half"] == "reported"])
    if len(reported):
        caption = (
            "Paired leads on the reported families, with 95% intervals. The best unsupervised method, which "
            f"saw no outcome, was chosen on these same families: {best or 'none ran'}."
        )
        published += [*_answer(reported), _picture(by_family[by_family["half"] == "reported"])]
        published += [Table("guided_leads", caption, _leads(reported)), *_claims(reported, "all kinds")]
        published += _claims(reported[reported["kind"] == "omics"], "omics")
    return [
        *published,
        Table(
            "guided_means",
            "Means over the reported families. “guided” says whether the method saw outcomes. “score” is the "
            "concordance of its continuous risk, and “sliced” the share of cohorts where guided strata cut "
            "that into slices.",
            means[means["half"] == "reported"].drop(columns="half"),
        ),
        Table(
            "guided_design",
            "The same on the families that guided strata was designed on.",
            means[means["half"] == "design"].drop(columns="half"),
            folded=True,
        ),
        Table("guided_cohorts", "Every cohort.", rows, folded=True),
        Heading("Transfer between the cohorts of a family"),
        Table(
            "guided_transfer",
            "The concordance of groups that were found in one cohort, and carried by “predict” to each other "
            "cohort of its family. nemo_adapted and strata_partition saw no outcome, except to order their "
            "clusters in the first cohort.",
            transfer,
        ),
    ]
