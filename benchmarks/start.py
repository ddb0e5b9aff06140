"""How soon the command answers: `--help`, `list`, the dashboard, and first calls. It takes 3 minutes."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from timing import COMMAND, Process, Row, beside_earlier, keep_bytecode, record, run_process


def fastest(command: list[str]) -> float:
    return min(run_process(command).seconds for _ in range(5))


def first_and_second(name: str, *arguments: str) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = f"{folder}/cache"
        for call in ("first", "second"):
            process = run_process([*COMMAND, *(word.format(f"{folder}/{call}/out") for word in arguments)])
            rows.append(Row(f"{name}, {call} call after installing", process.seconds, process.peak_mb))
    return rows


def first_answer(command: list[str], runs: Path) -> Process:
    """Until the dashboard has read its store."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/search?max_results=1"
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    with subprocess.Popen([*command, "ui", runs, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), opener.open(address):
                    seconds, parent = time.perf_counter() - start, psutil.Process(server.pid)
                    memory = sum(each.memory_info().rss for each in [parent, *parent.children(True)])
                    return Process(seconds, memory / 2**20, "")
                time.sleep(0.05)
        finally:
            server.terminate()
    raise RuntimeError("The dashboard ended before it answered.")


def dashboard(runs: Path) -> Row:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    run_process([*COMMAND, "run", "data=acc", "method=kmeans", f"out={runs / 'run'}"])
    return beside_earlier(
        "stratabench ui, to its first answer", lambda command, _: first_answer(command, runs)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode(Path(folder, "bytecode"))
        peer = fastest([sys.executable, "-c", "import sklearn"])
        rows = [
            Row(f"stratabench {word}", fastest([*COMMAND, word]), peer="import sklearn", peer_seconds=peer)
            for word in ("--help", "list")
        ]
        rows.append(dashboard(Path(folder, "runs")))
        rows += first_and_second("the demo", "run", "data=acc", "out={}")
        rows += first_and_second("cluster acc", "cluster", "acc", "--out", "{}")
    record("start", rows)


if __name__ == "__main__":
    main()
