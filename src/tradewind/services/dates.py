"""Dates as people type them."""

import re
from datetime import UTC, datetime

from tradewind.model.errors import UsageError
from tradewind.model.zones import zone_named

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})(?:[-/.](\d{1,2}))?(?:(?:T|\s+)(\d{1,2})(:.*)?)?", re.IGNORECASE)
_MAX_CHARACTERS = 80


def parse_instant(text: str, default_zone: str) -> datetime:
    """A date with no zone is read in `default_zone`. One that could be read in two ways is refused."""
    try:
        moment = _read(text.strip()[:_MAX_CHARACTERS])
        if moment.tzinfo:
            return moment.astimezone(UTC)
        # Across a clock change the later reading holds, as it does for a cron.
        return max(moment.replace(tzinfo=zone_named(default_zone), fold=fold).astimezone(UTC) for fold in (0, 1))
    except (ValueError, OverflowError) as error:
        cause = f" ({error})" if "must be" in str(error) or "range" in str(error) else ""
        raise UsageError(
            f"{text[:_MAX_CHARACTERS]!r} is not a date{cause}. Write it as 2024-10-31 or 2024-10-31T09:30:00+09:00."
        ) from None


def has_zone(text: str) -> bool:
    return _read(text.strip()).tzinfo is not None


def _read(text: str) -> datetime:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = match.groups()
        rest = re.sub(r"\s*(UTC|GMT|Z)$", "Z", rest or ":00", flags=re.IGNORECASE).replace(" ", "")
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day or 1:0>2}T{hour or 0:0>2}{rest}")
    if re.match(r"\d{4}", text):
        return datetime.fromisoformat(text)
    return _read_loosely(text)


def _read_loosely(text: str) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError(name)
        return offset

    if not re.search(r"\d{4}", text):
        raise ValueError(text)
    # Parsed against two defaults, so that a missing day or month shows as a difference.
    month_first, day_first, other_default = (
        parser.parse(text, dayfirst=dayfirst, default=default, tzinfos=zone)
        for dayfirst, default in (
            (False, datetime(2000, 1, 1)),
            (True, datetime(2000, 1, 1)),
            (False, datetime(2004, 3, 3)),
        )
    )
    if month_first != other_default:
        raise ValueError(text)
    if month_first != day_first:
        raise UsageError(
            f"{text!r} may be {month_first:%Y-%m-%d} or {day_first:%Y-%m-%d}. Write the one that you mean."
        )
    return month_first
