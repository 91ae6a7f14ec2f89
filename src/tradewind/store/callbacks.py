"""Callbacks that no worker has taken yet."""

from collections.abc import Iterable

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, insert

from tradewind.model.callbacks import Callback
from tradewind.store.statements import execute_for_each, records, select_records
from tradewind.store.tables import callback

_PENDING = select_records(callback, Callback).order_by(callback.c.created_at)
_ADD = insert(callback)
_REMOVE = delete(callback).where(callback.c.id == bindparam("taken"))


class Callbacks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, callbacks: Iterable[Callback]) -> None:
        execute_for_each(self._connection, _ADD, [asdict(each) for each in callbacks])

    def pending(self) -> list[Callback]:
        return records(self._connection, Callback, _PENDING)

    def remove(self, callback_ids: Iterable[str]) -> None:
        execute_for_each(self._connection, _REMOVE, [{"taken": callback_id} for callback_id in callback_ids])
