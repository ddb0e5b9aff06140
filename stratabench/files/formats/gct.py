"""The Broad Institute's GCT, versions 1.2 and 1.3: features by samples, with annotations of both."""

import itertools
from dataclasses import replace

import pandas as pd

from stratabench.cohort.columns.raw import RawTable
from stratabench.cohort.reading.settings import FileSettings
from stratabench.errors import InputError
from stratabench.files import limits
from stratabench.files.grid import extent, table_from_rows
from stratabench.files.sheet import Part, Parts, RawSheet, frame_part

FORMAT = "GCT"
_MISSING = ["-666", "na"]  # The Connectivity Map's, which brought version 1.3. In 1.2, -666 is a value.


def parts(sheet: RawSheet) -> Parts | None:
    if len(sheet.head) < 3 or sheet.head[0][0].strip() not in ("#1.2", "#1.3"):
        return None
    sizes = [cell.strip() for cell in sheet.head[1][: extent(sheet.head[1])]]
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise InputError(
            f"{sheet.source}: the second line of a GCT file must give its sizes. Export it again."
        )
    features, samples, *annotations = map(int, sizes)
    limits.require_readable_shape(features, samples, sheet.source)
    beside, above = annotations or (1, 0)  # Version 1.2 has one column, Description.
    rows = (row for row in sheet.rows(literal=True) if any(row))
    header, *described = itertools.islice(rows, 2, 3 + above)
    names = header[1 + beside : extent(header)]

    def read(source: str, settings: FileSettings) -> RawTable:
        body = itertools.islice((row for row in sheet.rows(literal=True) if any(row)), 3 + above, None)
        cells = itertools.chain([["feature", *names]], ([row[0], *row[1 + beside :]] for row in body))
        table = table_from_rows(cells, source, settings)
        if table.numbers.shape != (features, samples):
            raise InputError(
                f"{source} announces {features:,} features and {samples:,} samples, and holds "
                f"{len(table.rows):,} and {len(table.columns):,}. Correct its second line, or export it "
                "again."
            )
        return replace(table, corner=header[0])

    found = {sheet.name: Part(read, FORMAT, {"transpose": True, "missing": _MISSING if annotations else []})}
    if described:
        cells = {row[0]: (row[1 + beside :] + [""] * len(names))[: len(names)] for row in described}
        frame = pd.DataFrame(cells, pd.Index(names, name="sample_id"))
        found[f"{sheet.name}_metadata"] = frame_part(
            frame, FORMAT, role="metadata", transpose=False, missing=_MISSING
        )
    return found
