"""Builds the context of one task in one run."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, TypeVar

from pendulum import DateTime

from tradewind.authoring import macros
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.configuration import conf
from tradewind.authoring.context import Context
from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.jinja_environment import DATE_FILTERS
from tradewind.authoring.params import ParamsDict
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.timetables import DataInterval
from tradewind.authoring.timezone import in_zone
from tradewind.config.settings import current_settings
from tradewind.model import runs
from tradewind.model.states import Dialect, RunState

T = TypeVar("T")

_OF_LAST_SUCCESS = {
    "prev_start_date_success": "start_date",
    "prev_end_date_success": "end_date",
    "prev_data_interval_start_success": "data_interval_start",
    "prev_data_interval_end_success": "data_interval_end",
}
_STORED = {
    key: partial(lambda kind: resolve_name(f"tradewind.authoring.{kind}:template_{kind}")(), kind)
    for key, kind in (("var", "variables"), ("conn", "connections"))
    if find_spec(f"tradewind.authoring.{kind}")
}


def build_context(
    task: BaseOperator,
    run: runs.Run,
    record: runs.TaskInstance,
    *,
    test_mode: bool,
    extra_params: Mapping[str, Any] | None,
) -> Context:
    dag = task.dag
    dag_run = DagRun(run, dag)
    ti = TaskInstance(record, dag_run, task)
    ti.test_mode = test_mode
    ti.context = context = Context(
        conf=conf,
        dag=dag,
        dag_run=dag_run,
        expanded_ti_count=None,
        inlets=task.inlets,
        macros=macros,
        map_index_template=task.map_index_template,
        outlets=task.outlets,
        params=_params(task, run, extra_params),
        run_id=run.run_id,
        task=task,
        task_instance=ti,
        task_reschedule_count=record.reschedules,
        test_mode=test_mode,
        ti=ti,
    )
    context.add_lazy(_STORED)
    last_success = _once(partial(dag_run.get_previous_dagrun, RunState.SUCCESS))

    def of_last_success(attribute: str) -> Any:
        return getattr(last_success(), attribute, None)

    context.add_lazy({name: partial(of_last_success, attribute) for name, attribute in _OF_LAST_SUCCESS.items()})
    if (date := dag_run.logical_date) is not None:
        context.update(
            {name: spell(date) for name, spell in DATE_FILTERS.items()},
            logical_date=date,
            data_interval_start=dag_run.data_interval_start,
            data_interval_end=dag_run.data_interval_end,
            local_ds=in_zone(date, dag.timezone).date().isoformat(),
        )
        if run.dialect is Dialect.AIRFLOW_2:
            context["execution_date"] = date
            context.add_lazy({"prev_execution_date_success": partial(of_last_success, "logical_date")})
            context.add_lazy(_neighbouring_dates(dag, dag_run, date))
    context["task_instance_key_str"] = f"{dag.dag_id}__{task.task_id}__{context.get('ds_nodash', run.run_id)}"
    return context


def _once(compute: Callable[[], T]) -> Callable[[], T]:
    """As functools.cache, but cheap to set up, since most of these are never called."""
    results: list[T] = []

    def remembered() -> T:
        if not results:
            results.append(compute())
        return results[0]

    return remembered


def _params(task: BaseOperator, run: runs.Run, extra_params: Mapping[str, Any] | None) -> dict[str, Any]:
    params = ParamsDict(task.dag.params)
    params.update(task.params or ())
    params.update(extra_params or ())
    if current_settings().dag_run_conf_overrides_params:
        params.update(run.conf)
    return params.validate()


def _neighbouring_dates(dag: DAG, run: DagRun, date: DateTime) -> dict[str, Callable[[], Any]]:
    """The names that Airflow 3 dropped. A manual run has no place in the schedule, and is its own neighbour."""

    @_once
    def previous() -> DateTime | None:
        return date if run.external_trigger else dag.previous_schedule(date)

    @_once
    def following() -> DateTime | None:
        if run.external_trigger:
            return date
        interval = DataInterval(run.data_interval_start or date, run.data_interval_end or date)
        info = dag.next_dagrun_info(interval, restricted=False)
        return info.logical_date if info else None

    def spelt(spelling: str, day: Callable[[], DateTime | None]) -> str | None:
        return DATE_FILTERS[spelling](day())

    days: dict[str, Callable[[], DateTime | None]] = {
        "prev": previous,
        "next": following,
        "yesterday": lambda: date - timedelta(days=1),
        "tomorrow": lambda: date + timedelta(days=1),
    }
    entries: dict[str, Callable[[], Any]] = {"prev_execution_date": previous, "next_execution_date": following}
    for name, day in days.items():
        for spelling in ("ds", "ds_nodash"):
            entries[f"{name}_{spelling}"] = partial(spelt, spelling, day)
    return entries
