"""Edges: `>>` and `<<`, labels, and the functions that wire many tasks at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from tradewind.authoring.exceptions import InvalidArgument

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

Linkable: TypeAlias = "DependencyMixin | Sequence[DependencyMixin]"
LinkableT = TypeVar("LinkableT", bound=Linkable)


class DependencyMixin:
    """Whatever can stand beside `>>`: a task, its output, a group or a label."""

    @property
    def stand_ins_for_leaves(self) -> Sequence[BaseOperator]:
        """Where an edge out of this starts if it holds no task."""
        return ()

    def update_relative(self, other: DependencyMixin, upstream: bool = True) -> None:
        """Hear of being wired to `other`. Only a group keeps that, as a task has its edges."""

    @property
    def roots(self) -> Sequence[BaseOperator]:
        """The tasks at which an edge into this arrives."""
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        """The tasks from which an edge out of this starts."""
        raise NotImplementedError

    def set_downstream(self, task_or_task_list: Linkable, edge_modifier: EdgeModifier | None = None) -> None:
        for other in _each(task_or_task_list):
            _link(self, other, edge_modifier)

    def set_upstream(self, task_or_task_list: Linkable, edge_modifier: EdgeModifier | None = None) -> None:
        for other in _each(task_or_task_list):
            _link(other, self, edge_modifier)

    def __rshift__(self, other: LinkableT) -> LinkableT:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: LinkableT) -> LinkableT:
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Sequence[DependencyMixin]) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Sequence[DependencyMixin]) -> Self:
        self.set_downstream(other)
        return self


class EdgeModifier(DependencyMixin):
    """A label on the edges between all that is wired into it and all that is wired out of it."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self.sources: list[DependencyMixin] = []
        self.targets: list[DependencyMixin] = []

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [task for target in self.targets for task in target.roots]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [task for source in self.sources for task in source.leaves]


def Label(label: str) -> EdgeModifier:
    return EdgeModifier(label)


def chain(*tasks: Linkable) -> None:
    """Wire each to the next. Two lists in a row are wired item by item."""
    for before, after in pairwise(tasks):
        if isinstance(before, DependencyMixin) or isinstance(after, DependencyMixin):
            cross_downstream(before, after)
            continue
        sources, targets = _each(before), _each(after)
        if len(sources) != len(targets):
            raise InvalidArgument(
                f"chain() pairs up neighbouring lists, but these have {len(sources)} and {len(targets)} items. "
                "To wire each to all, use chain_linear()."
            )
        for source, target in zip(sources, targets, strict=True):
            cross_downstream(source, target)


def chain_linear(*elements: Linkable) -> None:
    """Wire all of each element to all of the next."""
    if len(elements) < 2:
        raise InvalidArgument("chain_linear() needs two or more arguments. To pass a list of them, write *tasks.")
    for before, after in pairwise(elements):
        cross_downstream(before, after)


def cross_downstream(from_tasks: Linkable, to_tasks: Linkable) -> None:
    targets = _each(to_tasks)
    for source in _each(from_tasks):
        source.set_downstream(targets)


def _each(linkable: object) -> Sequence[DependencyMixin]:
    if isinstance(linkable, DependencyMixin):
        return (linkable,)
    items: list[Any] = [*linkable] if isinstance(linkable, Iterable) and not isinstance(linkable, str) else [linkable]
    for item in items:
        if not isinstance(item, DependencyMixin):
            hint = " Call it first, as in `extract() >> load()`." if callable(item) else ""
            raise InvalidArgument(f"Only tasks, their outputs, groups and labels can be wired, not {item!r}.{hint}")
    return items


def _link(source: DependencyMixin, target: DependencyMixin, label: EdgeModifier | None) -> None:
    if isinstance(target, EdgeModifier):
        target.sources.append(source)
        label = target
    if isinstance(source, EdgeModifier):
        source.targets.append(target)
        label = source
    source.update_relative(target, upstream=False)
    target.update_relative(source)
    roots = target.roots
    for upstream in source.leaves or source.stand_ins_for_leaves:
        for downstream in roots:
            add_edge(upstream, downstream)
            if label is not None:
                upstream.dag.set_edge_info(upstream.task_id, downstream.task_id, {"label": label.label})


def add_edge(upstream: BaseOperator, downstream: BaseOperator) -> None:
    """A task that has no DAG yet joins that of the other."""
    first, second = upstream._dag, downstream._dag
    if first is None:
        if second is None:
            raise InvalidArgument(
                f"Neither {upstream.task_id!r} nor {downstream.task_id!r} is in a DAG, so they cannot be wired. "
                "Make them inside `with DAG(...)`, or pass dag=."
            )
        second.add_task(upstream)
    elif second is None:
        first.add_task(downstream)
    elif first is not second:
        raise InvalidArgument(
            f"{upstream.task_id!r} is in the DAG {first.dag_id!r} and {downstream.task_id!r} in {second.dag_id!r}. "
            "Only tasks of one DAG can be wired."
        )
    upstream.downstream_task_ids.add(downstream.task_id)
    downstream.upstream_task_ids.add(upstream.task_id)
