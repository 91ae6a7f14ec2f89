"""Backfills."""

from collections.abc import Iterable

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, func, insert, select

from tradewind.model.backfills import OPEN_BACKFILL_STATES, Backfill
from tradewind.store.statements import records, save_records, select_records, update_by_key
from tradewind.store.tables import backfill

_ALL = select_records(backfill, Backfill).order_by(backfill.c.id)
_OPEN = _ALL.where(backfill.c.state.in_(sorted(OPEN_BACKFILL_STATES)))
_WITH_ID = _ALL.where(backfill.c.id == bindparam("id"))
_SAVE = update_by_key(backfill)


class Backfills:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def next_id(self) -> int:
        return (self._connection.scalar(select(func.max(backfill.c.id))) or 0) + 1

    def add(self, record: Backfill) -> None:
        self._connection.execute(insert(backfill), asdict(record))

    def save(self, changed: Iterable[Backfill]) -> None:
        save_records(self._connection, _SAVE, ["id"], changed)

    def with_id(self, backfill_id: int) -> Backfill | None:
        return next(iter(records(self._connection, Backfill, _WITH_ID, {"id": backfill_id})), None)

    def open(self) -> list[Backfill]:
        return records(self._connection, Backfill, _OPEN)

    def all(self) -> list[Backfill]:
        return records(self._connection, Backfill, _ALL)
