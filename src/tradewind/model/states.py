"""The closed sets of names. Their values are stored, and users see them."""

from enum import StrEnum


class Dialect(StrEnum):
    """Which scheduler's meaning a DAG has. Airflow 1.10 files have Airflow 2's."""

    AIRFLOW_2 = "2"
    AIRFLOW_3 = "3"
    NATIVE = "native"


class RunType(StrEnum):
    SCHEDULED = "scheduled"
    MANUAL = "manual"
    BACKFILL = "backfill"
    # Airflow 3's name for a run that a task asked for. In Airflow 2 that is a manual one.
    OPERATOR_TRIGGERED = "operator_triggered"
    # The same thing, as Airflow 2 and as Airflow 3 name it.
    DATASET_TRIGGERED = "dataset_triggered"
    ASSET_TRIGGERED = "asset_triggered"


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCESS = "success"
    FAILED = "failed"


class TaskState(StrEnum):
    """A task that has not been decided yet has the state None."""

    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    RESTARTING = "restarting"
    UP_FOR_RETRY = "up_for_retry"
    UP_FOR_RESCHEDULE = "up_for_reschedule"
    DEFERRED = "deferred"
    SUCCESS = "success"
    FAILED = "failed"
    SKIPPED = "skipped"
    UPSTREAM_FAILED = "upstream_failed"
    REMOVED = "removed"


class TriggerRule(StrEnum):
    ALL_SUCCESS = "all_success"
    ALL_FAILED = "all_failed"
    ALL_DONE = "all_done"
    ALL_DONE_SETUP_SUCCESS = "all_done_setup_success"
    ALL_DONE_MIN_ONE_SUCCESS = "all_done_min_one_success"
    ALL_SKIPPED = "all_skipped"
    ONE_SUCCESS = "one_success"
    ONE_FAILED = "one_failed"
    ONE_DONE = "one_done"
    NONE_FAILED = "none_failed"
    NONE_SKIPPED = "none_skipped"
    NONE_FAILED_MIN_ONE_SUCCESS = "none_failed_min_one_success"
    ALWAYS = "always"
    # Older spellings, which are aliases of the members above.
    NONE_FAILED_OR_SKIPPED = "none_failed_min_one_success"
    DUMMY = "always"


FINISHED_RUN_STATES = frozenset({RunState.SUCCESS, RunState.FAILED})
# A task in one of these has an attempt, whose result counts.
LIVE_TASK_STATES = frozenset({TaskState.QUEUED, TaskState.RUNNING})
FAILED_TASK_STATES = frozenset({TaskState.FAILED, TaskState.UPSTREAM_FAILED})
FINISHED_TASK_STATES = FAILED_TASK_STATES | {TaskState.SUCCESS, TaskState.SKIPPED, TaskState.REMOVED}
