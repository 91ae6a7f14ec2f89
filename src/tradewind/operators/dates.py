"""The dates by which operators decide."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import IntEnum
from typing import Any, Self

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.model.errors import did_you_mean


def date_of_run(context: Mapping[str, Any]) -> datetime:
    """Its logical date or, if it has none, when it became due."""
    date: datetime = context.get("logical_date") or context["dag_run"].run_after
    return date


class WeekDay(IntEnum):
    """Numbered as `isoweekday` numbers them."""

    MONDAY = 1
    TUESDAY = 2
    WEDNESDAY = 3
    THURSDAY = 4
    FRIDAY = 5
    SATURDAY = 6
    SUNDAY = 7

    @classmethod
    def get_weekday_number(cls, week_day_str: str) -> Self:
        if not isinstance(week_day_str, str) or week_day_str.upper() not in cls.__members__:
            hint = did_you_mean(str(week_day_str), cls.__members__) or " Use a name such as 'Monday', or a WeekDay."
            raise InvalidArgument(f"{week_day_str!r} is not a day of the week.{hint}")
        return cls[week_day_str.upper()]

    @classmethod
    def convert(cls, day: Any) -> Self:
        return day if isinstance(day, cls) else cls.get_weekday_number(day)

    @classmethod
    def validate_week_day(cls, week_day: Any) -> set[Self]:
        several = isinstance(week_day, Iterable) and not isinstance(week_day, str)
        return {cls.convert(day) for day in (week_day if several else [week_day])}
