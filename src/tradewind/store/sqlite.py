"""SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from tradewind.model.errors import ConfigError
from tradewind.store.backend import BUSY_SECONDS, Backend

_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "ceph", "glusterfs", "lustre", "webdav"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.ceph"}
)


class Sqlite(Backend):
    def __init__(self, url: URL, name: str) -> None:
        _prepare_file(Path(name))
        # isolation_level=None stops the driver from beginning transactions behind our back.
        options = {"timeout": BUSY_SECONDS, "isolation_level": None}
        self.engine = create_engine(url, hide_parameters=True, connect_args=options)
        event.listen(self.engine, "connect", _configure)

    def begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def writing(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
        connection.commit()

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        with self.writing(connection):
            yield

    def remedy(self, error: DBAPIError) -> str | None:
        return None

    def is_outage(self, error: DBAPIError) -> bool:
        # The file is corrupt.
        return type(error.orig) is sqlite3.DatabaseError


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
            raise ConfigError(f"Cannot create the database {path}: {error.strerror}.") from error


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # On macOS a plain fsync does not reach the disk.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
