"""Beginning the runs that belong to no backfill: those that wait, and those that assets and ticks call for."""

from tradewind.engine.asset_queue import covered_by
from tradewind.engine.dag_state import DATES_PER_TURN, DagState
from tradewind.engine.turn import Turn
from tradewind.model.states import Dialect, RunType


def start(turn: Turn, dag: DagState) -> bool:
    """Says whether work is left that needs no event to go on."""
    dag.admit_waiting(turn, None)
    has_more = False
    if dag.assets.is_due and not (dag.hold_on_new_runs() or dag.wait_for_place(None)):
        has_more = not _begin_for_assets(turn, dag)
    for _ in range(DATES_PER_TURN):
        if dag.wait_for_tick(turn):
            return has_more
        if planned := dag.ticks.take(turn):
            dag.begin_planned(turn, planned, RunType.SCHEDULED, None)
    return True


def _begin_for_assets(turn: Turn, dag: DagState) -> bool:
    """False where a run has this very instant already."""
    is_dated = dag.dialect is not Dialect.AIRFLOW_3
    run_type = RunType.DATASET_TRIGGERED if dag.dialect is Dialect.AIRFLOW_2 else RunType.ASSET_TRIGGERED
    run_id, dag_id = dag.ticks.timing.run_id(run_type, turn.now, turn.now), dag.record.dag_id
    if turn.history.run_with_id(dag_id, run_id) or turn.history.run_dated(dag_id, turn.now):
        return False
    events, left_over = dag.assets.take()
    date, interval = (turn.now, covered_by(events)) if is_dated else (None, None)
    run, instances = dag.new_run(turn, run_id, run_type, date, interval, turn.now)
    turn.changes.rows.left_over += [(dag_id, event.id) for event in left_over]
    turn.changes.rows.consumptions += [(dag_id, event.id, run_id) for event in events]
    dag.activate(turn, run, instances)
    return True
