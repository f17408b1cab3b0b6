"""Fixtures for the folders whose tests need GitHub. Their conftest.py imports these."""

import pytest

from tests.support.github_server import GitHubServer
from tests.support.runner import Runner

_BASELINE = "baselines/dispute.json"
_recorded = {}


@pytest.fixture
def github(_isolated, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # Every client would load it, to no purpose.
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with GitHubServer(tmp_path / "origin.git") as server:
        yield server


@pytest.fixture
def runner(github, project, model, tmp_path):
    """GitHub's main has the suite `dispute` and its baseline, which is recorded only once."""
    project.suite()
    if not _recorded:
        assert project.gate("refresh").code == 0
        _recorded[_BASELINE] = project.read(_BASELINE).encode()
        model.calls.clear()
    project.write(_BASELINE, _recorded[_BASELINE])
    return Runner(github, project, tmp_path / "runs")
