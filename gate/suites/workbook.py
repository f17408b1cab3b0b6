"""An xlsx file's cells as text. It runs through `gate.bounded`, since a small zip can be huge."""

import datetime
import io
import re
import warnings
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

Sheet = list[tuple[int, list[str]]]


def read_sheets(data: bytes) -> dict[str, Sheet] | str:
    """The visible sheets' numbered rows, or what is wrong with the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            values = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
            formulas = openpyxl.load_workbook(io.BytesIO(data))
    except MemoryError:
        raise
    except Exception:
        return "is not an xlsx workbook, or is protected by a password. Export it as CSV."
    return {
        sheet.title: _rows(sheet, formulas[sheet.title])
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }


def _rows(sheet: Any, formulas: Any) -> Sheet:
    # Only the cells that exist: one formatted cell far away makes the sheet's grid enormous.
    texts = {
        at: _text(cell, formulas.cell(*at).data_type == "f") for at, cell in sheet._cells.items()
    }
    for merged in sheet.merged_cells.ranges:  # A label merged down several rows is each row's.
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
        return f"\0{value or 'a formula with no saved result'}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if pattern := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format):
            decimals = len(pattern[2] or "")
            return f"{value:0{len(cell.number_format)}.{decimals}f}"
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unescape(str(value)).replace("\r\n", "\n") if value is not None else ""
