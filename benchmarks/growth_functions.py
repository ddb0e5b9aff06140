"""One call of every public function, on a simulated cohort, for `growth.py`."""

import inspect
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import stratabench
from stratabench import Cohort, Views, evaluation, prepare, simulators, validation
from stratabench.methods import Spectral
from stratabench.numerics.distances import pairwise_distances

Calls = dict[str, Callable[[], object]]
Settings = dict[str, dict[str, int]]


def calls(settings: Settings, seed: int, folder: Path) -> Calls:
    """By name, with any remark after a comma. Later calls may use what earlier ones wrote."""
    cohort = simulators.multiomics(**settings["multiomics"], seed=seed)
    labels = cohort.labels.iloc[:, 0].cat.codes
    curves = simulators.trajectories(**settings["trajectories"], seed=seed)
    found: Calls = {
        f"simulators.{name}": lambda name=name, own=own: getattr(simulators, name)(**own, seed=seed)
        for name, own in settings.items()
    }
    found |= _subtypes(cohort, labels, folder) | _of_views(cohort, labels) | _of_outcomes(cohort, labels)
    family = simulators.family(**settings["family"], seed=seed)
    found["cluster, of four cohorts"] = lambda: stratabench.cluster(family, say=None)
    found["table_one"] = lambda: evaluation.table_one(curves.labels.iloc[:, 0].cat.codes, curves.views)
    public = {
        name
        for module in (stratabench, evaluation, prepare, simulators, validation)
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    if absent := public - {name.partition(",")[0].rpartition(".")[2] for name in found}:
        raise LookupError(f"The survey has no call of {sorted(absent)}.")
    return found


def _subtypes(cohort: Cohort, labels: pd.Series, folder: Path) -> Calls:
    views, table = cohort.views, cohort.views["view1"]
    found = stratabench.cluster(cohort, say=None)
    other_platform = Cohort(Views({"view1": table * 2 + np.arange(table.shape[1]) % 7}))
    halves = {name: prepare.prepared(views.restrict(views.patients[at::2])) for at, name in enumerate("ab")}
    probes = pd.DataFrame({"gene": "TP53"}, table.columns.rename("probe"))
    probes.to_csv(folder / "probes.tsv", sep="\t")
    return {
        "write_cohort": lambda: stratabench.write_cohort(cohort, folder / "cohort"),
        "load_cohort": lambda: stratabench.load_cohort(folder / "cohort"),
        "prepared": lambda: prepare.prepared(views),
        "with_baseline": lambda: prepare.with_baseline(cohort, ["age", "stage"]),
        "one_per_subject": lambda: prepare.one_per_subject(views.patients, views),
        "cluster": lambda: stratabench.cluster(cohort, say=None),
        "cluster, adjusted": lambda: stratabench.cluster(cohort, adjust=["age", "stage"], say=None),
        "cluster, guided": lambda: stratabench.cluster(cohort, guided=True, say=None),
        "Subtypes.save, without the report": lambda: found.save(folder / "found", report=False),
        "Subtypes.load": lambda: stratabench.Subtypes.load(folder / "found"),
        "Subtypes.predict": lambda: found.predict(cohort),
        "Subtypes.predict, on another platform": lambda: found.predict(other_platform),
        "validate": lambda: found.validate(other_platform),
        "choose_panel": lambda: found.panel(),
        "in_group_proportion": lambda: validation.in_group_proportion(table, table.groupby(labels).mean()),
        "family_replication, of spectral": lambda: validation.family_replication(
            Spectral(4).fit_predict, halves
        ),
        "read_annotation": lambda: validation.read_annotation(folder / "probes.tsv"),
    }


def _of_views(cohort: Cohort, labels: pd.Series) -> Calls:
    views, table, metadata = cohort.views, cohort.views["view1"], cohort.metadata
    distances = pd.DataFrame(pairwise_distances(table.to_numpy()), table.index, table.index)
    rng = np.random.default_rng(0)
    gene_sets = {f"set {at}": rng.choice(table.columns, 50) for at in range(table.shape[1] // 3)}
    groups = pd.DataFrame({name: labels % k for k, name in enumerate(views.tables, 2)})
    cells = pd.MultiIndex.from_product(
        [list("abcdefghij"), [f"data {at}" for at in range(len(table) // 20)], range(5)],
        names=["method", "data", "seed"],
    )
    scores = pd.DataFrame({"ari": rng.random(len(cells)), "status": "ok"}, cells).reset_index()
    variants = scores.assign(method="a", **{"params.a.depth": scores["method"]})
    return {
        "agreement": lambda: evaluation.agreement(labels, labels // 2),
        "silhouette": lambda: evaluation.silhouette(labels, views),
        "stability, of spectral": lambda: evaluation.stability(Spectral(4), views, labels),
        "compare_ks, of spectral": lambda: evaluation.compare_ks({k: Spectral(k) for k in (3, 4)}, views),
        "structure": lambda: evaluation.structure(views, labels),
        "feature_differences": lambda: evaluation.feature_differences(labels, table),
        "post_hoc_tests": lambda: evaluation.post_hoc_tests(labels, table),
        "pathway_tests": lambda: evaluation.pathway_tests(labels, table, gene_sets),
        "explained_by_clusters": lambda: evaluation.explained_by_clusters(labels, table),
        "variance_explained": lambda: evaluation.variance_explained(views, metadata),
        "consensus_groups": lambda: evaluation.consensus_groups(labels, views),
        "concordance": lambda: evaluation.concordance(groups),
        "permanova": lambda: evaluation.permanova(distances, labels.astype("category")),
        "rankings": lambda: evaluation.rankings(scores),
        "compare_variants": lambda: evaluation.compare_variants(variants),
        "mean_interval": lambda: evaluation.mean_interval(scores["ari"]),
    }


def _of_outcomes(cohort: Cohort, labels: pd.Series) -> Calls:
    survival, metadata, (endpoint,) = cohort.survival, cohort.metadata, cohort.endpoints
    covariates, times = evaluation.choose_covariates(metadata), survival["time"].quantile([0.2, 0.5]).tolist()
    tries = pd.DataFrame({name: Spectral(4).fit_predict(own) for name, own in cohort.views.tables.items()})
    after_labels = {
        "score": [cohort],
        "enrichment": [metadata],
        "class_association": [metadata["stage"]],
        "metadata_influence": [metadata],
        "commonest_values": [metadata["stage"]],
        "stratified_logrank": [survival, metadata["stage"]],
        "treatment_effects": [endpoint, metadata["sex"]],
        "endpoint_tests": [[endpoint]],
        **{name: [endpoint] for name in ("endpoint_test", "pairwise_tests")},
        **{name: [survival, times] for name in ("survival_at", "numbers_at_risk")},
        **{name: [survival] for name in ("logrank_test", "kaplan_meier", "median_survival")},
        **{name: [survival] for name in ("cumulative_incidence", "event_rates")},
        **{name: [survival, covariates] for name in ("adjusted_cox", "concordance_gain")},
        **{name: [survival, covariates] for name in ("hazard_ratios", "proportional_hazards")},
    }
    return {
        name: lambda name=name, rest=rest: getattr(evaluation, name)(labels, *rest)
        for name, rest in after_labels.items()
    } | {
        "best_of_tries": lambda: evaluation.best_of_tries(tries, survival),
        "choose_covariates": lambda: evaluation.choose_covariates(metadata),
        "discretise": lambda: evaluation.discretise(metadata["bmi"]),
        "median_follow_up": lambda: evaluation.median_follow_up(survival),
    }
