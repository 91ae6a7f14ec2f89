"""A task's output, as something to pass to another task while the DAG is being built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tradewind.authoring.arguments import NOTSET, Unsupported
from tradewind.authoring.dependencies import DependencyMixin
from tradewind.authoring.exceptions import InvalidArgument, XComNotFound
from tradewind.authoring.templater import ResolveMixin, nested_template_fields
from tradewind.model.runs import RETURN_VALUE_KEY

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

_SCALARS = frozenset({str, int, float, bool, type(None)})


class XComArg(ResolveMixin, DependencyMixin):
    map = Unsupported("dynamic task mapping")
    zip = Unsupported("dynamic task mapping")
    concat = Unsupported("dynamic task mapping")
    as_setup = Unsupported("setup and teardown tasks")
    as_teardown = Unsupported("setup and teardown tasks")

    def __init__(self, operator: BaseOperator, key: str = RETURN_VALUE_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self.operator]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self.operator]

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str):
            raise InvalidArgument(
                f"The output of {self.operator.task_id!r} can be indexed only by an XCom's key, not by {key!r}. "
                "Pass the whole output, and index it inside the task that takes it."
            )
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"The output of {self.operator.task_id!r} has no value until the task runs, so it cannot be looped over "
            "or unpacked here. Pass it to a task, and do that there."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, XComArg) and self.operator is other.operator and self.key == other.key

    def __hash__(self) -> int:
        return hash((id(self.operator), self.key))

    def __repr__(self) -> str:
        key = "" if self.key == RETURN_VALUE_KEY else f", {self.key!r}"
        return f"XComArg({self.operator!r}{key})"

    def __str__(self) -> str:
        """A template that pulls the value, so that an output can stand in an f-string."""
        arguments = f"task_ids={self.operator.task_id!r}, dag_id={self.operator.dag_id!r}, key={self.key!r}"
        return "{{ task_instance.xcom_pull(" + arguments + ") }}"

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti, task_id = context["ti"], self.operator.task_id
        value = ti.xcom_pull(task_ids=task_id, key=self.key, default=NOTSET)
        if value is not NOTSET:
            return value
        if getattr(ti, "is_preview", False) is True:
            return self
        if self.key == RETURN_VALUE_KEY or self.operator.multiple_outputs:
            return None
        raise XComNotFound(ti.dag_id, task_id, self.key)


def producers_in(value: object) -> list[BaseOperator]:
    """The tasks whose outputs occur anywhere in the value of a template field."""
    producers = []
    seen: set[int] = set()
    pending = [value]
    for each in pending:
        if type(each) in _SCALARS or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, XComArg):
            producers.append(each.operator)
        elif isinstance(each, dict):
            pending.extend(each.values())
        elif isinstance(each, (list, tuple, set)):
            pending.extend(each)
        else:
            pending.extend(getattr(each, name, None) for name in nested_template_fields(each))
    return producers
