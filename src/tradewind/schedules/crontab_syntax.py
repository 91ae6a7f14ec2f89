"""The five time fields of a crontab line, as Debian's cron reads them. Airflow's cron strings differ in details."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from tradewind.model.errors import ScheduleError, did_you_mean

WORDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_TERM = re.compile(r"(?:\*|([0-9]{1,9}|[a-z]+)(?:-([0-9]{1,9}|[a-z]+))?)(?:/([0-9]{1,9}))?")


class _Field(NamedTuple):
    name: str
    least: int
    most: int
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int:
        for number, word in enumerate(self.words, self.least):
            if text in (word, word[:3]):
                return number
        if not (text.isdigit() and self.least <= int(text) <= self.most):
            names = f", or a name such as {self.words[1][:3]}" if self.words else ""
            raise ScheduleError(f"The {self.name} is {text[:20]!r}. Write {self.least} to {self.most}{names}.")
        return int(text)

    def numbers(self, text: str) -> frozenset[int]:
        found: set[int] = set()
        for term in text.lower().split(","):
            if not (match := _TERM.fullmatch(term)):
                raise ScheduleError(
                    f"The {self.name} is {text[:20]!r}. Write *, a number, a range such as 1-5, a step such as */2, "
                    "or a list of those."
                )
            first = self.number(match[1]) if match[1] else self.least
            last = self.number(match[2]) if match[2] else first if match[1] and not match[3] else self.most
            if last < first:
                raise ScheduleError(f"The {self.name} has the range {term!r}, which runs backwards. Write two ranges.")
            if not (step := int(match[3] or 1)):
                raise ScheduleError(f"The {self.name} is {text[:20]!r}. A step is 1 or more.")
            found.update(range(first, last + 1, step))
        return frozenset(found)


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, tuple(_MONTHS.split())),
    _Field("day of the week", 0, 7, tuple(_WEEKDAYS.split())),
)


class CrontabTimes(NamedTuple):
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    # Sunday is 0.
    weekdays: frozenset[int]
    # Either day field may match, unless one of them begins with a star, be it in `*/2`.
    needs_both_days: bool
    # Neither the minute nor the hour begins with a star. Only such a job is kept to one run when the clocks change.
    is_at_fixed_times: bool

    def falls_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (all(matches) if self.needs_both_days else any(matches))


@lru_cache(maxsize=1024)
def crontab_times(expression: str) -> CrontabTimes:
    if expression.startswith("@") and expression not in WORDS:
        hint = did_you_mean(expression, WORDS) or f" Write five fields, or one of {', '.join(WORDS)}."
        raise ScheduleError(f"{expression[:20]!r} names no times.{hint}")
    texts = WORDS.get(expression, expression).split()
    if len(texts) != len(_FIELDS):
        raise ScheduleError("Write five fields: minute, hour, day of the month, month and day of the week.")
    minutes, hours, days, months, weekdays = map(_Field.numbers, _FIELDS, texts)
    minute_star, hour_star, day_star, _, weekday_star = (text.startswith("*") for text in texts)
    weekdays = frozenset(number % 7 for number in weekdays)
    return CrontabTimes(
        minutes, hours, days, months, weekdays, day_star or weekday_star, not (minute_star or hour_star)
    )
