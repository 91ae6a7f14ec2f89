"""Sees that a guard (worker/guard.py) runs for a home's attempts. It stays until they and its users are gone."""

import contextlib
import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Sequence

from tradewind.config.home import Home
from tradewind.config.settings import Settings
from tradewind.worker import permits

KEEPER_COMMAND = (sys.executable, "-P", "-m", "tradewind.scheduler.remote.keeper")


def leave_attempts_to_keeper(settings: Settings) -> None:
    """For a scheduler that stands by. After a restart of the machine, nobody else would report what is here."""
    if permits.Permits(settings.home).of_this_machine():
        with contextlib.closing(GuardDuty(settings.home, KEEPER_COMMAND)) as duty, contextlib.suppress(OSError):
            duty.ensure(settings.heartbeat_timeout)


class GuardDuty:
    def __init__(self, home: Home, keeper: Sequence[str] = ()) -> None:
        self._home = home
        self._keeper = keeper
        self._in_use: int | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def ensure(self, timeout_seconds: int) -> None:
        if self._process and self._process.poll() is None:
            return
        if self._in_use is None:
            self._in_use = permits.guard_lock(self._home, "guarded")
            fcntl.flock(self._in_use, fcntl.LOCK_SH)
        alive = permits.guard_lock(self._home, "guard")
        try:
            if permits.try_lock(alive):
                self._start(alive, timeout_seconds)
        finally:
            os.close(alive)

    def _start(self, alive: int, timeout_seconds: int) -> None:
        address = permits.guard_address(self._home)
        address.unlink(missing_ok=True)
        # Bound here, so that attempts can enlist while the guard is still starting.
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox,
            (self._home.run / "guard.log").open("ab") as log,
        ):
            inbox.bind(str(address))
            words = [str(self._home.state), str(inbox.fileno()), str(timeout_seconds), *self._keeper]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tradewind.worker.guard", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(inbox.fileno(), alive),
                start_new_session=True,
            )

    def close(self) -> None:
        if self._in_use is not None:
            os.close(self._in_use)
        self._in_use = self._process = None
