"""The keyword arguments that are handed on to a constructor, spelt out for editors and type checkers."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Required, TypedDict

import jinja2

from tradewind.authoring.context import Context
from tradewind.authoring.dag import DAG
from tradewind.authoring.deadlines import DeadlineAlert
from tradewind.authoring.priorities import PriorityWeightStrategy
from tradewind.authoring.retry_policies import RetryPolicy
from tradewind.authoring.task_group import TaskGroup

Callbacks = Callable[[Context], object] | Sequence[Callable[[Context], object]] | None


class _CommonOptions(TypedDict, total=False):
    dag: DAG | None
    task_group: TaskGroup | None
    default_args: Mapping[str, Any] | None
    params: Mapping[str, Any] | None
    owner: str | None
    retries: int | None
    retry_delay: timedelta | float | None
    retry_exponential_backoff: float
    max_retry_delay: timedelta | float | None
    retry_policy: RetryPolicy | None
    execution_timeout: timedelta | None
    trigger_rule: str
    start_date: datetime | None
    end_date: datetime | None
    depends_on_past: bool
    ignore_first_depends_on_past: bool | None
    wait_for_past_depends_before_skipping: bool
    wait_for_downstream: bool
    pool: str | None
    pool_slots: int
    priority_weight: int
    weight_rule: str | PriorityWeightStrategy | None
    max_active_tis_per_dag: int | None
    max_active_tis_per_dagrun: int | None
    do_xcom_push: bool
    multiple_outputs: bool
    render_template_as_native_obj: bool | None
    pre_execute: Callable[[Context], object] | None
    post_execute: Callable[[Context, Any], object] | None
    email: str | Iterable[str] | None
    email_on_retry: bool
    email_on_failure: bool
    queue: str
    resources: Mapping[str, Any] | None
    executor_config: Mapping[str, Any] | None
    allow_nested_operators: bool
    logger_name: str | None
    task_display_name: str | None
    doc: str | None
    doc_md: str | None
    doc_json: str | None
    doc_yaml: str | None
    doc_rst: str | None
    on_execute_callback: Callbacks
    on_failure_callback: Callbacks
    on_success_callback: Callbacks
    on_retry_callback: Callbacks
    on_skipped_callback: Callbacks
    sla: timedelta | None
    inlets: Sequence[object] | None
    outlets: Sequence[object] | None
    map_index_template: str | None


class OperatorOptions(_CommonOptions, total=False):
    task_id: Required[str]


class TaskOptions(_CommonOptions, total=False):
    """Those of `@task`."""

    task_id: str
    templates_dict: Mapping[str, Any] | None
    templates_exts: Sequence[str] | None
    show_return_value_in_logs: bool


class DagOptions(TypedDict, total=False):
    """Those of `@dag`."""

    description: str | None
    schedule: Any
    start_date: datetime | None
    end_date: datetime | None
    catchup: bool | None
    default_args: Mapping[str, Any] | None
    params: Mapping[str, Any] | None
    max_active_runs: int | None
    max_active_tasks: int | None
    max_consecutive_failed_dag_runs: int | None
    dagrun_timeout: timedelta | None
    max_silence: timedelta | None
    is_paused_upon_creation: bool | None
    auto_register: bool
    template_searchpath: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
    template_undefined: type[jinja2.Undefined]
    user_defined_macros: Mapping[str, Any] | None
    user_defined_filters: Mapping[str, Callable[..., Any]] | None
    jinja_environment_kwargs: Mapping[str, Any] | None
    render_template_as_native_obj: bool
    dag_display_name: str | None
    doc_md: str | None
    tags: Collection[str] | None
    owner_links: Mapping[str, str] | None
    access_control: Mapping[str, Any] | None
    on_success_callback: Callbacks
    on_failure_callback: Callbacks
    sla_miss_callback: Callable[..., object] | Sequence[Callable[..., object]] | None
    deadline: DeadlineAlert | Sequence[DeadlineAlert] | None
    fail_fast: bool
