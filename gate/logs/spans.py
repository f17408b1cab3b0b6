"""Calls in OpenTelemetry's spans and events, under each convention for naming attributes."""

import re
from typing import Any

from gate.logs.types import Entry, Reason, decoded, first, mapping

_CALLS = ("chat", "text_completion", "generate_content", "completion", "llm", "responses")
_INDEXED = re.compile(
    r"(gen_ai\.(?:prompt|completion)|llm\.(?:(?:in|out)put_messages|tools|request\.functions))"
    r"\.(\d+)\.(.+)"
)
_WRAPPERS = re.compile(r"\b(message|message_content|tool_call|tool)\.")
_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_REQUEST = ("input.value", "gcp.vertex.agent.llm_request")
_MESSAGES = ("gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt")
_REPLY = ("gen_ai.output.messages", "output.value", "gcp.vertex.agent.llm_response")
_PROVIDER = (
    "gen_ai.provider.name",
    "llm.provider",
    "gen_ai.system",
    "llm.system",
    "ai.model.provider",
)
TURNS = ("messages", "contents", "input", "prompt")
"""The field of a request that holds its conversation, in each API."""


def is_span(record: dict[str, Any]) -> bool:
    if "operationName" in record:
        return "tags" in record
    return ("attributes" in record or "eventName" in record) and not record.keys().isdisjoint(
        ("name", "body", "spanId", "span_id", "eventName")
    )


def read_span(span: dict[str, Any]) -> Entry | None:
    """A span, or a log record. None if it is about something else."""
    attributes = _attributes(span)
    entry = from_attributes(attributes)
    context = mapping(span.get("context")) or span
    entry.id = first(context, "spanId", "spanID", "span_id")
    references = span.get("references") or [{}]
    entry.parent = first(span, "parentSpanId", "parent_id") or references[0].get("spanID")
    if "name" not in span and "operationName" not in span:
        entry.is_call = _add_event(entry, span, attributes) and bool(entry.body.get("model"))
        return entry if entry.body or entry.reply else None
    entry.template = attributes.get("llm.prompt_template.template")
    entry.address = attributes.get("openai.api.type") or span.get("name")
    if not entry.is_call:
        return entry if entry.template else None
    for event in first(span, "events", "logs") or ():
        _add_event(entry, event, _attributes(event))
    status = first(mapping(span.get("status")), "code", "status_code", "statusCode")
    status = status or first(span, "status_code") or attributes.get("otel.status_code")
    if status == 2 or "ERROR" in str(status) or first(attributes, "error.type", "error"):
        entry.skip = Reason.FAILED
    elif first(span, "droppedAttributesCount", "droppedEventsCount"):
        entry.skip = Reason.CUT
    return entry


def from_attributes(attributes: dict[str, Any]) -> Entry:
    kinds = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
    kind = str(first(attributes, *kinds) or "").lower()
    model = first(attributes, "gen_ai.request.model", "llm.model_name", "ai.model.id")
    if not (kind in _CALLS if kind else model or first(attributes, *_MESSAGES)):
        return Entry("OpenTelemetry", {}, is_call=False)
    body = {"model": model} if model else {}
    lists: dict[str, dict[int, dict[str, Any]]] = {}
    for key, value in attributes.items():
        if key[-1:].isalpha() and (found := _INDEXED.fullmatch(key)):
            lists.setdefault(found[1], {}).setdefault(int(found[2]), {})[found[3]] = value
        elif key.startswith(("gen_ai.request.", "llm.request.", "ai.settings.")):
            body[key.split(".", 2)[2]] = value
    listed = {name: [_nested(items[at]) for at in sorted(items)] for name, items in lists.items()}
    tools = [tool.get("json_schema") for tool in listed.get("llm.tools", ())]
    parts = {
        "messages": first(attributes, *_MESSAGES)
        or first(listed, "gen_ai.prompt", "llm.input_messages"),
        "system": attributes.get("gen_ai.system_instructions"),
        "tools": first(attributes, "gen_ai.tool.definitions", "ai.prompt.tools")
        or listed.get("llm.request.functions", tools),
        "response_format": _format(attributes),
        "wants_json": attributes.get("gen_ai.output.type") == "json",
    }
    body |= {name: value for name, value in parts.items() if value}
    body |= mapping(attributes.get("llm.invocation_parameters"))
    entry = Entry(
        "OpenInference" if kinds[0] in attributes else "OpenTelemetry",
        with_request(body, mapping(first(attributes, *_REQUEST))),
        first(attributes, *_REPLY, "ai.response.text")
        or first(listed, "gen_ai.completion", "llm.output_messages"),
        provider=first(attributes, *_PROVIDER)
        or mapping(attributes.get("metadata")).get("ls_provider"),
        conversation=first(attributes, "gen_ai.conversation.id", "session.id"),
        tags=first(attributes, "tag.tags", "langfuse.trace.tags"),
        prompt_name=attributes.get("gen_ai.prompt.name"),
        variables=attributes.get("llm.prompt_template.variables"),
    )
    gaps = any(max(items) >= len(items) for items in lists.values())
    if gaps and entry.body.get("messages") is parts["messages"]:
        entry.skip = Reason.CUT  # A span keeps only its last 128 attributes, unless told otherwise.
    return entry


def with_request(body: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    """The request as it was sent says more than the attributes that were made from it."""
    if request.keys().isdisjoint(TURNS):
        return body
    return {key: value for key, value in body.items() if key != "messages"} | request


def _format(attributes: dict[str, Any]) -> dict[str, Any] | None:
    """OpenLLMetry and pydantic-ai keep the reply's schema in attributes of their own."""
    wanted = mapping(mapping(attributes.get("model_request_parameters")).get("output_object"))
    schema = wanted.get("json_schema") or attributes.get("gen_ai.request.structured_output_schema")
    return {"schema": mapping(schema), "strict": wanted.get("strict")} if schema else None


def _add_event(entry: Entry, event: dict[str, Any], attributes: dict[str, Any]) -> bool:
    """Returns whether the event holds a whole conversation."""
    name = first(event, "name", "eventName", "event_name") or first(
        attributes, "event.name", "event"
    )
    fields = mapping(_plain(event.get("body")) or attributes.get("gen_ai.event.content"))
    if whole := first(attributes, *_MESSAGES):
        entry.body |= from_attributes(attributes).body | {"messages": whole}
    elif role := _EVENT.fullmatch(str(name)):
        message = {"role": role[1]} | (fields or attributes)
        entry.body.setdefault("messages", []).append(message)
    reply = first(attributes, *_REPLY, "gen_ai.completion")
    if reply or name == "gen_ai.choice":
        entry.reply = reply or fields or attributes
    return bool(whole)


def _attributes(record: dict[str, Any]) -> dict[str, Any]:
    given = first(record, "attributes", "tags", "fields")
    if isinstance(given, list):
        return {item["key"]: _plain(item.get("value")) for item in given}
    return mapping(given)


def _plain(value: Any) -> Any:
    """OTLP wraps each value in the name of its type."""
    if not (isinstance(value, dict) and len(value) == 1):
        return value
    ((kind, inner),) = value.items()
    if kind == "arrayValue":
        return [_plain(item) for item in inner.get("values", ())]
    if kind == "kvlistValue":
        return {item["key"]: _plain(item.get("value")) or None for item in inner.get("values", ())}
    return inner if kind.endswith("Value") else value


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    """From keys such as `message.tool_calls.0.tool_call.function.name`."""
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *steps, last = _WRAPPERS.sub("", key).replace("contents.", "parts.").split(".")
        node = tree
        for step in steps:
            node = node.setdefault(step, {})
        node[last] = value
    for name in {"parts", "tool_calls"} & tree.keys():
        if isinstance(items := tree[name], dict):
            tree[name] = [items[at] for at in sorted(items, key=int)]
    # OpenLLMetry writes a list of parts as JSON.
    if str(tree.get("content"))[:10].replace(" ", "").startswith(('[{"type"', '[{"text"')):
        tree["content"] = decoded(tree["content"])
    return tree
