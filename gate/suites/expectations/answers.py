"""Reading a suite's `answer`, and the answers that its cases expect."""

import re
from typing import Any

from gate.errors import InputError
from gate.suites.cases.cells import Cell, CellList
from gate.suites.expectations.values import flatten, is_matcher, read_pattern, read_schema
from gate.suites.format.errors import Location, suggest
from gate.suites.format.field_types import as_text
from gate.suites.format.suite import AnswerSpec, SuiteSpec
from gate.suites.grading_rules import LONGEST_ANSWER, AnswerRules
from gate.suites.normalize import folded, label_key
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import typed


class Answers:
    def __init__(self, spec: SuiteSpec, location: Location, files: Files) -> None:
        answer = spec.answer or AnswerSpec()
        self._labels: dict[str, str] = {}
        for index, label in enumerate(label.strip() for label in answer.labels):
            if not label_key(label) or label_key(label) in self._labels:
                problem = f'"{label}" is blank or reads the same as an earlier label. Remove it.'
                raise location.error(problem, "answer", "labels", index)
            self._labels[label_key(label)] = label
        if answer.pick and not (answer.labels or answer.pattern):
            raise location.error("needs `answer.labels`. Add them, or remove it.", "answer", "pick")
        if answer.fallback and not (answer.labels or answer.field or answer.pattern):
            problem = "needs `answer.labels` or `answer.field`. Add one, or remove it."
            raise location.error(problem, "answer", "fallback")
        with location.at("answer", "pattern"):
            if answer.pattern and not read_pattern(answer.pattern).groups:
                raise InputError("has no group. Put the part that is the answer in parentheses.")
        with location.at("answer", "schema"):
            schema = None if answer.json_schema is None else read_schema(answer.json_schema, files)
        with location.at("answer", "fallback"):
            fallback = self.label(answer.fallback) if answer.fallback else None
        as_written = answer.model_dump(exclude={"labels", "json_schema", "send_schema", "fallback"})
        labels = tuple(self._labels.values())
        self.reading = AnswerRules(labels, schema=schema, fallback=fallback, **as_written)

    def label(self, value: Any) -> str:
        """The suite's own spelling of a label."""
        text = as_text(value)
        if not isinstance(text, str):
            raise InputError("should be a label or a list of labels.")
        if not self._labels:
            return str(text).strip()
        if label_key(text) not in self._labels:
            hint = suggest(text, self._labels.values())
            raise InputError(f'"{text[:80]}" is not one of `answer.labels`. {hint}')
        return self._labels[label_key(text)]

    def forbidden(self, value: str) -> str:
        """An answer from `require.never`, spelled as grading would spell it."""
        return self.label(value) if self._labels else folded(value)[:LONGEST_ANSWER]

    def expect(self, value: Any) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The acceptable answers, and the other expected fields."""
        fields = {}
        if isinstance(value, CellList) and not self._labels:
            if re.search("['\"]", value.text):
                raise InputError(
                    "could be several right answers, or one answer that is a list. List the "
                    "answers in `answer.labels`, or name the column expect.FIELD for a list in a "
                    "JSON reply. For this very text, put single quotes around the cell."
                )
            value = value.text
        if isinstance(value, Cell) and value.number and self.reading.field and not self._labels:
            value = value.number
        if isinstance(value, dict) and self.reading.field and is_matcher(value, "expect"):
            value = {self.reading.field: value}
        if isinstance(value, dict):
            fields = flatten(value)
            value = fields.pop(self.reading.field, None) if self._labels else None
            if isinstance(value, dict):
                value = value.get("one_of", value)
        if isinstance(value, Cell) and self._labels and label_key(value) not in self._labels:
            value = [part for part in re.split(r"[|;,\n]", value) if part.strip()]
        labels = [] if value is None else value if isinstance(value, list) else [value]
        return tuple(dict.fromkeys(map(self.label, labels))), typed(fields, lossless=True)
