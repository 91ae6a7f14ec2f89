"""Pages of runs, task instances, XComs, asset events and audit entries, for any conditions and order."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Float,
    Select,
    Table,
    Text,
    and_,
    bindparam,
    cast,
    extract,
    false,
    func,
    literal_column,
    or_,
    select,
    type_coerce,
    union,
)

from tradewind.model.access import AuditEntry
from tradewind.model.assets import AssetEvent
from tradewind.model.backfills import Backfill
from tradewind.model.queries import COMPARISONS, Check, Condition, Found, Query
from tradewind.model.runs import Result, Run, TaskInstance, TaskKey
from tradewind.model.states import TaskState
from tradewind.store.access_tables import audit_entry
from tradewind.store.history import of_the_run
from tradewind.store.statements import records, select_records
from tradewind.store.tables import (
    TASK_KEY,
    asset_delivery,
    asset_event,
    attempt,
    backfill,
    partition_use,
    run,
    task_instance,
    xcom,
)

Columns = Mapping[str, ColumnElement[Any]]

_USES_OF_EVENTS = (asset_delivery, partition_use)
# SQLite uses a partial index only where a query repeats its condition, with no parameter.
_IN_INDEX_BY_STATE = task_instance.c.state != literal_column("'success'")
_SECONDS_A_DAY = 86_400
_DATES_OF_RUN = {name: run.c[name] for name in ("logical_date", "run_after", "interval_start", "interval_end")}


class Attempt(NamedTuple):
    try_number: int
    host: str
    started_at: datetime
    ended_at: datetime | None
    result: Result | None


class XComEntry(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    key: str
    written_at: datetime
    logical_date: datetime | None
    run_after: datetime


_ATTEMPTS = (
    select(*(attempt.c[name] for name in Attempt._fields))
    .where(*(attempt.c[name] == bindparam(name) for name in TASK_KEY))
    .order_by(attempt.c.try_number, attempt.c.started_at)
)


def _columns(table: Table) -> Columns:
    return dict(table.c.items())


def _clause(column: ColumnElement[Any], condition: Condition) -> ColumnElement[bool]:
    _, test, value = condition
    if test in (Check.AMONG, Check.NOT_AMONG):
        among = column.in_([each for each in value if each is not None])
        if test is Check.NOT_AMONG:
            return and_(~among, column.is_not(None)) if None in value else or_(~among, column.is_(None))
        return or_(among, column.is_(None)) if None in value else among
    if test is Check.LIKE:
        # With an escape character of its own, a backslash is plain text on PostgreSQL as it is on SQLite.
        return or_(false(), *(column.ilike(each.replace("/", "//"), escape="/") for each in value))
    if test is Check.STARTS_WITH:
        return or_(false(), *(func.substr(column, 1, len(each)) == each for each in value))
    compared: ColumnElement[bool] = COMPARISONS[test](column, value)
    return compared


def _rules_out_success(condition: Condition) -> bool:
    field, test, value = condition
    return field == "state" and test is Check.AMONG and {None, TaskState.SUCCESS}.isdisjoint(value)


def page_of(
    connection: Connection, rows: Select[Any], columns: Columns, query: Query, key: Sequence[ColumnElement[Any]]
) -> tuple[Select[Any], int]:
    """The statement for one page, and the count of all. The key settles ties, so that pages never overlap."""
    rows = rows.where(*(_clause(columns[each.field], each) for each in query.conditions))
    total = connection.execute(rows.with_only_columns(func.count(), maintain_column_froms=True)).scalar_one()
    order = [
        columns[field].desc().nulls_first() if descending else columns[field].asc().nulls_last()
        for field, descending in query.order
    ]
    return rows.order_by(*order, *key).limit(query.limit).offset(query.offset), total


class Searches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _duration(self, table: Table) -> ColumnElement[Any]:
        start, end = table.c.started_at, table.c.ended_at
        if self._connection.dialect.name == "sqlite":
            return type_coerce((func.julianday(end) - func.julianday(start)) * _SECONDS_A_DAY, Float)
        if self._connection.dialect.name == "mysql":
            return type_coerce(func.timestampdiff(literal_column("MICROSECOND"), start, end), Float) * 1e-6
        return cast(extract("epoch", end - start), Float)

    def runs(self, query: Query) -> Found[Run]:
        columns = {**_columns(run), "duration": self._duration(run), "conf": type_coerce(run.c.conf, Text)}
        page, total = page_of(self._connection, select_records(run, Run), columns, query, list(run.primary_key))
        return Found(records(self._connection, Run, page), total)

    def instances(self, query: Query) -> Found[TaskInstance]:
        columns = {**_columns(task_instance), **_DATES_OF_RUN, "duration": self._duration(task_instance)}
        rows = select_records(task_instance, TaskInstance)
        if any(map(_rules_out_success, query.conditions)):
            rows = rows.where(_IN_INDEX_BY_STATE)
        if {field for field, *_ in (*query.conditions, *query.order)} & _DATES_OF_RUN.keys():
            rows = rows.join(run, of_the_run(task_instance))
        page, total = page_of(self._connection, rows, columns, query, list(task_instance.primary_key))
        return Found(records(self._connection, TaskInstance, page), total)

    def attempts(self, key: TaskKey) -> list[Attempt]:
        """Oldest first."""
        return [Attempt(*row) for row in self._connection.execute(_ATTEMPTS, key._asdict())]

    def xcoms(self, query: Query) -> Found[XComEntry]:
        columns = {**_columns(xcom), **_DATES_OF_RUN}
        rows = select(*(columns[name] for name in XComEntry._fields)).join_from(xcom, run, of_the_run(xcom))
        page, total = page_of(self._connection, rows, columns, query, list(xcom.primary_key))
        return Found([XComEntry._make(row) for row in self._connection.execute(page)], total)

    def asset_events(self, query: Query, consumed_by: Run | None = None) -> Found[AssetEvent]:
        rows = select_records(asset_event, AssetEvent)
        if consumed_by:
            behind = (
                select(use.c.event_id).where(use.c.dag_id == consumed_by.dag_id, use.c.run_id == consumed_by.run_id)
                for use in _USES_OF_EVENTS
            )
            rows = rows.where(asset_event.c.id.in_(select(union(*behind).subquery())))
        page, total = page_of(self._connection, rows, _columns(asset_event), query, [asset_event.c.id])
        return Found(records(self._connection, AssetEvent, page), total)

    def runs_made_by(self, event_id: str) -> list[Run]:
        queries = (
            select_records(run, Run).join(use, of_the_run(use)).where(use.c.event_id == event_id)
            for use in _USES_OF_EVENTS
        )
        found = {(each.dag_id, each.run_id): each for rows in queries for each in records(self._connection, Run, rows)}
        return [found[key] for key in sorted(found)]

    def audit_entries(self, query: Query) -> Found[AuditEntry]:
        rows = select_records(audit_entry, AuditEntry)
        page, total = page_of(self._connection, rows, _columns(audit_entry), query, [audit_entry.c.id])
        return Found(records(self._connection, AuditEntry, page), total)

    def backfills(self, dag_id: str) -> list[Backfill]:
        rows = select_records(backfill, Backfill).where(backfill.c.dag_id == dag_id)
        return records(self._connection, Backfill, rows.order_by(backfill.c.id))
