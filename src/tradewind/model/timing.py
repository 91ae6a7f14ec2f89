"""When a run is due and which period it covers."""

from datetime import datetime

from msgspec import Struct


class Interval(Struct, frozen=True):
    start: datetime
    end: datetime


class PlannedRun(Struct, frozen=True):
    """The dates of a run that a schedule calls for."""

    logical_date: datetime
    interval: Interval
    run_after: datetime
