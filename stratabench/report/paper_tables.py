"""A table of text as Word and Excel files, ruled as journals print it."""

import io
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from stratabench.report.sheet import text_width
from stratabench.report.wording import readable

PAPER_FORMATS = ("docx", "xlsx")
_PAGE, _MARGIN = (595, 842), 42  # A4, in points.
_PADDING = 12.5  # Word's two margins of a cell, and a little to spare.
_LONGEST_LINE = 12  # In the font's size, beyond a column's longest word.
# In order of preference: on its side or not, the font's size, and the room wanted beyond the longest words.
_LAYOUTS = ((False, 9, 1.25), (True, 9, 1.1), (True, 8, 1.05), (True, 7, 1), (True, 6, 1), (True, 5, 1))
# XML cannot hold these control characters.
_CONTROLS = dict.fromkeys([*range(9), 11, 12, *range(14, 32)], " ")


def save_for_paper(frame: pd.DataFrame, caption: str, path: Path) -> None:
    """Write `path` with the suffixes .docx and .xlsx. Every cell is text, so none can be a formula.

    The first line of `caption` is the title, and the rest are notes. The files carry no date, so that one
    result always gives the same page.
    """
    rows = [[str(cell).translate(_CONTROLS) for cell in row] for row in [frame.columns, *frame.to_numpy()]]
    for row, above in zip(rows[:1:-1], rows[-2:0:-1], strict=True):
        if row[0] == above[0]:
            row[0] = ""
    caption = caption.translate(_CONTROLS)
    if rows[0][0] != "Method":  # A method is cited under its own name.
        rows = [[readable(name), *cells] for name, *cells in rows]
    _save_docx(rows, caption, path.with_suffix(".docx"))
    _save_xlsx(rows, caption.replace("\n", " "), path.with_suffix(".xlsx"))


def _save_docx(rows: list[list[str]], caption: str, path: Path) -> None:
    import docx
    from docx.enum.section import WD_ORIENT
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Pt

    document, (is_turned, size, widths) = docx.Document(), _layout(rows)
    page = document.sections[0]
    page.left_margin = page.right_margin = Pt(_MARGIN)
    page.orientation = WD_ORIENT.LANDSCAPE if is_turned else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = map(Pt, _PAGE[:: -1 if is_turned else 1])
    font = document.styles["Normal"].font
    font.name, font.size = "Arial", Pt(size)
    document.core_properties.author = document.core_properties.comments = ""
    title, _, notes = caption.partition("\n")
    document.add_paragraph().add_run(title).bold = True
    table = document.add_table(len(rows), len(widths), "Light Shading")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text, width in zip(row.cells, texts, widths, strict=True):
            cell.width = Pt(width)
            if text:
                cell.paragraphs[0].add_run().add_text(text)
    for number, row in enumerate(document.element.xpath("//w:tr")):
        row.insert(0, properties := OxmlElement("w:trPr"))
        properties.extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * (number == 0)]))
    for look in document.element.xpath("//w:tblLook"):  # Journals want no shaded rows.
        look.set(qn("w:noHBand"), "1")
        look.set(qn("w:val"), "06A0")
    document.add_paragraph(f"\n{notes}")
    document.save(dated := io.BytesIO())
    with ZipFile(dated) as parts, ZipFile(path, "w") as undated:
        for name in parts.namelist():
            undated.writestr(ZipInfo(name), parts.read(name), ZIP_DEFLATED)


def _layout(rows: list[list[str]]) -> tuple[bool, float, np.ndarray]:
    """Whether the page lies on its side, the font's size, and the columns' widths, all in points.

    No word is broken if any layout allows that. Room that is left over keeps whole cells on one line.
    """
    columns = list(zip(*rows, strict=True))
    # Measured in bold, as the header and the first column are set.
    words = np.array(
        [max(text_width(word, 72, True) for cell in own for word in [*cell.split(), ""]) for own in columns]
    )
    cells = np.array([max(text_width(cell, 72, True) for cell in own[1:] or own) for own in columns])
    for is_turned, size, slack in _LAYOUTS:
        room, least = _PAGE[is_turned] - 2 * _MARGIN, size * words + _PADDING
        if slack * least.sum() <= room:
            break
    wanted = size * np.clip(cells - words, 0, _LONGEST_LINE)
    share = np.clip((room - least.sum()) / max(wanted.sum(), 1), 0, 1)
    return is_turned, size, least * min(room / least.sum(), 1) + share * wanted


def _save_xlsx(rows: list[list[str]], caption: str, path: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(1980, 1, 1)})
        sheet = book.add_worksheet()
        heading = book.add_format({"bold": True, "top": 1, "bottom": 1})
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                sheet.write_string(number, column, text, None if number else heading)
        sheet.autofit()
        sheet.freeze_panes(1, 2)
        sheet.write_string(len(rows) + 1, 0, caption)
