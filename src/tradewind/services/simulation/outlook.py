"""Where a DAG's schedule stands at some instant, and how many runs lie ahead of it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, takewhile

from msgspec.structs import replace

from tradewind.engine.dialects import GUESS
from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Turn
from tradewind.model.dags import DagRecord
from tradewind.model.timing import PlannedRun
from tradewind.schedules.instants import MICROSECOND
from tradewind.services.lookup import KnownDag
from tradewind.services.simulation.history import MemoryHistory

# Up to here runs are counted one by one.
COUNTED_EXACTLY = 2000


def turn_at(moment: datetime) -> Turn:
    """A turn whose decisions go nowhere."""
    history = MemoryHistory()
    return Turn(moment, history, history.changes)


def standing(dag: KnownDag, now: datetime, start: datetime | None) -> DagRecord:
    """The DAG's record if it is unpaused now. With `start`, as it will be then, with every earlier run made."""
    record = replace(dag.record, paused=False, pinned_dialect=dag.dialect or GUESS)
    if dag.timing.is_custom:
        return replace(record, next_run=None)
    if dag.record.paused or (start and start < now):
        record.next_run = record.next_run_basis = None
    if start and start < now and record.cursor and record.cursor.end >= start:
        record.cursor = None
    ticks = Ticks(record, dag.spec, record.pinned_dialect)
    planned = ticks.coming(turn_at(min(now, start or now)))
    if start and planned and planned.run_after < start:
        just_before = turn_at(start - MICROSECOND)
        if ticks.timing.catchup:
            ticks.pass_over_due(just_before)
        else:
            ticks.take(just_before)
        ticks.coming(turn_at(start))
    return record


def runs_ahead(dag: KnownDag, now: datetime, start: datetime | None = None) -> Iterator[PlannedRun]:
    """The scheduled runs from that standing on, if none is held up."""
    record, timing = standing(dag, now, start), dag.timing
    planned = record.next_run
    while planned:
        yield planned
        planned = timing.next_run(planned.interval, max(planned.run_after, start or now))


def count_until(runs: Iterator[PlannedRun], end: datetime, sample: int = COUNTED_EXACTLY) -> int:
    """How many are due by `end`. Past `sample` it is reckoned from the pace of the first ones."""
    due = [run.run_after for run in islice(takewhile(lambda run: run.run_after <= end, runs), sample)]
    if len(due) < sample or due[-1] == due[0]:
        return len(due)
    return 1 + int((sample - 1) * ((end - due[0]) / (due[-1] - due[0])))
