"""Each prompt gives one fixed reply, and the judge errs on some calls. No mistake counts twice."""

import itertools
import json
import random
from collections import Counter

import pytest

from tests.support.model_server_forms import render
from tests.support.server import Response

JUDGE = {"judge": {"rubric": "It is polite.", "model": "judge"}}
POLICIES = ["any_case", "net_loss"]
PASS, FAIL = '{"score": 1}', '{"score": 0}'


class Judge:
    """The model repeats its prompt. The judge fails a reply that says Rude, unless it errs."""

    def __init__(self, model):
        self.errs = lambda shown, turn: False
        self.turns = Counter()
        model.answer = self.answer

    def answer(self, body):
        if body["model"] != "judge":
            return body["messages"][0]["content"]
        shown = body["messages"][-1]["content"]
        self.turns[shown] += 1
        good = "Rude" not in json.loads(shown)["reply"]
        return PASS if good != self.errs(shown, self.turns[shown]) else FAIL

    def err_at(self, rate):
        self.errs = lambda shown, turn: random.Random(f"{shown}{turn}").random() < rate


@pytest.fixture
def judge(model):
    return Judge(model)


def release(project, cases, check=JUDGE, **keys):
    listed = [{"id": f"C{n}", "input": f"Question {n}"} for n in range(cases)]
    project.suite(text="Kind.", answer=None, checks=[check], cases=listed, **keys)
    project.release()


@pytest.mark.parametrize("policy", POLICIES)
def test_harmless_edits_pass_and_a_harmful_one_blocks(project, judge, policy):
    judge.err_at(0.05)
    release(project, 10, block_on=policy, **({"runs": 20} if policy == "any_case" else {}))
    for seed in range(10):
        project.prompt(f"Kind, take {seed}.")
        assert project.check().code == 0
    project.prompt("Rude.")
    assert project.check("--no-blame").code == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"block_on": "any_case", "runs": 10},
        {"block_on": "net_loss"},
        {"check": JUDGE | {"critical": True}, "runs": 10},
        {"check": {"any_of": [JUDGE], "critical": True}, "block_on": "net_loss"},
        {"class": "contract", "temperature": None},
        {"require": {"accuracy": 0.7}, "runs": 10},
    ],
    ids=str,
)
def test_a_first_judgement_that_is_always_mistaken_blocks_nothing(project, judge, keys):
    release(project, 8 if "net_loss" in keys.values() else 2, **keys)
    judge.errs = lambda shown, turn: turn == 1 and "too" in shown
    project.prompt("Kind too.")
    assert project.check().code == 0
    project.prompt("Rude.")
    assert project.check("--no-blame").code == 1


def test_a_new_contract_case_does_not_fail_on_two_mistakes(project, judge):
    project.commit()
    cases = [{"input": "Hello", "class": "contract"}]
    project.suite(text="Kind.", answer=None, checks=[JUDGE], cases=cases)
    judge.errs = lambda shown, turn: turn <= 2
    assert project.check().code == 0


def test_a_baseline_and_a_run_count_a_mistake_once(project, judge):
    judge.errs = lambda shown, turn: turn == 1
    release(project, 1, runs=20, require={"accuracy": 0.9})
    assert project.baseline()["cases"]["C0"]["right"] == 19
    judge.turns.clear()
    ran = project.run()
    assert (ran.code, ran.suite["accuracy"]) == (0, 0.95)


def test_a_critical_check_does_not_fail_a_run_on_noise(project, judge):
    judge.err_at(0.05)
    release(project, 2, JUDGE | {"critical": True})
    assert project.run().code == 0
    assert sum(judge.turns.values()) > 2 * 2 * 40  # So there were mistakes.


def test_an_even_judge_is_not_asked_for_ever(project, judge):
    judge.errs = lambda shown, turn: turn % 2 == 1
    release(project, 1, JUDGE | {"critical": True}, runs=1)
    assert (judge.turns.total(), project.baseline()["cases"]["C0"]["right"]) == (11, 0)


def test_both_sides_of_a_pair_are_judged_though_their_replies_are_equal(project, model, judge):
    release(project, 1, runs=10)
    model.answer = lambda body: FAIL if body["model"] == "judge" else "Kind."
    project.prompt("Kind too.")
    model.calls.clear()
    assert project.check().code == 0
    judged = sum(body["model"] == "judge" for body in model.bodies)
    of_control = sum(body["messages"][0]["content"] == "Kind." for body in model.bodies)
    assert judged > 2 * of_control > 0


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("prompt", "code"), [("Kind too.", 0), ("Rude.", 1)])
def test_shards_hold_every_judgement(project, judge, tmp_path, monkeypatch, policy, prompt, code):
    release(project, 12, block_on=policy, runs=5)
    judge.errs = lambda shown, turn: turn == 1 and "too" in shown
    project.prompt(prompt)
    for number in (1, 2):
        path = tmp_path / "shards" / f"shard-{number}-of-2.jsonl"
        assert project.gate("check", "--shard", f"{number}/2", "--shard-file", path).code == 0
    if policy == "any_case":  # Under net_loss, it is the merge that confirms.
        monkeypatch.delenv("SIM_API_KEY")
    assert project.check(tmp_path / "shards", "--no-blame", command="merge").code == code


def test_a_resumed_check_pays_for_no_judgement_twice(project, model, judge):
    release(project, 1, runs=10)
    project.prompt("Rude.")
    whole = project.check("--no-blame").report["calls"]
    model.calls.clear()
    assert project.check("--no-blame", "--max-calls", whole - 3).code != 1
    assert project.check("--no-blame").code == 1
    assert len(model.calls) == whole


def cache_judgements(model, hits):
    """A gateway that answers the judge's calls from its cache, where `hits` says so."""

    def intercept(call):
        if call.body["model"] == "judge" and next(hits):
            return Response(200, render("chat", 0, "judge", [FAIL]), {"x-cache": "HIT"})
        return None

    model.intercept = intercept


@pytest.mark.parametrize("check", [JUDGE, JUDGE | {"critical": True}], ids=["plain", "critical"])
def test_a_cached_judgement_confirms_nothing(project, model, judge, check):
    release(project, 1, check, runs=10)
    project.prompt("Kind too.")
    cache_judgements(model, itertools.repeat(True))
    checked = project.check()
    assert checked.code == 3
    assert "The replies of the judge judge look like cached repeats" in checked.out
    cache_judgements(model, itertools.chain([True] * 4, itertools.repeat(False)))
    assert project.check().code == 0


def test_a_refresh_warns_of_cached_judgements(project, model, judge):
    release(project, 1, runs=4)
    project.prompt("Kind too.")
    cache_judgements(model, itertools.repeat(True))
    refreshed = project.gate("refresh")
    assert (refreshed.code, "cache" in refreshed.text) == (0, True)


def test_a_recording_with_one_judgement_for_equal_replies_still_replays(project, model, judge):
    """Release 4541b94 wrote such recordings."""
    release(project, 1, JUDGE | {"critical": True}, runs=3)
    project.prompt("Rude.")
    project.run("--record", "replies.jsonl")
    header, *lines = project.read("replies.jsonl").splitlines(keepends=True)
    kept = [line for line in lines if "score" not in line or json.loads(line)["sample"] == 0]
    assert len(kept) == 3 + 1 < len(lines)
    project.write("replies.jsonl", header + "".join(kept))
    assert project.run("--replay", "replies.jsonl").cases["C0"]["answers"] == {"fail": 3}
