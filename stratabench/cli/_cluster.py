"""`stratabench cluster`: the subtypes of a cohort, with a report."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from stratabench.cli import _reading, _report
from stratabench.cli._report import say
from stratabench.cli._report import split_names as split_names
from stratabench.errors import InputError

Views = Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Use only these views.")]


def command(
    cohort: _reading.Sources = [],  # noqa: B006
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for labels, report and model.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...", help="The method, by default strata. Any further ones are compared with it."
        ),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Describe and model these labels: a table, or a column's name."),
    ] = None,
    guided: Annotated[
        str | None,
        typer.Option(
            metavar="[ENDPOINT]",
            help="Seek subtypes that also differ in this endpoint, by default the primary one, beyond any "
            "--covariates. All tests of outcomes are then cross-fitted.",
        ),
    ] = None,
    permutations: Annotated[
        int | None, typer.Option(metavar="N", help="The most permutations for --guided; by default 1,000.")
    ] = None,
    k: Annotated[
        str,
        typer.Option(
            "--k", metavar="K", help="The number of clusters: a number, a range such as 2-8, auto or known."
        ),
    ] = "auto",
    consensus: Annotated[
        bool, typer.Option("--consensus", help="Return the partition on which the methods agree.")
    ] = False,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A method's setting. METHOD.NAME=VALUE sets one of several."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Seeds all that is random.")
    ] = 0,
    report: Annotated[
        bool, typer.Option(help="Write report.html. `stratabench report` can do it later.")
    ] = True,
    views: Views = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Views to test against the clusters, and not to cluster."),
    ] = None,
    landmark: Annotated[
        str,
        typer.Option(metavar="TIME", help="Cluster the visits up to this time: a number, auto or none."),
    ] = "auto",
    adjust: Annotated[
        str,
        typer.Option(
            metavar="VARIABLE,...",
            help="Metadata whose effect to remove; or none. auto removes a batch that the subtypes follow, "
            "and asks about a site, centre, cohort or protocol.",
        ),
    ] = "auto",
    prepare: Annotated[
        bool,
        typer.Option(
            help="Normalise counts, join dummy variables, and treat outliers and the genes that mark sex."
        ),
    ] = True,
    config_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder that declares methods of your own.")
    ] = None,
    names: _report.SubtypeNames = None,
    reference: _report.Reference = None,
    covariates: _report.Covariates = None,
    treatment: _report.Treatment = None,
    gene_sets: _report.GeneSetSources = None,
    transpose: _reading.Transpose = None,
    missing: _reading.Missing = None,
    role: _reading.Role = None,
    config: _reading.Config = None,
    where: _reading.Where = None,
    annotation: _reading.AnnotationFile = None,
) -> None:
    """Find the subtypes of your own cohort, or of several at once, with a report."""
    from stratabench import catalog

    cohort, guide = _cohort_and_guide(cohort, guided)
    if config_dir:
        catalog.add_folder(config_dir)
    methods, time = split_names(method), _landmark(landmark)
    if method and not methods:
        raise InputError("Name a method after --method. `stratabench list` shows them all.")
    roles = [*_set_aside(labels, cohort), *(role or ())]
    read = partial(_reading.read_cohort, cohort, transpose, missing, roles, config, annotation, where=where)
    read = partial(read, needs_view=True)
    with _reading.reading_meanwhile(cohort, read) as awaited:
        from stratabench.api import cluster
        from stratabench.report.confounding_text import headline
        from stratabench.storage.folders import locked
        from stratabench.subtypes.analyses.confounding import Confounding
        from stratabench.subtypes.requests import checked_k, requests_for
        from stratabench.subtypes.stored import LABELS, require_room

        # Checked before the slow reading ends.
        described = _report.description(names, reference, covariates, treatment, gene_sets)
        requests_for(
            methods,
            param or [],
            None if k == "known" else checked_k(k),
            seed,
            consensus=consensus,
            labelled=bool(labels),
            guided=guide,
            permutations=permutations,
        )
        require_room(out, report)
        loaded = awaited()
    _reading.print_brief_account(loaded)
    with locked(out):
        found = cluster(
            loaded,
            method=methods,
            labels=labels,
            guided=guide,
            permutations=permutations,
            k=k,
            consensus=consensus,
            params=param or [],
            seed=seed,
            views=split_names(views),
            hold_out=split_names(hold_out),
            landmark=time,
            adjust=split_names([adjust]),
            prepare=prepare,
            say=say,
            **described,
        )
        written = found.save(out, report=report)
    if report:
        _report.print_answer(found, written)
    else:
        clusters = found.fit.labels
        print(f"{found.fit.method}: {len(clusters):,} patients, k = {clusters.max() + 1}.")
        if guidance := found.fit.guidance:
            print(f"Held-out concordance {guidance.concordance:.3f}; permutation p = {guidance.p:.3g}.")
        if confounding := headline(Confounding.of(found)):
            print(confounding)
    print(f"Labels: {out / LABELS}")


def _cohort_and_guide(sources: list[str], guided: str | None) -> tuple[list[str], bool | str]:
    """In `--guided COHORT`, the cohort arrives as the option's value."""
    if guided and not sources:
        return [guided], True
    if not sources:
        raise InputError("Name a cohort: a folder, its files, or a known one such as acc.")
    if guided and Path(guided).is_file():
        raise InputError(
            f"--guided takes an endpoint's name, and {guided} is a file. Put the option after the files."
        )
    return sources, guided is not None and (guided or True)


def _set_aside(labels: str | None, sources: list[str]) -> list[str]:
    """The role that keeps a file of labels, in the cohort's own folder, from being read as its data."""
    path = Path(labels or "").resolve()
    is_inside = path.is_file() and any(path.parent == Path(source).resolve() for source in sources)
    return [f"{path.name}=ignore"] if is_inside else []


def _landmark(text: str) -> float | Literal["auto"] | None:
    """0 means none, as it does for `score`."""
    if text in ("auto", "none"):
        return "auto" if text == "auto" else None
    try:
        time = float(text)
    except ValueError:
        time = math.nan
    if not 0 <= time < math.inf:
        raise InputError(f"--landmark takes a time of 0 or more, auto or none, and not {text!r}.")
    return time or None
