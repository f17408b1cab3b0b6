"""How a release's generated fixtures were written, from its folders `project` and `change`:

    PYTHONPATH=. python tests/release/write_fixtures.py COMMIT

It exports that commit and runs again on the exported code, so no later code writes a fixture. The
model and GitHub are the simulated ones in that commit's tests/support.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import scenario

import gate
from tests.support.github_server import GitHubServer
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.runner import Runner


def save_json(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def write_project_files(release, project, model):
    release.copy_into(project, "project")
    written = ["baselines", "run.jsonl"]
    if release is scenario.FIRST:
        assert project.run("--class", "plumbing", "--record", "prompts/replies.jsonl").code == 0
        scenario.run_pytest(project, model, "--prompt-gate-record", "-p", "no:cacheprovider")
        written += ["prompts/replies.jsonl", "checks/recordings"]
    files = "--record", "run.jsonl", "--csv", release / "run.csv"
    recorded = project.run("--runs", 6, *files, *release.flags)
    assert recorded.code == 0, recorded.text
    save_json(release / "run.json", recorded.report)
    scenario.simulate(model)
    assert project.gate("refresh", *release.flags).code == 0
    project.commit("Release")
    for name in written:
        copy = shutil.copytree if (project.root / name).is_dir() else shutil.copy
        copy(project.root / name, release / "project" / name)


def write_comments(release, runner, model):
    project, github = runner.project, runner.github

    def run(*event):
        return runner.pull_request(*event).run(**release.inputs)

    model.reported_model = "sim-1-0613"  # This gives the verdicts a warning and a notice.
    release.edit_harmlessly(project)
    pull = runner.open_pull()
    assert run(pull, "opened").code == 0
    release.copy_into(project, "change")
    save_json(release / "check.json", project.check("--base", "HEAD^", *release.flags).report)
    assert run(runner.update(pull)).code == 1
    (release / "comment-blocking.txt").write_text(github.comment, "utf-8")
    save_json(release / "check-reused.json", run(pull).report)
    assert run(pull, "labeled", scenario.LABEL).code == 0
    (release / "comment-accepted.txt").write_text(github.comment, "utf-8")


def write_resume_files(release, project, state):
    """The call limit leaves each command unfinished."""
    for command, *flags in (["check", "--base", "HEAD~2"], ["refresh"]):
        project.gate(command, *flags, "--max-calls", 20, *release.flags)
        (saved,) = state.glob(f"{command}-*.jsonl")
        shutil.move(saved, release / f"resume-{command}.jsonl")


def write(release, folder):
    with ModelServer() as model, GitHubServer(folder / "origin.git") as github:
        os.environ.update(model.env, PROMPT_GATE_STATE_DIR=str(folder / "state"))
        scenario.simulate(model)
        project = Project(folder / "project")
        write_project_files(release, project, model)
        write_comments(release, Runner(github, project, folder / "runs"), model)
        if release is scenario.SECOND:
            write_resume_files(release, project, folder / "state")
            save_json(release / "compare.json", scenario.compare_report(project))
        names = {
            "commands": scenario.command_names(folder),
            "action": scenario.action_names(),
            "suite": scenario.suite_keys(folder),
            "pytest": scenario.plugin_names(folder, model),
        }
        save_json(release / "names.json", {part: sorted(found) for part, found in names.items()})


def run_on_export(commit):
    script = Path(__file__).resolve()
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=script.parents[2])
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        env = os.environ | {"PYTHONPATH": folder}
        subprocess.run([sys.executable, script, commit, folder], env=env, check=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        run_on_export(sys.argv[1])
    else:
        assert Path(gate.__file__).is_relative_to(sys.argv[2])
        with TemporaryDirectory() as name:
            write(scenario.RELEASES[sys.argv[1]], Path(name))
