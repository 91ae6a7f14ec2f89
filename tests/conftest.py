import os

import pytest

from tests.support import postgres
from tests.support.home import Home


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    yield home
    home.close()


@pytest.fixture
def airflow_home(tmp_path):
    """A home that is named by AIRFLOW_HOME."""
    home = Home(tmp_path / "airflow", "AIRFLOW_HOME")
    yield home
    home.close()


@pytest.fixture(scope="session")
def postgres_server():
    programs = postgres.find_programs()
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    server = postgres.Server(programs)
    yield server
    server.stop()
