"""Opening a Prompty or dotprompt file, and giving its settings to the suite."""

import copy
from dataclasses import replace
from typing import Any

from gate.errors import InputError
from gate.suites.format.errors import Location
from gate.suites.format.field_types import TOKEN_LIMITS
from gate.suites.prompts.chat_files.types import ChatFile, mapping
from gate.suites.prompts.references import locate
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import levels

_SUITE_KEYS = ("provider", "model", "api", "temperature", "tools")
_NOT_SENT = ("apiKey", "apiVersion", "baseUrl", "baseURL", "location", "stream")


def open_chat_file(reference: Any, syntax: Any, files: Files) -> ChatFile | None:
    """None for any other prompt. A suite that sets `template` reads a `.prompt` file as text."""
    path, key = locate(reference, files) if isinstance(reference, str) else ("", "")
    if path.lower().endswith(".prompty") and not key:
        from gate.suites.prompts.chat_files.prompty import read_prompty

        return read_prompty(path, files)
    if path.lower().endswith(".prompt") and not (key or syntax):
        from gate.suites.prompts.chat_files.dotprompt import is_dotprompt, read_dotprompt

        return read_dotprompt(path, files) if is_dotprompt(files.text(path)) else None
    return None


def with_file_settings(suite: Location, chat: ChatFile) -> Location:
    """The suite, with the file's settings wherever it gives none."""
    document = copy.copy(suite.document)
    params, answer = mapping(document.get("params")), mapping(document.get("answer"))
    given = {*params, *(document.keys() & _SUITE_KEYS)}
    if given.intersection(TOKEN_LIMITS):
        given.update(TOKEN_LIMITS)
    if answer.get("schema"):
        given.add("response_format")
    try:
        settings = chat.settings(given)
    except InputError as error:
        problem = f"{error.problem}. Give the suite its own `answer.schema` or `tools`."
        raise error if error.file else InputError(problem, file=chat.path) from None
    if document.get("provider", settings["provider"]) != settings["provider"]:
        settings["api"] = None if settings["api"] == "messages" else settings["api"]
    for name, value in settings.items():
        if name in given or name in _NOT_SENT or value is None:
            continue
        for unread in (v for level in levels(value) for v in level if isinstance(v, InputError)):
            key = name if name in _SUITE_KEYS else f"params.{name}"
            problem = f"{unread.problem}, because a suite is data. Set `{key}` in the suite."
            raise InputError(problem, file=chat.path)
        chat.taken.add(name)
        if name in _SUITE_KEYS:
            document[name] = value
        elif isinstance(document.setdefault("params", {}), dict):
            document["params"] = {**document["params"], name: value}
    return replace(suite, document=document)
