"""`prompt-gate pin`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.authoring.add_cases import add_cases
from gate.file_tree import EmptyTree, Overlay
from gate.folder import Folder
from gate.suites.load import load_suite
from gate.suites.types import CaseClass
from tests.support.project import PROMPT

AWKWARD = ' "No": #1 {{ input }}\r\n\t- café\u2028\x85 \\n 🙂 \n'
HEAD = "model: m  # pinned\nprompt: p.md\nanswer: {labels: [A, B]}\n"
SUITE = "s.gate.yaml"
LAYOUTS = {
    "block list": {SUITE: HEAD + "cases:\n  # first\n  - input: a  # why\n\n# after\nruns: 9\n"},
    "flush list": {SUITE: HEAD + "cases:\n- input: a\n  expect:\nruns: 9"},
    "flow list": {SUITE: HEAD + "cases: [\n  {input: é},  # why\n]\n"},
    "yaml": {"c.yaml": "---\n# top\n- input: |\n    a\n    b\n\n# end\n...\n"},
    "yaml with no last line end": {"c.yaml": "- &one {input: a}\n- {<<: *one, id: 2}  # end"},
    "keyed yaml": {"c.yml": "cases:\n    -   input: a\n"},
    "json": {"c.json": '[\n  {"input": "a"}\n]\n'},
    "jsonl": {"c.jsonl": '{"input": "a"}'},
    "wrapped json": {"c.json": '{"cases": [{"input": "a"}]}'},
    "csv": {"c.csv": "input\na\n"},
    "listed csv": {SUITE: HEAD + "cases:\n  - c.csv  # export\n", "c.csv": "input\na\n"},
    "named columns": {
        SUITE: HEAD + "columns: {input: body, expect: null}\ncases: c.jsonl\n",
        "c.jsonl": '{"body": "a"}\n',
    },
}


def pinned(files, text, name="P"):
    tree = Overlay(EmptyTree(), files | {"p.md": b"Hi."})
    case = {"id": name, "class": "regression", "input": text, "expect": "B"}
    written = add_cases(tree, load_suite(tree, SUITE), [case], "-pinned.yaml")
    return written, load_suite(Overlay(tree, written), SUITE).cases


def only_adds(old, new):
    """One insertion, or the brackets that make a list of one file's name."""
    start = next((at for at, byte in enumerate(old) if byte != new[at]), len(old))
    listed = new.replace(b"cases: [", b"cases: ").replace(b", s-pinned.yaml]", b"")
    return new.endswith(old[start:]) or listed == old


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gains_the_case_and_loses_nothing(layout, windows):
    texts = {SUITE: f"{HEAD}cases: {next(iter(LAYOUTS[layout]))}  # here\n"} | LAYOUTS[layout]
    files = {
        path: text.replace("\n", "\r\n").encode("utf-8-sig") if windows else text.encode()
        for path, text in texts.items()
    }
    for name in ("P", "Q"):
        written, cases = pinned(files, AWKWARD + name, name)
        assert (cases[-1].input, cases[-1].case_class) == (AWKWARD + name, CaseClass.REGRESSION)
        for path in written.keys() & texts:
            assert only_adds(files[path], written[path])
            if windows and "\n" in texts[path]:
                assert b"\n" not in written[path].replace(b"\r\n", b"")
        files |= written


@given(
    st.text(st.characters(codec="utf-8"), min_size=1)
    | st.sampled_from(["null", "no", "1e3", "~", " "])
)
def test_any_input_is_kept_verbatim(text):
    for layout in ("block list", "flow list"):
        assert pinned({SUITE: LAYOUTS[layout][SUITE].encode()}, text)[1][-1].input == text


def test_a_pinned_failure_is_red_until_the_prompt_is_fixed(gated, model, tmp_path):
    (tmp_path / "ticket.txt").write_bytes(b"The parcel is lost.\r\n")
    outcome = gated.gate("pin", "--input-file", tmp_path / "ticket.txt", "--expect", "dr-104")
    assert "to prompts/dispute.gate.yaml. Run `prompt-gate check`" in outcome.out
    assert gated.check().code == 1
    sent = model.bodies[0]
    assert (sent["messages"][-1]["content"], sent["temperature"]) == ("The parcel is lost.\r\n", 0)
    gated.prompt(PROMPT + "lost -> DR-104\n")
    assert gated.check().code == 0


def test_a_case_file_that_another_suite_reads_is_left_alone(project):
    project.write("prompts/shared.yaml", "- input: a\n")
    for name in ("one", "two"):
        project.suite(name, cases="shared.yaml")
    assert "--suite: one, two." in project.gate("pin", "--input", "b", "--contains", "x").err
    project.gate("pin", "--suite", "one", "--input", "b", "--contains", "x", "--var", "n=007")
    one, two = (load_suite(Folder(project.root), f"prompts/{n}.gate.yaml") for n in ("one", "two"))
    assert (len(one.cases), len(two.cases), one.cases[1].vars) == (2, 1, {"n": "007"})


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--input", "a"], "Say what a right reply is, with --expect"),
        (["--input", "a", "--expect", "DR-10"], "is not one of `answer.labels`. Did you mean"),
        (["--input", "a", "--expect", "DR-101", "--id", "C1"], "already has the case C1"),
        (["--input", "", "--expect", "DR-101"], "The input is empty."),
        (["--input", "a", "--not-contains", "\udcff"], "not UTF-8"),
        (["--input-file", "gone.txt", "--expect", "DR-101"], "gone.txt: cannot be read"),
        (["--input", "a", "--var", "n"], "--var should be NAME=VALUE."),
    ],
)
def test_mistakes_write_nothing(project, args, message):
    project.suite()
    project.commit()
    outcome = project.gate("pin", *args)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert project.git("status", "--porcelain") == ""
