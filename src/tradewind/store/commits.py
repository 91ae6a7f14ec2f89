"""Tells whether anyone has committed anything, at next to no cost."""

import sqlite3
import threading

from tradewind.store.database import Database, StoreError

_MARKS = {"postgresql": "SELECT txid_current_snapshot()::text", "mysql": "SELECT writes FROM head"}


class CommitWatch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._own: sqlite3.Connection | None = None

    def mark(self) -> object:
        """It differs after each commit. It may also differ without one."""
        if not self._database.is_sqlite:
            with self._database.reading() as connection:
                return connection.exec_driver_sql(_MARKS[self._database.kind]).scalar_one()
        with self._lock:
            try:
                # The number is of one connection, and counts only what the others commit.
                self._own = self._own or sqlite3.connect(self._database.name, check_same_thread=False)
                return self._own.execute("PRAGMA data_version").fetchall()
            except sqlite3.Error as error:
                raise StoreError(f"The database {self._database.name} cannot be used: {error}") from error

    def close(self) -> None:
        with self._lock:
            if self._own:
                self._own.close()
            self._own = None
