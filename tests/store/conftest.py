import pytest

from tests.engine.world import World


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def kind(request):
    return request.param


@pytest.fixture
def url(kind, new_database):
    """Of a database with no tables."""
    return new_database(kind)


@pytest.fixture
def world(kind, blank_database, tmp_path):
    world = World(tmp_path, blank_database(kind))
    yield world
    world.store.close()
