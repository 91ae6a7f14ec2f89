"""The instants at which a cron expression fires in a zone.

croniter only ever sees wall-clock times. These rules turn them into instants when the clocks change:

- A fixed time of day that is missing fires once, later by the jump: 02:30 becomes 03:30.
- A fixed time of day that is repeated fires once, on the second pass.
- An expression that names every hour fires whenever the clock shows a time that it names. That is on both passes of
  a repeated time, and never for a missing one.
"""

from collections.abc import Callable
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from tradewind.schedules.cron_syntax import parsed_cron
from tradewind.schedules.instants import FIRST_INSTANT, LAST_INSTANT, MICROSECOND, SECOND
from tradewind.schedules.ticks import Ticks

# More than any clock has jumped: Samoa left out a whole day in 2011.
_REACH = timedelta(hours=25)
# Leaves room to look around an instant without falling off the calendar.
_FIRST, _LAST = FIRST_INSTANT + 4 * _REACH, LAST_INSTANT - 4 * _REACH
_HOUR_FIELD = 1


class _Stretch(NamedTuple):
    """A span of time over which the expression is read with one UTC offset. Both ends are included."""

    offset: timedelta
    first: datetime = _FIRST
    last: datetime = _LAST


@lru_cache(maxsize=1024)
def _wall_time_match(expression: str, wall_time: datetime, forward: bool) -> datetime | None:
    """Kept, since many DAGs share a schedule, and ask the same of it."""
    from croniter import CroniterBadDateError

    cron = copy(parsed_cron(expression))
    try:
        match: datetime = (cron.get_next if forward else cron.get_prev)(datetime, start_time=wall_time)
    except (CroniterBadDateError, OverflowError):
        return None
    return match


class CronTicks(Ticks):
    def __init__(self, expression: str, zone: tzinfo) -> None:
        self._expression = expression
        self._zone = zone
        self._fixed_offset = zone.utcoffset(None)

    def after(self, instant: datetime) -> datetime | None:
        return self._seek(instant, self._nearest_after, _REACH)

    def before(self, instant: datetime) -> datetime | None:
        return self._seek(instant, self._nearest_before, -_REACH)

    def _seek(
        self, instant: datetime, nearest: Callable[[datetime], datetime | None], reach: timedelta
    ) -> datetime | None:
        instant = min(max(instant, _FIRST), _LAST)
        while True:
            tick = nearest(instant)
            if tick is None or self._fixed_offset is not None or abs(tick - instant) <= _REACH:
                return tick
            # The clocks may change on the way to a distant tick, so look again from close by.
            instant = tick - reach

    def _nearest_after(self, instant: datetime) -> datetime | None:
        ticks = []
        for offset, first, last in self._stretches_near(instant):
            tick = self._match(max(instant, first - MICROSECOND), offset, forward=True)
            if tick and tick <= last:
                ticks.append(tick)
        return min(ticks, default=None)

    def _nearest_before(self, instant: datetime) -> datetime | None:
        ticks = []
        for offset, first, last in self._stretches_near(instant):
            tick = self._match(min(instant, last + MICROSECOND), offset, forward=False)
            if tick and tick >= first:
                ticks.append(tick)
        return max(ticks, default=None)

    def _match(self, instant: datetime, offset: timedelta, *, forward: bool) -> datetime | None:
        """The nearest tick on one side of `instant`, were `offset` to hold for ever."""
        # Whole seconds, because croniter keeps its position in a float.
        wall_time = (instant + offset).replace(tzinfo=None, microsecond=0)
        if instant.microsecond and not forward:
            wall_time += SECOND
        match = _wall_time_match(self._expression, wall_time, forward)
        try:
            return match and match.replace(tzinfo=UTC) - offset
        except OverflowError:
            return None

    def _stretches_near(self, instant: datetime) -> list[_Stretch]:
        if self._fixed_offset is not None:
            return [_Stretch(self._fixed_offset)]
        early, late = instant - 2 * _REACH, instant + 2 * _REACH
        old, new = self._offset_at(early), self._offset_at(late)
        if old == new:
            return [_Stretch(old)]
        change = self._clock_change(early, late)
        # For fixed times the old offset holds up to the wall-clock time at which the new one begins. That reads
        # a missing time with the old offset and a repeated one with the new, which are the first two rules.
        old_until = change if self._names_every_hour() else change + (new - old)
        return [_Stretch(old, last=old_until - MICROSECOND), _Stretch(new, first=change)]

    def _names_every_hour(self) -> bool:
        return "*" in parsed_cron(self._expression).expanded[_HOUR_FIELD]

    def _offset_at(self, instant: datetime) -> timedelta:
        return instant.astimezone(self._zone).utcoffset() or timedelta(0)

    def _clock_change(self, early: datetime, late: datetime) -> datetime:
        """The first instant with the offset of `late`. zoneinfo does not list its transitions, so this bisects."""
        early, late = early.replace(microsecond=0), late.replace(microsecond=0)
        old = self._offset_at(early)
        while late - early > SECOND:
            middle = early + (late - early) // SECOND // 2 * SECOND
            early, late = (middle, late) if self._offset_at(middle) == old else (early, middle)
        return late
