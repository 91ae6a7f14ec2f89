"""Arithmetic with fixed and calendar durations. It is done in UTC, so a day is always 24 hours."""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CalendarDelta, Duration
from tradewind.schedules.instants import EPOCH

if TYPE_CHECKING:
    from dateutil.relativedelta import relativedelta


def as_delta(duration: Duration) -> "timedelta | relativedelta":
    """The duration as the object that a DAG file would write."""
    return duration if isinstance(duration, timedelta) else _as_relativedelta(duration)


@lru_cache(maxsize=256)
def _as_relativedelta(duration: CalendarDelta) -> "relativedelta":
    from dateutil.relativedelta import relativedelta, weekday

    arguments = asdict(duration)
    if duration.weekday is not None:
        arguments["weekday"] = weekday(*duration.weekday)
    return relativedelta(**arguments)


def later_by(duration: Duration, instant: datetime) -> datetime | None:
    """None where that leaves the calendar."""
    try:
        return instant + as_delta(duration)
    except (OverflowError, ValueError):
        return None


def earlier_by(duration: Duration, instant: datetime) -> datetime | None:
    """None where that leaves the calendar."""
    try:
        return instant - as_delta(duration)
    except (OverflowError, ValueError):
        return None


def counts_months(duration: Duration) -> bool:
    return isinstance(duration, CalendarDelta) and bool(duration.years or duration.months)


def nominal_length(duration: Duration) -> timedelta:
    """The length as Airflow 2 reckons it, with 30 days to a month and 365 to a year."""
    if isinstance(duration, timedelta):
        return duration
    days = duration.years * 365 + duration.months * 30 + duration.days
    return timedelta(days=days, hours=duration.hours, minutes=duration.minutes, seconds=duration.seconds)


def check_advances(duration: Duration) -> None:
    """Raise ScheduleError unless adding the duration again and again moves time forward."""
    if isinstance(duration, timedelta):
        advances = duration > timedelta(0)
    else:
        # The second step tells: relativedelta(day=31) moves a date once and then never again.
        first = later_by(duration, EPOCH)
        second = first and later_by(duration, first)
        advances = first is not None and second is not None and second > first
    if not advances:
        raise ScheduleError(
            f"The schedule {as_delta(duration)!r} does not move time forward. "
            "Give a positive duration, or schedule=None for a DAG that is only triggered by hand."
        )
