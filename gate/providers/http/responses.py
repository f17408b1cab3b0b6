"""OpenAI's Responses API: the body to send, and the reply in a successful response."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gate.messages import Image, Reply, Request, ToolCall
from gate.providers.backend import Completion
from gate.providers.http import chat
from gate.providers.http.values import as_mapping, as_text, move_fields, tokens

FIELDS = {
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort",
    "response_format": "text.format",
    "verbosity": "text.verbosity",
}
_SUITES_OWN = ("function_call", "custom_tool_call")
_HOLD_ARGUMENTS = ("action", "operation", "arguments")
_ARGUMENTS = ("queries", "code", "actions", "revised_prompt")


def write(request: Request) -> dict[str, Any]:
    body = {"store": False, **chat.settings(request)}
    if isinstance(body.get("tools"), list):
        body["tools"] = [_tool(tool) for tool in body["tools"]]
    if "tool_choice" in body:
        body["tool_choice"] = _flat(_flat(body["tool_choice"], "function"), "custom")
    if "response_format" in body:
        body["response_format"] = _flat(body["response_format"], "json_schema", strict=False)
    move_fields(body, FIELDS)
    messages = chat.with_images(request, "input_text", _image)
    # JSON mode looks for the word "json" in `input` alone.
    is_json = as_mapping(as_mapping(body.get("text")).get("format")).get("type") == "json_object"
    if len(messages) > 1 and messages[0]["role"] == "system" and not is_json:
        body["instructions"] = messages.pop(0)["content"]
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    custom = [call.get("id") for call in calls if call.get("type") == "custom"]
    return body | {"input": [item for message in messages for item in _items(message, custom)]}


def with_true_status(body: Any, request: Request) -> Any:
    """llama-server has no `incomplete_details`, and calls a reply that it cut off completed."""
    given, sent = as_mapping(body), chat.settings(request)
    move_fields(sent, FIELDS)
    limit, written = tokens(sent, "max_output_tokens"), tokens(given.get("usage"), "output_tokens")
    is_cut = limit and (written or 0) >= limit and "incomplete_details" not in given
    return {**given, "incomplete_details": {"reason": "max_output_tokens"}} if is_cut else body


def read(body: Any) -> Completion:
    status, items = body.get("status") or "completed", body["output"]
    if status not in ("completed", "incomplete"):
        return Completion(())
    messages = [item for item in items if item["type"] == "message"]
    # Commentary is what the model says on its way to the answer.
    answers = [item for item in messages if item.get("phase") != "commentary"] or messages
    parts = [part for item in answers for part in item["content"]]
    every = [i for i in items if i["type"].endswith(("_call", "mcp_approval_request"))]
    own = [item for item in every if item["type"] in _SUITES_OWN]
    calls = tuple(map(_call, own))
    finish = "tool_calls" if calls else "stop"
    if reason := as_mapping(body.get("incomplete_details")).get("reason") or status != "completed":
        finish = "content_filter" if reason == "content_filter" else "length"
    reply = Reply(
        text="".join(as_text(part["text"]) for part in parts if part["type"] == "output_text"),
        finish=finish,
        refusal="".join(as_text(part.get("refusal")) for part in parts) or None,
        tool_calls=calls,
        with_built_in=tuple(map(_call, every)) if len(every) > len(calls) else (),
    )
    ids = [{"id": item.get("call_id"), "type": item["type"].partition("_")[0]} for item in own]
    completion = chat.with_usage((reply,), body.get("usage"), "input_tokens", "output_tokens")
    return replace(completion, turn={"tool_calls": ids, "items": items})


def _call(item: Mapping[str, Any]) -> ToolCall:
    """A built-in tool's item has no name: that of `web_search` is a `web_search_call`."""
    if item["type"] in _SUITES_OWN or "name" in item:
        return ToolCall(as_text(item["name"]), chat.arguments(item))
    held = (item[key] for key in _HOLD_ARGUMENTS if as_mapping(item.get(key)))
    arguments = next(held, {key: item[key] for key in _ARGUMENTS if key in item})
    return ToolCall(item["type"].removesuffix("_call"), as_text(arguments))


def _flat(value: Any, kind: str, **defaults: Any) -> Any:
    """Chat Completions nests the fields of a tool or a schema under the name of its type."""
    nested = as_mapping(as_mapping(value).get(kind))
    return {"type": kind, **defaults, **nested} if nested else value


def _tool(tool: Any) -> Any:
    flat = _flat(_flat(tool, "function", parameters=None), "custom")
    has_format = "format" in as_mapping(flat)
    return flat | {"format": _flat(flat["format"], "grammar")} if has_format else flat


def _items(message: Mapping[str, Any], custom: list[Any]) -> Iterator[dict[str, Any]]:
    """`custom` are the ids of the calls to custom tools."""
    if "items" in message:
        yield from message["items"]
        return
    role, content = message["role"], message["content"]
    if role == "tool":
        call_id = message.get("tool_call_id")
        kind = "custom_tool_call" if call_id in custom else "function_call"
        yield {"type": f"{kind}_output", "call_id": call_id, "output": content}
    elif content or not message.get("tool_calls"):
        yield {"role": role, "content": content}
    for at, (call_id, call) in enumerate(chat.earlier_calls(message)):
        if given := as_mapping(message["tool_calls"][at].get("custom")):
            yield {"type": "custom_tool_call", "call_id": call_id, **given}
        else:
            called = {"name": call.name, "arguments": call.arguments}
            yield {"type": "function_call", "call_id": call_id, **called}


def _image(image: Image, name: str) -> dict[str, Any]:
    if image.is_pdf:
        detail = {"detail": image.detail} if image.detail else {}
        return {"type": "input_file", "filename": name, "file_data": image.url, **detail}
    return {"type": "input_image", "image_url": image.url, "detail": image.detail or "auto"}
