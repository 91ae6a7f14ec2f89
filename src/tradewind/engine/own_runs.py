"""Beginning the runs that belong to no backfill: those that wait, and those that assets and ticks call for."""

import hashlib

from tradewind.engine.asset_queue import AssetQueue, covered_by
from tradewind.engine.dag_state import DATES_PER_TURN, DagState
from tradewind.engine.partition_queue import PartitionQueue
from tradewind.engine.turn import Turn
from tradewind.model.states import Dialect, RunType


def start(turn: Turn, dag: DagState) -> bool:
    """Says whether work is left that needs no event to go on."""
    dag.admit_waiting(turn, None)
    has_more = False
    if isinstance(dag.assets, PartitionQueue):
        has_more = _begin_for_partitions(turn, dag, dag.assets)
    elif dag.assets.is_due and not (dag.hold_on_new_runs() or dag.free_places(None) <= 0):
        has_more = not _begin_for_assets(turn, dag, dag.assets)
    for number in range(DATES_PER_TURN):
        if dag.tick_wait_besides_place(turn) or dag.free_places(None) <= 0:
            return has_more
        if number and dag.under_way.is_turn_full:
            break
        if planned := dag.ticks.take(turn):
            dag.begin_planned(turn, planned, RunType.SCHEDULED, None)
    return True


def _begin_for_partitions(turn: Turn, dag: DagState, queue: PartitionQueue) -> bool:
    """Says whether more may be due."""
    dag_id = dag.record.dag_id
    for _ in range(DATES_PER_TURN):
        if (key := queue.next_key) is None or dag.hold_on_new_runs() or dag.free_places(None) <= 0:
            return False
        run_id = dag.ticks.timing.run_id(RunType.ASSET_TRIGGERED, None, turn.now)
        run_id += f"_{hashlib.blake2b(key.encode(), digest_size=6).hexdigest()}"
        if turn.history.run_with_id(dag_id, run_id):
            break
        partition = queue.take(key)
        run, instances = dag.new_run(turn, run_id, RunType.ASSET_TRIGGERED, None, None, turn.now)
        run.partition_key, run.partition_date = key, partition.date
        turn.changes.save_run(run)
        turn.changes.rows.partition_uses += [(event.id, dag_id, key, run_id) for event in partition.events]
        turn.changes.rows.consumptions += [(dag_id, event.id, run_id) for event in partition.spent]
        dag.activate(turn, run, instances)
    return True


def _begin_for_assets(turn: Turn, dag: DagState, queue: AssetQueue) -> bool:
    """False where a run has this very instant already."""
    is_dated = dag.dialect is not Dialect.AIRFLOW_3
    run_type = RunType.DATASET_TRIGGERED if dag.dialect is Dialect.AIRFLOW_2 else RunType.ASSET_TRIGGERED
    run_id, dag_id = dag.ticks.timing.run_id(run_type, turn.now, turn.now), dag.record.dag_id
    if turn.history.run_with_id(dag_id, run_id) or turn.history.run_dated(dag_id, turn.now):
        return False
    events, left_over = queue.take()
    date, interval = (turn.now, covered_by(events)) if is_dated else (None, None)
    run, instances = dag.new_run(turn, run_id, run_type, date, interval, turn.now)
    turn.changes.rows.left_over += [(dag_id, event.id) for event in left_over]
    turn.changes.rows.consumptions += [(dag_id, event.id, run_id) for event in events]
    dag.activate(turn, run, instances)
    return True
