"""Each form that a service can answer in."""

import json

import pytest

from gate.errors import MeasureError
from gate.providers.apps.envelope import read_output
from gate.providers.apps.processes import AppFailed
from gate.providers.apps.responses import Fault, read_response

SSE, JSON = "text/event-stream", "application/json"


def stream(*events):
    return "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)


def chunk(finish=None, **delta):
    return {"model": "m", "choices": [{"delta": delta, "finish_reason": finish}]}


def read(text, kind=SSE, path=None):
    return read_output(read_response(text, kind, path).output)[0]


SDK = [
    {"type": "start"},
    {"type": "start-step"},
    {"type": "reasoning-delta", "delta": "Hmm"},
    {"type": "tool-input-available", "toolName": "find", "input": {"a": 1}},
    {"type": "tool-output-error", "errorText": "The model goes on."},
    {"type": "start-step"},
    {"type": "text-delta", "delta": "Hi "},
    {"type": "text-delta", "delta": "42"},
    {"type": "finish", "messageMetadata": {"usage": {"inputTokens": 7}}},
]
OLDER = (
    'f:{"messageId":"1"}\n9:{"toolCallId":"1","toolName":"find","args":{"a": 1}}\n0:"Hi "\n0:"42"\n'
    'e:{"usage":{"promptTokens":3}}\nd:{"finishReason":"stop","usage":{"promptTokens":7}}\n'
)
CHUNKS = [
    chunk(tool_calls=[{"index": 0, "function": {"name": "find", "arguments": '{"a"'}}]),
    chunk(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
    chunk(content="Hi "),
    chunk("stop", content="42"),
    {"choices": [], "usage": {"prompt_tokens": 7}},
]
CALLS = [{"type": "function", "function": {"name": "find", "arguments": '{"a": 1}'}}]
MESSAGES = [
    {"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 7}}},
    {"type": "content_block_delta", "delta": {"thinking": "Hmm"}},
    {"type": "content_block_delta", "delta": {"text": "Hi "}},
    {"type": "content_block_delta", "delta": {"text": "42"}},
    {"type": "message_stop"},
]
RESPONSES = [
    {"type": "response.created", "response": {"error": None}},
    {"type": "response.reasoning_summary_text.delta", "delta": "Hmm"},
    {"type": "response.output_text.delta", "delta": "Hi "},
    {"type": "response.output_text.delta", "delta": "42"},
    {"type": "response.completed", "response": {"model": "m", "usage": {"input_tokens": 7}}},
]
USAGE = {"usage": {"prompt_tokens": 7}}


@pytest.mark.parametrize(
    "response",
    [
        (stream(*SDK, "[DONE]"),),
        (OLDER, "text/plain"),
        (stream(*CHUNKS, "[DONE]"),),
        (stream(*CHUNKS), SSE, "choices.0.delta.content"),
        (
            json.dumps(
                {"choices": [{"message": {"content": "Hi 42", "tool_calls": CALLS}}]} | USAGE
            ),
            JSON,
        ),
        (json.dumps({"a": ["Hi 42"], "tool_calls": CALLS} | USAGE), JSON, "a[0]"),
    ],
)
def test_text_tool_calls_and_tokens(response):
    found = read(*response)
    (reply,) = found.replies
    assert (reply.text, found.input_tokens) == ("Hi 42", 7)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("find", '{"a": 1}')]


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (("Hi 42\n", "text/plain"), "Hi 42"),
        (('"Hi 42"', JSON), "Hi 42"),
        (('{"a": {"b": 1}}', JSON, "a"), '{"b": 1}'),
        (
            (": ping\r\n\r\ndata: Hi\r\n\r\ndata:  42\r\ndata:x\r\n\r\nevent:end\ndata:ok\n\n",),
            "Hi 42\nx",
        ),
        ((stream("He said ", '"no"', ".", "[DONE]"),), 'He said "no".'),
        ((stream('"Hi "', '"42"', "[DONE]"),), "Hi 42"),
        ((stream({"t": "Hi "}, {"sources": []}, {"t": "42"}), SSE, "t"), "Hi 42"),
        (('{"t": "Hi "}\n{"t": "42"}\n', "application/x-ndjson", "t"), "Hi 42"),
        ((stream("Hi ", "42"), "text/plain"), "Hi 42"),
        (("data: is a plural", "text/plain"), "data: is a plural"),
        (("event: status\ndata: Searching\n\nevent: token\ndata: Hi\n\n",), "Hi"),
        (('event: metadata\ndata: {"id": 1}\n\nevent: data\ndata: "Hi"\n\n',), "Hi"),
        ((stream({"type": "thinking", "t": "Hmm"}, {"t": "Hi"}), SSE, "t"), "Hi"),
        ((stream(*SDK), SSE, "delta"), "Hi 42"),
        ((stream({"t": "Hi "}, {"t": "42"}, {"t": "Hi 42"}), SSE, "t"), "Hi 42"),
        ((stream({"t": "H"}, {"t": "Hi "}, {"t": "Hi 42"}), SSE, "t"), "Hi 42"),
        ((stream({"t": "4"}, {"t": "4"}), SSE, "t"), "44"),
        ((stream(*[{"t": "ha"}] * 3), SSE, "t"), "hahaha"),
    ],
)
def test_plainer_forms(response, text):
    assert read(*response).replies[0].text == text


@pytest.mark.parametrize(
    "response",
    [
        (stream(*SDK[:-1]),),
        (stream(*SDK[:1]),),
        (stream(*SDK, {"type": "error", "errorText": "No."}, "[DONE]"),),
        (stream(*CHUNKS[:3]),),
        (stream(*CHUNKS[:3], {"error": {"message": "No."}}, "[DONE]"),),
        (stream(*MESSAGES[:-1]), SSE, "delta.text"),
        (stream(*RESPONSES[:-1]),),
        (stream(*RESPONSES[2:4], {"type": "response.failed"}), SSE, "delta"),
        ('{"t": "Hi ", "done": false}\n', "application/x-ndjson", "t"),
        (OLDER[:-9], "text/plain"),
        (OLDER + '3:"No."\n', "text/plain"),
        ("data: Hi\n\ndata: 4",),
        ("data: Hi\n\nevent: error\ndata: No.\n\n",),
        ('{"t": "Hi "}\n{"t": "4', "application/x-ndjson", "t"),
        ('{"t": "Hi', JSON),
        ("",),
    ],
)
def test_a_broken_stream_is_no_short_reply(response):
    with pytest.raises(Fault):
        read(*response)


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (('{"b": 1}', JSON, "a"), "nothing at `a`"),
        ((stream({"t": "Hi"}),), "Set `reply`"),
        (("<!DOCTYPE html>Log in", "text/html"), "a web page"),
    ],
)
def test_no_guess_is_made(response, told):
    with pytest.raises(AppFailed, match=told):
        read(*response)


@pytest.mark.parametrize(
    ("events", "path"),
    [(MESSAGES, None), (MESSAGES, "delta.text"), (RESPONSES, None), (RESPONSES, "delta")],
)
def test_a_providers_own_stream(events, path):
    found = read(stream(*events), SSE, path)
    assert (found.replies[0].text, found.replies[0].model, found.input_tokens) == ("Hi 42", "m", 7)


def typed(kind, *pieces):
    return [{"type": kind, "t": piece} for piece in pieces]


def named(name, *lines):
    return "".join(f"event: {name}\ndata: {line}\n\n" for line in lines)


TOKENS = typed("token", "Hi ", "42 ")
LINES = '{"t": "Hi "}\n{"t": "42"}\n'


@pytest.mark.parametrize(
    ("text", "kind", "path", "is_noted"),
    [
        (stream(*typed("sources", [{"a": 1}]), *TOKENS, {"type": "done"}), SSE, "t", False),
        (stream(*TOKENS, *typed("data", ["faq.md"])), SSE, "t", False),
        (stream({"t": ["faq.md"]}, {"t": "Hi "}, {"t": "42"}), SSE, "t", False),
        (stream({"t": "Hi "}, {"t": "42"}, {"t": {"a": 1}}), SSE, "t", True),
        (stream(*typed("tool_result", "Policy"), *TOKENS), SSE, "t", True),
        (stream(*typed("thinking_token", *"abcde"), *TOKENS), SSE, "t", True),
        (stream({"event": "plan", "t": "x"}, {"event": "message", "t": "Hi 42"}), SSE, "t", True),
        (stream(*TOKENS, *typed("final", "Hi 42")), SSE, "t", False),
        (stream(*TOKENS, *typed("token", "Hi 42")), SSE, "t", False),
        (stream(*typed("token", "Hi ", "Hi 42 ", "Hi 42")), SSE, "t", False),
        (
            named("session", "a-1") + named("token", "Hi ", "42") + named("end", "ok"),
            SSE,
            None,
            True,
        ),
        (named("sources", '{"a": 1}') + stream("Hi ", "42"), SSE, None, False),
        (named("status", "Searching") + stream('"Hi "', '"42"'), SSE, None, True),
        (named("data", '"Hi "', '"42"') + named("end", ""), SSE, None, False),
        (stream('"Hi "', '"42"', "[END]"), SSE, None, True),
        (LINES, "application/jsonl", "t", False),
        (LINES, "application/json-lines", "t", False),
        (LINES, JSON, "t", False),
    ],
)
def test_only_the_kind_of_event_that_is_the_reply_is_read(text, kind, path, is_noted):
    assert read(text, kind, path).replies[0].text == "Hi 42"
    assert bool(read_response(text, kind, path).notice) == is_noted


@pytest.mark.parametrize(
    ("text", "path", "error", "remedy"),
    [
        (stream(*TOKENS, *typed("answer", "Bye")), "t", MeasureError, "token.t"),
        (named("token", "Hi 42") + named("final", "Bye"), None, MeasureError, "token"),
        (stream(*typed("piece", "Hi ", "42"), *typed("log", "x")), "t", AppFailed, "piece.t"),
        (named("piece", "Hi ", "42"), None, AppFailed, "piece"),
    ],
)
def test_an_unclear_stream_is_refused_with_a_remedy_that_works(text, path, error, remedy):
    with pytest.raises(error, match=f"`reply: {remedy}`"):
        read(text, SSE, path)
    assert read(text, SSE, remedy).replies[0].text == "Hi 42"
    assert not read_response(text, SSE, remedy).notice


@pytest.mark.parametrize(
    ("response", "finish"),
    [
        ((stream(*SDK[:-1], {"type": "finish", "finishReason": "length"}),), "length"),
        (
            (stream(*SDK[:-1], {"type": "finish", "finishReason": "content-filter"}),),
            "content_filter",
        ),
        ((stream(*SDK[:-1], {"type": "finish", "finishReason": "tool-calls"}),), "stop"),
        ((OLDER.replace('"stop"', '"length"'), "text/plain"), "length"),
        ((OLDER.replace("e:{", 'e:{"finishReason":"length",'), "text/plain"), "stop"),
        ((stream(chunk("length", content="Hi"), CHUNKS[-1]),), "length"),
        (
            ('{"choices": [{"message": {"content": "Hi"}, "finish_reason": "length"}]}', JSON),
            "length",
        ),
        ((stream(*MESSAGES, {"delta": {"stop_reason": "max_tokens"}}),), "length"),
        (
            (
                stream(
                    *RESPONSES,
                    {"response": {"incomplete_details": {"reason": "max_output_tokens"}}},
                ),
            ),
            "length",
        ),
        (('{"t": "Hi", "finishReason": "length"}', JSON, "t"), "length"),
    ],
)
def test_a_reply_that_the_model_did_not_finish(response, finish):
    assert read(*response).replies[0].finish == finish


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"t": "Hi", "toolCalls": [{"toolName": "find", "input": {"a": 1}}]}, "t"),
        ({"t": "Hi", "tool_calls": [{"name": "find", "args": {"a": 1}, "type": "tool_call"}]}, "t"),
        ({"data": {"t": "Hi", "tool_calls": CALLS}}, "data.t"),
        ({"data": {"t": "Hi"}, "toolCalls": CALLS}, "data.t"),
    ],
)
def test_tool_calls_beside_the_reply(body, path):
    for found in (read(json.dumps(body), JSON, path), read(stream(body), SSE, path)):
        assert [(c.name, c.arguments) for c in found.replies[0].tool_calls] == [
            ("find", '{"a": 1}')
        ]


REFUND = {"name": "refund", "args": {"all": True}, "id": "1"}


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (
            {
                "messages": [
                    {"type": "ai", "tool_calls": [{"name": "earlier"}]},
                    {"type": "human", "content": "Refund it"},
                    {"type": "ai", "tool_calls": [REFUND]},
                    {"type": "ai", "content": "Done", "tool_calls": []},
                ]
            },
            "messages[-1].content",
        ),
        ({"text": "Done", "toolCalls": [], "steps": [{"toolCalls": [REFUND]}]}, "text"),
        ({"text": "Done", "tool_calls": [{"name": "refund", "parameters": {"all": True}}]}, "text"),
        ([{"type": "tool-call", **REFUND}, {"type": "text-delta", "text": "Done"}], "text"),
        ([{"text": text, "tool_calls": [REFUND]} for text in ("Do", "Done")], "text"),
        ([{"type": "update", "text": "Done", "tool_calls": [REFUND]}], "update.text"),
    ],
)
def test_a_tool_call_is_read_once_wherever_it_is(body, path):
    response = (stream(*body, "[DONE]"), SSE) if type(body) is list else (json.dumps(body), JSON)
    (reply,) = read(*response, path).replies
    calls = [(call.name, call.arguments) for call in reply.tool_calls]
    assert (reply.text, calls) == ("Done", [("refund", '{"all": true}')])


@pytest.mark.parametrize(
    ("events", "path", "text"),
    [
        ([{"type": "text", "text": ""}], "text", ""),
        ([{"type": "values", "all": [text]} for text in ("Which?", "B")], "values.all[-1]", "B"),
        ([[{"content": "Hi "}, {}], [{"content": "[1]"}, {}]], "0.content", "Hi [1]"),
    ],
)
def test_only_the_reply_is_graded(events, path, text):
    assert read(stream(*events), SSE, path).replies[0].text == text


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ({"event": "error", "status": 429}, Fault),
        ({"type": "RUN_ERROR"}, Fault),
        ({"finishReason": "error"}, Fault),
        ({"type": "result", "text": "The answer"}, MeasureError),
    ],
)
def test_a_stream_that_ends_in_an_error_or_another_text_is_not_graded(last, error):
    with pytest.raises(error):
        read(stream({"text": "Searching"}, last), SSE, "text")


def test_text_of_an_unknown_kind_is_no_empty_reply_beside_a_tool_call():
    with pytest.raises(AppFailed, match=r"`reply: updates\.text`"):
        read(stream({"type": "updates", "text": "Done", "tool_calls": [REFUND]}), SSE, "text")


def test_a_finish_reason_beside_a_nested_reply_is_read():
    body = json.dumps({"data": {"text": "Hi", "finish_reason": "length"}})
    assert read(body, JSON, "data.text").replies[0].finish == "length"
