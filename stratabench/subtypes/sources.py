"""What `cluster`, `predict` and `validate` take as a cohort in Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stratabench import files
from stratabench.cohort import Cohort

OneCohort: TypeAlias = Cohort | str | Path | pd.DataFrame | Mapping[str, pd.DataFrame]
CohortSource: TypeAlias = OneCohort | Sequence[str | Path]


def as_cohort(source: CohortSource, **reading: Any) -> Cohort:
    """The cohort itself, or what `load_cohort` reads. A lone DataFrame is the view `data`."""
    if isinstance(source, Cohort):
        return source
    return files.load_cohort({"data": source} if isinstance(source, pd.DataFrame) else source, **reading)
