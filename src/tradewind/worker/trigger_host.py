"""One process in which the triggers of many deferred tasks and asset watchers wait side by side."""

import asyncio
import contextlib
import contextvars
import importlib
import json
import logging
import os
import re
import socket
import sys
import weakref

import msgspec
from msgspec.structs import replace

from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.masking import redact_text
from tradewind.authoring.modules import module_name
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.triggers import BaseTrigger, TriggerEvent
from tradewind.authoring.utilities import import_string
from tradewind.authoring.xcom_json import from_json
from tradewind.config.archives import archive_of
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model.assets import AssetUpdate
from tradewind.model.changes import DeferredTask, Watch
from tradewind.model.deferrals import Awakening, Deferral, Resumption
from tradewind.model.errors import TradewindError
from tradewind.worker import logs, user_code
from tradewind.worker.digests import digest_of_file
from tradewind.worker.link import Link
from tradewind.worker.load_errors import describe_failure
from tradewind.worker.loading import load_dag
from tradewind.worker.messages import (
    MAX_LINE_BYTES,
    CallbackJob,
    HostReady,
    RunTrigger,
    StopTrigger,
    TriggerFired,
    as_line,
    storable,
)
from tradewind.worker.watching import clean_up, keep_watching

_MAX_TRACEBACK_CHARACTERS = 20_000
_ON_KILL_SECONDS = 30
_DIGEST_OF_PATH = re.compile(r"^unusual_prefix_[0-9a-f]{40}_")

_log_of_task: contextvars.ContextVar[str] = contextvars.ContextVar("log_of_task")
_order_decoder = msgspec.json.Decoder[RunTrigger | StopTrigger](RunTrigger | StopTrigger)

log = logging.getLogger("tradewind.trigger")


class _TaskLogHandler(logging.Handler):
    """Sends each record to the log of the task whose trigger made it."""

    def emit(self, record: logging.LogRecord) -> None:
        if path := _log_of_task.get(None):
            with contextlib.suppress(OSError), open(logs.open_log(path), "w", encoding="utf-8") as file:
                file.write(storable(redact_text(self.format(record)), _MAX_TRACEBACK_CHARACTERS) + "\n")


def host_triggers(link: Link, settings: Settings) -> None:
    """Until the leader hangs up. The next leader runs the triggers again, from their start."""
    handler = _TaskLogHandler()
    handler.setFormatter(logs.LineFormatter())
    logging.basicConfig(level=settings.logging_level, handlers=[handler], force=True)
    # What a trigger prints belongs to no one log, and could not be masked.
    logs.redirect_output(os.open(os.devnull, os.O_WRONLY))
    # Questions take a connection of their own, so that an answer never lands among our orders.
    channel = link.detach()
    link.is_worth_waiting = lambda: True
    use_runtime(link)
    # Not asyncio.run, which would wait for triggers that ignore being cancelled.
    asyncio.new_event_loop().run_until_complete(_Host(settings).serve(channel))


def kill_trigger(job: CallbackJob, settings: Settings) -> None:
    """In a callback's process, for a task that was cleared or marked while nobody led."""
    if job.instance and (deferral := job.callback.deferral):
        instance = replace(job.instance, deferral=deferral, try_number=job.callback.try_number)
        asyncio.run(_Host(settings).kill(deferral.id, DeferredTask(job.run, instance, job.callback.fileloc)))


class _Host:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cipher = Cipher(settings)
        self._waiting: dict[str, asyncio.Task[None]] = {}
        self._triggers: dict[str, BaseTrigger] = {}
        self._killed: weakref.WeakSet[asyncio.Task[None]] = weakref.WeakSet()
        self._killings: set[asyncio.Task[None]] = set()

    async def serve(self, channel: socket.socket) -> None:
        reader, self._writer = await asyncio.open_unix_connection(sock=channel, limit=MAX_LINE_BYTES)
        self._writer.write(as_line(HostReady()))
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                order = _order_decoder.decode(await reader.readuntil())
                if isinstance(order, RunTrigger):
                    if isinstance(order.deferred, Watch):
                        self._waiting[order.deferral_id] = asyncio.create_task(
                            self._watch(order.deferral_id, order.deferred)
                        )
                    elif deferral := order.deferred.instance.deferral:
                        self._waiting[deferral.id] = asyncio.create_task(self._run(order.deferred, deferral))
                elif order.killed:
                    killing = asyncio.create_task(self.kill(order.deferral_id, order.killed))
                    self._killings.add(killing)
                    killing.add_done_callback(self._killings.discard)
                elif waiting := self._waiting.get(order.deferral_id):
                    waiting.cancel()

    async def _watch(self, watch_id: str, watch: Watch) -> None:
        def report(updates: tuple[AssetUpdate, ...]) -> None:
            # A file's name may hold bytes that are not UTF-8, which JSON cannot.
            text = json.dumps(updates[0].extra, ensure_ascii=False).encode(errors="replace")
            updates = tuple(replace(update, extra=json.loads(text)) for update in updates)
            self._writer.write(as_line(TriggerFired(watch_id, Resumption(Awakening.EVENT, asset_updates=updates))))

        _log_of_task.set(logs.watcher_log_path(self._settings.home.logs, watch.dag_id))
        try:
            await keep_watching(watch, report, _forget_edited_modules)
        finally:
            if self._waiting.get(watch_id) is asyncio.current_task():
                del self._waiting[watch_id]

    async def _run(self, deferred: DeferredTask, deferral: Deferral) -> None:
        self._log_for(deferred)
        trigger = None
        try:
            trigger = self._triggers[deferral.id] = self._build(deferred, deferral)
            resumption = (await first_event(trigger)).as_resumption()
            log.info("The trigger fired.")
            self._writer.write(as_line(TriggerFired(deferral.id, resumption)))
        except BaseException as error:
            task = asyncio.current_task()
            if not (isinstance(error, asyncio.CancelledError) and task and task.cancelling()):
                traceback = storable(redact_text(describe_failure(error)), _MAX_TRACEBACK_CHARACTERS)
                log.error("The trigger failed.\n%s", traceback)
                self._writer.write(as_line(TriggerFired(deferral.id, Resumption(Awakening.TRIGGER_FAILED, traceback))))
        if self._waiting.get(deferral.id) is asyncio.current_task():
            del self._waiting[deferral.id]
        if trigger and self._triggers.get(deferral.id) is trigger:
            del self._triggers[deferral.id]
        # One that is being killed is cleaned up after its on_kill.
        if trigger and asyncio.current_task() not in self._killed:
            await clean_up(trigger)

    async def kill(self, deferral_id: str, deferred: DeferredTask) -> None:
        """A trigger that no longer runs, as in a paused DAG, is made anew for this."""
        self._log_for(deferred)
        trigger, waiting = self._triggers.get(deferral_id), self._waiting.pop(deferral_id, None)
        if waiting:
            self._killed.add(waiting)
            waiting.cancel()
            # Not for long, as it may ignore being cancelled.
            await asyncio.wait([waiting], timeout=1)
        log.info("The task was cleared, marked or deleted, so its trigger is told to stop what it waited for.")
        try:
            assert deferred.instance.deferral
            trigger = trigger or self._build(deferred, deferred.instance.deferral)
            await asyncio.wait_for(trigger.on_kill(), _ON_KILL_SECONDS)
        except (Exception, SystemExit) as error:
            log.error("The trigger's on_kill failed.\n%s", describe_failure(error))
        if trigger:
            await clean_up(trigger)

    def _log_for(self, deferred: DeferredTask) -> None:
        instance = deferred.instance
        _log_of_task.set(logs.log_path(self._settings.home.logs, instance.key, instance.try_number))

    def _build(self, deferred: DeferredTask, deferral: Deferral) -> BaseTrigger:
        _forget_edited_modules()
        module, _, name = deferral.trigger_class.rpartition(".")
        own_module = module_name(deferred.fileloc)
        # The name of a DAG file's module comes from its path, which may be another on the task's worker.
        if _DIGEST_OF_PATH.sub("", module) == _DIGEST_OF_PATH.sub("", own_module) and _DIGEST_OF_PATH.match(module):
            module, deferral = own_module, replace(deferral, trigger_class=f"{own_module}.{name}")
        is_in_file = module == own_module or archive_of(deferred.fileloc)
        if is_in_file and module not in sys.modules:
            load_dag(deferred.fileloc, deferred.run.dag_id, deferred.run.dialect, deferred.instance.task_id)
        return build_trigger(deferred, deferral, self._cipher)


def build_trigger(deferred: DeferredTask, deferral: Deferral, cipher: Cipher) -> BaseTrigger:
    arguments = from_json(cipher.unseal(deferral.sealed_trigger_arguments))
    trigger: BaseTrigger = import_string(deferral.trigger_class)(**arguments)
    trigger.trigger_id = deferral.id
    trigger.task_instance = TaskInstance(deferred.instance, DagRun(deferred.run, None), None)
    return trigger


async def first_event(trigger: BaseTrigger) -> TriggerEvent:
    async for event in trigger.run():
        if not isinstance(event, TriggerEvent):
            raise TypeError(f"{type(trigger).__name__}.run() must yield a TriggerEvent, not a {type(event).__name__}.")
        return event
    raise TradewindError(f"{type(trigger).__name__}.run() ended without yielding a TriggerEvent.")


def _forget_edited_modules() -> None:
    """A trigger that starts after an edit gets the new code. Those that wait keep the old."""
    importlib.invalidate_caches()
    if any(digest_of_file(path) != digest for path, digest in user_code.loaded_sources.items()):
        for name, module in list(sys.modules.items()):
            path = str(vars(module).get("__file__"))
            if path in user_code.loaded_sources or archive_of(path):
                del sys.modules[name]
        user_code.loaded_sources.clear()
