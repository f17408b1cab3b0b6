"""Show what a new suite sends and how it grades, so that a wrong guess is seen before any call."""

import json
import textwrap

from gate.suites.grading_rules import Grading
from gate.suites.types import Case
from gate.text import shorten

_EDGE_CHARS = 400
"""A long message is shown by its start and its end, where the input usually is."""


def preview(case: Case, *, graded: bool) -> list[str]:
    request = case.request
    settings = {"temperature": request.temperature, **request.params}
    shown = [
        f"{name} {shorten(json.dumps(value, ensure_ascii=False), 60)}"
        for name, value in settings.items()
        if value is not None
    ]
    shown += [] if request.api == "chat" else [f"through the {request.api.title()} API"]
    lines = [f"The first case sends this to {', '.join([request.model, *shown])}:"]
    if request.app:
        lines = [f"The first case gives this to {request.model}:", f"  {', '.join(shown)}"]
    for message in request.messages:
        text = _ends(str(message["content"] or "").strip("\n"))
        lines += [f"  [{message['role']}]", textwrap.indent(text, "    ")]
    lines += [f"  [{'PDF' if image.is_pdf else 'image'}] {image.path}" for image in request.images]
    lines += [f"  That is the first of {len(case.turns)} turns."] * (len(case.turns) > 1)
    if not graded:
        return [*lines, "Its reply cannot be graded yet: it has no expected answer and no checks."]
    if case.side_by_side_only:
        return [*lines, "No answer is expected. The judge sees it when an edit changes the reply."]
    return [*lines, " ".join(_grading(case.grading))]


def _ends(text: str) -> str:
    hidden = len(text) - 2 * _EDGE_CHARS
    if hidden < _EDGE_CHARS:
        return text
    return f"{text[:_EDGE_CHARS]}\n[… {hidden:,} more characters …]\n{text[-_EDGE_CHARS:]}"


def _grading(grading: Grading) -> list[str]:
    reading, sentences = grading.reading, []
    if reading.field:
        sentences.append(f'The answer is the field "{reading.field}" of a JSON reply.')
    elif reading.labels:
        sentences.append("The answer is the label that the reply gives.")
    if grading.acceptable or grading.fields:
        sentences.append(f"The expected answer is {shorten(grading.expected, 200)}.")
    if grading.checks:
        names = "; ".join(check.name for check in grading.checks)
        sentences.append(f"The reply must pass: {shorten(names, 300)}.")
    if not grading.judges_accuracy:
        sentences.append("No answer is expected, so only its stability is judged.")
    return sentences
