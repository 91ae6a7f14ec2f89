"""Groups of tasks, which share an id prefix and defaults and are wired as one."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, Self, overload

from tradewind.authoring.arguments import copy_of_defaults, refuse_unknown, validate_key
from tradewind.authoring.collection import enclosing_group, open_dags, open_groups
from tradewind.authoring.dependencies import DependencyMixin
from tradewind.authoring.exceptions import DuplicateTaskIdFound, InvalidArgument, TaskAlreadyInTaskGroup
from tradewind.authoring.expansions import (
    ArgumentSets,
    EachSet,
    EveryCombination,
    Expansion,
    GroupArgument,
    Mappable,
    nested_mapping,
    refuse_overlap,
)
from tradewind.authoring.setup_teardown import last_work_of
from tradewind.authoring.signatures import parameters_of
from tradewind.model.nesting import MAX_DEPTH, TOO_DEEP
from tradewind.model.states import Dialect

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator
    from tradewind.authoring.dag import DAG

_NUMBERED = re.compile(r"(.*)__(\d+)")


class UsedIds:
    """The ids of one DAG's tasks and groups, which share a namespace."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._highest_number: dict[str, int] = {}

    def claim(self, node_id: str, dag_id: str) -> None:
        if node_id in self._ids:
            raise DuplicateTaskIdFound(
                f"The DAG {dag_id!r} already has a task or group with the id {node_id!r}. Give each an id of its own."
            )
        self._ids.add(node_id)
        if "__" in node_id and (match := _NUMBERED.fullmatch(node_id)):
            self._highest_number[match[1]] = max(int(match[2]), self._highest_number.get(match[1], 0))

    def unused(self, label: str, group: TaskGroup) -> str:
        """`label` if it is free in the group, or else the next of label__1, label__2 and so on."""
        if group.child_id(label) not in self._ids:
            return label
        stem = match[1] if "__" in label and (match := _NUMBERED.fullmatch(label)) else label
        return f"{stem}__{self._highest_number.get(group.child_id(stem), 0) + 1}"


class TaskGroup(DependencyMixin):
    """A `group_id` of None makes the root group, which each DAG has."""

    def __init__(
        self,
        group_id: str | None,
        prefix_group_id: bool = True,
        parent_group: TaskGroup | None = None,
        dag: DAG | None = None,
        default_args: Mapping[str, Any] | None = None,
        tooltip: str = "",
        ui_color: str = "CornflowerBlue",
        ui_fgcolor: str = "#000",
        add_suffix_on_collision: bool = False,
        *,
        group_display_name: str = "",
        doc_md: str | None = None,
    ) -> None:
        dag = dag or (parent_group.dag if parent_group else open_dags[-1] if open_dags else None)
        if dag is None:
            raise InvalidArgument(f"The group {group_id!r} has no DAG. Make it inside `with DAG(...)`, or pass dag=.")
        self.dag: DAG = dag
        self.prefix_group_id = prefix_group_id
        self.default_args = copy_of_defaults(default_args)
        self.tooltip, self.ui_color, self.ui_fgcolor = tooltip, ui_color, ui_fgcolor
        self.group_display_name, self.doc_md = group_display_name, doc_md
        self.children: dict[str, BaseOperator | TaskGroup] = {}
        self.parent_group: TaskGroup | None = None
        self._depth = 0
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        self.upstream_group_ids: set[str | None] = set()
        self.downstream_group_ids: set[str | None] = set()
        self._sources: list[DependencyMixin] = []
        # What its tasks are mapped over, and the id of the group, this or one around it, that maps them.
        self.expansion: Expansion | None = None
        self.mapping_group_id: str | None = None
        self.group_id = self._own_id = group_id
        if group_id is not None:
            self._join(parent_group or enclosing_group(dag) or dag.task_group, group_id, add_suffix_on_collision)

    def _join(self, parent: TaskGroup, own_id: str, add_suffix_on_collision: bool) -> None:
        # An id that prefixes no task is only ever shown, so it may be any text.
        if self.prefix_group_id or not own_id or not isinstance(own_id, str):
            validate_key(own_id, 200, what="group id")
        if parent.dag is not self.dag:
            raise InvalidArgument(f"The group {own_id!r} and its parent_group are in different DAGs.")
        self._depth = parent._depth + 1
        if self._depth > MAX_DEPTH:
            raise InvalidArgument(f"The group {own_id!r} {TOO_DEEP}")
        self._own_id = self.dag.used_ids.unused(own_id, parent) if add_suffix_on_collision else own_id
        self.group_id = parent.child_id(self._own_id)
        self.dag.used_ids.claim(self.group_id, self.dag.dag_id)
        self.default_args = parent.default_args | self.default_args
        self.parent_group = parent
        self.expansion, self.mapping_group_id = parent.expansion, parent.mapping_group_id
        parent.children[self.group_id] = self

    def __repr__(self) -> str:
        return f"<TaskGroup: {self.group_id}>"

    def __enter__(self) -> Self:
        open_groups.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        open_groups.pop()

    def __iter__(self) -> Iterator[BaseOperator]:
        """Its tasks, with those of the groups inside it."""
        for child in self.children.values():
            if isinstance(child, TaskGroup):
                yield from child
            else:
                yield child

    iter_tasks = __iter__

    @property
    def node_id(self) -> str | None:
        return self.group_id

    @property
    def dag_id(self) -> str:
        return self.dag.dag_id

    @property
    def label(self) -> str | None:
        return self.group_display_name or self._own_id

    @property
    def is_root(self) -> bool:
        return self.group_id is None

    @property
    def task_group(self) -> TaskGroup | None:
        return self.parent_group

    @property
    def roots(self) -> list[BaseOperator]:
        tasks = {task.task_id: task for task in self}
        return [task for task in tasks.values() if tasks.keys().isdisjoint(task.upstream_task_ids)]

    @property
    def leaves(self) -> list[BaseOperator]:
        return last_work_of(self)

    @property
    def stand_ins_for_leaves(self) -> list[BaseOperator]:
        """In Airflow 2 an empty group breaks the chain that it is in. From 3, what came before it leads on."""
        if self.dag.dialect is Dialect.AIRFLOW_2:
            return []
        tasks: list[BaseOperator] = []
        sources = list(self._sources)
        for source in sources:
            tasks += (leaves := source.leaves)
            if not leaves and isinstance(source, TaskGroup):
                sources += [each for each in source._sources if each not in sources]
        return tasks

    def update_relative(self, other: DependencyMixin, upstream: bool = True) -> None:
        if upstream:
            self._sources.append(other)
        if isinstance(other, TaskGroup):
            (self.upstream_group_ids if upstream else self.downstream_group_ids).add(other.group_id)
        elif upstream:
            self.upstream_task_ids.update(task.task_id for task in other.leaves)
        else:
            self.downstream_task_ids.update(task.task_id for task in other.roots)

    def get_roots(self) -> Iterator[BaseOperator]:
        return iter(self.roots)

    def get_leaves(self) -> Iterator[BaseOperator]:
        return iter(self.leaves)

    def add(self, task: BaseOperator) -> BaseOperator:
        """Take in a task, which keeps its id. Inside a group's `with` block it may come from another group."""
        old = task.task_group
        if old is not None and old is not self:
            if not (old.is_root or open_groups):
                raise TaskAlreadyInTaskGroup(f"The task {task.task_id!r} is already in the group {old.group_id!r}.")
            del old.children[task.task_id]
        task.task_group = self
        self.children[task.task_id] = task
        return task

    def child_id(self, label: str) -> str:
        return f"{self.group_id}.{label}" if self.group_id and self.prefix_group_id else label

    def get_child_by_label(self, label: str) -> BaseOperator | TaskGroup:
        return self.children[self.child_id(label)]

    __getitem__ = get_child_by_label

    def has_task(self, task: BaseOperator) -> bool:
        return any(each.task_id == task.task_id for each in self)

    def get_task_group_dict(self) -> dict[str | None, TaskGroup]:
        """This group and all inside it, by id."""
        groups: dict[str | None, TaskGroup] = {self.group_id: self}
        for child in self.children.values():
            if isinstance(child, TaskGroup):
                groups |= child.get_task_group_dict()
        return groups

    def topological_sort(self) -> list[BaseOperator | TaskGroup]:
        """Its children, each after those that it waits for, and otherwise in the order in which they were made."""
        position = {task.task_id: at for at, task in enumerate(self.dag.topological_sort())}
        tasks = {key: list(child) if isinstance(child, TaskGroup) else [child] for key, child in self.children.items()}
        holder = {task.task_id: key for key, inside in tasks.items() for task in inside}
        waiting = {
            key: {holder[each] for task in inside for each in task.upstream_task_ids if each in holder} - {key}
            for key, inside in tasks.items()
        }
        order: list[BaseOperator | TaskGroup] = []
        while waiting:
            placed = len(order)
            for key in list(waiting):
                if waiting.keys().isdisjoint(waiting[key]):
                    del waiting[key]
                    order.append(self.children[key])
            if len(order) == placed:
                # A path that leaves a group and comes back is no cycle of tasks, but no order of children fits it.
                groups = [key for key in waiting if isinstance(self.children[key], TaskGroup)]
                waiting[min(groups, key=lambda key: min(position[task.task_id] for task in tasks[key]))].clear()
        return order


class MappedTaskGroup(TaskGroup):
    """What `expand` makes of a function under `@task_group`."""


class TaskGroupFactory:
    """A function under `@task_group`. Each call runs it inside a new group."""

    def __init__(
        self, function: Callable[..., Any], group_arguments: Mapping[str, Any], fixed: Mapping[str, Any] | None = None
    ) -> None:
        update_wrapper(self, function, updated=())
        self.function = function
        self._fixed = dict(fixed or ())
        self._group_arguments = {"group_id": function.__name__, "add_suffix_on_collision": True, **group_arguments}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """What the function returns, so that it can choose what is wired; otherwise the group."""
        return self._make(None, args, kwargs)

    def _make(self, expansion: Expansion | None, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        kind = TaskGroup if expansion is None else MappedTaskGroup
        with kind(**self._group_arguments) as group:
            if expansion is not None:
                if group.expansion is not None:
                    raise nested_mapping(f"The group {group.group_id!r}")
                group.expansion, group.mapping_group_id = expansion, group.group_id
            group.tooltip = group.tooltip or self.function.__doc__ or ""
            result = self.function(*args, **{**self._fixed, **kwargs})
        if expansion is not None:
            group.set_upstream(expansion.producers)
        return group if result is None else result

    def override(self, **kwargs: Any) -> TaskGroupFactory:
        return TaskGroupFactory(self.function, self._group_arguments | kwargs, self._fixed)

    def partial(self, **kwargs: Any) -> TaskGroupFactory:
        """With these arguments fixed for every map index."""
        self._check_names(kwargs)
        return TaskGroupFactory(self.function, self._group_arguments, self._fixed | kwargs)

    def expand(self, **kwargs: Mappable) -> Any:
        """A group whose tasks all run once for each combination of the lists' items."""
        self._check_names(kwargs)
        expansion = EveryCombination(kwargs)
        return self._make(expansion, (), {name: GroupArgument(expansion, name) for name in kwargs})

    def expand_kwargs(self, kwargs: ArgumentSets) -> Any:
        """A group whose tasks all run once for each dict of arguments."""
        expansion, arguments = EachSet(kwargs), {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise InvalidArgument(f"expand_kwargs() cannot fill `{parameter}` of a group. Name each parameter.")
            if name not in self._fixed:
                default = () if parameter.default is parameter.empty else (parameter.default,)
                arguments[name] = GroupArgument(expansion, name, default)
        return self._make(expansion, (), arguments)

    def _check_names(self, arguments: Mapping[str, Any]) -> None:
        refuse_overlap(self._fixed, arguments)
        parameters = parameters_of(self.function)
        if not parameters.takes_any_keyword and (unknown := arguments.keys() - parameters.by_keyword):
            refuse_unknown(f"{self.function.__name__}()", unknown, parameters.by_keyword)


@overload
def task_group(python_callable: Callable[..., Any], **kwargs: Any) -> TaskGroupFactory: ...
@overload
def task_group(
    python_callable: str | None = None, **kwargs: Any
) -> Callable[[Callable[..., Any]], TaskGroupFactory]: ...
def task_group(python_callable: Callable[..., Any] | str | None = None, **kwargs: Any) -> Any:
    """Turn a function that makes tasks into one that makes a group of them. It takes TaskGroup's arguments."""
    if callable(python_callable):
        return TaskGroupFactory(python_callable, kwargs)
    if python_callable is not None:
        kwargs["group_id"] = python_callable
    return lambda function: TaskGroupFactory(function, kwargs)
