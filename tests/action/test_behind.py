"""A branch that is behind its target is judged by what merging it would give."""

import shutil

import pytest

from gate.flows.prepare.local_base import local_trees
from gate.flows.workspace import open_workspace
from tests.support.project import BENIGN, CASES, PROMPT, git, run_gate
from tests.support.runner import read_commands, snapshot

FILE = "prompts/dispute.md"
MORE = [*CASES, {"id": "C5", "input": "A refund, stolen.", "expect": "DR-201"}]
BAD = "refund -> DR-104\n"
"""Only the case C5 catches it."""
UNSEEN = BENIGN + BAD


def gain_cases(runner, text=None):
    runner.switch("main")
    runner.project.suite(cases=MORE, text=text)
    return runner.push()


def branch_alone(runner, pull):
    """GitHub starts the run for its trial merge, and the workflow checks out `head.sha`."""
    ref = f"refs/pull/{pull.number}/merge"
    env = {"GITHUB_SHA": runner.origin.merge(pull.target, pull.head, ref)}
    return runner.job("pull_request", {"pull_request": pull.json()}, ref, pull.head, env=env)


def with_commit_on_top(runner, pull):
    job = branch_alone(runner, pull)
    git(job.workspace, "commit", "-q", "--allow-empty", "-m", "Format")
    return job


def pushed(runner, pull):
    runner.origin.git("update-ref", "refs/heads/topic", pull.head)
    return runner.pushed("topic")


def trial_merge(runner, pull):
    return runner.pull_request(pull)


def as_data(runner, pull):
    return runner.pull_request_target(pull)


@pytest.mark.parametrize("start", [branch_alone, with_commit_on_top, pushed])
@pytest.mark.parametrize(("prompt", "verdict"), [(UNSEEN, "regression"), (BENIGN, "pass")])
def test_the_cases_that_the_target_has_gained_count(runner, start, prompt, verdict):
    pull = runner.open_pull(prompt)
    main = gain_cases(runner)
    job = start(runner, pull)
    before = snapshot(job.workspace / ".git")
    step = job.run()
    assert (step.outputs["verdict"], step.report["base_commit"]) == (verdict, main)
    assert "behind main, which has changed prompts/dispute.gate.yaml" in step.said("notice")
    assert snapshot(job.workspace / ".git") == before


def test_what_the_target_changed_is_not_charged_to_the_branch(runner, model):
    pull = runner.open_pull()
    gain_cases(runner, UNSEEN)
    assert (branch_alone(runner, pull).run().result, model.calls) == ((0, "skipped"), [])


def test_a_target_that_changed_no_suite_changes_nothing(runner):
    base, pull = runner.origin.tip(), runner.open_pull(BENIGN)
    runner.switch("main")
    runner.project.write("README.md", "Hello")
    runner.push()
    report = branch_alone(runner, pull).run().report
    assert (report["verdict"], report["base_commit"], report["notices"]) == ("pass", base, [])


@pytest.mark.parametrize("ignored", [False, True])
def test_a_prompt_that_an_earlier_step_wrote_is_the_one_measured(runner, model, ignored):
    if ignored:
        runner.project.git("rm", "-q", "--cached", FILE)
        runner.project.write(".gitignore", FILE)
        runner.push()
    pull = runner.open_pull()
    gain_cases(runner)
    job = branch_alone(runner, pull)
    (job.workspace / FILE).write_text(BENIGN)
    job.run()
    sent = {
        (b["messages"][0]["content"].strip(), b["messages"][-1]["content"]) for b in model.bodies
    }
    assert (BENIGN.strip(), MORE[-1]["input"]) in sent


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target"])
def test_a_conflict_is_said(runner, github, event):
    base, pull = runner.origin.tip(), runner.open_pull(UNSEEN)
    gain_cases(runner, PROMPT + "Be kind.\n")
    commit = pull.head if event == "pull_request" else None
    step = runner.job(event, {"pull_request": pull.json()}, commit=commit).run()
    assert step.report["base_commit"] == base
    assert "judged by the older suites" in github.comment


@pytest.mark.parametrize("start", [branch_alone, trial_merge, as_data])
def test_annotations_and_the_patch_fit_the_branch(runner, start):
    pull = runner.open_pull(UNSEEN)
    gain_cases(runner, PROMPT.replace("twice", "One.\nTwo.\ntwice").replace("never", "A.\nnever"))
    step = start(runner, pull).run()
    assert {p["line"] for name, p, _ in read_commands(step.log) if name == "error"} == {"7"}
    runner.switch(f"refs/pull/{pull.number}/head")
    runner.project.git("apply", (step.workspace / step.outputs["report"]).with_name("fix.patch"))
    assert runner.project.read(FILE) == BENIGN


def test_shards_and_their_merge_agree_though_the_target_moves(runner, tmp_path):
    pull = runner.open_pull(UNSEEN)
    main = gain_cases(runner)
    *shards, merge = (branch_alone(runner, pull) for _ in range(3))
    (tmp_path / "shards").mkdir()
    for number, job in enumerate(shards, 1):
        report = job.run(shard=f"{number}/2").outputs["report"]
        shutil.copy(job.workspace / report, tmp_path / "shards")
        runner.project.suite(cases=[*MORE, {"input": f"twice {number}", "expect": "DR-101"}])
        runner.push()
    step = merge.run(merge=tmp_path / "shards")
    assert (step.result, step.report["base_commit"]) == ((1, "regression"), main)


def write_app(project, first="1", last="'yes'", inputs="a"):
    lines = f"import os\nFIRST = {first}\n\n\ndef answer(text):\n"
    record = "    open(os.environ['RAN_IN'], 'a').write(f'{FIRST} {os.getcwd()}\\n')\n"
    project.write("app.py", f"{lines}{record}    return {last}\n")
    cases = [{"input": text, "expect": "yes"} for text in inputs]
    project.write("app.gate.yaml", {"app": {"function": "app.py::answer"}, "cases": cases})


@pytest.mark.parametrize("first", ["1", "2"], ids=["only cases moved", "code moved too"])
def test_an_application_runs_as_merged(runner, tmp_path, monkeypatch, first):
    monkeypatch.setenv("RAN_IN", str(tmp_path / "ran"))
    write_app(runner.project)
    runner.push()
    write_app(runner.project, last="'yes' if text == 'a' else 'no'")
    pull = runner.open_pull()
    runner.switch("main")
    write_app(runner.project, first, inputs="ab")
    runner.push()
    step = branch_alone(runner, pull).run(run_apps="true")
    assert step.result == (1, "regression")
    ran = (tmp_path / "ran").read_text().splitlines()
    assert {line.split()[0] for line in ran} == {first}
    assert (f"1 {step.workspace}" in ran) == (first == "1")
    assert ("temporary checkout of that merge" in step.said("notice")) == (first == "2")
    assert {p["line"] for name, p, _ in read_commands(step.log) if name == "error"} == {"7"}


@pytest.mark.parametrize("flags", [(), ("--base", "main")])
def test_the_command_line_merges_uncommitted_work_too(gated, flags):
    gated.git("branch", "topic")
    gated.suite(cases=MORE, text="First.\n" + PROMPT)
    main = gated.commit()
    gated.git("switch", "-q", "topic")
    gated.prompt(UNSEEN)
    before, patch = snapshot(gated.root), gated.root.parent / "fix.patch"
    checked = gated.check("--patch", patch, *flags)
    assert (checked.moved, checked.report["base_commit"]) == ({"C5": "regressed"}, main)
    assert (checked.suite["blame"][0]["line"], snapshot(gated.root)) == (7, before)
    assert "note: This branch is behind main" in checked.out
    gated.git("apply", patch)
    assert gated.check(*flags).report["verdict"] == "pass"


def test_an_edit_on_the_target_follows_a_prompt_that_the_branch_renamed(gated):
    gated.git("branch", "topic")
    gated.prompt(BENIGN)
    gated.commit()
    gated.git("switch", "-q", "topic")
    (gated.root / FILE).rename(gated.root / "prompts/new.md")
    gated.suite(prompt="new.md")
    (gated.root / FILE).unlink()
    head = local_trees(open_workspace(gated.root), None).head
    assert (head.read("prompts/new.md"), FILE in head.paths()) == (BENIGN.encode(), False)


@pytest.mark.parametrize("option", ["--depth=5", "--filter=blob:none"])
def test_a_clone_of_one_branch_is_merged_with_the_fetched_target(gated, tmp_path, option):
    gated.git("config", "uploadpack.allowFilter", "true")
    gated.git("switch", "-qc", "topic")
    gated.prompt(UNSEEN)
    gated.commit()
    gated.git("switch", "-q", "main")
    gated.suite(cases=MORE, text="First.\n" + PROMPT)
    gated.commit()
    git(
        tmp_path, "clone", "-q", option, "--single-branch", "-b", "topic", gated.root.as_uri(), "ci"
    )
    git(tmp_path / "ci", "fetch", "-q", "origin", "main")
    checked = run_gate(tmp_path / "ci", "check", "--base", "FETCH_HEAD")
    assert (checked.code, "C5" in checked.out) == (1, True), checked.text
