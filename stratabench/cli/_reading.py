"""The options of every command that reads a cohort, and the account that it prints."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from stratabench.errors import InputError, some_of
from stratabench.system.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

    from stratabench.cohort import Cohort

_MOST_HANDED_BYTES = 256 << 20  # Beyond this, copying a cohort costs more than the imports take.

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="COHORT|FILE...",
        help="A folder, its files, or a known cohort's name, such as acc. Several folders or names are "
        "aligned and joined.",
    ),
]
Transpose = Annotated[
    bool | None,
    typer.Option(
        "--transpose/--no-transpose",
        help="Cluster the columns, or the rows, of the (first numeric) table.",
        show_default=False,
    ),
]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="CODE", help="A further code for a missing value, such as -999.")
]
Role = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE=ROLE",
        help="A file's role: view, held_out, visits, distance, survival, metadata, labels or ignore.",
    ),
]
AnnotationFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table that gives each probe's gene.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings to use in place of cohort.yaml.")]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=VALUE",
        help="Read only the samples with this value. Repeat it for further values or columns.",
    ),
]


def read_cohort(
    sources: Sequence[str | Path],
    transpose: bool | None = None,
    missing: Sequence[str] | None = None,
    role: Sequence[str] | None = None,
    config: Path | None = None,
    annotation: Path | None = None,
    **options: Any,
) -> "Cohort":
    """Load a cohort, or join several, under the shared options. `options` go to `load_cohort`."""
    from stratabench.files import load_cohort
    from stratabench.files.signatures import read_annotation
    from stratabench.subtypes.sources import one_cohort

    if unclear := [pair for pair in role or () if "=" not in pair]:
        raise InputError(f"--role takes FILE=ROLE, as in --role groups=labels, and not {some_of(unclear)}.")
    roles = {Path(name).name: given for name, _, given in (pair.rpartition("=") for pair in role or ())}
    options |= {"transpose": transpose, "missing": missing or (), "roles": roles, "config": config}
    if "features" in options:  # New patients are aligned to a model, and not to each other.
        return load_cohort(sources, **options)
    return one_cohort(list(sources), read_annotation(annotation) if annotation else None, **options)


@contextmanager
def reading_meanwhile(
    sources: Sequence[str], read: Callable[[], "Cohort"]
) -> Iterator[Callable[[], "Cohort"]]:
    """Start `read` in a worker, so that this process can import the methods. Give what waits for it."""
    import pandas  # noqa: F401  Once, for both processes.

    from stratabench.system.workers import in_background

    def attempt() -> "Cohort | InputError":
        try:
            return read()
        except InputError as error:  # Finding its advice again would take as long again.
            return InputError(str(error))

    def cohort() -> "Cohort":
        if isinstance(found := awaited(), InputError):
            raise found
        return found

    if not _is_cheap_to_hand_over(sources):
        yield read
        return
    with in_background(attempt) as awaited:
        yield cohort


def _is_cheap_to_hand_over(sources: Sequence[str]) -> bool:
    """Whether this is one cohort of moderate size, in files at hand. A pipe could be read only once."""
    from stratabench.datasets.named import named_cohorts

    paths = [Path(source) if Path(source).exists() else named_cohorts().get(source) for source in sources]
    folders, files = (
        [path for path in paths if path and is_it(path)] for is_it in (Path.is_dir, Path.is_file)
    )
    if len(folders) > 1 or len(folders) + len(files) < len(paths):
        return False
    inside = (path for folder in folders for path in folder.glob("*") if path.is_file())
    return sum(path.stat().st_size for path in (*files, *inside)) <= _MOST_HANDED_BYTES


def print_account(cohort: "Cohort", file: TextIO | None = None, full: bool = False) -> None:
    """Print how the files were read, by default to standard error. `full` lists every column and patient."""
    from stratabench.cohort.reading.ledger import summarise_patients

    account = cohort.account
    blocks, patients = [_aligned(account.files)], account.patients
    in_plan = (patients["action"] == "left out") & patients["reason"].isin(account.plan["reason"])
    if full:
        blocks += [*_plan(account.plan), _aligned(account.columns), _aligned(patients)]
    else:
        blocks += [*_plan(account.plan), summarise_patients(patients[~in_plan])]
    blocks.append(list(account.notes))
    text = "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)
    print(text, file=file or sys.stderr)


def print_brief_account(cohort: "Cohort") -> None:
    """Print to standard error each file's role, and only what was decided or left out in reading it."""
    from stratabench.cohort.reading.ledger import summarise_patients

    account = cohort.account
    columns, files, patients = account.columns, account.files, account.patients
    of_classes = columns["file"].isin(files["file"][files["role"] == "labels"])
    decided = columns[(columns["note"] != "") & ~(of_classes & (columns["type"] == "categorical"))]
    dropped = summarise_patients(patients[patients["action"] != "absent"])
    lines = [*_aligned(files), "", *_summarise_columns(decided), *dropped, *account.notes]
    lines.append("`stratabench check` gives the whole account.")
    print(*(printable(line.rstrip()) for line in lines), "", sep="\n", file=sys.stderr)


def _plan(plan: "pd.DataFrame") -> list[list[str]]:
    """A block for each table that was read. The notes name the others."""
    blocks = []
    for source, own in plan.groupby("file", sort=False):
        (_, _, role, _, reason, _), *groups = own.to_numpy().tolist()
        if role != "ignore":
            width = max((len(group[2]) for group in groups), default=0)
            lines = [
                f"  {count:>7,} {part.removesuffix('s' * (count == 1)):<7}  {kind:<{width}}  {names}"
                + f" ({why})" * bool(why)
                for _, part, kind, count, why, names in groups
            ]
            blocks.append([f"{source}: {role}, as {reason}", *lines])
    return blocks


def _summarise_columns(columns: "pd.DataFrame") -> list[str]:
    lines = []
    for (source, kind, note), group in columns.groupby(["file", "type", "note"], sort=False):
        described = ", ".join(filter(None, (kind, note)))
        lines.append(f"{source}: {some_of(group['column'], 12)} ({described}).")
    return lines


def _aligned(table: "pd.DataFrame") -> list[str]:
    if table.empty:
        return []
    rows = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
