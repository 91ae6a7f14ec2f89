"""A copy of an SQLite file, made while others may be writing to it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tradewind.model.errors import TradewindError


@contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """Gives an empty private draft, which takes the name once it is on the disk."""
    draft = path.with_name(f".{path.name}.draft")
    remains = [draft, *(draft.with_name(f"{draft.name}-{ending}") for ending in ("wal", "shm", "journal"))]
    try:
        for each in remains:
            each.unlink(missing_ok=True)
        draft.touch(mode=0o600, exist_ok=False)
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    finally:
        for each in remains:
            each.unlink(missing_ok=True)


def back_up_file(source: Path, path: Path, *, is_at_rest: bool = False) -> None:
    """One that is at rest is read without SQLite's side files, which its folder may not allow."""
    address = f"{source.absolute().as_uri()}?{'immutable=1' if is_at_rest else 'mode=rw'}"
    try:
        with (
            whole_or_not_at_all(path) as draft,
            closing(sqlite3.connect(address, uri=True)) as original,
            closing(sqlite3.connect(draft)) as copy,
        ):
            # In one step, which reads one snapshot and keeps no writer waiting.
            original.backup(copy)
    except (sqlite3.Error, OSError) as error:
        raise TradewindError(
            f"Cannot copy {source} to {path}: {error}. Check that the first is a database, and that the folder of "
            "the second can be written and has room."
        ) from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
