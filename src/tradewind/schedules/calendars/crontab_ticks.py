"""When Debian's cron starts a line. Its rules for clock changes are not those of `cron_ticks`:

- A job at fixed times that the clocks skip runs once, as they change.
- A job at fixed times that they repeat runs once, on the first pass.
- A job whose minute or hour begins with a star runs whenever the clock shows a time that it names.
"""

from datetime import date, datetime, time, timedelta, tzinfo

from tradewind.schedules.calendars.days import Days
from tradewind.schedules.crontab_syntax import CrontabTimes
from tradewind.schedules.instants import EPOCH, SECOND

_MINUTE = timedelta(minutes=1)


class CrontabDays(Days):
    def __init__(self, times: CrontabTimes) -> None:
        self._times = times

    def __contains__(self, day: date) -> bool:
        return self._times.falls_on(day)


def crontab_seconds(times: CrontabTimes, zone: tzinfo, day: date) -> list[int]:
    """The ticks that the day has if it is chosen, as seconds since 1970 in rising order."""
    midnight = datetime.combine(day, time(), zone)
    minutes = sorted(hour * 60 + minute for hour in times.hours for minute in times.minutes)
    if midnight.utcoffset() == (midnight + timedelta(seconds=86399)).replace(fold=1).utcoffset():
        start = (midnight - EPOCH) // SECOND
        return [start + 60 * each for each in minutes]
    instants = set()
    for wall in (midnight + each * _MINUTE for each in minutes):
        while times.is_at_fixed_times and not _passes(wall):
            wall += _MINUTE
        instants.update(_passes(wall)[: 1 if times.is_at_fixed_times else 2])
    return sorted(instants)


def _passes(wall: datetime) -> list[int]:
    """The instants at which the clock shows this time, by the old offset and the new."""
    first, second = ((wall.replace(fold=fold) - EPOCH) // SECOND for fold in (0, 1))
    return [first, second] if first <= second else []
