"""Opening the database, and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import URL, Connection, create_engine, event, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from tradewind.model.errors import ConfigError, UnavailableError
from tradewind.store import tables

_BUSY_SECONDS = 30
_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "ceph", "glusterfs", "lustre", "webdav"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.ceph"}
)
_LOCK_HEAD = select(tables.head.c.id).with_for_update()


class StoreError(UnavailableError):
    """The database cannot be reached or written just now. Nothing is known of the transaction that was open."""


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        # Never with the password, which can also be given in the query.
        self.name = str(parsed.database) if self.is_sqlite else parsed.set(query={}).render_as_string()
        if self.is_sqlite:
            _prepare_sqlite_file(Path(self.name))
            # isolation_level=None stops the driver from beginning transactions behind our back.
            options: dict[str, Any] = {"connect_args": {"timeout": _BUSY_SECONDS, "isolation_level": None}}
        else:
            options = {"pool_pre_ping": True}
        try:
            self.engine = create_engine(parsed, hide_parameters=True, **options)
        except ImportError as error:
            raise ConfigError(
                f"{self.name} needs the driver {error.name}. Install Tradewind with its `postgres` extra."
            ) from None
        event.listen(self.engine, "connect", _configure_sqlite if self.is_sqlite else _configure_postgres)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.connected() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is the only writer, and is durable once the block ends."""
        with self.connected() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_LOCK_HEAD)
            yield connection
            connection.commit()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            is_corrupt = type(error.orig) is sqlite3.DatabaseError
            if not (is_corrupt or error.connection_invalidated) and not isinstance(
                error, OperationalError | InterfaceError
            ):
                raise
            cause = " ".join(str(error.orig).split())
            raise StoreError(f"The database {self.name} cannot be used: {cause}") from error

    def close(self) -> None:
        self.engine.dispose()


def _parse_url(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise ConfigError("[database] url is not a URL. Write it as postgresql://USER:PASSWORD@HOST/NAME.") from None
    backend = parsed.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise ConfigError(f"[database] url names {backend!r}, which is not supported. Use sqlite or postgresql.")
    if parsed.database in (None, "", ":memory:") or not Path(str(parsed.database)).is_absolute():
        raise ConfigError("[database] url needs the whole path of a file, as in sqlite:////var/lib/tradewind.db.")
    return parsed


def _prepare_sqlite_file(path: Path) -> None:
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
            raise ConfigError(f"Cannot create the database {path}: {error.strerror}.") from error


def _configure_postgres(connection: Any, _: object) -> None:
    # The server ends the session of a writer that is frozen, which would otherwise hold the head for ever.
    connection.execute(f"SET idle_in_transaction_session_timeout = '{_BUSY_SECONDS}s'")
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # On macOS a plain fsync does not reach the disk.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
