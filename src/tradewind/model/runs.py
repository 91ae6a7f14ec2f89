"""Runs, their task instances, and the attempts that execute them."""

from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from tradewind.model.assets import AssetUpdate
from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.deferrals import Deferral
from tradewind.model.states import Dialect, RunState, RunType, TaskState

NOT_MAPPED = -1
RETURN_VALUE_KEY = "return_value"
# The XCom in which an ExternalTaskMarker leaves its target.
MARKER_KEY = "external_task_marker"
# The reason of each task that was skipped because its run took too long.
RUN_TIMED_OUT = "The run passed its dagrun_timeout."


class Run(Struct, kw_only=True):
    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState = RunState.QUEUED
    logical_date: datetime | None
    interval_start: datetime | None
    interval_end: datetime | None
    run_after: datetime
    conf: dict[str, Any] = {}
    dialect: Dialect
    dag_version: str
    queued_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None
    # Set while a backfill has the run in hand.
    backfill_id: int | None = None
    # Names the task's request that made or last reset it, so that a repeat after a lost answer does nothing.
    request_id: str | None = None
    # That task waits for it, so a backfill or test that runs with no scheduler has to run this too.
    is_awaited: bool = False
    partition_key: str | None = None
    partition_date: datetime | None = None
    # Made by `dags test` or `dag.test()`. It is manual, but Airflow 2 gives it a place in the schedule.
    is_test: bool = False
    # The SLAs and deadlines that are not watched any more: their miss was reported, or the run ended first.
    missed: tuple[str, ...] = ()
    # The parts of its conf that the task which triggered it knew to be secret.
    conf_secrets: tuple[str, ...] | None = None


class TaskKey(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int


class TaskInstance(Struct, kw_only=True):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = NOT_MAPPED
    state: TaskState | None = None
    # How many tries have begun. A failed try is followed by another while try_number <= max_tries.
    try_number: int = 0
    max_tries: int = 0
    # The live attempt. Only its result is accepted.
    attempt_id: str | None = None
    pool: str = DEFAULT_POOL
    pool_slots: int = 1
    not_before: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    # Why it failed or was skipped.
    reason: str | None = None
    # See Outcome.
    label: str | None = None
    output_length: int | None = None
    skips: tuple[str, ...] = ()
    # Set from a deferral until the attempt that resumes it has ended.
    deferral: Deferral | None = None
    # For a sensor that gives up its process between pokes: how often it has in this try, and when it first poked.
    reschedules: int = 0
    first_poked_at: datetime | None = None

    @property
    def key(self) -> TaskKey:
        return TaskKey(self.dag_id, self.run_id, self.task_id, self.map_index)


class MarkedTask(Struct, frozen=True):
    """A task of another DAG that is cleared along with what is downstream of a marker."""

    dag_id: str
    task_id: str
    logical_date: datetime
    recursion_depth: int


class Result(StrEnum):
    """How an attempt ended."""

    SUCCESS = "success"
    SKIPPED = "skipped"
    FAILED = "failed"
    FAILED_FOR_GOOD = "failed_for_good"
    RESCHEDULED = "rescheduled"
    DEFERRED = "deferred"
    # No process ever claimed the attempt, so it costs no try.
    NEVER_STARTED = "never_started"


class Outcome(Struct, kw_only=True, omit_defaults=True):
    """What an attempt leaves behind. Saved as JSON in `attempts/`, where a later release may read it."""

    result: Result
    reason: str | None = None
    # XCom key to its value as JSON text.
    xcoms: dict[str, str] = {}
    # For a mapped task: its map_index_template, or else its input in short.
    label: str | None = None
    # The length of the return value, where another task is mapped over it.
    output_length: int | None = None
    # The tasks that a branch or a short circuit leaves out.
    skips: tuple[str, ...] = ()
    asset_updates: tuple[AssetUpdate, ...] = ()
    # With FAILED: the wait that the task's `retry_policy` puts in place of the usual one.
    retry_delay_seconds: float | None = None
    # With RESCHEDULED and DEFERRED.
    poke_at: datetime | None = None
    deferral: Deferral | None = None
    # The task's own process sees to its callbacks. Otherwise the scheduler has to.
    runs_own_callbacks: bool = False
    # Where it failed to load its task: the user's files that it ran, each with the digest of its content.
    failed_sources: dict[str, str] | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
