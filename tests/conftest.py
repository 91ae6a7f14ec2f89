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
def _borrow_database(new_database, tmp_path_factory):
    spares, folder = {"postgresql": [], "mysql": []}, tmp_path_factory.mktemp("locks")

    @contextlib.contextmanager
    def borrow(kind):
        if spares.get(kind):
            with contextlib.closing(Store(url := spares[kind].pop(), folder)) as store, store.write() as transaction:
                transaction.history.remove_everything()
                transaction.connection.exec_driver_sql(
                    "UPDATE head SET revision = 0, term = 0, holder = NULL, expires_at = NULL"
                )
        else:
            url = new_database(kind)
        yield url
        spares.get(kind, []).append(url)

    return borrow


@pytest.fixture
def blank_database(_borrow_database):
    """As `new_database`, but it may have Tradewind's tables already, which take seconds to make on MySQL."""
    with contextlib.ExitStack() as borrowed:
        yield lambda kind: borrowed.enter_context(_borrow_database(kind))


@pytest.fixture(scope="session", autouse=True)
def _database_of_every_home(_borrow_database):
    """With TEST_DATABASE=postgresql or mysql, each home has a database on that server in place of SQLite."""
    make, close = Home.__init__, Home.close

    def make_on_server(home, *words, **options):
        make(home, *words, **options)
        home.borrowed = contextlib.ExitStack()
        home.set(database__url=home.borrowed.enter_context(_borrow_database(os.environ["TEST_DATABASE"])))

    def close_and_give_back(home):
        with home.borrowed:
            close(home)

    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("TEST_DATABASE"):
            patch.setattr(Home, "__init__", make_on_server)
            patch.setattr(Home, "close", close_and_give_back)
        yield
