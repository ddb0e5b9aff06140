"""`stratabench validate`: whether the subtypes of one cohort replicate in others."""

from pathlib import Path
from typing import Annotated

import typer

from stratabench.cli import _reading
from stratabench.cli._predict import Alignment, transfer_options
from stratabench.cli._report import say, split_names
from stratabench.system.terminal import printable


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of `cluster` or `panel`.")],
    cohorts: Annotated[
        list[str],
        typer.Argument(
            metavar="COHORT...",
            help="Independent cohorts, each a folder or a known name. Files given together are one cohort.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR2", help="The folder for labels and report.")],
    annotation: _reading.AnnotationFile = None,
    align: Alignment = "auto",
    adjust: Annotated[
        str,
        typer.Option(
            metavar="VARIABLE,...",
            help="Metadata whose effect to remove; auto removes a batch that the groups follow; or none.",
        ),
    ] = "auto",
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Seeds the tests' draws.")] = 0,
    transpose: _reading.Transpose = None,
    missing: _reading.Missing = None,
    role: _reading.Role = None,
    config: _reading.Config = None,
    where: _reading.Where = None,
) -> None:
    """Test whether the subtypes in DIR replicate in other cohorts, with a report."""
    from stratabench.storage.folders import locked
    from stratabench.subtypes.stored import LABELS
    from stratabench.validation import Discovery, validate
    from stratabench.validation.verdicts import require_room

    options, found = transfer_options(annotation, align), Discovery.of(folder)
    require_room(out)
    files = [name for name in cohorts if Path(name).is_file()]
    loaded = []
    for sources in filter(None, [*([name] for name in cohorts if name not in files), files]):
        reading = found.model.reading_options(options["annotation"])
        loaded.append(_reading.read_cohort(sources, transpose, missing, role, config, where=where, **reading))
        _reading.print_brief_account(loaded[-1])
    with locked(out):
        validation = validate(found, loaded, adjust=split_names([adjust]), seed=seed, **options)
        for name, evidence in validation.cohorts.items():
            for note in evidence.notes:
                say(f"{name}: {note}")
        say("Writing the report ...\n")
        page = validation.save(out)
    print(*map(printable, validation.summary()), f"\nReport: {page}", f"Labels: {out / LABELS}", sep="\n")
