"""The runs of a DAG's backfills: making them, taking over those that exist, and giving them up."""

from tradewind.engine import settling
from tradewind.engine.asset_queue import topics_of
from tradewind.engine.backfill_walk import BackfillWalk, Reuse, judge_reuse
from tradewind.engine.dag_state import DATES_PER_TURN, DagState
from tradewind.engine.turn import Turn
from tradewind.model.backfills import BackfillState
from tradewind.model.runs import Run
from tradewind.model.states import FINISHED_RUN_STATES, RunState, RunType, TaskState


def advance(turn: Turn, dag: DagState, walk: BackfillWalk) -> bool:
    """Says whether work is left that needs no event to go on."""
    backfill_id = walk.backfill.id
    if dag.hold_on(backfill_id):
        return False
    dag.admit_waiting(turn, backfill_id)
    has_more = walk.takes_more_dates and _take_dates(turn, dag, walk)
    if not walk.takes_more_dates and not dag.runs.has_any_of(backfill_id):
        walk.end(turn)
        del dag.walks[backfill_id]
    return has_more


def _take_dates(turn: Turn, dag: DagState, walk: BackfillWalk) -> bool:
    room = dag.free_places(walk.backfill.id)
    dates_in_progress = {each.run.logical_date for each in dag.runs.active.values()}
    for number in range(DATES_PER_TURN):
        planned = walk.next_date
        if planned is None:
            return False
        if number and dag.under_way.is_turn_full:
            break
        # With no room, only a run in progress could have a place, so the store need not be asked for another.
        could_go_on = room > 0 or planned.logical_date in dates_in_progress
        run = turn.history.run_dated(dag.record.dag_id, planned.logical_date) if could_go_on else None
        # One that has ended is counted until its attempts are dead, also where there was no place for it.
        may_keep = run is not None and (run.state is RunState.RUNNING or room >= 0)
        has_place = run is not None and may_keep and dag.is_rival(run.run_id, walk.backfill.id)
        if room <= 0 and not has_place:
            return room < dag.free_places(walk.backfill.id)
        if run is None:
            run = dag.begin_planned(turn, planned, RunType.MANUAL if walk.order.is_test else RunType.BACKFILL, walk)
            room -= 1
        elif run.backfill_id and not dag.hold_on(run.backfill_id):
            return False
        # A date that failed before takes a place too, so that a repeat stops where the first try did.
        elif _reuse(turn, dag, walk, run) is not Reuse.ALREADY_DONE and not has_place:
            room -= 1
        if run.backfill_id == walk.backfill.id:
            _hand_over_events(turn, dag, walk, run)
        walk.pass_date(turn, planned.logical_date)
    return True


def _reuse(turn: Turn, dag: DagState, walk: BackfillWalk, run: Run) -> Reuse:
    instances = turn.history.instances(run.dag_id, run.run_id)
    reuse = judge_reuse(walk.order, run, walk.graph, instances)
    if reuse is not Reuse.HAS_WORK:
        walk.count(turn, failed=reuse is Reuse.ALREADY_FAILED)
        return reuse
    if run.state not in FINISHED_RUN_STATES or run.run_id in dag.runs.active:
        dag.runs.forget(run)
    if run.backfill_id:
        dag.walks[run.backfill_id].count(turn, failed=False)
    dag.activate(turn, run, walk.take_over(turn, run, instances))
    return reuse


def _hand_over_events(turn: Turn, dag: DagState, walk: BackfillWalk, run: Run) -> None:
    """The updates that the backfills upstream made for this date become the run's triggering events."""
    for source_id in walk.order.fed_by:
        source = run.logical_date and turn.history.run_dated(source_id, run.logical_date)
        for event in turn.history.events_withheld(source, run.dag_id) if source else ():
            if topics_of(event) & dag.assets.topics:
                turn.changes.rows.deliveries.append((run.dag_id, event.id))
                turn.changes.rows.consumptions.append((run.dag_id, event.id, run.run_id))


def cancel(turn: Turn, dag: DagState, backfill_id: int, reason: str) -> None:
    """End a backfill, and fail the runs that it has in hand."""
    for run in dag.runs.owned_by(backfill_id):
        if run.run_id not in dag.runs.active:
            dag.runs.forget(run)
            dag.activate(turn, run)
        active = dag.runs.active[run.run_id]
        active.give_up(turn, TaskState.FAILED, reason)
        settling.end_run(turn, dag, active, RunState.FAILED)
    dag.walks.pop(backfill_id).end(turn, BackfillState.CANCELLED)
