"""Giving tasks a final state by hand."""

from datetime import UTC, datetime
from typing import NamedTuple

from tradewind.engine import run_rows
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, TaskState
from tradewind.services import leading, runs
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, require_inside
from tradewind.services.reach import Reach
from tradewind.store.journal import Journal


class Effect(NamedTuple):
    marked: list[TaskInstance]
    # The failed and blocked tasks below them, which are decided again.
    cleared: list[TaskInstance]


class Marking(NamedTuple):
    task_id: str
    state: TaskState
    # Empty is all of them.
    map_indexes: tuple[int, ...] = ()
    upstream: bool = False
    downstream: bool = False

    def effect_on(self, graph: Graph, instances: list[TaskInstance]) -> Effect:
        reach = Reach(graph, instances)
        named = reach.named([self.task_id], self.map_indexes)
        spots = reach.around(named, upstream=self.upstream, downstream=self.downstream)
        chosen = reach.at(spots)
        keys = {instance.key for instance in chosen}
        below = [] if self.state is TaskState.FAILED else reach.at(reach.around(spots, upstream=False, downstream=True))
        blocked = [each for each in below if each.state in FAILED_TASK_STATES and each.key not in keys]
        # What is skipped in turn does no work, and so needs no setup.
        if self.state is TaskState.SUCCESS:
            blocked = reach.with_setups_and_teardowns(blocked, only_torn_down=True)
        return Effect(
            [each for each in chosen if each.state is not self.state],
            [each for each in blocked if each.key not in keys],
        )


def preview(installation: Installation, dag: KnownDag, run: Run, marking: Marking) -> Effect:
    require_inside(dag, installation)
    leading.record_ended_tasks(installation, dag.dag_id)
    for map_index in marking.map_indexes or [NOT_MAPPED]:
        dag.check_map_index(marking.task_id, map_index)
    for map_index in marking.map_indexes:
        runs.find_instance(installation, dag, run, marking.task_id, map_index)
    runs.instances_of_task(installation, dag, run, marking.task_id)
    return marking.effect_on(dag.graph(), runs.instances_of(installation, run))


def mark(installation: Installation, dag: KnownDag, run_id: str, marking: Marking) -> Effect:
    leading.record_ended_tasks(installation, dag.dag_id)
    graph = dag.graph()
    with installation.changing(dag.dag_id) as transaction:
        journal = Journal(transaction, datetime.now(UTC))
        turn = Turn(journal.now, journal, journal.changes)
        effect = marking.effect_on(graph, transaction.runs.instances(dag.dag_id, run_id))
        if any(effect) and (run := transaction.runs.with_id(dag.dag_id, run_id)):
            run_rows.mark(turn, run, effect.marked, marking.state)
            run_rows.clear(turn, run, graph, effect.cleared)
        journal.flush()
    if not leading.has_leader(installation):
        leading.see_tasks_stopped(installation, dag.dag_id)
    return effect
