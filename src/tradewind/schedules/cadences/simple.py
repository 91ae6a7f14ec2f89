"""Schedules without ticks."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.cadences.base import Cadence, Window, run_dated_by_start

# Keeps logical dates apart when the clock stands still or is set back.
_SHORTEST_CONTINUOUS_RUN = timedelta(milliseconds=1)


class Never(Cadence):
    is_periodic = False

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> None:
        return None

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> None:
        return None


class Once(Cadence):
    """One run, at the start date, whether or not catch-up is on."""

    is_periodic = False

    def __init__(self, *, needs_start_date: bool) -> None:
        self._needs_start_date = needs_start_date

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        if last or (window.earliest is None and self._needs_start_date):
            return None
        instant = window.earliest or now
        return None if window.is_over_at(instant) else run_dated_by_start(instant, instant)

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        return None if last else planned


class Continuous(Cadence):
    """Each run covers the time since the one before."""

    is_periodic = False

    def __init__(self, *, needs_start_date: bool) -> None:
        self._needs_start_date = needs_start_date

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        if window.earliest is None and self._needs_start_date:
            return None
        if last is None:
            start = window.earliest or now
            end = max(start, now)
        else:
            start = max(last.end, window.earliest or last.end)
            end = max(start + _SHORTEST_CONTINUOUS_RUN, now)
        return None if window.is_over_at(end) else run_dated_by_start(start, end, last)

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        return self.next_run(last, replace(window, earliest=planned.interval.start), now)
