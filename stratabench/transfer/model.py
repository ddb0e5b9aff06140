"""The stored model, which assigns new patients to the subtypes that a fit found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stratabench.cohort import NOISE, Cohort, PreparedViews, Views
from stratabench.cohort.clock import in_unit, stated_unit
from stratabench.cohort.labels import GUIDED_BY, RISK
from stratabench.cohort.slopes import SlopePlan, plan_slopes
from stratabench.errors import Declined, InputError
from stratabench.fitting.fit import Fit, stored_mixture
from stratabench.genes.matching import Annotation
from stratabench.methods._mixture import MixtureModel
from stratabench.numerics.random import stream
from stratabench.prepare import Preparation
from stratabench.prepare.landmark import views_until
from stratabench.prepare.subjects import people_of
from stratabench.storage.archive import plain, read_archive, write_archive
from stratabench.transfer.alignment import Align, checked_alignment
from stratabench.transfer.assignment import assignments
from stratabench.transfer.namesakes import without_namesakes
from stratabench.transfer.new_patients import Placement, placement, recognised, with_probes
from stratabench.transfer.posteriors import by_posteriors, models_visits, with_posteriors
from stratabench.transfer.profiles import Neighbours, Profiles
from stratabench.transfer.repeats import Records, repeats

MODEL = Path("model/model.json")
MOST_REFERENCES = 1200
_MOST_MISSING_VISITS = 0.5
_RECTANGLE = "distance_table"  # New patients in rows, training patients in columns.


class Assignment(NamedTuple):
    """New patients' subtypes, with sentences on what was matched and aligned.

    Attributes
    ----------
    table : DataFrame
        By patient: `cluster`, `confidence`, `unlike_any_cluster`, the `views` that were used, the `alignment`
        (none, cohort or ranks) and, where `cluster` is -1, the `reason`. A model of a continuum has one
        cluster, and adds `stratum`. A model of given labels adds `label`, and a mixture adds each class's
        posterior, `membership_0` and so on. Slices of a risk score add `risk_score`. A guided model adds
        `guided_by` if some of the patients are those that it was fitted to.
    notes : list of str
    """

    table: pd.DataFrame
    notes: list[str]

    @property
    def groups(self) -> pd.Series:
        """The clusters, or else the strata of a continuum."""
        return self.table.get("stratum", self.table["cluster"])


@dataclass(frozen=True, eq=False)
class Model:
    """Each view's preprocessing, with the preprocessed values and the clusters of reference patients.

    Attributes
    ----------
    plan, landmark
        How visits become features, and the time at which they are cut first.
    reading
        How the training files were read, as `cohort.yaml` would say it.
    continuum, names
        Whether the groups are strata of a continuum, and what they were called where they were given.
    mixture
        The method's own model, if it is a mixture.
    guided_by, risk
        Any outcome that the groups were fitted to, and the references' scores if the groups are their slices.
    """

    labels: np.ndarray
    views: dict[str, Profiles | Neighbours]
    plan: SlopePlan | None = None
    landmark: float | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)
    continuum: bool = False
    names: dict[int, str] = field(default_factory=dict)
    mixture: MixtureModel | None = None
    guided_by: str = ""
    risk: np.ndarray | None = None

    @classmethod
    def of(
        cls, fit: Fit, seen: PreparedViews, reading: Mapping[str, Any] | None = None, most: int | None = None
    ) -> Self:
        """Learn the model of a fit's groups, from the views that it saw and the settings that read them.

        `most` lowers the number of reference patients.
        """
        ordered = seen.sorted()
        in_order = ordered.patients
        labels = references(fit.groups[in_order[in_order.isin(fit.groups.index)]], fit.seed, most)
        plan, people = _plan(seen, fit.params), people_of(labels.index, seen)
        views: dict[str, Profiles | Neighbours] = {}
        for name, table in _tables(ordered, plan).items():
            if labels.index.isin(table.index).sum() > 1:
                view = (Neighbours if name == "distance" else Profiles).learn(table, labels, people)
                if len(view.columns):
                    views[name] = view
        return cls(
            labels.to_numpy(),
            views,
            plan,
            fit.landmark,
            dict(reading or {}),
            fit.preparation,
            fit.is_continuum,
            fit.given_names,
            fit.mixture,
            fit.guided_by,
            risk_of(fit, labels.index),
        )

    def reading_options(self, annotation: Annotation | None = None) -> dict[str, Any]:
        """What `load_cohort` needs to read new patients as the training patients were read."""
        features = {name: with_probes(columns, annotation) for name, columns in self._columns_read().items()}
        # Another study has its own outcomes and clinical variables, unless those were clustered.
        outcomes = {"survival", "labels", *(() if self.reading.get("use_metadata") else ["metadata"])}
        files = {
            name: {"role": own["role"]} if own.get("role") in outcomes else own
            for name, own in self.reading.get("files", {}).items()
        }
        if needed := [
            *self.preparation.removed,
            *(self.mixture.baseline_variables() if self.mixture else ()),
        ]:
            features["metadata"] = needed
        if "distance" in features:
            features[_RECTANGLE] = features.pop("distance")
            files[_RECTANGLE] = {"role": "view", "transform": "none"}
        return {"settings": self.reading | {"files": files}, "features": features}

    def assign(
        self, patients: Cohort | Views, *, annotation: Annotation | None = None, align: Align = "auto"
    ) -> Assignment:
        """Assign each patient by the views that they have.

        On the training scale, and by ranks, no patient's label depends on the others.

        Parameters
        ----------
        patients : Cohort or Views
            As they were read. Features are matched by name, or by any identifier of their gene. A cohort's
            metadata gives the variables that the fit adjusted for. A training batch's adjustment is applied
            only where the values bear out that it is the same batch.
        annotation : mapping of str to str, optional
            The gene of each probe, of the new patients or of the model.
        align : {"auto", "cohort", "ranks", "none"}, default "auto"
            By default a view on another scale is aligned as a cohort if it has eight patients, and each is
            otherwise assigned by ranks. The other values force one way.

        Returns
        -------
        Assignment
        """
        return self.assign_placed(self.place(patients, annotation=annotation, align=align))

    def place(
        self, patients: Cohort | Views, *, annotation: Annotation | None = None, align: Align = "auto"
    ) -> Placement:
        """The first half of `assign`: match the features, and bring the patients to the training scale."""
        cohort = patients if isinstance(patients, Cohort) else Cohort(patients)
        cohort = in_unit(cohort, stated_unit(self.reading))
        given = recognised(cohort.views, self._columns_read(), annotation)
        metadata, align = cohort.metadata, checked_alignment(align)
        if not self.views and not models_visits(self.mixture):
            raise InputError("The fit left no clustered patients with varying features to compare with.")
        for name, scale in self.preparation.counts.items() if align == "auto" else ():
            if len(scale.markers) and name in given.views.tables and scale.misses_depths(given.views[name]):
                raise InputError(
                    "A panel's counts cannot tell a subtype from a deeper sample. Add the features of its "
                    "normalisers.tsv. If the counts are normalised already, use --align cohort or none."
                )
        cut = views_until(Cohort(given.views), self.landmark)

        def prepared_by(own: Preparation) -> dict[str, pd.DataFrame]:
            return own.with_adjusted_distances(_tables(own.apply(cut, metadata), None), metadata)[0]

        preparation, namesakes = without_namesakes(self.preparation, self.views, metadata, prepared_by)
        ready = preparation.apply(cut, metadata)
        tables, notes = preparation.with_adjusted_distances(_tables(ready, self.plan), metadata)
        try:
            placed = placement(self.views, self.labels, tables, given, align)
        except InputError:
            if not models_visits(self.mixture):
                raise
            placed = Placement(given.views.patients, {}, ["visits"], pd.DataFrame(), [])
        if self.mixture is not None:
            if self.mixture.design.takes_counts:
                ready = preparation.as_counts(given.views, metadata)
            placed = with_posteriors(placed, self.mixture, ready, replace(cohort, views=given.views))
        used = given.views.select([name for name in placed.views if name in given.views.tables])
        notes += preparation.left_undone(used, metadata)
        return placed._replace(notes=[*placed.notes, *namesakes, *notes])

    def assign_placed(self, placement: Placement) -> Assignment:
        """The second half of `assign`."""
        table = None
        if placement.views:
            table = assignments(self.views, self.labels, placement.views, placement.patients, self.risk)
        if placement.posteriors is not None:
            table = by_posteriors(table, placement.posteriors, of_visits=models_visits(self.mixture))
        assert table is not None
        if self.continuum:
            table.insert(1, "stratum", table["cluster"])
            table["cluster"] = table["cluster"].clip(upper=0)
        assignment = Assignment(table, list(placement.notes))
        if self.names:
            table["label"] = assignment.groups.map(self.names)
        if self.guided_by and len(own := self._own_patients(placement)):
            table[GUIDED_BY], table.attrs[GUIDED_BY] = pd.Series(self.guided_by, own), self.guided_by
            assignment.notes.append(
                f"{len(own):,} of these patients were in the fit, which {self.guided_by} guided. Do not test "
                "their labels against an outcome. `validate` leaves them out."
            )
        return assignment

    def records(self) -> Records:
        """The references' numbers, by which they are told again. They have no IDs."""
        tables = {}
        for name, view in self.views.items():
            if isinstance(view, Profiles):
                features = view.features[view.features["level"].isna()]
                values = view.values[:, features.index] * features["deviation"].to_numpy(float)
                tables[name] = pd.DataFrame(
                    values + features["mean"].to_numpy(float), view.rows, features["name"]
                )
        return Records(tables, pd.Series(dtype=object))

    def _own_patients(self, placement: Placement) -> pd.Index:
        tables = {name: own.table for name, own in placement.views.items()}
        return repeats(Records(tables, placement.patients.to_series()), self.records()).index

    def _columns_read(self) -> dict[str, pd.Index]:
        needed = self.preparation.columns_needed
        own = self.mixture.design.columns() if self.mixture and not models_visits(self.mixture) else {}
        return {
            name: pd.Index([*view.columns, *own.get(name, ()), *needed(name)]).unique()
            for name, view in self.views.items()
        }

    def save(self, folder: Path, of_result: str = "") -> None:
        views = {name: plain(view) for name, view in self.views.items()}
        parts = {
            "views": views,
            "plan": self.plan and plain(self.plan),
            "preparation": self.preparation.as_plain(),
            "mixture": self.mixture and self.mixture.as_plain(),
        }
        write_archive(folder / MODEL, plain(self) | parts, of_result)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read the model in the output folder of `cluster` or `panel`."""
        content = _current(read_archive(Path(folder) / MODEL))
        content["preparation"] = Preparation.from_plain(content["preparation"])
        views = {
            name: (Neighbours if name == "distance" else Profiles)(**view)
            for name, view in content.pop("views").items()
        }
        plan, content["mixture"] = content.pop("plan"), stored_mixture(content)
        return cls(views=views, plan=plan and SlopePlan(**plan), **content)


def risk_of(fit: Fit, patients: pd.Index) -> np.ndarray | None:
    """These patients' scores, if the fit's groups are slices of one."""
    return fit.patient_details.loc[patients, RISK].to_numpy(float) if RISK in fit.patient_details else None


def references(labels: pd.Series, seed: int, most: int | None = None) -> pd.Series:
    """The clustered patients; of very many, a sample that leaves small clusters whole."""
    labels, most = labels[labels != NOISE], most or MOST_REFERENCES
    if len(labels) <= most:
        return labels
    shuffled = labels.iloc[stream(seed, "references").permutation(len(labels))]
    groups = shuffled.groupby(shuffled.to_numpy())
    quota = groups.transform("size") * most / len(labels)
    return shuffled[groups.cumcount() < np.maximum(quota, min(30, most / groups.ngroups))]


def _plan(views: Views, params: dict[str, Any]) -> SlopePlan | None:
    if views.visits is None:
        return None
    try:
        plan = plan_slopes(views, params.get("markers"), params.get("occasions"))
    except Declined:
        return None
    return replace(plan, max_missing=max(_MOST_MISSING_VISITS, params.get("max_missing", 0)))


def _tables(views: Views, plan: SlopePlan | None) -> dict[str, pd.DataFrame]:
    """Every view with one row per patient."""
    tables = {name: frame for name, frame in sorted(views.frames.items()) if name != "visits"}
    if "distance" not in tables and _RECTANGLE in tables:
        tables["distance"] = tables.pop(_RECTANGLE)
    if plan is not None and views.visits is not None:
        shapes = plan.shapes(views.visits)
        tables["visits"] = pd.concat([shapes.slopes, shapes.levels], axis=1)
    return tables


def _current(content: dict[str, Any]) -> dict[str, Any]:
    """A stored model of any format. Format 1 had no preparation, and logged counts as it read them."""
    content.pop("aligns", None)
    if "preparation" in content:
        return content
    for settings in content["reading"].get("files", {}).values():
        if settings.get("transform") == "counts":
            settings["transform"] = "log2"
    return content | {"preparation": Preparation().as_plain()}
