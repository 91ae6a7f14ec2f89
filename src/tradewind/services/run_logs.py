"""Finding a try's log, and reading the logs of a run while it goes on."""

import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import BinaryIO
from weakref import WeakKeyDictionary

from tradewind.model.errors import LogStorageError
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES
from tradewind.services.installation import Installation
from tradewind.services.runs import instances_of
from tradewind.store.logs.log_store import LogStore
from tradewind.worker.logs import folder_of_logs, log_name

# Between two looks at a log in remote storage, as each is a request.
REMOTE_POLL_SECONDS = 0.5
_CHUNK_BYTES = 1 << 20
_SHIPPING_TIME = timedelta(seconds=5)

_stores: WeakKeyDictionary[Installation, LogStore] = WeakKeyDictionary()


def log_store(installation: Installation) -> LogStore:
    if installation not in _stores:
        _stores[installation] = LogStore(installation.settings, installation.store)
    return _stores[installation]


def _name_of(instance: TaskInstance, try_number: int | None) -> str:
    return log_name(instance.key, try_number or instance.try_number)


def log_of(installation: Installation, instance: TaskInstance, try_number: int | None = None) -> str:
    """Where it is, for a person to read."""
    return log_store(installation).place_of(_name_of(instance, try_number))


def open_log_of(installation: Installation, instance: TaskInstance, try_number: int | None = None) -> BinaryIO:
    return log_store(installation).open(_name_of(instance, try_number))


def may_be_on_its_way(installation: Installation, instance: TaskInstance) -> bool:
    """Whether the latest try ended so recently that another machine may still be shipping its last lines."""
    logs = log_store(installation)
    is_recent = instance.ended_at is not None and abs(datetime.now(UTC) - instance.ended_at) < _SHIPPING_TIME
    return logs.is_remote and is_recent and not os.path.exists(logs.local_path(_name_of(instance, None)))


def remove_logs(installation: Installation, dag_id: str, run_id: str | None = None) -> None:
    """Those of one run, or of the whole DAG."""
    log_store(installation).remove(folder_of_logs(dag_id, run_id))


def chunks_of(log: BinaryIO) -> Iterator[bytes]:
    """From where it stands to its end. It is closed then."""
    with log:
        yield from iter(lambda: log.read(_CHUNK_BYTES), b"")


class Tails:
    """Reads logs from where it last stopped."""

    def __init__(self, installation: Installation) -> None:
        self._logs = log_store(installation)
        self._offsets: dict[str, int] = {}

    def read_on(self, instance: TaskInstance, try_number: int | None) -> Iterator[bytes]:
        name = _name_of(instance, try_number)
        with self._logs.open(name) as log:
            log.seek(self._offsets.get(name, 0))
            while chunk := log.read(_CHUNK_BYTES):
                self._offsets[name] = log.tell()
                yield chunk


class RunLogs:
    """Follows the attempts that the run of that date makes from now on."""

    def __init__(self, installation: Installation, dag_id: str, logical_date: datetime) -> None:
        self._installation = installation
        self._dag_id, self._logical_date = dag_id, logical_date
        self._tails = Tails(installation)
        self._next_look = 0.0
        self._is_cut_off = False
        self._earlier_tries = {instance.key: instance.try_number for instance in self._instances()}

    def run(self) -> Run | None:
        with self._installation.store.read() as transaction:
            return transaction.runs.dated(self._dag_id, self._logical_date)

    def _instances(self) -> list[TaskInstance]:
        run = self.run()
        return instances_of(self._installation, run) if run else []

    def unread(self) -> Iterator[bytes]:
        """The run goes on without its logs if their storage fails."""
        try:
            yield from () if self._is_cut_off else self._unread()
        except LogStorageError as error:
            self._is_cut_off = True
            self._installation.notify(f"No more of the logs will be shown. {error}")

    def _unread(self) -> Iterator[bytes]:
        is_due = not log_store(self._installation).is_remote or time.monotonic() >= self._next_look
        if is_due:
            self._next_look = time.monotonic() + REMOTE_POLL_SECONDS
        for instance in self._instances():
            if is_due or instance.state in FINISHED_TASK_STATES:
                first = self._earlier_tries.get(instance.key, 0) + 1
                for try_number in range(first, instance.try_number + 1):
                    yield from self._tails.read_on(instance, try_number)
            # A try that is deferred or rescheduled has no attempt, and goes on in the same log.
            if instance.attempt_id is None and instance.state in FINISHED_TASK_STATES:
                self._earlier_tries[instance.key] = instance.try_number
