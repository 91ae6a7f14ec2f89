"""Running the scheduler."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path

from tradewind.model.errors import TradewindError
from tradewind.scheduler.log_shipper import shipping_logs
from tradewind.scheduler.loop import schedule
from tradewind.scheduler.parent_process import HeadStart
from tradewind.services.installation import Installation

# While it waits for a locked database the scheduler answers no task, heeds no signal and says nothing.
_BUSY_SECONDS = 4

log = logging.getLogger(__name__)


def run_scheduler(installation: Installation, pid_file: Path | None, head_start: HeadStart) -> None:
    if not installation.settings.dags_folder.exists():
        log.warning(
            "There is no folder %s yet. Make it, and put your DAG files there.", installation.settings.dags_folder
        )
    installation.store.database.backend.busy_seconds = _BUSY_SECONDS
    with shipping_logs(installation.settings, installation.store):
        _run_until_stopped(lambda: schedule(installation.settings, installation.store, head_start=head_start), pid_file)
    log.info("Stopped. Tasks that are running will finish, and the next scheduler records them.")


def stand_in_for(service: str, pid_file: Path | None) -> None:
    async def idle() -> None:
        log.info("Tradewind needs no %s: the scheduler does its work. This process only waits to be stopped.", service)
        await asyncio.Event().wait()

    _run_until_stopped(idle, pid_file)


def _run_until_stopped(work: Callable[[], Coroutine[None, None, None]], pid_file: Path | None) -> None:
    """Until INT, TERM or HUP."""

    async def run() -> None:
        working = asyncio.create_task(work())
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, HUP stays ignored.
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        stop = asyncio.create_task(stopping.wait())
        await asyncio.wait([working, stop], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
        working.cancel()
        await asyncio.wait([working])

    if pid_file:
        pid_file.write_text(f"{os.getpid()}\n")
    try:
        asyncio.run(run())
    finally:
        if pid_file:
            pid_file.unlink(missing_ok=True)


def start_daemon(
    installation: Installation,
    name: str,
    pid_file: Path,
    stdout: Path,
    stderr: Path,
    log_file: Path | None,
    flags: Sequence[str] = (),
) -> int:
    if name == "scheduler" and installation.has_scheduler() and pid_file.exists():
        raise TradewindError(f"A scheduler is already running; {pid_file} has its process id.")
    command = [sys.executable, "-P", "-m", "tradewind", name, "--pid", str(pid_file), *flags]
    with stdout.open("ab") as out, stderr.open("ab") as err:
        process = subprocess.Popen(
            command + (["--log-file", str(log_file)] if log_file else []),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    pid_file.write_text(f"{process.pid}\n")
    return process.pid
