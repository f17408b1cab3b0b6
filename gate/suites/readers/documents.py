"""Reading a YAML, JSON, JSON Lines or TOML file into values."""

import itertools
import json
import re
from typing import Any

from gate import sandbox
from gate.errors import InputError
from gate.suites.limits import EVALUATION_SECONDS, MAX_CASES, MAX_NESTING, MAX_VALUES
from gate.suites.readers.files import require_whole_characters
from gate.suites.readers.located_values import LocatedList, UnquotedScalar, levels
from gate.suites.readers.yaml import TOO_DEEP, read_yaml

_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{\[]|[^\s,:"{}\[\]]++')


def read_document(text: str, path: str) -> Any:
    """The file extension decides the format. An unknown extension is read as YAML."""
    ending = path.rpartition(".")[2].lower()
    if ending in ("json", "jsonl", "ndjson"):
        if not text.strip():
            return None
        # Values are counted first, because the parser cannot be stopped at a limit.
        if any(itertools.islice(_JSON_VALUE.finditer(text), MAX_VALUES, MAX_VALUES + 1)):
            raise InputError(f"has over {MAX_VALUES:,} values. Split it.", file=path)
        return _read_json(text, path) if ending == "json" else read_json_lines(text, path)
    return _read_toml(text, path) if ending == "toml" else read_yaml(text, path)


def _read_toml(text: str, path: str) -> Any:
    problem = f"takes over {EVALUATION_SECONDS:g} s to read. Split or flatten it."
    slow = InputError(problem, file=path)
    try:
        document = sandbox.call("tomllib", "loads", text, seconds=EVALUATION_SECONDS, exceeded=slow)
    except ValueError as error:
        raise InputError(f"is not valid TOML: {error}. Correct it.", file=path) from None
    try:  # Dates become text, as they are in the other formats.
        return _read_json(json.dumps(document, default=str), path)
    except (RecursionError, ValueError):
        raise InputError(TOO_DEEP, file=path) from None


def read_json_lines(text: str, path: str) -> LocatedList:
    records = LocatedList()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            if len(records) == MAX_CASES:
                raise InputError(f"has over {MAX_CASES:,} records. Split the suite.", file=path)
            records.lines[len(records)] = number
            records.append(_read_json(line.lstrip("\ufeff"), path, number))
    return records


def _read_json(text: str, path: str, line: int | None = None) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for key, value in pairs:
            if key in record:
                problem = f'repeats the key "{key}" in one object. Keep one of them.'
                raise InputError(problem, file=path, line=line)
            record[key] = value
        return record

    try:
        document = json.loads(
            text,
            object_pairs_hook=without_repeats,
            parse_int=UnquotedScalar,
            parse_float=UnquotedScalar,
            parse_constant=lambda _: None,  # pandas writes NaN for an empty cell.
        )
    except json.JSONDecodeError as error:
        if line:
            remedy = "Each line must be one whole JSON object; name a JSON array's file .json."
        elif error.msg == "Extra data":
            remedy = "If it holds one object per line, name it .jsonl."
        else:
            remedy = "JSON needs double quotes and allows no comments or trailing commas."
        problem = f"is not valid JSON at column {error.colno} ({error.msg}). {remedy}"
        raise InputError(problem, file=path, line=line or error.lineno) from None
    except RecursionError:
        raise InputError(TOO_DEEP, file=path, line=line) from None
    for depth, level in enumerate(levels(document)):
        if depth > MAX_NESTING:
            raise InputError(TOO_DEEP, file=path, line=line)
        for value in level:
            if isinstance(value, str):
                require_whole_characters(value, path, line)
    return document
