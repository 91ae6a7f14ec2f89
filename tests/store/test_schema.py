"""Migrations, and the invariants that the schema itself holds. Each test runs on every database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from msgspec.structs import asdict, replace
from sqlalchemy import insert, select, text, update
from sqlalchemy.exc import IntegrityError

from tests.engine.world import dag, task
from tradewind.model.errors import ConfigError
from tradewind.store import all_tables, schema, tables
from tradewind.store.database import Database, StoreError
from tradewind.store.mysql_dialect import KEYED_BY_DIGEST
from tradewind.store.store import Store


def execute(store, statement, row=None):
    with store.write() as transaction:
        transaction.connection.execute(statement, row)


def test_the_migrations_give_the_declared_tables(world, kind):
    def is_compared(item, name, sort, *_):
        """What MySQL alone has is tested by what it does."""
        if kind != "mysql" or sort == "table":
            return True
        if sort == "column":
            return (item.table.name, name) not in {("head", "writes"), *digests}
        return name not in ("dag_claim_by_path", "fk_dag_claim_dag_file")

    digests = [(table, f"{column}_digest") for table, column in KEYED_BY_DIGEST.items()]
    assert ScriptDirectory(schema.MIGRATIONS).get_current_head() == schema.LATEST_REVISION
    options = {"version_table": schema.VERSION_TABLE, "include_object": is_compared}
    with world.store.read() as transaction:
        context = MigrationContext.configure(transaction.connection, opts=options)
        assert compare_metadata(context, all_tables.metadata) == []


def test_many_may_open_an_empty_database_at_once(url, kind, tmp_path):
    def open_and_announce(number):
        # Machines that share a server share no folder.
        folder = tmp_path / str(0 if kind == "sqlite" else number)
        folder.mkdir(exist_ok=True)
        store = Store(url, folder)
        with store.write() as transaction:
            transaction.head.announce()
            revision = transaction.head.term_and_revision()[1]
        store.close()
        return revision

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(open_and_announce, range(8))) == list(range(1, 9))


def test_a_migration_that_fails_leaves_nothing_half_made(url, tmp_path):
    database = Database(url)
    with database.connected() as connection:
        connection.execute(text("CREATE TABLE xcom (other INTEGER)"))
        connection.commit()
    for _ in range(2):
        with pytest.raises(ConfigError, match=r"another program's tables.*xcom"):
            schema.ensure_schema(database, tmp_path)
    with database.connected() as connection:
        connection.execute(text("DROP TABLE xcom"))
        connection.commit()
    database.close()
    Store(url, tmp_path).close()


def test_a_newer_schema_is_refused(world, tmp_path):
    execute(world.store, text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    try:
        with pytest.raises(ConfigError, match="newer Tradewind"):
            Store(world.store.database.engine.url.render_as_string(hide_password=False), tmp_path)
    finally:
        execute(world.store, text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '{schema.LATEST_REVISION}'"))


def test_airflows_own_database_is_refused(url, tmp_path):
    database = Database(url)
    with database.connected() as connection:
        connection.execute(text("CREATE TABLE dag_run (id INTEGER)"))
        connection.commit()
    with pytest.raises(ConfigError, match="Airflow's database"):
        schema.ensure_schema(database, tmp_path)
    database.close()


def test_a_logical_date_has_one_run_and_any_number_may_have_none(world):
    [run] = world.save(dag(task("a"))).runs()
    with pytest.raises(IntegrityError):
        execute(world.store, insert(tables.run), asdict(replace(run, run_id="second")))
    for run_id in ("one", "two"):
        execute(world.store, insert(tables.run), asdict(replace(run, run_id=run_id, logical_date=None)))
    assert len(world.runs()) == 3


def test_a_task_has_one_live_attempt(world):
    with world.save(dag(task("a"))).store.read() as transaction:
        live = transaction.connection.execute(select(tables.attempt)).one()._asdict()
    with pytest.raises(IntegrityError):
        execute(world.store, insert(tables.attempt), live | {"id": "second"})


@pytest.mark.parametrize(
    "statement",
    [update(tables.task_instance).values(attempt_id=None), text("UPDATE run SET state = 'success'")],
    ids=["running with no attempt", "finished with no end"],
)
def test_contradictory_states_cannot_be_stored(world, statement):
    with pytest.raises(IntegrityError):
        execute(world.save(dag(task("a"))).store, statement)


def test_a_server_that_cannot_be_reached_is_named_without_its_password(tmp_path):
    with pytest.raises(StoreError) as refusal:
        Store(f"postgresql://me:hunter2@/tradewind?host={tmp_path}", tmp_path)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_sqlite_is_durable_private_and_refuses_a_network_file_system(tmp_path, monkeypatch):
    store = Store(f"sqlite:///{tmp_path / 'local.db'}", tmp_path)
    with store.read() as transaction:
        pragmas = [transaction.connection.scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")]
    store.close()
    assert (pragmas, (tmp_path / "local.db").stat().st_mode & 0o777) == (["wal", 2], 0o600)
    mount = type("Mount", (), {"mountpoint": str(tmp_path.resolve()), "fstype": "nfs4"})
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [mount])
    with pytest.raises(ConfigError, match="network file system"):
        Store(f"sqlite:///{tmp_path / 'remote.db'}", tmp_path)
