"""What a check says about the kind of edit: its cost before and after, and the advice."""

import pytest

from gate.flows.pull_request.record import SavedSuite
from gate.verdict.results.call_cost import CallCost, CostChange
from gate.verdict.results.check import SuiteResult
from tests.support.model_server import error
from tests.support.model_server_forms import INPUT_TOKENS, OUTPUT_TOKENS
from tests.support.project import BENIGN, CASES, HARMFUL, PROMPT

LONGER = PROMPT + "Think about the complaint with care. " * 10


def test_a_green_model_change_shows_one_call_before_and_after(project, model):
    project.suite(prices={"input": 10, "output": 0})
    project.release()
    project.suite(model="sim-2", prices={"input": 0, "output": 100})
    model.calls.clear()
    checked = project.check("--html", "page.html")
    before, after = checked.suite["usage"].values()
    assert (checked.code, checked.suite["edits"]) == (0, ["model"])
    assert before["cost_per_1000_calls"] == pytest.approx(INPUT_TOKENS / 100)
    assert after["cost_per_1000_calls"] == pytest.approx(OUTPUT_TOKENS / 10)
    assert sum(body["model"] == "sim-1" for body in model.bodies) == before["calls"] == 3
    assert checked.report["latency"]["median"] > 0
    for text in (checked.out, checked.comment, project.read("page.html")):
        assert f"{INPUT_TOKENS} → {INPUT_TOKENS} tokens in" in text and "(p95" not in text


@pytest.mark.parametrize(("prompt", "shown"), [(BENIGN, False), (LONGER, True)])
def test_only_a_real_change_of_length_is_measured(gated, prompt, shown):
    gated.prompt(prompt)
    assert bool(gated.check().suite["usage"]) == shown


@pytest.mark.parametrize(("size", "temperature", "most"), [(8, 0, 10), (8, 0.7, 20), (60, 0, 75)])
def test_it_stays_inside_the_budget_of_a_harmless_check(project, model, size, temperature, most):
    cases = [{"input": f"twice {n}", "expect": "DR-101"} for n in range(size)]
    project.suite(cases=cases, block_on="net_loss", temperature=temperature)
    project.release()
    project.prompt(LONGER)
    checked = project.check()
    assert checked.report["samples"] <= most and checked.suite["usage"]["before"]


def test_a_retired_old_model_leaves_the_verdict_and_the_new_figures(gated, model):
    model.intercept = lambda call: error(404, "Gone") if call.body["model"] == "sim-1" else None
    gated.suite(model="sim-2")
    checked = gated.check()
    assert (checked.code, checked.suite["usage"]["before"]) == (0, None)
    assert f"– → {INPUT_TOKENS} tokens in" in checked.out


def test_a_reused_verdict_keeps_the_figures():
    usage = CostChange(None, CallCost(3, 10, 2, None, None, 0.1, 0.2))
    saved = SavedSuite.of(SuiteResult("a", "a", usage=usage)).model_dump_json(exclude_defaults=True)
    assert SavedSuite.model_validate_json(saved).to_result().usage == usage


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"text": HARMFUL}, "Fix the prompt"),
        ({"model": "bad"}, "Choose another model"),
        ({"model": "bad", "text": BENIGN}, "Fix the prompt or choose another model"),
        ({"temperature": 1.5}, "Correct the changed parameters"),
        (
            {"cases": [*CASES, {"input": "Hm", "expect": "DR-101", "class": "contract"}]},
            "Correct the new or edited cases",
        ),
        (
            {"checks": [{"contains": "sorry"}], "require": {"accuracy": 0.9}},
            "Correct the changed grading",
        ),
    ],
)
def test_the_advice_fits_what_changed(gated, model, keys, advice):
    model.answer = lambda body: (
        "UNKNOWN" if body["model"] == "bad" or body["temperature"] > 1 else model.follow_rules(body)
    )
    gated.suite(**keys)
    checked = gated.check("--no-blame")
    assert checked.code == 1 and f"**Next:** {advice} and push." in checked.comment
    assert ("The old prompt" in checked.out) == (advice == "Fix the prompt")
