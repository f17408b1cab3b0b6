"""The JSON values in log files, read as a stream."""

import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gate.errors import InputError
from gate.logs.types import Reason

MAX_VALUE_CHARS = 100_000_000
"""For one line, or for a whole file that is one JSON value."""
_LOG_NAME = re.compile(r"(?i)[^.].*\.(jsonl?|ndjson|log|gz)(\.\d+)?")
_BETWEEN = re.compile(r"[\s,\]\ufeff\x1a\x1e]*")
_decode = json.JSONDecoder(strict=False).raw_decode


def log_files(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        inside = sorted(p for p in path.rglob("*") if _LOG_NAME.fullmatch(p.name) and p.is_file())
        if not (inside or path.is_file()):
            problem = (
                "has no .json, .jsonl, .ndjson, .log or .gz file. Name the files themselves."
                if path.is_dir()
                else "there is no such file. Check the path."
            )
            raise InputError(problem, file=str(path))
        found += inside or [path]
    return list({path.resolve(): path for path in found}.values())


def read_values(path: Path, advance: Callable[[int], object]) -> Iterator[tuple[Any, int, int]]:
    """Each value, or the Reason that it is unreadable, with its line and its length.

    `advance` is told of the bytes that have been read.
    """
    line = 1
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            encoding, reported = json.detect_encoding(stream.peek(4)[:4]), 0
            lines = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            for number, (text, line) in enumerate(_chunks(lines)):
                for value in _values(text) if text else [Reason.TOO_LARGE]:
                    yield value, line, len(text)
                if not number % 256:
                    advance(raw.tell() - reported)
                    reported = raw.tell()
            advance(raw.tell() - reported)
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
        yield Reason.NOT_JSON, line, 0
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check its permissions."
        raise InputError(problem, file=str(path)) from None


def _chunks(lines: io.TextIOWrapper) -> Iterator[tuple[str, int]]:
    """A value starts at the margin, and indented lines continue it. So JSON Lines, indented JSON
    and a row of indented values are read alike, and a bad line spoils only itself.

    A chunk that is too large comes as no text.
    """
    held: list[str] = []
    size, start, number, at_margin = 0, 1, 0, True
    try:
        while line := lines.readline(2**22):
            number += at_margin
            if at_margin and line[0] not in " \t\n}]" and size:
                yield "".join(held), start
                held, size, start = [], 0, number
            size += len(line)
            at_margin = line[-1] == "\n"
            if size <= MAX_VALUE_CHARS:
                held.append(line)
            else:
                held.clear()
    except EOFError:
        yield "".join(held) or " ", start
        raise
    if size:
        yield "".join(held), start


def _values(text: str) -> list[Any]:
    with contextlib.suppress(TypeError, ValueError):
        return [from_json(text)]  # It is faster than `json`, but takes only one value.
    values, at = list[Any](), 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        try:
            value, at = _decode(text, gap.end())
        except (ValueError, RecursionError):
            # A bracket alone opens an array with an item on each line.
            return values + [Reason.NOT_JSON] * (text.strip() != "[")
        values.append(value)
    return values
