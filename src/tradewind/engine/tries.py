"""What the start and the end of an attempt do to a task instance."""

from datetime import datetime

from tradewind.engine.retries import retry_delay
from tradewind.engine.turn import Policy, Turn
from tradewind.model.dag_spec import RetryPolicy, TaskSpec
from tradewind.model.runs import NOT_MAPPED, RETURN_VALUE_KEY, Outcome, Result, TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES, TaskState


def continues_its_try(instance: TaskInstance) -> bool:
    """After a deferral or a reschedule the next attempt belongs to the same try."""
    return instance.deferral is not None or instance.reschedules > 0


def begin(turn: Turn, instance: TaskInstance, task: TaskSpec, *, may_retry: bool) -> None:
    if instance.try_number and instance.deferral is None:
        turn.changes.wipe_xcoms(instance.key)
    if not continues_its_try(instance):
        if not instance.try_number:
            instance.max_tries = task.retry.retries
        instance.try_number += 1
        instance.started_at = turn.now
    if not may_retry:
        instance.max_tries = instance.try_number - 1
    instance.ended_at = instance.not_before = instance.reason = None


def take_back(instance: TaskInstance) -> None:
    """Undo `begin` for an attempt that no process ever claimed."""
    if not continues_its_try(instance):
        instance.try_number -= 1
        if instance.state is TaskState.RESTARTING:
            # Clearing counted this try as spent.
            instance.max_tries -= 1
        if instance.state not in FINISHED_TASK_STATES:
            instance.started_at = None


def conclude(
    turn: Turn, instance: TaskInstance, task: TaskSpec | None, outcome: Outcome, ended_at: datetime, policy: Policy
) -> TaskState:
    """Record the outcome, and give the state that follows from it."""
    if not continues_its_try(instance):
        instance.started_at = outcome.started_at or instance.started_at
    instance.reason = outcome.reason
    instance.label = outcome.label or instance.label
    instance.deferral, instance.not_before = outcome.deferral, None
    turn.changes.write_xcoms(instance.key, outcome.xcoms)
    if outcome.result is Result.DEFERRED and (deferral := outcome.deferral):
        instance.not_before = min(filter(None, [deferral.fires_at, deferral.times_out_at]), default=None)
        return TaskState.DEFERRED
    instance.ended_at = ended_at
    if outcome.result is Result.RESCHEDULED:
        instance.reschedules += 1
        instance.first_poked_at = instance.first_poked_at or instance.started_at
        instance.not_before = outcome.poke_at
        return TaskState.UP_FOR_RESCHEDULE
    instance.reschedules, instance.skips = 0, outcome.skips
    if outcome.result is Result.SUCCESS:
        is_mapped = instance.map_index != NOT_MAPPED
        instance.output_length = int(RETURN_VALUE_KEY in outcome.xcoms) if is_mapped else outcome.output_length
        return TaskState.SUCCESS
    if outcome.result is Result.SKIPPED:
        return TaskState.SKIPPED
    if outcome.result is Result.FAILED and task and instance.try_number <= instance.max_tries:
        chosen = outcome.retry_delay_seconds
        retry = task.retry if chosen is None else RetryPolicy(delay_seconds=chosen)
        instance.not_before = ended_at + retry_delay(retry, instance, policy.max_retry_delay_seconds)
        return TaskState.UP_FOR_RETRY
    return TaskState.FAILED
