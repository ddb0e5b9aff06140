"""Reading a cohort: files to tables, tables matched by patient, each table put to its role."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stratabench.cohort import Cohort, Views
from stratabench.cohort.annotated import AnnotatedData
from stratabench.cohort.columns.decisions import Question
from stratabench.cohort.reading.layout import widen, with_metadata_apart
from stratabench.cohort.reading.ledger import Ledger
from stratabench.cohort.reading.patients import match_patients, set_controls_aside
from stratabench.cohort.reading.settings import Settings, Where, conditions, overridden
from stratabench.errors import InputError
from stratabench.files import limits
from stratabench.files.advice import advised, require_a_view
from stratabench.files.assemble import assemble
from stratabench.files.candidates import require_roles_of_sheets, without_copies, without_lists
from stratabench.files.config import FILE_NAME, parse_settings, read_settings
from stratabench.files.known_views import (
    drop_unknown_text,
    for_other_files,
    read_known_views,
    without_outcome_files,
)
from stratabench.files.locate import Source, find_cohort
from stratabench.files.measures import one_measure_each
from stratabench.files.orientation import orient
from stratabench.files.other_ids import find_other_ids
from stratabench.files.sources import (
    FileEntry,
    GivenTable,
    Parsed,
    given_entries,
    read_entries,
    recognise_visits,
    require_shared_columns,
    settle_roles,
    tables_in,
)
from stratabench.files.studies import join_studies
from stratabench.files.subset import choose_among_repeats, chosen

CohortSource: TypeAlias = Source | GivenTable | Mapping[str, GivenTable]


def load_cohort(
    source: CohortSource,
    *,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    transpose: bool | None = None,
    missing: Sequence[str | float] = (),
    roles: Mapping[str, str] | None = None,
    use_metadata: bool | Sequence[str] = False,
    where: Where | None = None,
    features: Mapping[str, Collection[str]] | None = None,
    only_features: bool = False,
    needs_view: bool = False,
) -> Cohort:
    """Read a cohort, joining its tables by patient ID. `cohort.account` tells how each was read.

    Parameters
    ----------
    source : str, path, list of paths, DataFrame, AnnData, MuData, or a dict of the last three
        A folder, one file or several, or the name of a cohort that is bundled or in `STRATABENCH_DATA`. Each
        value of a dict is read as a file of that name would be, and a lone object as one named `data`.
    config : str or pathlib.Path, optional
        A file to use in place of the folder's `cohort.yaml`.
    settings : dict, optional
        What a `cohort.yaml` would hold, such as another cohort's `account.settings`. These override the file,
        and may name files and columns that are absent.
    transpose : bool, optional
        Whether the items to cluster are the columns of the first numeric view; by default its names decide.
        Other tables follow by their IDs.
    missing : sequence of str or float, optional
        Further codes for a missing value, such as -999.
    roles : dict of str, optional
        The role of a file, such as "view" or "survival", by its name.
    use_metadata : bool or sequence of str, default False
        Hand all metadata, or the named columns, to methods. These are then not tested for enrichment.
    where : dict, str or sequence of str, optional
        Read only the samples with these values, as ``{"body_site": "Stool"}`` or ``"body_site=Stool"``. A
        sample needs one of the values of each column, which may be in any table.
    features : dict of collection of str, optional
        For new patients of an earlier cohort: the columns of each of its views. A table is named and turned
        after the view whose features it holds, and constant columns stay.
    only_features : bool, default False
        Read no other table than those, and no column of text but theirs. Under the key `metadata`, `features`
        may name variables that are needed too.
    needs_view : bool, default False
        If all tables are metadata or outcomes, ask which is to be clustered.

    Returns
    -------
    Cohort
        With the values as read; see `stratabench.prepare` for what methods make of them.

    Examples
    --------
    >>> sorted(load_cohort("acc").views.tables)
    ['cnv', 'expression', 'mirna']
    """
    notes = Ledger()
    if isinstance(source, pd.DataFrame | AnnotatedData):
        source = {"data": source}
    name, given, of_name = ("cohort", [], {}) if isinstance(source, Mapping) else find_cohort(source)
    options: dict[str, Any] = {"missing": missing, "use_metadata": use_metadata}
    options["files"] = {key: {"role": role} for key, role in (roles or {}).items()}
    options["where"] = conditions(where)
    turned = {} if transpose is None else {"transpose": transpose}
    asked = parse_settings({key: value for key, value in options.items() if value} | turned, "The options")
    carried = parse_settings(settings or {}, "The settings")
    own = _own_settings(given, config, notes)
    layers = [parse_settings(of_name, name), own, carried if features is None else for_other_files(carried)]
    stated = reduce(overridden, [*layers, asked])
    is_whole = features is None and (config or (given and given[0].is_dir()))
    required = [*(own.files if is_whole else ()), *asked.files]

    only = features if only_features and not stated.where else None  # Any table may hold its column.

    def load(stated: Settings, parsed: Parsed | None = None) -> Cohort:
        ledger = Ledger(notes=list(notes.notes))
        paths = [
            file for path in given for file in (tables_in(path, stated, ledger) if path.is_dir() else [path])
        ]

        def read(settings: Settings, ledger: Ledger, required: Collection[str]) -> list[FileEntry]:
            if isinstance(source, Mapping):
                return given_entries({str(key): table for key, table in source.items()}, settings, ledger)
            return read_entries(paths, settings, ledger, required, parsed)

        if only:
            stated = without_outcome_files(paths, stated, only)
        if features is None:
            entries = read(stated, ledger, required)
        else:
            entries = read_known_views(read, stated, features, bool(only), ledger, required)
        if is_whole:
            require_shared_columns(entries, own)
        for entry in entries:
            entry.strict &= entry.name not in carried.files
        entries = _with_patients_in_rows(without_lists(entries, ledger), stated, ledger)
        if only:
            drop_unknown_text(entries, only)
        are_chosen = len(given) != 1  # As tables of a dict, or as single files.
        entries = entries if are_chosen else without_copies(entries, ledger)
        require_roles_of_sheets(entries, are_chosen)
        choose_among_repeats(entries, stated.where, ledger)
        match_patients(entries, stated.tcga_barcodes, ledger)
        tables = with_metadata_apart(entries, stated, ledger)
        settle_roles(tables)
        return assemble(name, chosen(tables, stated.where, ledger), stated, ledger, not only_features)

    try:
        cohort = load(stated)
        if needs_view:
            require_a_view(cohort)
        return cohort
    except Question as raised:
        question = raised.detached()
    files = [
        file for path in given for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()
    ]
    size = sum(file.stat().st_size for file in files)
    raise InputError(advised(question, partial(load, parsed={}), stated, bool(own.model_fields_set), size))


def _with_patients_in_rows(entries: list[FileEntry], settings: Settings, ledger: Ledger) -> list[FileEntry]:
    recognise_visits(entries)
    for entry in entries:
        one_measure_each(entry, entries, ledger)
    find_other_ids(entries, ledger)
    for entry in entries:
        widen(entry, ledger, limits.require_readable_shape)
    entries = orient(entries, settings.transpose, ledger)
    set_controls_aside(entries, ledger)
    return join_studies(entries, ledger)


def _own_settings(given: Sequence[Path], config: str | Path | None, ledger: Ledger) -> Settings:
    if not given:
        return read_settings(Path(config)) if config else Settings()
    beside = (given[0] if given[0].is_dir() else given[0].parent) / FILE_NAME
    if config is None and beside.is_file() and not given[0].is_dir():
        ledger.notes.append(f"The settings in {beside} were applied.")
    return read_settings(Path(config or beside)) if config or beside.is_file() else Settings()


def as_cohort(source: Cohort | Views | CohortSource, **reading: Any) -> Cohort:
    """A cohort as it is, one of these views alone, or what `load_cohort` reads."""
    if isinstance(source, Cohort | Views):
        if reading.get("where"):
            raise InputError("A subset is chosen as the tables are read, so give `where` to load_cohort.")
        return source if isinstance(source, Cohort) else Cohort(source)
    return load_cohort(source, **reading)
