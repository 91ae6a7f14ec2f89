"""The instants at which one rule of a calendar fires. The rules for clock changes are those of `cron_ticks`."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache, partial
from typing import assert_never

from tradewind.model.calendar_spec import (
    BusinessDayOfMonth,
    BusinessDays,
    CalendarRule,
    Cron,
    Crontab,
    EveryDays,
    EverySeconds,
    MonthEnd,
    Pattern,
    Rolled,
)
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars import days
from tradewind.schedules.calendars.crontab_ticks import CrontabDays, crontab_seconds
from tradewind.schedules.calendars.months import DAY
from tradewind.schedules.cron_syntax import parsed_cron
from tradewind.schedules.crontab_syntax import crontab_times
from tradewind.schedules.instants import EPOCH, SECOND
from tradewind.schedules.ticks import Ticks

# As far as croniter looks. Dates and weekdays come round again in 28 years.
SEARCH_YEARS = 50
# Leaves room to look around a day without falling off the calendar.
_FIRST, _LAST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 12, 31, tzinfo=UTC)
# Where `every` counts from if nothing else is given. It is a Monday.
_DEFAULT_ANCHOR = datetime(2001, 1, 1)

# The ticks that a day has if it is chosen, as seconds since 1970 in rising order.
_Times = Callable[[date], Sequence[int]]


class RuleTicks(Ticks):
    def __init__(self, rule: CalendarRule, dag_timezone: str) -> None:
        self.rule = rule
        self.zone = zone_named(rule.timezone or dag_timezone)
        self.days, times = _days_and_times(rule.pattern, self.zone)
        self._times_on = lru_cache(maxsize=8)(times)
        for adjustment in rule.adjustments:
            closures = days.Closures(adjustment.days_off)
            if isinstance(adjustment, Rolled):
                self.days = days.RolledDays(self.days, adjustment.direction, closures)
            else:
                self.days = days.RemainingDays(self.days, closures)

    def after(self, instant: datetime) -> datetime | None:
        second, best = (instant - EPOCH) // SECOND, None
        for day, is_near in self._walk(instant, 1):
            # The times come first nearby, so that the holidays of a day that is over are never asked for.
            if best is None and not is_near and day not in self.days:
                continue
            times = self._times_on(day)
            position = bisect_right(times, second)
            if best is not None and not (position < len(times) and times[position] < best):
                break
            if position < len(times) and day in self.days:
                best = times[position]
        return None if best is None else EPOCH + best * SECOND

    def before(self, instant: datetime) -> datetime | None:
        second, best = -((EPOCH - instant) // SECOND), None
        for day, is_near in self._walk(instant, -1):
            if best is None and not is_near and day not in self.days:
                continue
            times = self._times_on(day)
            position = bisect_left(times, second)
            if best is not None and not (position and times[position - 1] > best):
                break
            if position and day in self.days:
                best = times[position - 1]
        return None if best is None else EPOCH + best * SECOND

    def day_of(self, tick: datetime) -> date | None:
        """The day whose tick this is, if any. A missing time late in the evening fires on the day after its own."""
        local, (second, fraction) = tick.astimezone(self.zone).date(), divmod(tick - EPOCH, SECOND)
        owners = (day for day in (local, local - DAY) if second in self._times_on(day) and day in self.days)
        return None if fraction else next(owners, None)

    def _walk(self, instant: datetime, step: int) -> Iterator[tuple[date, bool]]:
        """Days, from the one behind the instant, as a clock change can put a day's ticks among its neighbour's."""
        start = min(max(instant, _FIRST), _LAST).astimezone(self.zone).toordinal() - step
        limit = min(max(start + step * SEARCH_YEARS * 366, _FIRST.toordinal()), _LAST.toordinal())
        for number in range(start, limit, step):
            yield date.fromordinal(number), abs(number - start) < 2


def start_of_day(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _days_and_times(pattern: Pattern, zone: tzinfo) -> tuple[days.Days, _Times]:
    def daily(at: time) -> _Times:
        return partial(_wall_times, [at.hour * 3600 + at.minute * 60 + at.second], zone, False)

    match pattern:
        case MonthEnd(at):
            return days.MonthEnds(), daily(at)
        case BusinessDays(at, days_off):
            return days.OpenDays(days.Closures(days_off)), daily(at)
        case BusinessDayOfMonth(number, at, days_off):
            return days.NthOpenDay(number, days.Closures(days_off)), daily(at)
        case Cron(expression):
            return days.CronDays(expression), _cron_times(expression, zone)
        case Crontab(expression):
            times = crontab_times(expression)
            return CrontabDays(times), partial(crontab_seconds, times, zone)
        case EveryDays(step, counted_from):
            anchor = _anchor(counted_from, zone)
            return days.EveryNthDay(step, anchor.date()), daily(pattern.at or anchor.time())
        case EverySeconds(step, counted_from):
            phase = (_anchor(counted_from, zone) - EPOCH) // SECOND
            return days.EveryNthDay(1, date.min), partial(_elapsed_times, step, phase, zone)
        case _:
            assert_never(pattern)


def _anchor(counted_from: datetime | None, zone: tzinfo) -> datetime:
    anchor = counted_from or _DEFAULT_ANCHOR
    return anchor.astimezone(zone) if anchor.tzinfo else anchor.replace(tzinfo=zone)


def _cron_times(expression: str, zone: tzinfo) -> _Times:
    fields = parsed_cron(expression).expanded

    def values(position: int, count: int) -> Sequence[int]:
        field = fields[position] if position < len(fields) else [0]
        return range(count) if "*" in field else sorted(map(int, field))

    minutes, hours, seconds = values(0, 60), values(1, 24), values(5, 60)
    times = [hour * 3600 + minute * 60 + second for hour in hours for minute in minutes for second in seconds]
    return partial(_wall_times, times, zone, len(hours) == 24)


def _wall_times(times: list[int], zone: tzinfo, names_every_hour: bool, day: date) -> list[int]:
    midnight = datetime.combine(day, time(), zone)
    last_second = midnight + timedelta(seconds=86399)
    if midnight.utcoffset() == last_second.replace(fold=1).utcoffset():
        start = (midnight - EPOCH) // SECOND
        return [start + each for each in times]
    instants = set()
    for wall in (midnight + each * SECOND for each in times):
        by_old_clock, by_new_clock = ((wall.replace(fold=fold) - EPOCH) // SECOND for fold in (0, 1))
        if not names_every_hour:
            instants.add(max(by_old_clock, by_new_clock))
        elif by_old_clock <= by_new_clock:
            instants |= {by_old_clock, by_new_clock}
    return sorted(instants)


def _elapsed_times(step: int, phase: int, zone: tzinfo, day: date) -> range:
    start, end = ((start_of_day(each, zone) - EPOCH) // SECOND for each in (day, day + DAY))
    return range(start + (phase - start) % step, end, step)
