"""What lies behind SQLite's terse errors, and what to do about it."""

import contextlib
import errno
import os
from pathlib import Path

import psutil

from tradewind.model import shortages

# The byte of the `-shm` file that a writer locks. See "WAL-mode File Format" in SQLite's documentation.
_WRITE_LOCK_BYTE = 120
_LEAST_FREE_BYTES = 1 << 20


def remedy(error_name: str, database: Path) -> str | None:
    if error_name.startswith("SQLITE_BUSY"):
        return _of_lock(database)
    if error_name == "SQLITE_FULL":
        return shortages.remedy_for(errno.ENOSPC)
    if error_name.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_READONLY")):
        return _of_folder(database)
    return None


def _of_folder(database: Path) -> str | None:
    """The file itself is not opened, as closing it would drop this process's locks on it."""
    try:
        os.close(os.open(database.parent, os.O_RDONLY))
        disk = os.statvfs(database.parent)
    except OSError as error:
        return shortages.describe(error)
    if disk.f_flag & os.ST_RDONLY:
        return shortages.describe(OSError(errno.EROFS, None))
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
        return shortages.describe(OSError(errno.ENOSPC, None))
    if not all(os.access(path, os.R_OK | os.W_OK) for path in (database.parent, database) if path.exists()):
        return "This user may not write to it or to its folder. Run Tradewind as the user who owns them."
    return None


def _of_lock(database: Path) -> str:
    with contextlib.suppress(OSError, psutil.Error):
        if pid := _writer_of(database):
            process = psutil.Process(pid)
            writer = f"Process {pid} ({process.name()}) is in the middle of a write"
            if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                return f"{writer}, and is stopped. Resume it with `kill -CONT {pid}`, or end it with `kill -9 {pid}`."
            return f"{writer}. Wait for it, or end it."
    return "Another process is in the middle of a write. Wait for it, or end it."


def _writer_of(database: Path) -> int | None:
    """Only Linux lists locks. Asking for one through the file would drop this process's own."""
    status = os.stat(f"{database.resolve()}-shm")
    place = f"{os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino}"
    for line in Path("/proc/locks").read_text().splitlines():
        match line.split()[1:]:
            case ["POSIX", _, "WRITE", pid, where, start, _] if (where, start) == (place, str(_WRITE_LOCK_BYTE)):
                return int(pid) if int(pid) > 0 else None
    return None
