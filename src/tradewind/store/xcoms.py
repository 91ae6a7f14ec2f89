"""XComs, as JSON text."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, and_, bindparam, delete, func, insert, or_, select

from tradewind.model.calls import PullXComs, XCom
from tradewind.model.runs import TaskKey
from tradewind.store.statements import chunks, execute_for_each
from tradewind.store.tables import TASK_KEY, run, xcom

_WIPE = delete(xcom).where(*(xcom.c[name] == bindparam(name) for name in TASK_KEY))
_DELETE = _WIPE.where(xcom.c.key == bindparam("key"))
_INSERT = insert(xcom)
# Others fit no column, and so match nothing.
_INDEXES = range(-(2**31), 2**31)


class XComs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def wipe(self, keys: Iterable[TaskKey]) -> None:
        execute_for_each(self._connection, _WIPE, [key._asdict() for key in keys])

    def delete(self, owner: TaskKey, key: str) -> None:
        self._connection.execute(_DELETE, {**owner._asdict(), "key": key})

    def write(self, values: Mapping[TaskKey, Mapping[str, str]], now: datetime) -> None:
        rows = [
            {**owner._asdict(), "key": key, "json": json, "written_at": now}
            for owner, pushed in values.items()
            for key, json in pushed.items()
        ]
        execute_for_each(self._connection, _DELETE, rows)
        execute_for_each(self._connection, _INSERT, rows)

    def pull(self, wanted: PullXComs) -> list[XCom]:
        indexes = None if wanted.map_indexes is None else set(wanted.map_indexes)
        shape = (wanted.key, wanted.task_ids, indexes, wanted.prior_to)
        query = _pull_query(*(each is not None for each in shape))
        parameters = {"dag_id": wanted.dag_id, "run_id": wanted.run_id, "key": wanted.key, "date": wanted.prior_to}
        rows = [
            row
            for task_ids in ([None] if wanted.task_ids is None else chunks(set(wanted.task_ids)))
            for some in ([None] if indexes is None else chunks(sorted(filter(_INDEXES.__contains__, indexes))))
            for row in self._connection.execute(query, parameters | {"task_ids": task_ids, "map_indexes": some})
        ]
        rows.sort(key=lambda row: (row.date, row.written_at), reverse=True)
        return [XCom(row.run_id, row.task_id, row.map_index, row.key, row.json) for row in rows]


@cache
def _pull_query(by_key: bool, by_task: bool, by_index: bool, prior_runs_too: bool) -> Select[Any]:
    """Built once for each shape, since building a query costs more than running it."""
    date = func.coalesce(run.c.logical_date, run.c.run_after)
    columns = [xcom.c[name] for name in (*XCom.__struct_fields__, "written_at")]
    query = select(*columns, date.label("date")).where(xcom.c.dag_id == bindparam("dag_id"))
    query = query.join(run, and_(run.c.dag_id == xcom.c.dag_id, run.c.run_id == xcom.c.run_id))
    if by_key:
        query = query.where(xcom.c.key == bindparam("key"))
    if by_task:
        query = query.where(xcom.c.task_id.in_(bindparam("task_ids", expanding=True)))
    if by_index:
        query = query.where(xcom.c.map_index.in_(bindparam("map_indexes", expanding=True)))
    in_this_run = xcom.c.run_id == bindparam("run_id")
    if not prior_runs_too:
        return query.where(in_this_run)
    age = func.row_number().over(partition_by=(xcom.c.task_id, xcom.c.map_index, xcom.c.key), order_by=date.desc())
    every = query.add_columns(age.label("age")).where(or_(in_this_run, date <= bindparam("date"))).subquery()
    return select(every).where(every.c.age == 1)
