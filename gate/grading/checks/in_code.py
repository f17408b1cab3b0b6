"""The checks that run the user's code: `function` and `command`."""

import math
from typing import Any

from gate.errors import CheckFailed, Rejected
from gate.grading.checks.with_model import Ask, Outcome
from gate.grading.parse_reply import ABSENT, parse_json
from gate.messages import CHECK, Reply, Request
from gate.suites.grading_rules import Check
from gate.suites.types import Case
from gate.text import shorten

_PASSING_SCORE = 0.5
_VERDICTS = ("pass", "pass_", "passed")


async def check_in_code(check: Check, case: Case, text: str, reply: Reply, ask: Ask) -> Outcome:
    """Raises CheckFailed."""
    assert check.code
    calls = [{"name": c.name, "arguments": _parsed(c.arguments)} for c in reply.all_calls]
    given = {"input": case.input, "expect": case.grading.expect, "vars": case.vars}
    given |= {"tool_calls": calls, "history": case.history}
    # A worker passes `input` first, and each of `vars` to a function that has that parameter.
    params = {"input": text, "vars": given} if check.code.function else {"reply": text, **given}
    on_reply = f'The check {check.name}, on the reply "{shorten(text, 80)}"'
    try:
        said = (await ask(Request(CHECK, check.name, (), params=params, app=check.code), 0)).text
    except Rejected as error:
        raise CheckFailed(f"{on_reply}: {error}") from None
    passes, score, reason = _verdict(said)
    if passes is None:
        raise CheckFailed(
            f"{on_reply}: It gave {shorten(said, 100) or 'nothing'}. It should give true "
            "or false, a score from 0 to 1, or an object with `pass`, or only `score` and `reason`."
        )
    gave = "false" if score is None else f"{score:g}"
    problem = None if passes else shorten(reason, 300) or f"{check.name} gave {gave}"
    if score is None:
        return Outcome(problem, float(passes))
    return Outcome(problem, score, ((check.name, score),))


def _parsed(text: str) -> Any:
    return text if (value := parse_json(text or "{}")) is ABSENT else value


def _verdict(said: str) -> tuple[bool | None, float | None, str]:
    """Whether it passes, the score and the reason. A command may print other lines first."""
    last = said.strip().rpartition("\n")[2].strip()
    found = {"True": True, "False": False}.get(last, parse_json(said))
    match parse_json(last) if found is ABSENT else found:
        case [value, str() | None as reason]:
            passes, score = None, value
        case dict(found):
            passes = next((found[key] for key in _VERDICTS if found.get(key) is not None), None)
            # Any other key may hold a verdict, which a passing score would overrule.
            is_read = passes is not None or found.keys() <= {"score", "reason", *_VERDICTS}
            score, reason = found.get("score") if is_read else None, found.get("reason")
        case value:
            passes, score, reason = None, value, None
    if isinstance(score, bool):
        passes, score = score if passes is None else passes, None
    is_score = isinstance(score, int | float) and math.isfinite(score)
    if passes is None and is_score and 0 <= score <= 1:  # 2 out of 5 must not pass.
        passes = score >= _PASSING_SCORE
    is_verdict = isinstance(passes, bool)
    return (
        passes if is_verdict else None,
        min(max(float(score), 0), 1) if is_score else None,
        str(reason or ""),
    )
