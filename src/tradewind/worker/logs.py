"""The log of an attempt: one file, laid out as Airflow lays out its own."""

import contextlib
import ctypes
import fcntl
import hashlib
import logging
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from tradewind.config.home import Home
from tradewind.config.logs import remote_logs
from tradewind.config.settings import current_settings
from tradewind.model.runs import NOT_MAPPED, TaskKey

_MAX_NAME_BYTES = 255

# Masking puts itself here. The scheduler uses this module too, and must not import it.
after_redirect: list[Callable[[], None]] = []
_flush_c_streams = ctypes.CDLL(None).fflush


def log_path(logs: Path, key: TaskKey, try_number: int) -> str:
    return f"{logs}/{log_name(key, try_number)}"


def log_name(key: TaskKey, try_number: int) -> str:
    """Its path within whichever folder holds the logs."""
    names = [f"dag_id={key.dag_id}", f"run_id={key.run_id}", f"task_id={key.task_id}"]
    if key.map_index != NOT_MAPPED:
        names.append(f"map_index={key.map_index}")
    return "/".join([*map(_folder_name, names), f"attempt={try_number}.log"])


def folder_of_logs(dag_id: str, run_id: str | None) -> str:
    """That of one run or of the whole DAG, within whichever folder holds the logs."""
    of_dag = _folder_name(f"dag_id={dag_id}")
    return of_dag if run_id is None else f"{of_dag}/{_folder_name(f'run_id={run_id}')}"


def callback_log_path(logs: Path, dag_id: str, run_id: str) -> str:
    """For the callbacks of the run as a whole."""
    return f"{logs}/{folder_of_logs(dag_id, run_id)}/callbacks.log"


def watcher_log_path(logs: Path, dag_id: str) -> str:
    return f"{logs}/{folder_of_logs(dag_id, None)}/watchers.log"


def _folder_name(name: str) -> str:
    encoded = name.encode()
    if len(encoded) <= _MAX_NAME_BYTES and "/" not in name:
        return name
    start = encoded[:200].decode(errors="ignore").replace("/", "_")
    return f"{start}~{hashlib.blake2b(encoded, digest_size=16).hexdigest()}"


def open_log(path: str) -> int:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    settings = current_settings()
    if remote_logs(settings) and (name := path.removeprefix(f"{settings.home.logs}/")) != path:
        _note_for_shipping(settings.home, name, descriptor)
    return descriptor


def unshipped_folder(home: Home) -> Path:
    """Holds a link to each log that may have more than the remote storage has."""
    return home.logs / ".unshipped"


def writer_link(path: str) -> str:
    """It points to the id under which the file is shipped."""
    return f"{path}.writer"


def _note_for_shipping(home: Home, name: str, descriptor: int) -> None:
    """The lock lasts while any process has the descriptor. The shipper drops a link only while nobody holds one."""
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    if not os.fstat(descriptor).st_size:
        # An earlier file of this name may have been removed by hand. What it shipped must not count for this one.
        Path(writer_link(f"{home.logs}/{name}")).unlink(missing_ok=True)
    folder = unshipped_folder(home)
    folder.mkdir(exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(f"../{name}", folder / hashlib.blake2b(name.encode(), digest_size=16).hexdigest())


def redirect_output(descriptor: int) -> None:
    """At the level of descriptors, so that subprocesses and C libraries write there too."""
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.close(descriptor)
    for react in after_redirect:
        react()


def append_error(path: str, message: str) -> None:
    """For what the attempt could not say itself, such as that it was killed."""
    with contextlib.suppress(OSError), open(open_log(path), "w", encoding="utf-8") as log:
        log.write(f"[{_stamp(datetime.now(UTC))}] ERROR - {message}\n")


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            if stream:
                stream.flush()
    _flush_c_streams(None)


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(LineFormatter())
    logging.basicConfig(level=level, handlers=[handler], force=True)


class LineFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("[%(asctime)s] %(levelname)s - %(message)s")

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return _stamp(datetime.fromtimestamp(record.created, UTC))


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")
