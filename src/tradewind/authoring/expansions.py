"""What a task or a group is mapped over, and which arguments each map index gets."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tradewind.authoring.exceptions import AirflowException, InvalidArgument
from tradewind.authoring.masking import redact
from tradewind.authoring.sequences import is_mappable, items_of
from tradewind.authoring.templater import ResolveMixin
from tradewind.authoring.xcom_arg import XComArg, producers_in
from tradewind.model.mapping import FixedLength, Length, ProductLength

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

Mappable: TypeAlias = "XComArg | Sequence[Any] | dict[Any, Any]"
ArgumentSets: TypeAlias = "XComArg | Sequence[XComArg | Mapping[str, Any]]"

_LONGEST_LABEL = 250


class Share(NamedTuple):
    """One map index's part of an expansion."""

    arguments: dict[str, Any]
    # Those of the arguments' values that tasks made. They are data, and never rendered as templates.
    data: list[Any]
    # How many indexes there are.
    total: int


class Expansion:
    """Each axis is a list. There is one map index for each way of taking one item from every axis."""

    def __init__(self, axes: Sequence[Any]) -> None:
        self._axes = axes
        lengths = tuple(axis.map_length() if isinstance(axis, XComArg) else FixedLength(len(axis)) for axis in axes)
        self.length: Length = lengths[0] if len(lengths) == 1 else ProductLength(lengths)
        self.sources = [task for axis in axes if isinstance(axis, XComArg) for task in axis.roots]
        self.producers = producers_in(list(axes))
        for source in self.sources:
            source.is_mapped_over = True

    def share(self, context: Mapping[str, Any]) -> Share:
        ti = context["ti"]
        if ti.share is None:
            ti.share = self._share_at(ti.map_index, context)
        share: Share = ti.share
        return share

    def _share_at(self, index: int, context: Mapping[str, Any]) -> Share:
        if index < 0:
            raise AirflowException("The task is mapped, so it runs only for a map index. Give one with --map-index.")
        axes = [_items(axis, context) for axis in self._axes]
        total = prod(map(len, axes))
        if index >= total:
            raise AirflowException(f"The task is mapped over {total} items, so it has no map index {index}.")
        chosen: list[Any] = []
        for items in reversed(axes):
            index, position = divmod(index, len(items))
            chosen.insert(0, items[position])
        data: list[Any] = []
        return Share(self._arguments(chosen, context, data), data, total)

    def _arguments(self, chosen: Sequence[Any], context: Mapping[str, Any], data: list[Any]) -> dict[str, Any]:
        raise NotImplementedError

    def label(self, context: Mapping[str, Any]) -> str | None:
        """The index's arguments in short. None if they cannot be had, which the task reports if it needs them."""
        short = reprlib.Repr()
        short.maxstring = short.maxother = 80
        with suppress(Exception):
            # Masked first, since a secret that has been cut short is no longer recognised.
            arguments = redact(self.share(context).arguments)
            return as_label(", ".join(f"{name}={short.repr(value)}" for name, value in arguments.items()))
        return None


class EveryCombination(Expansion):
    """`expand(x=[...], y=[...])`"""

    def __init__(self, lists: Mapping[str, Any]) -> None:
        if not lists:
            raise InvalidArgument("expand() needs something to map over, as in expand(name=['a', 'b']).")
        for name, value in lists.items():
            if isinstance(value, GroupArgument):
                raise nested_mapping(f"The argument `{name}`")
            if not isinstance(value, XComArg) and not is_mappable(value):
                raise InvalidArgument(
                    f"expand() maps over a list, a dict or a task's output, but `{name}` is a {type(value).__name__}. "
                    "Make it a list or, if every index gets the same value, pass it to partial()."
                )
        super().__init__(list(lists.values()))
        self._names = list(lists)

    def _arguments(self, chosen: Sequence[Any], context: Mapping[str, Any], data: list[Any]) -> dict[str, Any]:
        data.extend(item for item, axis in zip(chosen, self._axes, strict=True) if isinstance(axis, XComArg))
        return {name: _resolved(item, context, data) for name, item in zip(self._names, chosen, strict=True)}


class EachSet(Expansion):
    """`expand_kwargs([{...}, {...}])`. As in Airflow, the values are templates even if a task made the list."""

    def __init__(self, sets: ArgumentSets) -> None:
        is_list = isinstance(sets, Sequence) and all(isinstance(each, XComArg | Mapping) for each in sets)
        if not (is_list or isinstance(sets, XComArg)):
            raise InvalidArgument(f"expand_kwargs() takes a list of dicts or a task's output, not {sets!r}.")
        super().__init__([sets])

    def _arguments(self, chosen: Sequence[Any], context: Mapping[str, Any], data: list[Any]) -> dict[str, Any]:
        arguments = _resolved(chosen[0], context, [])
        if not isinstance(arguments, Mapping) or not all(isinstance(name, str) for name in arguments):
            raise ValueError(
                f"expand_kwargs() needs each item to be a dict with strings as keys, not {reprlib.repr(arguments)}."
            )
        return {name: _resolved(value, context, data) for name, value in arguments.items()}


class GroupArgument(ResolveMixin):
    """What the function of a mapped group gets for an argument. It has a value only inside a task of that group."""

    def __init__(self, expansion: Expansion, name: str, default: Sequence[Any] = ()) -> None:
        self._expansion, self._name, self._default = expansion, name, default

    def __repr__(self) -> str:
        return f"<mapped argument {self._name}>"

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        return ((task, task.output.key) for task in self._expansion.producers)

    def resolve(self, context: Mapping[str, Any]) -> Any:
        if context["ti"].task.expansion is not self._expansion:
            raise AirflowException(f"`{self._name}` belongs to a mapped group, so only its tasks can take it.")
        arguments = self._expansion.share(context).arguments
        if self._name in arguments:
            return _with_outputs(arguments[self._name], context)
        if not self._default:
            raise AirflowException(f"The group needs `{self._name}`, which this item of expand_kwargs() lacks.")
        return self._default[0]


def nested_mapping(what: str) -> InvalidArgument:
    return InvalidArgument(
        f"{what} is mapped inside a mapped group, and mapping cannot be nested. Map over one flat list instead."
    )


def refuse_overlap(fixed: Mapping[str, Any], mapped: Mapping[str, Any]) -> None:
    if both := fixed.keys() & mapped.keys():
        raise InvalidArgument(f"`{min(both)}` is given twice: as a fixed argument and as a mapped one. Keep one.")


def as_label(text: str) -> str:
    line = " ".join(text.replace("\0", " ").split()).encode(errors="backslashreplace").decode()
    return line if len(line) <= _LONGEST_LABEL else f"{line[: _LONGEST_LABEL - 3]}..."


def _items(axis: Any, context: Mapping[str, Any]) -> Sequence[Any]:
    if not isinstance(axis, XComArg):
        return items_of(axis)
    if context["ti"].is_preview and isinstance(axis.resolve(context), XComArg):
        raise AirflowException(f"The task is mapped over {axis!r}, which has no value in this run. Run that first.")
    return axis.as_sequence(context)


def _resolved(item: Any, context: Mapping[str, Any], data: list[Any]) -> Any:
    if isinstance(item, ResolveMixin):
        item = item.resolve(context)
        data.append(item)
    return item


def _with_outputs(value: Any, context: Mapping[str, Any]) -> Any:
    """A group's argument is not rendered, so outputs inside a list or a dict that the file wrote are resolved here."""
    if isinstance(value, ResolveMixin):
        return value.resolve(context)
    if type(value) is dict:
        return {key: _with_outputs(each, context) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_outputs(each, context) for each in value)
    return value
