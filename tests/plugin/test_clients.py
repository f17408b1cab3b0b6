"""What the clients send, and what happens when a call fails."""

import json

import pytest

from tests.support.model_server import KEY, error
from tests.support.server import Response

SWALLOWS = """
    @pytest.mark.xfail
    @pytest.mark.{marker}
    def test_it(gate_client):
        for _ in range(2):
            try:
                {call}
            except Exception as error:
                print(repr(error))
"""


def stream(*events):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Response(200, text.encode(), {"content-type": "text/event-stream"})


def chunk(text, finish=None):
    choice = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": finish}
    return {"id": "1", "object": "chat.completion.chunk", "model": "m-1", "choices": [choice]}


def test_every_way_of_calling_gets_the_markers_settings(project, model):
    def answer(body):
        if "input" in body:
            message = {"type": "message", "content": [{"type": "output_text", "text": "yes"}]}
            return Response(body={"output": [message], "error": None})
        return stream(chunk("y"), chunk("es", "stop")) if body.get("stream") else '{"ok": true}'

    model.answer = answer
    result = project("""
        import pydantic

        class Verdict(pydantic.BaseModel):
            ok: bool

        @pytest.mark.contract(seed=7, model="m-2")
        def test_it(gate_client, gate_async_client):
            assert type(gate_client) is openai.OpenAI
            assert type(gate_async_client) is openai.AsyncOpenAI
            ask(gate_client.with_options(timeout=5), temperature=0, seed=7)
            parsed = gate_client.chat.completions.parse(**question(response_format=Verdict))
            assert parsed.choices[0].message.parsed.ok
            with gate_client.chat.completions.stream(**question()) as stream:
                assert stream.get_final_completion().choices[0].message.content == "yes"
            assert gate_client.responses.create(model="m-1", input="hi").output_text == "yes"
            assert gate_client.embeddings.create(model="e", input="hi").data[0].embedding == [1, 0]
    """)
    result.assert_outcomes(passed=1)
    sent = [(body["model"], body.get("temperature"), body.get("seed")) for body in model.bodies]
    assert sent == [("m-2", 0, 7)] * 3 + [("m-2", 0, None), ("e", None, None)]
    assert {call.headers["authorization"] for call in model.calls} == {f"Bearer {KEY}"}


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ("temperature=0.7, seed=5", [(0.7, 5), (0.7, 6)]),
        ("temperature=0, seed=5", [(0, 5), (0, 5)]),
        ("", [("absent", "absent")] * 2),
    ],
)
def test_a_seed_varies_above_temperature_zero(project, model, arguments, sent):
    project(
        f"@pytest.mark.quality(runs=2, {arguments})\ndef test_it(gate_client): ask(gate_client)"
    )
    assert [(b.get("temperature", "absent"), b.get("seed", "absent")) for b in model.bodies] == sent


@pytest.mark.parametrize(
    ("marker", "call", "message"),
    [
        ("contract", "ask(gate_client, temperature=0.7)", "contract sets temperature=0, and the"),
        ("contract", "ask(gate_client, extra_body={'seed': 3})", "contract sets seed=1, and the"),
        ("quality", "ask(gate_client, temperature=0)", "quality sets no temperature, and the"),
        (
            "robustness(temperature=0.7)",
            "gate_client.responses.create(model='m', input='hi', temperature=1)",
            "robustness sets temperature=0.7, and the call passed temperature=1.",
        ),
        ("regression", "ask(gate_client, model='m:latest')", "regression: regression needs a pin"),
        (
            "contract",
            "ask(gate_client.with_options(base_url='http://127.0.0.1:1'))",
            "contract decides where calls go",
        ),
    ],
)
def test_overriding_the_marker_is_an_error_even_if_swallowed(project, model, marker, call, message):
    result = project(SWALLOWS.format(marker=marker, call=call))
    result.assert_outcomes(errors=1)
    assert f"@pytest.mark.{message}" in result.stdout.str()
    assert model.calls == []


def test_a_missing_key_is_an_error(project, monkeypatch):
    monkeypatch.delenv("SIM_API_KEY")
    result = project(SWALLOWS.format(marker="robustness", call="ask(gate_client)"))
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["SIM_API_KEY is not set*"])


@pytest.mark.parametrize(
    ("response", "streams", "message"),
    [
        (error(503, "down"), False, "sim keeps failing (HTTP 503: down)"),
        (error(401, f"Bad key {KEY}"), False, "sim refused the key (HTTP 401: Bad key ***)"),
        (error(429, type="insufficient_quota"), False, "The quota at sim is spent"),
        (error(404, "no such model"), False, "Check that the model m-1 exists"),
        (error(200, "upstream"), False, "HTTP 502: upstream"),
        (Response(200, b"<html>"), False, "not a chat completion"),
        (stream(chunk("y")), True, "a stream that ended before the reply did"),
        (stream(chunk("y"), {"error": {"message": "lost"}}), True, "HTTP 502: lost"),
    ],
)
def test_a_failed_call_is_an_error_and_no_run(project, model, script, response, streams, message):
    model.intercept = lambda call: response if len(model.calls) > 2 else None
    script(stream(chunk("yes", "stop")) if streams else "yes")
    call = f"gate_client.chat.completions.create(**question(stream={streams}))"
    result = project(SWALLOWS.format(marker="quality(min_passes=1)", call=call), "--showlocals")
    result.assert_outcomes(errors=1)
    output = result.stdout.str()
    assert message in output
    assert "Run 2 stopped the test" in output
    assert KEY not in output
    assert len(model.calls) == 3


def test_a_server_that_hangs_up_is_an_outage(project, model):
    def hang_up(call):
        raise ConnectionError

    model.intercept = hang_up
    result = project(SWALLOWS.format(marker="contract", call="ask(gate_client)"))
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["sim keeps failing (no connection: *"])


def test_giving_up_on_a_silent_provider_is_an_error(project, model):
    model.intercept = lambda call: model.stopping.wait() and error(503)
    result = project("""
        @pytest.mark.robustness
        async def test_it(gate_async_client):
            await asyncio.wait_for(gate_async_client.chat.completions.create(**question()), 0.5)
    """)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["sim did not answer in time*"])


def test_a_retried_call_costs_no_run_and_a_failed_generation_does(project, script):
    soon = {"retry-after-ms": "1"}
    script(
        error(429, headers=soon),
        error(500, headers=soon),
        "yes",
        error(400, code="tool_use_failed"),
    )
    result = project(
        "@pytest.mark.quality(runs=2, min_passes=1)\ndef test_it(gate_client): ask(gate_client)",
        "-oprompt_gate_retries=1",
    )
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*1 of 2 passed*", "    1 x BadRequestError*"])


def test_a_failing_test_cannot_show_the_key(project, model, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    model.answer = lambda body: f"your key is {KEY}"
    source = """
        @pytest.mark.contract
        def test_it(gate_client):
            raw = gate_client.chat.completions.with_raw_response.create(**question())
            print(vars(gate_client), dict(raw.http_request.headers))
            assert raw.parse().choices[0].message.content == ""
    """
    result = project(source, "--showlocals", "--full-trace", "--log-level=DEBUG", "-vv")
    result.assert_outcomes(failed=1)
    assert "your key is ***" in result.stdout.str()
    assert KEY not in result.stdout.str() + result.stderr.str()
    assert "openai-organization" not in model.calls[0].headers
