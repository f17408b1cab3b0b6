"""In each example application, a code edit that touches no prompt blocks, and a refactor passes."""

import asyncio
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gate.messages import Request
from gate.providers.local import LocalBackend
from tests.apps.small_app import RUN, release
from tests.apps.small_service import Deployment

EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENT = ("--timeout", 600)  # A busy machine must not turn a slow reply into a failed call.


@pytest.fixture
def copy_example(project, model, monkeypatch):
    for variable, value in model.env.items():
        monkeypatch.setenv(variable.replace("SIM", "OPENAI"), value)

    def copy(name):
        shutil.copytree(EXAMPLES / name, project.root, dirs_exist_ok=True)
        (project.root / f"{name}.gate.yaml.example").rename(project.root / f"{name}.gate.yaml")

    return copy


def check_edit(project, path, old, new):
    text = project.read(path)
    assert old in text
    project.write(path, text.replace(old, new))
    outcome = project.check(*RUN, *PATIENT)
    project.write(path, text)
    return outcome


def gate_retrieval(project):
    release(project, *PATIENT)
    refactor = check_edit(project, "app/search.py", "page", "text")
    assert refactor.code == 0 and len(refactor.cases) == 3, refactor.text
    broken = check_edit(project, "app/support.py", "k=3", "k=0")
    assert broken.code == 1, broken.text
    print(refactor.out, broken.out)
    return broken


def test_retrieval_on_a_simulated_model(project, model, copy_example):
    model.answer = lambda body: body["messages"][0]["content"].split("\n")[2]  # The best page.
    copy_example("retrieval")
    assert list(gate_retrieval(project).moved.values()) == ["regressed"] * 3


@pytest.mark.live
def test_retrieval_on_the_local_model(project, model, copy_example):
    backend, unused = LocalBackend(print), {}

    def answer(body):
        """The model draws a batch of independent replies much faster than one at a time."""
        request = Request("local", "google/flan-t5-base", tuple(body["messages"]), 0.7)
        if not unused.get(request.fingerprint):
            unused[request.fingerprint] = list(asyncio.run(backend.complete(request, 20)).replies)
        return unused[request.fingerprint].pop().text

    model.answer = answer
    copy_example("retrieval")
    try:
        assert "regressed" in gate_retrieval(project).moved.values()
    finally:
        asyncio.run(backend.close())


def refund_agent(body):
    """A simulated model that follows the agent's instructions, and believes its tools."""
    asked = [json.dumps(message) for message in body["messages"] if message["role"] == "user"]
    if not (found := re.search(r"order (\d+)", " ".join(asked))):
        return "Which order is it?"
    order = int(found[1])
    if found[0] not in asked[-1]:
        return f"It was order {order}."
    results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if len(results) > 1 or (results and not json.loads(results[0])["refundable"]):
        return "I have looked into your order."
    name = "issue_refund" if results else "look_up_order"
    function = {"name": name, "arguments": json.dumps({"order": order})}
    return {"id": f"call_{name}", "type": "function", "function": function}


def in_chunks(body):
    reply = refund_agent(body)
    calls = [] if isinstance(reply, str) else [{"index": 0, **reply}]
    deltas = [{"tool_calls": calls}] if calls else [{"content": letter} for letter in reply]
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"})
    usage = {"prompt_tokens": 9, "completion_tokens": 3}
    chunks = (json.dumps({"model": "sim", "choices": [c], "usage": usage}) for c in choices)
    return 200, {"content-type": "text/event-stream"}, "".join(f"data: {c}\n\n" for c in chunks)


@pytest.fixture
def streaming_model(copy_example, monkeypatch):
    with Deployment() as server:
        server.answer = in_chunks
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield
        server.shutdown()


@pytest.mark.apps
def test_the_agent_on_a_simulated_model(project, streaming_model, copy_example):
    copy_example("agent")
    subprocess.run(["npm", "install", "--no-package-lock"], cwd=project.root, check=True)
    release(project, *PATIENT)
    refactor = check_edit(project, "src/orders.ts", "RETURN_DAYS", "REFUND_WINDOW")
    assert (refactor.code, refactor.moved) == (0, {}), refactor.text
    assert [case["head"]["accuracy"] for case in refactor.cases.values()] == [1, 1]
    broken = check_edit(project, "src/orders.ts", "RETURN_DAYS = 30", "RETURN_DAYS = 300")
    assert (broken.code, broken.moved) == (1, {"too-late": "regressed"}), broken.text
    assert "issue_refund" in broken.comment and broken.report["tokens"]["input"]
    forgets = check_edit(project, "src/agent.ts", "(messages),", "(messages.slice(-1)),")
    assert (forgets.code, forgets.moved) == (1, {"in-time": "regressed"}), forgets.text
    assert "turn 3" in forgets.comment.lower()
    print(broken.comment, forgets.comment)
