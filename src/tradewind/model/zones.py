"""Time zones by name."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from tradewind.model.errors import ScheduleError, did_you_mean

_FIXED_OFFSET = re.compile(r"([+-])([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")


@cache
def zone_named(name: str) -> tzinfo:
    """The zone for an IANA name in any letter case, or for an offset such as "+09:00". Its `str` is its name."""
    name = name.strip()
    if name.upper() == "UTC":
        return UTC
    if match := _FIXED_OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=int(match[4] or 0))
        return timezone(-offset if match[1] == "-" else offset, name)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = available_timezones()
    for candidate in known:
        if candidate.casefold() == name.casefold():
            return ZoneInfo(candidate)
    hint = did_you_mean(name, known) or " Use a name such as 'Europe/Berlin'."
    raise ScheduleError(f"There is no time zone {name!r}.{hint}")
