"""What all worlds of a process share, as it is slow to make: an installation, its database, and the false clock."""

import logging
import sqlite3
import tempfile
import uuid
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import time_machine
from sqlalchemy import StaticPool, create_engine

from tests.simulation.fleet import HEARTBEAT_TIMEOUT_SECONDS, Publisher
from tradewind.config.settings import Settings
from tradewind.scheduler.remote import dispatcher
from tradewind.services.installation import Installation
from tradewind.store import all_tables
from tradewind.store.head import Head

_SHARED_MEMORY = Path("/dev/shm")


class _Reraise(logging.Handler):
    """The leader survives a fault in the engine by setting the DAG aside. Here that is a failure."""

    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1].__cause__ or record.exc_info[1]


class Stage:
    def __init__(self, folder, traveller):
        self.world = None
        self.traveller = traveller
        environment = {
            "TRADEWIND_HOME": folder,
            "TRADEWIND__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": str(HEARTBEAT_TIMEOUT_SECONDS),
        }
        self.installation = Installation(Settings(environment), lambda _: None)
        # A command would parse files and lead by itself, with real processes.
        self.installation.is_server = True
        self.home, self.store = self.installation.settings.home, self.installation.store
        self.sqlite = self._move_to_memory(self.store.database)
        self._write, self.store.write = self.store.write, self._watched_write
        self._new_head = self.sqlite.execute("SELECT * FROM head").fetchone()

    def _move_to_memory(self, database):
        memory = sqlite3.connect(":memory:", isolation_level=None, cached_statements=512)
        with closing(sqlite3.connect(database.name)) as migrated:
            migrated.backup(memory)
        memory.execute("PRAGMA foreign_keys = ON")
        database.close()
        database.engine = create_engine("sqlite://", creator=lambda: memory, poolclass=StaticPool)
        connection = database.engine.connect()

        @contextmanager
        def connected():
            try:
                yield connection
            finally:
                connection.rollback()

        database.connected = connected
        return memory

    @contextmanager
    def _watched_write(self):
        with self.world.around_write() as before_commit, self._write() as transaction:
            yield transaction
            before_commit()

    def clear_for(self, world):
        """Emptied and not copied again, which would have SQLite prepare every statement anew."""
        self.world = world
        for table in _TABLES_LAST_FIRST:
            self.sqlite.execute(f'DELETE FROM "{table}"')
        self.sqlite.execute(f"INSERT INTO head VALUES ({', '.join('?' * len(self._new_head))})", self._new_head)


_TABLES_LAST_FIRST = [table.name for table in reversed(all_tables.metadata.sorted_tables)]


@contextmanager
def open_stage():
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="simulation-", dir=_SHARED_MEMORY if _SHARED_MEMORY.is_dir() else None)
        )
        stage = Stage(folder, stack.enter_context(time_machine.travel(datetime.now(UTC), tick=False)))
        for replaced in (
            patch.object(Head, "clock", lambda _: stage.world.now),
            patch.object(dispatcher, "time", SimpleNamespace(monotonic=lambda: stage.world.elapsed)),
            patch.object(dispatcher, "uses_celery", lambda _: stage.world.policy.uses_workers),
            patch.object(dispatcher, "broker_address", lambda _: "simulated"),
            patch.object(dispatcher, "Publisher", lambda *_: Publisher(stage.world)),
            patch.object(uuid, "uuid4", lambda: uuid.UUID(int=stage.world.chance.getrandbits(128))),
            patch("tradewind.services.installation.tell_leader", lambda *_: stage.world.wake_leader()),
            patch.object(logging.getLogger("tradewind"), "handlers", [_Reraise()]),
        ):
            stack.enter_context(replaced)
        yield stage
