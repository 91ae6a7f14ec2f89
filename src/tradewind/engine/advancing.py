"""One DAG's share of a turn."""

from datetime import datetime

from tradewind.engine import backfill_runs, notices, own_runs, settling, silence
from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Turn


def advance(turn: Turn, dag: DagState) -> datetime | None:
    """Decide all that can be decided now. Gives the instant at which to look again, if there is one."""
    alarms = [] if dag.record.fault else _advance_runs(turn, dag)
    if not dag.policy.backfills_only:
        alarms.append(silence.watch(turn, dag.record, dag.graph))
    return min(filter(None, alarms), default=None)


def _advance_runs(turn: Turn, dag: DagState) -> list[datetime | None]:
    settling.settle_runs(turn, dag)
    if dag.walks:
        dag.readmit_begun(turn)
    # The DAG's own runs come first, so a place that a backfill's run gives up goes to them.
    has_more = own_runs.start(turn, dag)
    is_cut_short = has_more and dag.under_way.is_turn_full
    for walk in [] if is_cut_short else list(dag.walks.values()):
        has_more |= backfill_runs.advance(turn, dag, walk)
    has_more |= settling.settle_runs(turn, dag)
    if not dag.policy.backfills_only:
        dag.pause_if_drained(turn)
    return [*_check_promises(turn, dag), turn.now if has_more else _next_alarm(turn, dag)]


def _check_promises(turn: Turn, dag: DagState) -> list[datetime | None]:
    graph = dag.graph
    if not (graph.slas or graph.spec.deadlines) or dag.hold_on(None):
        return []
    in_progress = (active for active in dag.runs.active.values() if active.may_start_tasks and not active.order)
    return [
        *(notices.check_promises(turn, active.run, graph, active.is_late) for active in in_progress),
        *(notices.check_promises(turn, run, graph, lambda _: True) for run in dag.runs.waiting(None)),
    ]


def _next_alarm(turn: Turn, dag: DagState) -> datetime | None:
    first_waiting = dag.runs.first_waiting(None, turn.now)
    waits = (dag.tick_wait_besides_place(turn), first_waiting and dag.wait_besides_place(turn, first_waiting))
    return min(filter(None, [dag.runs.alarms.earliest(), *(wait.until for wait in waits if wait)]), default=None)
