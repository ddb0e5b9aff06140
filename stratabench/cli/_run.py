import contextlib
import os
import sys

import typer

from stratabench.errors import InputError


def command(context: typer.Context) -> None:
    """Compare methods: stratabench run [-m] [KEY=VALUE ...], in Hydra's syntax.

    \b
    data=NAME             a simulator or cohort (see `list`), or several: data=[a,b], data=suite
    data=folder data.path=DIR
    data.NAME=VALUE       a simulator's setting
    data.views=[a,b]      keep these views; data.without=[a] drops views
    data.hold_out=[a]     keep views from the methods, for scores=[held_out]
    data.where.COLUMN=VALUE  read only the samples with this value
    data.most_patients=N  draw this many from a larger cohort
    data.alone=a          choose patients on all kept views, then cluster this one
    data.use_metadata=true   hand the metadata to methods as a `clinical` view
    method=[a,b,c]        one method, several, or all
    params.METHOD.NAME=VALUE
    seed=0                sweep it with -m 'seed=range(10)'
    k=auto                auto, known, shared or a number
    patients=complete     complete or all
    landmark=auto         auto, none or a time
    scores=[...]          add classes, cox, held_out, nulls, prognosis, replication,
                          seeds, silhouette, stability or structure, or your own as
                          module.function; with refits=N
    enrichment=[a,b]      test only these variables
    experiment=NAME       a ready study; with size=quick and publish_to=DIR
    out=DIR               by default a folder in results/runs/
    timeout=3600 memory_gb=GB jobs=N threads=1 tracking=true report=true

    \b
    -m, --multirun        sweep every key that has several values: k=2,3,4
    --config-dir DIR      your own method/, data/ and experiment/ folders, and config groups
    --config-name NAME    read the settings from NAME.yaml
    --cfg job             print the settings instead of running
    --hydra-help          Hydra's other flags

    Repeating a command computes only what is missing.
    """
    try:
        raise typer.Exit(_run(context.args))
    except KeyboardInterrupt:
        print("\nStopped. Finished fits are kept; repeat the command to resume.", file=sys.stderr)
        raise typer.Exit(130) from None


def _run(arguments: list[str]) -> int:
    from stratabench.runner.config import WORKER_IMPORTS
    from stratabench.runner.folder import StoreError
    from stratabench.runner.hydra_calls import CommandLine
    from stratabench.runner.tracking.process import Tracker
    from stratabench.system.workers import can_start, start_server

    line = CommandLine(arguments)
    if line.answered_by_flags():
        return 0
    request = line.request()
    if not can_start("forkserver"):
        raise InputError("`run` forks its workers, and so needs Linux, macOS or, on Windows, WSL.")
    os.environ.update(request.environment)
    start_server(WORKER_IMPORTS)
    try:
        # Both processes do their imports while this one does its own.
        with Tracker() if request.options.tracking else contextlib.nullcontext() as tracker:
            from stratabench.runner.sweep import run_sweep

            return run_sweep(request, line.launch if line.has_launcher else None, tracker)
    except (StoreError, OSError) as error:
        print(f"Error: {error} Finished fits are kept; repeat the command to resume.", file=sys.stderr)
        return 1
