"""A small process that ends attempts whose permits lapse, whatever has become of whoever started them.

On Linux that holds even if it is frozen or killed itself. It keeps a kernel timer set that kills it, and holds a
tripwire for each process group of each attempt, so those die with it. A whole machine's processes can thus be stopped
and continued later without a task going on beside its retry.
"""

import contextlib
import ctypes
import fcntl
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tradewind.config.home import Home
from tradewind.worker import permits
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.family import Family
from tradewind.worker.permits import KILL_AT, LAST_RESORT_AT, STARTS_UNTIL, TERM_AT, Permit, Permits

_LONGEST_TICK_SECONDS = 0.25
# After this many heartbeats were due and did not come, whoever started the attempts is taken to be frozen.
_MISSED_BEATS = 2.5
_KEEPER_PAUSE_SECONDS = 5


class _Fuse:
    """Kills this process at an instant, even while it is stopped."""

    def __init__(self) -> None:
        self._timer = ctypes.c_void_p()
        if sys.platform == "linux":
            self._library = ctypes.CDLL("librt.so.1", use_errno=True)
            # struct sigevent: a value, the signal, and SIGEV_SIGNAL.
            event = struct.pack("Pii", 0, signal.SIGKILL, 0).ljust(64, b"\0")
            if self._library.timer_create(time.CLOCK_BOOTTIME, event, ctypes.byref(self._timer)):
                raise OSError(ctypes.get_errno(), "timer_create failed")

    def set(self, instant: float) -> None:
        if sys.platform == "linux":
            # struct itimerspec with no interval, and TIMER_ABSTIME.
            setting = struct.pack("llll", 0, 0, int(instant), int(instant % 1 * 1e9))
            self._library.timer_settime(self._timer, 1, setting, None)


class _Guard:
    def __init__(self, home: Home, inbox: socket.socket, timeout_seconds: float, keeper: list[str]) -> None:
        self._fuse = _Fuse()
        self._files, self._permits = AttemptFiles(home.attempts), Permits(home)
        self._users = permits.guard_lock(home, "guarded")
        self._armed = permits.guard_lock(home, "armed")
        self._inbox = inbox
        self._timeout_seconds = timeout_seconds
        # By attempt and process group.
        self._tripwires: dict[str, dict[int, list[int]]] = {}
        self._families: dict[str, Family] = {}
        self._next_search = 0.0
        self._keeper_command = keeper
        self._keeper: subprocess.Popen[bytes] | None = None
        self._next_keeper = 0.0

    def run(self) -> None:
        while True:
            self._take_enlistments()
            is_alone = permits.try_lock(self._users)
            held = self._permits.of_this_machine()
            running = {key: permit for key, permit in held.items() if self._see_to(key, permit)}
            for attempt_id in self._tripwires.keys() - running.keys():
                if attempt_id not in held or self._files.is_claimed(attempt_id) or is_alone:
                    for ends in self._tripwires.pop(attempt_id).values():
                        permits.cut(ends)
            self._families = {key: family for key, family in self._families.items() if key in running}
            self._set_fuse(held, running)
            # No attempt starts before this is held.
            fcntl.flock(self._armed, fcntl.LOCK_EX)
            self._wire_new_groups(running)
            awaits_keeper = self._call_keeper(held, is_alone)
            if is_alone and not (running or awaits_keeper or self._take_enlistments()):
                # With the lock, so that nobody counts on a guard that is leaving.
                return
            if is_alone:
                fcntl.flock(self._users, fcntl.LOCK_UN)
            self._wait()

    def _wait(self) -> None:
        until = time.monotonic() + min(_LONGEST_TICK_SECONDS, self._timeout_seconds / 40)
        while select.select([self._inbox], [], [], max(until - time.monotonic(), 0))[0] and time.monotonic() < until:
            self._take_enlistments()

    def _take_enlistments(self) -> bool:
        has_any = False
        with contextlib.suppress(BlockingIOError):
            while True:
                message, ends, _, _ = socket.recv_fds(self._inbox, 256, 2)
                attempt_id, pid = message.decode().split()
                wired = self._tripwires.setdefault(attempt_id, {})
                # The search may have found the group first.
                permits.cut(wired.get(int(pid), []))
                wired[int(pid)] = ends
                has_any = True
        return has_any

    def _see_to(self, attempt_id: str, permit: Permit) -> bool:
        """Says whether any of its processes may be running."""
        family = self._families.get(attempt_id)
        if family is None:
            status = self._files.status(attempt_id)
            if status is None or self._files.has_outcome(attempt_id):
                return False
            # A task that has died may have left processes, if this guard saw it start.
            if not status.is_alive and attempt_id not in self._tripwires:
                return False
            if permit.spent < TERM_AT:
                return True
            pid = status.pid if status.is_alive or not psutil.pid_exists(status.pid) else None
            grace_seconds = (KILL_AT - permit.spent) * permit.timeout_seconds
            family = self._families[attempt_id] = Family(attempt_id, pid, grace_seconds)
        return family.press()

    def _set_fuse(self, held: dict[str, Permit], running: dict[str, Permit]) -> None:
        self._timeout_seconds = min((each.timeout_seconds for each in held.values()), default=self._timeout_seconds)
        now = permits.now()
        # The earliest that a process which enlists from now on can have to die.
        instants = [now + (LAST_RESORT_AT - STARTS_UNTIL) * self._timeout_seconds]
        instants += (each.since + LAST_RESORT_AT * each.timeout_seconds for each in running.values())
        # One that is past has had its KILL, and need not take the others with it.
        self._fuse.set(min(instant for instant in instants if instant > now))

    def _wire_new_groups(self, running: dict[str, Permit]) -> None:
        """Those that did not enlist, as when a shell command runs `setsid`."""
        if not running or time.monotonic() < self._next_search or sys.platform != "linux":
            return
        self._next_search = time.monotonic() + permits.beat_seconds(self._timeout_seconds)
        children = _children_by_parent()
        for attempt_id in running:
            if (status := self._files.status(attempt_id)) and status.is_alive:
                wired = self._tripwires.setdefault(attempt_id, {})
                groups = _groups_under(status.pid, children)
                for group in groups - wired.keys():
                    with contextlib.suppress(OSError):
                        wired[group] = permits.tripwire(group)
                for group in [each for each in wired.keys() - groups if _is_empty(each)]:
                    permits.cut(wired.pop(group))

    def _call_keeper(self, held: dict[str, Permit], is_alone: bool) -> bool:
        """Have a keeper report on the attempts if their scheduler does not. Says whether one is at it."""
        if self._keeper and self._keeper.poll() is None:
            return bool(held)
        is_neglected = is_alone or any(
            permits.now() - each.since > _MISSED_BEATS * permits.beat_seconds(each.timeout_seconds)
            for each in held.values()
        )
        if not (self._keeper_command and held and is_neglected) or time.monotonic() < self._next_keeper:
            return False
        self._next_keeper = time.monotonic() + _KEEPER_PAUSE_SECONDS
        with contextlib.suppress(OSError):
            self._keeper = subprocess.Popen(self._keeper_command)
        return True


def _children_by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for process in psutil.process_iter(["ppid"]):
        children.setdefault(process.info["ppid"], []).append(process.pid)
    return children


def _groups_under(pid: int, children: dict[int, list[int]]) -> set[int]:
    groups, unvisited = set(), [pid]
    while unvisited:
        pid = unvisited.pop()
        unvisited += children.get(pid, ())
        with contextlib.suppress(OSError):
            groups.add(os.getpgid(pid))
    return groups


def _is_empty(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return True
    return False


def main(state: str, inbox_descriptor: str, timeout_seconds: str, *keeper: str) -> None:
    # A signal for all of a service's processes must not take the tasks with it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    inbox = socket.socket(fileno=int(inbox_descriptor))
    inbox.setblocking(False)
    _Guard(Home(Path(state), Path(state)), inbox, float(timeout_seconds), list(keeper)).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
    # At once, so that its locks go together.
    os._exit(0)
