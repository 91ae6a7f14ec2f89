"""A new SQLite file is made without Alembic, and must be what the migrations give."""

import re
import sqlite3
from contextlib import closing

from alembic import command
from alembic.config import Config

from tradewind.store import schema
from tradewind.store.database import Database
from tradewind.store.store import Store

# SQLite puts one on the line of the column before it.
ADDED_COLUMN = re.compile(r", (?=\w+ [A-Z]+)")


def contents(path):
    """Each object's definition and each table's rows. Only the order of constraints is left open."""
    found = {}
    with closing(sqlite3.connect(path)) as file:
        for kind, name, sql in file.execute("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL"):
            lines = [line.strip(" \t,") for line in ADDED_COLUMN.sub("\n", sql).splitlines()]
            constraints = {line for line in lines if line.startswith("CONSTRAINT ")}
            rows = file.execute(f'SELECT * FROM "{name}"').fetchall() if kind == "table" else None
            found[name] = ([line for line in lines if line not in constraints], constraints, rows)
    return found


def test_a_new_file_is_what_the_migrations_give(tmp_path):
    Store(f"sqlite:///{tmp_path}/new.db", tmp_path).close()
    migrated = Database(f"sqlite:///{tmp_path}/migrated.db")
    with migrated.writing() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "head")
    migrated.close()

    new = contents(tmp_path / "new.db")
    assert new[schema.VERSION_TABLE][2] == [(schema.LATEST_REVISION,)]
    assert new == contents(tmp_path / "migrated.db")
