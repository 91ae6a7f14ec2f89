"""One of Airflow's task instances as ours, in a state from which it is safe to go on."""

from collections.abc import Callable
from datetime import datetime

from tradewind.engine.retries import retry_delay
from tradewind.migrate.airflow.database import Row, View, instant_or_none
from tradewind.migrate.airflow.deferrals import deferral_of
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.model.dag_spec import DEFAULT_POOL, TaskSpec
from tradewind.model.runs import NOT_MAPPED, Result, Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, TaskState
from tradewind.store.imports import PastTry

TRY_COLUMNS = "run_id task_id map_index try_number state start_date end_date hostname"
COLUMNS = (
    f"{TRY_COLUMNS} id max_tries pool pool_slots operator custom_operator_name rendered_map_index "
    "trigger_id trigger_timeout next_method next_kwargs"
)
_RESULTS = {
    "success": Result.SUCCESS,
    "skipped": Result.SKIPPED,
    "deferred": Result.DEFERRED,
    "up_for_reschedule": Result.RESCHEDULED,
}
_NOT_BEGUN = ("scheduled", "queued")

# Told the kind of thing that is left, and why.
Leave = Callable[[str, str], None]


def key_of(dag_id: str, row: Row) -> TaskKey:
    return TaskKey(dag_id, row.run_id, row.task_id, NOT_MAPPED if row.map_index is None else row.map_index)


def instance_of(job: Job, view: View, run: Run, row: Row, task: TaskSpec | None, leave: Leave) -> TaskInstance:
    instance = TaskInstance(
        **key_of(run.dag_id, row)._asdict(),
        try_number=_tries_begun(view, row),
        max_tries=max(row.max_tries or 0, 0),
        pool=row.pool or DEFAULT_POOL,
        pool_slots=row.pool_slots or 1,
        started_at=instant_or_none(row.start_date),
        ended_at=instant_or_none(row.end_date),
        label=row.rendered_map_index,
    )
    is_open = run.state not in FINISHED_RUN_STATES
    is_deferred = row.state == "deferred" or (row.state in _NOT_BEGUN and row.next_method)
    if row.state in FINISHED_TASK_STATES:
        instance.state = TaskState(row.state)
    elif row.state == "up_for_retry":
        _await_retry(job, instance, task)
    elif row.state == "up_for_reschedule":
        instance.state, instance.reschedules = TaskState.UP_FOR_RESCHEDULE, 1
        instance.first_poked_at = instance.started_at
    elif is_deferred and is_open and (deferral := deferral_of(job, view, row)):
        instance.state = TaskState.SCHEDULED if deferral.resumption else TaskState.DEFERRED
        instance.deferral, instance.not_before = deferral, deferral.times_out_at
    elif is_deferred or row.state not in (None, "restarting", *_NOT_BEGUN):
        # It may have done part of its work, so only its own `retries` can say that it is safe to do again.
        instance.reason = f"It was {row.state} in Airflow when it was imported."
        instance.state, instance.ended_at = TaskState.FAILED, instance.started_at
        if is_open and instance.try_number <= instance.max_tries:
            _await_retry(job, instance, task)
        leave("tries under way", "they cannot go on here, and count as failed unless a later import finds them ended")
    return instance


def _tries_begun(view: View, row: Row) -> int:
    number, is_resumed = row.try_number or 0, row.state in _NOT_BEGUN and row.next_method
    if view.has("task_instance_history"):
        # Since 2.10 a try is counted when it is scheduled.
        return max(number - 1, 0) if row.state in _NOT_BEGUN and not is_resumed else number
    # Before that it was counted as it began, and taken back while it waited.
    return number + 1 if is_resumed or row.state in ("deferred", "up_for_reschedule") else number


def _await_retry(job: Job, instance: TaskInstance, task: TaskSpec | None) -> None:
    instance.state = TaskState.UP_FOR_RETRY
    if task and instance.ended_at:
        longest = job.installation.settings.max_task_retry_delay
        instance.not_before = instance.ended_at + retry_delay(task.retry, instance, longest)


def try_of(key: TaskKey, number: int, row: Row, started_at: datetime) -> PastTry:
    """`row` is a task instance, or an earlier try of one."""
    return PastTry(
        id=digest_of([key, number]),
        key=key,
        try_number=number,
        host=(row.hostname or "")[:255],
        started_at=started_at,
        ended_at=instant_or_none(row.end_date) or started_at,
        result=_RESULTS.get(row.state, Result.FAILED),
    )
