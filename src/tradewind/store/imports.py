"""Writing history that another scheduler made, and remembering what was written."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, insert, select

from tradewind.model.access import AuditEntry
from tradewind.model.imports import ImportedDag, ImportMark
from tradewind.model.runs import Result, Run, TaskInstance, TaskKey
from tradewind.store import tables
from tradewind.store.access_tables import audit_entry
from tradewind.store.import_tables import import_mark, imported_dag
from tradewind.store.statements import chunks, execute_for_each, records, select_records

_KEY = ("kind", "dag_id", "name")
_FORGET_MARK = delete(import_mark).where(*(import_mark.c[name] == bindparam(name) for name in _KEY))
_delivery = tables.asset_delivery
_UNDELIVER = delete(_delivery).where(
    _delivery.c.dag_id == bindparam("dag_id"), _delivery.c.event_id == bindparam("event_id")
)


class PastTry(Struct, frozen=True):
    id: str
    key: TaskKey
    try_number: int
    host: str
    started_at: datetime
    ended_at: datetime | None
    result: Result


class PastXCom(Struct, frozen=True):
    owner: TaskKey
    key: str
    json: str
    written_at: datetime


class PastRun(Struct):
    run: Run
    instances: list[TaskInstance] = []
    tries: list[PastTry] = []
    xcoms: list[PastXCom] = []
    # Of a task's state store: its owner, key, JSON text and expiry.
    kept_state: list[tuple[TaskKey, str, str, datetime | None]] = []
    notes: list[AuditEntry] = []
    # Those that triggered it.
    event_ids: list[str] = []


class Imports:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def dag(self, dag_id: str) -> ImportedDag | None:
        query = select_records(imported_dag, ImportedDag).where(imported_dag.c.dag_id == dag_id)
        return next(iter(records(self._connection, ImportedDag, query)), None)

    def dags(self) -> dict[str, ImportedDag]:
        found = records(self._connection, ImportedDag, select_records(imported_dag, ImportedDag))
        return {each.dag_id: each for each in found}

    def save_dag(self, record: ImportedDag) -> None:
        self._connection.execute(delete(imported_dag).where(imported_dag.c.dag_id == record.dag_id))
        self._connection.execute(insert(imported_dag), asdict(record))

    def marks(self, kind: str, dag_id: str = "", names: Collection[str] | None = None) -> dict[str, ImportMark]:
        query = select_records(import_mark, ImportMark).where(
            import_mark.c.kind == kind, import_mark.c.dag_id == dag_id
        )
        queries = [query] if names is None else [query.where(import_mark.c.name.in_(some)) for some in chunks(names)]
        return {mark.name: mark for each in queries for mark in records(self._connection, ImportMark, each)}

    def save_marks(self, marks: Sequence[ImportMark]) -> None:
        self.forget_marks(marks)
        execute_for_each(self._connection, insert(import_mark), [asdict(mark) for mark in marks])

    def forget_marks(self, marks: Iterable[ImportMark]) -> None:
        execute_for_each(self._connection, _FORGET_MARK, [{key: getattr(mark, key) for key in _KEY} for mark in marks])

    def forget_runs_of(self, dag_id: str) -> None:
        self._connection.execute(delete(import_mark).where(import_mark.c.kind == "run", import_mark.c.dag_id == dag_id))

    def runs(self, dag_id: str, run_ids: Collection[str]) -> dict[str, PastRun]:
        """Each with its task instances only."""
        found: dict[str, PastRun] = {}
        for some in chunks(run_ids):
            run, instance = tables.run, tables.task_instance
            query = select_records(run, Run).where(run.c.dag_id == dag_id, run.c.run_id.in_(some))
            found |= {each.run_id: PastRun(each) for each in records(self._connection, Run, query)}
            query = select_records(instance, TaskInstance).where(
                instance.c.dag_id == dag_id, instance.c.run_id.in_(some)
            )
            for each in records(self._connection, TaskInstance, query):
                found[each.run_id].instances.append(each)
        return found

    def run_ids(self, dag_id: str) -> list[str]:
        run = tables.run
        return list(
            self._connection.scalars(select(run.c.run_id).where(run.c.dag_id == dag_id).order_by(run.c.run_after))
        )

    def run_ids_by_date(self, dag_id: str, dates: Collection[datetime]) -> dict[datetime, str]:
        run = tables.run
        query = select(run.c.logical_date, run.c.run_id).where(run.c.dag_id == dag_id)
        return {
            date: run_id
            for some in chunks(dates)
            for date, run_id in self._connection.execute(query.where(run.c.logical_date.in_(some)))
        }

    def add_runs(self, runs: Sequence[PastRun]) -> None:
        self._add(tables.run, [asdict(each.run) for each in runs])
        self._add(tables.task_instance, [asdict(instance) for each in runs for instance in each.instances])
        tries = [asdict(past) for each in runs for past in each.tries]
        self._add(tables.attempt, [row.pop("key")._asdict() | row for row in tries])
        xcoms = [asdict(xcom) for each in runs for xcom in each.xcoms]
        self._add(tables.xcom, [row.pop("owner")._asdict() | row for row in xcoms])
        kept = [
            owner._asdict() | {"key": key, "json": json, "expires_at": expires_at}
            for each in runs
            for owner, key, json, expires_at in each.kept_state
        ]
        self._add(tables.task_state_store, kept)
        # Airflow lets one event trigger two runs of a DAG, and then the later has it.
        consumed = {(each.run.dag_id, event_id): each.run.run_id for each in runs for event_id in each.event_ids}
        execute_for_each(self._connection, _UNDELIVER, [{"dag_id": dag, "event_id": event} for dag, event in consumed])
        rows = [
            {"dag_id": dag, "event_id": event, "run_id": run, "counts": True} for (dag, event), run in consumed.items()
        ]
        self._add(_delivery, rows)
        for note in (note for each in runs for note in each.notes):
            self._add_note(note)

    def _add(self, table: Any, rows: list[dict[str, Any]]) -> None:
        execute_for_each(self._connection, insert(table), rows)

    def _add_note(self, note: AuditEntry) -> None:
        row = asdict(note)
        del row["id"]
        same = (audit_entry.c[name] == row[name] for name in ("dag_id", "event", "target", "detail"))
        if self._connection.scalar(select(audit_entry.c.id).where(*same).limit(1)) is None:
            self._connection.execute(insert(audit_entry), row)

    def known_events(self, event_ids: Collection[str]) -> set[str]:
        column = tables.asset_event.c.id
        return {
            each
            for some in chunks(event_ids)
            for each in self._connection.scalars(select(column).where(column.in_(some)))
        }

    def delivered(self, dag_id: str, event_ids: Collection[str]) -> set[str]:
        query = select(_delivery.c.event_id).where(_delivery.c.dag_id == dag_id)
        return {
            each
            for some in chunks(event_ids)
            for each in self._connection.scalars(query.where(_delivery.c.event_id.in_(some)))
        }

    def forget_waiting_events(self, dag_id: str, *, but_for_uris: Collection[str]) -> None:
        event = tables.asset_event
        query = select(event.c.id, event.c.uri).join(_delivery)
        waiting = self._connection.execute(query.where(_delivery.c.dag_id == dag_id, _delivery.c.run_id.is_(None)))
        rows = [{"dag_id": dag_id, "event_id": event_id} for event_id, uri in waiting if uri not in but_for_uris]
        execute_for_each(self._connection, _UNDELIVER, rows)
