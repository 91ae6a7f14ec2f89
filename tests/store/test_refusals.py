"""A database that cannot be used is told of in one line, with the remedy and without the password."""

import socket
import sys
import uuid
from urllib.parse import quote

import pytest
from sqlalchemy import make_url

from tests.support.home import error_of, wait_until
from tests.support.services import Postgres
from tradewind.model.errors import ConfigError
from tradewind.store.database import Database, StoreError
from tradewind.store.store import Store

PASSWORD = "hunt@er:/?#%41 é🙂'2"
on_servers = pytest.mark.parametrize("kind", ["postgresql", "mysql"])


def refusal(url, folder, error=ConfigError):
    with pytest.raises(error) as raised:
        Store(url, folder)
    [line] = str(raised.value).splitlines()
    assert "hunt" not in line and "tests-password" not in line
    return line


def changed(url, **parts):
    return make_url(url).set(**parts).render_as_string(hide_password=False)


@pytest.fixture
def server(kind, request):
    return request.getfixturevalue({"postgresql": "postgres_server", "mysql": "mysql_server"}[kind])


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("hunter2", "is not a URL"),
        ("postgresql://me:hunter2/db", "is not a URL"),
        ("postgresql://me:hunter\udcff@127.0.0.1:1/db", "is not a URL"),
        ("postgresql://me:a@hunter2@127.0.0.1/db", "as %40"),
        ("mysql://me:a@127.0.0.1/hunter2@127.0.0.1/db", "as %40"),
        ("mssql+pyodbc://me:hunter2@127.0.0.1/db", "Use sqlite, postgresql or mysql"),
        ("mysql://me:hunter2@127.0.0.1", "names no database"),
        ("mysql://me:hunter2@127.0.0.1:99999/db", "between 1 and 65535"),
        ("mysql://me@127.0.0.1/db?pasword=hunter2", "The options are"),
        ("mysql://me@127.0.0.1/db?connect_timeout=soon", "number of seconds"),
        ("mysql://me@127.0.0.1/db?ssl_mode=sometimes", "Choose from"),
        ("mysql://me@127.0.0.1/db?ssl_ca=/nowhere", "Name PEM files"),
        ("postgresql://me@127.0.0.1:1/db?pasword=hunter2", "Correct the URL's options"),
        ("sqlite:///relative.db", "the whole path"),
    ],
)
def test_a_wrong_url(url, words, tmp_path):
    assert words in refusal(url, tmp_path)


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"), [("postgres", "psycopg", "postgres"), ("mysql", "pymysql", "mysql")]
)
def test_a_missing_driver(scheme, driver, extra, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, f"tradewind.store.{extra}", raising=False)
    for name in [driver, *(name for name in sys.modules if name.startswith(f"{driver}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    assert f"`{extra}` extra" in refusal(f"{scheme}://me:hunter2@127.0.0.1:1/db", tmp_path)


@on_servers
def test_what_the_server_refuses(kind, server, url, tmp_path, monkeypatch):
    assert "Check the user and the password" in refusal(changed(url, password=PASSWORD), tmp_path)
    assert "CREATE DATABASE" in refusal(changed(url, database="missing"), tmp_path)
    if kind == "postgresql":
        latin = server.new_database("ENCODING 'LATIN1' TEMPLATE template0")
        assert "ENCODING 'UTF8'" in refusal(latin, tmp_path)
        monkeypatch.setattr("tradewind.store.postgres._OLDEST_VERSION", 99)
    else:
        assert "SSL is required" in refusal(f"{url}?ssl_mode=REQUIRED", tmp_path, StoreError)
        monkeypatch.setattr("tradewind.store.mysql_connection._OLDEST_VERSION", (99,))
    assert "99 or later" in refusal(url, tmp_path)


@on_servers
def test_an_odd_password_works_in_airflows_spelling_and_missing_rights_are_named(kind, server, url, tmp_path):
    user, literal = f"u{uuid.uuid4().hex[:20]}", PASSWORD.replace("'", "''")
    server.execute(f"CREATE USER {user} {'IDENTIFIED BY' if kind == 'mysql' else 'PASSWORD'} '{literal}'")
    try:
        if kind == "mysql":
            server.execute(f"GRANT SELECT ON {make_url(url).database}.* TO {user}")
        else:
            server.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC", make_url(url).database)
        spelling = {"mysql": "mysql+mysqldb", "postgresql": "postgresql+psycopg2"}[kind]
        url = changed(url, drivername=spelling, username=user, password=PASSWORD) + "?charset=utf8" * (kind == "mysql")
        database = Database(url)
        with database.reading() as connection:
            assert connection.exec_driver_sql("SELECT '🙂'").scalar() == "🙂"
        database.close()
        assert "the right to create" in refusal(url, tmp_path)
    finally:
        server.execute(f"DROP USER {user}")


@on_servers
def test_a_server_that_never_answers_is_given_up_on(kind, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{kind}://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=1"
        assert "time" in refusal(url, tmp_path, StoreError)


def test_no_command_waits_for_a_bad_password_or_shows_it(home, mysql_server):
    home.set(database__url=mysql_server.url_of("any").replace("tests-password", quote(PASSWORD, safe="")))
    lines = [error_of(home.run(command, exits=1)) for command in ("scheduler", "webserver")]
    assert all("Check the user and the password" in line for line in lines)
    lines += [done.stdout + done.stderr for done in (home.run("info"), home.run("config", "list"))]
    assert not any("hunt" in text for text in lines)


def test_services_wait_out_an_outage_at_the_start_and_a_changed_password_later(home, private_server):
    server = private_server(Postgres, password=PASSWORD)
    home.set(database__url=server.new_database())
    server.stop()
    scheduler, web = home.start("scheduler"), home.start("webserver")

    def says(process, words):
        wait_until(lambda: words in process.output.read_text() or process.poll() is not None, words)
        assert process.poll() is None, process.output.read_text()

    for process in (scheduler, web):
        says(process, "will keep trying")
    server.start()
    says(scheduler, "Scheduling the DAGs")
    says(web, "http://")

    def expiry():
        with home.store.read() as transaction:
            return transaction.head.lease().expires_at

    server.execute("ALTER USER tests PASSWORD 'other'")
    server.password = "other"
    server.restart()
    says(scheduler, "Check the user and the password")
    server.execute(f"ALTER USER tests PASSWORD $${PASSWORD}$$")
    before = expiry()
    wait_until(lambda: expiry() != before, "the lease to be renewed")
    assert not any("hunt" in process.output.read_text() for process in (scheduler, web))
