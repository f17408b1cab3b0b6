"""Filling in a promptfoo prompt for one case."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gate.errors import InputError
from gate.messages import Request
from gate.suites.javascript import dump
from gate.suites.promptfoo.config import FILE, IMAGE, Config, NotCarried, mapping
from gate.suites.promptfoo.nunjucks import PLACEHOLDER, render, render_text, written
from gate.suites.promptfoo.prompts import Source
from gate.suites.promptfoo.tests import variable
from gate.suites.promptfoo.wire import TextPrompt, corrections
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import each_text, typed
from gate.suites.readers.yaml import read_yaml

Message = Mapping[str, Any]
_NAME = re.compile(r"\{\{\s*([A-Za-z_]\w*)")


class ImportedPrompt:
    """It stands in for a suite's own `prompt` or `messages`."""

    drops_input = False
    input_var = "input"
    instructions = ""
    has_cap = True

    def __init__(self, source: Source, shared: Mapping[str, Any], config: Config) -> None:
        """`shared` are the variables that are the same for all tests."""
        self._template, self._files = source.text, config.files
        self._shared = {name: variable(value, config) for name, value in shared.items()}
        self._env = mapping(config.keys.get("env"), "`env`")
        self.variables = set(_NAME.findall(source.text))
        self.text = (source.shown or source.text) + "".join(
            f"\n[{name}]\n{value if isinstance(value, str) else dump(value)}"
            for name, value in self._shared.items()
        )
        named = [config.locate(v) for v in shared.values() if written(v).startswith(FILE)]
        self.files = tuple(dict.fromkeys([source.path or config.path, *named]))

    def values(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        return _resolved({"env": self._env, **self._shared, **variables})

    def given(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """The variables that promptfoo gives to code."""
        values = self.values(variables)
        return {k: v for k, v in values.items() if k not in ("env", "__prefix", "__suffix")}

    def images(self, variables: Mapping[str, Any]) -> list[dict[str, Any]]:
        return self._rendered(variables)[1]

    def render(
        self, text: str, variables: Mapping[str, Any], history: Sequence[Message], **_: Any
    ) -> tuple[Message, ...]:
        *earlier, last = self._rendered(self.with_input(text, variables))[0]
        first = [{"role": "system", "content": self.instructions}] if self.instructions else []
        return (*first, *earlier, *history, last)

    def corrections(self, request: Request) -> dict[str, Any]:
        return corrections(request, has_cap=self.has_cap)

    def with_input(self, text: str, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        """Only a case of the suite's own has an input or a history."""
        if text:
            unfilled = self.variables - {*self._shared, *variables}
            if len(unfilled) != 1 and self.input_var not in self.variables:
                raise InputError("its `input` could fill several variables, or none. Use `vars`.")
            name = self.input_var if self.input_var in self.variables else unfilled.pop()
            variables = {name: text, **variables}
        return variables

    def as_text(self, variables: Mapping[str, Any]) -> str:
        values, files = self.values(variables), self._files
        given = {**self._shared, **variables}
        text = given.get("__prefix", "") + self._template + given.get("__suffix", "")
        if "_conversation" in text:
            raise NotCarried("`_conversation` needs the replies to other tests")
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            filled = {name: _filled(value, values, files) for name, value in values.items()}
            return render_text(text, filled, files)
        return dump(each_text(document, lambda part: render(part, values, files)), 2)

    def as_body(self, body: Any, values: Mapping[str, Any]) -> Any:
        """An HTTP provider's JSON body. A text that holds a list or a mapping becomes one."""
        if isinstance(body, str) and isinstance(body := _parsed(body), str):
            escaped = each_text(values, lambda text: dump(text)[1:-1])
            tries = (_parsed(render(body, given, self._files)) for given in (values, escaped))
            if (found := next((one for one in tries if not isinstance(one, str)), None)) is None:
                raise NotCarried("the provider's `body` does not render to JSON")
            return found
        return each_text(body, lambda text: _parsed(render(text, values, self._files)))

    def _rendered(self, variables: Mapping[str, Any]) -> tuple[list[Message], list[Any]]:
        text, missing = self.as_text(variables), self.variables - {*self._shared, *variables}
        if missing and not text.strip():
            raise NotCarried(f"the prompt is empty without the variable {min(missing)}. Add that")
        return _messages(text)


def _parsed(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    return text


def _resolved(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A text loses one final line break, and can use other variables by name."""
    values = {k: v.removesuffix("\n") if isinstance(v, str) else v for k, v in variables.items()}
    for _ in range(5):
        for name, value in values.items():
            if isinstance(value, str) and (use := PLACEHOLDER.search(value)) and use[1] in values:
                values[name] = value.replace(use[0], written(values[use[1]]), 1)
    return values


def _messages(text: str) -> tuple[list[Message], list[Any]]:
    """The messages, and the images that the last one from the user holds."""
    if text.strip().startswith("- role:"):
        turns = typed(read_yaml(text, ""))
    elif re.fullmatch(r'\s*(\{.*\}|\[\s*["{\[\d].*\])\s*', text, re.DOTALL):
        try:
            turns = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the prompt renders to broken JSON ({error}). Correct it.") from None
    else:
        return [TextPrompt(role="user", content=_content({"content": text}, [], True))], []
    is_list = turns and isinstance(turns, list)
    if not is_list or not all(isinstance(turn, dict) and "role" in turn for turn in turns):
        raise NotCarried("the prompt is JSON, but not a list of messages")
    images: list[Any] = []
    last = next((turn for turn in reversed(turns) if turn["role"] == "user"), None)
    return [turn | {"content": _content(turn, images, turn is last)} for turn in turns], images


def _filled(value: Any, values: Mapping[str, Any], files: Files) -> Any:
    """A variable is a template too, unless it uses a name that is not given."""
    if not isinstance(value, str) or "{" not in value:
        return value
    names = _NAME.findall(value)
    return render_text(value, values, files) if {*names} <= {*values} else value


def _content(turn: dict[str, Any], images: list[Any], takes_images: bool) -> str | None:
    content, texts = turn.get("content"), []
    for part in content if isinstance(content, list) else [{"text": content}]:
        image = mapping(part, "a part of a message").get("image_url") or part.get("source")
        file = IMAGE.search(dump(image))
        if "text" in part and not IMAGE.search(written(part["text"])):
            texts.append(written(part["text"]))
        elif file and takes_images:
            detail = (image if isinstance(image, dict) else part).get("detail")
            images.append({"file": file[0], "detail": detail})
        else:
            raise NotCarried("only text, and image files in the last user message, can be sent")
    return None if content is None else "\n".join(texts)
