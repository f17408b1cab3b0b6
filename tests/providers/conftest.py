import importlib

import pytest

from tests.support.project import CASES, Project


@pytest.fixture
def folder(_isolated, model, tmp_path):
    """A project with the suite `dispute`, cut to its first case."""
    importlib.import_module("httpcore2")  # Or the first call's short timeout would pay for it.
    project = Project(tmp_path / "project")
    project.suite(cases=CASES[:1])
    return project
