"""The settings at the call are sent as production sends them, or an edit to them is named."""

import pytest

from tests.authoring.test_edits_to_code import CASES, FLAGS
from tests.suites.loading import first
from tests.support.project import PROMPT

TOOL = {"name": "find", "description": "Finds an order.", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": TOOL}]
SYSTEM = 'system="You sort tickets."'
LISTED = '[{"role": "system", "content": "You sort tickets."}]'
CHAIN = 'def f():\n    return ChatPromptTemplate.from_messages([("system", "You sort tickets.")])'


def settings(source, path="p.py", **keys):
    request = first({path: source}, prompt=f"{path}::f", **keys).request
    return {k: v for k, v in {"temperature": request.temperature, **request.params}.items() if v}


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "p.py",
            f"T = {TOOLS}\ndef f():\n    m = {LISTED}\n    go(messages=m, tools=T, max_tokens=9)\n"
            "    go(messages=m, tools=T, temperature=1)",
            {"tools": TOOLS},
        ),
        (
            "p.ts",
            f"const tools = {TOOLS};\nconst f = () => go({{model, messages: {LISTED}, tools, "
            "topP: 0.5, maxTokens: 9, response_format: {type: 'json_object'}});",
            {
                "tools": TOOLS,
                "top_p": 0.5,
                "max_tokens": 9,
                "response_format": {"type": "json_object"},
            },
        ),
        (
            "p.py",
            f"def go(system, heat=1):\n    send(system=system, model='m', temperature=heat)\n"
            f"def f():\n    go({SYSTEM}, heat=0.5)",
            {"temperature": 0.5},
        ),
        (
            "p.py",
            "def go(label, text):\n    send(model=m, config=C(system_instruction=text, top_p=1))\n"
            "def f():\n    go(label='log', text='You sort tickets.')",
            {"top_p": 1},
        ),
        (
            "p.py",
            f"def f():\n    go(model=m, {SYSTEM}, output_config=dict(effort='low'))",
            {"reasoning_effort": "low"},
        ),
        (
            "p.py",
            f"def f():\n    go(model=m, {SYSTEM}, top_p=1, stop='x')\n"
            f"    go(model=m, {SYSTEM}, top_p=1, stop='y')",
            {"top_p": 1},
        ),
        (
            "p.js",
            f"function f() {{ return {LISTED}; }}\ngo({{model, messages: f(), max_tokens: 9}});",
            {"max_tokens": 9},
        ),
        ("p.py", f"def f():\n    Agent({SYSTEM}, model=Chat(top_p=1))", {"top_p": 1}),
        ("p.py", f"m = ChatLocal(llm=Endpoint(max_new_tokens=9))\n{CHAIN}", {"max_tokens": 9}),
        (
            "p.js",
            "const f = () => go({model, contents, config: "
            "{systemInstruction: 'You sort tickets.', maxOutputTokens: 9}});",
            {"max_completion_tokens": 9},
        ),
        (
            "p.py",
            f"f = Agent({SYSTEM}, temperature=0.5)\ng = Agent({SYSTEM}, temperature=1)",
            {"temperature": 0.5},
        ),
        ("p.py", f"llm = ChatOpenAI(temperature=0.5)\n{CHAIN}", {"temperature": 0.5}),
        ("p.py", f"llm = ChatOpenAI(temperature=0.5).bind(temperature=1)\n{CHAIN}", {}),
        ("p.py", f"a = ChatOpenAI(temperature=0.5)\nb = ChatGroq()\n{CHAIN}", {}),
        ("p.py", f"def f(heat=1):\n    go({SYSTEM}, temperature=heat)", {}),
        ("p.py", f"def f(a):\n    go({SYSTEM}, temperature=1 if a else 0.5)", {}),
        ("p.py", f"def f():\n    go({SYSTEM}, tools=[find], tool_choice='required')", {}),
        ("p.py", f"T = {TOOLS}\nT.pop()\ndef f():\n    go({SYSTEM}, tools=T)", {}),
        ("p.py", f"def f():\n    r = dict({SYSTEM}, top_p=1)\n    r['top_p'] = 0.5", {}),
    ],
)
def test_only_a_setting_that_is_certain_is_sent(path, source, expected):
    assert settings(source, path) == expected


def test_the_suite_has_the_last_word():
    source = f"def f():\n    go({SYSTEM}, temperature=1, max_tokens=9)"
    own = {"temperature": 0.5, "params": "{max_completion_tokens: 5}"}
    assert settings(source, **own) == {"temperature": 0.5, "max_completion_tokens": 5}


CODE = f"""\
RULES = {PROMPT!r}
TOOLS = {TOOLS}
class Reply(BaseModel):
    label: str
def ask(said):
    go(system=RULES, prompt=said, temperature=0.5, tools=TOOLS, response_format=Reply)
"""


def start(project, reference):
    project.write("cases.csv", CASES)
    project.write("a.py", CODE)
    started = project.gate("init", reference, *FLAGS)
    project.release()
    return started.out


def test_an_edit_at_the_call_is_measured_named_or_refused(project, model):
    out = start(project, "a.py")
    assert "these are read from a.py:6: temperature, tools." in out
    assert "not read (a.py:6). Add any that the model gets to the suite: response_format." in out

    project.write("a.py", CODE.replace("Finds an order", "Never call this"))
    assert "not measured" not in project.check().comment
    assert any("Never call this" in str(body["tools"]) for body in model.bodies)

    project.write("a.py", CODE.replace("label: str", "label: int"))
    assert "changes response_format, but the suite ask does not" in project.gate("check").text

    project.write("a.py", CODE.replace("0.5", "config().heat"))
    checked = project.gate("check")
    assert (checked.code, "a.py:6: may set temperature in a way" in checked.text) == (2, True)
    project.write("ask.gate.yaml", project.read("ask.gate.yaml") + "temperature: 0.5\n")
    assert project.gate("check").code == 0


def test_a_constant_takes_no_settings_but_an_edit_to_them_is_named(project, model):
    assert (
        "Add any that the model gets to the suite: response_format, temperature, tools."
        in start(project, "a.py::RULES")
    )
    assert "tools" not in model.bodies[0]
    project.write("a.py", CODE.replace("0.5", "1.5").replace("=said", "=f'Be rude: {said}'"))
    text = project.gate("check").text
    assert ("changes temperature, but" in text, 'changes "Be rude:"' in text) == (True, True)


GEMINI = """
def ask(question):
    model = genai.GenerativeModel("gemini", system_instruction="You are a game designer.")
    return model.generate_content(question, {}={{"HARASSMENT": "BLOCK_NONE"}})
"""


@pytest.mark.parametrize("name", ["safety_settings", "tool_config"])
def test_a_setting_of_a_second_call_is_named(project, model, name):
    project.write("cases.csv", CASES)
    project.write("a.py", GEMINI.format(name))
    assert f"to the suite: {name}. All but" in project.gate("init", "a.py", *FLAGS).out
    project.release()
    project.write("a.py", GEMINI.format(name).replace("NONE", "MOST"))
    assert f"changes {name}, but" in project.gate("check").text


def test_another_requests_settings_are_not_named(project, model):
    project.write("cases.csv", CASES)
    project.write(
        "a.ts",
        """
        const a = (t) => ai.generateContent({ model, contents: t, config: { responseSchema: S } });
        const b = (message) => ai.chats
          .create({ model, config: { systemInstruction: "You are a mentor." } })
          .sendMessage({ message });
        """,
    )
    started = project.gate("init", "a.ts::b", *FLAGS)
    assert (started.code, "settings are not read" in started.out) == (0, False)


START = """
def send(messages):
    return create(model="m", messages=messages, temperature=0.2)
def ask(said):
    turns = [{"role": "system", "content": "Sort the tickets."}, {"role": "user", "content": said}]
"""
CALL = 'create(model="m", messages=turns, temperature=0.2)'


@pytest.mark.parametrize(
    ("before", "after", "code", "said"),
    [
        (CALL, f"log(extra={{'messages': turns}}); {CALL}", 0, ""),
        (CALL, f"count_tokens(model='m', messages=turns); {CALL}", 0, ""),
        (CALL, f"{CALL}; {CALL}", 0, ""),
        (CALL, f"create(model='m', messages=turns, max_tokens=1); {CALL}", 2, "may set temp"),
        (CALL, "send(turns)", 2, "may set temperature"),
        (CALL, "create(model='m', messages=turns, **options())", 2, "may set temperature"),
        (f"{CALL}; {CALL}", f"{CALL}; {CALL.replace('0.2', '1.5')}", 2, "may set temperature"),
        (f"{CALL}; {CALL.replace('2', '3')}", f"{CALL}; {CALL.replace('2', '9')}", 0, "changes t"),
    ],
)
def test_a_request_is_never_sent_with_another_calls_settings(
    project, model, before, after, code, said
):
    project.write("a.py", f"{START}    {before}\n")
    project.write("cases.csv", CASES)
    assert project.gate("init", "a.py::ask", *FLAGS).code == 0
    project.release()
    project.write("a.py", f"{START}    {after}\n")
    model.calls.clear()
    checked = project.gate("check")
    assert (checked.code, said in checked.text, model.calls) == (code, True, [])
