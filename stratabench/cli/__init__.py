"""The command line. Each command is a module here, which imports its science only when it is called."""

import atexit
import importlib
import os
import sys
from typing import Annotated

import typer

import stratabench
from stratabench.errors import InputError, MethodFailed

COMMANDS = (
    "cluster",
    "check",
    "predict",
    "validate",
    "panel",
    "run",
    "score",
    "simulate",
    "fetch",
    "report",
    "ui",
    "sync",
    "list",
    "check-method",
)
# They may share their work among the cores, since no library of theirs holds a thread or a connection.
_FORKING = {"cluster", "check", "predict", "validate", "panel", "score", "simulate", "fetch", "report"}
# Hydra parses the arguments of `run` itself.
_PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stratabench {stratabench.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find which clustering method recovers real patient subtypes, then find them in your own cohort."""


def _with_empty_values(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare `--guided` is given an empty one."""
    followers = [*arguments[1:], "-"]
    return [
        f"{word}=" if word == "--guided" and follower.startswith("-") else word
        for word, follower in zip(arguments, followers, strict=False)
    ]


def main(arguments: list[str] | None = None) -> None:
    if arguments is None and _FORKING.intersection(sys.argv[1:2]):
        _run_as_whole_process(sys.argv[1:])
    else:
        _dispatch(sys.argv[1:] if arguments is None else arguments)


def _run_as_whole_process(arguments: list[str]) -> None:
    """With workers, and without the second that Python takes to dismantle the scientific libraries."""
    from stratabench.system.workers import allow_forks, forks_allowed

    status: object = 1

    @atexit.register  # Before any library's own handlers, and so it runs after them.
    def leave() -> None:
        if not status and forks_allowed():  # A user's method may have left a file open.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    allow_forks()
    try:
        _dispatch(arguments)
    except SystemExit as ending:
        status = ending.code
        raise


def _dispatch(arguments: list[str]) -> None:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        module = importlib.import_module(f"{__name__}._{name.replace('-', '_')}")
        app.command(name, context_settings=_PASS_THROUGH if name == "run" else None)(module.command)
    try:
        app(_with_empty_values(arguments), prog_name="stratabench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MethodFailed as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
