"""`stratabench.cluster`, which the command of that name also runs, and the subtypes that it returns."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import pandas as pd

from stratabench import validation
from stratabench.cohort import Cohort
from stratabench.cohort.labels import GUIDED_BY
from stratabench.cohort.reading.settings import Where
from stratabench.errors import InputError, some_of
from stratabench.files.load import CohortSource, as_cohort
from stratabench.genes.matching import Annotation
from stratabench.prepare.confounders import adjustment
from stratabench.prepare.selection import known_k
from stratabench.report.confounding_text import headline
from stratabench.storage.archive import plain
from stratabench.storage.folders import PAGE
from stratabench.subtypes.analyses.confounding import Confounding
from stratabench.subtypes.choices import Choices, GroupNames, Words
from stratabench.subtypes.finding import find_subtypes, with_covariates
from stratabench.subtypes.given import read_labels
from stratabench.subtypes.requests import Settings, checked_k, requests_for
from stratabench.subtypes.result import Result
from stratabench.subtypes.sources import Sources, one_cohort
from stratabench.subtypes.stored import LABELS, load_result, store, store_report
from stratabench.system.workers import forks_allowed
from stratabench.transfer.alignment import Align

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stratabench.report.block_files import BlockFiles
    from stratabench.report.blocks import Section


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


def _to_nobody(line: str) -> None:
    """Keep a line of progress to oneself."""


@dataclass(eq=False, repr=False)
class Subtypes(Result):
    """The subtypes of one cohort. Make one with `stratabench.cluster` or `Subtypes.load`.

    In a notebook it displays its bottom line and its table of subtypes, and `print` gives them as text. The
    refits and tests behind these run when they are first needed, and only once.

    Attributes
    ----------
    cohort : Cohort
        As it was read.
    fits : list of Fit
        Each method's labels, settings and own tables. The first is the answer.
    choices : Choices
        How the subtypes are described; see `describe`.
    versions : dict of str
        Of Python and of each library.
    known : Known
        The classifier and the checks, once they have been made or loaded.
    say : callable
        Receives each message on progress.
    """

    say: Callable[[str], None] = field(default_factory=lambda: _to_nobody)

    @classmethod
    def load(cls, folder: str | Path, say: Callable[[str], None] | None = None) -> Self:
        """Open what `save` or the command `cluster` wrote.

        Parameters
        ----------
        folder : str or Path
            The output folder.
        say : callable, optional
            Is given each line of progress.
        """
        return cls(**plain(load_result(Path(folder))), say=say or _to_nobody)

    @property
    def labels(self) -> pd.DataFrame:
        """The table of `labels.tsv`, indexed by patient ID."""
        table = self.labels_table().set_index("sample_id")
        if self.fit.guided_by:
            table.attrs[GUIDED_BY] = self.fit.guided_by
        return table

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the report, by the name of its file: `subtypes`, `table_one`, `pathways`, ..."""
        from stratabench.report.blocks import Table

        tables = (block for section in self._sections for block in section.blocks if isinstance(block, Table))
        return {table.name: table.frame.reset_index(drop=True) for table in tables}

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """Every figure of the report, by the name of its file: `kaplan_meier`, `oncoprint`, `map`, ..."""
        from stratabench.report.blocks import Picture

        blocks = (block for section in self._sections for block in section.blocks)
        return {block.name: block.figure for block in blocks if isinstance(block, Picture)}

    def describe(
        self,
        *,
        names: GroupNames | None = None,
        reference: int | str | None = None,
        covariates: Words | None = None,
        treatment: str | None = None,
        gene_sets: Words | None = None,
    ) -> Self:
        """The same subtypes, described otherwise. Nothing is fitted again, and what is not given stays.

        Parameters
        ----------
        names : mapping of int to str, or sequence of str, optional
            The groups' names, by their numbers or in their order.
        reference : int or str, optional
            The number or name of the group against which hazard ratios are given.
        covariates : str or sequence of str, optional
            The clinical variables that survival is adjusted for; `auto` for age, stage and grade, or `none`.
        treatment : str, optional
            A clinical variable whose effect on each endpoint is compared between the groups, or `none`.
        gene_sets : str, Path or sequence of them, optional
            `hallmark`, `reactome`, paths of GMT files, or `none`.

        Returns
        -------
        Subtypes
        """
        choices = self.choices.changed(names, reference, covariates, treatment, gene_sets)
        other = replace(self, choices=choices)
        other.require_valid_choices()
        return other

    def save(self, folder: str | Path, *, report: bool = True) -> Path:
        """Write what the command `cluster` writes, without replacing any file of the user's.

        Parameters
        ----------
        folder : str or Path
            It is made if need be.
        report : bool, default True
            Also write `report.html`, `tables/` and `figures/`.

        Returns
        -------
        Path
            The report or, without one, the table of labels.
        """
        with self._checking() if report else nullcontext():
            store(self, Path(folder), self._render if report else None)
        return Path(folder) / (PAGE if report else LABELS)

    def write_report(self, folder: str | Path) -> Path:
        """Write only the page, with its tables and figures.

        Parameters
        ----------
        folder : str or Path
            It is made if need be.

        Returns
        -------
        Path
            The page.
        """
        store_report(self, Path(folder), self._render)
        return Path(folder) / PAGE

    def predict(
        self,
        cohort: Cohort | CohortSource,
        *,
        annotation: Annotation | None = None,
        align: Align = "auto",
        where: Where | None = None,
    ) -> pd.DataFrame:
        """Assign new patients, as the command `predict` does.

        Parameters
        ----------
        cohort : Cohort, path, name, DataFrame, AnnData, MuData or dict
            The new patients.
        annotation : Series or mapping, optional
            The gene of each of the new cohort's probes.
        align : str, default "auto"
            How data from another platform are brought to the training scale, as for `--align`.
        where : dict, str or sequence of str, optional
            Assign only the samples with these values; see `load_cohort`.

        Returns
        -------
        pandas.DataFrame
            Each patient's `cluster` and its `confidence`, indexed by ID.
        """
        patients = as_cohort(
            cohort, only_features=True, where=where, **self.model.reading_options(annotation)
        )
        assignment = self.model.assign(patients, annotation=annotation, align=align)
        for note in assignment.notes:
            self.say(note)
        return assignment.table.rename_axis("sample_id")

    def validate(
        self,
        cohorts: Cohort | CohortSource | Sequence[Cohort | CohortSource],
        *,
        annotation: Annotation | None = None,
        align: Align = "auto",
        adjust: str | Sequence[str] | None = "auto",
        where: Where | None = None,
    ) -> "validation.Validation":
        """Test whether each subtype is found again in independent cohorts, as the command `validate` does.

        Parameters
        ----------
        cohorts : Cohort, path, name, DataFrame, AnnData, MuData or dict, or a sequence of them
            The independent cohorts.
        annotation, align, where : optional
            As for `predict`.
        adjust : str or sequence of str, default "auto"
            As for `cluster`, but of the new cohorts' metadata.

        Returns
        -------
        Validation
        """
        return validation.validate(
            self, cohorts, annotation=annotation, align=align, adjust=adjust, where=where
        )

    def panel(self, size: int = 30, *, view: str | None = None) -> "validation.Panel":
        """Choose a small assay, as the command `panel` does; see `validation.choose_panel`."""
        return validation.choose_panel(self, size, view=view)

    @cached_property
    def _sections(self) -> list["Section"]:
        with self._describing():
            return self._built()

    @cached_property
    def _answer(self) -> "Section":
        return self._sections[0]

    @contextmanager
    def _describing(self) -> Iterator[None]:
        """Import matplotlib only within this block, so that the refits run meanwhile."""
        self.require_valid_choices()
        also = ", and testing them on subsamples" if self.known.reliability is None else ""
        self.say(f"Describing the clusters{also} ...")
        with self._checking():
            yield

    def _built(self, files: "BlockFiles | None" = None) -> list["Section"]:
        from stratabench.report.cluster_report import cluster_sections
        from stratabench.validation import studies_section

        return cluster_sections(self, studies_section.build, files=files)

    def _render(self, folder: Path) -> None:
        """A command needs no `figures` afterwards, so its workers save them where they are drawn."""
        is_command = forks_allowed()
        with self._describing() if is_command else nullcontext():
            from stratabench.report.block_files import block_files
            from stratabench.report.page import render_page

            with block_files(folder, journal=True) as files:
                sections = self._built(files) if is_command else self._sections
                self._answer = sections[0]
                render_page(f"Subtypes of {self.cohort.name}", sections, folder, journal=True)

    def __str__(self) -> str:
        from stratabench.report.sections.answer import plain_text

        return plain_text(self._answer)

    def __repr__(self) -> str:
        labels = self.fit.labels
        return f"Subtypes({self.fit.method}: {len(labels):,} patients, k = {labels.max() + 1})"

    def _repr_html_(self) -> str:
        from stratabench.report.page import opening_html

        return opening_html(self._answer, {"tables": list(self.tables), "figures": list(self.figures)})


def cluster(
    cohort: Sources,
    *,
    method: str | Sequence[str] = (),
    labels: pd.Series | str | Path | None = None,
    guided: bool | str = False,
    permutations: int | None = None,
    k: int | range | str | None = "auto",
    consensus: bool = False,
    params: Settings = (),
    seed: int = 0,
    views: str | Sequence[str] = (),
    hold_out: str | Sequence[str] = (),
    where: Where | None = None,
    annotation: Annotation | None = None,
    landmark: float | Literal["auto"] | None = "auto",
    adjust: str | Sequence[str] | None = "auto",
    prepare: bool = True,
    names: GroupNames | None = None,
    reference: int | str | None = None,
    covariates: Words | None = None,
    treatment: str | None = None,
    gene_sets: Words | None = None,
    say: Callable[[str], None] | None = _to_stderr,
) -> Subtypes:
    """Find the subtypes of a cohort, or one set of subtypes in several.

    Parameters
    ----------
    cohort : Cohort, path, name, DataFrame, AnnData, MuData or dict, or a list of these
        A cohort, or anything that `load_cohort` reads. A lone DataFrame has patients in its rows. Several
        cohorts, as a list or as a dict of `Cohort` by name, are aligned and joined. Files are one cohort.
    method : str or sequence of str, default "strata"
        The first gives the labels, and any others are compared with it.
    labels : Series, path or str, optional
        Anyone's labels, to describe and model in place of a method's: by patient ID, as a table, or as the
        name of a column of the known classes or the metadata. Any `method` is then compared with them.
    guided : bool or str, default False
        Seek subtypes that also differ in the endpoint of this name, or with True in the primary one. The
        method is then a guided one, by default `guided_strata`, and it seeks what adds to any `covariates`.
        The table `guided` has the cross-fitted tests.
    permutations : int, optional
        The most permutations of the outcome for a guided method's p-value; for `guided_strata`, 1,000.
    k : int, range or str, default "auto"
        The number of clusters; `auto` for the method's own rule; `known` for the number of known classes; or
        several to choose among, as ``"2-8"`` or ``range(2, 9)``.
    consensus : bool, default False
        Return the partition on which the methods agree.
    params : mapping, or sequence of str
        The methods' settings, by ``NAME`` or ``METHOD.NAME``; or as the texts ``NAME=VALUE``.
    seed : int, default 0
        Seeds the method, the refits and the permutations.
    views, hold_out : str or sequence of str
        The only views to use; and those to test against the clusters, and not to cluster.
    where : dict, str or sequence of str, optional
        Read only the samples with these values; see `load_cohort`, which takes it for a `Cohort`.
    annotation : Series or mapping, optional
        The gene of each probe, by which several cohorts' features are matched.
    landmark : float, "auto" or None
        Cluster the visits up to this time, and count survival from it.
    adjust : str or sequence of str, default "auto"
        The metadata whose effect to remove; `auto` for a batch that the clusters follow; or `none`. If they
        follow a site, centre, cohort or protocol, which may be biology, `auto` raises an InputError that
        names both choices.
    prepare : bool, default True
        Normalise counts, join dummy variables, and treat outliers and the genes that mark sex.
    names, reference, covariates, treatment, gene_sets : optional
        How the subtypes are described; see `Subtypes.describe`. None changes a label, except the covariates
        of a guided method.
    say : callable or None
        Is given each line of progress and each note. By default they go to standard error.

    Returns
    -------
    Subtypes

    Examples
    --------
    >>> found = cluster("leukaemia_all", method="nemo", k=2, say=None)
    >>> found.labels["cluster"].nunique()
    2
    """
    say = say or _to_nobody
    if where or annotation is not None or not isinstance(cohort, Cohort):
        cohort = one_cohort(cohort, annotation, where=where)
        for note in cohort.account.notes:
            say(note)
    requests = requests_for(
        _listed(method),
        params,
        known_k(cohort) if isinstance(k, str) and k == "known" else checked_k(k),
        seed,
        consensus=consensus,
        labelled=labels is not None,
        guided=guided,
        permutations=permutations,
        say=say,
    )
    choices = Choices().changed(names, reference, covariates, treatment, gene_sets)
    choices.require_usable(cohort)
    if guided:
        requests = with_covariates(requests, cohort, choices, sought=covariates is not None)
    result = find_subtypes(
        cohort,
        requests,
        views=_listed(views),
        hold_out=_listed(hold_out),
        landmark=landmark or None,
        as_read=not prepare,
        adjust=adjustment(adjust),
        labels=None if labels is None else read_labels(labels, cohort, say),
        seed=seed,
        say=say,
    )
    for fit in result.fits:
        for note in fit.notes:
            say(note)
        for reason, patients in fit.left_out.groupby(fit.left_out):
            say(f"{fit.method} left out {len(patients):,} ({reason}): {some_of(patients.index)}.")
    found = Subtypes(**plain(replace(result, choices=choices)), say=say)
    if say is not _to_nobody and (confounding := headline(Confounding.of(found))):
        say(confounding)
    return found


def _listed(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if others := [type(name).__name__ for name in given if not isinstance(name, str)]:
        raise InputError(f"Give methods and views by their names, and not as {some_of(others)}.")
    return given
