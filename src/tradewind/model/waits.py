"""Every "not yet" of the engine, and every other cause that `why` gives, as a value."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from tradewind.model.remedies import Remedy
from tradewind.model.runs import NOT_MAPPED


class Reason(StrEnum):
    # Why a DAG makes no run, or a run does not go on.
    FILE_MISSING = "file_missing"
    IMPORT_ERROR = "import_error"
    SET_ASIDE = "set_aside"
    PAUSED = "paused"
    DRAINING = "draining"
    NO_SCHEDULER = "no_scheduler"
    DIALECT_UNKNOWN = "dialect_unknown"
    NO_SCHEDULE = "no_schedule"
    PAST_END_DATE = "past_end_date"
    NO_MORE_RUNS = "no_more_runs"
    TIMETABLE_ASKED = "timetable_asked"
    TIMETABLE_FAILED = "timetable_failed"
    HOLIDAYS_UNKNOWN = "holidays_unknown"
    START_DATE_AHEAD = "start_date_ahead"
    INTERVAL_NOT_OVER = "interval_not_over"
    NOT_DUE = "not_due"
    ASSET_MISSING = "asset_missing"
    MAX_ACTIVE_RUNS = "max_active_runs"
    BACKFILL_PAUSED = "backfill_paused"
    # Why a task does not start.
    UPSTREAM = "upstream"
    DEPENDS_ON_PAST = "depends_on_past"
    RETRY_DELAY = "retry_delay"
    NEXT_POKE = "next_poke"
    DEFERRED = "deferred"
    STILL_STOPPING = "still_stopping"
    PARALLELISM = "parallelism"
    POOL_MISSING = "pool_missing"
    POOL_FULL = "pool_full"
    MAX_ACTIVE_TASKS = "max_active_tasks"
    MAX_ACTIVE_PER_TASK = "max_active_per_task"
    NO_WORKER = "no_worker"
    SHORTAGE = "shortage"
    # What is under way, or over.
    READY = "ready"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"
    RUN_FAILED = "run_failed"
    NOT_IN_RUN = "not_in_run"
    # What shows only across runs.
    RUN_MISSING = "run_missing"
    DATE_TAKEN = "date_taken"
    CIRCLE = "circle"
    SILENT = "silent"


class Subject(NamedTuple):
    """A DAG, a run or a task instance. With an empty DAG id, the installation."""

    dag_id: str
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = NOT_MAPPED

    @property
    def task_name(self) -> str:
        return f"{self.task_id}" if self.map_index == NOT_MAPPED else f"{self.task_id}[{self.map_index}]"

    def seen_from(self, other: "Subject | None") -> str:
        """Its name, without what it shares with the other."""
        if self == other:
            return ""
        is_same_dag = other is not None and other.dag_id == self.dag_id
        is_same_run = other is not None and other[:2] == self[:2]
        run = None if is_same_run and self.task_id else self.run_id
        within = " in ".join(filter(None, [self.task_id and self.task_name, run]))
        return " of ".join(filter(None, [within, None if is_same_dag and within else self.dag_id]))


class Wait(Struct, frozen=True):
    reason: Reason
    message: str
    # When it ends by itself, if that is known.
    until: datetime | None = None
    # The runs or tasks that it waits for.
    held_by: tuple[Subject, ...] = ()
    remedy: Remedy | None = None

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}" if self.remedy else self.message
