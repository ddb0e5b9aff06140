"""What `cluster` is given, as one cohort: its files together, or several studies joined."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from stratabench.cohort import Cohort
from stratabench.datasets.families import cohorts_of_family
from stratabench.errors import InputError
from stratabench.files.load import CohortSource, as_cohort
from stratabench.genes.matching import Annotation
from stratabench.storage.folders import holds_only_output

Sources: TypeAlias = Cohort | CohortSource | Sequence[Cohort | CohortSource] | Mapping[str, Cohort]


def one_cohort(sources: Sources, annotation: Annotation | None = None, **reading: Any) -> Cohort:
    """Read each study with the options of `load_cohort`, and join them if there are several."""
    name, studies = _studies(sources)
    if len(studies) == 1:
        if annotation is not None:
            raise InputError("An annotation matches the probes of several cohorts, and only one was given.")
        return as_cohort(studies[0], **reading)
    from stratabench.transfer.joining import join_cohorts  # One cohort is read without the methods.

    cohorts = []
    for number, study in enumerate(studies, 1):
        try:
            cohorts.append(as_cohort(study, **reading))
        except InputError as error:
            raise InputError(f"{study if _is_path(study) else f'Cohort {number}'}: {error}") from None
    return join_cohorts(cohorts, name=name, annotation=annotation)


def _studies(sources: Any) -> tuple[str | None, list[Any]]:
    """Each study's source, and the name of the whole if it has one."""
    if isinstance(sources, Mapping) and sources and all(isinstance(own, Cohort) for own in sources.values()):
        return None, [replace(own, name=str(name)) for name, own in sources.items()]
    given = list(sources) if isinstance(sources, list | tuple) else [sources]
    if len(given) == 1:
        return (str(given[0]), list(family)) if (family := _family(given[0])) else (None, given)
    files = [own for own in given if _is_file(own)]
    others = [own for own in given if not _is_file(own)]
    if not others or (len(others) == 1 and _is_path(others[0]) and not _is_name(others[0])):
        return None, [given]  # A folder may come with further files of its patients.
    members = [member for own in others for member in _family(own) or [own]]
    return None, [*members, *([files] if files else [])]


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_file(source: Any) -> bool:
    return _is_path(source) and Path(source).expanduser().is_file()


def _is_name(source: Any) -> bool:
    """A misspelt file is no cohort's name. `cluster hgsoc --out hgsoc` must not hide the name either."""
    path = Path(source).expanduser()
    return holds_only_output(path) if path.is_dir() else not path.exists() and not path.suffix


def _family(source: object) -> tuple[str, ...]:
    return cohorts_of_family(source) if isinstance(source, str) and _is_name(source) else ()
