"""The runs of `crontab()`. With catch-up off a tick that was missed is gone, as in cron."""

from datetime import datetime, timedelta

from tradewind.model.timing import Interval
from tradewind.schedules.cadences.base import Window
from tradewind.schedules.cadences.calendars import CalendarRuns


class CrontabRuns(CalendarRuns):
    # So that a restart or a takeover costs no run.
    longest_delay = timedelta(minutes=5)

    def _next_tick(self, last: Interval | None, window: Window, now: datetime) -> datetime | None:
        if window.catchup:
            return super()._next_tick(last, window, now)
        # Not even the tick just past: cron itself may have run it, a moment before the DAG was unpaused.
        tick = self.ticks.at_or_after(max(now, window.earliest or now))
        return self.ticks.after(last.end) if tick and last and tick <= last.end else tick
