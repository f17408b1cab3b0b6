"""Installed outside the checkout, it checks another repository."""

import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.support.project import HARMFUL, Project, git
from tests.support.runner_container import ROOT

pytestmark = pytest.mark.install


def pip(python, *args):
    done = subprocess.run([python, "-m", "pip", "--quiet", *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they are now, committed or not."""
    copy = Project(tmp_path_factory.mktemp("source"))
    for path in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(
        "\0"
    ):
        if (ROOT / path).is_file():
            (copy.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, copy.root / path)
    copy.commit()
    return copy.root


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_the_example(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    example = git(source / "prompts", "ls-files").splitlines()
    package = git(source, "ls-files", "gate").splitlines()
    assert held == {*package, *(f"gate/authoring/example/{name}" for name in example)}
    assert {
        "gate/authoring/workflow.yml",
        "gate/authoring/example/dispute-bounded.gate.yaml",
        "gate/report/html/templates/check.html",
    } <= held


@pytest.mark.parametrize("way", ["wheel", "git URL"])
def test_it_checks_another_repository(way, source, wheel, gated, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv/bin"
    pip(programs / "python", "install", wheel if way == "wheel" else f"git+{source.as_uri()}")
    gated.write("prompts/dispute.j2", HARMFUL)  # Jinja is rendered in the helper process.
    gated.suite(prompt="dispute.j2")
    command = [programs / "prompt-gate", "check", "--html", tmp_path / "report.html"]
    done = subprocess.run(command, cwd=gated.root, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "1 of 4 cases regressed" in done.stdout
    assert "DR-201" in (tmp_path / "report.html").read_text()
