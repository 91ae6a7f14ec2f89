"""Counts that are asked for often. None of them reads the task instances of finished runs."""

from typing import NamedTuple

from sqlalchemy import Connection, and_, func, select

from tradewind.model.states import RunState, TaskState
from tradewind.store.tables import run, task_instance

_RUNS = select(run.c.state, run.c.dag_id, func.count()).group_by(run.c.state, run.c.dag_id)
_KINDS = (task_instance.c.dag_id, task_instance.c.pool, task_instance.c.state)
_TASKS = (
    select(*_KINDS, func.count(), func.sum(task_instance.c.pool_slots))
    .join_from(run, task_instance, and_(task_instance.c.dag_id == run.c.dag_id, task_instance.c.run_id == run.c.run_id))
    .where(run.c.state == RunState.RUNNING)
    .group_by(*_KINDS)
)


class RunTally(NamedTuple):
    state: RunState
    dag_id: str
    runs: int


class TaskTally(NamedTuple):
    dag_id: str
    pool: str
    state: TaskState | None
    instances: int
    slots: int


def of_runs(connection: Connection) -> list[RunTally]:
    return [RunTally(*row) for row in connection.execute(_RUNS)]


def of_tasks_in_running_runs(connection: Connection) -> list[TaskTally]:
    return [TaskTally(*row) for row in connection.execute(_TASKS)]
