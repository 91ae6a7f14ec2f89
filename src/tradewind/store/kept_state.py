"""The values in task and asset state stores, as JSON text."""

import hashlib
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, or_, select

from tradewind.model.calls import DeleteState, GetState, SetState
from tradewind.model.runs import TaskKey
from tradewind.store.tables import asset_state_store, task_state_store


def _place(owner: TaskKey | str) -> tuple[Table, dict[str, Any]]:
    if isinstance(owner, str):
        return asset_state_store, {"name_digest": hashlib.blake2b(owner.encode(), digest_size=16).hexdigest()}
    return task_state_store, owner._asdict()


def _matching(table: Table, owner: dict[str, Any], key: str | None) -> list[ColumnElement[bool]]:
    return [table.c[name] == value for name, value in (owner if key is None else owner | {"key": key}).items()]


class KeptState:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, call: GetState, now: datetime) -> str | None:
        table, owner = _place(call.owner)
        is_fresh = or_(table.c.expires_at.is_(None), table.c.expires_at > now)
        query = select(table.c.json).where(*_matching(table, owner, call.key), is_fresh)
        found: str | None = self._connection.scalar(query)
        return found

    def set(self, call: SetState) -> None:
        table, owner = _place(call.owner)
        self.delete(DeleteState(call.owner, call.key))
        self._connection.execute(
            insert(table), owner | {"key": call.key, "json": call.json, "expires_at": call.expires_at}
        )

    def delete(self, call: DeleteState) -> None:
        table, owner = _place(call.owner)
        self._connection.execute(delete(table).where(*_matching(table, owner, call.key)))
