"""The mapping that templates and callables see, and the way to it from inside a task."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from tradewind.authoring.exceptions import AirflowException
from tradewind.authoring.local_settings import context_variables

# Every name that some dialect's context has. A @task function may leave parameters with these names unfilled.
CONTEXT_KEYS = frozenset(
    """
    conn inlet_events outlet_events triggering_asset_events triggering_dataset_events var
    asset_state_store partition_date partition_key task_state_store
    conf dag dag_run data_interval_end data_interval_start ds ds_nodash execution_date expanded_ti_count inlets
    local_ds logical_date macros map_index_template next_ds next_ds_nodash next_execution_date outlets params
    prev_data_interval_end_success prev_data_interval_start_success prev_ds prev_ds_nodash prev_end_date_success
    prev_execution_date prev_execution_date_success prev_start_date_success run_id task task_instance
    task_instance_key_str task_reschedule_count templates_dict test_mode ti tomorrow_ds tomorrow_ds_nodash ts
    ts_nodash ts_nodash_with_tz yesterday_ds yesterday_ds_nodash
    """.split()  # noqa: SIM905
)


class Context(dict[str, Any]):
    """A dict in which a costly entry is computed when it is first read."""

    def __init__(self, *args: Any, **entries: Any) -> None:
        super().__init__(*args, **entries)
        self._pending: dict[str, Callable[[], Any]] = {}

    def add_lazy(self, entries: Mapping[str, Callable[[], Any]]) -> None:
        self._pending.update(entries)

    def computed_keys(self) -> list[str]:
        return list(super().keys())

    def _complete(self) -> None:
        for key in self._pending.keys() - super().keys():
            self[key] = self._pending[key]()
        self._pending.clear()

    def __missing__(self, key: str) -> Any:
        self[key] = value = self._pending[key]()
        return value

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self._pending

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __iter__(self) -> Iterator[str]:
        self._complete()
        return super().__iter__()

    def __len__(self) -> int:
        return len(self._pending.keys() | super().keys())

    def __repr__(self) -> str:
        self._complete()
        return super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        return super().setdefault(key, self.get(key, default))

    def pop(self, key: str, *default: Any) -> Any:
        if key in self._pending:
            self[key] = self[key]
            del self._pending[key]
        return super().pop(key, *default)

    def keys(self) -> Any:
        self._complete()
        return super().keys()

    def values(self) -> Any:
        self._complete()
        return super().values()

    def items(self) -> Any:
        self._complete()
        return super().items()

    def copy(self) -> Self:
        twin = type(self)(super().items())
        twin.add_lazy(self._pending)
        return twin

    __copy__ = copy


# Not a ContextVar: threads that a task starts must see it too.
_active: list[Context] = []


@contextmanager
def set_current_context(context: Context) -> Iterator[Context]:
    _active.append(context)
    try:
        yield context
    finally:
        _active.pop()


def get_current_context() -> Context:
    if not _active:
        raise NoRunningTask("get_current_context() works only while a task runs. Call it inside the task's function.")
    return _active[-1]


StateCallback = Callable[[Context], None]


class NoRunningTask(AirflowException, RuntimeError):
    """Airflow 2 raises the first base for this, and Airflow 3 the second."""


def context_merge(context: Context, *args: Any, **kwargs: Any) -> None:
    context.update(*args, **kwargs)


def context_to_airflow_vars(context: Mapping[str, Any], in_env_var_format: bool = False) -> dict[str, str]:
    """What identifies the task, as AIRFLOW_CTX_DAG_ID or as airflow.ctx.dag_id and so on."""
    task, ti, run = context.get("task"), context.get("task_instance"), context.get("dag_run")
    email, date = getattr(task, "email", None), getattr(run, "logical_date", None)
    instant = date and date.isoformat()
    facts = {
        "dag_email": ",".join(email) if isinstance(email, list | tuple) else email,
        "dag_owner": getattr(task, "owner", None),
        "dag_id": getattr(ti, "dag_id", None),
        "task_id": getattr(ti, "task_id", None),
        "execution_date": instant,
        "logical_date": instant,
        "try_number": getattr(ti, "try_number", None),
        "dag_run_id": getattr(run, "run_id", None),
    }
    prefix = "AIRFLOW_CTX_" if in_env_var_format else "airflow.ctx."
    named = context_variables(context) | {name: str(value) for name, value in facts.items() if value}
    return {
        name if name.startswith(prefix) else prefix + (name.upper() if in_env_var_format else name): value
        for name, value in named.items()
    }
