"""A DAG's days, by logical date in its own zone: the runs that it has, those that it lacks and those to come."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.engine.dialects import GUESS
from tradewind.model.errors import TradewindError
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect, RunState, RunType
from tradewind.model.timing import PlannedRun
from tradewind.model.zones import zone_named
from tradewind.schedules.timing import Timing
from tradewind.services import timetables
from tradewind.services.backfill_ranges import Days, bounds_of, on_own_tick
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.store.overview import Overview

_MOST_TICKS = 5000
_MOST_REMEMBERED = 32
# What custom timetables have answered today, since each question starts a process.
_answers: dict[object, list[PlannedRun]] = {}


@dataclass
class Day:
    runs: Counter[RunState] = field(default_factory=Counter)
    missing: int = 0
    coming: int = 0


class Calendar(NamedTuple):
    days: defaultdict[date, Day]
    # False where the schedule has too many ticks to count. A day then lacks a run only if it has none.
    is_counted: bool
    # Why the schedule's dates could not be had.
    fault: str | None


def calendar(installation: Installation, dag: KnownDag, span: Days) -> Calendar:
    now, zone = datetime.now(UTC), zone_named(dag.spec.timing.timezone)
    start, end = bounds_of(span, dag)
    fault = None
    try:
        ticks, is_counted = _ticks(installation, dag, span, now)
    except TradewindError as error:
        ticks, is_counted, fault = [], True, str(error)
    with installation.store.read() as transaction:
        runs = Overview(transaction.connection).runs_between(dag.dag_id, start, end)
    days: defaultdict[date, Day] = defaultdict(Day)
    planned, taken = {tick.logical_date for tick in ticks}, {moment for moment, _, _ in runs}
    for tick in ticks:
        if tick.logical_date not in taken:
            day = days[tick.logical_date.astimezone(zone).date()]
            day.missing += tick.run_after <= now
            day.coming += tick.run_after > now
    for moment, state, kind in runs:
        day = days[moment.astimezone(zone).date()]
        day.runs[state] += 1
        # A run from before the schedule was changed stands in for one of that day.
        if day.missing and moment not in planned and kind in (RunType.SCHEDULED, RunType.BACKFILL):
            day.missing -= 1
    return Calendar(days, is_counted, fault)


def _ticks(installation: Installation, dag: KnownDag, span: Days, now: datetime) -> tuple[list[PlannedRun], bool]:
    spec, dialect = dag.spec.timing, dag.dialect or GUESS

    def bounds(days: Days) -> tuple[datetime, datetime]:
        start, end = bounds_of(days, dag)
        return max(start, spec.start_date or now.replace(second=0, microsecond=0)), min(end, spec.end_date or end)

    start, end = bounds(span)
    if start > end or not dag.timing.is_periodic:
        return [], True
    if dag.timing.is_custom:
        ticks = _custom_ticks(installation, dag, start, end, now)
        return ticks, len(ticks) < _MOST_TICKS
    first = on_own_tick(installation, dag, start)
    ticks = _remembered_walk(spec, dialect, first, end, _MOST_TICKS)
    if len(ticks) < _MOST_TICKS:
        return ticks, True
    each_day = (span[0] + timedelta(days=count) for count in range((span[1] - span[0]).days + 1))
    return [tick for day in each_day for tick in _walk(spec, dialect, *bounds((day, day)), 1)], False


def _walk(spec: TimingSpec, dialect: Dialect, start: datetime, end: datetime, most: int) -> list[PlannedRun]:
    timing = Timing(replace(spec, start_date=start, end_date=end, catchup=True), dialect)
    ticks: list[PlannedRun] = []
    while (
        start <= end and len(ticks) < most and (tick := timing.next_run(ticks[-1].interval if ticks else None, start))
    ):
        ticks.append(tick)
    return ticks


_remembered_walk = lru_cache(_MOST_REMEMBERED)(_walk)


def _custom_ticks(
    installation: Installation, dag: KnownDag, start: datetime, end: datetime, now: datetime
) -> list[PlannedRun]:
    key = (dag.record.version, dag.dialect, start, end, now.date())
    if (ticks := _answers.get(key)) is None:
        ticks = timetables.runs_between(installation, dag, start, end, _MOST_TICKS)
        if len(_answers) >= _MOST_REMEMBERED:
            _answers.clear()
        _answers[key] = ticks
    return ticks
