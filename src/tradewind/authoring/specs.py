"""Checks a DAG as its file left it, and reduces it to what the scheduler needs."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.arguments import NOTSET, as_duration, as_list, refuse_unsupported, validate_key
from tradewind.authoring.assets import assets_among
from tradewind.authoring.base_operator import UNSUPPORTED_TASK_ARGUMENTS, BaseOperator, trigger_rule_named
from tradewind.authoring.dag import DAG, UNSUPPORTED_DAG_ARGUMENTS
from tradewind.authoring.dag_limits import check_dependency_count, check_instance_count, check_task_count
from tradewind.authoring.deadlines import DeadlineAlert
from tradewind.authoring.exceptions import FailFastDagInvalidTriggerRule, InvalidArgument, ParamValidationError
from tradewind.authoring.graph import in_topological_order
from tradewind.authoring.params import ParamsDict
from tradewind.authoring.priorities import priorities
from tradewind.authoring.setup_teardown import indirect_relatives
from tradewind.authoring.timetables.partitioned import CronPartitionTimetable, PartitionedAssetTimetable
from tradewind.authoring.timezone import as_stored
from tradewind.authoring.watchers import watchers_of
from tradewind.config.settings import current_settings
from tradewind.model.assets import AliasRef, AssetCondition, AssetRef, references
from tradewind.model.dag_spec import DagSpec, DeadlineSpec, GroupSpec, ParamSpec, RetryPolicy, TaskSpec
from tradewind.model.links import TaskLink
from tradewind.model.mapping import Expansion
from tradewind.model.nesting import TOO_DEEP, is_too_deep
from tradewind.model.partitions import AssetPartitions, CronPartitions
from tradewind.model.schedule_spec import NoSchedule, TimingSpec
from tradewind.model.states import Dialect, TriggerRule
from tradewind.schedules.dialects import named_schedule

# What a database's integer column holds.
_LARGEST = 2**31 - 1
_LONGEST_TAG = 100
_RENAMED_PERMISSIONS = {"can_dag_read": "can_read", "can_dag_edit": "can_edit"}


def describe(dag: DAG) -> DagSpec:
    validate_key(dag.dag_id, what="DAG id")
    refuse_unsupported(dag, UNSUPPORTED_DAG_ARGUMENTS)
    if dag.rerun_with_latest_version is False:
        raise InvalidArgument(
            f"{dag!r} sets `rerun_with_latest_version` to False, but a cleared run always follows the newest file. "
            "Remove it."
        )
    check_task_count(dag.dag_id, len(dag.task_dict))
    for task_id, task in list(dag.task_dict.items()):
        if task.task_id != task_id:
            raise InvalidArgument(f"The task {task_id!r} was renamed to {task.task_id!r}. Pass that as its task_id.")
        refuse_unsupported(task, UNSUPPORTED_TASK_ARGUMENTS)
        # An output may have been put into a template field after the task was made.
        task.set_xcomargs_dependencies()
    edges = sum(len(task.upstream_task_ids) for task in dag.task_dict.values())
    check_dependency_count(dag.dag_id, edges)
    order = in_topological_order(dag)
    timing, dialect = dag.timing(), dag.dialect
    if dag.is_subdag:
        timing = replace(timing, schedule=NoSchedule())
    if not isinstance(named_schedule(timing.schedule, dialect), NoSchedule):
        _check_schedulable(dag, timing)
    weights = priorities(order)
    indirect = indirect_relatives(order, edges)
    tasks = tuple(
        _task_spec(task, timing, dialect, weights[task.task_id], indirect.get(task.task_id, ())) for task in order
    )
    check_instance_count(dag.dag_id, tasks)
    paused = False if dag.is_subdag else dag.is_paused_upon_creation
    return DagSpec(
        dag_id=str(dag.dag_id),
        timing=timing,
        tasks=tasks,
        file_dialect=dag.file_dialect,
        max_active_runs=_whole_number(dag, "max_active_runs"),
        max_active_tasks=_whole_number(dag, "max_active_tasks"),
        run_timeout_seconds=_seconds(dag.dagrun_timeout, "dagrun_timeout") or None,
        max_consecutive_failed_runs=_whole_number(dag, "max_consecutive_failed_dag_runs"),
        max_silence_seconds=_max_silence(dag),
        paused_at_creation=current_settings().dags_are_paused_at_creation if paused is None else bool(paused),
        display_name=None if dag.dag_display_name == dag.dag_id else _text(dag, "dag_display_name"),
        description=_text(dag, "description"),
        doc_md=_documentation(dag),
        owners=tuple(sorted({str(task.owner) for task in order if task.owner})),
        tags=_tags(dag),
        access_control=_access_control(dag),
        groups=_groups(dag),
        edge_labels=_edge_labels(dag),
        params=_params(dag),
        asset_condition=_asset_condition(dag),
        partitions=_partitions(dag),
        watchers=tuple(watcher for watcher, _ in watchers_of(dag)),
        fail_fast=_fails_fast(dag),
        renders_native_objects=bool(dag.render_template_as_native_obj),
        has_success_callback=bool(dag.on_success_callback),
        has_failure_callback=bool(dag.on_failure_callback),
        deadlines=_deadlines(dag),
        parent_dag_id=dag.parent_dag.dag_id if dag.parent_dag else None,
    )


def _max_silence(dag: DAG) -> float | None:
    limit = dag.max_silence
    if limit is not None and not (isinstance(limit, timedelta) and limit > timedelta(0)):
        raise InvalidArgument(
            f"`max_silence` of {dag!r} must be a positive timedelta, such as timedelta(hours=26), not {limit!r}."
        )
    return None if limit is None else limit.total_seconds()


def _groups(dag: DAG) -> tuple[GroupSpec, ...]:
    return tuple(
        GroupSpec(
            str(group_id),
            group.parent_group.group_id if group.parent_group else None,
            str(group.label),
            str(group.tooltip) if group.tooltip else None,
        )
        for group_id, group in dag.task_group_dict.items()
    )


def _edge_labels(dag: DAG) -> tuple[tuple[str, str, str], ...]:
    edges = ((source, target, info) for source, targets in dag.edge_info.items() for target, info in targets.items())
    return tuple(
        sorted((str(source), str(target), str(info["label"])) for source, target, info in edges if info.get("label"))
    )


def _params(dag: DAG) -> dict[str, ParamSpec]:
    """A value that JSON cannot hold is shown as text. Tasks get the file's own."""
    for name, param in ParamsDict(dag.params).items():
        if is_too_deep(param.value) or is_too_deep(param.schema):
            raise InvalidArgument(f"The param {name!r} of {dag!r} {TOO_DEEP}")
    return {
        str(name): ParamSpec(
            json.loads(_as_json(param.schema)),
            None if param.value is NOTSET else _as_json(param.value),
            param.description and str(param.description),
        )
        for name, param in ParamsDict(dag.params).items()
    }


def _as_json(value: object) -> str:
    # A set's order, and the address in a default repr, would make each parse a new version of the DAG.
    def shown(other: object) -> object:
        if isinstance(other, set | frozenset):
            return sorted(other, key=str)
        return re.sub(r" at 0x[0-9a-f]+", "", str(other))

    return json.dumps(value, default=shown, skipkeys=True)


def _asset_condition(dag: DAG) -> AssetCondition | None:
    condition = None if dag.asset_condition is None or dag.is_subdag else dag.asset_condition.condition()
    return condition if condition and references(condition) else None


def _partitions(dag: DAG) -> AssetPartitions | CronPartitions | None:
    timetable = dag.timetable
    return timetable.partitions if isinstance(timetable, CronPartitionTimetable | PartitionedAssetTimetable) else None


def _fails_fast(dag: DAG) -> bool:
    if not (dag.fail_fast or dag.fail_stop):
        return False
    for task in dag.tasks:
        if task.trigger_rule not in (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS):
            raise FailFastDagInvalidTriggerRule(
                f"{dag!r} stops at its first failure, so {task!r} cannot have the trigger rule {task.trigger_rule}. "
                "Use all_success, or make the task a teardown."
            )
    return True


def _deadlines(dag: DAG) -> tuple[DeadlineSpec, ...]:
    alerts = as_list(dag.deadline)
    if not all(isinstance(alert, DeadlineAlert) for alert in alerts):
        raise InvalidArgument(f"`deadline` of {dag!r} must be a DeadlineAlert or a list of them.")
    return tuple(alert.spec() for alert in alerts)


def _check_schedulable(dag: DAG, timing: TimingSpec) -> None:
    if timing.start_date is None and dag.names_a_schedule and not dag.default_args.get("start_date"):
        if dag.dialect is Dialect.AIRFLOW_2:
            guessed = "" if dag.file_dialect else " If it is for Airflow 3, set [core] airflow_version = 3."
            raise InvalidArgument(f"{dag!r} has a schedule but no start date. Give it a start_date.{guessed}")
        if dag.catchup:
            raise InvalidArgument(f"{dag!r} has catchup on but no date to catch up from. Give it a start_date.")
    limit = dag.timetable.active_runs_limit
    if limit is not None and _whole_number(dag, "max_active_runs") > limit:
        raise InvalidArgument(f"The schedule of {dag!r} allows {limit} run at a time. Set max_active_runs={limit}.")
    try:
        ParamsDict(dag.params).validate()
    except ParamValidationError as error:
        raise InvalidArgument(
            f"{dag!r} has a schedule, so each param needs a valid default. {error} Give it one, or set schedule=None."
        ) from None


def _names_a_push(callbacks: Iterable[object]) -> bool:
    # Tasks fork from the same parent, and have no use for it.
    from tradewind.authoring.callback_code import names_a_push

    return names_a_push(each for given in callbacks for each in as_list(given))


def _task_spec(
    task: BaseOperator, timing: TimingSpec, dialect: Dialect, weights: Sequence[int], indirect: Sequence[str]
) -> TaskSpec:
    validate_key(task.pool, 256, what=f"pool of {task!r}")
    start, end = as_stored(task.start_date), as_stored(task.end_date)
    depends_on_past = bool(task.depends_on_past or task.wait_for_downstream)
    ignores_first = task.ignore_first_depends_on_past
    if ignores_first is None:
        ignores_first = dialect is Dialect.AIRFLOW_2
    if task.retry_policy is not None and not callable(getattr(task.retry_policy, "evaluate", None)):
        raise InvalidArgument(f"`retry_policy` of {task!r} must be a RetryPolicy, such as ExceptionRetryPolicy.")
    first_priority, *later_priorities = (max(-_LARGEST, min(weight, _LARGEST)) for weight in weights)
    group, over, outlets = task.task_group, task.expansion, _asset_references(task.outlets)
    callbacks = (task.on_success_callback, task.on_failure_callback, task.on_retry_callback, task.on_skipped_callback)
    return TaskSpec(
        task_id=str(task.task_id),
        operator=task.operator_name,
        upstream=tuple(sorted(map(str, task.upstream_task_ids))),
        trigger_rule=trigger_rule_named(task.trigger_rule, task.dag),
        retry=RetryPolicy(
            retries=max(_whole_number(task, "retries", -_LARGEST), 0) if task.retries else 0,
            delay_seconds=_seconds(task.retry_delay, "retry_delay") or 0.0,
            backoff_factor=_backoff_factor(task, dialect),
            max_delay_seconds=_seconds(task.max_retry_delay, "max_retry_delay") or None,
        ),
        start_date=None if start == timing.start_date else start,
        end_date=None if end == timing.end_date else end,
        is_empty=task.inherits_from_empty_operator
        and not (outlets or task.on_execute_callback or task.on_success_callback or task.is_mapped_over),
        depends_on_past=depends_on_past,
        ignore_first_depends_on_past=depends_on_past and bool(ignores_first),
        wait_for_downstream=bool(task.wait_for_downstream),
        pool=str(task.pool),
        queue=_queue(task),
        pool_slots=_whole_number(task, "pool_slots", 1),
        priority=first_priority,
        later_priorities=tuple(later_priorities),
        max_active_per_dag=_limit(task, "max_active_tis_per_dag"),
        max_active_per_run=_limit(task, "max_active_tis_per_dagrun"),
        waits_for_past_before_skipping=bool(task.wait_for_past_depends_before_skipping),
        group_id=group.group_id if group else None,
        expansion=Expansion(over.length, group.mapping_group_id if group else None) if over else None,
        is_setup=bool(task.is_setup),
        is_teardown=bool(task.is_teardown),
        teardown_fails_run=bool(task.is_teardown and task.on_failure_fail_dagrun),
        indirect_setups=() if task.is_teardown else tuple(indirect),
        indirect_scope=tuple(indirect) if task.is_teardown else (),
        has_callbacks=any(callbacks) or bool(task.email and (task.email_on_failure or task.email_on_retry)),
        calls_back_first=any(callbacks) and _names_a_push(callbacks),
        # Airflow 3 has no SLAs, and ignores the argument.
        sla_seconds=None if dialect is Dialect.AIRFLOW_3 else _seconds(task.sla, "sla") or None,
        inlets=_asset_references(task.inlets),
        outlets=outlets,
        link=_link(task),
    )


def _link(task: BaseOperator) -> TaskLink | None:
    """An operator that is tied to another DAG says how through `_link_from`, which is given its arguments."""
    link_from = getattr(task.operator_class, "_link_from", None)
    if link_from is None:
        return None
    link: TaskLink = link_from(getattr(task, "partial_kwargs", vars(task)), is_mapped=hasattr(task, "partial_kwargs"))
    return link


def _asset_references(lineage: object) -> tuple[AssetRef | AliasRef, ...]:
    return tuple(each.condition() for each in assets_among(lineage)) if lineage else ()


def _backoff_factor(task: BaseOperator, dialect: Dialect) -> float:
    """A switch in Airflow 2, which doubles the wait. Airflow 3 also takes the factor itself."""
    backoff = task.retry_exponential_backoff or 0
    if not isinstance(backoff, int | float) or not 0 <= backoff <= _LARGEST:
        raise InvalidArgument(f"`retry_exponential_backoff` of {task!r} must be True, False or a positive factor.")
    return 2.0 if backoff is True or (backoff == 1 and dialect is Dialect.AIRFLOW_2) else float(backoff)


def _whole_number(holder: object, name: str, least: int = 0) -> int:
    value = getattr(holder, name)
    if not isinstance(value, int) or value < least:
        bound = f", {least} or more" if least >= 0 else ""
        raise InvalidArgument(f"`{name}` of {holder!r} must be a whole number{bound}, not {value!r}.")
    return min(int(value), _LARGEST)


def _limit(task: BaseOperator, name: str) -> int | None:
    return None if getattr(task, name) is None else _whole_number(task, name)


def _seconds(duration: timedelta | float | None, name: str) -> float | None:
    return None if duration is None else max(as_duration(duration, name).total_seconds(), 0.0)


def _text(dag: DAG, name: str) -> str | None:
    value = getattr(dag, name)
    if value is not None and not isinstance(value, str):
        raise InvalidArgument(f"`{name}` of {dag!r} must be a string, not a {type(value).__name__}.")
    return value and str(value)


def _documentation(dag: DAG) -> str | None:
    """`doc_md`, or the file that it names."""
    text = _text(dag, "doc_md")
    if text and text.endswith(".md") and os.path.isfile(path := os.path.join(dag.folder, text)):
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    return text


def _tags(dag: DAG) -> tuple[str, ...]:
    for tag in dag.tags or ():
        if not isinstance(tag, str) or len(tag) > _LONGEST_TAG:
            raise InvalidArgument(f"{dag!r} has the tag {tag!r}. Use strings of up to {_LONGEST_TAG} characters.")
    return tuple(sorted(set(map(str, dag.tags or ()))))


def _access_control(dag: DAG) -> dict[str, tuple[str, ...]]:
    if not isinstance(dag.access_control or {}, Mapping):
        raise InvalidArgument(f"`access_control` of {dag!r} must be a dict from role to permissions.")
    return {str(role): _permissions(dag, granted) for role, granted in (dag.access_control or {}).items()}


def _permissions(dag: DAG, granted: Any) -> tuple[str, ...]:
    """A permission on the DAG itself is its bare name; any other has its resource in front, as "DAG Runs:can_read"."""
    permissions = set()
    for resource, names in granted.items() if isinstance(granted, Mapping) else [("DAGs", granted)]:
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise InvalidArgument(f"`access_control` of {dag!r} must give each role a list, such as ['can_read'].")
        prefix = "" if resource == "DAGs" else f"{resource}:"
        permissions |= {f"{prefix}{_RENAMED_PERMISSIONS.get(name, name)}" for name in names}
    return tuple(sorted(permissions))


def _queue(task: BaseOperator) -> str:
    queue = str(task.queue or current_settings().default_queue)
    if len(queue) > 250 or not queue.isprintable():
        raise InvalidArgument(f"The queue of {task!r} must be printable text of up to 250 characters.")
    return queue
