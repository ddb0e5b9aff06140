"""Clustering a disease's cohorts together, beside clustering each alone and beside the joint competitors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stratabench import catalog
from stratabench.cohort import Cohort, Views
from stratabench.datasets.families import cohorts_of_family
from stratabench.evaluation import agreement
from stratabench.experiments.charts import draw_intervals
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study, Trial
from stratabench.experiments.summaries import Estimate, mean_estimate, mean_table, ratio_estimate
from stratabench.files import load_cohort
from stratabench.report.blocks import Picture, Table
from stratabench.report.style import GREY, new_figure
from stratabench.report.wording import listed
from stratabench.scores import BUILT_IN
from stratabench.trial import TrialCohort

MOST_PATIENTS = 300  # Of a cohort, as in the suite.
_TARGET = 1.25
_OWN_K, _KNOWN_K = "own k", "known k"
_DEFAULT, _PARTITION = "strata", "strata_partition"
_TITLES = {_DEFAULT: "strata's default", _PARTITION: "strata's best partition"}
_COMPARED = ((_OWN_K, _DEFAULT), (_OWN_K, _PARTITION), (_KNOWN_K, _PARTITION))
_NO_COMPETITORS = (*_TITLES, "pca_kmeans")
_WIDEST_LEAD = 0.6  # That the picture shows.
_ALL, _UNSEEN, _DESIGN = "all families", "test families", "design families"
_ALONE = ", each cohort alone"
_NULL = "no subtypes"


def suite_patients(family: str, seed: int = 0) -> list[Cohort]:
    """A family's cohorts, each with the very patients that the suite hands to a method."""
    cohorts = [replace(load_cohort(name), name=name) for name in cohorts_of_family(family)]
    drawn = (TrialCohort(own, complete=True, most_patients=MOST_PATIENTS).views.patients for own in cohorts)
    return [replace(own, views=own.views.restrict(kept)) for own, kept in zip(cohorts, drawn, strict=True)]


def within_studies(trial: Trial) -> dict[str, float]:
    """The suite's agreement with known classes, among the patients of each study."""
    return {
        f"ari.{study}": BUILT_IN["classes"](replace(trial, fit=replace(trial.fit, labels=own)))["mean_ari"]
        for study, own in _by_study(trial).items()
    }


def recovery(trial: Trial) -> dict[str, float]:
    """The mean ARI with the simulated subtypes within a study; for strata, also on each study alone."""
    assert trial.cohort.labels is not None
    truth, together = trial.cohort.labels["truth"], _by_study(trial)
    found = {"together": list(together.values())}
    if trial.fit.method == "strata":
        table = trial.cohort.views.unaligned("expression")
        studies = (Views({"expression": table.loc[own.index]}) for own in together.values())
        found["alone"] = [trial.request.estimator().fit_predict(views) for views in studies]
    return {
        f"ari_{how}": float(np.mean([agreement(own, truth)["ari"] for own in labels]))
        for how, labels in found.items()
    }


def _by_study(trial: Trial) -> dict[str, pd.Series]:
    assert trial.cohort.studies is not None
    return dict(tuple(trial.labels.groupby(trial.cohort.studies[trial.labels.index], observed=True)))


def publish(study: Study) -> Published:
    is_simulated = study.scores["data"] == "family"
    simulated = study.scores[is_simulated & (study.scores["status"] == "ok")]
    blocks = [] if is_simulated.all() else _on_real_families(study.scores[~is_simulated])
    blocks += [] if simulated.empty else _on_simulations(simulated)
    return sorted(blocks, key=lambda block: not isinstance(block, Answer))


def _on_real_families(scores: pd.DataFrame) -> Published:
    cohorts = _cohort_scores(scores)
    means = {k: _family_means(own) for k, own in cohorts.groupby("k_rule")}
    split = catalog.read_yaml(catalog.BUILT_IN / "joint_design.yaml")
    halves = {_ALL: split["design"] + split["test"], _UNSEEN: split["test"], _DESIGN: split["design"]}
    parts = {
        (k, ours, half): _comparisons(means[k].filter(families, axis=0), ours)
        for k, ours in _COMPARED
        for half, families in halves.items()
    }
    compared = pd.concat(parts, names=["k_rule", "ours", "half", None]).reset_index(level=[0, 1, 2])
    by_rule = dict(tuple(compared.reset_index(drop=True).groupby("k_rule")))
    claims = [
        claim
        for ours in _TITLES
        for half in (_ALL, _UNSEEN)
        for claim in _claims(ours, half, parts[_OWN_K, ours, half])
    ]
    return [
        Answer(_verdict(parts)),
        *(Answer(_answer(half, parts[_OWN_K, _PARTITION, half])) for half in (_UNSEEN, _ALL)),
        Answer(_on_the_default(cohorts, parts)),
        Answer(_on_the_ceiling(means[_OWN_K], halves, parts)),
        Heading("How they were compared"),
        "A family is a set of cohorts of one disease. The joining was designed on "
        f"{listed(split['design'])}, and tested on {listed(split['test'])}. These are the test families' "
        f"{split['scoring']} scoring: the joining was revised after their earlier scores were known, though "
        "only on simulations and the design families. Every method saw the same "
        f"patients, at most {MOST_PATIENTS} of each cohort, under one seed. The ARI "
        "with the known classes was computed within each cohort. It was averaged over the cohort's sets of "
        "classes, then over the cohorts of a family, and then over the families. So a joint method earns "
        "nothing for telling the studies apart, nor for matching their clusters. It gets only the views and "
        "features that the cohorts share, while a method for one cohort gets all that the cohort has.",
        "The best method for one cohort is the one with the highest mean on the very families that are "
        "compared, among those that could run on all their cohorts. A fit that failed scores 0. The 95% "
        "intervals take the families as the independent units and allow for skew, so with few families they "
        "are wide, and can go beyond the possible values.",
        Heading("Real families"),
        Picture.at_both_widths(
            "differences",
            "The mean ARI of strata on the joined cohorts, less that of each other method. Each method chose "
            f"its own number of clusters. The 95% intervals are cut off at ±{_WIDEST_LEAD}.",
            lambda width: _draw_differences(by_rule[_OWN_K], width),
        ),
        *(_family_table(k, means[k], by_rule[k], split["test"]) for k in (_OWN_K, _KNOWN_K)),
        Table(
            "comparisons",
            "strata on the joined cohorts beside each other method, with 95% intervals. At the known k, "
            "every method was given the number of classes in the first set of known classes.",
            compared.drop(columns="role").round(3),
        ),
        Table("by_cohort", "The ARI of every method within every cohort.", cohorts.round(4)),
        *claims,
    ]


def _cohort_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each cohort, method and rule for k. A method that declined the cohort has none."""
    rows = []
    for _, cell in scores[scores["status"] != "skipped"].iterrows():
        how, k_rule = cell["arm"].split(", ")
        if how == "alone":
            family, method, aris = cell["family"], cell["method"] + _ALONE, {cell["data"]: cell["mean_ari"]}
        else:
            family, method = cell["data.family"], cell["method"]
            aris = {cohort: cell.get(f"ari.{cohort}") for cohort in cohorts_of_family(family)}
        rows += [
            (family, cohort, k_rule, method, cell["k"], ari if cell["status"] == "ok" else 0)
            for cohort, ari in aris.items()
        ]
    table = pd.DataFrame(rows, columns=["family", "cohort", "k_rule", "method", "k", "ari"])
    return table.sort_values(["family", "cohort", "k_rule", "method"])


def _family_means(cohorts: pd.DataFrame) -> pd.DataFrame:
    """Families by methods. A method has a mean only where it has all the cohorts."""
    table = cohorts.pivot_table("ari", ["family", "cohort"], "method")
    return table.groupby("family").mean().mask(table.isna().groupby("family").any())


def _comparisons(means: pd.DataFrame, ours: str) -> pd.DataFrame:
    """Ours beside the best method for one cohort, itself on one cohort, and each competitor."""
    is_alone = means.columns.str.endswith(_ALONE)
    others = [("best alone", means.loc[:, is_alone].dropna(axis=1).mean().idxmax()), ("alone", ours + _ALONE)]
    others += [("competitor", name) for name in means.columns[~is_alone] if name not in _NO_COMPETITORS]
    rows = []
    for role, other in others:
        own, theirs = means[ours].fillna(0)[taken := means[other].notna()], means[other][taken]
        ratio = ratio_estimate(own.to_numpy(), theirs.to_numpy()) if role != "competitor" else [np.nan] * 3
        rows.append((role, other, len(own), own.mean(), theirs.mean(), *mean_estimate(own - theirs), *ratio))
    estimates = ["difference", "low", "high", "ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=["role", "other", "families", "our_ari", "other_ari", *estimates])


def _closest(compared: pd.DataFrame, role: str) -> pd.Series:
    return compared[compared["role"] == role].sort_values("difference").iloc[0]


def _ratio(row: pd.Series) -> Estimate:
    return Estimate(*row[["ratio", "ratio_low", "ratio_high"]])


def _difference(row: pd.Series) -> Estimate:
    return Estimate(*row[["difference", "low", "high"]])


def _verdict(parts: dict[tuple[str, str, str], pd.DataFrame]) -> str:
    ratios = [_closest(parts[_OWN_K, ours, _UNSEEN], "best alone")["ratio"] for ours in _TITLES]
    reached = [title for title, ratio in zip(_TITLES.values(), ratios, strict=True) if ratio >= _TARGET]
    return (
        f"Our target was that clustering a disease's cohorts together recovers their known classes {_TARGET} "
        "times as well as the best method for one cohort. On the real families that were kept from the "
        f"design, it was {f'met by {listed(reached)}' if reached else 'missed'}. Recovery is measured "
        "by the adjusted Rand index (ARI), and brackets hold 95% intervals. strata's best partition "
        "(strata_partition) always divides the patients, which its default need not do."
    )


def _answer(half: str, compared: pd.DataFrame) -> str:
    best, itself, rival = (_closest(compared, role) for role in ("best alone", "alone", "competitor"))
    unclear = [
        name
        for name, row in (("the best method for one cohort", best), ("that competitor", rival))
        if not (row["low"] > 0 or row["high"] < 0)
    ]
    fewer = f" on the {rival['families']} that it could take" * int(rival["families"] < best["families"])
    doubt = f" These families do not establish a difference from {' or from '.join(unclear)}."
    return (
        f"On {'those' if half == _UNSEEN else 'all'} {best['families']} families, strata's best partition of "
        f"the joined cohorts has a mean ARI of {best['our_ari']:.2f}, against {itself['other_ari']:.2f} when "
        f"it sees each cohort alone. The best method for one cohort, {best['other'].removesuffix(_ALONE)}, "
        f"has {best['other_ari']:.2f}, which makes a ratio of {_ratio(best)}. The strongest competitor for "
        f"several cohorts, {rival['other']}, has {rival['other_ari']:.2f}{fewer}, and strata's difference "
        f"from it is {_difference(rival):+.2f}.{doubt * bool(unclear)}"
    )


def _on_the_default(cohorts: pd.DataFrame, parts: dict[tuple[str, str, str], pd.DataFrame]) -> str:
    ks = cohorts[cohorts["method"] == _DEFAULT].groupby("family")["k"].first()
    whole = ks.index[ks == 1]
    alone = cohorts[(cohorts["method"] == _DEFAULT + _ALONE) & cohorts["family"].isin(whole)]
    divided = alone.loc[alone["k"] > 1, "cohort"]
    everywhere, unseen = (_closest(parts[_OWN_K, _DEFAULT, half], "alone") for half in (_ALL, _UNSEEN))
    return (
        "By default, strata reports its partition only if that passes its test for subtypes. It left "
        f"{len(whole)} of the {len(ks)} families whole{f' ({listed(whole)})' * bool(len(whole))}, and such a "
        f"family scores 0. By themselves, {len(divided)} of those families' {len(alone)} cohorts have "
        f"subtypes{f' ({listed(divided, 20)})' * bool(len(divided))}. The default's mean ARI is "
        f"{everywhere['our_ari']:.2f} on all families and "
        f"{unseen['our_ari']:.2f} on those kept from the design, against {everywhere['other_ari']:.2f} and "
        f"{unseen['other_ari']:.2f} when it sees each cohort alone."
    )


def _on_the_ceiling(
    means: pd.DataFrame, halves: dict[str, list[str]], parts: dict[tuple[str, str, str], pd.DataFrame]
) -> str:
    (ceiling, needed), (unseen_ceiling, unseen_needed) = (
        (
            means.filter(halves[half], axis=0).max(axis=1).mean(),
            _TARGET * _closest(parts[_OWN_K, _PARTITION, half], "best alone")["other_ari"],
        )
        for half in (_ALL, _UNSEEN)
    )
    return (
        f"The target needs a mean ARI of {needed:.2f} on all families, and of {unseen_needed:.2f} on those "
        "kept from the design. Picking the best of all methods for each family, joined or alone, with the "
        f"answer in hand, gives {ceiling:.2f} and {unseen_ceiling:.2f}."
    )


def _claims(ours: str, half: str, compared: pd.DataFrame) -> list[Claim]:
    best, rival = _closest(compared, "best alone"), _closest(compared, "competitor")
    opening = f"On {'the ' * (half != _ALL)}{half}, {_TITLES[ours]} on the joined cohorts has"
    return [
        Claim(
            "stratabench",
            f"{opening} {_TARGET} times the mean ARI of the best method for one cohort",
            f"{_TARGET}",
            f"{best['our_ari']:.3f} against {best['other_ari']:.3f} for {best['other']}; a ratio of "
            f"{_ratio(best)} over {best['families']} families",
            "met" if best["ratio"] >= _TARGET else "missed",
            "comparisons",
        ),
        Claim(
            "stratabench",
            f"{opening} a mean ARI no lower than any competitor's",
            "a difference of 0 or more",
            f"{rival['our_ari']:.3f} against {rival['other_ari']:.3f} for {rival['other']}; a "
            f"difference of {_difference(rival):+.3f} over {rival['families']} families",
            "met" if rival["difference"] >= 0 else "missed",
            "differences",
        ),
    ]


def _family_table(k_rule: str, means: pd.DataFrame, compared: pd.DataFrame, unseen: list[str]) -> Table:
    is_alone = means.columns.str.endswith(_ALONE)
    table = means.loc[:, ~is_alone | means.columns.isin(compared["other"])].T
    table = table.loc[table.mean(axis=1, skipna=False).sort_values(ascending=False).index]
    table.loc[f"the best of each family{_ALONE}"] = means.loc[:, is_alone].max(axis=1)
    table = table[sorted(table, key=lambda family: family not in unseen)]
    rule = "at each method's own number of clusters" if k_rule == _OWN_K else "at the known number of classes"
    return Table(
        f"at_{k_rule.replace(' ', '_')}",
        f"The mean ARI in each family, {rule}. The test families come first. The last row picks a method for "
        "each family with the answer in hand. A gap means that the method declined the data.",
        table.assign(mean=table.mean(axis=1, skipna=False)).round(2).add(0.0).reset_index(),
    )


def _on_simulations(scores: pd.DataFrame) -> Published:
    scores = scores.rename(columns={"arm": "scenario"})
    alone = scores.dropna(subset="ari_alone").assign(
        method="strata" + _ALONE, ari_together=scores["ari_alone"]
    )
    both = pd.concat([scores, alone]).query("scenario != @_NULL").assign(ari=lambda own: own["ari_together"])
    table = mean_table(both, ["scenario", "method"], "ari").rename(columns={"values": "draws"})
    table = table.join(scores.groupby(["scenario", "method"])["k"].median(), on=["scenario", "method"])
    table = table.rename(columns={"k": "median_k"})
    nulls = scores[scores["scenario"] == _NULL].assign(whole=lambda own: own["k"] == 1).groupby("method")
    whole = nulls.agg(left_whole=("whole", "sum"), draws=("whole", "size"), median_k=("k", "median"))
    overall = both.groupby("method")["ari"].mean().sort_values(ascending=False)
    first = scores.iloc[0]
    rival = overall.drop([_DEFAULT, _DEFAULT + _ALONE]).idxmax()
    draws = both.pivot_table("ari", ["scenario", "seed"], "method")
    lead = mean_estimate((draws[_DEFAULT] - draws[rival]).groupby("seed").mean())
    return [
        Answer(
            f"On {len(draws)} simulated families with subtypes, strata's default has a mean ARI of "
            f"{overall[_DEFAULT]:.2f}, against {overall[_DEFAULT + _ALONE]:.2f} when it sees each cohort "
            f"alone. The strongest competitor, {rival}, has {overall[rival]:.2f}, and strata's difference "
            f"from it is {lead:+.2f}."
        ),
        Heading("Simulated families"),
        f"Each family has {first['data.cohorts']:.0f} cohorts, with a mean of {first['data.n']:.0f} "
        f"patients and {first['data.features']:.0f} features, on different platforms. Unless it has none, "
        "it has three subtypes. Every method chose its own number of clusters. The settings of each "
        "scenario are in conf/experiment/families.yaml.",
        Picture.at_both_widths(
            "simulated",
            "The mean ARI with the true subtypes within a cohort, with 95% intervals over the draws.",
            lambda width: _draw_scenarios(table, overall.index, width),
        ),
        Table("simulated_ari", "The figures of the picture above.", table.round(3)),
        *[Table("no_subtypes", "The families without subtypes that were left whole.", whole.reset_index())]
        * bool(len(whole)),
        Claim(
            "stratabench",
            "The mean ARI on the simulated families",
            "",
            "; ".join(f"{method} {ari:.2f}" for method, ari in overall.items()),
            "measured",
            "simulated",
        ),
    ]


def _draw_differences(compared: pd.DataFrame, width: float) -> Figure:
    names = compared["role"].map({"best alone": "best for one cohort", "alone": "itself on one cohort"})
    compared, is_wide = compared.assign(name=names.fillna(compared["other"])), width > 5
    figure = new_figure(width, 3.4 if is_wide else 6)
    panels = figure.subplots(*((1, 2) if is_wide else (2, 1)), sharey=True)
    for axes, (ours, title) in zip(panels, _TITLES.items(), strict=True):
        axes.axvline(0, color=GREY, linewidth=1)
        draw_intervals(axes, compared[compared["ours"] == ours], "name", "difference", "half")
        axes.set(title=title, xlabel="Lead in mean ARI", xlim=(-_WIDEST_LEAD, _WIDEST_LEAD))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3 if is_wide else 2)
    return figure


def _draw_scenarios(table: pd.DataFrame, order: pd.Index, width: float) -> Figure:
    panels, columns = table.groupby("scenario"), 2 if width > 5 else 1
    rows = -(-len(panels) // columns)
    figure = new_figure(width, 1.8 * rows)
    for position, (scenario, own) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, position)
        draw_intervals(axes, own.set_index("method").reindex(order).reset_index(), "method", "ari")
        axes.set(title=scenario, xlabel="ARI", xlim=(-0.05, 1.05))
    return figure
