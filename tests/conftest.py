import contextlib
import os

import pytest

from tests.support.home import Home
from tests.support.services import MySQL, Postgres, Redis
from tradewind.store.store import Store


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


def _missing(kind):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {kind.name}: run `.ci/services start`")


def _shared_or_own(kind):
    if server := kind.shared():
        yield server
    elif kind.programs() and kind is not MySQL:
        # MySQL takes too long to start for each process of a test run to have its own.
        with kind(durable=False) as server:
            yield server
    else:
        _missing(kind)


@pytest.fixture(scope="session")
def postgres_server():
    for server in _shared_or_own(Postgres):
        yield server
        server.drop_databases()


@pytest.fixture(scope="session")
def mysql_server():
    for server in _shared_or_own(MySQL):
        yield server
        server.drop_databases()


@pytest.fixture(scope="session")
def redis_server():
    yield from _shared_or_own(Redis)


@pytest.fixture
def redis_url(redis_server):
    return redis_server.new_database()


@pytest.fixture(scope="session")
def new_database(request, tmp_path_factory):
    """Gives the URL of an empty database on "sqlite", "postgresql" or "mysql"."""

    def new_database(kind):
        if kind == "sqlite":
            return f"sqlite:///{tmp_path_factory.mktemp('database') / 'tradewind.db'}"
        return request.getfixturevalue({"postgresql": "postgres_server", "mysql": "mysql_server"}[kind]).new_database()

    return new_database


@pytest.fixture
def private_server():
    """Starts a server that the test may stop or cut off, as in `private_server(Postgres, password="secret")`."""
    with contextlib.ExitStack() as servers:
        yield lambda kind, **options: servers.enter_context(kind(**options)) if kind.programs() else _missing(kind)


@pytest.fixture(scope="session")
def _spare_databases():
    return {"postgresql": [], "mysql": []}


@pytest.fixture
def blank_database(new_database, _spare_databases, tmp_path):
    """As `new_database`, but it may have Tradewind's tables already, which take seconds to make on MySQL."""
    taken = []

    def blank_database(kind):
        if not _spare_databases.get(kind):
            url = new_database(kind)
        else:
            store = Store(url := _spare_databases[kind].pop(), tmp_path)
            with store.write() as transaction:
                transaction.history.remove_everything()
                transaction.connection.exec_driver_sql(
                    "UPDATE head SET revision = 0, term = 0, holder = NULL, expires_at = NULL"
                )
            store.close()
        taken.append((kind, url))
        return url

    yield blank_database
    for kind, url in taken:
        _spare_databases.get(kind, []).append(url)


@pytest.fixture(scope="session", autouse=True)
def _database_of_every_home(new_database):
    """With TEST_DATABASE=postgresql or mysql, each home has a database on that server in place of SQLite."""
    make = Home.__init__

    def make_on_server(home, *words, **options):
        make(home, *words, **options)
        home.set(database__url=new_database(os.environ["TEST_DATABASE"]))

    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("TEST_DATABASE"):
            patch.setattr(Home, "__init__", make_on_server)
        yield
