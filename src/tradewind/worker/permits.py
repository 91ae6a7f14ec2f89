"""How long an attempt may go on unheard, where a leader elsewhere would retry it.

`attempts/ID.permit` holds the instant just before the last heartbeat that the database recorded was sent. A leader
gives the attempt up a whole timeout after that heartbeat at the earliest, and the guard has ended it by then.
"""

import fcntl
import os
import signal
import socket
import sys
import time
import zlib
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from tradewind.config.home import Home
from tradewind.worker.new_groups import call_in_new_groups

# Parts of the timeout. Up to the first a process may start. At the others it gets TERM, KILL, and the kernel's KILL.
STARTS_UNTIL, TERM_AT, KILL_AT, LAST_RESORT_AT = 0.3, 0.7, 0.85, 0.9
LAPSED = "The task was stopped, because its machine could not report on it and another try may soon begin elsewhere."

_SUFFIX = ".permit"
_LONGEST_BEAT_SECONDS = 2.0
_POLL_SECONDS = 0.01


def now() -> float:
    """A clock that all processes of a machine share, and that goes on while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def beat_seconds(timeout_seconds: float) -> float:
    return min(timeout_seconds / 8, _LONGEST_BEAT_SECONDS)


class Permit(Struct, frozen=True):
    # Containers may share a home, and see none of each other's processes.
    host: str
    since: float
    timeout_seconds: int

    @property
    def spent(self) -> float:
        """The part of the timeout that has passed."""
        return (now() - self.since) / self.timeout_seconds


_decoder = msgspec.json.Decoder(Permit)


class Permits:
    def __init__(self, home: Home) -> None:
        self._folder = str(home.attempts)

    def path(self, attempt_id: str) -> str:
        return f"{self._folder}/{attempt_id}{_SUFFIX}"

    def grant(self, attempt_id: str, since: float, timeout_seconds: int) -> None:
        path = self.path(attempt_id)
        draft = f"{path}.{os.getpid()}"
        with open(draft, "wb") as file:
            file.write(msgspec.json.encode(Permit(socket.gethostname(), since, timeout_seconds)))
        os.rename(draft, path)

    def renew(self, attempt_id: str, since: float) -> None:
        """One that has lapsed stays so, as its processes may have been signalled."""
        if (permit := self.find(attempt_id)) and permit.spent < TERM_AT and since > permit.since:
            self.grant(attempt_id, since, permit.timeout_seconds)

    def find(self, attempt_id: str) -> Permit | None:
        try:
            with open(self.path(attempt_id), "rb", buffering=0) as file:
                return _decoder.decode(file.read())
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def has_lapsed(self, attempt_id: str) -> bool:
        return (permit := self.find(attempt_id)) is not None and permit.spent >= TERM_AT

    def of_this_machine(self) -> dict[str, Permit]:
        try:
            ids = [name.removesuffix(_SUFFIX) for name in os.listdir(self._folder) if name.endswith(_SUFFIX)]
        except FileNotFoundError:
            return {}
        host = socket.gethostname()
        return {each: permit for each in ids if (permit := self.find(each)) and permit.host == host}


def guard_address(home: Home) -> Path:
    # No longer than the leader's, which is known to fit.
    return home.socket_path().with_suffix(f".{zlib.crc32(socket.gethostname().encode()) & 0xFFFF:04x}")


def guard_lock(home: Home, role: str) -> int:
    """A descriptor of the file that this machine's guard, its users or its keeper lock while they live."""
    return os.open(home.run / f"{role}-{socket.gethostname()}.lock", os.O_CREAT | os.O_RDWR, 0o600)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def tripwire(group: int) -> list[int]:
    """A pipe whose closing makes Linux kill the process group, stopped or not, unless it is `cut` first."""
    if sys.platform != "linux":
        return []
    ends = list(os.pipe())
    # The end that is closed first signals through the other.
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETOWN, -group)
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    return ends


def cut(ends: list[int]) -> None:
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETFL, 0)
    for end in ends:
        os.close(end)


def enlist(home: Home, attempt_id: str) -> bool:
    """For the attempt's process, before it claims: put its life in the guard's hands. False if it must not start."""
    hand_over = partial(_hand_over_group, str(guard_address(home)), attempt_id)
    if not hand_over():
        return False
    while (permit := Permits(home).find(attempt_id)) and permit.spent < STARTS_UNTIL:
        # A guard that was frozen while it started would end nothing.
        if _is_guard_armed(home):
            # It looks for the attempt's other groups only now and then, and cannot while it is frozen.
            call_in_new_groups(hand_over)
            return True
        time.sleep(_POLL_SECONDS)
    return False


def _hand_over_group(address: str, attempt_id: str) -> bool:
    ends = tripwire(os.getpid())
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as guard:
            # A task may have set a default.
            guard.settimeout(None)
            guard.connect(address)
            socket.send_fds(guard, [f"{attempt_id} {os.getpid()}".encode()], ends)
    except OSError:
        cut(ends)
        return False
    for end in ends:
        os.close(end)
    return True


def _is_guard_armed(home: Home) -> bool:
    lock = guard_lock(home, "armed")
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(lock)
    return False
