"""Moving a DAG's runs in progress on, and ending them."""

from tradewind.engine import notices, silence
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Turn
from tradewind.model.runs import RUN_TIMED_OUT, Run
from tradewind.model.states import FINISHED_RUN_STATES, RunState, RunType, TaskState


def settle_runs(turn: Turn, dag: DagState) -> bool:
    """Says whether that may have made room for, or unblocked, another run."""
    changed = False
    for active in dag.runs.take_touched(turn.now):
        _settle(turn, dag, active)
        left = active.run.run_id not in dag.runs.active
        dag.runs.alarms.set(active.run.run_id, active.next_alarm if active.may_start_tasks else None)
        changed |= left
        if left or active.instances.newly_finished:
            finished, active.instances.newly_finished = active.instances.newly_finished, set()
            for run_id, other in dag.runs.looking_back.items():
                if other is not active and other.past_changed(None if left else finished):
                    dag.runs.touch(run_id)
    return changed or dag.runs.has_touched


def _settle(turn: Turn, dag: DagState, active: ActiveRun) -> None:
    run = active.run
    if run.state is RunState.RUNNING:
        held = dag.hold_on(run.backfill_id, is_awaited=run.is_awaited) is not None
        active.may_start_tasks = not held
        if not held and active.times_out_at and active.times_out_at <= turn.now:
            active.give_up(turn, TaskState.SKIPPED, RUN_TIMED_OUT)
            end_run(turn, dag, active, RunState.FAILED, "timed_out")
        elif not held:
            for instance in active.examine(turn):
                dag.under_way.slots.enqueue(active, instance)
    dag.under_way.follow_deferrals(active)
    if run.state is RunState.RUNNING and active.instances.is_done and not active.live:
        if run.backfill_id and active.instances.has_unfinished:
            # The backfill was for some of its tasks, and the rest is the scheduler's.
            dag.runs.forget(run)
            _leave_backfill(turn, dag, run, failed=active.instances.run_state(of_scope=True) is RunState.FAILED)
            dag.enqueue(run)
            return
        end_run(turn, dag, active, active.instances.run_state())
    elif run.backfill_id and active.is_stuck_on_past:
        end_run(turn, dag, active, RunState.FAILED)
    if not active.live and not active.may_start_tasks:
        # A held run gives up its place, and queues for one again.
        dag.runs.forget(run)
        if run.state not in FINISHED_RUN_STATES:
            dag.enqueue(run)


def end_run(turn: Turn, dag: DagState, active: ActiveRun, state: RunState, reason: str | None = None) -> None:
    run = active.run
    active.may_start_tasks = False
    dag.runs.touch(run.run_id)
    run.state, run.ended_at = state, turn.now
    turn.changes.save_run(run)
    turn.changes.ended_runs.append(run)
    reason = reason or ("success" if state is RunState.SUCCESS else "task_failure")
    notices.run_ended(turn, run, active.graph, active.instances.values(), reason)
    # That old dates go well says nothing of whether the DAG keeps up.
    if state is RunState.SUCCESS and run.run_type is not RunType.BACKFILL:
        silence.note_success(turn, dag.record)
    if run.backfill_id:
        is_partial = active.instances.is_done and dag.walks[run.backfill_id].scope is not None
        outcome = active.instances.run_state(of_scope=True) if is_partial else state
        _leave_backfill(turn, dag, run, failed=outcome is RunState.FAILED)
    elif state is RunState.FAILED and _has_failed_too_often(turn, dag):
        dag.set_paused(turn, True)


def _has_failed_too_often(turn: Turn, dag: DagState) -> bool:
    most = dag.graph.spec.max_consecutive_failed_runs
    return most > 0 and turn.history.latest_run_states(dag.record.dag_id, most).count(RunState.FAILED) == most


def _leave_backfill(turn: Turn, dag: DagState, run: Run, *, failed: bool) -> None:
    if run.backfill_id:
        dag.walks[run.backfill_id].count(turn, failed=failed)
    dag.runs.disown(run)
    turn.changes.save_run(run)
