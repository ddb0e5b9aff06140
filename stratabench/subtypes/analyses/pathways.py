"""The gene sets that are higher or lower in each group, in every view of genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stratabench import evaluation
from stratabench.cohort import categorical_columns
from stratabench.genes.gene_sets import BUNDLED, GeneSets, matching_names, read_gene_sets
from stratabench.genes.identifiers import approved_symbols, holds_genes
from stratabench.subtypes.analyses.differences import tested_samples
from stratabench.subtypes.result import Result

_REDUNDANT = 0.3  # The share of a set's genes in one already named, from which it adds nothing.


@dataclass(frozen=True, eq=False)
class Pathways:
    """The collections that the result's choices name, tested in each group against the rest."""

    result: Result

    @property
    def has_own_sets(self) -> bool:
        """Whether the user gave sets, which may hold any features and not only genes."""
        return any(source not in BUNDLED for source in self.result.choices.gene_sets)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The views that can be tested, the widest first."""
        tables = {
            view: _genes(self.result, view, self.has_own_sets) for view in self.result.measured.prepared
        }
        usable = [(view, table) for view, table in tables.items() if table is not None]
        return dict(sorted(usable, key=lambda item: -item[1].shape[1]))

    @cached_property
    def collections(self) -> list[GeneSets]:
        return [read_gene_sets(source) for source in self.result.choices.gene_sets]

    @cached_property
    def tests(self) -> pd.DataFrame | None:
        """A row for each view, collection, set and group; None if no set has enough measured genes."""
        parts = [self._tested(view, sets) for view in self.tables for sets in self.collections]
        parts = [part for part in parts if len(part)]
        return pd.concat(parts, ignore_index=True) if parts else None

    def _tested(self, view: str, sets: GeneSets) -> pd.DataFrame:
        table = self.tables[view]
        result = self.result if view in self.result.measured.clustered else self.result.cross_fitted
        tests = evaluation.pathway_tests(
            tested_samples(result, table), table, sets.members, studies=result.cohort.studies
        )
        tests.insert(1, "title", tests["pathway"].map(sets.titles))
        tests.insert(2, "direction", np.where(tests["effect"] > 0, "up", "down"))
        tests = tests.assign(view=view, collection=sets.name)
        last = ["view", "collection", "pathway"]
        return tests[[*tests.columns.drop(last), *last]]

    def distinct(self, tests: pd.DataFrame, most: int) -> list[str]:
        """The titles of the first of these sets, without those that mostly repeat an earlier one."""
        members = {sets.name: sets.members for sets in self.collections}
        named: dict[str, set[str]] = {}
        for row in tests.itertuples():
            genes = members[row.collection][row.pathway]
            if all(len(genes & other) < _REDUNDANT * min(len(genes), len(other)) for other in named.values()):
                named[row.title] = genes
            if len(named) == most:
                break
        return list(named)


def _genes(result: Result, view: str, any_features: bool) -> pd.DataFrame | None:
    """A view of measurements with one column a gene, the most variable; None if it is not of genes."""
    table = result.measured.tested[view]
    # Neighbouring genes share their copy number, whatever their pathways.
    measured = result.measured.assays[view] in ("other", "taxa") and not categorical_columns(table).any()
    if not measured or table.shape[1] < 2 * evaluation.FEWEST_GENES:
        return None
    if not any_features and not holds_genes(approved_symbols(table.columns[:: 1 + table.shape[1] // 200])):
        return None
    names = (matching_names if any_features else approved_symbols)(table.columns).reset_index(drop=True)
    if names.dropna().duplicated().any():
        names = names.iloc[np.argsort(-table.var().to_numpy(), kind="stable")]
    names = names.dropna().drop_duplicates().sort_index()
    return table.iloc[:, names.index].set_axis(names.to_numpy(), axis=1)
