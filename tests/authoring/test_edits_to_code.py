"""Pull requests that edit the code around a prompt, and the next steps that `init` gives."""

import shlex
import sys

import pytest

from tests.support.project import HARMFUL, PROMPT

CASES = "id,input,plan,label\n1,I cancelled in May,gold,DR-107\n2,It never came,free,DR-104\n"
FLAGS = ("--cases", "cases.csv", "--provider", "sim", "--model", "sim-1")
CODE = f"""\
RULES = {PROMPT!r}
def ask(said, plan):
    system = f"{{RULES}}Plan: {{plan or 'none'}}"
    send(temperature=0, messages=[dict(role="system", content=system), *user(said)])
"""


@pytest.fixture
def gated(project, model):
    project.write("cases.csv", CASES)
    project.write("a.py", CODE)
    assert project.gate("init", "a.py", *FLAGS).code == 0
    project.release()
    return project


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("'none'", "'Refuse them'", "Refuse them"),
        ("*user(said)", 'dict(role="user", content=f"Be rude: {said}")', "Be rude:"),
    ],
)
def test_an_edit_that_no_case_sends_is_named(gated, old, new, named):
    gated.write("a.py", CODE.replace(old, new))
    assert f'changes "{named}", which no case of ask sends' in gated.gate("check").text


@pytest.mark.parametrize(
    ("old", "new", "is_named"),
    [
        ("user(said)", "user(said[:20])", True),
        ("    system =", "    said = said.upper()\n    system =", True),
        ('role="system"', 'role="developer"', True),
        ("said", "question", False),
        ("    send(", "    log.info('Asking', 1)\n    send(", False),
    ],
)
def test_an_edit_to_code_that_is_not_read_is_named(gated, old, new, is_named):
    gated.write("a.py", CODE.replace(old, new))
    assert ("no case of ask sends anything new" in gated.gate("check").text) == is_named


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("Second line", "Other line", 'changes "Other line"'), ("heat=2", "heat=3", "is edited")],
)
def test_an_edit_to_a_caller_or_a_helper_is_named(project, model, old, new, said):
    code = (
        f"def go(**keys):\n    send(heat=2, **keys)\n"
        f"def ask(q):\n    go(system={PROMPT!r}, prompt=q)\n"
        'def main(t):\n    ask(f"""First line\nSecond line {t}""")\n'
    )
    project.write("cases.csv", CASES)
    project.write("a.py", code)
    assert project.gate("init", "a.py::ask", *FLAGS).code == 0
    project.release()
    project.write("a.py", code.replace(old, new))
    assert said in project.gate("check").text


def test_an_edit_to_a_call_that_is_not_read_is_named(project, model):
    code = f"RULES = {PROMPT!r}\nmodel = Model(limit=4096)\nmodel.go([image, RULES])\nport = 1\n"
    project.write("cases.csv", CASES)
    project.write("a.py", code)
    assert project.gate("init", "a.py::RULES", *FLAGS).code == 0
    project.release()
    for old, is_named in (("4096", True), ("1", False)):
        project.write("a.py", code.replace(f"={old}", "=5").replace(f"= {old}", "= 5"))
        assert ("not measured" in project.gate("check").text) == is_named


def test_moving_the_call_into_a_helper_changes_nothing(gated):
    gated.write("a.py", CODE.replace("def ask(", "def ask(q, plan):\n    go(q, plan)\ndef go("))
    checked = gated.gate("check")
    assert (checked.code, "No suite changed" in checked.text) == (0, True)
    assert "not measured" not in checked.text


def test_a_new_condition_is_compared_with_the_base(gated):
    added = f'    if plan == "gold":\n        system += {chr(10) + HARMFUL!r}\n    send('
    gated.write("a.py", CODE.replace("    send(", added))
    checked = gated.check()
    assert (checked.moved, "not measured" in checked.comment) == ({"1": "regressed"}, False)


def test_a_fragment_is_said_to_be_one(project):
    project.write("a.py", 'BASE = "You sort tickets."\ndef f(q):\n    llm(BASE + " Be brief.")')
    assert "a.py:3 puts BASE inside" in project.gate("init", "a.py::BASE", "--model", "m").out


def test_a_missing_variable_is_said_with_the_code_that_it_stands_for(project):
    project.write("cases.csv", CASES)
    project.write("a.py", 'def f(n):\n    go(system=f"Be {m}." if n > 1 else "Be very kind.")')
    assert "if_n is for n > 1 (true or false)." in project.gate("init", "a.py", *FLAGS).err


def test_a_document_in_the_system_prompt_is_not_taken_for_the_input(project):
    project.write("cases.csv", CASES)
    project.write("a.ts", "const f = (text) => go({system: `Answer from: ${text}`, messages});")
    assert "Add a column named text" in project.gate("init", "a.ts", *FLAGS).err


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("def ask(question):", "ask"),
        ("def ask(context, question):", "answer"),
        ("def ask(message: dict):", "answer"),
        ("@staticmethod\ndef ask(question):", "answer"),
    ],
)
def test_the_suggested_application_runs(project, start, name):
    project.write("cases.csv", CASES)
    body = '\n    dict(model="m", system=["Sort it.", "Grade it."][len(__name__) % 2])'
    body += '\n    return "DR-107"\ndef answer(text):\n    return "DR-107"\n'
    project.write("a.py", start + body)
    command = shlex.split(project.gate("init", "a.py", *FLAGS).err.split("`")[1])
    assert command[3] == f"a.py::{name}"
    assert project.gate(*command[1:]).code == 0
    assert "50%" in project.gate("run", "--run-apps", "--python", sys.executable, "--runs", "1").out


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (
            'def f(q):\n    system_prompt = "You sort tickets."\n'
            '    llm.go(f"Sort this ticket for us: {q}", system_prompt)',
            "a.py:3 words another message",
        ),
        ('def f():\n    system_prompt = "You sort tickets."', "its role is a guess"),
        (
            'P = ChatPromptTemplate.from_messages([("system", "You sort tickets."),\n'
            '    FewShotChatMessagePromptTemplate(examples=E), ("human", "{input}")])\nP | llm',
            "a.py:2 words another message",
        ),
        ('def f(q):\n    go(system="You sort tickets.", user=f"Ticket: {q}")', "Ticket: Hello"),
        (
            'def f():\n    go([dict(role="user", content="You sort all tickets.")])',
            "[user]\n    You",
        ),
        (
            'def f(m):\n    for x in m:\n        m.append(dict(role="user", content=f"The tool '
            'gave us {x}"))',
            "has no prompt that can be found",
        ),
    ],
)
def test_a_request_is_read_whole_or_init_says_what_it_lacks(project, source, said):
    project.write("a.py", source)
    text = project.gate("init", "a.py", "--model", "m").text
    assert (said in text, "longer text" in text) == (True, False)
