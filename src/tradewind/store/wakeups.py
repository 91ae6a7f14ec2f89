"""Tells a scheduler at once that a process on any machine has called `Head.announce`, or that a leader has resigned.

It is a hint, which may come late, twice or not at all: whoever listens also polls.
"""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable

from sqlalchemy import select

from tradewind.store.database import Database, StoreError
from tradewind.store.head import CHANNEL
from tradewind.store.tables import head

_POLL_SECONDS = 0.1
_RECONNECT_SECONDS = 1
# How long a thread may outlive the wish to listen.
_LISTEN_SECONDS = 0.5
_NEWS = select(head.c.revision, head.c.holder)

log = logging.getLogger(__name__)


async def listen(database: Database, wake: Callable[[], object]) -> None:
    """Calls `wake` in this event loop until it is cancelled, and also each time that it has connected."""
    loop, over = asyncio.get_running_loop(), threading.Event()

    def wake_loop() -> None:
        # The loop may have been closed.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(lambda: over.is_set() or wake())

    # All who use an SQLite file are on one machine, and reach the leader by its socket.
    if not database.is_sqlite:
        threading.Thread(target=_keep_listening, args=(database, wake_loop, over), name="wake-ups", daemon=True).start()
    try:
        await loop.create_future()
    finally:
        over.set()


def _keep_listening(database: Database, wake: Callable[[], None], over: threading.Event) -> None:
    while not over.is_set():
        try:
            (_hear if database.kind == "postgresql" else _poll)(database, wake, over)
        except (StoreError, database.engine.dialect.loaded_dbapi.Error) as error:
            # The scheduler's own poll reports an outage.
            log.debug("Not listening for wake-ups: %s", error)
            over.wait(_RECONNECT_SECONDS)


def _hear(database: Database, wake: Callable[[], None], over: threading.Event) -> None:
    with database.connected() as connection:
        try:
            connection.exec_driver_sql(f"LISTEN {CHANNEL}")
            connection.commit()
            driver = connection.connection.driver_connection
            assert driver
            wake()
            while not over.is_set():
                for _ in driver.notifies(timeout=_LISTEN_SECONDS):
                    wake()
        finally:
            # A session that listens must not go back to the pool.
            connection.invalidate()


def _poll(database: Database, wake: Callable[[], None], over: threading.Event) -> None:
    seen = None
    with database.connected() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        try:
            while not over.wait(_POLL_SECONDS):
                if (news := connection.execute(_NEWS).one()) != seen:
                    seen = news
                    wake()
        finally:
            connection.invalidate()
