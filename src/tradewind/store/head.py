"""The lease, and the revision by which the leader learns of others' writes."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, func, select, update

from tradewind.model.lease import Lease
from tradewind.store.statements import chunks, records, select_records
from tradewind.store.tables import dag, head

CHANNEL = "tradewind"

_TERM_AND_REVISION = select(head.c.term, head.c.revision)
_LEASE = select_records(head, Lease)
_SAVE = update(head)
_STAMP = update(dag).where(dag.c.dag_id.in_(bindparam("dag_ids", expanding=True))).values(revision=bindparam("stamp"))
_STAMPED_AFTER = select(dag.c.dag_id).where(dag.c.revision > bindparam("revision"))
# PostgreSQL's current_timestamp is the start of the transaction, which may have waited long for the head.
_CLOCKS = {
    "sqlite": select(func.current_timestamp()),
    "postgresql": select(func.clock_timestamp()),
    "mysql": select(func.utc_timestamp(6)),
}


class Head:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def term_and_revision(self) -> tuple[int, int]:
        term, revision = self._connection.execute(_TERM_AND_REVISION).one()
        return term, revision

    def clock(self) -> datetime:
        """The database's clock, which all machines share."""
        now: datetime = self._connection.execute(_CLOCKS[self._connection.dialect.name]).scalar_one()
        return now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)

    def lease(self) -> Lease:
        return records(self._connection, Lease, _LEASE)[0]

    def save_lease(self, lease: Lease) -> None:
        self._connection.execute(_SAVE, asdict(lease))
        if lease.holder is None:
            self._notify()

    def prolong_lease(self, valid_ago: timedelta, by: timedelta) -> None:
        """Have it last that much from now, if it had not run out so long ago."""
        now = self.clock()
        self._connection.execute(
            update(head).where(head.c.expires_at.between(now - valid_ago, now + by)).values(expires_at=now + by)
        )

    def announce(self, dag_ids: Iterable[str] = ()) -> None:
        """Have the leader read these DAGs' rows again, and the pools, before it decides anything more."""
        revision = self.term_and_revision()[1] + 1
        self._connection.execute(_SAVE, {"revision": revision})
        for some in chunks(dag_ids):
            self._connection.execute(_STAMP, {"dag_ids": some, "stamp": revision})
        self._notify()

    def _notify(self) -> None:
        """For `wakeups.listen`. The server sends it with the commit, and not at all without one."""
        if self._connection.dialect.name == "postgresql":
            self._connection.exec_driver_sql(f"NOTIFY {CHANNEL}")

    def dags_announced_after(self, revision: int) -> list[str]:
        return list(self._connection.scalars(_STAMPED_AFTER, {"revision": revision}))
