"""What actionlint cannot know about our workflows, and that the image's locks are current."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.cli.action_output import REPORT_FOLDER
from gate.report.advice import ACCEPT_LABEL
from tests.support.runner import ACTION
from tests.support.runner_container import ROOT

COPIED = "gate/authoring/workflow.yml"
OWN = ".github/workflows/prompt-gate.yml"
FORKS, SHARDS, DRIFT = (f"examples/workflows/{name}.yml" for name in ("forks", "shards", "drift"))
ENTERPRISE = "examples/workflows/shards-enterprise.yml"


def load(path):
    return yaml.load((ROOT / path).read_text(), yaml.BaseLoader)


@pytest.mark.parametrize("path", [COPIED, OWN, SHARDS])
def test_each_gate_can_be_a_required_check(path):
    workflow = load(path)
    trigger = workflow["on"]["pull_request"]
    assert list(trigger) == ["types"]
    assert {"synchronize", "edited", "labeled", "unlabeled"} <= set(trigger["types"])
    assert {"merge_group", "push"} <= workflow["on"].keys()
    assert workflow["jobs"]["prompt-gate"].get("if") == ("always()" if path == SHARDS else None)
    assert ACCEPT_LABEL in workflow["concurrency"]
    # A merged pull request's github.ref is its target, whose refresh may be waiting.
    assert "${{ github.event.number || github.ref }}" in workflow["concurrency"]


@pytest.mark.parametrize("path", [COPIED, FORKS, SHARDS, DRIFT])
def test_workflows_use_only_declared_inputs_and_outputs(path):
    steps = [step for job in load(path)["jobs"].values() for step in job["steps"]]
    ours = [step for step in steps if step.get("uses") == "OWNER/prompt-gate@v0"]
    assert ours
    assert {name for step in ours for name in step.get("with", ())} <= ACTION["inputs"].keys()
    assert set(re.findall(r"outputs\.(\w+)", str(steps))) <= ACTION["outputs"].keys()


def test_the_fork_workflow_checks_out_and_runs_nothing_of_the_forks():
    checkout, gate, upload = load(FORKS)["jobs"]["prompt-gate-forks"]["steps"]
    assert upload["uses"].startswith("actions/upload-artifact@")
    assert checkout["with"] == {"persist-credentials": "false"}
    assert gate["uses"] == "OWNER/prompt-gate@v0"


def test_the_fork_workflow_replaces_no_check_and_no_other_event_displaces_its_label():
    forks, ordinary = load(FORKS), load(COPIED)
    assert list(forks["on"]) == ["pull_request_target"]
    assert not forks["jobs"].keys() & ordinary["jobs"].keys()
    assert forks["concurrency"].endswith("-${{ github.event.label.name }}")


@pytest.mark.parametrize("path", [COPIED, OWN, FORKS, SHARDS, ENTERPRISE, DRIFT])
def test_the_html_report_is_uploaded_after_a_failed_check_too(path):
    steps = [step for job in load(path)["jobs"].values() for step in job["steps"]]
    (upload,) = (s for s in steps if s.get("with", {}).get("name") == "prompt-gate-report")
    assert upload["with"]["path"] == f"{REPORT_FOLDER}/*/report.html"
    assert (upload["if"], upload["continue-on-error"]) == ("${{ !cancelled() }}", "true")


def test_the_enterprise_shards_differ_only_in_runners_and_artifacts():
    public, enterprise = load(SHARDS), load(ENTERPRISE)
    upload, download, report = (
        step
        for job in enterprise["jobs"].values()
        for step in job["steps"]
        if "-artifact@v3." in step["uses"]
    )
    assert upload["with"]["name"] == download["with"]["name"]
    for step in (upload, download, report):
        assert step["with"].keys() <= {"name", "path", "retention-days", "if-no-files-found"}
    for job in (*public["jobs"].values(), *enterprise["jobs"].values()):
        del job["runs-on"]
        job["steps"] = [step for step in job["steps"] if "-artifact@" not in step["uses"]]
    assert enterprise == public


def test_our_own_gate_edits_a_line_that_the_dockerfile_has():
    line = re.search(r"sed -i 's/\^(.*?)\$/ARG EXTRAS=local/'", (ROOT / OWN).read_text())[1]
    assert line in (ROOT / "Dockerfile").read_text().splitlines()


def test_the_manual_shows_the_workflow_that_init_writes():
    assert (ROOT / COPIED).read_text() in (ROOT / "docs/action.md").read_text()


def pins(name):
    text = (ROOT / f"image/{name}.txt").read_text()
    assert re.fullmatch(r"([\w.-]+==[\w.]+( \\\n +--hash=sha256:\w{64})+\n)+", text)
    return dict(re.findall(r"([\w.-]+)==(\S+)", text))


@pytest.mark.parametrize("name", ["build", "core", "local", "embeddings"])
def test_the_locks_satisfy_pyproject_by_name_version_and_hash_alone(name):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = settings["project"]["optional-dependencies"] | {
        "build": settings["build-system"]["requires"],
        "core": settings["project"]["dependencies"],
    }
    pinned = pins("core") | pins(name)
    for need in map(Requirement, wanted[name]):
        version = pinned.get(canonicalize_name(need.name))
        assert version and version in need.specifier, f"{need}: run image/lock.sh"
