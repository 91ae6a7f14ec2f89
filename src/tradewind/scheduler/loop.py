"""The event loop. It stands by until it may lead, and then sleeps between events."""

import asyncio
import contextlib
import logging
import os
import time
import uuid
from collections.abc import Awaitable
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tradewind.config.celery import broker_address, uses_celery
from tradewind.config.settings import Settings
from tradewind.engine.turn import Policy
from tradewind.model.dag_files import DagFile
from tradewind.model.deferrals import Resumption
from tradewind.model.errors import ConfigError
from tradewind.model.runs import Outcome
from tradewind.model.shortages import is_shortage
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion
from tradewind.scheduler.callbacks import Callbacks
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.complaints import complain, on_loop_error
from tradewind.scheduler.conversation import Answerer, converse, give_job
from tradewind.scheduler.crowding import GATHER_SECONDS, Crowding
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.scheduler.edited_files import PAUSE_SECONDS, EditedFiles
from tradewind.scheduler.folder_watch import FolderWatch
from tradewind.scheduler.items_ahead import ItemsAhead
from tradewind.scheduler.leader import Deposed, Leader, Workers, policy_from
from tradewind.scheduler.leadership import RENEW_SECONDS, Leadership, tell_leader
from tradewind.scheduler.local_executor import LocalExecutor
from tradewind.scheduler.oversized import fitting_outcome, fitting_xcoms
from tradewind.scheduler.parent_process import HeadStart, ParentProcess
from tradewind.scheduler.parents import Child, Parents
from tradewind.scheduler.plugin_watch import watch_plugins
from tradewind.scheduler.remote.broker import check_broker
from tradewind.scheduler.remote.dispatcher import Dispatcher
from tradewind.scheduler.remote.guard_duty import leave_attempts_to_keeper
from tradewind.scheduler.surroundings import surroundings
from tradewind.scheduler.timetables import Timetables
from tradewind.scheduler.triggers import Triggers
from tradewind.store import wakeups
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.worker.link import socket_identity
from tradewind.worker.messages import (
    MAX_LINE_BYTES,
    Answer,
    AttemptEnded,
    CallbackJob,
    CallbackTaken,
    Question,
    StepDown,
    TaskJob,
    ToLeader,
    Wake,
    XComsPushed,
)

# Backs up wake-ups, and bounds how late a timer is after the clock jumps or the machine sleeps.
_POLL_SECONDS = 1.0
_STANDBY_SECONDS = 0.25
_LAST_CALLBACKS_SECONDS = 20

log = logging.getLogger(__name__)


async def schedule(
    settings: Settings, store: Store, *, backfills_only: bool = False, head_start: HeadStart | None = None
) -> None:
    """Run until cancelled. Attempts that are running then are left to finish."""
    leadership = Leadership(store, settings.home, is_scheduler=not backfills_only)
    announced = None
    asyncio.get_running_loop().set_exception_handler(on_loop_error)
    if not backfills_only and uses_celery(settings):
        check_broker(broker_address(settings))
    while True:
        try:
            rival = leadership.try_to_lead()
            if rival and head_start:
                head_start.close()
            if rival is None:
                try:
                    await _Term(settings, store, leadership, backfills_only).run(
                        head_start.take() if head_start else None
                    )
                finally:
                    with contextlib.suppress(StoreError, OSError):
                        leadership.resign()
                # Whoever wanted the lead gets the first chance at it.
                await asyncio.sleep(4 * _STANDBY_SECONDS)
            elif not backfills_only and not rival.is_scheduler:
                tell_leader(settings.home, StepDown())
            elif not backfills_only and rival.term != announced:
                announced = rival.term
                log.info("Standing by: a scheduler on %s leads", rival.host)
                leave_attempts_to_keeper(settings)
        except (StoreError, OSError) as error:
            if isinstance(error, OSError) and not is_shortage(error):
                raise
            complain(error)
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_STANDBY_SECONDS)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class _Term:
    """One spell as the leader."""

    def __init__(self, settings: Settings, store: Store, leadership: Leadership, backfills_only: bool) -> None:
        self._settings = settings
        self._store = store
        self._leadership = leadership
        self._backfills_only = backfills_only
        self._due = asyncio.Event()
        self._steps_down = False
        self._next_step: datetime | None = None
        self._talks: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None
        self._address = ""
        self._socket_file: tuple[int, int] | None = None
        self._parents = Parents(settings)
        self._watch = FolderWatch(DagFolder(settings, store), self._parents, self._due.set)
        self._executor = LocalExecutor(settings, self._launch_attempt, self._attempt_ended)
        self._edited_files = EditedFiles(settings)
        self._dispatcher = Dispatcher(self._executor, is_shared=not store.database.is_sqlite)
        self._calls = Calls(store, settings)
        self._items_ahead = ItemsAhead(store)
        self._crowding = Crowding(os.cpu_count() or 1)
        self._callbacks = Callbacks(settings.home, store, self._launch_callback, self._callback_taken)
        self._triggers = Triggers(store, self._parents, self._trigger_fired)
        self._timetables = Timetables(settings, store, self._parents, self._timetable_answered)
        # The processes of attempts, until they exit. One lives on after its outcome to run its callbacks.
        self._children: dict[str, Child] = {}
        self._leader = Leader(
            store,
            leadership.term,
            Workers(self._dispatcher, self._callbacks, self._triggers, self._timetables, self._dispatcher),
            self._policy(),
            settings.default_pool_slots,
            lambda: uuid.uuid4().hex,
        )

    def _policy(self) -> Policy:
        policy = policy_from(self._settings, self._watch.folder.airflow, backfills_only=self._backfills_only)
        return replace(policy, uses_workers=self._dispatcher.uses_workers)

    async def run(self, first_parent: ParentProcess | None) -> None:
        log.info("Scheduling the DAGs in %s", self._settings.dags_folder)
        try:
            self._parents.warm_up(first_parent)
            await self._open_socket()
        except OSError:
            self._parents.close()
            raise
        duties = [asyncio.create_task(duty) for duty in (self._step_when_due(), self._keep_house(), self._watch.run())]
        duties.append(asyncio.create_task(wakeups.listen(self._store.database, self._due.set)))
        if not self._backfills_only:
            duties.append(asyncio.create_task(watch_plugins(lambda: self._settings, self._parents, self._store)))
        try:
            done, _ = await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except Deposed:
            log.warning("Another scheduler has taken the lead")
        finally:
            try:
                await _cancel([*duties, *self._timetables.unanswered.values()])
                await self._triggers.close()
                await self._see_callbacks_out()
            finally:
                self._close_socket()
                self._dispatcher.close()
                await _cancel([*self._callbacks.unfinished.values(), *self._talks])
                self._parents.close()

    async def _see_callbacks_out(self) -> None:
        """They often ask for a connection, and after a command has led there may be nobody to answer."""
        ended: list[asyncio.Future[Any]] = [
            child.exit_code for key, child in self._children.items() if not self._executor.watches(key)
        ]
        if running := [*ended, *self._callbacks.unfinished.values()]:
            is_last = self._backfills_only and not self._steps_down
            await asyncio.wait(running, timeout=_LAST_CALLBACKS_SECONDS if is_last else _POLL_SECONDS)

    async def _open_socket(self) -> None:
        self._close_socket()
        address = self._address = str(self._settings.home.socket_path())
        self._server = await asyncio.start_unix_server(self._accept, address, limit=MAX_LINE_BYTES)
        self._socket_file = socket_identity(address)

    def _close_socket(self) -> None:
        if self._server:
            self._server.close()

    async def _step_when_due(self) -> None:
        await self._watch.is_current.wait()
        loop = asyncio.get_running_loop()
        while not self._steps_down:
            # Before the step, so that an event that lands during it wakes us again.
            self._due.clear()
            try:
                self._next_step = self._leader.step(lambda: datetime.now(UTC))
            except (StoreError, OSError) as error:
                complain(error)
                await asyncio.sleep(_POLL_SECONDS)
                continue
            seconds = (self._next_step - datetime.now(UTC)).total_seconds() if self._next_step else None
            seconds = min(
                (each for each in (seconds, self._dispatcher.seconds_to_step()) if each is not None), default=None
            )
            timer = None if seconds is None else loop.call_later(seconds, self._due.set)
            await self._due.wait()
            if timer:
                timer.cancel()
            if self._crowding.is_crowded(time.monotonic()):
                await asyncio.sleep(GATHER_SECONDS)

    async def _keep_house(self) -> None:
        renewed_at = time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if self._leader.has_news() or (self._next_step and self._next_step <= datetime.now(UTC)):
                    self._due.set()
                if time.monotonic() - renewed_at >= RENEW_SECONDS:
                    self._leadership.renew()
                    renewed_at = time.monotonic()
                    self._follow_settings()
                # A cleaner of /tmp may have removed it, or a deposed leader replaced it.
                if socket_identity(self._address) != self._socket_file:
                    self._leadership.renew()
                    await self._open_socket()
            except (StoreError, OSError) as error:
                complain(error)

    def _follow_settings(self) -> None:
        try:
            settings = Settings(os.environ)
            if surroundings(settings) == self._watch.folder.surroundings:
                return
            folder = DagFolder(settings, self._store)
        except (ConfigError, OSError) as error:
            complain(error)
            return
        log.info("The settings or the installed packages have changed")
        self._settings = self._executor.settings = self._timetables.settings = settings
        self._calls = Calls(self._store, settings)
        self._parents.replace_all(settings)
        folder.files, self._watch.folder = self._watch.folder.files, folder
        self._watch.stirred.set()
        self._leader.configure(self._policy(), settings.default_pool_slots)
        self._due.set()

    def _launch_attempt(self, job: TaskJob) -> Child:
        def answer(question: Question) -> Awaitable[Answer]:
            self._items_ahead.note_call(job.instance, question.call)
            return self._calls.answer(question)

        job, now = replace(job, items=self._items_ahead.items_for(job.instance)), time.monotonic()
        file = self._watch.folder.files.get(job.fileloc)
        child = self._launch(job, file, answer, in_bulk=self._crowding.is_crowded(now))
        self._children[job.attempt_id] = child
        child.exit_code.add_done_callback(lambda _: self._children.pop(job.attempt_id))
        self._crowding.launched(child.exit_code.done, now)
        self._edited_files.launched(job, file)
        return child

    def _launch_callback(self, job: CallbackJob) -> Child:
        return self._launch(job, self._watch.folder.files.get(job.callback.fileloc), self._calls.answer)

    def _launch(
        self, job: TaskJob | CallbackJob, file: DagFile | None, answer: Answerer, *, in_bulk: bool = False
    ) -> Child:
        child = self._parents.take(file.libraries if file else (), in_bulk=in_bulk)
        self._keep(asyncio.create_task(give_job(child.socket, job, answer, self._listen)))
        return child

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._keep(asyncio.create_task(converse(reader, writer, self._calls.answer, self._listen)))

    def _keep(self, talk: asyncio.Task[None]) -> None:
        self._talks.add(talk)
        talk.add_done_callback(self._talks.discard)

    def _listen(self, message: ToLeader) -> None:
        match message:
            case AttemptEnded():
                self._executor.outcome_received(message.attempt_id, message.outcome)
            case XComsPushed():
                self._leader.xcoms_pushed(message.attempt_id, fitting_xcoms(message.values, self._store.database))
            case CallbackTaken():
                self._callbacks.taken(message.callback_id)
            case StepDown():
                self._steps_down = self._backfills_only
            case Wake():
                self._follow_settings()
        self._due.set()

    def _callback_taken(self, callback_id: str) -> None:
        self._leader.callback_taken(callback_id)
        self._due.set()

    def _trigger_fired(self, deferral_id: str, resumption: Resumption) -> None:
        self._leader.trigger_fired(deferral_id, resumption)
        self._due.set()

    def _timetable_answered(self, question: TimetableQuestion, answer: TimetableAnswer) -> None:
        self._leader.timetable_answered(question, answer)
        self._due.set()

    def _attempt_ended(self, attempt_id: str, outcome: Outcome) -> None:
        if pardoned := self._edited_files.pardon(attempt_id, outcome):
            self._watch.stirred.set()
            asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._attempt_ended, attempt_id, pardoned)
            return
        self._leader.attempt_ended(attempt_id, fitting_outcome(outcome, self._store.database))
        self._due.set()
