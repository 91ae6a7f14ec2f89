"""A copy of an SQLite file, made while others may be writing to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tradewind.config.whole_files import PRIVATE, drafting
from tradewind.model.errors import TradewindError


@contextmanager
def drafting_database(path: Path) -> Iterator[Path]:
    """SQLite would apply the side files of a killed copy to the new draft."""
    with drafting(path, mode=PRIVATE, is_only_writer=True) as draft:
        _remove_side_files(draft)
        try:
            yield draft
        finally:
            _remove_side_files(draft)


def _remove_side_files(path: Path) -> None:
    for ending in ("wal", "shm", "journal"):
        path.with_name(f"{path.name}-{ending}").unlink(missing_ok=True)


def back_up_file(source: Path, path: Path, *, is_at_rest: bool = False) -> None:
    """One that is at rest is read without SQLite's side files, which its folder may not allow."""
    address = f"{source.absolute().as_uri()}?{'immutable=1' if is_at_rest else 'mode=rw'}"
    try:
        with (
            drafting_database(path) as draft,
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
