import pytest

from tests.side_by_side.support import Desk


@pytest.fixture
def desk(project, model):
    """A repository whose main has a suite of 60 inputs with no labels, and a sound judge."""
    return Desk(project, model)
