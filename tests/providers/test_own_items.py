"""The tool loop gives a provider its own items back, and keeps them out of everything else."""

from dataclasses import replace

import pytest

from tests.support.server import Response

FUNCTION = {"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}
CALL = {"id": "c-1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
SIGNED = CALL | {"extra_content": {"google": {"thought_signature": "signed-1"}}}
GRAMMAR = {"syntax": "regex", "definition": ".*"}
CUSTOM = {"name": "find", "format": {"type": "grammar", "grammar": GRAMMAR}}
THINKS = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


def loop(project, model, first, /, *checks, tool=FUNCTION, **keys):
    model.answer = lambda body: "Done." if body["messages"][-1]["content"] == "found" else first
    turns = [{"input": text, "checks": [{"contains": "Done"}, *checks]} for text in ("A?", "B?")]
    keys = {"tools": [tool], "tool_results": {"find": "found"}, "temperature": None} | keys
    project.suite(answer=None, cases=[{"id": "C1", "turns": turns}], **keys)
    outcome = project.run("--runs", 2, "--record", "replies.jsonl")
    assert outcome.cases["C1"].get("accuracy") == 1, outcome.text
    return outcome


@pytest.mark.parametrize(
    ("call", "keys"),
    [
        (CALL, {"api": "messages", "model": "claude-haiku-4-5", "params": THINKS}),
        (CALL, {"api": "responses", "model": "gpt-6-luna"}),
        (SIGNED, {"model": "gemini-3-flash"}),
    ],
)
def test_signed_reasoning_goes_back_and_nowhere_else(project, model, call, keys):
    first = {"reasoning": "Look first.", "content": "Looking.", "tool_calls": [call]}
    outcome = loop(project, model, first, **keys)
    assert b"signed-" in model.calls[-1].data
    assert "signed-" not in project.read("replies.jsonl") + str(outcome.report)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_custom_tools_call_keeps_its_input_and_its_kind(project, model, api):
    call = {"id": "c-1", "type": "custom", "custom": {"name": "find", "input": "SELECT 1"}}
    tool = {"type": "custom", "custom": CUSTOM}
    check = {"calls_tool": {"name": "find", "arguments": {"input": "SELECT 1"}}}
    loop(project, model, {"tool_calls": [call]}, check, tool=tool, api=api)
    flat = {"type": "custom", "name": "find", "format": {"type": "grammar", **GRAMMAR}}
    assert model.bodies[-1]["tools"] == [tool if api == "chat" else flat]
    assert b"arguments" not in model.calls[-1].data


def test_the_providers_ids_do_not_change_the_seeds(project, model):
    seeds = []
    for id_ in ("c-1", "c-2"):
        model.calls.clear()
        loop(project, model, {"tool_calls": [CALL | {"id": id_}]}, params={"seed": 1})
        seeds.append({body["seed"] for body in model.bodies})
    assert seeds[0] == seeds[1]
    assert len(seeds[0]) == 8


@pytest.mark.parametrize(
    "message",
    [
        {"function_call": CALL["function"], "annotations": [], "refusal": None},
        {"tool_calls": [CALL | {"id": ""}], "content": "Half a pair: \ud83d"},
        {"tool_calls": [CALL], "score": float("nan")},
    ],
)
def test_an_odd_reply_can_still_be_sent_back(project, model, message):
    loop(project, model, Response(body={"choices": [{"message": message}]}))
    sent = model.bodies[-1]["messages"][2]
    assert sent["tool_calls"][0]["id"]
    assert not sent.keys() & {"function_call", "annotations", "refusal"}


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_the_stand_in_refuses_a_loop_that_drops_the_signature(project, model, api):
    loop(project, model, {"reasoning": "Look first.", "tool_calls": [SIGNED]}, api=api)
    last = model.calls[-1]
    assert model.respond(last).status == 200
    assert model.respond(replace(last, data=last.data.replace(b"signed-", b""))).status == 400
