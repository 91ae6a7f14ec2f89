"""Why a task of a run in progress is not ready for a slot."""

from tradewind.engine.active_run import UNSTARTED, ActiveRun
from tradewind.engine.trigger_rules import Verdict
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DEFAULT_QUEUE
from tradewind.model.deferrals import Deferral
from tradewind.model.remedies import by_clearing, by_marking_success
from tradewind.model.runs import TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import instant, listed


def wait_of(turn: Turn, active: ActiveRun, instance: TaskInstance) -> Wait | None:
    board = active.instances
    if instance.attempt_id and instance.state is not TaskState.RUNNING:
        return Wait(Reason.STILL_STOPPING, "Its previous attempt is being stopped. It starts again once that is dead.")
    if instance.state is TaskState.DEFERRED and instance.deferral:
        return _wait_for_trigger(instance, instance.deferral)
    if instance.state not in UNSTARTED or instance.task_id not in board.scope or instance.deferral:
        return None
    task = active.graph.tasks[instance.task_id]
    if (until := instance.not_before) and until > turn.now:
        if instance.state is TaskState.UP_FOR_RESCHEDULE:
            message = f"It is a sensor that has not found what it waits for. It looks again at {instant(until)}."
            return Wait(Reason.NEXT_POKE, message, until, remedy=by_clearing("To have it start over now", instance))
        failure = f": {instance.reason.rstrip('.')}" if instance.reason else ""
        message = f"Try {instance.try_number} failed{failure}. The next is due at {instant(until)}."
        return Wait(Reason.RETRY_DELAY, message, until, remedy=by_clearing("To try again now", instance))
    if board.verdict(instance) is Verdict.WAIT:
        unfinished = [each for each in board.before(instance) if each.state not in FINISHED_TASK_STATES]
        names = listed(sorted({each.task_id for each in unfinished}))
        held_by = tuple(Subject(*each.key) for each in unfinished)
        return Wait(Reason.UPSTREAM, f"Its rule {task.trigger_rule} waits for {names}.", held_by=held_by)
    return active.wait_for_past(turn, task)


def wait_for_worker(active: ActiveRun, instance: TaskInstance) -> Wait:
    task = active.graph.tasks.get(instance.task_id)
    return Wait(Reason.NO_WORKER, f"It waits for a worker on the queue {task.queue if task else DEFAULT_QUEUE!r}.")


def _wait_for_trigger(instance: TaskInstance, deferral: Deferral) -> Wait:
    message = f"It is deferred to {deferral.trigger_class.rpartition('.')[2]}"
    if deferral.fires_at:
        message += f", which fires at {instant(deferral.fires_at)}."
    elif deferral.times_out_at:
        message += f", which has not fired. It times out at {instant(deferral.times_out_at)}."
    else:
        message += ", which has not fired and has no timeout."
    remedy = by_marking_success("To go on without what it waits for", instance)
    return Wait(Reason.DEFERRED, message, deferral.fires_at, remedy=remedy)
