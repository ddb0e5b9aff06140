"""One DataFrame in the types that views have."""

import numpy.typing as npt
import pandas as pd

from stratabench.cohort.validate import require_finite, require_unique
from stratabench.cohort.views import categorical_columns
from stratabench.errors import InputError, some_of


def as_table(data: pd.DataFrame | npt.ArrayLike) -> pd.DataFrame:
    """A DataFrame or array as floats and categories, with every column, and the rows that have a value."""
    frame, source = pd.DataFrame(data).infer_objects(copy=False), "The table"
    require_unique(frame.index, source)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"{source} repeats the columns {some_of(repeated)}. Give each its own name.")
    if all(pd.api.types.is_numeric_dtype(dtype) for dtype in set(frame.dtypes)):
        frame = frame.astype(float, copy=False)
    else:
        numeric = frame.dtypes[~categorical_columns(frame)].map(pd.api.types.is_numeric_dtype)
        if len(numeric):
            frame = frame.astype({column: float if yes else "category" for column, yes in numeric.items()})
    categorical = categorical_columns(frame)
    numbers = frame.loc[:, ~categorical] if categorical.any() else frame
    require_finite(numbers.to_numpy(dtype=float), numbers.index, numbers.columns, source)
    has_values = frame.notna().any(axis=1)
    return frame if has_values.all() else frame[has_values.to_numpy()]
