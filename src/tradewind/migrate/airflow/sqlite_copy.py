"""A private copy of Airflow's SQLite database, made without writing beside it.

Reading the file itself for as long as an import takes would lock Airflow out of it, or leave side files behind.
"""

import contextlib
import shutil
import sqlite3
import time
from pathlib import Path

from tradewind.config.airflow_home import is_closed_wal_database, open_read_only
from tradewind.model.errors import UnavailableError

# What holds data. The -shm file is only an index, which SQLite builds again.
_SUFFIXES = ("", "-wal", "-journal")
# Longer than the step of any file system's clock, so that a write during the copy has to show in the times.
_QUIET_SECONDS = 2.5
_TRIES = 20


def copy_database(source: Path, folder: Path) -> Path:
    source, target = source.resolve(), folder / "airflow.db"
    for _ in range(_TRIES):
        for stale in folder.iterdir():
            stale.unlink()
        before = _stamps(source)
        is_quiet = all(time.time() - written_ns / 1e9 > _QUIET_SECONDS for written_ns, _ in before.values())
        if not (is_quiet or is_closed_wal_database(source)) and _back_up(source, target):
            return target
        with contextlib.suppress(FileNotFoundError):
            for suffix in before:
                shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")
            if _stamps(source) == before:
                return target
    raise UnavailableError(f"{source} kept changing while it was read. Try again, or stop Airflow first.")


def _stamps(source: Path) -> dict[str, tuple[int, int]]:
    stamps = {}
    for suffix in _SUFFIXES:
        with contextlib.suppress(FileNotFoundError):
            status = Path(f"{source}{suffix}").stat()
            stamps[suffix] = (status.st_mtime_ns, status.st_size)
    return stamps


def _back_up(source: Path, target: Path) -> bool:
    """Under SQLite's own read lock. It fails where a crash has left something that only a writer may mend."""
    try:
        with contextlib.closing(open_read_only(source)) as reader, contextlib.closing(sqlite3.connect(target)) as copy:
            reader.execute("BEGIN")
            # Takes the lock within the time limit, for which `backup` would wait without end.
            reader.execute("SELECT count(*) FROM sqlite_master")
            reader.backup(copy)
    except sqlite3.Error:
        for made in target.parent.iterdir():
            made.unlink()
        return False
    return True
