"""Finding the calls in a JSON value, by the shape of what each logger puts around them."""

from collections.abc import Callable, Iterator
from typing import Any

from gate.logs.spans import TURNS, from_attributes, is_span, read_span, with_request
from gate.logs.types import Entry, Reason, decoded, first, mapping

PLAIN = "request and response pairs"
MISSHAPEN = (AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading raises where a field does not have the type that its format gives it."""

Record = dict[str, Any]

_REQUESTS = ("request", "request_body", "requestBody", "body", "req", "kwargs")
_REPLIES = ("response", "response_body", "responseBody", "res", "completion", "output", "reply")
_CONVERSATIONS = ("conversation_id", "session_id", "thread_id", "sessionId", "conversationId")
_ALONE = frozenset((*_REQUESTS, *TURNS))
"""An object with any other single field only wraps something."""
_DEEPEST = 16


def entries(value: Any, trace: Record | None = None, depth: int = 0) -> Iterator[Entry]:
    """`trace` is the record that these belong to, which may hold their tags and conversation."""
    if isinstance(value, dict) and len(value) == 1 and _ALONE.isdisjoint(value):
        value = list(value.values())
    elif isinstance(value, dict):
        try:
            reader = _reader(value)
            if reader and (entry := reader(value)):
                if trace:
                    entry.conversation = entry.conversation or trace.get("sessionId")
                    entry.tags = entry.tags or trace.get("tags")
                yield entry
        except MISSHAPEN:
            yield Entry(PLAIN, {}, skip=Reason.DAMAGED)
            return
        if "observations" in value:
            trace = mapping(value.get("trace")) or value
        inner = value.get("child_runs") if reader else value.get("observations") or value
        value = list(inner.values()) if isinstance(inner, dict) else inner
    if isinstance(value, list) and depth < _DEEPEST:
        for item in value:
            if isinstance(item, dict | list):
                yield from entries(item, trace, depth + 1)


def _reader(record: Record) -> Callable[[Record], Entry | None] | None:
    if "call_type" in record and "request" not in record:
        return _litellm
    if "run_type" in record or "dotted_order" in record:
        return _langsmith
    if "span_attributes" in record or "_is_merge" in record:
        return _braintrust
    if is_span(record):
        return read_span
    if str(record.get("type")).isupper() and ("traceId" in record or "trace_id" in record):
        return _langfuse
    if "custom_id" in record:
        return _batch
    return _pair if "observations" not in record and _request(record) else None


def _body(given: Any, *settings: Any) -> Record:
    """A logger's `input` is a whole request, or only its messages."""
    body: Record = {}
    for part in filter(None, settings):
        body |= {key: value for key, value in mapping(part).items() if value is not None}
    given = decoded(given)
    if isinstance(given, dict) and not given.keys().isdisjoint(TURNS):
        return with_request(body, given)
    return body | {"messages": given} if given else body


def _litellm(record: Record) -> Entry | None:
    kind = str(record["call_type"])
    if kind and not any(
        word in kind for word in ("completion", "responses", "messages", "generate_content")
    ):
        return None
    body = _body(record.get("messages"), record.get("model_parameters"))
    sent = mapping(record.get("proxy_server_request"))  # Spend logs have the request here.
    body = with_request(body, mapping(sent.get("body")) or sent)
    return Entry(
        "LiteLLM",
        body | {"model": record.get("model") or body.get("model")},
        record.get("response"),
        provider=record.get("custom_llm_provider"),
        address=kind,
        conversation=record.get("session_id"),
        tags=record.get("request_tags"),
        skip=Reason.FAILED if record.get("status") == "failure" else None,
    )


def _langsmith(record: Record) -> Entry | None:
    """A run is uploaded when it starts, and patched when it ends."""
    if record.get("run_type") not in ("llm", None):
        return None
    extra = mapping(record.get("extra"))
    facts = mapping(extra.get("metadata"))
    named = {name: facts.get(f"ls_{name}") for name in ("temperature", "max_tokens", "stop")}
    named["model"] = facts.get("ls_model_name")
    sent = extra.get("invocation_params") or facts.get("ls_invocation_params")
    return Entry(
        "LangSmith",
        _body(record.get("inputs"), named, sent),
        record.get("outputs"),
        record.get("id"),
        record.get("parent_run_id"),
        facts.get("ls_provider"),
        conversation=first(facts, *_CONVERSATIONS),
        tags=record.get("tags"),
        skip=Reason.FAILED if record.get("error") else None,
        is_call="run_type" in record,
    )


def _braintrust(record: Record) -> Entry | None:
    span, facts = mapping(record.get("span_attributes")), mapping(record.get("metadata"))
    if span and span.get("type") != "llm":
        return None
    failed, given = Reason.FAILED if record.get("error") else None, record.get("input")
    if facts.get("provider") == "anthropic" and isinstance(given, list):  # Its system comes last.
        given = sorted(given, key=lambda message: message.get("role") != "system")
    return Entry(
        "Braintrust",
        _body(given, facts),
        record.get("output"),
        first(record, "span_id", "id"),
        (record.get("span_parents") or [None])[0],
        facts.get("provider"),
        span.get("name"),
        first(facts, *_CONVERSATIONS),
        record.get("tags"),
        variables=mapping(facts.get("prompt")).get("variables"),
        skip=Reason.GRADER if span.get("purpose") == "scorer" else failed,
        is_call=bool(span),
    )


def _langfuse(record: Record) -> Entry | None:
    if record["type"] != "GENERATION":
        return None
    facts = mapping(record.get("metadata"))
    attributes = mapping(facts.get("attributes"))
    entry = from_attributes(attributes) if attributes else Entry("", {})
    model = first(record, "model", "providedModelName", "provided_model_name")
    known = {name: facts.get(name) for name in ("tools", "response_format", "previous_response_id")}
    known["model"] = facts.get("ls_model_name") or model
    if schema := mapping(facts.get("text_format")):
        known["response_format"] = {"schema": schema}
    given = record.get("input")
    settings = mapping(first(record, "modelParameters", "model_parameters"))
    settings.pop("system", None)  # The provider's name, in the words of older conventions.
    entry.body = _body(given, known, settings, entry.body)
    entry.tool, entry.is_call = "Langfuse", True
    entry.reply = record.get("output") or entry.reply
    entry.id = record.get("id")
    entry.parent = first(record, "parentObservationId", "parent_observation_id")
    entry.provider = entry.provider or facts.get("ls_provider")
    entry.conversation = first(record, *_CONVERSATIONS) or entry.conversation
    entry.tags = first(record, "tags", "traceTags") or entry.tags
    entry.prompt_name = first(record, "promptName", "prompt_name")
    entry.skip = Reason.FAILED if record.get("level") == "ERROR" else None
    if str(record.get("environment")).startswith("langfuse-llm-as-a-judge"):
        entry.skip = Reason.GRADER
    return entry


def _batch(record: Record) -> Entry:
    """A line of the input has the request, and the line of the output has the reply."""
    entry = _pair(record)
    entry.tool, entry.id = "OpenAI Batch", f"batch {record['custom_id']}"
    entry.body = entry.body or mapping(record.get("params"))
    return entry


def _request(record: Record) -> Record:
    if _ALONE.isdisjoint(record):
        return {}
    given = mapping(first(record, *_REQUESTS)) or record
    body = mapping(first(given, "body", "json")) or given
    if isinstance(decoded(first(body, "messages", "contents")), list | str):
        return body
    # A case has an `input` too, but it does not name a model.
    return body if "model" in body and first(body, "input", "prompt") else {}


def _pair(record: Record) -> Entry:
    reply = first(record, *_REPLIES)
    outer, facts = mapping(reply), mapping(record.get("metadata"))
    inner = mapping(outer.get("body")) or outer
    statuses = [part.get(key) for part in (record, outer) for key in ("status", "status_code")]
    failed = any(s in ("error", "failed") or (type(s) is int and s >= 400) for s in statuses)
    address = first(record, "url", "path") or mapping(record.get("request")).get("url")
    body = _request(record)
    if "embedding" in f"{address} {body.get('model')}":
        return Entry(PLAIN, {}, is_call=False)
    return Entry(
        PLAIN,
        body if "model" in body or "model" not in record else {"model": record["model"]} | body,
        inner or reply,
        provider=record.get("provider"),
        address=address,
        conversation=first(record, *_CONVERSATIONS) or first(facts, *_CONVERSATIONS),
        tags=record.get("tags") or facts.get("tags"),
        variables=first(record, "variables", "vars"),
        is_whole=body is not record,
        skip=Reason.FAILED if failed or record.get("error") or inner.get("error") else None,
    )
