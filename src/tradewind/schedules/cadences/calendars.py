"""The runs of a calendar, which are the same in every dialect.

A run is dated by its tick and due at it. It covers the time from where the previous tick's run ended to its own tick,
or, for `month_end`, to the end of its month.
"""

from datetime import date, datetime

from tradewind.model.calendar_spec import CalendarSchedule, MonthEnd
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.cadences.base import Window
from tradewind.schedules.cadences.triggers import Triggers
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.calendars.months import DAY, last_of_month
from tradewind.schedules.calendars.rule_ticks import RuleTicks, start_of_day
from tradewind.schedules.instants import MICROSECOND
from tradewind.schedules.ticks import MergedTicks, Ticks


class CalendarRuns(Triggers):
    def __init__(self, schedule: CalendarSchedule, dag_timezone: str) -> None:
        self.rules = [RuleTicks(rule, dag_timezone) for rule in schedule.rules]
        super().__init__(MergedTicks(self.rules))
        # Joined with another calendar, whole months would overlap that one's runs.
        first, *others = self.rules
        self._month_ends = first if isinstance(first.rule.pattern, MonthEnd) and not others else None

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        try:
            tick = self._next_tick(last, window, now)
        except UncoveredYear:
            # The search may have run on past the end of the window, where nothing has to be known.
            final = window.latest and self.ticks.at_or_before(window.latest)
            if final is None or self._is_wanted(final, last, window):
                raise
            return None
        return None if tick is None or window.is_over_at(tick) else self._run_at(tick, last)

    def _next_tick(self, last: Interval | None, window: Window, now: datetime) -> datetime | None:
        tick = None
        has_begun = window.earliest <= now if window.earliest else last is not None
        if has_begun and not window.catchup:
            # Looked for from now, since the holidays of the years that are passed over need not be known.
            tick = self._latest_before(now + MICROSECOND)
        if tick is None or not self._is_wanted(tick, last, window):
            tick = self._first_tick_owed(last, window, now)
            while tick and not self._is_owed(tick, last):
                tick = self.ticks.after(tick)
        return tick

    def manual_interval(self, logical_date: datetime) -> Interval:
        if (rule := self._month_ends) and not rule.day_of(logical_date):
            day = logical_date.astimezone(rule.zone).date()
            first, following = day.replace(day=1), last_of_month(day) + DAY
            return Interval(start_of_day(first, rule.zone), start_of_day(following, rule.zone))
        return self._run_at(logical_date, None).interval

    def _first_tick_owed(self, last: Interval | None, window: Window, now: datetime) -> datetime | None:
        if last and window.earliest and window.earliest > last.end:
            return self.ticks.at_or_after(window.earliest)
        return super()._first_tick_owed(last, window, now)

    def _opening_tick(self, ticks: Ticks, now: datetime) -> datetime | None:
        try:
            return super()._opening_tick(ticks, now)
        except UncoveredYear:
            return ticks.at_or_after(now)

    def _is_wanted(self, tick: datetime, last: Interval | None, window: Window) -> bool:
        return tick >= (window.earliest or tick) and self._is_owed(tick, last)

    def _is_owed(self, tick: datetime, last: Interval | None) -> bool:
        return last is None or min(tick, self._end_for(tick)) > last.end

    def _latest_before(self, instant: datetime) -> datetime | None:
        try:
            return self.ticks.before(instant)
        except UncoveredYear as error:
            if error.is_too_early:
                return None
            raise

    def _end_for(self, tick: datetime) -> datetime:
        if (rule := self._month_ends) and (day := rule.day_of(tick)):
            return start_of_day(rule.days.origin(day) + DAY, rule.zone)
        return tick

    def _run_at(self, tick: datetime, last: Interval | None) -> PlannedRun:
        try:
            previous = self.ticks.before(tick)
            start = self._end_for(previous) if previous else tick
        except UncoveredYear as error:
            if not error.is_too_early or tick.astimezone(self.rules[0].zone).year <= error.year:
                raise
            # The first tick of the years that are known covers the time since they began.
            previous, start = None, min(start_of_day(date(error.year + 1, 1, 1), self.rules[0].zone), tick)
        if last and not (previous and self._is_owed(previous, last)):
            # No tick was passed over, so after an edit too the runs meet exactly.
            start = last.end
        return PlannedRun(tick, Interval(start, self._end_for(tick)), tick)
