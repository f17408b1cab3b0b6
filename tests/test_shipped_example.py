"""The card-dispute example in prompts/ and baselines/, and the demo that uses it."""

from pathlib import Path

import pytest

from gate.folder import Folder
from gate.suites.load import load_suite
from gate.verdict.baseline.file import baseline_path, parse_baseline
from gate.verdict.baseline.update import is_stale
from tests.support.project import git, run_gate

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["dispute-bounded", "dispute-unbounded"])
def test_the_committed_baseline_opens_and_is_fresh(name):
    tree, path = Folder(ROOT), baseline_path(name)
    suite = load_suite(tree, f"prompts/{name}.gate.yaml")
    records = parse_baseline(tree.read(path), path).cases
    assert [case.id for case in suite.cases] == [f"C{n}" for n in range(1, 11)]
    assert [case.id for case in suite.cases if is_stale(case, records[case.id])] == []


@pytest.mark.live
def test_the_demo_names_and_repairs_its_harmful_line_on_the_real_model(tmp_path):
    shown = run_gate(tmp_path, "demo", "--keep", "demo")
    assert shown.code == 0, shown.text
    assert "The harmful edit: regression. With the patch: " in shown.out
    comment = (tmp_path / "demo/harmful-comment.md").read_text("utf-8")
    assert "- **C9** regressed" in comment
    assert "Line 5 of `prompts/dispute-unbounded.md`, *Answer DR-107 if a recurring" in comment
    repaired = (tmp_path / "demo/prompts/dispute-unbounded.md").read_text("utf-8")
    assert "recurring mandate" not in repaired
    assert "two or more times" in repaired
    # The last verdict is a measurement, with up to a 1% chance of a false alarm.
    assert "dispute-unbounded: " in (tmp_path / "demo/repaired-comment.md").read_text("utf-8")
    assert git(tmp_path / "demo", "ls-tree", "--name-only", "main", "baselines/")
