"""Columns that are a case's key only if they hold what that key does.

Exports also use these names for counts, lists of names and logs.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.suites.cases.columns import Columns
from gate.suites.readers.files import Files
from gate.suites.requests.images import file_names, names_a_pdf, names_pdfs_to_send


def by_contents(
    columns: Columns, records: Sequence[Any], path: str, files: Files, *, strict: bool
) -> Columns:
    """The columns of one file. With `strict`, it may hold no key that is not used."""
    rows = [record for record in records if isinstance(record, Mapping)]
    roles = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        if not (key := columns.possible_role(name)):
            continue
        values = [row.get(name) for row in rows]
        if strict and not columns.keeps_all:
            meant = True
        elif key == "turns":
            meant = any(_has_turns(row, row.get(name), columns) for row in rows)
        elif key == "tool_results":
            meant = any(isinstance(v, Mapping) and v.keys() & columns.tools for v in values)
        else:
            meant = names_pdfs_to_send(values, path, files)
            if not meant and any(names_a_pdf(n) for value in values for n in file_names(value)):
                columns.notices.append(
                    f"The column {name.strip()} in {path} does not hold paths of PDFs in the "
                    "repository, so no file is sent. Correct it, or add `columns: {files: null}` "
                    "to the suite."
                )
            elif meant and not strict and columns.app and columns.app.function:
                meant = False  # One parameter cannot hold both, and a spare column is a variable.
                columns.notices.append(
                    f"The function gets the column {name.strip()} in {path} as paths. To send it "
                    f"the PDFs themselves, add `columns: {{files: {name.strip()}}}` to the suite. "
                    "To keep the paths, add `columns: {files: null}`."
                )
        if meant:
            roles[name] = key
    return columns.with_roles(roles)


def _has_turns(row: Mapping[str, Any], turns: Any, columns: Columns) -> bool:
    """Beside an input, steps that assert nothing are a log of what was said."""
    beside_input = any(row[name] and columns.role(name) == "input" for name in row)
    keys = {"expect", "checks"} if beside_input else {"input", "expect", "checks"}
    return isinstance(turns, list) and any(isinstance(t, dict) and t.keys() & keys for t in turns)
