"""`stratabench check`: how a cohort's files are read, before any fit."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stratabench.cli import _reading
from stratabench.errors import InputError
from stratabench.system.terminal import printable


def command(
    cohort: _reading.Sources,
    transpose: _reading.Transpose = None,
    missing: _reading.Missing = None,
    role: _reading.Role = None,
    config: _reading.Config = None,
    where: _reading.Where = None,
    annotation: _reading.AnnotationFile = None,
    full: Annotated[
        bool, typer.Option("--full", help="List every column and patient, not a summary.")
    ] = False,
    write: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the choices as a cohort.yaml to edit: a new file, or a folder."
        ),
    ] = None,
) -> None:
    """Show how a cohort's files are read, before any fit."""
    from stratabench.files.config import FILE_NAME, write_settings
    from stratabench.prepare import Preparation

    loaded = _reading.read_cohort(
        cohort, transpose, missing, role, config, annotation, where=where, needs_view=True
    )
    if write and loaded.studies is not None:
        raise InputError("Each cohort has its own cohort.yaml. Check one at a time to write it.")
    _reading.print_account(loaded, sys.stdout, full)
    for source, columns in loaded.account.clinical.items():
        print(printable(f"To be clustered from {source}: {', '.join(columns)}."))
    if loaded.endpoints:
        print(
            printable(f"Outcomes, each with its own test: {', '.join(own.name for own in loaded.endpoints)}.")
        )
    for note in Preparation.learn(loaded.views).notes():
        print(printable(note))
    if write:
        path = write / FILE_NAME if write.is_dir() else write
        write_settings(loaded.account.settings, path)
        print(f"Wrote {path}.", file=sys.stderr)
