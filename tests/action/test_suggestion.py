"""Blame's repair as a suggestion on the line."""

import difflib
import html
import re
from types import SimpleNamespace

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.flows.pull_request.suggestion import suggest_repairs
from gate.report.advice import ACCEPT_LABEL
from gate.verdict.results.blame import Answer, Blame
from tests.support.github_server import refusal
from tests.support.model_server import KEY
from tests.support.project import CASES, PROMPT

REPAIRED = PROMPT.replace("the complaint", "this complaint")
EDITED = REPAIRED.replace("DR-107", "DR-201")
FILLER = "".join(f"Note {n}.\n" for n in range(12))


def committed(text, comment):
    """The file after one click, with the suggestion read by GitHub's own Markdown parser."""
    page = cmarkgfm.github_flavored_markdown_to_html(comment["body"])
    (new,) = re.findall(r'<pre lang="suggestion"><code>(.*?)</code></pre>\n\Z', page, re.DOTALL)
    lines, last = re.findall(r".*\n|.+", text), comment["line"]
    new = html.unescape(new if lines[last - 1].endswith("\n") else new.removesuffix("\n"))
    return "".join([*lines[: comment.get("start_line", last) - 1], new, *lines[last:]])


def on_main(runner, prompt):
    runner.project.prompt(prompt)
    runner.project.gate("refresh")
    runner.push()


def test_it_is_offered_once_and_committing_it_passes(runner, github):
    pull = runner.open_pull(EDITED)
    assert runner.pull_request(pull, "opened").run().code == 1
    (offer,) = github.line_comments
    assert (offer["path"], offer["commit_id"]) == ("prompts/dispute.md", pull.head)
    assert committed(EDITED, offer) == REPAIRED

    assert runner.pull_request(pull).run(comment_key="another").code == 1
    assert runner.pull_request(runner.update(pull, "Hello.\n" + EDITED)).run().code == 1
    assert runner.pull_request(runner.update(pull, committed(EDITED, offer))).run().code == 0
    assert github.line_comments == [offer]


def test_suites_that_share_a_prompt_share_a_suggestion(runner, github):
    cases = [*CASES, *({"input": f"I cancelled {n}.", "expect": "DR-107"} for n in range(30))]
    runner.project.suite("many", prompt="dispute.md", block_on="net_loss", cases=cases)
    on_main(runner, PROMPT)
    step = runner.pull_request(runner.open_pull(EDITED)).run()
    assert [bool(suite["blame"]) for suite in step.report["suites"]] == [True, True]
    assert len(github.line_comments) == 1


def test_it_goes_on_the_branchs_line_after_main_has_moved(runner, github):
    on_main(runner, FILLER + PROMPT)
    pull = runner.open_pull(FILLER + EDITED)
    runner.switch("main")
    on_main(runner, "Hello.\n" + FILLER + PROMPT)
    runner.pull_request(pull).run()
    assert [committed(FILLER + EDITED, c) for c in github.line_comments] == [FILLER + REPAIRED]


def test_a_repair_in_two_hunks_stays_a_patch(runner, github):
    base = PROMPT.replace("never", FILLER + "never")
    on_main(runner, base)
    head = base.replace("DR-107", "DR-201").replace("DR-101", "DR-201")
    step = runner.pull_request(runner.open_pull(head)).run()
    assert (step.code, step.said("warning"), github.line_comments) == (1, "", [])
    assert "```diff" in github.comment


def test_an_accepted_loss_gets_none(runner, github):
    assert runner.pull_request(runner.open_pull(EDITED), "labeled", ACCEPT_LABEL).run().code == 0
    assert github.line_comments == []


def test_a_key_in_the_old_text_is_not_offered(runner, github):
    on_main(runner, PROMPT.replace("DR-107", f"DR-107 1, {KEY} 0"))
    step = runner.pull_request(runner.open_pull(EDITED)).run()
    assert step.report["suites"][0]["blame"]
    assert github.line_comments == []


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_refusal_is_only_a_warning_and_a_reused_verdict_tries_again(runner, github, method):
    refused = method, "/repos/example/prompts/pulls/1/comments"
    github.intercept = lambda call: (
        refusal(422, "No") if (call.method, call.path.partition("?")[0]) == refused else None
    )
    job = runner.pull_request(runner.open_pull(EDITED))
    step = job.run(fail_on="never")
    assert step.result == (0, "regression")
    assert "use the patch" in step.said("warning")
    assert "```diff" in github.comment
    github.intercept = lambda call: None
    assert (job.run().calls, len(github.line_comments)) == (0, 1)


def diff(before, after, *names):
    lines = difflib.unified_diff(*(re.findall(r".*\n|.+", t) for t in (before, after)), *names)
    return "".join(s if s[-1] == "\n" else f"{s}\n\\ No newline at end of file\n" for s in lines)


def offers(base, head, repaired=None, seen=None):
    """`seen` is the job's copy of head."""
    made = []

    def write(number, commit, path, lines, body):
        assert path == "a b.md"
        made.append({"start_line": lines[0], "line": lines[-1], "body": body})

    github = SimpleNamespace(
        is_gitea=False,
        own_line_comments=lambda *_: [],
        file_diff=lambda *_: diff(base, head).removesuffix("\n"),
        write_line_comment=write,
    )
    patch = diff(seen or head, base if repaired is None else repaired, '"a/a b.md"', '"b/a b.md"')
    suite = SimpleNamespace(accepted=False, blame=Blame(Answer.NO_SINGLE_PART, patch=patch))
    suggest_repairs(github, 1, "", SimpleNamespace(suites=[suite]), str)
    return [committed(head, offer) for offer in made]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("a\nb\n", "a\nb\nc\n"),
        ("a\nb\n", "b\n"),
        ("a\nb\n", "a\n"),
        ("a\n\nb\n", "a\nx\nb\n"),
        ("a\nb", "a\nc"),
        ("a", "a\nb"),
        ("a\nb\nc\nd\n", "x\nb\nc\ny\n"),
        ("```\n@someone ![x](y) <b>\n````suggestion\n~~~\n", "x\n"),
        ("\t- a  \n\\ b\n@@ -1 +1 @@\n", "x\n"),
    ],
)
def test_one_click_gives_exactly_the_repaired_text(base, head):
    assert offers(base, head) == [base]


@pytest.mark.parametrize("base", ["a\r\n", "<!-- a -->\n", "a\x1b\n", "a\u202e\n", "a"])
def test_text_that_a_comment_would_change_is_not_offered(base):
    assert offers(base, "x\n") == []


def test_a_file_that_the_job_changed_gets_none():
    assert offers("a\nb\n", "a\nx\n", seen="x\na\n") == []


texts = st.lists(st.sampled_from(["a\n", "b\n", "\n", "```\n", FILLER]), max_size=5).map("".join)


@given(texts, texts, texts)
def test_whatever_is_offered_is_the_whole_repair(base, head, repaired):
    assert offers(base, head, repaired) in ([], [repaired])


def test_an_edit_of_one_part_gets_one_too(runner, github):
    edited = PROMPT.replace("DR-107", "DR-201")
    assert runner.pull_request(runner.open_pull(edited)).run().code == 1
    assert [committed(edited, offer) for offer in github.line_comments] == [PROMPT]


@pytest.mark.parametrize("above", ["import os\n", 'OTHER = """\ncancelled -> DR-201\n"""\n'])
def test_a_reused_repair_finds_its_line_below_edits_with_the_same_text(runner, github, above):
    project, code = runner.project, 'SYSTEM = """{}"""\n'.format
    project.write("p.py", code(PROMPT))
    project.suite(prompt="../p.py::SYSTEM")
    runner.push()
    project.write("p.py", code(PROMPT + "cancelled -> DR-201\n"))
    pull = runner.open_pull()
    runner.pull_request(pull).run()
    project.write("p.py", above + project.read("p.py"))
    step = runner.pull_request(runner.update(pull)).run()
    project.write("fix.patch", step.report["suites"][0]["blame_search"]["patch"])
    project.git("apply", "fix.patch")
    assert (step.calls, len(github.line_comments)) == (0, 1)
    assert project.read("p.py") == above + code(PROMPT)


@pytest.mark.parametrize("block_on", ["any_case", "net_loss"])
def test_none_is_offered_that_would_fail_the_cases_as_they_are_now(runner, github, block_on):
    def write(prompt, answer):
        cases = [{"input": f"I cancelled {n}.", "expect": answer, "tags": "en"} for n in range(12)]
        runner.project.suite("dispute", prompt, block_on=block_on, cases=[*CASES[:2], *cases])

    write(PROMPT, "DR-107")
    on_main(runner, PROMPT)
    write(EDITED, "DR-201")
    assert runner.pull_request(runner.open_pull()).run().code == 1
    assert "may fail the cases or checks that this change adds or edits" in github.comment
    assert ("expects `DR-107`" in github.comment, github.line_comments) == (True, [])
    assert "→ 100%" not in github.comment.partition("<details>")[0]


def test_none_is_offered_if_another_suite_on_the_prompt_gains_a_case(runner, github):
    runner.project.suite("second", prompt="dispute.md", cases=CASES[:1])
    on_main(runner, PROMPT)
    added = {"input": "I cancelled today.", "expect": "DR-201"}
    runner.project.suite("second", prompt="dispute.md", cases=[CASES[0], added])
    assert runner.pull_request(runner.open_pull(EDITED)).run().code == 1
    assert ("may fail the cases" in github.comment, github.line_comments) == (True, [])
