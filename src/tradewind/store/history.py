"""Removing history."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, and_, delete, exists, func, or_, select

from tradewind.model.states import FINISHED_RUN_STATES, RunType
from tradewind.store import tables
from tradewind.store.tables import (
    asset_delivery,
    asset_event,
    attempt,
    backfill,
    callback,
    partition_use,
    passed_tick,
    run,
)

# The tables whose rows belong to a run, each with those whose rows go when its own do.
OF_RUNS = {
    "run": ("run", "task_instance", "attempt", "xcom", "task_state_store"),
    "task_instance": ("task_instance", "attempt", "xcom", "task_state_store"),
    "attempt": ("attempt",),
    "xcom": ("xcom",),
    "task_state_store": ("task_state_store",),
}
_IS_FINISHED = run.c.state.in_(sorted(FINISHED_RUN_STATES))


def _of_the_run(table: Table) -> ColumnElement[bool]:
    return and_(table.c.dag_id == run.c.dag_id, table.c.run_id == run.c.run_id)


_IS_AT_REST = and_(
    _IS_FINISHED,
    ~exists().where(_of_the_run(attempt), attempt.c.live.is_not(None)),
    ~exists().where(_of_the_run(callback)),
)
_IS_NEEDED_EVENT = exists().where(
    asset_delivery.c.event_id == asset_event.c.id,
    or_(
        asset_delivery.c.run_id.is_(None),
        exists().where(_of_the_run(asset_delivery), ~_IS_FINISHED).correlate(asset_delivery),
    ),
) | exists().where(
    partition_use.c.event_id == asset_event.c.id,
    exists().where(_of_the_run(partition_use), ~_IS_FINISHED).correlate(partition_use),
)


class History:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def runs_at_rest(self, dag_id: str, before: datetime | None, among: Collection[str] | None = None) -> list[str]:
        """The ids of the runs that began before that instant, have ended, and have no task or callback under way."""
        query = select(run.c.run_id).where(run.c.dag_id == dag_id, _IS_AT_REST)
        if before:
            query = query.where(func.coalesce(run.c.started_at, run.c.ended_at) < before)
        return list(self._connection.scalars(query if among is None else query.where(run.c.run_id.in_(among))))

    def sizes(self, dag_id: str, run_ids: Collection[str]) -> dict[str, int]:
        """How many task instances each of the runs has, if it has any."""
        columns = tables.task_instance.c
        query = select(columns.run_id, func.count()).where(columns.dag_id == dag_id, columns.run_id.in_(run_ids))
        return dict(self._connection.execute(query.group_by(columns.run_id)).all())

    def latest_scheduled_run_id(self, dag_id: str) -> str | None:
        query = select(run.c.run_id).where(run.c.dag_id == dag_id, run.c.run_type == RunType.SCHEDULED)
        run_id: str | None = self._connection.scalar(query.order_by(run.c.logical_date.desc()).limit(1))
        return run_id

    def count(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> int:
        rows = self._rows_of_runs(table_name, dag_id, run_ids).subquery()
        return self._connection.execute(select(func.count()).select_from(rows)).scalar_one()

    def rows(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> Iterator[dict[str, Any]]:
        return (row._asdict() for row in self._connection.execute(self._rows_of_runs(table_name, dag_id, run_ids)))

    def _rows_of_runs(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> Select[Any]:
        table = tables.metadata.tables[table_name]
        return select(table).where(table.c.dag_id == dag_id, table.c.run_id.in_(run_ids))

    def remove(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> set[str]:
        """Gives the DAG versions that may have lost their last use."""
        versions: set[str] = set()
        targets = [tables.metadata.tables[table_name]]
        if table_name == run.name:
            query = select(run.c.dag_version).where(run.c.dag_id == dag_id, run.c.run_id.in_(run_ids))
            versions.update(self._connection.scalars(query))
            targets.append(asset_delivery)
        for table in targets:
            self._connection.execute(delete(table).where(table.c.dag_id == dag_id, table.c.run_id.in_(run_ids)))
        return versions

    def spent_events(self, before: datetime, among: Collection[str] | None = None) -> list[dict[str, Any]]:
        """The asset events that no DAG waits with, and that triggered no run which is still open."""
        query = select(asset_event).where(asset_event.c.timestamp < before, ~_IS_NEEDED_EVENT)
        if among is None:
            query = query.with_only_columns(asset_event.c.id, asset_event.c.source_dag_id)
        else:
            query = query.where(asset_event.c.id.in_(among))
        return [row._asdict() for row in self._connection.execute(query)]

    def remove_events(self, event_ids: Collection[str]) -> None:
        self._connection.execute(delete(asset_event).where(asset_event.c.id.in_(event_ids)))

    def remove_open_work(self, dag_id: str) -> set[str]:
        """Leaves the DAG nothing but finished runs. Gives versions as `remove` does."""
        is_open = and_(run.c.dag_id == dag_id, ~_IS_AT_REST)
        versions = {
            *self._connection.scalars(select(run.c.dag_version).where(is_open)),
            *self._connection.scalars(select(backfill.c.dag_version).where(backfill.c.dag_id == dag_id)),
        }
        self._connection.execute(delete(run).where(is_open))
        for table in (backfill, callback, passed_tick, partition_use, asset_delivery):
            self._connection.execute(delete(table).where(table.c.dag_id == dag_id))
        return versions

    def remove_everything(self) -> None:
        """The head stays, as its term and revision must never go back."""
        for table in reversed(tables.metadata.sorted_tables):
            if table is not tables.head:
                self._connection.execute(delete(table))
