"""The ticks of a schedule, worked out from the rules in docs/scheduling.md and with none of Tradewind's code."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Cron(NamedTuple):
    minute: int
    # Empty is every hour.
    hours: tuple[int, ...] = ()

    @property
    def expression(self):
        return f"{self.minute} {','.join(map(str, self.hours)) or '*'} * * *"


ONCE = "once"


@cache
def _ticks_of_day(cron, zone_name, day):
    zone, ticks = ZoneInfo(zone_name), set()
    for hour in cron.hours or range(24):
        shown = datetime(day.year, day.month, day.day, hour, cron.minute)
        readings = {shown.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
        if cron.hours:
            # The later reading is the second pass of a repeated time, and a missing time moved on by the jump.
            ticks.add(max(readings))
        else:
            ticks.update(each for each in readings if each.astimezone(zone).replace(tzinfo=None) == shown)
    return sorted(ticks)


class Schedule(NamedTuple):
    # A Cron, a timedelta, ONCE or None.
    rule: object
    zone: str
    start: datetime
    catchup: bool
    # As in Airflow 2, where a run is dated by one tick and due at the next.
    dated_by_start: bool

    def ticks_from(self, first):
        if isinstance(self.rule, timedelta):
            return (first + number * self.rule for number in count())
        days = (first.date() + timedelta(days=number) for number in count(-1))
        return (tick for day in days for tick in _ticks_of_day(self.rule, self.zone, day) if tick >= first)

    def due(self, last, now):
        """The ticks after `last`, the latest that was dealt with, at which a run has become due."""
        if self.rule is None:
            return []
        if self.rule == ONCE:
            return [] if last or self.start > now else [self.start]
        ticks = list(takewhile(lambda tick: tick <= now, self.ticks_from(last or self.start)))
        return [tick for tick in ticks if tick > last] if last else ticks[self.dated_by_start :]

    def dates_between(self, first, last):
        return list(takewhile(lambda tick: tick <= last, self.ticks_from(first)))
