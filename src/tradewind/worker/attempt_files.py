"""The files in `attempts/`, by which an attempt starts at most once and outlives its scheduler.

`ID.offer`    The leader makes it before it commits the attempt. Removing it revokes the attempt.
`ID`          The offer, renamed by the one process that claims it. That process holds a lock on it
              while it lives. It holds the process id and the deadline.
`ID.outcome`  The outcome, put in place by a rename before it is reported.

`ID.permit`   Where a leader may be at home elsewhere. See permits.py.
`ID.key`      On a Celery worker: its secret for the attempt.
`ID.log`      On a Celery worker: the output, until all of it has been sent.

The lock is a POSIX record lock. Unlike flock it is not inherited by a fork, so a child that the task
leaves behind does not make a dead task look alive.
"""

import contextlib
import fcntl
import math
import os
import struct
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from tradewind.model.runs import Outcome

_CLAIM = struct.Struct("<qd")
_outcome_decoder = msgspec.json.Decoder(Outcome)


class ClaimStatus(NamedTuple):
    pid: int
    # Seconds since the epoch; infinite where there is none.
    deadline: float
    is_alive: bool


class Claim:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def set_deadline(self, seconds_from_now: float | None) -> None:
        deadline = time.time() + seconds_from_now if seconds_from_now else math.inf
        # A task may have closed every descriptor.
        with contextlib.suppress(OSError):
            os.pwrite(self._descriptor, _CLAIM.pack(os.getpid(), deadline), 0)


class AttemptFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def _path(self, attempt_id: str, suffix: str = "") -> str:
        return f"{self._folder}/{attempt_id}{suffix}"

    def offer(self, attempt_id: str) -> None:
        os.close(os.open(self._path(attempt_id, ".offer"), os.O_CREAT | os.O_WRONLY, 0o600))

    def claim(self, attempt_id: str) -> Claim | None:
        """None if the attempt was revoked, or another process has it."""
        try:
            descriptor = os.open(self._path(attempt_id, ".offer"), os.O_RDWR)
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(descriptor, _CLAIM.pack(os.getpid(), math.inf))
            os.rename(self._path(attempt_id, ".offer"), self._path(attempt_id))
        except (FileNotFoundError, BlockingIOError, PermissionError):
            return None
        return Claim(descriptor)

    def revoke(self, attempt_id: str) -> bool:
        """Make sure that no process claims the attempt from now on. False if one already has."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(attempt_id, ".offer"))
        return not self.is_claimed(attempt_id)

    def is_claimed(self, attempt_id: str) -> bool:
        return os.path.exists(self._path(attempt_id))

    def status(self, attempt_id: str) -> ClaimStatus | None:
        """Not for the claimant: closing any descriptor of the file would drop its lock."""
        try:
            with open(self._path(attempt_id), "rb", buffering=0) as file:
                content = file.read(_CLAIM.size)
                try:
                    fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    is_alive = False
                except (BlockingIOError, PermissionError):
                    is_alive = True
        except FileNotFoundError:
            return None
        # A power cut can leave the file empty.
        pid, deadline = _CLAIM.unpack(content) if len(content) == _CLAIM.size else (0, math.inf)
        return ClaimStatus(pid, deadline, is_alive)

    def save_outcome(self, attempt_id: str, outcome: Outcome) -> None:
        with open(self._path(attempt_id, ".draft"), "wb") as file:
            file.write(msgspec.json.encode(outcome))
        os.rename(self._path(attempt_id, ".draft"), self._path(attempt_id, ".outcome"))

    def has_outcome(self, attempt_id: str) -> bool:
        return os.path.exists(self._path(attempt_id, ".outcome"))

    def log_path(self, attempt_id: str) -> str:
        return self._path(attempt_id, ".log")

    def key_path(self, attempt_id: str) -> str:
        return self._path(attempt_id, ".key")

    def outcome(self, attempt_id: str) -> Outcome | None:
        try:
            with open(self._path(attempt_id, ".outcome"), "rb") as file:
                return _outcome_decoder.decode(file.read())
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def remove(self, attempt_id: str) -> None:
        # First what makes others look for the rest.
        for suffix in (".key", ".permit", "", ".outcome", ".log"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path(attempt_id, suffix))

    def remove_all_but(self, live_ids: Collection[str]) -> None:
        for name in os.listdir(self._folder):
            if name.partition(".")[0] not in live_ids:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{self._folder}/{name}")
