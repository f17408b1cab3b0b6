"""Places where one API or one server differs from the others."""

import pytest

from tests.support.model_server import KEY, error
from tests.support.model_server_forms import render
from tests.support.project import CASES, PROMPT
from tests.support.server import Response

JSON_MODE = {"type": "json_object"}


def once(folder, **keys):
    folder.suite(**{"cases": CASES[:1]} | keys)
    return folder.run("--runs", 1)


def test_messages_gets_every_system_message_in_system(folder, model):
    history = [{"role": role, "text": role} for role in ("user", "assistant", "system")]
    outcome = once(folder, api="messages", cases=[CASES[0] | {"history": history}])
    assert outcome.suite["accuracy"] == 1
    assert [block["text"] for block in model.bodies[0]["system"]][1:] == ["system"]


@pytest.mark.parametrize(("header", "calls"), [("authorization", 3), ("x-api-key", 4)])
def test_messages_gets_the_key_in_the_one_header_that_it_reads(folder, model, header, calls):
    model.intercept = lambda call: KEY not in call.headers.get(header, "") and error(401, "No key")
    folder.suite(api="messages", cases=CASES[:1])
    assert folder.run("--runs", 3, "--concurrency", 1).suite["accuracy"] == 1
    assert len(model.calls) == calls


@pytest.mark.parametrize(
    "params", [{"response_format": JSON_MODE}, {"text": {"format": JSON_MODE}}]
)
def test_json_mode_in_responses_sees_the_system_prompt(folder, model, params):
    keys = {"api": "responses", "model": "gpt-4.1", "params": params}
    assert "Ask for JSON in the prompt" in once(folder, **keys).text
    assert once(folder, text=PROMPT + "Or JSON.", **keys).suite["accuracy"] == 1


@pytest.mark.parametrize(
    ("api", "written", "sent"),
    [
        ("responses", {"reasoning_effort": "x"}, "reasoning.effort"),
        ("responses", {"max_tokens": 1}, "max_output_tokens"),
        ("responses", {"response_format": {"type": "text"}}, "text.format.type"),
        ("messages", {"reasoning_effort": "x"}, "output_config.effort"),
        ("messages", {"stop": " "}, "stop_sequences"),
        ("messages", {"max_completion_tokens": 1}, "max_tokens"),
    ],
)
def test_a_remedy_uses_the_suites_name_for_a_parameter(folder, model, api, written, sent):
    param = {"param": sent} if api == "responses" else {}
    model.answer = lambda body: error(400, f"{sent}: invalid", **param)
    assert f"the parameter `{next(iter(written))}`" in once(folder, api=api, params=written).text


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens_details": {"cache_creation_tokens": 400}},
        {"prompt_tokens_details": None, "cache_creation_input_tokens": 400},
    ],
)
def test_litellms_cache_writes_have_their_price(folder, model, usage):
    body = render("chat", 1, "sim-1", ["DR-101"]) | {"usage": {"prompt_tokens": 1000} | usage}
    model.answer = lambda _: Response(body=body)
    outcome = once(folder, prices={"input": 1000, "output": 0})
    assert outcome.report["cost"]["USD"] == pytest.approx(1.1)


def test_a_403_for_one_conversation_leaves_the_others_running(folder, model):
    blocked = error(403, "Stopped.", code="misalignment_policy_violation")
    model.intercept = lambda call: b"Charged" in call.data and blocked
    folder.suite()
    outcome = folder.run("--runs", 1, "--concurrency", 1)
    assert [case.get("accuracy") for case in outcome.cases.values()] == [None, 1, 1, 1]
    assert "API_KEY" not in outcome.text


@pytest.mark.parametrize(
    ("limit", "lacks", "answer"),
    [
        (5, "incomplete_details", "(truncated)"),
        (6, "incomplete_details", "DR-101"),
        (5, "error", "DR-101"),
    ],
)
def test_a_cut_off_reply_that_is_called_completed(folder, model, limit, lacks, answer):
    body = render("responses", 1, "sim-1", ["DR-101"])
    del body[lacks]
    model.answer = lambda _: Response(body=body)
    outcome = once(folder, api="responses", params={"max_tokens": limit})
    assert outcome.cases["C1"]["answers"] == {answer: 1}


def test_a_schema_is_not_advised_where_there_is_one(folder, model):
    answer = {"schema": {"type": "object"}, "field": "code"}
    assert "Some servers ignore a schema" in " ".join(once(folder, answer=answer).suite["warnings"])
