"""A task's output, as something to pass to another task while the DAG is being built."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from tradewind.authoring.arguments import NOTSET
from tradewind.authoring.dependencies import DependencyMixin
from tradewind.authoring.exceptions import InvalidArgument, XComNotFound
from tradewind.authoring.map_sources import items_of_result, results_of_indexes
from tradewind.authoring.sequences import LazySequence, concatenated, items_of, zipped
from tradewind.authoring.setup_teardown import Scope, close_scope, open_scope
from tradewind.authoring.templater import ResolveMixin, nested_template_fields
from tradewind.model.mapping import Length, OutputLength, SumLength, ZipLength
from tradewind.model.runs import RETURN_VALUE_KEY
from tradewind.model.states import Dialect

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

_SCALARS = frozenset({str, int, float, bool, type(None)})


class XComArg(ResolveMixin, DependencyMixin):
    def __init__(self, operator: BaseOperator, key: str = RETURN_VALUE_KEY) -> None:
        self.operator = operator
        self.key = key

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        yield self.operator, self.key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [operator for operator, _ in self.iter_references()]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return self.roots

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
            "or unpacked here. Pass it to a task, or map a task over it with .expand()."
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is XComArg and self.operator is other.operator and self.key == other.key

    def __hash__(self) -> int:
        return hash((id(self.operator), self.key))

    def __repr__(self) -> str:
        key = "" if self.key == RETURN_VALUE_KEY else f", {self.key!r}"
        return f"XComArg({self.operator!r}{key})"

    def __str__(self) -> str:
        """A template that pulls the value, so that an output can stand in an f-string."""
        arguments = f"task_ids={self.operator.task_id!r}, dag_id={self.operator.dag_id!r}, key={self.key!r}"
        return "{{ task_instance.xcom_pull(" + arguments + ") }}"

    def as_setup(self) -> Self:
        for operator in self.roots:
            operator.as_setup()
        return self

    def as_teardown(
        self,
        *,
        setups: DependencyMixin | Iterable[DependencyMixin] | None = None,
        on_failure_fail_dagrun: bool | None = None,
    ) -> Self:
        for operator in self.roots:
            operator.as_teardown(setups=setups, on_failure_fail_dagrun=on_failure_fail_dagrun)
        return self

    def __enter__(self) -> Scope:
        return open_scope(self.roots)

    def __exit__(self, *exception: object) -> None:
        close_scope()

    def map(self, f: Callable[[Any], Any]) -> XComArg:
        """Each item put through `f`, which runs in the task that takes the item."""
        if not callable(f) or hasattr(f, "operator_class"):
            raise InvalidArgument(f"map() takes a plain function, not {f!r}. To map a task, use its .expand().")
        return _Transformed(self, f)

    def zip(self, *others: XComArg, fillvalue: Any = NOTSET) -> XComArg:
        return _Zipped((self, *others), fillvalue)

    def concat(self, *others: XComArg) -> XComArg:
        return _Concatenated((self, *others))

    def map_length(self) -> Length:
        """How many items `as_sequence` will give."""
        if self.key != RETURN_VALUE_KEY:
            raise InvalidArgument(
                f"Only a task's return value can be mapped over, not the key {self.key!r} of {self.operator!r}. "
                "Pass that key to a task that returns it."
            )
        return OutputLength(self.operator.task_id)

    def as_sequence(self, context: Mapping[str, Any]) -> Sequence[Any]:
        """The value as a sequence. Only the items that are read are fetched."""
        ti, task_id = context["ti"], self.operator.task_id

        def whole() -> Sequence[Any]:
            return items_of(self.resolve(context))

        if self.key != RETURN_VALUE_KEY:
            return whole()
        if self.operator.expansion is None:
            return items_of_result(ti, task_id, whole)
        return results_of_indexes(ti, task_id) if self._spans_indexes(ti) else whole()

    def _spans_indexes(self, ti: Any) -> bool:
        expansion = self.operator.expansion
        return expansion is not None and expansion is not ti.task.expansion

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti, task_id = context["ti"], self.operator.task_id
        if self.operator.expansion is None:
            value = ti.xcom_pull(task_ids=task_id, key=self.key, default=NOTSET)
        elif self._spans_indexes(ti):
            value = ti.pull_every_index(task_id, self.key)
            if not value and (ti.is_preview or ti.dag_run.record.dialect is Dialect.AIRFLOW_2):
                value = NOTSET
        else:
            value = ti.xcom_pull(task_ids=task_id, key=self.key, default=NOTSET, map_indexes=ti.map_index)
        if value is not NOTSET:
            return value
        if getattr(ti, "is_preview", False) is True:
            return self
        if self.key == RETURN_VALUE_KEY or self.operator.multiple_outputs:
            return None
        raise XComNotFound(ti.dag_id, task_id, self.key)


class _Derived(XComArg):
    """A sequence made from the items of other outputs."""

    def __init__(self, parts: Sequence[XComArg]) -> None:
        for part in parts:
            if not isinstance(part, XComArg):
                raise InvalidArgument(f"zip() and concat() take tasks' outputs, not {part!r}. Return it from a task.")
        super().__init__(parts[0].operator, parts[0].key)
        self._parts = parts

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        for part in self._parts:
            yield from part.iter_references()

    def __getitem__(self, key: str) -> XComArg:
        raise InvalidArgument("The result of map(), zip() or concat() has no keys. Index it inside a task.")

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__.removeprefix('_')}({', '.join(map(repr, self._parts))})"

    __str__ = __repr__

    def resolve(self, context: Mapping[str, Any]) -> Any:
        if context["ti"].is_preview and any(isinstance(part.resolve(context), XComArg) for part in self._parts):
            return self
        return self.as_sequence(context)


class _Transformed(_Derived):
    def __init__(self, source: XComArg, transform: Callable[[Any], Any]) -> None:
        super().__init__((source,))
        self._transform = transform

    def map_length(self) -> Length:
        return self._parts[0].map_length()

    def as_sequence(self, context: Mapping[str, Any]) -> Sequence[Any]:
        source = self._parts[0].as_sequence(context)
        return LazySequence(len(source), lambda at: self._transform(source[at]))


class _Zipped(_Derived):
    def __init__(self, parts: Sequence[XComArg], fill: object) -> None:
        super().__init__(parts)
        self._fill = fill

    def map_length(self) -> Length:
        return ZipLength(tuple(part.map_length() for part in self._parts), longest=self._fill is not NOTSET)

    def as_sequence(self, context: Mapping[str, Any]) -> Sequence[Any]:
        return zipped(
            [part.as_sequence(context) for part in self._parts], longest=self._fill is not NOTSET, fill=self._fill
        )


class _Concatenated(_Derived):
    def map_length(self) -> Length:
        return SumLength(tuple(part.map_length() for part in self._parts))

    def as_sequence(self, context: Mapping[str, Any]) -> Sequence[Any]:
        return concatenated([part.as_sequence(context) for part in self._parts])


if TYPE_CHECKING:

    class Output(XComArg, Any):  # type: ignore[misc]
        """To a type checker, an output may stand for an argument of any type."""

else:
    Output = XComArg


def producers_in(value: object) -> list[BaseOperator]:
    """The tasks whose outputs occur anywhere in the value of a template field."""
    producers: list[BaseOperator] = []
    seen: set[int] = set()
    pending = [value]
    for each in pending:
        if type(each) in _SCALARS or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, ResolveMixin):
            producers.extend(operator for operator, _ in each.iter_references())
        elif isinstance(each, dict):
            pending.extend(each.values())
        elif isinstance(each, (list, tuple, set)):
            pending.extend(each)
        else:
            pending.extend(getattr(each, name, None) for name in nested_template_fields(each))
    return producers
