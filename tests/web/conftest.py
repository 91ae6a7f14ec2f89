import pytest

from tests.support.home import Home
from tests.support.web import Web


@pytest.fixture
def web(home):
    web = Web(home)
    yield web
    web.close()


@pytest.fixture(scope="module")
def shared_web(tmp_path_factory):
    """One for all of a module's tests. Its `.serve()` starts a real server."""
    home = Home(tmp_path_factory.mktemp("web") / "home")
    web = Web(home)
    yield web
    web.close()
    home.close()


@pytest.fixture
def client(web):
    """The admin's."""
    return web.client()
