"""Runs and task instances that a test makes and drives itself, one task at a time, as under Airflow 2."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowTaskTimeout, InvalidArgument
from tradewind.authoring.execution import execute_task
from tradewind.authoring.runtime import InProcess, RunOrder, TryOrder, using_runtime
from tradewind.engine import run_rows, tries
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Policy, Turn
from tradewind.model.calls import AnswerT, Call, EndedTry
from tradewind.model.runs import Outcome, Result, Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_RUN_STATES, RunState, TaskState
from tradewind.store.journal import Journal
from tradewind.store.transaction import Transaction
from tradewind.testing.inline_leader import context_variables_restored
from tradewind.testing.sandbox import Sandbox, manual_run
from tradewind.worker.link import TaskRuntime
from tradewind.worker.messages import TaskJob


class ByHand:
    def __init__(self, sandbox: Sandbox, runtime: InProcess) -> None:
        self._sandbox = sandbox
        self._runtime = runtime

    def make_run(self, dag: DAG, order: RunOrder) -> Run:
        now = datetime.now(UTC)
        self._sandbox.add(dag)
        with self._sandbox.store.write() as transaction:
            graph, journal = _graph(transaction, dag.dag_id), Journal(transaction, now)
            turn = Turn(now, journal, journal.changes)
            named = transaction.runs.with_id(dag.dag_id, order.run_id) if order.run_id else None
            dated = transaction.runs.dated(dag.dag_id, order.logical_date) if order.logical_date else None
            if order.reuses and (run := named if order.run_id else dated):
                run_rows.fit_to_graph(turn, run, graph, transaction.runs.instances(run.dag_id, run.run_id), None)
            else:
                run = _new_run(dag, order, graph, now)
                # No test can delete the run of the one before it, so a new run takes its place.
                transaction.history.remove("run", dag.dag_id, [run.run_id, *([dated.run_id] if dated else [])])
                run_rows.add_run(turn, run, graph)
            journal.flush()
        return run

    def push_xcom(self, task: TaskKey, key: str, json: str) -> None:
        with self._sandbox.store.write() as transaction:
            transaction.xcoms.write({task: {key: json}}, datetime.now(UTC))

    def run_task(self, task: BaseOperator, run: Run, order: TryOrder) -> None:
        """One try, if the task's state and dependencies allow it. What the task raises is raised again."""
        if task.expansion is not None:
            raise InvalidArgument(f"{task!r} is mapped, so it cannot be run by itself. Use dag.test().")
        instance = self._begin(task, run, order)
        if instance is None:
            return
        errors: list[BaseException] = []
        afterwards: list[Callable[[], None]] = []
        runtime = TaskRuntime(self, TaskJob(uuid.uuid4().hex, run, instance, task.dag.fileloc))
        with using_runtime(runtime), context_variables_restored():
            outcome = Outcome(result=Result.SUCCESS)
            if not order.mark_success:
                outcome = execute_task(
                    task,
                    run,
                    instance,
                    time_limit=self._time_limit,
                    test_mode=order.test_mode,
                    afterwards=afterwards,
                    cipher=self._sandbox.cipher,
                    on_error=errors.append,
                )
            self._conclude(instance, replace(outcome, xcoms=runtime.pushed))
            runtime.go_on_after(EndedTry(instance.key, instance.try_number, ended_by=datetime.now(UTC)))
            for work in afterwards:
                work()
        if errors:
            raise errors[0]

    def _begin(self, task: BaseOperator, run: Run, order: TryOrder) -> TaskInstance | None:
        with self._sandbox.store.write() as transaction:
            graph, journal = _graph(transaction, run.dag_id), Journal(transaction, datetime.now(UTC))
            [instance] = transaction.runs.instances(run.dag_id, run.run_id, [task.task_id])
            if instance.state is TaskState.SUCCESS and not order.ignores_state:
                return None
            if not (order.ignores_upstream or _is_ready(transaction, graph, run, task.task_id, order)):
                return None
            instance.deferral = None
            tries.begin(
                Turn(journal.now, journal, journal.changes), instance, graph.tasks[task.task_id], may_retry=True
            )
            journal.flush()
        return instance

    def _conclude(self, instance: TaskInstance, outcome: Outcome) -> None:
        with self._sandbox.store.write() as transaction:
            journal = Journal(transaction, now := datetime.now(UTC))
            task = _graph(transaction, instance.dag_id).tasks[instance.task_id]
            instance.state = tries.conclude(Turn(now, journal, journal.changes), instance, task, outcome, now, Policy())
            journal.changes.save_instance(instance)
            for left_out in transaction.runs.instances(instance.dag_id, instance.run_id, outcome.skips):
                journal.changes.save_instance(replace(left_out, state=TaskState.SKIPPED, started_at=now, ended_at=now))
            journal.flush()

    def _time_limit(self, seconds: float | None) -> AbstractContextManager[None]:
        error = AirflowTaskTimeout(f"The task passed its execution_timeout of {seconds} s.")
        return self._runtime.time_limit(seconds, error)

    # What a task's runtime needs of its leader.

    def ask(self, call: Call[AnswerT]) -> AnswerT:
        return self._runtime.ask(call)

    def tell(self, message: Struct) -> None:
        """No other task runs meanwhile, so XComs can wait for the outcome."""


def _graph(transaction: Transaction, dag_id: str) -> Graph:
    [(record, spec)] = transaction.dags.with_specs([dag_id])
    return Graph(spec, record.version, record.fileloc)


def _new_run(dag: DAG, order: RunOrder, graph: Graph, now: datetime) -> Run:
    date, state = order.logical_date or now, order.state or RunState.QUEUED
    interval = order.interval or manual_run(dag, date, now).interval
    return Run(
        dag_id=dag.dag_id,
        run_id=order.run_id or f"{order.run_type}__{date.isoformat()}",
        run_type=order.run_type,
        state=state,
        logical_date=date,
        interval_start=interval.start if interval else None,
        interval_end=interval.end if interval else None,
        run_after=now,
        conf=order.conf or {},
        dialect=dag.dialect,
        dag_version=graph.version,
        queued_at=now,
        started_at=order.started_at or now,
        ended_at=now if state in FINISHED_RUN_STATES else None,
        is_test=not order.external_trigger,
    )


def _is_ready(transaction: Transaction, graph: Graph, run: Run, task_id: str, order: TryOrder) -> bool:
    """Asks the engine, and keeps nothing of what it decides."""
    journal = Journal(transaction, datetime.now(UTC), writes=False)
    instances = transaction.runs.instances(run.dag_id, run.run_id)
    [mine] = [each for each in instances if each.task_id == task_id]
    mine.state = mine.not_before = mine.deferral = None
    active = ActiveRun(run, graph, instances, Policy(), order=None, catchup=False, ignores_past=order.ignores_past)
    ready = list(active.examine(Turn(journal.now, journal, journal.changes)))
    # The engine itself ends a task that has no code.
    return any(each is mine for each in ready) or cast(TaskState | None, mine.state) is TaskState.SUCCESS
