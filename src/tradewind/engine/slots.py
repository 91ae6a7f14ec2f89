"""The limits on how many tasks run at once, and the queue of tasks that lack only a slot."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tradewind.engine.active_run import ActiveRun
from tradewind.model.dags import Pool
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.runs import TaskInstance
from tradewind.model.states import Dialect, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import counted

_UNLIMITED = -1

# The kind of limit, and what it is counted over.
Limit = tuple[Reason, tuple[str, ...]]
_PARALLELISM: Limit = (Reason.PARALLELISM, ())
# What sets a limit, and where, by its kind and the number of names that it is counted over.
_SETTINGS = {
    (Reason.PARALLELISM, 0): ("[core] parallelism", "tradewind.cfg"),
    (Reason.MAX_ACTIVE_TASKS, 1): ("The DAG's max_active_tasks", "the DAG's file"),
    (Reason.MAX_ACTIVE_TASKS, 2): ("The DAG's max_active_tasks for a run", "the DAG's file"),
    (Reason.MAX_ACTIVE_PER_TASK, 2): ("Its max_active_tis_per_dag", "the DAG's file"),
    (Reason.MAX_ACTIVE_PER_TASK, 3): ("Its max_active_tis_per_dagrun", "the DAG's file"),
}


class _Need(NamedTuple):
    limit: Limit
    slots: int
    capacity: int


class _Candidate(NamedTuple):
    # Backfills last. Then highest priority, oldest run, first come. Unique, so the other fields are never compared.
    rank: tuple[bool, int, float, int]
    active: ActiveRun
    instance: TaskInstance

    @property
    def is_void(self) -> bool:
        return not self.active.may_start_tasks or self.instance.key not in self.active.ready


class _Holder(NamedTuple):
    active: ActiveRun
    instance: TaskInstance
    needs: list[_Need]


class Slots:
    """A task that a limit holds back is parked with that limit, so it costs nothing until the limit has room."""

    def __init__(self, parallelism: int) -> None:
        self._parallelism = parallelism or _UNLIMITED
        self._pools: dict[str, Pool] = {}
        self._used: Counter[Limit] = Counter()
        self._used_by_backfills: Counter[Limit] = Counter()
        # By pool, the slots of deferred tasks whose runs are not in progress.
        self._idle: Counter[str] = Counter()
        self._holders: dict[str, _Holder] = {}
        self._arrivals = itertools.count()
        self._queue: list[_Candidate] = []
        # How many candidates there are in all lanes, and at most how many of them belong to runs that were dropped.
        self._waiting = self._void = 0
        # By the number of slots wanted too, so that a task too large for its pool holds up no smaller one.
        self._parked: dict[Limit, dict[int, list[_Candidate]]] = {}
        self._reopened: set[tuple[Limit, int]] = set()
        # Lanes in which a backfill's task had room, and left it to another.
        self._giving_way: set[tuple[Limit, int]] = set()

    def set_pools(self, pools: Iterable[Pool]) -> None:
        by_name = {pool.name: pool for pool in pools}
        if by_name != self._pools:
            self._pools = by_name
            # Whether a deferred task holds its slots may have changed.
            for holder_id, holder in list(self._holders.items()):
                self.release(holder_id)
                self.hold(holder_id, holder.active, holder.instance)
            for limit in self._parked:
                self._reopen(limit)

    def enqueue(self, active: ActiveRun, instance: TaskInstance) -> None:
        run = active.run
        priority = active.graph.tasks[instance.task_id].priority_after(instance.try_number)
        rank = (active.gives_way, -priority, (run.logical_date or run.run_after).timestamp(), next(self._arrivals))
        heapq.heappush(self._queue, _Candidate(rank, active, instance))
        self._waiting += 1

    def note_void(self, count: int) -> None:
        """So many waiting tasks belong to a run that may no longer start any. They go once they are half of all."""
        self._void += count
        if not count or 2 * self._void < self._waiting:
            return
        self._void = self._waiting = 0
        for lane in (self._queue, *(lane for lanes in self._parked.values() for lane in lanes.values())):
            lane[:] = [candidate for candidate in lane if candidate.active.may_start_tasks]
            heapq.heapify(lane)
            self._waiting += len(lane)

    def hold(self, holder_id: str, active: ActiveRun, instance: TaskInstance) -> None:
        """For an attempt or a deferral. The latter holds only the slots of a pool that asks for it."""
        needs = self._needs(active, instance)
        if instance.state is TaskState.DEFERRED:
            pool = self._pools.get(instance.pool)
            needs = [need for need in needs if need.limit[0] is Reason.POOL_FULL and pool and pool.include_deferred]
        self._holders[holder_id] = _Holder(active, instance, needs)
        self._count(self._holders[holder_id], 1)

    def release(self, holder_id: str) -> None:
        holder = self._holders.pop(holder_id)
        self._count(holder, -1)
        for need in holder.needs:
            self._reopen(need.limit)

    def count_idle(self, deferred: list[TaskInstance], sign: int) -> None:
        for instance in deferred:
            self._idle[instance.pool] += sign * instance.pool_slots
            self._reopen((Reason.POOL_FULL, (instance.pool,)))

    def _held_idle(self, pool: Pool) -> int:
        return self._idle[pool.name] if pool.include_deferred and pool.slots != _UNLIMITED else 0

    def _count(self, holder: _Holder, sign: int) -> None:
        for counter in (self._used, self._used_by_backfills) if holder.active.gives_way else (self._used,):
            for need in holder.needs:
                counter[need.limit] += sign * need.slots
                if not counter[need.limit]:
                    del counter[need.limit]

    def startable(self) -> Iterator[tuple[ActiveRun, TaskInstance]]:
        """The best tasks that have room. The caller holds slots for each before it asks for the next."""
        self._reopened.update(lane for lane in self._giving_way if lane[1] in self._parked.get(lane[0], ()))
        self._giving_way.clear()
        while self._fits(_Need(_PARALLELISM, 1, self._parallelism)):
            filled = [self._queue] if self._queue else []
            for limit, slots in list(self._reopened):
                if lane := self._parked[limit][slots]:
                    filled.append(lane)
                else:
                    self._drop_lane(limit, slots)
            if not filled:
                return
            candidate = heapq.heappop(min(filled, key=lambda lane: lane[0].rank))
            if candidate.is_void:
                self._waiting -= 1
                continue
            short = self._shortage(candidate.active, candidate.instance)
            if short is None and candidate.active.gives_way and (short := self._owed_to_others(candidate)):
                self._giving_way.add((short.limit, short.slots))
            if short is None:
                self._waiting -= 1
                yield candidate.active, candidate.instance
            else:
                heapq.heappush(self._parked.setdefault(short.limit, {}).setdefault(short.slots, []), candidate)
                self._reopened.discard((short.limit, short.slots))

    def _owed_to_others(self, candidate: _Candidate) -> _Need | None:
        """What a backfill's task has to leave free for the other tasks that only backfills keep out.

        Going last is not enough: a task that needs several slots, or room in two limits, would never find all free.
        """
        owed: Counter[Limit] = Counter()
        for lane in (lane for lanes in self._parked.values() for lane in lanes.values()):
            while lane and lane[0].is_void:
                heapq.heappop(lane)
                self._waiting -= 1
            if lane and not lane[0].active.gives_way:
                needs = self._needs(lane[0].active, lane[0].instance)
                if all(self._fits(need, -self._used_by_backfills[need.limit]) for need in needs):
                    owed |= Counter({need.limit: need.slots for need in needs})
        needs = self._needs(candidate.active, candidate.instance) if owed else []
        return next((need for need in needs if not self._fits(need, owed[need.limit])), None)

    def wait_of(self, active: ActiveRun, instance: TaskInstance) -> Wait | None:
        short = self._shortage(active, instance)
        if short is None:
            return None
        reason, used, pool = short.limit[0], self._used[short.limit], self._pools.get(instance.pool)
        holders = (holder for holder in self._holders.values() if any(n.limit == short.limit for n in holder.needs))
        held_by = tuple(Subject(*holder.instance.key) for holder in holders)
        if reason is not Reason.POOL_FULL:
            name, where = _SETTINGS[reason, len(short.limit[1])]
            message = f"{name} is {short.capacity}, with {counted(used, 'task')} running."
            return Wait(reason, message, held_by=held_by, remedy=Remedy(f"To run more at once, raise it in {where}."))
        if pool is None:
            remedy = by_command("To make it", "pools set", instance.pool, short.slots)
            return Wait(Reason.POOL_MISSING, f"There is no pool {instance.pool!r}.", remedy=remedy)
        used += self._held_idle(pool)
        message = f"It needs {counted(short.slots, 'slot')} of the pool {pool.name!r}, which has {pool.slots}"
        message += f", with {used:,} in use." if used else "."
        remedy = by_command("To enlarge the pool", "pools set", pool.name, used + short.slots)
        return Wait(reason, message, held_by=held_by, remedy=remedy)

    def _needs(self, active: ActiveRun, instance: TaskInstance) -> list[_Need]:
        dag_id, run_id, task_id, _ = instance.key
        counted_over = (dag_id,) if active.run.dialect is Dialect.AIRFLOW_2 else (dag_id, run_id)
        pool = self._pools.get(instance.pool)
        size = pool.slots - min(self._held_idle(pool), max(pool.slots, 0)) if pool else 0
        needs = [
            _Need((Reason.POOL_FULL, (instance.pool,)), instance.pool_slots, size),
            _Need((Reason.MAX_ACTIVE_TASKS, counted_over), 1, active.graph.spec.max_active_tasks),
        ]
        task = active.graph.tasks.get(task_id)
        if task and task.max_active_per_dag is not None:
            needs.append(_Need((Reason.MAX_ACTIVE_PER_TASK, (dag_id, task_id)), 1, task.max_active_per_dag))
        if task and task.max_active_per_run is not None:
            needs.append(_Need((Reason.MAX_ACTIVE_PER_TASK, (dag_id, task_id, run_id)), 1, task.max_active_per_run))
        return [*needs, _Need(_PARALLELISM, 1, self._parallelism)]

    def _shortage(self, active: ActiveRun, instance: TaskInstance) -> _Need | None:
        return next((need for need in self._needs(active, instance) if not self._fits(need)), None)

    def _fits(self, need: _Need, more_used: int = 0) -> bool:
        return need.capacity == _UNLIMITED or self._used[need.limit] + more_used + need.slots <= need.capacity

    def _reopen(self, limit: Limit) -> None:
        self._reopened.update((limit, slots) for slots in self._parked.get(limit, ()))

    def _drop_lane(self, limit: Limit, slots: int) -> None:
        self._reopened.discard((limit, slots))
        del self._parked[limit][slots]
        if not self._parked[limit]:
            del self._parked[limit]
