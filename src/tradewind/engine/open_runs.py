"""The open runs of one DAG: those in progress, and those that wait for a place."""

import heapq
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from tradewind.engine.active_run import ActiveRun
from tradewind.engine.under_way import UnderWay
from tradewind.model.runs import Run
from tradewind.model.states import RunState


class _Waiting(NamedTuple):
    # A run that had begun goes first, so that a restart does not change which runs are in progress.
    has_not_begun: bool
    date: datetime
    run_id: str
    run: Run


def starts_at(run: Run) -> datetime:
    return max(run.run_after, run.logical_date or run.run_after)


class OpenRuns:
    """Only runs in progress have their tasks in memory. Waiting ones are queued by owner: a backfill, or None."""

    def __init__(self, under_way: UnderWay) -> None:
        self.active: dict[str, ActiveRun] = {}
        self._under_way = under_way
        self._waiting: defaultdict[int | None, list[_Waiting]] = defaultdict(list)

    def enqueue(self, run: Run) -> None:
        date = run.logical_date or run.run_after
        heapq.heappush(self._waiting[run.backfill_id], _Waiting(run.state is RunState.QUEUED, date, run.run_id, run))

    def first_waiting(self, owner: int | None) -> Run | None:
        queue = self._waiting.get(owner)
        return queue[0].run if queue else None

    def pop_waiting(self, owner: int | None) -> Run:
        return heapq.heappop(self._waiting[owner]).run

    def waiting(self, owner: int | None) -> list[Run]:
        return [waiting.run for waiting in self._waiting.get(owner, ())]

    def owned_by(self, backfill_id: int | None) -> list[Run]:
        in_progress = [active.run for active in self.active.values() if active.run.backfill_id == backfill_id]
        return in_progress + self.waiting(backfill_id)

    def activate(self, active: ActiveRun) -> None:
        self.active[active.run.run_id] = active
        self._under_way.add_run(active)

    def forget(self, run: Run) -> None:
        """Drop a run from memory. Its rows stay as they are."""
        if active := self.active.pop(run.run_id, None):
            active.may_start_tasks = False
            self._under_way.drop_run(active)
        elif queue := self._waiting.get(run.backfill_id):
            queue[:] = [waiting for waiting in queue if waiting.run_id != run.run_id]
            heapq.heapify(queue)
