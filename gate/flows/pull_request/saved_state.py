"""Packing earlier verdicts and acceptances into the hidden first line of the comment.

The line is trusted only in a comment that our own token wrote.
"""

import base64
import json
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gate.flows.pull_request.record import FORMAT, SavedState, SavedSuite
from gate.report.advice import moved, worst_first
from gate.report.phrases import status_counts
from gate.text import shorten
from gate.verdict.blame.cases import blocking_cases
from gate.verdict.results.check import CaseResult, Status, SuiteResult, Verdict

PREFIX = "<!-- prompt-gate:"
MOST_BYTES = 24_000
_MAX_UNPACKED_BYTES = 5_000_000
_MOST_CASES = ((None, None), (None, 3), (400, 3), (100, 3), (25, 3), (8, 3), (2, 2), (0, 0))
"""For a verdict that the comment shows and for an older one, in the order tried. None is all."""
_WITH_EXAMPLES = 8
_FIRST_LINE = re.compile(rf"{PREFIX}(\w+) ([A-Za-z0-9+/=]*) -->")


def verdict_key(key: str, verdict: Verdict | None, max_calls: int | None) -> str:
    """An inconclusive verdict is reused only under the same call limit."""
    return f"{key}/{max_calls}" if verdict is Verdict.INCONCLUSIVE else key


def marker(identity: str, state: SavedState, hide: Callable[[str], str]) -> str:
    """Drop cases, then older verdicts, until the line fits. `hide` removes secrets from text."""
    results = [(key, saved.to_result()) for key, saved in state.verdicts.items()]
    step, kept = 0, len(results)
    while True:
        shown, older = _MOST_CASES[step]
        verdicts = {
            key: SavedSuite.of(_trim(result, shown if index < len(state.shown) else older))
            for index, (key, result) in enumerate(results[:kept])
        }
        values = state.model_copy(update={"verdicts": verdicts}).model_dump(exclude_defaults=True)
        data = json.dumps(_clean(values, hide), separators=(",", ":")).encode()
        packed = base64.b64encode(zlib.compress(data, 9)).decode()
        if (len(packed) <= MOST_BYTES and len(data) <= _MAX_UNPACKED_BYTES) or not kept:
            return f"{PREFIX}{identity} {packed} -->"
        step, kept = (step + 1, kept) if shown != 0 else (step, kept * 3 // 4)


def read_marker(body: str) -> tuple[str, SavedState] | None:
    """The comment's configuration and its state. A damaged or newer state is read as empty."""
    found = _FIRST_LINE.match(body)
    if not found:
        return None
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(found[2]), _MAX_UNPACKED_BYTES)
        state = SavedState.model_validate_json(data)
    except (ValueError, zlib.error):
        state = SavedState()
    return found[1], state if state.format <= FORMAT else SavedState()


def _clean(value: Any, hide: Callable[[str], str]) -> Any:
    """Remove secrets, which no filter can see once packed, and characters that UTF-8 lacks."""
    if isinstance(value, str):
        return hide(value).encode("utf-8", "replace").decode()
    if isinstance(value, Mapping):
        return {_clean(key, hide): _clean(item, hide) for key, item in value.items()}
    return [_clean(item, hide) for item in value] if isinstance(value, list | tuple) else value


def _trim(result: SuiteResult, max_cases: int | None) -> SuiteResult:
    """Keep the cases that matter most, in their order, and count the others by status."""
    if max_cases is None:
        return result
    ranked = [*worst_first(blocking_cases(result)), *moved(result)]
    ranked += [case for case in result.cases if case.head]
    places = {key: n for n, key in enumerate(list(dict.fromkeys(map(id, ranked)))[:max_cases])}
    cases = [_trim_case(c, places[id(c)] < _WITH_EXAMPLES) for c in result.cases if id(c) in places]
    slices = tuple(found for found in result.slices if found.moved)[:max_cases]
    trimmed = replace(result, cases=tuple(cases), slices=slices, omitted={})
    if not max_cases:
        counts = result.side_by_side and replace(result.side_by_side, losses=(), moves=())
        trimmed = replace(trimmed, warnings=(), notices=(), side_by_side=counts)
    omitted = status_counts(result) - status_counts(trimmed)
    return replace(trimmed, omitted={s: n for s, n in omitted.items() if s is not Status.REMOVED})


def _trim_case(case: CaseResult, with_examples: bool) -> CaseResult:
    examples = case.examples if with_examples else ()
    return replace(case, input=shorten(case.input, 400 if with_examples else 40), examples=examples)
