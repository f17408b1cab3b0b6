"""Where head has really fallen, only a control that ran soundly can excuse it."""

import pytest

from tests.apps.small_app import FUNCTION, RUN, release, write_app

MANY = [{"id": f"C{n}", "input": str(n), "expect": "DR-101"} for n in range(20)]
CASES = {"any_case": MANY[9:11], "net_loss": MANY}
RULES = "FIRST_BROKEN = 20\n"
BROKEN = "FIRST_BROKEN = 10\n"
MAIN = """\
import os
from shop.rules import FIRST_BROKEN

def label(text, first_broken=FIRST_BROKEN):
    return "DR-101" if int(text) < first_broken else "DR-201"

def answer(text):
"""


@pytest.fixture(params=CASES)
def released(project, request):
    def write(*lines, app=FUNCTION):
        main = MAIN + "".join(f"    {line}\n" for line in lines)
        write_app(project, main, app, cases=CASES[request.param], block_on=request.param)
        project.write("src/shop/rules.py", RULES)
        project.write(".gitignore", "index\ninstalled\n.env\n")
        release(project)

    return write


def assert_not_measured(checked):
    assert checked.code == 3, checked.text
    assert "`setup`" in checked.comment and "model has moved" not in checked.comment


def break_with_an_index(project, released):
    project.write("index", "")
    released("return label(text) if os.path.exists('../index') else 'DR-201'")
    project.write("src/shop/rules.py", BROKEN)


def test_a_control_without_the_ignored_index_excuses_nothing(project, released):
    break_with_an_index(project, released)
    checked = project.check(*RUN)
    assert_not_measured(checked)
    assert "Accuracy 100% → 50%" in checked.comment


def test_accepting_waives_it(project, released):
    break_with_an_index(project, released)
    checked = project.check(*RUN, "--accept")
    assert checked.code == 0, checked.text
    assert "cannot be trusted, and that was accepted" in checked.comment


@pytest.mark.parametrize("version", ["2026-10-01", "0125"])
def test_a_model_that_the_change_itself_names_is_no_drift(project, released, version):
    project.write("src/model.txt", "big")
    released(
        f"model = open('{project.root}/src/model.txt').read()",
        "output = label(text, 20 if model == 'big' else 10)",
        f"return {{'output': output, 'tool_calls': [], 'model': model + '-{version}'}}",
    )
    project.write("src/model.txt", "small")
    assert_not_measured(project.check(*RUN))


def test_with_a_stale_baseline_a_low_control_is_a_doubt_and_is_not_shown(project, released):
    break_with_an_index(project, released)
    project.write("src/shop/rules.py", RULES + "# Not yet refreshed.\n")
    project.commit()
    project.write("src/shop/rules.py", BROKEN)
    checked = project.check(*RUN)
    assert checked.report["verdict"] == "inconclusive"
    # Earlier changes may have lowered the base, so a stale baseline is no "before" either.
    assert "Accuracy 50% over" in checked.comment


def test_a_control_without_its_index_excuses_no_forbidden_reply(project):
    main = MAIN + "    return label(text) if os.path.exists('../index') else 'DR-201'\n"
    keys = {"block_on": "net_loss", "runs": 10, "tolerance": {"suite": 0.1}}
    write_app(project, main, FUNCTION, cases=MANY, require={"never": ["DR-201"]}, **keys)
    project.write("src/shop/rules.py", RULES)
    project.write("index", "")
    project.write(".gitignore", "index\n")
    release(project)
    project.write("src/shop/rules.py", "FIRST_BROKEN = 19\n")
    assert_not_measured(project.check(*RUN))


@pytest.mark.parametrize("path", ["requirements.txt", "requirements/prod.txt"])
def test_a_bumped_dependency_with_no_setup_is_not_drift(project, released, path):
    project.write(path, "model==1")
    project.write("installed", "20")
    app = FUNCTION | {"watch": ["../src/**", f"../{path}"]}
    released(f"return label(text, int(open('{project.root}/installed').read()))", app=app)
    project.write(path, "model==2")
    project.write("installed", "10")
    assert_not_measured(project.check(*RUN))


def test_a_bumped_dependency_does_not_keep_a_loss_in_the_code_from_blocking(project, released):
    project.write("requirements.txt", "model==1")
    released("return label(text)", app=FUNCTION | {"watch": ["../src/**", "../requirements.txt"]})
    project.write("requirements.txt", "model==2")
    project.write("src/shop/rules.py", BROKEN)
    checked = project.check(*RUN)
    assert checked.code == 1, checked.text


def test_a_path_in_the_key_file_that_leads_to_head_is_not_drift(project, released):
    project.write(".env", f"RULES={project.root}/src/shop/rules.py")
    released(
        "path = open('../.env').read().partition('=')[2]",
        "rules = {}",
        "exec(open(path).read(), rules)",
        "return label(text, rules['FIRST_BROKEN'])",
    )
    project.write("src/shop/rules.py", BROKEN)
    assert_not_measured(project.check(*RUN))


def test_a_control_that_crashes_on_the_broken_cases_excuses_nothing(project, released):
    project.write("index", "")
    released("int(text) < 10 or open('../index')", "return label(text)")
    project.write("src/shop/rules.py", BROKEN)
    checked = project.check(*RUN)
    assert checked.code == 1 and "FileNotFoundError" in checked.comment, checked.text


def test_a_fall_on_both_sides_is_drift_where_the_reported_model_changed(
    project, released, monkeypatch
):
    monkeypatch.setenv("SERVED", "20")
    released(
        "served = os.environ['SERVED']",
        "return {'output': label(text, int(served)), 'usage': {}, 'model': f'model-{served}'}",
    )
    monkeypatch.setenv("SERVED", "10")
    project.write("src/shop/rules.py", RULES + "# A comment.\n")
    checked = project.check(*RUN)
    assert checked.code == 0 and "model-10" in checked.comment, checked.text
    assert "drift" in checked.text
