"""The calendars that DAG files write. Every task builds its DAG's calendar again, so this only records arguments."""

from datetime import datetime, time, timedelta
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from tradewind.model.calendar_spec import (
    BusinessDayOfMonth,
    BusinessDays,
    CalendarRule,
    CalendarSchedule,
    Cron,
    Crontab,
    Direction,
    EveryDays,
    EverySeconds,
    Excluding,
    MonthEnd,
    Pattern,
    Rolled,
)
from tradewind.model.errors import ScheduleError, did_you_mean
from tradewind.schedules.calendars.arguments import (
    Day,
    Holidays,
    Weekend,
    Zone,
    days_off,
    moment_of,
    time_of_day,
    zone_name,
)
from tradewind.schedules.calendars.words import describe_calendar
from tradewind.schedules.cron_syntax import check_cron, tidy_cron
from tradewind.schedules.crontab_syntax import crontab_times

_MAX_RULES = 100
_MAX_ADJUSTMENTS = 10
_LONGEST_STEP = timedelta(days=3660)
_LONGEST_MONTH = 31


class Calendar(Struct, frozen=True):
    """A value for a DAG's `schedule`. Each run is dated by its tick, and its `ds` is that tick's local day."""

    rules: tuple[CalendarRule, ...]

    def rolled(self, direction: Direction, *, holidays: Holidays = None, weekend: Weekend = None) -> "Calendar":
        """Move each tick on a weekend or holiday to the same time on the "previous" or "next" business day."""
        if direction not in get_args(Direction):
            hint = did_you_mean(str(direction), get_args(Direction)) or " Write 'previous' or 'next'."
            raise ScheduleError(f"A calendar cannot be rolled {direction!r}.{hint}")
        if any(isinstance(rule.pattern, EverySeconds) for rule in self.rules):
            raise ScheduleError(
                "every() with hours, minutes or seconds has no time of day to keep, so it cannot be rolled. "
                "Use .excluding(), or cron()."
            )
        return self._adjusted(Rolled(direction, days_off(holidays, weekend)))

    def excluding(self, dates: Holidays = None, *, holidays: Holidays = None, weekend: Weekend = ()) -> "Calendar":
        """Leave out the ticks on these local days. The next run covers their time."""
        return self._adjusted(Excluding(days_off(holidays, weekend or (), dates)))

    def __or__(self, other: "Calendar") -> "Calendar":
        """The ticks of both. One that they share makes one run."""
        if not isinstance(other, Calendar):
            raise ScheduleError(
                f"A calendar joins only another calendar, not {other!r}. Use cron() or every() for a time, "
                "or AssetOrTimeSchedule for assets."
            )
        rules = tuple(dict.fromkeys(self.rules + other.rules))
        if len(rules) > _MAX_RULES:
            raise ScheduleError(f"At most {_MAX_RULES} calendars can be joined. Put several times in one cron().")
        return Calendar(rules)

    @property
    def timezone(self) -> str | None:
        """The first zone that it names, which becomes its DAG's."""
        return next((rule.timezone for rule in self.rules if rule.timezone), None)

    @property
    def description(self) -> str:
        return describe_calendar(self.spec())

    def spec(self, start_date: datetime | None = None) -> CalendarSchedule:
        """As a DAG with that start date stores it."""
        return CalendarSchedule(tuple(_counted_from(start_date, rule) for rule in self.rules))

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return f"<Calendar: {self.description}>"

    def _adjusted(self, adjustment: Rolled | Excluding) -> "Calendar":
        if any(len(rule.adjustments) >= _MAX_ADJUSTMENTS for rule in self.rules):
            raise ScheduleError(
                f"A calendar takes at most {_MAX_ADJUSTMENTS} calls of rolled() and excluding(). Give one a list."
            )
        return Calendar(tuple(replace(rule, adjustments=(*rule.adjustments, adjustment)) for rule in self.rules))


def month_end(*, at: str | time = "00:00", tz: Zone = None) -> Calendar:
    """The last day of each month. A run's data interval is that whole month."""
    return _calendar(MonthEnd(time_of_day(at)), tz)


def business_days(
    *, at: str | time = "00:00", tz: Zone = None, holidays: Holidays = None, weekend: Weekend = None
) -> Calendar:
    """Each day that is neither a weekend day nor a holiday.

    `holidays` is a code ("JP", "US-CA", "NYSE"), a date, or a list of either. The weekend is that of the code.
    """
    return _calendar(BusinessDays(time_of_day(at), days_off(holidays, weekend)), tz)


def business_day_of_month(
    number: int, *, at: str | time = "00:00", tz: Zone = None, holidays: Holidays = None, weekend: Weekend = None
) -> Calendar:
    """One business day of each month: 1 is the first and -1 the last. A month with too few has no run."""
    if type(number) is not int or not 0 < abs(number) <= _LONGEST_MONTH:
        raise ScheduleError(
            f"A month has no business day number {number!r}. Count from 1 for the first, or from -1 for the last."
        )
    return _calendar(BusinessDayOfMonth(number, time_of_day(at), days_off(holidays, weekend)), tz)


def cron(expression: str, *, tz: Zone = None) -> Calendar:
    """The ticks of a cron string or a preset such as "@daily"."""
    if not isinstance(expression, str):
        raise ScheduleError(f"cron() cannot read {expression!r}. Give a string such as '30 9 * * 1-5'.")
    expression = tidy_cron(expression)
    if expression in ("@once", "@continuous"):
        raise ScheduleError(f"{expression} has no ticks, so it is not a calendar. Write schedule={expression!r}.")
    check_cron(expression)
    return _calendar(Cron(expression), tz)


def crontab(expression: str, *, tz: Zone = None) -> Calendar:
    """The times of a crontab line, with cron's own rules for the two day fields, clock changes and missed runs."""
    if not isinstance(expression, str):
        raise ScheduleError(f"crontab() cannot read {expression!r}. Give a string such as '30 9 * * 1-5'.")
    expression = tidy_cron(expression)
    crontab_times(expression)
    return _calendar(Crontab(expression), tz)


def every(
    *,
    weeks: int = 0,
    days: int = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: int = 0,
    at: str | time | None = None,
    tz: Zone = None,
    counted_from: Day | None = None,
) -> Calendar:
    """Ticks a fixed step apart, counted from the DAG's start date unless `counted_from` names another tick.

    Weeks and days keep their time of day when the clocks change. With a smaller unit, the step is elapsed time.
    """
    units = {"weeks": weeks, "days": days, "hours": hours, "minutes": minutes, "seconds": seconds}
    step, anchor = _step(units), None if counted_from is None else moment_of(counted_from)
    if not (hours or minutes or seconds or step.seconds):
        return _calendar(EveryDays(step.days, anchor, None if at is None else time_of_day(at)), tz)
    if at is not None:
        raise ScheduleError("every() takes at= only with whole days or weeks. Give the first tick as counted_from=.")
    return _calendar(EverySeconds(int(step.total_seconds()), anchor), tz)


def _step(units: dict[str, float]) -> timedelta:
    written = f"every({', '.join(f'{unit}={count!r}' for unit, count in units.items() if count != 0)})"
    try:
        step = timedelta(**units)
    except (TypeError, ValueError, OverflowError):
        step = None
    if step is None or not timedelta(0) < step <= _LONGEST_STEP or step.microseconds:
        raise ScheduleError(
            f"{written} is not a step of whole seconds from one second to ten years. Write it as every(hours=12)."
        )
    return step


def _calendar(pattern: Pattern, tz: Zone) -> Calendar:
    return Calendar((CalendarRule(pattern, zone_name(tz)),))


def _counted_from(start_date: datetime | None, rule: CalendarRule) -> CalendarRule:
    pattern = rule.pattern
    if start_date and isinstance(pattern, EveryDays | EverySeconds) and pattern.counted_from is None:
        return replace(rule, pattern=replace(pattern, counted_from=moment_of(start_date)))
    return rule
