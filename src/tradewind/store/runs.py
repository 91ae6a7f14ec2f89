"""Reading runs, task instances and attempts."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, exists, select

from tradewind.model.calls import FindRuns
from tradewind.model.dags import PassedTick
from tradewind.model.runs import Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_RUN_STATES, RunState, RunType, TaskState
from tradewind.store.statements import chunks, records, select_records
from tradewind.store.tables import attempt, passed_tick, run, task_instance

_RUNS = select_records(run, Run).where(run.c.dag_id == bindparam("dag_id"))
_WITH_ID = _RUNS.where(run.c.run_id == bindparam("run_id"))
_DATED = _RUNS.where(run.c.logical_date == bindparam("date"))
_BEFORE = _RUNS.where(run.c.logical_date < bindparam("date")).order_by(run.c.logical_date.desc()).limit(1)
_AUTOMATED_BEFORE = _BEFORE.where(run.c.run_type != RunType.MANUAL)
_INSTANCES = select_records(task_instance, TaskInstance).where(
    task_instance.c.dag_id == bindparam("dag_id"), task_instance.c.run_id == bindparam("run_id")
)
_SOME_INSTANCES = _INSTANCES.where(task_instance.c.task_id.in_(bindparam("task_ids", expanding=True)))
_UNDATED = select(run.c.run_id).where(run.c.dag_id == bindparam("dag_id"), run.c.logical_date.is_(None)).limit(1)
_OPEN_STATES = [state for state in RunState if state not in FINISHED_RUN_STATES]
# `= true` and not the bare column, which SQLite would not look up in the index.
_IS_LIVE = attempt.c.live == True  # noqa: E712
_UNFINISHED = select_records(run, Run).where(run.c.state.in_(_OPEN_STATES))
_SOME_UNFINISHED = _UNFINISHED.where(run.c.dag_id.in_(bindparam("dag_ids", expanding=True)))
_DEFERRED = (
    select_records(task_instance, TaskInstance)
    .join_from(run, task_instance)
    .where(run.c.state == RunState.RUNNING, task_instance.c.state == TaskState.DEFERRED)
    .where(run.c.dag_id.in_(bindparam("dag_ids", expanding=True)))
)
_WITH_LIVE_ATTEMPTS = select(attempt.c.dag_id, attempt.c.run_id).where(_IS_LIVE)


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def with_id(self, dag_id: str, run_id: str) -> Run | None:
        return next(iter(records(self._connection, Run, _WITH_ID, {"dag_id": dag_id, "run_id": run_id})), None)

    def dated(self, dag_id: str, logical_date: datetime) -> Run | None:
        return next(iter(records(self._connection, Run, _DATED, {"dag_id": dag_id, "date": logical_date})), None)

    def before(self, dag_id: str, logical_date: datetime, *, manual_too: bool) -> Run | None:
        query = _BEFORE if manual_too else _AUTOMATED_BEFORE
        return next(iter(records(self._connection, Run, query, {"dag_id": dag_id, "date": logical_date})), None)

    def find(self, wanted: FindRuns, *, undated_too: bool = False) -> list[Run]:
        """With `undated_too`, a run that has no logical date is held to the bounds by its run-after date."""
        is_bounded = wanted.earliest or wanted.latest
        if is_bounded and not undated_too:
            return self._find(wanted, run.c.logical_date)
        # The dated and the undated are asked for apart, so that each query follows an index.
        dated = self._find(wanted, run.c.logical_date, run.c.logical_date.is_not(None))
        undated = self._find(wanted, run.c.run_after, run.c.logical_date.is_(None)) if self._has_undated(wanted) else []
        return sorted(dated + undated, key=lambda each: each.logical_date or each.run_after, reverse=True)[
            : wanted.limit
        ]

    def _has_undated(self, wanted: FindRuns) -> bool:
        """Else the search for the latest of them would read every dated run."""
        return wanted.dag_id is None or self._connection.scalar(_UNDATED, {"dag_id": wanted.dag_id}) is not None

    def _find(self, wanted: FindRuns, date: ColumnElement[Any], *conditions: ColumnElement[bool]) -> list[Run]:
        query = (select_records(run, Run) if wanted.dag_id is None else _RUNS).where(*conditions)
        query = query.order_by(date.desc()).limit(wanted.limit)
        if wanted.state:
            query = query.where(run.c.state == wanted.state)
        if wanted.earliest:
            query = query.where(date >= wanted.earliest)
        if wanted.latest:
            query = query.where(date <= wanted.latest)
        if wanted.run_ids is None:
            return records(self._connection, Run, query, {"dag_id": wanted.dag_id})
        queries = (query.where(run.c.run_id.in_(some)) for some in chunks(set(wanted.run_ids)))
        found = [each for one in queries for each in records(self._connection, Run, one, {"dag_id": wanted.dag_id})]
        return sorted(found, key=lambda each: each.logical_date or each.run_after, reverse=True)[: wanted.limit]

    def unfinished(self, dag_ids: Collection[str] | None) -> list[Run]:
        query, batches = (_UNFINISHED, [None]) if dag_ids is None else (_SOME_UNFINISHED, chunks(dag_ids))
        return [found for some in batches for found in records(self._connection, Run, query, {"dag_ids": some})]

    def with_live_attempts(self) -> set[tuple[str, str]]:
        return {(dag_id, run_id) for dag_id, run_id in self._connection.execute(_WITH_LIVE_ATTEMPTS)}

    def instances_with_live_attempts(self, dag_id: str | None) -> list[TaskInstance]:
        query = select_records(task_instance, TaskInstance).join_from(attempt, task_instance).where(_IS_LIVE)
        return [each for each in records(self._connection, TaskInstance, query) if dag_id in (None, each.dag_id)]

    def instances(self, dag_id: str, run_id: str, task_ids: Collection[str] | None = None) -> list[TaskInstance]:
        key = {"dag_id": dag_id, "run_id": run_id}
        if task_ids is None:
            return records(self._connection, TaskInstance, _INSTANCES, key)
        return [
            instance
            for some in chunks(task_ids)
            for instance in records(self._connection, TaskInstance, _SOME_INSTANCES, key | {"task_ids": some})
        ]

    def instance(self, key: TaskKey) -> TaskInstance | None:
        query = _SOME_INSTANCES.where(task_instance.c.map_index == key.map_index)
        wanted = {"dag_id": key.dag_id, "run_id": key.run_id, "task_ids": [key.task_id]}
        return next(iter(records(self._connection, TaskInstance, query, wanted)), None)

    def end_of_attempt(self, attempt_id: str) -> datetime | None:
        ended_at: datetime | None = self._connection.scalar(
            select(attempt.c.ended_at).where(attempt.c.id == attempt_id)
        )
        return ended_at

    def deferred(self, dag_ids: Collection[str]) -> list[TaskInstance]:
        batches = ({"dag_ids": some} for some in chunks(dag_ids))
        return [found for some in batches for found in records(self._connection, TaskInstance, _DEFERRED, some)]

    def dags_with_deferred_tasks(self) -> set[str]:
        query = select(run.c.dag_id).join(task_instance).where(run.c.state.in_(_OPEN_STATES)).distinct()
        return set(self._connection.scalars(query.where(task_instance.c.state == TaskState.DEFERRED)))

    def dates(self, dag_id: str, earliest: datetime, latest: datetime) -> set[datetime]:
        query = select(run.c.logical_date).where(run.c.dag_id == dag_id, run.c.logical_date.between(earliest, latest))
        return set(self._connection.scalars(query))

    def task_ran_before(self, dag_id: str, task_id: str, logical_date: datetime) -> bool:
        query = select(run.c.run_id).join(task_instance).limit(1)
        conditions = (run.c.dag_id == dag_id, run.c.logical_date < logical_date, task_instance.c.task_id == task_id)
        return self._connection.scalar(query.where(*conditions)) is not None

    def passed_ticks(self, dag_id: str) -> list[PassedTick]:
        query = select_records(passed_tick, PassedTick).where(passed_tick.c.dag_id == dag_id)
        return records(self._connection, PassedTick, query.order_by(passed_tick.c.logical_date))

    def uncovered_ticks(self, dag_id: str) -> list[PassedTick]:
        """The passed ticks whose interval no run covers, latest first. One is forgotten with the run that took it."""
        tick, runs_of_dag = passed_tick.c, exists().where(run.c.dag_id == dag_id)
        covers = (run.c.interval_start <= tick.interval_start) & (run.c.interval_end >= tick.interval_end)
        query = select_records(passed_tick, PassedTick).where(
            tick.dag_id == dag_id,
            runs_of_dag.where(run.c.run_id == tick.taken_by, run.c.interval_start.is_(None) | ~covers),
            ~runs_of_dag.where(run.c.logical_date >= tick.interval_start, covers),
        )
        return records(self._connection, PassedTick, query.order_by(tick.logical_date.desc()))
