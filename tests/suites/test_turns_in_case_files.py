"""A conversation in a case file: how it is read, sent with a PDF, weakened and started from."""

import json

import pytest

from gate.suites.changes.weakening import weakenings
from tests.suites.loading import first, load
from tests.suites.test_pdfs import APP, PARTS, PDF, TREE

TURNS = [{"input": "one", "expect": "A"}, {"input": "two", "expect": "B"}]
TOOLS = "[{name: find, parameters: {type: object}}]"


@pytest.mark.parametrize("keys", [{}, APP])
@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.yaml"])
def test_a_file_may_hold_turns(name, keys):
    line = json.dumps({"turns": TURNS} | ({} if name == "c.yaml" or keys else {"source": "web"}))
    case = first(TREE | {name: line if name == "c.jsonl" else f"[{line}]"}, cases=name, **keys)
    inline = first(TREE, cases=json.dumps([{"turns": TURNS}]), **keys)
    assert (case.turns, case.fingerprint) == (("one", "two"), inline.fingerprint)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"turns": TURNS[:1]}, "Removes the expected answer"),
        ({"turns": [TURNS[0], {"input": "2", "expect": "B"}]}, "Edits the input"),
        ({"turns": [{"input": "one", "expect": "B"}, TURNS[1]]}, "answer from A to B"),
        ({"tool_results": {"find": "y"}}, "Edits the tool results"),
    ],
)
def test_a_weakened_conversation_is_stated(edit, said):
    case = {"id": "c", "turns": TURNS, "tool_results": {"find": "x"}}
    old, new = (load(cases=json.dumps([one]), tools=TOOLS) for one in (case, case | edit))
    assert said in " ".join(weakenings(old, new, [(old.cases[0], new.cases[0])]))


@pytest.mark.parametrize("api", PARTS)
def test_a_pdf_stays_with_the_first_turn(project, model, api):
    project.write("prompts/a.pdf", PDF)
    turns = [{"input": "one"}, {"input": "two", "expect": "DR-101"}]
    project.suite(api=api, cases=[{"files": "a.pdf", "turns": turns}])
    model.answer = lambda body: "DR-101"
    assert project.run("--runs", 1).code == 0
    *_, one, _, two = model.bodies[-1]["input" if api == "responses" else "messages"]
    assert (one["content"][-1], two["content"]) == (PARTS[api][1], "two")


def test_init_starts_from_conversations(project):
    project.write("app/p.md", "Say A or B.")
    project.write("app/c.jsonl", json.dumps({"turns": TURNS}))
    outcome = project.gate("init", "app/p.md", "--cases", "app/c.jsonl", "--model", "m")
    assert "the first of 2 turns" in outcome.out
    assert "labels: [A, B]" in project.read("app/p.gate.yaml")
