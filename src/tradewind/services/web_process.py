"""The web server of `standalone`. It is a process of its own, so that no request can make a task late."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator

log = logging.getLogger(__name__)

_NICENESS = 5
_RESTART_SECONDS = 1
_STOP_SECONDS = 5


@contextlib.contextmanager
def web_server_beside(*, verbose: bool) -> Iterator[None]:
    # The server ends when this pipe closes, which it does even if we are killed.
    lifeline, held_end = os.pipe()
    command = [sys.executable, "-P", "-m", "tradewind", "webserver", "--ends-with-stdin", *["--verbose"] * verbose]
    stopping = threading.Event()
    started: list[subprocess.Popen[bytes]] = []

    def keep_up() -> None:
        while True:
            # In a group of its own, Ctrl-C reaches it only through us.
            process = subprocess.Popen(command, stdin=lifeline, process_group=0)
            started[:] = [process]
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
            code = process.wait()
            if code > 0 and not stopping.is_set():
                log.warning("The web server is not running. Scheduling goes on without it.")
            if code >= 0 or stopping.wait(_RESTART_SECONDS):
                return
            log.warning("The web server was ended by signal %d. Starting it again.", -code)

    keeper = threading.Thread(target=keep_up, name="web server", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(held_end)
        for end in (subprocess.Popen.terminate, subprocess.Popen.kill):
            for process in started:
                end(process)
            keeper.join(_STOP_SECONDS)
        os.close(lifeline)
