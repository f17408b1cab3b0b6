"""A baseline makes small diffs, and reviews fold it."""

import json

import pytest

from tests.support.project import CASES, PROMPT


def test_recording_one_case_changes_one_line(gated):
    gated.suite(cases=[CASES[0], {**CASES[1], "input": "It never arrived."}, *CASES[2:]])
    assert gated.gate("refresh").code == 0
    assert gated.git("diff", "--numstat", "baselines").split()[:2] == ["1", "1"]
    assert len(gated.read("baselines/dispute.json").splitlines()) == len(CASES) + 2


def test_a_refresh_that_records_nothing_leaves_an_indented_file_alone(gated):
    indented = json.dumps(gated.baseline(), indent=2, sort_keys=True) + "\n"
    gated.write("baselines/dispute.json", indented)
    assert "up to date" in gated.gate("refresh").text
    assert gated.read("baselines/dispute.json") == indented


@pytest.mark.parametrize("before", [b"", b"*.png binary", b"*.png binary\r\nui/baselines/* -diff"])
def test_init_marks_the_folder_as_generated_once(project, before):
    project.write(".gitattributes", before)
    project.write("p.md", PROMPT)
    project.write("cases.csv", "input,expect\nCharged twice.,DR-101\nIt never came.,DR-104\n")
    for name in ("one", "two"):
        done = project.gate("init", "p.md", "--cases", "cases.csv", "--model", "m", "--name", name)
        assert done.code == 0, done.text
    assert project.git("check-attr", "linguist-generated", "baselines/one.json").endswith(": set")
    assert project.git("check-attr", "binary", "a.png").endswith(": set") is bool(before)
    assert project.read(".gitattributes").count("linguist") == 1
