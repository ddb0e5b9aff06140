"""From a command's settings to its cells, each checked and stamped before any work starts."""

import contextlib
import sys
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, TypeVar

from stratabench import catalog
from stratabench.catalog import MethodSpec
from stratabench.datasets.families import Family, families
from stratabench.errors import Declined, InputError
from stratabench.evaluation.columns import BUILT_IN as OUR_COLUMNS
from stratabench.fitting.estimators import build_estimator, settings_of
from stratabench.fitting.outside import OutsideProgram
from stratabench.prepare.confounders import adjustment
from stratabench.runner.code import FITTING, SCORING, CodeReader
from stratabench.runner.config import (
    SELECTION_KEYS,
    Job,
    RunRequest,
    Selection,
    Settings,
)
from stratabench.runner.digests import digest, file_digests
from stratabench.runner.folder import PlannedRow
from stratabench.runner.inputs import DataKeys
from stratabench.runner.names import jobs_of, rivals_of
from stratabench.runner.sources import Source, find_source
from stratabench.scores import BUILT_IN, MAIN, REPLICATION, score_named
from stratabench.storage.tables import safe_name

T = TypeVar("T")
MOST_CELLS = 1_000_000
_NO_SCORES = {
    *("data", "method", "seed", "status", "reason", "labels", "cell", "result", "family", "run", "arm"),
    *("k_asked", "patients", "adjust", "landmark_asked", "enrichment"),
}


@dataclass(frozen=True)
class Method:
    """A method with its settings. `code` is the version of its source."""

    spec: MethodSpec
    params: Settings
    code: str

    @cached_property
    def version(self) -> str:
        return digest(self.code, self.spec.params, self.spec.accepts, self.spec.k_setting)


@dataclass(slots=True)
class Cell:
    """One method on one data set with one seed.

    `scorers` gives the code version of each group of scores. Replication is scored between cells with the
    same `peers`: a family, and all settings but the cohort. `settings` is a digest of the job's that is the
    same on every machine. A rival is a method of ours that may take its reference scores.
    """

    name: str
    source: Source
    preparation: DataKeys
    method: Method
    k: str | int
    seed: int
    enrichment: tuple[str, ...] | None
    scorers: dict[str, str]
    timeout: float
    settings: str
    is_rival: bool = False
    refits: int | None = None
    peers: tuple[str, str] | None = None
    stamp: str = ""


@dataclass
class Plan:
    """`declared` has the columns of each user's score, and `named` the methods that the command names."""

    cells: dict[str, Cell] = field(default_factory=dict)
    entries: list[PlannedRow] = field(default_factory=list)
    declared: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    named: tuple[str, ...] = ()


def make_plan(request: RunRequest) -> Plan:
    planner = _Planner(request.environment)
    for job in jobs_of(request):
        planner.add(job)
    if not request.options.experiment and (idle := planner.tuned - planner.methods_run):
        name = min(idle)
        raise InputError(
            f"params.{name} is given, but {name} is not among the methods. Add it to method=[...]."
        )
    named = tuple(sorted(planner.methods_run)) if "method" in request.given else ()
    for job in rivals_of(request, named):
        planner.add(job, is_rival=True)
    return replace(planner.finished(), named=named)


def _shown(value: Any) -> Any:
    """A setting as one cell of a table."""
    if isinstance(value, list | tuple):
        return "+".join(
            f"({_shown(item)})" if isinstance(item, list | tuple) else str(item) for item in value
        )
    return str(value) if isinstance(value, dict) else value


class _Planner:
    def __init__(self, environment: dict[str, str]) -> None:
        self.tuned: set[str] = set()
        self.methods_run: set[str] = set()
        self._environment = [environment] if environment else []
        self._code = CodeReader(*self._environment)
        self._families = families()
        self._sources: dict[str, Source] = {}
        self._methods: dict[str, Method] = {}
        self._first_equal: dict[str, Any] = {}
        self._cells: dict[str, Cell] = {}
        self._declared: dict[str, list[dict[str, Any]]] = {}
        self._rows: dict[tuple[str, str | None], dict[str, Any]] = {}

    def add(self, job: Job, *, is_rival: bool = False) -> None:
        chosen = {key: value for key, value in job.data_settings.items() if key in SELECTION_KEYS}
        selection = catalog.validated(Selection, chosen, "Bad setting of data")
        landmark = "none" if job.landmark is None else job.landmark
        for name in job.params.keys() - self.tuned:
            self._method(name, job.params[name], "auto")
        self.tuned.update(job.params)
        self.methods_run.update(job.method)
        shared = {"k_asked": str(job.k), "patients": job.patients}
        if job.adjust != ("auto",):
            shared["adjust"] = _shown(job.adjust or "none")
        shared["landmark_asked"] = _landmark_text(landmark)
        shared |= {
            key: _shown(value) for key in ("arm", "enrichment") if (value := getattr(job, key)) is not None
        }
        shared |= {sys.intern(f"data.{key}"): _shown(value) for key, value in job.data_settings.items()}
        how = job.k, job.seed, job.patients, landmark, job.adjust, job.enrichment
        portable = digest(job.data_settings, how, self._environment)
        for data in job.data:
            source = self._source(data, job.data_settings, job.seed)
            family = self._families.get(source.name)
            preparation = self._shared(
                DataKeys(_in_cohort(selection, source.name), job.patients, landmark, adjustment(job.adjust))
            )
            setting = digest(source.family, asdict(preparation), job.k, job.seed, job.enrichment)
            # Replication is scored after the cells, from their own labels and those of their nulls.
            replicates = REPLICATION in job.scores and _can_replicate(source, family)
            groups = [MAIN, *(g for g in job.scores if g != REPLICATION), *["nulls"] * replicates]
            scorers = self._shared({group: self._scorer_version(group) for group in groups})
            for name in job.method:
                params = job.params.get(name, {})
                method = self._method(name, params, job.k)
                label = safe_name(f"{source.name}-{name}")
                key = f"{label}-seed{job.seed}-{digest(setting, name, params, *self._environment)[:12]}"
                cell = Cell(
                    key,
                    source,
                    preparation,
                    method,
                    job.k,
                    job.seed,
                    job.enrichment,
                    scorers,
                    job.timeout,
                    portable,
                )
                known = self._cells.setdefault(key, cell)
                if known.scorers != scorers:
                    known.scorers = known.scorers | scorers
                known.is_rival = is_rival
                known.refits = job.refits or known.refits
                if replicates:
                    known.peers = _peers_of(job, family, name)
                own = {
                    sys.intern(f"params.{name}.{setting}"): _shown(value) for setting, value in params.items()
                }
                row = self._rows.setdefault((key, job.arm), {})
                row |= {"data": source.name, "method": name, "seed": job.seed} | shared | own
                row |= {"family": family.name} if family else {}
        if len(self._rows) > MOST_CELLS:
            raise InputError(f"This sweep has over {MOST_CELLS:,} fits. Split it into several runs.")

    def finished(self) -> Plan:
        preparing = self._code.ours(SCORING)
        for cell in self._cells.values():
            scoring = cell.scorers, cell.refits, bool(cell.peers)
            cell.stamp = digest(cell.name, cell.source.key, preparing, cell.method.version, scoring)
        entries = []
        for (name, _), columns in self._rows.items():
            cell = self._cells[name]
            code = {
                cell.source.family: cell.source.version,
                f"method {cell.method.spec.name}": cell.method.version,
                "scores": cell.scorers[MAIN],
                **{f"score {own}": cell.scorers[own] for own in cell.scorers if own not in BUILT_IN},
            }
            entries.append(PlannedRow(cell=name, stamp=cell.stamp, columns=columns, code=self._shared(code)))
        return Plan(self._cells, entries, self._declared)

    def _shared(self, value: T) -> T:
        """One object for all the cells that have this value."""
        return self._first_equal.setdefault(repr(value), value)

    def _scorer_version(self, name: str) -> str:
        if name in BUILT_IN:
            return self._code.ours(SCORING)
        if name not in self._declared:
            columns = score_named(name).columns
            for own in (column.name for column in columns):
                if own in _NO_SCORES or own in OUR_COLUMNS or own.startswith(("data.", "params.")):
                    raise InputError(f"{name} declares {own!r}, which is a column of ours. Rename it.")
            self._declared[name] = list(map(asdict, columns))
        return digest(self._code.version(name), self._code.ours(SCORING))

    def _source(self, name: str, settings: Settings, seed: int) -> Source:
        own = {key: value for key, value in settings.items() if key not in SELECTION_KEYS}
        if (key := repr((name, own))) not in self._sources:
            self._sources[key] = find_source(name, own, self._code)
        if (seeded := f"{key} {seed}") not in self._sources:
            self._sources[seeded] = self._sources[key].seeded(seed)
        return self._sources[seeded]

    def _method(self, name: str, params: Settings, k: str | int) -> Method:
        if (key := repr((name, params, k))) not in self._methods:
            method = _declared_method(name, params, self._code)
            if k != "auto":
                with contextlib.suppress(Declined):  # That is a skip, which the cell records.
                    build_estimator(method.spec, params, 2 if isinstance(k, str) else k, 0)
            self._methods[key] = method
        return self._methods[key]


def _landmark_text(landmark: str | float) -> str:
    return landmark if isinstance(landmark, str) else f"{landmark:.15g}"


def _declared_method(name: str, params: Settings, code: CodeReader) -> Method:
    spec = MethodSpec.named(name)
    return Method(spec, params, _method_code(spec, build_estimator(spec, params, None, 0), code))


def _method_code(spec: MethodSpec, estimator: Any, code: CodeReader) -> str:
    if isinstance(estimator, OutsideProgram):
        return digest(
            code.ours(FITTING),
            spec.command,
            [file_digests([file]) for file in estimator.own_files()],
        )
    members = settings_of(spec, estimator).get(spec.members_setting) or {}
    versions = [_declared_method(name, params, code).version for name, params in members.items()]
    return digest(code.ours(FITTING), code.version(spec.estimator), spec.estimator, spec.input, versions)


def _in_cohort(selection: Selection, cohort: str) -> Selection:
    """A view is named for any cohort, or as COHORT.VIEW for those that match COHORT."""

    def own(names: tuple[str, ...]) -> tuple[str, ...]:
        parts = {name: name.rpartition(".") for name in names}
        return tuple(
            view if fnmatchcase(cohort, pattern) else name.removeprefix(f"{cohort}.")
            for name, (pattern, _, view) in parts.items()
        )

    return replace(selection, without=own(selection.without), hold_out=own(selection.hold_out))


def _can_replicate(source: Source, family: Family | None) -> bool:
    """Cohorts that no families.yaml lists are taken for one family. Simulations have none."""
    return not (source.simulator or source.members) and (family is None or source.name in family.independent)


def _peers_of(job: Job, family: Family | None, method: str) -> tuple[str, str]:
    """The family, and a digest of every setting but the cohort."""
    settings = {key: value for key, value in job.data_settings.items() if key != "path"}
    others = replace(job, data=(), method=(method,), data_settings=settings, params={}, scores=(), arm=None)
    return family.name if family else "", digest(repr(others), job.params.get(method, {}))
