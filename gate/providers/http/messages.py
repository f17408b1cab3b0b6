"""Anthropic's Messages API: the body to send, and the reply in a successful response."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from gate.messages import Image, Reply, Request, ToolCall
from gate.providers.backend import Completion
from gate.providers.endpoints import DEFAULT_MAX_TOKENS
from gate.providers.http import chat
from gate.providers.http.values import as_mapping, as_text, move_fields, parse_body, tokens

FIELDS = {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "reasoning_effort": "output_config.effort",
    "stop": "stop_sequences",
}
_INSTRUCTING = ("system", "developer")
MARKS = "cache_marks"
"""The correction that lists the places, `in_order`, to mark for the prompt cache."""


def is_anthropic(provider: str, model: str) -> bool:
    return provider == "anthropic" or "claude" in model.lower()


def in_order(
    request: Request, image_part: Callable[[Image, str], dict[str, Any]]
) -> list[Mapping[str, Any]]:
    """System messages go first: a later one is refused by some models and ignored by others."""
    messages = chat.with_images(request, "text", image_part)
    return sorted(messages, key=lambda message: message["role"] not in _INSTRUCTING)


def write(request: Request) -> dict[str, Any]:
    body = {"max_tokens": DEFAULT_MAX_TOKENS, **chat.settings(request)}
    if isinstance(body.get("stop"), str):
        body["stop"] = [body["stop"]]
    if isinstance(body.get("tools"), list):
        body["tools"] = [_tool(tool) for tool in body["tools"]]
    if "tool_choice" in body or "parallel_tool_calls" in body:
        body["tool_choice"] = _tool_choice(body.get("tool_choice", "auto"))
        if body.pop("parallel_tool_calls", True) is False:
            body["tool_choice"]["disable_parallel_tool_use"] = True
    if described := as_mapping(as_mapping(body.get("response_format")).get("json_schema")):
        body["response_format"] = {"type": "json_schema", "schema": described.get("schema")}
        move_fields(body, {"response_format": "output_config.format"})
    move_fields(body, FIELDS)
    messages, marks = in_order(request, _image), body.pop(MARKS, ())
    for at in marks if "cache_control" in request.our_choices else ():
        if at < 0:
            body["tools"] = _marked(body["tools"])
        else:
            messages[at] = {**messages[at], "content": _marked(messages[at]["content"])}
    if system := [m["content"] for m in messages if m["role"] in _INSTRUCTING and m["content"]]:
        body["system"] = system[0] if len(system) == 1 else [b for s in system for b in _blocks(s)]
    return body | {"messages": list(_turns([m for m in messages if m["role"] not in _INSTRUCTING]))}


def read(body: Any) -> Completion:
    blocks, usage = body["content"], body.get("usage")
    if not isinstance(blocks, list):
        return Completion(())
    every = [block for block in blocks if block["type"].endswith("tool_use")]
    calls = tuple(_call(block) for block in every if block["type"] == "tool_use")
    reply = Reply(
        text="".join(as_text(block["text"]) for block in blocks if block["type"] == "text"),
        finish=chat.finish_reason(body.get("stop_reason")),
        refusal=as_text(as_mapping(body.get("stop_details")).get("explanation")) or None,
        tool_calls=calls,
        with_built_in=tuple(map(_call, every)) if len(every) > len(calls) else (),
    )
    plain, reused, stored, written = (
        tokens(usage, f"{kind}_tokens") or 0
        for kind in ("input", "cache_read_input", "cache_creation_input", "output")
    )
    turn = {
        "tool_calls": [{"id": block.get("id")} for block in every if block["type"] == "tool_use"],
        "items": [block for block in blocks if block.get("text") != ""],  # It takes no empty text.
    }
    return Completion((reply,), plain + reused + stored, reused, written, stored, turn)


def _call(block: Mapping[str, Any]) -> ToolCall:
    name = as_text(block["name"])
    if block["type"] == "server_tool_use" and name.endswith("_code_execution"):
        name = "code_execution"  # Its shell and its editor have names that no suite offers.
    return ToolCall(name, as_text(json.dumps(block["input"], ensure_ascii=False)))


def _turns(messages: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """The results of calls that were made together go back in one user turn."""
    for role, group in groupby(messages, lambda message: message["role"]):
        if role == "tool":
            yield {"role": "user", "content": [_result(message) for message in group]}
        else:
            yield from ({"role": role, "content": m.get("items") or _content(m)} for m in group)


def _content(message: Mapping[str, Any]) -> Any:
    uses = [
        {
            "type": "tool_use",
            "id": id_,
            "name": call.name,
            "input": parse_body(call.arguments) or {},
        }
        for id_, call in chat.earlier_calls(message)
    ]
    content = message["content"]
    return [*([_text(content)] if content else []), *uses] if uses else content


def _result(message: Mapping[str, Any]) -> dict[str, Any]:
    call_id = message.get("tool_call_id")
    return {"type": "tool_result", "tool_use_id": call_id, "content": message["content"]}


def _tool(tool: Any) -> Any:
    if not (function := dict(as_mapping(as_mapping(tool).get("function")))):
        return tool
    schema = function.pop("parameters", None) or {"type": "object", "properties": {}}
    mark = {"cache_control": tool["cache_control"]} if "cache_control" in tool else {}
    return function | {"input_schema": schema} | mark


def _tool_choice(choice: Any) -> dict[str, Any]:
    if not isinstance(choice, dict):
        return {"type": "any" if choice == "required" else choice}
    if choice.get("type") == "function":
        return {"type": "tool", "name": as_mapping(choice.get("function", choice)).get("name")}
    return dict(choice)


def _blocks(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [_text(content)]


def _marked(content: Any) -> list[Any]:
    *first, last = _blocks(content)
    return [*first, {"cache_control": {"type": "ephemeral"}, **last}]


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _image(image: Image, _name: str) -> dict[str, Any]:
    source = {"type": "base64", "media_type": image.media_type, "data": image.encoded}
    return {"type": "document" if image.is_pdf else "image", "source": source}
