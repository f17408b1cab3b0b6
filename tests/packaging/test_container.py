"""The Dockerfile, built and run as a runner would, with GitHub and the model on loopback."""

import os
import subprocess
from tempfile import TemporaryDirectory

import pytest
import yaml

from tests.support.github_server import REPOSITORY, TOKEN
from tests.support.project import BENIGN, HARMFUL, PROMPT
from tests.support.runner import OWNER, snapshot
from tests.support.runner_container import ROOT

pytestmark = pytest.mark.container

PYTHON = "/opt/prompt-gate/bin/python"
USER = os.geteuid() or OWNER


def give_away(folder):
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, USER, -1)


def can_commit(workspace):
    """As its owner, in a faithful copy: pytest's own folders are closed to other users."""
    git = "git -c user.name=Test -c user.email=test@localhost"
    script = f"date > later.txt && {git} add -A && {git} commit -qm Later && {git} clean -qfdx"
    with TemporaryDirectory() as folder:
        os.chown(folder, USER, -1)
        subprocess.run(["cp", "-a", workspace, folder], check=True)
        place = {"cwd": f"{folder}/{workspace.name}", "env": os.environ | {"HOME": folder}}
        return subprocess.run(["sh", "-c", script], user=USER, **place).returncode == 0


def test_red_then_green_then_a_pushed_baseline(runner, github, model, engine, image):
    def run(job, **inputs):
        job.env |= model.env | {"PYTHONPATH": str(job.workspace)}
        give_away(job.folder)
        before = snapshot(job.workspace)
        step = job.run_container(engine, image, **inputs)
        assert before.items() <= snapshot(job.workspace).items()
        assert {owner for _, _, owner in snapshot(job.workspace).values()} == {USER}
        assert not snapshot(job.folder / "home")
        assert can_commit(job.workspace)
        return step

    for name in ("yaml.py", "jinja2.py", "gate/__init__.py"):
        runner.project.write(name, "raise SystemExit(99)")
    runner.project.write("prompts/dispute.j2", "{% include 'dispute.md' %}")
    runner.project.suite(prompt="dispute.j2")  # Jinja is rendered in the helper process.
    runner.push()

    pull = runner.open_pull(HARMFUL)
    red = run(runner.pull_request(pull, "opened"))
    assert red.result == (1, "regression"), red.log
    assert "1 of 4 cases regressed" in github.comment
    first = github.comments[0]["id"]

    green = run(runner.pull_request(runner.update(pull, BENIGN)))
    assert green.result == (0, "pass"), green.log
    assert [comment["id"] for comment in github.comments] == [first]
    assert "✅" in github.comment

    merged = runner.merge(pull)
    # With no token, the push can only have used the checkout's credential.
    refreshed = run(runner.pushed(), github_token="")
    assert refreshed.result == (0, "pass"), refreshed.log
    assert runner.origin.edited(merged) == ["baselines/dispute.json"]


def test_the_gitlab_example_checks_and_refreshes(runner, github, model, engine, image):
    jobs = yaml.safe_load((ROOT / "examples/workflows/gitlab-ci.yml").read_text())
    variables = model.env | {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_DEFAULT_BRANCH": "main",
        "CI_SERVER_PROTOCOL": "http",
        "CI_SERVER_HOST": "127.0.0.1",
        "CI_SERVER_PORT": github.url.rpartition(":")[2],
        "CI_PROJECT_PATH": REPOSITORY,
        "CI_MERGE_REQUEST_PROJECT_PATH": REPOSITORY,
        "PROMPT_GATE_PUSH_TOKEN": TOKEN,
    }

    def run(name, commit):
        folder = runner.job(
            "push", commit=commit, fetch=("--quiet",), credential="config"
        ).workspace
        give_away(folder)
        place = {"mounts": {folder: "/builds/project"}, "workdir": "/builds/project"}
        script = "\n".join(jobs[name]["script"])
        return folder, engine.run(
            image, "-ec", script, entrypoint="/bin/sh", env=variables, **place
        )

    pull = runner.open_pull(HARMFUL)
    folder, checked = run("prompt-check", pull.head)
    assert checked.returncode == 1, checked.stderr
    assert "<failure" in (folder / "prompt-gate.xml").read_text()
    merged = runner.merge(runner.update(pull, PROMPT + "Be kind.\n"))
    _, refreshed = run("prompt-refresh", merged)
    assert refreshed.returncode == 0, refreshed.stderr
    assert runner.origin.edited(merged) == ["baselines/dispute.json"]


def installed(engine, image):
    listed = engine.run(image, "-m", "pip", "freeze", "--exclude=prompt-gate", entrypoint=PYTHON)
    return {line.lower().replace("_", "-") for line in listed.stdout.split()}


def locked(*names):
    lines = [line for n in names for line in (ROOT / f"image/{n}.txt").read_text().splitlines()]
    return {line.split()[0] for line in lines if "==" in line}


def test_the_image_is_a_command_with_only_the_pinned_core(engine, image):
    config = engine.config(image)
    assert not config.get("User")
    assert config["Entrypoint"][0].startswith("/")
    assert engine.run(image, "--version").stdout.startswith("prompt-gate ")
    assert installed(engine, image) == locked("core")


def test_extras_add_the_local_libraries(engine):
    image = engine.build(EXTRAS="local,embeddings")
    assert installed(engine, image) == locked("core", "local", "embeddings")
    imports = "import gate.providers.local.t5, ctranslate2, onnxruntime, huggingface_hub"
    done = engine.run(image, "-c", imports, entrypoint=PYTHON)
    assert done.returncode == 0, done.stderr
