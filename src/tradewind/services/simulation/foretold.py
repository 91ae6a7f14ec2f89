"""Custom timetables in a simulation. They are users' code and read the real clock, so they are asked beforehand."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime, timedelta

from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.timing import PlannedRun
from tradewind.schedules.instants import LAST_INSTANT
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.timetables import custom_backfill_runs, runs_after

# A run that is due in the range may be dated long before it.
_LOOK_BACK_DAYS = (8, 100, 800)
_FIRST_QUESTION = 64


def foretell(
    installation: Installation, dag: KnownDag, now: datetime, start: datetime | None, end: datetime, most: int
) -> list[PlannedRun]:
    """The runs that are due in the range. It gives up at `most`."""
    if start and start < now:
        runs = _looking_back(installation, dag, start, end, most)
        return [run for run in runs if start <= run.run_after <= end]
    runs, last, asked = [], dag.record.cursor, _FIRST_QUESTION
    while len(runs) < most:
        more = runs_after(installation, dag, last, asked, now)
        runs += [run for run in more if (start or run.run_after) <= run.run_after <= end]
        if len(more) < asked or more[-1].run_after > end:
            break
        last, asked = more[-1].interval, min(4 * asked, most)
    return runs


def _looking_back(
    installation: Installation, dag: KnownDag, start: datetime, end: datetime, most: int
) -> list[PlannedRun]:
    timing = dag.spec.timing
    last = min(end, timing.end_date or end)
    for days in _LOOK_BACK_DAYS:
        first = start - timedelta(days)
        # From its own start where that is possible, since a timetable may count from there.
        if timing.start_date and (timing.start_date > first or dag.timing.catchup):
            first = timing.start_date
        runs = custom_backfill_runs(installation, dag, first, last, 10 * most, LAST_INSTANT) if first <= last else ()
        if first == timing.start_date or (runs and runs[0].run_after < start):
            break
    return list(runs)


class ForetoldTicks(Ticks):
    def __init__(self, record: DagRecord, spec: DagSpec, runs: Iterable[PlannedRun]) -> None:
        super().__init__(record, spec, record.pinned_dialect)
        self._runs = deque(runs)

    def coming(self, turn: Turn) -> PlannedRun | None:
        return self._runs[0] if self._runs else None

    def _due(self, turn: Turn) -> PlannedRun | None:
        while not self.timing.catchup and len(self._runs) > 1 and self._runs[1].run_after <= turn.now:
            self._runs.popleft()
        return self._runs.popleft()
