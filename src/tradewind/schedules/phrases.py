"""Plain words for cron strings, durations and lists."""

import re
from collections.abc import Sequence
from datetime import timedelta

from tradewind.schedules.cron_syntax import cron_fields, parsed_cron

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_ANY = ("*", "?")


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def ordinal(number: int) -> str:
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def amounts_in_words(amounts: dict[str, float], *, bare: bool = False) -> str:
    """With `bare`, one of a single unit is that unit alone, as in "every day"."""
    parts = [f"{count:,.10g} {unit}{'' if count == 1 else 's'}" for unit, count in amounts.items() if count]
    return parts[0].removeprefix("1 ") if bare and len(parts) == 1 else listed(parts) or "no time"


def span_in_words(span: timedelta, *, bare: bool = False, in_hours: bool = False) -> str:
    minutes, seconds = divmod(span.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days: dict[str, float] = {"day": span.days} if span.days % 7 or span.seconds else {"week": span.days // 7}
    if in_hours:
        days, hours = {}, hours + 24 * span.days
    smaller = {"hour": hours, "minute": minutes, "second": seconds + span.microseconds / 1e6}
    return amounts_in_words(days | smaller, bare=bare)


def cron_in_words(expression: str) -> str:
    minute, hour, day, month, weekday, *finer = _with_uneven_steps_listed(expression)
    # Cron fires when either day field matches, which cron-descriptor words as if both had to.
    days = [(day, "*"), ("*", weekday)] if day not in _ANY and weekday not in _ANY else [(day, weekday)]
    # It also reads a sixth field as Quartz does, with the seconds first.
    first, *others = (_described([*finer[:1], minute, hour, each[0], month, each[1], *finer[1:]]) for each in days)
    if not (first and all(others)):
        return f"At each tick of {expression!r}"
    if day in _ANY and weekday in _ANY and re.match(r"At \d\d:", first):
        times, only, rest = first.partition(", only in")
        return f"{times} every day{only}{rest}"
    return ", and also ".join([first, *map(uncapitalized, others)])


def _with_uneven_steps_listed(expression: str) -> list[str]:
    """A step begins again with each hour, day, month or year, so `*/10` for the day is not "every 10 days"."""
    fields = cron_fields(expression)
    for position, cycle in enumerate((60, 24, None, None)):
        step = fields[position].partition("/")[2]
        if step and not (cycle and step.isdigit() and cycle % int(step) == 0):
            fields[position] = ",".join(map(str, parsed_cron(expression).expanded[position]))
    return fields


def _described(fields: list[str]) -> str:
    from cron_descriptor import ExpressionDescriptor, FormatError, MissingFieldError, Options  # type: ignore[import-untyped]

    try:
        options = Options(use_24hour_time_format=True, locale_code="en_US")
        words = str(ExpressionDescriptor(" ".join(fields), options).get_description())
    except (FormatError, MissingFieldError):
        return ""
    return re.sub(", (only )?on ", " on ", words).replace("At 0 minutes past the hour", "On the hour")


def uncapitalized(words: str) -> str:
    return words[:1].lower() + words[1:]
