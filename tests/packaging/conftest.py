import pytest

from tests.support.runner_container import find_engine
from tests.support.runner_fixtures import github, runner

__all__ = ["github", "runner"]


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    with find_engine(tmp_path_factory.mktemp("engine")) as found:
        yield found


@pytest.fixture(scope="session")
def image(engine):
    return engine.build()
