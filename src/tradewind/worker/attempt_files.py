"""The files in `attempts/`, by which an attempt starts at most once and outlives its scheduler.

`ID.offer`    The leader makes it before it commits the attempt. Removing it revokes the attempt.
              While no process can be started for it, its time of modification is the error's number.
`ID`          The offer, renamed by the one process that claims it. That process holds a lock on it
              while it lives. It holds the process id, the deadline and when it was claimed.
`ID.outcome`  The outcome, put in place by a rename before it is reported.

`ID.permit`   Where a leader may be at home elsewhere. See permits.py.
`ID.key`      On a Celery worker: its secret for the attempt.
`ID.log`      On a Celery worker: the output, until all of it has been sent.

The lock is a POSIX record lock. Unlike flock it is not inherited by a fork, so a child that the task
leaves behind does not make a dead task look alive. A task that closes its descriptors or calls exec
drops the lock, and is then known to be alive by its process id and the time of its claim.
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
from tradewind.worker import identities

# The process id, and the deadline on the wall clock. That is all that version 0.2 wrote.
_FIRST_CLAIM = struct.Struct("<qd")
# Then the deadline on the steady clock, the time of the claim, and the realm in which those hold.
_CLAIM = struct.Struct("<qdddq")
_ERROR_NUMBERS = range(1, 1000)
_outcome_decoder = msgspec.json.Decoder(Outcome)


class ClaimStatus(NamedTuple):
    pid: int
    # Seconds since the epoch; infinite where there is none.
    deadline: float
    is_alive: bool


class Claim:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path, self._descriptor, self._identity = path, descriptor, identities.identity_of(descriptor)
        self._pid, self._claimed_at = os.getpid(), identities.now()
        self._write(math.inf)

    def set_deadline(self, seconds_from_now: float | None) -> None:
        # A fork of the task may pass through here too.
        if os.getpid() == self._pid:
            with contextlib.suppress(OSError):
                if identities.identity_of(self._descriptor) != self._identity:
                    self._descriptor = os.open(self._path, os.O_RDWR)
                self._write(seconds_from_now or math.inf)

    def _write(self, seconds_left: float) -> None:
        deadlines = time.time() + seconds_left, time.monotonic() + seconds_left
        os.pwrite(self._descriptor, _CLAIM.pack(self._pid, *deadlines, self._claimed_at, identities.REALM), 0)


class AttemptFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def _path(self, attempt_id: str, suffix: str = "") -> str:
        return f"{self._folder}/{attempt_id}{suffix}"

    def offer(self, attempt_id: str) -> None:
        path = self._path(attempt_id, ".offer")
        descriptor = os.open(path, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            # This takes the space that the claim needs, so it is the leader who meets a full disk, and can say so.
            os.write(descriptor, b"\0")
        except OSError as error:
            error.filename = path
            raise
        finally:
            os.close(descriptor)

    def note_shortage(self, attempt_id: str, number: int) -> None:
        """Setting a time takes neither space nor a descriptor, which may be the very things that are short."""
        with contextlib.suppress(OSError):
            os.utime(self._path(attempt_id, ".offer"), (number, number))

    def shortage(self, attempt_id: str) -> int | None:
        try:
            number = int(os.stat(self._path(attempt_id, ".offer")).st_mtime)
        except OSError:
            return None
        return number if number in _ERROR_NUMBERS else None

    def claim(self, attempt_id: str) -> Claim | None:
        """None if the attempt was revoked, or another process has it."""
        try:
            descriptor = os.open(self._path(attempt_id, ".offer"), os.O_RDWR)
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            claim = Claim(self._path(attempt_id), descriptor)
            os.rename(self._path(attempt_id, ".offer"), self._path(attempt_id))
        except (FileNotFoundError, BlockingIOError, PermissionError):
            return None
        return claim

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
        pid, deadline = _FIRST_CLAIM.unpack_from(content) if len(content) >= _FIRST_CLAIM.size else (0, math.inf)
        if len(content) == _CLAIM.size:
            _, _, steady_deadline, claimed_at, realm = _CLAIM.unpack(content)
            if realm == identities.REALM != identities.UNKNOWN_REALM:
                # As the task's own timer, it is not moved by setting the clock or by the machine's sleep.
                deadline = time.time() + steady_deadline - time.monotonic()
                is_alive = is_alive or identities.lives_since(pid, claimed_at)
        return ClaimStatus(pid, deadline, is_alive)

    def save_outcome(self, attempt_id: str, outcome: Outcome) -> None:
        with open(self._path(attempt_id, ".draft"), "wb") as file:
            file.write(msgspec.json.encode(outcome))
        os.rename(self._path(attempt_id, ".draft"), self._path(attempt_id, ".outcome"))

    def try_saving_outcome(self, attempt_id: str, outcome: Outcome) -> bool:
        try:
            self.save_outcome(attempt_id, outcome)
        except OSError:
            # On a full disk, what it holds is needed for the commit.
            with contextlib.suppress(OSError):
                os.unlink(self._path(attempt_id, ".draft"))
            return False
        return True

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
