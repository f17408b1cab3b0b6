"""promptfoo's `__expected` columns in an ordinary case file."""

import re
from collections.abc import Iterable
from typing import Any, NoReturn

from gate.errors import InputError
from gate.suites.promptfoo.assertions import Assertions
from gate.suites.promptfoo.cells import read_cell
from gate.suites.promptfoo.config import FILE, NotCarried


def take_assertions(cells: Iterable[tuple[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """The checks in each column that holds an assertion, and not a plain expected answer."""
    found = {}
    for column, text in cells:
        is_expected = re.fullmatch(r"__expected(\d*)", column.strip())
        if not (is_expected and isinstance(text, str) and text.strip()):
            continue
        # A word alone, such as `cost` or `python`, is a label.
        assertion = None if text.strip().isalpha() else read_cell(text)
        if assertion or is_expected[1]:
            assertion = assertion or {"type": "equals", "value": text.strip()}
            reader = Assertions(_plain, _needs_config, _refuse, _needs_config)
            found[column] = reader.checks([assertion])
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, str) and ("{{" in value or value.startswith(FILE)):
        _needs_config()
    return value


def _needs_config(*_: Any) -> NoReturn:
    raise NotCarried("it needs the variables, the files or the grader of a promptfoo config")


def _refuse(kind: str, reason: str) -> NoReturn:
    raise InputError(
        f"__expected holds the assertion {kind}, which cannot be used here: {reason}. "
        "Write it under the case's `checks`, or run `prompt-gate init` on the promptfoo config."
    )
