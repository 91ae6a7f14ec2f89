"""`@task`, which turns a function into a maker of tasks that run it."""

from __future__ import annotations

import copy
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial, update_wrapper
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeVar, Unpack, overload

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.collection import enclosing_group, open_dags
from tradewind.authoring.context import CONTEXT_KEYS
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.expansions import ArgumentSets, EachSet, EveryCombination, Expansion, Mappable, refuse_overlap
from tradewind.authoring.function_source import bare_source
from tradewind.authoring.mapped_operator import DecoratedMappedOperator, OperatorPartial
from tradewind.authoring.provider_registry import task_decorator_named
from tradewind.authoring.signatures import Parameters, determine_kwargs, parameters_of
from tradewind.authoring.xcom_arg import Output
from tradewind.model.errors import did_you_mean

if TYPE_CHECKING:
    from tradewind.authoring.options import TaskOptions
    from tradewind.authoring.task_marks import Condition, TaskT

P = ParamSpec("P")
R = TypeVar("R")

# `@task.NAME` to its decorator. By name, as providers list theirs, since operators are built on this module.
_KINDS = {
    "python": "tradewind.operators.python:python_task",
    "bash": "tradewind.operators.bash:bash_task",
    "branch": "tradewind.operators.branching:branch_task",
    "short_circuit": "tradewind.operators.branching:short_circuit_task",
    "sensor": "tradewind.operators.sensors.python:sensor_task",
    "virtualenv": "tradewind.operators.virtualenv:virtualenv_task",
    "external_python": "tradewind.operators.virtualenv:external_python_task",
    "branch_virtualenv": "tradewind.operators.virtualenv:branch_virtualenv_task",
    "branch_external_python": "tradewind.operators.virtualenv:branch_external_python_task",
}


class DecoratedOperator(BaseOperator):
    """The first base of the operator behind a `@task.NAME`. The second is the operator that runs the function."""

    template_fields: Collection[str] = ("op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        task_id: str,
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        kwargs_to_upstream: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        parameters = parameters_of(python_callable)
        op_args, op_kwargs = op_args or (), dict(op_kwargs or ())
        defaults = kwargs["default_args"]
        for name in parameters.by_keyword:
            if name in defaults and name not in parameters.positional[: len(op_args)]:
                op_kwargs.setdefault(name, defaults[name])
        _check_call(task_id, parameters, len(op_args), op_kwargs)
        super().__init__(task_id=_unused_id(task_id, kwargs), **kwargs_to_upstream or {}, **kwargs)
        self.python_callable: Callable[..., Any] = python_callable
        self.op_args = op_args
        self.op_kwargs = op_kwargs

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        return determine_kwargs(self.python_callable, self.op_args, context)

    def get_python_source(self) -> str:
        """For providers that run the function in a container."""
        return bare_source(self.python_callable)


def get_unique_task_id(task_id: str, dag: object = None, task_group: object = None) -> str:
    return _unused_id(task_id, {"dag": dag, "task_group": task_group})


def _unused_id(task_id: str, options: Mapping[str, Any]) -> str:
    dag = options.get("dag") or (open_dags[-1] if open_dags else None)
    if dag is None:
        return task_id
    unused: str = dag.used_ids.unused(task_id, options.get("task_group") or enclosing_group(dag) or dag.task_group)
    return unused


def _check_call(task_id: str, parameters: Parameters, positional_count: int, named: Mapping[str, Any]) -> None:
    """Report a call that cannot work now, with the file's line, rather than when the task runs."""
    filled = parameters.positional[:positional_count]
    if positional_count > len(filled) and not parameters.takes_any_positional:
        raise InvalidArgument(f"{task_id}() takes {len(filled)} positional arguments, not {positional_count}.")
    _check_names(task_id, parameters, filled, named)
    if parameters.required and (missing := parameters.required.difference(filled, named) - CONTEXT_KEYS):
        raise InvalidArgument(f"{task_id}() needs the argument `{min(missing)}`.")


def _check_names(task_id: str, parameters: Parameters, filled: Sequence[str], named: Mapping[str, Any]) -> None:
    for name in named:
        if name in filled:
            raise InvalidArgument(f"{task_id}() was given `{name}` twice, by position and by name.")
        if name not in parameters.by_keyword and not parameters.takes_any_keyword:
            hint = did_you_mean(name, parameters.by_keyword) or f" To set it on the task, use .override({name}=...)."
            raise InvalidArgument(f"{task_id}() takes no argument `{name}`.{hint}")


class Task(Generic[P, R]):
    """A function under `@task`. Calling it adds a task to the DAG; `.function` is the function itself."""

    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    # The function's arguments that `partial` has fixed.
    _fixed: Mapping[str, Any] = {}
    __name__: str

    def __init__(self, function: Callable[P, R], operator_class: type[BaseOperator], kwargs: dict[str, Any]) -> None:
        if not callable(function):
            raise InvalidArgument(f"@task takes its options by name, such as task_id={function!r}.")
        update_wrapper(self, function, updated=())
        self.function = function
        self.operator_class = operator_class
        self.kwargs = kwargs
        chosen = kwargs.get("multiple_outputs")
        self.multiple_outputs = _returns_a_mapping(function) if chosen is None else bool(chosen)

    def __repr__(self) -> str:
        return f"<@task {getattr(self.function, '__name__', self.function)}>"

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Output:
        named = {**self._fixed, **kwargs} if self._fixed else kwargs
        arguments: dict[str, Any] = {"python_callable": self.function, "op_args": args, "op_kwargs": named}
        return self._finish(self.operator_class(**arguments, **self._options()))

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = self.kwargs | {"multiple_outputs": self.multiple_outputs}
        if "task_id" not in options:
            options["task_id"] = self.function.__name__
        return options

    def _finish(self, operator: BaseOperator) -> Output:
        if not (operator.doc_md or operator.doc or operator.doc_json or operator.doc_yaml or operator.doc_rst):
            operator.doc_md = self.function.__doc__
        if self.is_setup:
            operator.as_setup()
        if self.is_teardown:
            if "trigger_rule" in self.kwargs:
                raise InvalidArgument(f"{operator!r} is a teardown, which has a trigger rule of its own. Remove yours.")
            operator.as_teardown(on_failure_fail_dagrun=self.on_failure_fail_dagrun)
        return Output(operator)

    def override(self, **kwargs: Any) -> Task[P, R]:
        """The same function with other operator arguments, such as another task_id."""
        twin = copy.copy(self)
        twin.on_failure_fail_dagrun = kwargs.pop("on_failure_fail_dagrun", self.on_failure_fail_dagrun)
        twin.kwargs = self.kwargs | kwargs
        if kwargs.get("multiple_outputs") is not None:
            twin.multiple_outputs = bool(kwargs["multiple_outputs"])
        return twin

    def partial(self, **kwargs: Any) -> Task[..., R]:
        """With these arguments of the function fixed for every map index."""
        self._check_more(kwargs)
        twin = copy.copy(self)
        twin._fixed = {**self._fixed, **kwargs}
        return twin

    def expand(self, **map_kwargs: Mappable) -> Output:
        """A task that calls the function once for each combination of the lists' items."""
        self._check_more(map_kwargs)
        return self._mapped_over(EveryCombination(map_kwargs), strict=False)

    def expand_kwargs(self, kwargs: ArgumentSets, *, strict: bool = True) -> Output:
        """A task that calls the function once for each dict of arguments. Unless `strict`, they beat `partial`."""
        return self._mapped_over(EachSet(kwargs), strict=strict)

    def _check_more(self, arguments: Mapping[str, Any]) -> None:
        refuse_overlap(self._fixed, arguments)
        _check_names(self._options()["task_id"], parameters_of(self.function), (), arguments)

    def _mapped_over(self, expansion: Expansion, *, strict: bool) -> Output:
        options = self._options()
        options.update(python_callable=self.function, op_args=(), op_kwargs=self._fixed)
        options["task_id"] = _unused_id(options["task_id"], options)
        shared = OperatorPartial(self.operator_class, options, DecoratedMappedOperator)
        return self._finish(shared.mapped_over(expansion, strict=strict))


def _returns_a_mapping(function: Callable[..., Any]) -> bool:
    try:
        returned = getattr(function, "__annotations__", {}).get("return")
        if isinstance(returned, str):
            # Only the return annotation, as the others often name types that are imported for checkers alone.
            holder = SimpleNamespace(__annotations__={"return": returned})
            returned = typing.get_type_hints(holder, getattr(function, "__globals__", {}))["return"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return False
    kind = getattr(returned, "__origin__", returned)
    return isinstance(kind, type) and issubclass(kind, Mapping)


class TaskDecorator(Protocol):
    @overload
    def __call__(self, python_callable: Callable[P, R], **kwargs: Any) -> Task[P, R]: ...
    @overload
    def __call__(self, **kwargs: Any) -> Callable[[Callable[P, R]], Task[P, R]]: ...


def task_decorator_factory(
    python_callable: Callable[..., Any] | None = None, *, decorated_operator_class: type[BaseOperator], **kwargs: Any
) -> Any:
    """The body of a `@task.NAME`, which may be written with or without arguments."""
    if python_callable is None:
        return lambda function: Task(function, decorated_operator_class, kwargs)
    return Task(python_callable, decorated_operator_class, kwargs)


class TaskDecorators:
    """`task`. Alone it is `task.python`. Its keyword arguments go to the operator."""

    python: TaskDecorator
    bash: TaskDecorator
    branch: TaskDecorator
    short_circuit: TaskDecorator
    sensor: TaskDecorator
    virtualenv: TaskDecorator
    external_python: TaskDecorator
    branch_virtualenv: TaskDecorator
    branch_external_python: TaskDecorator

    def __init__(self, **preset: Any) -> None:
        self._preset = preset

    def __getattr__(self, kind: str) -> TaskDecorator:
        if kind == "stub":
            refusal: TaskDecorator = resolve_name("tradewind.operators.refused:stub")
            return refusal
        if kind.startswith("_"):
            raise AttributeError(kind)
        found = resolve_name(_KINDS[kind]) if kind in _KINDS else task_decorator_named(kind, _KINDS)
        decorator: TaskDecorator = partial(found, **self._preset)
        setattr(self, kind, decorator)
        return decorator

    @staticmethod
    def run_if(condition: Condition, skip_message: str | None = None) -> Callable[[TaskT], TaskT]:
        from tradewind.authoring.task_marks import skipping_when

        return skipping_when(False, condition, skip_message)

    @staticmethod
    def skip_if(condition: Condition, skip_message: str | None = None) -> Callable[[TaskT], TaskT]:
        from tradewind.authoring.task_marks import skipping_when

        return skipping_when(True, condition, skip_message)

    @overload
    def __call__(self, python_callable: Callable[P, R], **kwargs: Unpack[TaskOptions]) -> Task[P, R]: ...
    @overload
    def __call__(self, **kwargs: Unpack[TaskOptions]) -> Callable[[Callable[P, R]], Task[P, R]]: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.python(*args, **kwargs)


task = TaskDecorators()
