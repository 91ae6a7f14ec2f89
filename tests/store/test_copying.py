"""`db copy`, `db backup` and `db restore`."""

import hashlib
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import pytest
from sqlalchemy import Engine, event, make_url

from tests.engine.world import NOON, World, dag, task
from tests.store.stored import KEY, contents, write_first_format
from tests.support.home import error_of
from tradewind.config.settings import Settings
from tradewind.model.access import User
from tradewind.model.dags import Pool
from tradewind.model.errors import ConflictError, TradewindError
from tradewind.services import database_copies
from tradewind.services.access import audit
from tradewind.services.installation import Installation
from tradewind.store.store import Store

# The command, which dies at the statement that has these words.
KILLED = """
import os, signal, sys
from sqlalchemy import Engine, event
from tradewind.cli.main import main

words = sys.argv.pop(1)
event.listen(Engine, "before_cursor_execute", lambda *call: words in call[2] and os.kill(os.getpid(), signal.SIGKILL))
main()
"""


@pytest.fixture
def source(home):
    home.set(database__url=write_first_format(home.state / "tradewind.db"), core__fernet_key=KEY)
    installation = Installation(Settings(home.env), print)
    yield installation
    installation.store.close()


def test_a_copy_is_the_same_and_one_that_was_killed_is_unusable_until_it_is_repeated(
    home, source, kind, blank_database, tmp_path
):
    url, before = blank_database(kind), contents(source.store)
    file_before = hashlib.sha256((home.state / "tradewind.db").read_bytes()).digest()
    # In the middle, and once all is committed.
    for words in ("INSERT INTO xcom", "DROP TABLE tradewind_copying"):
        killed = subprocess.run([sys.executable, "-c", KILLED, words, "db", "copy", url], env=home.env)
        assert killed.returncode == -signal.SIGKILL
        with pytest.raises(TradewindError, match="copy that is not complete"):
            Store(url, tmp_path)

    done = home.run("db", "copy", url, "-o", "plain")
    counts = dict(line.split() for line in done.stdout.splitlines()[1:])
    assert counts == {name: str(len(rows)) for name, rows in before.items()}
    assert all(str(path) in done.stderr for path in (home.state / "secret.key", home.state / "logs"))
    assert (make_url(url).password or "?") not in done.stdout + done.stderr
    assert hashlib.sha256((home.state / "tradewind.db").read_bytes()).digest() == file_before
    with closing(Store(url, tmp_path)) as copy:
        assert contents(copy) == before == contents(source.store)
        with copy.write() as transaction:
            # Ids that the database counts out go on from the highest.
            transaction.accounts.save_user(User(username="Bob", created_at=NOON))
            transaction.audit.add(audit.entry("Bob", "login", ""))
            assert [entry.username for entry in transaction.audit.latest(2)] == ["Bob", "Ann"]
        after = contents(copy)
        with pytest.raises(ConflictError, match="is not empty"):
            database_copies.copy_to(source, url)
        assert contents(copy) == after
    Store(url, tmp_path).close()


def test_a_backup_of_any_database_restores_into_any(home, source, kind, blank_database, tmp_path):
    before = contents(source.store)
    write_first_format(old := tmp_path / "old.db")
    old_bytes = old.read_bytes()
    settings = Settings(home.env | {"TRADEWIND__DATABASE__URL": blank_database(kind)})
    database_copies.restore(settings, old, pauses=False)
    assert old.read_bytes() == old_bytes
    restored = Installation(settings, print)
    with closing(restored.store), restored.store.write() as transaction:
        transaction.pools.set(Pool("not yet committed", 1))
        database_copies.back_up(restored, backup := tmp_path / "odd ?%41 name.db")
    assert backup.stat().st_mode & 0o777 == 0o600
    settings = Settings(home.env | {"TRADEWIND__DATABASE__URL": f"sqlite:///{tmp_path}/new.db"})
    database_copies.restore(settings, backup, pauses=False)
    with closing(Store(f"sqlite:///{tmp_path}/new.db", tmp_path)) as store:
        assert contents(store) == before


def test_a_restore_pauses_what_would_run_again(home, tmp_path):
    write_first_format(backup := tmp_path / "old.db")
    with closing(sqlite3.connect(backup)) as file, file:
        file.execute("UPDATE dag SET paused = dag_id <> 'open'")
        assert file.execute("UPDATE backfill SET state = 'active'").rowcount
    said = home.run("db", "restore", backup).stderr
    assert "run again: open\n" in said and "--from-next" in said and "backfill resume" in said
    with home.store.read() as transaction:
        assert {record.paused for record, _ in transaction.dags.with_specs()} == {True}
        assert {each.state for each in transaction.backfills.all()} == {"paused"}


def test_a_backup_is_made_beside_a_scheduler_and_a_copy_is_not(home, tmp_path):
    home.run("variables", "set", "greeting", "good morning")
    scheduler = home.start_scheduler()
    assert "Stop it first" in error_of(home.run("db", "copy", f"sqlite:///{tmp_path}/copy.db", exits=1))
    home.run("db", "backup", "saved.db")
    assert "exists already" in error_of(home.run("db", "backup", "saved.db", exits=1))
    scheduler.terminate()
    scheduler.wait()
    assert "is not empty" in error_of(home.run("db", "restore", "saved.db", exits=1))
    home.run("db", "reset", "--yes")
    home.run("db", "restore", "saved.db")
    assert home.run("variables", "get", "greeting").stdout == "good morning\n"


def test_what_cannot_be_copied_or_restored_is_refused(home, source, tmp_path):
    target = f"sqlite:///{tmp_path}/copy.db"
    with pytest.raises(ConflictError, match="the database in use"):
        database_copies.copy_to(source, home.env["TRADEWIND__DATABASE__URL"])
    (tmp_path / "text").write_text("not a database, and longer than the header of one" * 9)
    (tmp_path / "empty").touch()
    for name, words in {"text": "is a database", "empty": "not Tradewind's", "missing": "no file"}.items():
        with pytest.raises(TradewindError, match=words):
            database_copies.restore(Settings(home.env | {"TRADEWIND__DATABASE__URL": target}), tmp_path / name)

    def change_source(*call):
        if "INSERT INTO xcom" in call[2]:
            with source.changing("d"):
                pass

    event.listen(Engine, "before_cursor_execute", change_source)
    try:
        with pytest.raises(ConflictError, match="during the copy"):
            database_copies.copy_to(source, target)
    finally:
        event.remove(Engine, "before_cursor_execute", change_source)
    with pytest.raises(TradewindError, match="copy that is not complete"):
        Store(target, tmp_path)


def test_a_copy_holds_few_rows_at_once_and_waits_for_running_tasks(home, blank_database):
    home.set(database__url=f"sqlite:///{home.state / 'tradewind.db'}")
    installation, world = Installation(Settings(home.env), print), World(home.state)
    url = blank_database("postgresql")
    with closing(installation.store), closing(world.store):
        world.save(dag(task("a")))
        with pytest.raises(ConflictError, match="a of d is recorded as running"):
            database_copies.copy_to(installation, url)
        world.end("a", xcoms=dict.fromkeys(map(str, range(80)), "1" * (1 << 20)))
        tracemalloc.start()
        try:
            assert database_copies.copy_to(installation, url)[1]["xcom"] == 80
            assert tracemalloc.get_traced_memory()[1] < 40 << 20
        finally:
            tracemalloc.stop()
