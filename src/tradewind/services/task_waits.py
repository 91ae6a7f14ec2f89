"""What keeps a task instance from starting."""

from typing import NamedTuple

from tradewind.engine.board import Board
from tradewind.engine.trigger_rules import Verdict
from tradewind.model.runs import TaskInstance
from tradewind.model.states import FINISHED_TASK_STATES, TaskState
from tradewind.model.waits import Reason
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

_MOST_NAMED = 10


class Obstacle(NamedTuple):
    kind: str
    message: str


def obstacles(installation: Installation, dag: KnownDag, asked_about: TaskInstance) -> list[Obstacle]:
    found = []
    with installation.asking(dag.dag_id) as (transaction, turn, engine, _):
        run = transaction.runs.with_id(dag.dag_id, asked_about.run_id)
        board = Board(dag.graph(), transaction.runs.instances(dag.dag_id, asked_about.run_id), None)
        instance = board.by_task[asked_about.task_id].get(asked_about.map_index, asked_about)
        wait = run and engine.wait_of_task(turn, run, instance)
    if instance.state in FINISHED_TASK_STATES or instance.state is TaskState.RUNNING:
        found.append(Obstacle("state", f"Its state is {instance.state}. Clear it to have it run again."))
    if wait and wait.reason is not Reason.UPSTREAM:
        found.append(Obstacle(wait.reason, str(wait)))
    if instance.state is not TaskState.RUNNING and (unmet := unmet_upstream(board, instance)):
        found.append(Obstacle(Reason.UPSTREAM, unmet))
    return found


def unmet_upstream(board: Board, instance: TaskInstance) -> str | None:
    """Why the tasks before it do not let it run, if they do not."""
    graph, task_id = board.graph, instance.task_id
    if board.is_skipped_by_branch(instance):
        return "A branch left it out."
    if board.verdict(instance) is Verdict.RUN:
        return None
    states = [
        f"{each.task_id}{f'[{each.map_index}]' if each.map_index >= 0 else ''} is {each.state or 'not started'}"
        for each in board.before(instance)
    ]
    states = [text for text in states if not text.endswith(TaskState.SUCCESS)] or states
    more = f", and {len(states) - _MOST_NAMED:,} more" if len(states) > _MOST_NAMED else ""
    return f"Its rule {graph.tasks[task_id].trigger_rule} is not met: {', '.join(states[:_MOST_NAMED])}{more}."
