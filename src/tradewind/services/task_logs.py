"""Reading the log of one task instance."""

import os
import time
from collections.abc import Iterator

from tradewind.model.errors import NotFoundError, TradewindError
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES
from tradewind.services import leading, runs
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, find_run
from tradewind.services.run_logs import REMOTE_POLL_SECONDS, Tails, log_of, log_store, may_be_on_its_way

_POLL_SECONDS = 0.1


class TaskLog:
    def __init__(self, installation: Installation, dag: KnownDag, run: Run, task_id: str, map_index: int) -> None:
        self._installation = installation
        self._dag, self._run, self._task_id, self._map_index = dag, run, task_id, map_index
        self._tails = Tails(installation)

    def instance(self) -> TaskInstance:
        """Until a mapped task is expanded, the one instance that stands for all its indexes."""
        first, *_ = runs.instances_of_task(self._installation, self._dag, self._run, self._task_id)
        if first.map_index == NOT_MAPPED and not first.try_number:
            if self._map_index != NOT_MAPPED:
                self._dag.check_map_index(self._task_id, self._map_index)
            return first
        return runs.find_instance(self._installation, self._dag, self._run, self._task_id, self._map_index)

    def read(self, try_number: int | None) -> Iterator[bytes]:
        """Of that try, or else of the latest."""
        instance = self.instance()
        if not instance.try_number:
            raise NotFoundError(f"{self._task_id} has not run, so it has no log. Its state is {instance.state}.")
        self._check_try(instance, try_number)
        chunks = self._tails.read_on(instance, try_number)
        first = next(chunks, b"")
        path = log_of(self._installation, instance, try_number)
        if not (first or instance.attempt_id or os.path.exists(path)):
            raise NotFoundError(f"There is no log {path}. The task had no code to run, or the file was removed.")
        if instance.try_number > 1:
            self._installation.notify(f"Try {try_number or instance.try_number} of {instance.try_number}:")
        yield first
        yield from chunks

    def follow(self, try_number: int | None) -> Iterator[bytes]:
        """From that try, or else the latest, until the task has ended. It is empty at each pause."""
        installation, instance = self._installation, self.instance()
        self._check_try(instance, try_number)
        current = try_number or max(instance.try_number, 1)
        while True:
            # Before the file is read, so that its last lines are not missed.
            instance = self.instance()
            is_arriving = may_be_on_its_way(installation, instance)
            is_over = instance.state in FINISHED_TASK_STATES and not instance.attempt_id
            is_left = not leading.has_leader(installation) and (
                not instance.attempt_id or leading.has_ended(installation, instance)
            )
            has_run_ended = find_run(installation, self._run.dag_id, self._run.run_id).state in FINISHED_RUN_STATES
            yield from self._tails.read_on(instance, current)
            if current < instance.try_number:
                current += 1
            elif is_arriving:
                yield from self._pause()
            elif is_over or (has_run_ended and self.instance() == instance and not instance.attempt_id):
                installation.notify(f"{self._task_id} ended: {instance.state}.")
                return
            elif is_left and instance.attempt_id:
                installation.notify("This try is over. No scheduler is running to record it or to begin another.")
                return
            elif is_left and self.instance() == instance:
                raise TradewindError(f"{self._task_id} is not running, and no scheduler is there to start it.")
            else:
                yield from self._pause()

    def _pause(self) -> Iterator[bytes]:
        yield b""
        time.sleep(REMOTE_POLL_SECONDS if log_store(self._installation).is_remote else _POLL_SECONDS)

    def _check_try(self, instance: TaskInstance, try_number: int | None) -> None:
        if try_number and try_number > max(instance.try_number, 1):
            raise NotFoundError(f"{self._task_id} has no try {try_number}. Its latest is {instance.try_number}.")
