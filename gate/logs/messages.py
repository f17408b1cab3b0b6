"""One reader for the messages of Chat Completions, Responses, Messages, Gemini and OpenTelemetry.

Frameworks log their own variants of these, which differ in the names of fields and in little else.
"""

import json
from typing import Any

from gate.logs.types import Message, Reason, Skip, decoded, first, mapping

JOINED = "had several parts of text in one message, which are joined"
NO_REASONING = "held the model's earlier reasoning, which is left out"

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_SPEAKERS = ("system", "user", "assistant")
_TEXT = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call", "functionCall", "toolUse")
_RESULTS = (
    *("tool_call_response", "tool-result", "tool_result", "function_call_output"),
    *("function_response", "functionResponse", "toolResult"),
)
_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoningContent")
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri", "inline", "binary", "media")
_CALL_ID = ("tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_RESULT = ("content", "response", "result", "output")


class Conversation:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.altered: set[str] = set()
        self.tools: list[Any] = []
        """Definitions of tools that were logged as if they were messages."""
        self._waiting: list[dict[str, Any]] = []

    def add_system(self, value: Any) -> None:
        """Each part is a message, as that is how several are sent."""
        value = decoded(value) if isinstance(value, str) and value.startswith("[{") else value
        if isinstance(value, dict):
            value = first(value, "parts", "content") or value
        for part in value if isinstance(value, list) else [value]:
            self._add("system", part, {})

    def add(self, items: Any) -> None:
        """A message, a list of them, or a user's text."""
        for item in items if isinstance(items, list) else [items]:
            if (text := _plain_text(item)) is not None:
                self.messages.append({"role": item["role"], "content": text})
            elif isinstance(item, list):
                self.add(item)
            elif isinstance(item, str):
                self._add("user", item, {})
            elif isinstance(item, dict):
                self._add_item(item)
            else:
                raise Skip(Reason.DAMAGED)

    def _add_item(self, item: dict[str, Any]) -> None:
        kind = item.get("role") or item.get("type") or ("user" if "parts" in item else "")
        if kind == "constructor":  # LangChain's own form.
            kind = item["id"][-1].partition("Message")[0]
        if "role" not in item and kind in (*_CALLS, *_RESULTS, *_REASONING):
            self._add("assistant", [item], {})
            return
        item = mapping(first(item, "kwargs", "data")) or item
        content = first(item, "content", "parts", "text", "refusal") or ""
        if any(call["function"]["name"] == kind for call in self._waiting):
            kind, item = "tool", item | {"name": kind}
        role = _ROLES.get(str(kind).lower())
        if role is None:
            raise Skip(Reason.STORED if kind == "item_reference" else Reason.DAMAGED)
        if role == "system":
            self.add_system(content)
        elif role == "tool" and not self._waiting and _is_definition(content):
            self.tools.append(content)
        else:
            self._add(role, content, item)

    def _add(self, role: str, content: Any, item: dict[str, Any]) -> None:
        parts = [_kind_and_fields(p) for p in (content if isinstance(content, list) else [content])]
        if role == "tool" and not any(kind in _RESULTS for kind, _ in parts):
            self._add_result(item | {"content": content})
            return
        extra = mapping(item.get("additional_kwargs"))
        listed = decoded(first(item, "tool_calls", "toolCalls") or extra.get("tool_calls"))
        calls = listed or list(filter(None, [item.get("function_call")]))
        texts = []
        for kind, part in parts:
            if kind in _TEXT:
                texts.append(first(part, "text", "content", "refusal") or "")
            elif kind in _CALLS:
                calls = calls if listed else [*calls, part]
            elif kind in _RESULTS:
                self._add_result(part)
            elif kind in _REASONING:
                self.altered.add(NO_REASONING)
            else:
                raise Skip(_unread(kind))
        if texts or calls:
            self._append(role, self._join(texts), list(map(self._call, calls)), item.get("name"))

    def _append(self, role: str, text: str, calls: list[Any], name: Any) -> None:
        last = self.messages[-1] if self.messages else {}
        if calls and not text and last.get("role") == "assistant":
            last["tool_calls"] = [*last.get("tool_calls", ()), *calls]
            return
        message: Message = {"role": role, "content": text or (None if calls else "")}
        named = {"name": name} if name and isinstance(name, str) else {}
        self.messages.append(message | named | ({"tool_calls": calls} if calls else {}))

    def _call(self, given: dict[str, Any]) -> dict[str, Any]:
        function = mapping(given.get("function")) or given
        arguments = first(function, "arguments", "args", "input") or {}
        name = first(function, "name", "toolName")
        if not isinstance(name, str):
            raise Skip(Reason.DAMAGED)
        call = {
            "id": str(first(given, *_CALL_ID) or f"call_{len(self.messages)}_{len(self._waiting)}"),
            "type": "function",
            "function": {"name": name, "arguments": _as_text(arguments)},
        }
        self._waiting.append(call)
        return call

    def _add_result(self, given: dict[str, Any]) -> None:
        """A result with no id answers the first call of that name, or else the first of all."""
        wanted, name = first(given, *_CALL_ID), first(given, "name", "toolName")
        calls = [call for call in self._waiting if call["id"] == wanted]
        calls += [call for call in self._waiting if call["function"]["name"] == name]
        if not self._waiting:
            raise Skip(Reason.DAMAGED)
        self._waiting.remove(call := (calls or self._waiting)[0])
        if given.get("is_error"):
            self.altered.add("marked a tool's result as an error, which a case cannot")
        value = next((given[key] for key in _RESULT if given.get(key) is not None), "")
        if isinstance(value, dict) and value.keys() == {"type", "value"}:
            value = value["value"]
        if isinstance(value, list) and value:
            parts = [_kind_and_fields(part) for part in value if isinstance(part, dict)]
            if any(_unread(kind) is Reason.MEDIA for kind, _ in parts):
                raise Skip(Reason.MEDIA)
            if len(parts) == len(value) and all(k in _TEXT and "text" in p for k, p in parts):
                value = self._join([part["text"] for _, part in parts])
        self.messages.append(
            {"role": "tool", "content": _as_text(value), "tool_call_id": call["id"]}
        )

    def _join(self, texts: list[str]) -> str:
        texts = list(filter(None, texts))
        if len(texts) > 1:
            self.altered.add(JOINED)
        return "\n".join(texts)


def _plain_text(item: Any) -> str | None:
    """A short way for the two forms that nearly every message has."""
    if type(item) is dict and len(item) == 2 and item.get("role") in _SPEAKERS:
        text = item.get("content")
        if text is None and len(parts := item.get("parts") or []) == 1:
            text = parts[0].get("content") if mapping(parts[0]).get("type") == "text" else None
        return text if type(text) is str else None
    return None


def reply_text(value: Any) -> str:
    """The text in a response of any API. With none, as for a tool call, it is empty."""
    if isinstance(value, str):
        inner = decoded(value)
        return value if inner is value else _inside(inner) or value * _is_own(inner)
    return _inside(value) or json.dumps(value) * _is_own(value)


_AROUND_REPLY = (
    *("choices", "candidates", "generations", "output", "message", "kwargs"),
    *("body", "content", "parts", "text"),
)


def _is_own(value: Any) -> bool:
    """Whether it is JSON that the model wrote, and no part of a response."""
    return isinstance(value, dict) and value.keys().isdisjoint((*_AROUND_REPLY, "role"))


def _inside(value: Any) -> str:
    if isinstance(value, list):
        return next(filter(None, map(_inside, reversed(value))), "")
    if isinstance(value, dict):
        is_text = value.get("type") not in _REASONING and not value.get("thought")
        return _inside(first(value, *_AROUND_REPLY)) if is_text else ""
    return value if isinstance(value, str) else ""


def _kind_and_fields(part: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(part, str):
        return "text", {"text": part}
    if not isinstance(part, dict):
        return "", {}
    if part.get("thought"):
        return "reasoning", part
    if kind := part.get("type"):
        return str(kind), part
    # Gemini names the kind by the one field that is set.
    known = (k for k in (*_CALLS, *_RESULTS, "text") if part.get(k) is not None)
    kind = next(known, None) or next((k for k, v in part.items() if v), "")
    return kind, part if kind == "text" else mapping(part.get(kind))


def _unread(kind: str) -> Reason:
    return Reason.MEDIA if any(word in kind for word in _MEDIA) else Reason.DAMAGED


def _is_definition(content: Any) -> bool:
    return isinstance(content, dict) and ("function" in content or "input_schema" in content)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
