"""The scheduler's own leader and engine, with every task and callback run in this thread, one at a time."""

import logging
import os
import queue
import uuid
from bdb import BdbQuit
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import cast

from msgspec import Struct

from tradewind.authoring.callbacks import run_callback
from tradewind.authoring.exceptions import AirflowTaskTimeout
from tradewind.authoring.execution import execute_task
from tradewind.authoring.masking import redact_line
from tradewind.authoring.runtime import InProcess, using_runtime
from tradewind.config.settings import current_settings
from tradewind.engine.turn import Policy
from tradewind.model.callbacks import Callback
from tradewind.model.calls import AnswerT, Call, EndedTry, Triggered, TriggerRun
from tradewind.model.changes import StartAttempt
from tradewind.model.deferrals import Resumption
from tradewind.model.errors import TradewindError
from tradewind.model.runs import Outcome, Result, Run, TaskInstance
from tradewind.model.states import FINISHED_RUN_STATES
from tradewind.scheduler.leader import Leader, Workers
from tradewind.testing.inline_triggers import InlineTriggers
from tradewind.testing.sandbox import Sandbox
from tradewind.worker.link import TaskRuntime
from tradewind.worker.messages import TaskJob, XComsPushed, storable

_MAX_REASON_CHARACTERS = 2_000
_LONGEST_SLEEP_SECONDS = 60

log = logging.getLogger("tradewind.task")


class InlineLeader:
    def __init__(self, sandbox: Sandbox, runtime: InProcess) -> None:
        self._sandbox = sandbox
        self._runtime = runtime
        self._starts: dict[str, StartAttempt] = {}
        self._callbacks: deque[Callback] = deque()
        self._fired: queue.SimpleQueue[tuple[str, Resumption]] = queue.SimpleQueue()
        self._triggers = InlineTriggers(sandbox.cipher, lambda *fired: self._fired.put(fired))
        # Ctrl-C or the debugger's quit, which end the test and not just the task.
        self._interruption: BaseException | None = None
        policy = Policy(
            parallelism=0, max_retry_delay_seconds=current_settings().max_task_retry_delay, backfills_only=True
        )
        with sandbox.store.read() as transaction:
            term, _ = transaction.head.term_and_revision()
        self._leader = Leader(
            sandbox.store, term, Workers(self, self, self._triggers), policy, -1, lambda: uuid.uuid4().hex
        )

    def see_through(self, run: Run) -> Run:
        while True:
            due_at = self._leader.step(lambda: datetime.now(UTC))
            start = next(
                (each for each in self._starts.values() if each.instance.key[:2] == (run.dag_id, run.run_id)), None
            )
            if self._callbacks:
                self._run_callback(self._callbacks.popleft())
            elif start:
                self._run_attempt(self._starts.pop(start.attempt_id))
            elif self._leader.has_unrecorded:
                continue
            elif (run := self._sandbox.stored(run)).state in FINISHED_RUN_STATES:
                return run
            else:
                self._wait(run, due_at)

    def _wait(self, run: Run, due_at: datetime | None) -> None:
        if due_at is None and not self._triggers.is_busy:
            raise TradewindError(f"The run {run.run_id} of {run.dag_id} waits for something that no test provides.")
        seconds = (due_at - datetime.now(UTC)).total_seconds() if due_at else _LONGEST_SLEEP_SECONDS
        with suppress(queue.Empty):
            self._leader.trigger_fired(*self._fired.get(timeout=min(max(seconds, 0), _LONGEST_SLEEP_SECONDS)))

    def _run_attempt(self, start: StartAttempt) -> None:
        instance, started_at = start.instance, datetime.now(UTC)
        log.info("Starting %s of %s, try %d", instance.task_id, instance.dag_id, instance.try_number)
        runtime = TaskRuntime(self, TaskJob(start.attempt_id, start.run, instance, start.fileloc))
        task = self._sandbox.dags[instance.dag_id].get_task(instance.task_id)
        afterwards: list[Callable[[], None]] = []
        with using_runtime(runtime), context_variables_restored():
            outcome = execute_task(
                task,
                start.run,
                instance,
                time_limit=self._time_limit,
                afterwards=afterwards,
                cipher=self._sandbox.cipher,
            )
            if self._interruption:
                raise self._interruption
            outcome.reason = outcome.reason and storable(redact_line(outcome.reason), _MAX_REASON_CHARACTERS)
            outcome.xcoms, outcome.started_at, outcome.ended_at = runtime.pushed, started_at, datetime.now(UTC)
            self._leader.attempt_ended(start.attempt_id, outcome)
            if afterwards:
                self._leader.step(partial(datetime.now, UTC))
                runtime.go_on_after(EndedTry(instance.key, instance.try_number, start.attempt_id))
            for work in afterwards:
                work()

    @contextmanager
    def _time_limit(self, seconds: float | None) -> Iterator[None]:
        try:
            with self._runtime.time_limit(
                seconds, AirflowTaskTimeout(f"The task passed its execution_timeout of {seconds} s.")
            ):
                yield
        except (KeyboardInterrupt, BdbQuit) as interruption:
            self._interruption = interruption
            raise

    def _run_callback(self, callback: Callback) -> None:
        with self._sandbox.store.read() as transaction:
            run = transaction.runs.with_id(callback.dag_id, callback.run_id)
            instances = transaction.runs.instances(callback.dag_id, callback.run_id, [callback.task_id or ""])
        self._leader.callback_taken(callback.id)
        if run:
            instance = next((each for each in instances if each.map_index == callback.map_index), None)
            run_callback(self._sandbox.dags[callback.dag_id], callback, run, instance)

    def close(self) -> None:
        self._triggers.close()

    # What a task's runtime needs of its leader.

    def ask(self, call: Call[AnswerT]) -> AnswerT:
        answer = self._runtime.ask(call)
        if isinstance(call, TriggerRun) and call.is_awaited:
            # The task is about to wait for that run, and nothing else could run it meanwhile.
            self.see_through(cast(Triggered, answer).run)
        return answer

    def tell(self, message: Struct) -> None:
        if isinstance(message, XComsPushed):
            self._leader.xcoms_pushed(message.attempt_id, message.values)

    # What the leader needs of an executor, and of whoever runs callbacks. Nothing here outlives the process.

    def start(self, start: StartAttempt) -> None:
        self._starts[start.attempt_id] = start

    def stop(self, attempt_id: str) -> None:
        if self._starts.pop(attempt_id, None):
            self._leader.attempt_ended(attempt_id, Outcome(result=Result.NEVER_STARTED))

    def call_back(self, callback: Callback) -> None:
        if callback not in self._callbacks:
            self._callbacks.append(callback)

    def offer(self, attempt_id: str) -> None:
        pass

    def forget(self, attempt_id: str, /) -> None:
        pass

    def adopt(self, live: dict[str, TaskInstance]) -> None:
        pass


@contextmanager
def context_variables_restored() -> Iterator[None]:
    def current() -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name.startswith("AIRFLOW_CTX_")}

    before = current()
    try:
        yield
    finally:
        for name in current():
            del os.environ[name]
        os.environ.update(before)
