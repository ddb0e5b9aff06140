"""Reading R's data files (``.rda``, ``.RData`` and ``.rds``) into pandas."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratabench.cohort.large import frame_of, is_sparse, sparse_floats, sparse_matrix
from stratabench.datasets.r_stream import MISSING_INTEGER, Kind, RObject, parse_r

_ATOMIC = (Kind.LOGICAL, Kind.INTEGER, Kind.REAL, Kind.STRINGS)
_NULL = RObject(Kind.NULL)


@dataclass(frozen=True)
class ExpressionSet:
    """Bioconductor's ExpressionSet or SummarizedExperiment, edgeR's DGEList, limma's EList, or a phyloseq.

    Attributes
    ----------
    values
        The main assay, with samples in rows. This is the transpose of R's ``exprs`` or ``assay``.
    samples
        The table of samples, R's ``pData`` or ``colData``.
    features
        The table of features, R's ``fData`` or ``rowData``.
    assays
        Every assay that is held in memory, by name, from the main one on.
    """

    values: pd.DataFrame
    samples: pd.DataFrame
    features: pd.DataFrame
    assays: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Unread:
    """An object that holds no data, such as a function or a fitted model, or whose class is not known."""

    kind: str


def read_r(path: Path, name: str | None = None) -> Any:
    """Read the object of an ``.rds`` file, or the objects of an ``.rda`` file by their names.

    The content tells the two kinds apart, so the file may have any name. With `name`, only that object of
    an ``.rda`` file is converted and returned. `Converter` says what each object becomes.
    """
    parsed = parse_r(path, lambda size: None)
    return Converter().convert(parsed if name is None else dict(parsed.value)[name])


def attribute_texts(item: RObject, attribute: str) -> list[str]:
    found = item.attributes.get(attribute, _NULL)
    return [text or "" for text in found.value] if found.kind == Kind.STRINGS else []


def _axis(names: RObject, size: int) -> pd.Index:
    return pd.Index(names.value, dtype=object) if names.kind == Kind.STRINGS else pd.RangeIndex(1, size + 1)


def _labelled(values: Any, names: RObject) -> pd.DataFrame:
    rows, columns = map(_axis, names.value or (_NULL, _NULL), values.shape)
    return (
        pd.DataFrame(values, rows, columns)
        if isinstance(values, np.ndarray)
        else frame_of(values, rows, columns)
    )


def _elements(item: RObject) -> dict[str, RObject]:
    """Of a list or an environment. Those without a name of their own are numbered from 1."""
    if item.kind == Kind.ENVIRONMENT:
        return dict(sorted(item.value.items()))
    names = attribute_texts(item, "names") or [""] * len(item.value)
    counts = Counter(names)
    return {
        name if name and counts[name] == 1 else f"{name}{at + 1}": element
        for at, (name, element) in enumerate(zip(names, item.value, strict=True))
    }


@dataclass(frozen=True)
class Converter:
    """From R's objects to those of NumPy and pandas.

    Data frames, matrices with dimnames and `dist` objects become DataFrames, and named vectors become
    Series. Other vectors are arrays. Lists with names become dictionaries. Integers and logical values become
    floats where one of them is missing. Rows without names are numbered from 1, as in R.

    Attributes
    ----------
    finish
        What to make of a data frame, given R's object for each of its plain columns. In the frame that it is
        given, a factor is its text, and any other class is ignored.
    rename
        The names for a data frame's columns. Of columns that then share a name, the last is kept.
    """

    finish: Callable[[pd.DataFrame, Mapping[str, RObject]], pd.DataFrame] = lambda frame, _: frame
    rename: Callable[[pd.Index], pd.Index] = lambda names: names

    def convert(self, item: RObject) -> Any:
        classes, slots = attribute_texts(item, "class"), item.attributes
        if {"data.frame", "sample_data"} & set(classes) and item.kind == Kind.LIST:
            return self._data_frame(item)
        if item.kind in _ATOMIC:
            return self._array(item)
        if item.kind == Kind.NULL:
            return None
        if item.kind == Kind.PAIRS:
            return {name: self.convert(element) for name, element in item.value}
        if item.kind == Kind.LIST and set(classes) <= {"list", "AsIs"}:
            elements = {name: self.convert(element) for name, element in _elements(item).items()}
            return elements if "names" in slots else list(elements.values())
        # Packages derive classes of their own, so the slots tell what an object is.
        if {"listData", "nrows"} <= slots.keys():
            return self._frame(slots["listData"], _axis(slots["rownames"], slots["nrows"].value[0]))
        if classes in (["dgCMatrix"], ["dgeMatrix"]):
            return _labelled(_package_matrix(slots), slots["Dimnames"])
        found = self._experiment(item, classes)
        return found or Unread(
            next(iter(classes), "function" if item.kind == Kind.CLOSURE else item.kind.name.lower())
        )

    def _array(self, item: RObject) -> Any:
        values, slots = _vector(item), item.attributes
        if "dist" in attribute_texts(item, "class"):
            from scipy.spatial.distance import squareform

            labels = _axis(slots.get("Labels", _NULL), int(slots["Size"].value[0]))
            return pd.DataFrame(squareform(values), labels, labels)
        if len(shape := slots["dim"].value if "dim" in slots else ()) > 1:
            values = values.reshape(shape, order="F")
            return (
                _labelled(values, slots["dimnames"]) if values.ndim == 2 and "dimnames" in slots else values
            )
        names = attribute_texts(item, "names")
        return pd.Series(values, names) if names else values

    def _data_frame(self, item: RObject) -> pd.DataFrame:
        rows = item.attributes.get("row.names", _NULL)
        if rows.kind == Kind.INTEGER and len(rows.value) == 2 and rows.value[0] == MISSING_INTEGER:
            return self._frame(item, _axis(_NULL, abs(rows.value[1])))  # R stores 1 to n as NA and n or -n.
        return self._frame(item, pd.Index(_vector(rows)))

    def _frame(self, columns: RObject, rows: pd.Index) -> pd.DataFrame:
        names = self.rename(pd.Index(attribute_texts(columns, "names"), dtype=object))
        named = dict(zip(names, columns.value, strict=False))
        values = dict(pair for name, item in named.items() for pair in self._columns(name, item, len(rows)))
        plain = {name: item for name, item in named.items() if name in values and item.kind in _ATOMIC}
        return self.finish(pd.DataFrame(values, rows), plain)

    def _columns(self, name: str, item: RObject, rows: int) -> Iterator[tuple[str, Any]]:
        """A matrix or frame inside a frame gives several, named as R prints them."""
        if "Rle" in attribute_texts(item, "class"):
            lengths = item.attributes["lengths"].value
            if lengths.sum() != rows:
                raise ValueError(f"its column {name} has the wrong length")
            yield name, _vector(item.attributes["values"]).repeat(lengths)
        elif item.kind in _ATOMIC and len(item.value) == rows:
            yield name, _vector(item)
        elif item.kind == Kind.LIST and len(item.value) == rows and "row.names" not in item.attributes:
            cells = (
                "; ".join(map(str, _vector(cell))) if cell.kind in _ATOMIC else "" for cell in item.value
            )
            yield name, np.array([cell or None for cell in cells], dtype=object)
        elif len(getattr(inner := self.convert(item), "shape", ())) == 2:
            inner = inner if isinstance(inner, pd.DataFrame) else _labelled(inner, _NULL)
            yield from ((f"{name}.{part}", values.to_numpy()) for part, values in inner.items())
        else:
            yield name, np.full(rows, np.nan)

    def _experiment(self, item: RObject, classes: list[str]) -> ExpressionSet | None:
        slots = item.attributes
        if {"assayData", "phenoData", "featureData"} <= slots.keys():
            assays = dict(sorted(_elements(slots["assayData"]).items(), key=lambda pair: pair[0] != "exprs"))
            samples, features = (
                self.convert(slots[name].attributes["data"]) for name in ("phenoData", "featureData")
            )
        elif {"assays", "colData", "elementMetadata"} <= slots.keys():
            assays, samples, features = (
                _assays(slots["assays"]),
                self.convert(slots["colData"]),
                self._rows(slots),
            )
        elif classes in (["DGEList"], ["EList"]):
            parts = _elements(item)
            assays = {name: parts[name] for name in ("counts", "E") if name in parts}
            samples = self.convert(parts.get("samples") or parts.get("targets", _NULL))
            features = self.convert(parts.get("genes", _NULL))
        elif "otu_table" in slots:
            return self._phyloseq(slots)
        else:
            return None
        samples, features = (
            table if isinstance(table, pd.DataFrame) else pd.DataFrame() for table in (samples, features)
        )
        read = [
            (name, _by_sample(self.convert(assay), samples.index, features.index))
            for name, assay in assays.items()
        ]
        if not read or (main := read[0][1]) is None:
            return None
        held = {name: values for name, values in read if values is not None}
        return ExpressionSet(main, samples.set_axis(main.index) if len(samples) else samples, features, held)

    def _phyloseq(self, slots: Mapping[str, RObject]) -> ExpressionSet:
        values, samples, taxa = (self.convert(slots[name]) for name in ("otu_table", "sam_data", "tax_table"))
        if slots["otu_table"].attributes["taxa_are_rows"].value[0]:
            values = values.T
        samples, taxa = (
            table.reindex(names) if isinstance(table, pd.DataFrame) else pd.DataFrame()
            for table, names in ((samples, values.index), (taxa, values.columns))
        )
        return ExpressionSet(values, samples, taxa, {"otu_table": values})

    def _rows(self, slots: Mapping[str, RObject]) -> pd.DataFrame:
        """A ranged experiment keeps the names and the table of its features with their ranges."""
        owner = slots["rowRanges"].attributes if "rowRanges" in slots else slots
        named = owner.get("ranges") or owner.get("partitioning")
        features: pd.DataFrame = self.convert(owner["elementMetadata"])
        names = (named.attributes if named else owner).get("NAMES", _NULL)
        return features.set_axis(names.value) if names.kind == Kind.STRINGS else features


def _assays(item: RObject) -> dict[str, RObject]:
    """Before Bioconductor 3.10 they stood in the environment of a reference class."""
    while "listData" not in item.attributes:
        inner = item.attributes.get(".xData", item)
        fields = inner.value if inner.kind == Kind.ENVIRONMENT else inner.attributes
        if (item := fields.get(".->data") or fields.get("data", _NULL)) is _NULL:
            return {}
    return _elements(item.attributes["listData"])


def _by_sample(assay: Any, samples: pd.Index, features: pd.Index) -> pd.DataFrame | None:
    """The tables of samples and features name an assay, unless they are only numbered."""
    if len(getattr(assay, "shape", ())) != 2:
        return None
    frame = assay if isinstance(assay, pd.DataFrame) else _labelled(assay, _NULL)
    rows, columns = (
        named if named.dtype == object and len(named) == len(own) else own
        for named, own in ((samples, frame.columns), (features, frame.index))
    )
    if is_sparse(frame):
        return frame_of(sparse_floats(sparse_matrix(frame).T), rows, columns)
    return pd.DataFrame(frame.to_numpy().T, rows, columns)


def _package_matrix(slots: Mapping[str, RObject]) -> Any:
    """The general matrices of the package Matrix, sparse and dense."""
    from scipy.sparse import csc_array

    values, shape = _vector(slots["x"]), tuple(slots["Dim"].value.tolist())
    if "p" not in slots:
        return values.reshape(shape, order="F")
    matrix = csc_array((values, slots["i"].value, slots["p"].value), shape)
    matrix.check_format()
    return matrix


def _vector(item: RObject) -> np.ndarray:
    if item.kind == Kind.STRINGS:
        return np.array(item.value, dtype=object)
    values: np.ndarray = item.value
    if "integer64" in attribute_texts(
        item, "class"
    ):  # bit64 keeps long integers, such as barcodes, in the bits of reals.
        values = values.view(np.int64)
    if values.dtype.kind == "f":
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, of which NumPy warns in arithmetic.
        return values
    missing = values == np.iinfo(values.dtype).min
    if "levels" in item.attributes and item.kind == Kind.INTEGER:
        return np.array([None, *_vector(item.attributes["levels"])], dtype=object)[
            np.where(missing, 0, values)
        ]
    return (
        np.where(missing, np.nan, values)
        if missing.any()
        else values.astype(bool)
        if item.kind == Kind.LOGICAL
        else values
    )
