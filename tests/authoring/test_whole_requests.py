"""Every part of the call that sends a prompt is in the suite, or `init` says that it is not."""

import pytest

from tests.authoring.test_edits_to_code import FLAGS
from tests.support.project import HARMFUL, PROMPT

SYSTEM = 'dict(role="system", content="You sort tickets.")'
ASK = f'def ask(q):\n    go([{SYSTEM}, dict(role="user", content=q)])\n'
LIST = f"def f(q):\n    m = [{SYSTEM}]\n    %s\n    m.append(dict(role='user', content='T: ' + q))"
APART = """\
model = Model("m", system_instruction="You sort tickets.")
def f(q):
    model.generate_content(f"Please sort this ticket: {q}")
"""
PARTS = '[dict(type="text", text="Look."), {"type": "image_url", "image_url": url}]'
SENDS = f"    go([{SYSTEM}, dict(role='user', content=c)])"
AGENT = 'a = Agent(instructions="You sort tickets.")\n'
NOT_READ = "only a case's input and history stand in for them:\n"


def start(project, source, name=""):
    project.write("a.py", source)
    started = project.gate("init", f"a.py{name}", "--model", "m")
    assert started.code == 0, started.text
    return started.out


@pytest.mark.parametrize(
    ("source", "name", "said"),
    [
        (ASK, "", "A case's input is sent as it is, in place of a.py:2: q\n"),
        (ASK + 'def g(t):\n    ask(f"Ticket: {t}")', "", "\n  a.py:4: f'Ticket: {t}'\n"),
        (LIST % "m += load()", "", NOT_READ + "  a.py:3: m += load()\n"),
        (LIST % "m.extend(shots)", "", NOT_READ + "  a.py:3: shots\n"),
        (LIST % "m.insert(1, shot)", "", NOT_READ + "  a.py:3: m.insert(1, shot)\n"),
        (APART + "    model.generate_content(q)", "", "  a.py:3: f'Please sort this ticket: {q}'"),
        (f"def f(q, url):\n    c = {PARTS} if url else f'Sort {{q}}'\n{SENDS}", "", NOT_READ),
        (f"def f(q, url):\n    c = f'Sort {{q}}'\n    if url: c = {PARTS}\n{SENDS}", "", NOT_READ),
        ("import anthropic\n" + ASK, "", "is a guess, and a.py mentions anthropic."),
        ("c = OpenAI(base_url=URL)\n" + ASK, "", "The provider openai is a guess."),
        (AGENT + "@a.tool(retries=2)\ndef find(day): ...", "", "suite: tools."),
        (AGENT, "", "An agent's framework may add"),
        (
            'def send(m):\n    go(model="m", system="You sort tickets.", messages=m)\n'
            'def f(q, to=send):\n    to([dict(role="user", content=f"Sort this for us: {q}"), *m])',
            "::f",
            "Production may add this system prompt, which is not sent: a.py:2",
        ),
        (AGENT + ASK.replace("go(", "Runner.run(a, "), "::ask", "which is not sent: a.py:1"),
        (AGENT + "a.add_tool(find)", "", "suite: tools."),
        (AGENT.replace("(", "(reasoning=R, "), "", "suite: R."),
        (
            'def f(q):\n    go(contents=[{"parts": [{"text": f"Sort this one for us: {q}"}]}])',
            "",
            "[user]\n    Sort this",
        ),
        ('a = Agent(instructions="You sort tickets.")', "", "No user's message is seen"),
        (
            'def f(q):\n    system_prompt = "You sort tickets."\n    prompt = f"Ticket: {q}"\n'
            "    llm.go(prompt, system_prompt)",
            "",
            "The roles are guessed from the arguments' names in a.py:4",
        ),
        ('a = Agent(instructions="You sort tickets.", plugins=[p])', "", "suite: tools."),
        (ASK.replace("go(", "go(model=m, timeout=9, heat=2, messages="), "", "suite: heat."),
        (ASK, "", "The model is chosen elsewhere."),
        ('PROMPT = "You sort tickets."', "", "The call that sends it is not read"),
        (ASK.replace("])", "], tools=T, response_format=R)"), "", "suite: response_format, tools."),
        (ASK + "    llm.bind_tools(T)\n    spinner.stop()", "", "suite: tools."),
        ('def f(m):\n    chat(systemPrompts=["You sort tickets."], messages=m)', "", "a.py:2: m\n"),
        (
            'REVIEW_USER = "Review {diff} of {branch} for us."',
            "::REVIEW_USER",
            "[user]\n    Review",
        ),
    ],
)
def test_what_the_suite_lacks_is_named(project, source, name, said):
    assert said in start(project, source, name)


@pytest.mark.parametrize(
    "call",
    [
        'c = Config(system_instruction="You sort tickets.")\n'
        '    go(model="m", contents=f"Ticket: {q}", config=c)',
        """go(system_prompt='You sort as {"a": 1}.', user_prompt=f"Ticket: {q}")""",
        'prompt = f"Ticket: {q}"\n    llm.complete(prompt, system="You sort tickets.")',
        'go(system="You sort tickets.", prompt=USER.format(text=q))',
        'm = Model(model="m", system_instruction="You sort tickets.")\n'
        '    p = f"Ticket: {q}"\n    m.start_chat().send_message(p)',
        'a = Agent(model="m", instructions="You sort tickets.")\n    Runner.run(a, f"Ticket: {q}")',
        'go(system=ROLE.format(name="Ann") + ROLE.format(name="Bo"), prompt=f"Ticket: {q}")',
    ],
)
def test_a_request_that_is_read_whole_has_no_caveat(project, call):
    role = 'ROLE = PromptTemplate.from_template("You are {name}. ")'
    project.write("texts.py", f'USER = "Ticket: {{text}}"\n{role}')
    out = start(
        project, f"import openai\nfrom texts import ROLE, USER\ndef f(q):\n    {call}", "::f"
    )
    assert "Ticket: Hello" in out
    assert ("You are Ann. You are Bo." in out) == ("ROLE" in call)
    assert not any(words in out for words in ("not read", "guess", "in place of"))


def test_a_model_is_read_with_the_only_call_that_asks_it(project):
    assert "[user]\n    Please sort this ticket: Hello" in start(project, APART)


def test_two_calls_of_one_helper_are_two_prompts(project):
    helper = (
        "def ask(s, u):\n    go([dict(role='system', content=s), dict(role='user', content=u)])"
    )
    calls = 'a = ask("You draft replies.", q)\n    b = ask("You grade replies.", f"Grade: {a}")'
    project.write("a.py", f"{helper}\ndef run(q):\n    {calls}")
    listed = project.gate("init", "a.py", "--model", "m").err
    assert "a.py::run.a " in listed and "a.py::run.b " in listed


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (
            "a.py",
            'def f(q):\n    c.responses.create(model=m, instructions="You sort it.", input=q)',
        ),
        (
            "a.js",
            'import {Agent} from "@openai/agents"; '
            'const f = new Agent({instructions: "You sort them."})',
        ),
        ("a.py", 'from agents import Agent\nf = Agent(instructions="You sort tickets.")'),
        ("a.js", 'const f = q => post("/responses", {model, instructions: "Be brief.", input: q})'),
    ],
)
def test_the_api_is_the_one_that_the_code_calls(project, path, source):
    project.write(path, source)
    assert project.gate("init", path, "--model", "m").code == 0
    assert "\napi: responses\n" in project.read("f.gate.yaml")


def test_a_second_provider_is_told_what_its_suite_and_the_workflow_lack(project):
    start(project, ASK)
    flags = "--model", "m", "--provider", "anthropic", "--name", "two"
    out = project.gate("init", "a.py", *flags).out
    assert "8192 tokens is a guess" in out and "add ANTHROPIC_API_KEY to the action's `env`" in out


def test_what_is_typed_at_a_terminal_is_named_after_its_variable(project):
    body = (
        'who = input()\n    if rude: who = "You speak as a pirate."\n    go(system=who, prompt=q)'
    )
    assert "  who, for input()" in start(project, f"def f(q, rude):\n    {body}")


def test_a_list_of_modes_is_answered_with_a_name_that_works(project):
    project.write("a.js", 'export const MODES = [{id: "a", system: "You are a helpful clerk."}];')
    named = project.gate("init", "a.js", "--model", "m").err.split()[-1].removesuffix(".")
    assert "You are a helpful clerk." in project.gate("init", named, "--model", "m").out


def test_a_true_cell_is_written_as_the_code_would(project):
    project.write("cases.csv", "input,on,up,label\nHi,true,true,A\nHo,true,true,B\n")
    project.write("a.py", 'def f(q):\n    go(system=f"Be so: {on} {str(up).lower()}", prompt=q)')
    assert "Be so: True true" in project.gate("init", "a.py", *FLAGS).out


def test_an_imported_template_is_never_left_to_a_case(project):
    project.write("texts.py", 'RULES = "Sort the tickets for {who}, and ' + "be kind " * 9 + '"')
    body = 'p = texts.RULES.format(who=q)\n    for x in q: p += x\n    go(system=f"Hi {p}")'
    project.write("a.py", f"import texts\ndef f(q):\n    {body}")
    assert "init --function" in project.gate("init", "a.py::f", "--model", "m").err


@pytest.mark.parametrize("name", ["system_prompt", "CITATION_PROMPT"])
def test_a_part_of_the_system_prompt_is_not_taken_for_the_input(project, name):
    start(project, f'a = Agent(instructions=f"You sort tickets. {{{name}}}")')
    assert "input_var" not in project.read("a.gate.yaml")


@pytest.mark.parametrize("is_harmful", [False, True])
def test_cases_with_no_ids_are_kept_when_they_gain_a_variable(project, model, is_harmful):
    code = "def ask(q, plan):\n    go(system=%s, prompt=q)"
    rows = ["input,label", "I cancelled in May,DR-107", "It never came,DR-104", "Never came,DR-104"]
    project.write("cases.csv", "\n".join(rows))
    project.write("a.py", code % repr(PROMPT))
    assert project.gate("init", "a.py", *FLAGS).code == 0
    project.release()
    project.write("cases.csv", "\n".join(f"{row},plan" for row in rows))
    project.write("a.py", code % f"{HARMFUL if is_harmful else PROMPT!r} + f'Plan: {{plan}}'")
    checked = project.check()
    assert (checked.code, "Removes cases" in checked.comment) == (is_harmful, False)
