"""How writers take turns on a database server, where the one whose turn it is may be frozen or cut off.

The server ends the session of a writer that holds the head row and is silent for `SILENCE_SECONDS`, so that it can
commit nothing. A writer that is only busy is not silent: a thread speaks for it.
"""

import contextlib
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from tradewind.store.backend import BUSY_SECONDS, KEEPALIVE_SECONDS, Backend

# A writer waits in short spells, so that one which is cut off meanwhile drops out of the queue.
LOCK_WAIT_SECONDS = 2
# Past this a write is more likely stuck than busy, and has to speak for itself.
_LONGEST_PULSE_SECONDS = 600


class Server(Backend):
    def __init__(self) -> None:
        self._pulse = _Pulse()

    @abstractmethod
    def _lock_head(self, connection: Connection) -> None:
        """Raises after `LOCK_WAIT_SECONDS`."""

    @abstractmethod
    def _may_wait_again(self, connection: Connection, error: DBAPIError) -> bool:
        """Whether the error only says that the wait was over."""

    @abstractmethod
    def _ping(self, driver_connection: Any) -> None:
        """Called from another thread than the connection's."""

    @contextmanager
    def writing(self, connection: Connection) -> Iterator[None]:
        self._wait_for_head(connection)
        with self._speaking(connection):
            yield
        connection.commit()

    def _wait_for_head(self, connection: Connection) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return self._lock_head(connection)
            except DBAPIError as error:
                if time.monotonic() > deadline or not self._may_wait_again(connection, error):
                    raise

    def _speaking(self, connection: Connection) -> contextlib.AbstractContextManager[None]:
        return self._pulse.beating(partial(self._ping, connection.connection.driver_connection))


class _Pulse:
    """One thread for all writes, since most are over in less time than it takes to start one under load."""

    def __init__(self) -> None:
        # Held during a ping, which must not reach a connection that has gone back to the pool.
        self._lock = threading.Lock()
        self._began: dict[Callable[[], None], float] = {}
        self._thread: threading.Thread | None = None

    @contextmanager
    def beating(self, ping: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._began[ping] = time.monotonic()
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._beat, name="database pulse", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                del self._began[ping]

    def _beat(self) -> None:
        while True:
            time.sleep(KEEPALIVE_SECONDS)
            with self._lock:
                if not self._began:
                    self._thread = None
                    return
                for ping, began in self._began.items():
                    if KEEPALIVE_SECONDS <= time.monotonic() - began < _LONGEST_PULSE_SECONDS:
                        # The writer meets the same fault with its next statement.
                        with contextlib.suppress(Exception):
                            ping()
