"""What marks each group in a set of views: features, alterations, and gains and losses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stratabench.evaluation._enrichment import assessed
from stratabench.subtypes.analyses.copy_number import CopyNumber
from stratabench.subtypes.analyses.differences import Comparison, largest_groups, tested_samples
from stratabench.subtypes.assays import EVENT_VERBS, Assay
from stratabench.subtypes.result import Result


def arms_view(view: str) -> str:
    """The name of the view of arm events that is derived from one of copy number."""
    return f"{view} (arms)"


@dataclass(frozen=True, eq=False)
class Markers:
    """Of the tables that made the groups if `clustered`, and otherwise of all others."""

    result: Result
    clustered: bool

    @cached_property
    def assays(self) -> dict[str, Assay]:
        measured = self.result.measured
        return {
            view: assay
            for view, assay in measured.assays.items()
            if (view in measured.clustered) == self.clustered
        }

    @cached_property
    def copies(self) -> dict[str, CopyNumber]:
        return {
            view: copy
            for view, assay in self.assays.items()
            if assay == "copy number" and (copy := CopyNumber.of(self.result.measured.as_read[view]))
        }

    @cached_property
    def altered(self) -> dict[str, pd.DataFrame]:
        """The views of mutations and other events, as 0 and 1."""
        read = self.result.measured.as_read
        return {view: read[view] for view, assay in self.assays.items() if assay in EVENT_VERBS}

    @cached_property
    def alterations(self) -> pd.DataFrame:
        """Those views side by side, by view and feature, of the assayed patients of the largest groups."""
        patients = largest_groups(self.result.groups).index
        tables = {view: table.reindex(patients) for view, table in self.altered.items()}
        return pd.concat(tables, axis=1).dropna(how="all")

    @cached_property
    def frequencies(self) -> pd.Series:
        """Each alteration's share of the patients who were assayed for it."""
        return self.alterations.mean()

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Of each view, and of the arms of each view of copy number."""
        tables = {view: self.result.measured.tested[view] for view in self.assays}
        tables |= {
            arms_view(view): own.arm_events for view, own in self.copies.items() if own.arm_events.size
        }
        return {
            view: found
            for view, table in tables.items()
            if (found := Comparison.of(tested_samples(self.result, table), table, self.result.cohort.studies))
        }

    def is_logged(self, view: str) -> bool:
        """Whether z-scores are of logs. Unlogged abundances would show only their few largest values."""
        measured = self.result.measured
        table = measured.described[view]
        return (
            self.assays[view] == "taxa" and table is measured.tested[view] and not (table < 0).any(axis=None)
        )

    def z_scores(self, view: str, markers: pd.DataFrame) -> list[pd.Series]:
        """Each marker in every patient who has the view. A category's level counts as 1, and others as 0."""
        table, logged, scores = self.result.measured.described[view], self.is_logged(view), []
        for marker in markers.itertuples():
            column = table[marker.feature]
            if logged:
                column = np.log(column + column[column > 0].min() / 2)
            elif pd.notna(marker.level):
                column = (column == marker.level).astype(float).where(column.notna())
            scores.append((column - column.mean()) / column.std())
        return scores


def closest_annotations(result: Result, names: list[str], most: int) -> pd.DataFrame:
    """Of these known classes and metadata, those that differ most clearly between the groups."""
    if len(names) > most and (
        compared := Comparison.of(largest_groups(result.groups), result.annotations[names], studies=None)
    ):
        names = list(compared.found.features["feature"])
    return pd.DataFrame(
        {name: assessed(result.annotations[name]) for name in names[:most]}, result.groups.index
    )
