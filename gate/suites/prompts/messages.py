"""A suite's messages, and filling them in for one case."""

import copy
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Protocol

from pydantic import InstanceOf

from gate.errors import InputError
from gate.suites.format.errors import Location
from gate.suites.format.messages import HistorySpec, MessageSpec, TurnSpec
from gate.suites.format.suite import SuiteSpec
from gate.suites.prompts.code.texts import Text
from gate.suites.prompts.references import (
    as_application,
    from_root,
    locate,
    read_built,
    read_part,
    read_prompt,
)
from gate.suites.prompts.templates import Template, make_template
from gate.suites.readers.files import Files, require_whole_characters
from gate.suites.readers.located_values import line_of

Message = Mapping[str, Any]


class _BuiltMessage(MessageSpec):
    built: InstanceOf[Text] | str


class PromptReader(Protocol):
    """A suite's own messages, a Prompty or dotprompt file, or a prompt of a promptfoo config."""

    @property
    def text(self) -> str:
        """The unrendered messages and their includes."""

    @property
    def files(self) -> tuple[str, ...]: ...

    @property
    def variables(self) -> Set[str]:
        """The placeholders that a case fills with something other than its input."""

    @property
    def drops_input(self) -> bool: ...

    def render(
        self,
        text: str,
        variables: Mapping[str, Any],
        history: Sequence[Message],
        *,
        has_images: bool,
    ) -> tuple[Message, ...]: ...


def as_message(turn: TurnSpec, content: str | None) -> Message:
    extras = turn.model_dump(include={"name", "tool_calls", "tool_call_id"}, exclude_none=True)
    return {"role": turn.role, "content": content, **extras}


def with_stand_in(location: Location, placeholders: Sequence[str]) -> Location:
    """The suite with a prompt that holds only placeholders, so that the rest of it can be read."""
    document = copy.copy(location.document)
    if not any([document.pop("prompt", None), document.pop("messages", None)]):
        return location
    document.pop("template", None)
    names = [*placeholders, *filter(None, [document.get("input_var")])]
    text = "".join(f"{{{{{name}}}}}" for name in names)
    document["messages"] = [{"role": "system", "text": text or "-"}]
    return replace(location, document=document)


class Prompt:
    def __init__(self, spec: SuiteSpec, location: Location, files: Files) -> None:
        listed = location.document.get("messages")
        if bool(spec.prompt) == bool(listed):
            problem = "give either `prompt` (a file) or `messages` (a list), and not both."
            raise location.error(problem, "prompt")
        self._parts: list[tuple[Message, Template | None]] = []
        self._read: list[str] = []
        messages, home = spec.messages, location.file
        if spec.prompt:
            messages = [MessageSpec(role="system", file=spec.prompt)]
        elif isinstance(listed, str):
            with location.at("messages"):
                messages, self._read = read_messages(listed, files)
            home = from_root(listed, files)
        for index, message in enumerate(messages):
            with location.at(*(("prompt",) if spec.prompt else ("messages", index))):
                template = self._template(message, spec.template, home, files)
            self._parts.append((as_message(message, None), template))
        self._templates = [template for _, template in self._parts if template]
        self._suite_path = location.file
        self._always_sends_input = bool(spec.prompt)
        self._input_var = spec.input_var
        self._names = {name for template in self._templates for name in template.names}
        # If the last message is a user message with placeholders, no input is added after it.
        last, template = self._parts[-1]
        self._ends_with_user_template = last["role"] == "user" and bool(template and template.names)
        require_input_var(spec, self._names, location)

    def _template(
        self, message: MessageSpec, syntax: str | None, home: str, files: Files
    ) -> Template | None:
        if message.file is None:
            text = message.built if isinstance(message, _BuiltMessage) else message.text
            return None if text is None else make_template(text, home, syntax, files)
        source, read = read_prompt(message.file, files)
        self._read += read
        return make_template(source, from_root(message.file, files), syntax, files)

    @property
    def drops_input(self) -> bool:
        return self._ends_with_user_template and self._input_var not in self._names

    @property
    def variables(self) -> set[str]:
        return self._names - {self._input_var}

    @property
    def text(self) -> str:
        sections = [
            (f"[{message['role']}]" if index == 0 else f"[{path}]", source)
            for message, template in self._parts
            for index, (path, source) in enumerate(template.sources.items() if template else ())
        ]
        if len(sections) == 1:
            return sections[0][1]
        return "".join(f"{title}\n{source.rstrip()}\n" for title, source in sections)

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(source for part in self._templates for source in part.sources)

    @property
    def files(self) -> tuple[str, ...]:
        paths = (source.partition("::")[0] for source in self.sources)
        return tuple(
            dict.fromkeys(path for path in (*paths, *self._read) if path != self._suite_path)
        )

    def render(
        self,
        text: str,
        variables: Mapping[str, Any],
        history: Sequence[Message],
        *,
        has_images: bool = False,
    ) -> tuple[Message, ...]:
        """The input fills its placeholder or is added last. History goes before the last turn."""
        has_input = bool(text) or has_images
        if not (has_input or variables or history) and self._names <= {self._input_var}:
            raise InputError("has no `input`. Add one.")
        values = {self._input_var: text, **variables} if has_input else dict(variables)
        messages: list[Message] = [
            {**message, "content": template.render(values)} if template else message
            for message, template in self._parts
        ]
        closes = self._ends_with_user_template
        if text and (self._always_sends_input or not (self._input_var in self._names or closes)):
            messages.append({"role": "user", "content": text})
        elif has_images and messages[-1]["role"] != "user":
            messages.append({"role": "user", "content": ""})
        elif not (has_input or self._names or history):
            raise InputError("has no `input`. Add one.")
        users = [index for index, message in enumerate(messages) if message["role"] == "user"]
        at = users[-1] if users and (has_input or closes) else len(messages)
        return (*messages[:at], *history, *messages[at:])


def require_input_var(spec: SuiteSpec, names: Collection[str], location: Location) -> None:
    if "input_var" in spec.model_fields_set and spec.input_var not in names:
        raise location.error(
            f"the prompt has no placeholder {spec.input_var}, so production would send no "
            "input. Put it back in the prompt, give its new name here, or remove this key.",
            "input_var",
        )


def read_messages(reference: str, files: Files) -> tuple[list[MessageSpec], list[str]]:
    """A list of messages as an application keeps it, and the files that it is built from."""
    path, key = locate(reference, files)
    if built := read_built(path, key, files):
        if built.unread or not built.messages:
            at = f" (see line {built.unread.line})" if built.unread else ""
            raise InputError(
                f"{reference[:200]} has no list of messages that can all be read{at}. For the "
                f"system prompt alone, write `prompt: {reference[:200]}`. {as_application(path)}"
            )
        require_whole_characters("".join(str(text) for _, text in built.messages), path)
        pairs = built.messages
        return [_BuiltMessage(role=r, text=str(t), built=t) for r, t in pairs], built.paths
    items, read = read_part(path, key, files)
    if not (isinstance(items, list) and items and all(isinstance(item, dict) for item in items)):
        raise InputError(
            f"{reference[:200]} should be a list of messages, each with `role` and `content`. "
            "Name the key that holds the list, as in FILE::KEY."
        )
    messages = []
    for index, item in enumerate(items):
        written = {"text" if name == "content" else name: value for name, value in item.items()}
        match written.get("text"):
            case [{"type": "text" | "input_text", "text": str(text)}]:
                written["text"] = text
            case str(text):
                require_whole_characters(text, path)
        turn = Location(path, written, line_of(items, (index,)), f"message {index + 1}")
        messages.append(MessageSpec(**turn.parse(HistorySpec).model_dump()))
    return messages, read
