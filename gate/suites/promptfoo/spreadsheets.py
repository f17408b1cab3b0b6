"""The tests that a promptfoo config keeps in a CSV file or a workbook."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gate import sandbox
from gate.errors import InputError
from gate.file_tree import MAX_FILE_BYTES
from gate.suites.format.errors import Location
from gate.suites.limits import WORKBOOK_SECONDS
from gate.suites.promptfoo.cells import read_cell
from gate.suites.promptfoo.config import Config

_CELL = re.compile(r'"((?:[^"]++|"")*+)"([^,\r\n]*)|[^,\r\n]+')


def _with_relaxed_quotes(text: str) -> str:
    """Valid CSV for what promptfoo reads: a cell such as `"Hi" she said` keeps its quotes."""

    def quoted(cell: re.Match[str]) -> str:
        rest = (cell[2] or "").replace('"', '""')
        return f'"""{cell[1]}""{rest}"' if rest else cell[0]

    return _CELL.sub(quoted, text)


def read_spreadsheet(path: str, sheet: str, config: Config) -> Iterator[Location]:
    (_, header), *rows = _rows(path, sheet, config) or [(1, [])]
    for line, cells in rows:
        place = Location(path, line=line)
        if any(cells[len(header) :]):
            raise place.error("has more cells than the header. Quote text with commas.")
        if any(cell.startswith("\0") for cell in cells):
            raise place.error("holds an error or a formula. Paste the value in as text.")
        cells += [""] * (len(header) - len(cells))
        with place.at():
            yield replace(place, document=_row(dict(zip(header, cells, strict=False))))


def _rows(path: str, sheet: str, config: Config) -> list[tuple[int, list[str]]]:
    if path.endswith(".xlsx"):
        slow = InputError("takes too long to read. Export the tests as CSV.", file=path)
        reader = "gate.suites.cases.xlsx_cells", "read_sheets", config.files.read(path)
        sheets = sandbox.call(*reader, seconds=WORKBOOK_SECONDS, exceeded=slow)
        if isinstance(sheets, str):
            raise InputError(sheets, file=path)
        by_number = {str(number): rows for number, rows in enumerate(sheets.values(), 1)}
        if (sheet or "1") not in (by_number := by_number | sheets):
            raise InputError(f'has no sheet "{sheet}". Correct the name.', file=path)
        return list(by_number[sheet or "1"])
    csv.field_size_limit(MAX_FILE_BYTES)
    rows = csv.reader(io.StringIO(_with_relaxed_quotes(config.files.text(path))), strict=True)
    try:
        return [(rows.line_num, cells) for cells in rows if "".join(cells).strip()]
    except csv.Error:
        problem = 'has a quote that is not closed. Quote the cell, and double each " inside it.'
        raise InputError(problem, file=path, line=rows.line_num) from None


def _row(cells: dict[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "options": {}, "assert": []}
    cells = {name.strip(): text for name, text in cells.items()}
    for name, text in cells.items():
        if name.startswith("__expected") and text.strip():
            test["assert"].append(read_cell(text) or {"type": "equals", "value": text.strip()})
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = text
        elif name in ("__description", "__providerOutput", "__threshold") and text.strip():
            test[name[2:]] = text
        elif not name.startswith(("__expected", "__config")) and "__expected" in name.lower():
            raise InputError(
                f'promptfoo does not read the column "{name[:80]}" as `__expected`. '
                "Write that in lower case, and separate the columns with commas."
            )
        elif name and not name.startswith("__"):
            test["vars"][name] = text
    for name, text in cells.items():
        if (setting := re.fullmatch(r"__config:__expected(\d*):threshold", name)) and text.strip():
            for assertion in test["assert"][int(setting[1] or 1) - 1 :][:1]:
                assertion["threshold"] = text
    return test
