"""Reads that span many DAGs, runs or tasks, and take only the columns that an overview shows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, or_, select, type_coerce

from tradewind.model.backfills import OPEN_BACKFILL_STATES, Backfill
from tradewind.model.runs import TaskKey
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.model.views import AttemptBrief, DagLabels, DagStanding, RunBrief, XComBrief
from tradewind.store.column_types import Json
from tradewind.store.statements import chunks, records, select_records
from tradewind.store.tables import TASK_KEY, attempt, backfill, dag, dag_file, dag_version, run, task_instance, xcom

_DATE = func.coalesce(run.c.logical_date, run.c.run_after)
_BRIEFS = select(
    run.c.run_id, run.c.run_type, run.c.state, _DATE, run.c.started_at, run.c.ended_at, run.c.dag_version
).where(run.c.dag_id == bindparam("dag_id"))
_NEWEST_FIRST = (run.c.run_after.desc(), run.c.run_id.desc())
_LAST_DUE = _BRIEFS.order_by(*_NEWEST_FIRST).limit(bindparam("most"))
_LATEST_STATE = select(run.c.state).where(run.c.dag_id == dag.c.dag_id).order_by(*_NEWEST_FIRST).limit(1)
_STANDINGS = select(dag.c.dag_id, dag.c.version, dag.c.paused, _LATEST_STATE.scalar_subquery()).where(dag.c.present)
_OPEN_STATES = (RunState.QUEUED, RunState.RUNNING)

# A run's id and a task's.
Cell = tuple[str, str]


class Overview:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def standings(self) -> list[DagStanding]:
        return [DagStanding(*row) for row in self._connection.execute(_STANDINGS).all()]

    def labels(self, versions: Iterable[str]) -> dict[str, DagLabels]:
        query = select(dag_version.c.version, type_coerce(dag_version.c.spec, Json(DagLabels)))
        return {
            version: labels
            for some in chunks(versions)
            for version, labels in self._connection.execute(query.where(dag_version.c.version.in_(some)))
        }

    def running_dag_ids(self) -> set[str]:
        return set(self._connection.scalars(select(run.c.dag_id).where(run.c.state == RunState.RUNNING).distinct()))

    def file_errors(self) -> dict[str, str]:
        query = select(dag_file.c.path, dag_file.c.error).where(dag_file.c.error.is_not(None))
        return {row.path: row.error for row in self._connection.execute(query)}

    def dag_ids_by_file(self, paths: Iterable[str]) -> dict[str, set[str]]:
        found = defaultdict(set)
        for some in chunks(paths):
            query = select(dag.c.fileloc, dag.c.dag_id).where(dag.c.fileloc.in_(some))
            for path, dag_id in self._connection.execute(query):
                found[path].add(dag_id)
        return found

    def runs_due_last(self, dag_id: str, most: int) -> list[RunBrief]:
        """Oldest first."""
        rows = self._connection.execute(_LAST_DUE, {"dag_id": dag_id, "most": most}).all()
        return [RunBrief(*row) for row in reversed(rows)]

    def runs_dated_last(self, dag_id: str, most: int, until: datetime | None) -> list[RunBrief]:
        """Oldest first. The dated and the undated are asked for apart, so that each query follows an index."""
        found: list[RunBrief] = []
        has_date = run.c.logical_date.is_not(None)
        for condition, date in ((has_date, run.c.logical_date), (~has_date, run.c.run_after)):
            query = _BRIEFS.where(condition, *([date <= until] if until else [])).order_by(date.desc()).limit(most)
            found += (RunBrief(*row) for row in self._connection.execute(query, {"dag_id": dag_id}))
        return sorted(found, key=lambda each: (each.date, each.run_id))[-most:]

    def runs_between(self, dag_id: str, start: datetime, end: datetime) -> list[tuple[datetime, RunState, RunType]]:
        within = or_(
            run.c.logical_date.between(start, end), run.c.logical_date.is_(None) & run.c.run_after.between(start, end)
        )
        query = select(_DATE, run.c.state, run.c.run_type).where(run.c.dag_id == dag_id, within)
        return [(date, state, kind) for date, state, kind in self._connection.execute(query)]

    def task_states(
        self, dag_id: str, run_ids: Collection[str], task_ids: Iterable[str]
    ) -> dict[Cell, Counter[TaskState | None]]:
        columns = (task_instance.c.run_id, task_instance.c.task_id, task_instance.c.state)
        query = select(*columns, func.count()).group_by(*columns)
        query = query.where(task_instance.c.dag_id == dag_id, task_instance.c.run_id.in_(run_ids))
        found: defaultdict[Cell, Counter[TaskState | None]] = defaultdict(Counter)
        for some in chunks(task_ids):
            for run_id, task_id, state, count in self._connection.execute(query.where(columns[1].in_(some))).all():
                found[run_id, task_id][state] = count
        return dict(found)

    def task_spans(
        self, dag_id: str, run_ids: Collection[str], task_ids: Collection[str]
    ) -> dict[Cell, tuple[datetime, datetime]]:
        """Of those that have ended. A mapped task lasts from its first start to its last end."""
        columns = task_instance.c
        query = (
            select(columns.run_id, columns.task_id, func.min(columns.started_at), func.max(columns.ended_at))
            .where(columns.dag_id == dag_id, columns.run_id.in_(run_ids), columns.task_id.in_(task_ids))
            .where(columns.started_at.is_not(None), columns.ended_at.is_not(None))
            .where(columns.state.in_([TaskState.SUCCESS, TaskState.FAILED]))
            .group_by(columns.run_id, columns.task_id)
        )
        return {(run_id, task_id): (start, end) for run_id, task_id, start, end in self._connection.execute(query)}

    def attempts(self, dag_id: str, run_id: str, task_ids: Collection[str]) -> list[AttemptBrief]:
        query = select(*(attempt.c[name] for name in AttemptBrief._fields)).order_by(attempt.c.started_at)
        query = query.where(attempt.c.dag_id == dag_id, attempt.c.run_id == run_id, attempt.c.task_id.in_(task_ids))
        return [AttemptBrief(*row) for row in self._connection.execute(query)]

    def xcoms(self, owner: TaskKey, most_characters: int) -> list[XComBrief]:
        query = select(
            xcom.c.key, func.substr(xcom.c.json, 1, most_characters), func.length(xcom.c.json), xcom.c.written_at
        ).where(*(xcom.c[name] == value for name, value in zip(TASK_KEY, owner, strict=True)))
        return [XComBrief(*row) for row in self._connection.execute(query.order_by(xcom.c.key))]

    def backfills(self, dag_id: str, ended_since: datetime) -> list[Backfill]:
        is_current = or_(backfill.c.state.in_(sorted(OPEN_BACKFILL_STATES)), backfill.c.ended_at >= ended_since)
        query = select_records(backfill, Backfill).where(backfill.c.dag_id == dag_id, is_current)
        return records(self._connection, Backfill, query.order_by(backfill.c.id.desc()))

    def signature(self, dag_ids: Iterable[str]) -> list[object]:
        """It differs whenever something that the pages show of these DAGs does."""
        found: list[object] = []
        columns = task_instance.c
        by_task_state = (columns.dag_id, columns.run_id, columns.state)
        for some in chunks(sorted(dag_ids)):
            queries = (
                select(dag).where(dag.c.dag_id.in_(some)),
                select(run.c.state, func.count())
                .where(run.c.state.in_(list(RunState)), run.c.dag_id.in_(some))
                .group_by(run.c.state),
                select(*by_task_state, func.count(), func.sum(columns.try_number))
                .join_from(run, task_instance)
                .where(run.c.state.in_(_OPEN_STATES), run.c.dag_id.in_(some))
                .group_by(*by_task_state),
                select(attempt.c.id).where(attempt.c.live == True, attempt.c.dag_id.in_(some)),  # noqa: E712
                select(backfill.c.id, backfill.c.state, backfill.c.finished_runs).where(
                    backfill.c.state.in_(sorted(OPEN_BACKFILL_STATES)), backfill.c.dag_id.in_(some)
                ),
            )
            found += (sorted(map(repr, self._connection.execute(query))) for query in queries)
        return found
