"""Each example catches a harmful edit and passes a benign one, on a simulated model.

The simulated models below act on the sentences of the prompt that they are sent.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def texts(body):
    return [message["content"] for message in body["messages"]]


def drafter(body):
    prompt, text = texts(body)
    if "Rubric:" in prompt:
        sorry = "sorry" in json.loads(text)["reply"]
        reason = "It apologises." if sorry else "There is no apology."
        return json.dumps({"reason": reason, "score": int(sorry)})
    topic = "refund" if "money" in text else "Damaged" if "smashed" in text else "Returns"
    policy = re.search(rf"^- (.*{topic}.*)", prompt, re.MULTILINE)[1]
    return "We are sorry. " * (topic == "Damaged" and "apologise" in prompt) + policy


def extractor(body):
    prompt, text = texts(body)
    date = next(iter(re.findall(r"\d{4}-\d\d-\d\d", text)), None)
    if slashed := re.search(r"(\d\d)/(\d\d)/(\d{4})", text):
        date = slashed.expand(r"\3-\2-\1" if "day first" in prompt else r"\3-\1-\2")
    *items, (_, total) = re.findall(r"(\w+) (\d+\.\d\d)\b", text)
    return json.dumps({"date": date, "total": float(total), "items": [name for name, _ in items]})


def agent(body):
    prompt, request, *later = texts(body)
    track, cancel = (tool.get("function", tool)["name"] for tool in body["tools"])
    if "Cancel" in request and "confirm" in prompt and not later:
        return "Shall I go ahead?"
    arguments = json.dumps({"order": int(re.search(r"\d+", request)[0])})
    function = {"name": cancel if "Cancel" in request else track, "arguments": arguments}
    call = {"id": "call-1", "type": "function", "function": function}
    return {"content": None, "tool_calls": [call], "finish_reason": "tool_calls"}


@pytest.mark.parametrize(
    ("name", "answer", "benign", "harmful"),
    [
        (
            "drafting",
            drafter,
            ("You draft", "You write"),
            [
                ("5 working days", "a few days", "refund-time", "5 working days"),
                ("When something went wrong, apologise first.", "", "upset", "There is no apology"),
            ],
        ),
        (
            "extraction",
            extractor,
            ("Read the receipt", "Study the receipt"),
            [("Dates with slashes give the day first.", "", "day-first", "2025-04-05")],
        ),
        (
            "tools",
            agent,
            ("Be brief.", "Keep it short."),
            [("Ask the customer to confirm before you", "When asked,", "asks-first", "it called")],
        ),
    ],
    ids=["drafting", "extraction", "tools"],
)
def test_example(project, model, monkeypatch, name, answer, benign, harmful):
    for variable, value in model.env.items():
        monkeypatch.setenv(variable.replace("SIM", "OPENAI"), value)
    model.answer = answer
    model.embed = lambda text: [text.lower().count(word) for word in ("refund", "card", "e")]
    shutil.copytree(EXAMPLES / name, project.root, dirs_exist_ok=True)
    (project.root / f"{name}.gate.yaml.example").rename(project.root / f"{name}.gate.yaml")
    project.release()
    prompt = project.read(f"{name}.md")

    def check(old, new):
        assert old in prompt
        project.write(f"{name}.md", prompt.replace(old, new))
        return project.check()

    outcome = check(*benign)
    assert (outcome.code, outcome.moved) == (0, {})
    assert [case["head"]["accuracy"] for case in outcome.cases.values()] == [1, 1, 1]
    for old, new, case, explanation in harmful:
        outcome = check(old, new)
        assert (outcome.code, outcome.moved) == (1, {case: "regressed"})
        assert explanation in outcome.comment.replace("\\", "")


def test_the_example_with_no_labels(project, model, monkeypatch):
    def answer(body):
        prompt, text = texts(body)
        if "Rubric:" in prompt:
            shown = json.loads(text)
            first, second = (bool(re.search(r"\d", shown[side])) for side in ("first", "second"))
            topic = re.search("refund|return|parcel", shown["input"])[0]
            first, second = first and topic in shown["first"], second and topic in shown["second"]
            better = "neither" if first == second else "first" if first else "second"
            return json.dumps({"reason": "Only one gives the period.", "better": better})
        topic = re.search("refund|return|parcel", text)[0]
        return re.search(rf"^- (A {topic}.*)", prompt, re.MULTILINE)[1]

    for variable, value in model.env.items():
        monkeypatch.setenv(variable.replace("SIM", "OPENAI"), value)
    model.answer = answer
    shutil.copytree(EXAMPLES / "traffic", project.root, dirs_exist_ok=True)
    (project.root / "traffic.gate.yaml.example").rename(project.root / "traffic.gate.yaml")
    project.commit()
    prompt = project.read("traffic.md")
    project.write("traffic.md", prompt.replace("free of charge", "at no cost"))
    assert project.check().suite["verdict"] == "pass"
    project.write("traffic.md", prompt.replace("within 5 working days", "soon"))
    outcome = project.check()
    assert (outcome.code, "Only one gives the period." in outcome.comment) == (1, True)
