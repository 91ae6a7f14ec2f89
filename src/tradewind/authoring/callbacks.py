"""Calls users' callbacks with what Airflow passes them. One that is broken is logged, and changes nothing."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from tradewind.authoring.arguments import as_list
from tradewind.authoring.context import Context, set_current_context
from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.email import send_email, send_task_alert
from tradewind.authoring.email_messages import get_email_address_list
from tradewind.authoring.exceptions import AirflowException, ParamValidationError
from tradewind.authoring.masking import mask_secret
from tradewind.authoring.run_context import context_without_params, params_of
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.tracebacks import users_traceback
from tradewind.model import runs
from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.runs import Run
from tradewind.model.states import RunState, TaskState

log = logging.getLogger("airflow.task")

_CALLBACK_FOR = {
    TaskState.SUCCESS: "on_success_callback",
    TaskState.FAILED: "on_failure_callback",
    TaskState.UP_FOR_RETRY: "on_retry_callback",
    TaskState.SKIPPED: "on_skipped_callback",
}
_STATE_ON = {
    Occasion.TASK_SUCCEEDED: TaskState.SUCCESS,
    Occasion.TASK_FAILED: TaskState.FAILED,
    Occasion.TASK_WILL_RETRY: TaskState.UP_FOR_RETRY,
    Occasion.TASK_SKIPPED: TaskState.SKIPPED,
}


@dataclass
class SlaMiss:
    dag_id: str
    task_id: str
    execution_date: datetime
    timestamp: datetime
    description: str | None = None
    email_sent: bool = False
    notification_sent: bool = False


def call_each(callbacks: object, what: str, *arguments: Any) -> None:
    """`callbacks` is None, a function or a list of them."""
    for callback in as_list(callbacks):
        try:
            if inspect.iscoroutine(result := callback(*arguments)):
                import asyncio

                asyncio.run(result)
        except (Exception, SystemExit) as error:
            log.error("The %s failed, which changes no state.\n%s", what, users_traceback(error))


def work_after(ti: TaskInstance, state: TaskState, error: BaseException | None) -> Callable[[], None] | None:
    """The callbacks and the email for a try that has ended in this state, if it has any."""
    task, context, name = ti.task, ti.context, _CALLBACK_FOR[state]
    assert task is not None and context is not None
    mails = bool(task.email) and state in (TaskState.FAILED, TaskState.UP_FOR_RETRY)
    if not (mails or getattr(task, name)):
        return None
    ti.state = state
    ti.record = replace(ti.record, state=state, ended_at=ti.record.ended_at or datetime.now(UTC))
    # A function's arguments are merged into its context, and may have had these names.
    context.update(ti=ti, task_instance=ti, task=task, dag=task.dag, dag_run=ti.dag_run)
    if error is not None:
        context["exception"] = error

    def work() -> None:
        with set_current_context(context):
            call_each(getattr(task, name), name, context)
            if mails:
                send_task_alert(task, context, will_retry=state is TaskState.UP_FOR_RETRY)

    return work


def run_callback(
    dag: DAG, callback: Callback, run: Run, ti: runs.TaskInstance | None, causes: Sequence[object] = ()
) -> None:
    """Carry out a callback that no task's own process could."""
    match callback.occasion:
        case Occasion.RUN_SUCCEEDED:
            _report_run(dag, "on_success_callback", callback, replace(run, state=RunState.SUCCESS), ti)
        case Occasion.RUN_FAILED:
            _report_run(dag, "on_failure_callback", callback, replace(run, state=RunState.FAILED), ti)
        case Occasion.SILENCE:
            _report_silence(dag, callback, run, ti, causes)
        case Occasion.SLA_MISSED:
            _report_sla_miss(dag, callback, DagRun(run, dag))
        case Occasion.DEADLINE_MISSED:
            _report_deadline(dag, callback, run)
        case _:
            _report_task(dag, callback, run, ti)


def _context_of(dag: DAG, run: Run, record: runs.TaskInstance) -> Context:
    task = dag.get_task(record.task_id)
    context = context_without_params(task, run, record, test_mode=False)
    try:
        context["params"] = params_of(task, run, None)
    except ParamValidationError as error:
        # That may be the very failure which the callback is to report.
        log.warning("The callback gets the params' defaults. %s", error)
    return context


def _context_of_run(dag: DAG, callback: Callback, run: Run, record: runs.TaskInstance | None) -> Context:
    if record is not None and dag.has_task(record.task_id):
        context = _context_of(dag, run, record)
    else:
        context = Context(dag=dag, dag_run=DagRun(run, dag), run_id=run.run_id)
    context["reason"] = callback.reason
    return context


def _report_run(dag: DAG, name: str, callback: Callback, run: Run, record: runs.TaskInstance | None) -> None:
    context = _context_of_run(dag, callback, run, record)
    with set_current_context(context):
        call_each(getattr(dag, name), f"DAG's {name}", context)


def _report_silence(
    dag: DAG, callback: Callback, run: Run, record: runs.TaskInstance | None, causes: Sequence[object]
) -> None:
    log.warning("%s", callback.reason)
    context = _context_of_run(dag, callback, run, record)
    context.update(exception=AirflowException(callback.reason), why=list(causes))
    # Many DAGs name their notifier only for their tasks.
    callbacks = dag.on_failure_callback or dag.default_args.get("on_failure_callback")
    with set_current_context(context):
        call_each(callbacks, "DAG's on_failure_callback", context)


def _report_task(dag: DAG, callback: Callback, run: Run, record: runs.TaskInstance | None) -> None:
    if callback.task_id is None or not dag.has_task(callback.task_id):
        log.warning("%r no longer has the task %r, so its callbacks are not called.", dag, callback.task_id)
        return
    record = record or runs.TaskInstance(
        dag_id=run.dag_id, run_id=run.run_id, task_id=callback.task_id, map_index=callback.map_index
    )
    state = _STATE_ON[callback.occasion]
    # The instance may have moved on to its next try since.
    ti = _context_of(dag, run, replace(record, try_number=callback.try_number or record.try_number))["ti"]
    has_failed = state in (TaskState.FAILED, TaskState.UP_FOR_RETRY)
    if work := work_after(ti, state, AirflowException(callback.reason or "The task failed.") if has_failed else None):
        work()


def _report_sla_miss(dag: DAG, callback: Callback, run: DagRun) -> None:
    date = run.logical_date or run.run_after
    misses = [SlaMiss(dag.dag_id, task_id, date, callback.created_at) for task_id in callback.late_task_ids]
    blocking = [ti for ti in run.get_task_instances() if ti.task and ti.state not in (None, TaskState.SUCCESS)]
    late_text = "\n".join(f"{miss.task_id} on {date.isoformat()}" for miss in misses)
    blocking_text = "\n".join(f"{ti.task_id} on {date.isoformat()}" for ti in blocking)
    call_each(dag.sla_miss_callback, "sla_miss_callback", dag, late_text, blocking_text, misses, blocking)
    late_tasks = [dag.get_task(task_id) for task_id in callback.late_task_ids if dag.has_task(task_id)]
    if addresses := sorted({each for task in late_tasks if task.email for each in get_email_address_list(task.email)}):
        # Imported here, as its table of entities would weigh on every fork.
        import html

        body = f"Late:<pre>{html.escape(late_text)}</pre>Not yet successful:<pre>{html.escape(blocking_text)}</pre>"
        call_each(send_email, "SLA email", addresses, f"[airflow] SLA miss on DAG={dag.dag_id}", body)


def _report_deadline(dag: DAG, callback: Callback, run: Run) -> None:
    alerts = as_list(dag.deadline)
    if callback.deadline_index is None or callback.deadline_index >= len(alerts):
        log.warning("%r no longer has the deadline that run %s missed.", dag, run.run_id)
        return
    alert = alerts[callback.deadline_index]
    mask_secret(run.conf_secrets)
    shown = {
        "dag_id": run.dag_id,
        "dag_display_name": dag.dag_display_name,
        "dag_run_id": run.run_id,
        "run_type": run.run_type,
        "state": run.state,
        "conf": run.conf,
        "logical_date": run.logical_date,
        "data_interval_start": run.interval_start,
        "data_interval_end": run.interval_end,
        "run_after": run.run_after,
        "queued_at": run.queued_at,
        "start_date": run.started_at,
        "end_date": run.ended_at,
    }
    context = {"dag_run": to_builtins(shown), "deadline": {"id": callback.id, "deadline_time": alert.time_for(run)}}
    call_each(alert.callback, "deadline's callback", context)
