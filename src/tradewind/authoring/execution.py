"""Runs one attempt of one task in this process."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from inspect import isgeneratorfunction
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.asset_events import finished
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.callbacks import call_each, work_after
from tradewind.authoring.configuration import conf
from tradewind.authoring.context import Context, context_to_airflow_vars, set_current_context
from tradewind.authoring.deferring import deferral_of, resume, start_from_trigger
from tradewind.authoring.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTerminated,
    AirflowTaskTimeout,
    DownstreamTasksSkipped,
    TaskDeferred,
)
from tradewind.authoring.expansions import as_label
from tradewind.authoring.jinja_environment import render
from tradewind.authoring.local_settings import mutate
from tradewind.authoring.mapped_operator import MappedOperator
from tradewind.authoring.masking import redact_text
from tradewind.authoring.operator_links import store_links
from tradewind.authoring.results import push_result
from tradewind.authoring.retry_policies import RetryAction
from tradewind.authoring.run_context import context_without_params, params_of
from tradewind.authoring.state_stores import TaskStateStore
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.timezone import as_stored, convert_to_utc
from tradewind.authoring.tracebacks import message_line, one_line, users_traceback
from tradewind.config.keys import Cipher
from tradewind.config.settings import current_settings
from tradewind.model import runs
from tradewind.model.runs import Outcome, Result, Run
from tradewind.model.states import Dialect, TaskState
from tradewind.schedules.durations import later_by

TimeLimit = Callable[[float | None], AbstractContextManager[None]]

log = logging.getLogger("airflow.task")

_STATE_AFTER = {
    Result.SUCCESS: TaskState.SUCCESS,
    Result.SKIPPED: TaskState.SKIPPED,
    Result.FAILED: TaskState.FAILED,
    Result.FAILED_FOR_GOOD: TaskState.FAILED,
}


def execute_task(
    task: BaseOperator,
    run: Run,
    ti: runs.TaskInstance,
    *,
    time_limit: TimeLimit,
    test_mode: bool = False,
    extra_params: dict[str, Any] | None = None,
    afterwards: list[Callable[[], None]] | None = None,
    cipher: Cipher | None = None,
    on_error: Callable[[BaseException], None] | None = None,
) -> Outcome:
    """Whatever the task raises becomes the outcome. XComs go to the runtime, so the outcome holds none.

    The callbacks and email of the try's end are appended to `afterwards`, for the caller to run once it has
    reported the outcome. With no such list they are run before this returns.
    """
    running = replace(ti, state=TaskState.RUNNING, started_at=ti.started_at or datetime.now(UTC))
    attempt = _Attempt(task, run, running, test_mode, extra_params, cipher)
    with set_current_context(attempt.context):
        outcome = attempt.run(time_limit)
    if on_error and attempt.error:
        on_error(attempt.error)
    if state := _STATE_AFTER.get(outcome.result):
        if outcome.result is Result.FAILED and ti.try_number <= ti.max_tries:
            state = TaskState.UP_FOR_RETRY
        if work := work_after(attempt.ti, state, attempt.error):
            if afterwards is None:
                work()
            else:
                afterwards.append(work)
    return outcome


def render_task(
    task: BaseOperator, run: Run, ti: runs.TaskInstance, *, extra_params: dict[str, Any] | None = None
) -> dict[str, object]:
    """The template fields as the task would get them. An output that has no value yet stays an XComArg."""
    attempt = _Attempt(task, run, ti, True, extra_params)
    attempt.ti.is_preview = True
    with set_current_context(attempt.context):
        attempt.prepare()
    return {name: getattr(attempt.task, name) for name in attempt.task.template_fields}


class _Attempt:
    def __init__(
        self,
        task: BaseOperator,
        run: Run,
        record: runs.TaskInstance,
        test_mode: bool,
        extra_params: dict[str, Any] | None,
        cipher: Cipher | None = None,
    ) -> None:
        self.task = task
        self._cipher = cipher
        self._run, self._record, self._extra_params = run, record, extra_params
        self.context: Context = context_without_params(task, run, record, test_mode=test_mode)
        # Kept apart, as the task may put something else under this key.
        self.ti: TaskInstance = self.context["ti"]
        self.error: BaseException | None = None
        self._input_label: str | None = None

    def prepare(self) -> None:
        """Put a copy of the operator, rendered, in its place."""
        context, task = self.context, self.task
        if task.expansion is not None and not self.ti.is_preview:
            self._input_label = task.expansion.label(context)
        if isinstance(task, MappedOperator):
            task = task.unmap(context)
        self.task = self.ti.task = task = task.prepare_for_execution()
        context.update(task=task, inlets=task.inlets, outlets=task.outlets, map_index_template=task.map_index_template)
        context["params"] = params_of(task, self._run, self._extra_params)
        # Otherwise files are read as they are rendered, which keeps their names in Jinja's errors.
        if type(task).prepare_template is not BaseOperator.prepare_template:
            task.resolve_template_files()
        task.render_template_fields(context)

    def run(self, time_limit: TimeLimit) -> Outcome:
        try:
            outcome = self._outcome(time_limit)
        except BaseException as error:
            outcome = self._failure(error)
        if self.task.operator_extra_links:
            store_links(self.task, self.ti)
        if self.error is None:
            outcome.skips = tuple(sorted(self.ti.skips))
        outcome.label, outcome.runs_own_callbacks = self._label(), True
        return outcome

    def _outcome(self, time_limit: TimeLimit) -> Outcome:
        length = None
        try:
            os.environ.update(context_to_airflow_vars(self.context, in_env_var_format=True))
            self.prepare()
            mutate(self.ti)
            self.task.pre_execute(self.context)
            call_each(self.task.on_execute_callback, "on_execute_callback", self.context)
            result = self._result(time_limit)
            length = push_result(self.task, self.ti, result)
            self.task.post_execute(self.context, result)
        except DownstreamTasksSkipped as ending:
            self.ti.skips.update(each if isinstance(each, str) else each[0] for each in ending.tasks)
        except AirflowSkipException as skip:
            reason = message_line(skip) or "The task raised AirflowSkipException."
            log.info("Skipping: %s", reason)
            return Outcome(result=Result.SKIPPED, reason=reason)
        except AirflowRescheduleException as request:
            poke_at = as_stored(convert_to_utc(request.reschedule_date))
            log.info("Giving up the process until %s", poke_at)
            return Outcome(result=Result.RESCHEDULED, poke_at=poke_at)
        except TaskDeferred as request:
            deferral = deferral_of(request, self._times_out_at(), self._cipher or Cipher(current_settings()))
            log.info("Deferring to %s", deferral.trigger_class)
            return Outcome(result=Result.DEFERRED, deferral=deferral)
        updates = self.ti.outlet_events.updates(self.task.outlets, self.task.dag)
        if self._run.dialect is not Dialect.AIRFLOW_2 and conf.getboolean(
            "state_store", "clear_on_success", fallback=False
        ):
            TaskStateStore(self._record.key).clear()
        return Outcome(result=Result.SUCCESS, output_length=length, asset_updates=updates)

    def _result(self, time_limit: TimeLimit) -> Any:
        task, context, deferral = self.task, self.context, self._record.deferral
        try:
            with time_limit(self._seconds_allowed()):
                if deferral and deferral.resumption:
                    return resume(task, deferral, deferral.resumption, context)
                if task.start_from_trigger and task.start_trigger_args:
                    start_from_trigger(task, task.start_trigger_args, context)
                result = task.execute(context)
                return finished(result, context) if isgeneratorfunction(task.execute) else result
        except SystemExit as exit_request:
            if exit_request.code not in (None, 0) or self._run.dialect is Dialect.AIRFLOW_3:
                raise
            return None

    def _times_out_at(self) -> datetime | None:
        timeout, started_at = self.task.execution_timeout, self._record.started_at
        return later_by(timeout, started_at) if timeout and started_at else None

    def _seconds_allowed(self) -> float | None:
        timeout, times_out_at = self.task.execution_timeout, self._times_out_at()
        if not timeout:
            return None
        if timeout.total_seconds() < 0:
            raise AirflowTaskTimeout("The execution_timeout is negative, so the task has no time to run.")
        if self._record.deferral is None or times_out_at is None:
            return timeout.total_seconds()
        left = (times_out_at - datetime.now(UTC)).total_seconds()
        if left <= 0:
            raise AirflowTaskTimeout(f"The task passed its execution_timeout of {timeout} while it was deferred.")
        return left

    def _failure(self, error: BaseException) -> Outcome:
        self.error = error
        log.error("The task failed.\n%s", users_traceback(error))
        if isinstance(error, AirflowTaskTimeout | AirflowTaskTerminated | KeyboardInterrupt):
            try:
                self.task.on_kill()
            except BaseException as another:
                log.error("on_kill failed too.\n%s", users_traceback(another))
        final = isinstance(error, AirflowFailException | AirflowSensorTimeout)
        reason = f"The task called sys.exit({message_line(error)})." if type(error) is SystemExit else one_line(error)
        outcome = Outcome(result=Result.FAILED_FOR_GOOD if final else Result.FAILED, reason=reason)
        if self.task.retry_policy is not None and not final:
            try:
                return self._by_retry_policy(outcome, error)
            except (Exception, SystemExit) as another:
                log.error("The retry_policy failed too, so `retries` alone decides.\n%s", users_traceback(another))
        return outcome

    def _by_retry_policy(self, failure: Outcome, error: BaseException) -> Outcome:
        decision = self.task.retry_policy.evaluate(
            exception=error, try_number=self._record.try_number, max_tries=self._record.max_tries, context=self.context
        )
        if decision is None or decision.action is RetryAction.DEFAULT:
            return failure
        said = f"retry_policy: {decision.action.value}" + (f", {decision.reason}" if decision.reason else "")
        log.info("%s", said)
        failure = replace(failure, reason=f"{failure.reason} ({said})")
        if decision.action is RetryAction.FAIL:
            return replace(failure, result=Result.FAILED_FOR_GOOD)
        delay = decision.retry_delay
        return replace(failure, retry_delay_seconds=None if delay is None else max(delay.total_seconds(), 0.0))

    def _label(self) -> str | None:
        """Rendered last, as the task may add to its context what the template names."""
        if self.task.expansion is not None and (template := self.context.get("map_index_template")):
            try:
                environment = self.task.dag.get_template_env(force_sandboxed=True)
                return as_label(redact_text(render(environment.from_string(template), self.context)))
            except Exception as error:
                log.warning("The map_index_template could not be rendered. %s", one_line(error))
        return self._input_label
