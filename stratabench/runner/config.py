"""The keys of `run`: their types, and how lists of values multiply into jobs."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import AfterValidator, BeforeValidator, Field

from stratabench import catalog
from stratabench.errors import InputError
from stratabench.settings import Count, NonNegative, Positive, Seed

Settings = dict[str, Any]  # By dotted key, as on the command line.
WORKER_IMPORTS = ("stratabench.runner.quiet_start", "stratabench.runner.compute")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def expanded(path: str | Path) -> Path:
    """With `~` filled in, which a shell need not do after `KEY=`. An unknown user's stays as typed."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("true and false are no numbers")
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Folder = Annotated[Path, AfterValidator(expanded)]
_PYDANTIC = {"extra": "forbid", "coerce_numbers_to_str": True}


@dataclass(frozen=True)
class Options:
    """The keys that hold for a whole run, and cannot be swept."""

    __pydantic_config__ = _PYDANTIC

    experiment: str | None
    size: Literal["full", "quick"]
    publish_to: Folder | None
    reference: Literal["auto", "all", "none"]
    out: Folder | None
    memory_gb: Positive | None
    jobs: Count | None
    threads: Count
    tracking: bool
    report: bool


@dataclass(frozen=True)
class Selection:
    """The `data.` keys that say which part of a cohort the methods get."""

    __pydantic_config__ = _PYDANTIC

    views: Annotated[Names, Field(min_length=1)] | None = None
    without: Names = ()
    hold_out: Names = ()
    alone: str | None = None
    most_patients: Count | None = None
    use_metadata: bool | Names = False
    prepare: bool = True


@dataclass(frozen=True)
class Job:
    """Data sets with all their methods, at one value of every other key."""

    __pydantic_config__ = _PYDANTIC

    data: Annotated[Names, Field(min_length=1)]
    method: Annotated[Names, Field(min_length=1)]
    seed: Seed
    k: Annotated[Literal["auto", "known", "shared"] | Count, BeforeValidator(_no_truth_value)]
    patients: Literal["complete", "all"]
    landmark: Annotated[Literal["auto", "none"] | NonNegative | None, BeforeValidator(_no_truth_value)]
    adjust: Names | None
    scores: Names
    refits: Count | None
    enrichment: Names | None
    arm: str | None
    timeout: Positive
    data_settings: Settings
    params: dict[str, Settings]


@dataclass(frozen=True)
class Experiment:
    __pydantic_config__ = _PYDANTIC

    summary: str = ""
    publish: str = ""
    leaderboard: bool = True
    protocol: int | None = None
    reference_from: str = (
        ""  # Another experiment, whose reference scores it takes wherever a job is the same.
    )
    sweeps: list[Settings] = field(default_factory=list)
    quick: list[Settings] | None = None


OPTION_KEYS = tuple(key.name for key in fields(Options))
SELECTION_KEYS = tuple(key.name for key in fields(Selection))
_JOB_KEYS = tuple(key.name for key in fields(Job) if key.name not in ("data_settings", "params"))
KEYS = (*_JOB_KEYS, *OPTION_KEYS, "params")
ENVIRONMENT = "hydra.job.env_set"
LAUNCHER = "hydra.launcher"
RUN_KEYS = (*OPTION_KEYS, ENVIRONMENT, LAUNCHER)


@dataclass(frozen=True)
class RunRequest:
    """One command. `given` has the values of each override, and `composed` the config for one of each.

    `run_wide` has the values of `RUN_KEYS`, which every job must share. `mentioned` has the names that the
    config files use in a `${...}`.
    """

    options: Options
    run_wide: Settings
    given: dict[str, list[Any]]
    composed: Callable[[Settings], Settings]
    mentioned: set[str]
    command: str

    @property
    def environment(self) -> dict[str, str]:
        """The variables that the config sets for its jobs."""
        return {name: str(value) for name, value in self.run_wide[ENVIRONMENT].items()}


def flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Nested `data` and `params` mappings as dotted keys. A setting's own value may still be a mapping."""
    is_group = key in ("data", "params") or (key.startswith("params.") and key.count(".") == 1)
    if is_group and isinstance(value, Mapping):
        for name, inner in value.items():
            yield from flattened(f"{key}.{name}", inner)
    else:
        yield "data" if key == "data.name" else key, value


def flat(config: Mapping[str, Any]) -> Settings:
    return dict(pair for key, value in config.items() for pair in flattened(str(key), value))


def path_of(key: str) -> str:
    """Where a key stands in a nested config."""
    return "data.name" if key == "data" else key


def is_within(key: str, other: str) -> bool:
    return f"{path_of(key)}.".startswith(f"{path_of(other)}.")


def nested(settings: Settings) -> DictConfig:
    config = OmegaConf.create()
    for key, value in settings.items():
        OmegaConf.update(config, path_of(key), value)
    return config


def _axes(sweep: Settings) -> dict[str, list[Any]]:
    def values(key: str, value: Any) -> list[Any]:
        if isinstance(value, str) and (ends := re.fullmatch(r"range\((?:(\d{1,6}), ?)?(\d{1,6})\)", value)):
            return list(range(int(ends[1] or 0), int(ends[2])))
        whole = key in ("method", "scores", "enrichment", "adjust") and not any(
            isinstance(v, list) for v in as_list(value)
        )
        return [value] if whole else as_list(value)

    return {key: values(key, value) for item in sweep.items() for key, value in flattened(*item)}


def read_experiment(name: str) -> Experiment:
    path = catalog.locate("experiment", name)
    return catalog.validated(Experiment, catalog.read_yaml(path), str(path))


def compositions(request: RunRequest) -> Iterator[Settings]:
    """Every job's config. The command line overrides an experiment, which overrides the config files."""
    sweeps: list[Settings] | None = [{}]
    if name := request.options.experiment:
        experiment = read_experiment(name)
        sweeps = experiment.quick if request.options.size == "quick" else experiment.sweeps
        if sweeps is None and experiment.sweeps:
            raise InputError(f"The experiment {name!r} has no quick size. Add `quick:` to its file.")
    for sweep in sweeps or []:
        axes = _axes(sweep) | request.given
        for values in itertools.product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            given = {key: chosen.pop(key) for key in request.given}
            typed = flat({key.lstrip("+~"): value for key, value in given.items()})
            studied = _not_overridden(flat(chosen), typed)
            named = studied | typed
            implied = {"data": "folder"} if named.get("data.path") and "data" not in named else {}
            yield request.composed(given) | implied | studied


def _not_overridden(studied: Settings, typed: Collection[str]) -> Settings:
    """What the command line leaves of an experiment's settings."""
    for key in studied:
        if key in OPTION_KEYS:
            raise InputError(f"{key} holds for the whole run. Give it on the command line, not in a sweep.")
        if parts := [other for other in typed if other != key and is_within(other, key)]:
            raise InputError(f"The experiment sets {key} as a whole. Override all of it, not {parts[0]}.")
    return {key: value for key, value in studied.items() if not any(is_within(key, one) for one in typed)}


def combinations(request: RunRequest) -> Iterator[Settings]:
    """Every job's own settings, without those of the run and the keys that only serve an interpolation."""
    for config in compositions(request):
        serving = {"hydra", *(request.mentioned | mentioned_in(config)).difference(KEYS)}
        settings = interpolated(config, [key for key in config if key not in serving])
        for key in RUN_KEYS:
            if settings.pop(key, None) != request.run_wide.get(key):
                raise InputError(f"{key} holds for the whole run and cannot be swept. Give it one value.")
        yield settings


def mentioned_in(config: Settings) -> set[str]:
    texts = (str(value) for key, value in config.items() if key != "hydra")
    uses = re.findall(r"\$\{[^}]*", " ".join(texts))
    return set(re.findall(r"[\w-]+", " ".join(uses)))


def interpolated(config: Settings, keys: Collection[str]) -> Settings:
    """The values of `keys`, with each `${...}` filled in. `hydra` holds Hydra's own config."""
    settings = {key: config[key] for key in keys}
    if missing := [key for key, value in settings.items() if MISSING in as_list(value)]:
        raise InputError(f"The config leaves {missing[0]} open ({MISSING}). Give it as {missing[0]}=VALUE.")
    pending = [key for key, value in settings.items() if "${" in str(value)]
    if not pending:
        return settings
    # Hydra's own config is ten times the size of ours, and seldom asked for.
    ours = {key: value for key, value in config.items() if key != "hydra"}
    try:
        tree = nested(config if "${hydra" in str(ours) else ours)
        filled = {
            key: resolved(OmegaConf.select(tree, path_of(key), throw_on_missing=True)) for key in pending
        }
    except OmegaConfBaseException as error:
        raise InputError(str(error)) from None
    return flat(settings | filled)


def resolved(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def unknown_key(key: str) -> InputError:
    known = [*_JOB_KEYS, *OPTION_KEYS]
    return InputError(
        f"{catalog.unknown('key', key, known)} The keys are data.NAME, params.METHOD.NAME, "
        f"{', '.join(known)}, and those of your own that a ${{...}} uses."
    )


def job_from(settings: Settings) -> Job:
    plain: Settings = {"data_settings": {}, "params": {}}
    for key, value in settings.items():
        match key.split(".", 2):
            case ["data", name]:
                plain["data_settings"][name] = value
            case ["params", method, name]:
                plain["params"].setdefault(method, {})[name] = value
            case [name] if name in _JOB_KEYS:
                plain[name] = value
            case _:
                raise unknown_key(key)
    return catalog.validated(Job, plain, "Bad setting")
