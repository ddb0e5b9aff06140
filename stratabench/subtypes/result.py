"""A cohort's subtypes: what `cluster` finds and stores, and what the report and validation read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from stratabench import evaluation
from stratabench.cohort import NOISE, Cohort, PreparedViews
from stratabench.errors import InputError, some_of
from stratabench.fitting.fit import Fit
from stratabench.prepare import one_per_subject
from stratabench.prepare.confounders import technical_roles
from stratabench.prepare.landmark import views_until
from stratabench.subtypes.choices import Choices
from stratabench.subtypes.given import determines
from stratabench.subtypes.measurements import Measurements, clinical_variables
from stratabench.subtypes.names import Names
from stratabench.subtypes.reliability import Reliability, measure_reliability
from stratabench.subtypes.visits import VisitTable
from stratabench.system.workers import in_background
from stratabench.transfer.model import Model

NO_TREATMENT = "A treatment's effect cannot be compared between groups that were fitted to these outcomes."


@dataclass(eq=False)
class Known:
    """What is slow to make and depends on no choice, once it has been made or loaded."""

    model: Model | None = None
    reliability: Reliability | None = None
    awaited: Callable[[], Reliability] | None = None  # While a worker is measuring it.


@dataclass(eq=False, repr=False)
class Result:
    """One cohort with the fit of each method. The first fit is the answer; the others are compared to it.

    Attributes
    ----------
    cohort
        Whole and as it was read: with the held-out views, and with the visits after the landmark. If an
        outcome guided the fit, it has no endpoints, so that nothing can test the labels against them.
    choices
        How the subtypes are described.
    versions
        Of Python and of each library.
    known
        Shared by every description of these fits. Read `model` and `reliability`.
    """

    cohort: Cohort
    fits: list[Fit]
    choices: Choices = field(default_factory=Choices)
    versions: dict[str, str] = field(default_factory=dict)
    known: Known = field(default_factory=Known)

    def __post_init__(self) -> None:
        if self.fit.guided_by:
            self.cohort = replace(self.cohort, survival=None, endpoints=())

    @property
    def fit(self) -> Fit:
        """The fit that is the answer."""
        return self.fits[0]

    @property
    def seed(self) -> int:
        """Of the fit, and of every test of it."""
        return self.fit.seed

    @property
    def landmark(self) -> float | None:
        """The time at which visits were cut, and from which survival counts."""
        return self.fit.landmark

    @property
    def groups(self) -> pd.Series:
        """The partition to describe: the clusters, or else the strata of a continuum."""
        return self.fit.groups

    @cached_property
    def names(self) -> Names:
        """What the groups are called."""
        return Names({**self.fit.given_names, **self.choices.names}, self.fit.are_strata)

    @cached_property
    def views(self) -> PreparedViews:
        """The views that were clustered, as the method received them."""
        ready = self.fit.preparation.cleaned(views_until(self.cohort, self.landmark))
        return ready.select(self.fit.views_used)

    @cached_property
    def measured(self) -> Measurements:
        """Every table, clustered or not."""
        return Measurements(self.cohort, self.fit, self.views)

    @cached_property
    def visits(self) -> VisitTable | None:
        """The visits by group and period, clustered or not."""
        return VisitTable.of(self.cohort, self.fit)

    @property
    def model(self) -> Model:
        """The classifier of new patients. It is learned once, and a stored one is never learned again."""
        if self.known.model is None:
            self.known.model = Model.of(self.fit, self.views, self.cohort.account.settings)
        return self.known.model

    @property
    def reliability(self) -> Reliability:
        """The groups' stability and structure. The first call refits the method many times."""
        if self.known.reliability is None:
            self.known.reliability = (self.known.awaited or self._measure_reliability)()
        return self.known.reliability

    def _measure_reliability(self) -> Reliability:
        return measure_reliability(self.fit, self.views)

    @contextmanager
    def _checking(self) -> Iterator[None]:
        """Within this block, the refits behind `reliability` run beside whatever else is computed."""
        if self.known.reliability or self.known.awaited:
            yield
            return
        _ = self.views  # Made once, before the fork.
        with in_background(self._measure_reliability) as self.known.awaited:
            try:
                yield
            finally:
                self.known.awaited = None

    @property
    def cross_fitted(self) -> "Result":
        """After guidance, the same with the held-out groups for labels; otherwise the result itself.

        Whatever the method did not cluster is described from this, since it may be related to the outcome.
        """
        if self.fit.guidance is None:
            return self
        fit = replace(self.fit, labels=self.fit.unseen_groups)
        return Result(self.cohort, [fit], self.choices, self.versions)

    def independent(self, table: pd.DataFrame | None = None) -> pd.Series:
        """The groups that a test may use: of one sample of each person, among those in `table`.

        After guidance they are the held-out groups, since any variable may be related to the outcome.
        """
        samples = self.groups.index
        samples = samples if table is None else samples[samples.isin(table.index)]
        return self.fit.unseen_groups.loc[one_per_subject(samples, self.views)]

    @cached_property
    def people(self) -> int:
        """The number of people who have a label."""
        return len(self.independent())

    @property
    def repeated(self) -> bool:
        """Whether some person has several samples."""
        return self.people < len(self.groups)

    @property
    def row(self) -> str:
        """What has a label."""
        return "sample" if self.repeated else "patient"

    @property
    def unit(self) -> str:
        """What the tests count."""
        return "subject" if self.repeated else "patient"

    @property
    def label_column(self) -> str:
        """The cohort's column from which given labels were taken, if any. It is not tested against itself."""
        return self.fit.params.get("column", "") if self.fit.is_given else ""

    @cached_property
    def variables(self) -> pd.DataFrame:
        """The metadata and the columns of clinical views, of the labelled patients."""
        return clinical_variables(self.cohort, self.groups.index)

    @cached_property
    def clinical(self) -> pd.DataFrame:
        """The variables that may describe the patients, and not only the handling of their samples."""
        technical = [
            name for name, role in technical_roles(self.cohort).items() if role in ("batch", "quality")
        ]
        return self.variables.drop(columns=[*technical, self.label_column], errors="ignore")

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """The known classes and the metadata of the labelled patients, side by side."""
        classes, metadata = (
            pd.DataFrame(index=self.groups.index) if table is None else table.reindex(self.groups.index)
            for table in (self.cohort.labels, self.cohort.metadata)
        )
        return classes.join(metadata, lsuffix=" (known class)")

    @cached_property
    def known_classes(self) -> dict[str, pd.Series]:
        """Each kind of class that the groups can be compared with, for the labelled patients who have one."""
        if self.cohort.labels is None or self.groups.max() < 1:
            return {}
        known = self.cohort.labels.reindex(self.groups.index).drop(columns=self.label_column, errors="ignore")
        return {str(name): own.dropna().astype(str) for name, own in known.items() if own.nunique() > 1}

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """The variables that survival is adjusted for."""
        chosen = evaluation.choose_covariates(self.variables, self.choices.covariates)
        if not self.fit.is_given:
            return chosen
        groups = self.groups[self.groups != NOISE]
        own = [
            name for name, values in chosen.items() if name == self.label_column or determines(values, groups)
        ]
        return chosen.drop(columns=own)

    @cached_property
    def reference(self) -> int | None:
        """The group that the user chose as the reference of hazard ratios."""
        if (wanted := self.choices.reference) is None:
            return None
        for spelling in (self.names, str):
            for group in self._numbers:
                if spelling(group).casefold() == str(wanted).casefold():
                    return group
        known = some_of(dict.fromkeys([*self._numbers, *self.choices.names.values()]), 24)
        raise InputError(f"The reference {wanted!r} is no group's number or name. Choose from: {known}.")

    @property
    def _numbers(self) -> list[int]:
        return sorted(set(self.groups) - {NOISE})

    def require_valid_choices(self) -> None:
        """Refuse, before the slow work, a choice that does not fit these groups."""
        if unknown := [group for group in self.choices.names if group not in self._numbers]:
            raise InputError(
                f"No group has the number {some_of(unknown)}. They run from 0 to {self._numbers[-1]}."
            )
        if len(set(map(self.names, self._numbers))) < len(self._numbers):
            raise InputError("Two groups would have the same name. Give each its own.")
        if self.choices.treatment == self.label_column:
            raise InputError(
                f"{self.label_column!r} gives the groups, so it cannot be the treatment within them."
            )
        if self.fit.guided_by and self.choices.treatment is not None:
            raise InputError(NO_TREATMENT)
        if (guidance := self.fit.guidance) and self.choices.covariates not in (
            None,
            (*guidance.task.covariates,),
        ):
            raise InputError(
                "The covariates are part of a guided fit. Run `cluster --guided` again with them."
            )
        _ = self.reference
        self.choices.require_usable(self.cohort)

    def labels_table(self) -> pd.DataFrame:
        """One row for each patient whom the first method labelled."""
        patients = self.fit.labels.index
        details = self.fit.patient_details.drop(columns=["sample_id", "cluster"], errors="ignore")
        others = {f"cluster_{fit.method}": fit.labels.astype("Int64") for fit in self.fits[1:]}
        table = pd.concat(
            [self.fit.labels.rename("cluster"), details.reindex(patients), pd.DataFrame(others, patients)],
            axis=1,
        )
        if self.cohort.studies is not None:
            table.insert(1, "study", self.cohort.studies.reindex(patients))
        if self.fit.k_choice is not None:
            table = table.join(self.fit.k_choice.partitions.astype("Int64").add_prefix("cluster_k"))
        if self.fit.unadjusted is not None:
            table["cluster_unadjusted"] = self.fit.unadjusted.reindex(patients).astype("Int64")
        if self.landmark is not None:
            table["landmark"] = self.landmark
        return table.rename_axis("sample_id").reset_index()
