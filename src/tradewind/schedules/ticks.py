"""Sequences of instants, with no opinion on what a run at one of them covers."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime

from tradewind.model.schedule_spec import Duration
from tradewind.schedules.durations import check_advances, counts_months, earlier_by, later_by
from tradewind.schedules.instants import FIRST_INSTANT, LAST_INSTANT, MICROSECOND


class Ticks(ABC):
    """Each method gives None where there is no such tick."""

    @abstractmethod
    def after(self, instant: datetime) -> datetime | None: ...

    @abstractmethod
    def before(self, instant: datetime) -> datetime | None: ...

    def at_or_after(self, instant: datetime) -> datetime | None:
        return self.after(instant - MICROSECOND if instant > FIRST_INSTANT else instant)

    def at_or_before(self, instant: datetime) -> datetime | None:
        return self.before(instant + MICROSECOND if instant < LAST_INSTANT else instant)

    def last_between(self, tick: datetime, limit: datetime) -> datetime:
        """Where stepping on from `tick` ends without passing `limit`."""
        return max(tick, self.at_or_before(limit) or tick)

    @property
    def parts(self) -> "Sequence[Ticks]":
        """The sequences that this one merges."""
        return (self,)


class DeltaTicks(Ticks):
    """Ticks a duration apart. They are tied to no clock time, so any instant counts as one."""

    def __init__(self, delta: Duration) -> None:
        check_advances(delta)
        self.delta = delta

    def after(self, instant: datetime) -> datetime | None:
        tick = later_by(self.delta, instant)
        return tick if tick and tick > instant else None

    def before(self, instant: datetime) -> datetime | None:
        tick = earlier_by(self.delta, instant)
        return tick if tick and tick < instant else None

    def at_or_after(self, instant: datetime) -> datetime:
        return instant

    def at_or_before(self, instant: datetime) -> datetime:
        return instant

    def last_between(self, tick: datetime, limit: datetime) -> datetime:
        # Months are walked one by one, because a short one moves all that follow: 31 January, 28 February, 28 March.
        may_leap = not counts_months(self.delta)
        previous_step = None
        while (following := self.after(tick)) and following <= limit:
            step = following - tick
            # Two equal steps show that a relativedelta's fixed fields, such as a weekday, have settled.
            if may_leap and step == previous_step:
                following += max((limit - following) // step - 1, 0) * step
            tick, previous_step = following, step
        return tick


class ListedTicks(Ticks):
    def __init__(self, oldest_first: Sequence[datetime]) -> None:
        self._instants = oldest_first

    def after(self, instant: datetime) -> datetime | None:
        position = bisect_right(self._instants, instant)
        return self._instants[position] if position < len(self._instants) else None

    def before(self, instant: datetime) -> datetime | None:
        position = bisect_left(self._instants, instant)
        return self._instants[position - 1] if position else None


class MergedTicks(Ticks):
    """The ticks of several sequences. One that they share counts once."""

    def __init__(self, parts: Sequence[Ticks]) -> None:
        self._parts = parts

    def after(self, instant: datetime) -> datetime | None:
        return min(filter(None, (part.after(instant) for part in self._parts)), default=None)

    def before(self, instant: datetime) -> datetime | None:
        return max(filter(None, (part.before(instant) for part in self._parts)), default=None)

    @property
    def parts(self) -> Sequence[Ticks]:
        return self._parts
