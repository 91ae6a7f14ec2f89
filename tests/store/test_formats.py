"""What an earlier release stored opens whole, also after a migration that was killed."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.engine.world import World
from tests.store.stored import KEY, contents, write_first_format
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model.calls import PullXComs
from tradewind.store.store import Store

# Opens the database, and dies just after the statement that has these words.
KILLED = """
import os, pathlib, signal, sys
from sqlalchemy import Engine, event
from tradewind.store.store import Store

url, folder, words = sys.argv[1:]
event.listen(Engine, "after_cursor_execute", lambda *call: words in call[2] and os.kill(os.getpid(), signal.SIGKILL))
Store(url, pathlib.Path(folder))
"""


def kill_migration(url, folder, words):
    assert subprocess.run([sys.executable, "-c", KILLED, url, folder, words]).returncode == -signal.SIGKILL


def raw_rows(path, columns=None):
    with closing(sqlite3.connect(path)) as file:
        names = [name for [name] in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = columns or {name: [row[1] for row in file.execute(f"PRAGMA table_info({name})")] for name in names}
        queries = {name: f"SELECT [{'], ['.join(some)}] FROM {name}" for name, some in columns.items()}
        return columns, {name: sorted(map(repr, file.execute(query))) for name, query in queries.items()}


def test_the_first_format_opens_whole_and_its_open_run_goes_on(tmp_path):
    path = tmp_path / "tradewind.db"
    url = write_first_format(path)
    columns, before = raw_rows(path)
    assert all(before.values())
    kill_migration(url, tmp_path, "UPDATE tradewind_version")
    assert raw_rows(path) == (columns, before)

    world = World(tmp_path)
    backup = tmp_path / "tradewind.db.schema-0001"
    assert (raw_rows(backup), backup.stat().st_mode & 0o777) == ((columns, before), 0o600)
    del columns["tradewind_version"], before["tradewind_version"]
    assert raw_rows(path, columns)[1] == before
    decoded = contents(world.store)
    assert all(len(decoded[name]) == len(rows) for name, rows in before.items() if name != "head")

    cipher = Cipher(Settings({"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__CORE__FERNET_KEY": KEY}))
    [run] = world.runs("open")
    with world.store.read() as transaction:
        assert transaction.secrets(cipher).variable("greeting").value == "good morning"
        assert transaction.secrets(cipher).connection("shop").password == "hunter2"
        assert transaction.accounts.user("ann").roles == ("sales",)
        assert [each.json for each in transaction.xcoms.pull(PullXComs("open", run.run_id, None))] == [
            '{"name": "é🙂"}'
        ]
    assert world.states(dag_id="open") == {
        "first": "success",
        "wait": "deferred",
        "flaky": "up_for_retry",
        "last": None,
    }
    # The world's ids would begin again from the first that the file holds.
    world._ids = (f"{number:032x}" for number in range(1000, 2000))
    world.restart()
    world.settle().wait("2024-03-06T00:01").drain()
    assert [run.state for run in world.runs("open")] == ["success"]
    assert world.machine.callbacks[0].id == "c"
    world.store.close()


@pytest.mark.timeout(300)
def test_a_first_migration_that_is_killed_again_and_again_is_completed(url, tmp_path):
    for words in ("CREATE INDEX dag_claim_by_path", "INSERT INTO head", "CREATE TABLE assignment"):
        kill_migration(url, tmp_path, words)
    world = World(tmp_path, url)
    with world.store.write() as transaction:
        assert transaction.head.term_and_revision() == (0, 0)
    assert not any(contents(world.store).values())
    world.store.close()
    Store(url, tmp_path).close()
