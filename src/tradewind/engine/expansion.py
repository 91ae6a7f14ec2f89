"""Gives a mapped task one instance for each element. Until then it has one placeholder, with no map index."""

from typing import NamedTuple

from tradewind.engine import lengths
from tradewind.engine.board import Board
from tradewind.engine.graph import Gate
from tradewind.engine.run_rows import new_instance
from tradewind.engine.trigger_rules import Verdict
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.mapping import Length
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES, TaskState


class Unmappable(NamedTuple):
    """What becomes of a mapped task that has no element to run for."""

    state: TaskState
    reason: str


def measure(board: Board, length: Length) -> int | Unmappable:
    """The number of instances. The sources must have ended."""

    def length_of_output(task_id: str) -> int | None:
        indexes = board.by_task[task_id]
        if whole := indexes.get(NOT_MAPPED):
            return whole.output_length if whole.state is TaskState.SUCCESS else None
        return sum(each.output_length or 0 for each in indexes.values()) if indexes else None

    count = lengths.evaluate(length, length_of_output)
    if count is None:
        barren = sorted(task_id for task_id in lengths.sources_of(length) if length_of_output(task_id) is None)
        states = {each.state for task_id in barren for each in board.by_task[task_id].values()}
        state = TaskState.SKIPPED if states == {TaskState.SKIPPED} else TaskState.UPSTREAM_FAILED
        return Unmappable(state, f"It is mapped over {', '.join(barren)}, which gave no list.")
    if count > lengths.MAX_INSTANCES:
        reason = f"It would have {count:,} instances, and the limit is {lengths.MAX_INSTANCES:,}. Map over batches."
        return Unmappable(TaskState.FAILED, reason)
    return count or Unmappable(TaskState.SKIPPED, "It is mapped over an empty list.")


def fit(turn: Turn, board: Board, run: Run, task: TaskSpec) -> Unmappable | None:
    """Expand the task if its time has come, or fit it to a list that was made again. Says if it cannot be."""
    indexes = board.by_task[task.task_id]
    placeholder = indexes.get(NOT_MAPPED)
    if task.expansion is None or board.tally(next(iter(indexes.values())), Gate.SOURCES).unfinished:
        return None
    if placeholder and not _is_due(board, placeholder):
        return None
    count = measure(board, task.expansion.length)
    if isinstance(count, Unmappable):
        return count
    if count > len(indexes):
        # A group is judged whole, so that its first tasks do not run for nothing.
        together = board.graph.mapped_groups.get(task.expansion.group_id, [task.task_id])
        size = board.size + sum(max(count - len(board.by_task[each]), 0) for each in together if each in board.scope)
        if size > lengths.MAX_RUN_INSTANCES:
            reason = f"The run would have {size:,} task instances, and the limit is {lengths.MAX_RUN_INSTANCES:,}."
            return Unmappable(TaskState.FAILED, f"{reason} Map over batches.")
    for index in range(count):
        if index not in indexes:
            board.add(turn.changes, new_instance(run, task, index))
        elif indexes[index].state is TaskState.REMOVED:
            board.set_state(turn.changes, indexes[index], None)
    if placeholder:
        board.delete(turn.changes, placeholder)
    for instance in indexes.values():
        if instance.map_index >= count and instance.state is not TaskState.REMOVED:
            instance.output_length = instance.deferral = None
            board.set_state(turn.changes, instance, TaskState.REMOVED)
            turn.changes.wipe_xcoms(instance.key)
            turn.changes.stops += filter(None, [instance.attempt_id])
    return None


def _is_due(board: Board, placeholder: TaskInstance) -> bool:
    if placeholder.state in FINISHED_TASK_STATES or placeholder.attempt_id or board.is_skipped_by_branch(placeholder):
        return False
    # In a mapped group each index is judged by itself, so the task follows its partners as soon as they expand.
    partners = board.scope.intersection(board.graph.partners.get((placeholder.task_id, Gate.UPSTREAM), ()))
    if any(NOT_MAPPED not in board.by_task[task_id] for task_id in partners):
        return True
    return board.verdict(placeholder) is Verdict.RUN
