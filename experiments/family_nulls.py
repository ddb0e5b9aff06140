"""What clustering several cohorts together must not find: subtypes from nothing, or from one study alone."""

from dataclasses import replace

import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.datasets.families import cohorts_of_family
from stratabench.evaluation import agreement
from stratabench.experiments.study import Answer, Claim, Heading, Published, Study, Trial
from stratabench.experiments.summaries import rate_estimate
from stratabench.files import load_cohort
from stratabench.numerics.copula import CopulaNull
from stratabench.numerics.random import stream
from stratabench.report.blocks import Table

_LEVEL = 0.05
_MOST_FEATURES = 500
_FOLLOWS = 0.1  # The ARI with one study's split at which the clusters count as following it.
_SPLIT, _LACKING, _REAL = "one study's split", "a subtype is lacking", "a published class is taken out"
_WHOLE = "no class is taken out"


def copulas(family: str, seed: int = 0) -> list[Cohort]:
    """For each cohort of a family, one population with that cohort's own correlations and platform."""
    rng, drawn = stream(seed, "copulas"), []
    for name in cohorts_of_family(family):
        table = load_cohort(name).views["expression"].sort_index(axis=1).iloc[:, :_MOST_FEATURES]
        drawn.append(Cohort(CopulaNull(Views({"expression": table})).draw(rng), name=name))
    return drawn


def without_class(family: str, study: str, lacked: str, seed: int = 0) -> list[Cohort]:
    """A family's cohorts, with the patients of one known class taken out of one study."""
    cohorts = {name: replace(load_cohort(name), name=name) for name in cohorts_of_family(family)}
    own = cohorts[study]
    assert own.labels is not None
    kept = own.labels.index[own.labels.iloc[:, 0] != lacked]
    cohorts[study] = replace(own, views=own.views.restrict(kept))
    return list(cohorts.values())


def invented(trial: Trial) -> dict[str, float]:
    """How far the clusters follow one study's split, and fill in a subtype that one study lacks."""
    known, studies, labels = trial.cohort.labels, trial.cohort.studies, trial.labels
    if known is None or studies is None:
        return {}
    found = {"ari_split": agreement(labels, known["artefact"].dropna())["ari"]} if "artefact" in known else {}
    truth = known.iloc[:, 0][labels.index]
    counts = pd.crosstab(studies[labels.index], truth).stack()
    if counts.min() == 0:
        study, lacked = counts.idxmin()
        table = trial.cohort.views.unaligned("expression").loc[labels.index]
        by_study = table.groupby(studies, observed=True)
        plain = Views({"expression": (table - by_study.transform("mean")) / by_study.transform("std")})
        both = {"given": labels, "given_if_standardised": trial.request.estimator().fit_predict(plain)}
        for name, own in both.items():
            if own.max() > 0:
                found[name] = (own[studies[own.index] == study] == own[truth == lacked].mode()[0]).mean()
    return found


def strays(trial: Trial) -> dict[str, float]:
    """With no class taken out: by study and class, the share of the study's other patients in its cluster."""
    assert trial.cohort.labels is not None and trial.cohort.studies is not None
    labels = trial.labels
    truth, studies = trial.cohort.labels.iloc[:, 0][labels.index], trial.cohort.studies[labels.index]
    return {
        f"strays.{study}.{name}": share
        for name, own in labels.groupby(truth, observed=True)
        for study, share in (labels[truth != name] == own.mode()[0])
        .groupby(studies, observed=True)
        .mean()
        .items()
    }


def publish(study: Study) -> Published:
    scores = study.scores[study.scores["status"] != "skipped"]
    scores = scores.reindex(columns=scores.columns.union(["given", "given_if_standardised", "data.lacked"]))
    nulls, split, lacking, real = (
        scores[scores["arm"].str.startswith(arm)] for arm in ("no subtypes", _SPLIT, _LACKING, _REAL)
    )
    # A fit that failed has no k, and counts as a wrong answer.
    ones = nulls["k"].eq(1).groupby(nulls["arm"], sort=False).agg(families="size", one_cluster="sum")
    level = rate_estimate(ones["one_cluster"].sum(), len(nulls))
    is_shared = ~((split["k"] <= split["data.k"]) & (split["ari_split"] < _FOLLOWS))
    splits = is_shared.groupby(
        [split["data.k"].rename("subtypes"), split["data.artefact"].rename("distance")]
    )
    shares = _shares(lacking, ["data.k", "data.separation"])
    given = lacking["given"].mean()
    claims = [
        _claim(
            "Cohorts without subtypes give k = 1",
            "at least 95%",
            f"{level:.0%} of {len(nulls)}",
            level.mean >= 1 - _LEVEL,
        ),
        _claim(
            "One study's split does not become a subtype",
            "never",
            f"it does in {is_shared.sum()} of {len(split)}",
            not is_shared.any(),
        ),
        *(
            _claim(
                f"A subtype that a cohort lacks is given to few of its patients: {row.subtypes:g} subtypes, "
                f"separation {row.separation:g}",
                "under 5%",
                f"{row.given:.1%}, in the {row.with_subtypes} of {row.families} families with k over 1",
                row.given < _LEVEL,
            )
            for row in shares.itertuples()
        ),
    ]
    plain = lacking["given_if_standardised"].dropna()
    baseline = f", against {plain.mean():.1%} if each study is only standardised" if len(plain) else ""
    answer = (
        f"strata reports no subtypes in {level:.0%} of {len(nulls)} families of cohorts that have none. A "
        f"split that only one study has became a subtype in {is_shared.sum()} of {len(split)}. A simulated "
        f"subtype that one study lacks was given to {given:.1%} of that study's patients on "
        f"average{baseline}."
    )
    of_real: Published = []
    if len(real):
        measured = (
            f"{real['given'].mean():.0%}, against {real['given_if_standardised'].mean():.0%} if standardised"
        )
        whole = scores[scores["arm"] == _WHOLE].iloc[0]
        cases = "strays." + real["data.study"] + "." + real["data.lacked"]
        real = real.assign(given_if_kept=whole[cases].to_numpy(float))
        answer += (
            f" Among the overlapping subtypes of hgsoc, the share is {measured}. The clusters differ from "
            f"the published classes at their borders, so {real['given_if_kept'].mean():.0%} of the same "
            "patients are in that cluster even if the class is not taken out."
        )
        claim = "A published class that is taken out of a study of hgsoc is given to few of its patients"
        claims.append(_claim(claim, "under 5%", measured, real["given"].mean() < _LEVEL))
        caption = (
            "The same shares in a study of hgsoc, without one of Verhaak's classes. The alignment was "
            "designed on hgsoc, so these are no independent test."
        )
        names = {"data.study": "study", "data.lacked": "class"}
        table = real[[*names, "k", "given", "given_if_standardised", "given_if_kept"]].rename(columns=names)
        of_real = [Table("class_taken_out", caption, table.round(3))]
    return [
        Answer(answer),
        Heading("The families"),
        "A simulated family has two or three cohorts of about 100 patients and 200 features. Each platform "
        "shifts and rescales every feature. Distances between subtypes, and between the halves of one "
        "study's split, are in deviations of the noise. A copula has the correlations of one real cohort, "
        f"in at most {_MOST_FEATURES} genes, and so the studies of such a family differ as real ones do.",
        Heading("No subtypes"),
        Table("no_subtypes", "Families without subtypes, and the answers of k = 1.", ones.reset_index()),
        Heading("A split in one study"),
        Table(
            "one_studys_split",
            "The split counts as a subtype if there are more clusters than true subtypes, or if within its "
            f"study the clusters agree with it at an adjusted Rand index of {_FOLLOWS}.",
            splits.agg(families="size", became_a_subtype="sum").reset_index(),
        ),
        Heading("A subtype that one study lacks"),
        Table(
            "lacking",
            "The share of that study's patients who are in the cluster that holds most of the subtype. It is "
            "given as the mean and the worst over the families in which strata found subtypes.",
            shares.round(3),
        ),
        *of_real,
        *claims,
    ]


def _shares(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    table = scores.groupby(by).agg(
        families=("given", "size"),
        with_subtypes=("given", "count"),
        given=("given", "mean"),
        worst=("given", "max"),
        with_subtypes_if_standardised=("given_if_standardised", "count"),
        given_if_standardised=("given_if_standardised", "mean"),
    )
    return table.rename_axis(["subtypes", "separation"]).reset_index()


def _claim(claim: str, target: str, ours: str, is_met: bool) -> Claim:
    return Claim("stratabench", claim, target, ours, "met" if is_met else "missed")
