"""Collecting a suite's cases from its own list and its case files."""

from typing import Any

from gate.errors import InputError
from gate.suites.cases.columns import Columns
from gate.suites.cases.contents import by_contents
from gate.suites.cases.csv import read_delimited
from gate.suites.cases.grid import TOO_MANY_CASES, Grid
from gate.suites.cases.keys import closest_key, from_grid, from_record, values_of_key
from gate.suites.cases.xlsx import read_workbook
from gate.suites.format.errors import Location
from gate.suites.limits import MAX_CASES
from gate.suites.prompts.references import locate
from gate.suites.readers.documents import read_document
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import line_of

_DOCUMENTS = ("yaml", "yml", "json", "jsonl", "ndjson")


def gather_cases(
    entries: Any, suite: Location, files: Files, columns: Columns, *, needs_expectation: bool
) -> tuple[list[Location], list[str]]:
    """The location and mapping of each case, and the paths of the case files."""
    locations: list[Location] = []
    paths, listed = [], set()
    for index, entry in enumerate(entries if isinstance(entries, list) else [entries]):
        if isinstance(entry, str):
            if (source := locate(entry, files)) in listed:
                raise suite.error("is listed twice. Remove one.", "cases", index)
            listed.add(source)
            paths.append(source[0])
            with suite.at("cases", index) if isinstance(entries, list) else suite.at("cases"):
                locations += read_cases(entry, files, columns, needs_expectation=needs_expectation)
        elif entry is not None:
            line = line_of(suite.document, ("cases", index))
            record = Location(suite.file, entry, line)
            own = by_contents(columns, [entry], suite.file, files, strict=True)
            locations.append(from_record(record, index, own, strict=True))
        if len(locations) > MAX_CASES:
            raise suite.error(TOO_MANY_CASES, "cases")
    if not locations:
        raise suite.error(f"{' and '.join(paths)} has no cases. Add at least one.".strip(), "cases")
    return locations, paths


def read_cases(
    reference: str, files: Files, columns: Columns, *, needs_expectation: bool
) -> list[Location]:
    """With `needs_expectation`, a file is refused if we cannot tell which column is `expect`."""
    path = locate(reference, files)[0]
    ending = path.rpartition(".")[2].lower()
    if ending in _DOCUMENTS:
        records = _records(read_document(files.text(path), path), path)
        strict = ending in ("yaml", "yml")
        columns = by_contents(columns, [r.document for r in records], path, files, strict=strict)
        locations = [from_record(r, i, columns, strict=strict) for i, r in enumerate(records)]
        names, line = list(dict.fromkeys(key for r in records for key in r.document)), None
        if records and not strict:
            with Location(path).at():
                columns.require_chosen(names)
    else:
        grid = read_grid(reference, files, columns)
        if grid is None:
            raise InputError(
                f"{path} is not a YAML, JSON, JSONL, CSV, TSV or xlsx file. Save it as one."
            )
        rows = [dict(zip(grid.header, cells, strict=False)) for _, cells in grid.rows]
        columns = by_contents(columns, rows, path, files, strict=False)
        locations = list(from_grid(grid, path, columns))
        names, line = grid.header, grid.header_line
    if locations and not (
        columns.expect_is_chosen or any(values_of_key(c, "expect") for c in locations)
    ):
        with Location(path, line=line).at():
            _refuse_lost_expectation(names, columns, needs_expectation, ending in _DOCUMENTS)
    return locations


def _refuse_lost_expectation(names: list[str], columns: Columns, needed: bool, keys: bool) -> None:
    """No case has an expected answer. Refuse the file if one of its columns may hold them."""
    names = [name.strip() for name in names if name.strip()]
    for name in names:
        if columns.may_be_expectation(name, needed=needed):
            raise InputError(
                f'"{name}" could hold the expected answer or the id. If it is the answer, use '
                f"`columns: {{expect: {name}}}`. If it is not, rename it, or set `expect` to null "
                "under `columns`."
            )
    unused = [name for name in names if columns.role(name) in (None, "tags")]
    # A misspelled key is reported with its case, which gives a more precise message.
    misspelled = keys and "expect" in map(closest_key, unused)
    if needed and unused and not misspelled:
        raise InputError(
            f"no column is known to hold the expected answer; the unused ones are "
            f"{', '.join(unused[:10])}. Name it in the suite, as in "
            f"`columns: {{expect: {unused[-1]}}}`, or write null there to judge stability alone."
        )


def read_grid(reference: str, files: Files, columns: Columns) -> Grid | None:
    """Returns None if the file is not a spreadsheet."""
    path, sheet = locate(reference, files)
    if path.lower().endswith((".xlsx", ".xlsm")):
        return read_workbook(files.read(path), path, sheet, columns)
    if path.lower().endswith((".csv", ".tsv", ".txt")):
        return read_delimited(files.read(path), path, columns)
    return None


def _records(document: Any, path: str) -> list[Location]:
    if isinstance(document, dict):
        lists = [
            value
            for value in document.values()
            if isinstance(value, list) and all(isinstance(item, dict) for item in value)
        ]
        if "cases" in document or (len(lists) == 1 and "input" not in document):
            document = document.get("cases", lists[0] if lists else None)
    if document is not None and not isinstance(document, list):
        raise InputError("should be a list of cases, each with an `input`.", file=path)
    if len(document or ()) > MAX_CASES:
        raise InputError(TOO_MANY_CASES, file=path)
    return [
        Location(path, record, line_of(document, (index,)))
        for index, record in enumerate(document or ())
    ]
