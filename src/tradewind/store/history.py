"""Removing history.

Its statements are built once. One that is built for each batch is cyclic garbage, which a command is slow to collect.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Select,
    Table,
    and_,
    bindparam,
    delete,
    exists,
    func,
    or_,
    select,
)

from tradewind.model.states import FINISHED_RUN_STATES, RunType
from tradewind.store import all_tables, tables
from tradewind.store.tables import (
    asset_delivery,
    asset_event,
    attempt,
    backfill,
    callback,
    partition_use,
    passed_tick,
    run,
    task_instance,
)

# The tables whose rows belong to a run, each with those whose rows go when its own do.
OF_RUNS = {
    "run": ("run", "task_instance", "attempt", "xcom", "task_state_store"),
    "task_instance": ("task_instance", "attempt", "xcom", "task_state_store"),
    "attempt": ("attempt",),
    "xcom": ("xcom",),
    "task_state_store": ("task_state_store",),
}
_PAGE_ROWS = 1000
_IS_FINISHED = run.c.state.in_(sorted(FINISHED_RUN_STATES))


def of_the_run(table: Table) -> ColumnElement[bool]:
    return and_(table.c.dag_id == run.c.dag_id, table.c.run_id == run.c.run_id)


_IS_AT_REST = and_(
    _IS_FINISHED,
    ~exists().where(of_the_run(attempt), attempt.c.live.is_not(None)),
    ~exists().where(of_the_run(callback)),
)
_IS_NEEDED_EVENT = exists().where(
    asset_delivery.c.event_id == asset_event.c.id,
    or_(
        asset_delivery.c.run_id.is_(None),
        exists().where(of_the_run(asset_delivery), ~_IS_FINISHED).correlate(asset_delivery),
    ),
) | exists().where(
    partition_use.c.event_id == asset_event.c.id,
    exists().where(of_the_run(partition_use), ~_IS_FINISHED).correlate(partition_use),
)
_IS_SPENT_EVENT = and_(asset_event.c.timestamp < bindparam("before"), ~_IS_NEEDED_EVENT)
_IS_NAMED_EVENT = asset_event.c.id.in_(bindparam("ids", expanding=True))
_SPENT_EVENTS = select(asset_event).where(_IS_SPENT_EVENT, _IS_NAMED_EVENT)
_NEXT_SPENT_EVENTS = (
    select(asset_event.c.id, asset_event.c.source_dag_id)
    .where(_IS_SPENT_EVENT, asset_event.c.id > bindparam("after"))
    .order_by(asset_event.c.id)
    .limit(_PAGE_ROWS)
)
_REMOVE_EVENTS = delete(asset_event).where(_IS_NAMED_EVENT)


def _of_named_runs(table: Table) -> ColumnElement[bool]:
    return and_(table.c.dag_id == bindparam("dag"), table.c.run_id.in_(bindparam("runs", expanding=True)))


def _naming(dag_id: str, run_ids: Collection[str]) -> dict[str, Any]:
    return {"dag": dag_id, "runs": list(run_ids)}


@cache
def _at_rest(is_dated: bool, is_page: bool) -> Select[Any]:
    query = select(run.c.run_id).where(_IS_AT_REST)
    if is_dated:
        query = query.where(func.coalesce(run.c.started_at, run.c.ended_at) < bindparam("before"))
    if not is_page:
        return query.where(_of_named_runs(run))
    query = query.where(run.c.dag_id == bindparam("dag"), run.c.run_id > bindparam("after"))
    return query.order_by(run.c.run_id).limit(_PAGE_ROWS)


@cache
def _reading(table: Table) -> Select[Any]:
    return select(table).where(_of_named_runs(table))


@cache
def _counting(table: Table) -> Select[Any]:
    return select(func.count()).select_from(table).where(_of_named_runs(table))


@cache
def _removing(table: Table) -> Delete:
    return delete(table).where(_of_named_runs(table))


_SIZES = _counting(task_instance).add_columns(task_instance.c.run_id).group_by(task_instance.c.run_id)
_VERSIONS = _reading(run).with_only_columns(run.c.dag_version)


class History:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def runs_at_rest(self, dag_id: str, before: datetime | None, among: Collection[str]) -> list[str]:
        """The ids of the runs that began before that instant, have ended, and have no task or callback under way."""
        parameters = _naming(dag_id, among) | {"before": before}
        return list(self._connection.scalars(_at_rest(before is not None, False), parameters))

    def next_runs_at_rest(self, dag_id: str, before: datetime | None, after: str = "") -> list[str]:
        """A page of all such runs, in the order of their ids."""
        parameters = {"dag": dag_id, "before": before, "after": after}
        return list(self._connection.scalars(_at_rest(before is not None, True), parameters))

    def sizes(self, dag_id: str, run_ids: Collection[str]) -> dict[str, int]:
        """How many task instances each of the runs has, if it has any."""
        return {run_id: size for size, run_id in self._connection.execute(_SIZES, _naming(dag_id, run_ids))}

    def latest_scheduled_run_id(self, dag_id: str) -> str | None:
        query = select(run.c.run_id).where(run.c.dag_id == dag_id, run.c.run_type == RunType.SCHEDULED)
        run_id: str | None = self._connection.scalar(query.order_by(run.c.logical_date.desc()).limit(1))
        return run_id

    def count(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> int:
        query = _counting(all_tables.metadata.tables[table_name])
        count: int = self._connection.execute(query, _naming(dag_id, run_ids)).scalar_one()
        return count

    def rows(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> Iterator[dict[str, Any]]:
        for row in self._connection.execute(_reading(all_tables.metadata.tables[table_name]), _naming(dag_id, run_ids)):
            yield row._asdict()

    def remove(self, table_name: str, dag_id: str, run_ids: Collection[str]) -> set[str]:
        """Gives the DAG versions that may have lost their last use."""
        versions: set[str] = set()
        targets = [all_tables.metadata.tables[table_name]]
        if table_name == run.name:
            versions.update(self._connection.scalars(_VERSIONS, _naming(dag_id, run_ids)))
            targets.append(asset_delivery)
        for table in targets:
            self._connection.execute(_removing(table), _naming(dag_id, run_ids))
        return versions

    def spent_events(self, before: datetime, among: list[str]) -> list[dict[str, Any]]:
        """The asset events that no DAG waits with, and that triggered no run which is still open."""
        return [row._asdict() for row in self._connection.execute(_SPENT_EVENTS, {"before": before, "ids": among})]

    def next_spent_events(self, before: datetime, after: str) -> dict[str, str]:
        """A page of all such events, in the order of their ids, each with the DAG that made it."""
        return dict(self._connection.execute(_NEXT_SPENT_EVENTS, {"before": before, "after": after}).all())

    def remove_events(self, event_ids: list[str]) -> None:
        self._connection.execute(_REMOVE_EVENTS, {"ids": event_ids})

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
        for table in reversed(all_tables.metadata.sorted_tables):
            if table is not tables.head:
                self._connection.execute(delete(table))
