"""Why a run or a task that is over ended as it did."""

from tradewind.engine.active_run import LEFT_OUT_BY_BRANCH
from tradewind.engine.board import Board
from tradewind.engine.trigger_rules import Verdict
from tradewind.model.remedies import by_clearing, by_command
from tradewind.model.runs import RUN_TIMED_OUT, Run, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, FINISHED_TASK_STATES, RunState, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import instant, listed


def _at(ended: Run | TaskInstance) -> str:
    return f" at {instant(ended.ended_at)}" if ended.ended_at else ""


def _subjects(instances: list[TaskInstance]) -> tuple[Subject, ...]:
    return tuple(Subject(*each.key) for each in instances)


def _states(instances: list[TaskInstance]) -> str:
    return listed([f"{Subject(*each.key).task_name} is {each.state or 'not started'}" for each in instances])


def end_of_run(run: Run, board: Board) -> Wait:
    instances = list(board.values())
    if run.state is RunState.SUCCESS:
        if not instances:
            return Wait(Reason.SUCCEEDED, "It had no tasks to run, as its date is outside their start and end dates.")
        skipped = sorted({each.task_id for each in instances if each.state is TaskState.SKIPPED})
        return Wait(Reason.SUCCEEDED, f"It succeeded{_at(run)}{f', skipping {listed(skipped)}' if skipped else ''}.")
    roots = [
        each
        for each in instances
        if each.state in (TaskState.FAILED, None) or (each.reason == RUN_TIMED_OUT and each.try_number)
    ]
    roots = roots or [each for each in instances if each.state in FAILED_TASK_STATES or each.reason == RUN_TIMED_OUT]
    # What never started because of another that did not is no root.
    roots = [each for each in roots if each.state or board.verdict(each) is not Verdict.WAIT]
    return Wait(Reason.RUN_FAILED, f"The run failed{_at(run)}.", held_by=_subjects(roots))


def end_of_task(board: Board, instance: TaskInstance) -> Wait:
    """For a task that has a final state, or whose run has."""
    before = board.before(instance) if instance.task_id in board.scope else []
    match instance.state:
        case TaskState.SUCCESS:
            return Wait(Reason.SUCCEEDED, f"It succeeded{_at(instance)}.")
        case TaskState.REMOVED:
            return Wait(Reason.NOT_IN_RUN, "It was taken out of the DAG, or its list became shorter.")
        case TaskState.FAILED:
            tries = f" on try {instance.try_number}" if instance.try_number > 1 else ""
            given = f" Its input was {instance.label}." if instance.label else ""
            message = f"It failed{tries}{_at(instance)}: {(instance.reason or 'see its log').rstrip('.')}.{given}"
            remedy = by_clearing("To run it again, with what it blocked", instance, "--downstream", "--only-failed")
            return Wait(Reason.FAILED, message, remedy=remedy)
        case TaskState.UPSTREAM_FAILED if failed := [each for each in before if each.state in FAILED_TASK_STATES]:
            return Wait(Reason.UPSTREAM_FAILED, f"It is blocked, as {_states(failed)}.", held_by=_subjects(failed))
        case TaskState.UPSTREAM_FAILED:
            message = instance.reason or "It was blocked by tasks before it, none of which is failed now."
            remedy = by_clearing("To have it decided again", instance, "--downstream", "--only-failed")
            return Wait(Reason.UPSTREAM_FAILED, message, remedy=remedy)
        case TaskState.SKIPPED:
            return _skip(board, instance, before)
    message = "Its run ended before it could start, as when a backfill waits for an earlier run that failed."
    return Wait(Reason.RUN_FAILED, message, remedy=by_clearing("To open the run again", instance))


def _skip(board: Board, instance: TaskInstance, before: list[TaskInstance]) -> Wait:
    if instance.reason == LEFT_OUT_BY_BRANCH:
        spots = ((instance.task_id, None), (instance.task_id, instance.map_index))
        branches = (each for each in board.values() if instance.task_id in each.skips)
        for branch in (each for each in branches if board.left_out_by(each, instance.task_id) in spots):
            remedy = by_clearing(f"To have {branch.task_id} choose again", branch, "--downstream")
            return Wait(Reason.SKIPPED, f"It was skipped, as {branch.task_id} left it out.", remedy=remedy)
    if instance.reason != RUN_TIMED_OUT and before and board.verdict(instance) is Verdict.SKIP:
        skipped = [each for each in before if each.state is TaskState.SKIPPED]
        ended = skipped or [each for each in before if each.state in FINISHED_TASK_STATES]
        rule = board.graph.tasks[instance.task_id].trigger_rule
        message = f"It was skipped, as its rule {rule} is not met: {_states(ended)}."
        return Wait(Reason.SKIPPED, message, held_by=_subjects(skipped))
    message = f"It was skipped{_at(instance)}: {(instance.reason or 'see its log').rstrip('.')}."
    return Wait(
        Reason.SKIPPED, message, remedy=by_clearing("To run it again, with what follows", instance, "--downstream")
    )


def absence_of_task(run: Run, board: Board, task_id: str, *, is_in_dates: bool) -> Wait:
    if not is_in_dates:
        return Wait(Reason.NOT_IN_RUN, "The run's date is outside the task's start_date and end_date.")
    why = "a backfill made it for other tasks" if task_id in board.graph.tasks else "it was added to the DAG later"
    # Clearing any task opens the run, which then gets the tasks that it lacks.
    remedy = by_command("To run the whole run again", "tasks clear", run.dag_id, flags=("--run-id", run.run_id, "-y"))
    return Wait(Reason.NOT_IN_RUN, f"The run does not have the task: {why}.", remedy=remedy)
