"""The model is changed where the application calls it, and the suite is not."""

import pytest

from tests.support.project import PROMPT

FILES = {
    "p.py::ask": f"def ask(text):\n    send(model='sim-1', system={PROMPT!r}, limit=5)\n",
    "p.ts::S": f"const S = `{PROMPT}`;\nsend({{model: openai('sim-1'), limit: 5}});\n",
}


@pytest.mark.parametrize("reference", FILES)
def test_the_report_says_that_the_suite_names_the_old_model(project, model, reference):
    path, source = f"prompts/{reference[:4]}", FILES[reference]
    project.write(path, source)
    project.suite(prompt=reference)
    project.release()
    project.write(path, source.replace("5", "6"))
    assert "still names" not in project.check().comment
    project.write(path, source.replace("sim-1", "sim-2"))
    checked = project.check()
    for text in (checked.out, checked.comment):
        assert "changes the model to sim-2, but the suite dispute still names sim-1" in text
    project.suite(prompt=reference, model="sim-2")
    assert "still names" not in project.check().comment
