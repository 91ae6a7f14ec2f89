"""Which cron strings are valid. The syntax is croniter's, because it is Airflow's."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tradewind.model.errors import ScheduleError, did_you_mean

if TYPE_CHECKING:
    from croniter import croniter

_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}
# Airflow accepts these too, but shows them by name.
_SYNONYMS = {"@midnight": _PRESETS["@daily"], "@annually": _PRESETS["@yearly"]}


class _Field(NamedTuple):
    name: str
    least: int
    most: int
    words: tuple[str, ...] = ()
    other_forms: str = ""


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of month", 1, 31, (), ", L for the last day, or a lone 15W for the weekday nearest the 15th"),
    _Field("month", 1, 12, _MONTHS, " or JAN to DEC"),
    _Field("day of week", 0, 7, _WEEKDAYS, " or SUN to SAT, or else only forms such as FRI#2 and L5"),
    _Field("second", 0, 59),
    _Field("year", 1970, 2099),
)
_FIELD_COUNTS = (5, 6, 7)
_ORDINARY_TERM = re.compile(r"(?:\*|(\d\d?|[a-z]{3})(?:-(\d\d?|[a-z]{3}))?)(?:/[1-9]\d?)?", re.ASCII)
_RANDOM_FIELD = re.compile(r"[hr](\(\d+-\d+\))?(/\d+)?", re.ASCII | re.IGNORECASE)


def tidy_cron(text: str) -> str:
    """The string without stray spaces, and a preset in lower case."""
    expression = " ".join(text.split())
    return expression.lower() if expression.startswith("@") else expression


def shown_cron(expression: str) -> str:
    """The expression as Airflow shows it."""
    return _PRESETS.get(expression, expression)


def cron_fields(expression: str) -> list[str]:
    return _SYNONYMS.get(expression, shown_cron(expression)).split()


@lru_cache(maxsize=1024)
def check_cron(expression: str) -> None:
    """Raise ScheduleError unless the expression is valid.

    Every task executes its DAG file afresh, so ordinary expressions pass without the cost of importing croniter.
    """
    if not is_ordinary_cron(expression):
        parsed_cron(expression)


def is_ordinary_cron(expression: str) -> bool:
    fields = cron_fields(expression)
    return len(fields) == 5 and all(map(_is_ordinary, fields, _FIELDS))


def _is_ordinary(text: str, field: _Field) -> bool:
    for term in text.lower().split(","):
        match = _ORDINARY_TERM.fullmatch(term)
        if match is None:
            return False
        for value in filter(None, match.groups()):
            if not (field.least <= int(value) <= field.most if value.isdigit() else value in field.words):
                return False
    return True


@lru_cache(maxsize=1024)
def parsed_cron(expression: str) -> "croniter":
    """The expression's iterator, which is shared: copy it before moving it."""
    fields = cron_fields(expression)
    parsed = _parse(fields) if len(fields) in _FIELD_COUNTS else None
    if parsed is None:
        raise ScheduleError(f"The schedule {expression!r} is not valid: {_fault_in(fields)}")
    return parsed


def _parse(fields: list[str]) -> "croniter | None":
    from croniter import croniter

    if any(map(_RANDOM_FIELD.fullmatch, fields)):
        return None
    try:
        return croniter(" ".join(fields), start_time=0)
    except ValueError:
        return None


def _fault_in(fields: list[str]) -> str:
    if len(fields) not in _FIELD_COUNTS:
        return _fault_in_shape(fields)
    for position, (text, field) in enumerate(zip(fields, _FIELDS, strict=False)):
        if _RANDOM_FIELD.fullmatch(text):
            return f"its {field.name} is {text!r}, which asks for a hashed or random value. Write a fixed one."
        if _parse([text if other == position else "*" for other in range(len(fields))]) is None:
            return (
                f"its {field.name} is {text!r}. Write {field.least} to {field.most}{field.other_forms}; "
                "*, lists, ranges and steps of 1 or more also work." + (_seconds_hint(fields) or _nearest(text, field))
            )
    return "its day of month and day of week do not go together. Write * for one of them."


def _nearest(text: str, field: _Field) -> str:
    """A sentence that offers the field with each wrong number or name replaced by the nearest right one."""
    from difflib import get_close_matches

    def mend(match: re.Match[str]) -> str:
        step, value = match.groups()
        if value.isdigit():
            return step + str(max(int(value), 1) if step else min(max(int(value), field.least), field.most))
        return step + next(iter(get_close_matches(value.lower()[:3], field.words, n=1)), value).upper()

    mended = re.sub(r"(/?)([0-9]{1,9}|[A-Za-z]+)", mend, text)
    return f" Did you mean {mended!r}?" if _is_ordinary(mended, field) else ""


def _seconds_hint(fields: list[str]) -> str:
    return " Unlike in Quartz, seconds are the sixth field, not the first." if len(fields) > 5 else ""


def _fault_in_shape(fields: list[str]) -> str:
    if fields and fields[0].lower() == "none":
        return "it is a string. For no schedule write None, without quotes."
    if fields and (fields[0].startswith("@") or fields[0].isalpha()):
        presets = [*_PRESETS, "@once", "@continuous"]
        hint = did_you_mean(fields[0], presets) or f" Write a cron string or one of {', '.join(presets)}."
        return f"there is no such preset.{hint}"
    return (
        f"it has {len(fields)} field{'' if len(fields) == 1 else 's'}. "
        "Write five (minute, hour, day of month, month, day of week), such as '30 9 * * 1-5'."
    )
