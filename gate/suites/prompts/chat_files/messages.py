"""Filling in a Prompty or dotprompt file for one case."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from gate.errors import InputError
from gate.messages import Request
from gate.suites.format.errors import Location
from gate.suites.format.field_types import Role
from gate.suites.format.suite import SuiteSpec
from gate.suites.prompts.chat_files.options import corrections
from gate.suites.prompts.chat_files.types import ChatFile
from gate.suites.prompts.engines.types import HISTORY, IMAGE
from gate.suites.prompts.messages import Message, require_input_var
from gate.suites.prompts.templates import missing_variables
from gate.suites.readers.files import Files

_PRINTED = re.compile(r"\{\{[-~{&\s]{0,20}(?:json +)?(\w+)")
_CONDITION = re.compile(r"\{%[^{}]*|\{\{~? *(?:[#^]|else )[^{}]*|\{\{[^{}]*(?:default| if | or )")


def input_names(chat: ChatFile) -> set[str]:
    """The variables that a case may give. Its history and images come from its own keys."""
    marks = {name for name, value in chat.defaults.items() if value in (HISTORY, IMAGE)}
    return {*chat.template.names, *chat.declared} - marks


def _needed_names(chat: ChatFile) -> set[str]:
    """The variables that a case must give. The real renderers would leave a silent gap."""
    sources = "\n".join(chat.template.sources.values())
    guarded = {word for tag in _CONDITION.findall(sources) for word in re.findall(r"\w+", tag)}
    printed = chat.template.names.intersection(_PRINTED.findall(chat.body))
    return printed - guarded - {*chat.optional, *chat.defaults}


class ChatPrompt:
    def __init__(self, chat: ChatFile, spec: SuiteSpec, location: Location, files: Files) -> None:
        if location.document.get("messages"):
            raise location.error("is given by the prompt's file. Remove it.", "messages")
        self._chat, self._input_var = chat, spec.input_var
        self._whole = files.text(chat.path)
        self._needed = _needed_names(chat)
        self.names = input_names(chat)
        self.variables = self.names - {spec.input_var}
        self.drops_input = False
        require_input_var(spec, self.names, location)

    @property
    def text(self) -> str:
        parts = list(self._chat.template.sources.items())[1:]
        return self._whole + "".join(f"\n[{path}]\n{source}" for path, source in parts)

    @property
    def files(self) -> tuple[str, ...]:
        return (*self._chat.template.sources, *self._chat.other_files)

    def corrections(self, request: Request) -> dict[str, Any]:
        return corrections(self._chat, request)

    def render(
        self,
        text: str,
        variables: Mapping[str, Any],
        history: Sequence[Message],
        *,
        has_images: bool = False,
    ) -> tuple[Message, ...]:
        """An input with no placeholder is added last, unless the file has a user message there."""
        chat = self._chat
        given = {self._input_var: text, **variables} if text or has_images else variables
        if missing := sorted(self._needed - given.keys()):
            raise missing_variables(chat.path, missing, could_be_input=bool(text))
        rendered = chat.template.render({**chat.defaults, **given})
        if IMAGE in rendered and not has_images:
            raise InputError(f"{chat.path} sends an image. Give the case `images`.")
        messages: list[Message] = [*chat.split(rendered.replace(IMAGE, ""))]
        if odd := {message["role"] for message in messages} - set(get_args(Role)):
            raise InputError(f"has the role {min(odd)}. Use system, user or model.", file=chat.path)
        closed = bool(messages) and messages[-1]["role"] == "user"
        closed = closed and messages[-1]["content"] != HISTORY
        if text and self._input_var not in self.names:
            if closed and self.names:
                raise InputError(
                    f"{chat.path} has no placeholder {self._input_var}, so the input would not be "
                    f"sent. Set `input_var` to one of: {', '.join(sorted(self.names)[:20])}."
                )
            messages.append({"role": "user", "content": text})
        elif has_images and not closed:
            messages.append({"role": "user", "content": ""})
        if not messages:
            raise InputError("has no `input`. Add one.")
        marks = [at for at, message in enumerate(messages) if message["content"] == HISTORY]
        at = marks[0] if marks else len(messages) - (messages[-1]["role"] == "user")
        later = [message for message in messages[at:] if message["content"] != HISTORY]
        return (*messages[:at], *history, *later)
