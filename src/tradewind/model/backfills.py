"""A backfill is a stored order for runs, which whoever leads works through."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from tradewind.model.states import Dialect
from tradewind.model.timing import PlannedRun


class Reprocess(StrEnum):
    """What a backfill does with a date that already has a run."""

    # `dags backfill`, plain and with --rerun-failed-tasks and --reset-dagruns.
    UNFINISHED_TASKS = "unfinished_tasks"
    FAILED_TASKS = "failed_tasks"
    ALL_TASKS = "all_tasks"
    # `--missing`: a run that succeeded is kept, whatever its tasks did.
    MISSING = "missing"
    # `backfill create --reprocess-behavior`.
    NO_RUNS = "none"
    FAILED_RUNS = "failed"
    FINISHED_RUNS = "completed"


class BackfillState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    SUCCESS = "success"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_BACKFILL_STATES = frozenset({BackfillState.ACTIVE, BackfillState.PAUSED})


class BackfillOrder(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was asked for. Stored as JSON without its defaults, so they are a stored format."""

    # Logical dates, both included.
    start: datetime
    end: datetime
    # `dags test`: one manual run dated `start`, whatever the schedule.
    is_test: bool = False
    # None is all of them.
    task_ids: tuple[str, ...] | None = None
    # Tasks that are marked as succeeded without being run.
    marked_task_ids: tuple[str, ...] = ()
    conf: dict[str, Any] | None = None
    reprocess: Reprocess = Reprocess.UNFINISHED_TASKS
    backwards: bool = False
    continue_on_failure: bool = False
    disable_retry: bool = False
    pool: str | None = None
    # None shares the DAG's own limit with its other runs.
    max_active_runs: int | None = None
    # Set where the DAG comes from another file than the one in the DAG folder.
    fileloc: str | None = None
    # Its runs, oldest first, where no built-in schedule gives them: a custom timetable's, or those of a DAG upstream.
    custom_runs: tuple[PlannedRun, ...] | None = None
    # With `--downstream`: the DAGs that get a backfill of their own in place of this one's asset events,
    carried_to: tuple[str, ...] = ()
    # and those from which this one gets such events.
    fed_by: tuple[str, ...] = ()


class Backfill(Struct, kw_only=True):
    id: int
    dag_id: str
    order: BackfillOrder
    # Its dates come from this version, so that an edit of the schedule does not move them halfway.
    dag_version: str
    dialect: Dialect
    state: BackfillState = BackfillState.ACTIVE
    # The last logical date that was taken up.
    cursor: datetime | None = None
    total_runs: int
    finished_runs: int = 0
    failed_runs: int = 0
    created_at: datetime
    ended_at: datetime | None = None
