"""What every cadence answers, and the rule on logical dates that they share."""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta

from msgspec import Struct

from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.instants import MICROSECOND, SECOND


class Window(Struct, frozen=True):
    """Where runs may fall. Both ends are included."""

    earliest: datetime | None
    latest: datetime | None
    catchup: bool

    def is_over_at(self, instant: datetime) -> bool:
        return self.latest is not None and instant > self.latest

    def capped(self, instant: datetime) -> datetime:
        return min(instant, self.latest or instant)


class Cadence(ABC):
    is_periodic = True
    # With catch-up off, a run that would be later than this is not made.
    longest_delay = timedelta.max

    @abstractmethod
    def next_run(self, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        """The run that follows the one that covered `last`, due or not."""

    @abstractmethod
    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> PlannedRun | None:
        """What to run at `now` in place of `planned`, which may have been due for long."""

    def manual_interval(self, logical_date: datetime) -> Interval:
        return Interval(logical_date, logical_date)


def run_dated_by_start(start: datetime, end: datetime, last: Interval | None = None) -> PlannedRun:
    """A run that is due at `end` and dated `start`, or just after the last run where that has taken the date."""
    if last and last.end_is_taken and start == last.end:
        return PlannedRun(start + MICROSECOND, Interval(start, end), end)
    if last is None or start > last.start:
        return PlannedRun(start, Interval(start, end), end)
    if last.start == last.end:
        # The last run covered nothing, so this period is still owed in full, and only its date gives way.
        return PlannedRun(last.start + MICROSECOND, Interval(last.start, end), end)
    # A look-back that reaches past the last run's own. What is cut off, that run has covered.
    start = min(last.start + SECOND, end)
    return PlannedRun(start, Interval(start, end), end)
