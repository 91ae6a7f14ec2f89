"""A crontab line's times in words."""

from tradewind.schedules.calendars.arguments import WEEKDAYS
from tradewind.schedules.crontab_syntax import WORDS, crontab_times
from tradewind.schedules.phrases import cron_in_words, listed


def crontab_in_words(expression: str) -> str:
    """Those of the Airflow cron string that has the same days."""
    times = crontab_times(expression)
    given = WORDS.get(expression, expression).split()
    minute, hour, day, month, weekday = map(_as_field, given, times[:5], (60, 24, 31, 12, 7))
    if not times.needs_both_days and "*" in (day, weekday):
        day = weekday = "*"
    if times.needs_both_days and "*" not in (day, weekday):
        names = [f"{WEEKDAYS[number - 1]}s" for number in sorted(times.weekdays)]
        return f"{cron_in_words(f'{minute} {hour} {day} {month} *')}, but only on {listed(names)}"
    return cron_in_words(f"{minute} {hour} {day} {month} {weekday}")


def _as_field(given: str, numbers: frozenset[int], all_of_them: int) -> str:
    first, last = min(numbers), max(numbers)
    if len(numbers) == all_of_them:
        return "*"
    if len(numbers) > 2 and len(numbers) == last - first + 1:
        return f"{first}-{last}"
    is_even_step = given.startswith("*/") and given[2:].isdigit() and all_of_them % int(given[2:]) == 0
    return given if is_even_step and len(numbers) > 1 else ",".join(map(str, sorted(numbers)))
