"""Reading what a DAG file passes to a calendar. Holiday codes are looked up later, as that loads the library."""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timezone, tzinfo

from tradewind.model.calendar_spec import DaysOff
from tradewind.model.errors import ScheduleError, did_you_mean
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars.months import last_of_month

Day = str | date
Holidays = Day | Iterable[Day] | None
Weekend = str | Iterable[str] | None
Zone = str | tzinfo | None

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MAX_DATES = 50_000
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?", re.ASCII)
_DATE = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)", re.ASCII)


def time_of_day(at: str | time) -> time:
    if isinstance(at, time):
        if at.tzinfo or at.microsecond:
            raise ScheduleError(f"at={at!r} has a zone or a fraction of a second. Write at='{at:%H:%M}', and use tz=.")
        return time(at.hour, at.minute, at.second)
    match = _TIME.fullmatch(at.strip()) if isinstance(at, str) else None
    if match is None:
        raise ScheduleError(f"at={at!r} is not a time of day. Write it on the 24-hour clock, as in '09:30' or '18:00'.")
    hour, minute, second = (int(part or 0) for part in match.groups())
    for name, value, most in (("hour", hour, 23), ("minute", minute, 59), ("second", second, 59)):
        if value > most:
            nearest = "23:59" if hour > 23 else f"{hour:02}:{min(minute, 59):02}"
            raise ScheduleError(f"The {name} of at={at!r} is not from 0 to {most}. Did you mean {nearest!r}?")
    return time(hour, minute, second)


def zone_name(tz: Zone) -> str | None:
    if tz is None:
        return None
    # The zones of zoneinfo, pendulum and pytz print as their names.
    name = getattr(tz, "name", None) or str(tz)
    if isinstance(tz, timezone):
        name = str(timezone(tz.utcoffset(None))).removeprefix("UTC") or "UTC"
    if not isinstance(tz, str) and not re.fullmatch(r"[\w/+:-]+", name):
        raise ScheduleError(f"tz={tz!r} has no IANA name. Give one such as 'Europe/Berlin'.")
    return str(zone_named(name))


def day_of(value: Day) -> date:
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    match = _DATE.fullmatch(value.strip()) if isinstance(value, str) else None
    if match is None:
        raise ScheduleError(f"{value!r} is not a date. Write it as '2027-01-31'.")
    year, month, day = map(int, match.groups())
    last = last_of_month(date(min(max(year, MINYEAR), MAXYEAR), min(max(month, 1), 12), 1))
    nearest = last.replace(day=min(max(day, 1), last.day))
    if (year, month, day) == (nearest.year, nearest.month, nearest.day):
        return nearest
    part = f"day {day} in that month" if (year, month) == (last.year, last.month) else f"month {month}"
    raise ScheduleError(f"{value!r} is not a date: there is no {part if year else 'year 0'}. Did you mean '{nearest}'?")


def moment_of(value: Day) -> datetime:
    """A plain datetime, which has an offset only if the value has one."""
    if isinstance(value, datetime):
        return datetime.fromisoformat(value.isoformat(timespec="seconds"))
    if isinstance(value, str) and len(parts := re.split("[T ]", value.strip(), maxsplit=1)) == 2:
        day = day_of(parts[0])
        try:
            return datetime.combine(day, time.fromisoformat(parts[1])).replace(microsecond=0)
        except ValueError:
            raise ScheduleError(f"The time in {value!r} cannot be read. Write it as '{day}T09:30'.") from None
    return datetime.combine(day_of(value), time())


def days_off(holidays: Holidays, weekend: Weekend, dates: Holidays = None) -> DaysOff:
    codes, days = set(), set(map(day_of, _listed(dates)))
    for each in _listed(holidays):
        if isinstance(each, str) and not each.strip()[:1].isdigit():
            codes.add(each.strip())
        else:
            days.add(day_of(each))
    return DaysOff(tuple(sorted(codes)), tuple(sorted(days)), None if weekend is None else _weekdays(weekend))


def _listed(values: Holidays) -> list[Day]:
    if values is None:
        return []
    if type(values).__module__.partition(".")[0] == "holidays":
        # It holds only the years that it has been asked about, so as a list it would lack the rest in silence.
        raise ScheduleError("A calendar takes a code such as 'JP', 'US-CA' or 'NYSE', not an object of `holidays`.")
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    listed = [value for value, _ in zip(values, range(_MAX_DATES + 1), strict=False)]
    if len(listed) > _MAX_DATES:
        raise ScheduleError(f"A calendar takes at most {_MAX_DATES:,} dates. Give a shorter list.")
    return listed


def _weekdays(names: str | Iterable[str]) -> tuple[int, ...]:
    numbers = {spelling.lower(): number for number, day in enumerate(WEEKDAYS) for spelling in (day, day[:3])}
    chosen = set()
    for name in _listed(names):
        if (number := numbers.get(str(name).strip().lower())) is None:
            hint = did_you_mean(str(name), WEEKDAYS) or " Write weekend=['Friday', 'Saturday']."
            raise ScheduleError(f"{name!r} is not a day of the week.{hint}")
        chosen.add(number)
    if len(chosen) == len(WEEKDAYS):
        raise ScheduleError("The weekend has all seven days, which leaves no business day. Name fewer.")
    return tuple(sorted(chosen))
