"""A task that runs once for each item of a list. Its operator is constructed only in the process of a map index."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from tradewind.authoring.arguments import refuse_unknown
from tradewind.authoring.base_operator import OLD_SWITCHES, BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.dependencies import add_edge
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.expansions import (
    ArgumentSets,
    EachSet,
    EveryCombination,
    Expansion,
    Mappable,
    nested_mapping,
    refuse_overlap,
)
from tradewind.authoring.signatures import arguments_of, parameters_of
from tradewind.authoring.xcom_arg import producers_in

_COMMON_ARGUMENTS = parameters_of(BaseOperator.__init__).by_keyword - {"self"}
_arguments_of = lru_cache(maxsize=256)(arguments_of)
_NEVER_MAPPED = frozenset({"task_id", "dag", "task_group", "default_args"})
_SHOWN_AS_THE_CLASS_IS = (
    "custom_operator_name",
    "inherits_from_empty_operator",
    "operator_extra_links",
    "template_ext",
    "template_fields",
    "ui_color",
    "ui_fgcolor",
)


class MappedOperator(BaseOperator):
    is_mapped = True
    _as_made: Mapping[str, Any] = {}

    def __init__(
        self, *, _of: type[BaseOperator], _fixed: Mapping[str, Any], _over: Expansion, _strict: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if self.expansion is not None:
            raise nested_mapping(f"The task {self.task_id!r}")
        self._class, self._is_strict = _of, _strict
        self.partial_kwargs = dict(_fixed)
        self._expansion = _over
        vars(self).update({name: getattr(_of, name) for name in _SHOWN_AS_THE_CLASS_IS})
        if isinstance(self.template_fields, str):
            self.template_fields = (self.template_fields,)
        templated = [_fixed.get(name, self._default_args.get(name)) for name in self.template_fields]
        for producer in (*_over.producers, *producers_in(templated)):
            add_edge(producer, self)
        self._as_made = dict(vars(self))

    @property
    def operator_class(self) -> type[BaseOperator]:
        return vars(self).get("_class", MappedOperator)  # type: ignore[no-any-return]

    def unmap(self, context: Context) -> BaseOperator:
        """The operator of this context's map index."""
        assert self._expansion is not None
        share = self._expansion.share(context)
        placed: dict[str, Any] = {"task_id": self.task_id, "dag": self._dag, "task_group": self.task_group}
        task = self._class(**self._arguments_with(share.arguments) | placed, _unmapped_from=self)
        # What the file or a policy set on this task after making it.
        made = self._as_made
        vars(task).update({name: value for name, value in vars(self).items() if made.get(name, self) is not value})
        vars(task).pop("_as_made")
        task.outlets = task.outlets or self.outlets
        task.inlets = task.inlets or self.inlets
        if "params" in share.arguments:
            task.params = self.params.__copy__()
            task.params.update(share.arguments["params"])
        task.keep_unrendered(share.data)
        return task

    def _arguments_with(self, mapped: Mapping[str, Any]) -> dict[str, Any]:
        refuse_overlap(dict.fromkeys(_NEVER_MAPPED), mapped)
        if self._is_strict:
            refuse_overlap(self.partial_kwargs, mapped)
        return {**self.partial_kwargs, **mapped}


class DecoratedMappedOperator(MappedOperator):
    """For `@task`, what is mapped are the function's arguments."""

    @property
    def python_callable(self) -> Any:
        return self.partial_kwargs["python_callable"]

    def _arguments_with(self, mapped: Mapping[str, Any]) -> dict[str, Any]:
        fixed = self.partial_kwargs["op_kwargs"]
        if self._is_strict:
            refuse_overlap(fixed, mapped)
        return {**self.partial_kwargs, "op_kwargs": {**fixed, **mapped}}


class OperatorPartial:
    """An operator with the arguments that all its map indexes share. It is no task until it is expanded."""

    def __init__(
        self,
        operator_class: type[BaseOperator],
        kwargs: Mapping[str, Any],
        mapped_class: type[MappedOperator] = MappedOperator,
    ) -> None:
        self.operator_class, self.kwargs, self._mapped_class = operator_class, kwargs, mapped_class
        self._check_names(kwargs)

    def __repr__(self) -> str:
        return f"{self.operator_class.__name__}.partial(task_id={self.kwargs['task_id']!r})"

    def expand(self, **mapped_kwargs: Mappable) -> MappedOperator:
        """One map index for each combination of the lists' items."""
        self._check_names(mapped_kwargs)
        refuse_overlap({**self.kwargs, **dict.fromkeys(_NEVER_MAPPED)}, mapped_kwargs)
        return self.mapped_over(EveryCombination(mapped_kwargs), strict=False)

    def expand_kwargs(self, kwargs: ArgumentSets, *, strict: bool = True) -> MappedOperator:
        """One map index for each dict of arguments. Unless `strict`, these may replace the shared ones."""
        return self.mapped_over(EachSet(kwargs), strict=strict)

    def mapped_over(self, expansion: Expansion, *, strict: bool) -> MappedOperator:
        common = {name: value for name, value in self.kwargs.items() if name in _COMMON_ARGUMENTS}
        return self._mapped_class(
            _of=self.operator_class, _fixed=self.kwargs, _over=expansion, _strict=strict, **common
        )

    def _check_names(self, arguments: Mapping[str, Any]) -> None:
        kind: type = self.operator_class
        known = _arguments_of(kind)
        if unknown := arguments.keys() - known - OLD_SWITCHES:
            refuse_unknown(repr(self), unknown, known)

    def __rshift__(self, other: object) -> None:
        raise InvalidArgument(f"{self!r} is not a task yet. Call .expand() or .expand_kwargs() on it.")

    __lshift__ = __rshift__
