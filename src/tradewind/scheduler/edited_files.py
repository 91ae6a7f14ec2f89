"""Tells a DAG file that is at fault from one that was replaced, removed or half written just as a task loaded it."""

import os
import time
from collections import Counter
from typing import NamedTuple

from tradewind.config.settings import Settings
from tradewind.model.dag_files import DagFile
from tradewind.model.runs import Outcome, Result, TaskKey
from tradewind.worker import logs
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.digests import digest_of_file
from tradewind.worker.messages import TaskJob

# Time for the edit to be parsed, after which the task's run waits for as long as the file is broken.
PAUSE_SECONDS = 1
# A file may rewrite itself whenever it is loaded.
_MOST_PARDONS = 120
_PARDON = "Its DAG file was being changed, so this does not count as a try. It starts again once the file loads."


class _Launch(NamedTuple):
    job: TaskJob
    # As it was last parsed.
    file: DagFile
    at: float


class EditedFiles:
    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        self._launches: dict[str, _Launch] = {}
        self._pardons: Counter[TaskKey] = Counter()

    def launched(self, job: TaskJob, file: DagFile | None) -> None:
        if file:
            self._launches[job.attempt_id] = _Launch(job, file, time.time())

    def pardon(self, attempt_id: str, outcome: Outcome) -> Outcome | None:
        """The outcome to record in its place, if it was an edit that failed the attempt."""
        launch = self._launches.pop(attempt_id, None)
        if launch is None:
            return None
        instance = launch.job.instance
        pardons = self._pardons.pop(instance.key, 0)
        if outcome.failed_sources is None or pardons >= _MOST_PARDONS or not _differs(launch, outcome.failed_sources):
            return None
        self._pardons[instance.key] = pardons + 1
        pardoned = Outcome(result=Result.NEVER_STARTED)
        # Whoever reads it from there, before it is committed, has to come to the same.
        AttemptFiles(self._home.attempts).try_saving_outcome(attempt_id, pardoned)
        logs.append_error(logs.log_path(self._home.logs, instance.key, instance.try_number), _PARDON)
        return pardoned


def _differs(launch: _Launch, loaded: dict[str, str]) -> bool:
    # One that the task did not get to load may have been missing, and be back by now.
    return any(
        loaded[path] != parsed if path in loaded else digest_of_file(path) != parsed or _changed_at(path) >= launch.at
        for path, parsed in launch.file.sources.items()
    )


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0
