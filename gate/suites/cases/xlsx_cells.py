"""An xlsx file's cells as text. It runs through `gate.sandbox`, since a small zip can be huge."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from gate.file_tree import MAX_FILE_BYTES
from gate.suites.cases.grid import UNREADABLE_CELL, Row
from gate.suites.cases.number_formats import shown_number
from gate.suites.limits import MAX_VALUES

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_RANGE = re.compile(rb'<(?:mergeCell|hyperlink) [^<>]*?ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')


def read_sheets(data: bytes) -> dict[str, list[Row]] | str:
    """The numbered rows of each visible sheet, or a message that says what is wrong."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
            if sum(part.file_size for part in parts) > MAX_FILE_BYTES:
                return f"unpacks to over {MAX_FILE_BYTES // 2**20} MiB. Export the cases as CSV."
            markup = [archive.read(part) for part in parts]
        if sum(map(_count_cells, markup)) > MAX_VALUES:
            return f"has over {MAX_VALUES:,} cells, merged ones included. Export the cases as CSV."
        with warnings.catch_warnings(action="ignore"):
            values = formulas = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
            if any(map(_FORMULA.search, markup)):
                formulas = openpyxl.load_workbook(io.BytesIO(data))
        return {
            sheet.title: _rows(sheet, formulas[sheet.title])
            for sheet in values.worksheets
            if sheet.sheet_state == "visible"
        }
    except MemoryError:
        raise
    except Exception:
        return "is not an xlsx workbook, or is protected by a password. Export it as CSV."


def _count_cells(markup: bytes) -> int:
    """Count the cells that openpyxl would create for this XML, without parsing it."""
    cells = markup.count(b"<c ") + markup.count(b"<c>")
    for reference in _RANGE.findall(markup):
        size = CellRange(reference.decode()).size
        cells += size["columns"] * size["rows"]
    return cells


def _rows(sheet: Any, formulas: Any) -> list[Row]:
    # Only the cells that exist: one formatted cell far away makes the sheet's grid enormous.
    texts = {
        at: _text(cell, formulas.cell(*at).data_type == "f") for at, cell in sheet._cells.items()
    }
    for merged in sheet.merged_cells.ranges:  # Each row of a merged cell gets its text.
        for row in range(merged.min_row, merged.max_row + 1):
            texts[row, merged.min_col] = texts.get((merged.min_row, merged.min_col), "")
    rows: dict[int, list[str]] = {}
    for (row, column), text in sorted(texts.items()):
        if text:
            cells = rows.setdefault(row, [])
            cells += [""] * (column - 1 - len(cells)) + [text]
    width = max(map(len, rows.values()), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in rows.items()]


def _text(cell: Any, is_formula: bool) -> str:
    value = cell.value
    if cell.data_type == "e" or (value is None and is_formula and cell.data_type == "n"):
        return f"{UNREADABLE_CELL}{value or 'a formula with no saved result'}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return shown_number(value, cell.number_format)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unescape(str(value)).replace("\r\n", "\n") if value is not None else ""
