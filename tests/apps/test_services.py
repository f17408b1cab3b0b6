"""A service as the target: one that we start, and a deployed one."""

import itertools
import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from gate.providers.apps import services
from tests.apps.small_app import BROKEN_RULES, RULES, RUN, is_running, release, write_suite
from tests.apps.small_service import CODES, DEPLOYED, HTTP, SERVED, SERVER, Deployment
from tests.support.runner import Runner
from tests.support.server import LoopbackServer, Response


@pytest.fixture
def pids(tmp_path, monkeypatch):
    file = tmp_path / "pids"
    file.touch()
    monkeypatch.setenv("PIDS", str(file))
    yield lambda: file.read_text().split()
    assert not any(map(is_running, file.read_text().split()))


@pytest.fixture
def served(project, pids):
    project.write("src/server.py", SERVER)
    project.write("src/rules.py", RULES)
    write_suite(project, SERVED)
    release(project)
    return project


@pytest.fixture
def live():
    with Deployment() as server:
        yield server
        server.shutdown()


@pytest.fixture
def preview():
    with Deployment() as server:
        yield server
        server.shutdown()


@pytest.fixture
def deployed(project, live):
    project.write("src/rules.py", RULES)
    write_suite(project, DEPLOYED)
    release(project, "--url", live.url)
    live.calls.clear()
    return project


def test_each_side_gets_a_server_of_its_own(served, pids):
    served.write("src/rules.py", BROKEN_RULES)
    outcome = served.check(*RUN, "--no-blame")
    assert (outcome.code, outcome.moved) == (1, {"C2": "regressed"}), outcome.text
    assert len(pids()) == 3
    served.write("src/rules.py", RULES + "# Edited.\n")
    assert served.check(*RUN).code == 0
    assert served.check().code == 3 and len(pids()) == 4


@pytest.mark.parametrize(
    ("server", "told"),
    [
        ("raise SystemExit('no index')", "exited with code 1 before it listened"),
        (SERVER.replace('int(os.environ["PORT"])', "print('no index') or 0"), "did not listen"),
    ],
)
def test_a_server_that_never_answers_is_reported_with_its_output(served, server, told):
    served.write("src/server.py", server)
    outcome = served.gate("run", *RUN, "--timeout", 2)
    assert outcome.code == 3 and told in outcome.text and "no index" in outcome.text


@pytest.mark.parametrize(("fault", "status"), [("None", 500), ("None", 502), ("os._exit(1)", 500)])
def test_a_fault_that_lasts_counts_against_head(served, fault, status):
    edited = SERVER.replace("CODES.get(", f'{fault} if body["message"] == "stolen" else CODES.get(')
    served.write("src/server.py", edited.replace("else 500", f"else {status}"))
    outcome = served.check(*RUN, "--no-blame", "--timeout", 6, "--case", "C2")
    assert (outcome.code, outcome.moved) == (1, {"C2": "regressed"}), outcome.text


@pytest.mark.parametrize(("every", "code"), [(2, 1), (1000, 0)])
def test_retries_hide_no_fault_that_keeps_coming(served, every, code):
    counted = f"calls = __import__('itertools').count()\n{SERVER}"
    served.write("src/server.py", counted.replace("code = ", f"code = next(calls) % {every} and "))
    outcome = served.check(*RUN, "--no-blame", "--concurrency", 1)
    assert (outcome.code, "was made again" in outcome.text) == (code, not code), outcome.text


def test_a_503_of_a_server_that_we_started_is_its_own(served):
    busy = "if next(calls) % 2: return self.send_error(503)\n        code = "
    served.write("src/server.py", f"calls = iter(range(9999))\n{SERVER}".replace("code = ", busy))
    assert served.check(*RUN, "--no-blame", "--concurrency", 1).code == 1


@pytest.mark.parametrize(("answered", "code"), [(["twice"], 1), ([], 3)])
def test_with_only_a_baseline_a_lasting_fault_is_a_loss_unless_all_fails(
    deployed, preview, answered, code
):
    preview.answer = lambda body: "DR-101" if body["message"] in answered else (500, {}, "")
    outcome = deployed.check(*RUN, "--url", preview.url, "--timeout", 6)
    assert outcome.code == code, outcome.text


@pytest.mark.parametrize("policy", ["any_case", "net_loss"])
def test_reading_another_field_hides_no_loss(project, pids, policy):
    cases = [{"input": "stolen", "vars": {"n": n}, "expect": "DR-201"} for n in range(16)]
    project.write("src/server.py", SERVER.replace('"text": code', '"text": code, "old": "DR-201"'))
    project.write("src/rules.py", RULES)
    write_suite(project, SERVED, cases=cases, block_on=policy)
    release(project)
    project.write("src/rules.py", BROKEN_RULES)
    app = SERVED | {"http": HTTP | {"reply": "data.old"}}
    write_suite(project, app, cases=cases, block_on=policy)
    for shard in ("1/2", "2/2"):
        assert project.gate("check", *RUN, "--shard", shard).code == 0
    outcome = project.check(".", *RUN, command="merge")
    assert outcome.code == 1 and "shop (as it was)" in outcome.out, outcome.text


def test_another_path_hides_no_loss_of_a_deployment(deployed, preview):
    preview.answer = lambda body: CODES[body["message"]] if "easy" in body else "DR-101"
    write_suite(deployed, DEPLOYED | {"http": HTTP | {"body": HTTP["body"] | {"easy": True}}})
    assert deployed.check(*RUN, "--url", preview.url).code == 1


def test_a_field_that_is_really_renamed_does_not_block(served):
    served.write("src/server.py", SERVER.replace('"text"', '"answer"'))
    write_suite(served, SERVED | {"http": HTTP | {"reply": "data.answer"}})
    outcome = served.check(*RUN)
    assert (outcome.code, outcome.report["verdict"]) == (0, "inconclusive")
    assert "gets no reply now" in outcome.text


def test_a_signal_leaves_no_server(served, pids):
    served.write(
        "src/server.py", SERVER.replace("code = ", "__import__('time').sleep(99); code = ")
    )
    gate = subprocess.Popen([sys.executable, "-m", "gate", "check", *RUN], cwd=served.root)
    while len(pids()) < 2 and gate.poll() is None:
        time.sleep(0.05)
    gate.send_signal(signal.SIGTERM)
    assert gate.wait() and len(pids()) == 2


@pytest.mark.parametrize("block_on", ["any_case", "net_loss"])
@pytest.mark.parametrize("control", ["none", "itself", "live"])
def test_a_deployment_that_fell_blocks_though_no_file_changed(
    project, live, preview, block_on, control
):
    def right_below(number, model):
        def answer(body):
            text = "DR-101" if int(body["message"]) < number else "DR-201"
            return 200, {}, json.dumps({"data": {"text": text}, "model": model})

        return answer

    live.answer, preview.answer = right_below(39, "old"), right_below(23, "new")
    cases = [{"input": str(number), "expect": "DR-101"} for number in range(45)]
    project.write("src/rules.py", RULES)
    write_suite(project, DEPLOYED, cases=cases, block_on=block_on, runs=None)
    release(project, "--url", live.url)
    base = {
        "none": [],
        "itself": ["--base-url", f"{preview.url}/api/chat/"],
        "live": ["--base-url", live.url],
    }
    live.calls.clear()
    outcome = project.check(*RUN, "--url", preview.url, *base[control])
    assert outcome.code == 1 and "drift" not in outcome.moved.values(), outcome.text
    assert bool(live.calls) == (control == "live")
    assert project.check(*RUN, "--url", live.url).code == 0


def test_a_stale_baseline_still_holds_and_none_is_no_pass(deployed, preview):
    preview.answer = lambda _: "DR-101"
    deployed.write("src/rules.py", RULES + "# Edited.\n")
    deployed.commit()
    stale = deployed.check(*RUN, "--url", preview.url)
    assert stale.code == 1, stale.text
    deployed.git("rm", "-r", "baselines")
    deployed.commit()
    absent = deployed.check(*RUN, "--url", preview.url)
    assert absent.code == 3 or absent.report["verdict"] == "inconclusive", absent.text


def test_two_names_for_one_low_deployment_excuse_nothing(deployed, live, preview):
    live.answer = preview.answer = lambda _: "DR-101"
    assert deployed.check(*RUN, "--url", preview.url, "--base-url", live.url).code == 3


def test_a_service_needs_an_address_and_permission(deployed, live):
    deployed.write("src/rules.py", BROKEN_RULES)
    missing = deployed.check(*RUN)
    assert missing.code == 3 and "Pass --url" in missing.text
    assert deployed.check("--url", live.url).code == 3
    assert deployed.gate("check", *RUN, "--base-url", live.url).code == 2
    assert deployed.gate("check", *RUN, "--url", "127.0.0.1").code == 2
    assert not live.calls


def test_shards_and_their_merge_take_the_address(deployed, preview):
    preview.answer = lambda _: "DR-101"
    for shard in ("1/2", "2/2"):
        assert deployed.gate("check", *RUN, "--url", preview.url, "--shard", shard).code == 0
    assert deployed.check(".", *RUN, "--url", preview.url, command="merge").code == 1


@pytest.mark.parametrize("flag", ["--url", "--base-url"])
def test_shards_from_another_address_are_refused(deployed, live, preview, flag):
    def given(url):
        other = "--base-url" if flag == "--url" else "--url"
        return *RUN, flag, url, other, live.url

    assert deployed.gate("check", *given(live.url), "--shard", "1/1").code == 0
    assert deployed.gate("merge", ".", *given(f"{live.url}/")).code == 0
    refused = deployed.gate("merge", ".", *given(preview.url))
    assert refused.code == 2 and "other commits or options" in refused.text


def test_the_merge_gives_the_shards_notices(deployed, live):
    failures = iter([(500, {}, "")])
    live.answer = lambda body: next(failures, None) or CODES[body["message"]]
    deployed.gate("check", *RUN, "--url", live.url, "--shard", "1/1")
    assert "was made again" in deployed.gate("merge", ".", *RUN, "--url", live.url).text


def test_replies_of_an_earlier_deployment_are_not_resumed(deployed, preview):
    deployed.check(*RUN, "--url", preview.url, "--max-calls", 15)
    preview.calls.clear()
    deployed.check(*RUN, "--url", preview.url)
    resumed = len(preview.calls)
    deployed.check(*RUN, "--url", preview.url, "--fresh")
    assert len(preview.calls) == 2 * resumed


def test_a_stream_that_stays_open_after_its_end_is_read(deployed):
    def stream():
        yield b'data: {"data": {"text": "DR-101"}}\n\ndata: [DONE]\n\n'
        server.stopping.wait()

    with LoopbackServer() as server:
        server.respond = lambda _: Response(200, stream(), {"content-type": "text/event-stream"})
        outcome = deployed.run(*RUN, "--url", server.url, "--runs", 1, "--timeout", 10)
    assert outcome.cases["C1"]["answers"] == {"DR-101": 1}


def test_a_prompt_beside_a_deployment_is_resumed(deployed, live, model):
    deployed.suite()
    deployed.gate(
        "run", *RUN, "--url", live.url, "--runs", 1, "--suite", "dispute", "--max-calls", 3
    )
    deployed.gate("run", *RUN, "--url", live.url, "--runs", 1)
    assert len(model.calls) == 4


def test_the_command_for_checking_again_has_the_address(deployed, preview):
    preview.answer = lambda _: "DR-101"
    outcome = deployed.check(*RUN, "--url", preview.url)
    assert "check --run-apps --url ADDRESS --suite shop --case C2" in outcome.comment
    assert "check --failed --run-apps --url ADDRESS" in outcome.out


def test_the_action_measures_a_deployment_again(deployed, github, live, preview, tmp_path):
    runner = Runner(github, deployed, tmp_path / "runs")
    runner.project.write("README.md", "Edited.")
    pull, inputs = runner.open_pull(), {"run_apps": "true", "base_url": live.url}
    assert runner.pull_request(pull).run(**inputs, url=preview.url).result == (0, "pass")
    preview.answer = lambda _: "DR-101"
    assert runner.pull_request(pull).run(**inputs, url=preview.url).result == (1, "regression")
    preview.calls.clear()
    assert runner.pushed().run(**inputs, url=preview.url, all="true").code == 0
    assert not preview.calls


def test_temporary_failures_are_retried(deployed, live):
    cut = 200, {"content-length": "99"}, '{"data": {"text": "DR-'
    failures = iter([(429, {"retry-after": "0"}, ""), (503, {}, ""), (500, {}, ""), cut])
    live.answer = lambda body: next(failures, None) or CODES[body["message"]]
    outcome = deployed.check(*RUN, "--url", live.url)
    assert [case["head"]["accuracy"] for case in outcome.cases.values()] == [1, 1], outcome.text


def test_no_redirect_is_followed(deployed, live, preview, monkeypatch):
    monkeypatch.setenv("APP_CUSTOM_HEADERS", "X-Api-Key: abc123abc123")
    preview.answer = lambda _: (307, {"location": live.url}, "")
    outcome = deployed.check(*RUN, "--url", preview.url)
    assert outcome.code == 3 and "redirects are not followed" in outcome.text and not live.calls


def test_headers_and_the_addresss_query_are_sent_and_hidden(deployed, live, monkeypatch):
    monkeypatch.setenv("APP_CUSTOM_HEADERS", "X-Bypass: abc123abc123\nX-Team: customers")
    for status in (200, 400):
        echo = '{"data": {"text": "abc123abc123 def456def456 customers"}}'
        live.answer = lambda _, found=(status, {"set-cookie": "a=b"}, echo): found
        outcome = deployed.check(*RUN, "--url", f"{live.url}/v2/?pass=def456def456")
        shown = outcome.text + outcome.comment + json.dumps(outcome.report)
        assert "abc123" not in shown and "def456" not in shown and "*** ***" in shown
    assert live.calls[-1].path == "/v2/api/chat?pass=def456def456"
    assert live.calls[-1].headers["x-bypass"] == "abc123abc123"
    assert not any("cookie" in call.headers for call in live.calls)


def test_a_response_cache_proves_nothing(deployed, preview):
    preview.answer = lambda _: (200, {"x-vercel-cache": "HIT"}, '{"data": {"text": "DR-101"}}')
    outcome = deployed.check(*RUN, "--url", preview.url)
    assert outcome.code == 3 and "cached repeats" in outcome.text


def test_fast_repeats_prove_nothing(deployed, preview, monkeypatch):
    """Only the first two calls for an input take time, and the second's reply is kept."""
    clock = SimpleNamespace(monotonic=lambda: clock.now, now=0)
    monkeypatch.setattr(services, "time", clock)

    def answer(body):
        number = sum(call.body == body for call in preview.calls)
        clock.now += number <= 2
        return "DR-201" if number == 1 else "DR-101"

    preview.answer = answer
    outcome = deployed.check(*RUN, "--url", preview.url, "--concurrency", 1)
    assert outcome.code == 3 and "cached repeats" in outcome.text, outcome.text


def test_a_cookie_and_a_login_are_hidden(deployed, live, monkeypatch):
    monkeypatch.setenv("APP_CUSTOM_HEADERS", "Cookie: id=abc123abc123; lang=en")
    live.answer = lambda _: (400, {}, f"abc123abc123 {live.calls[0].headers['authorization']}")
    outcome = deployed.check(*RUN, "--url", live.url.replace("//", "//me:def456def456@"))
    assert "*** Basic ***" in outcome.text


@pytest.mark.parametrize("status", [401, 503])
def test_the_address_that_fails_is_named(deployed, live, preview, status):
    live.answer, preview.answer = (lambda _: (status, {}, "")), (lambda _: "DR-101")
    outcome = deployed.check(*RUN, "--url", preview.url, "--base-url", live.url, "--timeout", 3)
    assert outcome.code == 3 and "--base-url" in outcome.text, outcome.text


@pytest.mark.parametrize(
    ("app", "key"),
    [
        (SERVED | {"serve": [sys.executable, "../fake/server.py"]}, "`serve`"),
        (DEPLOYED, "`serve`"),
        (SERVED | {"http": HTTP | {"path": "/api/chat?easy=1"}}, "`http.path`"),
        (SERVED | {"http": HTTP | {"body": HTTP["body"] | {"easy": True}}}, "`http.body`"),
        (SERVED | {"http": HTTP | {"reply": "data"}}, "`http.reply`"),
    ],
)
def test_an_edit_to_how_it_is_measured_is_stated(served, live, app, key):
    served.write("fake/server.py", SERVER)
    served.write("fake/rules.py", RULES)
    write_suite(served, app)
    outcome = served.check(*RUN, "--url", live.url, "--no-blame")
    assert f"weakens the suite: Edits {key}." in outcome.text
    assert ("no address was used" in outcome.text) == ("serve" in app)


def test_init_says_how_a_server_is_gated(project, pids):
    project.write("server.py", SERVER)
    project.write("rules.py", RULES)
    project.write("cases.csv", "input,expect\ntwice,DR-101\nstolen,DR-201\n")
    project.gate("init", "--command", f"{sys.executable} server.py", "--cases", "cases.csv")
    suite = project.read("server.gate.yaml").replace("command:", "serve:")
    project.write("server.gate.yaml", suite.replace("# http:", "http:"))
    assert [c["accuracy"] for c in project.run(*RUN, "--runs", 1).cases.values()] == [1, 1]


def test_side_by_side_needs_the_bases_service(project, model, live, preview):
    count = itertools.count()
    preview.answer, live.answer = (lambda _: f"New {next(count)}"), (lambda _: "Old")
    project.write("src/rules.py", RULES)
    cases = [{"input": f"Question {number}"} for number in range(30)]
    judge = {"model": "judge", "provider": "sim"}
    write_suite(project, DEPLOYED, cases=cases, answer=None, runs=None, side_by_side=judge)
    project.commit()
    outcome = project.check(*RUN, "--url", preview.url)
    assert outcome.code == 3 and "--base-url" in outcome.text, outcome.text


def sent(project, live, http, **case):
    project.write("src/rules.py", RULES)
    cases = [{"input": 'a "b" & c', "expect": "DR-101", **case}]
    write_suite(project, DEPLOYED | {"http": http}, cases=cases)
    live.answer = lambda _: (200, {}, "DR-101")
    outcome = project.gate("run", *RUN, "--url", live.url, "--runs", 1)
    return live.calls[0] if outcome.code == 0 else outcome


def test_placeholders_keep_their_types(project, live):
    body = {"all": "{{ messages }}", "n": "{{n}}", "t": "x{{ vars.n }}", "ui": "{{ ui_messages }}"}
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]
    turns = [{"role": turn["role"], "text": turn["content"]} for turn in history]
    got = sent(project, live, {"body": body | {"on": True}}, vars={"n": 3}, history=turns).body
    assert got["all"] == [*history, {"role": "user", "content": 'a "b" & c'}]
    assert (got["n"], got["t"], got["on"]) == (3, "x3", True)
    assert got["ui"][1] == {
        "id": "m1",
        "role": "assistant",
        "parts": [{"type": "text", "text": "Yes?"}],
    }


@pytest.mark.parametrize(
    ("http", "path", "body"),
    [
        ({"method": "GET", "path": "/ask?q={{ input }}"}, "/ask?q=a%20%22b%22%20%26%20c", ""),
        ({"body": "{{ messages }}"}, "/", [{"role": "user", "content": 'a "b" & c'}]),
        ({"body": "Q: {{ input }}"}, "/", 'Q: a "b" & c'),
        ({"body": '{"q": "{{ input }}"}'}, "/", {"q": 'a "b" & c'}),
        ({"path": "/a"}, "/a", {"input": 'a "b" & c', "vars": {}, "history": [], "images": []}),
    ],
)
def test_the_forms_of_a_call(project, live, http, path, body):
    call = sent(project, live, http)
    assert (call.path, call.body) == (path, body)


@pytest.mark.parametrize(
    ("http", "told"),
    [
        (HTTP | {"path": "//127.0.0.1/"}, "should start with one /"),
        (HTTP | {"path": "http://127.0.0.1/"}, "should start with one /"),
        (HTTP | {"headers": {"a": "b"}}, "APP_CUSTOM_HEADERS"),
        ({"body": {"q": "input"}}, "which the service would not get"),
        ({"body": {"q": "{{ input }} {{ tier }}"}}, "has no value for {{ tier }}"),
        ({"body": {"q": "{{ input | dump }}"}}, "should be only a name"),
    ],
)
def test_a_call_that_would_be_wrong_is_refused(project, live, http, told):
    outcome = sent(project, live, http)
    assert outcome.code == 2 and told in outcome.text and not live.calls


def test_a_file_stays_with_its_message_in_later_turns(project, live):
    project.write("evals/bill.pdf", b"%PDF-1.4\n%%EOF\n")
    body = {"ui": "{{ ui_messages }}", "all": "{{ messages }}", "earlier": "{{ history }}"}
    turns = [{"input": "One"}, {"input": "Two"}]
    sent(project, live, {"body": body}, input=None, files="bill.pdf", turns=turns)
    first, second = (call.body for call in live.calls)
    assert second["all"][0] == second["earlier"][0] == first["all"][0]
    assert second["ui"][0] == first["ui"][0]
    assert [part["type"] for part in first["all"][0]["content"]] == ["text", "file"]
    assert first["ui"][0]["parts"][1]["mediaType"] == "application/pdf"
    assert second["all"][2] == {"role": "user", "content": "Two"}


def streamed(*events):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return 200, {"content-type": "text/event-stream"}, text


def test_other_events_hide_no_harm_and_are_named(deployed, preview):
    events = [("tool_result", "DR-201"), ("sources", []), ("token", "DR-"), ("token", "101")]
    preview.answer = lambda _: streamed(*({"type": k, "data": {"text": t}} for k, t in events))
    outcome = deployed.check(*RUN, "--url", preview.url)
    assert (outcome.code, outcome.moved) == (1, {"C2": "regressed"}), outcome.text
    assert "`reply: token.data.text`" in " ".join(outcome.text.split())


def test_a_reply_that_was_cut_off_is_truncated(deployed, live):
    live.answer = lambda _: streamed({"data": {"text": "DR-101"}}, {"finishReason": "length"})
    outcome = deployed.run(*RUN, "--url", live.url, "--runs", 1)
    assert outcome.cases["C1"]["answers"] == {"(truncated)": 1}


def test_ui_messages_hold_earlier_tool_calls_and_their_results(project, live):
    project.write("src/rules.py", RULES)
    call = {"id": "c0", "function": {"name": "greet", "arguments": '{"a": 1}'}}
    history = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c0", "text": "Hello"},
    ]
    case = {"history": history, "turns": [{"input": "One"}, {"input": "Two", "expect": "DR-101"}]}
    write_suite(project, DEPLOYED | {"http": {"body": "{{ ui_messages }}"}}, cases=[case])
    live.answer = lambda _: streamed(
        {"type": "tool-input-available", "toolCallId": "c1", "toolName": "find", "input": {}},
        {"type": "tool-output-available", "toolCallId": "c1", "output": {"by": "DHL"}},
        {"type": "tool-input-available", "toolCallId": "c2", "toolName": "on_page", "input": {}},
        {"type": "start-step"},
        {"type": "text-delta", "delta": "DR-101"},
        {"type": "finish"},
    )
    assert project.gate("run", *RUN, "--url", live.url, "--runs", 1).code == 0
    written, _, given, _ = (message["parts"] for message in live.calls[1].body)
    assert [(p["type"], p["input"], p["output"]) for p in written] == [
        ("tool-greet", {"a": 1}, "Hello")
    ]
    assert [part["type"] for part in given] == ["tool-find", "step-start", "text"]
    assert (given[0]["state"], given[0]["output"]) == ("output-available", {"by": "DHL"})


@pytest.mark.parametrize(("seconds", "code"), [(3, 0), (999, 1)])
def test_a_server_that_is_loading_has_the_time_for_starting(served, seconds, code):
    ready = f"import time\nREADY = time.monotonic() + {seconds}\n"
    loading = "if time.monotonic() < READY: return self.send_error(503)\n        code = "
    served.write("src/server.py", ready + SERVER.replace("code = ", loading))
    outcome = served.check(*RUN, "--no-blame", "--timeout", 3)
    assert (outcome.code, "503" in outcome.text) == (code, bool(code)), outcome.text


@pytest.mark.parametrize(
    ("beside", "verdict"),
    [
        ({}, "inconclusive"),
        ({"toolCalls": []}, "pass"),
        ({"tool_calls": None}, "pass"),
        ({"toolCalls": [{"toolName": "refund", "input": {}}]}, "regression"),
    ],
)
def test_a_tool_check_that_could_not_fail_is_no_plain_pass(project, live, preview, beside, verdict):
    project.write("src/rules.py", RULES)
    write_suite(project, DEPLOYED, checks=[{"not_calls_tool": "refund", "critical": True}])
    release(project, "--url", live.url)
    preview.answer = lambda body: (
        200,
        {},
        json.dumps({"data": {"text": CODES[body["message"]]} | beside}),
    )
    flags = *RUN, "--url", preview.url
    assert project.check(*flags).report["verdict"] == verdict
    project.gate("check", *flags, "--shard", "1/1")
    assert project.check(".", *flags, command="merge").report["verdict"] == verdict


def test_a_refresh_absorbs_no_loss_of_a_deployment(deployed, live):
    live.answer = lambda _: "DR-101"
    outcome = deployed.gate("refresh", *RUN, "--url", live.url)
    assert "shop was not measured" in outcome.text and not live.calls
    assert deployed.check(*RUN, "--url", live.url).code == 1
