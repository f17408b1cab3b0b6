"""Suites, baselines, recordings and resume files that a release wrote."""

import json
import math
import os
import re
from pathlib import Path

import pytest

from gate.messages import digest
from gate.providers.saved import resume
from tests.release.scenario import FIRST, SECOND, only, run_pytest


def baselines(release):
    return {p.stem: json.loads(p.read_bytes()) for p in (release / "project/baselines").iterdir()}


def by_case(report, *names):
    return {
        (suite["name"], case["id"]): {name: case[name] for name in names}
        for suite in report["suites"]
        for case in suite["cases"]
    }


def test_refresh_finds_nothing_stale(released, model):
    """Applications are not allowed to run here, so a stale one would be an error."""
    assert released.gate("validate").code == 0
    refreshed = released.gate("refresh")
    assert (refreshed.code, model.calls) == (0, []), refreshed.text
    assert released.git("status", "--porcelain") == ""


def test_a_check_reads_every_baseline_and_makes_no_call(release, released, model):
    checked = released.check()
    assert (checked.code, model.calls) == (0, [])
    shown = by_case(checked.report, "base")
    assert set(release.losing) < baselines(release).keys()
    for name, baseline in baselines(release).items():
        for case, stored in baseline["cases"].items():
            base = shown[name, case]["base"]
            assert base["answers"] == stored["answers"]
            assert base["failures"] == stored.get("failures", {})


@pytest.mark.parametrize(
    ("release", "name", "row"),
    [(FIRST, "dispute", "C6,Paid twice.,DR-101,,"), (SECOND, "tickets", "T0,Paid twice.,billing,")],
)
def test_adding_a_case_keeps_all_that_the_baseline_held(release, released, model, name, row):
    path = f"prompts/{name}.csv"
    released.write(path, f"{released.read(path)}{row}\n")
    assert released.gate("refresh").code == 0
    assert {body["messages"][-1]["content"] for body in model.bodies} == {"Paid twice."}
    cases = released.baseline(name)["cases"]
    for case, stored in baselines(release)[name]["cases"].items():
        assert stored.items() <= cases[case].items()


def test_a_recording_replays_to_the_same_results(release, released, model):
    replayed = released.run("--replay", "run.jsonl", "--runs", 6)
    assert (replayed.code, model.calls) == (0, []), replayed.text
    names = "class", "input", "answers", "accuracy", "stability", "failures", "error"
    assert by_case(replayed.report, *names) == by_case(release.json("run.json"), *names)


@only(FIRST)
def test_plumbing_cases_replay_their_recording(released, model):
    replayed = released.run("--class", "plumbing")
    assert (replayed.code, model.calls) == (0, [])
    assert [case["answers"] for case in replayed.cases.values()] == [{"DR-101": 5}]


@only(FIRST)
def test_the_pytest_plugin_replays_its_recording(released, model):
    assert "2 passed" in run_pytest(released, model)
    assert model.calls == []


@only(SECOND)
@pytest.mark.parametrize("command", ["check", "refresh"])
def test_the_replies_of_a_resume_file_are_reused(release, released, monkeypatch, command):
    monkeypatch.setattr(resume, "MAX_AGE_SECONDS", math.inf)
    saved = release.text(f"resume-{command}.jsonl")
    name = f"{command}-{digest(str(released.root.resolve()))}-00000000.jsonl"
    Path(os.environ["PROMPT_GATE_STATE_DIR"], name).write_text(saved, "utf-8")
    release.copy_into(released, "change")
    resumed = released.gate(command, *release.flags)
    # Which cases of a check get a second sample is up to the method.
    needed = saved.count('"sample": 0' if command == "check" else '"sample"')
    assert int(re.search(r"(\d+) saved samples reused", resumed.text)[1]) >= needed >= 10
