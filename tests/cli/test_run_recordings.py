"""Recording replies, replaying them, and the plumbing class."""

import pytest

from tests.support.model_server import error
from tests.support.project import BENIGN, CASES, HARMFUL, LABELS, PROMPT

FILE = "prompts/replies.jsonl"
PLUMBED = {"recording": "replies.jsonl", "cases": [CASES[0] | {"class": "plumbing"}, CASES[2]]}


@pytest.fixture(autouse=True)
def _suite(project, model):
    project.suite()


def record(project, model, *flags):
    outcome = project.run("--record", FILE, *flags)
    assert outcome.code == 0, outcome.text
    model.calls.clear()
    return outcome


def test_a_replay_needs_no_key_and_gives_the_same_results(project, model, monkeypatch):
    checks = [
        {"judge": {"rubric": "Polite", "model": "judge-1"}},
        {"similar": {"to": "A code", "model": "embed-1"}},
    ]
    project.suite(text=PROMPT + "twice -> DR-101 0.5, DR-104 0.5\n", checks=checks)
    model.answer = lambda b: '{"score": 1}' if b["model"] == "judge-1" else model.follow_rules(b)
    live = record(project, model, "--runs", 4)
    monkeypatch.delenv("SIM_API_KEY")
    replayed = project.run("--replay", FILE)
    assert (replayed.code, model.calls, replayed.report["calls"]) == (0, [], 0)
    assert replayed.report["suites"] == live.report["suites"]
    assert "recorded replies, not a measurement" in replayed.out


def test_what_was_not_recorded_is_an_error(project, model):
    record(project, model, "--runs", 2)
    assert "only 2 replies" in project.run("--replay", FILE, "--runs", 3).cases["C1"]["error"]
    project.prompt(BENIGN)
    outcome = project.run("--replay", FILE)
    assert (outcome.code, model.calls) == (3, [])
    assert "Not recorded" in outcome.out


def test_a_replay_is_held_to_no_floor(project, model):
    project.suite(text=HARMFUL, require={"accuracy": 0.9})
    assert project.run("--record", FILE, "--runs", 20).code == 1
    assert project.run("--replay", FILE).code == 0


def test_recording_one_suite_keeps_the_others(project, model):
    project.suite("other", text=BENIGN)
    record(project, model, "--runs", 3)
    record(project, model, "--runs", 2, "--suite", "other")
    suites = project.run("--replay", FILE).report["suites"]
    assert [suite["cases"][0]["samples"] for suite in suites] == [3, 2]


def test_a_failed_run_leaves_the_recording_as_it_was(project, model):
    record(project, model, "--runs", 2)
    before = project.read(FILE)
    model.intercept = lambda call: error(400) if b"Charged" in call.data else None
    assert project.run("--record", FILE, "--runs", 3).code == 3
    assert project.read(FILE) == before


@pytest.mark.parametrize("flag", ["--record", "--replay"])
def test_a_file_that_is_no_recording_is_refused(project, model, flag):
    outcome = project.gate("run", flag, "prompts/dispute.md")
    assert (outcome.code, model.calls, project.read("prompts/dispute.md")) == (2, [], PROMPT)


def test_a_damaged_line_is_named(project, model):
    record(project, model, "--runs", 1)
    project.write(FILE, project.read(FILE) + "<<<<<<< HEAD\n")
    assert f"{FILE}:6: is not a recorded reply" in project.gate("run", "--replay", FILE).err


def test_plumbing_replays_whichever_model_the_other_cases_use(project, model):
    project.suite(**PLUMBED)
    assert (project.run("--class", "plumbing").code, model.calls) == (3, [])
    record(project, model, "--class", "plumbing")
    outcome = project.run("--runs", 1, "--model", "sim-2")
    assert (outcome.code, outcome.cases["C1"]["samples"], len(model.calls)) == (0, 5, 1)
    project.suite(**PLUMBED, checks=[{"contains": "because"}])
    assert project.run("--class", "plumbing").code == 1


def test_plumbing_is_checked_offline_and_never_enters_a_baseline(project, model, monkeypatch):
    project.suite(**PLUMBED)
    record(project, model)
    project.release()
    assert list(project.baseline()["cases"]) == ["C3"]
    assert sum(body["n"] for body in model.bodies) == 40
    model.calls.clear()
    monkeypatch.delenv("SIM_API_KEY")
    project.suite(**PLUMBED, answer={"labels": LABELS, "field": "code"})
    outcome = project.check("--class", "plumbing")
    assert (outcome.code, model.calls) == (1, [])
    assert outcome.cases["C1"]["head"]["accuracy"] == 0


def test_a_quality_verdict_ignores_the_recording(project, model):
    project.suite(recording="replies.jsonl")
    project.release()
    project.prompt(BENIGN)
    record(project, model)
    model.answer = lambda b: "UNKNOWN" if "brief" in str(b) else model.follow_rules(b)
    assert project.check().code == 1
