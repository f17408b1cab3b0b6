"""Refusing a case whose input makes no difference to its request."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from gate.errors import InputError
from gate.messages import Request
from gate.suites.prompts.messages import PromptReader
from gate.suites.types import Case


def require_input_sent(
    case: Case, prompt: PromptReader, request_for: Callable[[Case], Request]
) -> None:
    """A template may cut or escape the input, so another input is tried where it is not seen."""
    text, messages = case.input, case.request.messages
    if not text or (prompt.drops_input and prompt.variables & case.vars.keys()):
        return  # The case speaks through its variables, and the suite has a warning.
    if any(text in (m["content"] or "") for m in messages) and text not in prompt.text:
        return
    other = None
    with contextlib.suppress(InputError):  # A prompt that fails on another input reads it.
        other = request_for(replace(case, input=f"§ {text[::-1]} §")).messages
    if other == messages:
        raise InputError(
            "its `input` reaches no message, so the model would not see it. Print it in the "
            "prompt, or set `input_var` to the placeholder that it fills, or use `vars` alone."
        )
