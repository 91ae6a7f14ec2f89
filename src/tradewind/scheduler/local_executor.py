"""Runs attempts on this machine, and sees each to its end, including those that an earlier leader started."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import partial

import psutil

from tradewind.config.home import Home
from tradewind.config.settings import Settings
from tradewind.model.changes import StartAttempt
from tradewind.model.runs import Outcome, Result, TaskInstance
from tradewind.scheduler import log_floods
from tradewind.scheduler.complaints import complain
from tradewind.scheduler.headroom import require_headroom
from tradewind.scheduler.parents import Child
from tradewind.worker import logs
from tradewind.worker.alarms import GRACE_SECONDS
from tradewind.worker.attempt_files import AttemptFiles, ClaimStatus
from tradewind.worker.family import POLL_SECONDS, Family, describe_exit
from tradewind.worker.messages import TaskJob
from tradewind.worker.permits import LAPSED, Permits

_CHECK_SECONDS = 1.0
_UNWANTED = "The task was stopped, because it was cleared or its run was ended."


class _Watch:
    def __init__(self, attempt_id: str, log_path: Callable[[], str], started_at: datetime | None) -> None:
        self.attempt_id = attempt_id
        self.log_path = log_path
        self.started_at = started_at or datetime.now(UTC)
        self.child: Child | None = None
        self.timer: asyncio.TimerHandle | None = None
        # Why the attempt is being ended from outside, if it is.
        self.stop_reason: str | None = None
        self.family: Family | None = None
        # Until the machine has room for its process.
        self.unlaunched: TaskJob | None = None
        self.has_flooded = False

    @property
    def awaits_exit_code(self) -> bool:
        return self.child is not None and not self.child.exit_code.done()


class LocalExecutor:
    def __init__(
        self,
        settings: Settings,
        launch: Callable[[TaskJob], Child],
        report: Callable[[str, Outcome], None],
        station: Home | None = None,
    ) -> None:
        """A Celery worker has a `station` of its own within the home."""
        self.settings = settings
        self._station = station
        self._files = AttemptFiles((station or settings.home).attempts)
        self._permits = Permits(station or settings.home)
        self._logs_folder = str(station.attempts if station else settings.home.logs)
        self._launch = launch
        self._report = report
        self._watches: dict[str, _Watch] = {}

    def offer(self, attempt_id: str) -> None:
        self._files.offer(attempt_id)

    def start(self, start: StartAttempt, *, is_guarded: bool = False) -> None:
        attempt_id, instance = start.attempt_id, start.instance
        watch = self._watches[attempt_id] = _Watch(attempt_id, self._log_of(attempt_id, instance), instance.started_at)
        station = str(self._station.state) if self._station else None
        job = TaskJob(attempt_id, start.run, instance, start.fileloc, None, is_guarded, station, start.calls_back_first)
        self._try_launching(watch, job)
        self._check_in(watch, _CHECK_SECONDS)

    def _try_launching(self, watch: _Watch, job: TaskJob) -> None:
        try:
            require_headroom(self._logs_folder, is_alone=not any(each.child for each in self._watches.values()))
            watch.child, watch.unlaunched = self._launch(job), None
        except OSError as error:
            watch.unlaunched = job
            self._files.note_shortage(job.attempt_id, error.errno or 0)
            complain(error, "Tasks are waiting to start.")
        else:
            # A turn later, so that an outcome which came with the news of the exit need not be read from its file.
            watch.child.exit_code.add_done_callback(lambda ended: ended.get_loop().call_soon(self._on_exit, watch))

    def _log_of(self, attempt_id: str, instance: TaskInstance) -> Callable[[], str]:
        if self._station:
            return partial(self._files.log_path, attempt_id)
        return partial(logs.log_path, self.settings.home.logs, instance.key, instance.try_number)

    def stop(self, attempt_id: str, reason: str = _UNWANTED) -> None:
        if (watch := self._watches.get(attempt_id)) and not watch.stop_reason:
            watch.stop_reason = reason
            self._check(watch)

    def forget(self, attempt_id: str) -> None:
        # It is watched again if it was adopted between its report and the commit.
        if (watch := self._watches.pop(attempt_id, None)) and watch.timer:
            watch.timer.cancel()
        self._files.remove(attempt_id)

    def adopt(self, live: dict[str, TaskInstance], others: Collection[str] = ()) -> None:
        """The files of `others` are left alone."""
        self._files.remove_all_but({*live, *others})
        for attempt_id, instance in live.items():
            self.watch(attempt_id, self._log_of(attempt_id, instance), instance.started_at)

    def watch(self, attempt_id: str, log_path: Callable[[], str], started_at: datetime | None) -> None:
        """Report the end of an attempt that another process started."""
        if attempt_id not in self._watches:
            self._watches[attempt_id] = watch = _Watch(attempt_id, log_path, started_at)
            self._check_in(watch, 0)

    def outcome_received(self, attempt_id: str, outcome: Outcome) -> None:
        # One that is being stopped is reported only once all its processes are gone.
        if (watch := self._watches.get(attempt_id)) and not watch.stop_reason:
            self._finish(watch, outcome)

    def watches(self, attempt_id: str) -> bool:
        return attempt_id in self._watches

    def close(self) -> None:
        for watch in self._watches.values():
            if watch.timer:
                watch.timer.cancel()
        self._watches.clear()

    def _on_exit(self, watch: _Watch) -> None:
        # An unclaimed one waits for its timer, so that workers that cannot start are not retried in a spin.
        if watch.attempt_id in self._watches and self._files.is_claimed(watch.attempt_id):
            self._check(watch)
        pid = watch.child.pid if watch.child and watch.attempt_id not in self._watches else None
        if pid and log_floods.has_members(pid):
            log_floods.follow_leftovers(pid, watch.log_path(), self.settings.max_task_log_mib)

    def _check_in(self, watch: _Watch, seconds: float) -> None:
        if watch.timer:
            watch.timer.cancel()
        watch.timer = asyncio.get_running_loop().call_later(seconds, self._check, watch)

    def _check(self, watch: _Watch) -> None:
        # First, so that the watch goes on even if this look at it fails.
        self._check_in(watch, _CHECK_SECONDS)
        if watch.unlaunched and not watch.stop_reason:
            self._try_launching(watch, watch.unlaunched)
            return
        self._stem_flood(watch)
        status = self._files.status(watch.attempt_id)
        # Read after the lock was tried: a process saves its outcome before it lets go.
        outcome = self._files.outcome(watch.attempt_id)
        if outcome and not watch.stop_reason:
            self._finish(watch, outcome)
        elif status is None:
            if (watch.stop_reason or not watch.awaits_exit_code) and self._files.revoke(watch.attempt_id):
                self._finish_unclaimed(watch)
        elif status.is_alive or watch.awaits_exit_code:
            if not watch.stop_reason and time.time() > status.deadline + GRACE_SECONDS:
                watch.stop_reason = "The task did not end at its timeout, and was stopped from outside."
            if watch.stop_reason:
                self._press(watch, status)
        elif not self._press(watch, status):
            exit_code = watch.child.exit_code.result() if watch.child else None
            reason = watch.stop_reason or f"The task's process {describe_exit(exit_code)}."
            if self._permits.has_lapsed(watch.attempt_id) and exit_code in (None, -signal.SIGKILL):
                reason = LAPSED
            if outcome:
                self._finish(watch, outcome)
            else:
                self._fail(watch, reason)

    def _stem_flood(self, watch: _Watch) -> None:
        path = watch.log_path()
        size = log_floods.size_of(path)
        if not watch.has_flooded and (fault := log_floods.fault_of_log(path, size, self.settings.max_task_log_mib)):
            watch.stop_reason, watch.has_flooded = fault, True
        if watch.has_flooded:
            log_floods.cut(path)
        elif log_floods.is_large(size):
            self._check_in(watch, 4 * POLL_SECONDS)

    def _press(self, watch: _Watch, status: ClaimStatus) -> bool:
        if watch.family is None:
            # Once the claimant is dead its process id can be given out again, and after a boot it has been.
            is_ours = status.is_alive or not (_began_before_boot(watch) or _is_running(status.pid))
            pid = status.pid if is_ours and status.pid else None
            watch.family = Family(watch.attempt_id, pid, self.settings.killed_task_cleanup_time)
        self._check_in(watch, 4 * POLL_SECONDS)
        return watch.family.press()

    def _finish_unclaimed(self, watch: _Watch) -> None:
        if _began_before_boot(watch):
            # A claim is not synced to disk, so after a power cut its absence proves nothing.
            self._fail(watch, "The machine restarted while the task was starting or running.")
        else:
            self._finish(watch, Outcome(result=Result.NEVER_STARTED))

    def _fail(self, watch: _Watch, reason: str) -> None:
        if not watch.has_flooded:
            logs.append_error(watch.log_path(), reason)
        self._finish(watch, Outcome(result=Result.FAILED, reason=reason))

    def _finish(self, watch: _Watch, outcome: Outcome) -> None:
        if outcome.result is Result.FAILED:
            # It may have filled the disk, and failed of that, between two looks.
            self._stem_flood(watch)
            if watch.has_flooded and watch.stop_reason:
                outcome.reason = watch.stop_reason
                logs.append_error(watch.log_path(), watch.stop_reason)
        if watch.timer:
            watch.timer.cancel()
        del self._watches[watch.attempt_id]
        self._report(watch.attempt_id, outcome)


def _began_before_boot(watch: _Watch) -> bool:
    return watch.started_at.timestamp() < psutil.boot_time()


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
