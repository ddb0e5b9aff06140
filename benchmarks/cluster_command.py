"""The whole `cluster` command with its report: beside MANAclust 0.7.3, and beside the last release.

It takes about 5 minutes, and MANAclust's release 5 more; `--no-peer` leaves that out. Memory is the peak of
the largest process.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from peers.manaclust_release import PEER, run_release, write_inputs
from timing import COMMAND, Process, Row, beside_earlier, keep_bytecode, record, run_process

from stratabench import InputError, write_cohort
from stratabench.files import locate_cohort
from stratabench.simulators import mixed, multiomics


def cluster(out: Path, *arguments: str | Path, command: list[str] = COMMAND) -> Process:
    return run_process([*command, "cluster", *arguments, "--out", out])


def side_by_side(folder: Path, settings: dict[str, int], with_peer: bool) -> Row:
    files = write_inputs(mixed(**settings).views, folder / "mixed")
    arguments = [*(path for paths in files.values() for path in paths), "--method", "manaclust"]
    # The faster of two runs, since the first may compile kernels.
    ours = min(cluster(folder / "ours", *arguments) for _ in range(2))
    row = Row(f"cluster --method manaclust with its report, mixed study, n = {settings['n']}", *ours[:2])
    if not with_peer:
        return row
    peer = run_release(files, folder / "theirs", whole=True)
    return row._replace(peer=PEER, peer_seconds=peer.seconds, peer_peak_mb=peer.peak_mb)


def default_method(source: str | Path, name: str, folder: Path, repeats: int) -> Row:
    def run(command: list[str], version: str) -> Process:
        return cluster(folder / version, source, command=command)

    row = beside_earlier(name, run, repeats)
    size = (folder / "ours" / "report.html").stat().st_size / 1e6
    return row._replace(task=f"cluster with its report ({size:.1f} MB), {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes; records nothing")
    parser.add_argument("--no-peer", action="store_true", help="time only our own command")
    options = parser.parse_args()
    small = {"n": 120, "categorical_random": 5, "numeric_real": 40, "numeric_random": 40}
    settings, n, repeats = (small, 200, 1) if options.quick else ({"n": 300}, 20_000, 3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keep_bytecode(folder / "bytecode")
        rows = [side_by_side(folder, settings, not options.no_peer)]
        for real in ["acc"] if options.quick else ["acc", "tcga_bic"]:
            try:
                rows.append(default_method(locate_cohort(real), real, folder / real, repeats))
            except InputError:
                print(f"{real} is not in STRATABENCH_DATA, so it is not timed.", file=sys.stderr)
        write_cohort(multiomics(n=n, features=200), folder / "large")
        (folder / "large" / "cohort.yaml").unlink()  # It has settings that the last release lacks.
        rows.append(
            default_method(folder / "large", f"{n:,} patients with 3 x 200 features", folder / "out", repeats)
        )
    if options.quick:
        print(*rows, sep="\n")
    else:
        record("cluster_command", rows)


if __name__ == "__main__":
    main()
