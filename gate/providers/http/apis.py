"""Choosing the module that speaks a request's API, and what is the same for all of them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gate.messages import Api, Request
from gate.providers.backend import Completion, Retryable
from gate.providers.http import chat, messages, responses
from gate.providers.http.values import UNREADABLE, as_text, tokens

_WRITERS = {"chat": chat.write, "responses": responses.write, "messages": messages.write}
_READERS = {"chat": chat.read, "responses": responses.read, "messages": messages.read}
_NAMES = {"chat": "a chat completion", "responses": "from /responses", "messages": "from /messages"}
_CACHE_HEADERS = (
    "cf-aig-cache-status",
    "helicone-cache",
    "x-cache",
    "x-openrouter-cache-status",
    "x-portkey-cache-status",
)


def request_body(request: Request, count: int) -> dict[str, Any]:
    if request.kind == "embedding":
        return {"model": request.model, "input": request.messages[0]["content"]}
    return _WRITERS[request.api](request) | ({"n": count} if count > 1 else {})


def read_completion(
    body: Any, headers: Mapping[str, str], *, repeated: bool, api: Api = "chat"
) -> Completion:
    """`repeated` means that the same response, with the same id, was received before."""
    try:
        completion = _READERS[api](body)
    except UNREADABLE:
        raise Retryable(f"a response that is not {_NAMES[api]}") from None
    if not completion.replies:
        raise Retryable("a response with no reply in it")
    counted = 0 in (tokens(body.get("usage"), name) for name in ("prompt_tokens", "input_tokens"))
    free = counted and not (completion.input_tokens or completion.output_tokens)
    hit = any("hit" in headers.get(name, "").lower() for name in _CACHE_HEADERS)
    model, cached = as_text(body.get("model")) or None, repeated or free or hit
    replies = tuple(replace(reply, model=model, cached=cached) for reply in completion.replies)
    turn = json.dumps(completion.turn if replies[0].tool_calls else {}, ensure_ascii=False)
    return replace(completion, replies=replies, turn=json.loads(as_text(turn), parse_constant=str))
