"""The engine's view of the store during one transaction."""

import socket
from collections.abc import Collection
from datetime import datetime

from msgspec.structs import asdict
from sqlalchemy import bindparam, delete, insert

from tradewind.model.assets import AssetEvent
from tradewind.model.calls import FindRuns
from tradewind.model.changes import Changes, Rows
from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunState
from tradewind.store import tables
from tradewind.store.statements import execute_for_each, save_records, update_by_key
from tradewind.store.transaction import Transaction

_ADD_RUN, _SAVE_RUN = insert(tables.run), update_by_key(tables.run)
_ADD_INSTANCE, _SAVE_INSTANCE = insert(tables.task_instance), update_by_key(tables.task_instance)
_DELETE_INSTANCE = delete(tables.task_instance).where(
    *(tables.task_instance.c[name] == bindparam(name) for name in tables.TASK_KEY)
)
_ADD_ATTEMPT, _END_ATTEMPT = insert(tables.attempt), update_by_key(tables.attempt)
_ADD_PASSED_TICK = insert(tables.passed_tick)
_NO_ROWS = Rows()


class Journal:
    """Writes the engine's changes. It does so before each read too, so the engine never sees rows that it outdated."""

    def __init__(self, transaction: Transaction, now: datetime, *, writes: bool = True) -> None:
        """Without `writes` it serves an engine that is only asked questions."""
        self._writes = writes
        self.changes = Changes()
        self._transaction = transaction
        self.now = now

    def flush(self) -> Transaction:
        transaction = self._transaction
        if not self._writes or self.changes.rows == _NO_ROWS:
            return transaction
        rows, connection = self.changes.take_rows(), transaction.connection
        transaction.dags.save(rows.dags.values())
        transaction.backfills.save(rows.backfills.values())
        execute_for_each(connection, _ADD_PASSED_TICK, [asdict(tick) for tick in rows.passed_ticks])
        execute_for_each(connection, _ADD_RUN, [asdict(run) for run in rows.new_runs.values()])
        save_records(connection, _SAVE_RUN, ["dag_id", "run_id"], rows.runs.values())
        execute_for_each(connection, _DELETE_INSTANCE, [key._asdict() for key in rows.deleted_instances])
        execute_for_each(connection, _ADD_INSTANCE, [asdict(instance) for instance in rows.new_instances.values()])
        save_records(connection, _SAVE_INSTANCE, tables.TASK_KEY, rows.instances.values())
        self._write_attempts(rows)
        transaction.xcoms.wipe(rows.xcom_wipes)
        transaction.xcoms.write(rows.xcoms, self.now)
        transaction.callbacks.add(rows.callbacks)
        transaction.assets.add_events(rows.asset_events)
        transaction.assets.deliver(rows.deliveries)
        transaction.assets.consume(rows.consumptions)
        transaction.assets.use_for_partitions(rows.partition_uses)
        transaction.assets.leave_over(rows.left_over)
        for entry in rows.audit_entries:
            transaction.audit.add(entry)
        return transaction

    def _write_attempts(self, rows: Rows) -> None:
        # Ends come first: a task may have only one live attempt at any point.
        ends = [
            {
                "key_id": end.attempt_id,
                "live": None,
                "ended_at": end.ended_at,
                "result": end.result,
                "reason": end.reason,
            }
            for end in rows.ended_attempts
        ]
        execute_for_each(self._transaction.connection, _END_ATTEMPT, ends)
        starts = [
            {
                **start.instance.key._asdict(),
                "id": start.attempt_id,
                "try_number": start.instance.try_number,
                "live": True,
                "host": socket.gethostname() if start.queue is None else "",
                "started_at": self.now,
            }
            for start in rows.new_attempts
        ]
        execute_for_each(self._transaction.connection, _ADD_ATTEMPT, starts)

    def spec(self, version: str) -> DagSpec:
        return self._transaction.dags.spec(version)

    def run_with_id(self, dag_id: str, run_id: str) -> Run | None:
        return self.flush().runs.with_id(dag_id, run_id)

    def run_dated(self, dag_id: str, logical_date: datetime) -> Run | None:
        return self.flush().runs.dated(dag_id, logical_date)

    def run_before(self, dag_id: str, logical_date: datetime, *, manual_too: bool) -> Run | None:
        return self.flush().runs.before(dag_id, logical_date, manual_too=manual_too)

    def latest_run_states(self, dag_id: str, count: int) -> list[RunState]:
        return [run.state for run in self.flush().runs.find(FindRuns(dag_id, limit=count))]

    def instances(self, dag_id: str, run_id: str, task_ids: Collection[str] | None = None) -> list[TaskInstance]:
        return self.flush().runs.instances(dag_id, run_id, task_ids)

    def task_ran_before(self, dag_id: str, task_id: str, logical_date: datetime) -> bool:
        return self.flush().runs.task_ran_before(dag_id, task_id, logical_date)

    def has_event(self, event_id: str) -> bool:
        return self.flush().assets.has_event(event_id)

    def events_withheld(self, source: Run, dag_id: str) -> list[AssetEvent]:
        return self.flush().assets.withheld(source, dag_id)
