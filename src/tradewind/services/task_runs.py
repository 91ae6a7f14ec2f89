"""Running one task of an existing run for real, as a backfill of that task and date."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from tradewind.engine import run_rows
from tradewind.engine.board import Board
from tradewind.engine.past import wait_for_past
from tradewind.engine.turn import Turn
from tradewind.model.backfills import BackfillOrder
from tradewind.model.errors import TradewindError
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES, TaskState
from tradewind.services import backfill_plans, backfills, leading, runs
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.task_waits import unmet_upstream
from tradewind.store.journal import Journal


class Request(NamedTuple):
    task_id: str
    # NOT_MAPPED is every index.
    map_index: int
    # Even if it has succeeded.
    force: bool
    ignores_upstream: bool
    ignores_past: bool
    mark_success: bool
    pool: str | None

    def takes(self, instance: TaskInstance) -> bool:
        is_named = instance.task_id == self.task_id and self.map_index in (NOT_MAPPED, instance.map_index)
        return is_named and instance.state is not TaskState.REMOVED


def run_task(
    installation: Installation, dag: KnownDag, run: Run, request: Request, on_progress: Callable[[object], None]
) -> list[TaskInstance]:
    """Gives the instances as they ended."""
    dag.check_map_index(request.task_id, request.map_index)
    if run.logical_date is None:
        raise TradewindError(f"The run {run.run_id} has no logical date. Use `tradewind tasks clear --run-id`.")
    leading.record_ended_tasks(installation, dag.dag_id)
    runs.instances_of_task(installation, dag, run, request.task_id)
    if request.map_index != NOT_MAPPED:
        runs.find_instance(installation, dag, run, request.task_id, request.map_index)
    order = BackfillOrder(
        start=run.logical_date,
        end=run.logical_date,
        is_test=True,
        task_ids=(request.task_id,),
        marked_task_ids=(request.task_id,) if request.mark_success else (),
        pool=request.pool,
        max_active_runs=1,
    )
    plan = backfill_plans.plan(installation, dag, order)
    with installation.changing(dag.dag_id) as transaction:
        journal = Journal(transaction, datetime.now(UTC))
        turn = Turn(journal.now, journal, journal.changes)
        run = transaction.runs.with_id(dag.dag_id, run.run_id) or run
        if due := _due(turn, dag, run, request):
            run_rows.clear(turn, run, dag.graph(), [each for each in due if not each.attempt_id])
            journal.flush()
            # In the same transaction, or a scheduler could decide the task by the dependencies that are ignored.
            backfill = backfills.store_order(installation, transaction, plan)
    if not due:
        installation.notify(f"{request.task_id} has succeeded already. Add --force to run it again.")
    elif not backfills.wait_for(installation, backfill, on_progress):
        # Cancelling the backfill would fail the run's other tasks too.
        _fail_unfinished(installation, run, request)
        backfills.wait_for(installation, backfill, on_progress)
    return list(filter(request.takes, runs.instances_of(installation, run)))


def _due(turn: Turn, dag: KnownDag, run: Run, request: Request) -> list[TaskInstance]:
    graph, task_id = dag.graph(), request.task_id
    board = Board(graph, turn.history.instances(run.dag_id, run.run_id), None)
    instances = list(board.by_task[task_id].values())
    due = [each for each in instances if request.takes(each) and (request.force or each.state is not TaskState.SUCCESS)]
    if not due:
        return []
    if any(each.attempt_id for each in due):
        raise TradewindError(f"{task_id} is running. Wait for it, or restart it with `tradewind tasks clear`.")
    if run.backfill_id:
        raise TradewindError(f"The backfill {run.backfill_id} has that run in hand. Let it end, or cancel it.")
    if any(each.state not in FINISHED_TASK_STATES and not request.takes(each) for each in instances):
        raise TradewindError(f"Other indexes of {task_id} have yet to run. Leave out --map-index to run them all.")
    if not request.ignores_upstream and (unmet := next(filter(None, (unmet_upstream(board, i) for i in due)), None)):
        raise TradewindError(f"{task_id} cannot run. {unmet} Add --ignore-dependencies to run it all the same.")
    task = graph.tasks[task_id]
    heeds_past = task.depends_on_past and not request.ignores_past
    if heeds_past and (past := wait_for_past(turn.history, run, task, graph, catchup=dag.timing.catchup)):
        raise TradewindError(f"{task_id} cannot run. {past.wait.message} Add -I to run it all the same.")
    return due


def _fail_unfinished(installation: Installation, run: Run, request: Request) -> None:
    with installation.changing(run.dag_id) as transaction:
        journal = Journal(transaction, datetime.now(UTC))
        instances = transaction.runs.instances(run.dag_id, run.run_id, [request.task_id])
        unfinished = [each for each in instances if each.state not in FINISHED_TASK_STATES]
        if unfinished and (current := transaction.runs.with_id(run.dag_id, run.run_id)):
            run_rows.mark(Turn(journal.now, journal, journal.changes), current, unfinished, TaskState.FAILED)
        journal.flush()
