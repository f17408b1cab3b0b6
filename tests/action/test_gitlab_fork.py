"""The GitLab example's script, where the pipeline runs in a fork."""

import os
import subprocess
import sysconfig

import yaml

from tests.support.github_server import REPOSITORY, TOKEN
from tests.support.project import BENIGN, git
from tests.support.runner_container import ROOT


def test_a_fork_is_compared_with_the_target_and_not_with_its_own_main(runner, github, tmp_path):
    runner.project.prompt(BENIGN.replace("DR-107", "DR-201"))
    runner.project.commit("The fork's main has the harmful edit")
    git(tmp_path, "clone", "-q", runner.project.root, "job")
    variables = {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "CI_SERVER_PROTOCOL": "http",
        "CI_SERVER_HOST": "127.0.0.1",
        "CI_SERVER_PORT": github.url.rpartition(":")[2],
        "CI_JOB_TOKEN": TOKEN,
        "CI_PROJECT_PATH": "someone/prompts",
        "CI_MERGE_REQUEST_PROJECT_PATH": REPOSITORY,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }
    jobs = yaml.safe_load((ROOT / "examples/workflows/gitlab-ci.yml").read_text())
    command = ["sh", "-ec", "\n".join(jobs["prompt-check"]["script"])]
    done = subprocess.run(
        command, cwd=tmp_path / "job", env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert "<failure" in (tmp_path / "job/prompt-gate.xml").read_text()
    assert TOKEN not in done.stdout + done.stderr
