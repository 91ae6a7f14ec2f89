"""All the processes that an attempt has started, wherever they have gone."""

import contextlib
import os
import signal
import time

import psutil

from tradewind.model.shortages import is_shortage

ATTEMPT_VARIABLE = "TRADEWIND_ATTEMPT_ID"
POLL_SECONDS = 0.05


class Family:
    """Members are the attempt's session, those that carry its id in their environment, and their descendants."""

    def __init__(self, attempt_id: str, leader_pid: int | None, grace_seconds: float) -> None:
        """`leader_pid` is None where the number may by now belong to a stranger."""
        self._attempt_id = attempt_id
        self._leader_pid = leader_pid
        self._kill_at = time.monotonic() + grace_seconds
        # Remembered, because a member is no longer found by descent once its parent has died.
        self._told: set[psutil.Process] = set()

    def press(self) -> bool:
        """Send each member TERM once, and KILL after the grace. Says whether any is left. Call until none is."""
        members = self._members()
        overdue = time.monotonic() >= self._kill_at
        for member in members:
            with contextlib.suppress(psutil.Error):
                if overdue:
                    member.kill()
                elif member not in self._told:
                    member.terminate()
                    member.send_signal(signal.SIGCONT)
        self._told |= members
        return bool(members)

    def _members(self) -> set[psutil.Process]:
        members: set[psutil.Process] = set()
        children: dict[int, list[psutil.Process]] = {}
        for pid in psutil.pids():
            try:
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    children.setdefault(process.ppid(), []).append(process)
                    if process in self._told or self._is_marked(process):
                        members.add(process)
            except (psutil.Error, OSError) as error:
                # A process that we lack the means to look at is not gone.
                if is_shortage(error):
                    raise
        unvisited = list(members)
        while unvisited:
            fresh = set(children.get(unvisited.pop().pid, ())) - members
            members |= fresh
            unvisited += fresh
        return {member for member in members if member.pid != os.getpid() and _may_signal(member.pid)}

    def _is_marked(self, process: psutil.Process) -> bool:
        in_session = os.getsid(process.pid) == self._leader_pid
        return in_session or process.environ().get(ATTEMPT_VARIABLE) == self._attempt_id


def _may_signal(pid: int) -> bool:
    """One that became another user's, by sudo, cannot be ended, and must not be waited for."""
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def describe_exit(exit_code: int | None) -> str:
    if exit_code is None:
        return "ended without a result"
    if exit_code >= 0:
        return f"exited with code {exit_code} without a result"
    try:
        name = signal.Signals(-exit_code).name
    except ValueError:
        name = str(-exit_code)
    hints = {"SIGKILL": " (often the system running out of memory)", "SIGSEGV": " (a segmentation fault)"}
    return f"was killed by signal {name}{hints.get(name, '')}"
