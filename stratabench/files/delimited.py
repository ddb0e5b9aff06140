"""Text tables, plain or gzipped: their encoding and separator, and a quick way through those of numbers."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stratabench.cohort.columns.decisions import Answer, Question
from stratabench.cohort.columns.names import names_patients
from stratabench.cohort.columns.raw import (
    MISSING,
    NUMBER,
    RawTable,
    as_typed,
    encode,
    interpret,
    numeric_codes,
)
from stratabench.cohort.reading.settings import NO_IDS, FileSettings
from stratabench.errors import InputError
from stratabench.files import limits
from stratabench.files.grid import (
    REMARKS,
    Row,
    filled_rows,
    find_header,
    first_rows,
    id_position,
    no_table,
    table_from_rows,
)
from stratabench.files.sheet import RawSheet

_SEPARATORS = {"tab": "\t", ",": ",", ";": ";", "|": "|", "space": " "}
_REMARK = re.compile(r"[!^](?!\d)|#(?!\d|.*\t)")  # But #1 is a patient, and QIIME's header starts with #.
_LINE = re.compile(r"[^\r\n]+\r?\n?|\r\n?|\n")  # io.StringIO would copy the text, at four bytes a letter.
_R_STRINGS = re.compile(r'(?:[^"]|"(?:\\"|[^"])*+")*+')
_WORD = re.compile(r"(?!inf|nan)[a-z]+", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"([^,]*,)?[+-]?\d+,\d+\s*")
_LONGEST_TITLE = 400
_BLOCK = 8 << 20
_UNCOUNTED = 256 << 20  # So much of a gzipped file is unpacked before its size is known.
_FEWEST_COLUMNS = 10  # A narrower table may hold codes or labels, which must stay as typed.
_CELLS_AT_ONCE = 60_000
_MOST_ANNOTATIONS = 20
_FEWEST_ANNOTATED = 20_000_000  # Characters. A smaller table with text keeps every cell as typed.


def read_text(path: Path, encoding: str | None = None) -> str:
    from bs4 import UnicodeDammit  # It is slow to import, and often only a worker reads.

    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Save it again, or remove it.")
    if encoding:
        try:
            return _unpacked(path).decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"Cannot read {path} as {encoding}: {error}. Correct `encoding` in cohort.yaml."
            ) from None
    return cast(str, UnicodeDammit(_unpacked(path), user_encodings=["utf-8", "windows-1252"]).unicode_markup)


def _unpacked(path: Path) -> bytes:
    limits.require_at_most(path.stat().st_size, limits.MAX_BYTES, "bytes", path)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with pa.input_stream(path, compression="gzip") as stream:
        data = stream.read(_UNCOUNTED)
        size = len(data)
        while block := stream.read_buffer(_BLOCK):
            size += len(block)
            limits.require_at_most(size, limits.MAX_BYTES, "bytes once unpacked", path)
    if size == len(data):
        return data
    with pa.input_stream(path, compression="gzip") as stream:
        return stream.read(size)


class TextSheet(RawSheet):
    def __init__(self, path: Path, name: str, settings: FileSettings) -> None:
        super().__init__(name, path.name)
        self.path, self.settings = path, settings
        self.text = text = read_text(path, settings.encoding)
        if "\0" in text[:4000]:
            raise InputError(
                f"{path.name} is not a text table. Save it as CSV in UTF-8, or correct its extension."
            )
        is_one_column = settings.id == NO_IDS and not re.search(r"[\t,;|]|\d +-?\d", text[:4000])
        stated = settings.separator or ("tab" if is_one_column else None)
        self._separator = _SEPARATORS[stated] if stated else _separator(text, path.name)
        _require_size(text, self._separator, path.name)

    def rows(self, literal: bool = False) -> Iterator[Row]:
        lines: Iterable[str] = (line[0] for line in _LINE.finditer(self.text))
        if literal and self._separator == "\t":
            yield from map(_split_at_tabs, lines)
            return
        if self._separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        if self.text.startswith('"'):
            lines = map(_with_doubled_quotes, lines)
        try:
            yield from csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError(
                f"{self.source} has a quote that is not closed where it should be: {error}."
            ) from None

    @property
    def height(self) -> int:
        return self.text.count("\n")

    def table(self, source: str, settings: FileSettings) -> RawTable:
        table = _read_matrix(self.text, self._separator, self.rows(), source, settings)
        return table or table_from_rows(self.rows(), source, settings, semicolons=self._separator == ";")


def _split_at_tabs(line: str) -> Row:
    cells = line.rstrip("\r\n").split("\t")
    if '"' not in line:
        return cells
    return [
        cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
        for cell in cells
    ]


def _with_doubled_quotes(line: str) -> str:
    """R's `write.table` puts a backslash before a quote inside a string, where CSV doubles it."""
    return line.replace('\\"', '""') if '\\"' in line and _R_STRINGS.fullmatch(line) else line


def _separator(text: str, source: str) -> str:
    # Both ends of several lines show names and values, however wide the table or its annotations are.
    lines = (line[0][:1000] + line[0][1000:][-1000:] for line in re.finditer(r"[^\r\n]+", text))
    sample = list(itertools.islice(itertools.filterfalse(_REMARK.match, lines), 10))
    whole = (line[0] for line in re.finditer(r"[^\r\n]+", text) if not _REMARK.match(line[0]))
    if mark := _evident_separator(list(itertools.islice(whole, 10)), source):
        return mark
    import clevercsv  # It takes a quarter of a second.

    # Cut lines look ragged, so a mark in every ID would win. But a wide header holds the separator.
    wide = next((line for line in sample if len(line) > _LONGEST_TITLE), None)
    marks = [mark for mark in _SEPARATORS.values() if wide is None or mark in wide]
    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=marks)
    if dialect is None or not dialect.delimiter:
        raise no_table(source)
    return dialect.delimiter


def _evident_separator(lines: list[str], source: str) -> str | None:
    """The mark that every line has as often, outside quotes. Two such marks are a question."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    counts = {mark: {line.count(mark) for line in bare} for mark in "\t,;|"}
    even = {mark: min(found) for mark, found in counts.items() if len(found) == 1 and min(found)}
    if "\t" in even:
        return "\t"
    best = max(even, key=even.__getitem__, default=None)
    if len(rivals := [mark for mark in even if 3 * even[mark] > even[str(best)]]) > 1:
        raise Question(
            f"Every line of {source} has {rivals[0]!r} and {rivals[1]!r} alike, as in {lines[0][:60]!r}. "
            "Which is the separator?",
            source,
            [Answer(f"the separator is {mark!r}", {"separator": mark}) for mark in rivals],
        )
    header, *body = lines or [""]
    is_short = not re.search(r'["\t;|]', header) and (
        "," not in header or names_patients(header.split(",")[0])
    )
    if (
        is_short
        and body
        and all(_DECIMAL_COMMA.fullmatch(line) and line.count(",") == header.count(",") + 1 for line in body)
    ):
        raise Question(
            f"{source} has one cell more in its rows than in its header. Is the last comma of "
            f"{body[0][:60]!r} a decimal mark? If so, save the file with IDs and with semicolons or tabs "
            "as the separator.",
            source,
            [Answer("every comma separates cells", {"separator": ","})],
        )
    return best if sum(even.values()) > 1 else None


def _require_size(text: str, separator: str, source: str) -> None:
    line_end = re.search(r"[\r\n]", text)
    columns = text.count(separator, 0, line_end.start() if line_end else None)
    limits.require_readable_shape(text.count("\n") - 1, columns, source)


def _read_matrix(
    text: str, separator: str, rows: Iterator[Row], source: str, settings: FileSettings
) -> RawTable | None:
    """The table in `text`, or None if it is anything but IDs and numbers. `rows` are the same, split up.

    All values are parsed as one long column, so that the time does not depend on the table's shape.
    """
    head = first_rows(filled_rows(rows))
    is_plain = settings.header and not settings.last_row and settings.id != NO_IDS
    if not is_plain or not any(row[0].strip() for _, row in head):
        return None
    header = find_header([row for _, row in head], source)
    width, mark = len(header.columns), re.escape(separator)
    if width < _FEWEST_COLUMNS or id_position(header, [row for _, row in head], settings, source):
        return None
    if any("\n" in cell for _, row in head[: header.position + 1] for cell in row):
        return None

    absent = {spell(word) for word in (*MISSING, *settings.missing) for spell in (str, str.lower, str.upper)}
    body = [row for _, row in head[header.position + 1 :]]
    beside = _count_annotations(body, absent) if len(text) >= _FEWEST_ANNOTATED else 0
    if any(_WORD.fullmatch(cell) and cell not in absent for row in body[:3] for cell in row[1 + beside :]):
        return None
    first_cells = re.compile(rf'(?:"([^"]*)"|([^"\r{mark}]*)){mark}' * (1 + beside))
    ids, spans, annotations = [], [], []
    for start, end in itertools.islice(_line_spans(text), head[header.position][0], None):
        if match := first_cells.match(text, start, end):
            ids.append(as_typed(match[1] or match[2] or ""))
            spans.append(slice(match.end(), end))
            annotations += [match[2 * at + 3] or match[2 * at + 4] or "" for at in range(beside)]
        elif start < end and not (text.startswith(REMARKS, start) and separator not in text[start:end]):
            return None
    limits.require_readable_shape(len(ids), width, source)

    has_commas = separator == ";" and any("," in cell for row in body for cell in row[1 + beside :])
    decimal = settings.decimal or ("," if has_commas else None)
    options = pyarrow.csv.ConvertOptions(
        column_types={"value": pa.float64()},
        null_values=list(absent),
        decimal_point=decimal or ".",
    )
    numbers, step = np.empty((len(ids), width)), _CELLS_AT_ONCE // width + 1

    def parse(start: int) -> bool:
        lines = [text[span].encode() for span in spans[start : start + step]]
        return _parse(lines, separator.encode(), options, numbers[start : start + step, beside:])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        if not spans or not all(pool.map(parse, range(0, len(spans), step))):
            pool.shutdown(cancel_futures=True)
            return None
    for code in numeric_codes(settings.missing):
        numbers[numbers == code] = np.nan
    table = RawTable(
        source, header.corner, pd.Index(ids, dtype=object), header.columns, numbers, notes=header.notes
    )
    return _annotated(table, annotations, settings.missing, decimal) if beside else table


def _count_annotations(rows: list[Row], absent: set[str]) -> int:
    """The columns after the IDs, up to the last of the first few that holds a word."""
    places = (
        place
        for row in rows
        for place, cell in enumerate(row[1 : 1 + min(_MOST_ANNOTATIONS, len(row) // 4)], 1)
        if cell not in absent and not re.fullmatch(NUMBER, cell.replace(",", "."))
    )
    return max(places, default=0)


def _annotated(table: RawTable, cells: list[str], missing: list[str], decimal: str | None) -> RawTable:
    """Fill in the first columns. All numbers after them share one word, which is null."""
    numbers, own, words = interpret(encode(iter(cells)), missing, decimal, semicolons=False)
    n, beside = len(table.rows), len(cells) // len(table.rows)
    codes = np.full(table.numbers.shape, len(words), np.int32)
    codes[np.isnan(table.numbers)] = -1
    table.numbers[:, :beside], codes[:, :beside] = numbers.reshape(n, beside), own.reshape(n, beside)
    return replace(table, codes=codes, words=pa.concat_arrays([words, pa.nulls(1, words.type)]))


def _line_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield start, end - text.endswith("\r", start, end)
        start = end + 1


def _parse(lines: list[bytes], mark: bytes, options: pyarrow.csv.ConvertOptions, out: np.ndarray) -> bool:
    """Fill `out` with the lines' values, and tell whether each line held just as many numbers."""
    characters = np.frombuffer(bytearray(mark).join([*lines, b""]), np.uint8)
    is_mark = characters == mark[0]
    ends = itertools.accumulate((len(line) + 1 for line in lines), initial=0)
    if any(np.count_nonzero(is_mark[start:end]) != out.shape[1] for start, end in itertools.pairwise(ends)):
        return False
    characters += is_mark * np.uint8((ord("\n") - mark[0]) % 256)
    try:
        column = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(characters)),
            pyarrow.csv.ReadOptions(
                column_names=["value"], use_threads=False, block_size=len(characters) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter="\x1f", ignore_empty_lines=False),
            options,
        )[0]
    except pa.ArrowInvalid:
        return False
    if len(column) != out.size:
        return False
    out[:] = column.to_numpy().reshape(out.shape)
    return True
