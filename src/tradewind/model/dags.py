"""What the installation holds on a DAG, beyond what its file says."""

from datetime import datetime

from msgspec import Struct

from tradewind.model.assets import AssetEvent
from tradewind.model.backfills import Backfill
from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, PlannedRun


class DagRecord(Struct, kw_only=True):
    dag_id: str
    fileloc: str
    version: str
    # False once its file is broken or gone, or no longer makes it. Its history stays.
    present: bool = True
    paused: bool = True
    # Set while it begins no new runs, and is to be paused once the open ones have ended.
    draining_since: datetime | None = None
    file_dialect: Dialect | None = None
    pinned_dialect: Dialect | None = None
    # The schedule cursor: the interval of the last tick that was handled.
    cursor: Interval | None = None
    # The coming run is stored so that a tick is still made if it passes while no scheduler is alive.
    next_run: PlannedRun | None = None
    # Names the schedule that `next_run` came from.
    next_run_basis: str | None = None
    # Why its custom timetable last gave no answer.
    timetable_fault: str | None = None
    # Why the leader has set it aside.
    fault: str | None = None
    # With `max_silence`: its last success, or when it was first watched, and whether the alarm has been raised since.
    silent_since: datetime | None = None
    silence_reported: bool = False


class PassedTick(Struct, frozen=True):
    """A tick that made no run, because another run had its logical date."""

    dag_id: str
    logical_date: datetime
    interval_start: datetime
    interval_end: datetime
    taken_by: str


class DagSnapshot(Struct):
    """The rows from which the engine takes up a DAG."""

    record: DagRecord
    spec: DagSpec
    # Unfinished runs, and finished ones that still have a live attempt.
    open_runs: list[Run] = []
    runs_with_live_attempts: set[str] = set()
    # By run id, for the other runs that have begun.
    deferred: dict[str, list[TaskInstance]] = {}
    open_backfills: list[Backfill] = []
    waiting_events: list[AssetEvent] = []
    left_over_events: list[AssetEvent] = []
    # The id of a waiting event, and a partition key for which it has had its run.
    used_partitions: set[tuple[str, str]] = set()


class Pool(Struct, frozen=True):
    name: str
    # -1 is no limit.
    slots: int
    description: str = ""
    include_deferred: bool = False
