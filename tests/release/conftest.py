"""What each release wrote and offered must keep working. Never edit the fixtures."""

import pytest

from tests.release.scenario import RELEASES, simulate
from tests.support.runner_fixtures import github

__all__ = ["github"]


@pytest.fixture(params=RELEASES)
def release(request):
    """Each release in turn. Mark a test with `scenario.only` to choose one."""
    return RELEASES[request.param]


@pytest.fixture
def released(release, project, model):
    """A repository whose main has the suites, baselines and recordings of the release."""
    simulate(model)
    release.copy_into(project, "project")
    project.commit()
    return project
