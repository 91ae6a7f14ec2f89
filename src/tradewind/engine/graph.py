"""One version of a DAG, indexed for the engine."""

from collections.abc import Callable, Iterable
from functools import cached_property

from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.runs import Run
from tradewind.model.states import RunType


class Graph:
    def __init__(self, spec: DagSpec, version: str, fileloc: str) -> None:
        self.spec = spec
        self.version = version
        self.fileloc = fileloc

    @cached_property
    def tasks(self) -> dict[str, TaskSpec]:
        return {task.task_id: task for task in self.spec.tasks}

    @cached_property
    def downstream(self) -> dict[str, list[str]]:
        downstream: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        for task in self.spec.tasks:
            for upstream_id in task.upstream:
                downstream[upstream_id].append(task.task_id)
        return downstream

    def with_upstream(self, task_ids: Iterable[str]) -> set[str]:
        return _reachable(task_ids, lambda task_id: self.tasks[task_id].upstream)

    def with_downstream(self, task_ids: Iterable[str]) -> set[str]:
        return _reachable(task_ids, self.downstream.__getitem__)

    def tasks_of(self, run: Run) -> list[TaskSpec]:
        """The tasks that are in force on the run's date. A backfill is not held to the DAG's own dates."""
        date, timing = run.logical_date, self.spec.timing
        if date is None:
            return list(self.spec.tasks)
        if run.run_type is RunType.BACKFILL:
            return [task for task in self.spec.tasks if date <= (task.end_date or date)]
        return [
            task
            for task in self.spec.tasks
            if (task.start_date or timing.start_date or date) <= date <= (task.end_date or timing.end_date or date)
        ]


def _reachable(task_ids: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(task_ids)
    unvisited = list(found)
    while unvisited:
        fresh = set(neighbours(unvisited.pop())) - found
        found |= fresh
        unvisited += fresh
    return found
