"""Hands the triggers of deferred tasks and asset watchers to a worker, which exists only while there are any."""

import asyncio
import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable

from tradewind.config.archives import archive_of
from tradewind.model.changes import Deferred, DeferredTask, Watch
from tradewind.model.deferrals import Awakening, Resumption
from tradewind.scheduler.conversation import leader_decoder
from tradewind.scheduler.oversized import fitting_firing, fitting_resumption
from tradewind.scheduler.parents import Parents
from tradewind.scheduler.stopped_triggers import StoppedTriggers
from tradewind.store.store import Store
from tradewind.worker.family import describe_exit
from tradewind.worker.messages import (
    MAX_LINE_BYTES,
    HostJob,
    RunTrigger,
    StopTrigger,
    TriggerFired,
    as_line,
)

# Spares a fork where tasks defer one after another.
_LINGER_SECONDS = 30
# Time for the last trigger's on_kill and cleanup.
_AFTERMATH_SECONDS = 60
_MOST_CRASHES = 3
_SHARED = ""

log = logging.getLogger(__name__)


class _Host:
    def __init__(self) -> None:
        self.deferral_ids: set[str] = set()
        self.orders: asyncio.Queue[RunTrigger | StopTrigger] = asyncio.Queue()
        self.task: asyncio.Task[None] | None = None
        self.needed_until = 0.0


class Triggers:
    """All share one worker. After it has crashed, its triggers get one for each DAG file, which isolates the cause."""

    def __init__(self, store: Store, parents: Parents, report: Callable[[str, Resumption], None]) -> None:
        self._store = store
        self._parents = parents
        self._report = report
        self._wanted: dict[str, Deferred] = {}
        self._hosts: dict[str, _Host] = {}
        self._crashes: Counter[str] = Counter()
        self._stopped = StoppedTriggers(store)

    def watch(self, deferrals: dict[str, Deferred | None], *, is_complete: bool) -> None:
        stopping: dict[str, _Host] = {}
        for deferral_id, deferred in ((dict.fromkeys(self._wanted) if is_complete else {}) | deferrals).items():
            if deferred is None:
                if isinstance(former := self._wanted.get(deferral_id), DeferredTask):
                    self._stopped.add(deferral_id, former)
                self._stopped.look_again(deferral_id)
                if host := self._drop(deferral_id):
                    stopping[deferral_id] = host
            elif deferral_id not in self._wanted:
                self._stopped.discard(deferral_id)
                self._wanted[deferral_id] = deferred
                self._start(deferral_id)
        killed = self._stopped.take_killed()
        for deferral_id in stopping.keys() | killed.keys():
            host = stopping.get(deferral_id) or self._host_for(deferral_id, killed[deferral_id])
            host.orders.put_nowait(StopTrigger(deferral_id, killed.get(deferral_id)))
            host.needed_until = time.monotonic() + _AFTERMATH_SECONDS

    def _host_for(self, deferral_id: str, deferred: Deferred) -> _Host:
        # Two zips may hold different packages of one name.
        name = deferred.fileloc if self._crashes[deferral_id] else archive_of(deferred.fileloc) or _SHARED
        if name not in self._hosts:
            host = self._hosts[name] = _Host()
            host.task = asyncio.create_task(self._keep(name, host))
        return self._hosts[name]

    def _start(self, deferral_id: str) -> None:
        deferred = self._wanted[deferral_id]
        host = self._host_for(deferral_id, deferred)
        host.deferral_ids.add(deferral_id)
        host.orders.put_nowait(RunTrigger(deferral_id, deferred))

    def _drop(self, deferral_id: str) -> _Host | None:
        """Gives the host that had it."""
        self._wanted.pop(deferral_id, None)
        self._crashes.pop(deferral_id, None)
        for host in self._hosts.values():
            if deferral_id in host.deferral_ids:
                host.deferral_ids.remove(deferral_id)
                host.needed_until = time.monotonic() + _AFTERMATH_SECONDS
                return host
        return None

    async def _keep(self, name: str, host: _Host) -> None:
        try:
            ending = await self._serve(host)
        except OSError as error:
            ending = f"could not be started ({error})"
        if host.deferral_ids:
            log.warning("The process that runs triggers %s", ending)
            await asyncio.sleep(1)
        del self._hosts[name]
        for deferral_id in host.deferral_ids:
            self._crashes[deferral_id] += 1
            if self._crashes[deferral_id] < _MOST_CRASHES or isinstance(self._wanted[deferral_id], Watch):
                self._start(deferral_id)
            else:
                self._fired(deferral_id, Resumption(Awakening.TRIGGER_FAILED, f"The trigger's process {ending}."))

    async def _serve(self, host: _Host) -> str:
        """Until the worker dies or has been idle. Says how it ended."""
        child = self._parents.take()
        reader, writer = await asyncio.open_unix_connection(sock=child.socket, limit=MAX_LINE_BYTES)
        writer.write(as_line(HostJob()))
        talk = asyncio.create_task(self._talk(host, reader, writer))
        try:
            while not (await asyncio.wait([talk], timeout=_LINGER_SECONDS))[0]:
                if not host.deferral_ids and time.monotonic() >= host.needed_until:
                    return "was idle"
            await asyncio.wait([child.exit_code], timeout=1)
            return describe_exit(child.exit_code.result() if child.exit_code.done() else None)
        finally:
            talk.cancel()
            writer.close()
            child.kill_group()

    async def _talk(self, host: _Host, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def pass_orders() -> None:
            while True:
                writer.write(as_line(await host.orders.get()))

        passing = None
        try:
            # Orders wait for its word that it is ready, or they would be read along with its job, and lost.
            await reader.readuntil()
            passing = asyncio.create_task(pass_orders())
            while True:
                message = leader_decoder.decode(await reader.readuntil())
                if not isinstance(message, TriggerFired):
                    continue
                # A watcher's event counts even if it has just been stopped, as what it took may be gone.
                if message.resumption.asset_updates:
                    self._report(uuid.uuid4().hex, fitting_firing(message.resumption, self._store.database))
                elif message.deferral_id in host.deferral_ids:
                    self._fired(message.deferral_id, message.resumption)
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError):
            return
        finally:
            if passing:
                passing.cancel()

    def _fired(self, deferral_id: str, resumption: Resumption) -> None:
        if isinstance(deferred := self._wanted.get(deferral_id), DeferredTask):
            resumption = fitting_resumption(resumption, deferred.instance.key, self._store.database)
        self._drop(deferral_id)
        self._report(deferral_id, resumption)

    async def close(self) -> None:
        tasks = [host.task for host in self._hosts.values() if host.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
