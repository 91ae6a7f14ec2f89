"""The bounds of months."""

from calendar import monthrange
from datetime import date, timedelta

DAY = timedelta(days=1)


def last_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def days_from(first: date, last: date) -> list[date]:
    """Both are included."""
    return [date.fromordinal(number) for number in range(first.toordinal(), last.toordinal() + 1)]
