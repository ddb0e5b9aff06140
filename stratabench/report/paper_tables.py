"""A table of text as Word and Excel files, ruled as journals print it."""

from pathlib import Path

import pandas as pd

PAPER_FORMATS = ("docx", "xlsx")
_MOST_PORTRAIT_COLUMNS = 7
# XML cannot hold these control characters.
_CONTROLS = dict.fromkeys([*range(9), 11, 12, *range(14, 32)], " ")


def save_for_paper(frame: pd.DataFrame, caption: str, path: Path) -> None:
    """Write `path` with the suffixes .docx and .xlsx. Every cell is text, so none can be a formula."""
    rows = [[str(cell).translate(_CONTROLS) for cell in row] for row in [frame.columns, *frame.to_numpy()]]
    for row, above in zip(rows[:1:-1], rows[-2:0:-1], strict=True):
        if row[0] == above[0]:
            row[0] = ""
    _save_docx(rows, caption.translate(_CONTROLS), path.with_suffix(".docx"))
    _save_xlsx(rows, caption.translate(_CONTROLS), path.with_suffix(".xlsx"))


def _save_docx(rows: list[list[str]], caption: str, path: Path) -> None:
    import docx
    from docx.enum.section import WD_ORIENT
    from docx.shared import Cm, Pt

    document, width = docx.Document(), len(rows[0])
    page = document.sections[0]
    page.left_margin = page.right_margin = Cm(1.5)
    if width > _MOST_PORTRAIT_COLUMNS:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    font = document.styles["Normal"].font
    font.name, font.size = "Arial", Pt(9 if width <= 10 else 7)
    document.core_properties.author = document.core_properties.comments = ""
    table = document.add_table(len(rows), width, "Light Shading")
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            if text:
                cell.paragraphs[0].add_run().add_text(text)
    document.add_paragraph(f"\n{caption}")
    document.save(str(path))


def _save_xlsx(rows: list[list[str]], caption: str, path: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        heading = book.add_format({"bold": True, "top": 1, "bottom": 1})
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                sheet.write_string(number, column, text, None if number else heading)
        sheet.autofit()
        sheet.freeze_panes(1, 2)
        sheet.write_string(len(rows) + 1, 0, caption)
