"""Values that a template would silently misread: text in a loop, another language's tag, a null."""

import json

import pytest

from tests.suites.loading import first, load, refusal, sent

FRONT = "---\nmodel: openai/m\n---\n{{role 'system'}}"
MUSTACHE = "---\ntemplate: mustache\n---\nsystem:\n"
LOOPS = [
    ("p.j2", "{% for d in docs %}<{{ d }}>{% endfor %}"),
    ("p.j2", "{% for c in docs[:2] %}<{{ c }}>{% endfor %}"),
    ("p.j2", "{% set all = docs %}{% for d in all | sort %}<{{ d }}>{% endfor %}"),
    ("p.j2", "<{{ docs | join('><') }}>"),
    ("p.prompty", "---\nname: n\n---\nsystem:\n{% for d in docs %}<{{ d }}>{% endfor %}"),
    ("p.prompt", FRONT + "{{#each docs}}<{{this}}>{{/each}}"),
]


def system(name, template, cell):
    quoted = cell.replace('"', '""')
    files = {name: template, "c.csv": f'input,expect,docs\nhello,A,"{quoted}"\n'}
    return {"files": files, "prompt": name, "cases": "c.csv"}


@pytest.mark.parametrize("cell", ['["a", "b, c"]', "['a', 'b, c']", '[a, "b, c"]'])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        *LOOPS,
        ("p.j2", "<{{ docs[0] }}><{{ docs[1] }}>"),
        ("p.prompty", MUSTACHE + "{{#docs}}<{{.}}>{{/docs}}"),
    ],
)
def test_a_loop_takes_a_cell_for_the_list_that_it_spells(name, template, cell):
    assert sent(**system(name, template, cell))[0] == ("system", "<a><b, c>")


@pytest.mark.parametrize("cell", ["a, b", "apple", "['a' 'b']", r"['a\nb']", '["a", "b"'])
@pytest.mark.parametrize(("name", "template"), LOOPS)
def test_a_loop_over_other_text_is_refused(name, template, cell):
    assert "row 2: " in (problem := refusal(**system(name, template, cell)))
    assert "loops over the text" in problem


@pytest.mark.parametrize(
    ("template", "cell", "text"),
    [
        ("{{ docs }} {{ docs[:4] }} {{ docs | tojson }}", "[1,2]", '[1,2] [1,2 "[1,2]"'),
        ("{{ docs | first }}{{ docs[1] }}{{ docs | last }}{{ docs | reverse }}", "abc", "abccba"),
        ("{% for letter in docs %}{{ letter }}-{% endfor %}", "ab", "a-b-"),
        ("{{ docs | list | join('-') }}", "ab", "a-b"),
        ("{% for d in docs.split(';') %}<{{ d }}>{% endfor %}", "aa;bb", "<aa><bb>"),
        ("{% for d in docs %}x{% else %}none{% endfor %}", "", "none"),
        ("{% for d in docs %}x{% else %}none{% endfor %}", "[]", "none"),
        ("{% for d in docs %}{{ d.n }}{% endfor %}", '[{"n": "é\\n"}, {"n": 2}]', "é\n2"),
    ],
)
def test_text_that_is_used_as_text_stays_text(template, cell, text):
    assert sent(**system("p.j2", template, cell))[0] == ("system", text)


@pytest.mark.parametrize(
    "tag",
    ["{{.Ticket}}", "{{ .Ticket.Body }}", "{{- .Ticket -}}", "{{range .Items}}", "{{$input}}"],
)
def test_another_languages_tag_is_refused(tag):
    assert f"p.prompt:5: {tag} is not Handlebars" in refusal(
        {"p.prompt": f"{FRONT}\n{tag}"}, prompt="p.prompt"
    )
    assert "is not Mustache" in refusal({"p.prompty": MUSTACHE + tag}, prompt="p.prompty")
    assert "is not filled" in load({"p.prompt": f"Sort {tag}"}, prompt="p.prompt").warnings[0]


def test_handlebars_own_dots_comments_and_escapes_are_kept():
    template = FRONT + r"{{#each docs}}{{.}}{{/each}}{{!-- {{.A}} --}} \{{.B}}"
    assert sent(**system("p.prompt", template, "[x]"))[0] == ("system", "x {{.B}}")


@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.yaml"])
def test_an_expected_field_may_be_null(name):
    line = json.dumps({"input": "a", "expect.date": None, "expected.to.city": None, "expect.n": 1})
    files = {name: line if name == "c.jsonl" else f"[{line}]"}
    fields = first(files, cases=name, answer=None).grading.fields
    assert fields == {"date": None, "to.city": None, "n": 1}


def test_but_not_beside_a_whole_answer():
    line = json.dumps({"input": "hello", "expect.date": None, "expect": "A"})
    assert first({"c.jsonl": line}, cases="c.jsonl").fingerprint == first().fingerprint
