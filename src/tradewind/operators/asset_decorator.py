"""`@asset`, which makes of one function an asset, and a DAG with one task that updates it."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from tradewind.authoring.arguments import refuse_unknown
from tradewind.authoring.asset_events import definition_of
from tradewind.authoring.assets import Asset, AssetAll, BaseAsset
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.task_decorator import Task
from tradewind.operators.python import PythonOperator

_DAG_ARGUMENTS = frozenset(
    {
        "access_control",
        "dag_display_name",
        "description",
        "is_paused_upon_creation",
        "on_failure_callback",
        "on_success_callback",
        "owner_links",
        "params",
        "tags",
    }
)
_NOT_ASSETS = ("self", "context", "outlet_events")


class _AssetMainOperator(PythonOperator):
    """Each parameter with no default names an asset, apart from `self`, `context` and `outlet_events`."""

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        given = {"self": self.outlets[0], "context": context, "outlet_events": context["outlet_events"]}
        return {
            name: given[name] if name in given else definition_of(Asset.ref(name=name), self.dag)
            for name in _required_parameters(self.python_callable)
        }


def _required_parameters(function: Callable[..., Any]) -> list[str]:
    required = [each for each in inspect.signature(function).parameters.values() if each.default is each.empty]
    for each in required:
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise InvalidArgument(f"An @asset function is called by name, so it cannot take `{each}`. Remove it.")
    return [each.name for each in required]


class _DagMaker:
    def __init__(self, *, schedule: Any, dag_id: str | None = None, **dag_arguments: Any) -> None:
        if unknown := dag_arguments.keys() - _DAG_ARGUMENTS:
            refuse_unknown("@asset", unknown, _DAG_ARGUMENTS)
        self._dag_id = dag_id
        self._dag_arguments: dict[str, Any] = dag_arguments | {"schedule": schedule, "catchup": False}

    def _make_dag(self, default_id: str, function: Callable[..., Any], outlets: list[BaseAsset]) -> None:
        with DAG(self._dag_id or default_id, **self._dag_arguments):
            if not isinstance(function, Task):
                inlets = [Asset.ref(name=name) for name in _required_parameters(function) if name not in _NOT_ASSETS]
                _AssetMainOperator(task_id=function.__name__, python_callable=function, inlets=inlets, outlets=outlets)
            elif "outlets" in function.kwargs:
                raise InvalidArgument("@asset sets the outlets of the @task below it. Remove them from @task.")
            else:
                function.override(outlets=outlets)()


class _MultiAsset(_DagMaker):
    def __init__(self, *, outlets: Collection[BaseAsset], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not outlets:
            raise InvalidArgument("@asset.multi needs at least one outlet.")
        self._outlets = list(outlets)

    def __call__(self, function: Callable[..., Any]) -> AssetAll:
        self._make_dag(function.__name__, function, self._outlets)
        return AssetAll(*self._outlets)


class asset(_DagMaker):
    multi = _MultiAsset

    def __init__(
        self,
        *,
        schedule: Any,
        name: str | None = None,
        uri: object = None,
        group: str | None = None,
        extra: dict[str, Any] | None = None,
        watchers: object = None,
        **dag_arguments: Any,
    ) -> None:
        super().__init__(schedule=schedule, **dag_arguments)
        self._name = name
        self._asset_arguments: dict[str, Any] = {"uri": uri, "group": group, "extra": extra, "watchers": watchers}

    def __call__(self, function: Callable[..., Any]) -> Asset:
        made = Asset(self._name or function.__name__, **self._asset_arguments)
        self._make_dag(made.name, function, [made])
        return made
