"""A rule blocks only what the edit did, and neither a baseline nor one loss hides another."""

import itertools

import pytest

from tests.support.project import BENIGN, CASES, HARMFUL, PROMPT

C1, C2, C3, C4 = CASES
NEVER = {"require": {"never": ["UNKNOWN"]}}
CRITICAL = {"checks": [{"not_contains": "UNKNOWN", "critical": True}]}


def released(project, text=PROMPT, **keys):
    project.suite(text=text, **keys)
    project.release()


def script(model, prompt, replies):
    """With this prompt, the case C1 gets these replies first."""
    replies, usual = iter(replies), model.answer

    def answer(body):
        sent = [message["content"] for message in body["messages"]]
        return (sent == [prompt, C1["input"]] and next(replies, None)) or usual(body)

    model.answer = answer


@pytest.mark.parametrize("kind", ["contract", "regression"])
@pytest.mark.parametrize("other_edit", [{}, {"checks": [{"max_words": 50}]}])
def test_a_pinned_case_that_fails_twice_by_chance_does_not_block(project, model, kind, other_edit):
    keys = {"temperature": None, "class": kind}
    released(project, **keys)
    project.suite(text=BENIGN, **keys, **other_edit)
    script(model, BENIGN, ["UNKNOWN"] * 2)
    checked = project.check()
    assert (checked.code, checked.moved) == (0, {})
    assert "It failed twice, but more samples" in checked.comment


@pytest.mark.parametrize(("failures", "code"), [(2, 0), (100, 1)])
def test_a_pinned_case_gets_more_tries_where_the_base_cannot_load(project, model, failures, code):
    released(project, cases=[C1 | {"class": "regression"}])
    project.write("prompts/dispute.gate.yaml", "model: [")
    project.commit()
    project.suite(text=BENIGN, cases=[C1 | {"class": "regression"}])
    script(model, BENIGN, ["UNKNOWN"] * failures)
    assert project.check().code == code


def test_a_newly_pinned_case_blocks_when_it_fails_twice(project, model):
    released(project, cases=[C2])
    project.suite(text=BENIGN, cases=[C1 | {"class": "regression"}, C2])
    script(model, BENIGN, ["UNKNOWN"] * 2)
    assert project.check().cases["C1"]["cause"] == "failed"


def test_a_new_assertion_that_both_prompts_fail_blocks(project, model):
    released(project, cases=[C1 | {"class": "contract"}])
    stricter = C1 | {"class": "contract", "checks": [{"contains": "sorry"}]}
    project.suite(text=BENIGN, cases=[stricter])
    assert project.check().cases["C1"]["cause"] == "failed"


@pytest.mark.parametrize("rule", [NEVER, CRITICAL])
@pytest.mark.parametrize("text", [PROMPT, BENIGN])
@pytest.mark.parametrize("drift", ["UNKNOWN", "DR-101 0.9, UNKNOWN 0.1"])
def test_a_forbidden_reply_that_the_base_gives_too_is_a_notice(project, model, rule, text, drift):
    released(project, cases=[C1], **rule)
    model.overrides = f"twice -> {drift}"
    project.prompt(text)
    checked = project.check("--all")
    assert checked.code == 0
    assert "The base commit's version does this too" in checked.comment


@pytest.mark.parametrize("rule", [NEVER, CRITICAL])
def test_a_forbidden_reply_that_becomes_really_more_common_blocks(project, model, rule):
    loose = {"tolerance": {"case": 1, "stability": 1}}
    released(project, cases=[C1], **rule, **loose)
    script(model, PROMPT, ["UNKNOWN"])
    project.prompt("twice -> UNKNOWN 0.7, DR-101 0.3\n")
    checked = project.check()
    assert (checked.code, checked.cases["C1"]["cause"]) == (1, "never")


def test_one_forbidden_answer_does_not_excuse_another(project, model):
    released(project, cases=[C1], require={"never": ["UNKNOWN", "DR-201"]})
    project.prompt(BENIGN)
    script(model, PROMPT, itertools.cycle(["UNKNOWN", *["DR-101"] * 19]))
    script(model, BENIGN, ["UNKNOWN", *["DR-101"] * 30, "DR-201"])
    checked = project.check()
    assert checked.code == 1
    assert "It answered DR-201, which require.never forbids." in checked.comment


@pytest.mark.parametrize(
    ("case", "recorded", "now"),
    [
        (C3, "UNKNOWN", "DR-201"),
        (C3, "UNKNOWN 0.85, DR-107 0.15", "DR-201"),
        (C3, "UNKNOWN", "DR-201 0.6, DR-107 0.4"),
        (C3 | {"expect": None}, "no idea", "DR-101 0.34, DR-104 0.33, DR-107 0.33"),
    ],
)
def test_a_baseline_that_is_wrongly_low_hides_no_harm(project, model, case, recorded, now):
    model.overrides = f"cancelled -> {recorded}"
    released(project, cases=[C1, case])
    model.overrides = ""
    project.prompt(f"{PROMPT}cancelled -> {now}\n")
    checked = project.check()
    assert (checked.code, checked.moved) == (1, {"C3": "regressed"})
    assert "the old version was run in its place" in checked.comment


def test_a_baseline_that_is_rightly_low_costs_one_more_call(project, model):
    released(project, HARMFUL, cases=[C3])
    model.calls.clear()
    project.prompt(HARMFUL + "Be brief.\n")
    assert project.check().code == 0
    assert [body["n"] for body in model.bodies] == [2, 2]


@pytest.mark.parametrize(("others", "causes"), [("DR-101 0.85, UNKNOWN 0.15", 1), ("DR-101", 0)])
def test_a_blocking_case_hides_no_loss_across_the_suite(project, model, others, causes):
    cases = [{"input": f"Charged twice, {n}.", "expect": "DR-101"} for n in range(30)]
    released(project, cases=[C3, *cases], tolerance={"case": 0.5, "stability": 0.5})
    project.prompt(f"{HARMFUL}twice -> {others}\n")
    checked = project.check("--accept")
    assert checked.moved == {"C3": "regressed"}
    assert [finding["cause"] for finding in checked.suite["findings"]] == ["mean"] * causes
    assert ("Mean accuracy over 30 cases" in checked.comment) == bool(causes)
