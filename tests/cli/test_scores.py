"""Replies that still pass their judge, with lower scores."""

import json

import pytest

JUDGE = {"judge": {"rubric": "It is polite.", "model": "judge"}}
CASES = [{"input": f"Question {n}"} for n in range(6)]


@pytest.fixture(params=["any_case", "net_loss"])
def released(project, model, request):
    """The model repeats its prompt. The judge scores a reply by its first word."""
    scores = {"Warm": 0.95, "Curt": 0.72}

    def answer(body):
        if body["model"] != "judge":
            return body["messages"][0]["content"]
        reply = json.loads(body["messages"][-1]["content"])["reply"]
        return json.dumps({"score": scores.get(reply.split()[0], 0)})

    def write(check, text):
        keys = {"cases": CASES, "block_on": request.param, "runs": 4, "answer": None}
        project.suite(text=text, checks=[check], **keys)

    def release(check=JUDGE):
        write(check, "Warm")
        project.release()
        return write, scores

    model.answer = answer
    return release


@pytest.mark.parametrize(
    ("before", "after"),
    [(JUDGE, JUDGE), (JUDGE, JUDGE | {"name": "tone"}), [{"group": {"of": [JUDGE]}}] * 2],
)
def test_a_fall_in_score_is_no_plain_pass(project, released, before, after):
    write, _ = released(before)
    write(after, "Curt")
    checked = project.check()
    assert (checked.code, checked.report["verdict"]) == (0, "inconclusive")
    assert "their scores fell" in checked.comment and "Mean score 0.95 → 0.72" in checked.comment


@pytest.mark.parametrize("prompt", ["Warm", "Warm and brief"])
def test_a_judge_that_drifts_is_not_held_against_the_change(project, released, prompt):
    write, scores = released()
    write(JUDGE, prompt)
    scores["Warm"] = 0.76
    assert project.check("--all").comment.startswith("**🔀")


def test_a_judge_that_gives_everything_one_score_could_not_have_failed(project, released, model):
    write, _ = released()
    seeing = model.answer
    model.answer = lambda body: '{"score": 0.95}' if body["model"] == "judge" else seeing(body)
    write(JUDGE, "Rude")
    assert "this check could not have failed" in project.check().comment
