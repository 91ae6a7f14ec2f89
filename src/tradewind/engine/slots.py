"""The limits on how many tasks run at once, and the queue of tasks that lack only a slot."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tradewind.engine.active_run import ActiveRun
from tradewind.model.dags import Pool
from tradewind.model.runs import TaskInstance
from tradewind.model.states import Dialect, TaskState
from tradewind.model.waits import Reason, Wait

_UNLIMITED = -1

# The kind of limit, and what it is counted over.
Limit = tuple[Reason, tuple[str, ...]]
_PARALLELISM: Limit = (Reason.PARALLELISM, ())


class _Need(NamedTuple):
    limit: Limit
    slots: int
    capacity: int


class _Candidate(NamedTuple):
    # Highest priority, then oldest run, then first come. Unique, so the other fields are never compared.
    rank: tuple[int, float, int]
    active: ActiveRun
    instance: TaskInstance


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
        self._holders: dict[str, _Holder] = {}
        self._arrivals = itertools.count()
        self._queue: list[_Candidate] = []
        # By the number of slots wanted too, so that a task too large for its pool holds up no smaller one.
        self._parked: dict[Limit, dict[int, list[_Candidate]]] = {}
        self._reopened: set[tuple[Limit, int]] = set()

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
        priority = active.graph.tasks[instance.task_id].priority
        rank = (-priority, (run.logical_date or run.run_after).timestamp(), next(self._arrivals))
        heapq.heappush(self._queue, _Candidate(rank, active, instance))

    def purge(self) -> None:
        """Forget the waiting tasks of runs that may no longer start any."""
        for lane in (self._queue, *(lane for lanes in self._parked.values() for lane in lanes.values())):
            lane[:] = [candidate for candidate in lane if candidate.active.may_start_tasks]
            heapq.heapify(lane)

    def hold(self, holder_id: str, active: ActiveRun, instance: TaskInstance) -> None:
        """For an attempt or a deferral. The latter holds only the slots of a pool that asks for it."""
        needs = self._needs(active, instance)
        if instance.state is TaskState.DEFERRED:
            pool = self._pools.get(instance.pool)
            needs = [need for need in needs if need.limit[0] is Reason.POOL_FULL and pool and pool.include_deferred]
        self._holders[holder_id] = _Holder(active, instance, needs)
        for need in needs:
            self._used[need.limit] += need.slots

    def release(self, holder_id: str) -> None:
        for need in self._holders.pop(holder_id).needs:
            self._used[need.limit] -= need.slots
            if not self._used[need.limit]:
                del self._used[need.limit]
            self._reopen(need.limit)

    def startable(self) -> Iterator[tuple[ActiveRun, TaskInstance]]:
        """The best tasks that have room. The caller holds slots for each before it asks for the next."""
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
            if not candidate.active.may_start_tasks or candidate.instance.key not in candidate.active.ready:
                continue
            short = self._shortage(candidate.active, candidate.instance)
            if short is None:
                yield candidate.active, candidate.instance
            else:
                heapq.heappush(self._parked.setdefault(short.limit, {}).setdefault(short.slots, []), candidate)
                self._reopened.discard((short.limit, short.slots))

    def wait_of(self, active: ActiveRun, instance: TaskInstance) -> Wait | None:
        short = self._shortage(active, instance)
        if short is None:
            return None
        reason, pool = short.limit[0], instance.pool
        if reason is Reason.POOL_FULL and pool not in self._pools:
            message = f"There is no pool {pool!r}. Make it with `tradewind pools set {pool} SLOTS DESCRIPTION`."
            return Wait(Reason.POOL_MISSING, message)
        holders = (holder for holder in self._holders.values() if any(n.limit == short.limit for n in holder.needs))
        names = tuple("/".join(holder.instance.key[:3]) for holder in holders)
        what = f"pool {pool!r}" if reason is Reason.POOL_FULL else reason
        message = f"It needs {short.slots} of the {short.capacity} slots of {what}; {self._used[short.limit]} are used."
        return Wait(reason, message, held_by=names)

    def _needs(self, active: ActiveRun, instance: TaskInstance) -> list[_Need]:
        dag_id, run_id, task_id, _ = instance.key
        counted_over = (dag_id,) if active.run.dialect is Dialect.AIRFLOW_2 else (dag_id, run_id)
        pool = self._pools.get(instance.pool)
        needs = [
            _Need((Reason.POOL_FULL, (instance.pool,)), instance.pool_slots, pool.slots if pool else 0),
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

    def _fits(self, need: _Need) -> bool:
        return need.capacity == _UNLIMITED or self._used[need.limit] + need.slots <= need.capacity

    def _reopen(self, limit: Limit) -> None:
        self._reopened.update((limit, slots) for slots in self._parked.get(limit, ()))

    def _drop_lane(self, limit: Limit, slots: int) -> None:
        self._reopened.discard((limit, slots))
        del self._parked[limit][slots]
        if not self._parked[limit]:
            del self._parked[limit]
