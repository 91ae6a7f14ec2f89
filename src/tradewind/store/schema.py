"""Brings a database up to this release's schema."""

import fcntl
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from tradewind.model.errors import ConfigError
from tradewind.store.database import Database

# Named here so that a command on a current database need not load Alembic. A test keeps it true.
LATEST_REVISION = "0002"
VERSION_TABLE = "tradewind_version"
MIGRATIONS = Path(__file__).with_name("migrations")

_POSTGRES_LOCK_KEY = int.from_bytes(b"tradewnd")


def ensure_schema(database: Database, lock_folder: Path) -> None:
    """Safe to call from many processes at once. A migration that is killed leaves the old schema whole."""
    # The shared lock keeps readers off a new SQLite file: changing its journal mode fails at once if it is busy.
    with (lock_folder / "schema.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with database.reading() as connection:
            if _revision(connection) == LATEST_REVISION:
                return
        fcntl.flock(lock, fcntl.LOCK_UN)
        fcntl.flock(lock, fcntl.LOCK_EX)
        with database.connected() as connection:
            _refuse_foreign(connection, database.name)
            if database.is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK_KEY)))
            _upgrade(connection, database.name)
            connection.commit()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _refuse_foreign(connection: Connection, name: str) -> None:
    if inspect(connection).has_table("dag_run"):
        raise ConfigError(f"{name} is Airflow's database. Give Tradewind an empty one of its own in [database] url.")


def _upgrade(connection: Connection, name: str) -> None:
    from alembic import command
    from alembic.config import Config

    revision = _revision(connection)
    if revision and revision > LATEST_REVISION:
        raise ConfigError(f"{name} was written by a newer Tradewind (schema {revision}). Upgrade Tradewind.")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
