"""What a template's loop makes of text, which is all that a spreadsheet's cell can hold."""

import contextlib
from typing import Any

from gate.errors import InputError
from gate.suites.readers.located_values import typed
from gate.suites.readers.yaml import read_yaml


def written_items(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or the mapping that the text spells out, as JSON, Python or YAML would."""
    # In single quotes, Python and YAML disagree on what a backslash means.
    if text.lstrip().startswith(("[", "{")) and not (
        "\\" in text and "'" in text.partition('"')[0]
    ):
        with contextlib.suppress(InputError):
            items = typed(read_yaml(str(text), ""), lossless=True)
            return items if isinstance(items, list | dict) else None
    return None


def has_words(text: str) -> bool:
    """A blank may be looped over, and so may the marks by which a log's calls are matched."""
    return any(map(str.isalnum, text))


def not_a_list(text: str) -> str:
    return f'it loops over the text {text[:40]!r}, and needs a list such as ["a", "b"]'
