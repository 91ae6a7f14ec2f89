"""Sensors that call a Python function."""

from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from typing import Any

from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.signatures import determine_kwargs
from tradewind.authoring.task_decorator import task_decorator_factory
from tradewind.operators.decorated import DecoratedCaller
from tradewind.operators.sensors.base import BaseSensorOperator, PokeReturnValue


class PythonSensor(BaseSensorOperator):
    """Waits until `python_callable` returns something true."""

    template_fields: Collection[str] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise InvalidArgument(f"`python_callable` of {self!r} must be a function. Pass it without calling it.")
        self.python_callable = python_callable
        self.op_args: Any = op_args or ()
        self.op_kwargs: Any = op_kwargs or {}
        self.templates_dict = templates_dict

    def poke(self, context: Context) -> bool | PokeReturnValue:
        context["templates_dict"] = self.templates_dict
        context.update(self.op_kwargs)
        answer = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        if isinstance(answer, Coroutine):
            import asyncio

            answer = asyncio.run(answer)
        return answer if isinstance(answer, PokeReturnValue) else PokeReturnValue(bool(answer))


class DecoratedSensorOperator(DecoratedCaller, PythonSensor):
    custom_operator_name = "@task.sensor"


def sensor_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    # A return annotation on the function describes the answer to a poke, not the task's result.
    kwargs.setdefault("multiple_outputs", False)
    return task_decorator_factory(python_callable, decorated_operator_class=DecoratedSensorOperator, **kwargs)
