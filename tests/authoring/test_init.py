"""`prompt-gate init`, as a newcomer uses it."""

import json

import pytest
import yaml

from gate.folder import Folder
from gate.suites.discover import find_suites
from gate.suites.load import load_suite
from tests.support.project import HARMFUL, PROMPT, run_gate

EXPORT = (
    "Disputes, May;;\r\n;;\r\nRef;Complaint ;Label\r\n1;Charged twice at the café;DR-101\r\n"
    "2;It never came;DR-104\r\n3;I cancelled in May;DR-107\r\n4;Billed twice;dr-101 \r\n;;\r\n"
).encode("cp1252")
WORKFLOW = ".github/workflows/prompt-gate.yml"


def module(prompt, more=""):
    return f'import missing_sdk\n\nSYSTEM = """{prompt}"""\n{more}'


def init(project, *args):
    return project.gate("init", *args, "--provider", "sim", "--model", "sim-1")


def started(project, prompt, cases, *args, name="p.md"):
    project.write(name, prompt)
    project.write("cases.csv", cases)
    outcome = init(project, name, "--cases", "cases.csv", *args)
    assert outcome.code == 0, outcome.text
    tree = Folder(project.root)
    return outcome, load_suite(tree, *find_suites(tree).values())


def test_three_commands_to_a_baseline_and_then_a_harmful_edit_is_red(project, model, tmp_path):
    project.write("app/prompts.py", module(PROMPT))
    project.commit()
    project.git("switch", "-qc", "add-the-gate")
    (tmp_path / "May export.csv").write_bytes(EXPORT)

    outcome = init(project, "app/prompts.py::SYSTEM", "--cases", tmp_path / "May export.csv")
    assert "has 4 cases, with the labels DR-101, DR-104, DR-107." in outcome.out
    assert (
        "(160 samples, with SIM_API_KEY and SIM_BASE_URL set): prompt-gate refresh" in outcome.out
    )
    assert 'Its first input is "Charged twice at the café".' in outcome.out
    assert model.calls == []
    assert project.gate("refresh").code == 0
    project.commit()
    assert "baselines/prompts-system.json" in project.git("ls-files")

    adding = project.check()
    assert (adding.code, set(adding.moved.values())) == (0, {"new"})
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "add-the-gate")

    project.write("app/prompts.py", module(PROMPT, "RETRIES = 3\n"))
    assert project.check().report["calls"] == 0
    project.write("app/prompts.py", module(HARMFUL))
    harmful = project.check()
    assert (harmful.code, harmful.moved) == (1, {"3": "regressed"})


def test_with_no_cases_it_writes_starters_that_run_once_they_have_a_check(project, model):
    project.write("prompts/reply.md", "Help {{ customer }} with {{ question }}.")
    outcome = run_gate(
        project.root / "prompts", "init", "reply.md", "--provider", "sim", "--model", "m"
    )
    assert "1. Put real cases in prompts/reply-cases.yaml." in outcome.out
    assert "2. Say what a good reply is" in outcome.out
    assert "cannot be graded yet" in outcome.out
    ungraded = project.gate("run", "--runs", 1)
    assert (ungraded.code, "nothing to grade" in ungraded.err, model.calls) == (2, True, [])
    suite = "prompts/reply.gate.yaml"
    project.write(suite, project.read(suite) + "checks: [{not_contains: Arr}]\n")
    assert project.gate("run", "--runs", 1).code == 0


def test_the_workflow_names_the_providers_key_and_the_branch(project):
    project.git("switch", "-qc", "master")
    project.write("p.md", "Hi.")
    project.commit()
    project.gate("init", "p.md", "--provider", "groq", "--model", "m", "--action", "org/gate@v1")
    text = project.read(WORKFLOW)
    step = yaml.safe_load(text)["jobs"]["prompt-gate"]["steps"][1]
    assert step == {"uses": "org/gate@v1", "env": {"GROQ_API_KEY": "${{ secrets.GROQ_API_KEY }}"}}
    assert "branches: [master]" in text


def test_nothing_is_overwritten(project):
    project.write(WORKFLOW, "mine\n")
    outcome, _ = started(project, "Hi.", "text,label\na,A\n")
    assert (f"Kept {WORKFLOW}" in outcome.out, project.read(WORKFLOW)) == (True, "mine\n")
    project.write("other/p.md", "Hi.")
    project.commit()
    for prompt in ("p.md", "other/p.md"):
        again = init(project, prompt)
        assert (again.code, "Choose another --name." in again.err) == (2, True)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("prompt", "cases", "messages"),
    [
        ("Sort: {email}", "text,label\nhi,A\n", [("user", "Sort: hi")]),
        ("Sort: {email}", "email,label\nhi,A\n", [("user", "Sort: hi")]),
        ("{{ shop }}: {{ text }}", "shop,text,label\nX,hi,A\n", [("user", "X: hi")]),
        (
            "{% if shop %}{{ shop }}{% endif %}",
            "shop,text,label\nX,hi,A\n",
            [("system", "X"), ("user", "hi")],
        ),
        ('Say {"a": 1}', "text,label\nhi,A\n", [("system", 'Say {"a": 1}'), ("user", "hi")]),
        ("Say {label}", "text,label\nhi,A\n", [("system", "Say {label}"), ("user", "hi")]),
        ("{text}\nSay {{label}}", "text,label\nhi,A\n", [("user", "hi\nSay {label}")]),
        ("{text} Say {{code}}", "text,label\nhi,A\n", [("user", "hi Say {code}")]),
        ('{text} {{"a": 1}}', "text,label\nhi,A\n", [("user", 'hi {"a": 1}')]),
        ("{{text}} Say {label}", "text,label\nhi,A\n", [("user", "hi Say {label}")]),
        ("{{text}} Say {code}", "text,label\nhi,A\n", [("user", "hi Say {code}")]),
        ("{text} in {category}", "text,category,label\nhi,X,A\n", [("user", "hi in X")]),
        (
            "{text} A or B? {{team}}",
            "text,team\nhi,A\nho,B\n",
            [("user", "hi A or B? {team}")],
        ),
        ("{{text}}: $5, 5%s, {}.", "text,label\nhi,A\n", [("user", "hi: $5, 5%s, {}.")]),
    ],
)
def test_placeholders_are_recognised(project, prompt, cases, messages):
    case = started(project, prompt, cases)[1].cases[0]
    assert [(m["role"], m["content"]) for m in case.request.messages] == messages
    assert case.grading.acceptable == ("A",)


def test_labels_keep_their_spelling(project):
    cases = 'text,label\na,no\nb,007\nc,"Fees, other"\nd,null\ne,no|007\n'
    suite = started(project, "Hi.", cases)[1]
    assert suite.cases[0].grading.reading.labels == ("007", "Fees, other", "no", "null")


def test_labels_come_from_the_answers_field(project):
    suite = started(project, "Hi.", "text,expect.code,expect.n\na,A,1\nb,B,2\n", "--field", "code")[
        1
    ]
    assert suite.cases[0].grading.reading.labels == ("A", "B")


def test_it_says_what_would_otherwise_surprise(project):
    assert (
        "with no expected answer: 2."
        in started(project, "Hi.", "id,text,label\n1,a,A\n2,b,\n")[0].out
    )
    project.git("clean", "-fdq")
    project.write(".gitignore", "*.csv\n")
    outcome, _ = started(project, "Hi.", f"text,answer\na,{'word ' * 20}\n")
    assert "must equal one word for word" in outcome.out
    assert outcome.out.index("git add -f cases.csv") < outcome.out.index("Commit it all")


@pytest.mark.parametrize(
    ("cases", "remedy", "flags"),
    [
        (
            "text,Right team\na,A\n",
            "`--expect-column 'Right team'`.",
            ["--expect-column", "Right team"],
        ),
        ("text,class\na,A\n", "`--expect-column class`.", ["--expect-column", "class"]),
        ("Body,label\na,A\n", "`--input-column NAME`.", ["--input-column", "Body"]),
    ],
)
def test_an_unknown_column_gets_the_flag_that_mends_it(project, cases, remedy, flags):
    project.write("p.md", "Hi.")
    project.write("cases.csv", cases)
    outcome = init(project, "p.md", "--cases", "cases.csv")
    assert (outcome.code, remedy in outcome.err) == (2, True), outcome.err
    assert not list(project.root.glob("*.yaml"))
    assert started(project, "Hi.", cases, *flags)[1].cases[0].grading.acceptable == ("A",)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["gone.md"], "gone.md: there is no such file."),
        (["p.py"], "name it, as in p.py::NAME."),
        (["../outside.md"], "is outside the repository"),
        (["p.py::SYSTEM", "--name", "../x"], "--name should be"),
        (["p.py::SYSTEM", "--cases", "c.json"], "case 1: vars: should be a mapping"),
    ],
)
def test_mistakes_write_nothing(project, args, message):
    project.write("p.py", module("Hi."))
    project.write("c.json", json.dumps([{"input": "a", "vars": 5}]))
    project.write("../outside.md", "Hi.")
    project.commit()
    outcome = init(project, *args)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert project.git("status", "--porcelain") == ""


def test_unfamiliar_columns_are_told_by_what_they_hold(project):
    project.write("p.md", "1. Say positive or negative.\n2. Be brief.")
    rows = ["No.;Review;Mood", "1;Lovely place, great staff;Positive", "2;Cold food again;negative"]
    rows.append("3;Best pizza in town;positive")
    project.write("cases.csv", "\n".join(["Export, December", "", *rows]))
    assert init(project, "p.md", "--cases", "cases.csv").code == 0
    assert "columns: {input: Review, expect: Mood}" in project.read("p.gate.yaml")
    assert "labels: [negative, positive]" in project.read("p.gate.yaml")


def test_two_columns_of_sentences_are_not_guessed_between(project):
    project.write("p.md", "Say yes or no.")
    project.write("cases.csv", "Subject,Body,label\nAbout my order,Where is it now,yes\n")
    assert "--input-column" in init(project, "p.md", "--cases", "cases.csv").err


def refused(project, prompt, cases="text,label\nhi,A\n", name="p.md"):
    project.write(name, prompt)
    project.write("cases.csv", cases)
    outcome = init(project, name, "--cases", "cases.csv")
    assert (outcome.code, list(project.root.glob("*.gate.yaml"))) == (2, []), outcome.text
    return outcome.err


def test_a_placeholder_named_like_an_answer_is_filled_if_another_column_is_expected(project):
    prompt, cases = "Question: {question}\nReply: {answer}", "question,answer,verdict\nq,a,ok\n"
    assert "--expect-column" in refused(project, prompt, cases)
    (case,) = started(project, prompt, cases, "--expect-column", "verdict")[1].cases
    assert case.request.messages == ({"role": "user", "content": "Question: q\nReply: a"},)
    assert case.grading.acceptable == ("ok",)


@pytest.mark.parametrize(
    "prompt",
    ["Say {{label}}", "{{text}} {{ label }}", "{text} {label}", "{% if a %}{{ label }}{% endif %}"],
)
def test_the_expected_answer_never_fills_a_placeholder_by_a_guess(project, prompt):
    assert "label seems to be the expected answer" in refused(project, prompt)


@pytest.mark.parametrize(
    "placeholder",
    [
        *("{{$input}}", "{{ .Input }}", "{{ text | upper }}", "{{#if a}}b{{/if}}"),
        *("${input}", "$text", "%(text)s", "%s", "{0}", "{}", "{text!r}", "<<text>>", "[[text]]"),
        '{text} Reply {"a": 1}',
    ],
)
def test_a_placeholder_that_would_not_be_filled_is_refused(project, placeholder):
    assert "looks like a placeholder" in refused(project, f"Ticket: {placeholder}")


def test_template_settles_what_is_not_guessed(project):
    prompt, cases = "{text} {{shop}}", "text,shop,label\nhi,X,A\n"
    assert "has both {text} and {{shop}}" in refused(project, prompt, cases)
    (case,) = started(project, prompt, cases, "--template", "format")[1].cases
    assert case.request.messages[0]["content"] == "hi {shop}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.md", "---\nmodel: m\nsample: A\n---\nSort it.", "front matter"),
        ("p.txt", "system:\nSort it.\nuser:\n{{text}}", "marks several roles"),
        ("p.j2", '<message role="system">Sort it.</message>', "marks several roles"),
        ("evals.yaml", "prompt: Sort it.\ntests: [{q: hi, a: A}]", "evals.yaml::KEY"),
        ("main.go", 'const System = "Sort it."', "does not look like a prompt file"),
        ("sort", "#!/bin/sh\nllm 'Sort it.'", "is a script"),
    ],
)
def test_a_file_that_is_more_than_a_prompt_is_refused(project, name, content, message):
    assert message in refused(project, content, name=name)
    suite = started(project, content, "text,label\nhi,A\n", "--template", "plain", name=name)[1]
    assert suite.prompt_text == content


def test_it_ends_with_the_first_request_and_its_grading(project):
    prompt = f"Sort.\n{'rule ' * 400}\nTicket: {{text}}"
    out = started(project, prompt, "text,label\nhi,A\nho,B\n", "--temperature", "0.5")[0].out
    assert "sends this to sim-1, temperature 0.5:\n  [user]\n    Sort.\n" in out
    assert "1,217 more characters" in out
    assert out.endswith(
        "    Ticket: hi\nThe answer is the label that the reply gives. The expected answer is A.\n"
    )


@pytest.mark.parametrize(("graded", "policy"), [(49, "any_case"), (50, "net_loss")])
def test_many_graded_cases_are_judged_as_a_whole(project, model, graded, policy):
    rows = [f"Charged twice {n},{'DR-101' if n < graded else ''}" for n in range(51)]
    outcome, suite = started(project, PROMPT, "\n".join(["text,label", *rows]))
    samples = 51 * (4 if policy == "net_loss" else 40)
    assert (suite.block_on, f"({samples:,} samples" in outcome.out) == (policy, True)


LIST = '[{"role": "system", "content": "Sort."}, {"role": "user", "content": "Q: {ticket}"}]'


@pytest.mark.parametrize(
    ("reference", "content"),
    [
        ("m.json", LIST),
        ("m.yaml::sort", f"sort: {LIST}"),
        ("m.ts::SORT", f"export const SORT = {LIST};"),
        (
            "m.prompty",
            "---\nmodel: {id: own, provider: groq}\ninputs: {mark: {default: Q}}\n---\n"
            "system:\nSort.\nuser:\n{{mark}}: {{ticket}}",
        ),
        (
            "m.prompt",
            '---\nmodel: groq/own\n---\n{{role "system"}}Sort.{{role "user"}}Q: {{ticket}}',
        ),
    ],
)
def test_prompts_that_hold_several_messages(project, reference, content):
    project.write(reference.partition("::")[0], content)
    project.write("cases.csv", "text,label\nhi,A\n")
    outcome = project.gate("init", reference, "--cases", "cases.csv")
    if "prompt" not in reference:
        assert (outcome.code, "Add --model" in outcome.err) == (2, True)
        flags = ["--model", "own", "--provider", "groq"]
        outcome = project.gate("init", reference, "--cases", "cases.csv", *flags)
    assert "to own:\n  [system]\n    Sort.\n  [user]\n    Q: hi\n" in outcome.out, outcome.text
    assert "GROQ_API_KEY" in project.read(WORKFLOW)


def test_a_chat_file_is_not_given_the_expected_answer(project):
    assert "expected answer" in refused(project, "---\n---\n{{text}} {{label}}", name="p.prompty")
