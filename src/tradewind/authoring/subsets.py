"""A copy of a DAG with only some of its tasks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import TYPE_CHECKING

from tradewind.authoring.task_group import TaskGroup

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG


def chosen_ids(
    dag: DAG, wanted: str | re.Pattern[str] | Iterable[str], *, downstream: bool, upstream: bool, direct_upstream: bool
) -> set[str]:
    """The tasks that match, the relatives that are asked for, and the setups and teardowns that they need."""
    tasks = dag.task_dict
    if isinstance(wanted, str | re.Pattern):
        matched = {task_id for task_id in tasks if re.search(wanted, task_id)}
    else:
        matched = tasks.keys() & wanted
    below = matched.union(*(tasks[each].get_flat_relative_ids() for each in matched if downstream))
    above = matched.union(*(tasks[each].get_flat_relative_ids(upstream=True) for each in matched if upstream))
    work = {each for each in below if not (tasks[each].is_setup or tasks[each].is_teardown)}
    chosen = below | above | set(_setups_and_teardowns(dag, work, above))
    return chosen.union(*(tasks[each].upstream_task_ids for each in chosen if direct_upstream))


def _setups_and_teardowns(dag: DAG, work: set[str], taken: set[str]) -> Iterator[str]:
    """Those around the work, and the teardowns of the setups that are taken anyway."""
    for setup in (task for task in dag.tasks if task.is_setup):
        served = work & setup.get_flat_relative_ids()
        teardowns = [task for task in setup.downstream_list if task.is_teardown]
        if served and not teardowns:
            yield setup.task_id
        for teardown in teardowns:
            if setup.task_id in taken or served & teardown.get_flat_relative_ids(upstream=True):
                yield from (setup.task_id, teardown.task_id)


def copy_with_only(dag: DAG, task_ids: set[str]) -> DAG:
    # Macros and filters are often modules, which cannot be copied.
    shared = (dag._collection, dag.user_defined_macros, dag.user_defined_filters, dag.parent_dag)
    twin = deepcopy(dag, {id(each): each for each in shared})
    twin.task_dict = {task_id: task for task_id, task in twin.task_dict.items() if task_id in task_ids}
    _prune(twin.task_group, task_ids)
    groups = twin.task_group.get_task_group_dict()
    for task in twin.tasks:
        task.upstream_task_ids &= task_ids
        task.downstream_task_ids &= task_ids
    for group in groups.values():
        group.upstream_task_ids &= task_ids
        group.downstream_task_ids &= task_ids
        group.upstream_group_ids.intersection_update(groups)
        group.downstream_group_ids.intersection_update(groups)
    return twin


def _prune(group: TaskGroup, task_ids: set[str]) -> None:
    for child_id, child in list(group.children.items()):
        if isinstance(child, TaskGroup):
            _prune(child, task_ids)
        if not (child.children if isinstance(child, TaskGroup) else child_id in task_ids):
            del group.children[child_id]
