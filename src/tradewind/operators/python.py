"""Tasks that call a Python function."""

from __future__ import annotations

from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from inspect import isgeneratorfunction
from typing import TYPE_CHECKING, Any, Unpack

from tradewind.authoring.asset_events import finished
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.signatures import determine_kwargs
from tradewind.authoring.task_decorator import DecoratedOperator, task_decorator_factory

if TYPE_CHECKING:
    from tradewind.authoring.options import OperatorOptions

# The value itself is kept whole as an XCom.
_LONGEST_LOGGED_RESULT = 10_000


class PythonOperator(BaseOperator):
    """Calls `python_callable` with `op_args`, and with those of `op_kwargs` and the context that it takes."""

    template_fields: Collection[str] = ("templates_dict", "op_args", "op_kwargs")
    # A running task's keyword arguments hold its context, which has modules in it.
    shallow_copy_attrs: Sequence[str] = ("python_callable", "op_kwargs", "_asset_context")
    ui_color = "#ffefeb"
    # Where the Metadata that the function yields goes.
    _asset_context: Mapping[str, Any] = {}

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: Mapping[str, Any] | None = None,
        templates_exts: Sequence[str] | None = None,
        show_return_value_in_logs: bool = True,
        **kwargs: Unpack[OperatorOptions],
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise InvalidArgument(
                f"`python_callable` of {self!r} must be a function, not a {type(python_callable).__name__}. "
                "Pass the function without calling it, and its arguments as op_args or op_kwargs."
            )
        self.python_callable = python_callable
        self.op_args: Any = op_args or ()
        self.op_kwargs: Any = op_kwargs or {}
        self.templates_dict = templates_dict
        self.show_return_value_in_logs = show_return_value_in_logs
        if templates_exts:
            self.template_ext = templates_exts

    def execute(self, context: Context) -> Any:
        self._asset_context = context
        context["templates_dict"] = self.templates_dict
        context.update(self.op_kwargs)
        self.op_kwargs = self.determine_kwargs(context)
        result = self.execute_callable()
        if self.show_return_value_in_logs:
            self.log.info("Done. Returned value was: %.*s", _LONGEST_LOGGED_RESULT, result)
        return result

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        return determine_kwargs(self.python_callable, self.op_args, context)

    def execute_callable(self) -> Any:
        result = self.python_callable(*self.op_args, **self.op_kwargs)
        if isinstance(result, Coroutine):
            import asyncio

            return asyncio.run(result)
        return finished(result, self._asset_context) if isgeneratorfunction(self.python_callable) else result


class _PythonDecoratedOperator(DecoratedOperator, PythonOperator):
    template_fields = PythonOperator.template_fields
    custom_operator_name = "@task"

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(
            python_callable=python_callable, kwargs_to_upstream={"python_callable": python_callable}, **kwargs
        )


def python_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    return task_decorator_factory(python_callable, decorated_operator_class=_PythonDecoratedOperator, **kwargs)
