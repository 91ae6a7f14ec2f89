"""Builds the context of one task in one run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from pendulum import DateTime

from tradewind.authoring import macros
from tradewind.authoring.asset_events import InletEvents, TriggeringEvents, events_behind
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.configuration import conf
from tradewind.authoring.connections import template_connections
from tradewind.authoring.context import Context
from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.jinja_environment import DATE_FILTERS
from tradewind.authoring.params import ParamsDict
from tradewind.authoring.state_stores import AssetStateStore, TaskStateStore
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.timetables import DataInterval
from tradewind.authoring.timezone import in_zone
from tradewind.authoring.utilities import once
from tradewind.authoring.variables import template_variables
from tradewind.config.settings import current_settings
from tradewind.model import runs
from tradewind.model.states import Dialect, RunState

_OF_LAST_SUCCESS = {
    "prev_start_date_success": "start_date",
    "prev_end_date_success": "end_date",
    "prev_data_interval_start_success": "data_interval_start",
    "prev_data_interval_end_success": "data_interval_end",
}


def build_context(
    task: BaseOperator,
    run: runs.Run,
    record: runs.TaskInstance,
    *,
    test_mode: bool,
    extra_params: Mapping[str, Any] | None,
) -> Context:
    context = context_without_params(task, run, record, test_mode=test_mode)
    context["params"] = params_of(task, run, extra_params)
    return context


def context_without_params(task: BaseOperator, run: runs.Run, record: runs.TaskInstance, *, test_mode: bool) -> Context:
    """Params may be invalid, and the callback that reports it needs a context too. This has their defaults."""
    dag = task.dag
    dag_run = DagRun(run, dag)
    ti = TaskInstance(record, dag_run, task)
    ti.test_mode = test_mode
    ti.context = context = Context(
        conf=conf,
        dag=dag,
        dag_run=dag_run,
        inlets=task.inlets,
        macros=macros,
        map_index_template=task.map_index_template,
        outlets=task.outlets,
        outlet_events=ti.outlet_events,
        run_id=run.run_id,
        task=task,
        task_instance=ti,
        task_reschedule_count=record.reschedules,
        test_mode=test_mode,
        ti=ti,
    )
    if run.dialect is not Dialect.AIRFLOW_2:
        context.update(partition_key=dag_run.partition_key, partition_date=dag_run.partition_date)
        context["task_state_store"] = TaskStateStore(record.key)
        if task.inlets or task.outlets:
            context["asset_state_store"] = AssetStateStore(task.inlets, task.outlets, dag)
    behind = once(partial(events_behind, run, dag))
    context.add_lazy(
        {
            "params": lambda: ParamsDict(task.params).dump(),
            "var": template_variables,
            "conn": template_connections,
            "expanded_ti_count": lambda: task.expansion and task.expansion.share(context).total,
            "inlet_events": lambda: InletEvents(context["inlets"], dag),
            "triggering_asset_events": lambda: TriggeringEvents(behind(), by_uri=False),
            "triggering_dataset_events": lambda: TriggeringEvents(behind(), by_uri=True),
        }
    )
    last_success = once(partial(dag_run.get_previous_dagrun, RunState.SUCCESS))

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


def params_of(task: BaseOperator, run: runs.Run, extra_params: Mapping[str, Any] | None) -> dict[str, Any]:
    params = ParamsDict(task.dag.params)
    params.update(task.params or ())
    params.update(extra_params or ())
    if current_settings().dag_run_conf_overrides_params:
        params.update(run.conf)
    return params.validate()


def _neighbouring_dates(dag: DAG, run: DagRun, date: DateTime) -> dict[str, Callable[[], Any]]:
    """The names that Airflow 3 dropped. A manual run has no place in the schedule, and is its own neighbour."""

    @once
    def previous() -> DateTime | None:
        return date if run.external_trigger else run.localize(dag.previous_schedule(date))

    @once
    def following() -> DateTime | None:
        if run.external_trigger:
            return date
        interval = DataInterval(run.data_interval_start or date, run.data_interval_end or date)
        info = dag.next_dagrun_info(interval, restricted=False)
        return run.localize(info.logical_date) if info else None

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
