"""A file that the application uses and `watch` leaves out."""

import pytest

from tests.apps.small_app import FUNCTION, MAIN, write_app


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ('open("../data/kb.json")', "data/kb.json"),
        ('ROOT / "data" / f"{name}.json"', "data/kb.json"),
        ('glob("pages/**/*.md")', "pages/a/b.md"),
        ("from lib.search import find", "lib/search.py"),
    ],
)
def test_an_edit_to_it_is_pointed_out(project, line, path):
    write_app(project, f"{MAIN}\n{line}\n")
    project.write(path, "old")
    project.write("README.md", "old")
    project.commit()
    project.write("README.md", "new")
    assert "not watched" not in project.check().text
    project.write(path, "")
    assert f"{path}, which changed but is not watched" in " ".join(project.check().text.split())
    write_app(project, f"{MAIN}\n{line}\n", FUNCTION | {"watch": ["../src/**", f"!../{path}"]})
    project.commit()
    project.write(path, "newer")
    assert "not watched" not in project.check().text


def test_init_watches_a_file_that_the_code_names(project):
    project.write("app/bot.py", 'def answer(text):\n    return open("data/kb.json").read()\n')
    project.write("data/kb.json", "{}")
    project.write("cases.csv", "input,expect\na,b\nc,d\n")
    project.gate("init", "--function", "app/bot.py::answer", "--cases", "cases.csv")
    assert "data/kb.json" in project.read("bot.gate.yaml")


def test_imports_are_followed(project):
    write_app(project, f"{MAIN}\nfrom lib.search import find\n")
    project.write("lib/search.py", "from .wording import HINT")
    project.write("lib/wording.py", "HINT = 1")
    project.commit()
    project.write("lib/wording.py", "HINT = 2")
    assert "lib/wording.py, which changed but" in " ".join(project.check().text.split())
