"""Chat Completions and embeddings: the body to send, and the reply in a successful response."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gate.messages import Image, Reply, Request, ToolCall
from gate.providers.backend import Completion, Retryable
from gate.providers.http.values import UNREADABLE, as_mapping, as_text, parse_body, tokens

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
_CACHE_READS = ("cached_tokens", "cache_read_input_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")


def write(request: Request) -> dict[str, Any]:
    return {**settings(request), "messages": with_images(request, "text", _image)}


def settings(request: Request) -> dict[str, Any]:
    """Nothing that the suite left unset is sent: models differ in what they refuse.

    A correction of None leaves its field out. That of `messages` is a function of them.
    """
    body = {**request.params, "model": request.model}
    body |= {} if request.temperature is None else {"temperature": request.temperature}
    left_out = {"messages", *(name for name, new in request.corrections.items() if new is None)}
    return {k: v for k, v in {**body, **request.corrections}.items() if k not in left_out}


def with_images(
    request: Request, text_type: str, image_part: Callable[[Image, str], dict[str, Any]]
) -> list[Mapping[str, Any]]:
    """The messages, with the images and PDFs after the text of the last user message.

    Models read a PDF's name. The real one may give the answer away, and is not in the fingerprint.
    """
    messages = list(request.corrections.get("messages", tuple)(request.messages))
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
    return [(call.get("id"), _tool_call(call)) for call in message.get("tool_calls", ())]


def read(body: Any) -> Completion:
    choices = [
        choice
        for choice in body["choices"]
        if choice.get("finish_reason") not in _FAILED and not choice.get("error")
    ]
    replies = tuple(map(_reply, choices))
    completion = with_usage(replies, body.get("usage"), "prompt_tokens", "completion_tokens")
    return replace(completion, turn=_turn(choices[0].get("message") or {}) if choices else {})


def with_usage(replies: tuple[Reply, ...], usage: Any, inputs: str, outputs: str) -> Completion:
    """Both of OpenAI's APIs count tokens in this way, under different names."""
    read, written = tokens(usage, inputs), tokens(usage, outputs) or 0
    if read is None:
        return Completion(replies, output_tokens=written)
    details = usage.get(f"{inputs}_details")
    counts = {**usage, **as_mapping(details)}
    reused = min(max(tokens(counts, name) or 0 for name in _CACHE_READS), read)
    stored = min(max(tokens(counts, name) or 0 for name in _CACHE_WRITES), read - reused)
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
    return Reply(
        text=as_text(content),
        finish=finish,
        refusal=as_text(message.get("refusal")) or None,
        tool_calls=tuple(map(_tool_call, _turn(message)["tool_calls"])),
    )


def _turn(message: Mapping[str, Any]) -> dict[str, Any]:
    """Empty fields are left out, as some servers refuse the ones that they send themselves."""
    turn = {name: value for name, value in message.items() if value}
    calls = [*turn.get("tool_calls", ())]
    calls += [{"function": turn.pop("function_call")}] if "function_call" in turn else []
    kinds = ["function" if call.get("function") else "custom" for call in calls]
    typed = [{**call, "type": k, k: dict(call[k])} for call, k in zip(calls, kinds, strict=True)]
    return turn | {"tool_calls": typed}


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    held = as_mapping(call.get("function") or call.get("custom")) or call
    return ToolCall(as_text(held.get("name")), arguments(held))


def arguments(call: Mapping[str, Any]) -> str:
    """A custom tool takes free text, which the checks see as the argument `input`."""
    if "input" not in call or "arguments" in call:
        return as_text(call.get("arguments"))
    text = as_text(call["input"])
    is_record = isinstance(parse_body(text), dict)
    return text if is_record else json.dumps({"input": text}, ensure_ascii=False)
