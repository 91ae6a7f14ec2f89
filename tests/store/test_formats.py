"""What an earlier release stored opens whole, also after a migration that was killed."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import insert, inspect

from tests.engine.world import NOON, World
from tests.store.formats.examples import as_far_as, column_types, meaning
from tests.store.stored import FORMATS, KEY, contents, write_first_format, write_format
from tests.support.home import wait_until
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model.calls import PullXComs
from tradewind.store import schema, tables
from tradewind.store.copying import copied_tables
from tradewind.store.database import Database
from tradewind.store.logs.log_store import LogStore
from tradewind.store.store import Store
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.permits import Permit, Permits

# Opens the database, and dies just after the statement that has these words.
KILLED = """
import os, pathlib, signal, sys
from sqlalchemy import Engine, event
from tradewind.store.store import Store

url, folder, words = sys.argv[1:]
event.listen(Engine, "after_cursor_execute", lambda *call: words in call[2] and os.kill(os.getpid(), signal.SIGKILL))
Store(url, pathlib.Path(folder))
"""

# Opens the database in one fork after another. Each dies at the first step that none before it has reached.
KILLED_AT_EACH_STEP = """
import os, pathlib, signal, sys
import alembic.command
from sqlalchemy import Engine, event
from tradewind.store.store import Store

url, folder = sys.argv[1], pathlib.Path(sys.argv[2])
(steps := folder / "steps").touch()

def reach(step):
    if not step.startswith(("SELECT", "PRAGMA", "SHOW", "DESCRIBE", "SET")) and step not in steps.read_text():
        steps.write_text(f"{steps.read_text()}{step}\\n")
        os.kill(os.getpid(), signal.SIGKILL)

event.listen(Engine, "after_cursor_execute", lambda *call: reach(" ".join(call[2].split())))
sys.addaudithook(lambda name, words: name == "os.rename" and ".schema-" in str(words) and reach("the backup"))
while os.fork():
    if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        sys.exit(code)
Store(url, folder)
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


@pytest.fixture(params=sorted(path.name.partition(".")[0] for path in FORMATS.glob("*.files.json")))
def whole_home(home, request):
    home.set(database__url=write_format(home.state / "tradewind.db", request.param), core__fernet_key=KEY)
    Settings(home.env).home.create()
    for name, content in json.loads((FORMATS / f"{request.param}.files.json").read_text()).items():
        (home.state / name).parent.mkdir(parents=True, exist_ok=True)
        (home.state / name).write_bytes(content.encode("latin-1"))
    return home


def test_a_released_format_opens_whole_and_a_scheduler_takes_up_its_attempts(whole_home):
    home, path = whole_home, whole_home.state / "tradewind.db"
    columns, before = raw_rows(path)
    assert all(before.values())
    decoded = contents(home.store)
    del columns["tradewind_version"], before["tradewind_version"]
    assert raw_rows(path, columns)[1] == before
    assert all(len(decoded[name]) == len(rows) for name, rows in before.items() if name != "head")

    ids, folders = {name: each.attempt_id for name, each in home.instances("live").items()}, Settings(home.env).home
    assert AttemptFiles(folders.attempts).status(ids["claimed"]) == (2**22 + 1, NOON.timestamp() + 60, False)
    assert Permits(folders).find(ids["ended"]) == Permit("host", 12.5, 300)
    # It is another machine's, whose attempts a scheduler here would rightly leave alone.
    (folders.attempts / f"{ids['ended']}.permit").unlink()
    home.start_scheduler()
    wait_until(lambda: not any(each.attempt_id for each in home.instances("live").values()), "the attempts' ends")
    assert home.states("live") == {"offered": "failed", "claimed": "failed", "ended": "success", "remote": "success"}
    # It is older than this boot, so that it has no claim proves nothing.
    assert "machine restarted" in home.instances("live")["offered"].reason
    with home.store.read() as transaction:
        assert [each.json for each in transaction.xcoms.pull(PullXComs("live", home.runs("live")[0].run_id, None))] == [
            '"é"'
        ]


@pytest.mark.parametrize(("remote", "name"), [("", "plain/attempt=1.log"), ("pieces", "pieced/attempt=1.log")])
def test_a_released_formats_logs_are_read_and_go_on(whole_home, remote, name):
    whole_home.set(logging__remote_base_log_folder=remote)
    logs = LogStore(Settings(whole_home.env), whole_home.store)
    assert logs.append(name, "second", 0, b"two\nfour\n") == 9
    with logs.open(name) as log:
        assert log.read() == b"one\ntwo\nthree\nfour\n"


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.records.jsonl")), ids=lambda path: path.name)
def test_every_kind_of_record_means_what_it_did(path):
    types = column_types()
    for column, stored, meant in map(json.loads, path.read_text().splitlines()):
        assert as_far_as(meaning(types[column].process_result_value(stored, None)), meant) == meant, column


@pytest.mark.timeout(300)
def test_an_upgrade_that_is_killed_after_each_of_its_steps_is_completed(url, kind, tmp_path):
    with closing(Database(url)) as old, old.connected() as connection, old.backend.migrating(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0001")
        connection.execute(insert(tables.pool).values(name="kept", slots=1, description="", include_deferred=False))
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_STEP, url, tmp_path], check=True)
    steps = (tmp_path / "steps").read_text()
    assert steps.count("UPDATE tradewind_version") == int(schema.LATEST_REVISION) - 1
    assert ("the backup" in steps) == (kind == "sqlite") == Path(f"{old.name}.schema-0001").exists()
    with closing(Store(url, tmp_path)) as store, store.read() as transaction:
        assert [name for name, rows in contents(store).items() if rows] == ["pool"]
        found = inspect(transaction.connection)
        assert set(found.get_table_names()) == {"head", schema.VERSION_TABLE, *(each.name for each in copied_tables())}
        assert "task_instance_by_state" in {each["name"] for each in found.get_indexes("task_instance")}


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


def test_the_latest_format_has_a_fixture():
    assert (FORMATS / f"{schema.LATEST_REVISION}.sql").exists(), "Run python -m tests.store.formats.make COMMIT."
