"""Having tasks run again."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tradewind.engine import run_rows
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.calls import FindRuns, PullXComs
from tradewind.model.errors import TradewindError
from tradewind.model.patterns import Pattern
from tradewind.model.runs import MARKER_KEY, MarkedTask, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, TaskState
from tradewind.services import leading
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, find_dag, require_inside
from tradewind.services.reach import Reach
from tradewind.store.journal import Journal

# Keeps each transaction short, so that the scheduler is never held up.
_RUNS_PER_COMMIT = 25


class Selection(NamedTuple):
    task_regex: str | None = None
    upstream: bool = False
    downstream: bool = False
    earliest: datetime | None = None
    latest: datetime | None = None
    run_id: str | None = None
    only_failed: bool = False
    only_running: bool = False
    # Empty is all of them.
    map_indexes: tuple[int, ...] = ()
    # In place of `task_regex`.
    task_ids: frozenset[str] | None = None

    def names_among(self, task_ids: Iterable[str]) -> list[str]:
        if self.task_ids is not None:
            return [each for each in task_ids if each in self.task_ids]
        return list(filter(Pattern(self.task_regex).search, task_ids) if self.task_regex else task_ids)

    def among(self, graph: Graph, instances: list[TaskInstance]) -> list[TaskInstance]:
        """Those of one run's instances that it takes."""
        states = (FAILED_TASK_STATES if self.only_failed else frozenset()) | (
            {TaskState.RUNNING} if self.only_running else set()
        )
        reach = Reach(graph, instances)
        named = reach.named(self.names_among(graph.tasks), self.map_indexes)
        reached = reach.at(reach.around(named, upstream=self.upstream, downstream=self.downstream))
        chosen = [instance for instance in reached if not states or instance.state in states]
        return reach.with_setups_and_teardowns(chosen, only_torn_down=bool(states))


class Clearing(NamedTuple):
    dag: KnownDag
    selection: Selection
    instances: list[TaskInstance]


def select_with_marked(installation: Installation, dag: KnownDag, selection: Selection) -> list[Clearing]:
    """What the selection takes and, where it goes downstream, what its ExternalTaskMarkers point to in other DAGs."""
    found = [Clearing(dag, selection, select(installation, dag, selection))]
    seen = {instance.key for instance in found[0].instances}
    # As in Airflow, the first marker on the way sets how many may follow it.
    pending: list[tuple[Clearing, int | None]] = [(found[0], None)] if selection.downstream else []
    while pending:
        clearing, depth_left = pending.pop()
        for target in _marked_by(installation, clearing):
            if depth_left == 0:
                raise TradewindError(
                    f"The markers from {dag.dag_id} go deeper than their recursion_depth, at {target.dag_id}. Raise it."
                )
            other, date = find_dag(installation, target.dag_id), target.logical_date
            onward = Selection(
                task_ids=frozenset([target.task_id]),
                downstream=True,
                earliest=date,
                latest=date,
                only_failed=selection.only_failed,
                only_running=selection.only_running,
            )
            if fresh := [each for each in select(installation, other, onward) if each.key not in seen]:
                seen.update(each.key for each in fresh)
                found.append(Clearing(other, onward, fresh))
                pending.append((found[-1], (depth_left or target.recursion_depth) - 1))
    return found


def _marked_by(installation: Installation, clearing: Clearing) -> list[MarkedTask]:
    keys = {instance.key[1:] for instance in clearing.instances}
    with installation.store.read() as transaction:
        return [
            msgspec.json.decode(xcom.json, type=MarkedTask)
            for run_id in sorted({instance.run_id for instance in clearing.instances})
            for xcom in transaction.xcoms.pull(PullXComs(clearing.dag.dag_id, run_id, MARKER_KEY))
            if (run_id, xcom.task_id, xcom.map_index) in keys
        ]


def select(installation: Installation, dag: KnownDag, selection: Selection) -> list[TaskInstance]:
    require_inside(dag, installation)
    # A pattern that cannot be used is refused even where there is no run.
    selection.names_among(task.task_id for task in dag.spec.tasks)
    leading.record_ended_tasks(installation, dag.dag_id)
    graph, run_ids = dag.graph(), (selection.run_id,) if selection.run_id else None
    wanted = FindRuns(dag.dag_id, run_ids=run_ids, earliest=selection.earliest, latest=selection.latest)
    with installation.store.read() as transaction:
        return [
            instance
            for run in reversed(transaction.runs.find(wanted, undated_too=True))
            for instance in selection.among(graph, transaction.runs.instances(dag.dag_id, run.run_id))
        ]


def clear(installation: Installation, dag: KnownDag, selection: Selection, shown: list[TaskInstance]) -> int:
    """Clear those of the instances that still fit the selection, which they may not after a prompt. Gives how many."""
    leading.record_ended_tasks(installation, dag.dag_id)
    by_run: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
    for instance in shown:
        by_run[instance.run_id].add((instance.task_id, instance.map_index))
    run_ids, graph, count = list(by_run), dag.graph(), 0
    for start in range(0, len(run_ids), _RUNS_PER_COMMIT):
        with installation.changing(dag.dag_id) as transaction:
            journal = Journal(transaction, datetime.now(UTC))
            turn = Turn(journal.now, journal, journal.changes)
            some = tuple(run_ids[start : start + _RUNS_PER_COMMIT])
            for run in transaction.runs.find(FindRuns(dag.dag_id, run_ids=some)):
                fitting = selection.among(graph, transaction.runs.instances(dag.dag_id, run.run_id))
                if instances := [each for each in fitting if (each.task_id, each.map_index) in by_run[run.run_id]]:
                    run_rows.clear(turn, run, graph, instances)
                    count += len(instances)
            journal.flush()
    if not leading.has_leader(installation):
        leading.see_tasks_stopped(installation, dag.dag_id)
    return count
