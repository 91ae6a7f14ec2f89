"""Which tasks lie between a setup and its teardown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tradewind.authoring.collection import open_scopes
from tradewind.authoring.dag_limits import check_dependency_count
from tradewind.authoring.dependencies import DependencyMixin, cross_downstream
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.model.states import TriggerRule

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator


class Scope:
    """A `with setup >> teardown:` block. The tasks that are made in it are wired between the two."""

    def __init__(self, tasks: Sequence[BaseOperator]) -> None:
        if tasks and all(task.is_setup for task in tasks):
            self.setups, self.teardowns = list(tasks), _nearest(tasks, "is_teardown", upstream=False)
        elif tasks and all(task.is_teardown for task in tasks):
            self.setups, self.teardowns = _nearest(tasks, "is_setup", upstream=True), list(tasks)
        else:
            raise InvalidArgument(
                f"Only setups, or only teardowns, can open a `with` block, not {list(tasks)!r}. "
                "Mark them with as_setup() or as_teardown()."
            )
        self._members: list[BaseOperator] = []

    def add_task(self, task: DependencyMixin) -> None:
        self._members.extend(task.roots)

    def wire(self) -> None:
        if work := [task for task in self._members if not (task.is_setup or task.is_teardown)]:
            first = [task for task in work if not task.upstream_task_ids] or work[:1]
            last = [task for task in work if not task.downstream_task_ids] or work[-1:]
            cross_downstream(self.setups, first)
            cross_downstream(last, self.teardowns)


def open_scope(tasks: Sequence[BaseOperator]) -> Scope:
    open_scopes.append(scope := Scope(tasks))
    return scope


def close_scope() -> None:
    inner = open_scopes.pop()
    inner.wire()
    if open_scopes:
        outer = open_scopes[-1]
        cross_downstream([each for each in outer.setups if each not in inner.setups], inner.setups)
        cross_downstream(inner.teardowns, [each for each in outer.teardowns if each not in inner.teardowns])


class ContextWrapper(list[Any]):
    """A list of setups or of teardowns that can open a `with` block."""

    def __enter__(self) -> Scope:
        return open_scope([task for each in self for task in each.roots])

    def __exit__(self, *exception: object) -> None:
        close_scope()


def _nearest(tasks: Sequence[BaseOperator], mark: str, *, upstream: bool) -> list[BaseOperator]:
    """The closest tasks that have the mark: first in one direction, then among whatever those are wired to."""
    seen = {task.task_id for task in tasks}
    ring = [relative for task in tasks for relative in task.get_direct_relatives(upstream)]
    while ring := list({task.task_id: task for task in ring if task.task_id not in seen}.values()):
        if marked := [task for task in ring if getattr(task, mark)]:
            return marked
        seen.update(task.task_id for task in ring)
        ring = [relative for task in ring for relative in (*task.downstream_list, *task.upstream_list)]
    return []


def last_work_of(tasks: Iterable[BaseOperator]) -> list[BaseOperator]:
    """The leaves of a group. What follows a group does not wait for its teardowns, but for the work before them."""
    inside = {task.task_id: task for task in tasks}
    pending = [task for task in inside.values() if inside.keys().isdisjoint(task.downstream_task_ids)]
    seen = {task.task_id for task in pending}
    for task in pending:
        if not task.is_teardown:
            continue
        for task_id in sorted(task.upstream_task_ids & inside.keys() - seen):
            before = inside[task_id]
            only_torn_down = all(inside[each].is_teardown for each in before.downstream_task_ids & inside.keys())
            if before.is_teardown or (only_torn_down and not before.is_setup):
                seen.add(task_id)
                pending.append(before)
    return [task for task in pending if not task.is_teardown]


def indirect_relatives(tasks: Iterable[BaseOperator], edges: int) -> dict[str, list[str]]:
    """By task id, what it waits for beyond its direct upstream tasks.

    For a teardown, that is the tasks between its setups and itself. For any other task it is the setups whose
    teardown comes after it, or that have none. With the DAG's `edges`, they count towards the limit on dependencies.
    """
    found: dict[str, set[str]] = {}
    for setup in (task for task in tasks if task.is_setup):
        _check_setup(setup)
        by_id, after = setup.dag.task_dict, setup.get_flat_relative_ids()
        teardowns = [task for task in setup.downstream_list if task.is_teardown]
        in_scope = set() if teardowns else after
        for teardown in teardowns:
            between = after & teardown.get_flat_relative_ids(upstream=True)
            awaited = found.setdefault(teardown.task_id, set())
            more = between - teardown.upstream_task_ids - awaited
            awaited |= more
            edges += len(more)
            in_scope |= between
        for task_id in in_scope - setup.downstream_task_ids:
            if not by_id[task_id].is_teardown:
                found.setdefault(task_id, set()).add(setup.task_id)
                edges += 1
        check_dependency_count(setup.dag.dag_id, edges)
    return {task_id: sorted(relatives) for task_id, relatives in found.items()}


def _check_setup(setup: BaseOperator) -> None:
    if setup.is_teardown:
        raise InvalidArgument(f"{setup!r} is marked as both a setup and a teardown. Split it into two tasks.")
    for task in setup.downstream_list:
        if not task.is_teardown and task.trigger_rule != TriggerRule.ALL_SUCCESS:
            raise InvalidArgument(
                f"{task!r} comes just after the setup {setup.task_id!r}, so its trigger rule must be all_success."
            )
