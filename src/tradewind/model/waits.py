"""Every "not yet" of the engine, as a value."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct


class Reason(StrEnum):
    # Why a DAG makes no run, or a run does not go on.
    FILE_MISSING = "file_missing"
    PAUSED = "paused"
    NO_SCHEDULER = "no_scheduler"
    DIALECT_UNKNOWN = "dialect_unknown"
    NO_MORE_RUNS = "no_more_runs"
    TIMETABLE_ASKED = "timetable_asked"
    TIMETABLE_FAILED = "timetable_failed"
    HOLIDAYS_UNKNOWN = "holidays_unknown"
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


class Wait(Struct, frozen=True):
    reason: Reason
    message: str
    # When it ends by itself, if that is known.
    until: datetime | None = None
    # The runs or tasks that it waits for.
    held_by: tuple[str, ...] = ()
