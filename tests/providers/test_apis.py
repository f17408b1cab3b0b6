"""The same suite through Chat Completions, Responses and Messages."""

import pytest

from tests.providers.stand_ins import act_as
from tests.support.model_server import error
from tests.support.model_server_forms import render
from tests.support.project import CASES, HARMFUL
from tests.support.server import Response

APIS = ("chat", "responses", "messages")
PRICES = {"input": 1000, "output": 0, "cached_input": 100}


def only_answer(outcome):
    return outcome.cases["C1"]["examples"][0]["answer"]


def respond_with(model, api, answer="DR-101", **fields):
    model.intercept = lambda call: Response(body=render(api, 1, "sim-1", [answer]) | fields)


def anthropic_error(status, kind, message, **fields):
    return Response(status, {"type": "error", "error": {"type": kind, "message": message} | fields})


@pytest.mark.parametrize("api", APIS[1:])
def test_a_harmful_edit_blocks_and_no_call_asks_for_a_batch(project, model, api):
    project.suite(api=api, runs=10)
    project.release()
    project.prompt(HARMFUL)
    outcome = project.check()
    assert (outcome.code, outcome.moved) == (1, {"C3": "regressed"})
    assert {call.path for call in model.calls} == {f"/v1/{api}"}
    assert len(model.calls) == model.samples


def test_changing_the_api_is_a_change_and_naming_the_default_is_not(gated, model):
    gated.suite(api="chat")
    assert (gated.check().code, model.calls) == (0, [])
    gated.suite(api="responses")
    assert gated.check().code == 0
    assert "/v1/responses" in {call.path for call in model.calls}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("answer", "read"),
    [
        ({"content": "DR-101", "reasoning": "Or is it DR-104?"}, "DR-101"),
        ({"content": "DR-101", "finish_reason": "length"}, "(truncated)"),
        ({"reasoning": "DR-101, because", "finish_reason": "length"}, "(truncated)"),
        ({"refusal": "I cannot help."}, "(refused)"),
        ({"finish_reason": "content_filter"}, "(refused)"),
        ({"tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}, "(unexpected tool)"),
    ],
)
def test_each_kind_of_reply_reads_the_same(folder, model, api, answer, read):
    folder.suite(api=api, cases=CASES[:1])
    model.answer = lambda body: answer
    assert only_answer(folder.run("--runs", 1)) == read


@pytest.mark.parametrize(
    ("api", "finish", "read"),
    [
        ("chat", "model_length", "(truncated)"),
        ("chat", "MAX_TOKENS", "(truncated)"),
        ("chat", "SAFETY", "(refused)"),
        ("messages", "model_context_window_exceeded", "(truncated)"),
        ("messages", "pause_turn", "(truncated)"),
        ("messages", "schema_enforcement_failed", "(invalid output)"),
        ("messages", "stop_sequence", "DR-101"),
    ],
)
def test_other_names_for_how_a_reply_ended(folder, model, api, finish, read):
    folder.suite(api=api, cases=CASES[:1])
    respond_with(model, api, {"content": "DR-101", "finish_reason": finish}, stop_reason=finish)
    assert only_answer(folder.run("--runs", 1)) == read


def test_commentary_is_not_the_answer(folder, model):
    def message(text, phase):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "phase": phase, "content": content}

    folder.suite(api="responses", cases=CASES[:1])
    output = [message("DR-104?", "commentary"), message("DR-101", "final_answer")]
    respond_with(model, "responses", output=output)
    assert only_answer(folder.run("--runs", 1)) == "DR-101"


@pytest.mark.parametrize("api", APIS[:2])
def test_a_400_for_a_reached_output_cap_is_a_truncated_sample(folder, model, api):
    folder.suite(api=api, cases=CASES[:1])
    text = "Could not finish the message because max_tokens or model output limit was reached."
    model.answer = lambda body: error(400, text)
    outcome = folder.run("--runs", 3)
    assert (outcome.code, outcome.cases["C1"].get("answers")) == (0, {"(truncated)": 3}), (
        outcome.text
    )


@pytest.mark.parametrize(
    ("api", "usage"),
    [
        (
            "chat",
            {
                "prompt_tokens": 1000,
                "prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 400},
            },
        ),
        (
            "responses",
            {
                "input_tokens": 1000,
                "input_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 400},
            },
        ),
        (
            "messages",
            {
                "input_tokens": 100,
                "cache_read_input_tokens": 500,
                "cache_creation_input_tokens": 400,
            },
        ),
    ],
)
@pytest.mark.parametrize(("price", "cost"), [({}, 0.65), ({"cache_write": 2000}, 0.95)])
def test_cache_reads_and_writes_have_their_own_prices(folder, model, api, usage, price, cost):
    folder.suite(api=api, cases=CASES[:1], prices=PRICES | price)
    respond_with(model, api, usage=usage)
    report = folder.run("--runs", 1).report
    assert (report["tokens"]["input"], report["cost"]["USD"]) == (1000, pytest.approx(cost))


def failed_response(code):
    return Response(
        body={"status": "failed", "output": [], "error": {"code": code, "message": "x"}}
    )


@pytest.mark.parametrize(
    ("api", "fault"),
    [
        ("messages", anthropic_error(529, "overloaded_error", "Overloaded")),
        ("messages", Response(body={"type": "message", "content": "DR-104"})),
        ("responses", failed_response("server_error")),
        ("responses", failed_response("rate_limit_exceeded")),
        ("responses", Response(body={"status": "in_progress", "output": []})),
    ],
)
def test_a_passing_fault_is_retried_and_is_no_sample(folder, model, api, fault):
    folder.suite(api=api, cases=CASES[:1])
    model.intercept = lambda call: fault if len(model.calls) == 1 else None
    assert folder.run("--runs", 1).cases["C1"]["answers"] == {"DR-101": 1}
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("api", "fault", "said"),
    [
        (
            "messages",
            anthropic_error(
                429, "rate_limit_error", "x", details={"error_code": "enforced_spend_limit_reached"}
            ),
            "quota at sim is spent",
        ),
        (
            "chat",
            error(400, "You have reached your specified workspace API usage limits."),
            "quota at sim is spent",
        ),
        (
            "messages",
            anthropic_error(400, "invalid_request_error", "anthropic-workspace-id is required"),
            "Set SIM_CUSTOM_HEADERS",
        ),
        ("messages", anthropic_error(401, "authentication_error", "x"), "Check SIM_API_KEY"),
        ("responses", error(404, "Not found"), "must offer the Responses API"),
        ("responses", failed_response("invalid_prompt"), "rejected the request"),
    ],
)
def test_a_lasting_fault_is_not_retried(folder, model, api, fault, said):
    folder.suite(api=api, cases=CASES[:1])
    model.intercept = lambda call: fault
    outcome = folder.run("--runs", 1)
    headers = 2 if (api, fault.status) == ("messages", 401) else 1  # It tries each for the key.
    assert (outcome.code, len(model.calls)) == (3, headers)
    assert said in outcome.cases["C1"]["error"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"model": "gpt-6-luna", "tools": [{"name": "f"}]}, "`api: responses`"),
        (
            {"model": "claude-sonnet-5", "answer": {"schema": {"type": "object"}}},
            "`answer.send_schema: false`",
        ),
    ],
)
def test_what_a_model_does_not_take_has_its_own_remedy(folder, model, monkeypatch, keys, said):
    provider = "anthropic" if "answer" in keys else "openai"
    act_as(provider, model, monkeypatch)
    folder.suite(provider=provider, temperature=None, cases=CASES[:1], **keys)
    outcome = folder.run("--runs", 1)
    assert said in outcome.cases["C1"]["error"]
    assert "ignore" not in outcome.text


def test_a_prompt_that_is_only_a_system_message_has_a_remedy_for_messages(folder):
    folder.suite(
        text="Say {{ a }}", api="messages", cases=[{"vars": {"a": "b"}, "expect": "DR-101"}]
    )
    assert "needs a user message" in folder.run("--runs", 1).out


def test_responses_are_stored_only_when_params_ask(folder, model):
    for params in (None, {"store": True}):
        folder.suite(api="responses", cases=CASES[:1], params=params)
        folder.run("--runs", 1)
    assert [body["store"] for body in model.bodies] == [False, True]


def test_the_limit_that_messages_needs_is_said_unless_the_suite_gives_it(folder, model):
    folder.suite(api="messages", cases=CASES[:1])
    assert "max_tokens 8192" in folder.run("--runs", 1).out
    folder.suite(api="messages", cases=CASES[:1], params={"max_completion_tokens": 9})
    assert "max_tokens" not in folder.run("--runs", 1).out
    assert [body["max_tokens"] for body in model.bodies] == [8192, 9]


def test_a_judge_has_its_own_api(folder, model):
    judge = {"rubric": "Polite", "model": "judge-1"}
    checks = [{"judge": judge}, {"judge": judge | {"rubric": "Short", "api": "messages"}}]
    folder.suite(api="responses", cases=CASES[:1], checks=checks)
    model.answer = lambda body: '{"score": 1}' if body["model"] == "judge-1" else "DR-101"
    assert folder.run("--runs", 1).cases["C1"]["accuracy"] == 1
    paths = ["/v1/responses", "/v1/chat/completions", "/v1/messages"]
    assert [call.path for call in model.calls] == paths


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"api": "completions"}, "responses"),
        ({"api": "messages", "params": {"system": "Hi"}}, "set `prompt` or `messages`"),
        (
            {"api": "responses", "answer": {"schema": {}}, "params": {"text": {"format": {}}}},
            "`answer.schema` is sent as this",
        ),
    ],
)
def test_a_setting_that_cannot_be_sent_is_bad_input(folder, model, keys, said):
    folder.suite(**keys)
    outcome = folder.run()
    assert (outcome.code, model.calls, said in outcome.err) == (2, [], True)


@pytest.mark.parametrize(
    ("provider", "api", "given", "called"),
    [
        ("anthropic", "messages", "", "/v1/messages"),
        ("anthropic", "messages", "/v1/", "/v1/messages"),
        ("anthropic", "messages", "/v1/messages", "/v1/messages"),
        ("anthropic", "messages", "/team/anthropic", "/team/anthropic/v1/messages"),
        ("anthropic", "chat", "/", "/v1/chat/completions"),
        ("anthropic", "chat", "/compatible", "/compatible/chat/completions"),
        ("groq", "chat", "", "/openai/v1/chat/completions"),
        ("groq", "chat", "/openai", "/openai/v1/chat/completions"),
        ("groq", "responses", "/openai/v1", "/openai/v1/responses"),
        ("sim", "responses", "/v1/responses?api-version=1", "/v1/responses?api-version=1"),
    ],
)
def test_an_address_works_with_or_without_its_path(
    folder, model, monkeypatch, provider, api, given, called
):
    act_as(provider, model, monkeypatch)
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.url + given)
    folder.suite(provider=provider, api=api, cases=CASES[:1])
    assert folder.run("--runs", 1).code == 0
    assert model.calls[0].path == called


def test_extra_headers_go_to_their_provider_alone_and_their_keys_are_hidden(
    folder, model, monkeypatch
):
    lines = "anthropic-workspace-id: wrkspc_01\r\nAnthropic-Version: 2026-10-21\n"
    monkeypatch.setenv("SIM_CUSTOM_HEADERS", f"{lines}X-Gateway-Auth: Bearer gw-0123456789\n")
    monkeypatch.setenv("GROQ_CUSTOM_HEADERS", "X-Team: private")
    folder.suite(api="messages", temperature=None, cases=CASES[:1])
    model.answer = lambda body: "gw-0123456789 wrkspc_01"
    outcome = folder.run("--runs", 1)
    headers = model.calls[0].headers
    assert (headers["anthropic-workspace-id"], headers["x-api-key"]) == ("wrkspc_01", None)
    assert (headers.get_all("anthropic-version"), headers["x-team"]) == (["2026-10-21"], None)
    assert outcome.cases["C1"]["examples"][0]["text"] == "*** wrkspc_01"


@pytest.mark.parametrize("lines", ["private-value", "X-Key: private-caf\u00e9", "X Key: private"])
def test_a_malformed_header_is_named_and_not_shown(folder, model, monkeypatch, lines):
    monkeypatch.setenv("SIM_CUSTOM_HEADERS", lines)
    outcome = folder.run()
    assert (outcome.code, model.calls, "SIM_CUSTOM_HEADERS" in outcome.err) == (2, [], True)
    assert "private" not in outcome.text
