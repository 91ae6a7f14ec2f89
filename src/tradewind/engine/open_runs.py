"""The open runs of one DAG: those in progress, and those that wait for a place."""

import heapq
from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

from tradewind.engine.active_run import ActiveRun
from tradewind.engine.alarms import Alarms
from tradewind.engine.under_way import UnderWay
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunState, RunType


class _Waiting(NamedTuple):
    # A run that had begun goes first, so that a restart does not change which runs are in progress.
    has_not_begun: bool
    date: datetime
    run_id: str
    run: Run


def starts_at(run: Run) -> datetime:
    return max(run.run_after, run.logical_date or run.run_after)


def held_until(run: Run) -> datetime | None:
    """A backfill's run starts whatever its dates, also when it is cleared later. One that has begun goes on."""
    is_backfill = run.backfill_id is not None or run.run_type is RunType.BACKFILL
    return starts_at(run) if run.state is RunState.QUEUED and not is_backfill else None


class OpenRuns:
    """Only runs in progress have their tasks in memory. Waiting ones are queued by owner: a backfill, or None.

    A run is settled only once something has touched it, so an event costs the same however many are in progress.
    """

    def __init__(self, under_way: UnderWay) -> None:
        self.active: dict[str, ActiveRun] = {}
        # Those of them with a task that depends on the past, and so on other runs.
        self.looking_back: dict[str, ActiveRun] = {}
        self.count_by_owner: Counter[int | None] = Counter()
        self.alarms = Alarms()
        self._touched: dict[str, None] = {}
        self._under_way = under_way
        self._waiting: defaultdict[int | None, list[_Waiting]] = defaultdict(list)
        # By run id, the deferred tasks of runs that are not in progress.
        self._deferred: dict[str, list[TaskInstance]] = {}

    def enqueue(self, run: Run) -> None:
        date = run.logical_date or run.run_after
        heapq.heappush(self._waiting[run.backfill_id], _Waiting(run.state is RunState.QUEUED, date, run.run_id, run))

    def first_waiting(self, owner: int | None, now: datetime) -> Run | None:
        """The first in line of those that are due, or else the next to fall due."""
        if not (queue := self._waiting.get(owner)):
            return None

        def due_at(waiting: _Waiting) -> datetime:
            return max(now, held_until(waiting.run) or now)

        # Only a run that starts later than its date can stand before one that is due sooner.
        if due_at(queue[0]) <= max(now, queue[0].date):
            return queue[0].run
        return min(queue, key=lambda waiting: (due_at(waiting), waiting[:3])).run

    def stop_waiting(self, run: Run) -> None:
        queue = self._waiting.get(run.backfill_id)
        if queue and queue[0].run_id == run.run_id:
            heapq.heappop(queue)
        elif queue:
            queue[:] = [waiting for waiting in queue if waiting.run_id != run.run_id]
            heapq.heapify(queue)

    def waiting(self, owner: int | None) -> list[Run]:
        return [waiting.run for waiting in self._waiting.get(owner, ())]

    def owned_by(self, backfill_id: int | None) -> list[Run]:
        in_progress = [active.run for active in self.active.values() if active.run.backfill_id == backfill_id]
        return in_progress + self.waiting(backfill_id)

    def keep_slots(self, run: Run, deferred: list[TaskInstance]) -> None:
        """What a deferred task has set going does not stop when its run is held, so its pool still counts it."""
        self._under_way.slots.count_idle(self._deferred.pop(run.run_id, []), -1)
        if deferred:
            self._deferred[run.run_id] = deferred
            self._under_way.slots.count_idle(deferred, 1)

    def close(self) -> None:
        for active in list(self.active.values()):
            self.forget(active.run)
        while self._deferred:
            self._under_way.slots.count_idle(self._deferred.popitem()[1], -1)

    def has_any_of(self, backfill_id: int) -> bool:
        return bool(self.count_by_owner[backfill_id] or self._waiting.get(backfill_id))

    def touch(self, run_id: str) -> None:
        self._touched[run_id] = None

    @property
    def has_touched(self) -> bool:
        return any(run_id in self.active for run_id in self._touched)

    def take_touched(self, now: datetime) -> list[ActiveRun]:
        touched, self._touched = self._touched | dict.fromkeys(self.alarms.take_due(now)), {}
        return [self.active[run_id] for run_id in touched if run_id in self.active]

    def disown(self, run: Run) -> None:
        """It leaves its backfill."""
        if run.run_id in self.active:
            self.count_by_owner -= Counter([run.backfill_id])
            self.count_by_owner[None] += 1
        run.backfill_id = None

    def activate(self, active: ActiveRun) -> None:
        run_id = active.run.run_id
        self.keep_slots(active.run, [])
        self.active[run_id] = active
        self.count_by_owner[active.run.backfill_id] += 1
        if any(task.depends_on_past for task in active.graph.spec.tasks):
            self.looking_back[run_id] = active
        self.touch(run_id)
        self._under_way.add_run(active)

    def forget(self, run: Run) -> None:
        """Drop a run from memory. Its rows stay as they are."""
        if active := self.active.pop(run.run_id, None):
            active.may_start_tasks = False
            self.count_by_owner -= Counter([active.run.backfill_id])
            self.looking_back.pop(run.run_id, None)
            self.alarms.set(run.run_id, None)
            self.keep_slots(run, list(active.deferred.values()))
            self._under_way.drop_run(active)
        else:
            self.stop_waiting(run)
