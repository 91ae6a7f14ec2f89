"""SQLite."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, OperationalError

from tradewind.model.errors import ConfigError, TradewindError
from tradewind.model.shortages import describe, is_shortage
from tradewind.store.backend import ASK_LESS, BUSY_SECONDS, Backend

_POLL_SECONDS = 0.002
_LONGEST_STREAK_SECONDS, _PAUSE_SECONDS = 0.25, 0.005
_RESTING_WAL_BYTES = 16 << 20
_EXCESSES = ("too many SQL variables", "LIKE or GLOB pattern too complex", "Expression tree is too large")
_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "ceph", "glusterfs", "lustre", "webdav"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.ceph"}
)


class Sqlite(Backend):
    def __init__(self, url: URL, name: str) -> None:
        _prepare_file(Path(name))
        # isolation_level=None stops the driver from beginning transactions behind our back.
        options = {"timeout": BUSY_SECONDS, "isolation_level": None}
        self._path = Path(name)
        self.engine = create_engine(url, hide_parameters=True, connect_args=options)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "handle_error", _refuse_excess)
        self._released_at = self._streak_began_at = -math.inf

    def begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def writing(self, connection: Connection) -> Iterator[None]:
        self._let_others_in()
        _poll_for_lock(connection, self.busy_seconds)
        yield
        connection.commit()
        self._released_at = time.monotonic()

    def _let_others_in(self) -> None:
        """SQLite has no queue, so those who poll could miss every gap between one writer's steps for seconds."""
        now = time.monotonic()
        if now - self._released_at >= _POLL_SECONDS:
            self._streak_began_at = now
        elif now - self._streak_began_at >= _LONGEST_STREAK_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._streak_began_at = now

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        with self.writing(connection):
            yield

    def remedy(self, error: DBAPIError) -> str | None:
        return None

    def advice(self, error: DBAPIError) -> str | None:
        try:
            from tradewind.store import sqlite_troubles
        except OSError as shortage:
            return describe(shortage)
        return sqlite_troubles.remedy(getattr(error.orig, "sqlite_errorname", ""), self._path)

    def is_outage(self, error: DBAPIError) -> bool:
        # The file is corrupt.
        return type(error.orig) is sqlite3.DatabaseError


def _poll_for_lock(connection: Connection, seconds: float) -> None:
    """SQLite's own wait tries only ten times a second, and so misses the gaps between a busy leader's steps."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    deadline = time.monotonic() + seconds
    _set_patience(driver, 0)
    try:
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                is_busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
            time.sleep(_POLL_SECONDS)
    finally:
        if not connection.invalidated:
            _set_patience(driver, seconds)


def _set_patience(driver: sqlite3.Connection, seconds: float) -> None:
    driver.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")


def _prepare_file(path: Path) -> None:
    folder = path.parent.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if nearest and nearest.fstype in _NETWORK_FILE_SYSTEMS:
        raise ConfigError(
            f"{path} is on a network file system ({nearest.fstype}), where SQLite's locks do not hold. "
            "Move the home to a local disk."
        )
    if not path.exists():
        try:
            # It holds users' data, and SQLite gives its side files the same mode.
            path.touch(mode=0o600)
        except OSError as error:
            cause = describe(error) if is_shortage(error) else f"{error.strerror}."
            raise ConfigError(f"Cannot create the database {path}: {cause}") from error


def _refuse_excess(context: ExceptionContext) -> None:
    """The driver calls these operational, so they would pass for an outage and be waited out for ever."""
    error = context.original_exception
    if isinstance(error, sqlite3.OperationalError) and str(error).startswith(_EXCESSES):
        raise TradewindError(f"That is too much for SQLite: {error}. {ASK_LESS}")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # On macOS a plain fsync does not reach the disk.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
    # It grows with a large write and for as long as a read lasts, and would otherwise keep its size.
    connection.executescript(f"PRAGMA journal_size_limit = {_RESTING_WAL_BYTES}")
