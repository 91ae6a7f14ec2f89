"""The audit log."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, insert, select

from tradewind.model.access import AuditEntry
from tradewind.store.access_tables import audit_entry
from tradewind.store.statements import records, select_records

_NEXT_BEFORE = (
    select(audit_entry.c.id, audit_entry.c.dag_id)
    .where(audit_entry.c.at < bindparam("moment"), audit_entry.c.id > bindparam("after"))
    .order_by(audit_entry.c.id)
    .limit(1000)
)
_IS_NAMED = audit_entry.c.id.in_(bindparam("ids", expanding=True))
_ROWS, _REMOVE = select(audit_entry).where(_IS_NAMED), delete(audit_entry).where(_IS_NAMED)


class Audit:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, entry: AuditEntry) -> None:
        row = asdict(entry)
        del row["id"]
        self._connection.execute(insert(audit_entry), row)

    def latest(
        self,
        limit: int,
        visible: Collection[str] | None = None,
        *,
        before: int | None = None,
        username: str = "",
        dag_id: str = "",
    ) -> list[AuditEntry]:
        """Newest first."""
        query = select_records(audit_entry, AuditEntry).order_by(audit_entry.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(audit_entry.c.id < before)
        if visible is not None:
            query = query.where(audit_entry.c.dag_id.is_(None) | audit_entry.c.dag_id.in_(visible))
        if username:
            query = query.where(audit_entry.c.username == username)
        if dag_id:
            query = query.where(audit_entry.c.dag_id == dag_id)
        return records(self._connection, AuditEntry, query)

    def next_before(self, moment: datetime, after: int) -> dict[int, str | None]:
        """A page of the older entries, in the order of their ids, each with its DAG."""
        return dict(self._connection.execute(_NEXT_BEFORE, {"moment": moment, "after": after}).all())

    def rows(self, ids: list[int]) -> list[dict[str, Any]]:
        return [row._asdict() for row in self._connection.execute(_ROWS, {"ids": ids})]

    def remove(self, ids: list[int]) -> None:
        self._connection.execute(_REMOVE, {"ids": ids})
