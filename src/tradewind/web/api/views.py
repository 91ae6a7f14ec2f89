"""Runs and task instances as each version shows them, and the small parts that several objects share."""

import hashlib
import uuid
from datetime import datetime, timedelta

from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import TaskInstance
from tradewind.model.states import RunType
from tradewind.services.searches import InstanceInfo, RunInfo
from tradewind.web.api.routing import Call, Json

# The name that Airflow gives its DAG folder.
BUNDLE = "dags-folder"


def number_for(*names: str) -> int:
    """A lasting id for what has only a name here. It is small enough for JavaScript."""
    return int.from_bytes(hashlib.blake2b("\0".join(names).encode(errors="replace"), digest_size=6).digest())


def display_name(spec: DagSpec) -> str:
    return spec.display_name or spec.dag_id


def time_delta(delta: timedelta) -> Json:
    return {"__type": "TimeDelta", "days": delta.days, "seconds": delta.seconds, "microseconds": delta.microseconds}


def from_seconds(seconds: float) -> timedelta:
    """Saturates, since users write `timedelta.max` for "never"."""
    return timedelta.max if seconds >= timedelta.max.total_seconds() else timedelta(seconds=seconds)


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end else None


def run_view(call: Call, info: RunInfo) -> Json:
    run, spec = info
    is_for_assets = run.run_type in (RunType.DATASET_TRIGGERED, RunType.ASSET_TRIGGERED)
    view = {
        "dag_run_id": run.run_id,
        "dag_id": run.dag_id,
        "logical_date": run.logical_date,
        "start_date": run.started_at,
        "end_date": run.ended_at,
        "data_interval_start": run.interval_start,
        "data_interval_end": run.interval_end,
        "last_scheduling_decision": None,
        "run_type": call.pick(RunType.DATASET_TRIGGERED, RunType.ASSET_TRIGGERED) if is_for_assets else run.run_type,
        "state": run.state,
        "conf": run.conf,
        "note": None,
    }
    if not call.is_v2:
        is_asked_for = run.run_type in (RunType.MANUAL, RunType.OPERATOR_TRIGGERED)
        kind = RunType.MANUAL if is_asked_for else view["run_type"]
        return view | {"execution_date": run.logical_date, "external_trigger": is_asked_for, "run_type": kind}
    causes = {RunType.OPERATOR_TRIGGERED: "operator", RunType.SCHEDULED: "timetable", RunType.BACKFILL: "backfill"}
    return view | {
        "queued_at": run.queued_at,
        "run_after": run.run_after,
        "duration": _seconds(run.started_at, run.ended_at),
        "triggered_by": "asset" if is_for_assets else causes.get(run.run_type),
        "dag_display_name": display_name(spec),
        "dag_versions": [],
        "partition_key": run.partition_key,
        "partition_date": run.partition_date,
        **dict.fromkeys(["triggering_user_name", "bundle_version"]),
    }


def try_view(call: Call, info: InstanceInfo) -> Json:
    instance, task, attempts = info.instance, info.task, info.attempts
    began_at = attempts[0].started_at if attempts and instance.started_at else None
    view = {
        "task_id": instance.task_id,
        "task_display_name": instance.task_id,
        "dag_id": instance.dag_id,
        "dag_run_id": instance.run_id,
        "map_index": instance.map_index,
        "start_date": instance.started_at,
        "end_date": instance.ended_at,
        "duration": _seconds(instance.started_at, instance.ended_at),
        "state": instance.state,
        "try_number": instance.try_number,
        "max_tries": instance.max_tries,
        "hostname": attempts[-1].host if attempts else "",
        "unixname": call.pick("", None),
        "pool": instance.pool,
        "pool_slots": instance.pool_slots,
        "priority_weight": task and task.priority,
        "operator": task and task.operator,
        "queued_when": began_at,
        "executor_config": "{}",
        "queue": task and task.queue,
        **dict.fromkeys(["pid", "executor"]),
    }
    if not call.is_v2:
        return view
    return view | {
        "dag_display_name": display_name(info.spec),
        "operator_name": view["operator"],
        "scheduled_when": None,
        "dag_version": None,
    }


def instance_view(call: Call, info: InstanceInfo) -> Json:
    instance, run = info.instance, info.run
    view: Json = try_view(call, info) | {
        "rendered_map_index": instance.label,
        "rendered_fields": {},
        **dict.fromkeys(["note", "trigger", "triggerer_job"]),
    }
    if not call.is_v2:
        return view | {"execution_date": run.logical_date or run.run_after, "sla_miss": None}
    return view | {"id": _id_of(instance), "logical_date": run.logical_date, "run_after": run.run_after}


def _id_of(instance: TaskInstance) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(tuple(instance.key))))


def reference_view(info: InstanceInfo) -> Json:
    """How version 1 names the instances that a change touches."""
    run = info.run
    return {
        "task_id": info.instance.task_id,
        "dag_id": run.dag_id,
        "dag_run_id": run.run_id,
        "execution_date": run.logical_date or run.run_after,
    }
