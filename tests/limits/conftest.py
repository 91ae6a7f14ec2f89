from tests.authoring.conftest import configure, empty_home, load, runtime
from tests.engine.conftest import world

__all__ = ["configure", "empty_home", "load", "runtime", "world"]
