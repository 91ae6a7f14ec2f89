"""Giving a whole run a state by hand, and deleting one."""

from msgspec.structs import replace

from tradewind.engine import run_rows
from tradewind.engine.graph import Graph
from tradewind.model.errors import ConflictError, NotFoundError, UsageError
from tradewind.model.runs import Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_TASK_STATES, RunState, TaskState
from tradewind.services import leading, runs
from tradewind.services.installation import Installation
from tradewind.store.transaction import Transaction

_UNDER_WAY = (
    TaskState.QUEUED,
    TaskState.RUNNING,
    TaskState.RESTARTING,
    TaskState.DEFERRED,
    TaskState.UP_FOR_RESCHEDULE,
)


def set_run_state(installation: Installation, dag_id: str, run_id: str, state: RunState) -> None:
    """Success marks every task. Failure fails those under way and skips those to come.

    A teardown whose setup has begun is left to run, and its run then ends when it does.
    """
    if state is RunState.RUNNING:
        raise UsageError("A run can be set to queued, success or failed. Only the scheduler starts one.")
    leading.record_ended_tasks(installation, dag_id)
    with installation.store.read() as transaction:
        run = _required(transaction, dag_id, run_id)
    if state is RunState.QUEUED and not run.ended_at:
        runs.requeue(installation, run)
        return
    with installation.deciding(dag_id) as (transaction, turn, _, dag):
        run = _required(transaction, dag_id, run_id)
        if state is RunState.QUEUED:
            run_rows.reopen(turn, run)
            return
        instances = transaction.runs.instances(dag_id, run_id)
        owed = set() if run.ended_at else _teardowns_owed(dag.graph, instances)
        # The copy takes the reopening that goes with marking, which only a run that stays open needs.
        marked = run if owed else replace(run, state=RunState.RUNNING)
        marks = marks_for(dag.graph, run, instances, state)
        for instance in instances:
            if final := marks.get(instance.key):
                run_rows.mark(turn, marked, [instance], final)
        if not owed and run.state is not state:
            if run.backfill_id and run.backfill_id in dag.walks:
                dag.walks[run.backfill_id].count(turn, failed=state is RunState.FAILED)
            run.state, run.backfill_id = state, None
            run.started_at, run.ended_at = run.started_at or turn.now, turn.now
            turn.changes.save_run(run)
    if not leading.has_leader(installation):
        leading.see_tasks_stopped(installation, dag_id)


def marks_for(graph: Graph, run: Run, instances: list[TaskInstance], state: RunState) -> dict[TaskKey, TaskState]:
    """The states that `set_run_state` gives the tasks."""
    owed = set() if run.ended_at else _teardowns_owed(graph, instances)
    return {
        each.key: final
        for each in instances
        if each.task_id not in owed and (final := _final_state(each, state, stays_open=bool(owed)))
    }


def _teardowns_owed(graph: Graph, instances: list[TaskInstance]) -> set[str]:
    begun = {each.task_id for each in instances if each.try_number}
    return {
        task.task_id
        for each in instances
        if each.state not in FINISHED_TASK_STATES
        and (task := graph.tasks.get(each.task_id))
        and task.is_teardown
        and any(graph.tasks[before].is_setup and before in begun for before in task.upstream)
    }


def _final_state(instance: TaskInstance, state: RunState, *, stays_open: bool) -> TaskState | None:
    if state is RunState.SUCCESS:
        return None if instance.state in (TaskState.SUCCESS, TaskState.REMOVED) else TaskState.SUCCESS
    if instance.state in FINISHED_TASK_STATES:
        return None
    # A run that is left to end by itself would succeed if its last tasks were skipped.
    return TaskState.FAILED if stays_open or instance.state in _UNDER_WAY else TaskState.SKIPPED


def delete_run(installation: Installation, dag_id: str, run_id: str) -> None:
    """With its task instances and XComs. Its logs stay."""
    leading.record_ended_tasks(installation, dag_id)
    with installation.changing(dag_id) as transaction:
        run = _required(transaction, dag_id, run_id)
        is_unstarted = run.state is RunState.QUEUED and not run.backfill_id
        is_busy = (dag_id, run_id) in transaction.runs.with_live_attempts()
        if is_busy or not (is_unstarted or transaction.history.runs_at_rest(dag_id, None, [run_id])):
            raise ConflictError(f"The run {run_id} is in progress. Wait for it, or set it to failed first.")
        transaction.dags.forget_unused_versions(transaction.history.remove("run", dag_id, [run_id]))


def _required(transaction: Transaction, dag_id: str, run_id: str) -> Run:
    if run := transaction.runs.with_id(dag_id, run_id):
        return run
    raise NotFoundError(f"{dag_id} has no run {run_id!r}.")
