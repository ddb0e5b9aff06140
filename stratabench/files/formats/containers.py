"""Tables in binary formats: workbooks, Parquet, AnnData and MuData."""

import re
import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stratabench.cohort.annotated import AnnotatedData, matrix_of, modalities, variables_of_samples
from stratabench.cohort.columns.raw import RawTable, as_names, cell_text
from stratabench.cohort.large import sparse_floats
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError
from stratabench.files import limits, names
from stratabench.files.formats import sheet_parts
from stratabench.files.formats.layers import layered_part
from stratabench.files.sheet import (
    FrameSheet,
    Part,
    Parts,
    RawSheet,
    Reader,
    frame_part,
    table_from_frame,
    table_from_sparse,
    typed,
)

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def workbook_parts(path: Path, stem: str) -> Parts:
    import python_calamine

    try:
        if path.suffix.lower() != ".xls":
            _require_small_sheets(path)
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in workbook.sheet_names
            }
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a readable workbook: {error}. Save it again as xlsx or CSV."
        ) from None
    filled = {name: rows for name, rows in sheets.items() if rows}
    tables = {name: rows for name, rows in filled.items() if not names.is_notes(name)} or filled or {stem: []}

    parts: Parts = {}
    for name, rows in (filled or tables).items():
        is_alone = len(tables) == 1 and name in tables
        cells = [list(map(cell_text, row)) for row in rows]
        sheet = RawSheet(
            stem if is_alone else name, path.name if is_alone else f"{path.name} [{name}]", cells
        )
        parts |= (
            sheet_parts(sheet) if name in tables else {name: Part(sheet.table, unused="it is documentation")}
        )
    return parts


def _require_small_sheets(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_at_most(unpacked, limits.MAX_WORKBOOK_BYTES, "bytes once unpacked", path)
        for name in archive.namelist():
            # A sheet is held whole, from its first cell to its last, however few are filled.
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.require_at_most(columns * int(corner[2]), limits.MAX_CELLS // 5, "cells", path)


def parquet_parts(path: Path, stem: str) -> Parts:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.require_readable_shape(file.metadata.num_rows, file.metadata.num_columns, path.name)
        return sheet_parts(FrameSheet(stem, path.name, file.read().to_pandas()))


def anndata_parts(path: Path, stem: str) -> Parts:
    """The matrix of an `.h5ad` file or of each modality in an `.h5mu`, and every `obs` as metadata."""
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError(f"Reading {path} needs an extra: pip install 'stratabench[anndata]'.") from None

    def read(
        key: str, samples: pd.Index, features: pd.Index, source: str, settings: FileSettings
    ) -> RawTable:
        with h5py.File(path, "r") as file:
            is_dense = isinstance(stored := file[key], h5py.Dataset)
            _require_readable(len(samples), len(features), None if is_dense else len(stored["data"]), path)
            values = anndata.io.read_elem(stored)
        return _matrix(
            values if is_dense else sparse_floats(values, copy=False), samples, features, source, settings
        )

    parts, described = {}, {}
    with h5py.File(path, "r") as file:
        _require_shared_samples(file.attrs.get("axis", 0), path.name)
        for name, group in file["mod"].items() if "mod" in file else [(stem, file)]:
            if not {"obs", "var"} <= group.keys():
                raise InputError(f"{path} is no AnnData or MuData file: it lacks obs or var. Save it again.")
            described[name], var = (anndata.io.read_elem(group[key]) for key in ("obs", "var"))
            stored = {"X": group.get("X"), **group.get("layers", {})}
            layers = {
                layer: partial(read, own.name, described[name].index, var.index)
                for layer, own in stored.items()
                if own is not None and own.attrs.get("encoding-type") != "null"
            }
            parts[name] = _layered(layers, path.name)
        obs = variables_of_samples(anndata.io.read_elem(file["obs"]), described if "mod" in file else {})
    return parts | _obs_parts(obs, stem)


def object_parts(data: AnnotatedData, stem: str) -> Parts:
    """What `anndata_parts` gives of the object's saved file."""

    def read(own: AnnotatedData, layer: str | None, source: str, settings: FileSettings) -> RawTable:
        values = matrix_of(own, source, layer)
        stored = None if isinstance(values, np.ndarray) else values.nnz
        _require_readable(len(own.obs_names), len(own.var_names), stored, source)
        return _matrix(values, own.obs_names, own.var_names, source, settings)

    _require_shared_samples(getattr(data, "axis", 0), stem)
    parts, each = {}, modalities(data, stem)
    for name, own in each.items():
        main = [None] if own.isbacked or getattr(own, "X", None) is not None else []
        layers = [*main, *sorted(filter(None, getattr(own, "layers", ())))]
        parts[name] = _layered({layer or "X": partial(read, own, layer) for layer in layers}, repr(name))
    described = {name: pd.DataFrame(own.obs) for name, own in each.items() if own is not data}
    return parts | _obs_parts(variables_of_samples(pd.DataFrame(data.obs), described), stem)


def _require_shared_samples(axis: int, source: str) -> None:
    if axis == 1:
        raise InputError(
            f"{source} has axis=1, so its parts are sets of samples and not assays. "
            "Join them with anndata.concat."
        )


def _layered(layers: Mapping[str, Reader], source: str) -> Part:
    if not layers:
        raise InputError(f"{source} has no matrix X and no layer. Store the values to cluster in X.")
    return layered_part(layers, "AnnData", {}, has_main="X" in layers)


def _require_readable(rows: int, columns: int, stored: int | None, source: str | Path) -> None:
    if stored is None:
        limits.require_readable_shape(rows, columns, source)
    else:
        limits.require_sparse_shape(rows, columns, stored, source)


def _matrix(
    values: "np.ndarray | csc_array",
    samples: pd.Index,
    features: pd.Index,
    source: str,
    settings: FileSettings,
) -> RawTable:
    rows = samples.rename("sample_id")
    if isinstance(values, np.ndarray):
        return table_from_frame(pd.DataFrame(values, rows, features), source, settings)
    return table_from_sparse(values, rows, features, source, settings)


def _obs_parts(obs: pd.DataFrame, stem: str) -> Parts:
    categories = dict.fromkeys(as_names(obs.select_dtypes("category").columns), "categorical")
    part = typed(frame_part(obs.rename_axis("sample_id")), categories)
    return {f"{stem}_metadata": part} if obs.shape[1] else {}
