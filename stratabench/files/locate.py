"""Finding a cohort's folder or files."""

import difflib
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from stratabench import catalog
from stratabench.datasets.named import data_folder, named_cohorts
from stratabench.datasets.recipe import fetchable_cohorts
from stratabench.datasets.stamps import is_outdated
from stratabench.errors import InputError, some_of
from stratabench.storage.folders import holds_only_output

Source = str | Path | Sequence[str | Path]
_NOTED_FOLDERS: set[Path] = set()


def locate_cohort(name: str) -> Path:
    """Find the folder of a cohort by its name, and download a public cohort that is not at hand.

    Parameters
    ----------
    name : str
        A bundled cohort, or else one in the folder `STRATABENCH_DATA`, or else one that `stratabench fetch`
        can put there.

    Returns
    -------
    pathlib.Path
        The folder.
    """
    at_hand, recipes = named_cohorts(), fetchable_cohorts()
    if name in at_hand:
        if name in recipes and is_outdated(at_hand[name], recipes[name]):
            _note_outdated(name)
        return at_hand[name]
    if name in recipes:
        from stratabench.datasets.fetching import fetch_cohorts

        if failures := fetch_cohorts([name], data_folder()):
            raise InputError(failures[name])
        return data_folder() / name
    known = [*at_hand, *recipes]
    hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, known, 1, 0.8))
    if name.startswith("tcga2018_"):
        hint = f" `stratabench fetch tcga {name.removeprefix('tcga2018_')}` downloads it."
    raise InputError(
        f"Cannot find {name!r}: it is no folder or file, no bundled or public cohort, and not in "
        f"{data_folder()} (set STRATABENCH_DATA to look elsewhere).{hint}"
    )


def _note_outdated(name: str) -> None:
    """One note for all of the folder's cohorts, since a run may use a hundred."""
    parent = data_folder()
    if parent in _NOTED_FOLDERS:
        return
    _NOTED_FOLDERS.add(parent)
    others = sum(is_outdated(parent / each, recipe) for each, recipe in fetchable_cohorts().items()) - 1
    note = f"Note: another version of its recipe built {name}. `stratabench fetch {name}` renews it."
    if others:
        note += f" The same holds for {others} more in {parent}, which `stratabench fetch suite` renews too."
    print(note, file=sys.stderr)


def stem_of(path: Path) -> str:
    return without_gz(path).stem


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def find_cohort(source: Source) -> tuple[str, list[Path], dict[str, Any]]:
    """The cohort's name, its folder or files, and the settings that come with a known name."""
    paths = list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "A cohort is a name, a path, a list of files, a DataFrame, an AnnData, a MuData or a dict of "
            "tables. Put an array in a DataFrame, with patients in its rows."
        )
    given = [Path(path).expanduser() for path in paths]
    if not given:
        raise InputError("Name a cohort: a folder, or its files.")
    name = str(given[0])
    # `cluster acc --out acc` must not hide the cohort from the next command.
    if len(given) == 1 and (
        not given[0].exists() or (name in named_cohorts() and holds_only_output(given[0]))
    ):
        declared = catalog.entry("data", name) if name in catalog.files("data") else {}
        return name, [locate_cohort(name)], declared.get("settings", {})
    if absent := [path for path in given if not path.exists()]:
        raise InputError(f"Cannot find {some_of(absent)}. Check the path.")
    first = given[0].resolve()
    name = first.name if first.is_dir() else stem_of(first) if len(given) == 1 else first.parent.name
    return name, given, {}
