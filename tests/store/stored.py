"""Databases of earlier releases, and a way to compare two databases whole."""

import base64
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from tradewind.store.copying import copied_tables

FORMATS = Path(__file__).with_name("formats")
KEY = base64.urlsafe_b64encode(bytes(32)).decode()


def write_first_format(path):
    """Each of its tables has rows. The DAG `open` has a deferred task, and one that waits to be retried."""
    return write_format(path, "0001")


def write_format(path, revision):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as file:
        file.executescript((FORMATS / f"{revision}.sql").read_text())
    return f"sqlite:///{path}"


def contents(store):
    with store.database.reading() as connection:
        return {table.name: sorted(map(repr, connection.execute(select(table)))) for table in copied_tables()}
