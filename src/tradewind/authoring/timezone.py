"""Dates as DAG files handle them: pendulum's, and in the installation's zone where they name none."""

import datetime as dt
from typing import Any, overload

import pendulum
from pendulum import DateTime, FixedTimezone, Timezone

from tradewind.config.settings import current_settings
from tradewind.model.zones import zone_named

Zone = Timezone | FixedTimezone

utc = pendulum.UTC


def default_timezone() -> Zone:
    return parse_timezone(current_settings().default_timezone)


def parse_timezone(name: str | int) -> Zone:
    """The zone for a name, an offset such as "+09:00", or a number of seconds east of UTC."""
    if isinstance(name, str) and name.startswith(("+", "-")):
        offset = zone_named(name).utcoffset(None) or dt.timedelta()
        return pendulum.timezone(int(offset.total_seconds()))
    return pendulum.timezone(name)


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def utc_epoch() -> dt.datetime:
    return dt.datetime(1970, 1, 1, tzinfo=utc)


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> dt.datetime:
    """That time of day in UTC, `n` days before today."""
    day = utcnow().date() - dt.timedelta(days=n)
    return dt.datetime.combine(day, dt.time(hour, minute, second, microsecond), utc)


def datetime(*args: Any, **kwargs: Any) -> dt.datetime:
    kwargs.setdefault("tzinfo", default_timezone())
    return dt.datetime(*args, **kwargs)


def is_localized(value: dt.datetime) -> bool:
    return value.utcoffset() is not None


def is_naive(value: dt.datetime) -> bool:
    return value.utcoffset() is None


@overload
def convert_to_utc(value: dt.datetime) -> DateTime: ...
@overload
def convert_to_utc(value: None) -> None: ...
def convert_to_utc(value: dt.datetime | None) -> DateTime | None:
    if value is None or (type(value) is DateTime and value.tzinfo is utc):
        return value
    if is_naive(value):
        value = pendulum.instance(value, default_timezone())
    return in_zone(value, utc)


def in_zone(moment: dt.datetime, zone: dt.tzinfo) -> DateTime:
    # pendulum's own conversions take ten times as long, and each task makes several.
    at = moment if moment.tzinfo is zone else dt.datetime.astimezone(_plain(moment), zone)
    return DateTime(at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond, zone, fold=at.fold)


def as_stored(moment: dt.datetime | None) -> dt.datetime | None:
    """The instant as our records hold it: a plain datetime in UTC."""
    return moment and _plain(convert_to_utc(moment)).replace(tzinfo=dt.UTC)


def _plain(moment: dt.datetime) -> dt.datetime:
    return dt.datetime.combine(moment, dt.datetime.timetz(moment))


def make_aware(value: dt.datetime | None, timezone: dt.tzinfo | None = None) -> dt.datetime | None:
    """Read a naive time in a zone. One that the clocks repeat is its second pass."""
    if value is None:
        return None
    if is_localized(value):
        raise ValueError(f"{value} already has a time zone. Use astimezone() to move it to another.")
    zone, later = timezone or default_timezone(), value.replace(fold=1)
    # pytz zones have `localize` and pendulum's have `convert`; neither works through `replace` alone.
    attach = getattr(zone, "localize", None) or getattr(zone, "convert", None)
    return attach(later) if attach else later.replace(tzinfo=zone)


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_naive(value):
        raise ValueError(f"{value} has no time zone to remove.")
    return _plain(value).astimezone(timezone or default_timezone()).replace(tzinfo=None)


def coerce_datetime(v: dt.datetime | None, tz: dt.tzinfo | None = None) -> DateTime | None:
    aware = v if v is None or v.tzinfo else make_aware(v, tz)
    return None if aware is None else pendulum.instance(aware)


def parse(string: str, timezone: Zone | str | None = None, *, strict: bool = False) -> Any:
    return pendulum.parse(string, tz=timezone or default_timezone(), strict=strict)


def from_timestamp(timestamp: float, tz: Zone | str = utc) -> DateTime:
    return pendulum.from_timestamp(timestamp).in_timezone(tz)
