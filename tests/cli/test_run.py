"""`prompt-gate run`: the variance experiment."""

import csv
import itertools
import shutil

import pytest

from tests.support.model_server import ModelServer, error
from tests.support.project import CASES, HARMFUL, PROMPT

WAVERING = PROMPT + "cancelled -> DR-107 0.51, DR-201 0.49\n"


@pytest.fixture(autouse=True)
def _suite(project, model):
    project.suite()


def in_turn(*answers):
    turns = itertools.cycle(answers)
    return lambda body: next(turns)


def test_each_case_is_measured_at_each_temperature(project, tmp_path):
    project.prompt(WAVERING + "stolen -> DR-104\n")
    flags = ("--temperature", 0, "--temperature", 0.7, "--temperature", "0.70")
    outcome = project.run("--runs", 20, *flags, "--csv", tmp_path / "run.csv")
    with (tmp_path / "run.csv").open(newline="") as file:
        rows = [(row.pop("case"), float(row["temperature"]), row) for row in csv.DictReader(file)]
    found = {(case, temperature): row for case, temperature, row in rows}
    assert (outcome.code, len(rows), outcome.report["samples"]) == (0, 8, 160)
    assert [found["C3", t]["distinct"] for t in (0, 0.7)] == ["1", "2"]
    assert [found[case, 0.7]["stably_wrong"] for case in ("C3", "C4")] == ["false", "true"]
    assert outcome.suite["accuracy"] == 0.75
    assert outcome.report["only_at_zero"] == {"dispute": ["C3"]}
    assert "C3 works only at temperature 0" in outcome.out
    assert not (project.root / "baselines").exists()


def test_provider_and_model_override_the_suites_and_its_prices(project, model, monkeypatch):
    project.suite(prices={"input": 1, "output": 1})
    with ModelServer() as other:
        monkeypatch.setenv("OTHER_BASE_URL", other.url)
        monkeypatch.setenv("OTHER_API_KEY", "none")
        outcome = project.run("--runs", 2, "--provider", "other", "--model", "big-2")
    assert (outcome.code, model.calls, outcome.report["cost"]) == (0, [], {})
    assert {body["model"] for body in other.bodies} == {"big-2"}
    assert (outcome.suite["provider"], outcome.suite["model"]) == ("other", "big-2")


def test_no_csv_cell_is_a_formula(project, model, tmp_path):
    model.answer = lambda body: '{"code": "=1+1"}'
    project.suite(answer={"field": "code"}, cases=[{"input": "@SUM(A1)", "expect": "+cmd"}])
    assert project.gate("run", "--runs", 1, "--csv", tmp_path / "run.csv").code == 0
    with (tmp_path / "run.csv").open(newline="") as file:
        cells = list(csv.reader(file))[1]
    assert any("=1+1" in cell for cell in cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("missing", ["repository", "program"])
def test_git_is_not_needed(project, monkeypatch, missing):
    if missing == "repository":
        shutil.rmtree(project.root / ".git")
    else:
        monkeypatch.setenv("PATH", str(project.root))
    assert project.run("--runs", 1).suite["accuracy"] == 1


@pytest.mark.parametrize(
    "flags",
    [("--csv", "."), ("--suite", "nope"), ("--class", "contract"), ("--provider", "a/b")],
)
def test_bad_flags_cost_no_call(project, model, flags):
    assert (project.gate("run", *flags).code, model.calls) == (2, [])


@pytest.mark.parametrize(
    "floor",
    [{"accuracy": 0.9}, {"never": ["DR-201"]}, {"cases_passing": {"share": 0.9, "accuracy": 0.8}}],
)
def test_floors_hold_at_production_temperature_only(project, floor):
    project.suite(require=floor)
    assert project.run("--runs", 20).code == 0
    project.prompt(HARMFUL)
    assert project.run("--runs", 20).code == 1
    assert project.run("--runs", 20, "--temperature", 1.5).code == 0


def test_a_shortfall_within_noise_or_a_known_failure_passes(project, model):
    known = CASES[1] | {"known_failure": "needs a lookup"}
    project.suite(cases=[CASES[0], known], require={"accuracy": 0.9})
    model.answer = in_turn(*["DR-101"] * 4, "UNKNOWN")
    outcome = project.run("--runs", 20)
    assert (outcome.code, [case["accuracy"] for case in outcome.cases.values()]) == (0, [0.8, 0])


def test_cases_that_were_not_measured_do_not_break_a_floor(project, model):
    project.suite(text=HARMFUL, require={"cases_passing": {"share": 0.75, "accuracy": 0.8}})
    model.intercept = lambda call: error(400) if b"Charged" in call.data else None
    assert project.run("--runs", 20).code == 3


@pytest.mark.parametrize("kind", ["contract", "regression"])
def test_a_deterministic_case_must_fail_twice(project, model, kind):
    project.suite(cases=[CASES[0] | {"class": kind}, CASES[1]])
    model.answer = in_turn("UNKNOWN", "DR-101")
    flags = ("--class", kind, "--runs", 9, "--temperature", 0.5, "--temperature", 1)
    assert project.run(*flags).code == 0
    assert [(body["temperature"], body["seed"]) for body in model.bodies] == [(0, 1)] * 2
    model.answer = in_turn("UNKNOWN")
    outcome = project.run(*flags)
    assert (outcome.code, "failed again" in outcome.out) == (1, True)


def test_robustness_gives_rates_by_shape_and_does_not_block(project, model):
    good = '{"code": "DR-101"}'
    odd = {
        "fenced": f"```json\n{good}\n```",
        "malformed": "{code",
        "truncated": {"content": "{", "finish_reason": "length"},
        "refused": {"refusal": "No."},
        "over-long": good + " " + "word " * 30,
        "unexpected tool": {"tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]},
    }
    model.answer = in_turn(*odd.values(), *[good] * 113)
    case = CASES[0] | {"class": "robustness", "checks": [{"max_words": 20}]}
    project.suite(answer={"field": "code"}, cases=[case])
    outcome = project.run()
    assert (outcome.code, outcome.cases["C1"]["samples"]) == (0, 119)
    assert outcome.cases["C1"]["shapes"].keys() == odd.keys()
    assert not outcome.suite["warnings"]
    assert "robustness needs 119 samples" in project.run("--runs", 5).out
