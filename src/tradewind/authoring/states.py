"""Airflow's names for states and rules, where they go beyond the stored ones."""

from enum import StrEnum

from tradewind.model.states import FAILED_TASK_STATES, FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, TaskState

_COLOURS: dict[str | None, str] = {
    None: "lightblue",
    TaskState.SCHEDULED: "tan",
    TaskState.QUEUED: "gray",
    TaskState.RUNNING: "lime",
    TaskState.RESTARTING: "violet",
    TaskState.UP_FOR_RETRY: "gold",
    TaskState.UP_FOR_RESCHEDULE: "turquoise",
    TaskState.DEFERRED: "mediumpurple",
    TaskState.SUCCESS: "green",
    TaskState.FAILED: "red",
    TaskState.SKIPPED: "hotpink",
    TaskState.UPSTREAM_FAILED: "orange",
    TaskState.REMOVED: "lightgrey",
}


class WeightRule(StrEnum):
    DOWNSTREAM = "downstream"
    UPSTREAM = "upstream"
    ABSOLUTE = "absolute"


class DagRunType(StrEnum):
    SCHEDULED = "scheduled"
    MANUAL = "manual"
    OPERATOR_TRIGGERED = "operator_triggered"
    BACKFILL_JOB = "backfill"
    DATASET_TRIGGERED = "dataset_triggered"
    ASSET_TRIGGERED = "asset_triggered"


class State:
    """The states of tasks and of runs in one namespace."""

    NONE = None
    SCHEDULED = TaskState.SCHEDULED
    QUEUED = TaskState.QUEUED
    RUNNING = TaskState.RUNNING
    RESTARTING = TaskState.RESTARTING
    UP_FOR_RETRY = TaskState.UP_FOR_RETRY
    UP_FOR_RESCHEDULE = TaskState.UP_FOR_RESCHEDULE
    DEFERRED = TaskState.DEFERRED
    SUCCESS = TaskState.SUCCESS
    FAILED = TaskState.FAILED
    SKIPPED = TaskState.SKIPPED
    UPSTREAM_FAILED = TaskState.UPSTREAM_FAILED
    REMOVED = TaskState.REMOVED
    # Files still compare with it, though no task is ever in it.
    SHUTDOWN = "shutdown"

    task_states = (None, *TaskState)
    dag_states = tuple(RunState)
    finished = FINISHED_TASK_STATES
    unfinished = frozenset(task_states) - FINISHED_TASK_STATES
    failed_states = FAILED_TASK_STATES
    success_states = frozenset({TaskState.SUCCESS, TaskState.SKIPPED})
    finished_dr_states = FINISHED_RUN_STATES
    unfinished_dr_states = frozenset(RunState) - FINISHED_RUN_STATES

    @staticmethod
    def color(state: str | None) -> str:
        """For messages that are coloured by a state."""
        return _COLOURS.get(state, "white")
