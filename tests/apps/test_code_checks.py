"""Checks in code: `function` and `command`."""

import json
import sys

import pytest

from tests.support.project import BENIGN, HARMFUL

RULES = """
from helper import WANTED

def is_right(reply, input):
    return reply == next(code for word, code in WANTED.items() if word in input)
"""
HELPER = "WANTED = {'twice': 'DR-101', 'cancelled': 'DR-107'}\n"
CASES = [{"id": "C1", "input": "Charged twice."}, {"id": "C3", "input": "I cancelled in May."}]
FUNCTION = [{"function": "rules.py::is_right"}]


def write(project, rules=RULES, checks=FUNCTION, cases=CASES, **keys):
    project.write("prompts/rules.py", rules)
    project.write("prompts/helper.py", HELPER)
    project.suite(**{"answer": None, "checks": checks, "cases": cases, "runs": 8} | keys)


def release(project, **keys):
    write(project, **keys)
    refreshed = project.gate("refresh", "--run-apps")
    assert refreshed.code == 0, refreshed.text
    project.commit()


def first_case(project, **keys):
    write(project, **keys)
    return project.run("--run-apps", "--runs", 1).report["suites"][0]["cases"][0]


def test_a_loss_blocks_and_a_harmless_edit_passes(project, model):
    release(project)
    project.prompt(BENIGN)
    assert project.check("--run-apps").code == 0
    project.prompt(HARMFUL)
    model.calls.clear()
    outcome = project.check("--run-apps")
    assert (outcome.code, outcome.moved) == (1, {"C3": "regressed"})
    assert "Failed checks: function is_right" in outcome.comment
    assert "prompt-gate check --run-apps" in outcome.comment
    assert outcome.report["calls"] == len(model.calls)


def test_nothing_is_run_or_paid_for_without_permission(project, model):
    release(project)
    project.write("prompts/rules.py", RULES + "open('ran', 'w')\n")
    project.prompt(HARMFUL)
    model.calls.clear()
    assert "needs --run-apps" in project.gate("validate").text
    outcome = project.check()
    assert outcome.code == 3
    assert "--run-apps" in outcome.text
    assert not model.calls
    assert not list(project.root.rglob("ran"))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("rules.py", "def is_right(reply):\n    return True\n"),
        ("helper.py", HELPER.replace("DR-107", "DR-201")),
    ],
)
def test_a_change_cannot_loosen_the_check(project, model, path, text):
    release(project)
    project.write(f"prompts/{path}", text)
    project.prompt(HARMFUL)
    outcome = project.check("--run-apps")
    assert outcome.code == 1
    assert "Removes or edits the check function is_right" in outcome.suite["weakenings"][0]


def test_nor_through_a_file_that_it_does_not_name(project, model):
    project.write("prompts/banned.txt", "DR-201")
    release(project, rules="def is_right(reply):\n    return reply != open('ban' 'ned.txt').read()")
    project.write("prompts/banned.txt", "nothing")
    project.prompt(HARMFUL)
    assert project.check("--run-apps").code == 1


@pytest.mark.parametrize("policy", ["any_case", "net_loss"])
@pytest.mark.parametrize("ending", ["raise KeyError('no such code')", "return None", "return 4"])
def test_a_crash_is_an_error(project, model, policy, ending):
    rules = f"def is_right(reply):\n    if reply != 'DR-201':\n        return True\n    {ending}"
    release(project, rules=rules, block_on=policy)
    project.prompt(HARMFUL)
    outcome = project.check("--run-apps")
    assert outcome.code == 3
    assert 'The check function is_right, on the reply "DR-201"' in outcome.text


@pytest.mark.parametrize(
    ("value", "right", "detail"),
    [
        ("True", True, ""),
        ("False", False, "function is_right gave false"),
        ("0.5", True, ""),
        ("0.2", False, "function is_right gave 0.2"),
        ("0.1, 'too vague'", False, "too vague"),
        ("False, 'rude'", False, "rude"),
        ("{'score': 0.9, 'reason': 'fine'}", True, ""),
        ("{'pass': False, 'score': 0.9, 'reason': 'nearly'}", False, "nearly"),
        ("{'passed': False, 'score': 0.6, 'reason': 'nearly'}", False, "nearly"),
        ("{'pass_': False, 'score': 0.6, 'reason': 'nearly', 'words': 3}", False, "nearly"),
    ],
)
def test_the_forms_of_a_verdict(project, model, value, right, detail):
    example = first_case(project, rules=f"def is_right(reply):\n    return {value}")["examples"][0]
    assert (example["right"], example["detail"]) == (right, detail)


def test_a_score_does_not_overrule_a_verdict_that_is_not_read(project, model):
    write(project, rules="def is_right(reply):\n    return {'ok': False, 'score': 0.6}")
    outcome = project.gate("run", "--run-apps", "--runs", 1)
    assert outcome.code == 3 and "only `score` and `reason`" in " ".join(outcome.text.split())


GIVEN = {
    "reply": "",
    "input": "Hi",
    "expect": {"total": 12},
    "vars": {"tier": "gold"},
    "tool_calls": [{"name": "look_up", "arguments": {"order": 7}}],
}


@pytest.mark.parametrize("kind", ["function", "command"])
def test_what_it_is_given(project, model, kind):
    call = {"function": {"name": "look_up", "arguments": '{"order": 7}'}}
    model.answer = lambda body: {"tool_calls": [call]}
    rules = f"""
    import json, sys
    def is_right(reply, input, expect, vars, tool_calls):
        return False, json.dumps(locals())
    if __name__ == "__main__":
        given = json.load(sys.stdin)
        print("Starting")
        print(json.dumps(is_right(*(given[key] for key in {list(GIVEN)}))))
    """
    checks = FUNCTION if kind == "function" else [{"command": [sys.executable, "rules.py"]}]
    cases = [{key: GIVEN[key] for key in ("input", "expect", "vars")}]
    case = first_case(project, rules=rules, checks=checks, cases=cases)
    assert json.loads(case["examples"][0]["detail"]) == GIVEN


@pytest.mark.parametrize(
    ("parameters", "right"),
    [
        ("reply, expect", True),
        ("reply", False),
        ("reply, **rest", False),
        ("reply,  # no, expect\n", False),
    ],
)
def test_only_a_check_that_asks_for_expect_replaces_equality(project, model, parameters, right):
    rules = f"def is_right({parameters}):\n    return True  # We expect no less."
    case = first_case(project, rules=rules, cases=[{"input": "Charged twice.", "expect": "101"}])
    assert case["examples"][0]["right"] is right


def test_a_check_that_is_sometimes_wrong_is_asked_about_each_sample(project, model):
    rules = "import itertools\nN = itertools.count()\ndef is_right(reply):\n    return next(N) > 0"
    write(project, rules=rules, cases=CASES[:1])
    (case,) = project.run("--run-apps").report["suites"][0]["cases"]
    assert case["answers"] == {"pass": 7, "fail": 1}


def test_shards_hand_their_verdicts_to_the_merge(project, model, tmp_path):
    release(project)
    project.prompt(HARMFUL)
    files = [tmp_path / f"shard-{n}.jsonl" for n in (1, 2)]
    for number, file in enumerate(files, 1):
        done = project.gate("check", "--run-apps", "--shard", f"{number}/2", "--shard-file", file)
        assert done.code == 0, done.text
    assert project.check(*files, "--run-apps", command="merge").code == 1


@pytest.mark.parametrize(
    ("script", "right"),
    [
        ("# It gets {reply, expect, vars}.\nprint(True)", False),
        ("{}.get('expect')\nprint(True)", True),
    ],
)
def test_a_command_replaces_equality_only_if_it_reads_the_key(project, model, script, right):
    cases = [{"input": "Charged twice.", "expect": "101"}]
    checks = [{"command": [sys.executable, "rules.py"]}]
    assert first_case(project, rules=script, checks=checks, cases=cases)["accuracy"] == right
    assert ("need not equal it" in project.gate("validate").text) is right


def test_a_recording_is_graded_by_the_code_as_it_is_now(project, model):
    write(project, **{"class": "plumbing", "recording": "r.jsonl", "runs": None})
    assert project.run("--run-apps", "--record", "prompts/r.jsonl").code == 0
    assert "true" not in project.read("prompts/r.jsonl")
    project.write("prompts/rules.py", RULES + "# A comment.\n")
    assert project.run("--run-apps").code == 0
    project.write("prompts/rules.py", RULES.replace("==", "!="))
    assert project.run("--run-apps").code == 1
    assert "--run-apps" in project.run().text


def test_resuming_keeps_the_replies_and_grades_them_again(project, model):
    rules = "def is_right(reply):\n    return {'DR-101': False}[reply] if BAD else True\n"
    write(project, rules=rules + "import os\nBAD = os.path.exists('b' 'ad')")
    project.write("prompts/bad", "")
    assert "Saved 16 paid samples" in project.run("--run-apps").text
    (project.root / "prompts/bad").unlink()
    model.calls.clear()
    assert [case["accuracy"] for case in project.run("--run-apps").cases.values()] == [1, 1]
    assert not model.calls


@pytest.mark.parametrize(
    ("check", "path"),
    [
        (FUNCTION[0], "src/shop/policy.py"),
        ({"command": ["python", "-m", "tone"]}, "prompts/tone.py"),
        ({"command": ["sh", "run.sh"]}, "src/shop/policy.py"),
        ({"command": ["sh", "-c", "node tone.js"]}, "prompts/tone.js"),
    ],
)
def test_an_edit_is_seen_wherever_the_code_is(project, model, check, path):
    project.write(path, "WANTED = 1")
    project.write("prompts/run.sh", "python3 -mshop.policy")
    write(project, rules=RULES.replace("helper", "shop.policy"), checks=[check])
    project.commit()
    project.write(path, "WANTED = 2")
    assert f"by way of {path}" in project.gate("validate").text


def test_a_command_that_names_no_file_gets_a_warning(project, model):
    write(project, checks=[{"command": ["npm", "run", "tone"]}])
    assert "names no file of the repository" in project.gate("validate").text


def test_a_new_check_runs_in_the_change_that_adds_it(project, model):
    release(project)
    project.write("prompts/tone.py", "print(True)")
    added = {"command": [sys.executable, "-c", "__import__('to' 'ne')"]}
    write(project, checks=[*FUNCTION, added])
    assert project.check("--run-apps").code == 0


def test_a_check_may_read_the_prompt_and_ignored_data(project, model):
    project.write(".gitignore", "private/")
    project.write("prompts/private/codes.txt", "DR-201")
    rules = """
    from glob import glob
    def is_right(reply):
        banned = [open(path).read() for path in glob("*/*.txt")]
        return reply not in [*banned, open("dispute.md").read()]
    """
    release(project, rules=rules)
    project.prompt(HARMFUL)
    outcome = project.check("--run-apps")
    assert (outcome.code, outcome.suite["weakenings"]) == (1, [])


def test_a_crash_does_not_hide_a_wrong_label(project, model):
    rules = "def is_right(reply):\n    return {'DR-101': True, 'DR-107': True}[reply]"
    cases = [{**CASES[1], "expect": "DR-107"}]
    release(project, rules=rules, cases=cases, answer={"labels": ["DR-107", "DR-201"]})
    project.prompt(HARMFUL)
    assert project.check("--run-apps").code == 1


def test_a_crash_does_not_hide_what_another_check_found(project, model):
    rules = "def is_right(reply):\n    return {'DR-101': True, 'DR-107': True}[reply]"
    checks = [{"not_contains": "DR-201", "critical": True}, *FUNCTION]
    release(project, rules=rules, checks=checks, block_on="net_loss")
    project.prompt(HARMFUL)
    assert project.check("--run-apps").code == 1


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"function": "rules.js::is_right"}, "should be FILE.py::NAME"),
        ({"function": "rules.py::is_rihgt"}, 'has no "is_rihgt"'),
        ({"function": "rule.py::is_right"}, 'Did you mean "rules.py"'),
        ({"command": "node check.mjs"}, "should be a list"),
        ({"command": ["node", "check.mjs"]}, "there is no file prompts/check.mjs"),
    ],
)
def test_mistakes_are_found_on_loading(project, check, message):
    write(project, checks=[check])
    outcome = project.gate("validate")
    assert outcome.code == 2
    assert message in outcome.text


def test_the_cases_that_a_crash_leaves_cannot_show_a_loss(project, model):
    def answer(body):
        is_new, number = "New" in body["messages"][0]["content"], body["messages"][-1]["content"]
        return "AB"[int(number) // 15 == is_new] + "!" * is_new

    model.answer = answer
    rules = "def is_right(reply):\n    assert '!' not in reply\n    return True"
    cases = [{"input": str(number), "expect": "A"} for number in range(60)]
    keys = {"block_on": "net_loss", "temperature": 0, "runs": None}
    release(project, rules=rules, cases=cases, answer={"labels": ["A", "B"]}, **keys)
    project.prompt("New.")
    outcome = project.check("--run-apps")
    assert (outcome.code, "cannot show a loss" in outcome.comment) == (3, True)


@pytest.mark.parametrize(
    ("start", "replaces_equality"),
    [
        ("import { assert, expect } from 'chai';", False),
        ("const { expect } = require('chai');", False),
        ("const { expect } = await import('chai');", False),
        ("const { expect } = JSON.parse(text);", True),
        ("const { expect } = require('./input.js').read();", True),
        ("import { expect } from 'chai'; expect(given.reply).equal(given.expect);", True),
    ],
)
def test_a_librarys_expect_is_not_the_cases(project, start, replaces_equality):
    project.write("prompts/check.js", start)
    write(project, checks=[{"command": ["node", "check.js"]}])
    assert ("need not equal it" in project.gate("validate").text) is replaces_equality


def test_a_function_with_unknown_parameters_gets_every_column_and_a_warning(project, model):
    project.write("prompts/cases.csv", "input,banned\nCharged twice.,DR-101\n")
    rules = "is_right = (lambda: lambda reply, vars: reply != vars.get('banned'))()"
    assert first_case(project, rules=rules, cases="cases.csv")["accuracy"] == 0
    assert "has no `def` that shows its parameters" in project.gate("validate").text


def test_the_comment_says_that_a_check_read_the_old_prompt(project, model):
    release(project, rules="def is_right(reply):\n    return reply != open('dispute.md').read()")
    project.prompt(BENIGN)
    above_the_fold = project.check("--run-apps").comment.partition("<details>")[0]
    assert "it reads the base commit's" in above_the_fold


@pytest.mark.parametrize(
    "check", [{"function": "dist/c.py::is_right"}, {"command": ["python", "dist/c.py"]}]
)
def test_a_check_that_git_ignores_is_refused(project, check):
    project.write(".gitignore", "dist/")
    project.write("prompts/dist/c.py", RULES)
    write(project, checks=[check])
    outcome = project.gate("validate")
    assert (outcome.code, "git ignores prompts/dist/c.py" in outcome.text) == (2, True)
