"""Conditions, helpers and lists of messages: what is read is what the code itself sends."""

import itertools
import json
import subprocess
import textwrap

import pytest

from tests.suites.loading import load, refusal
from tests.suites.test_prompts_in_functions import needs_node

VALUES = [{"a": a, "b": b} for a, b in itertools.product(["", "gold"], [False, True])]
CASES = json.dumps(
    [{"id": f"C{at}", "vars": one | {"q": "Hi"}, "expect": "A"} for at, one in enumerate(VALUES)]
)
ASK = '\nsend([{"role": "system", "content": p}, {"role": "user", "content": q}])'
PYTHON = [
    'p = "Sort it"\nif a:\n    p += f" for {a}"\n    if not b:\n        p += "!"' + ASK,
    'if a == "gold":\n    p = "Refund."\nelif b:\n    p = "Ask."\nelse:\n    p = "No."' + ASK,
    'x = ""\nif b:\n    x = "Be brief."\np = f"Sort. {x} {a or \'Nothing\'}"' + ASK,
    'p = " Sort {a} "\np = p.strip()\np = p.format(a=a)' + ASK + '\np += "late"',
    'p = "Sort it"\nif a:\n    p = f"{p} for {a}"\nif b:\n    p = f"{p}!"' + ASK,
    'p = "Sort"\nif a:\n    p = p + " it"\n    if b:\n        p = p + "!"\nelse:\n    p = p + "?"'
    + ASK,
    'p = "Sort. " + rules(a) + rules(b, "Ask first.")' + ASK,
    'complete("You sort tickets.", f"Ticket: {q}")',
    'complete(user=q, system="You sort tickets." if b else "You grade tickets.")',
    'm = [{"role": "system", "content": "Sort it"}, *SHOTS]\n'
    'm.append({"role": "user", "content": f"Ticket: {q}"})\nsend(m)',
    'send([{"role": "system", "content": "Sort"}] + SHOTS + [{"role": "user", "content": q}])',
    'send([{"role": "user", "content": f"Sort this ticket for us: {q}"}])',
]
PYTHON_FILE = """\
SHOTS = [{"role": "user", "content": "It broke"}, {"role": "assistant", "content": "A"}]
def rules(plan, otherwise="Never refund."):
    if plan:
        return "Always refund."
    return otherwise
def complete(system, user):
    send([{"role": "system", "content": system + " Use JSON."}, {"role": "user", "content": user}])
def f(q, a, b):
"""
JS_ASK = "\nsend([{role: 'system', content: p}, {role: 'user', content: q}]);"
JAVASCRIPT = [
    "let p = 'Sort it';\nif (a) p += ` for ${a}`;\nif (!b) { p += '!'; }" + JS_ASK,
    "let p;\nif (a === 'gold') { p = 'Refund.'; } else if (b) p = 'Ask.'; else p = 'No.';" + JS_ASK,
    "const p = `Sort.${a ? `\\nUse: ${a}` : ''} ${a || 'Nothing'}`;" + JS_ASK,
    "complete('You sort tickets.', `Ticket: ${q}`);",
    "const m = [];\nm.push({role: 'system', content: 'Sort it'});\n"
    "m.push({role: 'user', content: `Ticket: ${q}`});\nsend(m);",
]
JAVASCRIPT_FILE = """\
function complete(system, user, end = ' Use JSON.') {
  send([{role: 'system', content: system + end}, {role: 'user', content: user}]);
}
function f(q, a, b) {
"""


def ours(path, source):
    suite = load({path: source.encode()}, prompt=None, messages=f"{path}::f", cases=CASES)
    return [list(case.request.messages) for case in suite.cases]


@pytest.mark.parametrize("body", PYTHON)
def test_python_sends_the_same(body):
    source, sent = PYTHON_FILE + textwrap.indent(body, "    "), []
    exec(source, names := {"send": sent.append})
    for values in VALUES:
        names["f"]("Hi", **values)
    assert ours("p.py", source) == sent


@needs_node
@pytest.mark.parametrize("body", JAVASCRIPT)
def test_node_sends_the_same(body):
    source = f"{JAVASCRIPT_FILE}{body}\n}}"
    code = f"const sent = [], send = (m) => sent.push(m);\n{source}\n"
    code += f"for (const {{a, b}} of {json.dumps(VALUES)}) f('Hi', a, b);"
    code += "console.log(JSON.stringify(sent))"
    assert ours("p.ts", source) == json.loads(subprocess.check_output(["node", "-e", code]))


def test_a_cell_answers_a_condition():
    files = {
        "p.py": 'def f(vip):\n    return "Refund." if vip else "Refuse."',
        "c.csv": "input,vip,expect\na,true,A\nb,FALSE,A\nc,0,A\nd,,A\n",
    }
    cases = load(files, prompt="p.py::f", cases="c.csv").cases
    assert [case.request.messages[0]["content"] for case in cases] == ["Refund."] + ["Refuse."] * 3


def test_a_helper_in_another_file_is_part_of_the_prompt():
    files = {
        "p.py": 'from llm import ask\ndef f(q):\n    ask(system="Sort it well.", text=q)',
        "llm.py": 'def ask(system, text):\n    send(model="m", system=f"{system} Use JSON.")',
    }
    suite = load(files, prompt="p.py::f")
    assert suite.cases[0].request.messages[0]["content"] == "Sort it well. Use JSON."
    assert "evals/llm.py" in suite.prompt_files


@pytest.mark.parametrize(
    "source",
    [
        'f = Agent(model="m", instructions="Sort it.")\n@f.instructions\ndef more():\n    pass',
        'def ask(m):\n    send([{"role": "system", "content": "Use JSON."}, *m])\n'
        'def f():\n    ask([{"role": "system", "content": "Sort it."}])',
    ],
)
def test_a_system_prompt_that_gains_another_is_refused(source):
    assert "f is not a constant" in refusal({"p.py": source}, prompt="p.py::f")
