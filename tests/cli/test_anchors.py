"""Only edits move a suite away from its anchors, and nothing but accepting forgives them."""

import json
import random
from statistics import fmean

import pytest

CASES = [{"id": f"C{n}", "input": str(n), "expect": "A"} for n in range(100)]


@pytest.fixture
def drifted():
    """The cases that the provider gets wrong, whatever the prompt."""
    return set()


@pytest.fixture
def merge(project, model, drifted):
    """The prompt says how many cases are wrong."""

    def answer(body):
        prompt, number = (int(m["content"].split()[0]) for m in body["messages"])
        return "B" if number < prompt or number in drifted else "A"

    def merge(wrong, labels="AB", rest="", **keys):
        settings = {"cases": CASES, "temperature": 0, "tolerance": {"total": 0.05}} | keys
        answer = {"labels": list(labels)}
        project.suite(text=f"{wrong} {rest}", answer=answer, block_on="net_loss", **settings)
        project.release()

    model.answer = answer
    return merge


def lost(project):
    entries = project.baseline()["cases"].values()
    return 100 * fmean(
        e["anchor"]["right"] / e["anchor"]["samples"] - e["right"] / sum(e["answers"].values())
        for e in entries
    )


@pytest.mark.parametrize("steps", [[4, 8], [12, 0], [14, 2, 20]])
def test_recorded_drift_neither_adds_to_the_loss_nor_forgives_it(project, merge, drifted, steps):
    merge(0)
    merge(6)
    for size in steps:
        drifted.clear()
        drifted.update(range(50, 50 + size))
        assert project.gate("refresh", "--all").code == 0
        assert lost(project) == pytest.approx(6)


def test_new_grading_keeps_the_loss_of_noisy_cases(project, merge, model):
    rng = random.Random(0)
    model.answer = lambda b: "B" if rng.random() < int(b["messages"][0]["content"]) / 100 else "A"
    merge(15, temperature=1)
    merge(25, temperature=1)
    before = lost(project)
    for labels in ("ABC", "ABCD"):
        merge(25, labels, temperature=1)
    assert before > 5
    assert lost(project) == pytest.approx(before, abs=0.3)


def test_an_edit_that_adds_a_label_still_counts(project, merge):
    for wrong, labels in ((0, "AB"), (3, "ABC"), (6, "ABCD")):
        merge(wrong, labels)
    assert lost(project) == pytest.approx(6)


def test_a_new_variable_forgives_nothing(project, merge):
    merge(0)
    merge(6)
    merge(7, rest="{{ tier }}", cases=[case | {"vars": {"tier": "gold"}} for case in CASES])
    assert lost(project) == pytest.approx(7)


def test_deleting_the_anchors_is_announced(project, merge):
    merge(0)
    merge(6)
    baseline = project.baseline()
    for entry in baseline["cases"].values():
        del entry["anchor"]
    project.write("baselines/dispute.json", json.dumps(baseline))
    assert "Lowers the level that losses count from, from 100% to 94%" in project.check().comment


def test_a_new_model_is_not_charged_where_the_baseline_is_stale(project, merge, model, drifted):
    merge(0)
    project.prompt("0 Be brief.")
    project.commit()
    drifted.update(range(50, 62))
    model.reported_model = "sim-2"
    project.prompt("1 Be brief.")
    assert project.check().code == 0
