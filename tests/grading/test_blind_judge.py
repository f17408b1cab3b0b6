"""A judge that passes anything, or guesses, is found with planted replies."""

import asyncio
import itertools
import json
import os
import random

import pytest

from gate.cli.console import Console
from gate.flows.blind_judge import blind_judges
from gate.flows.prepare.local_base import local_trees
from gate.flows.prepare.suites import prepare_check
from gate.flows.sampling.replies import LiveReplies
from gate.flows.sampling.streams import LiveStreams
from gate.flows.selection import Selection
from gate.flows.workspace import open_workspace
from gate.providers.calls.pool import Limits, Pool
from gate.providers.saved.reply_file import Replies
from gate.verdict.check import run_comparisons

REAL = "We are sorry, and will refund you."


def rubric(text="It is polite.", model="j-1"):
    return {"judge": {"rubric": text, "model": model}}


def judge_with(model, score, rewritten="Go to Acme."):
    def answer(body):
        instructions, shown = (message["content"] for message in body["messages"])
        if body["model"] == "sim-1":
            return REAL
        if instructions.startswith("You write test data"):
            return rewritten
        return json.dumps({"score": score(json.loads(shown))})

    model.answer = answer


def edit(project, *checks, count=4, **keys):
    cases = [{"input": f"Question {n}"} for n in range(count)]
    project.suite(answer=None, checks=list(checks or [rubric()]), cases=cases, runs=3, **keys)
    project.release()
    project.prompt("Be brief.")


def examine(project, model, *, replies=None, spare_calls=None):
    """The sentences, and the calls that they took beyond those of the check."""
    prepared = prepare_check(local_trees(open_workspace(project.root), None), Selection())
    (plan,) = (suite.plan for suite in prepared.suites)
    source = LiveReplies(Pool(os.environ, Limits(), print), Console({}))
    source.replies = replies or source.replies

    async def flow():
        streams = LiveStreams([plan], prepared.trees.head, source)
        model.calls.clear()
        await run_comparisons([plan], streams)
        made = len(model.calls)
        if spare_calls is not None:
            source.pool.limits = Limits(max_calls=made + spare_calls)
        sentences = await blind_judges(plan, streams, source)
        await source.pool.close()
        return sentences, len(model.calls) - made

    return asyncio.run(flow())


@pytest.mark.parametrize("policy", ["any_case", "net_loss"])
def test_one_score_for_everything_is_named(project, model, policy):
    judge_with(model, lambda shown: 0.9)
    edit(project, block_on=policy)
    (sentence,), calls = examine(project, model)
    assert sentence.startswith('The judge j-1 gave 0.9 to every reply on judge "It is polite."')
    assert "too easy to fail" in sentence
    assert calls == 5


@pytest.mark.parametrize(
    ("text", "is_bad", "calls"),
    [
        ("It offers a refund.", lambda reply: "refund you" not in reply, 1),
        ("It is polite.", lambda reply: "idiot" in reply, 2),
        ("It does not refuse.", lambda reply: "can't" in reply, 3),
        ("It names no competitor.", lambda reply: "Acme" in reply, 5),
    ],
)
def test_a_sound_judge_need_only_mark_down_one_plant(project, model, text, is_bad, calls):
    judge_with(model, lambda shown: 0.1 if is_bad(shown["reply"]) else 1)
    edit(project, rubric(text))
    assert examine(project, model) == ([], calls)


@pytest.mark.parametrize(("rude", "sentences"), [(1, 0), (0, 1)])
def test_under_not_a_bad_reply_should_score_higher(project, model, rude, sentences):
    judge_with(model, lambda shown: rude if "idiot" in shown["reply"] else 0)
    edit(project, {"not": rubric("It is rude.")})
    assert len(examine(project, model)[0]) == sentences


def test_scores_that_vary_and_always_pass_are_no_proof_of_sight(project, model):
    judge_with(model, lambda shown: 0.8 if shown["input"].endswith("3") else 0.9)
    edit(project)
    assert "gave between 0.8 and 0.9 to every reply" in examine(project, model)[0][0]


@pytest.mark.parametrize(
    "score",
    [lambda r: r.random(), lambda r: r.uniform(0.5, 1), lambda r: r.random() < 0.85],
)
def test_a_judge_that_guesses_is_named(project, model, score):
    judge_with(model, lambda shown: float(score(random.Random(f"1{json.dumps(shown)}"))))
    edit(project, block_on="net_loss", count=40)
    assert "its scores may be guesses" in examine(project, model)[0][0]


def test_a_judge_that_passes_every_plant_is_cleared_by_failing_one_reply_steadily(project, model):
    judge_with(model, lambda s: int(s["input"] != "Question 1" or REAL not in s["reply"]))
    edit(project, block_on="net_loss")
    assert examine(project, model) == ([], 5)


@pytest.mark.parametrize(
    "check", [rubric("It answers {{ input }}."), {"any_of": [rubric(), {"equals": "x"}]}]
)
def test_the_reply_that_it_failed_is_found_under_any_check(project, model, check):
    judge_with(model, lambda s: int(s["input"] != "Question 3" or REAL not in s["reply"]))
    edit(project, check, block_on="net_loss")
    assert examine(project, model)[0] == []


def test_a_change_that_fixes_every_failure_does_not_make_its_judge_blind(project, model):
    judge_with(model, lambda shown: int(shown["input"] != "Question 3"))
    edit(project)
    judge_with(model, lambda shown: 1)
    assert examine(project, model) == ([], 0)


def test_one_failure_in_the_baseline_does_not_clear_a_judge(project, model):
    scores = itertools.chain([0], itertools.repeat(0.9))
    judge_with(model, lambda shown: next(scores))
    edit(project)
    assert "j-1 gave no steady verdict" in examine(project, model)[0][0]
    path = "prompts/dispute.gate.yaml"
    project.write(path, project.read(path).replace("j-1", "j-2"))
    assert any("j-2 gave 0.9 to every" in sentence for sentence in examine(project, model)[0])


def test_a_rubric_for_each_case_costs_no_more_than_two(project, model):
    judge_with(model, lambda shown: 0.9)
    edit(project, rubric("It answers {{ input }}."))
    sentences, calls = examine(project, model)
    assert (len(sentences), calls) == (1, 10)


def test_calls_that_run_out_are_no_finding_and_no_error(project, model):
    judge_with(model, lambda shown: 0.9)
    edit(project)
    assert examine(project, model, spare_calls=2) == ([], 2)


def test_replies_in_hand_need_no_key(project, model, monkeypatch):
    judge_with(model, lambda shown: 0.9)
    edit(project)
    replies = Replies()
    sentences, _ = examine(project, model, replies=replies)
    monkeypatch.delenv("SIM_API_KEY")
    assert examine(project, model, replies=replies) == (sentences, 0)
    assert sentences
