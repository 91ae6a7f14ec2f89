"""A calendar as a DAG file wrote it. Stored as JSON: tags, field names and defaults are a stored format."""

from datetime import date, datetime, time
from typing import Literal

from msgspec import Struct

Direction = Literal["previous", "next"]


class DaysOff(Struct, frozen=True, omit_defaults=True):
    # Countries, subdivisions and exchanges of the `holidays` library, such as JP, US-CA and NYSE.
    codes: tuple[str, ...] = ()
    dates: tuple[date, ...] = ()
    # Monday is 0. None leaves it to the codes, and with no code means Saturday and Sunday.
    weekend: tuple[int, ...] | None = None


class MonthEnd(Struct, frozen=True, tag="month_end"):
    at: time


class BusinessDays(Struct, frozen=True, tag="business_days"):
    at: time
    days_off: DaysOff


class BusinessDayOfMonth(Struct, frozen=True, tag="business_day_of_month"):
    # 1 is the first and -1 the last.
    number: int
    at: time
    days_off: DaysOff


class Cron(Struct, frozen=True, tag="cron"):
    expression: str


class Crontab(Struct, frozen=True, tag="crontab"):
    """As Debian's cron reads it, where `Cron` is as Airflow does."""

    expression: str


class EveryDays(Struct, frozen=True, omit_defaults=True, tag="every_days"):
    """Days of the calendar, so the time of day holds when the clocks change."""

    days: int
    # A tick, from which the others are counted both ways. With no offset, it is read in the rule's zone.
    counted_from: datetime | None = None
    # None takes the time of day of `counted_from`.
    at: time | None = None


class EverySeconds(Struct, frozen=True, omit_defaults=True, tag="every_seconds"):
    """Elapsed time, whatever the clocks show."""

    seconds: int
    counted_from: datetime | None = None


class Rolled(Struct, frozen=True, tag="rolled"):
    direction: Direction
    days_off: DaysOff


class Excluding(Struct, frozen=True, tag="excluding"):
    days_off: DaysOff


Pattern = MonthEnd | BusinessDays | BusinessDayOfMonth | Cron | Crontab | EveryDays | EverySeconds


class CalendarRule(Struct, frozen=True, omit_defaults=True):
    pattern: Pattern
    # None is the DAG's zone.
    timezone: str | None = None
    # In the order in which they apply.
    adjustments: tuple[Rolled | Excluding, ...] = ()

    @property
    def days_off(self) -> list[DaysOff]:
        own = [self.pattern.days_off] if isinstance(self.pattern, BusinessDays | BusinessDayOfMonth) else []
        return own + [adjustment.days_off for adjustment in self.adjustments]


class CalendarSchedule(Struct, frozen=True, tag="calendar"):
    """The ticks of all its rules. It means the same in every dialect."""

    rules: tuple[CalendarRule, ...]
