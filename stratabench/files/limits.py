"""The largest input that is read. Anything past these is refused before it fills memory."""

from pathlib import Path

from stratabench.errors import InputError

MAX_BYTES = 4 * 10**9  # Of one table or archive, unpacked.
MAX_WORKBOOK_BYTES = 10**9
MAX_SETTINGS_BYTES = 2 * 10**7
MAX_CELLS = 5 * 10**8
MAX_SPARSE_CELLS = 10**10
MAX_ROWS = 10**7
MAX_COLUMNS = 2 * 10**6
MAX_SEQUENCES = 20_000
_FEWEST_DENSE_COLUMNS = 2000


def require_at_most(count: int, limit: int, unit: str, source: str | Path) -> None:
    if count > limit:
        raise InputError(
            f"{source} is too large: it holds over {limit:,} {unit}, which is the limit. "
            "Keep only the patients and features that you need."
        )


def require_readable_shape(rows: int, columns: int, source: str | Path) -> None:
    require_at_most(rows, MAX_ROWS, "rows", source)
    require_at_most(columns, MAX_COLUMNS, "columns", source)
    require_at_most(rows * columns, MAX_CELLS, "cells", source)


def require_sparse_shape(rows: int, columns: int, stored: int, source: str | Path) -> None:
    """A sparse matrix is passed over in dense blocks, and only its most variable columns are held dense."""
    require_readable_shape(rows, min(columns, _FEWEST_DENSE_COLUMNS), source)
    require_at_most(columns, MAX_COLUMNS, "columns", source)
    require_at_most(stored, MAX_CELLS, "values that are not 0", source)
    require_at_most(rows * columns, MAX_SPARSE_CELLS, "cells", source)
