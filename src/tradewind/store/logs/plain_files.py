"""Logs as plain files. Beside one that other machines send to, a ledger holds how much each of them has sent."""

import fcntl
import io
import os
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from tradewind.config.whole_files import drafting


class _Entry(Struct, array_like=True):
    stored: int = 0
    # The place in the log and the length of a write that was begun and not seen to end.
    begun: tuple[int, int] | None = None


def opened(path: str) -> BinaryIO:
    """A try that has written nothing yet has no file."""
    try:
        return open(path, "rb")
    except FileNotFoundError:
        return io.BytesIO()


def piece_at(file: BinaryIO, offset: int, most_bytes: int) -> bytes:
    """One that is cut short ends with a line if it can, since another writer's piece may come next."""
    file.seek(offset)
    data = file.read(most_bytes)
    return data[: data.rfind(b"\n") + 1] or data if len(data) == most_bytes else data


def append(path: str, writer: str, offset: int, data: bytes) -> int:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # The lock has a file of its own: the ledger is replaced, and a lock on the log means that a task is writing it.
    with open(f"{path}.lock", "ab") as lock, open(path, "a+b") as log:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ledger_file, size = Path(f"{path}.ledger"), log.seek(0, os.SEEK_END)
        ledger = _read_ledger(ledger_file) if size else {}
        entry = ledger.setdefault(writer, _Entry())
        if not offset <= entry.stored < offset + len(data):
            return entry.stored
        data = data[entry.stored - offset :]
        if entry.begun:
            place, length = entry.begun
            found = os.pread(log.fileno(), min(length, len(data)), place)
            if data.startswith(found):
                entry.stored, data = entry.stored + len(found), data[len(found) :]
                if not data:
                    entry.begun = (place + len(found), length - len(found)) if len(found) < length else None
                    _save_ledger(ledger_file, ledger)
                    return entry.stored
        entry.begun = (size, len(data))
        _save_ledger(ledger_file, ledger)
        log.write(data)
        log.flush()
        entry.stored, entry.begun = entry.stored + len(data), None
        _save_ledger(ledger_file, ledger)
        return entry.stored


def _read_ledger(path: Path) -> dict[str, _Entry]:
    try:
        # A power cut can leave the file empty.
        return msgspec.json.decode(path.read_bytes() or b"{}", type=dict[str, _Entry])
    except FileNotFoundError:
        return {}


def _save_ledger(path: Path, ledger: dict[str, _Entry]) -> None:
    with drafting(path, mode=None, is_durable=False, is_only_writer=True) as draft:
        draft.write_bytes(msgspec.json.encode(ledger))
