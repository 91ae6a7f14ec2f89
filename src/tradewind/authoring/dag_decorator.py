"""`@dag`, which turns a function that makes tasks into one that makes a DAG."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Unpack, overload

from tradewind.authoring.collection import current_collection
from tradewind.authoring.dag import DAG

if TYPE_CHECKING:
    from tradewind.authoring.options import DagOptions

P = ParamSpec("P")


class DagDecorator:
    """Takes the arguments of DAG. The id defaults to the function's name, and its parameters become params."""

    def __init__(self, dag_class: type[DAG]) -> None:
        self._dag_class = dag_class

    @overload
    def __call__(self, dag_id: Callable[P, object], /) -> Callable[P, DAG]: ...
    @overload
    def __call__(
        self, dag_id: str = "", **kwargs: Unpack[DagOptions]
    ) -> Callable[[Callable[P, object]], Callable[P, DAG]]: ...
    def __call__(self, dag_id: Any = "", *args: Any, **kwargs: Any) -> Any:
        if callable(dag_id):
            return self("", *args, **kwargs)(dag_id)
        # An error in the arguments belongs to the decorator's line, not to that of the later call.
        decorated_at = current_collection().calling_line()

        def decorate(function: Callable[..., object]) -> Callable[..., DAG]:
            @wraps(function)
            def make_dag(*values: Any, **named_values: Any) -> DAG:
                with self._dag_class(dag_id or function.__name__, *args, **kwargs) as dag:
                    if decorated_at[0] == dag.fileloc and decorated_at[1]:
                        dag.definition_line = decorated_at[1]
                    dag.doc_md = dag.doc_md or function.__doc__
                    _call_with_params(function, dag, values, named_values)
                return dag

            return make_dag

        return decorate


def _call_with_params(
    function: Callable[..., object], dag: DAG, values: tuple[Any, ...], named_values: dict[str, Any]
) -> None:
    signature = inspect.signature(function)
    call = signature.bind(*values, **named_values)
    call.apply_defaults()
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            call.arguments[name] = dag.param(name, call.arguments[name])
    function(*call.args, **call.kwargs)


dag = DagDecorator(DAG)
