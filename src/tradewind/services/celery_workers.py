"""Running a Celery worker. It opens no database, so this imports none of `Installation`."""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from tradewind.config.celery import WORKER_VARIABLE, broker_address, execution_url
from tradewind.config.settings import Settings
from tradewind.model.errors import NotFoundError
from tradewind.scheduler.remote.broker import check_broker

log = logging.getLogger(__name__)


def check_settings(settings: Settings) -> None:
    execution_url(settings)
    check_broker(broker_address(settings))
    settings.home.create()


def run_worker(settings: Settings, queues: Sequence[str], concurrency: int, pid_file: Path | None) -> None:
    from tradewind.scheduler.remote.celery_worker import CeleryWorker

    check_settings(settings)
    if not settings.dags_folder.exists():
        log.warning("There is no folder %s yet. Put the scheduler's DAG files there.", settings.dags_folder)

    async def work() -> None:
        await CeleryWorker(settings, broker_address(settings), execution_url(settings), queues, concurrency).run()

    with contextlib.ExitStack() as stack:
        if pid_file and _write_pid(pid_file, os.getpid()):
            stack.callback(pid_file.unlink, missing_ok=True)
        asyncio.run(work())
    log.info("Stopped")


def settings_of_worker() -> Settings:
    """Tasks inherit what this adds to the environment."""
    os.environ[WORKER_VARIABLE] = "1"
    os.environ["TRADEWIND__CORE__EXECUTOR"] = "CeleryExecutor"
    return Settings(os.environ)


def start_in_background(words: Sequence[str], pid_file: Path, stdout: Path, stderr: Path, umask: int) -> int:
    command = [sys.executable, "-P", "-m", "tradewind", "celery", "worker", "--pid", str(pid_file), *words]
    with stdout.open("ab") as out, stderr.open("ab") as err:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True, umask=umask
        )
    _write_pid(pid_file, process.pid)
    return process.pid


def _write_pid(pid_file: Path, process_id: int) -> bool:
    """Not over that of another worker, which `celery stop` would then never find."""
    if (other := _worker_named_in(pid_file)) and other.pid != process_id:
        log.warning(
            "%s names the worker %d, so `celery stop` will not stop this one. Give it a --pid.", pid_file, other.pid
        )
        return False
    pid_file.write_text(f"{process_id}\n")
    return True


def _worker_named_in(pid_file: Path) -> psutil.Process | None:
    with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
        process = psutil.Process(int(pid_file.read_text()))
        # The number may have been given to a stranger since.
        if "worker" in process.cmdline() and process.create_time() <= pid_file.stat().st_mtime + 1:
            return process
    return None


def stop_worker(pid_file: Path) -> int:
    """Has it drain. Gives its process id."""
    if process := _worker_named_in(pid_file):
        with contextlib.suppress(psutil.Error):
            process.send_signal(signal.SIGTERM)
            return process.pid
    raise NotFoundError(f"{pid_file} names no running worker. Give the --pid that the worker was started with.")
