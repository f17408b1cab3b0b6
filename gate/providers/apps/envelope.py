"""Reading an application's output: a reply, or an envelope that adds tool calls and tokens."""

import contextlib
import json
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from gate.messages import Reply, ToolCall
from gate.providers.apps.processes import AppFailed
from gate.providers.backend import Completion
from gate.providers.http.chat import finish_reason

_MOST_LOG_LINES = 200


class _Strict(BaseModel):
    """A misspelled key must not lose a tool call or its arguments silently."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class _Call(_Strict):
    name: str
    arguments: Any = {}
    id: Any = None


class _Usage(BaseModel, defer_build=True):
    input_tokens: NonNegativeInt | None = None
    cached_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


class _Envelope(_Strict):
    output: Any = None
    tool_calls: list[_Call] | None = None
    usage: _Usage | None = None
    model: str | None = None
    finish_reason: str | None = None


def read_output(text: str) -> tuple[Completion, bool]:
    """The reply, and whether it says which tools were called."""
    found = _find_envelope(text)
    if found is None:
        return Completion((Reply(text.strip()),)), False
    try:
        envelope = _Envelope.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        raise AppFailed(
            f"gave an envelope with a mistake at `{'.'.join(map(str, first['loc']))}` "
            f"({first['msg']}). Its keys are `output`, `tool_calls` (each with `name` and "
            "`arguments`), `usage`, `model` and `finish_reason`"
        ) from None
    calls = tuple(ToolCall(c.name, _as_text(c.arguments)) for c in envelope.tool_calls or ())
    finish = finish_reason(envelope.finish_reason or "").replace("-", "_")
    finish = finish if finish in ("length", "content_filter") else "stop"
    reply = Reply(_as_text(envelope.output), finish, tool_calls=calls, model=envelope.model)
    tokens = envelope.usage.model_dump(exclude_none=True) if envelope.usage else {}
    return Completion((reply,), **tokens), envelope.tool_calls is not None


def _find_envelope(text: str) -> dict[str, Any] | None:
    """Libraries often log to standard output, so an envelope may stand among other lines."""
    starts = [line.end() - 1 for line in re.finditer(r"\A\s*\{|\n\{", text)]
    for start in reversed(starts[-_MOST_LOG_LINES:]):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.JSONDecoder().raw_decode(text, start)[0]
            if "tool_calls" in value or {"output", "usage"} <= value.keys():
                return dict(value)
    return None


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
    return (text or "").encode(errors="replace").decode()  # An escape can be half a character.
