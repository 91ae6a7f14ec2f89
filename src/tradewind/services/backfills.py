"""Starting, following and ending backfills."""

import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.engine import backfill_runs
from tradewind.engine.backfill_walk import planned_runs
from tradewind.engine.dialects import GUESS
from tradewind.model.backfills import OPEN_BACKFILL_STATES, Backfill, BackfillState
from tradewind.model.errors import ConflictError, NotFoundError, TradewindError
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, RunState, TaskState
from tradewind.model.waits import Reason
from tradewind.schedules.timing import Timing
from tradewind.services import leading
from tradewind.services.backfill_plans import Plan, runs_by_date
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.parsing import refresh
from tradewind.store.transaction import Transaction

_EXPLAIN_SECONDS = 2
# Waits that are the ordinary course of a run.
_UNREMARKABLE = (Reason.UPSTREAM, Reason.PARALLELISM, Reason.MAX_ACTIVE_TASKS, Reason.MAX_ACTIVE_PER_TASK)


class Failure(NamedTuple):
    run: Run
    instance: TaskInstance


def list_open(installation: Installation) -> list[Backfill]:
    with installation.store.read() as transaction:
        return transaction.backfills.open()


def list_all(installation: Installation) -> list[Backfill]:
    """Without the tests that have ended."""
    with installation.store.read() as transaction:
        return [each for each in transaction.backfills.all() if not (each.order.is_test and each.ended_at)]


def unfinished_twin(installation: Installation, plan: Plan) -> Backfill | None:
    """The backfill that the same command began and did not finish."""
    same = (each for each in list_open(installation) if (each.dag_id, each.order) == (plan.dag.dag_id, plan.order))
    return next(same, None)


def refuse_second(open_backfills: list[Backfill], dag_id: str) -> None:
    for rival in open_backfills:
        if rival.dag_id == dag_id and rival.state is BackfillState.ACTIVE:
            raise ConflictError(
                f"{dag_id} already has a backfill in progress. Wait for it, or run "
                f"`tradewind backfill cancel {rival.id}`."
            )


def begin(installation: Installation, plan: Plan, *, alone: bool = False) -> Backfill:
    """Store the backfill, or resume its twin. With `alone`, another active backfill of the DAG is an error."""
    with installation.changing(plan.dag.dag_id) as transaction:
        if alone:
            refuse_second(transaction.backfills.open(), plan.dag.dag_id)
        return store_order(installation, transaction, plan)


def store_order(installation: Installation, transaction: Transaction, plan: Plan) -> Backfill:
    dag = plan.dag
    version = transaction.dags.add_version(dag.spec)
    for twin in transaction.backfills.open():
        if (twin.dag_id, twin.order) == (dag.dag_id, plan.order):
            twin.state = BackfillState.ACTIVE
            twin.dag_version = version if dag.is_outside else twin.dag_version
            transaction.backfills.save([twin])
            return twin
    if transaction.dags.record(dag.dag_id) is None:
        paused = dag.record.paused or installation.airflow.may_have_run(dag.dag_id)
        transaction.dags.add(replace(dag.record, present=False, paused=paused))
    backfill = Backfill(
        id=transaction.backfills.next_id(),
        dag_id=dag.dag_id,
        order=plan.order,
        dag_version=version,
        dialect=dag.dialect or GUESS,
        total_runs=len(plan.dates),
        created_at=plan.made_at,
    )
    transaction.backfills.add(backfill)
    return backfill


def follow(installation: Installation, backfill: Backfill, on_progress: Callable[[Backfill], None]) -> Backfill:
    """Wait for the backfill to end.

    On Ctrl-C or TERM it is paused, or cancelled if it is a test, and is given back in that state.
    """
    if not wait_for(installation, backfill, on_progress):
        if backfill.order.is_test:
            _cancel(installation, backfill, "The test was interrupted.")
        else:
            _pause(installation, backfill)
    ended = _find(installation, backfill.id)
    if ended.state is not BackfillState.PAUSED:
        leading.see_tasks_stopped(installation, backfill.dag_id)
    return ended


def wait_for(installation: Installation, begun: Backfill, on_progress: Callable[[Backfill], None]) -> bool:
    """Leads meanwhile if no one else does. False if a signal came before its end."""
    told: set[str] = set()
    queued: set[str | None] = set()
    explained_at = time.monotonic()

    def has_ended() -> bool:
        nonlocal explained_at
        backfill = _find(installation, begun.id)
        on_progress(backfill)
        if time.monotonic() - explained_at > _EXPLAIN_SECONDS and backfill.state is BackfillState.ACTIVE:
            explained_at = time.monotonic()
            for message in sorted(_waits(installation, backfill, queued) - told):
                installation.notify(message)
                told.add(message)
        return backfill.state is not BackfillState.ACTIVE

    return leading.lead_until(installation, has_ended)


def _waits(installation: Installation, backfill: Backfill, queued: set[str | None]) -> set[str]:
    """What holds the backfill up that its user would not expect.

    Every task waits a moment for its worker, so that counts only for the attempts in `queued`, from the last look.
    """
    with installation.asking(backfill.dag_id) as (_, turn, engine, dag):
        if hold := dag.hold_on(backfill.id):
            return {f"Waiting: {hold}"}
        runs = [active for active in dag.runs.active.values() if active.run.backfill_id == backfill.id]
        if not runs and backfill.id in dag.walks and (no_place := dag.wait_for_place(backfill.id)):
            return {f"Waiting: {no_place.message} See `tradewind why {backfill.dag_id}`."}
        waits = [
            (instance, engine.wait_of_task(turn, active.run, instance))
            for active in runs
            for instance in active.instances.values()
        ]
        unclaimed = {instance.attempt_id for instance, wait in waits if wait and wait.reason is Reason.NO_WORKER}
        newly_queued = unclaimed - queued
        queued.clear()
        queued.update(unclaimed)
        return {
            f"{instance.task_id} of {instance.run_id} waits. {wait.message}"
            if wait.until
            else f"{instance.task_id} waits: {wait.reason.replace('_', ' ')}."
            for instance, wait in waits
            if wait and wait.reason not in _UNREMARKABLE and instance.attempt_id not in newly_queued
        }


def _find(installation: Installation, backfill_id: int) -> Backfill:
    with installation.store.read() as transaction:
        if backfill := transaction.backfills.with_id(backfill_id):
            return backfill
    raise NotFoundError(f"There is no backfill {backfill_id}. See `tradewind backfill list`.")


def _find_open(installation: Installation, backfill_id: int) -> Backfill:
    backfill = _find(installation, backfill_id)
    if backfill.state not in OPEN_BACKFILL_STATES:
        raise ConflictError(f"The backfill {backfill_id} has already ended: {backfill.state}.")
    return backfill


def _set_state(installation: Installation, backfill: Backfill, state: BackfillState) -> None:
    with installation.changing(backfill.dag_id) as transaction:
        current = transaction.backfills.with_id(backfill.id)
        if current and current.state in OPEN_BACKFILL_STATES:
            transaction.backfills.save([replace(current, state=state)])


def _pause(installation: Installation, backfill: Backfill) -> None:
    _set_state(installation, backfill, BackfillState.PAUSED)


def pause(installation: Installation, backfill_id: int) -> Backfill:
    backfill = _find_open(installation, backfill_id)
    if backfill.order.is_test:
        raise TradewindError(f"{backfill_id} is a test, which cannot be paused. Use `tradewind backfill cancel`.")
    _pause(installation, backfill)
    return backfill


def resume(installation: Installation, backfill_id: int) -> Backfill:
    backfill = _find_open(installation, backfill_id)
    refresh(installation)
    _set_state(installation, backfill, BackfillState.ACTIVE)
    return _find(installation, backfill_id)


def plan_of(installation: Installation, backfill: Backfill) -> Plan:
    """The plan from which a stored backfill was made."""
    with installation.store.read() as transaction:
        [(record, _)] = transaction.dags.with_specs([backfill.dag_id])
        spec = transaction.dags.spec(backfill.dag_version)
    dates = planned_runs(backfill.order, Timing(spec.timing, backfill.dialect), backfill.created_at)
    return Plan(KnownDag(record, spec, backfill.dialect), backfill.order, list(dates), backfill.created_at)


def cancel(installation: Installation, backfill_id: int) -> None:
    backfill = _find_open(installation, backfill_id)
    # Paused first, so that it starts nothing more while the tasks that ended unseen are recorded.
    _pause(installation, backfill)
    leading.record_ended_tasks(installation, backfill.dag_id)
    _cancel(installation, backfill, "Its backfill was cancelled.")
    leading.see_tasks_stopped(installation, backfill.dag_id)


def _cancel(installation: Installation, backfill: Backfill, reason: str) -> None:
    with installation.deciding(backfill.dag_id) as (_, turn, _, dag):
        if backfill.id in dag.walks:
            backfill_runs.cancel(turn, dag, backfill.id, reason)


def failures(installation: Installation, plan: Plan) -> list[Failure]:
    """The tasks of the backfill that failed or could not start."""
    chosen = plan.order.task_ids
    runs = [run for run in runs_by_date(installation, plan).values() if run.state is not RunState.SUCCESS]
    with installation.store.read() as transaction:
        found = [
            Failure(run, instance)
            for run in runs
            for instance in transaction.runs.instances(run.dag_id, run.run_id, chosen)
            if instance.state in FAILED_TASK_STATES or (instance.state is None and run.state is RunState.FAILED)
        ]
    return sorted(found, key=lambda failure: failure.instance.state is not TaskState.FAILED)
