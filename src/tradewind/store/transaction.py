"""One transaction, with the queries of each part of the store."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from tradewind.config.keys import Cipher
from tradewind.model.dags import DagSnapshot
from tradewind.model.states import RunState
from tradewind.store.assets import Assets
from tradewind.store.audit import Audit
from tradewind.store.backfills import Backfills
from tradewind.store.callbacks import Callbacks
from tradewind.store.dags import Dags
from tradewind.store.head import Head
from tradewind.store.kept_state import KeptState
from tradewind.store.pools import Pools
from tradewind.store.runs import Runs
from tradewind.store.secrets import Secrets
from tradewind.store.xcoms import XComs

if TYPE_CHECKING:
    from tradewind.store.accounts import Accounts
    from tradewind.store.assignments import Assignments
    from tradewind.store.history import History
    from tradewind.store.imports import Imports


class Transaction:
    """The parts that few commands use are imported when asked for, since building their statements takes time."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.head = Head(connection)
        self.dags = Dags(connection)
        self.runs = Runs(connection)
        self.xcoms = XComs(connection)
        self.kept_state = KeptState(connection)
        self.backfills = Backfills(connection)
        self.pools = Pools(connection)
        self.assets = Assets(connection)
        self.callbacks = Callbacks(connection)
        self.audit = Audit(connection)

    @cached_property
    def accounts(self) -> "Accounts":
        from tradewind.store.accounts import Accounts

        return Accounts(self.connection)

    @cached_property
    def assignments(self) -> "Assignments":
        from tradewind.store.assignments import Assignments

        return Assignments(self.connection)

    @cached_property
    def history(self) -> "History":
        from tradewind.store.history import History

        return History(self.connection)

    @cached_property
    def imports(self) -> "Imports":
        from tradewind.store.imports import Imports

        return Imports(self.connection)

    def secrets(self, cipher: Cipher) -> Secrets:
        return Secrets(self.connection, cipher)

    def snapshots(self, dag_ids: Collection[str] | None = None) -> list[DagSnapshot]:
        """The open work of these DAGs, or of all. Its cost does not grow with their history."""
        found = {record.dag_id: DagSnapshot(record, spec) for record, spec in self.dags.with_specs(dag_ids)}
        if not found:
            return []
        open_runs = {(run.dag_id, run.run_id): run for run in self.runs.unfinished(dag_ids)}
        for dag_id, run_id in sorted(self.runs.with_live_attempts()):
            if dag_id in found:
                found[dag_id].runs_with_live_attempts.add(run_id)
                if (dag_id, run_id) not in open_runs and (run := self.runs.with_id(dag_id, run_id)):
                    open_runs[dag_id, run_id] = run
        for run in open_runs.values():
            found[run.dag_id].open_runs.append(run)
        idle = {
            key
            for key, run in open_runs.items()
            if run.state is RunState.RUNNING and run.run_id not in found[run.dag_id].runs_with_live_attempts
        }
        for instance in self.runs.deferred({dag_id for dag_id, _ in idle}):
            if (instance.dag_id, instance.run_id) in idle:
                found[instance.dag_id].deferred.setdefault(instance.run_id, []).append(instance)
        for backfill in self.backfills.open():
            if backfill.dag_id in found:
                found[backfill.dag_id].open_backfills.append(backfill)
        for dag_id, event, counts in self.assets.waiting():
            if dag_id in found:
                (found[dag_id].waiting_events if counts else found[dag_id].left_over_events).append(event)
        for dag_id, snapshot in found.items():
            if snapshot.waiting_events and snapshot.spec.partitions:
                snapshot.used_partitions = self.assets.used_partitions(dag_id)
        return list(found.values())
