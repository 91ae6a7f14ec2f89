"""A Celery worker: it claims what the broker offers, and runs it as a scheduler would on its own machine."""

import asyncio
import contextlib
import logging
import os
import secrets
import signal
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from itertools import count

from tradewind.config.celery import BrokerAddress
from tradewind.config.home import Home
from tradewind.config.settings import Settings
from tradewind.model.assignments import LogPart, Order, Reply, Report, Reports, Request, Standing
from tradewind.model.changes import StartAttempt
from tradewind.model.errors import ConfigError, UnavailableError
from tradewind.model.runs import Outcome, Result
from tradewind.model.states import TaskState
from tradewind.scheduler.conversation import give_job
from tradewind.scheduler.parents import Child, Parents
from tradewind.scheduler.remote import dag_copies
from tradewind.scheduler.remote.broker import Ticket
from tradewind.scheduler.remote.consumer import Consumer
from tradewind.scheduler.remote.execution_client import ExecutionClient
from tradewind.scheduler.remote.guard_duty import GuardDuty
from tradewind.scheduler.remote.outgoing_log import DAYS_KEPT, OutgoingLog, remove_old_unsent
from tradewind.scheduler.remote.station import Held, Station
from tradewind.scheduler.surroundings import surroundings
from tradewind.worker import logs, permits
from tradewind.worker.messages import Answer, Question, TaskJob

_SETTINGS_SECONDS = 5
_ASK_AGAIN_SECONDS = 0.5
# After its tasks were stopped, how long it tries to report that.
_LAST_REPORTS_SECONDS = 5
_SHUT_DOWN = "The task was stopped, because its worker was told a second time to shut down."

log = logging.getLogger(__name__)


class _Taken(Held):
    def __init__(self, attempt_id: str, key: str, log_path: str, token: str | None) -> None:
        super().__init__(attempt_id, key)
        # Sent until the attempt starts, as the reply has the order.
        self.token = token
        self.is_claimed = token is None
        self.name = attempt_id
        self.libraries: tuple[str, ...] = ()
        self.calls_back_first = False
        self.out_of_step_since: float | None = None
        self.log = OutgoingLog(log_path)
        self.has_log_backlog = False


def take_station(home: Home) -> Home:
    """A folder for this worker alone, until it exits. One that a dead worker left attempts in comes first."""
    folder = home.state / "workers"
    left = sorted({path.parents[1].name for path in folder.glob("*/attempts/*.key")})
    names = iter(left)
    numbers = map(str, count())
    while True:
        station = Home(home.root, folder / (next(names, None) or next(numbers)))
        station.create()
        lock = os.open(station.run / "worker.lock", os.O_CREAT | os.O_RDWR, 0o600)
        if permits.try_lock(lock):
            return station
        os.close(lock)


class CeleryWorker(Station):
    def __init__(
        self, settings: Settings, broker: BrokerAddress, url: str, queues: Sequence[str], concurrency: int
    ) -> None:
        super().__init__(settings, take_station(settings.home), "The web server")
        loop = asyncio.get_running_loop()
        self._client = ExecutionClient(url, concurrency + 3)
        self._questions = ThreadPoolExecutor(concurrency)
        self._consumer = Consumer(broker, self._client, queues, partial(self._hand_over, loop))
        self._consumer.add_places(concurrency)
        self._parents = Parents(settings)
        self._guard = GuardDuty(self._home)
        self._surroundings, self._settings_read_at = surroundings(settings), time.monotonic()
        self._is_draining = False
        self._stopped_at: float | None = None

    def _hand_over(self, loop: asyncio.AbstractEventLoop, ticket: Ticket) -> None:
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(self._take, ticket)

    async def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, HUP stays ignored.
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._shut_down)
        self._parents.warm_up()
        await self._hold_socket()
        self._adopt_all()
        remove_old_unsent(self._settings.home)
        self._consumer.start()
        try:
            await self._serve(self._until_drained())
        finally:
            self._parents.close()
            self._guard.close()

    def _adopt_all(self) -> None:
        keys = {path.stem: path.read_text() for path in self._home.attempts.glob("*.key")}
        self._files.remove_all_but(keys)
        for attempt_id, key in keys.items():
            taken = _Taken(attempt_id, key, self._files.log_path(attempt_id), None)
            self._adopt(taken, partial(str, taken.log.path), self._files.key_path(attempt_id))
        if keys:
            log.info("Carrying on with the attempts that an earlier worker left here: %d", len(keys))
            self._consumer.add_places(-len(keys))
            self._guard.ensure(self._timeout_seconds)

    def _shut_down(self) -> None:
        if self._is_draining:
            log.warning("Stopping the running tasks")
            self._stopped_at = self._stopped_at or time.monotonic()
            for attempt_id in list(self._held):
                self._executor.stop(attempt_id, _SHUT_DOWN)
        else:
            running = sum(not held.has_exited for held in self._held.values())
            log.info("Taking no more tasks. Waiting for those that run (%d); a second signal stops them.", running)
            self._is_draining = True
            self._consumer.stop()

    async def _until_drained(self) -> None:
        while True:
            await asyncio.sleep(0.1 if self._is_draining else 1)
            if not self._is_draining and not self._consumer.is_running:
                raise RuntimeError("The thread that takes tasks from the broker has died.")
            if not self._is_draining or self._consumer.is_running:
                continue
            # A claim that does not get through is not waited for. If it was recorded, its key is on the disk.
            owed = [held for held in self._taken() if held.is_claimed or not self._outage.is_on]
            if self._stopped_at and not all(held.has_exited for held in owed):
                self._stopped_at = time.monotonic()
            if not owed:
                return
            if self._stopped_at and time.monotonic() - self._stopped_at > _LAST_REPORTS_SECONDS:
                log.warning("Results are kept in %s, for the next worker that starts here.", self._home.attempts)
                return

    def _taken(self) -> list[_Taken]:
        return [held for held in self._held.values() if isinstance(held, _Taken)]

    def _take(self, ticket: Ticket) -> None:
        attempt_id = ticket.attempt_id
        # One that was on its way when the signal came is published again by the leader.
        if attempt_id in self._held or self._is_draining:
            self._consumer.add_places(1)
            return
        # A new key each time, so that this worker too is refused if the ticket comes again after the attempt ran.
        taken = _Taken(attempt_id, secrets.token_urlsafe(32), self._files.log_path(attempt_id), ticket.token)
        taken.calls_back_first = ticket.calls_back_first
        try:
            with open(
                os.open(self._files.key_path(attempt_id), os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "w"
            ) as file:
                file.write(taken.key)
        except OSError as error:
            log.error("Cannot take a task: %s. It is left to another worker.", error)
            asyncio.get_running_loop().call_later(_SETTINGS_SECONDS, self._consumer.add_places, 1)
            return
        self._held[attempt_id] = taken
        self._report_soon(taken)

    def _exchange(self, reports: Reports) -> list[Reply]:
        is_heartbeat = all(each == Report(each.attempt_id, each.key) for each in reports.reports)
        # A connection that has gone dead must be given up while there is still time for another.
        seconds = min(self._timeout_seconds / 4, 30) if is_heartbeat else 45
        return self._client.exchange(reports, seconds)

    def _beating(self) -> list[Held]:
        return [held for held in self._taken() if held.is_claimed and not held.is_refused]

    def _report_of(self, held: Held) -> Report:
        assert isinstance(held, _Taken)
        report = super()._report_of(held)
        report.token = held.token
        if held.is_claimed and not held.is_refused:
            held.has_log_backlog = held.log.add_to(report, has_ended=held.has_exited)
        return report

    def _take_reply(self, held: Held, report: Report, reply: Reply, sent_at: float) -> None:
        assert isinstance(held, _Taken)
        if report.log and reply.standing is not Standing.REFUSED:
            self._take_logged(held, report, report.log, reply.logged_bytes)
        if report.token and held.token:
            self._take_order(held, reply, sent_at)
        super()._take_reply(held, report, reply, sent_at)

    def _take_logged(self, held: _Taken, report: Report, part: LogPart, logged_bytes: int | None) -> None:
        was_stuck = held.log.is_stuck
        report.lets_go &= held.log.confirm(part, logged_bytes)
        if held.log.is_stuck and not was_stuck:
            log.warning("The log of %s cannot be stored yet. The web server's log has the cause.", held.name)
        # One that stays stuck is tried again at the next look around.
        if held.has_log_backlog and not (was_stuck and held.log.is_stuck):
            self._report_soon(held)

    def _take_order(self, held: _Taken, reply: Reply, sent_at: float) -> None:
        if reply.standing is Standing.REFUSED:
            held.token, held.is_refused = None, True
            self._exited(held)
            return
        held.is_claimed = True
        if reply.timeout_seconds != self._timeout_seconds:
            self._timeout_seconds = reply.timeout_seconds
            self._hurries_beat.set()
        order = reply.order
        fault = order and dag_copies.difference(order, self._settings.dags_folder)
        if order is None or self._stopped_at or (fault and self._is_draining):
            self._end_unstarted(held, Outcome(result=Result.NEVER_STARTED))
            return
        held.name = f"{order.instance.dag_id} {order.instance.run_id} task {order.instance.task_id}"
        if fault:
            self._wait_for_copy(held, fault)
            return
        try:
            self._start(held, order, reply.timeout_seconds, sent_at)
        except OSError as error:
            log.error("Could not start a process for %s: %s. Will try again.", held.name, error)

    def _wait_for_copy(self, held: _Taken, fault: str) -> None:
        """Each look claims it again, which also shows whether it is the scheduler that has caught up."""
        seconds = self._settings.dag_sync_timeout
        if held.out_of_step_since is None:
            held.out_of_step_since = time.monotonic()
            log.warning("%s waits. %s", held.name, fault)
            logs.append_error(held.log.path, f"{fault} Waiting up to {seconds:g} s for the two to match.")
        if time.monotonic() - held.out_of_step_since >= seconds:
            reason = f"{fault} Give every worker the scheduler's DAG files, or raise [celery] dag_sync_timeout."
            log.error("%s fails. %s", held.name, reason)
            logs.append_error(held.log.path, reason)
            self._end_unstarted(held, Outcome(result=Result.FAILED, reason=reason))

    def _end_unstarted(self, held: _Taken, outcome: Outcome) -> None:
        held.token = None
        self._ended(held.attempt_id, outcome)

    def _start(self, held: _Taken, order: Order, timeout_seconds: int, sent_at: float) -> None:
        self._permits.grant(held.attempt_id, sent_at, timeout_seconds)
        self._guard.ensure(timeout_seconds)
        self._executor.offer(held.attempt_id)
        instance, held.token, held.libraries = order.instance, None, order.libraries
        instance.state = TaskState.RUNNING
        if not (instance.deferral or instance.reschedules):
            # By the clock that its execution_timeout is measured on.
            instance.started_at = datetime.now(UTC)
        fileloc = dag_copies.local_path(order, self._settings.dags_folder)
        start = StartAttempt(held.attempt_id, order.run, instance, fileloc, calls_back_first=held.calls_back_first)
        self._executor.start(start, is_guarded=True)

    def _launch(self, job: TaskJob) -> Child:
        held = self._held[job.attempt_id]
        assert isinstance(held, _Taken)
        child = held.child = self._parents.take(held.libraries)
        child.exit_code.add_done_callback(lambda _: self._child_exited(held, child))
        self._do(give_job(child.socket, job, self._answer, self._listen))
        return child

    def _child_exited(self, held: Held, child: Child) -> None:
        # With no exit code it is the parent that died.
        if held.outcome and child.exit_code.result() is not None:
            self._exited(held)

    def _ended(self, attempt_id: str, outcome: Outcome) -> None:
        if isinstance(held := self._held.get(attempt_id), _Taken):
            log.info(
                "%s: %s%s", held.name, outcome.result.replace("_", " "), f" ({outcome.reason})" * bool(outcome.reason)
            )
        super()._ended(attempt_id, outcome)

    def _exited(self, held: Held) -> None:
        if not held.has_exited:
            self._consumer.add_places(1)
        super()._exited(held)

    def _forget(self, held: Held) -> None:
        assert isinstance(held, _Taken)
        if held.is_refused and held.log.has_unsent:
            with contextlib.suppress(OSError):
                log.warning(
                    "The rest of the log of %s can no longer be sent. All of it is in %s for %d days",
                    *(held.name, held.log.keep_unsent(self._settings.home), DAYS_KEPT),
                )
        super()._forget(held)

    async def _answer(self, question: Question) -> Answer:
        outage_seen = False
        while held := self._held.get(question.attempt_id or ""):
            request = Request(held.attempt_id, held.key, question.call)
            try:
                return await asyncio.get_running_loop().run_in_executor(self._questions, self._client.ask, request)
            except UnavailableError as error:
                self._outage.goes_on(error)
                if not outage_seen and isinstance(held, _Taken):
                    outage_seen = True
                    logs.append_error(held.log.path, f"{error} Waiting, to ask it {type(question.call).__name__}.")
            await asyncio.sleep(_ASK_AGAIN_SECONDS)
        return Answer(refusal="This attempt is over, so it may ask nothing more.")

    async def _look_around(self) -> None:
        await super()._look_around()
        await self._hold_socket()
        for held in self._taken():
            if held.token or (not held.is_refused and held.log.has_unsent):
                self._report_soon(held)
        if any(not held.outcome and not held.token for held in self._taken()):
            self._guard.ensure(self._timeout_seconds)
        if time.monotonic() - self._settings_read_at > _SETTINGS_SECONDS:
            self._settings_read_at = time.monotonic()
            self._follow_settings()

    def _follow_settings(self) -> None:
        with contextlib.suppress(ConfigError):
            settings = Settings(os.environ)
            if (now := surroundings(settings)) != self._surroundings:
                log.info("The settings or the installed packages have changed")
                self._settings = self._executor.settings = settings
                self._surroundings = now
                self._parents.replace_all(settings)
