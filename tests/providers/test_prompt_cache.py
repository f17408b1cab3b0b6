"""Marks for Anthropic's prompt cache, against the simulated model's cache."""

import threading
import time

import pytest

from tests.support.model_server import error
from tests.support.project import PROMPT

FILLER = "Weigh every word of the complaint. " * 340
LONG = PROMPT + FILLER
CASES = [{"id": f"C{n}", "input": f"Charged twice, {n}.", "expect": "DR-101"} for n in range(100)]
MARK = {"type": "ephemeral"}


def suite(project, text=LONG, cases=8, **keys):
    keys = {"api": "messages", "model": "claude-haiku-4-5", "cases": CASES[:cases]} | keys
    project.suite(text=text, **keys)


def run(project, *args):
    outcome = project.run(*args)
    assert (outcome.code, outcome.suite["accuracy"]) == (0, 1), outcome.text
    return outcome


def writes(model):
    return sum(bool(usage.get("cache_creation_input_tokens")) for usage in model.usages)


def share_paid(model):
    rates = {"input": 1, "cache_read_input": 0.1, "cache_creation_input": 1.25}
    counts = [(u.get(f"{k}_tokens", 0), rate) for u in model.usages for k, rate in rates.items()]
    return sum(n * rate for n, rate in counts) / sum(n for n, _ in counts)


def marks(model):
    return [call.data.count(b'"cache_control"') for call in model.calls]


@pytest.mark.parametrize(("policy", "cases"), [("any_case", 10), ("net_loss", 100)])
def test_a_check_pays_about_a_tenth_for_the_prompt(project, model, policy, cases):
    suite(project, cases=cases, block_on=policy)
    project.release()
    model.usages.clear()
    model.intercept = lambda call: time.sleep(0.01)  # Calls that go together then overlap.
    project.prompt(LONG + "Be brief.")
    assert project.check().code == 0
    print(f"{len(model.usages)} calls paid {share_paid(model):.3f}")
    assert writes(model) == 1
    assert share_paid(model) < 0.125


@pytest.mark.parametrize(
    ("keys", "runs"),
    [
        ({"text": PROMPT}, 2),
        ({"cases": 1}, 1),
        ({"text": "{{ input }}\n" + LONG, "model": "claude-haiku-4-5"}, 1),
        ({"model": "sim-1"}, 2),
        ({"api": "chat"}, 2),
    ],
    ids=["short", "one call", "nothing shared", "another vendor", "another API"],
)
def test_nothing_is_marked_where_it_would_not_pay(project, model, keys, runs):
    model.answer = lambda body: "DR-101"
    if "{{" in keys.get("text", ""):
        keys |= {"prompt": None, "messages": [{"role": "user", "file": "dispute.md"}]}
    suite(project, **keys)
    run(project, "--runs", runs)
    assert set(marks(model)) == {0}


def test_examples_are_shared_too_and_so_are_the_repeats_of_a_long_case(project, model):
    shots = [{"role": "user", "text": FILLER}, {"role": "assistant", "text": "DR-101"}]
    messages = [{"role": "system", "text": PROMPT}, *shots, {"role": "user", "text": "{{ input }}"}]
    suite(project, prompt=None, messages=messages)
    run(project, "--runs", 2)
    assert (writes(model), set(marks(model))) == (1, {1})
    model.usages.clear()
    cases = [case | {"input": case["input"] + FILLER} for case in CASES[:3]]
    project.suite(text=PROMPT, api="messages", model="claude-haiku-4-5", cases=cases)
    run(project, "--runs", 10)
    assert writes(model) == 3


def test_a_conversation_shares_its_prompt(project, model):
    turns = [{"input": "Hello."}, {"input": "Charged twice.", "expect": "DR-101"}]
    project.suite(text=LONG, api="messages", model="claude-haiku-4-5", cases=[{"turns": turns}])
    run(project, "--runs", 10)
    assert writes(model) == 1
    assert share_paid(model) < 0.2


@pytest.mark.parametrize(
    ("own", "params", "total"),
    [
        (1, {}, 2),
        (4, {}, 4),
        (0, {"cache_control": MARK}, 2),
        (0, {"cache_control": MARK | {"ttl": "1h"}}, 1),
    ],
)
def test_a_suites_own_marks_are_kept(project, model, own, params, total):
    hour = MARK | {"ttl": "1h"}
    tools = [{"name": f"t{n}", "input_schema": {}, "cache_control": hour} for n in range(own)]
    suite(project, tools=tools or None, params=params)
    run(project, "--runs", 1)
    assert set(marks(model)) == {total}
    assert [tool["cache_control"] for tool in model.bodies[0].get("tools", ())] == [hour] * own


def test_a_failed_first_call_does_not_hold_up_the_rest(project, model):
    suite(project)
    model.intercept = lambda call: len(model.calls) == 1 and error(500, "", {"retry-after": "0"})
    assert run(project, "--runs", 2, "--timeout", 600).report["calls"] == 17


def test_a_slow_first_call_does_not_hold_up_the_rest(project, model):
    others = threading.Event()

    def intercept(call):
        if call is model.calls[0]:
            others.wait(30)
        elif len(model.calls) == 16:
            others.set()

    suite(project)
    model.intercept = intercept
    assert run(project, "--runs", 2, "--timeout", 9).report["calls"] == 16


@pytest.mark.parametrize(
    "message",
    ["system.0.cache_control: Extra inputs are not permitted", "It did not allow prompt caching."],
)
def test_a_server_that_refuses_the_mark_is_called_without_it(project, model, message):
    suite(project)
    model.intercept = lambda call: b"cache_control" in call.data and error(400, message)
    outcome = run(project, "--runs", 2)
    assert (sum(marks(model)), "may cost more" in outcome.text) == (1, True)


def test_the_saving_is_shown(project, model):
    suite(project, prices={"input": 10, "output": 0})
    outcome = run(project, "--runs", 10)
    report, plain = outcome.report, outcome.report["tokens"]["input"] * 10 / 1e6
    assert report["cost"]["USD"] == pytest.approx(plain * share_paid(model))
    assert report["prompt_cache"]["saved"]["USD"] == pytest.approx(plain - report["cost"]["USD"])
    assert "(98% from the prompt cache)" in outcome.out
    assert "(the cache saved 2.1" in outcome.out
