"""Runs the triggers of a test's deferred tasks, in a thread, so that the test may have an event loop of its own."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from tradewind.authoring.tracebacks import users_traceback
from tradewind.config.keys import Cipher
from tradewind.model.changes import Deferred, DeferredTask
from tradewind.model.deferrals import Awakening, Deferral, Resumption
from tradewind.worker.trigger_host import build_trigger, first_event

log = logging.getLogger("tradewind.trigger")


class InlineTriggers:
    def __init__(self, cipher: Cipher, report: Callable[[str, Resumption], None]) -> None:
        self._cipher = cipher
        self._report = report
        self._waiting: dict[str, Future[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def watch(self, deferrals: dict[str, Deferred | None], *, is_complete: bool) -> None:
        for deferral_id, deferred in ((dict.fromkeys(self._waiting) if is_complete else {}) | deferrals).items():
            if deferred is None:
                if waiting := self._waiting.pop(deferral_id, None):
                    waiting.cancel()
            elif (
                isinstance(deferred, DeferredTask)
                and deferral_id not in self._waiting
                and (deferral := deferred.instance.deferral)
            ):
                self._waiting[deferral_id] = asyncio.run_coroutine_threadsafe(
                    self._run(deferred, deferral), self._started()
                )

    def _started(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_run_and_close, args=(self._loop,), daemon=True).start()
        return self._loop

    async def _run(self, deferred: DeferredTask, deferral: Deferral) -> None:
        try:
            trigger = build_trigger(deferred, deferral, self._cipher)
            try:
                resumption = (await first_event(trigger)).as_resumption()
            finally:
                try:
                    await trigger.cleanup()
                except Exception as error:
                    log.error("The trigger's cleanup failed.\n%s", users_traceback(error))
        except BaseException as error:
            # One that was cancelled is reported too, and the engine, which no longer waits for it, ignores that.
            resumption = Resumption(Awakening.TRIGGER_FAILED, users_traceback(error))
        self._report(deferral.id, resumption)

    def close(self) -> None:
        self.watch({}, is_complete=True)
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


def _run_and_close(loop: asyncio.AbstractEventLoop) -> None:
    # The runner sees out the tasks and generators that are left.
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()
