"""Clearing or marking, from one run outwards: up and down its graph, and back and forth in time."""

import hashlib
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from tradewind.model.calls import FindRuns
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunState, TaskState
from tradewind.services import clearing, marking, run_states, runs
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

MOST_RUNS = 1000


class Scope(NamedTuple):
    # None is the whole run.
    task_id: str | None = None
    # None is every index.
    map_index: int | None = None
    upstream: bool = False
    downstream: bool = False
    past: bool = False
    future: bool = False
    only_failed: bool = False

    @property
    def map_indexes(self) -> tuple[int, ...]:
        return () if self.map_index is None or self.map_index < 0 else (self.map_index,)


class Repair(NamedTuple):
    """What it would touch, and the way to do it, which gives how many it did touch."""

    # Each with the state that it gets.
    marked: list[tuple[TaskInstance, TaskState]]
    cleared: list[TaskInstance]
    carry_out: Callable[[], int]

    @property
    def digest(self) -> str:
        """By this, what a person agreed to is told from what has become of it since."""
        keys = (sorted(each.key for each, _ in self.marked), sorted(each.key for each in self.cleared))
        return hashlib.blake2b(repr(keys).encode(), digest_size=16).hexdigest()


def _bounds(run: Run, scope: Scope) -> tuple[datetime | None, datetime | None]:
    date = run.logical_date or run.run_after
    return None if scope.past else date, None if scope.future else date


def _runs_reached(installation: Installation, run: Run, scope: Scope) -> list[Run]:
    if not (scope.past or scope.future):
        return [run]
    earliest, latest = _bounds(run, scope)
    with installation.store.read() as transaction:
        wanted = FindRuns(run.dag_id, earliest=earliest, latest=latest, limit=MOST_RUNS + 1)
        found = transaction.runs.find(wanted, undated_too=True)
    if len(found) > MOST_RUNS:
        raise TradewindError(
            f"That reaches more than {MOST_RUNS:,} runs. Leave out past or future, or use `tradewind tasks clear` "
            "or `dags backfill` with a range of dates."
        )
    return found[::-1]


def to_clear(installation: Installation, dag: KnownDag, run: Run, scope: Scope) -> Repair:
    earliest, latest = _bounds(run, scope)
    is_one_run = len(_runs_reached(installation, run, scope)) == 1
    selection = clearing.Selection(
        task_ids=frozenset([dag.task(scope.task_id).task_id]) if scope.task_id else None,
        upstream=scope.upstream,
        downstream=scope.downstream,
        earliest=None if is_one_run else earliest,
        latest=None if is_one_run else latest,
        run_id=run.run_id if is_one_run else None,
        only_failed=scope.only_failed,
        map_indexes=scope.map_indexes,
    )
    parts = clearing.select_with_marked(installation, dag, selection)
    return Repair(
        [],
        [instance for part in parts for instance in part.instances],
        lambda: sum(clearing.clear(installation, *part) for part in parts),
    )


def _to_mark_run(installation: Installation, dag: KnownDag, run: Run, state: RunState) -> Repair:
    instances = runs.instances_of(installation, run)
    marks = run_states.marks_for(dag.graph(), run, instances, state)

    def carry_out() -> int:
        run_states.set_run_state(installation, run.dag_id, run.run_id, state)
        return len(marks)

    return Repair([(each, marks[each.key]) for each in instances if each.key in marks], [], carry_out)


def to_mark(installation: Installation, dag: KnownDag, run: Run, scope: Scope, state: TaskState) -> Repair:
    if scope.task_id is None:
        if scope != Scope():
            raise UsageError("A whole run is marked by itself. Name a task to reach further.")
        return _to_mark_run(installation, dag, run, RunState(state))
    order = marking.Marking(scope.task_id, state, scope.map_indexes, scope.upstream, scope.downstream)
    # It refuses a task or an index that the run does not have.
    marking.preview(installation, dag, run, order)
    graph = dag.graph()
    effects = {
        each.run_id: order.effect_on(graph, runs.instances_of(installation, each))
        for each in _runs_reached(installation, run, scope)
    }
    run_ids = [run_id for run_id, effect in effects.items() if any(effect)]
    return Repair(
        [(instance, state) for effect in effects.values() for instance in effect.marked],
        [instance for effect in effects.values() for instance in effect.cleared],
        lambda: sum(len(marking.mark(installation, dag, run_id, order).marked) for run_id in run_ids),
    )
