"""What a worker is asked of a custom timetable, which is users' code, and what it answers."""

from datetime import datetime

from msgspec import Struct

from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, ManualRun, PlannedRun


class NextRuns(Struct, frozen=True, tag=True):
    """The scheduled runs that follow the one that covered `last`."""

    last: Interval | None
    most: int
    # Stop at the first that is not due yet.
    until_not_due: bool = False


class RunsBetween(Struct, frozen=True, tag=True):
    """A backfill's runs. Both dates are included, and the DAG's own do not limit them."""

    start: datetime
    end: datetime
    most: int


class ManualDates(Struct, frozen=True, tag=True):
    logical_date: datetime | None
    requested_at: datetime


Topic = NextRuns | RunsBetween | ManualDates


class TimetableQuestion(Struct, frozen=True):
    dag_id: str
    fileloc: str
    # None where nothing tells.
    dialect: Dialect | None
    about: Topic
    # Names the schedule that the asker knows, so that an answer from before an edit is told apart.
    basis: str = ""


class TimetableAnswer(Struct, frozen=True, kw_only=True):
    runs: tuple[PlannedRun, ...] = ()
    manual: ManualRun | None = None
    # Why it could not go on after `runs`.
    fault: str | None = None
    # No dialect was given, and Airflow 2 and 3 would begin with different runs.
    depends_on_dialect: bool = False
