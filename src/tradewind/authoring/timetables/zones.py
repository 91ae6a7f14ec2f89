"""Names for the time zone objects of the libraries that DAG files use."""

import os
from datetime import datetime, timedelta, tzinfo

from pendulum.tz.local_timezone import get_local_timezone

from tradewind.config.settings import current_settings
from tradewind.model.errors import ScheduleError
from tradewind.model.zones import zone_named

_WINTER_AND_SUMMER = (datetime(2025, 1, 15), datetime(2025, 7, 15))


def timezone_name(tz: tzinfo | str | int) -> str:
    """The IANA name of a zone, or its offset such as "+09:00". A number is an offset in seconds."""
    if isinstance(tz, str):
        return str(zone_named(tz))
    if isinstance(tz, int):
        return _offset_name(timedelta(seconds=tz))
    if not isinstance(tz, tzinfo):
        raise ScheduleError(f"{tz!r} is not a time zone. Give a name such as 'Europe/Berlin'.")
    if name := _iana_name(tz):
        return str(zone_named(name))
    winter, summer = (moment.replace(tzinfo=tz).utcoffset() for moment in _WINTER_AND_SUMMER)
    if winter is None or winter != summer:
        raise ScheduleError(
            f"The time zone {tz!r} has no IANA name, so its clock changes cannot be stored. "
            "Use one such as pendulum.timezone('Europe/Berlin')."
        )
    return _offset_name(winter)


def _iana_name(tz: tzinfo) -> str | None:
    # zoneinfo and pendulum have `key`, and pytz has `zone`.
    if name := getattr(tz, "key", None) or getattr(tz, "zone", None):
        return str(name)
    if type(tz).__name__ == "tzlocal":
        return get_local_timezone().name
    # dateutil keeps only the path that it read: a name in its own archive, or a file that may be a link to one.
    path: str = getattr(tz, "_filename", "")
    if not os.path.isabs(path):
        return path or None
    for spelling in (path, os.path.realpath(path)):
        if "/zoneinfo/" in spelling:
            return spelling.rpartition("/zoneinfo/")[2]
    return None


def _offset_name(offset: timedelta) -> str:
    if not offset:
        return "UTC"
    minutes, seconds = divmod(abs(round(offset.total_seconds())), 60)
    name = f"{'-' if offset < timedelta(0) else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return str(zone_named(f"{name}:{seconds:02}" if seconds else name))


def serialize_zone(name: str) -> str | int:
    """Airflow's form: the name, or a fixed offset in seconds."""
    offset = zone_named(name).utcoffset(None)
    return int(offset.total_seconds()) if offset and name[0] in "+-" else name


def aware(moment: datetime) -> datetime:
    """The datetime, read in the installation's default zone if it names none."""
    if moment.utcoffset() is not None:
        return moment
    return datetime.combine(moment.date(), moment.time(), zone_named(current_settings().default_timezone))
