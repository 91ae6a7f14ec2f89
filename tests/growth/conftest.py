import pytest

from tests.engine.world import World


@pytest.fixture
def new_world(tmp_path_factory):
    worlds = []

    def make():
        worlds.append(World(tmp_path_factory.mktemp("world")))
        return worlds[-1]

    yield make
    for world in worlds:
        world.store.close()
