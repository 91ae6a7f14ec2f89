"""Pools."""

from msgspec.structs import asdict
from sqlalchemy import Connection, delete, insert

from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.dags import Pool
from tradewind.store.statements import records, select_records
from tradewind.store.tables import pool

_ALL = select_records(pool, Pool)


class Pools:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self, default_slots: int) -> list[Pool]:
        """The default pool has no row until someone sets it, and until then follows the settings."""
        stored = {each.name: each for each in records(self._connection, Pool, _ALL)}
        stored.setdefault(DEFAULT_POOL, Pool(DEFAULT_POOL, default_slots, "Default pool"))
        return [stored[name] for name in sorted(stored)]

    def set(self, record: Pool) -> None:
        self.delete(record.name)
        self._connection.execute(insert(pool), asdict(record))

    def delete(self, name: str) -> None:
        self._connection.execute(delete(pool).where(pool.c.name == name))
