"""Variables and connections, encrypted at rest."""

import msgspec
from sqlalchemy import Connection, Select, delete, insert, select

from tradewind.config.keys import Cipher
from tradewind.model.errors import TradewindError
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.store import tables

_MAX_NAME_CHARACTERS = 250


def _is_storable(name: str) -> bool:
    return 0 < len(name) <= _MAX_NAME_CHARACTERS and name.isprintable()


def _check_name(name: str, what: str) -> None:
    if not _is_storable(name):
        raise TradewindError(f"{what} is printable text of 1 to {_MAX_NAME_CHARACTERS} characters, not {name[:60]!r}.")


class Secrets:
    def __init__(self, connection: Connection, cipher: Cipher) -> None:
        self._connection = connection
        self._cipher = cipher

    def variable_keys(self) -> list[str]:
        return sorted(self._connection.scalars(select(tables.variable.c.key)))

    def variable(self, key: str) -> VariableRecord | None:
        query = select(tables.variable).where(tables.variable.c.key == key)
        row = self._connection.execute(query).first() if _is_storable(key) else None
        return VariableRecord(key, self._cipher.unseal(row.sealed_value), row.description) if row else None

    def set_variable(self, variable: VariableRecord) -> None:
        _check_name(variable.key, "A variable's key")
        self.delete_variable(variable.key)
        row = {
            "key": variable.key,
            "sealed_value": self._cipher.seal(variable.value),
            "description": variable.description,
        }
        self._connection.execute(insert(tables.variable), row)

    def delete_variable(self, key: str) -> bool:
        statement = delete(tables.variable).where(tables.variable.c.key == key)
        return _is_storable(key) and self._connection.execute(statement).rowcount > 0

    def connections(self) -> list[ConnectionRecord]:
        return sorted(self._connections(select(tables.connection.c.sealed_record)), key=lambda each: each.conn_id)

    def connection(self, conn_id: str) -> ConnectionRecord | None:
        query = select(tables.connection.c.sealed_record).where(tables.connection.c.conn_id == conn_id)
        return next(iter(self._connections(query)), None) if _is_storable(conn_id) else None

    def _connections(self, query: Select[str]) -> list[ConnectionRecord]:
        sealed = self._connection.scalars(query)
        return [msgspec.json.decode(self._cipher.unseal(each), type=ConnectionRecord) for each in sealed]

    def set_connection(self, record: ConnectionRecord) -> None:
        _check_name(record.conn_id, "A connection's id")
        self.delete_connection(record.conn_id)
        row = {"conn_id": record.conn_id, "sealed_record": self._cipher.seal(msgspec.json.encode(record).decode())}
        self._connection.execute(insert(tables.connection), row)

    def delete_connection(self, conn_id: str) -> bool:
        statement = delete(tables.connection).where(tables.connection.c.conn_id == conn_id)
        return _is_storable(conn_id) and self._connection.execute(statement).rowcount > 0
