"""What the readers of Prompty and dotprompt files return."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.suites.prompts.templates import Template

OPTION_NAMES = {
    "allowMultipleToolCalls": "parallel_tool_calls",
    "frequencyPenalty": "frequency_penalty",
    "maxOutputTokens": "max_completion_tokens",
    "presencePenalty": "presence_penalty",
    "reasoningEffort": "reasoning_effort",
    "stopSequences": "stop",
    "topK": "top_k",
    "topP": "top_p",
}


@dataclass(frozen=True)
class ChatFile:
    path: str
    body: str
    template: Template
    split: Callable[[str], list[dict[str, Any]]]
    """Turns the rendered text into messages."""
    settings: Callable[[Collection[str]], dict[str, Any]]
    """The suite keys and request fields that the file sets, side by side. It is given the names
    that the suite sets, so that it need not refuse what will not be used."""
    defaults: Mapping[str, Any]
    optional: Collection[str]
    """Inputs that the file says may be left out."""
    declared: Collection[str] = ()
    """Inputs that the front matter lists, and the body mentions."""
    other_files: tuple[str, ...] = ()
    taken: set[str] = field(default_factory=set)
    """The settings that the suite took from it."""


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
