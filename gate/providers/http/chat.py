"""Chat Completions and embeddings: the body to send, and the reply in a successful response."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from gate.messages import Image, Reply, Request, ToolCall
from gate.providers.backend import Completion, Retryable
from gate.providers.http.values import UNREADABLE, as_mapping, as_text, tokens

_FAILED = ("error", "abort")
"""Finish reasons for a fault on the provider's side."""
_TRUNCATED = (
    *("model_length", "max_length", "context_length", "token_limit", "max_tokens"),
    *("max_output_tokens", "max_completion_tokens", "model_context_window_exceeded", "pause_turn"),
)
_FILTERED = ("refusal", "safety", "recitation", "prohibited_content", "content_filtered")
_FINISHES = {
    **dict.fromkeys(_TRUNCATED, "length"),
    **dict.fromkeys(_FILTERED, "content_filter"),
    **dict.fromkeys(("", "end_turn", "stop_sequence"), "stop"),
    "tool_use": "tool_calls",
    "schema_enforcement_failed": "invalid",
}


def write(request: Request) -> dict[str, Any]:
    return {**settings(request), "messages": with_images(request, "text", _image)}


def settings(request: Request) -> dict[str, Any]:
    """Nothing that the suite left unset is sent: models differ in what they refuse."""
    body = {**request.params, **request.corrections, "model": request.model}
    return body | ({} if request.temperature is None else {"temperature": request.temperature})


def with_images(
    request: Request, text_type: str, image_part: Callable[[Image, str], dict[str, Any]]
) -> list[Mapping[str, Any]]:
    """The messages, with the images and PDFs after the text of the last user message.

    Models read a PDF's name. The real one may give the answer away, and is not in the fingerprint.
    """
    messages = list(request.messages)
    if request.images:
        users = [index for index, message in enumerate(messages) if message["role"] == "user"]
        last = users[-1 - request.users_after_images]
        text = messages[last]["content"]
        parts = [{"type": text_type, "text": text}] if text else []
        parts += [image_part(one, f"file-{at}.pdf") for at, one in enumerate(request.images, 1)]
        messages[last] = {**messages[last], "content": parts}
    return messages


def earlier_calls(message: Mapping[str, Any]) -> list[tuple[Any, ToolCall]]:
    """The id and the content of each tool call in a turn of the conversation."""
    calls = [(c, as_mapping(c.get("function"))) for c in message.get("tool_calls", ())]
    return [(call.get("id"), _tool_call(function or call)) for call, function in calls]


def read(body: Any) -> Completion:
    replies = tuple(
        _reply(choice)
        for choice in body["choices"]
        if choice.get("finish_reason") not in _FAILED and not choice.get("error")
    )
    return with_usage(replies, body.get("usage"), "prompt_tokens", "completion_tokens")


def with_usage(replies: tuple[Reply, ...], usage: Any, inputs: str, outputs: str) -> Completion:
    """Both of OpenAI's APIs count tokens in this way, under different names."""
    read, written = tokens(usage, inputs), tokens(usage, outputs) or 0
    if read is None:
        return Completion(replies, output_tokens=written)
    details = usage.get(f"{inputs}_details")
    reused = min(tokens(details, "cached_tokens") or 0, read)
    stored = min(tokens(details, "cache_write_tokens") or 0, read - reused)
    # Some providers bill reasoning as output, and count it only in the total.
    written = max(written, (tokens(usage, "total_tokens") or 0) - read)
    return Completion(replies, read, reused, written, cache_write_tokens=stored)


def finish_reason(given: Any) -> str:
    """The name that Chat Completions has for it. Other APIs, and their gateways, have their own."""
    name = as_text(given).partition(":")[0].lower()
    return _FINISHES.get(name, name)


def read_embedding(body: Any) -> Completion:
    try:
        vector = tuple(map(float, body["data"][0]["embedding"]))
    except UNREADABLE:
        vector = ()
    if not vector or not all(map(math.isfinite, vector)):
        raise Retryable("a response that is not an embedding")
    reply = Reply(model=as_text(body.get("model")) or None, embedding=vector)
    return Completion((reply,), tokens(body.get("usage"), "prompt_tokens") or 0)


def _image(image: Image, name: str) -> dict[str, Any]:
    if image.is_pdf:
        return {"type": "file", "file": {"filename": name, "file_data": image.url}}
    detail = {"detail": image.detail} if image.detail else {}
    return {"type": "image_url", "image_url": {"url": image.url, **detail}}


def _reply(choice: Mapping[str, Any]) -> Reply:
    finish = finish_reason(choice.get("finish_reason"))
    cut_short = finish in ("content_filter", "length")  # These may come with no message at all.
    message = (choice.get("message") or {}) if cut_short else choice["message"]
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    calls = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
    if message.get("function_call"):
        calls.append(message["function_call"])
    return Reply(
        text=as_text(content),
        finish=finish,
        refusal=as_text(message.get("refusal")) or None,
        tool_calls=tuple(map(_tool_call, calls)),
    )


def _tool_call(function: Mapping[str, Any]) -> ToolCall:
    return ToolCall(as_text(function.get("name")), as_text(function.get("arguments")))
