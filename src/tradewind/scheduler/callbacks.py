"""Gives each stored callback a process. It is claimed as an attempt is, so it runs once whoever leads."""

import asyncio
import logging
from collections.abc import Callable

from tradewind.config.home import Home
from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.errors import ConfigError
from tradewind.scheduler.alarms import silence_job
from tradewind.scheduler.parents import Child
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.messages import CallbackJob

_MOST_AT_ONCE = 32
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Callbacks:
    def __init__(
        self, home: Home, store: Store, launch: Callable[[CallbackJob], Child], report_taken: Callable[[str], None]
    ) -> None:
        self.unfinished: dict[str, asyncio.Task[None]] = {}
        self._files = AttemptFiles(home.callbacks)
        self._store = store
        self._launch = launch
        self._report_taken = report_taken
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._taken: set[str] = set()

    def call_back(self, callback: Callback) -> None:
        if callback.id not in self.unfinished:
            task = self.unfinished[callback.id] = asyncio.create_task(self._see_through(callback))
            task.add_done_callback(lambda _: self.unfinished.pop(callback.id))

    def taken(self, callback_id: str) -> None:
        if callback_id in self.unfinished:
            self._taken.add(callback_id)
        self._report_taken(callback_id)

    def forget(self, callback_id: str) -> None:
        """Its row is gone."""
        self._files.remove(callback_id)

    async def _see_through(self, callback: Callback) -> None:
        async with self._places:
            while callback.id not in self._taken:
                try:
                    if self._files.revoke(callback.id) and (job := self._job(callback)):
                        self._files.offer(callback.id)
                        await asyncio.shield(self._launch(job).exit_code)
                    else:
                        self.taken(callback.id)
                except (ConfigError, OSError, StoreError) as error:
                    log.error("Could not start a callback of %s: %s. Will try again.", callback.dag_id, error)
                if callback.id not in self._taken:
                    await asyncio.sleep(_RETRY_SECONDS)
        self._taken.remove(callback.id)

    def _job(self, callback: Callback) -> CallbackJob | None:
        with self._store.read() as transaction:
            if callback.occasion is Occasion.SILENCE:
                return silence_job(transaction, callback)
            run = transaction.runs.with_id(callback.dag_id, callback.run_id)
            task_ids = [callback.task_id] if callback.task_id else []
            instances = transaction.runs.instances(callback.dag_id, callback.run_id, task_ids)
        instance = next((each for each in instances if each.map_index == callback.map_index), None)
        return CallbackJob(callback, run, instance) if run else None
