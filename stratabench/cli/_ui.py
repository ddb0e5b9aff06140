import os
import runpy
import shlex
import socket
import sys
import sysconfig
from pathlib import Path
from typing import Annotated

import typer

from stratabench.errors import InputError


def command(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A run's folder, or the one above it. Default: results/runs."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
) -> None:
    """Open MLflow's dashboard of the runs, for this machine only."""
    from stratabench.runner.folder import DEFAULT_PARENT, is_run_folder
    from stratabench.runner.tracking.store import (
        artifacts_of,
        configure_mlflow,
        dashboard_page,
        database_of,
        tracking_uri,
        without_password,
    )

    folder = (folder or DEFAULT_PARENT).resolve()
    uri = tracking_uri(folder.parent if is_run_folder(folder) else folder)
    if uri.startswith("http"):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own dashboard: {without_password(uri)}")
        return
    database = database_of(uri)
    if database and not database.exists():
        raise InputError(
            f"{database} does not exist. Give the folder of a run that was tracked, or `sync` it first."
        )
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    options = {"--host": "127.0.0.1", "--port": str(port), "--workers": "1"}
    # uvicorn imports from its --app-dir first, which by default is the working directory.
    options["--uvicorn-opts"] = shlex.join(["--no-access-log", "--app-dir", sysconfig.get_path("stdlib")])
    if database:
        options["--artifacts-destination"] = artifacts_of(database).as_uri()
    print(
        'To keep its score columns after Back or a reload, click "Override saved view" once.\n'
        f"Ctrl-C stops the dashboard, which will be at\nhttp://127.0.0.1:{port}{dashboard_page(folder)}",
        flush=True,
    )
    configure_mlflow()
    os.environ["MLFLOW_BACKEND_STORE_URI"] = uri  # It may hold a password, and arguments are public.
    os.environ["PYTHONSAFEPATH"] = "1"  # Nor may Python itself import a file of the working directory.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:starlette.middleware.wsgi is deprecated")
    sys.argv = ["mlflow", "server", *(word for option in options.items() for word in option)]
    runpy.run_module("mlflow", run_name="__main__")
