"""Callbacks that no task's own process can run."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from tradewind.model.deferrals import Deferral
from tradewind.model.runs import NOT_MAPPED


class Occasion(StrEnum):
    RUN_SUCCEEDED = "run_succeeded"
    RUN_FAILED = "run_failed"
    # For a task whose process died, or that ended without one.
    TASK_SUCCEEDED = "task_succeeded"
    TASK_FAILED = "task_failed"
    TASK_WILL_RETRY = "task_will_retry"
    TASK_SKIPPED = "task_skipped"
    # A deferred task was cleared or marked while nobody led, so its trigger has yet to stop what it waited for.
    TASK_TRIGGER_KILLED = "task_trigger_killed"
    SLA_MISSED = "sla_missed"
    DEADLINE_MISSED = "deadline_missed"
    # The DAG passed its `max_silence`. The run that the callback names is not stored.
    SILENCE = "silence"


class Callback(Struct, frozen=True, kw_only=True):
    """Stored with the decision that calls for it, until a worker has taken it."""

    id: str
    occasion: Occasion
    dag_id: str
    run_id: str
    fileloc: str
    # The task that it is about. For a run, the one whose context it gets, if the run has any.
    task_id: str | None = None
    map_index: int = NOT_MAPPED
    try_number: int = 0
    # For a run: "success", "task_failure" or "timed_out". For a task: why it ended.
    reason: str | None = None
    # The tasks that missed their SLA.
    late_task_ids: tuple[str, ...] = ()
    # The place of the missed deadline among the DAG's.
    deadline_index: int | None = None
    created_at: datetime
    # With a trigger that is killed: what its task no longer holds.
    deferral: Deferral | None = None
