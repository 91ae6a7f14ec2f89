"""Counts, lists, instants and spans of time, as messages give them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tradewind.model.zones import zone_named

_MOST_NAMED = 3
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def instant(moment: datetime, zone: str | None = None) -> str:
    return moment.astimezone(zone_named(zone) if zone else UTC).isoformat(timespec="seconds")


def span(seconds: float) -> str:
    """The largest unit and the one after it, as in "2 days 3 hours"."""
    left = max(round(seconds), 1)
    first = next(place for place, (_, size) in enumerate(_UNITS) if left >= size)
    parts = []
    for name, size in _UNITS[first : first + 2]:
        count, left = divmod(left, size)
        parts += [counted(count, name)] if count else []
    return " ".join(parts)
