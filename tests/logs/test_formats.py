"""One conversation, as each logger and each API writes it, is read as the same call."""

import gzip
import json

import pytest

from gate.errors import InputError
from gate.logs import files, log
from gate.logs.log import read_log
from gate.logs.types import Reason
from tests.logs.support import chat, lines, read

ARGUMENTS, SCHEMA = {"id": 7}, {"type": "object", "properties": {"id": {"type": "integer"}}}
FUNCTION = {"name": "find", "arguments": json.dumps(ARGUMENTS)}
CALL = {"id": "c1", "type": "function", "function": FUNCTION}
CHAT = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": "Where is it?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "In Leeds", "tool_call_id": "c1"},
]
TOOL = {"type": "function", "function": {"name": "find", "parameters": SCHEMA}}
SETTINGS = {"model": "gpt-6-luna", "temperature": 0.3}
BODY = SETTINGS | {"messages": CHAT, "tools": [TOOL]}
SAID = {"role": "assistant", "content": "Leeds."}
REPLY = {"choices": [{"message": SAID}]}
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Where is it?"}]},
    {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": "c1", "name": "find", "arguments": ARGUMENTS}],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "In Leeds"}]},
]
ABOUT = {"gen_ai.request.model": "gpt-6-luna", "gen_ai.request.temperature": 0.3}
TODAY = ABOUT | {
    "gen_ai.operation.name": "chat",
    "gen_ai.system_instructions": [{"type": "text", "content": "Be kind."}],
    "gen_ai.input.messages": PARTS,
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "text", "content": "Leeds."}]}
    ],
    "gen_ai.tool.definitions": [{"type": "function", **TOOL["function"]}],
}
AS_TEXT = {k: json.dumps(v) if isinstance(v, list) else v for k, v in TODAY.items()}


def flat(prefix, value):
    if not isinstance(value, dict | list):
        return {} if value is None else {prefix: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, inner in items for k, v in flat(f"{prefix}.{key}", inner).items()}


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": listed(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {{str: "stringValue", float: "doubleValue", int: "intValue"}[type(value)]: value}


def listed(attributes):
    return [{"key": key, "value": typed(v)} for key, v in attributes.items() if v is not None]


def span(attributes, **more):
    return {"name": "chat", "spanId": "AQI=", "attributes": listed(attributes)} | more


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def event(name, body):
    return {"spanId": "AQI=", "eventName": name, "body": typed(body)}


INDEXED = ABOUT | flat("gen_ai.prompt", CHAT) | flat("gen_ai.completion", [SAID])
INDEXED |= flat("llm.request.functions", [{"name": "find", "parameters": json.dumps(SCHEMA)}])
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.invocation_parameters": json.dumps(SETTINGS),
    "llm.tools.0.tool.json_schema": json.dumps(TOOL),
    **flat("llm.input_messages", [{"message": m} for m in (CHAT[0], {"role": "user"}, *CHAT[2:])]),
    "llm.input_messages.1.message.contents.0.message_content.type": "text",
    "llm.input_messages.1.message.contents.0.message_content.text": "Where is it?",
    **flat("llm.output_messages", [{"message": SAID}]),
}
EVENTS = [event(f"gen_ai.{m['role']}.message", m | {"role": None}) for m in CHAT]
EVENTS.append(event("gen_ai.choice", {"message": SAID}))
GENERATION = {"type": "GENERATION", "traceId": "t", "id": "o", "model": "gpt-6-luna"}
GENERATION |= {"modelParameters": {"temperature": "0.3"}, "output": SAID}
LANGCHAIN = [
    {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": fields}
    for kind, fields in [
        ("System", {"content": "Be kind."}),
        ("Human", {"content": "Where is it?"}),
        ("AI", {"content": "", "tool_calls": [{"id": "c1", "name": "find", "args": ARGUMENTS}]}),
        ("Tool", {"content": "In Leeds", "tool_call_id": "c1"}),
    ]
]
RUN = {"run_type": "llm", "id": "r", "dotted_order": "1"}
LOGS = {
    "pair": [{"request": BODY, "response": REPLY}],
    "pair as text": [{"request_body": json.dumps(BODY), "response_body": json.dumps(REPLY)}],
    "fine-tuning": [BODY | {"messages": [*CHAT, SAID]}],
    "batch": [{"custom_id": "a", "body": BODY}, {"custom_id": "a", "response": {"body": REPLY}}],
    "otlp": [otlp(span(AS_TEXT))],
    "otlp, structured": [[otlp(span(TODAY))]],
    "otlp, on an event": [otlp(span(ABOUT, events=[span(TODAY)]))],
    "otlp, with log records": [
        {"resourceLogs": [{"scopeLogs": [{"logRecords": EVENTS}]}]},
        otlp(span(ABOUT | {"gen_ai.tool.definitions": json.dumps([TOOL])})),
    ],
    "a framework's span around the client's": [
        otlp(span(AS_TEXT | {"gen_ai.request.model": "alias"}, spanId="outer")),
        otlp(span(AS_TEXT, parentSpanId="outer")),
        otlp(span(ABOUT, spanId="inner", parentSpanId="AQI=")),
    ],
    "tempo": [{"batches": [{"instrumentationLibrarySpans": [{"spans": [span(INDEXED)]}]}]}],
    "jaeger": [
        {
            "data": [
                {
                    "spans": [
                        {
                            "operationName": "chat",
                            "tags": [{"key": k, "value": v} for k, v in INDEXED.items()],
                        }
                    ]
                }
            ]
        }
    ],
    "console exporter": [{"name": "chat", "context": {"span_id": "0x1"}, "attributes": AS_TEXT}],
    "openinference": [otlp(span(OPENINFERENCE))],
    "langfuse": [{"trace": {}, "observations": [GENERATION | {"input": BODY}]}],
    "langfuse, encoded twice": [GENERATION | {"input": json.dumps(json.dumps(BODY))}],
    "langfuse, a tool among the messages": [
        {"data": [GENERATION | {"input": [*CHAT, {"role": "tool", "content": TOOL}]}]}
    ],
    "langsmith": [{"run_type": "chain", "child_runs": [RUN | {"inputs": BODY, "outputs": REPLY}]}],
    "langsmith, as uploaded": [
        {"post": [RUN | {"inputs": BODY}]},
        {"patch": [{"id": "r", "dotted_order": "1", "outputs": REPLY}]},
    ],
    "langchain": [
        RUN
        | {
            "inputs": {"messages": [LANGCHAIN]},
            "outputs": {"generations": [[{"text": "Leeds."}]]},
            "extra": {"invocation_params": SETTINGS | {"tools": [TOOL]}},
        }
    ],
    "litellm": [
        {
            "call_type": "acompletion",
            "model": "openai/gpt-6-luna",
            "messages": CHAT,
            "response": REPLY,
            "model_parameters": {"temperature": 0.3, "tools": [TOOL], "user": "u-17"},
        }
    ],
    "litellm's spend log": [
        {
            "call_type": "acompletion",
            "messages": "{}",
            "proxy_server_request": BODY,
            "response": REPLY,
        }
    ],
    "braintrust": [
        {
            "span_attributes": {"type": "llm"},
            "input": CHAT,
            "output": REPLY["choices"],
            "metadata": SETTINGS | {"tools": [TOOL]},
        }
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_each_logger_gives_the_same_call(tmp_path, name):
    found = read(tmp_path, *LOGS[name])
    (call,) = found.calls
    assert (call.messages, call.reply, call.altered) == (CHAT, "Leeds.", set())
    assert call.settings == SETTINGS | {"provider": "openai", "api": "chat", "tools": [TOOL]}
    assert (found.read, found.skipped) == (1, {})


FORMAT = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}
APIS = {
    ("openai", "responses"): {
        "model": "gpt-6-luna",
        "instructions": "Be kind.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Where is it?"}]},
            {"type": "function_call", "id": "fc", "call_id": "c1", **FUNCTION},
            {"type": "function_call_output", "call_id": "c1", "output": "In Leeds"},
        ],
        "max_output_tokens": 9,
        "text": {"format": {"type": "json_schema", "name": "answer", "schema": SCHEMA}},
    },
    ("anthropic", "messages"): {
        "model": "claude-sonnet-5",
        "system": [{"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            CHAT[1],
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": ARGUMENTS}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "In Leeds"}],
            },
        ],
        "max_tokens": 9,
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    },
    ("gemini", "chat"): {
        "model": "models/gemini-3-flash",
        "systemInstruction": {"parts": [{"text": "Be kind."}]},
        "contents": [
            {"parts": [{"text": "Where is it?"}]},
            {
                "role": "model",
                "parts": [{"functionCall": {"id": "c1", "name": "find", "args": ARGUMENTS}}],
            },
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "find", "response": "In Leeds"}}],
            },
        ],
        "generationConfig": {
            "maxOutputTokens": 9,
            "responseSchema": {"type": "OBJECT", "properties": {"id": {"type": "INTEGER"}}},
        },
    },
}


@pytest.mark.parametrize(("provider", "api"), APIS)
def test_each_api_gives_the_same_messages_and_settings(tmp_path, provider, api):
    (call,) = read(tmp_path, {"request": APIS[provider, api]}).calls
    assert call.messages == CHAT
    assert call.settings | {"model": ""} == {
        "provider": provider,
        "api": api,
        "model": "",
        "max_tokens": 9,
        "response_format": FORMAT,
    }
    assert call.altered == {"had tools that the log does not define (add `tools` to the suite)"}


@pytest.mark.parametrize(("listed", "count"), [("Be kind.", 1), ("A retrieved page.", 2)])
def test_instructions_are_kept_beside_a_system_message_unless_they_are_that_one(
    tmp_path, listed, count
):
    turns = [{"role": "system", "content": listed}, CHAT[1]]
    (call,) = read(tmp_path, {"model": "m", "instructions": "Be kind.", "input": turns}).calls
    assert (call.messages[0], len(call.messages)) == (CHAT[0], count + 1)


def test_the_start_of_a_reply_in_a_request_is_part_of_it(tmp_path):
    turns = [CHAT[1], {"role": "assistant", "content": "{"}]
    batch = {"custom_id": "a", "params": {"model": "claude-opus-5", "messages": turns}}
    assert read(tmp_path, batch).calls[0].messages == turns


def test_a_gateways_api_is_kept_whoever_made_the_model(tmp_path):
    assert read(tmp_path, chat(1, model="claude-opus-5")).calls[0].settings["api"] == "chat"


def user(content):
    return {"model": "m", "messages": [{"role": "user", "content": content}]}


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"request": BODY, "response": {"error": {"message": "No"}}}, Reason.FAILED),
        ({"request": BODY, "response": {"status_code": 500}}, Reason.FAILED),
        (otlp(span(AS_TEXT, status={"code": 2})), Reason.FAILED),
        (LOGS["litellm"][0] | {"status": "failure"}, Reason.FAILED),
        (GENERATION | {"input": CHAT, "level": "ERROR"}, Reason.FAILED),
        (user("redacted-by-litellm"), Reason.CUT),
        (user("Dear… (litellm_truncated 500 chars) sir"), Reason.CUT),
        (user("A long story... [truncated]"), Reason.CUT),
        (otlp(span(AS_TEXT | {"gen_ai.input.messages": json.dumps(PARTS)[:60]})), Reason.CUT),
        (otlp(span({k: v for k, v in INDEXED.items() if "prompt.0" not in k})), Reason.CUT),
        (otlp(span(ABOUT)), Reason.NO_CONTENT),
        ({"model": "m", "input": "And then?", "previous_response_id": "r"}, Reason.STORED),
        (GENERATION | {"input": CHAT, "metadata": {"previous_response_id": "r"}}, Reason.STORED),
        (user([{"type": "image_url", "image_url": {"url": "data:"}}]), Reason.MEDIA),
        (
            LOGS["braintrust"][0] | {"span_attributes": {"type": "llm", "purpose": "scorer"}},
            Reason.GRADER,
        ),
        (GENERATION | {"input": '{"content":"role"}'}, Reason.DAMAGED),
        (user("Half \ud83d"), Reason.DAMAGED),
        (user("Hi") | {"stop": ["\ud83d"]}, Reason.DAMAGED),
        ({"model": "m", "messages": [7]}, Reason.DAMAGED),
        ({"name": "chat", "attributes": [7]}, Reason.DAMAGED),
    ],
)
def test_a_call_that_is_of_no_use_is_counted_by_reason(tmp_path, record, reason):
    found = read(tmp_path, chat(1), record)
    assert (found.read, found.skipped) == (1, {reason: 1})
    assert f"Skipped 1: {reason} (the first at {tmp_path / 'log.jsonl'}:2)." in found.summary()


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        (otlp(span(ABOUT)), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        (otlp(span({"openinference.span.kind": "LLM"})), "OPENINFERENCE_HIDE_INPUTS"),
        (LOGS["litellm"][0] | user("redacted-by-litellm"), "turn_off_message_logging"),
        (RUN | {"inputs": {}}, "LANGSMITH_HIDE_INPUTS"),
        (LOGS["batch"][1], "give its input file"),
        ({"input": "Hello", "expect": "Hi"}, "use --cases"),
    ],
)
def test_a_log_with_no_content_says_what_captures_it(tmp_path, record, advice):
    with pytest.raises(InputError, match=advice):
        read(tmp_path, record)


RECORDS = [chat(n, user=f"Café {n}") for n in range(3)]
TEXT = lines(RECORDS)
SAVED = {
    "gzip": gzip.compress(TEXT.encode()),
    "Windows": b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n\r\n").encode(),
    "PowerShell": TEXT.encode("utf-16"),
    "an array": json.dumps(RECORDS, ensure_ascii=False).encode(),
    "an indented array": json.dumps({"data": RECORDS}, indent=2).encode(),
    "an item on each line": ("[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]").encode(),
    "indented values in a row": "\n".join(json.dumps(r, indent=4) for r in RECORDS).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    (path := tmp_path / "export").write_bytes(SAVED[name])
    found = read_log([path], int)
    assert (found.calls, found.skipped) == (read(tmp_path, *RECORDS).calls, {})


@pytest.mark.parametrize("bad", [b'{"cut": [', b"INFO started", b"\xff\xfe\x00", b"[" * 9999])
@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_bad_line_spoils_only_itself(tmp_path, bad, at):
    rows = TEXT.encode().splitlines()
    (path := tmp_path / "log").write_bytes(b"\n".join([b"{}  ", *rows[:at], bad, *rows[at:]]))
    found = read_log([path], int)
    assert (found.read, found.skipped) == (3, {Reason.NOT_JSON: 1})


def test_a_download_that_was_cut_short_gives_what_it_has(tmp_path):
    (path := tmp_path / "log.gz").write_bytes(
        gzip.compress(lines(map(chat, range(900))).encode())[:-900]
    )
    found = read_log([path], int)
    assert (500 < found.read < 900, list(found.skipped)) == (True, [Reason.NOT_JSON])


def test_a_value_past_the_limit_is_skipped_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_VALUE_CHARS", 1000)
    found = read(tmp_path, chat(1), RECORDS * 9, chat(2))
    assert (found.read, "jq -c" in found.summary()[-1]) == (2, True)


def test_a_large_log_keeps_the_same_sample_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "MOST_CALLS", 50)
    records = [chat(n) for n in range(400)] * 2
    one, other = read(tmp_path, *records), read(tmp_path, *reversed(records))
    assert (one.calls, one.read, one.is_sample) == (other.calls, 800, True)
    assert [call.copies for call in one.calls] == [2] * 50
