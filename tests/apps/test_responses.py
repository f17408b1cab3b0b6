"""Each form that a service can answer in."""

import json

import pytest

from gate.providers.apps.envelope import read_output
from gate.providers.apps.processes import AppFailed
from gate.providers.apps.responses import Fault, read_response

SSE, JSON = "text/event-stream", "application/json"


def stream(*events):
    return "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)


def chunk(finish=None, **delta):
    return {"model": "m", "choices": [{"delta": delta, "finish_reason": finish}]}


def read(text, kind=SSE, path=None):
    return read_output(read_response(text, kind, path))[0]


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
