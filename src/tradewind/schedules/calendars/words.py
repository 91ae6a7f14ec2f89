"""A calendar in words."""

from datetime import date, time, timedelta
from typing import assert_never

from tradewind.model.calendar_spec import (
    BusinessDayOfMonth,
    BusinessDays,
    CalendarRule,
    CalendarSchedule,
    Cron,
    Crontab,
    DaysOff,
    EveryDays,
    EverySeconds,
    MonthEnd,
    Pattern,
    Rolled,
)
from tradewind.schedules.calendars.arguments import WEEKDAYS
from tradewind.schedules.calendars.crontab_words import crontab_in_words
from tradewind.schedules.phrases import cron_in_words, listed, ordinal, span_in_words, uncapitalized

_MOST_DATES_NAMED = 3
# Short months with many holidays have about this many.
_BUSINESS_DAYS_IN_ANY_MONTH = 15


def describe_calendar(schedule: CalendarSchedule) -> str:
    first, *others = map(_describe_rule, schedule.rules)
    return "; and ".join([first, *map(uncapitalized, others)])


def day_in_words(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()][:3]} {day}"


def _describe_rule(rule: CalendarRule) -> str:
    parts = [_describe_pattern(rule.pattern) + (f" ({rule.timezone})" if rule.timezone else "")]
    if isinstance(rule.pattern, BusinessDays | BusinessDayOfMonth) and (closed := _closed(rule.pattern.days_off)):
        parts.append(f"not counting {listed(closed)}")
    for adjustment in rule.adjustments:
        closed = _closed(adjustment.days_off)
        if isinstance(adjustment, Rolled):
            days = listed((["weekends"] if adjustment.days_off.weekend is None else []) + closed) or "no day"
            parts.append(f"moved to the {adjustment.direction} business day from {days}")
        elif closed:
            parts.append(f"except on {listed(closed)}")
    return ", ".join(parts)


def _describe_pattern(pattern: Pattern) -> str:
    match pattern:
        case MonthEnd(at):
            return f"On the last day of each month at {_clock(at)}"
        case BusinessDays(at):
            return f"On each business day at {_clock(at)}"
        case BusinessDayOfMonth(number, at):
            which = ordinal(number) if number > 0 else "last" if number == -1 else f"{ordinal(-number)} to last"
            months = "each month" if abs(number) <= _BUSINESS_DAYS_IN_ANY_MONTH else "each month that has one"
            return f"On the {which} business day of {months} at {_clock(at)}"
        case Cron(expression):
            return cron_in_words(expression)
        case Crontab(expression):
            return crontab_in_words(expression)
        case EveryDays(days, _, at):
            return f"Every {span_in_words(timedelta(days=days), bare=True)}" + (f" at {_clock(at)}" if at else "")
        case EverySeconds(seconds):
            return f"Every {span_in_words(timedelta(seconds=seconds), bare=True, in_hours=True)}"
        case _:
            assert_never(pattern)


def _closed(days_off: DaysOff) -> list[str]:
    dates = days_off.dates
    return [
        *(f"{WEEKDAYS[number]}s" for number in days_off.weekend or ()),
        *(f"{code} holidays" for code in days_off.codes),
        *(
            map(str, dates)
            if len(dates) <= _MOST_DATES_NAMED
            else [f"{len(dates)} dates from {dates[0]} to {dates[-1]}"]
        ),
    ]


def _clock(at: time) -> str:
    return at.isoformat("seconds" if at.second else "minutes")
