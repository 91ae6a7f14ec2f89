"""Airflow's data intervals: a run covers the period between two ticks, is dated by its start and due at its end."""

from datetime import datetime, timedelta

from tradewind.model.schedule_spec import Duration
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.cadences.base import Cadence, Window, run_dated_by_start
from tradewind.schedules.durations import counts_months, nominal_length
from tradewind.schedules.instants import EPOCH, MICROSECOND
from tradewind.schedules.ticks import DeltaTicks, Ticks


class Periods(Cadence):
    def __init__(self, ticks: Ticks) -> None:
        self.ticks = ticks

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        starts = []
        if window.earliest and (last is None or window.earliest > last.end):
            first_tick = self.ticks.at_or_after(window.earliest)
            if first_tick is None:
                return None
            starts.append(first_tick)
        elif last:
            # After an edit this is not a tick, and a short period leads to the next one.
            starts.append(last.end)
        if not window.catchup:
            latest_tick = self._latest_tick(window, now)
            # With no whole period behind it, a schedule begins at its first tick.
            fallback = None if starts else latest_tick or self.ticks.after(now)
            if latest_start := (latest_tick and self.ticks.before(latest_tick)) or fallback:
                starts.append(latest_start)
        return self._run_from(max(starts), last, window) if starts else None

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        if window.catchup or not self._is_overtaken(planned, window, now):
            return planned
        fresh = self.next_run(last, window, now)
        # There is no fresh run once the end date has passed, which must not cost the last period before it.
        run = fresh if fresh and planned.run_after < fresh.run_after <= now else planned
        if not self._is_overtaken(run, window, now):
            return run
        latest_end = self.ticks.last_between(run.interval.end, now)
        latest_start = self.ticks.last_between(run.interval.end, window.capped(latest_end - MICROSECOND))
        return self._run_from(latest_start, None, window)

    def manual_interval(self, logical_date: datetime) -> Interval:
        end = self.ticks.at_or_before(logical_date) or logical_date
        return Interval(self.ticks.before(end) or end, end)

    def _is_overtaken(self, run: PlannedRun, window: Window, now: datetime) -> bool:
        following = self._run_from(run.interval.end, None, window)
        return following is not None and following.run_after <= now

    def _latest_tick(self, window: Window, now: datetime) -> datetime | None:
        return self.ticks.at_or_before(now)

    def _run_from(self, start: datetime, last: Interval | None, window: Window) -> PlannedRun | None:
        end = None if window.is_over_at(start) else self.ticks.after(start)
        return None if end is None else run_dated_by_start(start, end, last)


class DeltaPeriods(Periods):
    """Without catch-up, Airflow puts a duration's ticks at whole multiples of it since 1970.

    Airflow 3 makes an exception for months and years, which it counts from the start date.
    """

    def __init__(self, delta: Duration, *, months_from_start_date: bool) -> None:
        super().__init__(DeltaTicks(delta))
        self._counts_from_start_date = months_from_start_date and counts_months(delta)
        self._length = nominal_length(delta)

    def _latest_tick(self, window: Window, now: datetime) -> datetime:
        if self._counts_from_start_date or self._length <= timedelta(0):
            return self.ticks.last_between(window.earliest or now, now)
        return now - (now - EPOCH) % self._length
