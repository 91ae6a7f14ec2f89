"""Runs that are due at a tick, as in cron."""

from datetime import datetime, timedelta

from tradewind.model.schedule_spec import Duration, EventsSchedule
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.cadences.base import Cadence, Window, run_dated_by_start
from tradewind.schedules.durations import earlier_by
from tradewind.schedules.instants import FIRST_INSTANT, in_utc
from tradewind.schedules.ticks import ListedTicks, Ticks

_LEAST_GRACE = timedelta(minutes=5)


class Triggers(Cadence):
    """Airflow's trigger timetables. A run looks back a set duration from its tick, and is dated where that begins."""

    def __init__(
        self,
        ticks: Ticks,
        look_back: Duration = timedelta(0),
        *,
        run_immediately: bool | timedelta = False,
        catchup_needs_start_date: bool = False,
    ) -> None:
        self.ticks = ticks
        self._look_back = look_back
        self._run_immediately = run_immediately
        self._catchup_needs_start_date = catchup_needs_start_date

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        tick = self._first_tick_owed(last, window, now)
        if tick and not window.catchup and tick < now:
            tick = self._skip_ahead(tick, window, now)
        return None if tick is None or window.is_over_at(tick) else self._run_at(tick, last)

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        if window.catchup:
            return planned
        tick = self.ticks.last_between(planned.run_after, window.capped(now))
        return planned if tick == planned.run_after else self._run_at(tick, last)

    def manual_interval(self, logical_date: datetime) -> Interval:
        return Interval(earlier_by(self._look_back, logical_date) or FIRST_INSTANT, logical_date)

    def _first_tick_owed(self, last: Interval | None, window: Window, now: datetime) -> datetime | None:
        if last:
            tick = self.ticks.after(last.end)
            if tick is None or window.earliest is None or tick >= window.earliest:
                return tick
        if window.earliest:
            return self.ticks.at_or_after(window.earliest)
        if window.catchup and self._catchup_needs_start_date:
            return None
        return min(filter(None, (self._opening_tick(part, now) for part in self.ticks.parts)), default=None)

    def _opening_tick(self, ticks: Ticks, now: datetime) -> datetime | None:
        """Where a DAG with no start date begins: at the tick just past if that is recent enough, else at the next."""
        past, coming = ticks.at_or_before(now), ticks.at_or_after(now)
        if past is None or self._run_immediately is True:
            return past or coming
        if isinstance(self._run_immediately, timedelta):
            grace = self._run_immediately
        else:
            grace = max(((coming or now) - past) / 10, _LEAST_GRACE)
        return past if now - past <= grace else coming

    def _skip_ahead(self, overdue: datetime, window: Window, now: datetime) -> datetime | None:
        """The tick to run instead of `overdue` and those since, where catch-up is off."""
        # Each of several crons offers its own latest tick, so one may still be within the end date when another is not.
        latest = filter(None, (part.at_or_before(now) for part in self.ticks.parts))
        return max((tick for tick in latest if tick >= overdue and not window.is_over_at(tick)), default=None)

    def _run_at(self, tick: datetime, last: Interval | None) -> PlannedRun:
        return run_dated_by_start(earlier_by(self._look_back, tick) or FIRST_INSTANT, tick, last)


class Events(Triggers):
    """Runs at listed instants. Without catch-up, none that has passed is planned."""

    def __init__(self, schedule: EventsSchedule) -> None:
        self._events = [in_utc(event) for event in schedule.events]
        self._restricts_manual_runs = schedule.restrict_to_events
        super().__init__(ListedTicks(self._events))

    def manual_interval(self, logical_date: datetime) -> Interval:
        instant = logical_date
        if self._restricts_manual_runs and self._events:
            instant = self.ticks.at_or_before(logical_date) or self._events[0]
        return Interval(instant, instant)

    def _opening_tick(self, ticks: Ticks, now: datetime) -> datetime | None:
        return self._events[0] if self._events else None

    def _skip_ahead(self, overdue: datetime, window: Window, now: datetime) -> datetime | None:
        return self.ticks.at_or_after(now)


class NativeTriggers(Triggers):
    """A run is dated by its tick and covers the time since the previous one."""

    def manual_interval(self, logical_date: datetime) -> Interval:
        return Interval(self.ticks.before(logical_date) or logical_date, logical_date)

    def _skip_ahead(self, overdue: datetime, window: Window, now: datetime) -> datetime:
        # A duration keeps its time of day, where Airflow 3 would start counting again from now.
        return self.ticks.last_between(overdue, now)

    def _run_at(self, tick: datetime, last: Interval | None) -> PlannedRun:
        start = self.ticks.before(tick) or tick
        if last and (start < last.end or self.ticks.after(last.end) == tick):
            start = last.end
        return PlannedRun(tick, Interval(start, tick), tick)
