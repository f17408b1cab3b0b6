"""The docs stay in step with the product."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from gate.cli.arguments import build_parser
from gate.report.json_csv import CSV_COLUMNS
from tests.support.project import HARMFUL

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands():
    actions = build_parser()._actions
    return next(a for a in actions if isinstance(a, argparse._SubParsersAction)).choices


def test_the_reference_has_every_command_and_flag_and_no_other():
    text = page("docs/commands.md")
    assert set(re.findall(r"^## `(\w+)`", text, re.MULTILINE)) == set(commands())
    flags = {flag for c in commands().values() for flag in c._option_string_actions} - {"-h"}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) == flags


@pytest.mark.parametrize(
    "path", [*PAGES, ROOT / "benchmarks/README.md"], ids=lambda path: str(path.relative_to(ROOT))
)
def test_documented_commands_parse_and_links_lead_somewhere(path):
    text = path.read_text("utf-8")
    for block in blocks(text, "(?:sh|bash|console)"):
        for line in re.findall(
            r"(?:prompt-gate|dev\.py gate) ([a-z].*)", block.replace("\\\n", " ")
        ):
            assert build_parser().parse_args(shlex.split(line, comments=True)[: _redirect(line)])
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def _redirect(line):
    words = shlex.split(line, comments=True)
    return next((at for at, word in enumerate(words) if word in (">", "<", "|", "&&")), None)


def test_the_readme_lists_every_page():
    readme = page("README.md")
    assert all(f"(docs/{path.name})" in readme for path in PAGES[1:])


def test_the_manual_is_short():
    words = [len(path.read_text("utf-8").split()) for path in PAGES]
    assert words[0] <= 900
    assert sum(words) <= 24_000


def test_the_pages_that_the_code_names_exist():
    code = [
        path for top in ("gate", "benchmarks", "scripts") for path in ROOT.glob(f"{top}/**/*.py")
    ]
    text = "".join(path.read_text("utf-8") for path in code)
    named = set(re.findall(r"\b(?:docs|benchmarks)/[\w-]+\.md", text))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readmes_commands_gate_a_prompt(project, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.env["SIM_BASE_URL"])
    monkeypatch.setenv("OPENAI_API_KEY", model.env["SIM_API_KEY"])
    project.write("app/prompts.py", 'SYSTEM = """twice -> DR-101\nstolen -> DR-201\n"""\n')
    project.write("cases.csv", "Complaint;Label\nCharged twice;DR-101\nIt was stolen;DR-201\n")
    project.commit()
    (block,) = (block for block in blocks(page("README.md"), "sh") if "--model" in block)
    for line in block.splitlines():
        for command in line.split("&&"):
            program, *args = shlex.split(command, comments=True)
            assert (
                project.git(*args) is not None
                if program == "git"
                else project.gate(*args).code == 0
            )
    assert project.git("ls-files", "baselines")
    project.write("app/prompts.py", 'SYSTEM = """twice -> DR-201\nstolen -> DR-201\n"""\n')
    assert project.check().code == 1


def test_every_report_field_is_described(gated):
    gated.prompt(HARMFUL)
    checked = gated.check()
    case, record = checked.cases["C3"], gated.baseline()["cases"]["C3"]
    fields = {*checked.report, *checked.suite, *case, *case["head"], *record, *CSV_COLUMNS}
    assert fields <= set(re.findall(r"`(\w+)`", page("docs/reports.md")))
