import pytest

from tests.engine.world import World


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'tradewind.db'}"
    return request.getfixturevalue("postgres_server").new_database()


@pytest.fixture
def world(url, tmp_path):
    world = World(tmp_path, url)
    yield world
    world.store.close()
