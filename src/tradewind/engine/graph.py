"""One version of a DAG, indexed for the engine."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tradewind.engine.lengths import sources_of
from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.runs import Run
from tradewind.model.states import RunType


class Gate(Enum):
    """The ways in which a task waits for others."""

    # Judged by its trigger rule.
    UPSTREAM = auto()
    # Those of UPSTREAM that are setups, for a teardown's rule.
    SETUPS = auto()
    # Setups further up, which must succeed.
    REQUIRED = auto()
    # The work between a teardown and its setups, which must end.
    AWAITED = auto()
    # The tasks whose output it is mapped over, which must end.
    SOURCES = auto()


class Watcher(NamedTuple):
    task_id: str
    gate: Gate
    is_paired: bool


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

    @cached_property
    def gates(self) -> dict[str, list[tuple[str, Gate]]]:
        """For each task, the tasks that it waits for and how."""

        def gates_of(task: TaskSpec) -> list[tuple[str, Gate]]:
            by_gate = {
                Gate.UPSTREAM: task.upstream,
                Gate.SETUPS: tuple(each for each in task.upstream if self.tasks[each].is_setup),
                Gate.REQUIRED: task.indirect_setups,
                Gate.AWAITED: task.indirect_scope,
                Gate.SOURCES: sorted(sources_of(task.expansion.length)) if task.expansion else (),
            }
            return [(task_id, gate) for gate, task_ids in by_gate.items() for task_id in task_ids]

        return {task.task_id: gates_of(task) for task in self.spec.tasks}

    @cached_property
    def watchers(self) -> dict[str, list[Watcher]]:
        """For each task, the tasks that wait for it."""
        watchers: dict[str, list[Watcher]] = defaultdict(list)
        for task_id, gates in self.gates.items():
            for watched_id, gate in gates:
                watchers[watched_id].append(Watcher(task_id, gate, self.are_paired(watched_id, task_id)))
        return watchers

    @cached_property
    def partners(self) -> dict[tuple[str, Gate], list[str]]:
        """For a task in a mapped group, those of the same group that it waits for."""
        partners: dict[tuple[str, Gate], list[str]] = {}
        for task_id, gates in self.gates.items():
            for watched_id, gate in gates:
                if self.are_paired(watched_id, task_id):
                    partners.setdefault((task_id, gate), []).append(watched_id)
        return partners

    @cached_property
    def mapped_groups(self) -> dict[str | None, list[str]]:
        """The tasks of each mapped group."""
        members: dict[str | None, list[str]] = {}
        for task in self.spec.tasks:
            if task.expansion and task.expansion.group_id is not None:
                members.setdefault(task.expansion.group_id, []).append(task.task_id)
        return members

    def are_paired(self, one_id: str, other_id: str) -> bool:
        """In one mapped group, where each index has to do only with the same index."""
        one, other = (task.expansion if (task := self.tasks.get(each)) else None for each in (one_id, other_id))
        return bool(one and other and one.group_id is not None and one.group_id == other.group_id)

    @cached_property
    def slas(self) -> dict[float, tuple[str, ...]]:
        """The tasks that have each SLA, in seconds."""
        task_ids: dict[float, list[str]] = defaultdict(list)
        for task in self.spec.tasks:
            if task.sla_seconds is not None:
                task_ids[task.sla_seconds].append(task.task_id)
        return {seconds: tuple(each) for seconds, each in task_ids.items()}

    def with_setups_and_teardowns(self, task_ids: Iterable[str]) -> set[str]:
        """Work that runs again needs its setups again, and what they set up has to be torn down again."""
        found = set(task_ids)
        for task in [self.tasks[task_id] for task_id in found]:
            if not task.is_teardown:
                found.update(each for each in (*task.upstream, *task.indirect_setups) if self.tasks[each].is_setup)
        setups = [task_id for task_id in found if self.tasks[task_id].is_setup]
        return found | {each for task_id in setups for each in self.downstream[task_id] if self.tasks[each].is_teardown}

    def with_upstream(self, task_ids: Iterable[str]) -> set[str]:
        return _reachable(task_ids, lambda task_id: self.tasks[task_id].upstream)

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
