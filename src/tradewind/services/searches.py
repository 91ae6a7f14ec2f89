"""Reading what is stored, a page at a time. Nothing here looks at the DAG folder."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.engine.dialects import known_dialect
from tradewind.model.access import AuditEntry
from tradewind.model.backfills import Backfill
from tradewind.model.dag_files import DagFile
from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.errors import NotFoundError, TradewindError
from tradewind.model.queries import Found, Query
from tradewind.model.runs import NOT_MAPPED, Result, Run, TaskInstance, TaskKey
from tradewind.model.states import TaskState
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.store.searches import Attempt, Searches
from tradewind.store.transaction import Transaction

_STATE_AFTER = {Result.SUCCESS: TaskState.SUCCESS, Result.SKIPPED: TaskState.SKIPPED}


class RunInfo(NamedTuple):
    run: Run
    # The version that it runs.
    spec: DagSpec


class InstanceInfo(NamedTuple):
    instance: TaskInstance
    run: Run
    spec: DagSpec
    # None where the run's version no longer has the task.
    task: TaskSpec | None
    # Those of its try.
    attempts: list[Attempt]


def stored_dags(installation: Installation, dag_ids: Iterable[str] | None) -> list[KnownDag]:
    """Of these ids, or all. Those whose file is broken or gone are among them."""
    with installation.store.read() as transaction:
        ambient = installation.ambient_dialect(transaction)
        found = transaction.dags.with_specs(dag_ids)
    dags = (KnownDag(record, spec, known_dialect(record, ambient)) for record, spec in found)
    return sorted(dags, key=lambda dag: dag.dag_id)


def stored_dag(installation: Installation, dag_id: str) -> KnownDag:
    for dag in stored_dags(installation, {dag_id}):
        return dag
    raise NotFoundError(f"There is no DAG {dag_id!r}.")


def runnable_dag(installation: Installation, dag_id: str) -> KnownDag:
    dag = stored_dag(installation, dag_id)
    if dag.record.present:
        return dag
    if (file := stored_files(installation).get(dag.record.fileloc)) and file.error:
        raise TradewindError(f"The file of {dag_id} does not load. Fix its import error first.")
    raise NotFoundError(f"No file makes the DAG {dag_id} any more.")


def stored_backfill(installation: Installation, backfill_id: int) -> Backfill | None:
    with installation.store.read() as transaction:
        return transaction.backfills.with_id(backfill_id)


def backfills_of(installation: Installation, dag_id: str) -> list[Backfill]:
    with installation.store.read() as transaction:
        return [each for each in Searches(transaction.connection).backfills(dag_id) if not each.order.is_test]


def find_audit_entries(installation: Installation, query: Query) -> Found[AuditEntry]:
    with installation.store.read() as transaction:
        return Searches(transaction.connection).audit_entries(query)


def stored_files(installation: Installation) -> dict[str, DagFile]:
    with installation.store.read() as transaction:
        return {file.path: file for file in transaction.dags.files()}


def stored_run(installation: Installation, dag_id: str, run_id: str) -> RunInfo:
    with installation.store.read() as transaction:
        if run := transaction.runs.with_id(dag_id, run_id):
            return RunInfo(run, transaction.dags.spec(run.dag_version))
    raise NotFoundError(f"{dag_id} has no run {run_id!r}.")


def find_runs(installation: Installation, query: Query) -> Found[RunInfo]:
    with installation.store.read() as transaction:
        runs, total = Searches(transaction.connection).runs(query)
        spec = cache(transaction.dags.spec)
        return Found([RunInfo(run, spec(run.dag_version)) for run in runs], total)


def find_instances(installation: Installation, query: Query) -> Found[InstanceInfo]:
    with installation.store.read() as transaction:
        instances, total = Searches(transaction.connection).instances(query)
        return Found(_described(transaction, instances), total)


def describe_instances(installation: Installation, instances: list[TaskInstance]) -> list[InstanceInfo]:
    """As they are now."""
    with installation.store.read() as transaction:
        runs = {(each.dag_id, each.run_id) for each in instances}
        now = {each.key: each for dag_id, run_id in runs for each in transaction.runs.instances(dag_id, run_id)}
        return _described(transaction, [now[each.key] for each in instances if each.key in now])


def stored_instance(installation: Installation, key: TaskKey) -> InstanceInfo:
    with installation.store.read() as transaction:
        instances = transaction.runs.instances(key.dag_id, key.run_id, [key.task_id])
        for found in _described(transaction, [each for each in instances if each.key == key]):
            return found
    if not instances:
        raise NotFoundError(f"{key.dag_id} has no instance of {key.task_id!r} in a run {key.run_id!r}.")
    if key.map_index == NOT_MAPPED:
        raise NotFoundError(f"{key.task_id} is mapped in that run. Give a map index.")
    raise NotFoundError(f"{key.task_id} has no map index {key.map_index} in that run.")


def _described(transaction: Transaction, instances: list[TaskInstance]) -> list[InstanceInfo]:
    searches, run_with_id, spec = (
        Searches(transaction.connection),
        cache(transaction.runs.with_id),
        cache(transaction.dags.spec),
    )

    @cache
    def tasks(version: str) -> dict[str, TaskSpec]:
        return {task.task_id: task for task in spec(version).tasks}

    return [
        InstanceInfo(
            each,
            run,
            spec(run.dag_version),
            tasks(run.dag_version).get(each.task_id),
            _of_try(searches.attempts(each.key), each.try_number) if each.try_number else [],
        )
        for each in instances
        if (run := run_with_id(each.dag_id, each.run_id))
    ]


def _of_try(attempts: list[Attempt], try_number: int) -> list[Attempt]:
    return [each for each in attempts if each.try_number == try_number and each.result is not Result.NEVER_STARTED]


def tries_of(installation: Installation, current: InstanceInfo) -> list[InstanceInfo]:
    """The instance as each try left it, oldest first."""
    instance, tries = current.instance, []
    with installation.store.read() as transaction:
        attempts = Searches(transaction.connection).attempts(instance.key)
    # The instance of a task that was cleared, or waits for a retry, no longer tells how its last try ended.
    is_between = instance.state in (None, TaskState.SCHEDULED, TaskState.UP_FOR_RETRY) and not (
        instance.deferral or instance.reschedules
    )
    for number in range(1, instance.try_number + is_between):
        if own := _of_try(attempts, number):
            state = _STATE_AFTER.get(own[-1].result or Result.FAILED, TaskState.FAILED)
            then = replace(
                instance, try_number=number, state=state, started_at=own[0].started_at, ended_at=own[-1].ended_at
            )
            tries.append(current._replace(instance=then, attempts=own))
    return tries if is_between and tries else [*tries, current]
