"""When a run is due and which period it covers."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct


def after(moment: datetime, seconds: float) -> datetime:
    """Saturates, since users write `timedelta.max` for "never"."""
    try:
        return moment + timedelta(seconds=seconds)
    except OverflowError:
        return datetime(9999 if seconds > 0 else 2, 1, 1, tzinfo=UTC)


class Interval(Struct, frozen=True, omit_defaults=True):
    start: datetime
    end: datetime
    # On a schedule's cursor: its run is dated `end`, which after an edit is the date that the next would want.
    end_is_taken: bool = False


class PlannedRun(Struct, frozen=True, omit_defaults=True):
    """The dates of a run that a schedule calls for."""

    logical_date: datetime
    interval: Interval
    run_after: datetime
    # Set where a custom timetable names its runs.
    run_id: str | None = None


class ManualRun(Struct, frozen=True):
    """The dates of a run that someone triggers."""

    logical_date: datetime | None
    interval: Interval | None
    run_after: datetime
    run_id: str | None = None
