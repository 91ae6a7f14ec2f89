"""How much is going on: runs and tasks by state, and the use of pools."""

from collections import Counter, defaultdict
from collections.abc import Container
from typing import NamedTuple

from tradewind.model.dags import Pool
from tradewind.model.states import RunState, TaskState
from tradewind.services.installation import Installation
from tradewind.store import tallies


class PoolUse(NamedTuple):
    pool: Pool
    slots_by_state: Counter[TaskState | None]

    @property
    def running(self) -> int:
        return self.slots_by_state[TaskState.RUNNING] + self.slots_by_state[TaskState.RESTARTING]

    @property
    def occupied(self) -> int:
        deferred = self.slots_by_state[TaskState.DEFERRED] if self.pool.include_deferred else 0
        return self.running + self.slots_by_state[TaskState.QUEUED] + deferred

    @property
    def open(self) -> int:
        """-1 is no limit."""
        return -1 if self.pool.slots < 0 else max(self.pool.slots - self.occupied, 0)


class Work(NamedTuple):
    # Of the runs in progress.
    tasks_by_state: Counter[TaskState | None]
    pools: list[PoolUse]
    # Those that tasks wait for, and that nobody has made.
    missing_pools: list[str]


def runs_by_dag(installation: Installation, visible: Container[str] | None) -> defaultdict[str, Counter[RunState]]:
    counts: defaultdict[str, Counter[RunState]] = defaultdict(Counter)
    with installation.store.read() as transaction:
        for state, dag_id, runs in tallies.of_runs(transaction.connection):
            if visible is None or dag_id in visible:
                counts[dag_id][state] = runs
    return counts


def work_in_progress(installation: Installation, visible: Container[str] | None) -> Work:
    """A pool is shared, so its use counts the tasks of every DAG."""
    with installation.store.read() as transaction:
        pools = transaction.pools.all(installation.settings.default_pool_slots)
        found = tallies.of_tasks_in_running_runs(transaction.connection)
    tasks: Counter[TaskState | None] = Counter()
    slots: defaultdict[str, Counter[TaskState | None]] = defaultdict(Counter)
    for tally in found:
        slots[tally.pool][tally.state] += tally.slots
        if visible is None or tally.dag_id in visible:
            tasks[tally.state] += tally.instances
    awaited = {name for name, by_state in slots.items() if by_state[TaskState.SCHEDULED]}
    missing = sorted(awaited - {pool.name for pool in pools})
    return Work(tasks, [PoolUse(pool, slots[pool.name]) for pool in pools], missing)
