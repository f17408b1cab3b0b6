"""What a case holds and its request would not."""

import pytest

from tests.suites.loading import first, load, refusal
from tests.suites.test_pdfs import PDF, URL, export, table

USER = {"prompt": None, "messages": "[{role: user, file: p.j2}]"}


@pytest.mark.parametrize("text", ["hello", "Sort"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("p.j2", "Sort {% if false %}{{ input }}{% endif %}"),
        ("p.j2", "Sort {% for turn in turns | default([]) %}{{ turn }}{% endfor %}"),
        ("p.prompt", "Sort {{#if input}}this{{/if}}"),
        ("p.prompt", "Sort {{#with input}}{{body}}{{/with}}"),
        ("p.prompty", "---\nname: n\n---\nuser:\nSort {{ input.body }}"),
    ],
)
def test_an_input_that_reaches_no_message_is_refused(name, template, text):
    keys = USER if name == "p.j2" else {"prompt": name}
    problem = refusal({name: template}, cases=f"[{{input: {text}, expect: A}}]", **keys)
    assert "case 1: its `input` reaches no message" in problem


@pytest.mark.parametrize(
    ("use", "sent"),
    [
        ("input | upper", "2É"),
        ("input[:1]", "2"),
        ("input | tojson", '"2\\u00e9"'),
        ("input | length", "2"),
    ],
)
def test_an_input_may_be_changed_on_its_way(use, sent):
    case = first({"p.j2": f"{{{{ {use} }}}}"}, cases="[{input: 2é, expect: A}]", **USER)
    assert case.request.messages[0]["content"] == sent


@pytest.mark.parametrize("column", ["files", "images"])
def test_a_column_of_pdfs_that_are_not_there_gets_a_warning(column):
    suite = load(table("gone.pdf", column), cases="c.csv")
    assert suite.cases[0].fingerprint == first().fingerprint
    assert f"columns: {{{column}: null}}" in suite.warnings[0]
    assert not load(
        table("gone.pdf", column), cases="c.csv", columns=f"{{{column}: null}}"
    ).warnings


def test_the_html_report_offers_a_pdf(project, model, tmp_path):
    project.write("prompts/a.pdf", PDF)
    project.suite(cases=[{"files": "a.pdf", "expect": "DR-101"}])
    model.answer = lambda body: "DR-104"
    project.run("--runs", 1, "--html", tmp_path / "page.html")
    link = f'<a href="{URL}" download="file-1.pdf">prompts/a.pdf</a>'
    assert link in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(("name", "results"), [("find", {"find": "x"}), ("call_1", {})])
def test_an_exports_tool_results_count_if_they_name_a_tool(name, results):
    tools = "[{name: find, parameters: {type: object}}]"
    assert (
        first(export(tool_results={name: "x"}), cases="c.jsonl", tools=tools).tool_results
        == results
    )
