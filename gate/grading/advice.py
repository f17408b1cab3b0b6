"""Warnings that a suite's settings do not fit the replies that it gets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gate.grading.labels import exact_label, find_labels
from gate.grading.parse_reply import ABSENT, look_up, read_record, visible_text
from gate.messages import Sample
from gate.suites.grading_rules import Grading, NonAnswer, tool_in_not_contains
from gate.suites.normalize import folded
from gate.suites.types import Case

MANY_UNREADABLE = 0.1
_SHOWN_CHARS = 120
_REMEDIES: dict[str, str] = {
    NonAnswer.NO_LABEL: "If it gives an answer, add that to `answer.labels`. "
    "To count such replies as one of your labels, set `answer.fallback`.",
    NonAnswer.SEVERAL_LABELS: "Set `answer.pattern` to a regular expression whose group is the "
    "answer, or set `answer.pick` to first or last.",
    NonAnswer.INVALID_JSON: "Ask for JSON alone, with `answer.schema` or `params.response_format`. "
    "To read the answer from prose, use `answer.pattern` in place of `answer.field`.",
    NonAnswer.SCHEMA_MISMATCH: "Compare it with `answer.schema`.",
    NonAnswer.TRUNCATED: "Raise `params.max_tokens`, or set `answer.allow_truncated: true`.",
    NonAnswer.UNEXPECTED_TOOL: "If the call is wanted, add a `calls_tool` check.",
}


def grading_warnings(cases: Iterable[tuple[Case, Sequence[Sample]]]) -> list[str]:
    samples = [(case, sample) for case, drawn in cases for sample in drawn]
    return [*_unreadable(samples), *_tools_in_not_contains(samples)]


def _unreadable(samples: Sequence[tuple[Case, Sample]]) -> Iterator[str]:
    unread = [(case, sample) for case, sample in samples if sample.answer in _REMEDIES]
    if not unread or len(unread) < MANY_UNREADABLE * len(samples):
        return
    commonest = Counter(sample.answer for _, sample in unread).most_common(1)[0][0]
    case, sample = next(pair for pair in unread if pair[1].answer == commonest)
    text = visible_text(sample.reply.text)
    shown = " ".join((text or sample.reply.text).split()) or ", ".join(
        f"{call.name}(…)" for call in sample.reply.tool_calls
    )
    if len(shown) > 2 * _SHOWN_CHARS:  # The answer is usually at one end.
        shown = f"{shown[:_SHOWN_CHARS]} … {shown[-_SHOWN_CHARS:]}"
    remedy = _exact_remedy(case.grading, commonest, text) or _REMEDIES[commonest]
    yield (
        f"No answer could be read from {len(unread):,} of {len(samples):,} replies. This one, to "
        f'{case.id}, counts as {commonest}: "{shown}" {remedy}'
    )


def _exact_remedy(grading: Grading, answer: str, text: str) -> str | None:
    """The setting that would read this very reply, where that can be worked out."""
    reading, record = grading.reading, read_record(text)
    if answer == NonAnswer.INVALID_JSON and record.value is not ABSENT:
        return "Set `answer.allow_fences: true`."
    if answer == NonAnswer.INVALID_JSON and reading.schema:
        return "Ask for JSON alone in the prompt. Some servers ignore a schema, in some APIs."
    if answer not in (NonAnswer.NO_LABEL, NonAnswer.SEVERAL_LABELS):
        return None
    if not text:
        return "It has no text besides any reasoning. Check the token limit in `params`."
    for path, value in _texts(record.value):
        if path not in ("", reading.field) and exact_label(
            value, reading.labels or grading.acceptable
        ):
            return f"Set `answer.field: {path}`."
    if reading.field and look_up(record.value, reading.field) is ABSENT:
        return f"It has no field {reading.field}. Correct `answer.field`."
    if reading.pattern:
        return "Check that the group of `answer.pattern` matches the answer in it."
    if not reading.field and (found := find_labels(text, reading.labels)):
        for pick, label in (("first", found[0]), ("last", found[-1])):
            if label in grading.acceptable:
                return (
                    f"If its answer is {label}, set `answer.pick: {pick}` or an `answer.pattern`."
                )
    return None


def _texts(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, f"{path}.{key}" if path else key)
    elif isinstance(value, str):
        yield path, value


def _tools_in_not_contains(samples: Sequence[tuple[Case, Sample]]) -> list[str]:
    """An application's tools are known only once it has called them."""
    names = {
        call.name
        for case, sample in samples
        if case.grading.runs_own_tools
        for call in sample.reply.tool_calls
        for check in case.grading.checks
        if check.kind == "not_contains" and folded(check.value) == folded(call.name)
    }
    return [tool_in_not_contains(name) for name in sorted(names)]
