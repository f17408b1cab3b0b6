"""The projects that the fixtures describe, and ways to list the public names of a release."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.project import Project, run_gate
from tests.support.runner import ACTION

FIXTURES = Path(__file__).parent / "fixtures"


@dataclass(frozen=True)
class Release:
    commit: str
    losing: tuple[str, ...]
    """The suites that its folder `change` harms."""
    edited: str
    """One of them, whose prompt is a Markdown file."""
    flags: tuple[str, ...] = ()
    inputs: dict = field(default_factory=dict)
    """The action's."""

    def __truediv__(self, name):
        return FIXTURES / self.commit / name

    def text(self, name):
        return (self / name).read_text("utf-8")

    def json(self, name):
        return json.loads(self.text(name))

    def copy_into(self, project, folder):
        """The ending `.example` hides a file from this repository's own gate and tests."""
        for path in (self / folder).rglob("*"):
            if path.is_file():
                name = path.relative_to(self / folder).as_posix().removesuffix(".example")
                project.write(name, path.read_bytes())

    def edit_harmlessly(self, project):
        project.prompt(project.read(f"prompts/{self.edited}.md") + "Be brief.\n", self.edited)


FIRST = Release("db7b9d3", ("dispute", "drafting"), "dispute")
SECOND = Release(
    "4541b94", ("support", "tickets"), "tickets", ("--run-apps",), {"run_apps": "true"}
)
RELEASES = {release.commit: release for release in (FIRST, SECOND)}
LABEL = "prompt-gate:accept"


def only(release):
    return pytest.mark.parametrize("release", [release], ids=[release.commit])


def compare_report(project):
    report = project.root.parent / "compare.json"
    done = project.gate("compare", "--suite", "tickets", "--model", "sim-2", "--json", report)
    assert done.code == 0, done.text
    return json.loads(report.read_bytes())


def simulate(model):
    """Give the simulated model an answer for each suite. The writer often repeats itself."""
    turns = Counter()

    def answer(body):
        text = body["messages"][-1]["content"]
        match body["model"]:
            case "writer-1" if "Promise" in body["messages"][0]["content"]:
                return "No refund, we guarantee it."
            case "writer-1":
                turns[text] += 1
                return "Your refund takes 5 days." if turns[text] % 3 else "No refund for 9 days."
            case "judge-1":
                return json.dumps({"reason": "Its tone.", "score": int("No refund" not in text)})
            case "reader-1":
                return '{"shop": {"kind": "cafe"}, "total": 3.5}'
            case "agent-1" if "17" in text:
                call = {"name": "find_order", "arguments": '{"number": 17}'}
                calls = [{"id": "call-1", "type": "function", "function": call}]
                return {"content": None, "tool_calls": calls, "finish_reason": "tool_calls"}
        return model.follow_rules(body)

    model.answer = answer


def run_pytest(project, model, *arguments):
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENAI_BASE_URL": f"{model.url}/v1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "gate.pytest_plugin", *arguments],
        cwd=project.root / "checks",
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def command_names(folder):
    """Each command, flag and choice that `--help` shows."""
    top = run_gate(folder, "--help").out
    names = set(re.findall(r"^  (--[\w-]+)", top, re.MULTILINE))
    for command in re.findall(r"^    (\w+) ", top, re.MULTILINE):
        names.add(command)
        text = run_gate(folder, command, "--help").out
        for flag, choices in re.findall(r"^  (?=[-{])(--[\w-]+)? ?(?:\{(\S+)\})?", text, re.M):
            for choice in ("", *choices.split(",")):
                names.add(" ".join(filter(None, (command, flag, choice))))
    return names


def action_names():
    inputs = {f"input {name}={spec.get('default', '')}" for name, spec in ACTION["inputs"].items()}
    return inputs | {f"output {name}" for name in ACTION["outputs"]}


def suite_keys(folder):
    """The path of each key, such as `checks.judge.rubric`, and each value of a fixed choice."""
    schema = json.loads(run_gate(folder, "schema", "suite").out)

    def walk(node, path):
        if path.count(".") > 4:  # A check can hold checks, without end.
            return
        if "$ref" in node:
            yield from walk(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        yield from (f"{path}={value}" for value in node.get("enum", ()))
        for key, child in node.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from walk(child, f"{path}.{key}")
        for child in (*node.get("anyOf", ()), *node.get("oneOf", ()), node.get("items")):
            if child:
                yield from walk(child, path)

    return {name.removeprefix(".") for name in walk(schema, "")}


def plugin_names(folder, model):
    project = Project(folder / "plugin")
    FIRST.copy_into(project, "project")
    text = "".join(run_pytest(project, model, f) for f in ("--help", "--markers", "--fixtures"))
    pattern = r"--prompt-gate[\w-]+|\bprompt_gate_\w+|^gate_\w+|mark\.\w+(?=.*\(Prompt Gate\))"
    return set(re.findall(pattern, text, re.MULTILINE))


def fields(value, path=""):
    """The path of each field in a JSON report. Keys that are data, such as answers, are not."""
    if isinstance(value, list):
        return {path}.union(*(fields(item, path) for item in value))
    if not isinstance(value, dict) or path.endswith((".answers", ".failures", ".shapes")):
        return {path}
    return {path}.union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
