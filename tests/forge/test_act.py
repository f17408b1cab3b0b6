"""The workflows that `init` writes, run by act against the stand-in for GitHub.

act has no Docker here, so the composite action takes the place of the Docker action. The tier
`container` runs the image.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from gate.authoring.workflow import PATH, PLACEHOLDER
from tests.forge.tools import ROOT, WHEELS, program
from tests.support.github_server import TOKEN
from tests.support.project import PROMPT
from tests.support.runner import Runner

pytestmark = pytest.mark.forge
CASES = "input,expect\nCharged twice.,DR-101\nI cancelled.,DR-107\nIt was stolen.,DR-201\n"
EDITED = PROMPT.replace("the complaint", "this complaint").replace("DR-107", "DR-201")
APP = """\
from pathlib import Path

def classify(text):
    rules = [line.split(" -> ") for line in Path("app/rules.txt").read_text().splitlines()[1:]]
    return next(label for word, label in rules if word in text)
"""
STAND_INS = {
    "actions/checkout@v7": 'cp -a "$CHECKOUT/." .',
    "actions/setup-python@v6": f'"{sys.executable}" -m venv "$RUNNER_TEMP/python"\n'
    'echo "$RUNNER_TEMP/python/bin" >> "$GITHUB_PATH"',
    "actions/upload-artifact@v6": 'cp ${{ inputs.path }} "$UPLOADS"',
}


@pytest.fixture
def act(tmp_path, model):
    """Runs the workflow in a job's checkout. Returns act's exit code and its log."""
    actions = {PLACEHOLDER: tmp_path / "actions/ours"}
    for name in ("gate", "apps", "image"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, actions[PLACEHOLDER] / name, ignore=ignore)
    composite = (ROOT / "apps/action.yml").read_text().replace("/run.sh", "/apps/run.sh")
    (actions[PLACEHOLDER] / "action.yml").write_text(composite)
    for name, script in STAND_INS.items():
        actions[name] = tmp_path / name
        actions[name].mkdir()
        runs = {"using": "composite", "steps": [{"shell": "bash", "run": script, "if": "always()"}]}
        action = {"name": name, "inputs": {"path": {}}, "runs": runs}
        (actions[name] / "action.yml").write_text(yaml.safe_dump(action))

    def run(job):
        passed = "SERVER_URL", "API_URL", "GRAPHQL_URL", "REPOSITORY", "REF"
        variables = {f"GITHUB_{name}": job.env[f"GITHUB_{name}"] for name in passed} | {
            "SHA_REF": job.env["GITHUB_SHA"],
            "CHECKOUT": job.workspace,
            "UPLOADS": job.folder,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": WHEELS,
            "OPENAI_BASE_URL": model.env["SIM_BASE_URL"],
        }
        secrets = {"GITHUB_TOKEN": TOKEN, "OPENAI_API_KEY": model.env["SIM_API_KEY"]}
        command = [
            *(program("act"), job.env["GITHUB_EVENT_NAME"], "--workflows", PATH),
            *("--eventpath", job.folder / "workflow/event.json"),
            *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--no-skip-checkout", "--action-offline-mode", "--no-cache-server"),
            *("--artifact-server-addr", "127.0.0.1"),
            *(f"--local-repository={name}={folder}" for name, folder in actions.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
        ]
        env = {"PATH": os.environ["PATH"], "HOME": job.folder / "home"}
        done = subprocess.run(
            command,
            cwd=job.workspace,
            env=env | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        return done.returncode, done.stdout + done.stderr

    return run


def start(project, github, folder, *arguments):
    project.write("app/rules.txt", PROMPT)
    project.write("cases.csv", CASES)
    project.commit()
    started = project.gate("init", *arguments, "--cases", "cases.csv")
    assert started.code == 0, started.text
    return Runner(github, project, folder / "runs")


def assert_blocks(act, runner):
    runner.switch("main")
    runner.project.write("app/rules.txt", EDITED)
    job = runner.pull_request(runner.open_pull(), "opened", credential=None)
    code, log = act(job)
    assert (code, re.findall(r"exit status (\d+)", log)[:1]) == (1, ["1"]), log
    assert (job.folder / "report.html").exists(), log
    assert "❌" in runner.github.comment
    assert "Traceback" not in log


def test_a_prompts_workflow_records_a_baseline_and_then_blocks(act, project, github, tmp_path):
    runner = start(project, github, tmp_path, "app/rules.txt", "--model", "sim-1")
    code, log = act(runner.pushed())
    assert code == 0, log
    assert len(json.loads(runner.origin.read("baselines/rules.json"))["cases"]) == 3
    assert_blocks(act, runner)
    (offer,) = github.line_comments
    assert offer["body"].endswith("```suggestion\ncancelled -> DR-107\n```")


def test_an_applications_workflow_installs_it_and_blocks(act, project, github, tmp_path):
    project.write("app/main.py", APP)
    project.write("requirements.txt", "tabulate\n")
    runner = start(project, github, tmp_path, "--function", "app/main.py::classify")
    assert_blocks(act, runner)
