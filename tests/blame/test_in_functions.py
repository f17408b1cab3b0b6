"""The cause of a loss in a prompt that a function builds."""

import textwrap

import pytest

from tests.blame.test_cause import BAD, EDITED, places, repair
from tests.support.project import CASES, PROMPT

PYTHON = '''\
from textwrap import dedent

def route(client, tier):
    retries = RETRIES
    system = dedent(f"""
        The customer is {tier}.
LINES    """)
    return client.ask(system, retries)
'''
JOINED = """\
def route(tier):
    retries = RETRIES
    return (
        "The customer "
        "is "
        f"{tier}.\\n"
LINES    )
"""
TYPESCRIPT = """\
import { generateText } from "ai";

export async function route(model: Model, tier: string) {
  const retries = RETRIES;
  return generateText({ model, retries, system: `
The customer is ${tier}.
LINES` });
}
"""


def quoted(text):
    return "".join(f'        "{line}\\n"\n' for line in text.splitlines())


@pytest.mark.parametrize(
    ("reference", "code", "lines"),
    [
        ("route.py::route.system", PYTHON, lambda text: textwrap.indent(text, " " * 8)),
        ("route.py::route", JOINED, quoted),
        ("route.ts::route", TYPESCRIPT, str),
    ],
    ids=["local", "returned", "passed"],
)
def test_the_source_line_is_named_and_only_it_is_undone(project, model, reference, code, lines):
    def source(text, retries):
        return code.replace("RETRIES", str(retries)).replace("LINES", lines(text))

    file = f"prompts/{reference.partition('::')[0]}"
    project.write(file, source(PROMPT, 1))
    project.suite(prompt=reference, cases=[{**case, "vars": {"tier": "new"}} for case in CASES])
    project.release()
    project.write(file, source(EDITED, 2))
    assert places(repair(project)) == [(file, 14, 14)]
    assert project.read(file) == source(EDITED.replace(BAD, ""), 2)
