"""A case's `turns` and `tool_results`, made ready to send before any reply is known."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from gate.errors import InputError
from gate.messages import Turn
from gate.suites.format.errors import Location, suggest
from gate.suites.grading_rules import Grading
from gate.suites.prompts.messages import PromptReader
from gate.suites.requests.app import Application
from gate.suites.types import Case

_SO_FAR = {"role": "assistant", "content": "The conversation so far."}


def read_tool_results(
    given: Mapping[str, Any], offered: Sequence[str] | None, location: Location
) -> dict[str, str]:
    """Each result as the text that is sent. `offered` is None for an application."""
    for name in given:
        if offered is None:
            problem = "is for a prompt. An application runs its own tools, so remove it."
            raise location.error(problem, "tool_results")
        if name not in offered:
            problem = f"is not one of the suite's `tools`. {suggest(name, offered) or 'Add it.'}"
            raise location.error(problem, "tool_results", name)
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in given.items()
    }


def require_results(
    grading: Grading, results: Mapping[str, str], offered: Sequence[str], location: Location
) -> None:
    """A call that gets no result ends the conversation, so only the last turn may ask for one."""
    for check in grading.checks:
        wanted = () if check.traits.forbids(check.value) or check.members else check.tools
        for name in wanted if 0 < check.turn < len(grading.turns) else ():
            if name in offered and name not in results:
                raise location.error(
                    f"turn {check.turn} should call {name}, and the conversation cannot go on "
                    f"without its result. Add `tool_results: {{{name}: ...}}`.",
                    "turns",
                )


def render_turns(prompt: PromptReader | Application, case: Case) -> tuple[Turn, ...]:
    """Each turn is sent as a case would be whose `history` ends with the earlier turns."""
    turns = []
    for text in case.turns:
        if isinstance(prompt, Application):
            turns.append(Turn(prompt.request(text, case.vars, case.history, ()).params["input"]))
            continue
        messages = prompt.render(text, case.vars, (*case.history, _SO_FAR), has_images=False)
        at = messages.index(_SO_FAR) if _SO_FAR in messages else len(messages)
        if not any(message["role"] == "user" for message in messages[at:]):
            raise InputError(
                "has `turns`, and the prompt has no user message for each to go in. Put the "
                "input's placeholder in a last message from the user."
            )
        turns.append(Turn(text, messages[:at], messages[at + 1 :]))
    return tuple(turns)
