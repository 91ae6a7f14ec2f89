"""Triggering runs, and reading them."""

from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tradewind.engine import run_rows, triggering
from tradewind.model.calls import FindRuns
from tradewind.model.errors import NotFoundError, TradewindError
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import Dialect, RunState, RunType, TaskState
from tradewind.model.timing import Interval
from tradewind.scheduler.run_conf import check_conf
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, require_inside, say_if_guessed


def trigger(
    installation: Installation,
    dag: KnownDag,
    *,
    logical_date: datetime | None,
    run_id: str | None,
    conf: dict[str, Any] | None,
    whole_seconds: bool,
    interval: Interval | None = None,
) -> Run:
    """`interval` takes the place of the one that the schedule would give."""
    require_inside(dag, installation)
    check_conf(dag.spec, conf, installation.settings)
    say_if_guessed(installation, dag)
    if whole_seconds and logical_date:
        logical_date = logical_date.replace(microsecond=0)
    manual = None
    if dag.timing.is_custom:
        from tradewind.services.timetables import manual_run

        # Asked before the write begins, which must not wait for users' code.
        now = datetime.now(UTC)
        is_rounded = whole_seconds and dag.dialect is not Dialect.AIRFLOW_3
        manual = manual_run(installation, dag, logical_date, now.replace(microsecond=0) if is_rounded else now)
    with installation.deciding(dag.dag_id) as (_, turn, engine, state):
        requested_at = turn.now
        if whole_seconds and not logical_date and state.dialect is not Dialect.AIRFLOW_3:
            second = turn.now.replace(microsecond=0)
            # Airflow starts too slowly to be triggered twice in a second, so scripts count on never clashing.
            requested_at = turn.now if turn.history.run_dated(dag.dag_id, second) else second
        if interval:
            manual = replace(manual or state.ticks.timing.manual_run(logical_date, requested_at), interval=interval)
        run, instances = triggering.trigger(
            turn, state, requested_at=requested_at, logical_date=logical_date, run_id=run_id, conf=conf, manual=manual
        )
        wait = engine.wait_of_run(turn, run)
    if dag.spec.tasks and not instances:
        say_run_is_empty(installation, dag)
    if wait:
        installation.notify(f"The run is queued. {wait}")
    elif not installation.has_scheduler():
        installation.notify("The run is queued. No scheduler is running: start one with `tradewind scheduler`.")
    return run


def requeue(installation: Installation, run: Run) -> None:
    with installation.deciding(run.dag_id) as (_, turn, _, _):
        run = turn.history.run_with_id(run.dag_id, run.run_id) or run
        if run.ended_at:
            raise TradewindError(f"The run {run.run_id} has ended. To run it again, use `tradewind tasks clear`.")
        for instance in turn.history.instances(run.dag_id, run.run_id):
            if instance.attempt_id or instance.state is TaskState.DEFERRED:
                raise TradewindError(f"{instance.task_id} is running in {run.run_id}. Wait for it to end.")
        if run.state is RunState.RUNNING:
            run_rows.requeue(turn, run)


def say_run_is_empty(installation: Installation, dag: KnownDag) -> None:
    installation.notify(f"The run has no tasks: its date is outside the start and end dates of {dag.dag_id}.")


def list_runs(installation: Installation, wanted: FindRuns, *, backfills: bool) -> list[Run]:
    with installation.store.read() as transaction:
        return [run for run in transaction.runs.find(wanted) if backfills or run.run_type is not RunType.BACKFILL]


def instances_of(installation: Installation, run: Run) -> list[TaskInstance]:
    with installation.store.read() as transaction:
        instances = transaction.runs.instances(run.dag_id, run.run_id)
    never = datetime.max.replace(tzinfo=UTC)
    return sorted(instances, key=lambda instance: (instance.started_at or never, instance.task_id, instance.map_index))


def instances_of_task(installation: Installation, dag: KnownDag, run: Run, task_id: str) -> list[TaskInstance]:
    """Never empty."""
    with installation.store.read() as transaction:
        instances = transaction.runs.instances(run.dag_id, run.run_id, [task_id] if task_id.isprintable() else [])
    if not instances:
        dag.task(task_id)
        raise NotFoundError(f"The run {run.run_id} has no instance of {task_id}.")
    return sorted(instances, key=lambda instance: instance.map_index)


def find_instance(installation: Installation, dag: KnownDag, run: Run, task_id: str, map_index: int) -> TaskInstance:
    instances = {each.map_index: each for each in instances_of_task(installation, dag, run, task_id)}
    if map_index in instances:
        return instances[map_index]
    if max(instances) == NOT_MAPPED:
        raise NotFoundError(f"{task_id} has no map indexes in that run. Leave out --map-index.")
    found = "is mapped" if map_index == NOT_MAPPED else f"has no map index {map_index}"
    raise NotFoundError(f"{task_id} {found} in that run. Give --map-index {min(instances)} to {max(instances)}.")
