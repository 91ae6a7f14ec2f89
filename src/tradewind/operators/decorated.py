"""What the operators behind most kinds of `@task` share."""

from collections.abc import Callable, Collection
from typing import Any

from tradewind.authoring.task_decorator import DecoratedOperator


class DecoratedCaller(DecoratedOperator):
    """The first base of a `@task.NAME` whose second base takes a `python_callable` too."""

    template_fields: Collection[str] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(
            python_callable=python_callable, kwargs_to_upstream={"python_callable": python_callable}, **kwargs
        )
