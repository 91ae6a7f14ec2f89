"""Loads DAG files and runs their tasks in this process, with memory in place of the scheduler."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import astuple

from tradewind.airflow_names import hook
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.execution import execute_task
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.specs import describe
from tradewind.authoring.xcom_json import from_json
from tradewind.engine.lengths import evaluate
from tradewind.model.calls import (
    FindAssetEvents,
    FindIndexesWithResults,
    FindRuns,
    FindTaskInstances,
    PullItem,
    PullXComs,
    PushXCom,
    XCom,
)
from tradewind.model.runs import Outcome, Run, TaskInstance
from tradewind.model.states import Dialect, RunState, RunType, TaskState

DAY = datetime(2024, 3, 1, tzinfo=UTC)


def load_all(path: Path, source: str, **options: Any) -> list[DAG]:
    hook.install()
    path.write_text(textwrap.dedent(source))
    module = sys.modules["dag_file"] = ModuleType("dag_file")
    module.__file__ = str(path)
    with collecting(str(path), **{"dialects": {}, "fallback": Dialect.AIRFLOW_2} | options) as collection:
        exec(compile(path.read_text(), str(path), "exec"), vars(module))
        return collection.dags(module)


def run_of(dag: DAG, day: datetime = DAY, **changes: Any) -> Run:
    usual = {
        "dag_id": dag.dag_id,
        "run_id": f"scheduled__{day.isoformat()}",
        "run_type": RunType.SCHEDULED,
        "state": RunState.RUNNING,
        "logical_date": day,
        "interval_start": day,
        "interval_end": day + timedelta(days=1),
        "run_after": day + timedelta(days=1),
        "dialect": dag.dialect,
        "dag_version": "1",
        "queued_at": day,
    }
    return Run(**usual | changes)


def instance_of(run: Run, task_id: str, **changes: Any) -> TaskInstance:
    return TaskInstance(dag_id=run.dag_id, run_id=run.run_id, task_id=task_id, **{"try_number": 1} | changes)


class MemoryRuntime:
    def __init__(self) -> None:
        self.calls: list[Any] = []
        self.runs: dict[str, Run] = {}
        self.instances: list[TaskInstance] = []
        self.xcoms: list[XCom] = []
        self.asset_events: list[Any] = []

    @contextmanager
    def installed(self) -> Iterator["MemoryRuntime"]:
        use_runtime(self)
        try:
            yield self
        finally:
            use_runtime(None)

    def execute(
        self, dag: DAG, task_id: str, run: Run | None = None, ti: dict[str, Any] | None = None, **options: Any
    ) -> Outcome:
        run = run or run_of(dag)
        self.runs[run.run_id] = run
        self.instances.append(instance := instance_of(run, task_id, **ti or {}))
        options.setdefault("time_limit", lambda seconds: nullcontext())
        outcome = execute_task(dag.get_task(task_id), run, instance, **options)
        instance.state = TaskState(outcome.result.removesuffix("_for_good").replace("rescheduled", "up_for_reschedule"))
        instance.label, instance.output_length = outcome.label, outcome.output_length
        if instance.map_index >= 0:
            instance.output_length = len(self.returned(task_id, instance.map_index))
        return outcome

    def returned(self, task_id: str, map_index: int = -1) -> list[Any]:
        wanted = (task_id, map_index, "return_value")
        return [from_json(each.json) for each in self.xcoms if (each.task_id, each.map_index, each.key) == wanted]

    def execute_every_index(self, dag: DAG) -> None:
        """Whatever the trigger rules say."""

        def length_of(task_id: str) -> int:
            return sum(each.output_length or 0 for each in self.instances if each.task_id == task_id)

        for task in describe(dag).tasks:
            for index in range(evaluate(task.expansion.length, length_of)) if task.expansion else [-1]:
                self.execute(dag, task.task_id, ti={"map_index": index})

    def results(self, dag: DAG, run: Run | None = None) -> dict[str, Any]:
        """Run every task, each of which must succeed, and give what each returned."""
        for task in dag.topological_sort():
            outcome = self.execute(dag, task.task_id, run)
            assert outcome.result == "success", f"{task.task_id}: {outcome.reason}"
        return {xcom.task_id: from_json(xcom.json) for xcom in self.xcoms if xcom.key == "return_value"}

    def ask(self, call: Any) -> Any:
        self.calls.append(call)
        match call:
            case PushXCom(key, json):
                running = self.instances[-1]
                identity = (running.run_id, running.task_id, running.map_index, key)
                self.xcoms = [each for each in self.xcoms if astuple(each)[:4] != identity]
                return self.xcoms.append(XCom(*identity, json))
            case PullXComs():
                return [xcom for xcom in reversed(self.xcoms) if self._matches(xcom, call)]
            case PullItem():
                return None
            case FindIndexesWithResults(_, run_id, task_id):
                instances = self.ask(FindTaskInstances("", run_id, (task_id,)))
                return sorted((each.map_index, each.map_index + 1) for each in instances if each.output_length)
            case FindRuns():
                found = [
                    run
                    for run in reversed(self.runs.values())
                    if call.state in (None, run.state)
                    and (call.run_ids is None or run.run_id in call.run_ids)
                    and (call.earliest or run.logical_date) <= run.logical_date <= (call.latest or run.logical_date)
                ]
                return found[: call.limit]
            case FindAssetEvents():
                return [
                    event
                    for event in self.asset_events
                    if call.name in (None, event.name)
                    and call.uri in (None, event.uri)
                    and call.alias in (None, *event.aliases)
                ]
            case FindTaskInstances(_, run_id, task_ids):
                in_run = [each for each in self.instances if each.run_id == run_id]
                return [each for each in in_run if task_ids is None or each.task_id in task_ids]
        raise AssertionError(call)

    def _matches(self, xcom: XCom, call: PullXComs) -> bool:
        is_prior = call.prior_to is not None and self.runs[xcom.run_id].logical_date <= call.prior_to
        return (
            (xcom.run_id == call.run_id or is_prior)
            and call.key in (None, xcom.key)
            and (call.task_ids is None or xcom.task_id in call.task_ids)
            and (call.map_indexes is None or xcom.map_index in call.map_indexes)
        )
