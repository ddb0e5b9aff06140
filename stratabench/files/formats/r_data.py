"""The tables in R's `.rds` and `.rda` files. `datasets.r_files` reads the objects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratabench.cohort.columns.annotations import RANKS
from stratabench.cohort.columns.raw import RawTable, as_names, numbered
from stratabench.cohort.reading.settings import FileSettings
from stratabench.datasets.r_files import Converter, ExpressionSet, Unread, attribute_texts
from stratabench.datasets.r_stream import Kind, RObject, parse_r
from stratabench.errors import InputError
from stratabench.files import limits, names
from stratabench.files.formats.layers import layered_part
from stratabench.files.formats.value_labels import labelled_parts
from stratabench.files.locate import stem_of
from stratabench.files.sheet import Part, Parts, Reader, frame_part, noted, typed

SUFFIXES: tuple[str, ...] = (".rds", ".rda", ".rdata")
FORMAT = "a Bioconductor object"
_LABELS = "value labels"
_SECONDS = {"Date": 86_400, "POSIXct": 1}
_LAST_SECOND = 9e9  # Pandas holds the years 1678 to 2261.


def r_parts(path: Path, stem: str) -> Parts:
    """A file's only table is named after the file, and each of several after its object."""
    require_size = partial(
        limits.require_at_most, limit=limits.MAX_BYTES, unit="bytes once unpacked", source=path
    )
    try:
        found = dict(_leaves(Converter(_with_classes, numbered).convert(parse_r(path, require_size)), ()))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a readable R data file: {error}. Save it again from R.") from None
    tables = {keys: value for keys, value in found.items() if not _why_no_table(value)}
    others = defaultdict(list)
    for keys in (keys for keys in found if keys not in tables):
        others[_why_no_table(found[keys])].append("$".join(keys) or "it")
    passed = "; ".join(
        f"{first} {why}" + f", like {len(rest):,} more" * bool(rest) for why, (first, *rest) in others.items()
    )
    main = [keys for keys, value in tables.items() if not isinstance(value, pd.Series)]
    last_names = Counter(keys[-1:] for keys in tables)
    parts: Parts = {}
    for keys, value in tables.items():
        if main == [keys] or len(tables) == 1:
            name, source = stem, path.name
        else:
            is_clear = (
                last_names[keys[-1:]] == 1 and not keys[-1].isdigit() and (len(main) != 1 or keys[-1] != stem)
            )
            name = keys[-1] if is_clear else "_".join([stem, *keys[keys[0] == stem and len(keys) > 1 :]])
            source = f"{path.name} [{name.removeprefix(f'{stem}_')}]"
        parts |= _parts(value, name, source)
    if not parts:
        return {stem: Part(partial(_refuse, passed), unused=passed, is_table=False)} if passed else {}
    first = min(parts, key=lambda name: bool(parts[name].unused))
    return (
        parts | {first: noted(parts[first], f"what is no table was passed over: {passed}.")}
        if passed
        else parts
    )


def redundant_files(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """An object is often saved twice: for R, and as text for everything else."""
    others = {stem_of(path): path.name for path in paths if path.suffix.lower() not in SUFFIXES}
    for path in paths:
        if path.suffix.lower() in SUFFIXES and path.stem in others:
            yield path.name, f"{others[path.stem]} has the same name"


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The objects within lists, each with the names that lead to it. R hides names such as `.Random.seed`."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            if not str(key).startswith("."):
                yield from _leaves(inner, (*keys, str(key)))
    elif value is not None:
        yield keys, value


def _why_no_table(value: Any) -> str:
    if isinstance(value, Unread):
        return f"is of the class {value.kind}"
    if isinstance(value, np.ndarray):
        return {1: "is a vector without names", 2: "is a matrix without dimnames"}.get(
            value.ndim, "is an array"
        )
    return "is empty" if getattr(value, "empty", False) else ""


def _refuse(why: str, source: str, _: FileSettings) -> RawTable:
    raise InputError(f"{source} holds no table: {why}. Save a data frame, or a matrix with dimnames.")


def _parts(value: Any, name: str, source: str) -> Parts:
    if isinstance(value, pd.Series):  # It may hold known classes, and as well a weight for each gene.
        return {
            name: Part(
                frame_part(value.to_frame(name)).read, unused="" if names.role_of(name) else "it is a vector"
            )
        }
    if isinstance(value, ExpressionSet):
        return _experiment_parts(value, name, source)
    if _LABELS not in value.attrs:  # A matrix, whose first column holds no IDs.
        return {name: frame_part(value)}
    return _frame_parts(value, name, source)


def _frame_parts(frame: pd.DataFrame, name: str, source: str) -> Parts:
    labels = frame.attrs.pop(_LABELS, {})
    factors = dict.fromkeys(as_names(frame.select_dtypes("category").columns), "categorical")
    return {key: typed(part, factors) for key, part in labelled_parts(name, source, frame, labels).items()}


def _experiment_parts(experiment: ExpressionSet, name: str, source: str) -> Parts:
    assays = {
        key: frame_part(values.rename_axis("sample_id")).read for key, values in experiment.assays.items()
    }
    if "otu_table" in assays and not experiment.features.empty:
        assays["otu_table"] = partial(_with_lineages, assays["otu_table"], experiment.features)
    scale = {"transform": "counts"} if list(assays) == ["counts"] else {}
    parts = {name: layered_part(assays, FORMAT, {"transpose": False} | scale)}
    samples = experiment.samples.rename_axis("sample_id")
    if samples.columns.astype(str).str.endswith(":ch1").any():  # GEOquery also keeps them unparsed.
        samples = samples.loc[:, ~samples.columns.str.startswith("characteristics_ch")]
    if not samples.empty:
        own = f"{name}_metadata"
        described = _frame_parts(samples, own, source)[own]
        parts[own] = Part(described.read, FORMAT, {"role": "metadata", "transpose": False})
    return parts


def _with_lineages(read: Reader, taxonomy: pd.DataFrame, source: str, settings: FileSettings) -> RawTable:
    """For `rank`, each taxon's name gets its lineage from phyloseq's table, in QIIME's spelling."""
    table = read(source, settings)
    ranks = {name: own[0] for name in taxonomy if (own := str(name).lower()) in RANKS}
    if not (settings.rank and ranks):
        return table
    taxa = taxonomy[list(ranks)].fillna("").astype(str).replace(r"^\w__", "", regex=True)
    lineages = (";".join(map("{}__{}".format, ranks.values(), row)) for row in taxa.to_numpy())
    return replace(table, columns=pd.Index(list(map("{} {}".format, table.columns, lineages)), dtype=object))


def _with_classes(frame: pd.DataFrame, columns: Mapping[str, RObject]) -> pd.DataFrame:
    """Factors as categories and dates as dates. The labels that haven took from SPSS or Stata go along."""
    labels, changed = {}, {}
    for name, column in ((name, own) for name, own in columns.items() if own.attributes):
        classes, slots = attribute_texts(column, "class"), column.attributes
        if "factor" in classes:
            changed[name] = frame[name].astype("category")
        elif clock := next((own for own in classes if own in _SECONDS), None):
            changed[name] = _dates(frame[name] * float(_SECONDS[clock]), attribute_texts(column, "tzone"))
        elif "labels" in slots and slots["labels"].kind in (Kind.INTEGER, Kind.REAL, Kind.STRINGS):
            labels[name] = dict(
                zip(slots["labels"].value, attribute_texts(slots["labels"], "names"), strict=False)
            )
        if "na_values" in slots or "na_range" in slots:
            absent = frame[name].isin(slots["na_values"].value if "na_values" in slots else ())
            absent |= frame[name].between(*slots["na_range"].value) if "na_range" in slots else False
            changed[name] = frame[name].mask(absent)
    for name, values in changed.items():
        frame[name] = values
    frame.attrs[_LABELS] = labels
    return frame


def _dates(seconds: pd.Series, zones: list[str]) -> pd.Series:
    known = seconds.abs() < _LAST_SECOND  # Given a NaN among seconds, pandas now and then overflows.
    moments = pd.to_datetime(seconds.where(known, 0), unit="s", utc=True).where(known)
    with suppress(LookupError):  # Without a known zone, they stay in UTC.
        moments = moments.dt.tz_convert(zones[0] or "UTC")
    return moments.dt.tz_localize(None)
