"""Reading the logs of a run while it goes on."""

import contextlib
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_TASK_STATES
from tradewind.services.installation import Installation
from tradewind.services.runs import instances_of
from tradewind.worker.logs import log_path

_CHUNK_BYTES = 1 << 20


def log_of(installation: Installation, instance: TaskInstance, try_number: int | None = None) -> str:
    return log_path(installation.settings.home.logs, instance.key, try_number or instance.try_number)


def remove_logs(installation: Installation, dag_id: str, run_id: str | None = None) -> None:
    """Those of one run, or of the whole DAG."""
    of_a_task = log_path(installation.settings.home.logs, TaskKey(dag_id, run_id or "", "", NOT_MAPPED), 1)
    of_the_run = Path(of_a_task).parents[1]
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(of_the_run.parent if run_id is None else of_the_run)


class Tails:
    """Reads files from where it last stopped."""

    def __init__(self) -> None:
        self._offsets: dict[str, int] = {}

    def read_on(self, path: str) -> Iterator[bytes]:
        try:
            with open(path, "rb") as log:
                log.seek(self._offsets.get(path, 0))
                yield from iter(lambda: log.read(_CHUNK_BYTES), b"")
                self._offsets[path] = log.tell()
        except FileNotFoundError:
            return


class RunLogs:
    """Follows the attempts that the run of that date makes from now on."""

    def __init__(self, installation: Installation, dag_id: str, logical_date: datetime) -> None:
        self._installation = installation
        self._dag_id, self._logical_date = dag_id, logical_date
        self._tails = Tails()
        self._earlier_tries = {instance.key: instance.try_number for instance in self._instances()}

    def run(self) -> Run | None:
        with self._installation.store.read() as transaction:
            return transaction.runs.dated(self._dag_id, self._logical_date)

    def _instances(self) -> list[TaskInstance]:
        run = self.run()
        return instances_of(self._installation, run) if run else []

    def unread(self) -> Iterator[bytes]:
        for instance in self._instances():
            first = self._earlier_tries.get(instance.key, 0) + 1
            for try_number in range(first, instance.try_number + 1):
                yield from self._tails.read_on(log_of(self._installation, instance, try_number))
            # A try that is deferred or rescheduled has no attempt, and goes on in the same log.
            if instance.attempt_id is None and instance.state in FINISHED_TASK_STATES:
                self._earlier_tries[instance.key] = instance.try_number
