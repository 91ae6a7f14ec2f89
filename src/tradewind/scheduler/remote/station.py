"""Plays the leader to the attempts of one machine, and reports on them to the installation.

A Celery worker is one, and so is the keeper of a scheduler that no longer leads. All that it knows of an attempt is in
`attempts/` until the installation has it, so one that starts later carries on where another died.
"""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import msgspec

from tradewind.config.home import Home
from tradewind.config.settings import Settings
from tradewind.model.assignments import Reply, Report, Reports, Standing
from tradewind.model.errors import UnavailableError
from tradewind.model.runs import Outcome
from tradewind.scheduler.conversation import converse
from tradewind.scheduler.local_executor import LocalExecutor
from tradewind.scheduler.parents import Child
from tradewind.scheduler.remote.outages import Outage
from tradewind.worker import permits
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.link import socket_identity
from tradewind.worker.messages import MAX_LINE_BYTES, Answer, AttemptEnded, Question, TaskJob, ToLeader, XComsPushed
from tradewind.worker.permits import Permits

# Under what proxies commonly take. A larger report goes alone.
_BATCH_BYTES = 900_000
_RETRY_SECONDS = 0.25
_LOOK_SECONDS = 0.5
_DISOWNED = "The task was stopped, because the installation no longer knows it as running here."

log = logging.getLogger(__name__)


class Held:
    """An attempt, from before its claim until the installation has all of it."""

    def __init__(self, attempt_id: str, key: str = "") -> None:
        self.attempt_id, self.key = attempt_id, key
        self.child: Child | None = None
        self.xcoms: dict[str, str] = {}
        self.outcome: Outcome | None = None
        self.is_outcome_recorded = False
        self.is_refused = False
        self.has_exited = False


class Station:
    def __init__(self, settings: Settings, home: Home, other_end: str) -> None:
        self._settings, self._home = settings, home
        self._files, self._permits = AttemptFiles(home.attempts), Permits(home)
        self._executor = LocalExecutor(settings, self._launch, self._ended, None if home is settings.home else home)
        self._held: dict[str, Held] = {}
        self._timeout_seconds = settings.heartbeat_timeout
        self._outage = Outage(other_end)
        self._to_report: dict[str, Held] = {}
        self._stirred = asyncio.Event()
        self._hurries_beat = asyncio.Event()
        # One for each lane, so that a heartbeat never waits behind a large outcome.
        self._threads = ThreadPoolExecutor(2)
        self._chores: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None
        self._socket_file: tuple[int, int] | None = None

    def _exchange(self, reports: Reports) -> list[Reply]:
        """Called in a thread. Raises UnavailableError if it is not known to have got through."""
        raise NotImplementedError

    async def _answer(self, question: Question) -> Answer:
        raise NotImplementedError

    def _launch(self, job: TaskJob) -> Child:
        raise NotImplementedError

    async def _look_around(self) -> None:
        """Called about twice a second."""
        for held in list(self._held.values()):
            if held.outcome and not held.has_exited:
                status = self._files.status(held.attempt_id)
                if not (status and status.is_alive):
                    self._exited(held)
            if held.has_exited:
                self._report_soon(held)

    async def _serve(self, until: Coroutine[Any, Any, None]) -> None:
        duties = [
            asyncio.create_task(each)
            for each in (until, self._keep_reporting(), self._keep_beating(), self._keep_looking())
        ]
        try:
            done, _ = await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._close_socket()
            self._executor.close()
            for task in (*duties, *self._chores):
                task.cancel()
            await asyncio.gather(*duties, *self._chores, return_exceptions=True)

    def _adopt(self, held: Held, log_path: Callable[[], str], since_file: str) -> None:
        """`since_file` was written before the attempt could start."""
        with contextlib.suppress(FileNotFoundError):
            began = datetime.fromtimestamp(os.stat(since_file).st_mtime, UTC)
            self._held[held.attempt_id] = held
            self._executor.watch(held.attempt_id, log_path, began)
            if permit := self._permits.find(held.attempt_id):
                self._timeout_seconds = min(self._timeout_seconds, permit.timeout_seconds)
            self._hurries_beat.set()

    def _do(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _hold_socket(self) -> None:
        address = str(self._home.socket_path())
        if self._server is None or socket_identity(address) != self._socket_file:
            self._close_socket()
            self._server = await asyncio.start_unix_server(self._accept, address, limit=MAX_LINE_BYTES)
            self._socket_file = socket_identity(address)

    def _close_socket(self) -> None:
        if self._server:
            self._server.close()
        self._server = None

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._do(converse(reader, writer, self._answer, self._listen))

    def _listen(self, message: ToLeader) -> None:
        if isinstance(message, AttemptEnded):
            self._executor.outcome_received(message.attempt_id, message.outcome)
        elif isinstance(message, XComsPushed) and (held := self._held.get(message.attempt_id)):
            held.xcoms |= message.values
            self._report_soon(held)

    def _ended(self, attempt_id: str, outcome: Outcome) -> None:
        if held := self._held.get(attempt_id):
            held.outcome = outcome
            if self._files.is_claimed(attempt_id) and not self._files.has_outcome(attempt_id):
                with contextlib.suppress(OSError):
                    self._files.save_outcome(attempt_id, outcome)
            if not self._files.is_claimed(attempt_id) or (held.child and held.child.exit_code.done()):
                status = self._files.status(attempt_id)
                if not (status and status.is_alive):
                    self._exited(held)
            self._report_soon(held)

    def _exited(self, held: Held) -> None:
        """It has an outcome, and its callbacks are over too."""
        held.has_exited = True

    def _forget(self, held: Held) -> None:
        self._held.pop(held.attempt_id, None)
        self._to_report.pop(held.attempt_id, None)
        self._executor.forget(held.attempt_id)

    def _report_soon(self, held: Held) -> None:
        self._to_report[held.attempt_id] = held
        self._stirred.set()

    def _report_of(self, held: Held) -> Report:
        outcome = None if held.is_outcome_recorded else held.outcome
        xcoms = {} if held.outcome else dict(held.xcoms)
        return Report(held.attempt_id, held.key, xcoms=xcoms, outcome=outcome, lets_go=held.has_exited)

    def _take_reply(self, held: Held, report: Report, reply: Reply, sent_at: float) -> None:
        held.xcoms = {key: json for key, json in held.xcoms.items() if report.xcoms.get(key) is not json}
        held.is_outcome_recorded |= report.outcome is not None
        self._take_standing(held, reply)
        if report.lets_go or (held.is_refused and held.has_exited):
            self._forget(held)

    def _take_standing(self, held: Held, reply: Reply) -> None:
        if reply.standing is Standing.REFUSED:
            held.is_refused = True
            self._executor.stop(held.attempt_id, _DISOWNED)
        elif reply.standing is Standing.UNWANTED:
            self._executor.stop(held.attempt_id)

    async def _send(self, reports: list[Report]) -> list[Reply] | None:
        try:
            replies = await asyncio.get_running_loop().run_in_executor(
                self._threads, self._exchange, Reports(socket.gethostname(), reports)
            )
        except UnavailableError as error:
            self._outage.goes_on(error)
            return None
        self._outage.is_over()
        return replies

    async def _keep_reporting(self) -> None:
        has_failed = False
        while True:
            if not self._to_report:
                self._stirred.clear()
                await self._stirred.wait()
            # After a failure one goes at a time, in turn, so that a report that cannot be taken holds up no other.
            batch = self._next_batch(is_single=has_failed)
            sent_at = permits.now()
            replies = await self._send([report for _, report in batch]) if batch else []
            if has_failed := replies is None:
                self._requeue(held for held, _ in batch)
                await asyncio.sleep(_RETRY_SECONDS)
            for (held, report), reply in zip(batch, replies or (), strict=False):
                if self._held.get(held.attempt_id) is held:
                    self._take_reply(held, report, reply, sent_at)

    def _requeue(self, helds: Iterable[Held]) -> None:
        for held in helds:
            if self._held.get(held.attempt_id) is held:
                self._report_soon(held)

    def _next_batch(self, *, is_single: bool) -> list[tuple[Held, Report]]:
        batch: list[tuple[Held, Report]] = []
        size = 0
        for held in list(self._to_report.values()):
            report = self._report_of(held)
            size += len(msgspec.json.encode(report))
            if batch and (is_single or size > _BATCH_BYTES):
                break
            del self._to_report[held.attempt_id]
            batch.append((held, report))
        return batch

    def _beating(self) -> list[Held]:
        return [held for held in self._held.values() if not held.is_refused]

    async def _keep_beating(self) -> None:
        seconds = 0.0
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._hurries_beat.wait(), seconds)
            self._hurries_beat.clear()
            beating, sent_at = self._beating(), permits.now()
            replies = await self._send([Report(held.attempt_id, held.key) for held in beating]) if beating else []
            for held, reply in zip(beating, replies or (), strict=False):
                if self._held.get(held.attempt_id) is held:
                    if reply.standing is not Standing.REFUSED:
                        with contextlib.suppress(OSError):
                            self._permits.renew(held.attempt_id, sent_at)
                    self._take_standing(held, reply)
            seconds = _RETRY_SECONDS if replies is None else permits.beat_seconds(self._timeout_seconds)

    async def _keep_looking(self) -> None:
        while True:
            try:
                await self._look_around()
            except (OSError, UnavailableError) as error:
                self._outage.goes_on(error)
            await asyncio.sleep(_LOOK_SECONDS)
