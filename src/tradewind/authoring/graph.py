"""Order and reach in a DAG's graph, without recursion: a chain may be ten thousand tasks long."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from tradewind.authoring.exceptions import AirflowDagCycleException

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator
    from tradewind.authoring.dag import DAG

_MOST_NAMES_SHOWN = 20


def in_topological_order(dag: DAG) -> list[BaseOperator]:
    """Each task after all its upstream ones. One graph always gives one order, whatever the hash seed."""
    tasks = dag.task_dict
    waiting_for = {task_id: len(task.upstream_task_ids) for task_id, task in tasks.items()}
    order = [tasks[task_id] for task_id in sorted(tasks) if not waiting_for[task_id]]
    for task in order:
        for task_id in sorted(task.downstream_task_ids):
            waiting_for[task_id] -= 1
            if not waiting_for[task_id]:
                order.append(tasks[task_id])
    if len(order) < len(tasks):
        cycle = _a_cycle(tasks, {task_id for task_id, count in waiting_for.items() if count})
        if len(cycle) > _MOST_NAMES_SHOWN:
            cycle[_MOST_NAMES_SHOWN - 2 : -2] = ["..."]
        raise AirflowDagCycleException(
            f"The DAG {dag.dag_id!r} has a cycle: {' >> '.join(cycle)}. Remove one of these dependencies."
        )
    return order


def _a_cycle(tasks: Mapping[str, BaseOperator], stuck: set[str]) -> list[str]:
    # Every stuck task has a stuck upstream one, so walking upstream must come round.
    position: dict[str, int] = {}
    task_id = min(stuck)
    while task_id not in position:
        position[task_id] = len(position)
        task_id = min(tasks[task_id].upstream_task_ids & stuck)
    return [task_id, *reversed(list(position)[position[task_id] :])]


def tree_lines(dag: DAG) -> Iterator[str]:
    """Each task, indented under each of its upstream ones."""
    roots = [task for task in in_topological_order(dag) if not task.upstream_task_ids]
    pending = [(task, 0) for task in reversed(roots)]
    while pending:
        task, depth = pending.pop()
        yield f"{'    ' * depth}{task!r}"
        pending += [(each, depth + 1) for each in reversed(task.downstream_list)]


def reachable_weights(
    order: Sequence[BaseOperator], relatives: Callable[[BaseOperator], Collection[str]]
) -> dict[str, int]:
    """Each task's weight plus that of every task it reaches, counted once. In `order`, relatives come first.

    Sets of tasks are the bits of an integer. Their weights are summed one binary digit at a time, so the cost
    does not grow with the number of different weights. A set is as long as its last member's position, so each is
    kept without its own task, and only until the last task that needs it.
    """
    lowest = min((task.priority_weight for task in order), default=0)
    having_digit: dict[int, int] = {}
    # A task's position, and the tasks that it reaches.
    reach: dict[str, tuple[int, int]] = {}
    readers = Counter(task_id for task in order for task_id in relatives(task))
    totals: dict[str, int] = {}
    for position, task in enumerate(order):
        excess = task.priority_weight - lowest
        for digit in range(excess.bit_length()):
            if excess >> digit & 1:
                having_digit[digit] = having_digit.get(digit, 0) | 1 << position
        nearest, members = relatives(task), 0
        for task_id in nearest:
            its_position, its_members = reach[task_id]
            members |= its_members | 1 << its_position
            readers[task_id] -= 1
            if not readers[task_id]:
                del reach[task_id]
        if len(nearest) <= 1:
            total = task.priority_weight + sum(totals[task_id] for task_id in nearest)
        else:
            total = task.priority_weight + lowest * members.bit_count()
            total += sum((members & having).bit_count() << digit for digit, having in having_digit.items())
        totals[task.task_id] = total
        if readers[task.task_id]:
            reach[task.task_id] = position, members
    return totals


def test_cycle(dag: DAG) -> None:
    """Airflow 2.0's name for `check_cycle`."""
    in_topological_order(dag)


# Or pytest would take it for a test of each module that imports it.
test_cycle.__test__ = False  # type: ignore[attr-defined]
