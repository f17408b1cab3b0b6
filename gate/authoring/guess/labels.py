"""Guess a suite's labels from the answers that its cases expect."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from gate.suites.cases.cells import Cell
from gate.suites.cases.keys import values_of_key
from gate.suites.format.errors import Location
from gate.suites.format.field_types import as_text
from gate.suites.normalize import label_key

_LONGEST_LABEL = 60


def guess_labels(cases: Sequence[Location], field: str | None, prompt: str) -> list[str]:
    """The expected labels, spelled as in the prompt or as in most cases. Empty for free text."""
    expected = [value for case in cases for value in values_of_key(case, "expect")]
    expected = [value.get(field) if isinstance(value, dict) else value for value in expected]
    found = [text.strip() for value in expected for text in _expected(value)]
    alone = {label_key(text) for text in found}
    spellings: dict[str, Counter[str]] = {}
    for text in filter(label_key, found):
        parts = [part.strip() for part in re.split("[;,]", text)]
        for label in parts if all(label_key(part) in alone for part in parts) else [text]:
            spellings.setdefault(label_key(label), Counter())[label] += 1
    labels = sorted(
        max(counts, key=lambda label: (label in prompt, counts[label]))
        for counts in spellings.values()
    )
    return [] if any(len(label) > _LONGEST_LABEL for label in labels) else labels


def _expected(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _expected(item)
    elif isinstance(value, Cell):
        yield from re.split("[|\n]", value)
    elif isinstance(value, str | bool):
        yield str(as_text(value))
