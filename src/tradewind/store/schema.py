"""Brings a database up to this release's schema."""

import fcntl
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, insert, inspect, text
from sqlalchemy.exc import DBAPIError

from tradewind.model.errors import ConfigError
from tradewind.store.database import Database

# Named here so that a command on a current database need not load Alembic. A test keeps it true.
LATEST_REVISION = "0006"
VERSION_TABLE = "tradewind_version"
MIGRATIONS = Path(__file__).with_name("migrations")
# It exists from the start of `db copy` until the copy is complete.
COPY_MARK = "tradewind_copying"


def ensure_schema(database: Database, lock_folder: Path, *, for_copy: bool = False) -> None:
    """Safe to call from many processes at once. The next call makes up for one that was killed."""
    # The shared lock keeps readers off a new SQLite file: changing its journal mode fails at once if it is busy.
    with (lock_folder / "schema.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with database.reading() as connection:
            names = inspect(connection).get_table_names()
            refuse_airflows(names, database.name)
            if COPY_MARK in names and not for_copy:
                raise ConfigError(
                    f"{database.name} holds a copy that is not complete. Wait for `tradewind db copy` or "
                    "`tradewind db restore` to end, or run it again."
                )
            is_current = _revision(connection, names, database.name) == LATEST_REVISION
            # A file made from a dump has the default journal, with which every reader holds up the leader.
            if database.is_sqlite and connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
                is_current = False
        if not is_current:
            fcntl.flock(lock, fcntl.LOCK_UN)
            fcntl.flock(lock, fcntl.LOCK_EX)
            with database.connected() as connection, database.backend.migrating(connection):
                if database.is_sqlite and not inspect(connection).get_table_names():
                    _create(connection)
                else:
                    _upgrade(connection, database)
    database.is_in_use = True


def refuse_airflows(table_names: list[str], name: str) -> None:
    if "dag_run" in table_names:
        raise ConfigError(f"{name} is Airflow's database. Give Tradewind an empty one of its own.")


def _revision(connection: Connection, table_names: list[str], name: str) -> str | None:
    if VERSION_TABLE not in table_names:
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision and revision > LATEST_REVISION:
        raise ConfigError(f"{name} was written by a newer Tradewind (schema {revision}). Upgrade Tradewind.")
    return revision


def _create(connection: Connection) -> None:
    """What the migrations would give a new SQLite file, without the wait for Alembic. A test keeps the two equal."""
    from tradewind.store import all_tables, tables

    all_tables.metadata.create_all(connection, checkfirst=False)
    connection.execute(insert(tables.head).values(id=1, revision=0, term=0, is_scheduler=False))
    versions = Table(
        VERSION_TABLE,
        MetaData(),
        Column("version_num", String(32)),
        PrimaryKeyConstraint("version_num", name=f"{VERSION_TABLE}_pkc"),
    )
    versions.create(connection)
    connection.execute(insert(versions).values(version_num=LATEST_REVISION))


def _upgrade(connection: Connection, database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    from tradewind.store.backups import back_up_file

    revision = _revision(connection, inspect(connection).get_table_names(), database.name)
    if revision == LATEST_REVISION:
        return
    if revision and database.is_sqlite:
        back_up_file(Path(database.name), Path(f"{database.name}.schema-{revision}"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except DBAPIError as error:
        if revision or "already exists" not in str(error.orig):
            raise
        raise ConfigError(
            f"{database.name} holds another program's tables: {' '.join(str(error.orig).split())}. "
            "Give Tradewind an empty database of its own."
        ) from error
