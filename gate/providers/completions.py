"""Reading a successful response. The SDK does not validate one, and providers differ."""

import json
from collections.abc import Mapping
from typing import Any

from gate.exchange import Reply, ToolCall
from gate.providers.backend import Completion, Retryable

_CACHE_HEADERS = (
    "cf-aig-cache-status",
    "helicone-cache",
    "x-cache",
    "x-openrouter-cache-status",
    "x-portkey-cache-status",
)


def read_completion(body: Any, headers: Mapping[str, str], *, repeated: bool) -> Completion:
    """`repeated` says that this very response, id and all, has come before."""
    try:
        usage = body.get("usage") or {}
        read, written = _tokens(usage, "prompt_tokens"), _tokens(usage, "completion_tokens")
        model = _text(body.get("model")) or None
        if "data" in body:
            vector = tuple(map(float, body["data"][0]["embedding"]))
            return Completion((Reply(model=model, embedding=vector),), read)
        free = usage.get("prompt_tokens") == 0 and not written
        hit = any("hit" in headers.get(name, "").lower() for name in _CACHE_HEADERS)
        replies = tuple(
            _reply(choice, model, cached=repeated or free or hit)
            for choice in body["choices"]
            if choice.get("finish_reason") != "error" and not choice.get("error")
        )
        reused = _tokens(usage.get("prompt_tokens_details") or {}, "cached_tokens")
    except (AttributeError, KeyError, IndexError, TypeError, ValueError):
        raise Retryable("a response that is not a chat completion") from None
    if not replies:
        raise Retryable("a response with no reply in it")
    return Completion(replies, read, reused, written)


def _reply(choice: Mapping[str, Any], model: str | None, *, cached: bool) -> Reply:
    blocked = choice.get("finish_reason") == "content_filter"
    message = (choice.get("message") or {}) if blocked else choice["message"]
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    calls = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
    calls += [message["function_call"]] if message.get("function_call") else []
    return Reply(
        text=_text(content),
        finish=_text(choice.get("finish_reason")) or "stop",
        refusal=_text(message.get("refusal")) or None,
        tool_calls=tuple(ToolCall(_text(c.get("name")), _text(c.get("arguments"))) for c in calls),
        model=model,
        cached=cached,
    )


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return text.encode("utf-8", "replace").decode()  # JSON can carry half of a surrogate pair.


def _tokens(usage: Mapping[str, Any], name: str) -> int:
    value = usage.get(name)
    return value if isinstance(value, int) else 0
