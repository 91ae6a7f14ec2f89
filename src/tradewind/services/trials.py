"""Trying a task, with nothing recorded."""

import asyncio
import contextlib
import os
import signal
import uuid
from datetime import UTC, datetime

from tradewind.engine import lengths
from tradewind.engine.board import Board
from tradewind.engine.dialects import GUESS
from tradewind.engine.expansion import Unmappable, measure
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.errors import TradewindError
from tradewind.model.runs import Outcome, Result, Run, TaskInstance
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.model.timing import Interval
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.conversation import give_job
from tradewind.scheduler.parents import Parents
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, find_run, run_named
from tradewind.services.timetables import manual_run
from tradewind.worker.family import describe_exit
from tradewind.worker.messages import AttemptEnded, TaskJob, ToLeader
from tradewind.worker.messages import Trial as Trial


def imagined_run(
    installation: Installation,
    dag: KnownDag,
    logical_date: datetime,
    run_type: RunType = RunType.MANUAL,
    interval: Interval | None = None,
) -> Run:
    now, timing = datetime.now(UTC), dag.timing
    interval = interval or manual_run(installation, dag, logical_date, now).interval
    run_after = now if run_type is RunType.MANUAL or interval is None else interval.end
    return Run(
        dag_id=dag.dag_id,
        run_id=timing.run_id(run_type, logical_date, run_after),
        run_type=run_type,
        state=RunState.RUNNING,
        logical_date=logical_date,
        interval_start=interval.start if interval else None,
        interval_end=interval.end if interval else None,
        run_after=run_after,
        dialect=dag.dialect or GUESS,
        dag_version=dag.record.version,
        queued_at=now,
        started_at=now,
        is_test=True,
    )


def run_to_try(installation: Installation, dag: KnownDag, id_or_date: str | None) -> Run:
    """The run of that id or date, or else an imagined one. With neither, it is dated now."""
    run, date = run_named(installation, dag.dag_id, id_or_date) if id_or_date else (None, datetime.now(UTC))
    return run or (
        imagined_run(installation, dag, date) if date else find_run(installation, dag.dag_id, id_or_date or "")
    )


def imagined_instance(run: Run, task: TaskSpec, map_index: int) -> TaskInstance:
    return TaskInstance(
        dag_id=run.dag_id,
        run_id=run.run_id,
        task_id=task.task_id,
        map_index=map_index,
        state=TaskState.RUNNING,
        try_number=1,
        max_tries=task.retry.retries,
        pool=task.pool,
        pool_slots=task.pool_slots,
        started_at=datetime.now(UTC),
    )


def known_length(task: TaskSpec) -> int | None:
    """How many instances a mapped task has, unless that depends on another task's result."""
    return lengths.evaluate(task.expansion.length, lambda _: None) if task.expansion else None


def check_index(installation: Installation, dag: KnownDag, run: Run, task_id: str, map_index: int) -> None:
    """Refuse an index that the task cannot have in that run, which may be an imagined one."""
    dag.check_map_index(task_id, map_index)
    task = dag.task(task_id)
    if task.expansion is None:
        return
    with installation.store.read() as transaction:
        board = Board(dag.graph(), transaction.runs.instances(run.dag_id, run.run_id), None)
    count = measure(board, task.expansion.length)
    if isinstance(count, Unmappable):
        remedy = " Name a run in which that has succeeded." if known_length(task) is None else ""
        raise TradewindError(f"{task_id} has no instance to try. {count.reason}{remedy}")
    if not 0 <= map_index < count:
        raise TradewindError(f"{task_id} is a mapped task. Give --map-index 0 to {count - 1}.")


class Trials:
    """Runs tasks one after another, with their output on the terminal."""

    def __init__(self, installation: Installation, dag: KnownDag) -> None:
        self._installation = installation
        self._dag = dag
        self._runner = asyncio.Runner()
        self._parents = Parents(installation.settings)

    def __enter__(self) -> "Trials":
        return self

    def __exit__(self, *_: object) -> None:
        async def close() -> None:
            self._parents.close()

        self._runner.run(close())
        self._runner.close()

    def run(self, run: Run, task_id: str, map_index: int, trial: Trial) -> Outcome:
        instance = imagined_instance(run, self._dag.task(task_id), map_index)
        return self._runner.run(self._run(TaskJob(uuid.uuid4().hex, run, instance, self._dag.record.fileloc, trial)))

    async def _run(self, job: TaskJob) -> Outcome:
        child, outcomes = self._parents.take(), []
        signals = iter([signal.SIGTERM])

        def listen(message: ToLeader) -> None:
            if isinstance(message, AttemptEnded):
                outcomes.append(message.outcome)

        def pass_on_interrupt() -> None:
            # The task has a session of its own, so the terminal's Ctrl-C does not reach it. A second one kills.
            if child.pid:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child.pid, next(signals, signal.SIGKILL))

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, pass_on_interrupt)
        calls = Calls(self._installation.store, self._installation.settings)
        talk = asyncio.create_task(give_job(child.socket, job, calls.answer, listen))
        exit_code = await child.exit_code
        # A fork that the task left behind can hold the socket open.
        await asyncio.wait([talk], timeout=None if exit_code is None else 1)
        talk.cancel()
        reason = f"The task's process {describe_exit(exit_code)}."
        return outcomes[0] if outcomes else Outcome(result=Result.FAILED, reason=reason)
