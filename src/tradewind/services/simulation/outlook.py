"""Where a DAG's schedule stands at some instant, and how many runs lie ahead of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from itertools import islice, takewhile

from msgspec.structs import replace

from tradewind.engine.dialects import GUESS
from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Turn
from tradewind.model.dags import DagRecord
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.dialects import named_schedule
from tradewind.schedules.instants import MICROSECOND
from tradewind.schedules.moves import Moves
from tradewind.schedules.timing import Timing
from tradewind.services.lookup import KnownDag
from tradewind.services.simulation.history import MemoryHistory

# Up to here runs are counted one by one.
COUNTED_EXACTLY = 2000


def zone_of(dag: KnownDag) -> tzinfo:
    return Moves(dag.spec.timing, dag.dialect or GUESS).zone


@contextmanager
def holidays_known_until(end: datetime) -> Iterator[None]:
    """The search for a next run may go on into a year whose holidays are not known, and do not matter."""
    try:
        yield
    except UncoveredYear as error:
        if error.year <= end.year:
            raise


def turn_at(moment: datetime) -> Turn:
    """A turn whose decisions go nowhere."""
    history = MemoryHistory()
    return Turn(moment, history, history.changes)


def standing(dag: KnownDag, now: datetime, start: datetime | None) -> DagRecord:
    """The DAG's record if it is unpaused now. With `start`, as it will be then, with every earlier run made."""
    record = replace(dag.record, paused=False, draining_since=None, fault=None, pinned_dialect=dag.dialect or GUESS)
    if dag.timing.is_custom:
        return replace(record, next_run=None)
    if dag.record.paused or (start and start < now):
        record.next_run = record.next_run_basis = None
    if start and start < now and record.cursor and record.cursor.end >= start:
        record.cursor = _wound_back(dag, record.cursor, start)
    ticks = Ticks(record, dag.spec, record.pinned_dialect)
    planned = ticks.coming(turn_at(min(now, start or now)))
    if start and planned and planned.run_after < start:
        # As with catch-up, since runs that are made on time keep their ticks where a late one may not.
        on_time = Timing(replace(dag.spec.timing, catchup=True), ticks.timing.dialect)
        last = on_time.latest_due(planned, record.cursor, start - MICROSECOND) or planned
        record.cursor, record.next_run_basis = last.interval, None
        ticks.coming(turn_at(start))
    return record


def _wound_back(dag: KnownDag, cursor: Interval, start: datetime) -> Interval | None:
    """Without catch-up, only the cursor tells at what time of day a duration has been ticking."""
    delta = getattr(named_schedule(dag.spec.timing.schedule, dag.timing.dialect), "delta", None)
    if dag.timing.catchup or not isinstance(delta, timedelta):
        return None
    back = ((cursor.end - start) // delta + 1) * delta
    return Interval(cursor.start - back, cursor.end - back)


def runs_ahead(dag: KnownDag, now: datetime, start: datetime | None = None) -> Iterator[PlannedRun]:
    """The scheduled runs from that standing on, if none is held up."""
    record, timing = standing(dag, now, start), dag.timing
    planned = record.next_run
    while planned:
        yield planned
        planned = timing.next_run(planned.interval, max(planned.run_after, start or now))


def count_until(runs: Iterator[PlannedRun], end: datetime, sample: int = COUNTED_EXACTLY) -> int:
    """How many are due by `end`. Past `sample` it is reckoned from the pace of the first ones."""
    due: list[datetime] = []
    with holidays_known_until(end):
        due.extend(run.run_after for run in islice(takewhile(lambda run: run.run_after <= end, runs), sample))
    if len(due) < sample or due[-1] == due[0]:
        return len(due)
    return 1 + int((sample - 1) * ((end - due[0]) / (due[-1] - due[0])))
