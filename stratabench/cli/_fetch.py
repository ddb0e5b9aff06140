"""`stratabench fetch`: public cohorts by name, the whole suite, or the ten-cancer benchmark."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stratabench import catalog
from stratabench.datasets.families import cohorts_at_hand, cohorts_of_family, families
from stratabench.datasets.named import BUNDLED, data_folder, named_cohorts
from stratabench.datasets.recipe import fetchable_cohorts
from stratabench.errors import InputError, some_of


def command(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="Cohorts that `stratabench list` shows, a family such as hgsoc, or `suite` for the whole "
            "suite. `tcga [CANCER]...` is the ten-cancer benchmark of Rappoport & Shamir 2018: aml, "
            "bic, coad, gbm, kirc, lihc, lusc, skcm, ov, sarc; or all.",
        ),
    ],
    origin: Annotated[
        str | None,
        typer.Option("--from", metavar="FOLDER|URL", help="Files that you downloaded yourself, or a mirror."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to, if not STRATABENCH_DATA.")
    ] = None,
) -> None:
    """Download public cohorts, convert them, and print their folders."""
    if names[0] == "tcga":
        _fetch_ten_cancers(names[1:], origin, out or data_folder())
    else:
        _fetch_by_recipe(names, origin, out or data_folder())


def _tell(sentence: str) -> None:
    print(sentence, file=sys.stderr)


def _fetch_by_recipe(given: list[str], origin: str | None, parent: Path) -> None:
    from stratabench.datasets.fetching import fetch_cohorts, needs_building
    from stratabench.datasets.stamps import is_as_built

    recipes, suite, at_hand = fetchable_cohorts(), families(), cohorts_at_hand()
    given = [cohort for name in given for cohort in cohorts_of_family(name) or [name]]
    known = {*recipes, *suite, *at_hand, "suite"}
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{catalog.unknown('cohort', unknown[0], known)} `stratabench list` shows them all.")
    names = list(dict.fromkeys(found for name in given for found in (suite if name == "suite" else [name])))
    ours = [name for name in names if name in recipes and not (BUNDLED / name).is_dir()]
    wanted = [name for name in ours if needs_building(parent / name, recipes[name])]
    for name in ours:
        if name not in wanted and not is_as_built(parent / name):
            _tell(f"{parent / name} is your own or was changed, so it stays. Move it away to fetch {name}.")
    failures = fetch_cohorts(wanted, parent, origin)
    folders = named_cohorts() | {name: parent / name for name in ours}
    no_recipe = [name for name in names if name not in ours and name not in at_hand]
    failures |= {
        name: f"No recipe builds {name}. Put its folder in {parent}." for name in no_recipe if name in given
    }
    for name in names:
        if name in folders and name not in failures:
            print(folders[name])
    if len(names) == len(failures) == 1:
        raise InputError(failures[names[0]])
    for line in failures.values():
        _tell(line)
    built = sum(name not in failures for name in wanted)
    summary = f"Cohorts built: {built}. At hand already: {len(names) - len(wanted) - len(no_recipe)}."
    if no_recipe:
        summary += f" Without a recipe: {some_of(no_recipe)}."
    if failures:
        raise InputError(f"{summary} Failed: {some_of(failures)}. Run the command again to fetch only those.")
    _tell(summary)


def _fetch_ten_cancers(cancers: list[str], origin: str | None, parent: Path) -> None:
    from stratabench.files import tcga

    everything = not cancers or cancers == ["all"]
    for cancer in list(tcga.ARCHIVES) if everything else [tcga.cancer_named(name) for name in cancers]:
        _tell(f"Fetching {cancer}.")
        print(tcga.fetch(cancer, origin or tcga.URL, parent, _tell))
