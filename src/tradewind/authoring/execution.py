"""Runs one try of one task in this process."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context, context_to_airflow_vars, set_current_context
from tradewind.authoring.exceptions import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTerminated,
    AirflowTaskTimeout,
    DownstreamTasksSkipped,
)
from tradewind.authoring.run_context import build_context
from tradewind.authoring.tracebacks import message_line, one_line, users_traceback
from tradewind.model.runs import RETURN_VALUE_KEY, Outcome, Result, Run, TaskInstance
from tradewind.model.states import Dialect, TaskState

TimeLimit = Callable[[float | None], AbstractContextManager[None]]

log = logging.getLogger("airflow.task")


def execute_task(
    task: BaseOperator,
    run: Run,
    ti: TaskInstance,
    *,
    time_limit: TimeLimit,
    test_mode: bool = False,
    extra_params: dict[str, Any] | None = None,
) -> Outcome:
    """Whatever the task raises becomes the outcome. XComs go to the runtime, so the outcome holds none."""
    running = replace(ti, state=TaskState.RUNNING, started_at=ti.started_at or datetime.now(UTC))
    try:
        task = task.prepare_for_execution()
        context = build_context(task, run, running, test_mode=test_mode, extra_params=extra_params)
        os.environ.update(context_to_airflow_vars(context, in_env_var_format=True))
        with set_current_context(context):
            _render(task, context)
            skips = context["ti"].skips
            try:
                _run(task, context, time_limit, run.dialect)
            except DownstreamTasksSkipped as ending:
                skips.update(each if isinstance(each, str) else each[0] for each in ending.tasks)
    except AirflowSkipException as skip:
        reason = message_line(skip) or "The task raised AirflowSkipException."
        log.info("Skipping: %s", reason)
        return Outcome(result=Result.SKIPPED, reason=reason)
    except BaseException as error:
        log.error("The task failed.\n%s", users_traceback(error))
        if isinstance(error, AirflowTaskTimeout | AirflowTaskTerminated | KeyboardInterrupt):
            _kill(task)
        final = isinstance(error, AirflowFailException | AirflowSensorTimeout)
        reason = f"The task called sys.exit({message_line(error)})." if type(error) is SystemExit else one_line(error)
        return Outcome(result=Result.FAILED_FOR_GOOD if final else Result.FAILED, reason=reason)
    return Outcome(result=Result.SUCCESS, skips=tuple(sorted(skips)))


def render_task(
    task: BaseOperator, run: Run, ti: TaskInstance, *, extra_params: dict[str, Any] | None = None
) -> dict[str, object]:
    """The template fields as the task would get them. An output that has no value yet stays an XComArg."""
    task = task.prepare_for_execution()
    context = build_context(task, run, ti, test_mode=True, extra_params=extra_params)
    context["ti"].is_preview = True
    with set_current_context(context):
        _render(task, context)
    return {name: getattr(task, name) for name in task.template_fields}


def _render(task: BaseOperator, context: Context) -> None:
    # Otherwise files are read as they are rendered, which keeps their names in Jinja's errors.
    if type(task).prepare_template is not BaseOperator.prepare_template:
        task.resolve_template_files()
    task.render_template_fields(context)


def _run(task: BaseOperator, context: Context, time_limit: TimeLimit, dialect: Dialect) -> None:
    # Read now, as the task may put something else under this key.
    push = context["ti"].xcom_push
    task.pre_execute(context)
    result = None
    try:
        with time_limit(_seconds_allowed(task)):
            result = task.execute(context)
    except SystemExit as exit_request:
        if exit_request.code not in (None, 0) or dialect is Dialect.AIRFLOW_3:
            raise
    if result is not None and task.do_xcom_push:
        if task.multiple_outputs:
            for key, value in _as_outputs(result).items():
                push(key, value)
        push(RETURN_VALUE_KEY, result)
    task.post_execute(context, result)


def _seconds_allowed(task: BaseOperator) -> float | None:
    seconds = task.execution_timeout.total_seconds() if task.execution_timeout else None
    if seconds is not None and seconds < 0:
        raise AirflowTaskTimeout("The execution_timeout is negative, so the task has no time to run.")
    return seconds


def _as_outputs(result: object) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        raise TypeError(f"A task with multiple_outputs must return a dict, not a {type(result).__name__}.")
    for key in result:
        if not isinstance(key, str):
            raise TypeError(
                f"With multiple_outputs each key of the result names an XCom, so it must be a string, not {key!r}. "
                "Change the keys, or set multiple_outputs=False."
            )
    return result


def _kill(task: BaseOperator) -> None:
    try:
        task.on_kill()
    except BaseException as error:
        log.error("on_kill failed too.\n%s", users_traceback(error))
