"""Appends to tasks' logs, reads them and removes them, wherever they are kept.

A log is known by its name, from `worker.logs.log_name`. It only grows, in the order in which its pieces arrive, so a
byte's offset in it never changes. Every call may wait on the network, so none belongs on an event loop. All are safe
to make from several threads and processes at once, and raise `LogStorageError` while the storage cannot be used.

To take in what a worker on another machine sends (see `scheduler/remote/log_follower.py` for its side):

    logs = services.run_logs.log_store(installation)
    stored = logs.append(log_name(key, try_number), attempt_id, offset, data, is_last=is_last)

and answer with `stored`. Take the name from the attempt that the request's token is good for, never from the request.
"""

import contextlib
import io
import os
import re
import shutil
import uuid
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from tradewind.config.logs import remote_logs
from tradewind.config.settings import Settings
from tradewind.model.errors import LogStorageError, UsageError
from tradewind.store.logs import plain_files
from tradewind.store.store import Store
from tradewind.worker.logs import writer_link

if TYPE_CHECKING:
    from tradewind.store.logs.pieces import PiecedLogs

MAX_PIECE_BYTES = 1 << 20
_is_writer = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch


class LogStore:
    def __init__(self, settings: Settings, store: Store) -> None:
        """Keep one for the life of the process: it holds the connections to the storage."""
        self._settings, self._store = settings, store
        self._folder = settings.home.logs
        self._remote = remote_logs(settings)

    @property
    def is_remote(self) -> bool:
        return self._remote is not None

    @cached_property
    def _pieced(self) -> "PiecedLogs":
        from tradewind.store.logs.pieces import PiecedLogs
        from tradewind.store.logs.storage import Storage

        assert self._remote
        return PiecedLogs(Storage(self._remote, self._settings, self._store))

    def local_path(self, name: str) -> str:
        """The file that this home's own processes write."""
        if {"", ".", ".."}.intersection(name.split("/")) or "\0" in name:
            raise UsageError(f"{name[:200]!r} is not the name of a log.")
        return f"{self._folder}/{name}"

    def append(self, name: str, writer: str, offset: int, data: bytes, *, is_last: bool = False) -> int:
        """Add what begins at `offset` of all that this writer has written, and give how much of that is now stored.

        What is stored already is left out, so a piece may be sent again, whole or in part. A piece that would leave a
        gap is not stored: the answer tells where to go on from. With `is_last`, which may come with no data, the
        log's small pieces are joined. More may still follow.
        """
        path = self.local_path(name)
        if not _is_writer(writer) or offset < 0 or len(data) > MAX_PIECE_BYTES:
            raise UsageError(
                f"A piece of a log has up to {MAX_PIECE_BYTES} bytes, an offset from 0, and a writer's id of up to 64 "
                "letters, digits, '_' and '-'."
            )
        try:
            if not self._remote:
                return plain_files.append(path, writer, offset, data)
            # Readers in this home have been shown the local file at the log's end, so it must be stored first.
            self.ship(name)
        except OSError as error:
            raise LogStorageError(f"Cannot write the log {path}: {error.strerror}.") from error
        return self._pieced.append(name, writer, offset, data, is_last=is_last)

    def ship(self, name: str, *, is_last: bool = False, most_pieces: int = 1 << 30) -> int:
        """Copy to the remote storage what it lacks of the local file. Gives how much of the file it has then."""
        path = self.local_path(name)
        try:
            file = open(path, "rb")  # noqa: SIM115
        except FileNotFoundError:
            return 0
        with file:
            writer, size = _writer_of(path) or _name_writer(path), os.fstat(file.fileno()).st_size
            # So that whoever removes old files by their age never takes the link and leaves the file.
            os.utime(writer_link(path), follow_symlinks=False)
            stored = self._pieced.layout(name).stored.get(writer, 0)
            for _ in range(most_pieces):
                data = plain_files.piece_at(file, stored, MAX_PIECE_BYTES)
                if data or is_last:
                    ends = stored + len(data) >= size
                    stored = self._pieced.append(name, writer, stored, data, is_last=is_last and ends)
                if stored >= size or not data:
                    break
        return stored

    def open(self, name: str) -> BinaryIO:
        """The log as it is now. One that was never written is empty."""
        path = self.local_path(name)
        if not self._remote:
            return plain_files.opened(path)
        from tradewind.store.logs.reader import LogReader

        try:
            # In this order, so that a file that is first shipped meanwhile is not shown twice.
            layout = self._pieced.layout(name)
            shipped = layout.stored.get(_writer_of(path) or "", 0)
        except LogStorageError as error:
            if os.path.exists(path):
                raise LogStorageError(f"{error} What this machine wrote of the log is in {path}") from error
            raise
        return io.BufferedReader(LogReader(self._pieced, name, layout, plain_files.opened(path), shipped), 1 << 16)

    def place_of(self, name: str) -> str:
        """Where a person would look for it."""
        return self._pieced.place_of(name) if self._remote else self.local_path(name)

    def check(self) -> None:
        """Raise if the storage does not answer."""
        if self._remote:
            self._pieced.layout("check")

    def remove(self, folder: str) -> None:
        """All logs in a folder that `worker.logs.folder_of_logs` named."""
        path = self.local_path(folder)
        # The local ones first, or a shipper might store them again.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(path)
        if self._remote:
            self._pieced.remove(folder)


def _writer_of(path: str) -> str | None:
    """The id under which a local file is shipped. A file of that name in another home, or made anew, has another."""
    try:
        return os.readlink(writer_link(path))
    except FileNotFoundError:
        return None


def _name_writer(path: str) -> str:
    # A link, as that is made whole or not at all, and by only one of two processes.
    with contextlib.suppress(FileExistsError):
        os.symlink(uuid.uuid4().hex, writer_link(path))
    return os.readlink(writer_link(path))
