import pytest

from tests.support.home import Home
from tests.why.bench import Bench


@pytest.fixture(scope="module")
def scheduled_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("why") / "home")
    home.start_scheduler()
    yield home
    home.close()


@pytest.fixture
def live(scheduled_home):
    """A home with a scheduler, which the tests of a module share. Each uses DAG ids of its own."""
    return Bench(scheduled_home)


@pytest.fixture
def alone(home):
    """A new home with no scheduler."""
    return Bench(home)
