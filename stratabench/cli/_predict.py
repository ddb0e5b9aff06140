"""`stratabench predict`: assign new patients to the subtypes that `cluster` found, or to a signature's."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stratabench.cli import _reading
from stratabench.cli._cluster import Views, split_names
from stratabench.cli._report import say
from stratabench.errors import InputError, some_of
from stratabench.system.terminal import printable

if TYPE_CHECKING:
    from stratabench.transfer.model import Assignment

_MANY_UNLIKE = 0.25

Alignment = Annotated[
    str,
    typer.Option(
        metavar="HOW", help="How to bring another platform to the model's: auto, cohort, ranks or none."
    ),
]


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="DIR COHORT|FILE...",
            help=(
                "The output folder of `cluster` or `panel`, then the new patients: a folder, its files or "
                "a name."
            ),
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table of labels to write.")],
    centroids: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A signature's centroids, to apply in place of DIR.")
    ] = None,
    annotation: _reading.AnnotationFile = None,
    align: Alignment = "auto",
    views: Views = None,
    transpose: _reading.Transpose = None,
    missing: _reading.Missing = None,
    role: _reading.Role = None,
    config: _reading.Config = None,
    where: _reading.Where = None,
) -> None:
    """Assign new patients, from any platform, to the subtypes in DIR."""
    from stratabench.storage.folders import require_free, writing
    from stratabench.storage.tables import write_table
    from stratabench.transfer.model import MODEL, Model
    from stratabench.validation.signature import Signature

    options, chosen = transfer_options(annotation, align), split_names(views)
    if centroids and (Path(sources[0]) / MODEL).exists():
        raise InputError(f"--centroids takes the place of the model in {sources[0]}. Give one of them.")
    if not centroids and len(sources) < 2:
        raise InputError("Name the output folder of `cluster` or `panel`, and then the new patients.")
    model = Signature.read(centroids) if centroids else Model.load(sources[0])
    reading = model.reading_options(options["annotation"])
    if centroids and chosen:
        reading["features"] = dict.fromkeys(chosen, *reading["features"].values())
    part = f"prediction {out.name}"
    require_free(out.parent, [out.name], part)
    given = sources if centroids else sources[1:]
    loaded = _reading.read_cohort(
        given, transpose, missing, role, config, where=where, only_features=True, **reading
    )
    _reading.print_brief_account(loaded)
    assignment = model.assign(
        replace(loaded, views=loaded.views.select(chosen or loaded.views.frames)), **options
    )
    for note in assignment.notes:
        say(note)
    with writing(out.parent, part) as stage:
        write_table(assignment.table.rename_axis("sample_id"), stage / out.name, float_format="%.4g")
    print(*map(printable, _summary(assignment)), f"Labels: {out}", sep="\n")


def transfer_options(annotation: Path | None, align: str) -> dict[str, Any]:
    """The checked values of --annotation and --align, as `assign` and `validate` take them."""
    from stratabench.files.signatures import read_annotation
    from stratabench.transfer.alignment import checked_alignment

    return {"align": checked_alignment(align), "annotation": annotation and read_annotation(annotation)}


def _summary(assignment: "Assignment") -> list[str]:
    table, groups = assignment.table, assignment.groups
    names = table["label"] if "label" in table else f"{groups.name} " + groups.astype(str)
    assigned = table[groups >= 0]
    counts = names.fillna(groups.astype(str))[groups >= 0].groupby(groups).agg(["first", "size"])
    sizes = ", ".join(f"{size:,} to {name}" for name, size in counts.to_numpy())
    lines = [f"Assigned {sizes or 'nobody'}."]
    if groups.name == "stratum":
        lines.append("These are strata of a continuum: the discovery cohort has no discrete subtypes.")
    for reason, patients in table[groups < 0].groupby("reason") if "reason" in table else ():
        lines.append(f"Not assigned, {len(patients):,} ({reason}): {some_of(patients.index)}.")
    if "unlike_any_cluster" in table and len(unlike := assigned["unlike_any_cluster"]):
        lines.append(f"Unlike any cluster: {unlike.sum():,} of {len(unlike):,}.")
        if unlike.sum() > 2 and unlike.mean() > _MANY_UNLIKE:
            lines.append(
                "So many suggest another tissue, unit or normalisation. Check that before you use them."
            )
    return lines
