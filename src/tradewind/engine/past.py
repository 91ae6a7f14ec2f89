"""`depends_on_past` and `wait_for_downstream`."""

from typing import NamedTuple

from tradewind.engine.graph import Graph
from tradewind.model.changes import History
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.runs import Run
from tradewind.model.states import FINISHED_RUN_STATES, TaskState
from tradewind.model.waits import Reason, Subject, Wait

_GOOD_ENOUGH = (TaskState.SUCCESS, TaskState.SKIPPED)


class PastWait(NamedTuple):
    wait: Wait
    # The previous run is over, so only a person can end the wait.
    is_final: bool


def wait_for_past(history: History, run: Run, task: TaskSpec, graph: Graph, *, catchup: bool) -> PastWait | None:
    if run.logical_date is None:
        return None
    previous = history.run_before(run.dag_id, run.logical_date, manual_too=not catchup)
    if previous is None or previous.logical_date is None:
        return None
    watched = [task.task_id, *(graph.downstream[task.task_id] if task.wait_for_downstream else ())]
    instances = history.instances(run.dag_id, previous.run_id, watched)

    def waiting(found: str, held_by: tuple[Subject, ...] = (), remedy: Remedy | None = None) -> PastWait:
        message = f"It depends on the run before it, {previous.run_id}, {found}."
        wait = Wait(Reason.DEPENDS_ON_PAST, message, held_by=held_by, remedy=remedy)
        return PastWait(wait, previous.state in FINISHED_RUN_STATES)

    if not any(instance.task_id == task.task_id for instance in instances):
        start_date = task.start_date or graph.spec.timing.start_date
        if start_date and previous.logical_date < start_date:
            return None
        if task.ignore_first_depends_on_past and not history.task_ran_before(
            run.dag_id, task.task_id, run.logical_date
        ):
            return None
        remedy = by_command("To run it all the same", "tasks run", run.dag_id, task.task_id, run.run_id, flags=["-I"])
        return waiting(f"which has no task {task.task_id}", remedy=remedy)
    for instance in instances:
        if instance.state not in _GOOD_ENOUGH and instance.state is not TaskState.REMOVED:
            return waiting(f"where {instance.task_id} is {instance.state or 'not started'}", (Subject(*instance.key),))
    return None
