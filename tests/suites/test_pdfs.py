"""A case's PDFs: how they are named and sent, and the columns that only share their key's name."""

import base64
import json

import pytest
from anthropic.types import DocumentBlockParam
from openai.types.chat.chat_completion_content_part_param import File
from openai.types.responses import ResponseInputFileParam
from pydantic import TypeAdapter

from gate.errors import InputError
from gate.file_tree import EmptyTree, Overlay
from gate.suites.picks import read_picks
from gate.suites.readers.files import Files
from tests.side_by_side.support import REWORDED, Desk, tickets
from tests.suites.loading import first, load, refusal
from tests.support.images import png
from tests.support.project import PROMPT

PDF, OTHER = b"%PDF-1.7\n%\xe2\xe3 one\n%%EOF\n", b"%PDF-1.4\ntwo\n%%EOF\n"
ENCODED = base64.b64encode(PDF).decode()
URL = f"data:application/pdf;base64,{ENCODED}"
TREE = {"a.pdf": PDF, "b, c.PDF": OTHER, "a.png": png(), "app.py": "def answer(text): ..."}
APP = {"model": None, "prompt": None, "app": "{function: app.py::answer}"}
SOURCE = {"type": "base64", "media_type": "application/pdf", "data": ENCODED}
PARTS = {
    "chat": (File, {"type": "file", "file": {"filename": "file-1.pdf", "file_data": URL}}),
    "responses": (
        ResponseInputFileParam,
        {"type": "input_file", "filename": "file-1.pdf", "file_data": URL},
    ),
    "messages": (DocumentBlockParam, {"type": "document", "source": SOURCE}),
}


def table(cell, column="files"):
    quoted = cell.replace('"', '""')
    return TREE | {"c.csv": f'input,expect,{column}\nhello,A,"{quoted}"\n'}


def export(**fields):
    return TREE | {"c.jsonl": json.dumps({"input": "hello", "expect": "A"} | fields)}


def names(case):
    return [image.path.removeprefix("evals/") for image in case.images]


@pytest.mark.parametrize("api", PARTS)
def test_a_pdf_is_sent_as_the_sdk_types_it_and_without_its_name(project, model, api):
    project.write("prompts/DR-101/fraud.pdf", PDF)
    project.suite(api=api, cases=[{"files": "DR-101/fraud.pdf", "expect": "DR-101"}])
    model.answer = lambda body: "DR-101"
    assert project.run("--runs", 1).code == 0
    kind, part = PARTS[api]
    last = model.bodies[0]["input" if api == "responses" else "messages"][-1]
    assert last == {"role": "user", "content": [TypeAdapter(kind).validate_python(part)]}
    assert b"fraud" not in model.calls[0].data


@pytest.mark.parametrize("column", ["files", " Files", "images"])
@pytest.mark.parametrize(
    "cell", ["a.pdf|b, c.PDF", "a.pdf, b, c.PDF", "a.pdf\nb, c.PDF", "['a.pdf', 'b, c.PDF']"]
)
def test_a_column_names_pdfs(column, cell):
    assert names(first(table(cell, column), cases="c.csv")) == ["a.pdf", "b, c.PDF"]


@pytest.mark.parametrize("keys", [{}, APP])
def test_every_format_gives_the_same_request(keys):
    chosen = "{files: files}" if keys else None
    cases = [
        first(table("a.pdf"), cases="c.csv", columns=chosen, **keys),
        first(table("a.pdf", "scan"), cases="c.csv", columns="{files: scan}", **keys),
        first(export(files=["a.pdf"]), cases="c.jsonl", columns=chosen, **keys),
        first(TREE, cases="[{input: hello, expect: A, files: a.pdf}]", **keys),
        first({"z.pdf": PDF} | TREE, cases="[{input: hello, expect: A, files: z.pdf}]", **keys),
    ]
    assert (len({case.fingerprint for case in cases}), names(cases[0])) == (1, ["a.pdf"])


@pytest.mark.parametrize(
    "cell", ["3", "", "a.png", "gone.pdf", "x.py; y.py; a.pdf", "https://example.com/a.pdf", "[1"]
)
def test_an_unrelated_column_changes_nothing(cell):
    for tree, path in ((table(cell), "c.csv"), (export(files=cell), "c.jsonl")):
        assert first(tree, cases=path).fingerprint == first().fingerprint
        assert str(first(tree, cases=path, **APP).vars["files"]) == cell


@pytest.mark.parametrize("name", ["files", "file", "turns", "turn", "tool_results", "tool_result"])
@pytest.mark.parametrize("value", [3, ["x"], {"a": 1}, [{"role": "user"}], [{"input": "x"}]])
def test_nor_does_an_unrelated_field(name, value):
    tree = export(**{name: value})
    assert first(tree, cases="c.jsonl").fingerprint == first().fingerprint
    assert first(tree, cases="c.jsonl", **APP).vars == {name: value}


@pytest.mark.parametrize("name", ["files", "turns", "tool_results"])
def test_a_placeholder_keeps_its_column(name):
    case = first(table("a.pdf", name) | {"p.md": f"See {{{{ {name} }}}}"}, cases="c.csv")
    assert (case.request.messages[0]["content"], case.images) == ("See a.pdf", ())


def test_accents_may_be_apart_from_their_letters():
    tree = table("cafe\u0301.pdf") | {"caf\xe9.pdf": PDF}
    assert names(first(tree, cases="c.csv")) == ["caf\xe9.pdf"]


@pytest.mark.parametrize(
    ("app", "columns", "variables", "sent", "is_told"),
    [
        ("function: app.py::answer", None, {"files": "a.pdf"}, [], True),
        ("function: app.py::answer", "{files: null}", {"files": "a.pdf"}, [], False),
        ("function: app.py::answer", "{files: files}", {}, [PDF], False),
        ("command: [python, app.py]", None, {"files": "a.pdf"}, [PDF], False),
        ("command: [python, app.py]", "{files: null}", {"files": "a.pdf"}, [], False),
        ("command: [python, app.py]", "{files: files}", {}, [PDF], False),
    ],
)
@pytest.mark.parametrize("path", ["c.csv", "c.jsonl"])
def test_an_application_keeps_its_column_of_paths(path, app, columns, variables, sent, is_told):
    keys = APP | {"app": f"{{{app}}}", "columns": columns}
    suite = load(table("a.pdf") | export(files="a.pdf"), cases=path, **keys)
    case = suite.cases[0]
    assert (case.vars, [image.data for image in case.images]) == (variables, sent)
    assert ("as paths" in str(suite.warnings)) == is_told


@pytest.mark.parametrize(
    ("app", "variables"),
    [("function: app.py::answer", {}), ("command: [python, app.py]", {"files": ["a.pdf"]})],
)
def test_an_application_gets_the_pdfs_of_a_case(app, variables):
    case = first(TREE, cases="[{files: [a.pdf], expect: A}]", **APP | {"app": f"{{{app}}}"})
    assert (case.vars, [image.data for image in case.images]) == (variables, [PDF])


@pytest.mark.parametrize(
    ("listed", "content", "said"),
    [
        ("b.pdf", PDF, 'Did you mean "a.pdf"'),
        ("a.pdf", b"<html>", "or a PDF"),
        ("a.pdf", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("https://example.com/a.pdf", PDF, "not addresses"),
        (["a.pdf"] * 21, PDF, "limit of 20 for"),
        (["a.pdf"] * 3, PDF.ljust(7_000_000), "limit of 20 MB"),
    ],
    ids=range(6),
)
def test_a_pdf_that_cannot_be_sent_is_refused(listed, content, said):
    problem = refusal({"a.pdf": content}, cases=json.dumps([{"files": listed, "expect": "A"}]))
    assert "case 1: files: " in problem
    assert said in problem


def test_one_missing_pdf_of_a_column_is_refused():
    with pytest.raises(InputError, match=r"row 3: files: .* `columns: \{files: null\}`"):
        load(TREE | {"c.csv": "files,expect\na.pdf,A\ngone.pdf,B\n"}, cases="c.csv")


@pytest.mark.parametrize("policy", ["any_case", "net_loss"])
def test_a_replaced_pdf_cannot_hide_what_the_prompt_loses(project, model, policy):
    def answer(body):
        careless = "Careless" in body["messages"][0]["content"]
        return "DR-101" if (body["images"] == [URL]) != careless else "DR-104"

    model.answer = answer
    project.write("prompts/a.pdf", PDF)
    cases = [{"input": f"No. {n}", "files": "a.pdf", "expect": "DR-101"} for n in range(20)]
    project.suite(cases=cases, runs=5, block_on=policy)
    project.release()
    project.write("prompts/a.pdf", OTHER)
    project.prompt(PROMPT + "Careless")
    outcome = project.check()
    assert (outcome.code, "Changes the files" in outcome.comment) == (1, True)


def test_the_judge_of_two_replies_sees_the_pdf(project, model):
    desk = Desk(project, model)
    project.write("prompts/a.pdf", PDF)
    desk.release(cases=tickets(6, files="a.pdf"))
    desk.check(REWORDED)
    assert desk.judged[0]["messages"][-1]["content"][-1] == PARTS["chat"][1]


@pytest.mark.parametrize(("listed", "sent"), [(["a.pdf"], ["a.pdf"]), (3, [])])
def test_a_pick_may_name_pdfs(listed, sent):
    line = {"input": "a", "first": "b", "second": "c", "better": "first", "files": listed}
    files = Files(Overlay(EmptyTree(), {"a.pdf": PDF}), "")
    assert names(read_picks(json.dumps(line).encode(), "p.jsonl", files)[0].case) == sent


def test_the_local_provider_refuses_pdfs(project):
    project.write("prompts/a.pdf", PDF)
    cases = [{"files": "a.pdf", "expect": "DR-101"}]
    project.suite(provider="local", model="google/flan-t5-base", cases=cases)
    outcome = project.run("--runs", 1)
    assert (outcome.code, "or PDFs" in outcome.text) == (3, True)


@pytest.mark.parametrize(
    ("header", "is_sent"),
    [("note,scan", True), ("input,files", True), ("note,images", True), ("input,source", False)],
)
def test_init_finds_a_column_of_pdfs(project, header, is_sent):
    project.write("app/prompt.md", "Say REFUND or OTHER.")
    project.write("data/my first scan.pdf", PDF)
    project.write("data/cases.csv", f"{header},label\nWhat now?,my first scan.pdf,REFUND\n")
    outcome = project.gate("init", "app/prompt.md", "--cases", "data/cases.csv", "--model", "m")
    assert (outcome.code, "[PDF] data/my first scan.pdf" in outcome.out) == (0, is_sent)
