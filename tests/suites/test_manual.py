"""The manual and the editor schemas stay in step with the code."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from gate.file_tree import EmptyTree, Overlay
from gate.suites import limits
from gate.suites.cases.columns import Columns
from gate.suites.format import case, checks, messages
from gate.suites.format import suite as suite_keys
from gate.suites.grading_rules import NonAnswer
from gate.suites.load import load_suite
from gate.suites.types import CaseClass
from tests.support.project import run_gate

ROOT = Path(__file__).parents[2]
MANUAL = "".join(
    (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("suites", "checks", "classes")
)
MIRRORS = "Checks that mirror promptfoo"
SHOWN = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))


def section(title):
    text = (ROOT / "docs/promptfoo.md").read_text("utf-8") if title == MIRRORS else MANUAL
    return re.search(rf"^#+ {title}\n(.*?)(?=^##|\Z)", text, re.DOTALL | re.MULTILINE)[1]


def first_column(title):
    cells = re.findall(r"^\| (.*?) \|", section(title), re.MULTILINE)
    return re.findall(r"`(.*?)`", " ".join(cells))


def validator(kind):
    return Draft202012Validator(json.loads((ROOT / f"schemas/{kind}.schema.json").read_text()))


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Suite keys", suite_keys.SuiteSpec.keys()),
        ("Case keys", case.CaseSpec.keys()),
        ("Message keys", messages.MessageSpec.keys()),
        ("Answer keys", [*suite_keys.AnswerSpec.keys(), *NonAnswer]),
        ("Check keys", checks.CheckSpec.keys()),
        ("Similar", checks.SimilarSpec.keys()),
        ("Judge", checks.JudgeSpec.keys()),
        ("Floor keys", suite_keys.SuiteRequireSpec.keys()),
        ("Classes", list(CaseClass)),
    ],
)
def test_tables_list_every_key_and_no_other(title, names):
    more = first_column(MIRRORS) if title == "Check keys" else []
    assert sorted(first_column(title) + more) == sorted(names)


def test_the_limits_are_listed():
    for name, value in vars(limits).items():
        if name.isupper():
            assert re.search(rf"[|;] {value:,.0f}[ ;]", section("Limits")), name


def test_the_listed_column_names_are_recognised():
    rows = re.findall(r"^\| `(\w+)` \| (.*?)(?:, and .*)? \|", section("Case files"), re.MULTILINE)
    assert len(rows) == 3
    for key, names in rows:
        assert {Columns(None, ()).role(name) for name in names.split(", ")} == {key}


def test_the_suites_shown_load():
    assert len(SHOWN) == MANUAL.count("```yaml")
    prompts = {f"prompts/{name}.md": b"A prompt." for name in ("dispute", "answer", "reply")}
    tree = Overlay(EmptyTree(), prompts | {path: text.encode() for path, text in SHOWN.items()})
    suites = [load_suite(tree, path) for path in SHOWN if path.endswith(".gate.yaml")]
    assert [suite.warnings for suite in suites] == [()] * 5


def test_the_recording_shown_replays_with_no_key(project, model, monkeypatch):
    project.write("prompts/parser.gate.yaml", "provider: sim\n" + SHOWN["prompts/parser.gate.yaml"])
    project.prompt('twice -> {"reasonCode": "DR-101"}\n')
    command = re.search(r"prompt-gate (run .*--record.*)", section("Recordings"))[1]
    assert project.gate(*command.split()).code == 0
    model.calls.clear()
    monkeypatch.delenv("SIM_API_KEY")
    assert (project.gate("run").code, model.calls) == (0, [])
    project.prompt("Edited.")
    assert project.gate("run").code == 3


def test_the_pre_commit_hook(project):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert f"id: {hook['id']}" in SHOWN[".pre-commit-config.yaml"]
    arguments = hook["entry"].split()[1:]
    project.suite()
    assert project.gate(*arguments).code == 0
    project.suite(model=None)
    assert project.gate(*arguments).code == 2


@pytest.mark.parametrize("kind", ["suite", "cases"])
def test_the_schemas_are_current(kind, tmp_path):
    saved = validator(kind).schema
    Draft202012Validator.check_schema(saved)
    remedy = f"Run: prompt-gate schema {kind} > schemas/{kind}.schema.json"
    assert json.loads(run_gate(tmp_path, "schema", kind).out) == saved, remedy


def test_the_schemas_accept_what_is_shipped_and_shown():
    paths = [*ROOT.glob("prompts/*.yaml"), *ROOT.glob("examples/*/*.gate.yaml.example")]
    texts = SHOWN | {str(path): path.read_text("utf-8") for path in paths}
    del texts[".pre-commit-config.yaml"]
    assert len(paths) >= 6
    for name, text in texts.items():
        validator("suite" if ".gate." in name else "cases").validate(yaml.safe_load(text))


def test_the_schemas_catch_a_misspelled_key():
    assert validator("cases").is_valid({"cases": [{"input": "a"}]})
    assert not validator("cases").is_valid([{"input": "a", "expcet": "A"}])
    assert not validator("suite").is_valid({"model": "m", "cases": "c.csv", "temprature": 1})
