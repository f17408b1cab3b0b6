"""Reading a service's response, whether JSON, text or a stream, as an application's output."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise, takewhile
from typing import Any, NamedTuple

from gate.errors import MeasureError
from gate.placeholders import value_at
from gate.providers.apps.processes import AppFailed, Fault
from gate.text import list_ids

_DATA_STREAM = re.compile(r'f:\{"messageId"|[03]:"|[28]:\[|[9b]:\{"toolCallId"')
_DATA_PARTS = {"0": "text-delta", "3": "error", "9": "tool-input-available", "d": "finish"}
"""The AI SDK's older stream, in the words of its newer one."""
_SDK_PARTS = ("start-step", "text-start", "text-delta", "tool-input-available", "tool-input-error")
_API_STREAMS = {
    "content_block_delta": ("delta.text", "message_start", ("message_stop",)),
    "response.output_text.delta": (
        "delta",
        "response.created",
        ("response.completed", "response.incomplete"),
    ),
}
"""By the type of the events with text: where that is, and what opens and closes a reply."""
_REPLY_KIND = re.compile(
    r"(?i)(?:[\W_]|message|data|text|token|delta|chunk|content|block|stream|partial|final|answer"
    r"|reply|response|output|completion|assistant|agent|ai|chat|model|llm|on)+"
)
"""A kind of event that is named with any other word is not taken for the reply."""
_TOKENS = {
    "input_tokens": ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
    "output_tokens": ("output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
}
_FINISHES = (
    *("finish_reason", "finishReason", "choices.0.finish_reason", "done_reason", "stop_reason"),
    *("delta.stop_reason", "incomplete_details.reason", "response_metadata.finish_reason"),
)
_TOOL_CALLS = {"tool_calls", "toolCalls"}
_CALL_NAMES = ("name", "toolName", "function.name")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "function.arguments")
_ERROR_KIND = re.compile(r"(?i)(run_)?error|abort|response\.failed")
_CLOSING = re.compile(r"(?i)\W*(ok|done|end|stop|completed?|finished)\W*")
_CUT_OFF = "sent a stream that was cut off"


class Said(NamedTuple):
    output: str
    """As a command would print it."""
    parts: tuple[Any, ...] = ()
    """Where it has tool results, the parts of the message that `useChat` would send back."""
    notice: str = ""


def read_response(text: str, kind: str, path: str | None) -> Said:
    """`kind` is the content type, and `path` is the suite's `reply`."""
    if "event-stream" in kind or re.match(r"(event: ?\S+\r?\n)?data: ?(\{|.*\s+data:)", text):
        return _read_stream(list(_events(text)), path)
    if _DATA_STREAM.match(text):
        return _read_stream([("", part) for part in _data_parts(text)], path)
    body = _parsed(text)
    if re.search("ndjson|json-?l", kind) or (path and body is text and re.match(r"\{.*\}\s", text)):
        events = [("", _parsed(line)) for line in text.split("\n") if line.strip()]
        return _read_stream([] if events and isinstance(events[-1][1], str) else events, path)
    if "html" in kind and re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE):
        raise AppFailed("sent a web page. Check `path`, and whether it needs a login")
    if "json" in kind and body is text and text.startswith(("{", "[")):
        raise Fault("sent JSON that was cut off", text[-300:])
    if isinstance(message := _at(body, "choices.0.message"), dict):
        path, message["content"] = path or "choices.0.message.content", message.get("content")
        body = {"tool_calls": message.get("tool_calls"), **body}
    if path is None:
        return Said(body if isinstance(body, str) and "json" in kind else text)
    try:
        return Said(_envelope(value_at(body, path), [body], _reported_calls(body), path))
    except LookupError:
        raise AppFailed(f"sent nothing at `{path}`, the suite's `reply`", text[:300]) from None


def _read_stream(named: list[tuple[str, Any]], path: str | None) -> Said:
    """Each event comes with the name that its stream gave it, if any."""
    events, kinds = [event for _, event in named], [_at(event, "type") for _, event in named]
    for (name, event), kind in zip(named, kinds, strict=True):
        marks = name, kind, _at(event, "event"), _first(event, *_FINISHES)
        if any(_ERROR_KIND.fullmatch(str(mark)) for mark in marks) or _at(event, "error"):
            raise Fault("sent an error in its stream", json.dumps(event, ensure_ascii=False))
    pieces, parts, notice = None, [], ""
    calls, is_whole = _reported_calls(events), events and _each(events, "done")[-1:] != [False]
    if any(kind in _SDK_PARTS for kind in kinds) or kinds in (["start"], ["start", "finish"]):
        parts = _sdk_parts(events)
        pieces = ["\n\n".join(_each(parts, "text"))]
        calls = [part for part in parts if "toolName" in part] or calls or []
        is_whole = "finish" in kinds or "[DONE]" in events
    elif choices := _each(events, "choices.0"):
        pieces, calls = _each(choices, "delta.content"), _openai_calls(choices)
        is_whole = any(_each(choices, "finish_reason")) or "[DONE]" in events
    elif api := next((kind for kind in _API_STREAMS if kind in kinds), None):
        key, start, ends = _API_STREAMS[api]
        pieces = _each((event for event in events if _at(event, "type") == api), key)
        is_whole = kinds.count(start) <= sum(map(kinds.count, ends))
        path = None if path == key else path
    if not is_whole:
        raise Fault(_CUT_OFF)
    if path or pieces is None:
        output, notice = _reply_among(named, path or "", may_be_empty=bool(calls))
    else:
        output = _joined(pieces)
    # A call that the page itself would answer has no result, and cannot be sent back.
    kept = tuple(part for part in parts if "state" in part or "toolName" not in part)
    return Said(
        _envelope(output, events, calls, path), kept if _each(kept, "state") else (), notice
    )


def _reply_among(named: list[tuple[str, Any]], path: str, *, may_be_empty: bool) -> tuple[Any, str]:
    """The reply, and a notice if something else could have been. `path` may start with a kind."""
    found: dict[str, list[Any]] = {}
    chosen, last = [], ("", "")
    for name, event in (one for one in named if one[1] != "[DONE]"):
        names = dict.fromkeys([name, _at(event, "event"), _at(event, "type")])
        kind = ".".join(str(one)[:60] for one in names if one and one != "message") or "message"
        if (piece := _at(event, path)) not in (None, ""):
            found.setdefault(kind, []).append(piece)
            last = (kind, piece) if type(piece) is str and not _CLOSING.fullmatch(piece) else last
        elif f"{path}.".startswith(f"{kind}.") and (path != "message" or type(event) is str):
            chosen += _each([event], path.removeprefix(kind))
    has_key = bool(_each((event for _, event in named), path))
    if chosen and not has_key:  # Where it counts from a list's end, each event has the whole state.
        return _joined(chosen[-1:] if "-1" in path else chosen, may_repeat=True), ""
    plain = {kind: found[kind] for kind in found if _REPLY_KIND.fullmatch(kind)}
    has_objects = any(isinstance(one, dict) for one in chain(*(plain or found).values()))
    if has_objects and not path:
        raise AppFailed("sent events in JSON. Set `reply` to their text's key", str(named[:3]))
    replies = {kind: _joined(pieces, may_repeat=bool(path)) for kind, pieces in plain.items()}
    texts = {kind: reply for kind, reply in replies.items() if isinstance(reply, str)}
    left = [kind for kind in found if kind not in plain and str in map(type, found[kind])]
    # What comes after the reply may replace it.
    rivals = texts | ({last[0]: last[1]} if texts and last[0] in left else {})
    kinds = list(rivals or found)
    examples = " or ".join(f"`reply: {f'{kind}.{path}'.rstrip('.')}`" for kind in kinds[:2])
    remedy = f"Start `reply` with the kind that holds the reply, as in {examples}"
    if len({"".join(text.split()) for text in rivals.values()}) > 1:
        raise MeasureError(f"A service's events {list_ids(kinds)} differ in text. {remedy}.")
    if found and not plain:
        raise AppFailed(f"sent only events such as {list_ids(kinds)}. {remedy}")
    if path and not (has_key or may_be_empty):
        raise AppFailed(f"sent nothing at `{path}`, the suite's `reply`", str(named[:3]))
    others = list_ids(left) if left else "objects"
    notice = f"Of a service's events, {list_ids([*texts])} was graded, and not {others}. {remedy}."
    return ["", *(texts or replies).values()][-1], notice if texts and (left or has_objects) else ""


def _joined(pieces: list[Any], *, may_repeat: bool = False) -> Any:
    """Some services send the whole reply again at the end, or all of it so far in each event."""
    if not (texts := [piece for piece in pieces if isinstance(piece, str) and piece]):
        return pieces[-1] if pieces else ""
    *earlier, last = texts
    grows = all(new.startswith(old) or new == old.strip() for old, new in pairwise(texts))
    repeats = last.strip() == "".join(earlier).strip() or (grows and last not in texts[0])
    return last if may_repeat and len(last.strip()) > 1 and repeats else "".join(texts)


def _sdk_parts(events: list[Any]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    calls: dict[str, dict[str, Any]] = {}
    for event in events:
        kind, key = _at(event, "type"), str(_at(event, "toolCallId"))
        if kind == "start-step":
            parts.append({"type": "step-start"})
        elif kind == "text-delta":
            parts += [] if parts and "text" in parts[-1] else [{"type": "text", "text": ""}]
            parts[-1]["text"] += str(_first(event, "delta", "textDelta") or "")
        elif kind in ("tool-input-available", "tool-input-error"):
            name, given = event.get("toolName"), _first(event, "input", "args")
            calls[key] = {
                "type": "dynamic-tool" if event.get("dynamic") else f"tool-{name}",
                "toolCallId": key,
                "toolName": name,
                "input": given,
            }
            parts.append(calls[key])
        if key in calls and (
            result := {k: event[k] for k in ("output", "errorText") if k in event}
        ):
            calls[key] |= result | {
                "state": "output-available" if "output" in event else "output-error"
            }
    return parts


def written_call(call: Any, results: Mapping[Any, Any]) -> dict[str, Any]:
    """A call in a case's `history`, as a part of a UI message."""
    key, name, given = _at(call, "id"), _first(call, *_CALL_NAMES), _first(call, *_ARGUMENTS)
    part = {"type": f"tool-{name}", "toolCallId": key, "input": _parsed(given or "{}")}
    return part | {"state": "output-available", "output": _parsed(results.get(key))}


def _reported_calls(value: Any) -> list[Any] | None:
    """Each once, from anywhere in it. None if it has no list of them, not even an empty one."""
    lists = list(_lists_of_calls(value))
    calls = {
        str(_first(call, "id", "toolCallId") or (place, call)): call
        for some in lists
        for place, call in enumerate({"name": one} if type(one) is str else one for one in some)
        if _first(call, *_CALL_NAMES) != ""
    }
    return list(calls.values()) if lists else None


def _lists_of_calls(value: Any, depth: int = 8) -> Iterator[list[Any]]:
    if _at(value, "type") == "tool-call":
        yield [value]
    elif isinstance(value, dict) and depth:
        for key, item in value.items():
            if key in _TOOL_CALLS and isinstance(item, list | None):
                yield item or []
            else:
                yield from _lists_of_calls(item, depth - 1)
    elif isinstance(value, list) and depth:
        # Calls before the user's message are an earlier turn's.
        for item in reversed([*takewhile(lambda one: not _is_users(one), reversed(value))]):
            yield from _lists_of_calls(item, depth - 1)


def _is_users(message: Any) -> bool:
    return _first(message, "role", "type") in ("user", "human")


def _openai_calls(choices: list[Any]) -> list[Any]:
    calls: dict[str, dict[str, str]] = {}
    for part in (part for parts in _each(choices, "delta.tool_calls") for part in parts):
        call = calls.setdefault(str(_at(part, "index")), {"name": "", "arguments": ""})
        for key in call:
            call[key] += str(_at(part, f"function.{key}") or "")
    return list(calls.values())


def _events(text: str) -> Iterator[tuple[str, Any]]:
    """Data stays text unless it is a JSON object, or most under its name are JSON strings."""
    *blocks, rest = re.sub(r"\r\n?", "\n", text).split("\n\n")
    if re.search(r"(?m)^data", rest) and not rest.endswith(("\n", "[DONE]")):
        raise Fault(_CUT_OFF)
    events, lead = [], Counter[str]()
    for block in (*blocks, rest):
        name = "".join(re.findall(r"(?m)^event: ?(.*)", block))
        if (lines := re.findall(r"(?m)^data(?:: ?|$)(.*)", block)) or name == "error":
            data = _parsed(raw := "\n".join(lines))
            is_object = _is_object(data) or raw in ("", "[DONE]")
            is_quoted = isinstance(data, str) and data != raw
            lead[name] += 0 if is_object else 1 if is_quoted else -1
            events.append((name, data, raw, is_object or is_quoted))
    for name, data, raw, is_json in events:
        if lead[name] > 0:
            yield name if is_json or name == "error" else "unquoted", data
        else:
            yield name, data if _is_object(data) else raw


def _is_object(data: Any) -> bool:
    """A list that does not start with one may be text, such as the citation `[1]`."""
    return isinstance(data[0] if isinstance(data, list) and data else data, dict)


def _data_parts(text: str) -> Iterator[Any]:
    yield {"type": "text-start"}
    for code, _, data in (line.partition(":") for line in text.split("\n")):
        value = _parsed(data)
        kind = "start-step" if code == "f" else _DATA_PARTS.get(code)
        if isinstance(value, dict):
            yield {**value, "type": kind}
        elif code != "d":
            yield {"type": kind, "delta": value}


def _envelope(output: Any, sources: list[Any], calls: Any, path: str | None) -> str:
    """With the model, tokens and finish that were last reported, under any of their usual names."""
    inner = (
        _each(sources, key) for key in ("message", "response", (path or "").rpartition(".")[0])
    )
    sources = [*chain(*inner), *sources, *_each(sources, "messageMetadata")]
    found = {"output": output.strip() if isinstance(output, str) else output}
    found["usage"] = {
        ours: tokens
        for ours, names in _TOKENS.items()
        for name in names
        for tokens in _each(sources, f"usage.{name}")
        if isinstance(tokens, int)
    }
    found["model"] = next((m for m in _each(sources, "model")[::-1] if isinstance(m, str)), None)
    reasons = (_first(source, *_FINISHES) for source in reversed(sources))
    found["finish_reason"] = next((reason for reason in reasons if isinstance(reason, str)), None)
    found["tool_calls"] = calls and [
        {
            "name": _first(call, *_CALL_NAMES),
            "arguments": _first(call, *_ARGUMENTS) or {},
        }
        for call in calls
    ]
    return json.dumps(found, ensure_ascii=False)


def _parsed(text: Any) -> Any:
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return text


def _at(value: Any, path: str) -> Any:
    with contextlib.suppress(LookupError):
        return value_at(value, path)


def _first(value: Any, *paths: str) -> Any:
    return next((found for path in paths if (found := _at(value, path)) is not None), None)


def _each(values: Iterable[Any], path: str) -> list[Any]:
    return [found for value in values if (found := _at(value, path)) is not None]
