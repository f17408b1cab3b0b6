"""The examples in docs/pytest.md work as printed."""

import re
from pathlib import Path

import pytest

from tests.support.model_server import KEY

MANUAL = (Path(__file__).parents[2] / "docs" / "pytest.md").read_text(encoding="utf-8")
RIGHT, WRONG = '{"team": "billing"}', '{"team": "support"}'


@pytest.fixture
def examples(project, pytester, model, monkeypatch):
    files = re.findall(r"```(?:python|ini)\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL)
    assert len(files) == len(re.findall(r"```(?:python|ini)", MANUAL))
    for name, text in files:
        (pytester.path / name).write_text(text, encoding="utf-8")
    monkeypatch.setenv("GROQ_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    model.answer = lambda body: RIGHT
    return lambda *arguments: project(None, *arguments)


def test_the_examples_pass_and_plumbing_then_needs_no_key(examples, monkeypatch):
    examples("--prompt-gate-record").assert_outcomes(passed=7)
    monkeypatch.delenv("GROQ_API_KEY")
    examples("-m", "plumbing").assert_outcomes(passed=2)


def test_the_summary_is_printed_as_shown(examples, script):
    script(WRONG, *[RIGHT] * 9)
    summary = re.search(r"```text\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert summary in examples("-k", "double_charge").stdout.str()


def test_a_worse_model_fails_the_examples(examples, script):
    script(WRONG)
    examples("-m", "quality or regression").assert_outcomes(failed=3)
